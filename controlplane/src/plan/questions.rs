//! What the planner needs to know from outside the management cluster. A settled cluster needs next to nothing.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::control_plane::condition::*;
use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{InstallRecord, Phase};
use openshift_agent_release::Request;
use openshift_agent_runtime::conditions;

use super::{Inputs, groups, has_a_node, inputs, mirrors, own_cluster, record, seats, signatures, upgrade};
use crate::observe::{MachineObjects, Observed};
use crate::visit::{Etcdctl, Scope, SnapshotKey};

const WHEN_SETTLED: Duration = Duration::from_secs(600);
const WHILE_UNSETTLED: Duration = Duration::from_secs(60);
const WHILE_CHANGING: Duration = Duration::from_secs(15);

pub enum PollInterval {
    Every(Duration),
    /// Often at first, then ever less often, down to this.
    Eager(Duration),
}

/// Those that the spec names, and those that we may write.
pub fn wanted_config_maps(seen: &Observed) -> Vec<String> {
    let named =
        inputs::manifest_names(seen).chain(inputs::mirror_config_name(seen)).chain(signatures::source_name(seen));
    let pools = (!groups::wanted_pools(seen).is_empty()).then(|| groups::manifests_name(seen));
    named
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .chain(mirrors::config_map_names(seen))
        .chain(pools)
        .collect()
}

/// The release to look up. One that is in the record is never looked up again.
pub fn wanted_release(seen: &Observed) -> Option<Request> {
    let (cluster, record, spec) = (own_cluster(seen).ok()?, record(seen).ok()?, &seen.control_plane.spec);
    let may_upgrade = record.phase == Phase::Installed && seen.facts().is_some();
    if record.phase != Phase::Discovering && !may_upgrade {
        return None;
    }
    let is_needed = |inputs: &Inputs| match (record.phase, &inputs.target) {
        (Phase::Discovering, Some(target)) => {
            let is_pinned = |known: &_| super::gathering::is_pinned(known, target);
            !record.release.as_ref().is_some_and(is_pinned)
        }
        (Phase::Installed, Some(target)) => {
            seen.facts().is_some_and(|facts| upgrade::is_due(spec, &record, &target.version, &facts.version))
        }
        _ => false,
    };
    Some(Inputs::check(seen, cluster, &record)).filter(is_needed)?.release_request(seen, &record)
}

/// When to visit the workload cluster: whenever the occasion changes, and again at the given pace.
pub fn wanted_visit(seen: &Observed) -> Option<(SnapshotKey, PollInterval)> {
    let (record, kubeconfig) = (record(seen).ok()?, seen.published_kubeconfig()?);
    let cluster_id = record.cluster_id()?.to_owned();
    let (scope, pace) = match record.phase {
        Phase::Installed => day2(seen, &record),
        Phase::Failed => (Scope::default(), PollInterval::Every(WHILE_UNSETTLED)),
        // Before that, what answers at the API's address is the temporary control plane of the install.
        Phase::Installing if has_a_node(seen) => (Scope::default(), PollInterval::Every(WHILE_UNSETTLED)),
        _ => return None,
    };
    // What was seen before a Machine came, went or changed says nothing of the cluster since.
    let state = |MachineObjects { machine, .. }: &MachineObjects| {
        let day2 = scope.health.then(|| (machine.node_name().is_some(), seats::stage(machine), seats::mark(machine)));
        (machine.uid().to_owned(), foreign::is_true(machine.conditions(), "Ready"), day2)
    };
    let members: Vec<_> = seen.members.iter().map(state).collect();
    let joined = seen.hosts.iter().filter(|host| host.has_joined() && record.phase != Phase::Installed).count();
    let (stage, generation) = (seen.installer.view().map(|view| view.stage), seen.control_plane.metadata.generation);
    let kubeconfig = (kubeconfig.uid(), &kubeconfig.metadata.resource_version);
    let pools = scope.health.then(|| groups::wanted_pools(seen));
    let cause = format!("{:?}", (kubeconfig, generation, record.phase, stage, members, joined, pools));
    Some((SnapshotKey { cause, cluster_id, scope }, pace))
}

fn day2(seen: &Observed, record: &InstallRecord) -> (Scope, PollInterval) {
    let is_reached = upgrade::is_reached(&seen.control_plane.spec, record);
    let has_work = || {
        seen.members.iter().any(|member| !member.machine.has_joined())
            || seats::input(seen, record).has_work(&record.membership)
    };
    let etcdctl = match seats::is_single_node(record) {
        true => Etcdctl::Never,
        false if has_work() => Etcdctl::Always,
        false => Etcdctl::OnTrouble,
    };
    // The status is all that is left of the last visit.
    let reported = seen.control_plane.status.iter().flat_map(|status| &status.conditions);
    let watched = [AVAILABLE, ETCD_HEALTHY, COMPONENTS_HEALTHY, UPGRADE_COMPLETED, WORKERS_UPDATED];
    let mut unsettled = reported.filter(|it| watched.contains(&it.type_.as_str()) && !conditions::is_true(it));
    let mirrors = mirrors::are_edited(seen, record);
    let pace = if etcdctl == Etcdctl::Always || record.requested_upgrade.is_some() {
        PollInterval::Eager(WHILE_CHANGING)
    } else if !is_reached || mirrors || unsettled.any(|it| it.reason != Reason::PoolPaused) {
        PollInterval::Eager(WHILE_UNSETTLED)
    } else {
        PollInterval::Every(WHEN_SETTLED)
    };
    (Scope { health: true, mirrors, signatures: !is_reached && signatures::source_name(seen).is_some(), etcdctl }, pace)
}

/// A moment at which the plan changes though nothing else does.
pub fn wanted_alarm(seen: &Observed) -> Option<Timestamp> {
    Some(seen.control_plane.spec.rollout.as_ref()?.after.as_ref()?.0).filter(|after| *after >= seen.now)
}
