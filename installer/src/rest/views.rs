//! From the installer's replies and our state Secrets to the interface's views.

use std::collections::BTreeSet;
use std::net::IpAddr;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::check::network::Networks;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::admin_kubeconfig_name;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::untrusted::redact::redact;

use super::saved::{ApprovedHost, Credentials, SavedCluster};
use super::{approval, replies};
use crate::cluster::{ClusterView, Stage};
use crate::host::{Assignment, DAY2_HOST, Host, HostState, PENDING_USER_ACTION, addresses};
use crate::states;

/// The credentials that the installer has for a cluster in this state.
pub fn credentials_on_offer(status: &str) -> Credentials {
    match (status, states::stage(status)) {
        ("installed", _) | (_, Stage::Installed) => Credentials::Final,
        (_, Stage::Installing | Stage::Finalizing | Stage::Failed) => Credentials::Early,
        _ => Credentials::None,
    }
}

/// What the state Secret alone tells. Of a cluster that is not installed, that leaves the stage unknown.
pub fn remembered(owner: &impl Meta, saved: &SavedCluster, id: &str, now: Timestamp) -> ClusterView {
    ClusterView {
        title: format!("the installer's cluster {id}"),
        incarnation: id.to_owned(),
        stored: saved.request.clone(),
        // This API starts nothing by itself. A start that fell back counts as held again after a pause.
        held: now >= saved.held_from,
        has_fixed_addresses: true,
        marked_installed: saved.is_installed,
        stage: if saved.is_installed { Stage::Installed } else { Stage::Unknown },
        accepts_hosts: saved.is_installed && saved.is_set_up,
        kubeconfig_secret: (saved.credentials > Credentials::None).then(|| admin_kubeconfig_name(owner.name())),
        installer_id: Some(id.to_owned()),
        is_import: saved.imported_as.is_some(),
        ..Default::default()
    }
}

pub fn cluster(remembered: ClusterView, saved: &SavedCluster, cluster: &replies::Cluster) -> ClusterView {
    let status = cluster.status.as_str();
    let has_unsaved_credentials = !saved.is_installed && saved.credentials < credentials_on_offer(status);
    // No outcome is reported before its credentials are safe: what follows an outcome may delete them.
    let stage = match (states::stage(status), has_unsaved_credentials) {
        (Stage::Installed, true) => Stage::Finalizing,
        (Stage::Failed, true) => Stage::Installing,
        (_, false) if status == "installed" => Stage::Installed,
        (stage, _) => stage,
    };
    ClusterView {
        stage,
        has_unsaved_credentials,
        percent: cluster.progress.total_percentage.clamp(0, 100),
        info: redact(&cluster.status_info),
        ready: status == "ready",
        accepts_hosts: states::accepts_hosts(status) && saved.is_set_up,
        preparation_failure: (cluster.preparation.status == "failed").then(|| redact(&cluster.preparation.reason)),
        failing_validations: states::failing(&cluster.validations_info),
        cluster_id: Some(cluster.openshift_cluster_id.clone()).filter(|id| !id.is_empty()),
        ..remembered
    }
}

pub fn host(host: &replies::Host) -> Host {
    let (cards, assignment) = (&host.inventory.interfaces, approval::assignment(host));
    let (state, is_day2) = (states::host_state(&host.status), host.kind == DAY2_HOST);
    Host {
        id: host.id.clone(),
        discovery: host.infra_env_id.clone(),
        registered: host.created_at,
        is_deleting: false,
        bound: true,
        takes_node_along: false,
        releases_pool: false,
        macs: cards.iter().map(|card| card.mac_address.to_lowercase()).filter(|mac| !mac.is_empty()).collect(),
        addresses: addresses(cards.iter().flat_map(|card| card.ipv4_addresses.iter().chain(&card.ipv6_addresses))),
        is_day2,
        awaits_start: is_day2 && state == HostState::Ready,
        awaits_user: host.status == PENDING_USER_ACTION,
        own_name: host.inventory.hostname.clone(),
        given_name: assignment.as_ref().and_then(|assignment| assignment.name.clone()),
        disks: host.inventory.disks.iter().cloned().map(Into::into).collect(),
        state,
        stage: redact(&host.progress.current_stage),
        info: redact(&host.status_info),
        assignment,
        refusal: None,
        failing_validations: states::failing(&host.validations_info),
    }
}

/// Oldest first.
pub fn hosts<'a>(hosts: impl IntoIterator<Item = &'a replies::Host>) -> Vec<Host> {
    let mut hosts: Vec<_> = hosts.into_iter().map(host).collect();
    hosts.sort_by_key(|host| host.registered);
    hosts
}

pub fn joined_host(approved: &ApprovedHost) -> Host {
    let ApprovedHost { id, name, made_from, .. } = approved.clone();
    Host {
        id,
        bound: true,
        given_name: name.clone(),
        state: HostState::Installed,
        stage: "Done".to_owned(),
        assignment: Some(Assignment { role: approved.role(), name, made_from, ..Default::default() }),
        ..Default::default()
    }
}

/// True if the cluster has other VIPs and can take these. The installer refuses until a host has told its networks.
pub fn vips_are_due(wanted: &Networks, cluster: &replies::Cluster) -> bool {
    let differ = |wanted: &[IpAddr], stored: &[replies::Vip]| {
        BTreeSet::from_iter(wanted.iter().copied()) != stored.iter().filter_map(replies::Vip::address).collect()
    };
    wanted.has_vips()
        && states::stage(&cluster.status) == Stage::Discovering
        && cluster.hosts.iter().any(|host| !host.inventory.interfaces.is_empty())
        && (differ(&wanted.api_vips, &cluster.api_vips) || differ(&wanted.ingress_vips, &cluster.ingress_vips))
}

