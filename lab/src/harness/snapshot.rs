//! A whole site as text: the simulators' state on the first line, then each stored object on a line of its own.

use anyhow::{Context, Result};
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Site, restore::owners_first};
use crate::{
    json::{Json, base64},
    sim::State,
};

const LAB_CA: &str = "$LAB_CA";

impl Site {
    /// What differs from one lab to the next, each with the word that stands for it.
    fn lab_addresses(&self) -> [(&'static str, String); 2] {
        let lab = self.view().environment;
        [("$INSTALLER_URL", lab.installer_url.clone()), ("$WORKLOADS_URL", lab.workloads_url.clone())]
    }

    /// Kills the providers. Secrets are written decoded, so that what they hold can be read and searched for.
    pub async fn snapshot(&self) -> Result<String> {
        self.kill_providers().await?;
        let _turn = self.simulated.turn.lock().await;
        let mut text = serde_json::to_string(&*self.simulated.state.lock())? + "\n";
        for mut object in owners_first(self.backup().await?)? {
            let mut noise = json!({"metadata": {"managedFields": null, "resourceVersion": null}});
            if object.kind() == "Secret" {
                let decoded = object.entries("data").map(|(key, _)| (key.clone(), json!(object.secret(key))));
                (noise["stringData"], noise["data"]) = (Map::from_iter(decoded).into(), Value::Null);
            }
            json_patch::merge(&mut object, &noise);
            text += &format!("{object}\n");
        }
        let text = self.lab_addresses().iter().fold(text, |text, (word, address)| text.replace(address, word));
        let authority = Regex::new("certificate-authority-data: [A-Za-z0-9+/=]+")?;
        let word = format!("certificate-authority-data: {LAB_CA}");
        Ok(authority.replace_all(&text, regex_lite::NoExpand(&word)).into_owned())
    }

    /// Puts back a snapshot of a namespace of this name, with the UIDs, generations and status that it had.
    pub async fn load(&self, snapshot: &str) -> Result<()> {
        let text = snapshot.replace(LAB_CA, &base64(&self.lab.ca.pem));
        let text = self.lab_addresses().iter().fold(text, |text, (word, address)| text.replace(word, address));
        let mut objects = text.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
        // The simulators name their states by `&'static str`.
        let state: &'static Value = Box::leak(Box::new(objects.first_mut().context("the snapshot is empty")?.take()));
        let _turn = self.simulated.turn.lock().await;
        *self.simulated.state.lock() = State::deserialize(state)?;
        for mut object in objects.into_iter().skip(1) {
            if let Some(Value::Object(data)) = object.as_object_mut().and_then(|it| it.remove("stringData")) {
                let encoded = data.iter().map(|(key, text)| (key, base64(text.as_str().unwrap_or_default())));
                object["data"] = encoded.collect();
            }
            let is_users = object.items("metadata.ownerReferences").is_empty();
            if is_users && ["Secret", "ConfigMap"].contains(&object.kind()) {
                self.applied.lock().insert(object.name().into());
            }
            self.lab.store(&object).await?;
            self.wait_for(object.kind(), object.name(), |_| true).await?;
        }
        Ok(())
    }
}
