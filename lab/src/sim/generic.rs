//! An infrastructure provider that is not Metal3: LabCluster, LabMachine and LabMachineTemplate.
//!
//! Each LabMachine is a new host of the same name, made from `spec.hardware.{hostname,architecture}`. Its cloud sets
//! the Node's providerID.

use serde_json::json;

use super::{
    State, View,
    capi::is_paused,
    hosts::{Hardware, Host, Medium},
    plan::Plan,
};
use crate::json::Json;

const FINALIZER: &str = "labmachine.infrastructure.cluster.x-k8s.io";

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    for cluster in view.all("LabCluster").filter(|cluster| cluster.owner("Cluster").is_some()) {
        let domains = cluster.at("spec.failureDomains");
        plan.status(cluster, json!({"initialization": {"provisioned": true}, "failureDomains": domains}));
    }
    for object in view.all("LabMachine") {
        if view.cluster_of(object).is_some_and(|cluster| is_paused(cluster, object)) {
            continue;
        }
        if object.deleting() {
            state.hosts.get_mut(object.name()).into_iter().for_each(Host::power_off);
            plan.remove_finalizer(object, FINALIZER);
            continue;
        }
        let Some(machine) = view.owner(object, "Machine") else { continue };
        plan.add_finalizer(object, FINALIZER);
        let secret = view.get("Secret", machine.text("spec.bootstrap.dataSecretName"));
        let Some(user_data) = secret.and_then(|secret| secret.secret("value")) else { continue };

        let provider_id = format!("lab://{}/{}", view.namespace, object.name());
        let host = state.hosts.entry(object.name().into()).or_insert_with(|| {
            let mut hardware = Hardware::new(object.name());
            let fields = [("hostname", &mut hardware.hostname), ("architecture", &mut hardware.architecture)];
            for (key, field) in fields {
                if let Some(value) = object.at("spec.hardware")[key].as_str() {
                    *field = value.into();
                }
            }
            Host::new(hardware)
        });
        if host.image().is_none() {
            host.provider_id = Some(provider_id.clone());
            host.boot(machine.text("spec.clusterName"), "lab", Medium::UserData(user_data));
        }
        plan.patch(object, json!({"spec": {"providerID": provider_id}}));
        plan.status(object, json!({"initialization": {"provisioned": true}}));
    }
}
