//! The MachineSet controller.

use serde_json::{Value, json};

use super::{NO_NEW_MACHINES, claim, is_paused};
use crate::{
    json::{Json, merged, random_text},
    kinds,
    sim::{
        CLUSTER_LABEL, State, View,
        plan::{Plan, controller_reference, owner_reference},
    },
};

const FINALIZER: &str = "cluster.x-k8s.io/machineset";
const SKIP_PREFLIGHT: &str = "machineset.cluster.x-k8s.io/skip-preflight-checks";
const TEMPLATES: [&str; 2] = ["spec.template.spec.bootstrap.configRef", "spec.template.spec.infrastructureRef"];

pub fn step(view: &View, _: &mut State, plan: &mut Plan) {
    for set in view.all("MachineSet") {
        let cluster = view.cluster_of(set);
        if cluster.is_some_and(|cluster| is_paused(cluster, set)) {
            continue;
        }
        let selector = set.at("spec.selector.matchLabels").as_object();
        let is_selected = |machine: &Value| {
            selector.is_some_and(|labels| labels.iter().all(|(key, value)| machine.label(key) == value.as_str()))
        };
        let machines = claim(set, view.all("Machine"), is_selected, plan);
        if set.deleting() {
            machines.iter().for_each(|machine| plan.delete(machine));
            if machines.is_empty() {
                plan.remove_finalizer(set, FINALIZER);
            }
        } else if let Some(cluster) = cluster {
            plan.add_finalizer(set, FINALIZER);
            reconcile(view, cluster, set, machines, plan);
        }
    }
}

fn reconcile(view: &View, cluster: &Value, set: &Value, mut machines: Vec<&Value>, plan: &mut Plan) {
    for template in TEMPLATES.iter().filter_map(|path| view.follow(set.at(path))) {
        plan.add_owner(template, cluster);
    }
    let count = |condition: &str| machines.iter().filter(|machine| machine.is(condition)).count();
    plan.status(
        set,
        json!({"replicas": machines.len(), "readyReplicas": count("Ready"), "availableReplicas": count("Available")}),
    );

    // A deleting Machine still counts, so its replacement comes only once it has gone.
    let wanted = set.number("spec.replicas");
    if !cluster.deleting() && set.annotation(NO_NEW_MACHINES).is_none() && passes_preflight(view, cluster, set) {
        for objects in (machines.len()..wanted).filter_map(|_| new_machine(view, set)) {
            plan.create_together(objects);
        }
    }
    machines.sort_by_key(|machine| {
        let chosen = machine.annotation("cluster.x-k8s.io/delete-machine").is_some();
        let age = std::cmp::Reverse(machine.text("metadata.creationTimestamp"));
        (!machine.deleting(), !chosen, machine.has("status.nodeRef"), age)
    });
    machines.iter().take(machines.len().saturating_sub(wanted)).for_each(|machine| plan.delete(machine));
}

/// `ControlPlaneIsStable`: a control plane with a version holds workers back until it reports one.
fn passes_preflight(view: &View, cluster: &Value, set: &Value) -> bool {
    let Some(control_plane) = view.follow(cluster.at("spec.controlPlaneRef")) else {
        return !cluster.has("spec.controlPlaneRef");
    };
    let skipped = [Some(set), view.follow(set.at(TEMPLATES[0]))]
        .into_iter()
        .filter_map(|object| object?.annotation(SKIP_PREFLIGHT))
        .any(|checks| checks.contains("All") || checks.contains("ControlPlaneIsStable"));
    let reported = control_plane.has("status.version") || control_plane.has("status.versions");
    skipped || reported || !control_plane.has("spec.version")
}

/// The config, the infrastructure machine and the Machine, or nothing while a template is missing.
fn new_machine(view: &View, set: &Value) -> Option<Vec<Value>> {
    let name = format!("{}-{}", set.name(), random_text(5));
    let labels = json!({CLUSTER_LABEL: set.text("spec.clusterName"), "cluster.x-k8s.io/set-name": set.name()});
    let mut machine = merged(set.at("spec.template").clone(), &json!({"metadata": {"labels": labels}}));
    let mut objects = Vec::new();
    for path in TEMPLATES.into_iter().filter(|path| set.has(path)) {
        let template = view.follow(set.at(path))?;
        let kind = template.kind().strip_suffix("Template")?;
        let group = kinds::group(template.text("apiVersion"));
        let origin = json!({
            "annotations": {
                "cluster.x-k8s.io/cloned-from-name": template.name(),
                "cluster.x-k8s.io/cloned-from-groupkind": format!("{}.{group}", template.kind()),
            },
            "ownerReferences": [owner_reference(set)],
        });
        let metadata = merged(machine["metadata"].clone(), &origin);
        let clone = merged(template.at("spec.template").clone(), &json!({"metadata": metadata}));
        objects.push(view.new_object(kind, &name, clone));
        let reference = path.split('.').skip(2).fold(&mut machine, |value, key| &mut value[key]);
        *reference = json!({"apiGroup": group, "kind": kind, "name": name});
    }
    machine["metadata"]["ownerReferences"] = json!([controller_reference(set)]);
    objects.push(view.new_object("Machine", &name, machine));
    Some(objects)
}
