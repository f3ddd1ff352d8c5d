//! The checks of static addresses. A host that boots with a wrong one never reports, and can only be reached on site.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use super::network::Networks;
use super::{Problem, Problems, text};
use crate::foreign::assisted::NmStateConfigSpec;

/// In a ConfigMap, which stands in for an NMStateConfig where that CRD is not installed.
pub const CONFIG_MAP_KEY: &str = "nmstateconfig.yaml";
const INTERFACES: &str = "spec.interfaces";
const CONFIG: &str = "spec.config";

/// What one NMStateConfig gives its host.
#[derive(Debug, Default)]
pub struct HostAddresses {
    /// In lower case.
    pub macs: Vec<String>,
    pub addresses: Vec<IpNet>,
    /// It may get further addresses, by DHCP or from a router.
    is_dynamic: bool,
    pub problems: Problems,
}

fn list<'a>(value: Option<&'a Value>, pointer: &str) -> &'a [Value] {
    value.and_then(|value| value.pointer(pointer)?.as_array()).map_or(&[], Vec::as_slice)
}

/// nmstate takes a switch or a number in quotes too.
fn word(value: Option<&Value>) -> String {
    value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_lowercase)).unwrap_or_default()
}

fn address(entry: &Value, family: &str) -> Result<IpNet, String> {
    let (ip, length) = (word(entry.get("ip")), word(entry.get("prefix-length")));
    let parsed = ip.parse::<IpAddr>().ok().filter(|parsed| parsed.is_ipv4() == (family == "ipv4"));
    let parsed = parsed.ok_or_else(|| format!("{ip:?} is no {family} address. Its length goes in prefix-length"))?;
    let network = length.parse().ok().and_then(|length| IpNet::new(parsed, length).ok());
    let network = network.ok_or_else(|| format!("{ip} has no valid prefix-length, such as 24"))?;
    match parsed.is_ipv4() && network.prefix_len() < 31 && [network.network(), network.broadcast()].contains(&parsed) {
        true => Err(format!("{ip} is the first or last address of {}, which no host can have", network.trunc())),
        false => Ok(network),
    }
}

impl HostAddresses {
    fn is_fully_known(&self) -> bool {
        !self.is_dynamic && !self.addresses.is_empty() && self.problems.is_empty()
    }

    pub fn read(spec: &NmStateConfigSpec) -> Self {
        let (mut host, mut names) = (Self::default(), BTreeSet::new());
        if spec.interfaces.is_empty() {
            host.problems.add(INTERFACES, "names no MAC address, by which a host would find this config");
        }
        for interface in &spec.interfaces {
            let (name, mac) = (word(interface.get("name")), word(interface.get("macAddress")));
            if !text::is_mac(&mac) {
                host.problems.add(INTERFACES, format!("{mac:?} is no MAC address such as 52:54:00:12:ab:cd"));
            } else if !names.insert(name.clone()) {
                host.problems.add(INTERFACES, format!("has the name {name} twice"));
            } else {
                host.macs.push(mac);
            }
        }
        if spec.config.as_ref().is_some_and(|config| !config.is_object()) {
            host.problems.add(CONFIG, "must be a mapping with nmstate's fields, such as interfaces");
        }
        let is_on = |ip: &Value, key: &str| matches!(word(ip.get(key)).as_str(), "true" | "yes" | "y" | "on" | "1");
        let interfaces = list(spec.config.as_ref(), "/interfaces").iter();
        for interface in interfaces.filter(|it| !matches!(word(it.get("state")).as_str(), "down" | "absent")) {
            for family in ["ipv4", "ipv6"] {
                let Some(ip) = interface.get(family).filter(|ip| ip.get("enabled").is_none() || is_on(ip, "enabled"))
                else {
                    continue;
                };
                host.is_dynamic |= is_on(ip, "dhcp") || is_on(ip, "autoconf");
                let entries = list(Some(ip), "/address").iter();
                host.addresses.extend(entries.filter_map(|entry| host.problems.keep(CONFIG, address(entry, family))));
            }
        }
        host
    }
}

/// The problems among the NMStateConfigs of one cluster, each with the position of the one that has it.
pub fn compare(hosts: &[(&str, &HostAddresses)], networks: &Networks) -> Vec<(usize, Problem)> {
    let (mut owners, mut found) = (HashMap::new(), Vec::new());
    for (index, (name, host)) in hosts.iter().enumerate() {
        // Each link may have the same link-local address.
        let is_routed = |address: &IpAddr| match address {
            IpAddr::V4(address) => !address.is_link_local(),
            IpAddr::V6(address) => !address.is_unicast_link_local(),
        };
        let addresses = Vec::from_iter(host.addresses.iter().map(IpNet::addr).filter(is_routed));
        let claims = host.macs.iter().map(|mac| (INTERFACES, mac.clone()));
        for (field, claim) in claims.chain(addresses.iter().map(|address| (CONFIG, address.to_string()))) {
            if let Some(other) = owners.insert(claim.clone(), name) {
                let place =
                    if other == name { "here twice".to_owned() } else { format!("in NMStateConfig {other} too") };
                let problem = Problem::new(field, format!("{claim} is {place}"));
                found.push((index, problem.with_fix("Give each host its own")));
            }
        }
        for vip in networks.vips().filter(|vip| addresses.contains(vip)) {
            let problem = Problem::new(CONFIG, format!("{vip} is a VIP of the cluster, which moves from host to host"));
            found.push((index, problem.with_fix("Give the host another address")));
        }
    }
    found
}

