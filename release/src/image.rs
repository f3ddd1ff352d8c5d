//! The names of release images.

use std::fmt;

use openshift_agent_api::check::{Location, Problems, cluster};
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::formats::version::{Architecture, Version};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;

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
    /// The image that a control plane asks for. A bad version is left to the cluster's checks to report.
    pub fn wanted(control_plane: &ControlPlane, architecture: Architecture, problems: &mut Problems) -> Option<Self> {
        if let Some(image) = filled(&control_plane.spec.release_image) {
            return problems.keep("spec.releaseImage", Self::parse(image));
        }
        let version = cluster::version(&control_plane.spec.distribution_version).ok()?;
        let repository = control_plane.annotation(keys::RELEASE_REPOSITORY).map(str::trim).filter(|it| !it.is_empty());
        let field =
            repository.map_or("spec.distributionVersion".into(), |_| Location::Annotation(keys::RELEASE_REPOSITORY));
        problems.keep(field, Self::of_release(&version, architecture, repository))
    }

    /// The image of a version, in `repository` or else in the official one.
    pub fn of_release(version: &Version, architecture: Architecture, repository: Option<&str>) -> Result<Self, String> {
        let (repository, reference) = match repository {
            None if version.is_okd() => (OKD, version.to_string()),
            other => (other.unwrap_or(OCP), format!("{version}-{architecture}")),
        };
        Self::new(repository, &reference)
    }

    /// Reads a whole pull spec. As in a container runtime, a digest wins over a tag beside it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
        let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let is_digest = |digest: &str| {
            let hash = digest.strip_prefix("sha256:").unwrap_or_default();
            hash.len() == 64 && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        match (digest, tagged) {
            (Some(digest), _) if !is_digest(digest) => {
                Err(format!("{digest:?} is no digest: sha256: and 64 hex digits. A login belongs in the pull secret"))
            }
            (Some(digest), _) => Self::new(tagged.map_or(name, |(repository, _)| repository), digest),
            (None, Some((repository, tag))) => Self::new(repository, tag),
            (None, None) => Err(format!("{text:?} has neither a tag nor a digest")),
        }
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
    fn a_pull_spec_has_a_tag_or_a_digest() {
        let (parsed, digest) = (|text: &str| ImageName::parse(text).map(|it| it.to_string()), "0a".repeat(32));
        assert_eq!(parsed("r:5000/a/b:4.21.0-0.nightly").unwrap(), "r:5000/a/b:4.21.0-0.nightly");
        assert_eq!(parsed(&format!("r:5000/a:tag@sha256:{digest}")).unwrap(), format!("r:5000/a@sha256:{digest}"));
        for (text, cause) in
            [("r:5000/a", "neither"), ("r/a@sha256:1", "no digest"), ("https://r/a:1", "no repository")]
        {
            assert!(parsed(text).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn a_repository_cannot_change_the_shape_of_a_url() {
        for repository in ["https://r/a", "r/a:tag", "r/../a", "r/a?b", "user@r/a", "r", "r/a/"] {
            assert!(name("4.20.0", Architecture::X86_64, Some(repository)).is_err(), "{repository}");
        }
    }
}
