//! The metrics of a fleet.

pub mod clusters;

use std::fmt;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::control_plane::condition::KUBECONFIG_VALID;
use openshift_agent_api::control_plane::condition::{INSTALLED, UPGRADE_COMPLETED};
use openshift_agent_api::control_plane::{ControlPlaneStatus, OpenshiftAssistedControlPlane};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::cache::Cache;
use openshift_agent_runtime::conditions::{find, is_true};
use openshift_agent_runtime::controller::events::Event;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::events::{INSTALL_COMPLETED, UPGRADED};

const PHASES: [&str; 10] = [
    "Pending",
    "Discovering",
    "Preparing",
    "Installing",
    "Finalizing",
    "Installed",
    "Failed",
    "Restarting",
    "Upgrading",
    "Deleting",
];
const EXPIRING: &str = "kubeconfigs_expiring";
const MINUTES: [f64; 10] = [5.0, 15.0, 30.0, 45.0, 60.0, 90.0, 120.0, 180.0, 360.0, 1440.0];

pub struct Durations {
    install: Histogram,
    upgrade: Histogram,
}

pub fn register(registry: &mut Registry, control_planes: Arc<Cache<OpenshiftAssistedControlPlane>>) -> Durations {
    let [install, upgrade] = [(); 2].map(|()| Histogram::new(MINUTES.map(|minutes| minutes * 60.0)));
    registry.register(
        "install_duration_seconds",
        "From a control plane's first status to its install's end",
        install.clone(),
    );
    registry.register("upgrade_duration_seconds", "From asking for a version to running it", upgrade.clone());
    registry.register_collector(Box::new(Phases(control_planes)));
    Durations { install, upgrade }
}

impl Durations {
    /// The condition was False for as long as the work took, so a restart of the provider loses no measurement.
    pub fn count(&self, event: &Event, before: &ControlPlaneStatus) {
        let (histogram, condition) = match event.reason {
            INSTALL_COMPLETED => (&self.install, INSTALLED),
            UPGRADED => (&self.upgrade, UPGRADE_COMPLETED),
            _ => return,
        };
        if let Some(waiting) = find(&before.conditions, condition).filter(|condition| !is_true(condition)) {
            histogram.observe(Timestamp::now().duration_since(waiting.last_transition_time.0).as_secs_f64());
        }
    }
}

/// Counts at each scrape, so no count can drift.
struct Phases(Arc<Cache<OpenshiftAssistedControlPlane>>);

/// The index that the cache needs for that.
pub fn by_phase(control_plane: &OpenshiftAssistedControlPlane) -> Vec<String> {
    let is_expiring = control_plane.condition(KUBECONFIG_VALID).is_some_and(|valid| !is_true(valid));
    std::iter::once(phase(control_plane)).chain(is_expiring.then_some(EXPIRING)).map(str::to_owned).collect()
}

fn phase(control_plane: &OpenshiftAssistedControlPlane) -> &str {
    let status = control_plane.status.as_ref();
    let upgrade = status.and_then(|status| find(&status.conditions, UPGRADE_COMPLETED));
    match status.and_then(|status| status.install.as_ref()) {
        _ if control_plane.is_deleting() => "Deleting",
        _ if upgrade.is_some_and(|upgrade| upgrade.reason == Reason::UpgradeInProgress) => "Upgrading",
        Some(install) => &install.stage,
        None => "Pending",
    }
}

impl Collector for Phases {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let help = "Clusters whose admin kubeconfig has expired, or does within 30 days";
        ConstGauge::new(self.0.count(EXPIRING) as i64).encode(encoder.encode_descriptor(
            EXPIRING,
            help,
            None,
            MetricType::Gauge,
        )?)?;
        let mut family = encoder.encode_descriptor("clusters", "Clusters in each phase", None, MetricType::Gauge)?;
        PHASES.iter().try_for_each(|name| {
            ConstGauge::new(self.0.count(name) as i64).encode(family.encode_family(&[("phase", *name)])?)
        })
    }
}

impl fmt::Debug for Phases {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Phases")
    }
}
