//! The Assisted Installer, on the management cluster or behind a URL.

use std::collections::HashSet;

use anyhow::Result;
use kube::CustomResourceExt;
use openshift_agent_api::check::installer::address;
use openshift_agent_api::control_plane::{InstallerApi, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::foreign::assisted::{
    Agent, AgentClusterInstall, ClusterDeployment, ClusterImageSet, InfraEnv,
};
use openshift_agent_api::meta::Meta;
use openshift_agent_installer::rest;

use super::components::running;
use super::{Check, Grade, Inspected, conditions, some_of};
use crate::hub::Hub;

pub const NAME: &str = "Installer";

pub async fn check(inspected: &Inspected<'_>) -> Result<Vec<Check>> {
    let all = &inspected.control_planes;
    let mut remote: Vec<_> = all.iter().filter_map(|it| Some((it, it.spec.installer.as_ref()?))).collect();
    let is_on_the_hub = all.is_empty() || remote.len() < all.len();
    // Of the clusters that share an installer and a login, one with trouble has the most to tell.
    remote.sort_by_key(|(control_plane, spec)| complaint(control_plane, spec).is_none());
    let mut seen = HashSet::new();
    remote.retain(|(it, spec)| seen.insert((it.namespace(), &spec.url, spec.secret_names().collect::<Vec<_>>())));
    let mut checks = some_of(NAME, remote.iter().map(|(it, spec)| rest_api(inspected.hub, it, spec))).await;
    if is_on_the_hub {
        checks.insert(0, kubernetes_api(inspected).await?);
    }
    Ok(checks)
}

/// What the provider was told when it tried, from the management cluster's own network.
fn complaint<'a>(control_plane: &'a ControlPlane, spec: &InstallerApi) -> Option<&'a str> {
    let url = address(&spec.url).map_or_else(|_| spec.url.clone(), String::from);
    let signs = [url.trim_end_matches('/'), "spec.installer"];
    conditions(control_plane).map(|it| it.message.as_str()).find(|said| signs.iter().any(|sign| said.contains(sign)))
}

async fn rest_api(hub: &Hub, control_plane: &ControlPlane, spec: &InstallerApi) -> Check {
    let (grade, message, fix) = match complaint(control_plane, spec) {
        Some(said) => (Grade::Failed, format!("the provider says: {said}"), "Fix spec.installer, or its Secrets"),
        None => match rest::events(&hub.client, control_plane, 1).await {
            Ok(_) => (Grade::Ok, format!("{} answers from here", spec.url), ""),
            Err(error) => {
                (Grade::Warning, error.to_string(), "Check the login, and this machine's way to the installer")
            }
        },
    };
    Check::new(NAME, grade, format!("for {}/{}: {message}", control_plane.namespace(), control_plane.name()), fix)
}

async fn kubernetes_api(inspected: &Inspected<'_>) -> Result<Check> {
    let mut missing = Vec::new();
    for crd in [
        Agent::crd_name(),
        InfraEnv::crd_name(),
        AgentClusterInstall::crd_name(),
        ClusterDeployment::crd_name(),
        ClusterImageSet::crd_name(),
    ] {
        missing.extend(inspected.definition(crd).await?.is_none().then_some(crd));
    }
    if !missing.is_empty() {
        // The first cluster may yet choose the REST API.
        let grade = if inspected.control_planes.is_empty() { Grade::Warning } else { Grade::Failed };
        let fix = "Install its operator and Hive's CRDs, or give each control plane a spec.installer";
        return Ok(Check::new(NAME, grade, format!("these CRDs are missing: {}", missing.join(", ")), fix));
    }
    let service = inspected.deployments.iter().filter(|it| it.name() == "assisted-service");
    let check = running(NAME, "its kinds are installed", service);
    Ok(match check.result {
        Grade::Warning => Check { fix: "Create an AgentServiceConfig, from which its operator starts it", ..check },
        _ => check,
    })
}
