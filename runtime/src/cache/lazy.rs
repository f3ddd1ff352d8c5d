//! Objects that are read by name, such as Secrets. Only those in use are kept; the watch carries metadata alone.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::{Patch, PatchParams};
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::Event;
use openshift_agent_api::meta::Meta;
use parking_lot::Mutex;
use serde_json::json;

use crate::cache::compressed::{Compressed, Opened};
use crate::cache::watch::{Decoded, version};
use crate::controller::trigger::Readers;
use crate::error::call;
use crate::write::{DEADLINE, Endpoint, Write};
use crate::{Error, Key, Kind, Result, Trigger};

pub(crate) type Metadata = PartialObjectMeta<DynamicObject>;

pub struct LazyCache<K> {
    endpoint: Endpoint,
    entries: Mutex<HashMap<Key, Entry<K>>>,
    /// Locked only while `entries` is.
    opened: Mutex<Opened>,
}

struct Entry<K> {
    /// `None` until it has been read, and again after a change. `Some(None)` if it does not exist.
    known: Option<Option<Compressed<K>>>,
    /// That of the object that is known.
    version: Option<u64>,
    /// Counts changes, to tell whether one came during a read.
    changes: u64,
    listed: bool,
    readers: Readers,
}

impl<K> Entry<K> {
    fn outdate(&mut self) {
        self.forget();
        self.readers.wake();
    }

    fn forget(&mut self) {
        (self.known, self.version, self.changes) = (None, None, self.changes + 1);
    }
}

impl<K: Kind> LazyCache<K> {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, entries: Mutex::default(), opened: Mutex::default() }
    }

    pub async fn get(&self, namespace: &str, name: &str, trigger: &Trigger) -> Result<Option<Arc<K>>> {
        let key = Key::new(namespace, name);
        let changes = {
            let mut entries = self.entries.lock();
            let blank = || Entry { known: None, version: None, changes: 0, listed: false, readers: Readers::default() };
            let entry = entries.entry(key.clone()).or_insert_with(blank);
            entry.readers.add(trigger);
            match &mut entry.known {
                None => entry.changes,
                Some(None) => return Ok(None),
                Some(Some(compressed)) => {
                    let (was_open, object) = (compressed.is_open(), compressed.open());
                    if !was_open {
                        self.note_opened(&mut entries, key);
                    }
                    return object.map(Some);
                }
            }
        };
        let found = self.endpoint.get(&key).await?.map(Arc::new);
        self.remember(&mut self.entries.lock(), key, changes, found.clone());
        Ok(found)
    }

    /// Does nothing if the entry has changed since it had this count of `changes`.
    fn remember(&self, entries: &mut HashMap<Key, Entry<K>>, key: Key, changes: u64, object: Option<Arc<K>>) {
        let Some(entry) = entries.get_mut(&key).filter(|entry| entry.changes == changes) else { return };
        let exists = object.is_some();
        (entry.version, entry.known) = (object.as_deref().and_then(version), Some(object.map(Compressed::new)));
        if exists {
            self.note_opened(entries, key);
        }
    }

    fn note_opened(&self, entries: &mut HashMap<Key, Entry<K>>, key: Key) {
        let oldest = self.opened.lock().add(key).and_then(|key| entries.get_mut(&key)?.known.as_mut()?.as_mut());
        oldest.into_iter().for_each(Compressed::close);
    }

    pub async fn write(&self, write: &Write<K>) -> Result<()> {
        let key = Key::of(write.object());
        let before = self.entries.lock().get(&key).map(|entry| entry.changes);
        let stored = self.endpoint.send(write).await;
        let mut entries = self.entries.lock();
        // A refused write also outdates the entry, since a stale copy is its usual cause. Waking the readers for that
        // would retry the write without a pause.
        entries.get_mut(&key).into_iter().for_each(if stored.is_ok() { Entry::outdate } else { Entry::forget });
        let stored = stored?;
        if let Some(before) = before {
            self.remember(&mut entries, key, before + 1, stored.map(Arc::new));
        }
        Ok(())
    }

    /// To the list at that JSON pointer, in a status that another controller keeps. Fails if `object` is outdated.
    pub async fn add_condition(&self, object: &K, list: &str, condition: &Condition) -> Result<()> {
        let patch = json!([
            {"op": "add", "path": "/metadata/resourceVersion", "value": object.meta().resource_version},
            {"op": "add", "path": format!("{list}/-"), "value": condition},
        ]);
        let patch = Patch::<()>::Json(serde_json::from_value(patch).map_err(|error| Error::new(error.to_string()))?);
        let action = format!("add {} to {} {}", condition.type_, self.endpoint.resource.kind, object.name());
        let (api, params) = (self.endpoint.api::<K>(object.namespace()), PatchParams::default());
        let patched = call(&action, DEADLINE, api.patch_status(object.name(), &params, &patch)).await;
        self.entries.lock().get_mut(&Key::of(object)).into_iter().for_each(Entry::forget);
        patched.map(drop)
    }

    pub(crate) fn forget_past_readers(&self) {
        self.entries.lock().retain(|_, entry| entry.readers.any());
    }

    pub(crate) async fn follow(&self, changes: impl Stream<Item = Event<Decoded<Metadata>>>) {
        let apply = |event| {
            self.apply(event);
            std::future::ready(())
        };
        changes.for_each(apply).await;
    }

    fn apply(&self, event: Event<Decoded<Metadata>>) {
        let mut entries = self.entries.lock();
        let is_relisted = matches!(event, Event::InitApply(_));
        match event {
            Event::Init => entries.values_mut().for_each(|entry| entry.listed = false),
            Event::InitApply(object) | Event::Apply(object) => {
                let Some(entry) = entries.get_mut(&Key::of(&object)) else { return };
                entry.listed = true;
                // A relist may go back in time, as after a restore of etcd.
                if entry.version.is_none()
                    || entry.version < version(&object)
                    || (is_relisted && entry.version != version(&object))
                {
                    entry.outdate();
                }
            }
            Event::Delete(object) => entries.get_mut(&Key::of(&object)).into_iter().for_each(Entry::outdate),
            Event::InitDone => {
                let vanished = |entry: &&mut Entry<K>| !entry.listed && !matches!(entry.known, Some(None));
                entries.values_mut().filter(vanished).for_each(Entry::outdate);
            }
        }
    }
}
