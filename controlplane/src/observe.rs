//! Gathers the snapshot that the planner works from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject};
use openshift_agent_api::common::{ContractRef, referenced};
use openshift_agent_api::config::{OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane};
use openshift_agent_api::foreign::capi::{Cluster, Machine, MachineDeployment};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, label_value};
use openshift_agent_api::names::{
    kubeconfig_secret_name, kubeconfig_secrets, password_copy_name, pull_secret_copy_name,
};
use openshift_agent_api::record::{InstallRecord, RunningCluster};
use openshift_agent_installer::ClusterInstaller;
use openshift_agent_installer::cluster::Presence;
use openshift_agent_installer::host::Host;
use openshift_agent_release::Release;
use openshift_agent_release::mirrors::Mirrors;
use openshift_agent_runtime::workload::identity::{ClusterIdentity, identify};
use openshift_agent_runtime::{Error, Result, Trigger, claims};

use crate::facts::WorkloadSnapshot;
use crate::plan::PollInterval;
use crate::visit::{SnapshotKey, visit};
use crate::{ControlPlanes, plan, probe};

/// Of all that one control plane names, since they are held in memory together.
const CONFIG_MAPS_LIMIT: usize = 32 << 20;
/// For which cluster a kubeconfig opens, and for what runs at a site.
const ANSWER_MAX_AGE: Duration = Duration::from_secs(60);

/// A Secret's UID and resource version.
pub type SecretVersion = (String, Option<String>);

/// What was found at a site holds for one attempt of one control plane.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProbeKey {
    control_plane: String,
    attempt: i32,
    site: probe::Site,
    kubeconfigs: Vec<SecretVersion>,
}

fn version_of(secret: &Secret) -> SecretVersion {
    (secret.uid().to_owned(), secret.metadata.resource_version.clone())
}

#[derive(Clone, Default)]
pub struct Observed {
    pub now: Timestamp,
    pub control_plane: Arc<OpenshiftAssistedControlPlane>,
    /// Empty until core has linked the control plane to its Cluster.
    pub cluster_name: String,
    pub cluster: Option<Arc<Cluster>>,
    /// The control plane that had the cluster of this one's record first.
    pub older_claim: Option<Arc<OpenshiftAssistedControlPlane>>,
    /// Read only before the install: the others that need a Secret of the same name as this one, with that name.
    pub namesakes: Vec<(String, Arc<OpenshiftAssistedControlPlane>)>,
    /// The same for a Cluster that has another provider's control plane.
    pub foreign_cluster: Option<Arc<Cluster>>,
    pub members: Vec<MachineObjects>,
    pub workers: Vec<MachineObjects>,
    pub groups: Vec<Group>,
    /// What exists so far of the Machines whose names are in the record.
    pub pending: Vec<Pending>,
    pub template: Option<Result<Template, String>>,
    pub installer: Presence,
    pub hosts: Vec<Host>,
    /// The Secret in which the installer has, or would look for, the kubeconfig.
    pub admin_kubeconfig_name: String,
    pub admin_password_name: String,
    /// Those that exist, of all that the control plane names or writes.
    pub secrets: BTreeMap<String, Arc<Secret>>,
    /// The kubeconfigs that have the name of one of ours, and are another cluster's. They are not in `secrets`.
    pub foreign_secrets: Vec<String>,
    pub config_maps: BTreeMap<String, Arc<ConfigMap>>,
    pub hub_mirrors: Mirrors,
    /// Both are `None` while no answer is needed, or none has come.
    pub release: Option<Result<Release>>,
    pub workload: Option<Result<Arc<WorkloadSnapshot>>>,
    pub occasion: Option<SnapshotKey>,
    /// Which cluster the kubeconfig in a Secret of this name opens, where that was asked and has been answered.
    pub identities: BTreeMap<String, Result<ClusterIdentity>>,
    /// What answers at the site of a cluster that is yet to be installed.
    pub running_clusters: Option<Vec<RunningCluster>>,
}

/// A Machine and its parts. The infrastructure machine of a worker is not read.
#[derive(Clone, Default)]
pub struct MachineObjects {
    pub machine: Arc<Machine>,
    pub config: Option<Arc<OpenshiftAssistedConfig>>,
    pub infrastructure: Option<(ApiResource, Arc<DynamicObject>)>,
}

