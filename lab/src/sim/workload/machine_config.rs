//! The machine-config operator: each pool follows the release, unless it is paused.

use serde_json::{Value, json};

use super::Workload;
use crate::{
    json::Json,
    sim::{knobs::ClusterKnobs, plan::Conditions},
};

pub const POOLS: &str = "/apis/machineconfiguration.openshift.io/v1/machineconfigpools";

pub fn built_in(name: &str) -> Value {
    let selector = json!({"matchLabels": {format!("node-role.kubernetes.io/{name}"): ""}});
    json!({
        "apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfigPool",
        "metadata": {"name": name}, "spec": {"paused": false, "nodeSelector": selector},
    })
}

impl Workload {
    pub fn pool(&self, name: &str) -> Option<&Value> {
        self.objects.get(&format!("{POOLS}/{name}"))
    }

    /// A custom pool takes a node from `worker`.
    pub fn pool_of(&self, node: &Value) -> Option<String> {
        let selects =
            |pool: &&Value| pool.entries("spec.nodeSelector.matchLabels").all(|(key, _)| node.label(key).is_some());
        let pool = self
            .collection(POOLS)
            .filter(selects)
            .min_by_key(|pool| (pool.name() != "master", pool.name() == "worker"));
        pool.map(|pool| pool.name().to_owned())
    }

    pub(super) fn update_pools(&mut self, knobs: &ClusterKnobs) {
        let nodes: Vec<_> = self.nodes.values().map(|node| (self.pool_of(node), node.is("Ready"))).collect();
        let history = self.cluster_version.items("status.history");
        let release = history.iter().find(|entry| entry["state"] == "Completed").or(history.first());
        let version = release.map(|entry| entry.text("version")).unwrap_or_default();
        for pool in self.objects.iter_mut().filter(|(path, _)| path.starts_with(POOLS)).map(|(_, pool)| pool) {
            let wanted = json!({"name": format!("rendered-{}-{version}", pool.name())});
            let is_held =
                pool.flag("spec.paused") || (knobs.hold_worker_pools && !["master", "arbiter"].contains(&pool.name()));
            let is_current =
                !is_held || !pool.has("status.configuration") || *pool.at("status.configuration") == wanted;
            let own: Vec<_> = nodes.iter().filter(|(name, _)| name.as_deref() == Some(pool.name())).collect();
            // A node that is down also keeps the pool from being Updated.
            let is_updated = is_current && own.iter().all(|(_, is_ready)| *is_ready);
            let mut conditions = Conditions::of(pool);
            conditions.set("Updated", is_updated, "", "");
            conditions.set("Updating", !is_updated && !pool.flag("spec.paused"), "", "");
            pool["status"] = json!({
                "configuration": if is_current { &wanted } else { pool.at("status.configuration") },
                "machineCount": own.len(),
                "updatedMachineCount": if is_current { own.len() } else { 0 },
                "conditions": conditions.into_json(),
            });
            pool["spec"]["configuration"] = wanted;
        }
    }
}
