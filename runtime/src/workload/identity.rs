//! Asks a cluster which one it is. This is all that can be done with a cluster whose ID has not been checked.

use k8s_openapi::api::core::v1::{self as core, Secret};
use kube::Api;
use kube::api::ApiResource;
use openshift_agent_api::foreign::kubernetes::Node;
use openshift_agent_api::foreign::openshift::ClusterVersion;

use crate::Result;
use crate::workload::{self, CLUSTER_VERSION, CONTROL_PLANE_NODES, Workload};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterIdentity {
    pub cluster_id: String,
    /// Those of its control-plane Nodes.
    pub provider_ids: Vec<String>,
}

pub async fn identify(kubeconfig: &Secret) -> Result<ClusterIdentity> {
    let cluster = Workload::unverified(kubeconfig).await?;
    let nodes: Vec<Node> = cluster.list(&ApiResource::erase::<core::Node>(&()), "", CONTROL_PLANE_NODES).await?;
    let provider_ids = nodes.into_iter().map(|node| node.spec.provider_id).filter(|id| !id.is_empty()).collect();
    Ok(ClusterIdentity { cluster_id: cluster.version.spec.cluster_id, provider_ids })
}

pub enum KubeconfigLogin {
    /// No server answered, or it did not take the credentials.
    Failed,
    /// The credentials may not read the ClusterVersion, or there is none.
    WithoutClusterId,
    ClusterId(String),
}

/// It has no deadline of its own.
pub async fn log_in(kubeconfig: &Secret) -> KubeconfigLogin {
    let Ok(client) = workload::client(kubeconfig) else { return KubeconfigLogin::Failed };
    match Api::<ClusterVersion>::all(client).get(CLUSTER_VERSION).await {
        Ok(version) if !version.spec.cluster_id.is_empty() => KubeconfigLogin::ClusterId(version.spec.cluster_id),
        Ok(_) => KubeconfigLogin::WithoutClusterId,
        Err(kube::Error::Api(status)) if matches!(status.code, 403 | 404) => KubeconfigLogin::WithoutClusterId,
        Err(_) => KubeconfigLogin::Failed,
    }
}
