//! Gathers the snapshot that the planner works from.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Secret, Taint};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::common::referenced;
use openshift_agent_api::config::{OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane};
use openshift_agent_api::erase::Consent;
use openshift_agent_api::foreign::capi::{self, Cluster, Machine};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{InstallRecord, Phase};
use openshift_agent_installer::HostInstaller;
use openshift_agent_installer::cluster::Presence;
use openshift_agent_installer::host::{Discovery, Disk, Host, Interest, Medium};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::{Error, Result, Trigger, claims};

use crate::day2::{self, ClusterSnapshot};
use crate::metal3::{self, Metal3};
use crate::site::Site;
use crate::workload::{self, Access, AccessKey};
use crate::{Bootstrap, csrs};

/// Metal3 and core take it from here, and their changes to the Machine wake us.
const NODE_MAX_AGE: Duration = Duration::from_secs(60);
const CA_MAX_AGE: Duration = Duration::from_secs(600);
const CLOUD_CONTROLLER_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";

#[derive(Clone, Default)]
pub struct Observed {
    pub now: Timestamp,
    pub config: Arc<OpenshiftAssistedConfig>,
    pub paused: bool,
    pub machine: Option<Arc<Machine>>,
    pub cluster: Option<Arc<Cluster>>,
    /// It says which installer the cluster has.
    pub control_plane: Option<Arc<OpenshiftAssistedControlPlane>>,
    /// The control plane's, unless it may be a copy of another's.
    pub record: Option<InstallRecord>,
    pub discovery: Option<Discovery>,
    pub metal3: metal3::Own,
    /// Read only for a Machine that has joined, until the disks are noted on its BareMetalHost.
    pub disks_of_joined_host: Option<Vec<Disk>>,
    pub replacement: Option<metal3::Replacement>,
    /// Read only while the Machine is on its way to a Node.
    pub joining: Option<Result<Joining, Wait>>,
    /// Read only while the config is being deleted from a cluster that stays.
    pub access: Option<Access>,
    /// The boot Secret and the copy of the pull secret. Read only while the config is being deleted.
    pub last_secrets: Vec<Arc<Secret>>,
    /// Read only while a later host waits for its certificates.
    pub csrs: Option<csrs::CsrRead>,
}

#[derive(Clone)]
pub struct Joining {
    pub cluster: Arc<Cluster>,
    pub control_plane: Arc<OpenshiftAssistedControlPlane>,
    pub record: InstallRecord,
    pub installer: Presence,
    /// The template that the config was copied from.
    pub template: Option<Arc<OpenshiftAssistedConfigTemplate>>,
    pub metal3: Option<Metal3>,
    pub pull_secret: PullSecretSource,
    pub site: Site,
    pub bootstrap_secret: Option<Arc<Secret>>,
    /// Fetched only while the boot Secret is missing, or an ISO's URL must be kept fresh.
    pub bootstrap_data: Option<Result<String>>,
    /// The cluster's hosts, and the Nodes of its Machines, whose names this host cannot have.
    pub peers: Vec<Host>,
    pub node_names: Vec<String>,
    pub node: Option<NodeRead>,
    /// Read only while a host that needs it waits for its approval.
    pub machine_config_ca: Option<Result<String>>,
    /// Read only until a day-2 host is approved, and only if a decision depends on it.
    pub cluster_snapshot: Option<Result<Arc<ClusterSnapshot>>>,
}

