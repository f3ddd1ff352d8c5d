//! Reads the management cluster, and the installer's view of the cluster.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use openshift_agent_api::common::ContractRef;
use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::control_plane_machines::role_of;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, label_value};
use openshift_agent_api::names::{
    kubeconfig_secret_name, kubeconfig_secrets, password_copy_name, pull_secret_copy_name,
};
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::ClusterInstaller;
use openshift_agent_runtime::{Result, Trigger, claims};

use super::config_maps;
use crate::ControlPlanes;
use crate::context::{is_deletion_blocked, ownership};
use crate::observed::Observed;
use crate::observed::machines::pending_role;
use crate::observed::machines::{Group, InfrastructureTemplate, MachineObjects, Pending};

pub async fn read(provider: &ControlPlanes, control_plane: Arc<ControlPlane>, trigger: &Trigger) -> Result<Observed> {
    let cluster_name = control_plane.cluster_name().to_owned();
    let cluster = provider.clusters.get(control_plane.namespace(), &cluster_name, trigger)?;
    let mut seen = Observed { now: Timestamp::now(), control_plane, cluster_name, cluster, ..Default::default() };
    if seen.is_paused() {
        return Ok(seen);
    }
    let record = InstallRecord::of(&seen.control_plane).ok().flatten();
    machines(provider, &mut seen, trigger).await?;
    seen.upgrade_policy = provider.fleet.view(&seen.control_plane, trigger)?;
    seen.hub_mirrors = provider.hub_mirrors.read(&provider.config_maps, trigger).await?;
    let expects_hosts = seen.all_machines().any(|objects| !objects.machine.has_joined());
    let installer = provider.installer.of(&seen.control_plane, expects_hosts, trigger).await?;
    seen.installer = installer.cluster(&seen.control_plane, trigger)?;
    seen.hosts = installer.hosts(&seen.control_plane, trigger)?;
    secrets(provider, &*installer, &mut seen, trigger).await?;
    config_maps::read(provider, &mut seen, record.as_ref(), trigger).await?;
    seen.older_claim = claims::older_claim(&provider.neighbours, &seen.control_plane, trigger)?;
    if seen.control_plane.is_deleting() && !is_deletion_blocked(&seen) {
        return Ok(seen);
    }
    if record.as_ref().is_none_or(|record| record.phase == Phase::Discovering) {
        namesakes(provider, &mut seen, trigger)?;
    }
    for role in seen.control_plane.spec.roles() {
        template(provider, &mut seen, role, record.as_ref(), trigger).await?;
    }
    Ok(seen)
}

fn namesakes(provider: &ControlPlanes, seen: &mut Observed, trigger: &Trigger) -> Result<()> {
    let (namespace, name) = (seen.control_plane.namespace(), seen.control_plane.name());
    let [published, admin] = kubeconfig_secrets(&seen.cluster_name, name);
    if let Some(cluster) = admin.strip_suffix("-kubeconfig") {
        seen.foreign_cluster =
            provider.clusters.get(namespace, cluster, trigger)?.filter(|it| it.control_plane().is_none());
    }
    for secret in [published, admin] {
        let others = provider.neighbours.group(namespace, &secret, trigger)?.into_iter().filter(|it| it.name() != name);
        seen.namesakes.extend(others.map(|other| (secret.clone(), other)));
    }
    Ok(())
}

/// Goes by name, because a restore changes UIDs and may drop owners.
fn is_of_control_plane(machine: &Machine, control_plane: &ControlPlane) -> bool {
    match machine.owner(control_plane::GROUP, control_plane::KIND) {
        Some(owner) => owner.name == control_plane.name(),
        None => {
            !machine.has_controller()
                && machine.label(keys::CONTROL_PLANE_NAME) == Some(&label_value(control_plane.name()))
        }
    }
}

async fn machines(provider: &ControlPlanes, seen: &mut Observed, trigger: &Trigger) -> Result<()> {
    let control_plane = seen.control_plane.clone();
    let namespace = control_plane.namespace();
    for machine in provider.machines.group(namespace, &seen.cluster_name, trigger)? {
        let config =
            machine.config_name().map(|name| provider.configs.get(namespace, name, trigger)).transpose()?.flatten();
        let mut objects = MachineObjects { role: NodeRole::Worker, machine, config, infrastructure: None };
        if is_of_control_plane(&objects.machine, &control_plane) {
            objects.role = role_of(&objects.machine, &control_plane);
            if let Some(reference) = &objects.machine.spec.infrastructure_ref {
                objects.infrastructure = follow(provider, namespace, reference, trigger).await?.ok();
            }
            seen.machines.push(objects);
        } else if !objects.machine.is_control_plane() && objects.machine.config_name().is_some() {
            seen.workers.push(objects);
        }
    }
    for deployment in provider.deployments.group(namespace, &seen.cluster_name, trigger)? {
        if let Some(name) = deployment.config_template().filter(|_| !deployment.is_deleting()) {
            let template = provider.config_templates.get(namespace, name, trigger)?;
            seen.groups.push(Group { deployment, template });
        }
    }
    Ok(())
}

