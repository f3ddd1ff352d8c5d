//! All objects of one kind, kept in memory by a watch. It is never behind this process's own writes.

mod compressed;
pub mod crds;
pub mod lazy;
pub mod remote;
#[cfg(test)]
mod tests;
pub(crate) mod watch;
pub(crate) mod watch_status;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use futures::{Stream, StreamExt};
use kube::api::{ListParams, Patch, PatchParams};
use kube::runtime::watcher::Event;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::cache::compressed::{Compressed, Dictionary, OPEN_LIMIT, Opened};
use crate::cache::watch::{Decoded, version};
use crate::cache::watch_status::WatchStatus;
use crate::controller::trigger::{Readers, Requests};
use crate::error::call;
use crate::write::{DEADLINE, Endpoint, Write};
use crate::{Error, Key, Kind, Result, Trigger};

/// The groups within its namespace that an object belongs to, such as the name of its cluster.
pub type Index<K> = fn(&K) -> Vec<String>;

pub fn no_index<K>(_: &K) -> Vec<String> {
    Vec::new()
}

/// A group that has members in any namespace. It is read with an empty namespace.
pub fn across_namespaces(group: &str) -> String {
    format!("{ACROSS_NAMESPACES}{group}")
}

/// The group of an object whose latest edit has no answer. A new leader turns to those first.
pub fn unanswered(object: &impl Meta, observed_generation: Option<i64>) -> Option<String> {
    (object.metadata().generation != observed_generation).then(|| across_namespaces(UNANSWERED))
}

const UNANSWERED: &str = "unanswered";

/// No object's name begins with it.
const ACROSS_NAMESPACES: char = '/';

pub struct Cache<K> {
    endpoint: Endpoint,
    state: Mutex<State<K>>,
    filled: CancellationToken,
    watch: Arc<WatchStatus>,
    /// For a kind that the manager does without: whether its program is installed by now.
    is_expected: Option<Box<dyn Fn() -> bool + Send + Sync>>,
}

struct Stored<K> {
    object: Result<Compressed<K>>,
    version: Option<u64>,
    content: Option<u64>,
    groups: Box<[Key]>,
}

struct State<K> {
    kind: String,
    index: Index<K>,
    objects: HashMap<Key, Stored<K>>,
    opened: Opened,
    dictionary: Dictionary,
    /// While more of a kind is read at a time than stays open, packing it would only cost time.
    is_scanned: bool,
    /// The members are sorted. Most groups have one, for which a `BTreeSet` would take half a kilobyte.
    groups: HashMap<Key, Vec<Key>>,
    object_readers: HashMap<Key, Readers>,
    group_readers: HashMap<Key, Readers>,
    /// Hears of every change.
    subscriber: Option<Requests>,
    /// The newest version that the watch has delivered.
    watched_to: Option<u64>,
    /// During a relist, the objects that it has not shown yet.
    unlisted: HashSet<Key>,
    /// The UIDs of what we have deleted, until the watch has caught up.
    gone: HashSet<String>,
}

impl<K: Kind> Cache<K> {
    pub(crate) fn new(endpoint: Endpoint, index: Index<K>, watch: Arc<WatchStatus>) -> Self {
        let state = Mutex::new(State::new(endpoint.resource.kind.clone(), index));
        Self { endpoint, state, filled: CancellationToken::new(), watch, is_expected: None }
    }

