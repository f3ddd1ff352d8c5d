//! Short hashes of settings, to tell later which of them were edited without keeping their values.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub fn short_hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes).iter().take(5).copied().collect::<Vec<u8>>())
}

/// A hash for each setting that has a value, under the name by which the user knows it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Fingerprints(BTreeMap<String, String>);

impl Fingerprints {
    /// Adds a setting. An empty one is left out, so that a setting added in a later release is no edit.
    pub fn with(mut self, name: &str, value: &impl Serialize) -> Self {
        if let Some(value) = serde_json::to_value(value).ok().and_then(without_blanks) {
            self.0.insert(name.to_owned(), short_hash(value.to_string().as_bytes()));
        }
        self
    }

    /// Gives a setting another value, which may be an empty one.
    pub fn replace(mut self, name: &str, value: &impl Serialize) -> Self {
        self.0.remove(name);
        self.with(name, value)
    }

    /// The names of the settings that have a value.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The names of the settings that differ.
    pub fn edited_since<'a>(&'a self, earlier: &'a Self) -> Vec<&'a str> {
        let changed = self.0.iter().filter(|(name, hash)| earlier.0.get(*name) != Some(hash)).map(|(name, _)| name);
        let removed = earlier.0.keys().filter(|name| !self.0.contains_key(*name));
        changed.chain(removed).map(String::as_str).collect()
    }

    pub fn to_annotation(&self) -> String {
        Value::from_iter(self.0.clone()).to_string()
    }

    pub fn from_annotation(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// One hash of all the settings.
    pub fn combined(&self) -> String {
        short_hash(self.to_annotation().as_bytes())
    }
}

/// Drops what means "not set", and sorts keys, so that only a real edit changes a hash.
fn without_blanks(value: Value) -> Option<Value> {
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::String(text) if text.is_empty() => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Object(fields) => {
            let kept: BTreeMap<_, _> =
                fields.into_iter().filter_map(|(key, value)| Some((key, without_blanks(value)?))).collect();
            (!kept.is_empty()).then(|| Value::from_iter(kept))
        }
        other => Some(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn names_what_was_changed_added_or_removed() {
        let before = Fingerprints::default().with("same", &1).with("changed", &1).with("removed", &1);
        let after = Fingerprints::default().with("same", &1).with("changed", &2).with("added", &1);
        assert_eq!(after.edited_since(&before), ["added", "changed", "removed"]);
    }

    #[test]
    fn a_blank_setting_equals_a_missing_one() {
        let blank = Fingerprints::default().with("proxy", &json!({"noProxy": "", "list": [], "on": false}));
        assert_eq!(blank, Fingerprints::default());
    }

    #[test]
    fn the_stored_hash_is_the_start_of_the_sha256_of_the_json() {
        // printf '"example.com"' | sha256sum
        assert_eq!(Fingerprints::default().with("a", &"example.com").to_annotation(), r#"{"a":"6902ca67f5"}"#);
    }
}
