//! The hooks that hold a Machine's deletion while it would break an install or etcd.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::config::condition::HOST_APPROVED;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate, owner_reference};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::Phase;
use openshift_agent_runtime::secrets;

use super::Planner;
use crate::observe::MachineObjects;

pub fn set(machine: &mut Machine, protected: bool) {
    // Removing the hooks from a Machine that is being deleted is how the user overrules them.
    if !(protected && machine.is_deleting()) {
        keys::DELETION_HOOKS.iter().for_each(|hook| annotate(&mut machine.metadata, hook, protected.then_some("")));
    }
}

impl Planner<'_> {
    /// A deletion in the foreground takes all that has no other owner, and goes round hooks to the infrastructure
    /// machine. So what cannot be made again is the Cluster's too, and outlasts a control plane that is deleted alone.
    pub fn share_with_cluster(&self, metadata: &mut ObjectMeta) {
        if !self.cluster.is_deleting() {
            secrets::own(metadata, &owner_reference(self.cluster, false));
        }
    }

    pub fn needs_protection(&self, member: &MachineObjects) -> bool {
        let machine = &member.machine;
        // The label that says so can be edited away.
        let is_member = self.seen.members.iter().any(|it| it.machine.name() == machine.name());
        let in_doubt = self.record.failure.as_ref().is_some_and(|failure| failure.in_doubt_up_to.is_some());
        match self.record.phase {
            _ if self.cluster.is_deleting() => false,
            Phase::Discovering | Phase::Restarting => false,
            // The installer counts on every host that it started with, workers included.
            Phase::Installing => machine.has_bootstrap_data(),
            Phase::Failed => is_member && in_doubt,
            Phase::Installed => is_member && (!machine.is_deleting() || may_be_in_etcd(member)),
        }
    }
}

fn may_be_in_etcd(member: &MachineObjects) -> bool {
    let was_approved = |config: &OpenshiftAssistedConfig| {
        let is_waiting =
            config.condition(HOST_APPROVED).is_some_and(|approved| approved.reason == Reason::WaitingForHost);
        !is_waiting || config.status.as_ref().is_some_and(|status| status.host.is_some())
    };
    member.machine.has_joined()
        || (member.machine.has_bootstrap_data() && member.config.as_deref().is_none_or(was_approved))
}
