//! The record of a cluster's install. It is an annotation, because a move or a restore drops status.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::control_plane::OpenshiftAssistedControlPlane;
use crate::formats::version::Architecture;
use crate::keys;
use crate::meta::Meta;
use crate::reason::Reason;
use crate::stored::fingerprint::Fingerprints;

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Phase {
    /// Hosts boot and report to the installer. Nothing is installed, so any edit can take effect.
    #[default]
    #[serde(rename = "Gathering")]
    Discovering,
    /// The installer has been told to start, or is about to be.
    Installing,
    /// Only consent that names the cluster leads out of this.
    Installed,
    Failed,
    /// The Machines and installer objects are being removed, so that the install can begin again.
    Restarting,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InstallRecord {
    format: u32,
    /// Missing until the control-plane provider has made sure that the record is no copy.
    pub owner: Option<Owner>,
    pub phase: Phase,
    /// The number of this try, from 1.
    pub attempt: i32,
    pub release: Option<RecordedRelease>,
    /// Set when the install starts.
    pub start: Option<Start>,
    pub identity: Option<Identity>,
    pub failure: Option<Failure>,
    /// The cluster itself was seen to complete its install, whatever the installer goes on to say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub seen_complete: bool,
    /// The image of the upgrade that we asked the cluster for, to tell it from one that someone else asked for.
    pub requested_upgrade: Option<String>,
    /// It was we who forced that upgrade.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub requested_force: bool,
    /// Under an upgrade policy: the change that has taken its place in a wave.
    pub started_change: Option<StartedChange>,
    /// Names are written here before anything is made, so that a crash leaves no orphan and no duplicate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_machines: Vec<String>,
    /// While restarting: the Machines of the attempt that is given up.
    pub discarded_machines: Option<BTreeSet<String>>,
    /// The UID of the control plane that has looked for a running cluster, and found none in the way. No host boots
    /// for a first install without it. A restore changes the UID, and so calls for another look.
    pub site_checked_by: Option<String>,
    /// The UID of the control plane that has started an install. Its retries need no new consent to erase disks. Those
    /// of a restored one do, because the site may have come up since the backup.
    pub started_by: Option<String>,
    /// They are remembered, or the install would start as soon as the site stopped answering for a moment.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub running_clusters: Vec<RunningCluster>,
    /// The ids under which an attempt that was given up would show among those.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub discarded_cluster_ids: BTreeSet<String>,
    /// `spec.releaseImage`, as the cluster last reached it.
    pub release_image: Option<String>,
    pub mirrors: Option<MirrorRecord>,
    #[serde(flatten)]
    pub credentials: CredentialsRecord,
    /// That of the cluster's [`super::owner_mark::OwnerMark`].
    pub owner_token: Option<String>,
    /// The cluster was last seen with another's mark.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_owned_elsewhere: bool,
    /// Running Nodes whose Machines this management cluster lacks, as after the restore of an outdated backup.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes_of_lost_machines: Vec<String>,
    /// While restarting: what is given up is an installed cluster.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reinstall: bool,
    /// `adopt` has made the spec from the cluster, so the cluster has its settings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_spec_from_cluster: bool,
    #[serde(flatten)]
    pub membership: MembershipRecord,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct StartedChange {
    pub name: String,
    pub since: Timestamp,
}

/// The control plane that a record is about.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Owner {
    pub namespace: String,
    pub name: String,
    /// Renaming a whole file renames the two above as well. A move or a restore changes this, but brings the Machines.
    pub uid: String,
}

impl Owner {
    pub fn of(control_plane: &OpenshiftAssistedControlPlane) -> Self {
        let [namespace, name, uid] =
            [control_plane.namespace(), control_plane.name(), control_plane.uid()].map(str::to_owned);
        Self { namespace, name, uid }
    }
}

/// A cluster that answered where a new one is to be installed.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunningCluster {
    /// Its cluster ID. Where that cannot be read, a value taken from its serving CA.
    pub id: String,
    pub found_by: FoundBy,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FoundBy {
    /// It accepts the kubeconfig in this Secret.
    Kubeconfig { secret: String },
    /// The server at this address has a certificate for this name.
    Certificate { name: String, address: String },
}

/// The parts of a record that no evidence could rebuild. They are kept apart from the control plane too, because
/// `kubectl replace` drops its annotations.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct SavedInstall {
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    pub start: Start,
    pub mirrors: Option<MirrorRecord>,
    #[serde(flatten)]
    pub credentials: CredentialsRecord,
    #[serde(rename = "ownerToken")]
    pub owner_token: Option<String>,
}

