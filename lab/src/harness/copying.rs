//! Copies of an installed cluster, which fill a management cluster far sooner than installs do.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Site, restore::owners_first};
use crate::json::{Json, base64, random_uuid};

impl Site {
    /// Stores `objects`, which are those of `original`, here too, with their status. No simulator runs here from then
    /// on, and the kubeconfig leads to the original's workload cluster, under another ID. No provider may be running meanwhile.
    pub async fn copy(&self, original: &Site, objects: &[Value]) -> Result<()> {
        // Never given back: the simulators know nothing of these hosts, and would install them.
        std::mem::forget(self.simulated.turn.lock().await);
        let provider_id = |site: &Site| format!("metal3://{}/", site.namespace);
        let text = serde_json::to_string(objects)?.replace(&original.namespace, &self.namespace);
        // The Nodes are shared, so the Machines keep their ids.
        let text = text.replace(&provider_id(self), &provider_id(original));
        let text = objects.iter().fold(text, |text, object| text.replace(object.uid(), &random_uuid()));
        // Of two control planes with one cluster ID, the younger would stop.
        let (id, alias) =
            (objects.iter().find_map(|it| it.at("status.clusterID").as_str()).context("no cluster ID")?, random_uuid());
        let mut copies: Vec<Value> = serde_json::from_str(&text.replace(id, &alias))?;
        for secret in copies.iter_mut().filter(|it| it.kind() == "Secret" && it.name().ends_with("-kubeconfig")) {
            let redirect =
                |key: &String| Some((key.clone(), base64(secret.secret(key)?.replace(id, &format!("{id}~{alias}")))));
            secret["data"] = secret.entries("data").filter_map(|(key, _)| redirect(key)).collect();
        }
        for mut copy in owners_first(copies)? {
            json_patch::merge(&mut copy, &json!({"metadata": {"resourceVersion": null}}));
            self.lab.store(&copy).await?;
        }
        Ok(())
    }
}
