//! Carries out the planner's steps.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::api::{Patch, PatchParams};
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::{foreign, keys};
use openshift_agent_runtime::workload::Workload;
use openshift_agent_runtime::write::FIELD_MANAGER;
use openshift_agent_runtime::{Error, Result, conditions};
use serde_json::json;

use crate::ControlPlanes;
use crate::change::{Change, carry_out};
use crate::observe::Observed;
use crate::plan::{OWNER_REMEDIATED, Step};

pub async fn apply(provider: &ControlPlanes, seen: &Observed, step: &Step) -> Result<()> {
    match step {
        Step::ControlPlane(write) => provider.control_planes.write(write).await,
        Step::Machine(write) => provider.machines.write(write).await,
        Step::Config(write) => provider.configs.write(write).await,
        Step::Infrastructure(resource, write) => provider.hub.lazy_cache_at(resource).write(write).await,
        Step::Secret(write) => provider.secrets.write(write).await,
        Step::ConfigMap(write) => provider.config_maps.write(write).await,
        Step::Installer(change) => provider.installer.change(&seen.control_plane, change).await,
        Step::MachineConditions(machine, conditions) => set_conditions(provider, machine, conditions.clone()).await,
        Step::AnswerHealthCheck(machine, answer) => answer_health_check(provider, machine, answer.as_ref()).await,
        Step::ConfirmMachines(expected) => {
            let live = provider
                .machines
                .list_live(seen.control_plane.namespace(), keys::CLUSTER_NAME, &seen.cluster_name)
                .await?;
            let live = live.iter().filter(|machine| machine.config_name().is_some() && !machine.is_deleting());
            let (known, others): (Vec<_>, Vec<_>) = live.partition(|machine| expected.contains(machine.uid()));
            match others.first() {
                Some(other) => Err(Error::stale(format!("Machine {} is not part of the install", other.name()))),
                None if known.len() < expected.len() => Err(Error::stale("a Machine left as the install was to start")),
                None => Ok(()),
            }
        }
        Step::Cluster(change) => {
            let (Some(kubeconfig), Some(facts), Some(occasion)) =
                (seen.published_kubeconfig(), seen.facts(), &seen.occasion)
            else {
                return Err(Error::stale("the cluster has not been read"));
            };
            let outcome = match Workload::connect(kubeconfig, &occasion.cluster_id).await {
                Ok(cluster) => carry_out(&cluster, facts, change).await,
                Err(error) => Err(error),
            };
            // A call that failed may have had its effect all the same.
            if outcome.is_err() || !matches!(change, Change::Confirm(_)) {
                provider.visits.forget(occasion);
            }
            outcome
        }
    }
}

/// Applying owns these entries of the list, and leaves those of core alone.
async fn set_conditions(provider: &ControlPlanes, machine: &Machine, mut conditions: Vec<Condition>) -> Result<()> {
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
async fn answer_health_check(provider: &ControlPlanes, machine: &Machine, answer: Option<&Condition>) -> Result<()> {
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
