//! Cluster API core, at `v1beta2`.

use kube::CustomResource;

use super::Condition;
use crate::common::{ContractRef, MachineDeletion, MachineTaint, ReadinessGate, filled};
use crate::{config, keys, meta::Meta};

pub const GROUP: &str = "cluster.x-k8s.io";

partial_types! {
    #[derive(CustomResource)]
    #[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "Cluster", namespaced)]
    #[kube(status = "ClusterStatus", derive = "Default")]
    pub struct ClusterSpec {
        pub paused: Option<bool>,
        pub cluster_network: Option<ClusterNetwork>,
        pub control_plane_endpoint: Option<Endpoint>,
        pub control_plane_ref: Option<ContractRef>,
    }

    pub struct ClusterNetwork {
        pub pods: Option<Ranges>,
        pub services: Option<Ranges>,
    }

    pub struct Ranges {
        pub cidr_blocks: Vec<String>,
    }

    pub struct Endpoint {
        pub host: String,
        pub port: Option<i32>,
    }

    pub struct ClusterStatus {
        pub initialization: Option<ClusterInitialization>,
        pub failure_domains: Vec<FailureDomain>,
    }

    pub struct ClusterInitialization {
        pub infrastructure_provisioned: Option<bool>,
    }

    pub struct FailureDomain {
        pub name: String,
        pub control_plane: Option<bool>,
    }

    #[derive(CustomResource)]
    #[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "Machine", namespaced)]
    #[kube(status = "MachineStatus", derive = "Default", derive = "PartialEq")]
    pub struct MachineSpec {
        pub cluster_name: String,
        pub bootstrap: Bootstrap,
        pub infrastructure_ref: Option<ContractRef>,
        #[serde(rename = "providerID")]
        pub provider_id: Option<String>,
        pub failure_domain: Option<String>,
        pub min_ready_seconds: Option<i32>,
        pub deletion: Option<MachineDeletion>,
        pub readiness_gates: Vec<ReadinessGate>,
        pub taints: Vec<MachineTaint>,
    }

    pub struct Bootstrap {
        pub config_ref: Option<ContractRef>,
        pub data_secret_name: Option<String>,
    }

    pub struct MachineStatus {
        pub node_ref: Option<NodeRef>,
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
        pub conditions: Vec<Condition>,
    }

    pub struct NodeRef {
        pub name: String,
    }

    #[derive(CustomResource)]
    #[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "MachineDeployment", namespaced, derive = "Default")]
    pub struct MachineDeploymentSpec {
        pub cluster_name: String,
        pub replicas: Option<i32>,
        pub paused: Option<bool>,
        pub rollout: Option<DeploymentRollout>,
        pub template: MachineTemplate,
    }

    pub struct DeploymentRollout {
        pub strategy: Option<DeploymentStrategy>,
    }

    pub struct DeploymentStrategy {
        #[serde(rename = "type")]
        pub type_: Option<String>,
    }

    pub struct MachineTemplate {
        pub spec: MachineSpec,
    }
}

impl Cluster {
    pub fn is_provisioned(&self) -> bool {
        let initialization = self.status.as_ref().and_then(|status| status.initialization.as_ref());
        initialization.is_some_and(|done| done.infrastructure_provisioned == Some(true))
    }

    pub fn has_endpoint(&self) -> bool {
        self.spec.control_plane_endpoint.as_ref().is_some_and(|at| !at.host.is_empty() && at.port.is_some())
    }

    /// The name of the cluster's control plane, if it is of our kind.
    pub fn control_plane(&self) -> Option<&str> {
        let reference = self.spec.control_plane_ref.as_ref()?;
        (reference.kind == crate::control_plane::KIND).then_some(&reference.name)
    }
}

impl Machine {
    pub fn is_control_plane(&self) -> bool {
        self.label(keys::CONTROL_PLANE).is_some()
    }

    pub fn node_name(&self) -> Option<&str> {
        Some(&self.status.as_ref()?.node_ref.as_ref()?.name)
    }

    pub fn is_on_metal3(&self) -> bool {
        self.spec.infrastructure_ref.as_ref().is_some_and(|machine| machine.kind == super::metal3::MACHINE_KIND)
    }

    /// Metal3 sets the provider ID only once there is a Node, and that outlives a restore. Others set it at boot.
    pub fn has_joined(&self) -> bool {
        self.node_name().is_some() || (self.is_on_metal3() && filled(&self.spec.provider_id).is_some())
    }

    /// True while one of our hooks would hold its deletion.
    pub fn is_protected(&self) -> bool {
        keys::DELETION_HOOKS.iter().any(|hook| self.annotation(hook).is_some())
    }

    /// Cluster API passes bootstrap data on once, so from here on a host may be running it.
    pub fn has_bootstrap_data(&self) -> bool {
        self.spec.bootstrap.data_secret_name.is_some()
    }

    /// The name of the Machine's bootstrap config, if it is of our kind.
    pub fn config_name(&self) -> Option<&str> {
        let reference = self.spec.bootstrap.config_ref.as_ref()?;
        (reference.kind == config::KIND).then_some(&reference.name)
    }

    pub fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

impl MachineDeployment {
    /// True if an outdated Machine is replaced only once someone deletes it.
    pub fn replaces_on_delete(&self) -> bool {
        let strategy = self.spec.rollout.as_ref().and_then(|rollout| rollout.strategy.as_ref());
        strategy.is_some_and(|strategy| strategy.type_.as_deref() == Some("OnDelete"))
    }

    /// True while its old MachineSet would make a deleted Machine again, outdated as before.
    pub fn is_held(&self) -> bool {
        self.spec.paused == Some(true) || self.is_paused()
    }

    /// The name of the deployment's bootstrap template, if it is of our kind.
    pub fn config_template(&self) -> Option<&str> {
        let reference = self.spec.template.spec.bootstrap.config_ref.as_ref()?;
        (reference.kind == config::TEMPLATE_KIND).then_some(&reference.name)
    }
}
