//! Reading object metadata, and deriving names from it.

use std::collections::BTreeMap;

use base64::Engine;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Resource;

use crate::keys;
use crate::stored::fingerprint::short_hash;

/// The longest label value, and so the longest name that the installer can use in a label.
pub const LABEL_LIMIT: usize = 63;
pub const NAME_LIMIT: usize = 253;

/// Borrowing accessors for any object.
pub trait Meta {
    fn metadata(&self) -> &ObjectMeta;

    fn name(&self) -> &str {
        self.metadata().name.as_deref().unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self.metadata().namespace.as_deref().unwrap_or_default()
    }

    fn uid(&self) -> &str {
        self.metadata().uid.as_deref().unwrap_or_default()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.metadata().labels.as_ref()?.get(key).map(String::as_str)
    }

    /// Each such label keeps a site safe, so any value but `false` counts.
    fn has_flag(&self, label: &str) -> bool {
        self.label(label).is_some_and(|value| !value.eq_ignore_ascii_case("false"))
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata().annotations.as_ref()?.get(key).map(String::as_str)
    }

    fn all_annotations(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.metadata().annotations.as_ref().unwrap_or(&NONE)
    }

    fn is_deleting(&self) -> bool {
        self.metadata().deletion_timestamp.is_some()
    }

    fn finalizers(&self) -> &[String] {
        self.metadata().finalizers.as_deref().unwrap_or_default()
    }

    fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers().iter().any(|held| held == finalizer)
    }

    fn owners(&self) -> &[OwnerReference] {
        self.metadata().owner_references.as_deref().unwrap_or_default()
    }

    /// Matches by group and kind, because a reference may name an older API version.
    fn owner(&self, group: &str, kind: &str) -> Option<&OwnerReference> {
        self.owners().iter().find(|owner| owner.kind == kind && owner.api_version.split('/').next() == Some(group))
    }

    /// True if some controller would replace this object once it is deleted.
    fn has_controller(&self) -> bool {
        self.owners().iter().any(|owner| owner.controller == Some(true))
    }

    /// True if the object is paused by its own annotation, or is the source of a `clusterctl move`.
    fn is_paused(&self) -> bool {
        self.annotation(keys::PAUSED).is_some() || self.annotation(keys::DELETE_FOR_MOVE).is_some()
    }
}

impl<K: Resource> Meta for K {
    fn metadata(&self) -> &ObjectMeta {
        self.meta()
    }
}

/// A reference that makes `owner` an owner, or the controlling one.
pub fn owner_reference<K: Resource<DynamicType = ()>>(owner: &K, controller: bool) -> OwnerReference {
    OwnerReference {
        api_version: K::api_version(&()).into_owned(),
        kind: K::kind(&()).into_owned(),
        name: owner.name().to_owned(),
        uid: owner.uid().to_owned(),
        controller: controller.then_some(true),
        block_owner_deletion: controller.then_some(true),
    }
}

/// Sets an annotation, or removes it.
pub fn annotate(metadata: &mut ObjectMeta, key: &str, value: Option<&str>) {
    match value {
        Some(value) => metadata.annotations.get_or_insert_default().insert(key.to_owned(), value.to_owned()),
        None => metadata.annotations.as_mut().and_then(|all| all.remove(key)),
    };
}

/// Gives a label the value `true`, or removes it.
pub fn set_flag(metadata: &mut ObjectMeta, key: &str, is_set: bool) {
    match is_set {
        true => metadata.labels.get_or_insert_default().insert(key.to_owned(), "true".to_owned()),
        false => metadata.labels.as_mut().and_then(|all| all.remove(key)),
    };
}

pub fn add_finalizer(metadata: &mut ObjectMeta, finalizer: &str) {
    let finalizers = metadata.finalizers.get_or_insert_default();
    if !finalizers.iter().any(|held| held == finalizer) {
        finalizers.push(finalizer.to_owned());
    }
}

/// `stem` followed by `suffix`. If that is too long, a hash stands for the end of the stem.
pub fn bounded_name(stem: &str, suffix: &str, limit: usize) -> String {
    if stem.len() + suffix.len() <= limit {
        return format!("{stem}{suffix}");
    }
    let hash = short_hash(stem.as_bytes());
    let kept: String = stem.chars().take(limit.saturating_sub(suffix.len() + hash.len() + 1)).collect();
    format!("{}-{hash}{suffix}", kept.trim_end_matches(['-', '.']))
}

/// A name as a label value, shortened exactly as Cluster API does it.
pub fn label_value(name: &str) -> String {
    if name.len() <= LABEL_LIMIT {
        return name.to_owned();
    }
    let fnv1a = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("hash_{}_z", base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(fnv1a.to_be_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_stay_within_the_limit_and_distinct() {
        let (first, second) = (format!("{}.a", "x".repeat(80)), format!("{}.b", "x".repeat(80)));
        assert_eq!(bounded_name("edge", "-x", 63), "edge-x");
        assert_eq!(bounded_name(&first, "-x", 63).len(), 63);
        assert_ne!(bounded_name(&first, "-x", 63), bounded_name(&second, "-x", 63));
    }

    #[test]
    fn a_long_label_value_is_hashed_as_core_hashes_it() {
        assert_eq!(label_value("short"), "short");
        assert_eq!(label_value(&"machineSetName".repeat(12)), "hash_FR_ghQ_z");
    }
}
