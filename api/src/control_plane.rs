//! `OpenshiftAssistedControlPlane`, which describes a whole OpenShift cluster and its control-plane Machines.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;

use crate::common::{ContractRef, LocalRef, MachineDeletion, MachineTaint, Proxy, ReadinessGate, TemplateMeta};
use crate::config::ConfigSpec;
use crate::day2::{LastRemediation, Remediation, Rollout, Upgrade, UpgradeStatus};
use crate::foreign::capi;
use crate::keys;
use crate::meta::Meta;
use crate::role::NodeRole;

pub const GROUP: &str = "controlplane.cluster.x-k8s.io";
pub const KIND: &str = "OpenshiftAssistedControlPlane";

/// The types of a control plane's conditions.
pub mod condition {
    pub const READY: &str = "Ready";
    pub const AVAILABLE: &str = "Available";
    pub const INITIALIZED: &str = "Initialized";
    pub const INSTALLED: &str = "Installed";
    pub const SPEC_APPLIED: &str = "SpecApplied";
    pub const ACCEPTING_HOSTS: &str = "AcceptingHosts";
    pub const KUBECONFIG_AVAILABLE: &str = "KubeconfigAvailable";
    pub const KUBERNETES_VERSION_AVAILABLE: &str = "KubernetesVersionAvailable";
    pub const MACHINES_CREATED: &str = "MachinesCreated";
    pub const MACHINES_READY: &str = "MachinesReady";
    pub const MACHINES_UP_TO_DATE: &str = "MachinesUpToDate";
    pub const ROLLING_OUT: &str = "RollingOut";
    pub const SCALING_UP: &str = "ScalingUp";
    pub const SCALING_DOWN: &str = "ScalingDown";
    pub const UPGRADE_AVAILABLE: &str = "UpgradeAvailable";
    pub const UPGRADE_COMPLETED: &str = "UpgradeCompleted";
    pub const WORKERS_UPDATED: &str = "WorkerPoolsUpdated";
    pub const ETCD_HEALTHY: &str = "EtcdClusterHealthy";
    pub const COMPONENTS_HEALTHY: &str = "ControlPlaneComponentsHealthy";
    pub const CERTIFICATES_AVAILABLE: &str = "CertificatesAvailable";
    pub const REMEDIATING: &str = "Remediating";
    pub const MACHINES_REPLACEABLE: &str = "MachinesReplaceable";
    pub const NODES_HAVE_MACHINES: &str = "NodesHaveMachines";
    pub const DELETING: &str = "Deleting";
    pub const READY_TO_ORPHAN: &str = "ReadyToOrphan";
    pub const KUBECONFIG_VALID: &str = "KubeconfigValid";
    pub const KUBELET_CERTIFICATES_VALID: &str = "KubeletCertificatesValid";
}

