//! The one place where watches are made.

use std::borrow::Cow;

use futures::{Stream, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{Api, ApiResource};
use kube::core::DynamicResourceScope;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Client, Resource};
use openshift_agent_api::check::text::{causes, without_quotes};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::redact::redact;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{Error, Kind, Result};

/// An object, or the metadata of one that does not fit its type. So one bad object cannot fail a whole list.
#[derive(Clone, Debug)]
pub(crate) enum Decoded<K> {
    Whole(K),
    Broken(Box<ObjectMeta>, String),
}

impl<K: Kind> Decoded<K> {
    pub fn into_result(self, kind: &str) -> Result<K> {
        match self {
            Self::Whole(object) => Ok(object),
            Self::Broken(_, ref cause) => Err(Error::new(format!("{kind} {} cannot be read: {cause}", self.name()))),
        }
    }
}

impl<'de, K: Kind> Deserialize<'de> for Decoded<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut json = Value::deserialize(deserializer)?;
        if let Some(metadata) = json.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("managedFields");
        }
        K::deserialize(&json).map(Self::Whole).or_else(|error| {
            let metadata = ObjectMeta::deserialize(json.get("metadata").unwrap_or(&Value::Null));
            Ok(Self::Broken(Box::new(metadata.map_err(serde::de::Error::custom)?), without_quotes(&error.to_string())))
        })
    }
}

impl<K: Kind> Resource for Decoded<K> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        match self {
            Self::Whole(object) => object.meta(),
            Self::Broken(metadata, _) => metadata,
        }
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Whole(object) => object.meta_mut(),
            Self::Broken(metadata, _) => metadata,
        }
    }
}

/// An empty `namespace` means all of them, or a kind that has none.
pub(crate) fn api<K: Kind>(client: &Client, resource: &ApiResource, namespace: &str) -> Api<Decoded<K>> {
    match namespace {
        "" => Api::all_with(client.clone(), resource),
        _ => Api::namespaced_with(client.clone(), namespace, resource),
    }
}

/// Resource versions of one kind grow with time. Versions that are no numbers all count as equal.
pub(crate) fn version(object: &impl Meta) -> Option<u64> {
    object.metadata().resource_version.as_ref()?.parse().ok()
}

/// An endless stream of changes. A failure is logged and retried.
pub(crate) fn changes<K: Kind>(
    client: &Client,
    resource: &ApiResource,
    namespace: &str,
    config: watcher::Config,
) -> impl Stream<Item = watcher::Event<Decoded<K>>> + Send + use<K> {
    let kind = resource.kind.clone();
    watcher(api(client, resource, namespace), config).default_backoff().filter_map(move |event| {
        let event = event.map_err(|error| tracing::warn!(kind, "watch failed: {}", redact(&causes(&error))));
        std::future::ready(event.ok())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use openshift_agent_api::foreign::capi::MachineDeployment;

    #[test]
    fn an_object_that_does_not_fit_keeps_its_name_and_hides_its_values() {
        let json = r#"{"metadata": {"name": "a"}, "spec": {"replicas": "SECRET"}}"#;
        let decoded: Decoded<MachineDeployment> = serde_json::from_str(json).unwrap();
        let error = decoded.into_result("MachineDeployment").unwrap_err();
        assert_eq!(error.to_string(), "MachineDeployment a cannot be read: invalid type: string, expected i32");
    }
}
