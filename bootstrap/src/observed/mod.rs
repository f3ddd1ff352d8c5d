//! What was read for one config. `observe` fills it in, and `plan` decides from it.

pub mod control_plane;
pub mod host_names;
pub mod metadata;
pub mod metal3;
pub mod workload;

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::condition::CERTIFICATES_APPROVED;
use openshift_agent_api::config::condition::KUBELET_CERTIFICATE_VALID;
use openshift_agent_api::config::{OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::foreign::capi::{Cluster, Machine};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::cluster::Presence;
use openshift_agent_installer::host::{Discovery, Disk, Host, Medium};
use openshift_agent_runtime::Result;
use openshift_agent_runtime::conditions::{self, Wait};

use crate::workload::WorkloadAccess;
use metal3::Metal3;
use workload::{ClusterSnapshot, CsrRead, NodeRead};

#[derive(Clone, Default)]
pub struct Observed {
    pub now: Timestamp,
    pub config: Arc<OpenshiftAssistedConfig>,
    pub paused: bool,
    pub machine: Option<Arc<Machine>>,
    pub cluster: Option<Arc<Cluster>>,
    /// It says which installer the cluster has. Of its status there is only what [`control_plane::trim`] leaves.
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
    pub access: Option<WorkloadAccess>,
    /// The bootstrap Secret and the copy of the pull secret. Read only while the config is being deleted.
    pub last_secrets: Vec<Arc<Secret>>,
    /// Read only while a day-2 host waits for its certificates, or a Node is not ready.
    pub csrs: Option<CsrRead>,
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
    pub site: SiteSettings,
    pub bootstrap_secret: Option<Arc<Secret>>,
    /// Fetched only while the bootstrap Secret is missing, or an ISO's URL must be kept fresh.
    pub bootstrap_data: Option<Result<String>>,
    /// The cluster's hosts, and the Nodes of its Machines, that have one of the [`host_names::candidates`].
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

#[derive(Clone, Default)]
pub struct SiteSettings {
    /// What the control plane has published for its hosts. `Some(None)` while it is yet to do so.
    pub mirrors: Option<Option<Arc<ConfigMap>>>,
    /// The NMStateConfigs that are selected in the config's own namespace.
    pub addresses: Vec<Arc<NmStateConfig>>,
    /// Our copies of any, for all clusters of the namespace.
    pub address_copies: Vec<Arc<NmStateConfig>>,
}

impl Observed {
    pub fn hosts(&self) -> &[Host] {
        self.discovery.as_ref().map_or(&[], |discovery| &discovery.hosts)
    }

    pub fn is_leaving(&self) -> bool {
        self.config.is_deleting() || self.machine.as_ref().is_some_and(|machine| machine.is_deleting())
    }

    /// The approved host that is on its way into a running cluster.
    pub fn host_awaiting_csrs(&self) -> Option<&Host> {
        self.machine.as_ref().filter(|machine| !self.paused && awaits_csrs(&self.config, machine))?;
        self.hosts().iter().find(|host| host.is_day2 && host.assignment.is_some() && !host.is_deleting)
    }

    /// The Machine's Node, if the cluster says that it is not ready, or if its certificates are being renewed.
    pub fn node_that_may_need_renewal(&self) -> Option<&str> {
        let machine = self.machine.as_ref().filter(|_| !self.paused && !self.is_leaving())?;
        let readiness = openshift_agent_api::foreign::condition(machine.conditions(), "NodeReady");
        let is_down = readiness.is_some_and(|it| matches!(it.reason.as_str(), "NodeNotReady" | "NodeReadyUnknown"));
        let is_installed = self.record.as_ref().is_some_and(|record| record.phase == Phase::Installed);
        machine
            .node_name()
            .filter(|_| is_installed && (is_down || self.config.condition(KUBELET_CERTIFICATE_VALID).is_some()))
    }

    /// True from the Cluster's deletion on.
    pub fn is_cluster_ending(&self) -> bool {
        self.cluster.as_ref().is_none_or(|cluster| cluster.is_deleting())
    }

    pub fn node(&self) -> Option<&NodeRead> {
        self.joining.as_ref()?.as_ref().ok()?.node.as_ref()
    }

    /// The workload cluster has been asked, and has not answered yet.
    pub fn awaits_snapshot(&self) -> bool {
        self.node().is_some_and(|read| read.snapshot.is_none())
            || self.csrs.as_ref().is_some_and(|read| read.snapshot.is_none())
    }
}

/// The second CSR comes after the Node, so the Machine can be linked first. Its condition bridges that gap.
pub fn awaits_csrs(config: &OpenshiftAssistedConfig, machine: &Machine) -> bool {
    let approved = config.condition(CERTIFICATES_APPROVED).map(conditions::is_true);
    !machine.is_deleting() && !config.is_deleting() && approved.map_or(!machine.has_joined(), |approved| !approved)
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
        let has_several_nodes = self.record.has_several_nodes();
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
