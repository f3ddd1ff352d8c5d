//! An object that can be put away as compressed JSON while nobody reads it.

use std::collections::VecDeque;
use std::sync::Arc;

// Not through flate2, whose back end changes with the features of other crates.
use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Key, Result};

const FASTEST: u8 = 1;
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

    pub fn open(&mut self) -> Result<Arc<K>> {
        let unpack = |bytes: &[u8]| serde_json::from_slice(&decompress_to_vec(bytes).ok()?).ok();
        let object = match self.open.take() {
            Some(object) => object,
            None => unpack(self.bytes.as_deref().unwrap_or_default())
                .map(Arc::new)
                .ok_or_else(|| Error::new("a cached object cannot be unpacked"))?,
        };
        Ok(self.open.insert(object).clone())
    }

    /// One that cannot be packed stays open.
    pub fn close(&mut self) {
        let pack = |object: &K| Some(compress_to_vec(&serde_json::to_vec(object).ok()?, FASTEST));
        // A copy of the exact size, since shrinking in place leaves gaps in the heap.
        self.bytes = self.bytes.take().or_else(|| Some(pack(self.open.as_ref()?)?.as_slice().into()));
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
        for _ in 0..2 {
            compressed.close();
            assert!(!compressed.is_open());
            assert_eq!(*compressed.open().unwrap(), object);
        }
    }
}
