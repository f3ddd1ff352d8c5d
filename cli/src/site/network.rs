//! A host's static addresses, as NMState.

use std::borrow::Cow;
use std::net::IpAddr;

use ipnet::IpNet;
use openshift_agent_api::foreign::assisted::NmStateConfigSpec;
use serde_json::Value;
use serde_json::json;

use crate::field::Field;
use crate::field::text_at;

#[derive(Clone)]
pub enum HostNetwork {
    /// With the host's MAC addresses. As NMState, a long host list would take several times the memory.
    Listed(StaticNetwork, Vec<String>),
    Nmstate(NmStateConfigSpec),
}

impl HostNetwork {
    /// `None` if plain DHCP does.
    pub fn listed(network: StaticNetwork, macs: &[String]) -> Option<Self> {
        let has_bond = network.bond.is_some() && macs.len() > 1;
        let is_plain =
            network.addresses.is_empty() && network.dns_servers.is_empty() && network.vlan.is_none() && !has_bond;
        (!is_plain).then(|| Self::Listed(network, macs.to_vec()))
    }

    pub fn nmstate(&self) -> Cow<'_, NmStateConfigSpec> {
        match self {
            Self::Listed(network, macs) => Cow::Owned(network.to_nmstate(macs).unwrap_or_default()),
            Self::Nmstate(spec) => Cow::Borrowed(spec),
        }
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut NmStateConfigSpec)) {
        let before = self.nmstate().into_owned();
        let mut after = before.clone();
        edit(&mut after);
        if after != before {
            *self = Self::Nmstate(after);
        }
    }
}

#[derive(Clone, Default)]
pub struct StaticNetwork {
    pub addresses: Vec<IpNet>,
    pub gateways: Vec<IpAddr>,
    pub dns_servers: Vec<IpAddr>,
    pub vlan: Option<u16>,
    /// The mode in which several cards are bonded.
    pub bond: Option<String>,
}

impl StaticNetwork {
    fn family(&self, is_ipv6: bool) -> Value {
        let own = self.addresses.iter().filter(|address| address.addr().is_ipv6() == is_ipv6);
        let own = Vec::from_iter(own.map(|it| json!({"ip": it.addr(), "prefix-length": it.prefix_len()})));
        match (self.addresses.is_empty(), own.is_empty()) {
            (true, _) => json!({"enabled": !is_ipv6, "dhcp": !is_ipv6}),
            (false, true) => json!({"enabled": false}),
            (false, false) => json!({"enabled": true, "dhcp": false, "address": own}),
        }
    }

    /// On the host, the installer finds each interface by its MAC address, whatever its name.
    fn to_nmstate(&self, macs: &[String]) -> Option<NmStateConfigSpec> {
        let bond = self.bond.as_ref().filter(|_| macs.len() > 1);
        let ports = Vec::from_iter((0..bond.map_or(1, |_| macs.len())).map(|index| format!("eth{index}")));
        let interface = |name: &str, type_: &str| json!({"name": name, "type": type_, "state": "up", "ipv4": {"enabled": false}, "ipv6": {"enabled": false}});
        let mut interfaces = Vec::from_iter(ports.iter().map(|port| interface(port, "ethernet")));
        if let Some(mode) = bond {
            let mut bond = interface("bond0", "bond");
            json_patch::merge(
                &mut bond,
                &json!({"link-aggregation": {"mode": mode, "options": {"miimon": 100}, "port": ports}}),
            );
            interfaces.push(bond);
        }
        if let Some(id) = self.vlan {
            let base = text_at(interfaces.last()?, "name");
            let mut vlan = interface(&format!("{base}.{id}"), "vlan");
            json_patch::merge(&mut vlan, &json!({"vlan": {"base-iface": base, "id": id}}));
            interfaces.push(vlan);
        }
        let top = interfaces.last_mut()?;
        json_patch::merge(top, &json!({"ipv4": self.family(false), "ipv6": self.family(true)}));
        let route = |gateway: &IpAddr| {
            let destination = if gateway.is_ipv6() { "::/0" } else { "0.0.0.0/0" };
            json!({"destination": destination, "next-hop-address": gateway, "next-hop-interface": text_at(top, "name")})
        };
        let routes = Vec::from_iter(self.gateways.iter().map(route));
        let mut config = json!({"interfaces": interfaces});
        if !routes.is_empty() {
            Field::from("routes.config").set(&mut config, routes.into());
        }
        if !self.dns_servers.is_empty() {
            Field::from("dns-resolver.config.server").set(&mut config, json!(self.dns_servers));
        }
        let named = ports.iter().zip(macs).map(|(name, mac)| json!({"name": name, "macAddress": mac}));
        Some(NmStateConfigSpec { interfaces: named.collect(), config: Some(config) })
    }
}