wire_types! {
    /// The cluster to install and keep.
    #[derive(CustomResource)]
    #[kube(group = "controlplane.cluster.x-k8s.io", version = "v1alpha3", kind = "OpenshiftAssistedControlPlane", namespaced)]
    #[kube(status = "ControlPlaneStatus", shortname = "oacp", shortname = "oacps", category = "cluster-api")]
    #[kube(label("clusterctl.cluster.x-k8s.io", ""))]
    #[kube(label("cluster.x-k8s.io/v1beta2", "v1alpha3"), derive = "Default", derive = "PartialEq")]
    #[kube(scale(spec_replicas_path = ".spec.replicas", status_replicas_path = ".status.replicas", label_selector_path = ".status.selector"))]
    #[kube(doc = "OpenshiftAssistedControlPlane installs an OpenShift or OKD cluster through the Assisted Installer, and owns its control-plane Machines.")]
    #[kube(printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".metadata.labels['cluster\\.x-k8s\\.io/cluster-name']"}"#)]
    #[kube(printcolumn = r#"{"name":"Initialized","type":"boolean","jsonPath":".status.initialization.controlPlaneInitialized"}"#)]
    #[kube(printcolumn = r#"{"name":"Desired","type":"integer","priority":1,"jsonPath":".spec.replicas"}"#)]
    #[kube(printcolumn = r#"{"name":"Replicas","type":"integer","jsonPath":".status.replicas"}"#)]
    #[kube(printcolumn = r#"{"name":"Ready","type":"integer","jsonPath":".status.readyReplicas"}"#)]
    #[kube(printcolumn = r#"{"name":"Up-To-Date","type":"integer","jsonPath":".status.upToDateReplicas"}"#)]
    #[kube(printcolumn = r#"{"name":"Available","type":"integer","jsonPath":".status.availableReplicas"}"#)]
    #[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
    #[kube(printcolumn = r#"{"name":"Distribution Version","type":"string","jsonPath":".spec.distributionVersion"}"#)]
    #[kube(printcolumn = r#"{"name":"Stage","type":"string","jsonPath":".status.install.stage"}"#)]
    #[kube(printcolumn = r#"{"name":"Percent","type":"integer","jsonPath":".status.install.percent"}"#)]
    #[kube(printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#)]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "has(self.installer) == has(oldSelf.installer)",
        "message": "installer can be neither added nor removed: a cluster stays with the API that it was created with"
    }, {
        "rule": "has(self.arbiter) == (has(self.replicas) && self.replicas == 2)",
        "message": "a control plane has 1, 3, 4 or 5 nodes and no spec.arbiter, or 2 nodes and spec.arbiter"
    }]))]
    #[kube(validation = topology_stays())]
    pub struct ControlPlaneSpec {
        /// The OpenShift or OKD version, 4.14.0 or later, such as 4.20.0 or 4.20.0-okd-scos.0. Raising it upgrades the cluster in place.
        #[schemars(length(max = 128), regex(pattern = r"^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z_.-]+)?(\+[0-9A-Za-z.-]+)?$"))]
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "!self.matches('^([0-3][.]|4[.]([0-9]|1[0-3])[.])')",
            "message": "the lowest supported version is 4.14.0"
        }]))]
        pub distribution_version: String,
        /// The Kubernetes version, as Cluster API knows it. It starts no install and no upgrade; distributionVersion does.
        #[schemars(length(min = 1, max = 256), regex(pattern = r"^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$"))]
        pub version: Option<String>,
        /// The release image, by tag or digest, for a custom or nightly payload. It must hold distributionVersion.
        #[schemars(length(max = 512))]
        pub release_image: Option<String>,
        /// The release's architecture. Default: the one that all hosts share when the install is set up, otherwise multi.
        #[schemars(extend("enum" = ["x86_64", "amd64", "aarch64", "arm64", "ppc64le", "s390x", "multi"]))]
        pub release_architecture: Option<String>,
        /// The number of control-plane nodes: 1, 3, 4 or 5, or 2 with an arbiter. Four and five need OpenShift 4.18. Nothing is installed without this.
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "self >= 1 && self <= 5",
            "message": "a control plane has 1, 3, 4 or 5 nodes, or 2 with an arbiter"
        }]))]
        pub replicas: Option<i32>,
        /// How often a failed first install may start again, on new Machines. Default: 0. Raise it after a failure for another try.
        #[schemars(range(min = 0))]
        pub install_retries: Option<i32>,
        /// A Secret whose key value or kubeconfig is used and published in place of the installer's kubeconfig, once it has opened this very cluster.
        pub kubeconfig_secret_ref: Option<LocalRef>,
        /// Consent to wipe the cluster that runs at the site, and to install a new one from this spec.
        pub reinstall: Option<Reinstall>,
        /// Boots and validates the hosts, but does not start the install.
        pub hold_installation: Option<bool>,
        /// What deleting the Cluster does. Delete, the default, powers the hosts off. Orphan leaves the site running.
        #[schemars(extend("enum" = ["Delete", "Orphan"]))]
        pub deletion_policy: Option<String>,
        /// What is kept up to date on the installed cluster.
        pub day2: Option<crate::day2::Day2>,
        /// Use the Assisted Installer's REST API. Default: its Kubernetes API. The choice between the two cannot change.
        pub installer: Option<InstallerApi>,
        /// How the cluster is upgraded.
        pub upgrade: Option<Upgrade>,
        /// When upgrades, rollouts and edits of the mirrors may start. Default: at any time.
        #[schemars(length(max = 32))]
        pub maintenance_windows: Vec<crate::windows::MaintenanceWindow>,
        /// When outdated control-plane Machines are replaced. Default: never.
        pub rollout: Option<Rollout>,
        /// The limits on remediating the Machines that a MachineHealthCheck marks.
        pub remediation: Option<Remediation>,
        /// The choices made at install time. Nothing is installed without this.
        pub config: Option<ClusterConfig>,
        /// What the control-plane Machines are made from.
        pub machine_template: MachineTemplate,
        /// The spec of each control-plane Machine's OpenshiftAssistedConfig.
        pub openshift_assisted_config_spec: Option<ConfigSpec>,
        /// With replicas 2: a third etcd member, on a small host that runs no API server. It needs OpenShift 4.20.
        pub arbiter: Option<Arbiter>,
    }

    /// The arbiter of a control plane of two nodes.
    pub struct Arbiter {
        /// What its Machine is made from.
        pub machine_template: MachineTemplate,
        /// The spec of its OpenshiftAssistedConfig. Default: the control plane's.
        pub openshift_assisted_config_spec: Option<ConfigSpec>,
    }

    /// Consent to wipe one cluster.
    pub struct Reinstall {
        /// The cluster that may be wiped: status.clusterID, or the value that the condition Installed prints.
        #[serde(rename = "clusterID")]
        #[schemars(length(min = 1, max = 128))]
        pub cluster_id: String,
    }

    /// A stand-alone or hosted Assisted Installer.
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "!has(self.credentialsSecretRef) || self.url.startsWith('https://')",
        "message": "credentials are never sent over plain HTTP: use an https:// URL"
    }]))]
    pub struct InstallerApi {
        /// Its address, such as http://assisted.example.com:8090 or https://api.openshift.com.
        #[schemars(length(max = 2048), regex(pattern = r"^https?://[^\s@?#]+$"))]
        pub url: String,
        /// A Secret with the key offlineToken, or with clientID and clientSecret. Its key tokenURL replaces Red Hat's token endpoint. Default: no login.
        pub credentials_secret_ref: Option<LocalRef>,
        /// A Secret whose key ca.crt has further CA certificates for the installer and its token endpoint.
        pub ca_bundle_secret_ref: Option<LocalRef>,
    }

    /// The choices made at install time. Pod and service networks come from the Cluster.
    pub struct ClusterConfig {
        /// The cluster's API is api.CLUSTERNAME.BASEDOMAIN.
        #[schemars(length(max = 255), regex(pattern = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"))]
        pub base_domain: String,
        /// The cluster's name in DNS. Default: the Cluster's name.
        pub cluster_name: Option<String>,
        /// The API's virtual addresses, one for each IP family. Together with ingressVIPs they select platform baremetal.
        #[serde(rename = "apiVIPs")]
        #[schemars(length(max = 2), extend("items" = {"type": "string", "anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}))]
        pub api_vips: Vec<String>,
        /// The ingress's virtual addresses, one for each IP family.
        #[serde(rename = "ingressVIPs")]
        #[schemars(length(max = 2), extend("items" = {"type": "string", "anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}))]
        pub ingress_vips: Vec<String>,
        /// A Secret with the key .dockerconfigjson. OKD needs none.
        pub pull_secret_ref: Option<LocalRef>,
        /// Public keys, one on each line, for logging in to the installed nodes as core.
        pub ssh_authorized_key: Option<String>,
        /// The installed cluster's proxy.
        pub proxy: Option<Proxy>,
        /// Encryption of the installation disks.
        pub disk_encryption: Option<DiskEncryption>,
        /// Lets ordinary pods run on the control plane. Always on with fewer than two workers at install time.
        pub masters_schedulable: Option<bool>,
        /// ConfigMaps whose keys become install manifests.
        pub manifests_config_map_refs: Vec<LocalRef>,
        /// A ConfigMap with mirrors in the key registries.conf or in oc-mirror's YAML files, and optionally their CA in ca-bundle.crt.
        pub image_registry_ref: Option<LocalRef>,
        /// The optional parts of OpenShift to install.
        pub capabilities: Option<Capabilities>,
        /// The network plug-in, the hosts' networks, and each node's share of the pod network.
        pub networking: Option<Networking>,
        /// Installs the cluster in FIPS mode. The installer must run in that mode itself.
        pub fips: Option<bool>,
        /// OpenShift's feature set. It can never be changed, and one that ends in NoUpgrade ends all upgrades.
        #[schemars(extend("enum" = ["", "TechPreviewNoUpgrade", "DevPreviewNoUpgrade", "CustomNoUpgrade", "OKD"]))]
        pub feature_set: Option<String>,
        /// Feature gates, each as Name=true or Name=false. They need the feature set CustomNoUpgrade.
        #[schemars(length(max = 256), inner(length(max = 128), regex(pattern = "^[A-Za-z0-9-]+=(true|false)$")))]
        pub feature_gates: Vec<String>,
        /// Selects platform external, which has no VIPs.
        pub external_platform: Option<ExternalPlatform>,
        /// AllNodes lets a PerformanceProfile keep OpenShift's own pods on reserved CPUs. It can never be changed. Default: None.
        #[schemars(extend("enum" = ["None", "AllNodes"]))]
        pub cpu_partitioning_mode: Option<String>,
    }

    /// A platform that OpenShift has no integration for.
    pub struct ExternalPlatform {
        /// The platform's name, such as oci.
        #[schemars(length(min = 1, max = 63))]
        pub name: String,
        /// External if your own cloud controller manager, which must be among the install manifests, initialises the Nodes.
        #[schemars(extend("enum" = ["", "External"]))]
        pub cloud_controller_manager: Option<String>,
    }

    /// Encryption of the installation disks.
    pub struct DiskEncryption {
        /// The roles whose disks are encrypted.
        #[schemars(extend("default" = "none", "enum" = [
            "none", "all", "masters", "arbiters", "workers", "masters,arbiters", "masters,workers", "arbiters,workers",
            "masters,arbiters,workers"
        ]))]
        pub enable_on: Option<String>,
        /// Where the key is kept.
        #[schemars(extend("enum" = ["tpmv2", "tang"]))]
        pub mode: Option<String>,
        /// The Tang servers, as a JSON list of objects with url and thumbprint.
        pub tang_servers: Option<String>,
    }

    /// The optional parts of OpenShift.
    pub struct Capabilities {
        /// None, vCurrent, or v4.11 to v4.18. Default: None with VIPs, otherwise vCurrent.
        pub baseline_capability: Option<String>,
        /// Capabilities to add to the baseline.
        pub additional_enabled_capabilities: Vec<String>,
    }

    /// Network settings that the Cluster has no field for.
    pub struct Networking {
        /// The network plug-in. Default: OVNKubernetes.
        pub network_type: Option<String>,
        /// The hosts' networks, one for each IP family. Dual stack needs them; otherwise the installer finds them.
        #[schemars(length(max = 16))]
        pub machine_network: Vec<MachineNetwork>,
        /// The prefix length of each node's share of an IPv4 pod network. Default: 23.
        #[serde(rename = "hostPrefixIPv4")]
        #[schemars(range(min = 1, max = 25))]
        pub host_prefix_ipv4: Option<i32>,
        /// The prefix length of each node's share of an IPv6 pod network. Default: 64.
        #[serde(rename = "hostPrefixIPv6")]
        #[schemars(range(min = 1, max = 121))]
        pub host_prefix_ipv6: Option<i32>,
    }

    /// A network that the hosts are on.
    pub struct MachineNetwork {
        /// The network, such as 192.0.2.0/24.
        #[schemars(extend("format" = "cidr"))]
        pub cidr: String,
    }

    /// What the control-plane Machines are made from.
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "has(self.infrastructureRef) != (has(self.spec) && has(self.spec.infrastructureRef))",
        "message": "set exactly one of spec.infrastructureRef and infrastructureRef"
    }]))]
    pub struct MachineTemplate {
        /// Labels and annotations, kept up to date on each Machine, its infrastructure machine and its config.
        pub metadata: Option<TemplateMeta>,
        /// The Machines' settings, where Cluster API and Metal3 look for them.
        pub spec: Option<MachineTemplateSpec>,
        /// Another place for spec.infrastructureRef. ClusterClass and Metal3's node reuse do not read it.
        pub infrastructure_ref: Option<ContractRef>,
        /// Another place for spec.deletion, which wins if both are set.
        pub deletion: Option<MachineDeletion>,
    }

    /// The settings of each control-plane Machine.
    pub struct MachineTemplateSpec {
        /// The infrastructure template that is copied for each Machine, such as a Metal3MachineTemplate.
        pub infrastructure_ref: Option<ContractRef>,
        /// Time limits for deleting a Machine.
        pub deletion: Option<MachineDeletion>,
        /// Further conditions that each Machine needs in order to be ready.
        #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["conditionType"]))]
        pub readiness_gates: Vec<ReadinessGate>,
        /// Taints for each Node. They need Cluster API's feature gate MachineTaintPropagation.
        #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["key", "effect"]))]
        pub taints: Vec<MachineTaint>,
    }

    /// What is known of the cluster. All of it can be rebuilt.
    pub struct ControlPlaneStatus {
        /// Ready sums up the others. Installed has the install's progress, or what holds it up.
        #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
        pub conditions: Vec<Condition>,
        /// What Cluster API waits for.
        pub initialization: Option<ControlPlaneInitialization>,
        /// The progress of the first install.
        pub install: Option<InstallStatus>,
        /// The upgrade under way, and the worker pools. Absent while all of them run one release.
        pub upgrade: Option<UpgradeStatus>,
        /// Present if spec.upgrade.policyRef is set.
        pub changes: Option<crate::day2::ChangesStatus>,
        /// The latest remediation of a control-plane Machine.
        pub last_remediation: Option<LastRemediation>,
        /// The installed cluster's ID, which is spec.clusterID of its ClusterVersion.
        #[serde(rename = "clusterID")]
        pub cluster_id: Option<String>,
        /// The default address of the web console, if the cluster has one.
        #[serde(rename = "consoleURL")]
        pub console_url: Option<String>,
        /// The OpenShift version that the cluster runs.
        pub distribution_version: Option<String>,
        /// The Kubernetes version that the cluster runs, or is being installed with.
        pub version: Option<String>,
        /// The same version, with the number of Machines.
        #[schemars(length(max = 100), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["version"]))]
        pub versions: Vec<VersionStatus>,
        /// The label selector of the control-plane Machines.
        pub selector: Option<String>,
        /// The arbiter's Machines, which the other counts leave out. Present if the cluster has an arbiter, or is to get one.
        pub arbiter: Option<ArbiterStatus>,
        /// The number of control-plane Machines, those being deleted included.
        pub replicas: Option<i32>,
        /// The number of them that are Ready.
        pub ready_replicas: Option<i32>,
        /// The number of them that are Available.
        pub available_replicas: Option<i32>,
        /// The number of them that are UpToDate.
        pub up_to_date_replicas: Option<i32>,
        /// The last generation that was handled without error.
        pub observed_generation: Option<i64>,
    }

    /// The arbiter's Machines. There are two while a rollout replaces it.
    pub struct ArbiterStatus {
        /// Their number, those being deleted included.
        pub replicas: i32,
        /// The number of them that are Ready.
        pub ready_replicas: i32,
        /// The number of them that are Available.
        pub available_replicas: i32,
        /// The number of them that are UpToDate.
        pub up_to_date_replicas: i32,
    }

    /// The initialization status of a control plane.
    pub struct ControlPlaneInitialization {
        /// True once the cluster's API has answered.
        pub control_plane_initialized: Option<bool>,
    }

    /// The progress of the first install.
    pub struct InstallStatus {
        /// Pending, Discovering, Preparing, Installing, Finalizing, Installed, Failed or Restarting.
        pub stage: String,
        /// The installer's estimate of how much is done.
        pub percent: i32,
        /// The number of this try, from 1.
        pub attempt: i32,
    }

    /// A Kubernetes version in use.
    pub struct VersionStatus {
        /// The version.
        #[schemars(length(min = 1, max = 256))]
        pub version: String,
        /// The number of Machines with it.
        pub replicas: Option<i32>,
    }
}

