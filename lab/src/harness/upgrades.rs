//! Clusters under an upgrade policy.

use serde_json::{Value, json};

use super::{ClusterManifests, Site};
use crate::json::Json;
use crate::kinds::CONTROL_PLANE;

impl ClusterManifests {
    /// `ring` is a label of its Cluster.
    pub fn under_policy(self, policy: &str, ring: &str) -> Self {
        self.patch(CONTROL_PLANE, json!({"spec": {"upgrade": {"policyRef": {"name": policy}}}}))
            .patch("Cluster", json!({"metadata": {"labels": {"ring": ring}}}))
    }

    /// Leaves out the MachineDeployment and its templates.
    pub fn without_group(self) -> Self {
        let template = format!("Metal3MachineTemplate/{}-workers", self.name);
        [&template, "OpenshiftAssistedConfigTemplate", "MachineDeployment"]
            .into_iter()
            .fold(self, |all, kind| all.patch(kind, Value::Null))
    }
}

impl Site {
    /// By the cluster's own word.
    pub fn is_upgrading(&self, cluster: &str) -> bool {
        let mut state = self.simulated.state.lock();
        state.workloads.of_cluster(cluster).any(|it| {
            let version = &it.cluster_version;
            version.has("spec.desiredUpdate")
                && (version.is("Progressing")
                    || version.at("spec.desiredUpdate.image") != version.at("status.desired.image"))
        })
    }
}
