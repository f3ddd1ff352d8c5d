//! Which objects lose their `managedFields`. The API server then stops tracking them, which halves the cost of a write.
//!
//! A second server-side apply needs them, to remove the fields that it no longer has. The command line reads them to
//! find what Flux or Argo CD owns.

use std::collections::HashSet;

use serde_json::Value;

use crate::{json::Json, kinds};

const MADE_BY_CONTROLLERS: [&str; 8] = [
    "Agent",
    "AgentClusterInstall",
    "ClusterDeployment",
    "InfraEnv",
    "Machine",
    "MachineSet",
    "Metal3Machine",
    kinds::CONFIG,
];

const APPLIED_AND_OFTEN_WRITTEN: [&str; 4] = ["BareMetalHost", "Cluster", "MachineDeployment", kinds::CONTROL_PLANE];

#[derive(Default)]
pub struct FieldManagers {
    /// Whether all that a user applies keeps them.
    pub are_kept: bool,
    /// By kind and name.
    applied_once: HashSet<(String, String)>,
}

impl FieldManagers {
    /// For an object that is about to be applied, and never again.
    pub fn give_up(&mut self, object: &Value) {
        if !self.are_kept && APPLIED_AND_OFTEN_WRITTEN.contains(&object.kind()) {
            self.applied_once.insert((object.kind().into(), object.name().into()));
        }
    }

    pub fn are_given_up(&self, object: &Value) -> bool {
        self.applied_once.contains(&(object.kind().into(), object.name().into()))
    }

    pub(super) fn are_cleared(&self, object: &Value) -> bool {
        MADE_BY_CONTROLLERS.contains(&object.kind()) || self.are_given_up(object)
    }
}
