//! A restore from backup, or a move to another management cluster.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Site;
use crate::{
    api::{path_of, unless_missing},
    json::Json,
    kinds,
};

impl Site {
    /// Every stored object of the site's clusters.
    pub async fn backup(&self) -> Result<Vec<Value>> {
        let mut objects = Vec::new();
        for kind in kinds::all().into_iter().filter(|kind| kinds::is_namespaced(kind)) {
            objects.extend(unless_missing(self.api.list(kind, &self.namespace).await)?.unwrap_or_default());
        }
        let image_sets = self.simulated.state.lock().image_sets_used.clone();
        for name in image_sets {
            objects.extend(self.find("ClusterImageSet", &name).await?);
        }
        Ok(objects)
    }

    /// Makes every object again with a new UID and no status, leaving out the installer's objects, what only they own,
    /// and its database. Hosts and workload clusters run on. Running providers are killed first and started after.
    pub async fn restore(&self) -> Result<()> {
        self.restore_edited(|_| ()).await
    }

    /// As [`Self::restore`], with each object of the backup edited first.
    pub async fn restore_edited(&self, edit: impl FnMut(&mut Value)) -> Result<()> {
        let running: Vec<_> = self.providers.iter().filter(|instance| instance.is_started()).collect();
        self.kill_providers().await?;
        let turn = self.simulated.turn.lock().await;

        let mut objects = self.forget_everything().await?;
        objects.retain(|object| {
            let owners = object.items("metadata.ownerReferences");
            let of_installer = |object: &Value| kinds::INSTALLER.contains(&object.kind());
            let goes_with_installer = !owners.is_empty() && owners.iter().all(of_installer);
            !of_installer(object) && !goes_with_installer && object.kind() != "ClusterImageSet"
        });
        objects.iter_mut().for_each(edit);
        self.recreate(objects).await?;
        drop(turn);
        futures::future::try_join_all(running.into_iter().map(|instance| instance.start())).await.map(drop)
    }

    /// Loses the management cluster, and leaves an empty one with the providers stopped. The hosts run on.
    pub async fn lose_hub(&self) -> Result<()> {
        self.kill_providers().await?;
        let _turn = self.simulated.turn.lock().await;
        self.forget_everything().await.map(drop)
    }

    /// Returns the objects that there were.
    async fn forget_everything(&self) -> Result<Vec<Value>> {
        let objects = self.backup().await?;
        for object in &objects {
            let released = json!({"metadata": {"finalizers": null, "ownerReferences": null}});
            unless_missing(self.api.patch(&path_of(object), &released).await)?;
        }
        for object in &objects {
            unless_missing(self.api.delete(object).await)?;
            self.lab.world.record(object.clone(), true);
        }
        self.simulators(|state| {
            // One that is used over REST is no part of the management cluster.
            if state.installer.rest.clusters.is_empty() {
                state.installer = Default::default();
            }
        });
        Ok(objects)
    }

    /// Makes the objects again, with new UIDs and no status. Owners go first, so that their new UIDs are known.
    pub async fn recreate(&self, objects: Vec<Value>) -> Result<()> {
        let mut new_uids = HashMap::new();
        for mut object in owners_first(objects)? {
            let old_uid = object.uid().to_owned();
            let mut owners = object.items("metadata.ownerReferences").to_vec();
            owners.retain_mut(|owner| {
                new_uids.get(owner.text("uid")).map(|uid: &String| owner["uid"] = json!(uid)).is_some()
            });
            let kept = ["name", "namespace", "labels", "annotations", "finalizers"];
            object["metadata"] = kept.into_iter().map(|key| (key, object["metadata"][key].clone())).collect();
            object["metadata"]["ownerReferences"] = owners.into();
            json_patch::merge(&mut object, &json!({"status": null}));
            let stored = self.api.create(&object).await?;
            new_uids.insert(old_uid, stored.uid().to_owned());
            self.lab.world.record(stored, false);
        }
        Ok(())
    }
}

pub(super) fn owners_first(mut pending: Vec<Value>) -> Result<Vec<Value>> {
    let mut sorted = Vec::new();
    while !pending.is_empty() {
        let waiting: Vec<_> = pending.iter().map(|object| object.uid().to_owned()).collect();
        let is_waiting = |owner: &Value| waiting.iter().any(|uid| owner["uid"] == *uid);
        sorted
            .extend(pending.extract_if(.., |object| !object.items("metadata.ownerReferences").iter().any(is_waiting)));
        ensure!(pending.len() < waiting.len(), "the owner references form a cycle");
    }
    Ok(sorted)
}