/// The object behind a reference, or a sentence on why there is none.
async fn follow(
    provider: &ControlPlanes,
    namespace: &str,
    reference: &ContractRef,
    trigger: &Trigger,
) -> Result<Result<(ApiResource, Arc<DynamicObject>), String>> {
    let resource = match provider.hub.crds.resolve(&reference.api_group, &reference.kind, trigger)? {
        Ok(resource) => resource,
        Err(cause) => return Ok(Err(cause)),
    };
    let object = provider.hub.lazy_cache_at(&resource).get(namespace, &reference.name, trigger).await?;
    Ok(object
        .map(|object| (resource, object))
        .ok_or_else(|| format!("{} {} does not exist", reference.kind, reference.name)))
}

async fn template(
    provider: &ControlPlanes,
    seen: &mut Observed,
    role: NodeRole,
    record: Option<&InstallRecord>,
    trigger: &Trigger,
) -> Result<()> {
    let namespace = seen.control_plane.namespace();
    let Some(reference) = seen.control_plane.spec.machine_template_of(role).infrastructure() else { return Ok(()) };
    let template = follow(provider, namespace, reference, trigger).await?.and_then(|(resource, object)| {
        let kind = resource
            .kind
            .strip_suffix("Template")
            .ok_or_else(|| format!("{} is no kind of template", resource.kind))?;
        let machines = ApiResource::from_gvk(&GroupVersionKind::gvk(&resource.group, &resource.version, kind));
        Ok(InfrastructureTemplate { object, resource, machines })
    });
    if let Ok(template) = &template {
        let machines = provider.hub.lazy_cache_at::<DynamicObject>(&template.machines);
        let names = record.iter().flat_map(|record| record.pending_machines.clone());
        for name in names.filter(|name| pending_role(name, &seen.control_plane) == role) {
            let has_infrastructure = machines.get(namespace, &name, trigger).await?.is_some();
            let has_config = provider.configs.get(namespace, &name, trigger)?.is_some();
            seen.pending.push(Pending { name, role, has_infrastructure, has_config });
        }
    }
    match role {
        NodeRole::Arbiter => seen.arbiter_template = Some(template),
        _ => seen.template = Some(template),
    }
    Ok(())
}

async fn secrets(
    provider: &ControlPlanes,
    installer: &dyn ClusterInstaller,
    seen: &mut Observed,
    trigger: &Trigger,
) -> Result<()> {
    let (control_plane, view) = (&seen.control_plane, seen.installer.view());
    let namespace = control_plane.namespace();
    let admin_kubeconfig = view.and_then(|view| view.kubeconfig_secret.clone());
    seen.admin_kubeconfig_name = admin_kubeconfig.unwrap_or_else(|| installer.kubeconfig_secret(control_plane));
    let (copy, published) = (pull_secret_copy_name(control_plane.name()), kubeconfig_secret_name(&seen.cluster_name));
    let admin_password = view.and_then(|view| view.password_secret.clone());
    seen.admin_password_name = admin_password.unwrap_or_else(|| installer.password_secret(control_plane));
    let password_copy = password_copy_name(control_plane.name());
    let own = [copy, password_copy, seen.admin_kubeconfig_name.clone(), seen.admin_password_name.clone()];
    let own = own.into_iter().chain((!seen.cluster_name.is_empty()).then_some(published));
    for name in seen.named_secrets().into_iter().map(str::to_owned).chain(own).collect::<Vec<_>>() {
        let secret = provider.secrets.get(namespace, &name, trigger).await?;
        seen.secrets.extend(secret.map(|secret| (name, secret)));
    }
    for name in [kubeconfig_secret_name(&seen.cluster_name), seen.admin_kubeconfig_name.clone()] {
        if seen.secrets.get(&name).is_some_and(|secret| ownership::is_another_clusters(seen, secret)) {
            seen.secrets.remove(&name);
            seen.foreign_secrets.push(name);
        }
    }
    Ok(())
}
