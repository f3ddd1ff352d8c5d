//! The managers' flags for the installer's REST API.

use std::time::Duration;

use clap::Args;
use openshift_agent_api::check::installer::address;
use url::Url;

const HOSTED_INSTALLER: &str = "https://api.openshift.com";
const POLL_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Args, Clone, Debug)]
pub struct Options {
    /// The URLs that spec.installer may name, or lie beneath, separated by commas. any allows all, and none
    /// refuses all. Default: Red Hat's hosted installer, and the one that a cluster already uses.
    #[arg(long, env = "ALLOWED_INSTALLER_URLS", value_parser = Allowed::parse, default_value = "")]
    #[arg(hide_default_value = true)]
    pub allowed_installer_urls: Allowed,

    /// How often an installer's REST API is asked about a cluster while something is under way.
    #[arg(long, env = "INSTALLER_POLL_INTERVAL", value_parser = interval, default_value = "10s")]
    pub installer_poll_interval: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { allowed_installer_urls: Allowed::default(), installer_poll_interval: POLL_INTERVAL }
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|parsed| !parsed.is_negative()).map(Duration::from);
    let range = Duration::from_millis(50)..=Duration::from_secs(3600);
    parsed.filter(|parsed| range.contains(parsed)).ok_or_else(|| "must be a time from 50ms to 1h".to_owned())
}

#[derive(Clone, Debug, Default)]
pub enum Allowed {
    /// Red Hat's hosted installer, and for each cluster the URLs that it already uses.
    #[default]
    Unlisted,
    Listed(Vec<Url>),
    Any,
}

impl Allowed {
    pub fn parse(text: &str) -> Result<Self, String> {
        let entry = |entry: &str| address(entry).map_err(|cause| format!("{entry:?} {cause}"));
        Ok(match text.trim() {
            "" => Self::Unlisted,
            "any" => Self::Any,
            "none" => Self::Listed(Vec::new()),
            list => Self::Listed(list.split(',').map(entry).collect::<Result<_, _>>()?),
        })
    }

    /// For a cluster that is registered at an installer. `in_use` is empty in a state Secret that has not noted it yet.
    pub(super) fn for_cluster(&self, in_use: &[String]) -> Self {
        match self {
            Self::Unlisted if in_use.is_empty() => Self::Any,
            Self::Unlisted => {
                let urls = in_use.iter().map(String::as_str).chain([HOSTED_INSTALLER]);
                Self::Listed(urls.filter_map(|url| url.parse().ok()).collect())
            }
            other => other.clone(),
        }
    }

    pub fn permits(&self, url: &Url) -> bool {
        let directory = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
        let covers =
            |allowed: &Url| allowed.origin() == url.origin() && directory(url).starts_with(&directory(allowed));
        match self {
            Self::Unlisted => HOSTED_INSTALLER.parse().is_ok_and(|hosted| covers(&hosted)),
            Self::Listed(list) => list.iter().any(covers),
            Self::Any => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_allowed_only_at_or_beneath_an_entry() {
        let allowed = Allowed::parse("https://a.example, http://b.example:8090/team/").unwrap();
        let permits = |url| allowed.permits(&address(url).unwrap());
        for url in ["https://A.example:443/", "https://a.example/x", "http://b.example:8090/team"] {
            assert!(permits(url), "{url}");
        }
        for url in [
            "http://a.example",
            "https://a.example:8443",
            "https://a.example.other.example",
            "http://b.example:8090",
            "http://b.example:8090/teammate",
            "http://b.example:8090/team/../other",
        ] {
            assert!(!permits(url), "{url}");
        }
    }

    #[test]
    fn no_list_allows_only_the_hosted_installer_and_what_a_cluster_already_uses() {
        let urls =
            ["https://api.openshift.com", "https://a.example", "https://b.example"].map(|it| address(it).unwrap());
        let permitted = |allowed: Allowed| urls.each_ref().map(|url| allowed.permits(url));
        let in_use = ["https://a.example/".to_owned()];
        assert_eq!(permitted(Allowed::parse("").unwrap()), [true, false, false]);
        assert_eq!(permitted(Allowed::parse("").unwrap().for_cluster(&in_use)), [true, true, false]);
        assert_eq!(permitted(Allowed::parse("https://b.example").unwrap().for_cluster(&in_use)), [false, false, true]);
    }

    #[test]
    fn any_allows_all_none_allows_nothing_and_a_bad_entry_is_named() {
        let url = address("https://a.example").unwrap();
        assert!(Allowed::parse("any").unwrap().permits(&url));
        assert!(!Allowed::parse("none").unwrap().permits(&url));
        assert!(Allowed::parse("https://a.example,b.example").unwrap_err().starts_with("\"b.example\""));
    }
}
