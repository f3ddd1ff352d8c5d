//! The ClusterDeployment's reconcile, which is also the AgentClusterInstall's.

use std::time::Instant;

use serde_json::{Value, json};

use super::admission::PROTECTED_DELETE;
use super::{
    ClusterRow, SyncError,
    agent::{agent_of, unbind},
    checks, cluster_status, lifecycle, pull_secret, use_object,
};
use crate::{
    json::{Json, random_uuid},
    sim::{CLUSTER_LABEL, State, View, plan::Plan},
};

const DEPLOYMENT_FINALIZER: &str = "clusterdeployments.agent-install.openshift.io/ai-deprovision";
const INSTALL_FINALIZER: &str = "agentclusterinstall.agent-install.openshift.io/ai-deprovision";
const CONSUMER_LABEL: &str = "agentclusterinstalls.agent-install.openshift.io/consumer";

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    for deployment in view.all("ClusterDeployment") {
        if deployment.text("spec.clusterInstallRef.kind") != "AgentClusterInstall" {
            continue;
        }
        plan.add_finalizer(deployment, DEPLOYMENT_FINALIZER);
        if state.knobs.delete_protection && deployment.annotation(PROTECTED_DELETE).is_none() && !deployment.deleting()
        {
            plan.patch(deployment, json!({"metadata": {"annotations": {PROTECTED_DELETE: "true"}}}));
        }
        match view.follow(deployment.at("spec.clusterInstallRef")) {
            Some(install) if install.deleting() => deregister(view, state, deployment, install, plan),
            Some(install) if deployment.deleting() => plan.delete(install),
            Some(install) => {
                plan.add_finalizer(install, INSTALL_FINALIZER);
                plan.add_owner(install, deployment);
                reconcile(view, state, deployment, install, plan);
            }
            None if deployment.deleting() => {
                state.installer.clusters.remove(deployment.name());
                plan.remove_finalizer(deployment, DEPLOYMENT_FINALIZER);
            }
            None => {}
        }
    }
    for install in view.all("AgentClusterInstall").filter(|install| !install.deleting()) {
        let name = install.text("spec.clusterDeploymentRef.name");
        if view.get("ClusterDeployment", name).is_none() {
            let error = SyncError::Input(format!("ClusterDeployment with name '{name}' not found"));
            cluster_status::unavailable(install, &error, plan);
        }
    }
}

fn reconcile(view: &View, state: &mut State, deployment: &Value, install: &Value, plan: &mut Plan) {
    let fresh = match read_row(view, state, deployment, install, plan) {
        Ok(fresh) => fresh,
        Err(error) => return cluster_status::unavailable(install, &error, plan),
    };
    let name = deployment.name();
    let check = |row: &ClusterRow| {
        let tagged = fresh.consumer.chars().all(|it| it.is_ascii_alphanumeric() || "_ ".contains(it));
        checks::require(tagged, format!("Invalid format for Tags: {}", fresh.consumer))?;
        checks::cluster(deployment, install, row.release.version, row.single_node)
    };
    let mut row = match state.installer.clusters.get(name) {
        Some(row) => row.clone(),
        None => match check(&fresh) {
            Err(cause) if !fresh.imported => {
                return cluster_status::unavailable(install, &SyncError::Input(cause), plan);
            }
            _ => fresh.clone(),
        },
    };

    let edited = row.pull_secret != fresh.pull_secret || row.consumer != fresh.consumer;
    let error = if row.before_install() {
        check(&row).map_err(SyncError::Input).and_then(|()| check_manifests(view, install, plan)).err()
    } else if edited && row.state != "adding-hosts" {
        Some(SyncError::Input(format!("Cluster {} is in {} state, cluster cannot be updated", row.id, row.state)))
    } else {
        None
    };
    if error.is_none() {
        (row.pull_secret, row.consumer) = (fresh.pull_secret, fresh.consumer);
    }
    let before = state.installer.clusters.get(name).map(|known| known.state);
    lifecycle::Pass { view, state, plan, deployment, install, synced: error.is_none() }.advance(&mut row);
    if before != Some(row.state) {
        plan.again();
    }
    cluster_status::report(view, &state.installer, &row, install, error.as_ref(), plan);
    state.installer.clusters.insert(name.into(), row);
}

