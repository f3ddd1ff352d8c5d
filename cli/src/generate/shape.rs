//! What follows from a site's hosts, and the mistakes that only the whole site shows.

use std::net::IpAddr;

use ipnet::IpNet;
use openshift_agent_api::control_plane::MachineNetwork;
use openshift_agent_api::foreign::assisted::NmStateConfigSpec;
use openshift_agent_api::foreign::capi::{ClusterNetwork, Ranges};
use serde_json::json;

use super::settings::Common;
use crate::field::{items_at, text_at};
use crate::site::network::HostNetwork;
use crate::site::{Host, Role, Site};

/// The networks of a host's static addresses.
fn networks(host: &Host) -> Vec<IpNet> {
    let config = match &host.network {
        Some(HostNetwork::Listed(network, _)) => return network.addresses.iter().map(IpNet::trunc).collect(),
        Some(HostNetwork::Nmstate(spec)) => spec.config.iter(),
        None => return Vec::new(),
    };
    let interfaces = config.flat_map(|config| items_at(config, "interfaces"));
    let addresses = interfaces.flat_map(|it| items_at(it, "ipv4.address").iter().chain(items_at(it, "ipv6.address")));
    let network = |address: &serde_json::Value| {
        let prefix = address.get("prefix-length")?.as_u64()?.try_into().ok()?;
        Some(IpNet::new(text_at(address, "ip").parse().ok()?, prefix).ok()?.trunc())
    };
    addresses.filter_map(network).collect()
}

/// A row alone does not say that its site has IPv6, so an interface without an address starts with IPv4's DHCP.
fn use_ipv6_dhcp(network: &mut NmStateConfigSpec, keeps_ipv4: bool) {
    let top = network.config.as_mut().and_then(|it| it.get_mut("interfaces")?.as_array_mut()?.last_mut());
    if let Some(top) = top.filter(|top| top.pointer("/ipv4/dhcp") == Some(&json!(true))) {
        let ipv6 = json!({"enabled": true, "dhcp": true, "autoconf": true});
        json_patch::merge(top, &json!({"ipv4": {"enabled": keeps_ipv4, "dhcp": keeps_ipv4}, "ipv6": ipv6}));
    }
}

/// Only the control plane's addresses count, so that a new worker changes nothing of the cluster.
pub fn complete(site: &mut Site) {
    site.hosts.sort_by(|one, other| one.name.cmp(&other.name));
    if site.origin.rows.is_empty() {
        return;
    }
    let own = site.hosts.iter().find(|host| host.role == Role::ControlPlane).map(networks).unwrap_or_default();
    let config = site.config();
    // OpenShift takes the IPv4 entry of each list first.
    [&mut config.api_vips, &mut config.ingress_vips]
        .into_iter()
        .for_each(|vips| vips.sort_by_key(|vip| vip.contains(':')));
    let addresses =
        Vec::from_iter(own.iter().map(IpNet::addr).chain(config.api_vips.iter().filter_map(|vip| vip.parse().ok())));
    let has_ipv6 = addresses.iter().any(IpAddr::is_ipv6);
    let has_ipv4 = !has_ipv6 || addresses.iter().any(IpAddr::is_ipv4);
    if has_ipv4 && has_ipv6 {
        let first = [IpAddr::is_ipv4, IpAddr::is_ipv6].map(|is_of| own.iter().find(|network| is_of(&network.addr())));
        config.networking.get_or_insert_default().machine_network =
            first.into_iter().flatten().map(|network| MachineNetwork { cidr: network.to_string() }).collect();
    }
    if has_ipv6 {
        let networks = site.hosts.iter_mut().filter_map(|host| host.network.as_mut());
        networks.for_each(|network| network.edit(|nmstate| use_ipv6_dhcp(nmstate, has_ipv4)));
    }
    let ranges = |ipv4: &str, ipv6: &str| {
        let both = [has_ipv4.then(|| ipv4.to_owned()), has_ipv6.then(|| ipv6.to_owned())];
        Some(Ranges { cidr_blocks: both.into_iter().flatten().collect() })
    };
    site.network = Some(ClusterNetwork {
        pods: ranges("10.128.0.0/14", "fd01::/48"),
        services: ranges("172.30.0.0/16", "fd02::/112"),
    });
}

fn counts(site: &Site) -> Result<(), String> {
    match (site.count(&Role::ControlPlane), site.count(&Role::Arbiter)) {
        (1 | 3..=5, 0) | (2, 1) => Ok(()),
        (nodes, arbiters) => Err(format!(
            "site {} has {nodes} control-plane hosts and {arbiters} arbiters. It needs 1, 3, 4 or 5 and no arbiter, or 2 and one",
            site.name
        )),
    }
}

/// Notes the columns that have one.
pub fn mistakes(site: &mut Site, common: &Common, may_show_secrets: bool) -> Vec<String> {
    let (name, config, origin) = (&site.name, site.control_plane.config.clone().unwrap_or_default(), &site.origin);
    let mut found = Vec::new();
    let mut add = |is_so: bool, column: &'static str, row, problem: String| {
        let is_explained = origin.faulty.contains(column) || origin.faulty.contains("site");
        found.extend((is_so && !is_explained).then_some((column, row, problem)));
    };
    let is_reserved =
        site.namespace == "default" || ["kube-", "openshift"].iter().any(|start| site.namespace.starts_with(start));
    add(
        is_reserved,
        "site",
        None,
        format!("the namespace {} would be the management cluster's own. Rename the site", site.namespace),
    );
    add(
        config.base_domain.is_empty(),
        "base_domain",
        None,
        format!("site {name} has no base domain. Give one, or pass --base-domain"),
    );
    let version = format!("site {name} has no version. Give one, or pass --openshift-version");
    add(site.control_plane.distribution_version.is_empty(), "version", None, version);
    counts(site).unwrap_or_else(|problem| add(true, "role", None, problem));
    for (column, own, other) in
        [("api_vip", &config.api_vips, &config.ingress_vips), ("ingress_vip", &config.ingress_vips, &config.api_vips)]
    {
        add(
            own.is_empty() && !other.is_empty(),
            column,
            None,
            format!("site {name} needs both an API VIP and an ingress VIP, or neither"),
        );
    }
    for host in site.hosts.iter().filter(|host| host.row.is_some() && host.macs.len() > 1) {
        add(
            common.settings.bond.is_none(),
            "mac",
            host.row,
            "has several addresses. Keep that of the card to use, or pass --bond".to_owned(),
        );
    }
    let mut proxies = config.proxy.iter().flat_map(|proxy| proxy.http_proxy.iter().chain(&proxy.https_proxy));
    let has_login = proxies.any(|url| url.contains('@')) || site.hosts.iter().any(|host| host.bmc.contains('@'));
    let leak = format!(
        "a proxy or a BMC address of site {name} has a login in it, which would go to Git. Take it out, or print the site with --show-secrets"
    );
    add(has_login && !may_show_secrets, "bmc", None, leak);
    site.origin.faulty.extend(found.iter().map(|(column, ..)| *column));
    let told = |(column, row, problem)| {
        format!("{}: {problem}", site.origin.place(column, row).unwrap_or(site.origin.file.clone()))
    };
    found.into_iter().map(told).collect()
}

pub fn warning(site: &Site) -> Option<String> {
    let has_no_vips = site.control_plane.config.as_ref().is_none_or(|config| config.api_vips.is_empty());
    (has_no_vips && site.count(&Role::ControlPlane) > 1 && site.origin.faulty.is_empty()).then(|| {
        format!("{}: site {} has no VIPs, so it needs a load balancer of your own", site.origin.file, site.name)
    })
}
