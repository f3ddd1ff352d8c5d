//! The connection to the management cluster, and the objects that the commands read and change there.

pub mod change;
pub mod class;
pub mod gitops;
pub mod kinds;
mod kubeconfig;
pub mod manifest;
pub mod watches;

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::NamespaceResourceScope;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::error::DiscoveryError;
use kube::{Api, Client, Resource};
use openshift_agent_api::check::text::causes;
use openshift_agent_api::control_plane;
use openshift_agent_connect::kubernetes;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::arguments::Global;
use crate::hub::kinds::{Cluster, Reference};
use crate::hub::manifest::Manifest;

/// How long the API server may stay silent. Watches are renewed sooner than that.
pub const READ_TIMEOUT: Duration = Duration::from_secs(30);

pub trait Kind: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned {}
impl<K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned> Kind for K {}

pub struct Hub {
    pub client: Client,
    pub namespace: String,
    pub address: String,
    /// The kinds of each API group that has been asked for, each at its most stable version.
    groups: Mutex<HashMap<String, Vec<ApiResource>>>,
}

pub fn explain(error: &anyhow::Error) -> String {
    causes(error.as_ref())
}

impl Hub {
    pub async fn connect(global: &Global) -> Result<Self> {
        let mut config = kubeconfig::config(global).context("no usable kubeconfig. Set --kubeconfig or KUBECONFIG")?;
        (config.connect_timeout, config.read_timeout) = (Some(READ_TIMEOUT / 3), Some(READ_TIMEOUT));
        let namespace = global.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        let address = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = kubernetes::client(&config)
            .map_err(anyhow::Error::from_boxed)
            .context("the kubeconfig cannot be used")?
            .build();
        client.apiserver_version().await.with_context(|| format!("cannot use the management cluster at {address}"))?;
        Ok(Self { client, namespace, address, groups: Mutex::default() })
    }

    /// `None` stands for all namespaces.
    pub fn scope(&self, global: &Global) -> Option<&str> {
        (!global.all_namespaces).then_some(&self.namespace)
    }

    pub fn api<K: Kind>(&self, namespace: Option<&str>) -> Api<K> {
        let client = self.client.clone();
        namespace.map_or_else(|| Api::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace))
    }

    pub fn dynamic(&self, resource: &ApiResource, namespace: Option<&str>) -> Api<DynamicObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }

    pub async fn list<K: Kind>(&self, namespace: Option<&str>) -> Result<Vec<K>> {
        let listed = self.api::<K>(namespace).list(&ListParams::default()).await;
        Ok(listed.with_context(|| format!("cannot list {}", K::plural(&())))?.items)
    }

    pub async fn get<K: Kind>(&self, namespace: &str, name: &str) -> Result<Option<K>> {
        let read = self.api::<K>(Some(namespace)).get_opt(name).await;
        read.with_context(|| format!("cannot read {} {name}", K::kind(&())))
    }

    /// `None` if the management cluster has no such kind.
    pub async fn resource(&self, group: &str, kind: &str) -> Result<Option<ApiResource>> {
        let mut groups = self.groups.lock().await;
        if !groups.contains_key(group) {
            let resources = match kube::discovery::group(&self.client, group).await {
                Ok(found) => found.resources_by_stability().into_iter().map(|(resource, _)| resource).collect(),
                Err(kube::Error::Discovery(DiscoveryError::MissingApiGroup(_))) => Vec::new(),
                Err(error) => return Err(error).context("cannot list the API groups"),
            };
            groups.insert(group.to_owned(), resources);
        }
        Ok(groups.get(group).into_iter().flatten().find(|resource| resource.kind == kind).cloned())
    }

    /// All objects of a kind, whole.
    pub async fn manifests(&self, resource: &ApiResource, namespace: Option<&str>) -> Result<Vec<Manifest>> {
        let listed = self.dynamic(resource, namespace).list(&ListParams::default()).await;
        let objects = listed.with_context(|| format!("cannot list {}", resource.plural))?.items;
        objects.iter().map(|object| Manifest::new(resource, object)).collect()
    }

    /// The whole object that a reference names. By default it is in the command's namespace.
    pub async fn manifest(&self, reference: &Reference) -> Result<Manifest> {
        self.manifest_if_any(reference)
            .await?
            .with_context(|| format!("{} {} does not exist", reference.kind, reference.name))
    }

    pub async fn manifest_if_any(&self, reference: &Reference) -> Result<Option<Manifest>> {
        let Reference { api_group, kind, name, namespace } = reference;
        let unknown = || format!("the management cluster has no kind {kind}. Run doctor");
        let resource = self.resource(api_group, kind).await?.with_context(unknown)?;
        let object = self.dynamic(&resource, Some(namespace.as_ref().unwrap_or(&self.namespace))).get_opt(name).await;
        object
            .with_context(|| format!("cannot read {kind} {name}"))?
            .map(|it| Manifest::new(&resource, &it))
            .transpose()
    }

    /// The Cluster that the user named.
    pub async fn cluster(&self, name: &str) -> Result<Cluster> {
        let Some(cluster) = self.get::<Cluster>(&self.namespace, name).await? else {
            let elsewhere =
                self.api::<Cluster>(None).list(&ListParams::default().fields(&format!("metadata.name={name}"))).await;
            let other = elsewhere.ok().and_then(|list| list.items.into_iter().next()?.metadata.namespace);
            let hint =
                other.map_or_else(|| "status -A lists all clusters".to_owned(), |other| format!("Try -n {other}"));
            bail!("there is no Cluster {name} in the namespace {}. {hint}", self.namespace);
        };
        match &cluster.spec.control_plane_ref {
            Some(other) if other.kind != control_plane::KIND => {
                bail!("Cluster {name} has a {}, so it is not ours", other.kind)
            }
            _ => Ok(cluster),
        }
    }
}
