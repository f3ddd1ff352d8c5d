//! The simulators.
//!
//! Each namespace has one task, woken by watches and timers. It runs every simulator in turn over a snapshot of the
//! namespace; a simulator is a plain function that changes the in-memory [`State`] and plans writes to the API.

mod cache;
mod capi;
mod field_managers;
mod generic;
pub mod hosts;
pub mod installer;
pub mod knobs;
mod metal3;
mod plan;
pub mod webhooks;
pub mod workload;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::Notify};

pub use cache::View;
use knobs::{ClusterKnobs, SiteKnobs};
use plan::Plan;

use crate::{api::Api, kinds::Metal3Version, registry::Registry};

pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";

/// Lets a burst of events become one pass. Each pass writes, and writes are most of what a test costs.
const DEBOUNCE: Duration = Duration::from_millis(80);

type Simulator = fn(&View, &mut State, &mut Plan);

const SIMULATORS: &[Simulator] = &[
    capi::cluster::step,
    capi::deployment::step,
    capi::set::step,
    capi::machine::step,
    metal3::machine::step,
    metal3::host::step,
    generic::step,
    hosts::step,
    installer::step,
    workload::step,
];

pub struct Environment {
    pub metal3: Metal3Version,
    pub registry: Arc<Registry>,
    pub installer_url: String,
    pub workloads_url: String,
    pub ca: String,
    pub ingress_ca: String,
}

/// All of a namespace that is not in the API server: hardware, the installer's database, running clusters.
#[derive(Default, serde::Deserialize, serde::Serialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct State {
    #[serde(skip)]
    pub knobs: SiteKnobs,
    #[serde(skip)]
    pub cluster_knobs: HashMap<String, ClusterKnobs>,
    #[serde(skip)]
    pub field_managers: field_managers::FieldManagers,
    pub hosts: BTreeMap<String, hosts::Host>,
    pub installer: installer::Database,
    pub workloads: workload::Workloads,
    /// Tokens and passwords handed out, which must never show in a log or a condition.
    pub secrets: Vec<String>,
    /// Writes of the simulators that the API server refused for good.
    #[serde(skip)]
    pub refused_writes: Vec<String>,
    /// Every message that a condition of the providers' kinds has ever had.
    #[serde(skip)]
    pub provider_conditions: BTreeSet<String>,
    /// Each object of theirs that has ever been unready without saying why.
    #[serde(skip)]
    pub unexplained_waits: Vec<String>,
    /// Every ClusterImageSet that an AgentClusterInstall has ever named.
    pub image_sets_used: BTreeSet<String>,
}

impl State {
    fn knobs_of(&self, cluster: &str) -> ClusterKnobs {
        self.cluster_knobs.get(cluster).cloned().unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Namespace {
    pub state: Mutex<State>,
    /// Held during a pass. Holding it from outside stops every simulator.
    pub turn: tokio::sync::Mutex<()>,
    objects: Mutex<cache::Objects>,
    wake: Notify,
}

impl Namespace {
    /// Changes the state and lets the simulators react.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.wake.notify_one();
        result
    }
}

pub struct World {
    api: Api,
    environment: Arc<Environment>,
    namespaces: Mutex<HashMap<String, Arc<Namespace>>>,
    cluster_scoped: Mutex<cache::Objects>,
    /// The namespaces that have named each ClusterImageSet.
    image_set_users: Mutex<HashMap<String, BTreeSet<String>>>,
    runtime: Handle,
}

impl World {
    pub async fn start(api: Api, environment: Environment) -> Result<Arc<Self>> {
        let world = Arc::new(Self {
            api,
            environment: Arc::new(environment),
            namespaces: Mutex::default(),
            cluster_scoped: Mutex::default(),
            image_set_users: Mutex::default(),
            runtime: Handle::current(),
        });
        cache::start_watches(&world).await?;
        Ok(world)
    }

    pub fn namespace(self: &Arc<Self>, name: &str) -> Arc<Namespace> {
        let mut namespaces = self.namespaces.lock();
        let start = || {
            let namespace = Arc::new(Namespace::default());
            self.runtime.spawn(self.clone().simulate(name.into(), namespace.clone()));
            namespace
        };
        namespaces.entry(name.into()).or_insert_with(start).clone()
    }

    pub(crate) fn existing_namespace(&self, name: &str) -> Option<Arc<Namespace>> {
        self.namespaces.lock().get(name).cloned()
    }

    async fn simulate(self: Arc<Self>, name: String, namespace: Arc<Namespace>) {
        let mut due: Option<Instant> = None;
        loop {
            match due.take() {
                Some(due) => drop(tokio::time::timeout_at(due.into(), namespace.wake.notified()).await),
                None => namespace.wake.notified().await,
            }
            tokio::time::sleep(DEBOUNCE).await;
            let _turn = namespace.turn.lock().await;
            for simulator in SIMULATORS {
                let view = self.view(&name);
                let mut plan = Plan::new(namespace.state.lock().knobs.pace);
                simulator(&view, &mut namespace.state.lock(), &mut plan);
                due = due.into_iter().chain(plan.carry_out(&self, &namespace).await).min();
            }
        }
    }
}
