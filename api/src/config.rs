//! `OpenshiftAssistedConfig`, which says how one host boots and joins, and its template.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector, Time};
use kube::CustomResource;

use crate::common::{LocalRef, Proxy, TemplateMeta};

pub const GROUP: &str = "bootstrap.cluster.x-k8s.io";
pub const KIND: &str = "OpenshiftAssistedConfig";
pub const TEMPLATE_KIND: &str = "OpenshiftAssistedConfigTemplate";

/// The types of a config's conditions.
pub mod condition {
    pub const READY: &str = "Ready";
    pub const DATA_SECRET_AVAILABLE: &str = "DataSecretAvailable";
    pub const HOST_APPROVED: &str = "HostApproved";
    pub const HOST_INSTALLED: &str = "HostInstalled";
    pub const CERTIFICATES_APPROVED: &str = "CertificatesApproved";
    pub const SPEC_APPLIED: &str = "SpecApplied";
    pub const REPLACEABLE: &str = "Replaceable";
    pub const CLEANING_ENABLED: &str = "CleaningEnabled";
    pub const DELETING: &str = "Deleting";
    pub const READY_TO_ORPHAN: &str = "ReadyToOrphan";
    pub const KUBELET_CERTIFICATE_VALID: &str = "KubeletCertificateValid";
}

