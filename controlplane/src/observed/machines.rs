//! Machines with the objects that belong to them, and what their annotations and conditions say.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::api::{ApiResource, DynamicObject};
use openshift_agent_api::common::filled;
use openshift_agent_api::config::{OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::control_plane_machines::role_by_name;
use openshift_agent_api::foreign::capi::{Machine, MachineDeployment};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::meta::label_value;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::{foreign, keys};
use openshift_agent_installer::host::Host;

use crate::observed::Observed;

pub const OWNER_REMEDIATED: &str = "OwnerRemediated";
pub const HEALTH_CHECK: &str = "HealthCheckSucceeded";

/// A Machine, its config and its infrastructure machine. That of a worker is not read.
#[derive(Clone, Default)]
pub struct MachineObjects {
    pub role: NodeRole,
    pub machine: Arc<Machine>,
    pub config: Option<Arc<OpenshiftAssistedConfig>>,
    pub infrastructure: Option<(ApiResource, Arc<DynamicObject>)>,
}

/// A MachineDeployment whose Machines the bootstrap provider boots.
#[derive(Clone)]
pub struct Group {
    pub deployment: Arc<MachineDeployment>,
    pub template: Option<Arc<OpenshiftAssistedConfigTemplate>>,
}

#[derive(Clone)]
pub struct Pending {
    pub name: String,
    pub role: NodeRole,
    pub has_infrastructure: bool,
    pub has_config: bool,
}

#[derive(Clone)]
pub struct InfrastructureTemplate {
    pub object: Arc<DynamicObject>,
    pub resource: ApiResource,
    /// The kind of the machines made from it.
    pub machines: ApiResource,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeletionStage {
    #[default]
    NotDeleted,
    /// It is deleted, and nothing has happened to its Node yet.
    Held,
    Draining,
    Drained,
    /// Its hooks are off, and its host is being released.
    Released,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RemediationRequest {
    /// By the user's annotation.
    Asked,
    HealthCheck,
}

/// Of a Machine that is only a name in the record so far.
pub fn pending_role(name: &str, control_plane: &OpenshiftAssistedControlPlane) -> NodeRole {
    role_by_name(name, control_plane).unwrap_or(NodeRole::Master)
}

pub fn names<'a>(all: impl IntoIterator<Item = &'a MachineObjects>) -> String {
    all.into_iter().map(|objects| objects.machine.name()).collect::<Vec<_>>().join(", ")
}

impl MachineObjects {
    pub fn has_host(&self, host: &Host) -> bool {
        self.approved_host().is_some_and(|approved| approved.id == host.id)
    }

    pub fn approved_host(&self) -> Option<&openshift_agent_api::config::HostStatus> {
        self.config.as_ref()?.status.as_ref()?.host.as_ref()
    }

    pub fn is_outdated_worker(&self) -> bool {
        let up_to_date = foreign::condition(self.machine.conditions(), "UpToDate");
        !self.machine.is_control_plane() && up_to_date.is_some_and(|condition| condition.reason == Reason::NotUpToDate)
    }

    pub fn deletion_stage(&self) -> DeletionStage {
        let machine = &self.machine;
        let [drain, terminate] = keys::DELETION_HOOKS;
        let is_foreign_hook = |key: &String| key.starts_with("pre-terminate.delete.hook.") && key != terminate;
        // Another's hook may still need the node.
        let is_drained = foreign::condition(machine.conditions(), "Deleting")
            .is_some_and(|deleting| deleting.reason == "WaitingForPreTerminateHook")
            && !machine.all_annotations().keys().any(is_foreign_hook);
        match (machine.annotation(drain), machine.annotation(terminate)) {
            _ if !machine.is_deleting() => DeletionStage::NotDeleted,
            (Some(_), _) => DeletionStage::Held,
            (None, Some(_)) if is_drained => DeletionStage::Drained,
            (None, Some(_)) => DeletionStage::Draining,
            (None, None) => DeletionStage::Released,
        }
    }

    pub fn remediation_request(&self) -> Option<RemediationRequest> {
        let machine = &self.machine;
        let is_false = |type_| foreign::condition(machine.conditions(), type_).is_some_and(|it| it.status == "False");
        let is_exempt = machine.annotation(keys::SKIP_REMEDIATION).is_some()
            || machine.is_paused()
            || foreign::condition(machine.conditions(), "ExternallyRemediated").is_some_and(|it| !it.is_true());
        match machine.annotation(keys::REMEDIATE_MACHINE) {
            _ if is_exempt => None,
            Some(_) => Some(RemediationRequest::Asked),
            None => (is_false(HEALTH_CHECK) && is_false(OWNER_REMEDIATED)).then_some(RemediationRequest::HealthCheck),
        }
    }
}

impl Observed {
    /// A restore loses the Machine's reference to its Node, and a host has its name before it has a Node.
    pub fn node_of<'a>(&'a self, objects: &'a MachineObjects) -> Option<&'a str> {
        let machine = &objects.machine;
        let nodes = self.snapshot().map_or(&[][..], |snapshot| &snapshot.nodes);
        let by_provider_id = || {
            let provider_id = filled(&machine.spec.provider_id)?;
            nodes.iter().find(|node| node.provider_id == provider_id).map(|node| node.name.as_str())
        };
        let by_host = || {
            let name = objects.approved_host()?.name.as_str();
            let node = nodes.iter().find(|node| node.name.eq_ignore_ascii_case(name));
            let is_anothers = self.machines.iter().any(|other| {
                let has_id = |id: &String| node.is_some_and(|node| node.provider_id == *id);
                other.machine.node_name() == Some(name) || other.machine.spec.provider_id.as_ref().is_some_and(has_id)
            });
            (!is_anothers && !name.is_empty()).then(|| node.map_or(name, |node| &node.name))
        };
        machine.node_name().or_else(by_provider_id).or_else(by_host)
    }

    /// `None` also for a MachineDeployment that is being deleted.
    pub fn group_of(&self, worker: &MachineObjects) -> Option<&Group> {
        let name = worker.machine.label(keys::DEPLOYMENT_NAME)?;
        self.groups.iter().find(|group| label_value(group.deployment.name()) == name)
    }

    /// The names that the Machines' Nodes have or will have.
    pub fn known_nodes(&self) -> BTreeSet<String> {
        self.all_machines().filter_map(|objects| self.node_of(objects)).map(str::to_lowercase).collect()
    }
}
