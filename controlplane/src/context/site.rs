//! Where a cluster that already runs at the site of a new one would answer.

use std::net::{IpAddr, SocketAddr};

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::foreign::capi::Cluster;
use openshift_agent_api::stored::record::Phase;

use crate::context::Context;
use crate::probe::SiteAddresses;

const API_PORT: u16 = 6443;

/// It is checked until a host has booted, since a site that was down may come back.
pub fn needs_check(cx: Context) -> bool {
    let has_booted = cx.seen.all_machines().any(|objects| objects.machine.has_bootstrap_data());
    cx.record.phase == Phase::Discovering && !(has_booted && cx.record.has_checked_site(cx.control_plane))
}

pub fn of(cluster: &Cluster, settings: &ClusterSettings) -> SiteAddresses {
    let api_name = format!("api.{}.{}", settings.name, settings.base_domain);
    let address = |host: &str, port: u16| match host.parse::<IpAddr>() {
        Ok(address) => SocketAddr::new(address, port).to_string(),
        Err(_) => format!("{host}:{port}"),
    };
    let endpoint = cluster.spec.control_plane_endpoint.iter().map(|endpoint| {
        address(&endpoint.host, endpoint.port.and_then(|port| port.try_into().ok()).unwrap_or(API_PORT))
    });
    let vips = settings.networks.api_vips.iter().map(|vip| SocketAddr::new(*vip, API_PORT).to_string());
    let mut addresses: Vec<_> = endpoint.chain(vips).chain([address(&api_name, API_PORT)]).collect();
    addresses.sort();
    addresses.dedup();
    SiteAddresses { api_name, addresses }
}
