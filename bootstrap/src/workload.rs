//! The way to a Machine's cluster. There is none until its control plane has recorded which cluster that is.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::Result;
use openshift_agent_runtime::workload::Workload;

#[derive(Clone)]
#[cfg_attr(test, derive(Default))]
pub struct WorkloadAccess {
    pub kubeconfig: Arc<Secret>,
    pub cluster_id: String,
    pub owner_token: Option<String>,
}

/// What was read through an [`WorkloadAccess`] holds for as long as this stays the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AccessKey {
    secret_uid: String,
    secret_version: Option<String>,
    cluster_id: String,
}

impl WorkloadAccess {
    pub fn key(&self) -> AccessKey {
        AccessKey {
            secret_uid: self.kubeconfig.uid().to_owned(),
            secret_version: self.kubeconfig.metadata.resource_version.clone(),
            cluster_id: self.cluster_id.clone(),
        }
    }

    pub async fn connect(&self) -> Result<Workload> {
        Workload::connect_as_owner(&self.kubeconfig, &self.cluster_id, self.owner_token.as_deref()).await
    }
}
