//! The Machine controller.

use serde_json::{Value, json};

use super::{
    CONTROL_PLANE_LABEL, connect, deployment::template_hash, initialization, is_provisioned, mirror, stop_if_paused,
};
use crate::{
    json::{Json, merged},
    sim::{
        CLUSTER_LABEL, State, View,
        plan::{Conditions, Plan, controller_reference},
    },
};

const FINALIZER: &str = "machine.cluster.x-k8s.io";

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    for machine in view.all("Machine") {
        // Like the real controller, this one can do nothing for a Machine whose Cluster has gone.
        let Some(cluster) = view.cluster_of(machine) else { continue };
        plan.add_finalizer(machine, FINALIZER);
        if stop_if_paused(cluster, machine, plan) {
            continue;
        }
        if !machine.has("metadata.ownerReferences") {
            plan.add_owner(machine, cluster);
        }
        let config = view.follow(machine.at("spec.bootstrap.configRef"));
        let infrastructure = view.follow(machine.at("spec.infrastructureRef"));
        for part in [config, infrastructure].into_iter().flatten() {
            take_over(cluster, machine, part, plan);
        }
        if machine.deleting() {
            delete(view, state, cluster, machine, plan);
        } else {
            reconcile(view, state, machine, config, infrastructure, plan);
        }
    }
}

fn take_over(cluster: &Value, machine: &Value, part: &Value, plan: &mut Plan) {
    let creators = ["MachineSet", cluster.text("spec.controlPlaneRef.kind")];
    let mut owners = part.items("metadata.ownerReferences").to_vec();
    owners.retain(|owner| !creators.contains(&owner.kind()));
    match owners.iter_mut().find(|owner| owner.kind() == "Machine") {
        Some(owner) => *owner = controller_reference(machine),
        None => owners.push(controller_reference(machine)),
    }
    plan.patch(part, json!({"metadata": {"ownerReferences": owners, "labels": {CLUSTER_LABEL: cluster.name()}}}));
}

fn reconcile(
    view: &View,
    state: &mut State,
    machine: &Value,
    config: Option<&Value>,
    infrastructure: Option<&Value>,
    plan: &mut Plan,
) {
    let has_data = machine.has("spec.bootstrap.dataSecretName");
    if let Some(config) = config.filter(|config| !has_data && config.flag("status.initialization.dataSecretCreated")) {
        plan.patch(machine, json!({"spec": {"bootstrap": {"dataSecretName": config.at("status.dataSecretName")}}}));
    }
    let provisioned = infrastructure.filter(|part| is_provisioned(part) && part.has("spec.providerID"));
    if let Some(infrastructure) = provisioned {
        plan.patch(machine, json!({"spec": {"providerID": infrastructure.at("spec.providerID")}}));
    }

    let mut conditions = Conditions::of(machine);
    conditions.set_plain("Paused", false, "Paused");
    conditions.set_plain("Deleting", false, "Deleting");
    mirror(&mut conditions, "BootstrapConfigReady", config, "Ready", has_data);
    match provisioned.is_some_and(crate::sim::metal3::machine::is_unknown) {
        true => conditions.set("InfrastructureReady", None::<bool>, "ReadyUnknown", ""),
        false => conditions.set_plain("InfrastructureReady", provisioned.is_some(), "Ready"),
    }
    if let Some((set, deployment)) =
        view.owner(machine, "MachineSet").and_then(|set| Some((set, view.owner(set, "MachineDeployment")?)))
    {
        conditions.set_plain("UpToDate", template_hash(set) == template_hash(deployment), "UpToDate");
    }
    let mut status = link_node(view, state, machine, &mut conditions);
    let gates = machine.items("spec.readinessGates").iter().map(|gate| gate.text("conditionType"));
    let mut inputs = ["BootstrapConfigReady", "InfrastructureReady", "NodeHealthy"].into_iter().chain(gates);
    let ready = inputs.all(|name| conditions.is(name));
    conditions.set_plain("Ready", ready, "Ready");
    conditions.set("Available", ready, if ready { "Available" } else { "NotReady" }, "");

    status["phase"] =
        json!(match (has_data, provisioned.is_some(), status.has("nodeRef") || machine.has("status.nodeRef")) {
            (_, true, true) => "Running",
            (_, true, false) => "Provisioned",
            (true, ..) => "Provisioning",
            _ => "Pending",
        });
    status["initialization"] = initialization([
        ("bootstrapDataSecretCreated", has_data),
        ("infrastructureProvisioned", provisioned.is_some()),
    ]);
    status["addresses"] = provisioned.map(|part| part.at("status.addresses").clone()).unwrap_or_default();
    status["conditions"] = conditions.into_json();
    plan.status(machine, status);
}

