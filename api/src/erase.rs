//! The user's consent to erase disks, which is given in annotations.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::keys;
use crate::meta::Meta;

/// A later deadline would still hold when the management cluster is rebuilt from Git.
pub const LONGEST_CONSENT: SignedDuration = SignedDuration::from_hours(30 * 24);

/// What a Cluster's annotation `erase-until` says at one moment.
#[derive(Clone, Debug, PartialEq)]
pub enum Consent {
    Missing,
    Until(Timestamp),
    Expired(Timestamp),
    /// What is wrong with the value.
    Invalid(String),
}

impl Consent {
    pub fn parse(value: Option<&str>, now: Timestamp) -> Self {
        let Some(text) = value.map(str::trim).filter(|text| !text.is_empty()) else { return Self::Missing };
        match text.parse::<Timestamp>() {
            Err(_) => Self::Invalid("is no time with a zone, in the form YYYY-MM-DDThh:mm:ssZ".to_owned()),
            Ok(deadline) if deadline < now => Self::Expired(deadline),
            Ok(deadline) if deadline.duration_since(now) > LONGEST_CONSENT => {
                Self::Invalid(format!("is {deadline}, which is more than 30 days ahead"))
            }
            Ok(deadline) => Self::Until(deadline),
        }
    }

    pub fn of(cluster: &impl Meta, now: Timestamp) -> Self {
        Self::parse(cluster.annotation(keys::ERASE_UNTIL), now)
    }

    /// Why nothing may be erased, as the end of a sentence about the annotation. `None` while the consent holds.
    pub fn lack(&self) -> Option<String> {
        match self {
            Self::Until(_) => None,
            Self::Missing => Some("is not set".to_owned()),
            Self::Expired(deadline) => Some(format!("expired at {deadline}")),
            Self::Invalid(cause) => Some(cause.clone()),
        }
    }
}

/// Why the Cluster gives no consent, and how to give it. `None` while the consent holds.
pub fn missing_consent(cluster: &impl Meta, now: Timestamp) -> Option<String> {
    let (lack, name, namespace) = (Consent::of(cluster, now).lack()?, cluster.name(), cluster.namespace());
    Some(format!(
        "the annotation {} of Cluster {name} {lack}. To set it, run: clusterctl-openshift allow-erase {name} -n {namespace}",
        keys::ERASE_UNTIL
    ))
}

/// The annotation `other-disks`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OtherDisks {
    Erase,
    Keep,
}

impl OtherDisks {
    pub fn parse(value: &str) -> Result<Self, String> {
        match value.trim().to_lowercase().as_str() {
            "erase" => Ok(Self::Erase),
            "keep" => Ok(Self::Keep),
            _ => Err("is neither erase nor keep".to_owned()),
        }
    }

    /// The host's own annotation wins over the Cluster's.
    pub fn of(cluster: &impl Meta, host: Option<&impl Meta>) -> Result<Option<Self>, String> {
        let of_host = host.and_then(|host| Some(("BareMetalHost", host.name(), host.annotation(keys::OTHER_DISKS)?)));
        let given = of_host.or_else(|| Some(("Cluster", cluster.name(), cluster.annotation(keys::OTHER_DISKS)?)));
        let Some((kind, name, value)) = given else { return Ok(None) };
        let named = |cause| format!("the annotation {} of {kind} {name} {cause}", keys::OTHER_DISKS);
        Self::parse(value).map(Some).map_err(named)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_holds_only_if_it_names_one_moment_within_thirty_days() {
        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        let consent = |text| Consent::parse(Some(text), at("2030-01-01T12:00:00Z"));
        for typed in ["2030-01-01T13:00:00Z", " 2030-01-01t13:00:00z\n", "2030-01-01 14:00:00+01:00"] {
            assert_eq!(consent(typed), Consent::Until(at("2030-01-01T13:00:00Z")), "{typed}");
        }
        assert_eq!(consent("2030-01-31T12:00:00Z").lack(), None);
        assert_eq!(consent("2030-01-01T13:00:00+02:00"), Consent::Expired(at("2030-01-01T11:00:00Z")));
        assert_eq!(consent(""), Consent::Missing);
        for refused in ["2030-01-31T12:00:01Z", "2030-01-02", "2030-01-01T13:00:00", "true", "4h", "1893502800"] {
            assert!(matches!(consent(refused), Consent::Invalid(_)), "{refused}");
        }
    }
}
