//! What the API cannot remember for us, kept in a Secret that is written before each step that cannot be repeated.
//! It moves, and is backed up, with its owner.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use openshift_agent_api::meta::{Meta, NAME_LIMIT, bounded_name};
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::{keys, names};
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::write::Write;
use openshift_agent_runtime::{Error, Result, Trigger, secrets};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cluster::ClusterRequest;
use crate::host::Assignment;

/// A later format takes another key, which an earlier release reports as unreadable.
const KEY: &str = "format-1.json";

pub trait Saved: Serialize + DeserializeOwned {
    /// Follows its owner's name.
    const SUFFIX: &str;

    fn secret_name(owner: &impl Meta) -> String {
        bounded_name(owner.name(), Self::SUFFIX, NAME_LIMIT)
    }

    /// One that cannot be read is an error: taking it for a missing one would register a second cluster.
    fn parse(secret: &Secret) -> Result<Self> {
        let data = secret.data.as_ref().and_then(|data| data.get(KEY));
        data.and_then(|data| serde_json::from_slice(&data.0).ok()).ok_or_else(|| {
            let advice = "Restore it from a backup, or rename it if it is your own";
            Error::new(format!("key {KEY} of Secret {} is missing or cannot be read. {advice}", secret.name()))
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedCluster {
    /// The cluster is registered with this tag, by which it is found if the reply is lost.
    pub tag: String,
    /// The same for an import, which takes no tag: OpenShift's id for the cluster.
    pub imported_as: Option<String>,
    pub id: Option<String>,
    /// Those of the installer and its login, which stay allowed for this cluster while the managers have no list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    pub request: ClusterRequest,
    /// Hashes of what the installer is known to have. Each is cleared before a call that may change it.
    pub fields_sent: Option<String>,
    pub files_sent: Option<String>,
    /// It has taken all of its settings at least once.
    pub is_set_up: bool,
    /// How often the install was started, and when it may be started again if its preparation fails.
    pub starts: u32,
    pub held_from: Timestamp,
    pub credentials: Credentials,
    /// Nothing is left to follow until another host is to join.
    pub is_installed: bool,
}

/// Which of the cluster's credentials are in their Secrets.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize, Serialize)]
pub enum Credentials {
    #[default]
    None,
    /// The kubeconfig still lacks the ingress's CA.
    Early,
    Final,
}

impl SavedCluster {
    /// True if the cluster was removed from the installer, and only the URLs are kept.
    pub fn is_blank(&self) -> bool {
        self.tag.is_empty() && self.id.is_none()
    }

    /// For a new record at the installer. The tag stays, so that an earlier one is still known to be ours.
    pub fn begin_again(&self, request: &ClusterRequest) -> Self {
        let tag = if self.tag.is_empty() { format!("openshift_agent_{}", unique_word()) } else { self.tag.clone() };
        Self { tag, request: request.clone(), ..Default::default() }
    }
}

impl Saved for SavedCluster {
    const SUFFIX: &str = names::REST_CLUSTER_SUFFIX;
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedInfraEnv {
    /// The installer's id for the cluster.
    pub cluster: String,
    /// The infra-env's name, by which it is found if the reply is lost.
    pub name: String,
    pub id: Option<String>,
    pub made_from: Fingerprints,
    pub approved: Option<ApprovedHost>,
}

/// What is reported of a host once it has joined, when the installer is no longer asked.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovedHost {
    pub id: String,
    pub name: Option<String>,
    pub control_plane: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_arbiter: bool,
    pub made_from: Option<Fingerprints>,
}

impl ApprovedHost {
    pub fn new(id: &str, assignment: &Assignment) -> Self {
        let Assignment { name, role, made_from, .. } = assignment.clone();
        Self {
            id: id.to_owned(),
            name,
            control_plane: role != NodeRole::Worker,
            is_arbiter: role == NodeRole::Arbiter,
            made_from,
        }
    }

    pub fn role(&self) -> NodeRole {
        match self {
            Self { is_arbiter: true, .. } => NodeRole::Arbiter,
            Self { control_plane: true, .. } => NodeRole::Master,
            _ => NodeRole::Worker,
        }
    }
}

impl Saved for SavedInfraEnv {
    const SUFFIX: &str = names::REST_INFRA_ENV_SUFFIX;
}

/// A name that no other management cluster on the same installer would choose.
pub fn unique_word() -> String {
    format!("{:016x}", fastrand::u64(..))
}

pub async fn secret(hub: &Hub, namespace: &str, name: &str, trigger: &Trigger) -> Result<Option<Arc<Secret>>> {
    hub.lazy_cache().get(namespace, name, trigger).await
}

pub async fn read<L: Saved>(hub: &Hub, owner: &impl Meta, trigger: &Trigger) -> Result<Option<L>> {
    secret(hub, owner.namespace(), &L::secret_name(owner), trigger).await?.as_deref().map(L::parse).transpose()
}

/// Writes a Secret of `owner`, and never over one of the user's or of another owner.
pub async fn ensure<const N: usize>(
    hub: &Hub,
    owner: &impl Resource<DynamicType = ()>,
    name: &str,
    data: [(&str, &[u8]); N],
) -> Result<()> {
    let stored = secret(hub, owner.namespace(), name, &Trigger::detached()).await?;
    if stored.as_ref().is_some_and(|stored| !secrets::is_ours(&**stored, owner)) {
        return Err(Error::new(format!("Secret {name} exists and is not ours. Rename or delete it")));
    }
    let mut metadata = secrets::managed(name, owner.label(keys::CLUSTER_NAME).unwrap_or_default(), owner);
    // It moves even after a restore that has dropped its owner.
    metadata.labels.get_or_insert_default().insert(keys::MOVE.to_owned(), String::new());
    match secrets::ensure(stored.as_ref(), secrets::secret(metadata, "Opaque", data)) {
        Some(write) => hub.lazy_cache().write(&write).await,
        None => Ok(()),
    }
}

pub async fn save<L: Saved>(hub: &Hub, owner: &impl Resource<DynamicType = ()>, saved: &L) -> Result<()> {
    let json = serde_json::json!(saved).to_string();
    ensure(hub, owner, &L::secret_name(owner), [(KEY, json.as_bytes())]).await
}

pub async fn delete<L: Saved>(hub: &Hub, owner: &impl Meta) -> Result<()> {
    match secret(hub, owner.namespace(), &L::secret_name(owner), &Trigger::detached()).await? {
        Some(stored) => hub.lazy_cache().write(&Write::Delete(stored)).await,
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A later release may add fields.
    fn assert_kept(stored: &Value, written: &Value, at: &str) {
        match stored.as_object() {
            Some(fields) => fields.iter().for_each(|(key, it)| assert_kept(it, &written[key], &format!("{at}.{key}"))),
            None => assert_eq!(stored, written, "{at}"),
        }
    }

    /// Returns how many there are of this kind.
    fn check_all<S: Saved>(objects: &str) -> usize {
        let objects = objects.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let secrets =
            objects.filter(|it| it["kind"] == "Secret").map(|it| serde_json::from_value::<Secret>(it).unwrap());
        let secrets = Vec::from_iter(secrets.filter(|secret| secret.name().ends_with(S::SUFFIX)));
        for secret in &secrets {
            let stored = &secret.string_data.as_ref().unwrap()[KEY];
            let read = S::parse(&secrets::secret(Default::default(), "Opaque", [(KEY, stored.as_bytes())])).unwrap();
            assert_kept(&serde_json::from_str(stored).unwrap(), &json!(read), secret.name());
        }
        secrets.len()
    }

    /// The types within have defaults, so a field that is renamed would read as empty, with no error.
    #[test]
    fn no_field_that_e8c47f7_stored_is_lost() {
        for objects in [
            include_str!("../../../e2e/stored/e8c47f7/discovering-rest.jsonl"),
            include_str!("../../../e2e/stored/e8c47f7/replacing-rest.jsonl"),
        ] {
            assert!(check_all::<SavedCluster>(objects) == 1 && check_all::<SavedInfraEnv>(objects) > 0);
        }
    }
}
