//! Parts of other projects' kinds that the providers have no use for. Every field may be missing.

use kube::CustomResource;
use openshift_agent_api::foreign::Condition;
use openshift_agent_api::foreign::capi::ClusterNetwork;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::{config, control_plane, partial_types};
use serde_json::Value;

pub use openshift_agent_api::foreign::metal3::TEMPLATE_KIND as METAL3_TEMPLATE;

/// On a MachineDeployment: its name in the Cluster's topology.
const TOPOLOGY_NAME: &str = "topology.cluster.x-k8s.io/deployment-name";

partial_types! {
    /// Reads the references of `v1beta1` too, which have no group.
    pub struct Reference {
        pub api_group: String,
        pub kind: String,
        pub name: String,
        pub namespace: Option<String>,
    }

    #[derive(CustomResource)]
    #[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "Cluster", namespaced)]
    #[kube(status = "ClusterStatus", schema = "disabled")]
    pub struct ClusterSpec {
        pub paused: bool,
        pub cluster_network: Option<ClusterNetwork>,
        pub control_plane_ref: Option<Reference>,
        pub infrastructure_ref: Option<Reference>,
        pub topology: Option<ClusterTopology>,
    }

    pub struct ClusterStatus {
        pub conditions: Vec<Condition>,
    }

    pub struct ClusterTopology {
        pub class_ref: Reference,
        pub control_plane: TopologyControlPlane,
        pub workers: TopologyWorkers,
        pub variables: Vec<Variable>,
    }

    pub struct TopologyControlPlane {
        pub replicas: Option<i32>,
        pub variables: Overrides,
    }

    pub struct TopologyWorkers {
        pub machine_deployments: Vec<TopologyGroup>,
    }

    pub struct TopologyGroup {
        pub class: String,
        pub name: String,
        pub replicas: Option<i32>,
        pub variables: Overrides,
    }

    pub struct Overrides {
        pub overrides: Vec<Variable>,
    }

    pub struct Variable {
        pub name: String,
        pub value: Value,
    }

    #[derive(CustomResource)]
    #[kube(group = "cluster.x-k8s.io", version = "v1beta2", kind = "MachineDeployment", namespaced)]
    #[kube(status = "DeploymentStatus", schema = "disabled")]
    pub struct DeploymentSpec {
        pub cluster_name: String,
        pub replicas: Option<i32>,
        pub template: DeploymentTemplate,
    }

    pub struct DeploymentTemplate {
        pub spec: MachineParts,
    }

    pub struct MachineParts {
        pub cluster_name: String,
        pub bootstrap: Bootstrap,
        pub infrastructure_ref: Reference,
    }

    pub struct Bootstrap {
        pub config_ref: Reference,
    }

    pub struct DeploymentStatus {
        pub replicas: i32,
        pub ready_replicas: i32,
    }
}

impl Cluster {
    /// The name of its control plane, if that is of our kind.
    pub fn control_plane(&self) -> Option<&str> {
        let reference = self.spec.control_plane_ref.as_ref()?;
        (reference.kind == control_plane::KIND).then_some(&reference.name)
    }
}

impl Reference {
    pub fn to<K: kube::Resource<DynamicType = ()>>(name: &str) -> Self {
        Self { api_group: K::group(&()).into(), kind: K::kind(&()).into(), name: name.into(), namespace: None }
    }
}

impl MachineDeployment {
    /// Cluster API's default is one.
    pub fn wanted(&self) -> i32 {
        self.spec.replicas.unwrap_or(1)
    }

    pub fn ready(&self) -> i32 {
        self.status.as_ref().map_or(0, |status| status.ready_replicas)
    }

    pub fn config_template(&self) -> Option<&str> {
        let reference = &self.spec.template.spec.bootstrap.config_ref;
        (reference.kind == config::TEMPLATE_KIND).then_some(&reference.name)
    }

    pub fn topology_name(&self) -> Option<&str> {
        self.label(TOPOLOGY_NAME)
    }

    /// What the user calls this node group: its name without the cluster's.
    pub fn group_name(&self) -> &str {
        let short = || self.name().strip_prefix(&self.spec.cluster_name)?.strip_prefix('-');
        self.topology_name().or_else(short).unwrap_or(self.name())
    }
}
