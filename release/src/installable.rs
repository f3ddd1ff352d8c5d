//! What an install would fail on in the mirrors, after its hosts are wiped.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use openshift_agent_api::check::text;
use regex_lite::Regex;

use crate::mirrors::{CERTIFICATES_KEY, Mirrors, certificate_key};

/// The file goes into each host's discovery Ignition, in base64, and that must fit into a Secret.
const CONF_LIMIT: usize = 256 << 10;
/// Of the ConfigMap with the install manifests. It has each mirror by digest and by tag, and the CAs for each registry.
const MANIFESTS_LIMIT: usize = 960 << 10;

/// As the CRDs of OpenShift's mirror sets have it.
fn is_repository(name: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
        Regex::new(&format!(r"^{label}(\.{label})*(:[0-9]+)?(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*$")).ok()
    });
    PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(name))
}

fn is_source(name: &str) -> bool {
    name.strip_prefix("*.")
        .map_or_else(|| is_repository(name), |domain| is_repository(domain) && !domain.contains([':', '/']))
}

impl Mirrors {
    pub fn check_installable(&self) -> Result<(), String> {
        if let Some(cause) = self.certificates.as_deref().and_then(text::other_than_certificates) {
            return Err(format!("{CERTIFICATES_KEY} {cause}"));
        }
        let mirrors = || self.registries.iter().flat_map(|registry| &registry.mirrors).map(|it| it.location.as_str());
        let own_places = || self.registries.iter().map(|it| it.location.as_str()).filter(|place| !place.is_empty());
        let in_mirror_sets = || self.registries.iter().filter(|it| !it.mirrors.is_empty() || it.is_moved());
        let moved = self.registries.iter().filter(|it| it.is_moved()).map(|it| it.location.as_str());
        let invalid = in_mirror_sets().map(|registry| registry.scope()).find(|source| !is_source(source));
        if let Some(name) = invalid.or_else(|| mirrors().chain(moved).find(|name| !is_repository(name))) {
            return Err(format!(
                "OpenShift's mirror sets refuse {name:?}. Write HOST[:PORT][/PATH], with a path in lower case and \
                 without a tag or a digest"
            ));
        }
        let registries = BTreeSet::from_iter(mirrors().chain(own_places()).filter_map(certificate_key)).len();
        let (conf, certificates) = (self.to_conf().len(), self.certificates.as_ref().map_or(0, String::len));
        if conf > CONF_LIMIT {
            return Err(format!(
                "its registries and mirrors take {} KiB, and the limit is {} KiB",
                conf >> 10,
                CONF_LIMIT >> 10
            ));
        }
        match 2 * conf + certificates * registries <= MANIFESTS_LIMIT {
            true => Ok(()),
            false => Err(format!(
                "OpenShift keeps a copy of {CERTIFICATES_KEY} for each of its {registries} registries, which with the \
                 mirrors is over the limit of {} KiB. Keep only their own CAs in it",
                MANIFESTS_LIMIT >> 10
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mirrored(source: &str, mirror: &str) -> Mirrors {
        Mirrors::parse(&format!("registry = [{{prefix = '{source}', mirror = [{{location = '{mirror}'}}]}}]"), None)
            .unwrap()
    }

    #[test]
    fn a_name_must_fit_a_mirror_set() {
        for (source, mirror) in [("Quay.io/a_b/c--d", "192.0.2.1:5000/a.b"), ("*.example.com", "m")] {
            assert_eq!(mirrored(source, mirror).check_installable(), Ok(()));
        }
        for bad in ["<registry.example.com:8443>/a", "q.io/a:v1", "q.io/a@sha256:00", "q.io/A", "[::1]:5000", "*.a/b"] {
            for mirrors in [mirrored(bad, "m"), mirrored("q.io", bad)] {
                assert!(mirrors.check_installable().unwrap_err().contains(bad), "{bad}");
            }
        }
    }

    #[test]
    fn what_fits_no_secret_or_config_map_is_refused() {
        let many = |count: usize, certificates: usize| {
            let conf =
                (0..count).map(|n| format!("[[registry]]\nlocation = 'q.io/{n}'\nmirror = [{{location = 'm{n}'}}]\n"));
            let mirrors = Mirrors::parse(&conf.collect::<String>(), None).unwrap();
            Mirrors { certificates: Some("x".repeat(certificates)), ..mirrors }.check_installable()
        };
        assert_eq!(many(1000, 0), Ok(()));
        assert!(many(2000, 0).unwrap_err().contains("the limit is 256 KiB"));
        assert!(many(4, 200 << 10).unwrap_err().contains("each of its 5 registries"));
    }
}
