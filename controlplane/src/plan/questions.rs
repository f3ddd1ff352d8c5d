//! What the planner needs to know from outside the management cluster. A settled cluster needs next to nothing.

use std::time::Duration;

use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::record::Phase;
use openshift_agent_release::Request;

use super::{Inputs, has_a_node, own_cluster, record, upgrade};
use crate::observe::Observed;
use crate::visit::Occasion;

const WHEN_SETTLED: Duration = Duration::from_secs(600);
const WHILE_INSTALLING: Duration = Duration::from_secs(60);
const WHILE_UPGRADING: Duration = Duration::from_secs(5);

/// The release to look up. One that is in the record is never looked up again.
pub fn wanted_release(seen: &Observed) -> Option<Request> {
    let (cluster, record) = (own_cluster(seen).ok()?, record(seen).ok()?);
    let is_needed = |inputs: &Inputs| match (record.phase, &inputs.target) {
        (Phase::Gathering, Some(target)) => {
            record.release.as_ref().is_none_or(|known| known.reference != target.image.to_string())
        }
        (Phase::Installed, Some(target)) => seen.facts().is_some_and(|facts| upgrade::is_due(&target.version, facts)),
        _ => false,
    };
    Some(Inputs::check(seen, cluster, &record)).filter(is_needed)?.release_request()
}

/// When to look at the workload cluster: whenever the occasion changes, and again after the given time.
pub fn wanted_visit(seen: &Observed) -> Option<(Occasion, Duration)> {
    let (record, kubeconfig) = (record(seen).ok()?, seen.published_kubeconfig()?);
    let is_at_rest = record.requested_upgrade.is_none()
        && record
            .release
            .as_ref()
            .is_some_and(|release| release.version == seen.control_plane.spec.distribution_version);
    let max_age = match record.phase {
        Phase::Installed if is_at_rest => WHEN_SETTLED,
        Phase::Installed if record.requested_upgrade.is_some() => WHILE_UPGRADING,
        Phase::Installed | Phase::Failed => WHILE_INSTALLING,
        // Before that, what answers at the API's address is the temporary control plane of the install.
        Phase::Installing if has_a_node(seen) => WHILE_INSTALLING,
        _ => return None,
    };
    let health: Vec<_> =
        seen.members.iter().map(|member| foreign::holds(member.machine.conditions(), "Ready")).collect();
    let joined = seen.hosts.iter().filter(|host| host.has_joined() && record.phase != Phase::Installed).count();
    let (stage, generation) = (seen.installer.view().map(|view| view.stage), seen.control_plane.metadata.generation);
    let kubeconfig = (kubeconfig.uid(), &kubeconfig.metadata.resource_version);
    Some((Occasion(format!("{:?}", (kubeconfig, generation, record.phase, stage, health, joined))), max_age))
}
