//! The hooks that hold a Machine's deletion while it would break an install or etcd, or stop a site that is to run on.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::config::condition::HOST_APPROVED;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate, owner_reference};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use crate::context::Context;
use crate::observed::machines::MachineObjects;
use crate::plan::effects::Effects;
use crate::plan::orphan;
use crate::plan::step::Step;

pub fn plan(cx: Context, out: &mut Effects) {
    let mut releases = Vec::new();
    // The label that says which it is can be edited away, so this goes by the owner.
    let control_plane = cx.seen.machines.iter().map(|objects| (objects, true));
    for (objects, is_control_plane) in control_plane.chain(cx.seen.workers.iter().map(|objects| (objects, false))) {
        let is_needed = are_needed(cx, objects, is_control_plane);
        let Some(write) = Write::edit(&objects.machine, |machine| set(machine, is_needed)) else { continue };
        if orphan::needs_confirmation(cx, objects) {
            let deployment = cx.seen.group_of(objects).map(|group| group.deployment.name().to_owned());
            releases.extend([Step::ConfirmSiteStays { deployment }, Step::Machine(write)]);
        } else {
            out.steps.push(Step::Machine(write));
        }
    }
    out.steps.extend(releases);
}

pub fn set(machine: &mut Machine, protected: bool) {
    // Removing the hooks from a Machine that is being deleted is how the user overrules them.
    if !(protected && machine.is_deleting()) {
        keys::DELETION_HOOKS.iter().for_each(|hook| annotate(&mut machine.metadata, hook, protected.then_some("")));
    }
}

/// A deletion in the foreground takes all that has no other owner, and goes round hooks to the infrastructure
/// machine. So what cannot be made again is the Cluster's too, and outlasts a control plane that is deleted alone.
pub fn share_with_cluster(cx: Context, metadata: &mut ObjectMeta) {
    if !cx.cluster.is_deleting() {
        secrets::own(metadata, &owner_reference(cx.cluster, false));
    }
}

fn are_needed(cx: Context, objects: &MachineObjects, is_control_plane: bool) -> bool {
    let is_in_doubt = cx.record.failure.as_ref().is_some_and(|failure| failure.in_doubt_up_to.is_some());
    match cx.record.phase {
        _ if cx.cluster.is_deleting() => orphan::is_awaited(cx.seen, objects),
        Phase::Discovering | Phase::Restarting => false,
        // The installer counts on every host that it started with, workers included.
        Phase::Installing => objects.machine.has_bootstrap_data(),
        Phase::Failed => is_control_plane && is_in_doubt,
        Phase::Installed if is_control_plane => !objects.machine.is_deleting() || may_be_in_etcd(objects),
        Phase::Installed => orphan::holds_worker(cx, objects),
    }
}

fn may_be_in_etcd(objects: &MachineObjects) -> bool {
    let was_approved = |config: &OpenshiftAssistedConfig| {
        let is_waiting =
            config.condition(HOST_APPROVED).is_some_and(|approved| approved.reason == Reason::WaitingForHost);
        !is_waiting || config.status.as_ref().is_some_and(|status| status.host.is_some())
    };
    objects.machine.has_joined()
        || (objects.machine.has_bootstrap_data() && objects.config.as_deref().is_none_or(was_approved))
}
