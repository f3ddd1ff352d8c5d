//! OpenShift's own kinds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;

use super::Condition;
use crate::common::LocalRef;
use crate::meta::Meta;

/// A cluster that has this CRD is OpenShift.
pub const API_SERVER_CRD: &str = "apiservers.config.openshift.io";

partial_types! {
    #[derive(CustomResource)]
    #[kube(group = "config.openshift.io", version = "v1", kind = "APIServer", root = "ApiServer")]
    pub struct ApiServerSpec {
        pub tls_adherence: String,
        pub tls_security_profile: Option<TlsProfile>,
    }

    pub struct TlsProfile {
        #[serde(rename = "type")]
        pub type_: String,
        pub custom: Option<CustomTlsProfile>,
    }

    pub struct CustomTlsProfile {
        pub ciphers: Vec<String>,
        #[serde(rename = "minTLSVersion")]
        pub min_tls_version: String,
    }

    #[derive(CustomResource)]
    #[kube(group = "config.openshift.io", version = "v1", kind = "ClusterVersion")]
    #[kube(status = "ClusterVersionStatus", derive = "Default")]
    pub struct ClusterVersionSpec {
        #[serde(rename = "clusterID")]
        pub cluster_id: String,
        pub desired_update: Option<Update>,
    }

    pub struct Update {
        pub version: String,
        pub image: String,
        pub force: bool,
    }

    pub struct ClusterVersionStatus {
        /// Newest first.
        pub history: Vec<HistoryEntry>,
        pub capabilities: Option<CapabilitiesStatus>,
        pub conditional_updates: Vec<ConditionalUpdate>,
        pub conditions: Vec<Condition>,
    }

    pub struct ConditionalUpdate {
        pub release: Update,
        pub risks: Vec<crate::update_graph::Risk>,
        pub conditions: Vec<Condition>,
    }

    pub struct CapabilitiesStatus {
        pub enabled_capabilities: Vec<String>,
    }

    #[derive(CustomResource)]
    #[kube(group = "machineconfiguration.openshift.io", version = "v1", kind = "MachineConfig", derive = "PartialEq")]
    pub struct MachineConfigSpec {
        pub config: MachineConfigIgnition,
    }

    pub struct MachineConfigIgnition {
        pub ignition: IgnitionVersion,
        pub passwd: Passwd,
    }

    pub struct IgnitionVersion {
        pub version: String,
    }

    pub struct Passwd {
        pub users: Vec<PasswdUser>,
    }

    pub struct PasswdUser {
        pub name: String,
        pub ssh_authorized_keys: Vec<String>,
        /// A patch replaces the whole list, so no field of an entry may be lost.
        #[serde(flatten)]
        pub others: serde_json::Map<String, serde_json::Value>,
    }

    pub struct HistoryEntry {
        pub state: String,
        pub version: String,
        pub image: String,
    }

    #[derive(CustomResource)]
    #[kube(group = "machineconfiguration.openshift.io", version = "v1", kind = "MachineConfigPool")]
    #[kube(status = "MachineConfigPoolStatus", derive = "Default", derive = "PartialEq")]
    pub struct MachineConfigPoolSpec {
        pub paused: bool,
        pub configuration: Option<Rendered>,
        pub machine_config_selector: Option<LabelSelector>,
        pub node_selector: Option<LabelSelector>,
    }

    pub struct Rendered {
        pub name: String,
    }

    pub struct MachineConfigPoolStatus {
        pub observed_generation: Option<i64>,
        /// Moves only once every node has the spec's.
        pub configuration: Option<Rendered>,
        pub machine_count: i32,
        pub updated_machine_count: i32,
        pub conditions: Vec<Condition>,
    }

    #[derive(CustomResource)]
    #[kube(group = "operator.openshift.io", version = "v1", kind = "Etcd", root = "EtcdOperator", plural = "etcds")]
    #[kube(status = "EtcdOperatorStatus", derive = "Default")]
    pub struct EtcdOperatorSpec {}

    pub struct EtcdOperatorStatus {
        pub latest_available_revision: i64,
        pub node_statuses: Vec<NodeRevision>,
        pub conditions: Vec<Condition>,
    }

    pub struct NodeRevision {
        pub node_name: String,
        pub current_revision: i64,
    }

    #[derive(CustomResource)]
    #[kube(group = "config.openshift.io", version = "v1", kind = "ImageDigestMirrorSet")]
    pub struct ImageDigestMirrorSetSpec {
        pub image_digest_mirrors: Vec<MirrorRule>,
    }

    #[derive(CustomResource)]
    #[kube(group = "config.openshift.io", version = "v1", kind = "ImageTagMirrorSet")]
    pub struct ImageTagMirrorSetSpec {
        pub image_tag_mirrors: Vec<MirrorRule>,
    }

    #[derive(CustomResource)]
    #[kube(group = "operator.openshift.io", version = "v1alpha1", kind = "ImageContentSourcePolicy")]
    pub struct ImageContentSourcePolicySpec {
        pub repository_digest_mirrors: Vec<MirrorRule>,
    }

    pub struct MirrorRule {
        pub source: String,
        pub mirrors: Vec<String>,
        pub mirror_source_policy: String,
    }

    #[derive(CustomResource)]
    #[kube(group = "config.openshift.io", version = "v1", kind = "Image", root = "ImageConfig")]
    pub struct ImageConfigSpec {
        #[serde(rename = "additionalTrustedCA")]
        pub additional_trusted_ca: Option<LocalRef>,
    }

    /// A Machine of OpenShift's own Machine API, which is unrelated to Cluster API.
    #[derive(CustomResource)]
    #[kube(group = "machine.openshift.io", version = "v1beta1", kind = "Machine", root = "OwnMachine", namespaced)]
    #[kube(status = "OwnMachineStatus")]
    pub struct OwnMachineSpec {}

    pub struct OwnMachineStatus {
        pub phase: Option<String>,
    }
}

