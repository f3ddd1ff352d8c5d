//! Puts what was observed into the terms that [`super::decide`] works with.

use openshift_agent_api::foreign::metal3;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::role::NodeRole;
use openshift_agent_installer::host::HostState;

use super::decide::{Input, MachineState};
use super::replacement;
use crate::context::Context;
use crate::observed::machines::MachineObjects;

pub const SINGLE_NODE: &str = "the cluster is a single node, which holds all of etcd. It keeps running until its Cluster is deleted. To undo the deletion of its Machine, run clusterctl-openshift adopt";
/// Without the arbiter's template, its replacement would get a control-plane host.
pub const ARBITER_MISSING: &str =
    "the cluster was installed with an arbiter. Put back spec.arbiter, and spec.replicas: 2";
const DELETED_CONTROL_PLANE: &str = "the control plane is being deleted, and Cluster API would not drain the Node";

pub fn of<'a>(cx: Context<'a>, join_blocker: Option<&'a str>) -> Input<'a> {
    let (spec, snapshot) = (&cx.control_plane.spec, cx.seen.snapshot());
    let strategy = spec.rollout.as_ref().and_then(|rollout| rollout.strategy.as_ref());
    let max_surge = strategy.and_then(|strategy| strategy.rolling_update.as_ref()?.max_surge);
    let domains = cx.cluster.status.iter().flat_map(|status| &status.failure_domains);
    Input {
        now: cx.seen.now,
        cluster_id: cx.record.cluster_id().unwrap_or_default().to_owned(),
        replicas: cx.replicas(),
        has_arbiter: cx.has_arbiter(),
        max_surge: usize::from(max_surge != Some(0)),
        limits: spec.remediation.clone().unwrap_or_default(),
        failure_domains: domains
            .filter(|domain| domain.control_plane == Some(true))
            .map(|domain| domain.name.as_str())
            .collect(),
        machines: cx.seen.machines.iter().map(|objects| machine_state(cx, objects)).collect(),
        is_adding: !cx.record.pending_machines.is_empty(),
        is_upgrade_asked: cx.record.requested_upgrade.is_some()
            || snapshot.is_some_and(|snapshot| snapshot.version.outstanding().is_some()),
        join_blocker,
        frozen: match cx.is_single_node() {
            true => Some(SINGLE_NODE),
            false if cx.has_arbiter() && spec.arbiter.is_none() => Some(ARBITER_MISSING),
            false => cx.control_plane.is_deleting().then_some(DELETED_CONTROL_PLANE),
        },
        etcd: snapshot.and_then(|snapshot| snapshot.etcd.as_ref()?.as_ref().ok()),
        #[cfg(test)]
        waived: None,
    }
}

fn machine_state<'a>(cx: Context<'a>, objects: &'a MachineObjects) -> MachineState<'a> {
    let (seen, machine) = (cx.seen, &*objects.machine);
    MachineState {
        name: machine.name(),
        is_arbiter: objects.role == NodeRole::Arbiter,
        node: seen.node_of(objects),
        created: machine.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
        failure_domain: machine.spec.failure_domain.as_deref(),
        stage: objects.deletion_stage(),
        deleted: machine.metadata.deletion_timestamp.as_ref().map(|time| time.0),
        bare_metal_host: objects.infrastructure.as_ref().and_then(|(_, own)| own.annotation(metal3::HOST_ANNOTATION)),
        remediation_request: objects.remediation_request(),
        needs_rollout: crate::context::turn::is_rollout_due(cx, objects),
        has_delete_annotation: machine.annotation(keys::DELETE_MACHINE).is_some(),
        has_host: machine.has_joined() || objects.approved_host().is_some(),
        is_installing: seen.hosts.iter().any(|host| objects.has_host(host) && host.state == HostState::Installing),
        replacement_wait: replacement::wait(seen, objects),
    }
}