/// The installer takes every host that it has, and does not know how many are meant.
pub fn has_exactly_its_hosts(saved: &SavedCluster, cluster: &replies::Cluster) -> bool {
    let ready = cluster.hosts.iter().filter(|host| host.status == "known" && approval::has_its_disks(host));
    let roles = Vec::from_iter(ready.filter_map(approval::assignment).map(|assignment| assignment.role));
    let has = |role, wanted: i32| usize::try_from(wanted) == Ok(roles.iter().filter(|it| **it == role).count());
    let settings = &saved.request.settings;
    cluster.status == "ready"
        && roles.len() == cluster.hosts.len()
        && has(NodeRole::Master, settings.control_plane_nodes)
        && has(NodeRole::Arbiter, settings.has_arbiter.into())
        && has(NodeRole::Worker, settings.workers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn reply(status: &str, hosts: &[Value]) -> replies::Cluster {
        serde_json::from_value(json!({"id": "c", "status": status, "hosts": hosts})).unwrap()
    }

    #[test]
    fn an_install_starts_only_with_exactly_the_expected_hosts_approved_and_ready() {
        let mut saved = SavedCluster::default();
        (saved.request.settings.control_plane_nodes, saved.request.settings.workers) = (1, 1);
        let approved = approval::ignition(&Assignment::default());
        let host = |role, status, ignition: &str| json!({"id": "h", "role": role, "status": status, "ignition_config_overrides": ignition});
        let (master, worker) = (host("master", "known", &approved), host("worker", "known", &approved));
        let starts = |status, others: &[&Value]| {
            let hosts: Vec<_> = others.iter().copied().chain([&master]).cloned().collect();
            has_exactly_its_hosts(&saved, &reply(status, &hosts))
        };
        assert!(starts("ready", &[&worker]));
        assert!(!starts("insufficient", &[&worker]));
        let (stranger, unready) = (host("worker", "known", ""), host("worker", "insufficient", &approved));
        for others in [&[][..], &[&master], &[&stranger], &[&unready], &[&worker, &worker], &[&worker, &stranger]] {
            assert!(!starts("ready", others), "{others:?}");
        }
    }

    #[test]
    fn no_install_starts_on_another_disk_than_the_one_that_was_approved() {
        let mut saved = SavedCluster::default();
        saved.request.settings.workers = 1;
        let approved = approval::ignition(&Assignment { disk: Some("sdb".to_owned()), ..Default::default() });
        for (disk, starts) in [("sdb", true), ("sda", false)] {
            let host = json!({"id": "h", "status": "known", "installation_disk_id": disk, "ignition_config_overrides": approved});
            assert_eq!(has_exactly_its_hosts(&saved, &reply("ready", &[host])), starts, "{disk}");
        }
    }

    #[test]
    fn no_install_starts_that_would_zero_a_disk_that_is_to_be_kept() {
        let mut saved = SavedCluster::default();
        saved.request.settings.workers = 1;
        let approved = approval::ignition(&Assignment { kept_disks: vec!["sdb".to_owned()], ..Default::default() });
        for (skipped, starts) in [("sdc,sdb", true), ("sdc", false), ("", false)] {
            let host = json!({"id": "h", "status": "known", "skip_formatting_disks": skipped, "ignition_config_overrides": approved});
            assert_eq!(has_exactly_its_hosts(&saved, &reply("ready", &[host])), starts, "{skipped}");
        }
    }

    #[test]
    fn other_vips_are_due_from_the_first_inventory_until_the_start() {
        let wanted =
            serde_json::from_value(json!({"apiVips": ["2001:db8::1"], "ingressVips": ["2001:db8::2"]})).unwrap();
        let reported = r#"{"interfaces": [{}]}"#;
        for (status, inventory, ingress, is_due) in [
            ("ready", reported, "2001:db8::3", true),
            ("ready", reported, "2001:db8:0::2", false),
            ("insufficient", "", "2001:db8::3", false),
            ("installing", reported, "2001:db8::3", false),
        ] {
            let cluster = json!({
                "id": "c", "status": status, "hosts": [{"id": "h", "status": "known", "inventory": inventory}],
                "api_vips": [{"ip": "2001:db8::1"}], "ingress_vips": [{"ip": ingress}],
            });
            assert_eq!(vips_are_due(&wanted, &serde_json::from_value(cluster).unwrap()), is_due, "{status} {ingress}");
        }
    }

    #[test]
    fn an_outcome_is_reported_only_once_its_credentials_are_saved() {
        for (status, credentials, stage, is_due) in [
            ("preparing-for-installation", Credentials::None, Stage::Preparing, false),
            ("installing", Credentials::None, Stage::Installing, true),
            ("error", Credentials::None, Stage::Installing, true),
            ("error", Credentials::Early, Stage::Failed, false),
            ("installed", Credentials::Early, Stage::Finalizing, true),
            ("adding-hosts", Credentials::Early, Stage::Finalizing, true),
            ("installed", Credentials::Final, Stage::Installed, false),
        ] {
            let saved = SavedCluster { credentials, ..Default::default() };
            let view = cluster(ClusterView::default(), &saved, &reply(status, &[]));
            assert_eq!((view.stage, view.has_unsaved_credentials), (stage, is_due), "{status} {credentials:?}");
        }
    }
}
