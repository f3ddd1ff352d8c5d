//! An AgentClusterInstall's status.

use serde_json::{Value, json};

use super::{ClusterRow, Database, SyncError, lifecycle::unmet_requirement, validations};
use crate::{
    json::Json,
    sim::{
        View,
        plan::{Conditions, Plan},
    },
};

/// What a failed read leaves, even for an installed cluster.
pub fn unavailable(install: &Value, error: &SyncError, plan: &mut Plan) {
    let mut conditions = Conditions::of(install);
    SyncError::report(Some(error), "", &mut conditions);
    for name in ["Validated", "RequirementsMet", "Completed", "Failed", "Stopped"] {
        conditions.set(name, None, "NotAvailable", "Information not available");
    }
    plan.status(install, json!({"conditions": conditions.into_json(), "debugInfo": {"state": "", "stateInfo": ""}}));
}

pub fn report(
    view: &View,
    database: &Database,
    row: &ClusterRow,
    install: &Value,
    error: Option<&SyncError>,
    plan: &mut Plan,
) {
    let mut conditions = Conditions::of(install);
    SyncError::report(error, "SyncOK", &mut conditions);
    readiness(database, row, install, &mut conditions);
    outcome(row, install, &mut conditions);
    let (failed, reason) = match (&row.preparation_failure, row.preparations) {
        (Some(_), _) => (true, "The last installation preparation failed"),
        (None, 0) => (false, "Cluster preparation has never been performed for this cluster"),
        (None, _) => (false, "There is no failing prior preparation attempt"),
    };
    let cause = row.preparation_failure.as_deref().unwrap_or_default();
    conditions.set("LastInstallationPreparationFailed", failed, reason, cause);

    let percentage = percentage(database, row, install.text("spec.clusterDeploymentRef.name"));
    let base = &view.environment.installer_url;
    let events =
        format!("{base}/api/assisted-install/v2/events?api_key=eyJhbGciOiJFUzI1NiJ9.e30.lab&cluster_id={}", row.id);
    plan.status(
        install,
        json!({
            "conditions": conditions.into_json(),
            "debugInfo": {"state": row.state, "stateInfo": row.info, "eventsURL": events},
            "progress": {"totalPercentage": percentage},
            "validationsInfo": validations::to_json(&row.validations),
        }),
    );
}

pub fn percentage(database: &Database, row: &ClusterRow, name: &str) -> usize {
    let hosts = database.hosts_of(name);
    let installing = hosts.clone().map(|host| host.percentage()).sum::<usize>() / hosts.count().max(1);
    match row.state {
        "installed" | "adding-hosts" if !row.imported => 100,
        "installing" | "finalizing" | "error" => 10 + installing * 70 / 100,
        _ => 0,
    }
}

fn readiness(database: &Database, row: &ClusterRow, install: &Value, conditions: &mut Conditions) {
    let failures = validations::failures(&row.validations).unwrap_or_default();
    let (valid, reason, message) = match row.state {
        "insufficient" => (Some(false), "ValidationsFailing", format!("are failing: {failures}")),
        "pending-for-input" => (Some(false), "ValidationsUserPending", format!("are pending for user: {failures}")),
        _ if row.validations.is_empty() => (None, "ValidationsUnknown", "have not yet been calculated".into()),
        _ => (Some(true), "ValidationsPassing", "are passing".into()),
    };
    conditions.set("Validated", valid, reason, &format!("The cluster's validations {message}"));

    let (met, reason, message) = match (row.state, unmet_requirement(database, install)) {
        ("ready", Some((reason, message))) => (false, reason, message),
        ("ready", None) => (true, "ClusterIsReady", "The cluster is ready to begin the installation".into()),
        _ if row.before_install() => {
            (false, "ClusterNotReady", "The cluster is not ready to begin the installation".into())
        }
        ("installed" | "error", _) => (true, "ClusterInstallationStopped", "The cluster installation stopped".into()),
        _ => (true, "ClusterAlreadyInstalling", "The cluster requirements are met".into()),
    };
    conditions.set("RequirementsMet", met, reason, &message);
}

fn outcome(row: &ClusterRow, install: &Value, conditions: &mut Conditions) {
    let (info, failed) = (&row.info, row.state == "error");
    let completed = ["installed", "adding-hosts"].contains(&row.state);
    let (reason, message) = match row.state {
        _ if completed => ("InstallationCompleted", format!("The installation has completed: {info}")),
        "error" => ("InstallationFailed", format!("The installation has failed: {info}")),
        "ready" if install.flag("spec.holdInstallation") => {
            ("InstallationOnHold", "The installation is on hold".into())
        }
        _ if row.before_install() => ("InstallationNotStarted", "The installation has not yet started".into()),
        _ => ("InstallationInProgress", format!("The installation is in progress: {info}")),
    };
    conditions.set("Completed", completed, reason, &message);
    if failed {
        conditions.set("Failed", true, reason, &format!("The installation failed: {info}"));
    } else {
        conditions.set("Failed", false, "InstallationNotFailed", "The installation has not failed");
    }
    if failed || completed {
        conditions.set("Stopped", true, reason, "The installation has stopped");
    } else {
        conditions.set(
            "Stopped",
            false,
            "InstallationNotStopped",
            "The installation is waiting to start or in progress",
        );
    }
}