#[derive(Clone)]
pub struct PullSecretSource {
    pub name: String,
    pub secret: Option<Arc<Secret>>,
    /// Present if the config names a Secret other than its control plane's: our copy of it, once that exists.
    pub own_copy: Option<Option<Arc<Secret>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NodeKey {
    access: AccessKey,
    pub node: String,
}

#[derive(Clone, Default)]
pub struct NodeSnapshot {
    pub labels: BTreeMap<String, String>,
    pub provider_id: Option<String>,
    pub awaits_cloud_controller: bool,
    pub taints: Vec<Taint>,
    pub resource_version: Option<String>,
}

#[derive(Clone)]
pub struct NodeRead {
    pub key: NodeKey,
    pub access: Access,
    pub snapshot: Option<Result<NodeSnapshot>>,
}

impl NodeKey {
    pub fn new(access: &Access, node: &str) -> Self {
        Self {
            access: access.key(),
            // The kubelet registers in lower case, whatever the host calls itself.
            node: node.to_lowercase(),
        }
    }
}

impl Observed {
    pub fn hosts(&self) -> &[Host] {
        self.discovery.as_ref().map_or(&[], |discovery| &discovery.hosts)
    }
}

impl Joining {
    /// The Metal3 machine, if it boots the ISO and no host has been given its URL yet.
    pub fn unclaimed_iso(&self) -> Option<&Metal3> {
        self.metal3
            .as_ref()
            .filter(|metal3| metal3.machine.spec.boots_live_iso() && !metal3.machine.has_claimed_a_host())
    }

    /// Without the CA the installer sends a day-2 host to port 22624, which a load balancer in front of the control
    /// plane does not serve. With it, the host goes to `api-int` on port 22623, as the first hosts did.
    pub fn needs_machine_config_ca(&self) -> bool {
        let has_several_nodes = self.record.start.as_ref().is_some_and(|start| !start.single_node);
        let has_no_vips = self.installer.view().is_some_and(|view| !view.stored.settings.networks.has_vips());
        self.record.phase == Phase::Installed && has_several_nodes && has_no_vips
    }

