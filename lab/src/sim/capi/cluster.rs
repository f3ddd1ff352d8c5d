//! The Cluster controller.

use serde_json::{Value, json};

use super::{CONTROL_PLANE_LABEL, connect, initialization, is_provisioned, mirror, stop_if_paused, topology};
use crate::{
    json::{Json, merged},
    sim::{
        CLUSTER_LABEL, State, View,
        plan::{Conditions, Plan},
    },
};

const FINALIZER: &str = "cluster.cluster.x-k8s.io";

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    for cluster in view.all("Cluster") {
        plan.add_finalizer(cluster, FINALIZER);
        if stop_if_paused(cluster, cluster, plan) {
            continue;
        }
        if cluster.deleting() {
            delete(view, cluster, plan);
        } else {
            reconcile(view, state, cluster, plan);
        }
    }
}

fn members<'a>(view: &'a View, kind: &str, cluster: &'a Value) -> impl Iterator<Item = &'a Value> + use<'a> {
    view.all(kind).filter(|object| object.text("spec.clusterName") == cluster.name())
}

fn reconcile(view: &View, state: &mut State, cluster: &Value, plan: &mut Plan) {
    let mut conditions = Conditions::of(cluster);
    if cluster.has("spec.topology") {
        match topology::reconcile(view, cluster, plan) {
            Ok(()) => conditions.set("TopologyReconciled", true, "ReconcileSucceeded", ""),
            Err(cause) => conditions.set("TopologyReconciled", false, "ReconcileFailed", &format!("{cause:#}")),
        }
        if !cluster.has("spec.controlPlaneRef") {
            plan.status(cluster, json!({"phase": "Pending", "conditions": conditions.into_json()}));
            return;
        }
    }
    let infrastructure = view.follow(cluster.at("spec.infrastructureRef"));
    let control_plane = view.follow(cluster.at("spec.controlPlaneRef"));
    for part in [infrastructure, control_plane].into_iter().flatten() {
        plan.add_owner(part, cluster);
        plan.patch(part, json!({"metadata": {"labels": {CLUSTER_LABEL: cluster.name()}}}));
    }

    let infrastructure_ready = infrastructure.map_or(!cluster.has("spec.infrastructureRef"), is_provisioned);
    let provisioned = infrastructure_ready || cluster.flag("status.initialization.infrastructureProvisioned");
    let initialized = cluster.flag("status.initialization.controlPlaneInitialized")
        || control_plane.is_some_and(|part| part.flag("status.initialization.controlPlaneInitialized"));
    let mut sources = infrastructure.filter(|_| provisioned).into_iter().chain(control_plane.filter(|_| initialized));
    if cluster.text("spec.controlPlaneEndpoint.host").is_empty()
        && let Some(source) = sources.find(|source| !source.text("spec.controlPlaneEndpoint.host").is_empty())
    {
        let endpoint = merged(json!({"port": 6443}), source.at("spec.controlPlaneEndpoint"));
        plan.patch(cluster, json!({"spec": {"controlPlaneEndpoint": endpoint}}));
    }

    conditions.set_plain("Paused", false, "Paused");
    conditions.set_plain("Deleting", false, "Deleting");
    conditions.set_plain("InfrastructureReady", infrastructure_ready, "Ready");
    conditions.set_plain("ControlPlaneInitialized", initialized, "Initialized");
    mirror(&mut conditions, "ControlPlaneAvailable", control_plane, "Available", initialized);
    let workers = members(view, "MachineDeployment", cluster).all(|deployment| deployment.is("Available"));
    conditions.set_plain("WorkersAvailable", workers, "Available");
    let connected = connect(view, state, cluster.name()).is_some();
    conditions.set("RemoteConnectionProbe", connected, if connected { "ProbeSucceeded" } else { "ProbeFailed" }, "");
    let available = infrastructure_ready && workers && connected && conditions.is("ControlPlaneAvailable");
    let is_reconciled = !cluster.has("spec.topology") || conditions.is("TopologyReconciled");
    conditions.set_plain("Available", available && is_reconciled, "Available");
    let initialization =
        initialization([("infrastructureProvisioned", provisioned), ("controlPlaneInitialized", initialized)]);
    plan.status(
        cluster,
        json!({
            "phase": if provisioned { "Provisioned" } else { "Provisioning" },
            "initialization": initialization,
            "failureDomains": infrastructure.and_then(failure_domains),
            "conditions": conditions.into_json(),
        }),
    );
}

/// A map under the old contract, a list under the new one.
fn failure_domains(infrastructure: &Value) -> Option<Vec<Value>> {
    let named = infrastructure.entries("status.failureDomains");
    let mut domains: Vec<_> = named.map(|(name, domain)| merged(domain.clone(), &json!({"name": name}))).collect();
    domains.extend_from_slice(infrastructure.items("status.failureDomains"));
    (!domains.is_empty()).then_some(domains)
}

fn delete(view: &View, cluster: &Value, plan: &mut Plan) {
    // Control-plane Machines are left to the control plane, if there is one.
    let workers: Vec<_> = ["MachinePool", "MachineDeployment", "MachineSet", "Machine"]
        .into_iter()
        .flat_map(|kind| members(view, kind, cluster))
        .filter(|member| member.label(CONTROL_PLANE_LABEL).is_none() || !cluster.has("spec.controlPlaneRef"))
        .collect();
    let reason = if !workers.is_empty() {
        workers.into_iter().filter(|worker| worker.owner("Cluster").is_some()).for_each(|worker| plan.delete(worker));
        "WaitingForWorkersDeletion"
    } else if let Some(control_plane) = view.follow(cluster.at("spec.controlPlaneRef")) {
        plan.delete(control_plane);
        "WaitingForControlPlaneDeletion"
    } else if let Some(infrastructure) = view.follow(cluster.at("spec.infrastructureRef")) {
        plan.delete(infrastructure);
        "WaitingForInfrastructureDeletion"
    } else {
        return plan.remove_finalizer(cluster, FINALIZER);
    };
    let mut conditions = Conditions::of(cluster);
    conditions.set("Deleting", true, reason, "");
    conditions.set_plain("Available", false, "Available");
    plan.status(cluster, json!({"phase": "Deleting", "conditions": conditions.into_json()}));
}
