//! Objects that are read by name, such as Secrets. Only those in use are kept.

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

use crate::cache::compressed::{Compressed, Dictionary, Opened};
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
    dictionary: Dictionary,
}

struct Entry<K> {
    /// `None` until it has been read, and again after a change. `Some(None)` if it does not exist.
    known: Option<Option<Compressed<K>>>,
    /// That of the object that is known.
    version: Option<u64>,
    /// Counts changes, to tell whether one came during a read.
    changes: u64,
    /// The version in the watch's latest event, unless we have written since.
    watched: Option<u64>,
    listed: bool,
    readers: Readers,
}

impl<K> Default for Entry<K> {
    fn default() -> Self {
        Self { known: None, version: None, changes: 0, watched: None, listed: false, readers: Readers::default() }
    }
}

impl<K> Entry<K> {
    fn outdate(&mut self) {
        self.forget();
        self.readers.wake();
    }

    fn forget(&mut self) {
        (self.known, self.version, self.watched) = (None, None, None);
        self.changes += 1;
    }
}

impl<K: Kind> LazyCache<K> {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, entries: Mutex::default(), opened: Mutex::default(), dictionary: Dictionary::default() }
    }

    pub async fn get(&self, namespace: &str, name: &str, trigger: &Trigger) -> Result<Option<Arc<K>>> {
        let key = Key::new(namespace, name);
        let changes = {
            let mut entries = self.entries.lock();
            let entry = entries.entry(key.clone()).or_default();
            entry.readers.add(trigger);
            match &mut entry.known {
                None => entry.changes,
                Some(None) => return Ok(None),
                Some(Some(compressed)) => {
                    let (was_open, object) = (compressed.is_open(), compressed.open(&self.dictionary));
                    if !was_open {
                        self.note_opened(&mut entries, key);
                    }
                    return object.map(Some);
                }
            }
        };
        let found = self.endpoint.get(&key).await?.map(Arc::new);
        self.read(key, changes, found.clone());
        Ok(found)
    }

    /// `before` is the entry's count of changes when the read was sent. Another read may have overtaken this one.
    fn read(&self, key: Key, before: u64, found: Option<Arc<K>>) {
        let (mut entries, reply) = (self.entries.lock(), found.as_deref().and_then(version));
        if entries.get(&key).is_some_and(|entry| entry.changes == before && entry.version <= reply) {
            self.remember(&mut entries, key, found);
        }
    }

    fn remember(&self, entries: &mut HashMap<Key, Entry<K>>, key: Key, object: Option<Arc<K>>) {
        let Some(entry) = entries.get_mut(&key) else { return };
        let exists = object.is_some();
        (entry.version, entry.known) = (object.as_deref().and_then(version), Some(object.map(Compressed::new)));
        if exists {
            self.note_opened(entries, key);
        }
    }

    fn note_opened(&self, entries: &mut HashMap<Key, Entry<K>>, key: Key) {
        let oldest = self.opened.lock().add(key).and_then(|key| entries.get_mut(&key)?.known.as_mut()?.as_mut());
        oldest.into_iter().for_each(|oldest| oldest.close(&self.dictionary));
    }

    pub async fn write(&self, write: &Write<K>) -> Result<()> {
        let key = Key::of(write.object());
        let before = self.entries.lock().get(&key).map(|entry| entry.changes);
        match self.endpoint.send(write).await {
            Ok(stored) => self.written(key, before, stored),
            Err(error) => {
                // A stale copy is the usual cause. Waking the readers for that would retry the write without a pause.
                self.forget(&key);
                return Err(error);
            }
        }
        Ok(())
    }

    /// `before` is the entry's count of changes when the write was sent.
    fn written(&self, key: Key, before: Option<u64>, stored: Option<K>) {
        let (mut entries, reply) = (self.entries.lock(), stored.as_ref().and_then(version));
        let Some(entry) = entries.get_mut(&key) else { return };
        if reply.is_some() && entry.version == reply {
            return entry.readers.wake();
        }
        let is_overtaken = reply.is_some() && entry.version > reply;
        let is_last_watched = reply.is_some() && entry.watched == reply;
        let is_current = !is_overtaken && (before == Some(entry.changes) || is_last_watched);
        entry.outdate();
        if is_current {
            self.remember(&mut entries, key, stored.map(Arc::new));
        }
    }

    /// For a change that the watch has yet to show.
    pub(crate) fn outdate(&self, key: &Key) {
        self.entries.lock().get_mut(key).into_iter().for_each(Entry::outdate);
    }

    fn forget(&self, key: &Key) {
        self.entries.lock().get_mut(key).into_iter().for_each(Entry::forget);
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
        self.forget(&Key::of(object));
        patched.map(drop)
    }

    pub(crate) fn forget_past_readers(&self) {
        self.entries.lock().retain(|_, entry| entry.readers.any());
    }

    /// `whole` gives the object of an event, if the watch carries more than its metadata.
    pub(crate) async fn follow<W: Kind>(
        &self,
        changes: impl Stream<Item = Event<Decoded<W>>>,
        whole: fn(W) -> Option<K>,
    ) {
        let apply = |event| {
            self.apply(event, whole);
            std::future::ready(())
        };
        changes.for_each(apply).await;
    }

    fn apply<W: Kind>(&self, event: Event<Decoded<W>>, whole: fn(W) -> Option<K>) {
        let mut entries = self.entries.lock();
        let is_relisted = matches!(event, Event::InitApply(_));
        match event {
            Event::Init => entries.values_mut().for_each(|entry| entry.listed = false),
            Event::InitApply(object) | Event::Apply(object) => {
                let (key, watched) = (Key::of(&object), version(&object));
                let Some(entry) = entries.get_mut(&key) else { return };
                entry.listed = true;
                // Without a version to compare it with, the event may be older than our own last write.
                let is_newer = entry.version.is_some() && entry.version < watched;
                // A relist may go back in time, as after a restore of etcd.
                if is_newer || entry.version.is_none() || (is_relisted && entry.version != watched) {
                    entry.outdate();
                    entry.watched = watched;
                }
                if is_newer
                    && let Decoded::Whole(object) = object
                    && let Some(object) = whole(object)
                {
                    self.remember(&mut entries, key, Some(Arc::new(object)));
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

#[cfg(test)]
mod tests {
    use super::*;

    use k8s_openapi::api::core::v1::Secret;
    use kube::api::ApiResource;

    fn key() -> Key {
        Key::new("site", "a")
    }

    fn at(version: u64) -> Secret {
        let metadata = json!({"name": "a", "namespace": "site", "resourceVersion": version.to_string()});
        serde_json::from_value(json!({"metadata": metadata})).unwrap()
    }

    /// It has read the object, and makes no call.
    fn cache(known: Option<Secret>) -> LazyCache<Secret> {
        let service =
            tower::service_fn(|_| std::future::pending::<Result<http::Response<kube::client::Body>, std::io::Error>>());
        let client = kube::Client::new(service, "site");
        let cache = LazyCache::new(Endpoint { client, resource: ApiResource::erase::<Secret>(&()) });
        cache.entries.lock().entry(key()).or_default();
        cache.remember(&mut cache.entries.lock(), key(), known.map(Arc::new));
        cache
    }

    fn known(cache: &LazyCache<Secret>) -> Option<u64> {
        cache.entries.lock()[&key()].version
    }

    #[tokio::test]
    async fn a_reply_that_the_watch_has_overtaken_is_kept_only_if_nothing_newer_was_seen() {
        for (watched, expected) in [(5, Some(5)), (6, None)] {
            let cache = cache(None);
            cache.apply(Event::Apply(Decoded::Whole(at(watched))), |_| None);
            cache.written(key(), Some(0), Some(at(5)));
            assert_eq!(known(&cache), expected);
        }
    }

    #[tokio::test]
    async fn a_whole_event_saves_a_read_but_undoes_no_write_of_ours() {
        let cache = cache(Some(at(4)));
        for (watched, expected) in [(5, 5), (3, 5)] {
            cache.apply(Event::Apply(Decoded::Whole(at(watched))), Some);
            assert_eq!(known(&cache), Some(expected));
        }
        cache.written(key(), Some(1), None);
        cache.apply(Event::Apply(Decoded::Whole(at(6))), Some);
        assert_eq!(known(&cache), None);
    }

    #[tokio::test]
    async fn a_slow_reply_does_not_replace_a_newer_one() {
        let cache = cache(Some(at(6)));
        for slow in [Some(at(5)), None] {
            cache.read(key(), 0, slow.map(Arc::new));
            assert_eq!(known(&cache), Some(6));
        }
        cache.written(key(), Some(0), Some(at(5)));
        assert_eq!(known(&cache), None);
    }
}
