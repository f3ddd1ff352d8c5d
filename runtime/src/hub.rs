//! The management cluster, and the watches on it.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ApiResource;
use kube::runtime::watcher::{Config, Event};
use kube::{Client, Resource};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::cache::crds::{Crds, crd_name};
use crate::cache::lazy::{LazyCache, Metadata};
use crate::cache::watch::{self, Decoded};
use crate::cache::watch_status::WatchStatus;
use crate::cache::{Cache, Index, no_index};
use crate::manifests::Manifests;
use crate::process::flags::Flags;
use crate::shard::Shard;
use crate::write::Endpoint;
use crate::{Key, Kind, Result};

const SWEEP_PERIOD: Duration = Duration::from_secs(60);

/// Which objects of a kind a cache holds.
pub enum WatchScope {
    /// Those in the manager's namespaces.
    Namespace,
    /// Those of them that pass `--watch-filter`: the ones that the manager reconciles.
    Reconciled,
    /// All of them, whatever the manager's namespace.
    Cluster,
    /// The objects of one name in any namespace, of a kind that Kubernetes itself serves.
    Named(&'static str),
}

pub struct Hub {
    pub client: Client,
    pub crds: Crds,
    pub(crate) manifests: Manifests,
    namespace: String,
    shard: Option<Shard>,
    watch_filter: String,
    /// One for each cache, cancelled when it has filled.
    fillings: Mutex<Vec<CancellationToken>>,
    watches: Mutex<Vec<Arc<WatchStatus>>>,
    lazy_cache: Mutex<HashMap<(TypeId, ApiResource), Arc<dyn Any + Send + Sync>>>,
}

impl Hub {
    pub(crate) fn new(client: Client, flags: &Flags) -> Self {
        let resource = ApiResource::erase::<CustomResourceDefinition>(&());
        // CRDs are large, and a list that is a moment old does no harm here, so the API server's cache may answer.
        let status = Arc::new(WatchStatus::default());
        let changes = watch::changes(&client, &resource, "", Config::default().any_semantic(), status.clone());
        let crds = Arc::new(Cache::new(Endpoint { client: client.clone(), resource }, no_index, status.clone()));
        let (followed, swept) = (crds.clone(), crds.clone());
        follow_and_sweep(async move { followed.follow(changes).await }, move || swept.forget_past_readers());
        let fillings = Mutex::new(vec![crds.filled()]);
        Self {
            client,
            crds: Crds(crds),
            manifests: Manifests::default(),
            namespace: flags.namespace.clone(),
            shard: flags.shard,
            watch_filter: flags.watch_filter.clone(),
            fillings,
            watches: Mutex::new(vec![status]),
            lazy_cache: Mutex::default(),
        }
    }

    /// True if [`WatchScope::Reconciled`] leaves out objects that [`WatchScope::Namespace`] has.
    pub fn has_watch_filter(&self) -> bool {
        !self.watch_filter.is_empty()
    }

    /// True if other managers may have other clusters of this management cluster.
    pub fn is_shard(&self) -> bool {
        self.has_watch_filter() || !self.namespace.is_empty() || self.shard.is_some()
    }

    /// Starts a cache. If the kind's CRD is missing, the cache says so and waits for it.
    pub fn cache<K: Kind + Resource<DynamicType = ()>>(&self, scope: WatchScope, index: Index<K>) -> Arc<Cache<K>> {
        self.start_cache(scope, index, None, |_| {})
    }

    /// The same for a kind that the manager never writes. What `trim` removes takes no memory, and wakes no reconcile.
    pub fn trimmed_cache<K>(&self, scope: WatchScope, index: Index<K>, trim: fn(&mut K)) -> Arc<Cache<K>>
    where
        K: Kind + Resource<DynamicType = ()>,
    {
        self.start_cache(scope, index, None, trim)
    }

