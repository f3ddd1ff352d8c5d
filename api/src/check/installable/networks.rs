//! The rules for the sizes and places of a cluster's networks.

use ipnet::IpNet;

use super::Verdict;
use crate::check::cluster::ClusterSettings;
use crate::check::network::{MACHINES, Networks, PODS, SERVICES, VIPS, overlap};
use crate::check::{Location, Problem, Problems};
use crate::formats::version::Version;

const NETWORK_TYPE: &str = "spec.config.networking.networkType";

pub struct Install<'a> {
    pub settings: &'a ClusterSettings,
    pub version: &'a Version,
    pub manifests: &'a [&'a str],
}

fn host_bits(network: &IpNet) -> u8 {
    network.max_prefix_len() - network.prefix_len()
}

fn lists(networks: &Networks) -> [(Location, Vec<IpNet>); 3] {
    [
        (PODS, networks.pod_networks()),
        (SERVICES, networks.services.clone()),
        (MACHINES.into(), networks.machines.clone()),
    ]
}

fn is_usable(location: &Location, network: &IpNet) -> Result<(), String> {
    const MOST_SERVICE_BITS: u8 = 20;
    if network.addr().is_unspecified() {
        return Err(format!("{network} starts at the unspecified address"));
    }
    let prefix = network.max_prefix_len() - MOST_SERVICE_BITS;
    match *location == SERVICES && host_bits(network) > MOST_SERVICE_BITS {
        true => Err(format!("{network} is too large: Kubernetes takes at most a /{prefix}")),
        false => Ok(()),
    }
}

impl Install<'_> {
    pub fn nodes(&self) -> i32 {
        self.settings.hosts()
    }

    /// The spec's networks, which also have to pass the installer's own rules.
    pub fn check_own(&self, verdict: &mut Verdict) {
        let networks = &self.settings.networks;
        for (location, list) in lists(networks) {
            list.iter().for_each(|it| _ = verdict.warnings.keep(location.clone(), self.minimum_size(&location, it)));
        }
        check_count(MACHINES.into(), &networks.machines, networks, &mut verdict.refusals);
        self.check(networks, verdict);
        check_network_type(networks, verdict);
    }

    pub fn check(&self, networks: &Networks, verdict: &mut Verdict) {
        for (location, list) in &lists(networks) {
            for network in list {
                verdict.refusals.keep(location.clone(), is_usable(location, network));
                self.check_reserved(location, network, networks, verdict);
            }
        }
        check_count(SERVICES, &networks.services, networks, &mut verdict.refusals);
        if is_dual_stack(networks) {
            check_count(PODS, &networks.pod_networks(), networks, &mut verdict.refusals);
        }
        check_host_prefixes(networks, &mut verdict.refusals);
        for vip in networks.vips().filter(|vip| vip.is_ipv4()) {
            if let Some(network) = networks.machines.iter().find(|network| network.broadcast() == *vip) {
                let problem = Problem::new(VIPS, format!("{vip} is the broadcast address of {network}"));
                verdict.refusals.push(problem.with_fix("Choose a free address in the machine network"));
            }
        }
        if networks.network_type.as_deref() == Some("Kuryr") {
            verdict.refusals.add(NETWORK_TYPE, "Kuryr is for OpenStack, and ended with OpenShift 4.14");
        }
    }

    /// The installer applies this only to an edit.
    fn minimum_size(&self, location: &Location, network: &IpNet) -> Result<(), String> {
        let least = match location {
            _ if [SERVICES, PODS].contains(location) => 7,
            _ if self.settings.control_plane_nodes == 1 => 1,
            _ => 4,
        };
        let prefix = network.max_prefix_len() - least;
        match host_bits(network) < least {
            true => {
                Err(format!("{network} is too small for an edit, for which the installer needs a /{prefix} or larger"))
            }
            false => Ok(()),
        }
    }

    /// OVN-Kubernetes keeps some ranges for itself, unless a manifest for its operator moves them.
    fn check_reserved(&self, location: &Location, network: &IpNet, networks: &Networks, verdict: &mut Verdict) {
        let masquerade = match self.version.at_least(4, 17) {
            true => ["169.254.0.0/17", "fd69::/112"],
            false => ["169.254.169.0/29", "fd69::/125"],
        };
        let reserved = [
            ("join", ["100.64.0.0/16", "fd98::/64"], "internalJoinSubnet"),
            ("transit", ["100.88.0.0/16", "fd97::/64"], "internalTransitSwitchSubnet"),
            ("masquerade", masquerade, "internalMasqueradeSubnet"),
        ];
        let is_ovn = networks.network_type.as_deref().is_none_or(|name| name == "OVNKubernetes");
        for (name, ranges, field) in reserved.into_iter().filter(|_| is_ovn) {
            let mut ranges = ranges.into_iter().filter_map(|range| range.parse::<IpNet>().ok());
            let Some(range) = ranges.find(|range| overlap(range, network)) else { continue };
            let older_field = format!("v{}InternalSubnet", if range.addr().is_ipv4() { 4 } else { 6 });
            let moves_it = |file: &&str| file.contains(field) || (name == "join" && file.contains(&older_field));
            if !self.manifests.iter().any(moves_it) {
                let message = format!(
                    "{network} overlaps {range}, the {name} subnet of OVN-Kubernetes, and no manifest sets {field}"
                );
                let fix = "Choose another range, or move that subnet with an install manifest for the Network cluster";
                verdict.refusals.push(Problem::new(location.clone(), message).with_fix(fix));
            }
        }
    }
}

/// A newer installer may know more of them, but none in another spelling.
fn check_network_type(networks: &Networks, verdict: &mut Verdict) {
    const KNOWN: [&str; 6] = ["OVNKubernetes", "OpenShiftSDN", "CiscoACI", "Cilium", "Calico", "None"];
    let Some(name) = networks.network_type.as_deref().filter(|name| !KNOWN.contains(name) && *name != "Kuryr") else {
        return;
    };
    match KNOWN.into_iter().find(|known| known.eq_ignore_ascii_case(name)) {
        Some(meant) => verdict.refusals.add(NETWORK_TYPE, format!("the installer refuses {name}. Write {meant}")),
        None => verdict.warnings.add(NETWORK_TYPE, format!("the installer knows only {}", KNOWN.join(", "))),
    }
}

fn check_host_prefixes(networks: &Networks, refusals: &mut Problems) {
    let is_openshifts =
        networks.network_type.as_deref().is_none_or(|it| matches!(it, "OVNKubernetes" | "OpenShiftSDN"));
    for (_, prefix) in
        networks.pods.iter().filter(|(network, prefix)| is_openshifts && network.addr().is_ipv6() && *prefix != 64)
    {
        refusals.add("spec.config.networking.hostPrefixIPv6", format!("is {prefix}, and OpenShift takes only 64"));
    }
}

fn is_dual_stack(networks: &Networks) -> bool {
    let pods = networks.pod_networks();
    pods.iter().any(|it| it.addr().is_ipv4()) && pods.iter().any(|it| it.addr().is_ipv6())
}

fn check_count(location: Location, list: &[IpNet], networks: &Networks, refusals: &mut Problems) {
    if list.len() > 1 + usize::from(is_dual_stack(networks)) {
        refusals.add(location, format!("has {} networks, and the installer takes one for each IP family", list.len()));
    }
}
