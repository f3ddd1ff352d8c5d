//! The management cluster, and the watches on it.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ApiResource;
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
        let changes = watch::changes(&client, &resource, "", None);
        let crds = Arc::new(Cache::new(Endpoint { client: client.clone(), resource }, no_index));
        let (followed, swept) = (crds.clone(), crds.clone());
        keep(async move { followed.follow(changes).await }, move || swept.forget_past_readers());
        let fillings = Mutex::new(vec![crds.filled()]);
        Self { client, catalog: Catalog(crds), namespace, watch_filter, fillings, references: Mutex::default() }
    }

    /// Starts a cache. If the kind's CRD is missing, the cache says so and waits for it.
    pub fn cache<K: Kind + Resource<DynamicType = ()>>(&self, reach: Reach, index: Index<K>) -> Arc<Cache<K>> {
        let resource = ApiResource::erase::<K>(&());
        let namespace = if matches!(reach, Reach::Cluster) { "" } else { &self.namespace };
        let filtered = matches!(reach, Reach::Reconciled) && !self.watch_filter.is_empty();
        let selector = filtered.then(|| format!("{}={}", keys::WATCH_FILTER, self.watch_filter));
        let changes = watch::changes(&self.client, &resource, namespace, selector);
        let (crd, catalog) = (crd_name(&resource), Catalog(self.catalog.0.clone()));
        let cache = Arc::new(Cache::new(Endpoint { client: self.client.clone(), resource }, index));
        self.fillings.lock().push(cache.filled());
        let (followed, swept) = (cache.clone(), cache.clone());
        let follow = async move {
            catalog.0.filled().cancelled().await;
            if !catalog.has(&crd) {
                tracing::warn!("waiting for the CRD {crd}, which is not installed");
            }
            while !catalog.has(&crd) {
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
        let changes = watch::changes(&self.client, resource, &self.namespace, None);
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
