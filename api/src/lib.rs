//! The providers' kinds, every check of user input, and partial types of foreign kinds. No I/O.

#[macro_use]
mod schema;

pub mod check;
pub mod common;
pub mod config;
pub mod control_plane;
pub mod control_plane_machines;
pub mod control_plane_template;
pub mod conversion;
pub mod day2;
pub mod disks;
pub mod erase;
pub mod foreign;
pub mod formats;
pub mod keys;
pub mod meta;
pub mod names;
pub mod reason;
pub mod role;
pub mod stored;
pub mod untrusted;
pub mod update_graph;
pub mod upgrade_policy;
pub mod windows;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, JSON};
use kube::CustomResourceExt;

/// The definitions of all the providers' own kinds.
pub fn all_definitions() -> Vec<CustomResourceDefinition> {
    let mut all = definitions();
    all.push(control_plane_template::definition());
    all.push(unobserved_at_first(upgrade_policy::OpenshiftAssistedUpgradePolicy::crd()));
    all
}

/// The definitions of the kinds that the providers read. Each has an older version too.
pub fn definitions() -> Vec<CustomResourceDefinition> {
    let current = [
        config::OpenshiftAssistedConfig::crd(),
        config::OpenshiftAssistedConfigTemplate::crd(),
        control_plane::OpenshiftAssistedControlPlane::crd(),
    ];
    current.map(conversion::older::served_too).map(unobserved_at_first).into()
}

/// Flux takes an object without a status for a healthy one, so a new object has to say that nobody has seen it yet.
fn unobserved_at_first(mut definition: CustomResourceDefinition) -> CustomResourceDefinition {
    let stored = definition.spec.versions.iter_mut().filter(|version| version.storage);
    let roots = stored.filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    for status in roots.filter_map(|root| root.properties.as_mut()?.get_mut("status")) {
        if status.properties.as_ref().is_some_and(|fields| fields.contains_key("observedGeneration")) {
            status.default = Some(JSON(serde_json::json!({"observedGeneration": -1})));
        }
    }
    definition
}
