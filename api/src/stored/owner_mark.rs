//! Which control plane manages a cluster. It is noted on the cluster, where every management cluster can read it.

use serde::{Deserialize, Serialize};

use crate::foreign::openshift::ClusterVersion;
use crate::keys;
use crate::meta::Meta;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerMark {
    /// Its namespace and name, for messages. A restore may change them.
    pub control_plane: String,
    /// The owner's record has the same. Only `adopt` makes one, so every backup of the first owner stays its owner.
    pub token: Option<String>,
}

impl OwnerMark {
    pub fn new(control_plane: &impl Meta, token: Option<String>) -> Self {
        Self { control_plane: format!("{}/{}", control_plane.namespace(), control_plane.name()), token }
    }

    /// A mark that cannot be read is nobody's, until `adopt` replaces it.
    pub fn of(cluster: &ClusterVersion) -> Option<Self> {
        let damaged = |_| Self { control_plane: "of an unknown name".to_owned(), token: Some(String::new()) };
        Some(serde_json::from_str(cluster.annotation(keys::OWNER_MARK)?).unwrap_or_else(damaged))
    }

    /// The cluster's mark, unless it is that of the record with this token.
    pub fn of_another(cluster: &ClusterVersion, token: Option<&str>) -> Option<Self> {
        Self::of(cluster).filter(|mark| mark.token.as_deref() != token)
    }

    /// A merge patch that sets or removes the mark, and fails if the ClusterVersion has changed since it was read.
    pub fn patch(mark: Option<&Self>, cluster: &ClusterVersion) -> serde_json::Value {
        let annotations = serde_json::json!({keys::OWNER_MARK: mark.map(|mark| serde_json::json!(mark).to_string())});
        serde_json::json!({"metadata": {"resourceVersion": cluster.metadata.resource_version, "annotations": annotations}})
    }
}
