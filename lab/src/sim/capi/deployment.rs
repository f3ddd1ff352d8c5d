//! The MachineDeployment controller. A changed template replaces all Machines at once, or with `OnDelete` none.

use serde_json::{Value, json};

use super::{NO_NEW_MACHINES, claim, stop_if_paused};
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

/// Of what only a new Machine can get, in a MachineDeployment or a MachineSet.
pub(super) fn template_hash(owner: &Value) -> String {
    let machine = owner.at("spec.template.spec");
    let revision = ["bootstrap", "infrastructureRef", "version", "failureDomain"].map(|key| machine[key].to_string());
    sha256(revision.concat())[..5].to_owned()
}

fn reconcile(view: &View, deployment: &Value, sets: &[&Value], plan: &mut Plan) {
    let hash = template_hash(deployment);
    let current = sets.iter().find(|set| template_hash(set) == hash);
    let name = current.map_or_else(|| format!("{}-{hash}", deployment.name()), |set| set.name().to_owned());
    let hash = current.and_then(|set| set.label("machine-template-hash")).unwrap_or(&hash);
    let replicas = deployment.number("spec.replicas");
    let outdated = sets.iter().copied().filter(|set| set.name() != name);
    let kept = if deployment.text("spec.rollout.strategy.type") == "OnDelete" {
        let current = view.get("MachineSet", &name).map_or(0, |set| set.number("spec.replicas"));
        keep_until_deleted(view, outdated, replicas.saturating_sub(current), plan)
    } else {
        outdated.for_each(|set| plan.delete(set));
        0
    };
    let labels = json!({
        CLUSTER_LABEL: deployment.text("spec.clusterName"),
        NAME_LABEL: deployment.name(),
        "machine-template-hash": hash,
    });
    let wanted = json!({
        "metadata": {"labels": labels, "annotations": deployment.at("metadata.annotations")},
        "spec": {
            "clusterName": deployment.text("spec.clusterName"),
            "replicas": replicas - kept,
            "selector": {"matchLabels": labels},
            "template": merged(deployment.at("spec.template").clone(), &json!({"metadata": {"labels": labels}})),
        },
    });
    match view.get("MachineSet", &name) {
        Some(set) => {
            plan.patch(set, wanted);
            plan.patch(set, json!({"metadata": {"annotations": {NO_NEW_MACHINES: null}}}));
        }
        None => {
            let owned = json!({"metadata": {"ownerReferences": [controller_reference(deployment)]}});
            plan.create(view.new_object("MachineSet", &name, merged(owned, &wanted)));
        }
    }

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

/// Outdated sets keep the Machines that they have, up to `room` in all, and make no others. Returns how many that is.
fn keep_until_deleted<'a>(view: &View, sets: impl Iterator<Item = &'a Value>, room: usize, plan: &mut Plan) -> usize {
    let mut kept = 0;
    for set in sets {
        let machines = view.all("Machine").filter(|machine| machine.owner("MachineSet") == Some(set.name())).count();
        let replicas = machines.min(set.number("spec.replicas")).min(room - kept);
        plan.patch(
            set,
            json!({"metadata": {"annotations": {NO_NEW_MACHINES: "true"}}, "spec": {"replicas": replicas}}),
        );
        kept += replicas;
    }
    kept
}
