//! Writes as values, so that a planner can return them.

use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use kube::api::{Api, ApiResource, DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use openshift_agent_api::meta::Meta;
use serde_json::{Map, Value, json};

use crate::cache::watch::{self, Decoded};
use crate::error::{call, optional};
use crate::{Error, Key, Kind, Result};

pub const DEADLINE: Duration = Duration::from_secs(30);
pub const FIELD_MANAGER: &str = "openshift-agent";

#[derive(Clone, Debug, PartialEq)]
pub enum Write<K> {
    Create(K),
    /// Sends only what differs, so fields that a partial type lacks are safe. Fails if `old` is outdated.
    Update {
        old: Arc<K>,
        new: K,
    },
    /// Fails if the object has changed since it was read.
    Delete(Arc<K>),
}

impl<K: Kind + PartialEq> Write<K> {
    /// The update that `edit` amounts to, if it changes anything.
    pub fn edit(old: &Arc<K>, edit: impl FnOnce(&mut K)) -> Option<Self> {
        let mut new = K::clone(old);
        edit(&mut new);
        (new != **old).then(|| Self::Update { old: old.clone(), new })
    }

    /// The deletion of an object, unless it is under way.
    pub fn delete(object: &Arc<K>) -> Option<Self> {
        (!object.is_deleting()).then(|| Self::Delete(object.clone()))
    }

    pub fn add_finalizer(object: &Arc<K>, finalizer: &str) -> Option<Self> {
        Self::edit(object, |new| openshift_agent_api::meta::add_finalizer(new.meta_mut(), finalizer))
    }

    pub fn remove_finalizer(object: &Arc<K>, finalizer: &str) -> Option<Self> {
        Self::edit(object, |new| {
            new.meta_mut().finalizers.iter_mut().for_each(|all| all.retain(|held| held != finalizer))
        })
    }
}

impl<K> Write<K> {
    pub fn object(&self) -> &K {
        match self {
            Self::Create(object) | Self::Update { new: object, .. } => object,
            Self::Delete(object) => object,
        }
    }
}

/// The way to one kind on the API server.
pub(crate) struct Endpoint {
    pub client: Client,
    pub resource: ApiResource,
}

impl Endpoint {
    pub fn api<K: Kind>(&self, namespace: &str) -> Api<Decoded<K>> {
        watch::api(&self.client, &self.resource, namespace)
    }

    pub async fn get<K: Kind>(&self, key: &Key) -> Result<Option<K>> {
        let action = format!("read {} {}", self.resource.kind, key.name());
        let found = call(&action, DEADLINE, optional(self.api(key.namespace()).get(key.name()))).await?;
        found.map(|object| object.into_result(&self.resource.kind)).transpose()
    }

    /// Returns the object as it is afterwards, or `None` if it is gone.
    pub async fn send<K: Kind>(&self, write: &Write<K>) -> Result<Option<K>> {
        let (object, kind) = (write.object(), &self.resource.kind);
        let (api, name) = (self.api::<K>(object.namespace()), object.name());
        let verb = match write {
            Write::Create(_) => "create",
            Write::Update { .. } => "update",
            Write::Delete(_) => "delete",
        };
        let action = format!("{verb} {kind} {name}");
        let field_manager = Some(FIELD_MANAGER.to_owned());
        let reply = match write {
            Write::Create(object) => {
                let params = PostParams { field_manager, ..Default::default() };
                let request = Request::new(api.resource_url()).create(&params, json!(object).to_string().into());
                let request = request.map_err(|error| Error::new(format!("cannot {action}: {error}")))?;
                Some(call(&action, DEADLINE, self.client.request(request)).await?)
            }
            Write::Update { old, new } => {
                let mut patch = difference(&json!(**old), &json!(new));
                let metadata = patch.entry("metadata").or_insert(json!({})).as_object_mut();
                metadata.map(|fields| fields.insert("resourceVersion".into(), json!(old.meta().resource_version)));
                let params = PatchParams { field_manager, ..Default::default() };
                Some(call(&action, DEADLINE, api.patch(name, &params, &Patch::Merge(patch))).await?)
            }
            Write::Delete(object) => {
                let params = only_as_read(&**object);
                call(&action, DEADLINE, optional(api.delete(name, &params))).await?.and_then(|reply| reply.left())
            }
        };
        tracing::info!("{verb}d {kind} {name}");
        let stored: Option<K> = reply.map(|object: Decoded<K>| object.into_result(kind)).transpose()?;
        let is_going = |object: &K| object.is_deleting() || matches!(write, Write::Delete(_));
        Ok(stored.filter(|object| !(is_going(object) && object.finalizers().is_empty())))
    }
}

pub(crate) fn only_as_read(object: &impl Meta) -> DeleteParams {
    let (uid, resource_version) = (object.metadata().uid.clone(), object.metadata().resource_version.clone());
    DeleteParams::background().preconditions(Preconditions { uid, resource_version })
}

/// The JSON merge patch from one object to another.
fn difference(old: &Value, new: &Value) -> Map<String, Value> {
    let empty = Map::new();
    let (old, new) = (old.as_object().unwrap_or(&empty), new.as_object().unwrap_or(&empty));
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value)).map(|(key, value)| {
        let before = old.get(key).filter(|before| before.is_object() && value.is_object());
        (key.clone(), before.map_or_else(|| value.clone(), |before| difference(before, value).into()))
    });
    removed.chain(changed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_holds_only_what_differs() {
        let old = json!({"same": 1, "gone": 1, "spec": {"same": 1, "list": [1, 2]}});
        let new = json!({"same": 1, "added": {"a": 1}, "spec": {"same": 1, "list": [1]}});
        assert_eq!(
            Value::from(difference(&old, &new)),
            json!({"gone": null, "added": {"a": 1}, "spec": {"list": [1]}})
        );
    }
}
