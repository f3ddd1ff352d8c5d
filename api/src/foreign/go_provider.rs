//! The signs by which a running Go provider is known.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::jiff::Timestamp;

pub const DEPLOYMENTS: [&str; 2] = ["capoa-bootstrap-controller-manager", "capoa-controlplane-controller-manager"];
/// These show a pod that outlives its Deployment, and a provider that was deployed under another name.
pub const LEASES: [&str; 2] = ["08dff33b.cluster.x-k8s.io", "09dff44b.cluster.x-k8s.io"];

/// A Pod that is not ready counts too, since it may be at any moment.
pub fn has_pods(deployment: &Deployment) -> bool {
    deployment.status.as_ref().and_then(|status| status.replicas).unwrap_or_default() > 0
}

pub fn is_held(lease: &Lease, now: Timestamp) -> bool {
    let Some(spec) = &lease.spec else { return false };
    let expiry = spec
        .renew_time
        .as_ref()
        .map(|time| time.0.as_second() + i64::from(spec.lease_duration_seconds.unwrap_or_default()));
    spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty()) && expiry >= Some(now.as_second())
}
