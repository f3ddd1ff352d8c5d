//! The names of release images.

use std::fmt;

use openshift_agent_api::version::{Architecture, Version};

const OCP: &str = "quay.io/openshift-release-dev/ocp-release";
const OKD: &str = "quay.io/okd/scos-release";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageName {
    /// The registry and the path, as `host:port/a/b`.
    pub repository: String,
    /// A tag or a digest.
    pub reference: String,
}

impl ImageName {
    /// The image of a version, in `repository` or else in the official one.
    pub fn of_release(version: &Version, architecture: Architecture, repository: Option<&str>) -> Result<Self, String> {
        let (repository, reference) = match repository {
            None if version.is_okd() => (OKD, version.to_string()),
            other => (other.unwrap_or(OCP), format!("{version}-{architecture}")),
        };
        Self::new(repository, &reference)
    }

    /// Checks both parts, because they become the path of a URL.
    pub fn new(repository: &str, reference: &str) -> Result<Self, String> {
        let within = |text: &str, extra: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[')
                && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
        };
        let is_repository = repository
            .split_once('/')
            .is_some_and(|(host, path)| within(host, ".-:[]") && path.split('/').all(|part| within(part, "._-")));
        if !is_repository {
            return Err(format!(
                "{repository:?} is no repository such as registry.example.com/ocp/release, without a tag"
            ));
        }
        if !within(reference, "._-:") {
            return Err(format!("{reference:?} is no image tag or digest"));
        }
        Ok(Self { repository: repository.to_owned(), reference: reference.to_owned() })
    }

    pub fn is_digest(&self) -> bool {
        self.reference.contains(':')
    }

    pub fn host_and_path(&self) -> (&str, &str) {
        self.repository.split_once('/').unwrap_or((&self.repository, ""))
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}{}", self.repository, if self.is_digest() { '@' } else { ':' }, self.reference)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(version: &str, architecture: Architecture, repository: Option<&str>) -> Result<String, String> {
        ImageName::of_release(&Version::parse(version).unwrap(), architecture, repository).map(|name| name.to_string())
    }

    #[test]
    fn releases_are_named_as_the_go_provider_names_them() {
        assert_eq!(name("4.20.0", Architecture::Aarch64, None).unwrap(), format!("{OCP}:4.20.0-aarch64"));
        assert_eq!(name("4.20.0-okd-scos.1", Architecture::X86_64, None).unwrap(), format!("{OKD}:4.20.0-okd-scos.1"));
        assert_eq!(
            name("4.20.0-okd-scos.1", Architecture::Multi, Some("mirror:5000/a/b")).unwrap(),
            "mirror:5000/a/b:4.20.0-okd-scos.1-multi"
        );
    }

    #[test]
    fn a_repository_cannot_change_the_shape_of_a_url() {
        for repository in ["https://r/a", "r/a:tag", "r/../a", "r/a?b", "user@r/a", "r", "r/a/"] {
            assert!(name("4.20.0", Architecture::X86_64, Some(repository)).is_err(), "{repository}");
        }
    }
}
