//! The Assisted Installer in its Kubernetes mode. The truth is the [`Database`]; objects are copied in and out.

pub mod admission;
mod agent;
mod agent_status;
mod checks;
mod cluster;
mod cluster_status;
mod database;
mod host_states;
mod infra_env;
mod lifecycle;
pub mod rest;
mod service;
mod validations;

use serde_json::{Value, json};

pub use database::{ClusterRow, Database, HostRow, InfraEnvRow, Refusal};
pub use service::Service;

use super::{
    State, View,
    plan::{Conditions, Plan},
};
use crate::json::Json;

pub(super) fn step(view: &View, state: &mut State, plan: &mut Plan) {
    if !state.knobs.installer_down {
        // Agents go first, so that no install starts on what their specs said a moment ago.
        agent::step(view, state, plan);
        host_states::step(state, plan);
        cluster::step(view, state, plan);
        rest::step(view, state, plan);
        infra_env::step(view, state, plan);
        agent_status::step(view, state, plan);
    }
}

/// Why a spec was not applied.
#[derive(Clone, Debug)]
pub enum SyncError {
    Input(String),
    Backend(String),
}

impl SyncError {
    fn report(error: Option<&Self>, success: &str, conditions: &mut Conditions) {
        let (reason, message) = match error {
            None => return conditions.set("SpecSynced", true, "SyncOK", success),
            Some(Self::Input(cause)) => ("InputError", format!("an input error: {cause}")),
            Some(Self::Backend(cause)) => ("BackendError", format!("backend error: {cause}")),
        };
        conditions.set("SpecSynced", false, reason, &format!("The Spec could not be synced due to {message}"));
    }
}

fn admin_kubeconfig_name(deployment: &Value) -> String {
    let named = deployment.at("spec.clusterMetadata.adminKubeconfigSecretRef.name").as_str();
    named.map_or_else(|| format!("{}-admin-kubeconfig", deployment.name()), str::to_owned)
}

pub(super) fn admin_kubeconfig(view: &View, deployment: &str) -> Option<String> {
    view.get("Secret", &admin_kubeconfig_name(view.get("ClusterDeployment", deployment)?))?.secret("kubeconfig")
}

/// Reads a Secret or ConfigMap, and marks it as the installer marks all that it uses.
fn use_object<'a>(view: &'a View, kind: &str, name: &str, plan: &mut Plan) -> Option<&'a Value> {
    let object = view.get(kind, name)?;
    let labels =
        json!({"agent-install.openshift.io/watch": "true", "cluster.open-cluster-management.io/backup": "true"});
    plan.patch(object, json!({"metadata": {"labels": labels}}));
    Some(object)
}

fn pull_secret(view: &View, user: &Value, plan: &mut Plan) -> Result<String, String> {
    let (namespace, name) = (&view.namespace, user.text("spec.pullSecretRef.name"));
    let secret = use_object(view, "Secret", name, plan)
        .ok_or_else(|| format!("failed to get secret {namespace}/{name} from API: secrets {name:?} not found"))?;
    secret.secret(".dockerconfigjson").ok_or_else(|| format!("secret {name} did not contain key .dockerconfigjson"))
}

/// The installer's name for an architecture.
fn normalize_architecture(name: &str) -> &str {
    match name {
        "" | "amd64" => "x86_64",
        "aarch64" => "arm64",
        other => other,
    }
}
