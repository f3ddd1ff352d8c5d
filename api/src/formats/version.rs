//! OpenShift versions and CPU architectures, in the spellings of each project that names them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An OpenShift or OKD version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(semver::Version);

impl Version {
    pub fn parse(text: &str) -> Result<Self, String> {
        semver::Version::parse(text).map(Self).map_err(|error| format!("{text:?} is no version like 4.20.0: {error}"))
    }

    pub fn minor(&self) -> (u64, u64) {
        (self.0.major, self.0.minor)
    }

    /// Compares minor versions only: a candidate or an OKD release has the features of its minor.
    pub fn at_least(&self, major: u64, minor: u64) -> bool {
        self.minor() >= (major, minor)
    }

    pub fn is_okd(&self) -> bool {
        self.0.pre.split('.').any(|part| part.starts_with("okd-scos"))
    }

    /// OKD before it moved to CentOS Stream counts as OKD too.
    fn distribution(&self) -> &'static str {
        if self.0.pre.contains("okd") { "OKD" } else { "OpenShift" }
    }

    /// Why a cluster that runs `running` is not sent this version. OpenShift up to 4.18 accepts a jump of several
    /// minors, and every release accepts some downgrades, so these are refused here under OpenShift's own reasons.
    pub fn upgrade_refusal(&self, running: &Self, is_forced: bool) -> Option<String> {
        let (from, to) = (running.distribution(), self.distribution());
        if from != to {
            Some(format!(
                "the cluster runs {from} {running}, and {self} is {to}. No upgrade leads from one to the other"
            ))
        } else if is_forced {
            None
        } else if self.is_older_than(running) {
            Some(format!("LowDesiredVersion: the cluster runs {running}, and is not taken back to {self}"))
        } else if self.skips_a_minor_from(running) {
            Some(format!(
                "MultipleMinorVersionsUpdate: {running} to {self} skips a minor version. Upgrade one at a time"
            ))
        } else {
            None
        }
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        // As semver, OKD's stable okd-scos.16 would sort below its preview okd-scos.ec.1.
        let rank = |version: &Self| {
            let semver::Version { major, minor, patch, pre, .. } = &version.0;
            (*major, *minor, *patch, !pre.starts_with("okd-scos.ec."), pre.clone())
        };
        rank(self) < rank(other)
    }

    /// True if getting here from `running` would skip a minor version.
    pub fn skips_a_minor_from(&self, running: &Self) -> bool {
        let ((major, minor), (from_major, from_minor)) = (self.minor(), running.minor());
        if major == from_major {
            return minor > from_minor.saturating_add(1);
        }
        // 5.0 is the release after 4.22, and is level with 4.23.
        major > from_major && !matches!((from_major, from_minor, major, minor), (4, 22, 5, 0) | (4, 23, 5, 0 | 1))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    #[default]
    X86_64,
    Aarch64,
    Ppc64le,
    S390x,
    /// A release for all of them. No host has this architecture.
    Multi,
}

impl Architecture {
    pub fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "x86_64" | "amd64" => Some(Self::X86_64),
            "aarch64" | "arm64" => Some(Self::Aarch64),
            "ppc64le" => Some(Self::Ppc64le),
            "s390x" => Some(Self::S390x),
            "multi" => Some(Self::Multi),
            _ => None,
        }
    }

    /// The suffix of a release's tag.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
            Self::Ppc64le => "ppc64le",
            Self::S390x => "s390x",
            Self::Multi => "multi",
        }
    }

    /// True if a release of this architecture can be installed on such a host.
    pub fn serves(self, host: Self) -> bool {
        self == Self::Multi || self == host
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        Version::parse(text).unwrap()
    }

    #[test]
    fn versions_are_ordered_as_they_were_released() {
        for (older, newer) in [
            ("4.18.9", "4.18.10"),
            ("4.20.0-rc.3", "4.20.0"),
            ("4.20.0-okd-scos.ec.14", "4.20.0-okd-scos.0"),
            ("4.20.0-okd-scos.9", "4.20.0-okd-scos.16"),
        ] {
            assert!(version(older).is_older_than(&version(newer)), "{older} < {newer}");
            assert!(!version(newer).is_older_than(&version(older)), "{newer} > {older}");
        }
    }

    #[test]
    fn only_the_next_minor_is_within_reach() {
        for (from, to, skips) in [
            ("4.19.3", "4.20.0", false),
            ("4.19.3", "4.21.0", true),
            ("4.22.1", "5.0.0", false),
            ("4.21.0", "5.0.0", true),
            ("5.0.0", "4.22.1", false),
        ] {
            assert_eq!(version(to).skips_a_minor_from(&version(from)), skips, "{from} to {to}");
        }
    }

    #[test]
    fn force_allows_any_version_of_the_same_distribution() {
        for (from, to, refusal, yields_to_force) in [
            ("4.20.0-okd-scos.3", "4.21.0", "is OpenShift", false),
            ("4.20.0", "4.21.0-okd-scos.0", "is OKD", false),
            ("4.15.0-0.okd-2024-03-10-010116", "4.16.0", "is OpenShift", false),
            ("4.20.1", "4.20.0", "LowDesiredVersion", true),
            ("4.20.1", "4.22.0", "MultipleMinorVersionsUpdate", true),
        ] {
            assert!(version(to).upgrade_refusal(&version(from), false).unwrap().contains(refusal), "{from} to {to}");
            assert_eq!(version(to).upgrade_refusal(&version(from), true).is_none(), yields_to_force, "{from} to {to}");
        }
        assert_eq!(
            version("4.16.0-okd-scos.1").upgrade_refusal(&version("4.15.0-0.okd-2024-03-10-010116"), false),
            None
        );
    }
}
