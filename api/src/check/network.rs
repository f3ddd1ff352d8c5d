//! The checks of a cluster's networks and virtual addresses.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{Location, Problem, Problems};
use crate::common::filled;
use crate::control_plane::ClusterConfig;
use crate::foreign::capi::{ClusterNetwork, Ranges};

pub(super) const PODS: Location = Location::ClusterField("spec.clusterNetwork.pods");
pub(super) const SERVICES: Location = Location::ClusterField("spec.clusterNetwork.services");
pub(super) const MACHINES: &str = "spec.config.networking.machineNetwork";
pub(super) const VIPS: Location = Location::Fields(["spec.config.apiVIPs", "spec.config.ingressVIPs"]);
/// Each network is compared with every other.
const MOST_NETWORKS: usize = 100;
const SAME_FAMILIES: &str = "List the same IP families, in the same order, in every network and in the VIPs";

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Networks {
    pub network_type: Option<String>,
    /// Each with the prefix length of a node's share.
    pub pods: Vec<(IpNet, i32)>,
    pub services: Vec<IpNet>,
    pub machines: Vec<IpNet>,
    /// Both lists are empty, or neither is.
    pub api_vips: Vec<IpAddr>,
    pub ingress_vips: Vec<IpAddr>,
}

impl Networks {
    /// With virtual addresses OpenShift runs its own load balancer, as platform baremetal.
    pub fn has_vips(&self) -> bool {
        !self.api_vips.is_empty()
    }

    pub fn vips(&self) -> impl Iterator<Item = &IpAddr> {
        self.api_vips.iter().chain(&self.ingress_vips)
    }

    pub fn pod_networks(&self) -> Vec<IpNet> {
        self.pods.iter().map(|(network, _)| *network).collect()
    }
}

/// `nodes` is the number of nodes that the install starts with.
pub fn check(
    config: &ClusterConfig,
    cluster: Option<&ClusterNetwork>,
    nodes: i32,
    problems: &mut Problems,
) -> Networks {
    let mut own = Problems::default();
    let networking = config.networking.clone().unwrap_or_default();
    let blocks = |ranges: Option<&Ranges>, default: &str| match ranges {
        Some(ranges) if !ranges.cidr_blocks.is_empty() => ranges.cidr_blocks.clone(),
        _ => vec![default.to_owned()],
    };
    let pods = cidrs(PODS, blocks(cluster.and_then(|all| all.pods.as_ref()), "10.128.0.0/14"), &mut own);
    let host_prefix = |network: &IpNet| match network {
        IpNet::V4(_) => networking.host_prefix_ipv4.unwrap_or(23),
        IpNet::V6(_) => networking.host_prefix_ipv6.unwrap_or(64),
    };
    let has_vips = !config.api_vips.is_empty() && !config.ingress_vips.is_empty();
    let mut addresses = |list: &[String]| -> Vec<IpAddr> {
        let parse = |text: &String| text.trim().parse().map_err(|_| format!("{text:?} is no IP address"));
        list.iter().filter(|_| has_vips).filter_map(|text| own.keep(VIPS, parse(text))).collect()
    };
    let networks = Networks {
        api_vips: addresses(&config.api_vips),
        ingress_vips: addresses(&config.ingress_vips),
        network_type: filled(&networking.network_type).map(str::to_owned),
        pods: pods.iter().map(|network| (*network, host_prefix(network))).collect(),
        services: cidrs(SERVICES, blocks(cluster.and_then(|all| all.services.as_ref()), "172.30.0.0/16"), &mut own),
        machines: cidrs(MACHINES.into(), networking.machine_network.iter().map(|entry| entry.cidr.clone()), &mut own),
    };
    compare(&networks, nodes, &mut own);
    problems.0.extend(own.0);
    networks
}

/// `problems` are those of reading the networks.
pub(super) fn compare(networks: &Networks, nodes: i32, problems: &mut Problems) {
    let pods = networks.pod_networks();
    // With an entry missing, these would only add noise.
    if problems.is_empty() {
        check_ranges(networks, &pods, nodes, problems);
        check_vips(networks, &families(&pods), problems);
    }
    check_overlaps(networks, &pods, problems);
}

pub(super) fn overlap(one: &IpNet, other: &IpNet) -> bool {
    one.contains(other) || other.contains(one)
}

pub(super) fn cidrs(field: Location, texts: impl IntoIterator<Item = String>, problems: &mut Problems) -> Vec<IpNet> {
    let texts = Vec::from_iter(texts);
    if texts.len() > MOST_NETWORKS {
        problems.add(field, format!("has {} networks, and the limit is {MOST_NETWORKS}", texts.len()));
        return Vec::new();
    }
    let parse = |text: String| match text.trim().parse::<IpNet>() {
        Ok(network) if network == network.trunc() => Ok(network),
        Ok(network) => Err(format!("{network} is an address within a network. Did you mean {}?", network.trunc())),
        Err(_) => Err(format!("{text:?} is no CIDR such as 10.128.0.0/14")),
    };
    texts.into_iter().filter_map(|text| problems.keep(field.clone(), parse(text))).collect()
}

fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }
}

/// The IP families in order of first appearance. The first is the cluster's primary one.
fn families(networks: &[IpNet]) -> Vec<&'static str> {
    let mut found = Vec::new();
    for family in networks.iter().map(|network| family(network.addr())) {
        if !found.contains(&family) {
            found.push(family);
        }
    }
    found
}

fn differs_from_pods(location: Location, message: String) -> Problem {
    Problem { depends_on_cluster: true, ..Problem::new(location, message).with_fix(SAME_FAMILIES) }
}

