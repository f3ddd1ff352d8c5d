//! The ConfigMaps with install manifests. One control plane may name 32 MiB of them, so each is examined once as it
//! is read, and only the findings stay in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use openshift_agent_api::check::installable::manifests;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::cache::lazy::LazyCache;
use crate::hub::Hub;
use crate::{Error, Key, Result, Trigger};

/// Larger sets of manifests are in memory one at a time.
const SMALL_SET: usize = 1 << 20;
const MOST_FINGERPRINTS: usize = 50_000;

/// By file name.
pub type Files = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, Resource)]
#[resource(inherit = ConfigMap)]
#[serde(from = "Received")]
pub struct ManifestsConfigMap {
    pub metadata: ObjectMeta,
    pub findings: Findings,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Findings {
    pub bytes: usize,
    /// Every file's name, with what the installer would refuse it for.
    pub faults: BTreeMap<String, Option<String>>,
    /// The text of each file that [`manifests::is_read_by_planners`].
    pub kept_files: Vec<String>,
    hash: String,
}

/// From the API server, or from the cache's compressed copy.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Received {
    metadata: ObjectMeta,
    findings: Option<Findings>,
    #[serde(default)]
    data: Files,
    #[serde(default)]
    binary_data: BTreeMap<String, ByteString>,
}

impl From<Received> for ManifestsConfigMap {
    fn from(Received { metadata, findings, data, binary_data }: Received) -> Self {
        let examine = || Findings {
            bytes: size(Some(&data), Some(&binary_data)),
            faults: manifests::faults(&data),
            kept_files: data.values().filter(|text| manifests::is_read_by_planners(text)).cloned().collect(),
            hash: hash_of_files(&data),
        };
        Self { metadata, findings: findings.unwrap_or_else(examine) }
    }
}

/// Of a ConfigMap's keys and values, in bytes.
pub fn size(data: Option<&Files>, binary_data: Option<&BTreeMap<String, ByteString>>) -> usize {
    let texts = data.into_iter().flatten().map(|(key, text)| key.len() + text.len());
    texts.chain(binary_data.into_iter().flatten().map(|(key, bytes)| key.len() + bytes.0.len())).sum()
}

fn hash<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let add = |hash: Sha256, text: &str| hash.chain_update(text.len().to_le_bytes()).chain_update(text);
    hex::encode(texts.into_iter().fold(Sha256::new(), add).finalize())
}

fn hash_of_files(files: &Files) -> String {
    hash(files.iter().flat_map(|(name, text)| [name.as_str(), text]))
}

#[derive(Default)]
pub(crate) struct Manifests {
    config_maps: OnceLock<Arc<LazyCache<ManifestsConfigMap>>>,
    /// By the hash of all that they were made from.
    fingerprints: Mutex<HashMap<String, Fingerprints>>,
    large_set: tokio::sync::Mutex<()>,
}

/// Its watch starts with the first cluster that has manifests.
pub fn config_maps(hub: &Hub) -> &LazyCache<ManifestsConfigMap> {
    hub.manifests.config_maps.get_or_init(|| hub.lazy_cache())
}

pub async fn get(hub: &Hub, namespace: &str, name: &str, trigger: &Trigger) -> Result<Option<Arc<ManifestsConfigMap>>> {
    config_maps(hub).get(namespace, name, trigger).await
}

/// For a ConfigMap that has been written, or found changed, ahead of the watch.
pub fn outdate(hub: &Hub, config_map: &impl Meta) {
    hub.manifests.config_maps.get().inspect(|cache| cache.outdate(&Key::of(config_map)));
}

/// Asks the API server. It fails unless they are the very files that were examined.
pub async fn files(hub: &Hub, examined: &ManifestsConfigMap) -> Result<Files> {
    let live = hub.get::<ConfigMap>(examined.namespace(), examined.name()).await?;
    live.map(|map| map.data.unwrap_or_default())
        .filter(|files| hash_of_files(files) == examined.findings.hash)
        .ok_or_else(|| {
            outdate(hub, examined);
            Error::stale(format!("ConfigMap {} has changed since it was read", examined.name()))
        })
}

/// Calls `take` with the files of each ConfigMap, by its name, unless the answer is known. `question` must hold all
/// else that the answer depends on.
pub async fn fingerprints(
    hub: &Hub,
    question: &str,
    all: &[Arc<ManifestsConfigMap>],
    take: impl FnOnce(BTreeMap<&str, Files>) -> Fingerprints,
) -> Result<Fingerprints> {
    let key = hash(all.iter().flat_map(|map| [map.name(), &map.findings.hash]).chain([question]));
    let known = || hub.manifests.fingerprints.lock().get(&key).cloned();
    let is_large = all.iter().map(|map| map.findings.bytes).sum::<usize>() > SMALL_SET;
    let _turn = if is_large && known().is_none() { Some(hub.manifests.large_set.lock().await) } else { None };
    // Another cluster with the same files may have had its turn meanwhile.
    if let Some(known) = known() {
        return Ok(known);
    }
    let mut contents = BTreeMap::new();
    for map in all {
        contents.insert(map.name(), files(hub, map).await?);
    }
    let (answer, mut known) = (take(contents), hub.manifests.fingerprints.lock());
    if known.len() >= MOST_FINGERPRINTS {
        known.clear();
    }
    known.insert(key, answer.clone());
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_the_findings_are_kept_and_they_survive_the_cache() {
        let pool = "kind: MachineConfigPool";
        let data = json!({"pool.yaml": pool, "large.yaml": format!("a: {}", "b".repeat(100_000)), "notes.txt": "c"});
        let map: ManifestsConfigMap = serde_json::from_value(json!({"metadata": {}, "data": data})).unwrap();
        let faulty = map.findings.faults.iter().filter_map(|(name, fault)| fault.as_ref().map(|_| name));
        assert_eq!(Vec::from_iter(faulty), ["notes.txt"]);
        assert_eq!((map.findings.kept_files.as_slice(), map.findings.bytes), (&[pool.to_owned()][..], 100_055));
        let kept = serde_json::to_string(&map).unwrap();
        assert!(kept.len() < 1000, "{kept}");
        assert_eq!(serde_json::from_str::<ManifestsConfigMap>(&kept).unwrap(), map);
    }

    #[test]
    fn text_that_moves_from_a_name_into_its_file_is_an_edit() {
        let of = |name: &str, text: &str| hash_of_files(&[(name.to_owned(), text.to_owned())].into());
        assert_ne!(of("ab", "c"), of("a", "bc"));
    }
}
