//! A Node without a Machine, such as that of a removed host which has booted its old system.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::NODES_HAVE_MACHINES;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{self, Wait};

/// Until the cluster has answered, what was last said stands.
pub fn condition(cx: crate::context::Context, before: &[Condition]) -> Option<Condition> {
    let seen = cx.seen;
    if let Some((reason, message)) = cx.record.why_machines_are_frozen() {
        return Some(conditions::false_(NODES_HAVE_MACHINES, reason, &message));
    }
    // After a move or a restore, Cluster API has yet to link the Machines again.
    let is_linking = seen.all_machines().any(|it| it.machine.has_joined() && it.machine.node_name().is_none());
    let Some(snapshot) = seen.snapshot().filter(|_| !is_linking) else {
        return conditions::find(before, NODES_HAVE_MACHINES).filter(|it| it.reason != Reason::BackupOutdated).cloned();
    };
    let known = if snapshot.unknown_nodes.is_empty() { BTreeSet::new() } else { seen.known_nodes() };
    let strays =
        Vec::from_iter(snapshot.unknown_nodes.iter().filter(|node| !known.contains(*node)).map(String::as_str));
    let message = format!(
        "these Nodes have no Machine: {}. If a host that was removed has started again, power it off and delete its Node. If it belongs to the cluster, run clusterctl-openshift adopt",
        strays.join(", ")
    );
    Some(conditions::from_wait(
        NODES_HAVE_MACHINES,
        (!strays.is_empty()).then(|| Wait::new(Reason::NodeWithoutMachine, message)).as_ref(),
    ))
}