fn check_ranges(networks: &Networks, pods: &[IpNet], nodes: i32, problems: &mut Problems) {
    let wanted = families(pods);
    if wanted.len() > 1 && networks.machines.is_empty() {
        problems
            .0
            .push(Problem::new(MACHINES, "a dual-stack cluster needs one for each IP family").with_fix(SAME_FAMILIES));
    }
    for (field, list) in [(SERVICES, &networks.services), (MACHINES.into(), &networks.machines)] {
        if !list.is_empty() && families(list) != wanted {
            let (has, needs) = (families(list).join(" then "), wanted.join(" then "));
            problems.0.push(differs_from_pods(field, format!("is {has}, but the pod network is {needs}")));
        }
    }
    for (network, host_prefix) in &networks.pods {
        let spare_bits = host_prefix.saturating_sub(network.prefix_len().into());
        if spare_bits < 0 || (spare_bits < 31 && 1 << spare_bits < nodes) {
            let advice = format!("Widen it, or raise spec.config.networking.hostPrefix{}", family(network.addr()));
            problems.add(PODS, format!("{network} has no room for {nodes} nodes with a /{host_prefix} each. {advice}"));
        }
    }
}

fn check_overlaps(networks: &Networks, pods: &[IpNet], problems: &mut Problems) {
    let lists = [(PODS, pods), (SERVICES, &networks.services), (MACHINES.into(), &networks.machines)];
    let all: Vec<_> = lists.iter().flat_map(|(field, list)| list.iter().map(move |network| (field, network))).collect();
    for (index, (field, network)) in all.iter().enumerate() {
        if let Some((other_field, other)) = all.iter().take(index).find(|(_, other)| overlap(network, other)) {
            let problem = Problem::new((*field).clone(), format!("{network} overlaps {other} of {other_field}"))
                .with_fix("Give pods, services and hosts ranges that do not overlap");
            problems
                .0
                .push(Problem { depends_on_cluster: matches!(other_field, Location::ClusterField(_)), ..problem });
        }
    }
}

fn check_vips(networks: &Networks, wanted: &[&str], problems: &mut Problems) {
    let [api, ingress] = [&networks.api_vips, &networks.ingress_vips]
        .map(|list| list.iter().map(|address| family(*address)).collect::<Vec<_>>());
    if api != ingress || !wanted.starts_with(&api) {
        let message = format!("must both follow the pod network's IP families: {}", wanted.join(" then "));
        problems.0.push(differs_from_pods(VIPS, message));
    }
    for address in networks.api_vips.iter().filter(|address| networks.ingress_vips.contains(address)) {
        let problem = Problem::new(VIPS, format!("{address} is both an API VIP and an ingress VIP"));
        problems.0.push(problem.with_fix("Give the API and the ingress an address each"));
    }
    for address in networks.vips() {
        if !networks.machines.is_empty() && !networks.machines.iter().any(|network| network.contains(address)) {
            let problem = Problem::new(VIPS, format!("{address} is outside {MACHINES}"));
            problems.0.push(problem.with_fix("Choose a free address in the machine network, or correct that network"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn checked(pods: &[&str], services: &[&str], mut config: Value) -> Result<Networks, String> {
        config["baseDomain"] = "example.com".into();
        let cluster = json!({"pods": {"cidrBlocks": pods}, "services": {"cidrBlocks": services}});
        let (config, cluster) = (serde_json::from_value(config).unwrap(), serde_json::from_value(cluster).unwrap());
        let mut problems = Problems::default();
        let networks = check(&config, Some(&cluster), 3, &mut problems);
        problems.or(networks).map_err(|problems| problems.to_string())
    }

    #[test]
    fn each_family_gets_its_own_host_prefix() {
        let machines = json!({"networking": {"machineNetwork": [{"cidr": "192.0.2.0/24"}, {"cidr": "2001:db8::/64"}]}});
        let networks = checked(&["10.128.0.0/14", "fd01::/48"], &["172.30.0.0/16", "fd02::/112"], machines).unwrap();
        assert_eq!(networks.pods.iter().map(|(_, prefix)| *prefix).collect::<Vec<_>>(), [23, 64]);
    }

    #[test]
    fn mistakes_are_named() {
        let vips = |api, ingress| json!({"apiVIPs": [api], "ingressVIPs": [ingress], "networking": {"machineNetwork": [{"cidr": "192.0.2.0/24"}]}});
        let dual: (&[&str], &[&str]) = (&["10.128.0.0/14", "fd01::/48"], &["172.30.0.0/16", "fd02::/112"]);
        for (result, cause) in [
            (checked(&["nonsense"], &[], json!({})), "\"nonsense\" is no CIDR"),
            (checked(&["10.128.0.0/14"; 101], &[], json!({})), "has 101 networks, and the limit is 100"),
            (checked(&["10.128.0.1/14"], &[], json!({})), "Did you mean 10.128.0.0/14?"),
            (checked(&["10.128.0.0/22"], &[], json!({})), "no room for 3 nodes with a /23"),
            (checked(&["172.16.0.0/12"], &[], json!({})), "172.30.0.0/16 overlaps 172.16.0.0/12"),
            (checked(&["172.16.0.0/12"], &[], vips("192.0.2.1", "nope")), "overlaps"),
            (checked(&["fd01::/48"], &[], json!({})), "is IPv4, but the pod network is IPv6"),
            (checked(dual.0, dual.1, json!({})), "a dual-stack cluster needs one"),
            (checked(&[], &[], vips("192.0.2.1", "192.0.2.1")), "192.0.2.1 is both an API VIP and an ingress VIP"),
            (checked(&[], &[], vips("192.0.2.1", "192.0.3.1")), "192.0.3.1 is outside"),
            (checked(&[], &[], vips("192.0.2.1", "fd00::1")), "must both follow"),
        ] {
            let error = result.unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
