//! One look at a workload cluster.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::foreign::openshift::ClusterVersion;
use openshift_agent_runtime::workload::Workload;
use openshift_agent_runtime::{Error, Result};

pub const CLUSTER_VERSION: &str = "version";

/// All that should prompt a new look when it changes, as one text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Occasion(pub String);

#[derive(Debug, Default)]
pub struct ClusterFacts {
    pub version: ClusterVersion,
    pub kubernetes_version: String,
}

pub async fn visit(kubeconfig: Arc<Secret>) -> Result<Arc<ClusterFacts>> {
    let cluster = Workload::connect(&kubeconfig).await?;
    let version = cluster.get(CLUSTER_VERSION).await?.ok_or_else(|| Error::new("the cluster has no ClusterVersion"))?;
    let reported = cluster.kubernetes_version().await?;
    // A release names its Kubernetes version without the build.
    let kubernetes_version = reported.chars().take_while(|c| *c != '+').take(64).collect();
    Ok(Arc::new(ClusterFacts { version, kubernetes_version }))
}
