//! Whole objects of any kind, for copying, printing and archiving without losing a field.

use anyhow::Result;
use kube::api::ApiResource;
use openshift_agent_api::keys;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::field::{Field, text_at};

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub resource: ApiResource,
    pub value: Value,
}

/// Controllers and kubectl write these. In Git, a stale install record would be forced back on its cluster.
fn is_bookkeeping(key: &str) -> bool {
    let prefixes =
        [keys::PREFIX, "kubectl.kubernetes.io/", "machinedeployment.clusters.x-k8s.io/", "topology.internal."];
    let is_the_users = [keys::HUB_MIRRORS, keys::ERASE_UNTIL, keys::OTHER_DISKS, keys::INSTALL_DISK].contains(&key);
    key == keys::CONVERSION_DATA || (!is_the_users && prefixes.iter().any(|prefix| key.starts_with(prefix)))
}

impl Manifest {
    pub fn new(resource: &ApiResource, object: &impl Serialize) -> Result<Self> {
        let mut value = serde_json::to_value(object)?;
        // The entries of a built-in kind's list lack both.
        Field::from("apiVersion").set(&mut value, json!(resource.api_version));
        Field::from("kind").set(&mut value, json!(resource.kind));
        Ok(Self { resource: resource.clone(), value })
    }

    /// For an object that says its own `apiVersion` and `kind`.
    pub fn of(value: Value) -> Self {
        let (group, version) = text_at(&value, "apiVersion").rsplit_once('/').unwrap_or(("", "v1"));
        let resource =
            ApiResource::from_gvk(&kube::api::GroupVersionKind::gvk(group, version, text_at(&value, "kind")));
        Self { resource, value }
    }

    pub fn kind(&self) -> &str {
        &self.resource.kind
    }

    pub fn at(&self, dotted: &str) -> &Value {
        Field::from(dotted).of(&self.value).unwrap_or(&Value::Null)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.at("metadata.labels").get(key)?.as_str()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.at("metadata.annotations").get(key)?.as_str()
    }

    pub fn is_deleting(&self) -> bool {
        !self.at("metadata.deletionTimestamp").is_null()
    }

    pub fn text(&self, dotted: &str) -> &str {
        text_at(&self.value, dotted)
    }

    pub fn name(&self) -> &str {
        self.text("metadata.name")
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.resource.kind, self.name())
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(&self.value)?)
    }

    /// The object as a Git repository would hold it.
    pub fn for_git(&self) -> Value {
        let mut value = self.value.clone();
        Field::from("status").remove(&mut value);
        if let Some(Value::Object(annotations)) = value.pointer_mut("/metadata/annotations") {
            annotations.retain(|key, _| !is_bookkeeping(key));
        }
        if let Some(Value::Object(metadata)) = value.get_mut("metadata") {
            metadata.retain(|key, value| {
                ["name", "namespace", "labels", "annotations"].contains(&key.as_str()) && *value != json!({})
            });
        }
        if value.pointer("/spec/topology").is_some() {
            for filled_in in ["spec.controlPlaneRef", "spec.infrastructureRef", "spec.controlPlaneEndpoint"] {
                Field::from(filled_in).remove(&mut value);
            }
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_annotation_under_our_prefix_is_no_bookkeeping() {
        assert_eq!([keys::INSTALL_RECORD, keys::HUB_MIRRORS].map(is_bookkeeping), [true, false]);
    }
}
