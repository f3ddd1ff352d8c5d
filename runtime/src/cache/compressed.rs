//! An object that can be put away as compressed JSON while nobody reads it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
// Not through flate2, whose back end changes with the features of other crates.
use zlib_rs::{Deflate, DeflateFlush, Inflate, InflateFlush, Status, compress_bound};

use crate::{Error, Key, Result};

/// The fastest that fits its codes to the text, which saves a quarter of a Secret's base64.
const LEVEL: i32 = 2;
const WINDOW_BITS: u8 = 15;
/// Half of the window, so that it stays in reach.
const DICTIONARY_LIMIT: usize = 16 << 10;
/// So many objects of a kind stay open. Most of a large fleet is settled, and is read once in ten minutes.
pub(crate) const OPEN_LIMIT: usize = 256;

/// The objects of one kind that are open, oldest first.
#[derive(Default)]
pub(crate) struct Opened(VecDeque<Key>);

impl Opened {
    /// Returns the one to close in its place.
    pub fn add(&mut self, key: Key) -> Option<Key> {
        self.0.push_back(key);
        if self.0.len() > OPEN_LIMIT { self.0.pop_front() } else { None }
    }
}

thread_local! {
    // Their states are large, aligned blocks. A new one for each object leaves gaps in the heap, of gigabytes in a fleet.
    static DEFLATE: RefCell<Deflate> = RefCell::new(Deflate::new(LEVEL, false, WINDOW_BITS));
    static INFLATE: RefCell<Inflate> = RefCell::new(Inflate::new(false, WINDOW_BITS));
}

/// The first object of a kind to be packed. A fleet's objects are much alike, so the others keep only how they differ.
#[derive(Default)]
pub(crate) struct Dictionary(OnceLock<Box<[u8]>>);

impl Dictionary {
    /// The result begins with the length of `json`.
    fn pack(&self, json: &[u8]) -> Option<Box<[u8]>> {
        let dictionary = self.0.get_or_init(|| json.iter().copied().take(DICTIONARY_LIMIT).collect());
        let mut packed = vec![0; compress_bound(json.len())];
        let size = DEFLATE.with_borrow_mut(|deflate| {
            deflate.reset();
            deflate.set_dictionary(dictionary).ok()?;
            let status = deflate.compress(json, &mut packed, DeflateFlush::Finish).ok()?;
            usize::try_from(deflate.total_out()).ok().filter(|_| status == Status::StreamEnd)
        })?;
        // A copy of the exact size, since shrinking in place leaves gaps in the heap.
        Some([&json.len().to_ne_bytes(), packed.get(..size)?].concat().into())
    }

    fn unpack(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let (length, packed) = bytes.split_first_chunk()?;
        let mut json = vec![0; usize::from_ne_bytes(*length)];
        let status = INFLATE.with_borrow_mut(|inflate| {
            inflate.reset(false);
            inflate.set_dictionary(self.0.get()?).ok()?;
            inflate.decompress(packed, &mut json, InflateFlush::Finish).ok()
        })?;
        (status == Status::StreamEnd).then_some(json)
    }
}

/// At least one of the two is set. Keeping both makes it free to close an object that has not changed.
pub(crate) struct Compressed<K> {
    open: Option<Arc<K>>,
    bytes: Option<Box<[u8]>>,
}

impl<K: Serialize + DeserializeOwned> Compressed<K> {
    /// It starts out open.
    pub fn new(object: impl Into<Arc<K>>) -> Self {
        Self { open: Some(object.into()), bytes: None }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn open(&mut self, dictionary: &Dictionary) -> Result<Arc<K>> {
        let unpack = |bytes: &[u8]| serde_json::from_slice(&dictionary.unpack(bytes)?).ok();
        let object = match self.open.take() {
            Some(object) => object,
            None => unpack(self.bytes.as_deref().unwrap_or_default())
                .map(Arc::new)
                .ok_or_else(|| Error::new("a cached object cannot be unpacked"))?,
        };
        Ok(self.open.insert(object).clone())
    }

    /// One that cannot be packed stays open.
    pub fn close(&mut self, dictionary: &Dictionary) {
        self.bytes = self.bytes.take().or_else(|| dictionary.pack(&serde_json::to_vec(self.open.as_ref()?).ok()?));
        self.open.take_if(|_| self.bytes.is_some());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
    use serde_json::json;

    #[test]
    fn an_object_opens_as_it_was_closed() {
        let metadata = json!({"name": "é", "resourceVersion": "7", "annotations": {"empty": ""}, "finalizers": []});
        let spec = json!({"distributionVersion": "4.20.0", "machineTemplate": {}, "rollout": {}, "installRetries": 0});
        let object: OpenshiftAssistedControlPlane =
            serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": {}})).unwrap();
        let mut compressed = Compressed::<OpenshiftAssistedControlPlane>::new(object.clone());
        let dictionary = Dictionary::default();
        for _ in 0..2 {
            compressed.close(&dictionary);
            assert!(!compressed.is_open());
            assert_eq!(*compressed.open(&dictionary).unwrap(), object);
        }
    }

    #[test]
    fn any_text_unpacks_as_it_was_whichever_came_first() {
        let mut random = fastrand::Rng::with_seed(1);
        let texts = [1, 100, DICTIONARY_LIMIT, 100_000].map(|size| Vec::from_iter((0..size).map(|_| random.u8(..))));
        for first in &texts {
            let dictionary = Dictionary::default();
            for text in [first].into_iter().chain(&texts) {
                assert_eq!(dictionary.unpack(&dictionary.pack(text).unwrap()).as_ref(), Some(text));
            }
        }
    }

    #[test]
    fn an_object_like_the_first_keeps_little_but_its_difference() {
        let (mut random, dictionary) = (fastrand::Rng::with_seed(1), Dictionary::default());
        let shared = String::from_iter((0..4000).map(|_| random.alphanumeric()));
        let sizes =
            ["first", "second"].map(|name| dictionary.pack(format!("{name}{shared}").as_bytes()).unwrap().len());
        assert!(sizes[1] < 100, "{sizes:?}");
    }
}
