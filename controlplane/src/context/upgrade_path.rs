//! Whether the cluster may be asked for the version of the spec.

use openshift_agent_api::common::{filled, referenced};
use openshift_agent_api::control_plane::ControlPlaneSpec;
use openshift_agent_api::foreign::openshift::ClusterVersion;
use openshift_agent_api::formats::version::Version;
use openshift_agent_api::stored::record::InstallRecord;

use crate::observed::{Observed, upgrade_progress};

/// True if the cluster was last seen to run the release of the spec.
pub fn is_reached(spec: &ControlPlaneSpec, record: &InstallRecord) -> bool {
    record.release.as_ref().is_some_and(|release| release.version == spec.distribution_version)
        && record.release_image.as_deref() == filled(&spec.release_image)
}

pub fn is_forced(spec: &ControlPlaneSpec) -> bool {
    spec.upgrade.as_ref().and_then(|upgrade| filled(&upgrade.force_version)) == Some(&spec.distribution_version)
}

pub fn refusal(spec: &ControlPlaneSpec, target: &Version, cluster: &ClusterVersion) -> Option<String> {
    let (running, wanted) = (&cluster.running()?.version, target.to_string());
    let advice = format!("Set spec.distributionVersion to {running}");
    let has_left =
        *running != wanted && cluster.history().iter().any(|it| it.state == "Completed" && it.version == wanted);
    let from = match Version::parse(running) {
        Ok(from) => from,
        Err(cause) => return Some(format!("the cluster's own version {cause}")),
    };
    let feature_set = spec.config.as_ref().and_then(|config| filled(&config.feature_set));
    // A version that the cluster has left is not sent even by force, since whoever moved it on would be overruled.
    if let Some(cause) = target.upgrade_refusal(&from, is_forced(spec) && !(has_left && target.is_older_than(&from))) {
        Some(format!("{cause}. {advice}"))
    } else if has_left {
        Some(format!(
            "the cluster was taken back from {target} to {running} by hand, so the provider does not upgrade it again. {advice}"
        ))
    } else if is_forced(spec) {
        None
    } else {
        let ends_upgrades = feature_set.filter(|set| set.ends_with("NoUpgrade"));
        ends_upgrades.map(|set| format!("a cluster with the feature set {set} cannot be upgraded. {advice}"))
    }
}

/// An upgrade of ours that is stuck may be overtaken by a later patch of the same minor version.
fn may_overtake(spec: &ControlPlaneSpec, target: &Version, cluster: &ClusterVersion) -> bool {
    let applying = cluster.applying().and_then(|entry| Version::parse(&entry.version).ok());
    applying.is_some_and(|applying| applying.minor() == target.minor() && applying.is_older_than(target))
        && (is_forced(spec) || upgrade_progress::of(cluster).is_some_and(|progress| progress.is_failing))
}

/// True if the cluster should be asked for this version now.
pub fn is_due(spec: &ControlPlaneSpec, record: &InstallRecord, target: &Version, cluster: &ClusterVersion) -> bool {
    !is_reached(spec, record)
        && cluster.running().is_some()
        && (cluster.applying().is_none() || (record.requested_upgrade.is_some() && may_overtake(spec, target, cluster)))
        && refusal(spec, target, cluster).is_none()
}

pub fn digest(image: &str) -> Option<&str> {
    Some(image.split_once('@')?.1)
}

/// The ConfigMap with the signatures of releases.
pub fn signatures_name(seen: &Observed) -> Option<&str> {
    referenced(&seen.control_plane.spec.upgrade.as_ref()?.signature_config_map_ref)
}
