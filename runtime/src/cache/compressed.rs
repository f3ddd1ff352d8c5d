//! An object that can be put away as compressed JSON while nobody reads it.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Key, Result};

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

fn drain(mut stream: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).map(|_| bytes)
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
        let unpack = |bytes: &[u8]| std::io::Result::Ok(serde_json::from_slice(&drain(DeflateDecoder::new(bytes))?)?);
        let object = match self.open.take() {
            Some(object) => object,
            None => unpack(self.bytes.as_deref().unwrap_or_default())
                .map(Arc::new)
                .map_err(|_| Error::new("a cached object cannot be unpacked"))?,
        };
        Ok(self.open.insert(object).clone())
    }

    /// One that cannot be packed stays open.
    pub fn close(&mut self) {
        let pack =
            |object: &K| drain(DeflateEncoder::new(&*serde_json::to_vec(object).ok()?, Compression::fast())).ok();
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