    pub(crate) fn optional(self, is_expected: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_expected: Some(Box::new(is_expected)), ..self }
    }

    /// A cache whose CRD came after the manager's start would look empty until it has filled.
    fn check_filled(&self) -> Result<()> {
        match !self.filled.is_cancelled() && self.is_expected.as_ref().is_some_and(|is_expected| is_expected()) {
            true => {
                Err(self.watch.failure().map_or_else(|| Error::listing(&self.endpoint.resource.plural), Error::stale))
            }
            false => Ok(()),
        }
    }

    /// An error means that the object exists and cannot be read, which is not the same as its absence.
    pub fn get(&self, namespace: &str, name: &str, trigger: &Trigger) -> Result<Option<Arc<K>>> {
        let mut state = self.state.lock();
        let key = shared(&state.objects, Key::new(namespace, name));
        state.object_readers.entry(key.clone()).or_default().add(trigger);
        drop(state);
        self.read(key)
    }

    /// Like `get`, but it registers no interest.
    pub fn peek(&self, namespace: &str, name: &str) -> Result<Option<Arc<K>>> {
        self.read(Key::new(namespace, name))
    }

    fn read(&self, key: Key) -> Result<Option<Arc<K>>> {
        self.check_filled()?;
        self.state.lock().read(key).transpose()
    }

    /// The members of one group of the index, by name.
    pub fn group(&self, namespace: &str, group: &str, trigger: &Trigger) -> Result<Vec<Arc<K>>> {
        self.check_filled()?;
        self.state.lock().group(Key::new(namespace, group), trigger)
    }

    /// As [`Self::group`], without decoding an object.
    pub fn keys_in(&self, namespace: &str, group: &str, trigger: &Trigger) -> Vec<Key> {
        let (mut state, group) = (self.state.lock(), Key::new(namespace, group));
        state.group_readers.entry(group.clone()).or_default().add(trigger);
        state.groups.get(&group).into_iter().flatten().cloned().collect()
    }

    /// How many members a group has. It registers no interest.
    pub fn group_size(&self, namespace: &str, group: &str) -> usize {
        self.state.lock().groups.get(&Key::new(namespace, group)).map_or(0, Vec::len)
    }

    /// Every object that can be read. It registers no interest.
    pub fn all(&self) -> Vec<Arc<K>> {
        let State { is_scanned, objects, dictionary, .. } = &mut *self.state.lock();
        *is_scanned = true;
        objects.values_mut().filter_map(|stored| stored.object.as_mut().ok()?.open(dictionary).ok()).collect()
    }

    pub fn object_count(&self) -> usize {
        self.state.lock().objects.len()
    }

    /// How many objects that can be read are in a group of this name, in all namespaces together.
    pub fn count(&self, group: &str) -> usize {
        let is_member = |it: &&Stored<K>| it.object.is_ok() && it.groups.iter().any(|own| own.name() == group);
        self.state.lock().objects.values().filter(is_member).count()
    }

    /// Each object that is in a group whose name has this start, with the rest of that name. No object is decoded.
    pub fn memberships(&self, start: &str) -> Vec<(Key, String)> {
        let state = self.state.lock();
        let groups =
            state.groups.iter().filter_map(|(group, members)| Some((group.name().strip_prefix(start)?, members)));
        groups.flat_map(|(rest, members)| members.iter().map(|key| (key.clone(), rest.to_owned()))).collect()
    }

    /// While it is, the cache has some objects as they are now, and others as they were.
    pub fn is_relisting(&self) -> bool {
        !self.state.lock().unlisted.is_empty()
    }

    /// Asks the API server, for a decision that a stale answer would make dangerous.
    pub async fn get_live(&self, namespace: &str, name: &str) -> Result<Option<K>> {
        self.endpoint.get(&Key::new(namespace, name)).await
    }

    /// Asks the API server for the objects with a label.
    pub async fn list_live(&self, namespace: &str, label: &str, value: &str) -> Result<Vec<K>> {
        let (kind, params) = (&self.endpoint.resource.kind, ListParams::default().labels(&format!("{label}={value}")));
        let found = call(&format!("list {kind}s"), DEADLINE, self.endpoint.api::<K>(namespace).list(&params)).await?;
        found.into_iter().map(|object| object.into_result(kind)).collect()
    }

    pub async fn write(&self, write: &Write<K>) -> Result<()> {
        // Two features may write one object in a pass. The API server would refuse the second.
        if let Write::Update { old, .. } | Write::Delete(old) = write
            && self.state.lock().objects.get(&Key::of(&**old)).is_some_and(|stored| stored.version > version(&**old))
        {
            return Err(Error::stale(format!(
                "{} {} has changed since it was read",
                self.endpoint.resource.kind,
                old.name()
            )));
        }
        let stored = self.endpoint.send(write).await?;
        let mut state = self.state.lock();
        match stored {
            Some(object) => state.written(object),
            None => state.deleted(write.object()),
        }
        Ok(())
    }

    pub async fn write_any(&self, write: Option<Write<K>>) -> Result<()> {
        match write {
            Some(write) => self.write(&write).await,
            None => Ok(()),
        }
    }

    pub async fn patch_status(&self, object: &K, params: &PatchParams, patch: &Patch<Value>) -> Result<()> {
        let (api, kind) = (self.endpoint.api::<K>(object.namespace()), &self.endpoint.resource.kind);
        let action = format!("update the status of {kind} {}", object.name());
        let stored = call(&action, DEADLINE, api.patch_status(object.name(), params, patch)).await?;
        self.state.lock().written(stored.into_result(kind)?);
        Ok(())
    }

    /// Requests a reconcile of each object that is [`unanswered`], and of any whenever it changes. Returns them all.
    pub(crate) fn subscribe(&self, requests: Requests) -> Vec<Key> {
        let mut state = self.state.lock();
        for key in state.groups.get(&Key::new("", &across_namespaces(UNANSWERED))).into_iter().flatten() {
            requests.send((key.clone(), None)).ok();
        }
        state.subscriber = Some(requests);
        state.objects.keys().cloned().collect()
    }

    pub(crate) fn filled(&self) -> CancellationToken {
        self.filled.clone()
    }

    pub(crate) fn forget_past_readers(&self) {
        let mut state = self.state.lock();
        state.object_readers.retain(|_, readers| readers.any());
        state.group_readers.retain(|_, readers| readers.any());
        state.end_scan();
    }

    pub(crate) async fn follow(&self, changes: impl Stream<Item = Event<Decoded<K>>>) {
        let apply = |event| {
            let completes_list = matches!(event, Event::InitDone);
            self.state.lock().apply(event);
            if completes_list {
                self.filled.cancel();
            }
            std::future::ready(())
        };
        changes.for_each(apply).await;
    }
}

