//! The contents of the Secret and the ConfigMaps that a request names. The installer cannot read them itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::manifests::{self, Files, ManifestsConfigMap};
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
    pub config_maps: Vec<Arc<ManifestsConfigMap>>,
    /// Of the install-config and the manifests.
    files_hash: String,
}

fn fingerprint(value: &impl serde::Serialize) -> Fingerprints {
    Fingerprints::default().with("content", value)
}

impl Contents {
    pub async fn read(hub: &Hub, namespace: &str, request: &ClusterRequest, trigger: &Trigger) -> Result<Self> {
        let pull_secret = pull_secret(hub, namespace, &request.pull_secret, trigger).await?;
        let mut contents = Self { pull_secret, config_maps: Vec::new(), files_hash: String::new() };
        for name in &request.manifests {
            let map = manifests::get(hub, namespace, name, trigger).await?;
            let map = map.ok_or_else(|| Error::new(format!("ConfigMap {name} does not exist")))?;
            if let Some(file) = map.findings.faults.keys().find(|file| contents.has_manifest(file)) {
                return Err(Error::new(format!("the manifest {file} of ConfigMap {name} is not unique by name")));
            }
            contents.config_maps.push(map);
        }
        let install_config = &request.settings.install_config;
        let of_files = |maps: BTreeMap<&str, Files>| {
            let by_file_name = BTreeMap::from_iter(maps.values().flatten());
            fingerprint(&(install_config, Vec::from_iter(by_file_name)))
        };
        let question = format!("install-config {install_config:?}");
        contents.files_hash =
            manifests::fingerprints(hub, &question, &contents.config_maps, of_files).await?.combined();
        Ok(contents)
    }

    pub fn has_manifest(&self, file: &str) -> bool {
        self.config_maps.iter().any(|map| map.findings.faults.contains_key(file))
    }

    pub fn fields<'a>(&'a self, saved: &'a SavedCluster, request: &'a ClusterRequest) -> ClusterFields<'a> {
        match saved.is_installed {
            true => ClusterFields::for_day2_hosts(&request.settings, &self.pull_secret, &saved.tag),
            false => ClusterFields::new(&request.settings, &self.pull_secret, &saved.tag),
        }
    }

    /// What [`SavedCluster::fields_sent`] is once the installer has these.
    pub fn fields_hash(&self, saved: &SavedCluster, request: &ClusterRequest) -> Option<String> {
        Some(fingerprint(&self.fields(saved, request)).combined())
    }

    /// The same for the install-config and the manifests, which an installed cluster has no use for.
    pub fn files_hash(&self, saved: &SavedCluster) -> Option<String> {
        (!saved.is_installed).then(|| self.files_hash.clone())
    }

    pub fn are_sent(&self, saved: &SavedCluster) -> bool {
        saved.fields_sent == self.fields_hash(saved, &saved.request) && saved.files_sent == self.files_hash(saved)
    }
}
