//! What the providers read in a workload cluster.

use kube::CustomResource;

use super::Condition;

partial_types! {
    #[derive(CustomResource)]
    #[kube(group = "config.openshift.io", version = "v1", kind = "ClusterVersion")]
    #[kube(status = "ClusterVersionStatus", derive = "Default")]
    pub struct ClusterVersionSpec {
        #[serde(rename = "clusterID")]
        pub cluster_id: String,
        pub desired_update: Option<Update>,
    }

    pub struct Update {
        pub version: String,
        pub image: String,
    }

    pub struct ClusterVersionStatus {
        /// Newest first.
        pub history: Vec<HistoryEntry>,
        pub conditions: Vec<Condition>,
    }

    pub struct HistoryEntry {
        pub state: String,
        pub version: String,
        pub image: String,
    }
}

impl ClusterVersion {
    /// The release that the cluster runs. There is none until the install has completed.
    pub fn running(&self) -> Option<&HistoryEntry> {
        self.status.as_ref()?.history.iter().find(|entry| entry.state == "Completed")
    }

    /// The release that the cluster has accepted and is still applying.
    pub fn applying(&self) -> Option<&HistoryEntry> {
        self.status.as_ref()?.history.first().filter(|entry| entry.state != "Completed")
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        super::condition(&self.status.as_ref()?.conditions, type_)
    }
}
