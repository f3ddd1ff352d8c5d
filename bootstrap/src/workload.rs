//! The way to a Machine's cluster. There is none until its control plane has recorded which cluster that is.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::ApiResource;
use openshift_agent_api::check::text;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_runtime::workload::Workload;
use openshift_agent_runtime::{Error, Result, Trigger};

use crate::Bootstrap;
use crate::observe::Observed;

/// The namespace, name and key of the machine config server's CA. Only since OpenShift 4.19 is there the first, and
/// then the second is no longer renewed.
const MACHINE_CONFIG_CAS: [(&str, &str, &str); 2] = [
    ("openshift-machine-config-operator", "machine-config-server-ca", "ca-bundle.crt"),
    ("kube-system", "root-ca", "ca.crt"),
];

#[derive(Clone)]
#[cfg_attr(test, derive(Default))]
pub struct Access {
    kubeconfig: Arc<Secret>,
    cluster_id: String,
}

/// What was read through an [`Access`] holds for as long as this stays the same.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AccessKey {
    secret_uid: String,
    secret_version: Option<String>,
    cluster_id: String,
}

impl Access {
    pub async fn find(provider: &Bootstrap, seen: &Observed, cluster: &str, trigger: &Trigger) -> Result<Option<Self>> {
        let Some(cluster_id) = seen.record.as_ref().and_then(|record| record.cluster_id()) else { return Ok(None) };
        let kubeconfig =
            provider.secrets.get(seen.config.namespace(), &kubeconfig_secret_name(cluster), trigger).await?;
        Ok(kubeconfig.map(|kubeconfig| Self { kubeconfig, cluster_id: cluster_id.to_owned() }))
    }

    pub fn key(&self) -> AccessKey {
        AccessKey {
            secret_uid: self.kubeconfig.uid().to_owned(),
            secret_version: self.kubeconfig.metadata.resource_version.clone(),
            cluster_id: self.cluster_id.clone(),
        }
    }

    pub async fn connect(&self) -> Result<Workload> {
        Workload::connect(&self.kubeconfig, &self.cluster_id).await
    }
}

/// In PEM.
pub async fn machine_config_ca(access: Access) -> Result<String> {
    let cluster = access.connect().await?;
    for (namespace, name, key) in MACHINE_CONFIG_CAS {
        let map: Option<ConfigMap> = cluster.find(&ApiResource::erase::<ConfigMap>(&()), namespace, name).await?;
        if let Some(pem) = map.and_then(|map| map.data?.remove(key)) {
            let damaged =
                |cause| Error::new(format!("key {key} of the cluster's ConfigMap {namespace}/{name} {cause}"));
            return text::certificates(&pem).map_err(damaged);
        }
    }
    Err(Error::new("the cluster has neither the ConfigMap machine-config-server-ca nor root-ca"))
}