/// The namespace and name of a cluster's own pull secret.
pub const PULL_SECRET: (&str, &str) = ("openshift-config", "pull-secret");

impl MachineConfig {
    /// The one that has the SSH keys of a role's nodes.
    pub fn name_for_ssh(role: &str) -> String {
        format!("99-{role}-ssh")
    }

    /// One entry may hold several lines.
    pub fn ssh_keys(&self) -> impl Iterator<Item = &str> {
        let core = self.spec.config.passwd.users.iter().filter(|user| user.name == "core");
        core.flat_map(|user| &user.ssh_authorized_keys)
            .flat_map(|entry| entry.lines())
            .filter(|key| !key.trim().is_empty())
    }
}

impl MachineConfigPool {
    pub fn is_for_workers(&self) -> bool {
        !matches!(self.name(), "master" | "arbiter")
    }

    /// True while a node lacks the newest configuration. The condition `Updating` also holds for a node that is
    /// merely down.
    pub fn has_work(&self) -> bool {
        self.spec.configuration != self.status.as_ref().and_then(|status| status.configuration.clone())
    }

    pub fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

impl EtcdOperator {
    /// False while the members are being restarted, one at a time, for a new revision of their pods.
    pub fn is_settled(&self) -> bool {
        self.status.as_ref().is_some_and(|status| {
            let latest = status.latest_available_revision;
            latest > 0 && status.node_statuses.iter().all(|node| node.current_revision == latest)
        })
    }

    pub fn conditions(&self) -> &[Condition] {
        self.status.as_ref().map_or(&[], |status| &status.conditions)
    }
}

impl ClusterVersion {
    pub fn has_console(&self) -> bool {
        let capabilities = self.status.as_ref().and_then(|status| status.capabilities.as_ref());
        capabilities.is_none_or(|it| it.enabled_capabilities.iter().any(|name| name == "Console"))
    }

    pub fn history(&self) -> &[HistoryEntry] {
        self.status.as_ref().map_or(&[], |status| &status.history)
    }

    /// The update that someone has asked for and the cluster has not accepted. It stays in the spec afterwards.
    pub fn outstanding(&self) -> Option<&Update> {
        let (asked, newest) = (self.spec.desired_update.as_ref()?, self.history().first()?);
        let is_taken = match asked.image.as_str() {
            // A request by version for a release that the cluster has had does nothing.
            "" => asked.version.is_empty() || self.history().iter().any(|entry| entry.version == asked.version),
            image => image == newest.image,
        };
        (!is_taken).then_some(asked)
    }

    /// Why the cluster does not accept the outstanding update. It keeps trying.
    pub fn refusal(&self) -> Option<&Condition> {
        let asked = self.outstanding()?;
        let subject = if asked.image.is_empty() { &asked.version } else { &asked.image };
        let refused =
            self.condition("ReleaseAccepted").filter(|it| it.status == "False" && it.message.contains(subject));
        refused.or(self.condition("Invalid").filter(|invalid| invalid.is_true()))
    }

    /// The release that the cluster runs. There is none until the install has completed.
    pub fn running(&self) -> Option<&HistoryEntry> {
        self.status.as_ref()?.history.iter().find(|entry| entry.state == "Completed")
    }

    /// The release that the cluster has accepted and is still applying.
    pub fn applying(&self) -> Option<&HistoryEntry> {
        self.status.as_ref()?.history.first().filter(|entry| entry.state != "Completed")
    }

    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        super::condition(&self.status.as_ref()?.conditions, type_)
    }
}