/// The installer never starts with a control-plane host that is outside it. Workers may be elsewhere.
pub fn within_machine_network(host: &HostAddresses, networks: &Networks) -> Result<(), Problem> {
    let is_inside =
        networks.machines.iter().any(|network| host.addresses.iter().any(|it| network.contains(&it.addr())));
    match networks.machines.first().filter(|_| host.is_fully_known() && !is_inside) {
        Some(network) => Err(Problem::new(CONFIG, format!("has no address in the machine network {network}"))
            .with_fix("Correct the address, the machine network, or the selector that selects this")),
        None => Ok(()),
    }
}

/// A VIP moves among the hosts, so they must be in its subnet. `hosts` are all that the control plane selects.
pub fn vips_within_reach(hosts: &[&HostAddresses], networks: &Networks) -> Result<(), String> {
    let are_known = !hosts.is_empty() && hosts.iter().all(|it| it.is_fully_known());
    let subnets = BTreeSet::from_iter(hosts.iter().flat_map(|host| &host.addresses).map(IpNet::trunc));
    match networks.vips().find(|vip| are_known && !subnets.iter().any(|subnet| subnet.contains(*vip))) {
        Some(vip) => {
            let subnets = Vec::from_iter(subnets.iter().take(5).map(IpNet::to_string)).join(", ");
            Err(format!("the VIP {vip} is outside the subnets of the hosts' static addresses: {subnets}"))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn host(mac: &str, ipv4: Value) -> HostAddresses {
        let spec =
            json!({"interfaces": [{"name": "eth0", "macAddress": mac}], "config": {"interfaces": [{"ipv4": ipv4}]}});
        HostAddresses::read(&serde_json::from_value(spec).unwrap())
    }

    fn fixed(mac_end: u8, ip: &str, length: Value) -> HostAddresses {
        host(
            &format!("52:54:00:00:00:0{mac_end}"),
            json!({"enabled": true, "address": [{"ip": ip, "prefix-length": length}]}),
        )
    }

    fn with_vip(vip: &str) -> Networks {
        Networks { api_vips: vec![vip.parse().unwrap()], ..Default::default() }
    }

    #[test]
    fn an_invalid_address_is_named() {
        assert_eq!(fixed(1, "192.0.2.1", json!("24")).addresses, ["192.0.2.1/24".parse().unwrap()]);
        for (host, cause) in [
            (fixed(1, "192.0.2.300", json!(24)), "no ipv4 address"),
            (fixed(1, "192.0.2.1/24", json!(24)), "no ipv4 address"),
            (fixed(1, "2001:db8::1", json!(64)), "no ipv4 address"),
            (fixed(1, "192.0.2.1", json!("255.255.255.0")), "no valid prefix-length"),
            (fixed(1, "192.0.2.255", json!(24)), "first or last address"),
            (host("52-54-00-00-00-01", json!({})), "no MAC address"),
        ] {
            assert!(host.problems.to_string().contains(cause), "{host:?}");
        }
    }

    #[test]
    fn hosts_share_no_address_with_each_other_or_a_vip() {
        let hosts = [(1, "192.0.2.1"), (2, "192.0.2.1"), (2, "192.0.2.3"), (4, "192.0.2.9")]
            .map(|(mac, ip)| fixed(mac, ip, json!(24)));
        let named = Vec::from_iter(["a", "b", "c", "d"].into_iter().zip(&hosts));
        let found = compare(&named, &with_vip("192.0.2.9"))
            .into_iter()
            .map(|(at, problem)| format!("{at} {}", problem.message));
        assert_eq!(
            Vec::from_iter(found),
            [
                "1 192.0.2.1 is in NMStateConfig a too",
                "2 52:54:00:00:00:02 is in NMStateConfig b too",
                "3 192.0.2.9 is a VIP of the cluster, which moves from host to host"
            ]
        );
    }

    #[test]
    fn a_vip_is_outside_the_subnet_only_if_all_addresses_are_known() {
        let (fixed, dynamic) = (fixed(1, "192.0.2.1", json!(26)), host("52:54:00:00:00:02", json!({"dhcp": true})));
        assert_eq!(vips_within_reach(&[&fixed], &with_vip("192.0.2.60")), Ok(()));
        assert!(vips_within_reach(&[&fixed], &with_vip("192.0.2.70")).unwrap_err().contains("192.0.2.0/26"));
        assert_eq!(vips_within_reach(&[&fixed, &dynamic], &with_vip("192.0.2.70")), Ok(()));
    }

    #[test]
    fn every_host_may_have_the_same_link_local_address() {
        let hosts = [1, 2].map(|mac| fixed(mac, "169.254.1.2", json!(24)));
        assert_eq!(compare(&Vec::from_iter(["a", "b"].into_iter().zip(&hosts)), &Networks::default()), []);
    }
}