/// A MachineDeployment whose Machines the bootstrap provider boots.
#[derive(Clone)]
pub struct Group {
    pub deployment: Arc<MachineDeployment>,
    pub template: Option<Arc<OpenshiftAssistedConfigTemplate>>,
}

#[derive(Clone)]
pub struct Pending {
    pub name: String,
    pub has_infrastructure: bool,
    pub has_config: bool,
}

#[derive(Clone)]
pub struct Template {
    pub object: Arc<DynamicObject>,
    pub resource: ApiResource,
    /// The kind of the machines made from it.
    pub machines: ApiResource,
}

impl Observed {
    pub fn is_paused(&self) -> bool {
        self.control_plane.is_paused() || self.cluster.as_ref().is_some_and(|cluster| cluster.spec.paused == Some(true))
    }

    pub fn published_kubeconfig(&self) -> Option<&Arc<Secret>> {
        self.secrets.get(&kubeconfig_secret_name(&self.cluster_name))
    }

    /// The user's Secrets that the control plane and its workers refer to.
    pub fn named_secrets(&self) -> BTreeSet<&str> {
        let spec = &self.control_plane.spec;
        let templates = self.groups.iter().filter_map(|group| group.template.as_ref()?.spec.template.spec.as_ref());
        let of_hosts =
            templates.chain(&spec.openshift_assisted_config_spec).map(|host| referenced(&host.pull_secret_ref));
        let of_installer = spec.installer.iter().flat_map(|installer| installer.secret_names());
        of_hosts
            .chain([spec.pull_secret(), referenced(&spec.kubeconfig_secret_ref)])
            .flatten()
            .chain(of_installer)
            .collect()
    }

    pub fn facts(&self) -> Option<&WorkloadSnapshot> {
        self.workload.as_ref()?.as_deref().ok()
    }
}

