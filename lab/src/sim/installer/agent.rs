//! Creates and deletes Agents, and copies their specs into the database.

use serde_json::{Value, json};

use super::{Database, HostRow, SyncError, admin_kubeconfig, checks, database::AgentObject, normalize_architecture};
use crate::{
    json::{Json, merged},
    sim::{
        State, View,
        plan::{Plan, owner_reference},
    },
};

const FINALIZER: &str = "agent.agent-install.openshift.io/ai-deprovision";
pub const INFRA_ENV_LABEL: &str = "infraenvs.agent-install.openshift.io";

pub fn agent_of<'a>(view: &'a View, row: &HostRow) -> Option<&'a Value> {
    view.get("Agent", &row.id).filter(|agent| agent.label(INFRA_ENV_LABEL) == Some(&row.infra_env))
}

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    state.installer.hosts.retain(|row| row.agent != AgentObject::Present || agent_of(view, row).is_some());
    for index in 0..state.installer.hosts.len() {
        publish(view, state, index, plan);
    }
    for agent in view.all("Agent") {
        let rows = &state.installer.hosts;
        let index = rows.iter().position(|row| row.id == agent.name() && row.agent == AgentObject::Present);
        let reused = rows.iter().any(|row| row.id == agent.name() && row.agent == AgentObject::Requested);
        match index {
            _ if agent.deleting() => finalize(view, state, agent, index, plan),
            _ if reused => {}
            None => plan.delete(agent),
            Some(index) => {
                plan.add_finalizer(agent, FINALIZER);
                state.installer.hosts[index].sync_error = sync(&mut state.installer, index, agent).err();
            }
        }
    }
}

fn publish(view: &View, state: &mut State, index: usize, plan: &mut Plan) {
    let rows = &mut state.installer.hosts;
    let row = &rows[index];
    if matches!(row.agent, AgentObject::Present | AgentObject::Denied) {
        return;
    }
    let Some(infra_env) = view.get("InfraEnv", &row.infra_env) else { return };
    let binding = row.cluster.as_ref().map(|name| json!({"name": name, "namespace": view.namespace}));
    let labels = merged(infra_env.at("spec.agentLabels").clone(), &json!({INFRA_ENV_LABEL: row.infra_env}));
    let fresh = json!({
        "metadata": {"labels": labels, "ownerReferences": [owner_reference(infra_env)]},
        "spec": {"approved": false, "role": "", "clusterDeploymentName": binding},
    });
    let old = rows.iter().find(|old| old.id == row.id && old.agent == AgentObject::Present);
    rows[index].agent = match (view.get("Agent", &row.id), old) {
        (None, _) => {
            plan.create(view.new_object("Agent", &row.id, merged(json!({}), &fresh)));
            AgentObject::Requested
        }
        (Some(_), _) if row.agent == AgentObject::Requested && agent_of(view, row).is_some() => AgentObject::Present,
        (Some(_), Some(old)) if old.cluster.is_some() && old.cluster == row.cluster => {
            if let Some(host) = state.hosts.get_mut(&row.host) {
                host.record.turned_away.push(format!("its Agent from InfraEnv {} still exists", old.infra_env));
            }
            AgentObject::Denied
        }
        (Some(agent), Some(_)) if !agent.deleting() => {
            let cleared = |path| agent.entries(path).map(|(key, _)| (key.clone(), Value::Null)).collect::<Value>();
            let mut reset = json!({"metadata": {"labels": cleared("metadata.labels")}, "spec": cleared("spec")});
            json_patch::merge(&mut reset, &merged(json!({}), &fresh));
            plan.patch(agent, reset);
            AgentObject::Requested
        }
        (Some(_), _) => AgentObject::Wanted,
    };
}

