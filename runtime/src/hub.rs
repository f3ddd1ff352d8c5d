//! The management cluster, and the watches on it.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ApiResource;
use kube::runtime::watcher::Config;
use kube::{Client, Resource};
use openshift_agent_api::keys;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::cache::{Cache, Index, no_index};
use crate::catalog::{Catalog, crd_name};
use crate::references::References;
use crate::write::Endpoint;
use crate::{Key, Kind, Result, watch};

const SWEEP_PERIOD: Duration = Duration::from_secs(60);

/// Which objects of a kind a cache holds.
pub enum Reach {
    /// Those in the manager's namespace, or in all.
    Namespace,
    /// Those of them that pass `--watch-filter`: the ones that the manager reconciles.
    Reconciled,
    /// A kind without namespaces.
    Cluster,
    /// The objects of one name in any namespace, of a kind that Kubernetes itself serves.
    Named(&'static str),
}

pub struct Hub {
    pub client: Client,
    pub catalog: Catalog,
    namespace: String,
    watch_filter: String,
    /// One for each cache, cancelled when it has filled.
    fillings: Mutex<Vec<CancellationToken>>,
    references: Mutex<HashMap<(TypeId, ApiResource), Arc<dyn Any + Send + Sync>>>,
}

impl Hub {
    pub(crate) fn new(client: Client, namespace: String, watch_filter: String) -> Self {
        let resource = ApiResource::erase::<CustomResourceDefinition>(&());
        // CRDs are large, and a list that is a moment old does no harm here, so the API server's cache may answer.
        let changes = watch::changes(&client, &resource, "", Config::default().any_semantic());
        let crds = Arc::new(Cache::new(Endpoint { client: client.clone(), resource }, no_index));
        let (followed, swept) = (crds.clone(), crds.clone());
        keep(async move { followed.follow(changes).await }, move || swept.forget_past_readers());
        let fillings = Mutex::new(vec![crds.filled()]);
        Self { client, catalog: Catalog(crds), namespace, watch_filter, fillings, references: Mutex::default() }
    }

    /// True if [`Reach::Reconciled`] leaves out objects that [`Reach::Namespace`] has.
    pub fn has_watch_filter(&self) -> bool {
        !self.watch_filter.is_empty()
    }

    /// Starts a cache. If the kind's CRD is missing, the cache says so and waits for it.
    pub fn cache<K: Kind + Resource<DynamicType = ()>>(&self, reach: Reach, index: Index<K>) -> Arc<Cache<K>> {
        self.start_cache(reach, index, None)
    }

    /// The same for a kind of a program that need not be installed. While the CRD `sign` is missing, the cache is
    /// empty and nothing waits for it.
    pub fn optional_cache<K>(&self, sign: &'static str, reach: Reach, index: Index<K>) -> Arc<Cache<K>>
    where
        K: Kind + Resource<DynamicType = ()>,
    {
        self.start_cache(reach, index, Some(sign))
    }

    fn start_cache<K>(&self, reach: Reach, index: Index<K>, sign: Option<&'static str>) -> Arc<Cache<K>>
    where
        K: Kind + Resource<DynamicType = ()>,
    {
        let resource = ApiResource::erase::<K>(&());
        let (namespace, config) = match reach {
            Reach::Reconciled if !self.watch_filter.is_empty() => (
                self.namespace.as_str(),
                Config::default().labels(&format!("{}={}", keys::WATCH_FILTER, self.watch_filter)),
            ),
            Reach::Reconciled | Reach::Namespace => (self.namespace.as_str(), Config::default()),
            Reach::Cluster => ("", Config::default()),
            Reach::Named(name) => ("", Config::default().fields(&format!("metadata.name={name}"))),
        };
        let changes = watch::changes(&self.client, &resource, namespace, config);
        let (crd, catalog) = (crd_name(&resource), self.catalog.clone());
        let (cache, signs) = (Cache::new(Endpoint { client: self.client.clone(), resource }, index), catalog.clone());
        let cache = Arc::new(match sign {
            Some(sign) => cache.optional(move || signs.has(sign)),
            None => cache,
        });
        let awaited = cache.filled().child_token();
        self.fillings.lock().push(awaited.clone());
        let (followed, swept) = (cache.clone(), cache.clone());
        let follow = async move {
            catalog.0.filled().cancelled().await;
            let is_missing = || !matches!(reach, Reach::Named(_)) && !catalog.has(&crd);
            if sign.is_some_and(|sign| !catalog.has(sign)) {
                awaited.cancel();
            } else if is_missing() {
                tracing::warn!("waiting for the CRD {crd}, which is not installed");
            }
            while is_missing() {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
            followed.follow(changes).await;
        };
        keep(follow, move || swept.forget_past_readers());
        cache
    }

    /// The by-name reader of a kind. Its watch starts on first use, so a kind that no cluster uses need not exist.
    pub fn references_at<K: Kind>(&self, resource: &ApiResource) -> Arc<References<K>> {
        let mut started = self.references.lock();
        let key = (TypeId::of::<K>(), resource.clone());
        if let Some(known) = started.get(&key).and_then(|known| known.clone().downcast().ok()) {
            return known;
        }
        let references =
            Arc::new(References::new(Endpoint { client: self.client.clone(), resource: resource.clone() }));
        let changes = watch::changes(&self.client, resource, &self.namespace, Config::default());
        let (followed, swept) = (references.clone(), references.clone());
        keep(async move { followed.follow(changes).await }, move || swept.forget_past_readers());
        started.insert(key, references.clone());
        references
    }

    pub fn references<K: Kind + Resource<DynamicType = ()>>(&self) -> Arc<References<K>> {
        self.references_at(&ApiResource::erase::<K>(&()))
    }

    /// Reads one object once, in any namespace.
    pub async fn get<K: Kind + Resource<DynamicType = ()>>(&self, namespace: &str, name: &str) -> Result<Option<K>> {
        let endpoint = Endpoint { client: self.client.clone(), resource: ApiResource::erase::<K>(&()) };
        endpoint.get(&Key::new(namespace, name)).await
    }

    /// Waits until every cache holds a full list. An unfilled cache would look like an empty fleet.
    pub(crate) async fn filled(&self) {
        let fillings = self.fillings.lock().clone();
        for filling in fillings {
            filling.cancelled().await;
        }
    }
}

/// Runs a watch, and now and then drops the interests of reconciles that are over.
fn keep(follow: impl Future<Output = ()> + Send + 'static, sweep: impl Fn() + Send + 'static) {
    tokio::spawn(follow);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(SWEEP_PERIOD).await;
            sweep();
        }
    });
}