impl<K: Kind> State<K> {
    fn new(kind: String, index: Index<K>) -> Self {
        Self {
            kind,
            index,
            objects: HashMap::new(),
            opened: Opened::default(),
            dictionary: Dictionary::default(),
            is_scanned: false,
            groups: HashMap::new(),
            object_readers: HashMap::new(),
            group_readers: HashMap::new(),
            subscriber: None,
            watched_to: None,
            unlisted: HashSet::new(),
            gone: HashSet::new(),
        }
    }

    fn group(&mut self, group: Key, trigger: &Trigger) -> Result<Vec<Arc<K>>> {
        let keys: Vec<_> = self.groups.get(&group).into_iter().flatten().cloned().collect();
        self.group_readers.entry(shared(&self.groups, group)).or_default().add(trigger);
        self.is_scanned |= keys.len() > OPEN_LIMIT;
        keys.into_iter().filter_map(|key| self.read(key)).collect()
    }

    fn read(&mut self, key: Key) -> Option<Result<Arc<K>>> {
        let (was_open, object) = match &mut self.objects.get_mut(&key)?.object {
            Ok(compressed) => (compressed.is_open(), compressed.open(&self.dictionary)),
            Err(error) => return Some(Err(error.clone())),
        };
        if !was_open {
            self.note_opened(key);
        }
        Some(object)
    }

    fn note_opened(&mut self, key: Key) {
        let oldest = self.opened.add(key).filter(|_| !self.is_scanned).and_then(|key| self.objects.get_mut(&key));
        oldest.into_iter().flat_map(|stored| &mut stored.object).for_each(|it| it.close(&self.dictionary));
    }

    /// Compresses the objects again, which one read of many has left decoded.
    fn end_scan(&mut self) {
        if std::mem::take(&mut self.is_scanned) {
            self.objects.values_mut().flat_map(|stored| &mut stored.object).for_each(|it| it.close(&self.dictionary));
        }
    }

    fn apply(&mut self, event: Event<Decoded<K>>) {
        match event {
            Event::Init => {
                self.unlisted = self.objects.keys().cloned().collect();
                self.watched_to = None;
            }
            Event::InitApply(object) | Event::Apply(object) => {
                self.watched_to = self.watched_to.max(version(&object));
                self.put(object);
            }
            Event::Delete(object) => {
                self.watched_to = self.watched_to.max(version(&object));
                self.gone.remove(object.uid());
                let key = Key::of(&object);
                // We may have made a new object of this name since.
                if self.objects.get(&key).is_some_and(|stored| stored.version <= version(&object)) {
                    self.replace(key, None);
                }
            }
            Event::InitDone => {
                self.gone.clear();
                std::mem::take(&mut self.unlisted).into_iter().for_each(|key| self.replace(key, None));
            }
        }
    }

