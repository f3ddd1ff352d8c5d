//! The agent-based installer's install-config.yaml and agent-config.yaml. Neither needs to name a BMC, so a host
//! list of the same site may add those.

use std::collections::BTreeMap;

use openshift_agent_api::control_plane::ExternalPlatform;
use openshift_agent_api::foreign::assisted::NmStateConfigSpec;
use openshift_agent_api::foreign::openshift::MirrorRule;
use openshift_agent_api::formats::pull_secret::Login;
use openshift_agent_api::keys;
use openshift_agent_release::mirrors::CERTIFICATES_KEY;
use serde_json::{Value, json};

use super::{Document, architecture, capabilities, read_networks, role, set_architecture};
use crate::field::text_at;
use crate::generate::settings::{set_mirrors, set_pull_secret};
use crate::site::host_list::{HostList, values};
use crate::site::network::HostNetwork;
use crate::site::{Host, Role, Site};

pub fn is_install_config(document: &Value) -> bool {
    document.get("kind").is_none() && document.get("baseDomain").is_some()
}

/// The installer asks for no kind.
pub fn is_agent_config(document: &Value) -> bool {
    match text_at(document, "kind") {
        "" => document.get("rendezvousIP").is_some() || document.get("hosts").is_some(),
        kind => kind == "AgentConfig",
    }
}

/// Takes the sites that they complete out of `all`.
pub fn read_all(install_configs: Vec<Document>, mut agent_configs: Vec<Document>, all: &mut HostList) -> Vec<Site> {
    let is_one_pair = install_configs.len() == 1 && agent_configs.len() == 1;
    let mut sites = Vec::new();
    for mut install in install_configs {
        let mut site = read_cluster(&mut install);
        let own = agent_configs.iter().position(|it| is_one_pair || text_at(&it.value, "metadata.name") == site.name);
        let mut agent = own.map(|position| agent_configs.remove(position));
        let (mut hosts, mut differences) = (Vec::new(), Vec::new());
        if let Some(agent) = &mut agent {
            ["apiVersion", "kind", "metadata"].into_iter().for_each(|field| agent.pass_over(field));
            site.host_config.additional_ntp_sources = agent.list("additionalNTPSources");
            hosts.extend(agent.entries("hosts").iter().map(|at| agent_host(agent, at)));
        }
        for at in install.entries("platform.baremetal.hosts") {
            let host = platform_host(&mut install, &at);
            differences.extend(join(&mut hosts, host, &mut all.warnings));
        }
        if let Some(listed) = all.sites.remove(&site.name) {
            differences.extend(add_listed(&mut site, &mut hosts, *listed, &mut all.warnings));
        }
        let told = |what| format!("site {}: the files disagree on {what}. Give it in only one", site.name);
        all.mistakes.extend(differences.into_iter().map(told));
        assign_roles(&mut install, hosts, &mut site);
        install.report(&mut site, all);
        agent.into_iter().for_each(|agent| agent.report(&mut site, all));
        sites.push(site);
    }
    let alone = agent_configs
        .iter()
        .map(|it| format!("{} needs its install-config.yaml, with the same metadata.name", it.file));
    all.mistakes.extend(alone);
    sites
}

fn read_cluster(install: &mut Document) -> Site {
    ["apiVersion", "metadata.creationTimestamp", "platform.none"]
        .into_iter()
        .for_each(|field| install.pass_over(field));
    let name = install.require("metadata.name", values::label).unwrap_or_default();
    let mut site = Site { namespace: name.clone(), name, ..Default::default() };
    site.origin.file.clone_from(&install.file);
    let mut vips = |field: &str| {
        let single = install.take(&format!("platform.baremetal.{field}"));
        install.take(&format!("platform.baremetal.{field}s")).unwrap_or(Vec::from_iter(single))
    };
    let config = site.config();
    (config.api_vips, config.ingress_vips) = (vips("apiVIP"), vips("ingressVIP"));
    install.pass_over_if("platform.baremetal.provisioningNetwork", "Disabled");
    config.base_domain = install.require("baseDomain", values::domain).unwrap_or_default();
    config.ssh_authorized_key = install.take::<String>("sshKey").map(|keys| keys.trim().to_owned());
    config.proxy = install.take("proxy");
    config.fips = install.take("fips").filter(|is_on| *is_on);
    config.feature_set = install.take("featureSet");
    config.feature_gates = install.list("featureGates");
    config.cpu_partitioning_mode = install.take("cpuPartitioningMode").filter(|mode| mode != "None");
    config.capabilities = capabilities(install);
    config.external_platform = install.take("platform.external.platformName").map(|name| ExternalPlatform {
        name,
        cloud_controller_manager: install.take("platform.external.cloudControllerManager"),
    });
    let services = install.list("networking.serviceNetwork");
    read_networks(install, "networking", services, &mut site);
    install.take::<String>("pullSecret").inspect(|content| set_pull_secret(&mut site, content));
    read_trust(install, &mut site);
    site
}

