//! All that one pass has read. It is plain data: `observe` fills it in, and `context` and `plan` read it.

pub mod etcd;
pub mod machines;
pub mod mirror_objects;
pub mod upgrade_policy;
pub mod upgrade_progress;
pub mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::common::referenced;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::foreign::capi::Cluster;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::stored::record::RunningCluster;
use openshift_agent_installer::cluster::{Presence, Stage};
use openshift_agent_installer::host::Host;
use openshift_agent_release::Release;
use openshift_agent_release::mirrors::Mirrors;
use openshift_agent_runtime::Result;
use openshift_agent_runtime::manifests::ManifestsConfigMap;
use openshift_agent_runtime::workload::identity::ClusterIdentity;

use crate::observed::machines::{Group, InfrastructureTemplate, MachineObjects, Pending};
use crate::observed::workload::{SnapshotKey, WorkloadSnapshot};

#[derive(Clone, Default)]
pub struct Observed {
    pub now: Timestamp,
    pub control_plane: Arc<ControlPlane>,
    /// Empty until Cluster API has linked the control plane to its Cluster.
    pub cluster_name: String,
    pub cluster: Option<Arc<Cluster>>,
    /// The control plane that had the cluster of this one's record first.
    pub older_claim: Option<Arc<ControlPlane>>,
    /// Read only until it is installed: the others that need a Secret of the same name as this one, with that name.
    pub namesakes: Vec<(String, Arc<ControlPlane>)>,
    /// The same for a Cluster that has another provider's control plane.
    pub foreign_cluster: Option<Arc<Cluster>>,
    /// Those of the control plane.
    pub machines: Vec<MachineObjects>,
    pub workers: Vec<MachineObjects>,
    pub groups: Vec<Group>,
    /// What exists so far of the Machines whose names are in the record.
    pub pending: Vec<Pending>,
    pub template: Option<Result<InfrastructureTemplate, String>>,
    pub arbiter_template: Option<Result<InfrastructureTemplate, String>>,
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
    /// Those of `manifestsConfigMapRefs` that exist. They are not in `config_maps`.
    pub manifests: BTreeMap<String, Arc<ManifestsConfigMap>>,
    /// Of their contents.
    pub manifests_fingerprint: Fingerprints,
    pub hub_mirrors: Mirrors,
    /// Both are `None` while no answer is needed, or none has come.
    pub release: Option<Result<Release>>,
    pub workload: Option<Result<Arc<WorkloadSnapshot>>>,
    pub snapshot_key: Option<SnapshotKey>,
    /// Which cluster the kubeconfig in a Secret of this name opens, where that was asked and has been answered.
    pub identities: BTreeMap<String, Result<ClusterIdentity>>,
    /// `None` if the spec names no upgrade policy, or that does not exist.
    pub upgrade_policy: Option<upgrade_policy::PolicyView>,
    /// Read only while an upgrade is asked for, and there is a channel.
    pub update_graph: Option<Result<Arc<openshift_agent_api::update_graph::UpdateGraph>>>,
    /// What answers at the site of a cluster that is yet to be installed.
    pub running_clusters: Option<Vec<RunningCluster>>,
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
            templates.chain(spec.configs().map(|(.., config)| config)).map(|host| referenced(&host.pull_secret_ref));
        let of_installer = spec.installer.iter().flat_map(|installer| installer.secret_names());
        of_hosts
            .chain([spec.pull_secret(), referenced(&spec.kubeconfig_secret_ref)])
            .flatten()
            .chain(of_installer)
            .collect()
    }

    /// Those of the control plane that are not being deleted.
    pub fn live_machines(&self) -> impl Iterator<Item = &MachineObjects> {
        self.machines.iter().filter(|objects| !objects.machine.is_deleting())
    }

    pub fn machines_of(&self, role: NodeRole) -> impl Iterator<Item = &MachineObjects> {
        self.machines.iter().filter(move |objects| objects.role == role)
    }

    pub fn template_of(&self, role: NodeRole) -> Option<&Result<InfrastructureTemplate, String>> {
        if role == NodeRole::Arbiter { &self.arbiter_template } else { &self.template }.as_ref()
    }

    /// Those of the control plane, and then the workers.
    pub fn all_machines(&self) -> impl Iterator<Item = &MachineObjects> {
        self.machines.iter().chain(&self.workers)
    }

    pub fn installer_stage(&self) -> Option<Stage> {
        self.installer.view().map(|view| view.stage)
    }

    /// True if the cluster's API has been up, as far as the management cluster can tell.
    pub fn has_a_node(&self) -> bool {
        let is_control_plane =
            |host: &&Host| host.assignment.as_ref().is_some_and(|assigned| assigned.role != NodeRole::Worker);
        self.machines.iter().any(|objects| objects.machine.has_joined())
            || self.hosts.iter().filter(is_control_plane).any(Host::has_joined)
    }

    /// True if a host may have booted for the control plane.
    pub fn has_a_host(&self) -> bool {
        self.machines.iter().any(|objects| objects.machine.has_bootstrap_data() || objects.machine.has_joined())
    }

    /// The cluster has been asked, and has not answered yet.
    pub fn awaits_snapshot(&self) -> bool {
        self.snapshot_key.is_some() && self.workload.is_none()
    }

    pub fn snapshot(&self) -> Option<&WorkloadSnapshot> {
        self.workload.as_ref()?.as_deref().ok()
    }
}