    pub fn medium(&self) -> Medium {
        match self.metal3.as_ref().is_some_and(|metal3| metal3.machine.spec.boots_live_iso()) {
            true => Medium::LiveIso,
            false => Medium::DiskImage,
        }
    }
}

pub async fn observe(
    provider: &Bootstrap,
    config: Arc<OpenshiftAssistedConfig>,
    trigger: &Trigger,
) -> Result<Observed> {
    let namespace = config.namespace();
    let machine = match config.owner(capi::GROUP, "Machine") {
        Some(owner) => provider.machines.get(namespace, &owner.name, trigger)?,
        None => None,
    };
    let cluster_name = machine.as_ref().map(|machine| machine.spec.cluster_name.as_str());
    let cluster = match cluster_name.or(config.label(keys::CLUSTER_NAME)) {
        Some(name) => provider.clusters.get(namespace, name, trigger)?,
        None => None,
    };
    let paused = config.is_paused() || cluster.as_ref().is_some_and(|cluster| cluster.spec.paused == Some(true));
    let control_plane = match cluster.as_ref().and_then(|cluster| cluster.control_plane()) {
        Some(name) => provider.control_planes.get(namespace, name, trigger)?,
        None => None,
    };
    // What the installer has of such a cluster is the older control plane's, even if copied Secrets lead to it.
    let is_duplicate = match &control_plane {
        Some(own) => claims::older_claim(&provider.control_planes, own, trigger)?.is_some(),
        None => false,
    };
    let record = control_plane.as_deref().filter(|_| !is_duplicate).and_then(|control_plane| {
        InstallRecord::of(control_plane).ok()?.filter(|record| record.is_bound_to(control_plane))
    });
    let interest = if paused || is_duplicate { Interest::None } else { interest(&config, machine.as_deref()) };
    let installer = provider.installer.of(&config, control_plane.as_ref(), interest, trigger).await?;
    let discovery = installer.discovery(&config, trigger)?.filter(|_| !is_duplicate);
    let mut seen = Observed {
        now: Timestamp::now(),
        config,
        paused,
        machine,
        cluster: cluster.clone(),
        control_plane,
        record,
        discovery,
        ..Default::default()
    };
    seen.metal3 = metal3::own(provider, &seen, trigger).await?;
    if seen.machine.as_ref().is_some_and(|machine| machine.has_joined()) && seen.metal3.lacks_disks(&seen.config) {
        seen.disks_of_joined_host = installer.disks_of_joined_host(trigger);
    }
    seen.replacement = metal3::replacement(provider, &seen, trigger).await?;
    seen.csrs = csrs::observe(provider, &seen, trigger).await?;
    if seen.config.is_deleting() && !paused {
        for name in [seen.config.name().to_owned(), pull_secret_copy_name(seen.config.name())] {
            seen.last_secrets.extend(provider.secrets.get(seen.config.namespace(), &name, trigger).await?);
        }
    }
    if let Some(cluster) = cluster.as_ref().filter(|cluster| seen.config.is_deleting() && !cluster.is_deleting()) {
        seen.access = Access::find(provider, &seen, cluster.name(), trigger).await?;
    }
    if let Some(machine) = seen.machine.as_ref().filter(|machine| !machine.has_joined() && !machine.is_deleting())
        && !paused
        && !seen.config.is_deleting()
    {
        seen.joining = Some(joining(provider, &*installer, &seen, machine, trigger).await?);
    }
    Ok(seen)
}

fn interest(config: &OpenshiftAssistedConfig, machine: Option<&Machine>) -> Interest {
    match machine {
        _ if config.is_deleting() => Interest::Leaving,
        Some(machine) if machine.is_deleting() => Interest::Leaving,
        Some(machine) if !machine.has_joined() || csrs::is_under_way(config, machine) => Interest::Joining,
        _ => Interest::None,
    }
}

async fn joining(
    provider: &Bootstrap,
    installer: &dyn HostInstaller,
    seen: &Observed,
    machine: &Machine,
    trigger: &Trigger,
) -> Result<Result<Joining, Wait>> {
    let (config, namespace, cluster_name) = (&seen.config, seen.config.namespace(), &machine.spec.cluster_name);
    let Some(cluster) = seen.cluster.as_ref().filter(|cluster| cluster.is_provisioned()) else {
        let message = format!("waiting for the infrastructure of Cluster {cluster_name}");
        return Ok(Err(Wait::new(Reason::WaitingForClusterInfrastructure, message)));
    };
    let Some(name) = cluster.control_plane() else {
        let message = format!("the controlPlaneRef of Cluster {cluster_name} must name an {}", control_plane::KIND);
        return Ok(Err(Wait::new(Reason::Unsupported, message)));
    };
    let Some((control_plane, record)) = seen.control_plane.clone().zip(seen.record.clone()) else {
        let message = format!("waiting for {} {name} to set up the install. See its conditions", control_plane::KIND);
        return Ok(Err(Wait::new(Reason::WaitingForAssistedInstaller, message)));
    };
    let metal3 = match metal3::joining(provider, machine, trigger).await? {
        Ok(metal3) => metal3,
        Err(message) => return Ok(Err(Wait::new(Reason::WaitingForInfrastructureMachine, message))),
    };
    let template = match config.annotation(keys::CLONED_FROM_NAME) {
        Some(name) => provider.templates.get(namespace, name, trigger)?,
        None => None,
    };
    let machines = provider.machines.group(namespace, cluster_name, trigger)?;
    let mut joining = Joining {
        installer: installer.cluster(&control_plane, trigger)?,
        peers: installer.hosts(&control_plane, trigger)?,
        node_names: machines.iter().filter_map(|machine| machine.node_name().map(str::to_owned)).collect(),
        pull_secret: pull_secret(provider, config, &control_plane, trigger).await?,
        bootstrap_secret: provider.secrets.get(namespace, config.name(), trigger).await?,
        bootstrap_data: None,
        site: provider.sites.read(&provider.hub, config, (&control_plane, &record), trigger).await?,
        node: node(provider, seen, cluster_name, record.phase, trigger).await?,
        machine_config_ca: None,
        cluster_snapshot: None,
        cluster: cluster.clone(),
        control_plane,
        record,
        template,
        metal3,
    };
    if joining.needs_machine_config_ca()
        && !seen.hosts().iter().any(Host::has_started)
        && let Some(access) = Access::find(provider, seen, cluster_name, trigger).await?
    {
        let read = || workload::machine_config_ca(access.clone());
        joining.machine_config_ca = provider.machine_config_cas.get(access.key(), Some(CA_MAX_AGE), trigger, read);
    }
    let is_unapproved = seen.hosts().iter().all(|host| host.assignment.is_none());
    // While its host boots there is nothing to decide.
    let is_deciding = !machine.has_bootstrap_data()
        || joining.metal3.as_ref().is_some_and(|metal3| metal3::is_paused_by_us(&metal3.machine))
        || (!seen.hosts().is_empty() && is_unapproved);
    let needs_answer = Consent::of(&**cluster, seen.now).lack().is_some() || config.spec.machine_config_pool.is_some();
    if joining.record.phase == Phase::Installed && is_deciding && needs_answer {
        joining.cluster_snapshot = day2::snapshot(provider, seen, (cluster_name, &machines), trigger).await?;
    }
    let answered = seen.discovery.as_ref().filter(|discovery| discovery.obstacle.is_none() && !discovery.is_deleting);
    if let Some(discovery) = answered
        .filter(|it| joining.bootstrap_secret.is_none() || (it.iso_url_expires && joining.unclaimed_iso().is_some()))
    {
        joining.bootstrap_data = installer.bootstrap_data(discovery, joining.medium(), trigger);
    }
    Ok(Ok(joining))
}

async fn pull_secret(
    provider: &Bootstrap,
    config: &OpenshiftAssistedConfig,
    control_plane: &OpenshiftAssistedControlPlane,
    trigger: &Trigger,
) -> Result<PullSecretSource> {
    let read = async |name: &str| provider.secrets.get(config.namespace(), name, trigger).await;
    let own = referenced(&config.spec.pull_secret_ref).filter(|name| Some(*name) != control_plane.spec.pull_secret());
    let (name, own_copy) = match own {
        Some(name) => (name.to_owned(), Some(read(&pull_secret_copy_name(config.name())).await?)),
        None => (pull_secret_copy_name(control_plane.name()), None),
    };
    Ok(PullSecretSource { secret: read(&name).await?, name, own_copy })
}

async fn node(
    provider: &Bootstrap,
    seen: &Observed,
    cluster: &str,
    phase: Phase,
    trigger: &Trigger,
) -> Result<Option<NodeRead>> {
    let hosts = seen.hosts();
    // Importing a cluster drops its hosts, and leaves only the name in our own status.
    let remembered = seen.config.status.as_ref().and_then(|status| status.host.as_ref());
    let remembered =
        remembered.filter(|_| hosts.is_empty() && phase == Phase::Installed).map(|host| host.name.as_str());
    let Some(name) = hosts.iter().find(|host| host.has_joined()).map(Host::name).or(remembered) else {
        return Ok(None);
    };
    let Some(access) = Access::find(provider, seen, cluster, trigger).await? else { return Ok(None) };
    let key = NodeKey::new(&access, name);
    let ask = || read_node(access.clone(), key.node.clone());
    let snapshot = provider.nodes.get(key.clone(), Some(NODE_MAX_AGE), trigger, ask);
    Ok(Some(NodeRead { key, access, snapshot }))
}

async fn read_node(access: Access, name: String) -> Result<NodeSnapshot> {
    let node = access.connect().await?.get::<Node>(&name).await?;
    let node = node.ok_or_else(|| Error::new(format!("the cluster has no Node {name}")))?;
    let spec = node.spec.unwrap_or_default();
    Ok(NodeSnapshot {
        labels: node.metadata.labels.unwrap_or_default(),
        provider_id: spec.provider_id.filter(|id| !id.is_empty()),
        awaits_cloud_controller: spec.taints.iter().flatten().any(|taint| taint.key == CLOUD_CONTROLLER_TAINT),
        taints: spec.taints.unwrap_or_default(),
        resource_version: node.metadata.resource_version,
    })
}