fn read_trust(install: &mut Document, site: &mut Site) {
    let rules = ["imageDigestSources", "imageContentSources"].map(|list| install.list::<MirrorRule>(list)).concat();
    let bundle = install.take::<String>("additionalTrustBundle");
    if let Some(policy) = install.take::<String>("additionalTrustBundlePolicy") {
        let overrides = json!({"additionalTrustBundlePolicy": policy});
        site.annotations.insert(keys::INSTALL_CONFIG_OVERRIDE.to_owned(), overrides.to_string());
    }
    if rules.is_empty() {
        site.host_config.additional_trust_bundle = bundle;
        return;
    }
    let set = json!({"apiVersion": "config.openshift.io/v1", "kind": "ImageDigestMirrorSet", "metadata": {"name": "mirrors"}, "spec": {"imageDigestMirrors": rules}});
    let mut files = BTreeMap::from([("mirrors.yaml".to_owned(), set.to_string())]);
    files.extend(bundle.map(|bundle| (CERTIFICATES_KEY.to_owned(), bundle)));
    set_mirrors(site, &files);
}

/// A host, and its role if a file gives one.
type Described = (Host, Option<Role>);

fn agent_host(agent: &mut Document, at: &str) -> Described {
    let field = |key: &str| format!("{at}.{key}");
    let mut cards = Vec::new();
    for card in agent.entries(&field("interfaces")) {
        let name = agent.take::<String>(&format!("{card}.name"));
        cards.extend(agent.require(&format!("{card}.macAddress"), values::mac).map(|mac| (name, mac)));
    }
    let interfaces = cards.iter().map(|(name, mac)| json!({"name": name, "macAddress": mac})).collect();
    let host = Host {
        name: agent.parse(&field("hostname"), values::hostname).unwrap_or_default(),
        disk: agent.take(&field("rootDeviceHints")),
        network: agent
            .take(&field("networkConfig"))
            .map(|config| HostNetwork::Nmstate(NmStateConfigSpec { interfaces, config: Some(config) })),
        macs: cards.into_iter().map(|(_, mac)| mac).collect(),
        ..Default::default()
    };
    (host, agent.parse(&field("role"), role))
}

fn platform_host(install: &mut Document, at: &str) -> Described {
    let field = |key: &str| format!("{at}.{key}");
    let login = install.take(&field("bmc.username")).zip(install.take(&field("bmc.password")));
    let bmc =
        json!({"disableCertificateVerification": install.take::<bool>(&field("bmc.disableCertificateVerification"))});
    let macs = Vec::from_iter(install.require(&field("bootMACAddress"), values::mac));
    // The agent-based installer takes the first interface for the boot card, too.
    let network = install.take::<Value>(&field("networkConfig")).map(|config| NmStateConfigSpec {
        interfaces: vec![json!({"name": config.pointer("/interfaces/0/name"), "macAddress": macs.first()})],
        config: Some(config),
    });
    let host = Host {
        name: install.parse(&field("name"), values::hostname).unwrap_or_default(),
        bmc: install.parse(&field("bmc.address"), values::bmc).unwrap_or_default(),
        login: login.map(|(user, password)| Login { user, password }),
        disk: install.take(&field("rootDeviceHints")),
        more: Some(json!({"spec": {"bmc": bmc, "bootMode": install.take::<String>(&field("bootMode"))}})),
        macs,
        network: network.map(HostNetwork::Nmstate),
        ..Default::default()
    };
    (host, install.parse(&field("role"), role))
}

/// Takes `other` if `own` is empty. True if both have a value, and those differ.
fn fill<T: Default + PartialEq>(own: &mut T, other: T) -> bool {
    if *own == T::default() {
        *own = other;
        return false;
    }
    other != T::default() && *own != other
}

