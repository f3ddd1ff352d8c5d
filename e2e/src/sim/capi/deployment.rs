//! The MachineDeployment controller. A changed template replaces all Machines at once, with no rolling update.

use serde_json::{Value, json};

use super::{claim, stop_if_paused};
use crate::{
    json::{Json, merged, sha256},
    sim::{
        CLUSTER_LABEL, State, View,
        plan::{Conditions, Plan, controller_reference},
    },
};

const FINALIZER: &str = "cluster.x-k8s.io/machinedeployment";
const NAME_LABEL: &str = "cluster.x-k8s.io/deployment-name";

pub fn step(view: &View, _: &mut State, plan: &mut Plan) {
    for deployment in view.all("MachineDeployment") {
        let cluster = view.cluster_of(deployment);
        if cluster.is_some_and(|cluster| stop_if_paused(cluster, deployment, plan)) {
            continue;
        }
        let is_selected = |set: &Value| set.label(NAME_LABEL) == Some(deployment.name());
        let sets = claim(deployment, view.all("MachineSet"), is_selected, plan);
        if deployment.deleting() {
            sets.iter().for_each(|set| plan.delete(set));
            if sets.is_empty() {
                plan.remove_finalizer(deployment, FINALIZER);
            }
        } else if let Some(cluster) = cluster {
            plan.add_finalizer(deployment, FINALIZER);
            plan.add_owner(deployment, cluster);
            reconcile(view, deployment, &sets, plan);
        }
    }
}

fn reconcile(view: &View, deployment: &Value, sets: &[&Value], plan: &mut Plan) {
    let machine = deployment.at("spec.template.spec");
    let revision = ["bootstrap", "infrastructureRef", "version", "failureDomain"].map(|key| machine[key].to_string());
    let hash = &sha256(revision.concat())[..5];
    let name = format!("{}-{hash}", deployment.name());
    let replicas = deployment.number("spec.replicas");
    let labels = json!({
        CLUSTER_LABEL: deployment.text("spec.clusterName"),
        NAME_LABEL: deployment.name(),
        "machine-template-hash": hash,
    });
    let wanted = json!({
        "metadata": {"labels": labels, "annotations": deployment.at("metadata.annotations")},
        "spec": {
            "clusterName": deployment.text("spec.clusterName"),
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": merged(deployment.at("spec.template").clone(), &json!({"metadata": {"labels": labels}})),
        },
    });
    match view.get("MachineSet", &name) {
        Some(set) => drop(plan.patch(set, wanted)),
        None => {
            let owned = json!({"metadata": {"ownerReferences": [controller_reference(deployment)]}});
            plan.create(view.new_object("MachineSet", &name, merged(owned, &wanted)));
        }
    }
    sets.iter().filter(|set| set.name() != name).for_each(|outdated| plan.delete(outdated));

    let sum = |path: &str| sets.iter().map(|set| set.number(path)).sum::<usize>();
    let available = sum("status.availableReplicas") >= replicas;
    let mut conditions = Conditions::of(deployment);
    conditions.set_plain("Paused", false, "Paused");
    conditions.set_plain("Available", available, "Available");
    plan.status(
        deployment,
        json!({
            "phase": if available { "Running" } else { "ScalingUp" },
            "replicas": sum("status.replicas"),
            "readyReplicas": sum("status.readyReplicas"),
            "availableReplicas": sum("status.availableReplicas"),
            "conditions": conditions.into_json(),
        }),
    );
}