/// Sets the Node's conditions, and returns the rest of what the status says about it.
fn link_node(view: &View, state: &mut State, machine: &Value, conditions: &mut Conditions) -> Value {
    let provider_id = machine.text("spec.providerID");
    let (healthy, reason, status) = match connect(view, state, machine.text("spec.clusterName")) {
        None if machine.has("status.nodeRef") => (None, "ConnectionDown", json!({})),
        None => (None, "InspectionFailed", json!({})),
        Some(workload) => {
            let nodes = workload.nodes.values_mut();
            let mut matches: Vec<_> = nodes.filter(|node| node.at("spec.providerID") == provider_id).collect();
            match matches.as_mut_slice() {
                [node] => {
                    sync_node(machine, node);
                    let status = json!({"nodeRef": {"name": node.name()}, "nodeInfo": node.at("status.nodeInfo")});
                    (Some(node.is("Ready")), if node.is("Ready") { "NodeHealthy" } else { "NodeNotHealthy" }, status)
                }
                [] if machine.has("status.nodeRef") => (Some(false), "NodeDeleted", json!({})),
                [] => (None, "NodeDoesNotExist", json!({})),
                _ => (None, "InternalError", json!({})),
            }
        }
    };
    conditions.set("NodeHealthy", healthy, reason, "");
    conditions.set("NodeReady", healthy, &reason.replace("Healthy", "Ready"), "");
    status
}

fn sync_node(machine: &Value, node: &mut Value) {
    let domains = ["node-role.kubernetes.io", "node-restriction.kubernetes.io", "node.cluster.x-k8s.io"];
    let synced = |key: &str| domains.iter().any(|domain| key.split('/').next().is_some_and(|it| it.ends_with(domain)));
    let labels = machine.entries("metadata.labels").filter(|(key, _)| synced(key));
    let labels: Value = labels.map(|(key, value)| (key.clone(), value.clone())).collect();
    let annotations = json!({
        CLUSTER_LABEL: machine.text("spec.clusterName"),
        "cluster.x-k8s.io/cluster-namespace": machine.namespace(),
        "cluster.x-k8s.io/machine": machine.name(),
    });
    *node = merged(node.take(), &json!({"metadata": {"labels": labels, "annotations": annotations}}));
    if let Some(taints) = node["spec"].get_mut("taints").and_then(Value::as_array_mut) {
        taints.retain(|taint| taint["key"] != "node.cluster.x-k8s.io/uninitialized");
    }
}

fn delete(view: &View, state: &mut State, cluster: &Value, machine: &Value, plan: &mut Plan) {
    let hooked = |phase: &str| {
        let prefix = format!("{phase}.delete.hook.machine.cluster.x-k8s.io");
        machine.entries("metadata.annotations").any(|(key, _)| key.starts_with(&prefix))
    };
    let excluded = |step: &str| machine.annotation(&format!("machine.cluster.x-k8s.io/exclude-{step}")).is_some();
    let control_plane_remains = view.all("Machine").any(|other| {
        other.label(CONTROL_PLANE_LABEL).is_some()
            && !other.deleting()
            && other.text("spec.clusterName") == cluster.name()
    });
    let node_name = machine.text("status.nodeRef.name");
    let tends_node = !node_name.is_empty()
        && control_plane_remains
        && !cluster.deleting()
        && !view.follow(cluster.at("spec.controlPlaneRef")).is_some_and(Json::deleting);
    let workload = connect(view, state, cluster.name()).filter(|_| tends_node);
    let last = machine.reason("Deleting");
    let before_drain = ["", "NotDeleting", "WaitingForPreDrainHook"].contains(&last);
    let drain_stuck = workload.is_none() && machine.number("spec.deletion.nodeDrainTimeoutSeconds") == 0;

    let reason = if tends_node && hooked("pre-drain") {
        "WaitingForPreDrainHook"
    } else if tends_node && !excluded("node-draining") && (before_drain || last == "DrainingNode" && drain_stuck) {
        if let Some(node) = workload.and_then(|workload| workload.nodes.get_mut(node_name)) {
            node["spec"]["unschedulable"] = json!(true);
        }
        "DrainingNode"
    } else if tends_node && !excluded("wait-for-node-volume-detach") && (before_drain || last == "DrainingNode") {
        "WaitingForVolumeDetach"
    } else if hooked("pre-terminate") {
        "WaitingForPreTerminateHook"
    } else if let Some(infrastructure) = view.follow(machine.at("spec.infrastructureRef")) {
        plan.delete(infrastructure);
        "WaitingForInfrastructureDeletion"
    } else if let Some(config) = view.follow(machine.at("spec.bootstrap.configRef")) {
        plan.delete(config);
        "WaitingForBootstrapDeletion"
    } else if workload.is_some_and(|workload| workload.nodes.remove(node_name).is_some()) {
        "DeletingNode"
    } else {
        return plan.remove_finalizer(machine, FINALIZER);
    };
    let mut conditions = Conditions::of(machine);
    conditions.set("Deleting", true, reason, "");
    conditions.set_plain("Ready", false, "Ready");
    conditions.set("Available", false, "NotReady", "");
    plan.status(machine, json!({"phase": "Deleting", "conditions": conditions.into_json()}));
}