fn differing<const N: usize>(compared: [(bool, &'static str); N]) -> impl Iterator<Item = &'static str> {
    compared.into_iter().filter_map(|(differs, what)| differs.then_some(what))
}

/// Adds a host, or fills in what the one with its MAC address lacks. Returns what the two disagree on.
fn join(hosts: &mut Vec<Described>, (new, role): Described, warnings: &mut Vec<String>) -> Vec<String> {
    let Some((host, own_role)) = hosts.iter_mut().find(|(host, _)| host.macs.iter().any(|mac| new.macs.contains(mac)))
    else {
        hosts.push((new, role));
        return Vec::new();
    };
    // Only `new` says which card boots, or which node group a worker is in.
    host.macs.sort_by_key(|mac| Some(mac) != new.macs.first());
    own_role.take_if(|own| role.as_ref().is_some_and(|role| role.of_node() == own.of_node()));
    if fill(&mut host.name, new.name.clone()) {
        warnings.push(format!("host {} keeps the name {} of the installer's files", new.name, host.name));
    }
    host.login = host.login.take().or(new.login);
    host.more = host.more.take().or(new.more);
    let config = |host: &Option<HostNetwork>| host.as_ref().and_then(|network| network.nmstate().config.clone());
    let has_two_networks = fill(&mut config(&host.network), config(&new.network));
    host.network = host.network.take().or(new.network);
    let compared = [
        (fill(own_role, role), "role"),
        (fill(&mut host.bmc, new.bmc), "BMC"),
        (fill(&mut host.disk, new.disk), "install disk"),
        (has_two_networks, "network"),
    ];
    differing(compared).map(|what| format!("the {what} of host {}", host.name)).collect()
}

fn add_listed(
    site: &mut Site,
    hosts: &mut Vec<Described>,
    mut listed: Site,
    warnings: &mut Vec<String>,
) -> Vec<String> {
    site.labels = std::mem::take(&mut listed.labels);
    site.control_plane.distribution_version = std::mem::take(&mut listed.control_plane.distribution_version);
    site.origin.faulty.extend(listed.origin.faulty.first().map(|_| "site"));
    let (own, other) = (site.config(), std::mem::take(listed.config()));
    let compared = [
        (fill(&mut own.base_domain, other.base_domain), "the base domain"),
        (fill(&mut own.api_vips, other.api_vips), "the API VIPs"),
        (fill(&mut own.ingress_vips, other.ingress_vips), "the ingress VIPs"),
    ];
    let mut differences = Vec::from_iter(differing(compared).map(str::to_owned));
    let has_roles = listed.origin.rows.contains_key("role");
    for host in listed.hosts {
        let role = has_roles.then(|| host.role.clone());
        differences.extend(join(hosts, (Host { row: None, ..host }, role), warnings));
    }
    differences
}

/// As in the installer, hosts without a role first fill up the control plane.
fn assign_roles(install: &mut Document, mut hosts: Vec<Described>, site: &mut Site) {
    let worker = Role::Worker(Role::WORKERS.to_owned());
    for (pool, role, usual) in
        [("controlPlane", Role::ControlPlane, 3), ("arbiter", Role::Arbiter, 0), ("compute.0", worker, 0)]
    {
        install.pass_over(&format!("{pool}.name"));
        install.pass_over_if(&format!("{pool}.hyperthreading"), "Enabled");
        let wanted = install.take(&format!("{pool}.replicas")).unwrap_or(usual);
        let count = |hosts: &[Described]| {
            hosts.iter().filter(|(_, own)| own.as_ref().is_some_and(|own| own.of_node() == role.of_node())).count()
        };
        let missing = usize::saturating_sub(wanted, count(&hosts));
        hosts.iter_mut().filter(|(_, own)| own.is_none()).take(missing).for_each(|(_, own)| *own = Some(role.clone()));
        if count(&hosts) != wanted {
            let problem = format!(
                "is {wanted}, but the files describe {} such hosts. Describe each, in a host list if need be",
                count(&hosts)
            );
            install.mistake(&format!("{pool}.replicas"), &problem);
        }
        install.parse(&format!("{pool}.architecture"), architecture).inspect(|it| set_architecture(site, &role, *it));
    }
    for (host, role) in hosts {
        let title = if host.name.is_empty() { host.macs.join(" ") } else { host.name.clone() };
        if role.is_none() {
            install.mistake("compute.0.replicas", &format!("leaves no room for host {title}"));
        }
        if host.bmc.is_empty() || host.name.is_empty() {
            let fix = format!(
                "Give a host list too, with the columns site, host, bmc and mac, and {} as the site",
                site.name
            );
            install.mistake("platform.baremetal.hosts", &format!("host {title} needs a name and a BMC. {fix}"));
        }
        site.hosts.push(Host { role: role.unwrap_or_default(), ..host });
    }
}