/// An edit may only bring the spec back to what the cluster has, or come with consent to install it again.
fn topology_stays() -> kube::core::Rule {
    kube::core::Rule::new(
        "has(self.spec.arbiter) == has(oldSelf.spec.arbiter) || !has(oldSelf.status) || !has(oldSelf.status.install) \
         || oldSelf.status.install.stage in ['Pending', 'Discovering', 'Failed', 'Restarting'] \
         || has(self.spec.arbiter) == has(oldSelf.status.arbiter) \
         || (has(self.spec.reinstall) && has(oldSelf.status.clusterID) \
         && self.spec.reinstall.clusterID == oldSelf.status.clusterID)",
    )
    .message("spec.arbiter can be neither added nor removed once the install has started, unless spec.reinstall names the cluster")
}

impl MachineTemplate {
    pub fn infrastructure(&self) -> Option<&ContractRef> {
        self.spec.as_ref().and_then(|spec| spec.infrastructure_ref.as_ref()).or(self.infrastructure_ref.as_ref())
    }

    pub fn timeouts(&self) -> Option<&MachineDeletion> {
        self.spec.as_ref().and_then(|spec| spec.deletion.as_ref()).or(self.deletion.as_ref())
    }
}

impl InstallerApi {
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        [&self.credentials_secret_ref, &self.ca_bundle_secret_ref].into_iter().filter_map(crate::common::referenced)
    }
}