/// What the cluster has from us, so that an edit takes away only that.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsRecord {
    /// Its entries are the names of registries.
    pub pull_secret: Option<SentCredentials>,
    /// Its entries are the hashes of keys.
    pub ssh_keys: Option<SentCredentials>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct SentCredentials {
    /// Of the whole value. Another is an edit.
    pub hash: String,
    pub entries: BTreeSet<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MirrorRecord {
    /// There are mirrors, so no host may boot without them.
    pub any: bool,
    /// If they include a management cluster's own: the UID that the control plane had there.
    pub origin: Option<String>,
    /// The hash of those that the cluster has, or is being installed with.
    pub applied: String,
    /// Under an upgrade policy: the hash of those of them that it follows the management cluster in.
    pub followed: Option<String>,
    /// The sources that an edit has given the policy `NeverContactSource` in the cluster.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub blocked_sources: BTreeSet<String>,
}

/// What a change of the control plane's members must remember.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MembershipRecord {
    /// The Nodes of deleted Machines, until each is seen to be gone together with its etcd member.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leaving_nodes: Vec<String>,
    /// The Machines that were added to the installed cluster, until each has a voting etcd member.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub joining_machines: Vec<String>,
    /// The last `spec.replicas` that the cluster could have. It stands in for one that it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<usize>,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "repairs")]
    pub remediations: Vec<RemediationRecord>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemediationRecord {
    pub machine: String,
    pub time: Timestamp,
    pub retry_count: i32,
    /// True until the replacement is named, or is no longer wanted.
    pub is_open: bool,
    pub replacement: Option<String>,
}

/// The release being installed, and afterwards the one that runs.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedRelease {
    /// The reference that was looked up.
    pub reference: String,
    /// The same image, by digest.
    pub image: String,
    pub version: String,
    pub kubernetes_version: String,
    pub architecture: Architecture,
}

/// What the cluster was installed as.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub cluster_name: String,
    pub base_domain: String,
    pub single_node: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_arbiter: bool,
    pub settings: Fingerprints,
    /// In a rebuilt record: the settings of which nothing shows what they were at the install.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unknown: BTreeSet<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Identity {
    /// OpenShift's id for the cluster.
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    /// The installer's id for it.
    #[serde(rename = "installerID")]
    pub installer_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub cause: String,
    /// Set if the cluster may be running after all. It is `spec.installRetries` at the time of the failure,
    /// and only a higher value overrules a cluster that does not answer.
    pub in_doubt_up_to: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    SingleNode,
    TwoNodesWithArbiter,
    /// Three to five control-plane nodes.
    HighlyAvailable,
}

impl InstallRecord {
    pub fn new(phase: Phase) -> Self {
        Self {
            format: FORMAT,
            owner: None,
            phase,
            attempt: 1,
            release: None,
            start: None,
            identity: None,
            failure: None,
            seen_complete: false,
            requested_upgrade: None,
            requested_force: false,
            started_change: None,
            pending_machines: Vec::new(),
            discarded_machines: None,
            site_checked_by: None,
            started_by: None,
            running_clusters: Vec::new(),
            discarded_cluster_ids: BTreeSet::new(),
            release_image: None,
            mirrors: None,
            credentials: CredentialsRecord::default(),
            owner_token: None,
            is_owned_elsewhere: false,
            nodes_of_lost_machines: Vec::new(),
            is_reinstall: false,
            is_spec_from_cluster: false,
            membership: MembershipRecord::default(),
        }
    }

    /// A record that cannot be read is an error: taking it for a missing one could install a cluster twice.
    pub fn of(control_plane: &OpenshiftAssistedControlPlane) -> Result<Option<Self>, String> {
        let Some(text) = control_plane.annotation(keys::INSTALL_RECORD) else { return Ok(None) };
        let cause = match serde_json::from_str::<Self>(text) {
            Ok(record) if record.format == FORMAT => return Ok(Some(record)),
            Ok(record) => format!("it has format {}, and this release reads format {FORMAT}", record.format),
            Err(_) => "it is damaged, or from a later release".to_owned(),
        };
        let (namespace, name, key) = (control_plane.namespace(), control_plane.name(), keys::INSTALL_RECORD);
        Err(format!(
            "the install record of control plane {name} cannot be read: {cause}. Restore that annotation from a backup, \
             or have it rebuilt: kubectl -n {namespace} annotate oacp {name} {key}-"
        ))
    }

    pub fn is_bound_to(&self, control_plane: &OpenshiftAssistedControlPlane) -> bool {
        self.owner == Some(Owner::of(control_plane))
    }

    /// What ClusterVersion's `spec.clusterID` must be before anything is done to a cluster.
    pub fn cluster_id(&self) -> Option<&str> {
        self.identity.as_ref().map(|identity| identity.cluster_id.as_str()).filter(|id| !id.is_empty())
    }

    /// `None` until the install has started. It never changes afterwards.
    pub fn topology(&self) -> Option<Topology> {
        self.start.as_ref().map(|start| match start {
            Start { single_node: true, .. } => Topology::SingleNode,
            Start { has_arbiter: true, .. } => Topology::TwoNodesWithArbiter,
            _ => Topology::HighlyAvailable,
        })
    }