    /// The same for a kind of a program that need not be installed. While the CRD `sign` is missing, the cache is
    /// empty and nothing waits for it.
    pub fn optional_cache<K>(&self, sign: &'static str, scope: WatchScope, index: Index<K>) -> Arc<Cache<K>>
    where
        K: Kind + Resource<DynamicType = ()>,
    {
        self.start_cache(scope, index, Some(sign), |_| {})
    }

    fn start_cache<K>(
        &self,
        scope: WatchScope,
        index: Index<K>,
        sign: Option<&'static str>,
        trim: fn(&mut K),
    ) -> Arc<Cache<K>>
    where
        K: Kind + Resource<DynamicType = ()>,
    {
        let resource = ApiResource::erase::<K>(&());
        let (namespace, config) = match scope {
            WatchScope::Reconciled if !self.watch_filter.is_empty() => (
                self.namespace.as_str(),
                Config::default().labels(&format!("{}={}", keys::WATCH_FILTER, self.watch_filter)),
            ),
            WatchScope::Reconciled | WatchScope::Namespace => (self.namespace.as_str(), Config::default()),
            WatchScope::Cluster => ("", Config::default()),
            WatchScope::Named(name) => ("", Config::default().fields(&format!("metadata.name={name}"))),
        };
        let is_built_in = resource.group.is_empty() || matches!(scope, WatchScope::Named(_));
        let status = self.new_watch();
        let shard = self.shard.filter(|_| matches!(scope, WatchScope::Reconciled | WatchScope::Namespace));
        // No selector can ask for a share of the namespaces.
        let changes = watch::changes(&self.client, &resource, namespace, config, status.clone())
            .filter(move |event| std::future::ready(shard.is_none_or(|shard| concerns::<K>(shard, event))))
            .map(move |mut event| {
                if let Event::InitApply(Decoded::Whole(object)) | Event::Apply(Decoded::Whole(object)) = &mut event {
                    trim(object);
                }
                event
            });
        let (crd, crds) = (crd_name(&resource), self.crds.clone());
        let (cache, signs) =
            (Cache::new(Endpoint { client: self.client.clone(), resource }, index, status.clone()), crds.clone());
        let cache = Arc::new(match sign {
            Some(sign) => cache.optional(move || signs.has(sign)),
            None => cache,
        });
        let awaited = cache.filled().child_token();
        self.fillings.lock().push(awaited.clone());
        let (followed, swept) = (cache.clone(), cache.clone());
        let follow = async move {
            crds.0.filled().cancelled().await;
            let is_missing = || !is_built_in && !crds.has(&crd);
            let is_expected = || sign.is_none_or(|sign| crds.has(sign));
            if !is_expected() {
                awaited.cancel();
            }
            while is_missing() {
                if is_expected() && status.failure().is_none() {
                    status.fail(&format!("waiting for the CRD {crd}, which is not installed"));
                }
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
            followed.follow(changes).await;
        };
        follow_and_sweep(follow, move || swept.forget_past_readers());
        cache
    }

    /// The by-name reader of a kind. Its watch starts on first use, so a kind that no cluster uses need not exist.
    pub fn lazy_cache_at<K: Kind>(&self, resource: &ApiResource) -> Arc<LazyCache<K>> {
        let mut started = self.lazy_cache.lock();
        let key = (TypeId::of::<K>(), resource.clone());
        if let Some(known) = started.get(&key).and_then(|known| known.clone().downcast().ok()) {
            return known;
        }
        let lazy_cache = Arc::new(LazyCache::new(Endpoint { client: self.client.clone(), resource: resource.clone() }));
        // Infrastructure objects are small and change often. Other people's Secrets and ConfigMaps need not reach us.
        match resource.group.is_empty() {
            true => self.follow_lazily(resource, &lazy_cache, |_: Metadata| None),
            false => self.follow_lazily(resource, &lazy_cache, Some),
        }
        started.insert(key, lazy_cache.clone());
        lazy_cache
    }

    fn follow_lazily<K: Kind, W: Kind>(
        &self,
        resource: &ApiResource,
        cache: &Arc<LazyCache<K>>,
        whole: fn(W) -> Option<K>,
    ) {
        let changes = watch::changes(&self.client, resource, &self.namespace, Config::default(), self.new_watch());
        let (followed, swept) = (cache.clone(), cache.clone());
        follow_and_sweep(async move { followed.follow(changes, whole).await }, move || swept.forget_past_readers());
    }

    pub fn lazy_cache<K: Kind + Resource<DynamicType = ()>>(&self) -> Arc<LazyCache<K>> {
        self.lazy_cache_at(&ApiResource::erase::<K>(&()))
    }

    /// Reads one object once, in any namespace.
    pub async fn get<K: Kind + Resource<DynamicType = ()>>(&self, namespace: &str, name: &str) -> Result<Option<K>> {
        let endpoint = Endpoint { client: self.client.clone(), resource: ApiResource::erase::<K>(&()) };
        endpoint.get(&Key::new(namespace, name)).await
    }

    fn new_watch(&self) -> Arc<WatchStatus> {
        let status = Arc::new(WatchStatus::default());
        self.watches.lock().push(status.clone());
        status
    }

    pub(crate) fn failing_watch(&self) -> Option<String> {
        self.watches.lock().iter().find_map(|watch| watch.failure())
    }

    /// Why a cache has long stopped following the API server.
    pub(crate) fn frozen_cache(&self) -> Option<String> {
        self.watches.lock().iter().find_map(|watch| watch.frozen())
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
fn follow_and_sweep(follow: impl Future<Output = ()> + Send + 'static, sweep: impl Fn() + Send + 'static) {
    tokio::spawn(follow);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(SWEEP_PERIOD).await;
            sweep();
        }
    });
}

fn concerns<K: Kind>(shard: Shard, event: &Event<Decoded<K>>) -> bool {
    match event {
        Event::InitApply(object) | Event::Apply(object) | Event::Delete(object) => shard.has(object.namespace()),
        Event::Init | Event::InitDone => true,
    }
}
