//! What a visit finds in a workload cluster.

use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::jiff::Timestamp;
use kube::api::DynamicObject;
use openshift_agent_api::foreign::openshift::{ClusterVersion, EtcdOperator, MachineConfigPool};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::{foreign, keys};
use openshift_agent_release::mirrors::Mirrors;
use openshift_agent_runtime::Result;

use crate::plan::MirrorObject;

pub const SIGNATURES: (&str, &str) = ("openshift-config-managed", "openshift-agent-release-signatures");

/// Until the cluster is installed, only its versions are read.
#[derive(Debug, Default)]
pub struct WorkloadSnapshot {
    pub version: ClusterVersion,
    pub kubernetes_version: String,
    /// Those of the control plane.
    pub nodes: Vec<NodeState>,
    /// The names of all Nodes that no Machine had when the cluster was asked.
    pub unknown_nodes: Vec<String>,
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
    pub look: Option<Result<EtcdSnapshot>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeState {
    pub name: String,
    pub provider_id: String,
    pub addresses: Vec<IpAddr>,
    /// `None` while it is not ready.
    pub ready_since: Option<Timestamp>,
    /// The machine-config operator is working on it, and reboots it.
    pub is_updating: bool,
    /// The static pods that are missing on it, or not ready.
    pub lacks: Vec<&'static Component>,
}

/// A static pod that every control-plane node runs.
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

pub const COMPONENTS: [&Component; 4] = [
    &Component {
        condition: "APIServerPodHealthy",
        namespace: "openshift-kube-apiserver",
        selector: "app=openshift-kube-apiserver",
        prefix: "kube-apiserver-",
    },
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

#[derive(Debug)]
pub struct PodState {
    pub component: &'static Component,
    pub node: String,
    pub is_pending: bool,
    pub is_ready: bool,
}

/// All that decides whether a change of membership is safe.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EtcdSnapshot {
    pub cluster_id: String,
    /// By id.
    pub members: Vec<EtcdMember>,
    pub nodes: Vec<NodeState>,
    /// No member is waiting to be restarted by the etcd operator.
    pub is_settled: bool,
    pub is_upgrading: bool,
    /// A MachineConfig is on its way to the control plane.
    pub is_reconfiguring: bool,
    /// The etcd operator admits only nodes that OpenShift's own Machine API knows.
    pub has_machine_api: bool,
    pub pool: PoolPause,
}

/// The state of the control plane's MachineConfigPool.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PoolPause {
    #[default]
    Running,
    Ours,
    /// Someone else has paused it, or there is none.
    NotOurs,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EtcdMember {
    pub id: u64,
    /// That of its Node. It is empty until the member has started.
    pub name: String,
    pub address: Option<IpAddr>,
    pub is_learner: bool,
    pub is_healthy: bool,
}

impl EtcdMember {
    pub fn is_healthy_voter(&self) -> bool {
        self.is_healthy && !self.is_learner
    }

    pub fn fault(&self) -> Option<String> {
        let state = if self.is_learner { "does not vote yet" } else { "is unhealthy" };
        (!self.is_healthy_voter()).then(|| format!("{} {state}", self.title()))
    }

    pub fn title(&self) -> String {
        match self.name.as_str() {
            "" => format!("etcd member {:x}", self.id),
            name => format!("etcd member {name}"),
        }
    }
}

impl EtcdSnapshot {
    pub fn node(&self, name: &str) -> Option<&NodeState> {
        self.nodes.iter().find(|node| node.name == name)
    }

    /// The name that the member's Node has, or had.
    pub fn node_name<'a>(&'a self, member: &'a EtcdMember) -> Option<&'a str> {
        let by_address =
            || self.nodes.iter().find(|node| member.address.is_some_and(|it| node.addresses.contains(&it)));
        let node = self.node(&member.name).or_else(by_address).map(|node| node.name.as_str());
        node.or(Some(member.name.as_str()).filter(|name| !name.is_empty()))
    }

    pub fn member_on(&self, node: &str) -> Option<&EtcdMember> {
        self.members.iter().find(|member| self.node_name(member) == Some(node))
    }

    pub fn voters(&self) -> usize {
        self.members.iter().filter(|member| !member.is_learner).count()
    }

    pub fn healthy_voters(&self) -> usize {
        self.members.iter().filter(|member| member.is_healthy_voter()).count()
    }

    pub fn has_quorum(&self) -> bool {
        self.healthy_voters() > self.voters() / 2
    }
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
            || self.pool_pause() == PoolPause::Ours
    }

    pub fn control_plane_pool(&self) -> Option<&Arc<MachineConfigPool>> {
        self.pools.iter().find(|pool| pool.name() == "master")
    }

    pub fn pool_pause(&self) -> PoolPause {
        match self.control_plane_pool() {
            Some(pool) if !pool.spec.paused => PoolPause::Running,
            Some(pool) if pool.annotation(keys::PAUSED_POOL).is_some() => PoolPause::Ours,
            _ => PoolPause::NotOurs,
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
