//! What a cluster's groups of hosts need of it.

use super::cluster::ClusterSettings;
use crate::config::ConfigSpec;
use crate::control_plane::ControlPlaneSpec;
use crate::formats::version::Architecture;

/// The architecture of a release that serves all the `hosts`, whose first is the control plane's.
pub fn architecture(
    spec: &ControlPlaneSpec,
    recorded: Option<Architecture>,
    hosts: &[Architecture],
) -> Result<Architecture, String> {
    let serves_all = |release: &Architecture| hosts.iter().all(|host| release.serves(*host));
    match spec.release_architecture.as_deref().and_then(Architecture::parse) {
        Some(asked) if !serves_all(&asked) => Err(format!("is {asked}, but some hosts have another cpuArchitecture")),
        Some(asked) => Ok(asked),
        None => Ok(recorded.into_iter().chain(hosts.first().copied()).find(serves_all).unwrap_or(Architecture::Multi)),
    }
}

/// The ingress needs two nodes, and with two workers or more the installer keeps it off the control plane.
/// Each group is its number of workers and their config.
pub fn room<'a>(settings: &ClusterSettings, groups: impl Iterator<Item = (i32, &'a ConfigSpec)>) -> Result<(), String> {
    let repels = |spec: &ConfigSpec| {
        spec.node_registration.iter().flat_map(|it| &it.taints).any(|taint| taint.effect != "PreferNoSchedule")
    };
    let tainted = groups.filter(|(_, spec)| repels(spec)).map(|(count, _)| count);
    if settings.masters_schedulable || settings.workers < 2 || tainted.fold(settings.workers, i32::saturating_sub) >= 2
    {
        return Ok(());
    }
    Err("must be true unless two workers have no taint, or OpenShift's own pods have nowhere to run".to_owned())
}
