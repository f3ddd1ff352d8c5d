//! What a plan can ask for.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::{ApiResource, DynamicObject};
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::openshift::MachineConfig;
use openshift_agent_api::foreign::openshift::{MachineConfigPool, Update};
use openshift_agent_api::stored::owner_mark::OwnerMark;
use openshift_agent_installer::cluster::ClusterChange;
use openshift_agent_runtime::manifests::ManifestsConfigMap;
use openshift_agent_runtime::write::Write;

use crate::observed::etcd::EtcdSnapshot;

#[derive(Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a plan has a few steps, and lasts for one pass")]
pub enum Step {
    ControlPlane(Write<ControlPlane>),
    Machine(Write<Machine>),
    /// All the conditions that we keep on a Machine.
    MachineConditions(Arc<Machine>, Vec<Condition>),
    /// Rewords `OwnerRemediated`, or removes it.
    AnswerHealthCheck(Arc<Machine>, Option<Condition>),
    Config(Write<OpenshiftAssistedConfig>),
    Infrastructure(ApiResource, Write<DynamicObject>),
    Secret(Write<Secret>),
    ConfigMap(Write<ConfigMap>),
    /// Changes only the metadata of a ConfigMap with the user's install manifests.
    Manifests(Write<ManifestsConfigMap>),
    Installer(ClusterChange),
    /// Stops the steps after it unless the API server has exactly the Machines with these UIDs.
    ConfirmMachines(BTreeSet<String>),
    /// Stops the steps after it if the namespace, the Cluster or this MachineDeployment is being deleted.
    ConfirmSiteStays {
        deployment: Option<String>,
    },
    /// A cluster that does not answer holds nothing up.
    RemoveOwnerMark,
    Workload(WorkloadChange),
}

#[derive(Debug, PartialEq)]
pub enum WorkloadChange {
    /// Changes nothing. It stops the steps after it unless the cluster still looks like this.
    Confirm(EtcdSnapshot),
    RemoveMember {
        id: u64,
        node: Option<String>,
    },
    RemoveNode(String),
    RemoveEtcdSecrets {
        node: String,
    },
    /// Sets the desired update, or withdraws it.
    RequestUpgrade(Option<Update>),
    Pool(Write<MachineConfigPool>),
    MarkOwner(OwnerMark),
    Secret(Write<Secret>),
    MachineConfig(Write<MachineConfig>),
    ConfigMap(Write<ConfigMap>),
    Object(ApiResource, Write<DynamicObject>),
}
