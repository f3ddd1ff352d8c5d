//! What was read of a workload cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::api::core::v1::{Node, Taint};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::foreign::kubernetes;
use openshift_agent_runtime::Result;

use crate::workload::{AccessKey, WorkloadAccess};

/// What must be known before a day-2 host is booted or approved.
#[derive(Default)]
pub struct ClusterSnapshot {
    pub nodes_without_machine: Vec<kubernetes::Node>,
    pub is_worker_pool_paused: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NodeKey {
    access: AccessKey,
    pub node: String,
}

#[derive(Clone, Default)]
pub struct NodeSnapshot {
    pub labels: BTreeMap<String, String>,
    pub provider_id: Option<String>,
    pub awaits_cloud_controller: bool,
    pub taints: Vec<Taint>,
    pub resource_version: Option<String>,
}

#[derive(Clone)]
pub struct NodeRead {
    pub key: NodeKey,
    pub access: WorkloadAccess,
    pub snapshot: Option<Result<NodeSnapshot>>,
}

impl NodeKey {
    pub fn new(access: &WorkloadAccess, node: &str) -> Self {
        Self {
            access: access.key(),
            // The kubelet registers in lower case, whatever the host calls itself.
            node: node.to_lowercase(),
        }
    }
}

#[derive(Clone)]
pub struct CsrRead {
    pub key: NodeKey,
    pub access: WorkloadAccess,
    pub snapshot: Option<Result<Arc<CsrSnapshot>>>,
}

/// The kubelets' CSRs, and the Node of the joining host.
#[derive(Default)]
pub struct CsrSnapshot {
    pub requests: Vec<CertificateSigningRequest>,
    pub node: Option<Node>,
    pub seen_at: Timestamp,
}
