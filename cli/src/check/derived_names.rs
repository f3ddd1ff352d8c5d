//! Finds two objects in one namespace for which the providers would write a Secret or a ConfigMap of one name.

use std::collections::HashMap;

use openshift_agent_api::{config, control_plane, keys, names};

use super::document::Document;
use super::findings::Findings;
use super::inventory::InputObjects;

struct Claim<'a> {
    kind: &'static str,
    name: String,
    by: &'a Document,
}

fn claims_of<'a>(by: &'a Document, kind: &'static str, names: Vec<String>) -> impl Iterator<Item = Claim<'a>> {
    names.into_iter().map(move |name| Claim { kind, name, by })
}

fn claims(inventory: &InputObjects) -> Vec<Claim<'_>> {
    let mut all = Vec::new();
    for cluster in inventory.distinct("Cluster") {
        all.extend(claims_of(cluster, "Secret", vec![names::kubeconfig_secret_name(&cluster.name)]));
    }
    for control_plane in inventory.distinct(control_plane::KIND) {
        all.extend(claims_of(control_plane, "Secret", names::control_plane_secrets(&control_plane.name)));
        all.extend(claims_of(control_plane, "ConfigMap", names::control_plane_config_maps(&control_plane.name)));
    }
    for config in inventory.distinct(config::KIND) {
        all.extend(claims_of(config, "Secret", names::config_secrets(&config.name)));
    }
    all
}

pub fn check(inventory: &InputObjects, findings: &mut Findings) {
    let mut first = HashMap::new();
    for Claim { kind, name, by } in claims(inventory) {
        let other: &Document = first.entry((&by.namespace, kind, name.clone())).or_insert(by);
        if !std::ptr::eq(other, by) {
            let problem = format!("needs a {kind} named {name}, and so does {} {}", other.kind, other.name);
            findings.error(by, "metadata.name", &problem, "Rename one of the two, or give each a namespace");
        }
        // A kubeconfig may be given under either name. A copy of a whole namespace has the providers' own objects.
        let given = inventory.find(by, &by.namespace, kind, &name).filter(|_| !name.ends_with("-kubeconfig"));
        let is_users = |given: &Document| {
            let metadata = given.value.get("metadata");
            metadata.and_then(|it| it.get("ownerReferences").or(it.get("labels")?.get(keys::MANAGED))).is_none()
        };
        if let Some(given) = given.filter(|given| is_users(given)) {
            let problem = format!("is the name of a {kind} that is written for {} {}", by.kind, by.name);
            findings.error(given, "metadata.name", &problem, &format!("Rename this {kind}"));
        }
    }
}
