//! The contents of the Secret and the ConfigMaps that a request names. The installer cannot read them itself.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::{Error, Result, Trigger};

use super::requests::ClusterFields;
use super::saved::{self, SavedCluster};
use crate::cluster::ClusterRequest;

pub async fn pull_secret(hub: &Hub, namespace: &str, name: &str, trigger: &Trigger) -> Result<String> {
    let secret = saved::secret(hub, namespace, name, trigger).await?;
    Ok(PullSecret::from_secret(name, secret.as_deref()).map_err(Error::new)?.to_json())
}

pub struct Contents {
    pub pull_secret: String,
    /// By file name.
    pub manifests: BTreeMap<String, String>,
}

fn hash(value: &impl serde::Serialize) -> Option<String> {
    Some(Fingerprints::default().with("content", value).combined())
}

impl Contents {
    pub async fn read(hub: &Hub, namespace: &str, request: &ClusterRequest, trigger: &Trigger) -> Result<Self> {
        let (pull_secret, mut manifests) =
            (pull_secret(hub, namespace, &request.pull_secret, trigger).await?, BTreeMap::new());
        for name in &request.manifests {
            let map = hub.lazy_cache::<ConfigMap>().get(namespace, name, trigger).await?;
            let map = map.ok_or_else(|| Error::new(format!("ConfigMap {name} does not exist")))?;
            for (file, content) in map.data.iter().flatten() {
                if manifests.insert(file.clone(), content.clone()).is_some() {
                    return Err(Error::new(format!("the manifest {file} of ConfigMap {name} is not unique by name")));
                }
            }
        }
        Ok(Self { pull_secret, manifests })
    }

    pub fn fields<'a>(&'a self, saved: &'a SavedCluster, request: &'a ClusterRequest) -> ClusterFields<'a> {
        match saved.is_installed {
            true => ClusterFields::for_day2_hosts(&request.settings, &self.pull_secret, &saved.tag),
            false => ClusterFields::new(&request.settings, &self.pull_secret, &saved.tag),
        }
    }

    /// What [`SavedCluster::fields_sent`] is once the installer has these.
    pub fn fields_hash(&self, saved: &SavedCluster, request: &ClusterRequest) -> Option<String> {
        hash(&self.fields(saved, request))
    }

    /// The same for the install-config and the manifests, which an installed cluster has no use for.
    pub fn files_hash(&self, saved: &SavedCluster, request: &ClusterRequest) -> Option<String> {
        hash(&(&request.settings.install_config, Vec::from_iter(&self.manifests))).filter(|_| !saved.is_installed)
    }

    pub fn are_sent(&self, saved: &SavedCluster) -> bool {
        saved.fields_sent == self.fields_hash(saved, &saved.request)
            && saved.files_sent == self.files_hash(saved, &saved.request)
    }
}
