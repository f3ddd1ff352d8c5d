//! What the bootstrap provider notes on a BareMetalHost, because the host outlives its Machine and its Agent.

use serde::{Deserialize, Serialize};

use crate::foreign::assisted::Disk;
use crate::foreign::metal3::BareMetalHost;
use crate::keys;
use crate::meta::Meta;

/// The cluster that has the host, or had it last.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UsedBy {
    pub cluster: String,
    #[serde(rename = "clusterUID")]
    pub cluster_uid: String,
    pub config: String,
    /// OpenShift's ID, which outlives a move. This and `node` are noted as the host leaves.
    #[serde(rename = "clusterID")]
    pub cluster_id: Option<String>,
    pub node: Option<String>,
    /// The disks of a host that has joined are noted only once, so that the user can remove an outdated list.
    pub disks_noted: bool,
}

impl UsedBy {
    /// An annotation that cannot be read still says that some cluster had the host.
    pub fn of(host: &BareMetalHost) -> Option<Self> {
        Some(serde_json::from_str(host.annotation(keys::USED_BY)?).unwrap_or_default())
    }

    pub fn is_cluster(&self, cluster: &impl Meta, cluster_id: Option<&str>) -> bool {
        self.cluster_uid == cluster.uid() || (cluster_id.is_some() && self.cluster_id.as_deref() == cluster_id)
    }
}

/// Empty if no Agent of this host has been seen.
pub fn reported_disks(host: &BareMetalHost) -> Vec<Disk> {
    host.annotation(keys::DISKS).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
