//! A watched copy of every object that a simulator reads.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{CLUSTER_LABEL, Environment, World};
use crate::{
    api::unless_missing,
    json::{Json, merged},
    kinds,
};

type ByKind = HashMap<String, Arc<BTreeMap<String, Arc<Value>>>>;

#[derive(Default)]
pub(super) struct Objects {
    by_kind: Arc<ByKind>,
    /// UIDs, so that the late reply to a write cannot bring an object back.
    deleted: HashSet<String>,
}

impl Objects {
    /// Returns whether anything changed.
    fn record(&mut self, object: Value, deleted: bool) -> bool {
        let version = |object: &Value| object.text("metadata.resourceVersion").parse::<u64>().unwrap_or_default();
        let named = Arc::make_mut(Arc::make_mut(&mut self.by_kind).entry(object.kind().into()).or_default());
        let known = named.get(object.name());
        if deleted {
            self.deleted.insert(object.uid().into());
            return known.is_some_and(|known| known.uid() == object.uid()) && named.remove(object.name()).is_some();
        }
        if self.deleted.contains(object.uid()) || known.is_some_and(|known| version(known) >= version(&object)) {
            return false;
        }
        named.insert(object.name().into(), Arc::new(object));
        true
    }
}

/// A snapshot of one namespace and of the cluster-scoped objects.
pub struct View {
    pub namespace: String,
    pub environment: Arc<Environment>,
    namespaced: Arc<ByKind>,
    cluster_scoped: Arc<ByKind>,
}

impl View {
    fn named(&self, kind: &str) -> Option<&BTreeMap<String, Arc<Value>>> {
        self.namespaced.get(kind).or_else(|| self.cluster_scoped.get(kind)).map(Arc::as_ref)
    }

    pub fn all<'a>(&'a self, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.named(kind).into_iter().flat_map(BTreeMap::values).map(Arc::as_ref)
    }

    pub fn get(&self, kind: &str, name: &str) -> Option<&Value> {
        self.named(kind)?.get(name).map(Arc::as_ref)
    }

    /// The view with further objects, which the API server does not have.
    pub fn with(mut self, objects: Vec<Value>) -> Self {
        for object in objects {
            let named = Arc::make_mut(Arc::make_mut(&mut self.namespaced).entry(object.kind().into()).or_default());
            named.insert(object.name().into(), Arc::new(object));
        }
        self
    }

    /// Follows a reference that has a kind and a name.
    pub fn follow(&self, reference: &Value) -> Option<&Value> {
        self.get(reference.kind(), reference.text("name"))
    }

    pub fn owner(&self, object: &Value, kind: &str) -> Option<&Value> {
        self.get(kind, object.owner(kind)?)
    }

    pub fn cluster_of(&self, object: &Value) -> Option<&Value> {
        self.get("Cluster", object.at("spec.clusterName").as_str().or(object.label(CLUSTER_LABEL))?)
    }

    /// The start of a new object in this namespace, with `rest` merged in.
    pub fn new_object(&self, kind: &str, name: &str, rest: Value) -> Value {
        let api_version = kinds::api_version(kind, self.environment.metal3);
        merged(
            rest,
            &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": self.namespace}}),
        )
    }
}

impl World {
    pub fn view(&self, namespace: &str) -> View {
        let known = self.existing_namespace(namespace);
        View {
            namespace: namespace.into(),
            environment: self.environment.clone(),
            namespaced: known.map(|known| known.objects.lock().by_kind.clone()).unwrap_or_default(),
            cluster_scoped: self.cluster_scoped.lock().by_kind.clone(),
        }
    }

    pub(crate) fn record(self: &Arc<Self>, mut object: Value, deleted: bool) {
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        if !object.namespace().is_empty() {
            let namespace = self.namespace(object.namespace());
            if kinds::PROVIDERS.contains(&object.kind()) {
                let messages = object.items("status.conditions").iter().map(|it| it.text("message").to_owned());
                let mut state = namespace.state.lock();
                state.provider_conditions.extend(messages);
                if object.condition("Ready").has("status") && !object.is("Ready") && object.message("Ready").is_empty()
                {
                    state.unexplained_waits.push(format!("{} {}", object.name(), object.reason("Ready")));
                }
            } else if let Some(name) = object.at("spec.imageSetRef.name").as_str() {
                namespace.state.lock().image_sets_used.insert(name.into());
                self.image_set_users.lock().entry(name.into()).or_default().insert(object.namespace().into());
            }
            if namespace.objects.lock().record(object, deleted) {
                namespace.wake.notify_one();
            }
            return;
        }
        let name = object.name().to_owned();
        self.cluster_scoped.lock().record(object, deleted);
        let users = self.image_set_users.lock().get(&name).cloned().unwrap_or_default();
        users.iter().filter_map(|user| self.existing_namespace(user)).for_each(|user| user.wake.notify_one());
    }

    async fn relist(self: &Arc<Self>, kind: &str) -> crate::api::ApiResult<String> {
        let namespaces: Vec<_> = self.namespaces.lock().keys().cloned().collect();
        let known: Vec<_> = namespaces.iter().map(|namespace| self.view(namespace)).collect();
        let (objects, version) = self.api.list_with_version(kind, "").await?;
        let present: HashSet<_> = objects.iter().map(Json::uid).collect();
        for gone in known.iter().flat_map(|view| view.all(kind)).filter(|object| !present.contains(object.uid())) {
            self.record(gone.clone(), true);
        }
        objects.into_iter().for_each(|object| self.record(object, false));
        Ok(version)
    }

    async fn watch(self: &Arc<Self>, kind: &str, version: &str) -> Result<()> {
        let path = format!("{}?watch=true&resourceVersion={version}", self.api.path(kind, "", ""));
        let mut response = self.api.request(reqwest::Method::GET, &path).send().await?.error_for_status()?;
        let mut pending = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            pending.extend_from_slice(&chunk);
            let mut events = serde_json::Deserializer::from_slice(&pending).into_iter::<Value>();
            while let Some(Ok(mut event)) = events.next() {
                ensure!(event["type"] != "ERROR", "{}", event.text("object.message"));
                self.record(event["object"].take(), event["type"] == "DELETED");
            }
            let consumed = events.byte_offset();
            pending.drain(..consumed);
        }
        Ok(())
    }
}

pub(super) async fn start_watches(world: &Arc<World>) -> Result<()> {
    let listed = futures::future::join_all(kinds::all().into_iter().map(|kind| async move {
        // The providers' kinds are missing from a lab without providers.
        (kind, unless_missing(world.relist(kind).await))
    }));
    for (kind, version) in listed.await {
        let Some(mut version) = version? else { continue };
        let world = world.clone();
        tokio::spawn(async move {
            loop {
                if let Err(error) = world.watch(kind, &version).await {
                    tracing::debug!("watching {kind}: {error:#}");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                version = world.relist(kind).await.unwrap_or(version);
            }
        });
    }
    Ok(())
}
