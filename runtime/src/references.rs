//! Objects that are read by name, such as Secrets. Only those in use are kept; the watch carries metadata alone.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::Event;
use parking_lot::Mutex;

use crate::waker::Readers;
use crate::watch::{Decoded, version};
use crate::write::{Endpoint, Write};
use crate::{Key, Kind, Result, Waker};

pub(crate) type Metadata = PartialObjectMeta<DynamicObject>;

pub struct References<K> {
    endpoint: Endpoint,
    entries: Mutex<HashMap<Key, Entry<K>>>,
}

struct Entry<K> {
    /// `None` until it has been read, and again after a change. `Some(None)` if it does not exist.
    known: Option<Option<Arc<K>>>,
    /// Counts changes, to tell whether one came during a read.
    changes: u64,
    listed: bool,
    readers: Readers,
}

impl<K> Entry<K> {
    fn outdate(&mut self) {
        (self.known, self.changes) = (None, self.changes + 1);
        self.readers.wake();
    }
}

impl<K: Kind> References<K> {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, entries: Mutex::default() }
    }

    pub async fn get(&self, namespace: &str, name: &str, waker: &Waker) -> Result<Option<Arc<K>>> {
        let key = Key::new(namespace, name);
        let changes = {
            let mut entries = self.entries.lock();
            let blank = || Entry { known: None, changes: 0, listed: false, readers: Readers::default() };
            let entry = entries.entry(key.clone()).or_insert_with(blank);
            entry.readers.add(waker);
            if let Some(known) = &entry.known {
                return Ok(known.clone());
            }
            entry.changes
        };
        let found = self.endpoint.get(&key).await?.map(Arc::new);
        if let Some(entry) = self.entries.lock().get_mut(&key).filter(|entry| entry.changes == changes) {
            entry.known = Some(found.clone());
        }
        Ok(found)
    }

    pub async fn write(&self, write: &Write<K>) -> Result<()> {
        let key = Key::of(write.object());
        let before = self.entries.lock().get(&key).map(|entry| entry.changes);
        let stored = self.endpoint.send(write).await;
        if let Some(entry) = self.entries.lock().get_mut(&key) {
            let undisturbed = before == Some(entry.changes);
            // A refused write also outdates the entry, since a stale copy is its usual cause. Waking the readers
            // for that would retry the write without a pause.
            (entry.known, entry.changes) = (None, entry.changes + 1);
            if let Ok(stored) = &stored {
                entry.known = undisturbed.then(|| stored.clone().map(Arc::new));
                entry.readers.wake();
            }
        }
        stored.map(drop)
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
        match event {
            Event::Init => entries.values_mut().for_each(|entry| entry.listed = false),
            Event::InitApply(object) | Event::Apply(object) => {
                let Some(entry) = entries.get_mut(&Key::of(&object)) else { return };
                entry.listed = true;
                let known = entry.known.iter().flatten().find_map(|known| version(&**known));
                if known.is_none() || known < version(&object) {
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
