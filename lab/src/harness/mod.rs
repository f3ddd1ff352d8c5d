//! What a test works with: a namespace of its own in the shared lab, with a pair of providers of its own.

mod audit;
mod controls;
mod copying;
mod manifests;
mod moving;
mod objects;
mod restore;
mod snapshot;
mod upgrades;
mod waiting;

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::json;

pub use manifests::{ClusterManifests, Infrastructure};
pub use objects::{ERASE_UNTIL, TOMORROW};

use crate::{
    Lab, Launch, Options, Provider,
    api::Api,
    json::random_text,
    lab::SharedLab,
    providers::{ApiRequest, Instance},
    sim::Namespace,
};

/// Whether every control plane that a test applies is put on the installer's REST API.
pub fn is_over_rest() -> bool {
    std::env::var("LAB_INSTALLER").is_ok_and(|chosen| chosen == "rest")
}

pub struct Site {
    pub lab: &'static Lab,
    /// Also the user name in this site's pull secret, by which the registry tells sites apart.
    pub namespace: String,
    pub api: Api,
    providers: Vec<Instance>,
    simulated: Arc<Namespace>,
    /// Secrets that the test itself brought.
    secrets: Mutex<Vec<String>>,
    /// The names of the Secrets and ConfigMaps that the test applied.
    applied: Mutex<HashSet<String>>,
    /// Last, so that the providers end before their lab.
    shared: Option<Arc<SharedLab>>,
}

impl Site {
    /// A site in the default lab, with both providers running. `name` starts the namespace's name.
    pub async fn new(name: &str) -> Result<Self> {
        Self::with_options(name, Options::default()).await
    }

    pub async fn with_options(name: &str, options: Options) -> Result<Self> {
        let site = Self::unstarted(name, options).await?;
        site.start_providers().await?;
        Ok(site)
    }

    /// The providers are set up with `--namespace`, but not started.
    pub async fn unstarted(name: &str, options: Options) -> Result<Self> {
        Self::in_namespace(format!("{name}-{}", random_text(4)), options).await
    }

    /// As [`Self::unstarted`], in the namespace of exactly this name.
    pub async fn in_namespace(namespace: String, options: Options) -> Result<Self> {
        let shared = SharedLab::get(options)?;
        let lab = shared.lab;
        let mut site = Self::bare(lab, lab.api.with_own_connections()?, namespace).await?;
        site.shared = Some(shared);
        for provider in Provider::BOTH.into_iter().filter(|_| !options.without_providers) {
            let launch = Launch::default().flag(format!("--namespace={}", site.namespace));
            site.providers.push(Instance::new(lab, provider, launch).await?);
        }
        Ok(site)
    }

    /// One of many that share a pair of providers, for use on the lab's own runtime.
    pub async fn in_fleet(lab: &'static Lab, name: &str) -> Result<Self> {
        let site = Self::bare(lab, lab.api.clone(), format!("{name}-{}", random_text(10))).await?;
        // The benchmark's objects must be as large as real ones.
        site.keep_field_managers();
        Ok(site)
    }

    async fn bare(lab: &'static Lab, api: Api, namespace: String) -> Result<Self> {
        api.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})).await?;
        let (providers, simulated) = (Vec::new(), lab.world.namespace(&namespace));
        Ok(Self {
            lab,
            namespace,
            api,
            providers,
            simulated,
            secrets: Mutex::default(),
            applied: Mutex::default(),
            shared: None,
        })
    }

    /// Panics in a lab without providers.
    pub fn provider(&self, provider: Provider) -> &Instance {
        &self.providers[provider as usize]
    }

    /// Starts or restarts both.
    pub async fn start_providers(&self) -> Result<()> {
        futures::future::try_join_all(self.providers.iter().map(Instance::start)).await.map(drop)
    }

    pub async fn kill_providers(&self) -> Result<()> {
        futures::future::try_join_all(self.providers.iter().map(Instance::kill)).await.map(drop)
    }

    /// What stands for the installer's objects while every test runs over its REST API.
    fn rest_objects(&self) -> Vec<serde_json::Value> {
        if is_over_rest() { self.simulated.state.lock().installer.rest_objects() } else { Vec::new() }
    }

    /// All writes of both providers so far.
    pub fn writes(&self) -> Vec<ApiRequest> {
        self.providers.iter().flat_map(|instance| instance.api_proxy.writes()).collect()
    }
}

impl Drop for Site {
    /// A cluster left failing its preparation would otherwise keep the lab busy for the other tests.
    fn drop(&mut self) {
        self.simulated.change(|state| state.knobs.installer_down = true);
    }
}