pub async fn observe(
    provider: &ControlPlanes,
    control_plane: Arc<OpenshiftAssistedControlPlane>,
    trigger: &Trigger,
) -> Result<Observed> {
    let cluster_name = control_plane.cluster_name().to_owned();
    let cluster = provider.clusters.get(control_plane.namespace(), &cluster_name, trigger)?;
    let mut seen = Observed { now: Timestamp::now(), control_plane, cluster_name, cluster, ..Default::default() };
    if seen.is_paused() {
        return Ok(seen);
    }
    machines(provider, &mut seen, trigger).await?;
    seen.hub_mirrors = provider.hub_mirrors.read(&provider.config_maps, trigger).await?;
    let expects_hosts = seen.members.iter().chain(&seen.workers).any(|member| !member.machine.has_joined());
    let installer = provider.installer.of(&seen.control_plane, expects_hosts, trigger).await?;
    seen.installer = installer.cluster(&seen.control_plane, trigger)?;
    seen.hosts = installer.hosts(&seen.control_plane, trigger)?;
    secrets_and_config_maps(provider, &*installer, &mut seen, trigger).await?;
    seen.older_claim = claims::older_claim(&provider.neighbours, &seen.control_plane, trigger)?;
    if seen.control_plane.is_deleting() && !plan::is_deletion_held(&seen) {
        return Ok(seen);
    }
    if plan::is_before_install(&seen) {
        namesakes(provider, &mut seen, trigger)?;
    }
    template(provider, &mut seen, trigger).await?;
    if let Some(((occasion, pace), kubeconfig)) = plan::wanted_visit(&seen).zip(seen.published_kubeconfig().cloned()) {
        let ask = || visit(kubeconfig, occasion.clone(), plan::known_nodes(&seen));
        seen.workload = match pace {
            PollInterval::Every(max_age) => provider.visits.get(occasion.clone(), Some(max_age), trigger, ask),
            PollInterval::Eager(max_age) => provider.visits.poll(occasion.clone(), max_age, trigger, ask),
        };
        seen.occasion = Some(occasion);
    }
    identities(provider, &mut seen, trigger);
    if let Some((attempt, site, kubeconfigs)) = plan::wanted_probe(&seen) {
        let question = ProbeKey {
            control_plane: seen.control_plane.uid().to_owned(),
            attempt,
            site: site.clone(),
            kubeconfigs: kubeconfigs.iter().map(|secret| version_of(secret)).collect(),
        };
        let ask = || async { Ok(probe::running_clusters(site, kubeconfigs).await) };
        seen.running_clusters = provider.probes.get(question, Some(ANSWER_MAX_AGE), trigger, ask).transpose()?;
    }
    if let Some(alarm) = plan::wanted_alarm(&seen) {
        trigger.wake_after(alarm.duration_since(seen.now).unsigned_abs());
    }
    if let Some(request) = plan::wanted_release(&seen) {
        let question = request.clone();
        let read = || async move { request.read().await.map_err(Error::new) };
        seen.release = provider.releases.get(question, None, trigger, read);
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

fn identities(provider: &ControlPlanes, seen: &mut Observed, trigger: &Trigger) {
    for secret in plan::wanted_identities(seen) {
        let (name, version) = (secret.name().to_owned(), version_of(&secret));
        let answer =
            provider.identities.get(version, Some(ANSWER_MAX_AGE), trigger, || async move { identify(&secret).await });
        seen.identities.extend(answer.map(|answer| (name, answer)));
    }
    if seen.workload.is_none() {
        seen.workload = plan::why_unidentified(seen).map(Err);
    }
}

/// Goes by name, because a restore changes UIDs and may drop owners.
fn is_member(machine: &Machine, control_plane: &OpenshiftAssistedControlPlane) -> bool {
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
        let mut member = MachineObjects { machine, config, infrastructure: None };
        if is_member(&member.machine, &control_plane) {
            if let Some(reference) = &member.machine.spec.infrastructure_ref {
                member.infrastructure = follow(provider, namespace, reference, trigger).await?.ok();
            }
            seen.members.push(member);
        } else if !member.machine.is_control_plane() && member.machine.config_name().is_some() {
            seen.workers.push(member);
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

async fn template(provider: &ControlPlanes, seen: &mut Observed, trigger: &Trigger) -> Result<()> {
    let namespace = seen.control_plane.namespace();
    let Some(reference) = seen.control_plane.spec.machine_template.infrastructure() else { return Ok(()) };
    let template = follow(provider, namespace, reference, trigger).await?.and_then(|(resource, object)| {
        let kind = resource
            .kind
            .strip_suffix("Template")
            .ok_or_else(|| format!("{} is no kind of template", resource.kind))?;
        let machines =
            ApiResource::from_gvk(&kube::api::GroupVersionKind::gvk(&resource.group, &resource.version, kind));
        Ok(Template { object, resource, machines })
    });
    let names = InstallRecord::of(&seen.control_plane).ok().flatten().map(|record| record.pending_machines);
    if let Ok(template) = &template {
        let machines = provider.hub.lazy_cache_at::<DynamicObject>(&template.machines);
        for name in names.unwrap_or_default() {
            let has_infrastructure = machines.get(namespace, &name, trigger).await?.is_some();
            let has_config = provider.configs.get(namespace, &name, trigger)?.is_some();
            seen.pending.push(Pending { name, has_infrastructure, has_config });
        }
    }
    seen.template = Some(template);
    Ok(())
}

async fn secrets_and_config_maps(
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
    let own = [copy, published, password_copy, seen.admin_kubeconfig_name.clone(), seen.admin_password_name.clone()];
    for name in seen.named_secrets().into_iter().map(str::to_owned).chain(own).collect::<Vec<_>>() {
        let secret = provider.secrets.get(namespace, &name, trigger).await?;
        seen.secrets.extend(secret.map(|secret| (name, secret)));
    }
    for name in [kubeconfig_secret_name(&seen.cluster_name), seen.admin_kubeconfig_name.clone()] {
        if seen.secrets.get(&name).is_some_and(|secret| plan::is_another_clusters(seen, secret)) {
            seen.secrets.remove(&name);
            seen.foreign_secrets.push(name);
        }
    }
    let mut size = 0;
    for name in BTreeSet::from_iter(plan::wanted_config_maps(seen)) {
        let Some(map) = provider.config_maps.get(namespace, &name, trigger).await? else { continue };
        let texts = map.data.iter().flatten().map(|(key, text)| key.len() + text.len());
        let others = map.binary_data.iter().flatten().map(|(key, bytes)| key.len() + bytes.0.len());
        size += texts.chain(others).sum::<usize>();
        if size > CONFIG_MAPS_LIMIT {
            let limit = CONFIG_MAPS_LIMIT >> 20;
            return Err(Error::new(format!(
                "with {name}, the ConfigMaps hold more than {limit} MiB. Name fewer in spec.config.manifestsConfigMapRefs"
            )));
        }
        seen.config_maps.insert(name, map);
    }
    Ok(())
}
