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
use serde_json::value::RawValue;

use crate::{Error, Kind, Result};

/// Every kind is listed at once at the start, and each page is held whole, as text and decoded.
const PAGE_SIZE: u32 = 100;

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
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let json = without_managed_fields(json.get()).map_or(Cow::Borrowed(json.get()), Cow::Owned);
        serde_json::from_str(&json).map(Self::Whole).or_else(|error| {
            let Outline { metadata } = serde_json::from_str(&json).map_err(serde::de::Error::custom)?;
            let cause = without_quotes(&error.to_string());
            // The position is in a text that the user never sees.
            let position = format!(" at line {} column {}", error.line(), error.column());
            Ok(Self::Broken(metadata, cause.trim_end_matches(&position).to_owned()))
        })
    }
}

#[derive(Deserialize)]
struct Outline<M> {
    metadata: M,
}

/// They are up to half of an object, and the dearest part to decode.
fn without_managed_fields(json: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Managed<'a> {
        #[serde(borrow, rename = "managedFields")]
        fields: &'a RawValue,
    }
    let fields = serde_json::from_str::<Outline<Managed>>(json).ok()?.metadata.fields.get();
    let start = fields.as_ptr().addr().checked_sub(json.as_ptr().addr())?;
    Some([json.get(..start)?, "null", json.get(start + fields.len()..)?].concat())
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
    watcher(api(client, resource, namespace), config.page_size(PAGE_SIZE)).default_backoff().filter_map(move |event| {
        let event = event.map_err(|error| tracing::warn!(kind, "watch failed: {}", redact(&causes(&error))));
        std::future::ready(event.ok())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use openshift_agent_api::foreign::capi::MachineDeployment;

    #[test]
    fn managed_fields_are_dropped_and_text_that_looks_like_them_is_kept() {
        let json = r#"{"metadata": {"name": "[{}]", "managedFields": [{}], "uid": "é"}, "spec": {"replicas": 2}}"#;
        let decoded: Decoded<MachineDeployment> = serde_json::from_str(json).unwrap();
        let whole = decoded.into_result("MachineDeployment").unwrap();
        assert_eq!((whole.name(), whole.uid(), whole.spec.replicas), ("[{}]", "é", Some(2)));
        assert_eq!(whole.metadata.managed_fields, None);
    }

    #[test]
    fn an_object_that_does_not_fit_keeps_its_name_and_hides_its_values() {
        let json = r#"{"metadata": {"name": "a"}, "spec": {"replicas": "SECRET"}}"#;
        let decoded: Decoded<MachineDeployment> = serde_json::from_str(json).unwrap();
        let error = decoded.into_result("MachineDeployment").unwrap_err();
        assert_eq!(error.to_string(), "MachineDeployment a cannot be read: invalid type: string, expected i32");
    }

    #[test]
    fn a_fuzzed_object_loses_its_managed_fields_and_nothing_else() {
        use serde_json::Value;
        let both = |json: &str| {
            let whole: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
            Ok((whole, without_managed_fields(json).ok_or_else(String::new)?))
        };
        let json = r#"{"metadata": {"name": "é", "managedFields": [{"a": "]"}], "uid": "u"}, "spec": {"b": 2}}"#;
        openshift_agent_fuzz::fuzz(json, both, |(mut whole, cut)| {
            whole["metadata"]["managedFields"].take();
            assert_eq!(serde_json::from_str::<Value>(&cut).unwrap(), whole);
        });
    }
}