fn sync(database: &mut Database, index: usize, agent: &Value) -> Result<(), SyncError> {
    rebind(database, index, agent)?;
    let row = &mut database.hosts[index];
    row.installer_args = checks::installer_args(agent.text("spec.installerArgs")).map_err(SyncError::Input)?;
    checks::ignition(agent.text("spec.ignitionConfigOverrides")).map_err(SyncError::Input)?;
    row.ignition = agent.text("spec.ignitionConfigOverrides").into();

    // Once the install has begun, the rest is dropped without a word.
    if row.before_install() {
        let hostname = agent.text("spec.hostname");
        if !hostname.is_empty() {
            checks::hostname(hostname).map_err(SyncError::Input)?;
            row.requested_hostname = hostname.into();
        }
        match agent.text("spec.role") {
            "" => {}
            role @ ("master" | "worker" | "arbiter" | "auto-assign") => row.role = role.into(),
            role => return Err(SyncError::Input(format!("role {role} is not valid"))),
        }
        let wanted = [agent.text("spec.installation_disk_id"), agent.text("spec.installation_disk_path")].concat();
        if !wanted.is_empty() {
            let mut disks = row.inventory.items("disks").iter();
            let disk = disks.find(|disk| ["id", "path", "byPath"].iter().any(|key| disk[key] == wanted));
            let missing =
                || SyncError::Input("Requested installation disk is not part of the host's valid disks".into());
            let disk = disk.filter(|disk| disk.flag("installationEligibility.eligible")).ok_or_else(missing)?;
            row.disk = Some(disk.text("id").into());
        }
        row.node_labels = agent.at("spec.nodeLabels").clone();
        row.pool = agent.text("spec.machineConfigPool").into();
    }
    row.approved = agent.flag("spec.approved");
    Ok(())
}

/// Late binding.
fn rebind(database: &mut Database, index: usize, agent: &Value) -> Result<(), SyncError> {
    let row = &mut database.hosts[index];
    let wanted = agent.at("spec.clusterDeploymentName.name").as_str();
    if wanted == row.cluster.as_deref() {
        return Ok(());
    }
    let infra_env = database.infra_envs.get(&row.infra_env);
    if infra_env.is_some_and(|infra_env| infra_env.cluster.is_some()) {
        return Err(SyncError::Input("Cannot change the cluster of a host whose InfraEnv is bound to one".into()));
    }
    let (None, Some(name)) = (&row.cluster, wanted) else {
        unbind(row);
        return Ok(());
    };
    let cluster = database.clusters.get(name);
    let cluster = cluster.ok_or_else(|| SyncError::Backend(format!("failed to get clusterDeployment {name}")))?;
    let architecture = normalize_architecture(cluster.release.architecture);
    if architecture != "multi" && infra_env.is_some_and(|infra_env| infra_env.architecture != architecture) {
        return Err(SyncError::Input("InfraEnv's CPU architecture doesn't match the cluster".into()));
    }
    if !cluster.accepts_hosts() || row.state != "known-unbound" {
        return Err(SyncError::Backend(format!("cannot bind a {} host to a {} cluster", row.state, cluster.state)));
    }
    row.bind(name, cluster);
    row.enter("binding", "Host is waiting to be bound to the cluster");
    Ok(())
}

pub fn unbind(row: &mut HostRow) {
    let state = if row.before_install() { "discovering-unbound" } else { "unbinding-pending-user-action" };
    (row.cluster, row.stage, row.bootstrap, row.alone, row.day2) = (None, None, false, false, false);
    row.enter(state, "Host is waiting to be unbound from the cluster");
}

fn finalize(view: &View, state: &mut State, agent: &Value, index: Option<usize>, plan: &mut Plan) {
    if let Some(index) = index {
        let row = state.installer.hosts[index].clone();
        let cluster = row.cluster.as_deref().unwrap_or_default();
        let deployment = view.get("ClusterDeployment", cluster);
        let install = deployment.and_then(|deployment| view.follow(deployment.at("spec.clusterInstallRef")));
        let parents = [deployment, install, view.get("InfraEnv", &row.infra_env)];
        if row.current_stage() == Some("Done")
            && parents.iter().all(|parent| parent.is_some_and(|parent| !parent.deleting()))
            && agent.annotation("agent.agent-install.openshift.io/skip-spoke-cleanup").is_none()
        {
            match admin_kubeconfig(view, cluster).and_then(|kubeconfig| state.connect(&kubeconfig)) {
                Some(workload) => drop(workload.nodes.remove(row.hostname())),
                None => return state.installer.hosts[index].cleanup_failed = true,
            }
        }
        state.installer.hosts.remove(index);
        plan.again();
    }
    plan.remove_finalizer(agent, FINALIZER);
}