    pub fn has_several_nodes(&self) -> bool {
        self.topology().is_some_and(|topology| topology != Topology::SingleNode)
    }

    pub fn has_checked_site(&self, control_plane: &OpenshiftAssistedControlPlane) -> bool {
        self.site_checked_by.as_deref() == Some(control_plane.uid())
    }

    /// True until this control plane has started an install.
    pub fn is_first_install(&self, control_plane: &OpenshiftAssistedControlPlane) -> bool {
        self.phase != Phase::Installed && self.started_by.as_deref() != Some(control_plane.uid())
    }

    /// Why no Machine may be added or taken away.
    pub fn why_machines_are_frozen(&self) -> Option<(Reason, String)> {
        if self.is_owned_elsewhere {
            let message = "another management cluster has adopted the cluster, so this one only reads. To let go of it, \
             delete the Cluster here, which leaves the site running. To take it back, run clusterctl-openshift adopt";
            return Some((Reason::OwnedElsewhere, message.to_owned()));
        }
        let message = format!(
            "these Nodes run for Machines that this management cluster lacks, as after the restore of an outdated backup: \
         {}. No Machine is added, remediated or removed. Run clusterctl-openshift adopt",
            self.nodes_of_lost_machines.join(", ")
        );
        (!self.nodes_of_lost_machines.is_empty()).then_some((Reason::BackupOutdated, message))
    }

    pub fn to_annotation(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Option<InstallRecord>, String> {
        let mut control_plane = OpenshiftAssistedControlPlane::default();
        control_plane.metadata.annotations = Some([(keys::INSTALL_RECORD.to_owned(), text.to_owned())].into());
        InstallRecord::of(&control_plane)
    }

    #[test]
    fn format_1_is_read_and_written_whole() {
        let stored = serde_json::json!({
            "format": 1, "phase": "Failed", "attempt": 2, "pendingMachines": ["edge-abcde"],
            "release": {"reference": "r:4.20.0-multi", "image": "r@sha256:1", "version": "4.20.0",
                        "kubernetesVersion": "v1.33.5", "architecture": "multi"},
            "start": {"clusterName": "edge", "baseDomain": "example.com", "singleNode": true, "settings": {"a": "b"}},
            "seenComplete": true, "requestedUpgrade": "r@sha256:2",
            "identity": {"clusterID": "c", "installerID": "i"},
            "failure": {"cause": "disk", "inDoubtUpTo": 1},
        });
        let record = read(&stored.to_string()).unwrap().unwrap();
        assert_eq!(serde_json::from_str::<serde_json::Value>(&record.to_annotation()).unwrap(), stored);
    }

    #[test]
    fn the_fields_of_day_2_are_read_and_written_whole() {
        let remediation = serde_json::json!({
            "machine": "a", "time": "2026-01-02T03:04:05Z", "retryCount": 1, "isOpen": false, "replacement": "b",
        });
        let stored = serde_json::json!({
            "format": 1, "phase": "Installed", "attempt": 1,
            "releaseImage": "r:nightly", "leavingNodes": ["n"], "repairs": [remediation],
            "mirrors": {"any": true, "origin": "uid", "applied": "0123456789", "blockedSources": ["q"]},
        });
        let record = read(&stored.to_string()).unwrap().unwrap();
        assert_eq!(serde_json::from_str::<serde_json::Value>(&record.to_annotation()).unwrap(), stored);
    }

    #[test]
    fn the_owner_and_the_running_clusters_are_read_and_written_whole() {
        let stored = serde_json::json!({
            "format": 1, "owner": {"namespace": "site", "name": "edge", "uid": "u"}, "phase": "Gathering", "attempt": 2,
            "siteCheckedBy": "uid", "startedBy": "uid", "discardedClusterIds": ["old"], "identity": {"clusterID": "c"},
            "start": {"clusterName": "e", "baseDomain": "d", "singleNode": true, "settings": {}, "unknown": ["a"]},
            "runningClusters": [
                {"id": "c", "foundBy": {"kubeconfig": {"secret": "own"}}},
                {"id": "ca-1", "foundBy": {"certificate": {"name": "api.e.d", "address": "192.0.2.1:6443"}}},
            ],
        });
        let record = read(&stored.to_string()).unwrap().unwrap();
        assert_eq!(serde_json::from_str::<serde_json::Value>(&record.to_annotation()).unwrap(), stored);
    }

    #[test]
    fn a_damaged_or_newer_record_is_an_error_and_not_a_fresh_start() {
        assert!(read("{").unwrap_err().contains("cannot be read"));
        assert!(read(r#"{"format":2,"phase":"Gathering","attempt":1}"#).unwrap_err().contains("format 2"));
    }
}
