//! Registry mirrors, as a `registries.conf` describes them.

use openshift_agent_api::check::text;
use serde::Deserialize;

use crate::image::ImageName;

pub const CONF_KEY: &str = "registries.conf";
pub const CERTIFICATES_KEY: &str = "ca-bundle.crt";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Mirrors {
    #[serde(default, rename = "registry")]
    pub registries: Vec<Registry>,
    /// The mirrors' CAs, as PEM.
    #[serde(skip)]
    pub certificates: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Registry {
    prefix: String,
    pub location: String,
    pub insecure: bool,
    pub blocked: bool,
    #[serde(rename = "mirror")]
    pub mirrors: Vec<Mirror>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Mirror {
    pub location: String,
    #[serde(default)]
    pub insecure: bool,
    #[serde(default)]
    pub pull_from_mirror: Pulls,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pulls {
    #[default]
    #[serde(alias = "")]
    All,
    DigestOnly,
    TagOnly,
}

/// One place to look for an image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub image: ImageName,
    pub insecure: bool,
}

impl Registry {
    /// The names that this entry is for.
    pub fn scope(&self) -> &str {
        if self.prefix.is_empty() { &self.location } else { &self.prefix }
    }

    /// What follows the entry's scope in a repository that it is for.
    fn rest<'a>(&self, repository: &'a str) -> Option<&'a str> {
        let rest = match self.scope().strip_prefix('*') {
            Some(domain) => {
                let (host, rest) = repository.split_at(repository.find(['/', ':'])?);
                host.ends_with(domain).then_some(rest)?
            }
            None => repository.strip_prefix(self.scope())?,
        };
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    }
}

impl Mirrors {
    pub fn parse(conf: &str, certificates: Option<&str>) -> Result<Self, String> {
        let mut mirrors: Self = toml::from_str(conf).map_err(|error: toml::de::Error| {
            let before = conf.get(..error.span().unwrap_or_default().start).unwrap_or_default();
            format!("{CONF_KEY}, line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        for registry in &mut mirrors.registries {
            if registry.scope().is_empty() {
                return Err(format!("{CONF_KEY} has a [[registry]] with neither location nor prefix"));
            }
            let locations = registry.mirrors.iter_mut().map(|mirror| &mut mirror.location);
            for name in locations.chain([&mut registry.location, &mut registry.prefix]) {
                if name.contains("://") {
                    return Err(format!("{CONF_KEY} has {name:?}. Leave out the part up to ://"));
                }
                name.truncate(name.trim_end_matches('/').len());
            }
        }
        let certificates = certificates.filter(|pem| !text::clean(pem).is_empty()).map(text::certificates);
        mirrors.certificates = certificates.transpose().map_err(|cause| format!("{CERTIFICATES_KEY} {cause}"))?;
        Ok(mirrors)
    }

    /// Where to look for an image, in order. Unlike a container runtime, this also asks a digest-only mirror for a
    /// tag: at a disconnected site nothing else can resolve it, and mirroring a release does copy its tag.
    pub fn sources(&self, image: &ImageName) -> Vec<Source> {
        let matching =
            self.registries.iter().filter_map(|registry| Some((registry, registry.rest(&image.repository)?)));
        let Some((registry, rest)) = matching.rev().max_by_key(|(registry, _)| registry.scope().len()) else {
            return vec![Source { image: image.clone(), insecure: false }];
        };
        let at = |location: &str, insecure| {
            let repository = if location.is_empty() { image.repository.clone() } else { format!("{location}{rest}") };
            Some(Source { image: ImageName::new(&repository, &image.reference).ok()?, insecure })
        };
        let mirrors =
            registry.mirrors.iter().filter(|mirror| !(image.is_digest() && mirror.pull_from_mirror == Pulls::TagOnly));
        let origin = at(&registry.location, registry.insecure).filter(|_| !registry.blocked);
        mirrors.filter_map(|mirror| at(&mirror.location, mirror.insecure)).chain(origin).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONF: &str = r#"
unqualified-search-registries = ["a.example"]
[[registry]]
location = "quay.io"
[[registry.mirror]]
location = "wide.example/quay/"
[[registry]]
prefix = ""
location = "quay.io/ocp"
blocked = true
[[registry.mirror]]
location = "tags.example/ocp"
pull-from-mirror = "tag-only"
[[registry.mirror]]
location = "digests.example:5000/ocp"
pull-from-mirror = "digest-only"
[[registry]]
prefix = "*.corp.example"
[[registry.mirror]]
location = "corp.example/all"
"#;

    fn sources(conf: &str, repository: &str, reference: &str) -> Vec<String> {
        let sources = Mirrors::parse(conf, None).unwrap().sources(&ImageName::new(repository, reference).unwrap());
        sources.into_iter().map(|source| source.image.repository).collect()
    }

    #[test]
    fn the_longest_whole_prefix_picks_the_mirrors() {
        assert_eq!(sources(CONF, "quay.io/ocp/r", "1"), ["tags.example/ocp/r", "digests.example:5000/ocp/r"]);
        assert_eq!(sources(CONF, "quay.io/ocp/r", "sha256:1"), ["digests.example:5000/ocp/r"]);
        assert_eq!(sources(CONF, "quay.io/ocpx/r", "1"), ["wide.example/quay/ocpx/r", "quay.io/ocpx/r"]);
        assert_eq!(sources(CONF, "a.corp.example/r", "1"), ["corp.example/all/r", "a.corp.example/r"]);
        assert_eq!(sources(CONF, "other.example/r", "1"), ["other.example/r"]);
    }

    #[test]
    fn a_file_saved_on_windows_equals_the_clean_one() {
        let saved = format!("\u{feff}{}", CONF.replace('\n', "\r\n"));
        assert_eq!(Mirrors::parse(&saved, Some("\n")), Mirrors::parse(CONF, None));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let error = Mirrors::parse("[[registry]]\nlocation = \"a\"\n[[registry.mirror]]\n", None).unwrap_err();
        assert_eq!(error, "registries.conf, line 3: missing field `location`");
    }
}
