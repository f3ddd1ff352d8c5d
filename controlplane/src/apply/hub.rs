//! The steps on the management cluster that are more than one plain write.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::api::{Patch, PatchParams};
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::{foreign, keys};
use openshift_agent_runtime::write::FIELD_MANAGER;
use openshift_agent_runtime::{Error, Result, conditions};
use serde_json::json;

use crate::ControlPlanes;
use crate::observed::Observed;
use crate::observed::machines::OWNER_REMEDIATED;

pub async fn confirm_machines(provider: &ControlPlanes, seen: &Observed, expected: &BTreeSet<String>) -> Result<()> {
    let live =
        provider.machines.list_live(seen.control_plane.namespace(), keys::CLUSTER_NAME, &seen.cluster_name).await?;
    let live = live.iter().filter(|machine| machine.config_name().is_some() && !machine.is_deleting());
    let (known, others): (Vec<_>, Vec<_>) = live.partition(|machine| expected.contains(machine.uid()));
    match others.first() {
        Some(other) => Err(Error::stale(format!("Machine {} is not part of the install", other.name()))),
        None if known.len() < expected.len() => Err(Error::stale("a Machine left as the install was to start")),
        None => Ok(()),
    }
}

/// Applying owns these entries of the list, and leaves those of Cluster API alone.
pub async fn set_conditions(provider: &ControlPlanes, machine: &Machine, mut conditions: Vec<Condition>) -> Result<()> {
    conditions::stamp(&mut conditions, &[], machine.metadata.generation, Timestamp::now());
    for condition in &mut conditions {
        let same =
            foreign::condition(machine.conditions(), &condition.type_).filter(|it| it.status == condition.status);
        if let Some(since) = same.and_then(foreign::Condition::since) {
            condition.last_transition_time.0 = since;
        }
    }
    let status = json!({
        "apiVersion": Machine::api_version(&()), "kind": Machine::kind(&()), "status": {"conditions": conditions},
    });
    provider.machines.patch_status(machine, &PatchParams::apply(FIELD_MANAGER).force(), &Patch::Apply(status)).await
}

/// This entry is the health check's too, so an apply could not remove it.
pub async fn answer_health_check(
    provider: &ControlPlanes,
    machine: &Machine,
    answer: Option<&Condition>,
) -> Result<()> {
    let position = machine.conditions().iter().position(|condition| condition.type_ == OWNER_REMEDIATED);
    let entry = format!("/status/conditions/{}", position.ok_or_else(|| Error::stale("the Machine is not marked"))?);
    let set = |path: &str, value| json!({"op": "add", "path": path, "value": value});
    let mut patch = vec![set("/metadata/resourceVersion", json!(machine.metadata.resource_version))];
    match answer {
        Some(answer) => patch.extend([
            set(&format!("{entry}/reason"), json!(answer.reason)),
            set(&format!("{entry}/message"), json!(answer.message)),
        ]),
        None => patch.push(json!({"op": "remove", "path": entry})),
    }
    let patch = Patch::Json(serde_json::from_value(patch.into()).map_err(|error| Error::new(error.to_string()))?);
    provider.machines.patch_status(machine, &PatchParams::default(), &patch).await
}

/// The deletion of a namespace can reach a Machine before its Cluster, and any cache may be behind.
pub async fn confirm_site_stays(provider: &ControlPlanes, seen: &Observed, deployment: Option<&str>) -> Result<()> {
    let namespace = seen.control_plane.namespace();
    let mut stays = provider
        .hub
        .get::<k8s_openapi::api::core::v1::Namespace>("", namespace)
        .await?
        .is_some_and(|it| !it.is_deleting());
    stays &= provider.clusters.get_live(namespace, &seen.cluster_name).await?.is_some_and(|it| !it.is_deleting());
    if let Some(name) = deployment {
        stays &= provider.deployments.get_live(namespace, name).await?.is_some_and(|it| !it.is_deleting());
    }
    if stays { Ok(()) } else { Err(Error::stale("the site is being deleted, and its Machines keep their hosts")) }
}
