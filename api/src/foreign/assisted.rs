//! The Assisted Installer's Kubernetes API, and the two Hive kinds that it builds on.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;

use super::Condition;
use crate::common::{LocalRef, Proxy};
use crate::control_plane::DiskEncryption;

partial_types! {
    #[derive(CustomResource)]
    #[kube(group = "hive.openshift.io", version = "v1", kind = "ClusterImageSet", derive = "PartialEq")]
    pub struct ClusterImageSetSpec {
        pub release_image: String,
    }

    #[derive(CustomResource)]
    #[kube(group = "hive.openshift.io", version = "v1", kind = "ClusterDeployment", namespaced, derive = "PartialEq")]
    pub struct ClusterDeploymentSpec {
        pub cluster_name: String,
        pub base_domain: String,
        pub cluster_install_ref: Option<ClusterInstallRef>,
        pub platform: Platform,
        pub pull_secret_ref: Option<LocalRef>,
        pub installed: bool,
        pub preserve_on_delete: bool,
        pub cluster_metadata: Option<ClusterMetadata>,
    }

    pub struct ClusterInstallRef {
        pub group: String,
        pub version: String,
        pub kind: String,
        pub name: String,
    }

    pub struct Platform {
        pub agent_bare_metal: Option<AgentBareMetal>,
    }

    pub struct AgentBareMetal {
        pub agent_selector: LabelSelector,
    }

    pub struct ClusterMetadata {
        #[serde(rename = "clusterID")]
        pub cluster_id: String,
        #[serde(rename = "infraID")]
        pub infra_id: String,
        pub admin_kubeconfig_secret_ref: LocalRef,
        pub admin_password_secret_ref: Option<LocalRef>,
    }

    #[derive(CustomResource)]
    #[kube(group = "extensions.hive.openshift.io", version = "v1beta1", kind = "AgentClusterInstall", namespaced)]
    #[kube(status = "AgentClusterInstallStatus", derive = "PartialEq")]
    pub struct AgentClusterInstallSpec {
        pub cluster_deployment_ref: LocalRef,
        pub image_set_ref: Option<LocalRef>,
        pub provision_requirements: ProvisionRequirements,
        pub networking: InstallNetworking,
        pub platform_type: String,
        pub external: Option<External>,
        #[serde(rename = "apiVIPs")]
        pub api_vips: Vec<String>,
        #[serde(rename = "ingressVIPs")]
        pub ingress_vips: Vec<String>,
        pub manifests_config_map_refs: Vec<LocalRef>,
        pub hold_installation: bool,
        pub ssh_public_key: String,
        pub proxy: Option<Proxy>,
        pub masters_schedulable: bool,
        pub disk_encryption: Option<DiskEncryption>,
        pub cluster_metadata: Option<ClusterMetadata>,
    }

    pub struct External {
        pub platform_name: String,
        pub cloud_controller_manager: String,
    }

    pub struct ProvisionRequirements {
        pub control_plane_agents: i32,
pub arbiter_agents: Option<i32>,
        pub worker_agents: i32,
    }

    pub struct InstallNetworking {
        pub cluster_network: Vec<PodNetwork>,
        pub service_network: Vec<String>,
        pub machine_network: Vec<HostNetwork>,
        pub network_type: Option<String>,
        pub user_managed_networking: Option<bool>,
    }

    pub struct PodNetwork {
        pub cidr: String,
        pub host_prefix: i32,
    }

    pub struct HostNetwork {
        pub cidr: String,
    }

    pub struct AgentClusterInstallStatus {
        pub conditions: Vec<Condition>,
        pub debug_info: DebugInfo,
        pub progress: ClusterProgress,
        pub validations_info: BTreeMap<String, Vec<Validation>>,
    }

    pub struct DebugInfo {
        pub state: String,
        pub state_info: String,
    }

    pub struct ClusterProgress {
        pub total_percentage: i32,
    }

    pub struct Validation {
        pub id: String,
        pub status: String,
        pub message: String,
    }

    #[derive(CustomResource)]
    #[kube(group = "agent-install.openshift.io", version = "v1beta1", kind = "InfraEnv", namespaced)]
    #[kube(status = "InfraEnvStatus", derive = "PartialEq")]
    pub struct InfraEnvSpec {
        pub cluster_ref: Option<ClusterRef>,
        pub pull_secret_ref: LocalRef,
        pub cpu_architecture: String,
        pub os_image_version: Option<String>,
        pub image_type: String,
        pub ignition_config_override: Option<String>,
        pub nm_state_config_label_selector: Option<LabelSelector>,
        pub ssh_authorized_key: Option<String>,
        pub proxy: Option<Proxy>,
        #[serde(rename = "additionalNTPSources")]
        pub additional_ntp_sources: Vec<String>,
        pub additional_trust_bundle: Option<String>,
    }

    /// We only copy it.
    #[derive(CustomResource)]
    #[kube(group = "agent-install.openshift.io", version = "v1beta1", kind = "NMStateConfig", root = "NmStateConfig", namespaced)]
    #[kube(derive = "PartialEq")]
    pub struct NmStateConfigSpec {
        pub interfaces: Vec<serde_json::Value>,
        pub config: Option<serde_json::Value>,
    }

    pub struct ClusterRef {
        pub name: String,
        pub namespace: String,
    }

    pub struct InfraEnvStatus {
        pub conditions: Vec<Condition>,
        #[serde(rename = "isoDownloadURL")]
        pub iso_download_url: String,
        pub boot_artifacts: BootArtifacts,
        pub debug_info: InfraEnvDebugInfo,
    }

    pub struct BootArtifacts {
        #[serde(rename = "discoveryIgnitionURL")]
        pub discovery_ignition_url: String,
    }

    pub struct InfraEnvDebugInfo {
        #[serde(rename = "eventsURL")]
        pub events_url: String,
    }

    #[derive(CustomResource)]
    #[kube(group = "agent-install.openshift.io", version = "v1beta1", kind = "Agent", namespaced)]
    #[kube(status = "AgentStatus", derive = "PartialEq")]
    pub struct AgentSpec {
        pub approved: bool,
        pub role: String,
        pub hostname: String,
        pub cluster_deployment_name: Option<ClusterRef>,
        #[serde(rename = "installation_disk_id")]
        pub installation_disk_id: String,
        pub installer_args: String,
        pub ignition_config_overrides: String,
        pub node_labels: BTreeMap<String, String>,
        pub machine_config_pool: String,
    }

    pub struct AgentStatus {
        pub conditions: Vec<Condition>,
        pub debug_info: DebugInfo,
        pub kind: String,
        pub role: String,
        #[serde(rename = "installation_disk_id")]
        pub installation_disk_id: String,
        pub inventory: Inventory,
        pub progress: HostProgress,
        pub validations_info: BTreeMap<String, Vec<Validation>>,
    }

    pub struct Inventory {
        pub hostname: String,
        pub interfaces: Vec<Interface>,
        pub disks: Vec<Disk>,
    }

    pub struct Interface {
        pub mac_address: String,
        pub ip_v4_addresses: Vec<String>,
        pub ip_v6_addresses: Vec<String>,
    }

    pub struct Disk {
        pub id: String,
        pub path: String,
        pub by_path: String,
        #[serde(rename = "byID")]
        pub by_id: String,
        pub drive_type: String,
        pub hctl: String,
        pub model: String,
        pub vendor: String,
        pub serial: String,
        pub wwn: String,
        pub size_bytes: i64,
        /// It has a boot sector or a partition table.
        pub bootable: bool,
        pub installation_eligibility: Eligibility,
    }

    pub struct Eligibility {
        pub eligible: bool,
        #[serde(alias = "not_eligible_reasons")]
        #[serde(deserialize_with = "serde_with::As::<serde_with::DefaultOnNull>::deserialize")]
        #[schemars(with = "Vec<String>")]
        pub not_eligible_reasons: Vec<String>,
    }

    pub struct HostProgress {
        pub current_stage: String,
    }
}
