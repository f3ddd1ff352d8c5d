//! A cluster as the installer has it, and what can be asked of the installer about one.

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::stored::record::Identity;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Presence {
    #[default]
    Absent,
    /// Some of its objects exist. [`ClusterChange::Create`] adds the rest.
    Partial,
    /// It is being removed. The text names the object that is still there.
    Deleting(String),
    /// Its name is taken by an object that is not ours, which the text names.
    Conflict(String),
    Present(Box<ClusterView>),
}

impl Presence {
    pub fn view(&self) -> Option<&ClusterView> {
        match self {
            Self::Present(view) => Some(view),
            _ => None,
        }
    }

    pub fn has_our_objects(&self) -> bool {
        !matches!(self, Self::Absent | Self::Conflict(_))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    /// The installer has not taken the cluster up, or cannot say. This can happen at any time.
    #[default]
    Unknown,
    Discovering,
    Preparing,
    Installing,
    Finalizing,
    Installed,
    Failed,
}

impl Stage {
    pub fn has_started(self) -> bool {
        !matches!(self, Self::Unknown | Self::Discovering)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterView {
    /// What to call it in a message.
    pub title: String,
    /// Changes when the cluster is made again, which voids all bootstrap data.
    pub incarnation: String,
    pub stored: ClusterRequest,
    /// The Secret or the ConfigMaps of `stored` have contents that only [`ClusterChange::Update`] passes on.
    pub is_outdated: bool,
    /// No update can change its hosts' networks or give it VIPs. Its VIPs can move only if it names no such network.
    pub has_fixed_addresses: bool,
    /// It has credentials that only [`ClusterChange::SaveCredentials`] puts in their Secrets.
    pub has_unsaved_credentials: bool,
    /// The install does not start while it is held.
    pub held: bool,
    /// It would come back as an installed cluster if the installer lost its database.
    pub marked_installed: bool,
    pub stage: Stage,
    pub percent: i32,
    pub info: String,
    /// True once the cluster's own validations and all of its hosts' pass.
    pub ready: bool,
    /// In any other state a host that registers is turned away, and never asks again.
    pub accepts_hosts: bool,
    /// Why the installer rejects what it was given.
    pub refusal: Option<String>,
    pub preparation_failure: Option<String>,
    pub failing_validations: Vec<String>,
    /// OpenShift's ID for the cluster, from when its install is prepared.
    pub cluster_id: Option<String>,
    pub installer_id: Option<String>,
    /// It was installed elsewhere, so `stored` is only what the installer was told afterwards.
    pub is_import: bool,
    /// It appears long before the API answers, and a failed install has one too.
    pub kubeconfig_secret: Option<String>,
    pub password_secret: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterRequest {
    pub settings: ClusterSettings,
    /// In a view it is empty if the installer has lost it.
    pub release_image: String,
    pub pull_secret: String,
    /// The ConfigMaps with install manifests.
    pub manifests: Vec<String>,
}

impl ClusterView {
    /// True if no update turns this cluster into the one that is asked for.
    pub fn cannot_become(&self, request: &ClusterRequest) -> bool {
        let (new, old) = (&request.settings.networks, &self.stored.settings.networks);
        let has_same_vips = (&new.api_vips, &new.ingress_vips) == (&old.api_vips, &old.ingress_vips);
        let vips_can_move = old.has_vips() && old.machines.is_empty();
        let fits = new.machines == old.machines && (has_same_vips || vips_can_move);
        request.needs_new_cluster(&self.stored) || (self.has_fixed_addresses && !fits)
    }
}

impl ClusterRequest {
    /// True if the installer cannot get from `stored` to this by an update.
    pub fn needs_new_cluster(&self, stored: &Self) -> bool {
        let (new, old) = (&self.settings, &stored.settings);
        // The installer keeps these once it has had them, even if they are taken out of the spec.
        let drops_a_setting = (old.networks.has_vips() && !new.networks.has_vips())
            || (!old.networks.machines.is_empty() && new.networks.machines.is_empty())
            || (old.disk_encryption.is_some() && new.disk_encryption.is_none());
        drops_a_setting
            || new.external_platform != old.external_platform
            || self.release_image != stored.release_image
            || new.has_arbiter != old.has_arbiter
|| (new.control_plane_nodes == 1) != (old.control_plane_nodes == 1)
            // Where Hive runs, its webhook freezes these two.
            || (&new.name, &new.base_domain) != (&old.name, &old.base_domain)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ClusterChange {
    /// Makes whatever is missing of a cluster that is yet to be installed. It starts out held.
    Create(ClusterRequest),
    /// Makes whatever is missing of a cluster that is already installed, so that hosts can be added to it.
    Import(ClusterRequest, Identity),
    Update(ClusterRequest),
    /// Gives the installer the release image again.
    RestoreRelease(String),
    Hold,
    Start,
    SaveCredentials,
    MarkInstalled,
    /// Takes the next step of removing the cluster. No host is wiped or powered off.
    Remove,
    /// The same, but whatever another control plane could share stays with the installer.
    Forget,
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn with_fixed_addresses_only_vips_outside_a_named_network_can_move() {
        let request = |(vips, machines): (&[&str], &[&str])| {
            let networks = json!({"apiVips": vips, "machines": machines});
            serde_json::from_value::<ClusterRequest>(json!({"settings": {"networks": networks}})).unwrap()
        };
        let (first, second, named): (&[_], &[_], &[_]) = (&["192.0.2.1"], &["192.0.2.2"], &["192.0.2.0/24"]);
        for (old, new, is_refused) in [
            ((first, &[][..]), (second, &[][..]), false),
            ((first, named), (first, named), false),
            ((first, named), (second, named), true),
            ((first, &[]), (first, named), true),
            ((&[], &[]), (first, &[]), true),
        ] {
            for has_fixed_addresses in [false, true] {
                let view = ClusterView { stored: request(old), has_fixed_addresses, ..Default::default() };
                assert_eq!(view.cannot_become(&request(new)), is_refused && has_fixed_addresses, "{old:?} {new:?}");
            }
        }
    }
}