/// The row that these objects would make today. Its inputs are needed on every pass, also after the install.
fn read_row(
    view: &View,
    state: &State,
    deployment: &Value,
    install: &Value,
    plan: &mut Plan,
) -> Result<ClusterRow, SyncError> {
    let invalid_secret = |cause: String| {
        let subject = format!("ClusterDeployment {}/{}", deployment.name(), view.namespace);
        SyncError::Backend(format!("failed to validate pull secret for {subject}: {cause}"))
    };
    let secret = pull_secret(view, deployment, plan).map_err(invalid_secret)?;
    let set = install.text("spec.imageSetRef.name");
    let image = view.get("ClusterImageSet", set).map(|set| set.text("spec.releaseImage")).ok_or_else(|| {
        SyncError::Backend(format!("ClusterImageSet {set} not found. Please ensure the ClusterImageSet exists"))
    })?;
    let mirrors = match install.at("spec.mirrorRegistryRef.name").as_str() {
        Some(name) => config_map(view, name, plan)?["data"]["registries.conf"].as_str().unwrap_or_default(),
        None => "",
    };
    let registries = image.split('/').take(1).chain(state.knobs.required_registry.as_deref());
    let registries: Vec<_> = registries.filter(|registry| !mirrors.contains(registry)).collect();
    // The real service puts the whole secret in this message.
    checks::pull_secret(&secret, &registries).map_err(|cause| {
        let name = deployment.text("spec.pullSecretRef.name");
        invalid_secret(format!("invalid pull secret data in secret {name} {secret}: {cause}"))
    })?;
    let release = view.environment.registry.release(image);
    let release = release.ok_or_else(|| SyncError::Backend(format!("failed to get release image '{image}'")))?;

    let imported = deployment.flag("spec.installed") || install.reason("Completed") == "InstallationCompleted";
    Ok(ClusterRow {
        id: random_uuid(),
        openshift_id: random_uuid(),
        capi_name: deployment.label(CLUSTER_LABEL).unwrap_or(deployment.name()).into(),
        state: if imported { "adding-hosts" } else { "insufficient" },
        info: if imported { "cluster is adding hosts to existing OCP cluster" } else { "" }.into(),
        since: Instant::now(),
        release: release.clone(),
        image: image.into(),
        single_node: install.number("spec.provisionRequirements.controlPlaneAgents") == 1,
        imported,
        pull_secret: secret,
        consumer: install.label(CONSUMER_LABEL).unwrap_or_default().into(),
        validations: Vec::new(),
        preparations: 0,
        preparation_failure: None,
    })
}

fn config_map<'a>(view: &'a View, name: &str, plan: &mut Plan) -> Result<&'a Value, SyncError> {
    use_object(view, "ConfigMap", name, plan).ok_or_else(|| SyncError::Backend(format!("ConfigMap {name:?} not found")))
}

fn check_manifests(view: &View, install: &Value, plan: &mut Plan) -> Result<(), SyncError> {
    let mut seen = std::collections::HashSet::new();
    for reference in install.items("spec.manifestsConfigMapRefs") {
        for (name, content) in config_map(view, reference.text("name"), plan)?.entries("data") {
            checks::require(seen.insert(name), format!("Conflict in manifest names ({name} is not unique)"))
                .and_then(|()| checks::manifest(name, content.as_str().unwrap_or_default()))
                .map_err(SyncError::Input)?;
        }
    }
    Ok(())
}

fn deregister(view: &View, state: &mut State, deployment: &Value, install: &Value, plan: &mut Plan) {
    let database = &mut state.installer;
    let born_bound: Vec<_> =
        database.infra_envs.iter().filter(|(_, row)| row.cluster.is_some()).map(|(name, _)| name.clone()).collect();
    for row in database.hosts_of_mut(deployment.name()) {
        let Some(agent) = agent_of(view, row) else { continue };
        if born_bound.contains(&row.infra_env) || deployment.flag("spec.preserveOnDelete") {
            plan.delete(agent);
        } else {
            unbind(row);
            plan.patch(agent, json!({"spec": {"clusterDeploymentName": null}}));
        }
    }
    database.hosts.retain(|row| row.cluster.as_deref() != Some(deployment.name()));
    database.clusters.remove(deployment.name());
    plan.remove_finalizer(install, INSTALL_FINALIZER);
}
