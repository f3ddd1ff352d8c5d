//! OpenShift's own kinds.

use kube::CustomResource;

use super::Condition;

/// A cluster that has this CRD is OpenShift.
pub const API_SERVER_CRD: &str = "apiservers.config.openshift.io";

partial_types! {
    #[derive(CustomResource)]
    #[kube(group = "config.openshift.io", version = "v1", kind = "APIServer", root = "ApiServer")]
    pub struct ApiServerSpec {
        pub tls_adherence: String,
        pub tls_security_profile: Option<TlsProfile>,
    }

    pub struct TlsProfile {
        #[serde(rename = "type")]
        pub type_: String,
        pub custom: Option<CustomTlsProfile>,
    }

    pub struct CustomTlsProfile {
        pub ciphers: Vec<String>,
        #[serde(rename = "minTLSVersion")]
        pub min_tls_version: String,
    }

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
