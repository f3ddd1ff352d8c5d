//! The Secrets and ConfigMaps that the providers write.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Resource;
use openshift_agent_api::formats::pull_secret::{self, PullSecret};
use openshift_agent_api::meta::{Meta, annotate, owner_reference};
use openshift_agent_api::{config, control_plane, keys};

use crate::write::Write;

/// The metadata of an object that `owner` controls, in the given cluster.
pub fn managed(name: &str, cluster: &str, owner: &impl Resource<DynamicType = ()>) -> ObjectMeta {
    let labels = [(keys::CLUSTER_NAME, cluster), (keys::MANAGED, "")];
    ObjectMeta {
        name: Some(name.to_owned()),
        namespace: Some(owner.namespace().to_owned()),
        labels: Some(labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into()),
        owner_references: Some(vec![owner_reference(owner, true)]),
        ..Default::default()
    }
}

pub fn secret<const N: usize>(metadata: ObjectMeta, type_: &str, data: [(&str, &[u8]); N]) -> Secret {
    let data: BTreeMap<_, _> = data.map(|(key, value)| (key.to_owned(), ByteString(value.to_vec()))).into();
    Secret { metadata, type_: Some(type_.to_owned()), data: Some(data), ..Default::default() }
}

pub fn pull_secret_copy(metadata: ObjectMeta, content: &PullSecret) -> Secret {
    secret(metadata, pull_secret::SECRET_TYPE, [(pull_secret::KEY, content.to_json().as_bytes())])
}

/// True if this provider or the Go one made the object for `owner`. Any other is the user's, or that of another
/// owner whose derived name is the same. Owners go by name, because a restore changes UIDs.
pub fn is_ours<K: Resource<DynamicType = ()>>(object: &impl Meta, owner: &K) -> bool {
    let is_owner = |it: &OwnerReference| it.kind == K::kind(&()) && it.name == owner.name();
    let is_another = |it: &OwnerReference| [config::KIND, control_plane::KIND].contains(&it.kind.as_str());
    // A restore may have dropped the owners.
    let is_labelled = object.label(keys::MANAGED).is_some() && !is_of_another_cluster(object, owner);
    object.owners().iter().any(is_owner) || (is_labelled && !object.owners().iter().any(is_another))
}

pub fn is_of_another_cluster(object: &impl Meta, owner: &impl Meta) -> bool {
    let clusters = object.label(keys::CLUSTER_NAME).zip(owner.label(keys::CLUSTER_NAME));
    clusters.is_some_and(|(its, own)| !its.is_empty() && its != own)
}

/// Adds an owner. A reference to an earlier object of its kind and name, as a restore leaves, is replaced.
pub fn own(metadata: &mut ObjectMeta, owner: &OwnerReference) {
    let owners = metadata.owner_references.get_or_insert_default();
    if !owners.iter().any(|known| known.uid == owner.uid && known.controller >= owner.controller) {
        owners.retain(|known| known.kind != owner.kind || known.name != owner.name);
        owners.push(owner.clone());
    }
}

/// Adds the labels, annotations and owners of `wanted`, and keeps those that others have added.
pub fn mark(metadata: &mut ObjectMeta, wanted: &ObjectMeta) {
    metadata.labels.get_or_insert_default().extend(wanted.labels.clone().unwrap_or_default());
    wanted.annotations.iter().flatten().for_each(|(key, value)| annotate(metadata, key, Some(value)));
    wanted.owner_references.iter().flatten().for_each(|owner| own(metadata, owner));
}

/// The write that makes a Secret of ours what it should be.
pub fn ensure(stored: Option<&Arc<Secret>>, wanted: Secret) -> Option<Write<Secret>> {
    let Some(stored) = stored else { return Some(Write::Create(wanted)) };
    Write::edit(stored, |secret| {
        mark(&mut secret.metadata, &wanted.metadata);
        secret.data = wanted.data;
    })
}
