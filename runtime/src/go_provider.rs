//! Notices the Go provider. It handles the same objects, so ours stands still while either half of it runs.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::meta::Meta;

use crate::cache::{Cache, no_index};
use crate::hub::{Hub, Reach};

const DEPLOYMENTS: [&str; 2] = ["capoa-bootstrap-controller-manager", "capoa-controlplane-controller-manager"];
/// These show a pod that outlives its Deployment, and a provider that was deployed under another name.
const LEASES: [&str; 2] = ["08dff33b.cluster.x-k8s.io", "09dff44b.cluster.x-k8s.io"];
/// A Lease expires without any event.
const CHECK_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct GoProvider {
    deployments: [Arc<Cache<Deployment>>; 2],
    leases: [Arc<Cache<Lease>>; 2],
}

fn runs(deployment: &Deployment) -> bool {
    let wanted = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1);
    wanted > 0 || deployment.status.as_ref().and_then(|status| status.replicas).unwrap_or_default() > 0
}

fn is_held(lease: &Lease, now: Timestamp) -> bool {
    let Some(spec) = &lease.spec else { return false };
    let expiry = spec
        .renew_time
        .as_ref()
        .map(|time| time.0.as_second() + i64::from(spec.lease_duration_seconds.unwrap_or_default()));
    spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty()) && expiry >= Some(now.as_second())
}

impl GoProvider {
    pub fn watch(hub: &Hub) -> Self {
        Self {
            deployments: DEPLOYMENTS.map(|name| hub.cache(Reach::Named(name), no_index)),
            leases: LEASES.map(|name| hub.cache(Reach::Named(name), no_index)),
        }
    }

    /// The object that shows it to be running.
    pub fn sign(&self) -> Option<String> {
        let deployment = self.deployments.iter().flat_map(|cache| cache.all()).find(|deployment| runs(deployment));
        let lease = || self.leases.iter().flat_map(|cache| cache.all()).find(|lease| is_held(lease, Timestamp::now()));
        let deployment = deployment.map(|it| format!("Deployment {}/{}", it.namespace(), it.name()));
        deployment.or_else(|| lease().map(|it| format!("Lease {}/{}", it.namespace(), it.name())))
    }

    pub async fn until_running_is(&self, running: bool) {
        while self.sign().is_some() != running {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }
}
