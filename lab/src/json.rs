//! Reading Kubernetes objects as plain JSON, so that the lab depends on nobody's idea of their types.

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Paths are keys joined by dots. Whatever is missing reads as null, empty, zero or false.
pub trait Json {
    fn at(&self, path: &str) -> &Value;

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }
    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }
    fn texts(&self, path: &str) -> Vec<&str> {
        self.items(path).iter().filter_map(Value::as_str).collect()
    }
    fn number(&self, path: &str) -> usize {
        self.at(path).as_u64().unwrap_or_default() as usize
    }
    fn flag(&self, path: &str) -> bool {
        self.at(path) == true
    }
    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }
    fn entries(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(path).as_object().into_iter().flatten()
    }
    fn kind(&self) -> &str {
        self.text("kind")
    }
    fn name(&self) -> &str {
        self.text("metadata.name")
    }
    fn namespace(&self) -> &str {
        self.text("metadata.namespace")
    }
    fn uid(&self) -> &str {
        self.text("metadata.uid")
    }
    fn deleting(&self) -> bool {
        self.has("metadata.deletionTimestamp")
    }
    fn label(&self, key: &str) -> Option<&str> {
        self.at("metadata.labels")[key].as_str()
    }
    fn annotation(&self, key: &str) -> Option<&str> {
        self.at("metadata.annotations")[key].as_str()
    }
    fn owner(&self, kind: &str) -> Option<&str> {
        self.items("metadata.ownerReferences").iter().find(|owner| owner.kind() == kind).map(|owner| owner.text("name"))
    }
    fn condition(&self, name: &str) -> &Value {
        self.items("status.conditions").iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
    }
    /// Whether the condition of this type is True.
    fn is(&self, name: &str) -> bool {
        self.condition(name)["status"] == "True"
    }
    fn reason(&self, name: &str) -> &str {
        self.condition(name).text("reason")
    }
    fn message(&self, name: &str) -> &str {
        self.condition(name).text("message")
    }
    /// One decoded key of a Secret.
    fn secret(&self, key: &str) -> Option<String> {
        String::from_utf8(STANDARD.decode(self.at("data")[key].as_str()?).ok()?).ok()
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }
}

pub fn merged(mut base: Value, patch: &Value) -> Value {
    json_patch::merge(&mut base, patch);
    base
}

/// Whether a merge patch would change anything.
pub fn changes(current: &Value, patch: &Value) -> bool {
    match patch {
        Value::Object(fields) => fields.iter().any(|(key, value)| changes(&current[key], value)),
        _ => current != patch,
    }
}

pub fn parse_yaml(text: &str) -> Result<Vec<Value>> {
    let mut options = serde_saphyr::Options::default();
    options.strict_booleans = true;
    // The default budget is too small for large CRDs.
    options.budget = None;
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options)?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn uuid_from(seed: &str) -> String {
    let hash = sha256(seed);
    format!("{}-{}-4{}-a{}-{}", &hash[..8], &hash[8..12], &hash[12..15], &hash[15..18], &hash[18..30])
}

pub fn random_uuid() -> String {
    uuid_from(&random_text(32))
}

pub fn random_text(length: usize) -> String {
    (0..length).map(|_| fastrand::lowercase()).collect()
}

pub fn timestamp() -> String {
    k8s_openapi::jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
