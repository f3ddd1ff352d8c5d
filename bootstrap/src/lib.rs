//! The bootstrap provider. It owns all that is per host: boot data, the host's approval, and its Node's link.

mod admission;
mod apply;
mod day2;
mod live_iso;
mod metal3;
mod milestones;
mod observe;
mod on_host;
mod plan;
mod site;
mod workload;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::{ConfigStatus, OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::capi::{Cluster, Machine};
use openshift_agent_installer::kube_api::Addresses;
use openshift_agent_installer::{HostInstallers, rest};
use openshift_agent_runtime::cache::{Cache, no_index};
use openshift_agent_runtime::events::Milestone;
use openshift_agent_runtime::hub::{Hub, Reach};
use openshift_agent_runtime::lookups::Lookups;
use openshift_agent_runtime::pace::Urgency;
use openshift_agent_runtime::places::Places;
use openshift_agent_runtime::reconcile::{Plan, Provider};
use openshift_agent_runtime::references::References;
use openshift_agent_runtime::{Result, Waker, claims};

use observe::{NodeFacts, NodeQuestion, Observed};
use plan::Step;

pub struct Bootstrap {
    hub: Arc<Hub>,
    configs: Arc<Cache<OpenshiftAssistedConfig>>,
    templates: Arc<Cache<OpenshiftAssistedConfigTemplate>>,
    clusters: Arc<Cache<Cluster>>,
    control_planes: Arc<Cache<OpenshiftAssistedControlPlane>>,
    machines: Arc<Cache<Machine>>,
    secrets: Arc<References<Secret>>,
    installer: HostInstallers,
    sites: site::Sites,
    bare_metal_hosts: metal3::BareMetalHosts,
    live_iso: live_iso::LiveIso,
    cluster_snapshots: Lookups<day2::SnapshotKey, Arc<day2::ClusterSnapshot>>,
    nodes: Lookups<NodeQuestion, NodeFacts>,
    doors: Lookups<NodeQuestion, Arc<admission::Door>>,
    machine_config_cas: Lookups<workload::AccessKey, String>,
    /// For the steps that call a workload cluster, of which there can be one for each of its hosts.
    places: Places,
}

impl Bootstrap {
    pub fn new(hub: Arc<Hub>, addresses: Addresses, options: rest::Options, live_iso_boots_once: bool) -> Self {
        Self {
            configs: hub.cache(Reach::Reconciled, no_index),
            templates: hub.cache(Reach::Namespace, no_index),
            clusters: hub.cache(Reach::Namespace, no_index),
            control_planes: hub.cache(Reach::Namespace, claims::by_cluster_id),
            machines: hub.cache(Reach::Namespace, |machine: &Machine| vec![machine.spec.cluster_name.clone()]),
            secrets: hub.references(),
            places: Places::default(),
            installer: HostInstallers::new(hub.clone(), addresses, options),
            sites: site::Sites::default(),
            bare_metal_hosts: metal3::BareMetalHosts::default(),
            live_iso: live_iso::LiveIso::new(live_iso_boots_once),
            cluster_snapshots: Lookups::new(Duration::ZERO),
            nodes: Lookups::new(Duration::ZERO),
            doors: Lookups::new(Duration::ZERO),
            machine_config_cas: Lookups::new(Duration::ZERO),
            hub,
        }
    }
}

impl Provider for Bootstrap {
    type Object = OpenshiftAssistedConfig;
    type Status = ConfigStatus;
    type Observed = Observed;
    type Step = Step;

    /// Core would copy it to each Machine, and take running ones for unready.
    const REPORTS_STANDSTILL: bool = false;

    fn objects(&self) -> &Cache<Self::Object> {
        &self.configs
    }

    async fn observe(&self, config: Arc<Self::Object>, waker: &Waker) -> Result<Observed> {
        observe::observe(self, config, waker).await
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
        milestones::urgency(before, after)
    }

    fn milestone(&self, before: &ConfigStatus, after: &ConfigStatus) -> Option<Milestone> {
        milestones::between(before, after)
    }

    fn complete(status: &mut ConfigStatus, handled: Option<i64>) {
        status.v1beta1_conditions = plan::old_style(&status.conditions);
        status.observed_generation = handled.or(status.observed_generation);
    }
}
