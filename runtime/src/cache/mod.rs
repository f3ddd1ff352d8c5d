//! All objects of one kind, kept in memory by a watch. It is never behind this process's own writes.

mod compressed;
pub mod crds;
pub mod lazy;
pub mod remote;
pub(crate) mod watch;
pub(crate) mod watch_status;

use std::collections::{BTreeSet, HashMap, HashSet};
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

use crate::cache::compressed::{Compressed, OPEN_LIMIT, Opened};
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
    groups: Vec<Key>,
}

struct State<K> {
    kind: String,
    index: Index<K>,
    objects: HashMap<Key, Stored<K>>,
    opened: Opened,
    /// While more of a kind is read at a time than stays open, packing it would only cost time.
    is_scanned: bool,
    groups: HashMap<Key, BTreeSet<Key>>,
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
                let listing = || format!("waiting for the list of {}", self.endpoint.resource.plural);
                Err(Error::stale(self.watch.failure().unwrap_or_else(listing)))
            }
            false => Ok(()),
        }
    }

    /// An error means that the object exists and cannot be read, which is not the same as its absence.
    pub fn get(&self, namespace: &str, name: &str, trigger: &Trigger) -> Result<Option<Arc<K>>> {
        self.state.lock().object_readers.entry(Key::new(namespace, name)).or_default().add(trigger);
        self.peek(namespace, name)
    }

    /// Like `get`, but it registers no interest.
    pub fn peek(&self, namespace: &str, name: &str) -> Result<Option<Arc<K>>> {
        self.check_filled()?;
        self.state.lock().read(Key::new(namespace, name)).transpose()
    }

    /// The members of one group of the index, by name.
    pub fn group(&self, namespace: &str, group: &str, trigger: &Trigger) -> Result<Vec<Arc<K>>> {
        self.check_filled()?;
        self.state.lock().group(Key::new(namespace, group), trigger)
    }

    /// Every object that can be read. It registers no interest.
    pub fn all(&self) -> Vec<Arc<K>> {
        let mut state = self.state.lock();
        state.is_scanned = true;
        state.objects.values_mut().filter_map(|stored| stored.object.as_mut().ok()?.open().ok()).collect()
    }

    /// How many objects that can be read are in a group of this name, in all namespaces together.
    pub fn count(&self, group: &str) -> usize {
        let is_member = |it: &&Stored<K>| it.object.is_ok() && it.groups.iter().any(|own| own.name == group);
        self.state.lock().objects.values().filter(is_member).count()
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

    /// Requests a reconcile of every object, now and whenever it changes.
    pub(crate) fn subscribe(&self, requests: Requests) {
        let mut state = self.state.lock();
        for key in state.objects.keys() {
            requests.send((key.clone(), None)).ok();
        }
        state.subscriber = Some(requests);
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
        self.group_readers.entry(group).or_default().add(trigger);
        self.is_scanned |= keys.len() > OPEN_LIMIT;
        keys.into_iter().filter_map(|key| self.read(key)).collect()
    }

    fn read(&mut self, key: Key) -> Option<Result<Arc<K>>> {
        let (was_open, object) = match &mut self.objects.get_mut(&key)?.object {
            Ok(compressed) => (compressed.is_open(), compressed.open()),
            Err(error) => return Some(Err(error.clone())),
        };
        if !was_open {
            self.note_opened(key);
        }
        Some(object)
    }

    fn note_opened(&mut self, key: Key) {
        let oldest = self.opened.add(key).filter(|_| !self.is_scanned).and_then(|key| self.objects.get_mut(&key));
        oldest.into_iter().flat_map(|stored| &mut stored.object).for_each(Compressed::close);
    }

    /// Compresses the objects again, which one read of many has left decoded.
    fn end_scan(&mut self) {
        if std::mem::take(&mut self.is_scanned) {
            self.objects.values_mut().flat_map(|stored| &mut stored.object).for_each(Compressed::close);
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
        let (key, version) = (Key::of(&object), version(&object));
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
            |name: &String| Key::new(if name.starts_with(ACROSS_NAMESPACES) { "" } else { &key.namespace }, name);
        let groups = groups.iter().map(place).collect();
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
        for group in old.iter().flat_map(|old| &old.groups) {
            self.groups.get_mut(group).map(|members| members.remove(&key));
            if self.groups.get(group).is_some_and(BTreeSet::is_empty) {
                self.groups.remove(group);
            }
        }
        for group in new.iter().flat_map(|new| &new.groups) {
            self.groups.entry(group.clone()).or_default().insert(key.clone());
        }
        let groups = old.iter().chain(&new).flat_map(|stored| &stored.groups);
        let readers = groups.filter_map(|group| self.group_readers.remove(group));
        readers.chain(self.object_readers.remove(&key)).for_each(|readers| readers.wake());
        if let Some(subscriber) = &self.subscriber {
            subscriber.send((key.clone(), None)).ok();
        }
        self.objects.extend(new.map(|new| (key, new)));
    }
}

/// Of all that was decoded, apart from the version.
fn content_hash<K: Kind>(object: &mut Decoded<K>) -> Option<u64> {
    let Decoded::Whole(object) = object else { return None };
    let version = object.meta_mut().resource_version.take();
    let json = serde_json::to_vec(object);
    object.meta_mut().resource_version = version;
    Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(json.ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controller::trigger::for_test;
    use openshift_agent_api::foreign::capi::Machine;

    fn machine(name: &str, cluster: &str, version: u64) -> Machine {
        let metadata = serde_json::json!({"name": name, "namespace": "site", "resourceVersion": version.to_string()});
        serde_json::from_value(serde_json::json!({"metadata": metadata, "spec": {"clusterName": cluster}})).unwrap()
    }

    fn state() -> State<Machine> {
        State::new("Machine".to_owned(), |machine| vec![machine.spec.cluster_name.clone()])
    }

    fn members(state: &mut State<Machine>, cluster: &str) -> Vec<String> {
        let members = state.group(Key::new("site", cluster), &for_test().0).unwrap();
        members.iter().map(|machine| machine.name().to_owned()).collect()
    }

    fn decoded(state: &State<Machine>) -> usize {
        state.objects.values().filter(|stored| stored.object.as_ref().unwrap().is_open()).count()
    }

    #[test]
    fn a_late_event_does_not_undo_our_write() {
        let mut state = state();
        state.written(machine("a", "new", 5));
        state.apply(Event::Apply(Decoded::Whole(machine("a", "old", 3))));
        state.apply(Event::Delete(Decoded::Whole(machine("a", "old", 4))));
        assert_eq!((members(&mut state, "new"), members(&mut state, "old")), (vec!["a".to_owned()], vec![]));
    }

    #[test]
    fn a_late_reply_does_not_bring_a_deleted_object_back() {
        let mut state = state();
        state.apply(Event::Delete(Decoded::Whole(machine("a", "edge", 6))));
        state.written(machine("a", "edge", 5));
        assert!(state.objects.is_empty());
    }

    #[test]
    fn a_late_event_does_not_undo_our_deletion() {
        let mut state = state();
        state.written(machine("a", "edge", 5));
        state.deleted(&machine("a", "edge", 5));
        state.apply(Event::Apply(Decoded::Whole(machine("a", "edge", 5))));
        assert!(state.objects.is_empty());
        state.apply(Event::Delete(Decoded::Whole(machine("a", "edge", 6))));
        assert!(state.gone.is_empty());
    }

    #[test]
    fn a_new_version_with_the_same_content_is_kept_and_wakes_nobody() {
        let (mut state, (trigger, mut woken)) = (state(), for_test());
        state.written(machine("a", "edge", 1));
        state.group(Key::new("site", "edge"), &trigger).unwrap();
        state.apply(Event::Apply(Decoded::Whole(machine("a", "edge", 2))));
        assert!(woken.try_recv().is_err());
        assert_eq!(version(&*state.read(Key::new("site", "a")).unwrap().unwrap()), Some(2));
        state.apply(Event::Apply(Decoded::Whole(machine("a", "other", 3))));
        assert!(woken.try_recv().is_ok());
    }

    #[test]
    fn a_large_fleet_is_read_whole_and_little_of_it_stays_decoded() {
        let (mut state, numbers) = (state(), 0..3 * OPEN_LIMIT);
        for version in [1, 2] {
            let made = |number: usize| machine(&number.to_string(), &format!("{number}-{version}"), version);
            numbers.clone().for_each(|number| state.apply(Event::Apply(Decoded::Whole(made(number)))));
            assert_eq!(decoded(&state), OPEN_LIMIT);
            for number in numbers.clone() {
                let group = state.group(Key::new("site", &format!("{number}-{version}")), &for_test().0);
                assert_eq!(group, Ok(vec![Arc::new(made(number))]));
            }
            assert_eq!(decoded(&state), OPEN_LIMIT);
        }
    }

    #[test]
    fn a_relist_takes_older_versions_unless_we_have_written_since_it_began() {
        let mut state = state();
        ["restored", "written"]
            .iter()
            .for_each(|name| state.apply(Event::Apply(Decoded::Whole(machine(name, "lost", 9)))));
        state.apply(Event::Init);
        state.written(machine("written", "new", 5));
        ["restored", "written"]
            .iter()
            .for_each(|name| state.apply(Event::InitApply(Decoded::Whole(machine(name, "old", 3)))));
        state.apply(Event::InitDone);
        assert_eq!(
            ["old", "new", "lost"].map(|cluster| members(&mut state, cluster).join(" ")),
            ["restored", "written", ""]
        );
    }

    #[test]
    fn a_relist_wakes_the_readers_of_what_vanished_meanwhile() {
        let (mut state, (trigger, mut woken)) = (state(), for_test());
        state.written(machine("kept", "edge", 1));
        state.written(machine("lost", "edge", 2));
        state.group(Key::new("site", "edge"), &trigger).unwrap();
        state.apply(Event::Init);
        state.apply(Event::InitApply(Decoded::Whole(machine("kept", "edge", 1))));
        assert!(woken.try_recv().is_err());
        state.apply(Event::InitDone);
        assert!(woken.try_recv().is_ok());
        assert_eq!(members(&mut state, "edge"), ["kept"]);
    }

    #[test]
    fn a_large_cluster_stays_decoded_only_until_the_next_sweep() {
        let mut state = state();
        (0..2 * OPEN_LIMIT).for_each(|number| state.written(machine(&number.to_string(), "large", 1)));
        assert_eq!((members(&mut state, "large").len(), decoded(&state)), (2 * OPEN_LIMIT, 2 * OPEN_LIMIT));
        state.end_scan();
        (0..2 * OPEN_LIMIT).for_each(|number| state.written(machine(&format!("other-{number}"), "other", 1)));
        assert_eq!(decoded(&state), OPEN_LIMIT);
    }

    #[test]
    fn an_object_that_cannot_be_read_fails_the_group_that_its_labels_put_it_in() {
        use openshift_agent_api::foreign::assisted::Agent;
        let mut state = State::new("Agent".to_owned(), |it: &Agent| Vec::from_iter(it.label("of").map(str::to_owned)));
        let json = r#"{"metadata": {"name": "a", "namespace": "site", "labels": {"of": "env"}}, "spec": 7}"#;
        state.apply(Event::Apply(serde_json::from_str(json).unwrap()));
        let error = state.group(Key::new("site", "env"), &for_test().0).unwrap_err();
        assert!(error.to_string().starts_with("Agent a cannot be read"), "{error}");
    }
}