wire_types! {
    /// How a host boots into discovery, and what its installed system gets.
    #[derive(CustomResource)]
    #[kube(group = "bootstrap.cluster.x-k8s.io", version = "v1alpha2", kind = "OpenshiftAssistedConfig", namespaced)]
    #[kube(status = "ConfigStatus", shortname = "oac", shortname = "oacs", category = "cluster-api")]
    #[kube(label("clusterctl.cluster.x-k8s.io", ""))]
    #[kube(label("cluster.x-k8s.io/v1beta2", "v1alpha2"), derive = "Default", derive = "PartialEq")]
    #[kube(doc = "OpenshiftAssistedConfig boots one Machine's host into the Assisted Installer and joins it to its cluster.")]
    #[kube(printcolumn = r#"{"name":"Cluster","type":"string","jsonPath":".metadata.labels['cluster\\.x-k8s\\.io/cluster-name']"}"#)]
    #[kube(printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#)]
    #[kube(printcolumn = r#"{"name":"Host","type":"string","jsonPath":".status.host.name"}"#)]
    #[kube(printcolumn = r#"{"name":"Stage","type":"string","jsonPath":".status.host.stage"}"#)]
    #[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
    #[kube(printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"HostInstalled\")].message"}"#)]
    pub struct ConfigSpec {
        /// The proxy that the host uses during discovery.
        pub proxy: Option<Proxy>,
        /// The pull secret that the host uses during discovery. Default: the control plane's.
        pub pull_secret_ref: Option<LocalRef>,
        /// Further time servers, by name or address.
        #[serde(rename = "additionalNTPSources")]
        pub additional_ntp_sources: Vec<String>,
        /// Public keys, one on each line, for logging in as core during discovery.
        pub ssh_authorized_key: Option<String>,
        /// Selects the NMStateConfigs that give the host static addresses.
        pub nm_state_config_label_selector: Option<LabelSelector>,
        /// The host's architecture: x86_64, aarch64 (or arm64), ppc64le or s390x.
        #[schemars(extend("default" = "x86_64"))]
        pub cpu_architecture: Option<String>,
        /// Changes to the kernel arguments of the installed system.
        pub kernel_arguments: Vec<KernelArgument>,
        /// Further CA certificates, as PEM, for the host to trust.
        pub additional_trust_bundle: Option<String>,
        /// The version of the discovery image. Default: the cluster's.
        pub os_image_version: Option<String>,
        /// A worker's MachineConfigPool. It is made if it is missing, and the Node gets the role of that name.
        #[schemars(length(max = 63), regex(pattern = "^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"))]
        pub machine_config_pool: Option<String>,
        /// The name, labels, taints and provider ID of the Node.
        pub node_registration: Option<NodeRegistration>,
        /// Shell commands that run once, as one script, before the kubelet starts.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub pre_bootstrap_commands: Vec<String>,
        /// Shell commands that run once, as one script, after the Node has registered.
        #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
        pub post_bootstrap_commands: Vec<String>,
        /// The directory of the files that mark those commands as done. Default: /var/lib/capoa.
        #[schemars(regex(pattern = "^/[a-zA-Z0-9_./-]+$"))]
        pub bootstrap_command_sentinel_dir: Option<String>,
        /// The kubeconfig used to wait for the Node before postBootstrapCommands. Default: /var/lib/kubelet/kubeconfig.
        #[schemars(regex(pattern = "^/[a-zA-Z0-9_./-]+$"))]
        pub post_bootstrap_kubeconfig_path: Option<String>,
    }

    /// One change to the kernel's command line.
    pub struct KernelArgument {
        /// append (the default), delete, or replace, whose value is key=old=new.
        #[schemars(extend("enum" = ["append", "replace", "delete"]))]
        pub operation: Option<String>,
        /// The argument, as key or key=value.
        #[schemars(regex(pattern = r#"^(?:(?:[^ \t\n\r"]+)|(?:"[^"]*"))+$"#))]
        pub value: Option<String>,
    }

    /// How the host appears in its cluster. Values may use METADATA_ variables, which come from the host's metadata.
    pub struct NodeRegistration {
        /// The variable that holds the Node's name, such as $METADATA_NAME. Default: the host keeps its own name.
        pub name: Option<String>,
        /// Labels for the Node, each as key=value.
        pub kubelet_extra_labels: Vec<String>,
        /// The Node's provider ID. Metal3 needs none.
        #[serde(rename = "providerID")]
        pub provider_id: Option<String>,
        /// Taints that a worker's Node has from the moment that it registers.
        #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["key", "effect"]))]
        pub taints: Vec<NodeTaint>,
    }

    /// A taint of a Node.
    pub struct NodeTaint {
        /// The taint's key.
        #[schemars(length(min = 1, max = 317))]
        pub key: String,
        /// The taint's value.
        #[schemars(length(max = 63))]
        pub value: Option<String>,
        /// The taint's effect.
        #[schemars(extend("enum" = ["NoSchedule", "PreferNoSchedule", "NoExecute"]))]
        pub effect: String,
    }

    /// What is known of the config's bootstrap data and host.
    pub struct ConfigStatus {
        /// Ready, DataSecretAvailable, HostApproved, HostInstalled, SpecApplied and Paused. At times also
        /// CertificatesApproved, KubeletCertificateValid, Replaceable, ReadyToOrphan, CleaningEnabled, Deleting and Reconciled.
        #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
        pub conditions: Vec<Condition>,
        /// Ready and DataSecretAvailable in the form of Cluster API v1beta1.
        pub v1beta1_conditions: Vec<OldCondition>,
        /// The Secret that holds the bootstrap data.
        #[schemars(length(min = 1, max = 253))]
        pub data_secret_name: Option<String>,
        /// What Cluster API waits for.
        pub initialization: Option<ConfigInitialization>,
        /// The host that was approved for the Machine.
        pub host: Option<HostStatus>,
        /// Narrows the reason WaitingForHost to NoMatchingHost or BareMetalHostError, HostNotReady to HostInspecting, and WaitingForInfraEnvToBeReady to InfraEnvRefused.
        pub cause: Option<String>,
        /// While the Machine waits for the Cluster's annotation erase-until: its host, and the disk that would be erased.
        pub would_erase: Option<String>,
        /// The name of the machine template by which the condition Replaceable was judged.
        pub replacement_template: Option<String>,
        /// The last generation that was handled without error.
        pub observed_generation: Option<i64>,
    }

    /// The initialization status of a config.
    pub struct ConfigInitialization {
        /// True once the bootstrap data is complete.
        pub data_secret_created: Option<bool>,
    }

    /// A host as the installer sees it.
    pub struct HostStatus {
        /// The installer's id for the host, which is the name of its Agent.
        pub id: String,
        /// The name of the host's Node.
        pub name: String,
        /// The stage that the host's installation has reached.
        pub stage: Option<String>,
    }

    /// A condition in the form of Cluster API v1beta1.
    pub struct OldCondition {
        /// What the condition is about.
        #[serde(rename = "type")]
        pub type_: String,
        /// True, False or Unknown.
        pub status: String,
        /// How serious a False status is.
        pub severity: Option<String>,
        /// When the status last changed.
        pub last_transition_time: Option<Time>,
        /// The cause, in one word.
        pub reason: Option<String>,
        /// The cause, in full.
        pub message: Option<String>,
    }

    /// The config that each Machine of a MachineDeployment gets.
    #[derive(CustomResource)]
    #[kube(group = "bootstrap.cluster.x-k8s.io", version = "v1alpha2", kind = "OpenshiftAssistedConfigTemplate", namespaced)]
    #[kube(status = "ConfigTemplateStatus", category = "cluster-api")]
    #[kube(label("clusterctl.cluster.x-k8s.io", ""))]
    #[kube(label("cluster.x-k8s.io/v1beta2", "v1alpha2"), derive = "Default", derive = "PartialEq")]
    #[kube(doc = "OpenshiftAssistedConfigTemplate is copied into an OpenshiftAssistedConfig for each worker.")]
    #[kube(printcolumn = r#"{"name":"Architecture","type":"string","jsonPath":".spec.template.spec.cpuArchitecture"}"#)]
    #[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
    pub struct ConfigTemplateSpec {
        /// What each config is made from.
        pub template: ConfigTemplate,
    }

    /// The metadata and spec of the configs to make.
    pub struct ConfigTemplate {
        /// Labels and annotations of each config.
        pub metadata: Option<TemplateMeta>,
        /// The spec of each config.
        pub spec: Option<ConfigSpec>,
    }

    /// A template reports nothing.
    pub struct ConfigTemplateStatus {}
}

impl OpenshiftAssistedConfig {
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == type_)
    }
}
