//! `clusterctl move`, with the same lab as source and target.

use anyhow::Result;
use serde_json::{Value, json};

use super::Site;
use crate::{
    api::{path_of, unless_missing},
    json::Json,
    kinds,
};

/// The kinds whose CRDs clusterctl installed, with Secrets and ConfigMaps. It sees no other.
fn movable_kinds() -> Vec<&'static str> {
    [kinds::CLUSTER_API, kinds::METAL3, kinds::GENERIC, kinds::PROVIDERS, &["Secret", "ConfigMap"]].concat()
}

/// Clusters, what is marked to move and has no owner, and whatever has no other owners than those, owners first.
fn select(mut candidates: Vec<Value>) -> (Vec<Value>, Vec<Value>) {
    let is_root = |object: &mut Value| {
        let is_marked = object.label("clusterctl.cluster.x-k8s.io/move").is_some();
        object.kind() == "Cluster" || (is_marked && object.items("metadata.ownerReferences").is_empty())
    };
    let mut selected: Vec<_> = candidates.extract_if(.., is_root).collect();
    loop {
        let is_owned = |object: &mut Value| {
            let owners = object.items("metadata.ownerReferences");
            !owners.is_empty() && owners.iter().all(|owner| selected.iter().any(|it| owner["uid"] == it.uid()))
        };
        let owned: Vec<_> = candidates.extract_if(.., is_owned).collect();
        if owned.is_empty() {
            return (selected, candidates);
        }
        selected.extend(owned);
    }
}

impl Site {
    /// Pauses the Cluster and deletes what clusterctl would move, under running providers and a running installer.
    /// Then it removes all that stayed behind, bar the hosts, and creates the moved objects as a target would get them.
    pub async fn move_cluster(&self, cluster: &str) -> Result<()> {
        self.patch("Cluster", cluster, json!({"spec": {"paused": true}})).await?;
        self.wait_until("the pause", |view| {
            view.all(kinds::CONFIG).chain(view.all(kinds::CONTROL_PLANE)).all(|it| it.is("Paused"))
        })
        .await?;
        let mut candidates = Vec::new();
        for kind in movable_kinds() {
            candidates.extend(self.list(kind).await?);
        }
        let (moved, left) = select(candidates);
        for object in moved.iter().rev() {
            // Its patch replaces all annotations.
            let mut annotations: Value =
                object.entries("metadata.annotations").map(|(key, _)| (key, Value::Null)).collect();
            annotations["clusterctl.cluster.x-k8s.io/delete-for-move"] = json!("");
            let mark = json!({"metadata": {"annotations": annotations}});
            unless_missing(self.api.patch(&path_of(object), &mark).await)?;
            unless_missing(self.api.delete(object).await)?;
            unless_missing(self.api.patch(&path_of(object), &json!({"metadata": {"finalizers": null}})).await)?;
        }
        for object in &left {
            unless_missing(self.api.delete(object).await)?;
        }
        let kinds = [movable_kinds(), kinds::INSTALLER.to_vec()].concat();
        let is_gone = |kind: &&str| self.lab.world.view(&self.namespace).all(kind).next().is_none();
        self.wait_until("the source to be empty", |_| kinds.iter().all(is_gone)).await?;

        let turn = self.simulated.turn.lock().await;
        let image_sets = self.simulated.state.lock().image_sets_used.clone();
        for name in image_sets {
            unless_missing(self.delete("ClusterImageSet", &name).await)?;
        }
        self.recreate(moved).await?;
        drop(turn);
        self.patch("Cluster", cluster, json!({"spec": {"paused": false}})).await?;
        Ok(())
    }
}
