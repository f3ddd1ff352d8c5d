//! What a cluster was installed as. A record that is rebuilt never takes the present spec's word for that.

use std::collections::BTreeSet;
use std::net::IpAddr;

use openshift_agent_api::check::arbiter;
use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::text;
use openshift_agent_api::common::filled;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::{InstallRecord, SavedInstall, Start};
use serde_json::{Map, Value, json};

use crate::context::spec::{CLUSTER_NETWORK, install_fingerprints};
use crate::context::{Context, kubeconfigs};

/// For an install that starts now, with the spec as it is.
pub fn from_spec(cx: Context) -> Start {
    let spec = &cx.control_plane.spec;
    let config = spec.config.clone().unwrap_or_default();
    Start {
        cluster_name: filled(&config.cluster_name).unwrap_or(cx.cluster.name()).to_owned(),
        base_domain: config.base_domain.clone(),
        single_node: spec.replicas == Some(1),
        has_arbiter: spec.arbiter.is_some(),
        settings: install_fingerprints(cx.seen, cx.cluster),
        unknown: BTreeSet::new(),
    }
}

/// For a record that was lost, that an old copy has replaced, or that the Go provider never wrote.
pub fn rebuild(cx: Context, record: &mut InstallRecord) {
    let is_own = |saved: &SavedInstall| record.cluster_id().is_none_or(|id| id == saved.cluster_id);
    if let Some(saved) = kubeconfigs::saved_install(cx.seen).filter(is_own) {
        record.start = Some(saved.start);
        record.mirrors = saved.mirrors;
        record.credentials = saved.credentials;
        record.owner_token = record.owner_token.take().or(saved.owner_token);
        return;
    }
    let mut start = from_spec(cx);
    if !std::mem::take(&mut record.is_spec_from_cluster) {
        start.unknown = start.settings.names().map(str::to_owned).collect();
    }
    match cx.seen.installer.view().filter(|view| !view.is_import) {
        Some(view) => correct_by_installer(cx, &mut start, &view.stored.settings),
        None if cx.seen.machines.is_empty() => {}
        None => {
            let booted = |role| cx.seen.machines_of(role).filter(|it| it.machine.has_bootstrap_data()).count();
            let (masters, arbiters) = (booted(NodeRole::Master), booted(NodeRole::Arbiter));
            start.single_node = masters + arbiters == 1;
            // An arbiter that is being replaced may have no Machine.
            start.has_arbiter = arbiters > 0 || (start.has_arbiter && masters == 2);
        }
    }
    record.start = Some(start);
}

fn correct_by_installer(cx: Context, start: &mut Start, installed: &ClusterSettings) {
    for (name, is_same, value) in copied_settings(cx, start, installed) {
        start.unknown.remove(name);
        if !is_same {
            start.settings = std::mem::take(&mut start.settings).replace(name, &value);
        }
    }
    for name in cx.spec.settings.iter().flat_map(|asked| confirmed_settings(asked, installed)) {
        start.unknown.remove(name);
    }
    start.cluster_name.clone_from(&installed.name);
    start.base_domain.clone_from(&installed.base_domain);
    start.single_node = installed.control_plane_nodes == 1;
    start.has_arbiter = installed.has_arbiter;
}

/// The settings that the installer has as they were given: whether the spec still agrees, and the installer's value.
fn copied_settings(cx: Context, start: &Start, installed: &ClusterSettings) -> [(&'static str, bool, Value); 8] {
    let asked = cx.control_plane.spec.config.clone().unwrap_or_default();
    let vips = |name, asked: &[String], installed: &[IpAddr]| {
        let is_same = asked.iter().map(|vip| vip.parse().ok()).eq(installed.iter().copied().map(Some));
        (name, is_same, json!(installed))
    };
    let own_name = Some(&installed.name).filter(|name| *name != cx.cluster.name());
    let has_same_keys = text::ssh_keys(&asked.ssh_authorized_key) == text::ssh_keys(&installed.ssh_keys);
    let is_schedulable = installed.masters_schedulable;
    [
        ("spec.config.baseDomain", asked.base_domain == installed.base_domain, json!(installed.base_domain)),
        ("spec.config.clusterName", start.cluster_name == installed.name, json!(own_name)),
        vips("spec.config.apiVIPs", &asked.api_vips, &installed.networks.api_vips),
        vips("spec.config.ingressVIPs", &asked.ingress_vips, &installed.networks.ingress_vips),
        ("spec.config.sshAuthorizedKey", has_same_keys, json!(installed.ssh_keys)),
        ("spec.config.proxy", text::proxy(&asked.proxy) == text::proxy(&installed.proxy), json!(installed.proxy)),
        (
            "spec.config.diskEncryption",
            arbiter::disk_encryption(&cx.control_plane.spec) == installed.disk_encryption,
            json!(installed.disk_encryption),
        ),
        (
            "spec.config.mastersSchedulable",
            asked.masters_schedulable.unwrap_or_default() == is_schedulable,
            json!(is_schedulable),
        ),
    ]
}

/// Of the settings that the installer has only in another form, those whose present values come to the same.
fn confirmed_settings(asked: &ClusterSettings, installed: &ClusterSettings) -> Vec<&'static str> {
    let overrides = |settings: &ClusterSettings| -> Map<String, Value> {
        settings.install_config.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    };
    let (ours, theirs) = (overrides(asked), overrides(installed));
    let has_same = |key: &str| ours.get(key) == theirs.get(key);
    let pods = |settings: &ClusterSettings| Vec::from_iter(settings.networks.pods.iter().map(|(network, _)| *network));
    let (now, then) = (&asked.networks, &installed.networks);
    let has_same_networking =
        (&now.network_type, &now.machines, &now.pods) == (&then.network_type, &then.machines, &then.pods);
    let settings = [
        (CLUSTER_NETWORK, pods(asked) == pods(installed) && now.services == then.services),
        ("spec.config.networking", has_same_networking),
        ("spec.config.externalPlatform", asked.external_platform == installed.external_platform),
        ("spec.config.capabilities", has_same("capabilities")),
        ("spec.config.fips", has_same("fips")),
        ("spec.config.cpuPartitioningMode", has_same("cpuPartitioningMode")),
        ("spec.config.featureSet", has_same("featureSet")),
        ("spec.config.featureGates", has_same("featureGates")),
        (keys::INSTALL_CONFIG_OVERRIDE, ours == theirs),
    ];
    settings.into_iter().filter(|(_, is_same)| *is_same).map(|(name, _)| name).collect()
}
