//! The control-plane provider. It owns all that is per cluster: the install, the control-plane Machines,
//! the kubeconfig, upgrades and etcd's members.

mod apply;
mod context;
mod etcdctl;
mod events;
mod fleet;
mod metrics;
mod observe;
mod observed;
mod plan;
mod probe;

use crate::observe::first_reads::FirstReads;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::{OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::{ControlPlaneStatus, OpenshiftAssistedControlPlane};
use openshift_agent_api::foreign::capi::{Cluster, Machine, MachineDeployment};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::kubeconfig_secrets;
use openshift_agent_api::stored::record::RunningCluster;
use openshift_agent_api::update_graph::UpdateGraph;
use openshift_agent_installer::{ClusterInstallers, rest};
use openshift_agent_release::update_service::GraphRequest;
use openshift_agent_release::{Release, Request};
use openshift_agent_runtime::cache::lazy::LazyCache;
use openshift_agent_runtime::cache::remote::AsyncCache;
use openshift_agent_runtime::cache::unanswered;
use openshift_agent_runtime::cache::{Cache, no_index};
use openshift_agent_runtime::controller::Reconciler;
use openshift_agent_runtime::controller::debounce::Urgency;
use openshift_agent_runtime::controller::events::Event;
use openshift_agent_runtime::controller::plan::Plan;
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::workload::identity::ClusterIdentity;
use openshift_agent_runtime::{Result, Trigger, claims};
use parking_lot::Mutex;
use prometheus_client::registry::Registry;

use context::PlanInput;
use observe::ProbeKey;
use observe::hub_mirrors::HubMirrors;
use observed::workload::{SecretVersion, SnapshotKey, WorkloadSnapshot};
use plan::step::Step;

/// Long enough to span a fleet's rollout, and short enough that a moved tag is noticed by the next day's installs.
const KEEP_RELEASES_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub struct ControlPlanes {
    hub: Arc<Hub>,
    control_planes: Arc<Cache<OpenshiftAssistedControlPlane>>,
    /// The same, with those that `--watch-filter` leaves to other managers.
    neighbours: Arc<Cache<OpenshiftAssistedControlPlane>>,
    clusters: Arc<Cache<Cluster>>,
    machines: Arc<Cache<Machine>>,
    deployments: Arc<Cache<MachineDeployment>>,
    configs: Arc<Cache<OpenshiftAssistedConfig>>,
    config_templates: Arc<Cache<OpenshiftAssistedConfigTemplate>>,
    secrets: Arc<LazyCache<Secret>>,
    config_maps: Arc<LazyCache<ConfigMap>>,
    installer: ClusterInstallers,
    hub_mirrors: HubMirrors,
    releases: AsyncCache<Request, Release>,
    snapshots: AsyncCache<SnapshotKey, Arc<WorkloadSnapshot>>,
    first_reads: Mutex<FirstReads<SnapshotKey>>,
    identities: AsyncCache<SecretVersion, ClusterIdentity>,
    probes: AsyncCache<ProbeKey, Vec<RunningCluster>>,
    graphs: AsyncCache<GraphRequest, Arc<UpdateGraph>>,
    fleet: Arc<fleet::UpgradePolicies>,
    durations: metrics::Durations,
}

fn index(control_plane: &OpenshiftAssistedControlPlane) -> Vec<String> {
    let secrets = kubeconfig_secrets(control_plane.cluster_name(), control_plane.name());
    [
        metrics::by_phase(control_plane),
        metrics::clusters::index(control_plane),
        fleet::by_policy(control_plane),
        claims::by_cluster_id(control_plane),
        secrets.into(),
        Vec::from_iter(unanswered(control_plane, control_plane.status.as_ref().and_then(|it| it.observed_generation))),
    ]
    .concat()
}

impl ControlPlanes {
    pub fn new(hub: Arc<Hub>, registry: &mut Registry) -> Self {
        Self::with_options(hub, registry, rest::Options::default())
    }

    pub fn with_options(hub: Arc<Hub>, registry: &mut Registry, options: rest::Options) -> Self {
        let control_planes = hub.cache(WatchScope::Reconciled, index);
        Self {
            neighbours: if hub.has_watch_filter() {
                hub.cache(WatchScope::Namespace, index)
            } else {
                control_planes.clone()
            },
            durations: metrics::register(registry, control_planes.clone()),
            fleet: Arc::new(fleet::UpgradePolicies::new(hub.clone(), control_planes.clone())),
            graphs: AsyncCache::new(observe::GRAPH_MAX_AGE),
            control_planes,
            clusters: hub.cache(WatchScope::Namespace, no_index),
            machines: hub.cache(WatchScope::Namespace, |machine: &Machine| vec![machine.spec.cluster_name.clone()]),
            deployments: hub
                .cache(WatchScope::Namespace, |group: &MachineDeployment| vec![group.spec.cluster_name.clone()]),
            configs: hub.cache(WatchScope::Namespace, no_index),
            config_templates: hub.cache(WatchScope::Namespace, no_index),
            secrets: hub.lazy_cache(),
            config_maps: hub.lazy_cache(),
            installer: ClusterInstallers::new(hub.clone(), options),
            hub_mirrors: HubMirrors::watch(&hub),
            releases: AsyncCache::new(KEEP_RELEASES_FOR),
            snapshots: AsyncCache::new(Duration::ZERO),
            first_reads: Mutex::default(),
            identities: AsyncCache::new(Duration::ZERO),
            probes: AsyncCache::new(Duration::ZERO),
            hub,
        }
    }
}

impl Reconciler for ControlPlanes {
    type Object = OpenshiftAssistedControlPlane;
    type Status = ControlPlaneStatus;
    type Observed = PlanInput;
    type Step = Step;

    const REPORTS_STANDSTILL: bool = true;

    fn objects(&self) -> &Cache<Self::Object> {
        &self.control_planes
    }

    async fn observe(&self, control_plane: Arc<Self::Object>, trigger: &Trigger) -> Result<PlanInput> {
        observe::observe(self, control_plane, trigger).await
    }

    fn plan(input: &PlanInput) -> Plan<Step, ControlPlaneStatus> {
        plan::plan(input)
    }

    async fn apply(&self, input: &PlanInput, step: &Step) -> Result<()> {
        apply::apply(self, &input.seen, step).await
    }

    async fn companion(&self) -> anyhow::Result<()> {
        openshift_agent_runtime::process::control_beside(&self.fleet, &self.hub.client).await
    }

    fn register_private_metrics(&self, registry: &mut Registry) {
        registry.register_collector(Box::new(metrics::clusters::ClusterMetrics {
            control_planes: self.control_planes.clone(),
            policies: self.fleet.policies.clone(),
        }));
    }

    fn conditions(status: &mut ControlPlaneStatus) -> &mut Vec<Condition> {
        &mut status.conditions
    }

    fn urgency(before: &ControlPlaneStatus, after: &ControlPlaneStatus) -> Urgency {
        events::urgency(before, after)
    }

    fn event_of_step(input: &PlanInput, step: &Step) -> Option<Event> {
        events::of_step(&input.seen, step)
    }

    fn event(&self, before: &ControlPlaneStatus, after: &ControlPlaneStatus) -> Option<Event> {
        events::between(before, after).inspect(|event| self.durations.count(event, before))
    }

    fn complete(status: &mut ControlPlaneStatus, handled: Option<i64>) {
        status.observed_generation = handled.or(status.observed_generation);
    }
}