    fn written(&mut self, object: K) {
        // If the watch is already further on, it may have seen the object's deletion too.
        if version(&object) > self.watched_to || self.objects.contains_key(&Key::of(&object)) {
            self.put(Decoded::Whole(object));
        }
    }

    fn deleted(&mut self, object: &K) {
        let key = Key::of(object);
        if self.read(key.clone()).and_then(Result::ok).is_some_and(|stored| stored.uid() == object.uid()) {
            self.gone.insert(object.uid().to_owned());
            self.replace(key, None);
        }
    }

    fn put(&mut self, mut object: Decoded<K>) {
        let (key, version) = (shared(&self.objects, Key::of(&object)), version(&object));
        if self.gone.contains(object.uid()) {
            return;
        }
        // A relist may go back in time, as after a restore of etcd. But it must not undo what we have written since.
        let is_relisted = self.unlisted.remove(&key);
        if !is_relisted && version.is_some() && self.objects.get(&key).is_some_and(|stored| stored.version >= version) {
            return;
        }
        let groups = match &object {
            Decoded::Whole(object) => (self.index)(object),
            // It must fail the readers of its groups, and not look absent to them.
            Decoded::Broken(metadata, _) => {
                let bare = serde_json::from_value::<K>(serde_json::json!({"metadata": metadata, "spec": {}}));
                let by_metadata = bare.iter().flat_map(self.index);
                by_metadata.chain(object.label(keys::CLUSTER_NAME).map(str::to_owned)).collect()
            }
        };
        let place =
            |name: &String| Key::new(if name.starts_with(ACROSS_NAMESPACES) { "" } else { key.namespace() }, name);
        let groups = groups.iter().map(|name| shared(&self.groups, place(name))).collect();
        let content = content_hash(&mut object);
        let new = Stored { object: object.into_result(&self.kind).map(Compressed::new), version, content, groups };
        let was_open = self.objects.get(&key).is_some_and(|old| old.object.as_ref().is_ok_and(Compressed::is_open));
        match self.objects.get_mut(&key).filter(|stored| content.is_some() && stored.content == content) {
            // Many changes are to fields that our partial types lack.
            Some(stored) => *stored = new,
            None => self.replace(key.clone(), Some(new)),
        }
        if !was_open {
            self.note_opened(key);
        }
    }

    fn replace(&mut self, key: Key, new: Option<Stored<K>>) {
        let old = self.objects.remove(&key);
        let [before, after] = [&old, &new].map(|stored| stored.as_ref().map_or(&[][..], |stored| &stored.groups));
        for group in before.iter().filter(|group| !after.contains(group)) {
            let Some(members) = self.groups.get_mut(group) else { continue };
            if let Ok(place) = members.binary_search(&key) {
                members.remove(place);
            }
            if members.is_empty() {
                self.groups.remove(group);
            }
        }
        for group in after {
            let members = self.groups.entry(group.clone()).or_insert_with(|| Vec::with_capacity(1));
            if let Err(place) = members.binary_search(&key) {
                members.insert(place, key.clone());
            }
        }
        let readers = before.iter().chain(after).filter_map(|group| self.group_readers.remove(group));
        readers.chain(self.object_readers.remove(&key)).for_each(|readers| readers.wake());
        if let Some(subscriber) = &self.subscriber {
            subscriber.send((key.clone(), None)).ok();
        }
        self.objects.extend(new.map(|new| (key, new)));
    }
}

/// The map's own key if it has an equal one, so that the two share their memory.
fn shared<V>(map: &HashMap<Key, V>, key: Key) -> Key {
    map.get_key_value(&key).map_or(key, |(known, _)| known.clone())
}

/// Of all that was decoded, apart from the version.
fn content_hash<K: Kind>(object: &mut Decoded<K>) -> Option<u64> {
    let Decoded::Whole(object) = object else { return None };
    let version = object.meta_mut().resource_version.take();
    let json = serde_json::to_vec(object);
    object.meta_mut().resource_version = version;
    Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(json.ok()?))
}