impl OpenshiftAssistedControlPlane {
    /// True if deleting the Cluster must leave the hosts alone.
    pub fn leaves_site_running(&self) -> bool {
        let record = || crate::stored::record::InstallRecord::of(self).ok().flatten();
        self.spec.is_orphaned_on_deletion() || record().is_some_and(|record| record.is_owned_elsewhere)
    }

    /// The version whose upgrade waits for no policy and no window.
    pub fn version_that_skips_queue(&self) -> Option<&str> {
        self.annotation(keys::SKIP_QUEUE).map(|text| text.trim().trim_start_matches('v'))
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// Empty until Cluster API has linked the control plane to its Cluster.
    pub fn cluster_name(&self) -> &str {
        let owner = self.owner(capi::GROUP, "Cluster").map(|owner| owner.name.as_str());
        owner.or(self.label(keys::CLUSTER_NAME)).unwrap_or_default()
    }

    /// Creation times are in whole seconds, so names settle a tie.
    pub fn is_older_than(&self, other: &Self) -> bool {
        let age = |it: &Self| (it.metadata.creation_timestamp.clone(), it.namespace().to_owned(), it.name().to_owned());
        age(self) < age(other)
    }
}

impl ControlPlaneSpec {
    /// The roles of the Machines that it asks for.
    pub fn roles(&self) -> impl Iterator<Item = NodeRole> + use<> {
        std::iter::once(NodeRole::Master).chain(self.arbiter.as_ref().map(|_| NodeRole::Arbiter))
    }

