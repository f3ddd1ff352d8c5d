//! A running cluster, as the site that would have been installed like it.

use openshift_agent_api::check::text;
use openshift_agent_api::common::LocalRef;
use openshift_agent_api::config::ConfigSpec;
use openshift_agent_api::control_plane::{ClusterConfig, ExternalPlatform, MachineNetwork, Networking};
use openshift_agent_api::foreign::capi::{ClusterNetwork, Endpoint, Ranges};
use openshift_agent_api::formats::pull_secret;
use serde_json::json;

use super::running::{self, RunningCluster};
use crate::site::{Role, Site};

fn networking(running: &RunningCluster) -> Networking {
    let prefix = |is_ipv6: bool| {
        running.networks.cluster_network.iter().find(|it| it.cidr.contains(':') == is_ipv6).map(|it| it.host_prefix)
    };
    let machines = &running.install_config.networking.machine_network;
    Networking {
        network_type: Some(running.networks.network_type.clone()).filter(|name| !name.is_empty()),
        machine_network: machines.iter().map(|network| MachineNetwork { cidr: network.cidr.clone() }).collect(),
        host_prefix_ipv4: prefix(false),
        host_prefix_ipv6: prefix(true),
    }
}

fn config(running: &RunningCluster, name: &str) -> ClusterConfig {
    let (infrastructure, platform) = (&running.infrastructure, &running.infrastructure.platform_status);
    let domain = running.endpoint().0.trim_start_matches("api.");
    let (own_name, base_domain) = domain.split_once('.').unwrap_or((domain, ""));
    ClusterConfig {
        base_domain: base_domain.to_owned(),
        cluster_name: (own_name != name).then(|| own_name.to_owned()),
        api_vips: platform.baremetal.api.clone(),
        ingress_vips: platform.baremetal.ingress.clone(),
        ssh_authorized_key: text::ssh_keys(&Some(running.ssh_keys.join("\n"))).unwrap_or_default(),
        proxy: text::proxy(&Some(running.proxy.clone())).unwrap_or_default(),
        networking: Some(networking(running)),
        fips: running.install_config.fips.then_some(true),
        feature_set: Some(running.feature_set.clone()).filter(|name| !name.is_empty()),
        external_platform: (platform.type_ == "External")
            .then(|| ExternalPlatform { name: "Unknown".to_owned(), cloud_controller_manager: None }),
        cpu_partitioning_mode: (infrastructure.cpu_partitioning == "AllNodes").then(|| "AllNodes".to_owned()),
        ..Default::default()
    }
}

/// It has no hosts yet.
pub fn site(running: &RunningCluster, namespace: &str, name: &str) -> Site {
    let mut site = Site { name: name.to_owned(), namespace: namespace.to_owned(), ..Default::default() };
    let mut config = config(running, name);
    if let Some(secret) = &running.pull_secret {
        let name = format!("{name}-pull-secret");
        site.data.push(
            site.object("v1", "Secret", &name, json!({"type": pull_secret::SECRET_TYPE, "data": secret.data})).value,
        );
        config.pull_secret_ref = Some(LocalRef::to(name));
    }
    site.host_config = ConfigSpec {
        ssh_authorized_key: config.ssh_authorized_key.clone(),
        proxy: config.proxy.clone(),
        ..Default::default()
    };
    for node in &running.nodes {
        let role = running.role(node);
        let pool = running.custom_pool(node).filter(|_| matches!(role, Role::Worker(_))).map(str::to_owned);
        let cpu_architecture = Some(running::architecture(node).to_string());
        site.role_configs
            .insert(role, ConfigSpec { machine_config_pool: pool, cpu_architecture, ..site.host_config.clone() });
    }
    let ranges = |cidr_blocks: Vec<String>| (!cidr_blocks.is_empty()).then_some(Ranges { cidr_blocks });
    let pods = ranges(running.networks.cluster_network.iter().map(|network| network.cidr.clone()).collect());
    site.network = pods
        .map(|pods| ClusterNetwork { pods: Some(pods), services: ranges(running.networks.service_network.clone()) });
    site.endpoint = Some(Endpoint { host: running.endpoint().0.to_owned(), port: running.endpoint().1.or(Some(6443)) });
    site.control_plane.distribution_version = running.release().to_owned();
    site.control_plane.config = Some(config);
    site
}
