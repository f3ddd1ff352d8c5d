//! A snapshot of a workload cluster, and the key under which it is cached.

use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::api::DynamicObject;
use openshift_agent_api::foreign::openshift::MachineConfig;
use openshift_agent_api::foreign::openshift::{ClusterVersion, EtcdOperator, MachineConfigPool};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_api::{foreign, keys};
use openshift_agent_installer::cluster::Stage;
use openshift_agent_release::mirrors::Mirrors;
use openshift_agent_runtime::Result;

use crate::observed::etcd::{EtcdSnapshot, PoolPause};
use crate::observed::machines::{DeletionStage, RemediationRequest};
use crate::observed::mirror_objects::MirrorObject;

pub const SIGNATURES: (&str, &str) = ("openshift-config-managed", "openshift-agent-release-signatures");

/// A Secret's UID and resource version.
pub type SecretVersion = (String, Option<String>);

pub fn version_of(secret: &Secret) -> SecretVersion {
    (secret.uid().to_owned(), secret.metadata.resource_version.clone())
}

/// A snapshot is dropped when any of this changes, so that no plan combines new Machines with an old view of etcd.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SnapshotKey {
    pub cluster_id: String,
    pub scope: Scope,
    pub kubeconfig: SecretVersion,
    pub generation: Option<i64>,
    pub phase: Phase,
    pub installer_stage: Option<Stage>,
    pub machines: Vec<MachineKey>,
    /// Counted only during the install.
    pub joined_hosts: usize,
    pub owner_token: Option<String>,
    /// A change starts on a snapshot that was taken after its turn had come.
    pub is_turn: bool,
    pub pools: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MachineKey {
    pub uid: String,
    pub is_ready: bool,
    pub has_node: bool,
    pub deletion_stage: DeletionStage,
    pub remediation_request: Option<RemediationRequest>,
}

/// What is read besides the versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    pub health: bool,
    pub signatures: bool,
    pub mirrors: bool,
    pub credentials: bool,
    pub etcdctl: Etcdctl,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Etcdctl {
    #[default]
    Never,
    OnTrouble,
    Always,
}