    fn arbiter_for(&self, role: NodeRole) -> Option<&Arbiter> {
        self.arbiter.as_ref().filter(|_| role == NodeRole::Arbiter)
    }

    pub fn machine_template_of(&self, role: NodeRole) -> &MachineTemplate {
        self.arbiter_for(role).map_or(&self.machine_template, |arbiter| &arbiter.machine_template)
    }

    pub fn infrastructure_templates(&self) -> impl Iterator<Item = &ContractRef> {
        self.roles().filter_map(|role| self.machine_template_of(role).infrastructure())
    }

    pub fn config_of(&self, role: NodeRole) -> Option<&ConfigSpec> {
        let own = self.arbiter_for(role).and_then(|arbiter| arbiter.openshift_assisted_config_spec.as_ref());
        own.or(self.openshift_assisted_config_spec.as_ref())
    }

    /// Each config that the spec has, with its role and its field.
    pub fn configs(&self) -> impl Iterator<Item = (NodeRole, String, &ConfigSpec)> {
        let of_arbiter = self.arbiter.as_ref().and_then(|arbiter| arbiter.openshift_assisted_config_spec.as_ref());
        let all =
            NodeRole::OF_CONTROL_PLANE.into_iter().zip([self.openshift_assisted_config_spec.as_ref(), of_arbiter]);
        all.filter_map(|(role, config)| Some((role, format!("{}.openshiftAssistedConfigSpec", role.field()), config?)))
    }

    pub fn is_orphaned_on_deletion(&self) -> bool {
        self.deletion_policy.as_deref() == Some("Orphan")
    }

    pub fn upgrade_policy(&self) -> Option<&str> {
        crate::common::referenced(&self.upgrade.as_ref()?.policy_ref)
    }

    pub fn cluster_to_wipe(&self) -> Option<&str> {
        self.reinstall.as_ref().map(|consent| consent.cluster_id.trim())
    }

    pub fn pull_secret(&self) -> Option<&str> {
        crate::common::referenced(&self.config.as_ref()?.pull_secret_ref)
    }
}

impl ExternalPlatform {
    pub fn has_cloud_controller(&self) -> bool {
        self.cloud_controller_manager.as_deref() == Some("External")
    }

    /// As the installer and the install-config spell it.
    pub fn in_install_config(&self) -> crate::foreign::assisted::External {
        let cloud_controller_manager = self.cloud_controller_manager.clone().unwrap_or_default();
        crate::foreign::assisted::External { platform_name: self.name.clone(), cloud_controller_manager }
    }
}
