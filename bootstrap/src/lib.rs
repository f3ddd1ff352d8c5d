//! The bootstrap provider. It owns all that is per host: bootstrap data, the host's approval, and its Node's link.

mod apply;
mod events;
mod observe;
mod observed;
mod on_host;
mod plan;
mod workload;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::{ConfigStatus, OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::capi::{Cluster, Machine};
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_installer::kube_api::Addresses;
use openshift_agent_installer::{HostInstallers, rest};
use openshift_agent_runtime::cache::lazy::LazyCache;
use openshift_agent_runtime::cache::remote::AsyncCache;
use openshift_agent_runtime::cache::unanswered;
use openshift_agent_runtime::cache::{Cache, no_index};
use openshift_agent_runtime::controller::Reconciler;
use openshift_agent_runtime::controller::debounce::Urgency;
use openshift_agent_runtime::controller::events::Event;
use openshift_agent_runtime::controller::limiter::Limiter;
use openshift_agent_runtime::controller::plan::Plan;
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::{Result, Trigger, claims};

use observe::workload::ClusterKey;
use observe::{live_iso, metal3, site};
use observed::Observed;
use observed::workload::{ClusterSnapshot, CsrSnapshot, NodeKey, NodeSnapshot};
use plan::step::Step;

pub struct Bootstrap {
    hub: Arc<Hub>,
    configs: Arc<Cache<OpenshiftAssistedConfig>>,
    templates: Arc<Cache<OpenshiftAssistedConfigTemplate>>,
    clusters: Arc<Cache<Cluster>>,
    control_planes: Arc<Cache<OpenshiftAssistedControlPlane>>,
    machines: Arc<Cache<Machine>>,
    secrets: Arc<LazyCache<Secret>>,
    installer: HostInstallers,
    sites: site::Sites,
    bare_metal_hosts: Arc<Cache<BareMetalHost>>,
    live_iso: live_iso::LiveIso,
    cluster_snapshots: AsyncCache<ClusterKey, Arc<ClusterSnapshot>>,
    nodes: AsyncCache<NodeKey, NodeSnapshot>,
    csr_snapshots: AsyncCache<NodeKey, Arc<CsrSnapshot>>,
    machine_config_cas: AsyncCache<workload::AccessKey, String>,
    /// For the steps that call a workload cluster, of which there can be one for each of its hosts.
    limiter: Limiter,
}

impl Bootstrap {
    pub fn new(hub: Arc<Hub>, addresses: Addresses, options: rest::Options, live_iso_boots_once: bool) -> Self {
        Self {
            configs: hub.cache(WatchScope::Reconciled, |config: &OpenshiftAssistedConfig| {
                Vec::from_iter(unanswered(config, config.status.as_ref().and_then(|it| it.observed_generation)))
            }),
            templates: hub.cache(WatchScope::Namespace, no_index),
            clusters: hub.cache(WatchScope::Namespace, no_index),
            control_planes: hub.trimmed_cache(
                WatchScope::Namespace,
                claims::by_cluster_id,
                observed::control_plane::trim,
            ),
            machines: hub.cache(WatchScope::Namespace, observe::joining::machine_groups),
            secrets: hub.lazy_cache(),
            limiter: Limiter::default(),
            installer: HostInstallers::new(hub.clone(), addresses, options),
            sites: site::Sites::default(),
            bare_metal_hosts: metal3::watch_hosts(&hub),
            live_iso: live_iso::LiveIso::new(live_iso_boots_once),
            cluster_snapshots: AsyncCache::new(Duration::ZERO),
            nodes: AsyncCache::new(Duration::ZERO),
            csr_snapshots: AsyncCache::new(Duration::ZERO),
            machine_config_cas: AsyncCache::new(Duration::ZERO),
            hub,
        }
    }
}

impl Reconciler for Bootstrap {
    type Object = OpenshiftAssistedConfig;
    type Status = ConfigStatus;
    type Observed = Observed;
    type Step = Step;

    /// Cluster API would copy it to each Machine, and take running ones for unready.
    const REPORTS_STANDSTILL: bool = false;

    fn objects(&self) -> &Cache<Self::Object> {
        &self.configs
    }

    async fn observe(&self, config: Arc<Self::Object>, trigger: &Trigger) -> Result<Observed> {
        observe::observe(self, config, trigger).await
    }

    fn plan(seen: &Observed) -> Plan<Step, ConfigStatus> {
        plan::plan(seen)
    }

    async fn apply(&self, seen: &Observed, step: &Step) -> Result<()> {
        apply::apply(self, seen, step).await
    }

    fn conditions(status: &mut ConfigStatus) -> &mut Vec<Condition> {
        &mut status.conditions
    }

    fn urgency(before: &ConfigStatus, after: &ConfigStatus) -> Urgency {
        events::urgency(before, after)
    }

    fn event_of_step(seen: &Observed, step: &Step) -> Option<Event> {
        events::of_step(&seen.config, step)
    }

    fn event(&self, before: &ConfigStatus, after: &ConfigStatus) -> Option<Event> {
        events::between(before, after)
    }

    fn complete(status: &mut ConfigStatus, handled: Option<i64>) {
        status.v1beta1_conditions = plan::status::v1beta1_conditions(&status.conditions);
        status.observed_generation = handled.or(status.observed_generation);
    }
}
