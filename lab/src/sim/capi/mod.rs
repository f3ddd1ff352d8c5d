//! Cluster API's core controllers.

pub mod cluster;
pub mod deployment;
pub mod machine;
pub mod set;
mod topology;

use serde_json::Value;

use super::{
    CLUSTER_LABEL, State, View,
    plan::{Conditions, Plan},
    workload::Workload,
};
use crate::json::Json;

pub const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";

const NO_NEW_MACHINES: &str = "cluster.x-k8s.io/disable-machine-create";

pub fn is_paused(cluster: &Value, object: &Value) -> bool {
    cluster.flag("spec.paused") || object.annotation("cluster.x-k8s.io/paused").is_some()
}

/// A paused object gets its `Paused` condition and nothing else.
fn stop_if_paused(cluster: &Value, object: &Value, plan: &mut Plan) -> bool {
    let paused = is_paused(cluster, object);
    if paused {
        let mut conditions = Conditions::of(object);
        conditions.set_plain("Paused", true, "Paused");
        plan.status(object, serde_json::json!({"conditions": conditions.into_json()}));
    }
    paused
}

/// Reads an infrastructure object by the contract of its version.
pub fn is_provisioned(object: &Value) -> bool {
    let old_contract = object.text("apiVersion").ends_with("/v1beta1");
    object.flag(if old_contract { "status.ready" } else { "status.initialization.provisioned" })
}

/// The workload cluster as reached through `<cluster>-kubeconfig`, which counts only with the cluster's label.
pub fn connect<'a>(view: &View, state: &'a mut State, cluster: &str) -> Option<&'a mut Workload> {
    let secret = view.get("Secret", &format!("{cluster}-kubeconfig"))?;
    secret.label(CLUSTER_LABEL)?;
    state.connect(&secret.secret("value")?)
}

/// Copies a provider's condition, or falls back on what its other fields say.
fn mirror(conditions: &mut Conditions, name: &str, source: Option<&Value>, from: &str, fallback: bool) {
    match source.filter(|source| !source.condition(from).is_null()) {
        Some(source) => {
            let status = source.condition(from).text("status");
            let reason = Some(source.reason(from)).filter(|reason| !reason.is_empty()).unwrap_or("NoReasonReported");
            conditions.set(name, (status != "Unknown").then_some(status == "True"), reason, source.message(from));
        }
        None => conditions.set_plain(name, fallback, from),
    }
}

/// A `status.initialization`, which may not be an empty object.
fn initialization(all: [(&str, bool); 2]) -> Value {
    let reached: Vec<_> = all.into_iter().filter(|(_, reached)| *reached).collect();
    if reached.is_empty() { Value::Null } else { reached.into_iter().collect() }
}

/// What `owner` controls. As in Cluster API, it adopts what it selects and nothing else controls.
fn claim<'a>(
    owner: &Value,
    candidates: impl Iterator<Item = &'a Value>,
    is_selected: impl Fn(&Value) -> bool,
    plan: &mut Plan,
) -> Vec<&'a Value> {
    let mut claimed = Vec::new();
    for object in candidates {
        let is_orphan = !object.items("metadata.ownerReferences").iter().any(|it| it.flag("controller"));
        if is_orphan && is_selected(object) {
            let owners = [super::plan::controller_reference(owner)];
            plan.patch(object, serde_json::json!({"metadata": {"ownerReferences": owners}}));
        } else if object.owner(owner.kind()) != Some(owner.name()) {
            continue;
        }
        claimed.push(object);
    }
    claimed
}