/// Until the cluster is installed, only its versions are read.
#[derive(Clone, Debug, Default)]
pub struct WorkloadSnapshot {
    pub taken_at: Timestamp,
    pub version: ClusterVersion,
    pub kubernetes_version: String,
    /// Those of the control plane.
    pub nodes: Vec<NodeState>,
    /// The names of all Nodes that no Machine had when the cluster was asked.
    pub unknown_nodes: Vec<String>,
    /// Those of them that are ready, and that Cluster API has linked to a Machine that did not exist.
    pub nodes_of_lost_machines: Vec<LinkedNode>,
    /// Read only while an edit of them is on its way.
    pub credentials: Option<ClusterCredentials>,
    pub pods: Vec<PodState>,
    pub etcd_operator: Option<EtcdOperator>,
    pub pools: Vec<Arc<MachineConfigPool>>,
    /// Our copy of the user's release signatures.
    pub signatures: Option<Arc<ConfigMap>>,
    /// Read only while an edit of the mirrors is on its way.
    pub mirror_objects: Vec<(&'static MirrorObject, Option<Arc<DynamicObject>>)>,
    /// With those: what the mirror sets that are not ours say.
    pub other_mirrors: Mirrors,
    /// Taken only around a change, or on a sign of trouble.
    pub etcd: Option<Result<EtcdSnapshot>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeState {
    pub name: String,
    pub is_arbiter: bool,
    pub provider_id: String,
    pub addresses: Vec<IpAddr>,
    /// `None` while it is not ready.
    pub ready_since: Option<Timestamp>,
    /// The machine-config operator is working on it, and reboots it.
    pub is_updating: bool,
    /// The static pods that are missing on it, or not ready.
    pub lacks: Vec<&'static Component>,
}

#[derive(Clone, Debug)]
pub struct LinkedNode {
    pub name: String,
    pub provider_id: String,
}

#[derive(Clone, Debug, Default)]
pub struct ClusterCredentials {
    pub pull_secret: Option<Arc<Secret>>,
    /// For each role, the MachineConfig with its SSH keys.
    pub ssh_configs: Vec<(String, Option<Arc<MachineConfig>>)>,
}

/// A static pod of the control plane.
#[derive(Debug, PartialEq)]
pub struct Component {
    /// The type of a Machine's condition about it.
    pub condition: &'static str,
    pub namespace: &'static str,
    pub selector: &'static str,
    /// With the Node's name, this is the pod's.
    pub prefix: &'static str,
}

pub const ETCD: Component =
    Component { condition: "EtcdPodHealthy", namespace: "openshift-etcd", selector: "app=etcd", prefix: "etcd-" };

pub const API_SERVER: Component = Component {
    condition: "APIServerPodHealthy",
    namespace: "openshift-kube-apiserver",
    selector: "app=openshift-kube-apiserver",
    prefix: "kube-apiserver-",
};

pub const COMPONENTS: [&Component; 4] = [
    &API_SERVER,
    &Component {
        condition: "ControllerManagerPodHealthy",
        namespace: "openshift-kube-controller-manager",
        selector: "app=kube-controller-manager",
        prefix: "kube-controller-manager-",
    },
    &Component {
        condition: "SchedulerPodHealthy",
        namespace: "openshift-kube-scheduler",
        selector: "app=openshift-kube-scheduler",
        prefix: "openshift-kube-scheduler-",
    },
    &ETCD,
];

pub fn components_of(role: NodeRole) -> &'static [&'static Component] {
    if role == NodeRole::Arbiter { &[&ETCD] } else { &COMPONENTS }
}

#[derive(Clone, Debug)]
pub struct PodState {
    pub component: &'static Component,
    pub node: String,
    pub is_pending: bool,
    pub is_ready: bool,
}

impl WorkloadSnapshot {
    pub fn pod(&self, component: &Component, node: &str) -> Option<&PodState> {
        self.pods.iter().find(|pod| pod.component == component && pod.node == node)
    }

    /// What the etcd operator finds wrong with the members. It is about a minute late.
    pub fn etcd_complaint(&self) -> Option<&foreign::Condition> {
        self.etcd_operator.iter().flat_map(EtcdOperator::conditions).find(|condition| match condition.type_.as_str() {
            "EtcdMembersAvailable" => condition.status == "False",
            "EtcdMembersDegraded" | "EtcdMembersProgressing" => condition.is_true(),
            _ => false,
        })
    }

    pub fn shows_trouble(&self) -> bool {
        self.etcd_complaint().is_some()
            || self.etcd_operator.as_ref().is_some_and(|operator| !operator.is_settled())
            || self.nodes.iter().any(|node| node.ready_since.is_none())
            || self.pods.iter().any(|pod| *pod.component == ETCD && !pod.is_ready)
            || self.pool_pause().is_ours()
    }

    /// Pausing `master` does not pause `arbiter`.
    pub fn control_plane_pools(&self) -> impl Iterator<Item = &Arc<MachineConfigPool>> {
        self.pools.iter().filter(|pool| !pool.is_for_workers())
    }

    pub fn pool_pause(&self) -> PoolPause {
        let is_running = self.control_plane_pools().any(|pool| !pool.spec.paused);
        let is_ours =
            self.control_plane_pools().any(|pool| pool.spec.paused && pool.annotation(keys::PAUSED_POOL).is_some());
        match (is_running, is_ours) {
            (true, false) => PoolPause::Running,
            (true, true) => PoolPause::Partly,
            (false, true) => PoolPause::Ours,
            (false, false) => PoolPause::NotOurs,
        }
    }

    /// An update that the cluster refuses is not under way.
    pub fn is_upgrading(&self) -> bool {
        self.version.applying().is_some() || (self.version.outstanding().is_some() && self.version.refusal().is_none())
    }

    pub fn is_reconfiguring(&self) -> bool {
        self.nodes.iter().any(|node| node.is_updating)
            || self.pools.iter().any(|pool| !pool.is_for_workers() && !pool.spec.paused && pool.has_work())
    }
}
