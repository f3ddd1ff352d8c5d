//! An Agent's status.

use serde_json::{Value, json};

use super::{HostRow, SyncError, agent::agent_of, database::AgentObject, validations};
use crate::sim::{
    State, View,
    plan::{Conditions, Plan},
};

pub fn step(view: &View, state: &State, plan: &mut Plan) {
    for row in state.installer.hosts.iter().filter(|row| row.agent == AgentObject::Present) {
        let Some(agent) = agent_of(view, row) else { continue };
        let progress = json!({
            "currentStage": row.current_stage(),
            "progressStages": row.stage.map(|_| row.stages()),
            "installationPercentage": row.stage.map(|_| row.percentage()),
        });
        plan.status(
            agent,
            json!({
                "conditions": conditions(agent, row),
                "debugInfo": {"state": row.state, "stateInfo": row.info},
                "role": row.role,
                "bootstrap": row.bootstrap.then_some(true),
                "kind": if row.day2 { "AddToExistingClusterHost" } else { "Host" },
                "inventory": row.inventory,
                "installation_disk_id": row.disk,
                "validationsInfo": validations::to_json(&row.validations),
                "progress": progress,
            }),
        );
    }
}

fn conditions(agent: &Value, row: &HostRow) -> Value {
    let mut conditions = Conditions::of(agent);
    SyncError::report(row.sync_error.as_ref(), "The Spec has been successfully applied", &mut conditions);
    if row.state.starts_with("disconnected") {
        conditions.set(
            "Connected",
            false,
            "AgentIsDisconnected",
            "The agent has not contacted the installation service",
        );
    } else {
        conditions.set("Connected", true, "AgentIsConnected", "The agent's connection is unimpaired");
    }

    let (valid, reason, message) = match validations::failures(&row.validations) {
        Some(failures) => (Some(false), "ValidationsFailing", format!("are failing: {failures}")),
        None if row.validations.is_empty() => (None, "ValidationsUnknown", "have not yet been calculated".into()),
        None => (Some(true), "ValidationsPassing", "are passing".into()),
    };
    conditions.set("Validated", valid, reason, &format!("The agent's validations {message}"));

    let (met, reason, message) = match row.state {
        "known" | "known-unbound" if row.approved => {
            (true, "AgentIsReady", "The agent is ready to begin the installation")
        }
        "known" | "known-unbound" => (false, "AgentIsNotApproved", "The agent is not approved"),
        _ if row.before_install() => (false, "AgentNotReady", "The agent is not ready to begin the installation"),
        _ if row.is_installing() => (true, "AgentAlreadyInstalling", "Installation already started and is in progress"),
        _ => (true, "AgentInstallationStopped", "The agent installation stopped"),
    };
    conditions.set("RequirementsMet", met, reason, message);

    let (reason, message) = match row.state {
        "installed" | "added-to-existing-cluster" => ("InstallationCompleted", format!("has completed: {}", row.info)),
        "error" => ("InstallationFailed", format!("has failed: {}", row.info)),
        _ if row.is_installing() => ("InstallationInProgress", format!("is in progress: {}", row.info)),
        _ => ("InstallationNotStarted", "has not yet started".into()),
    };
    conditions.set("Installed", reason == "InstallationCompleted", reason, &format!("The installation {message}"));

    let reason = match row.state {
        "binding" => "Binding",
        "unbinding-pending-user-action" => "UnbindingPendingUserAction",
        _ if row.cluster.is_some() => "Bound",
        _ => "Unbound",
    };
    conditions.set("Bound", reason == "Bound", reason, "");
    if row.cleanup_failed {
        conditions.set("Cleanup", false, "CleanupFailed", "failed to remove the node from the spoke cluster");
    }
    conditions.into_json()
}
