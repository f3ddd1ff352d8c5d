//! From the interface's requests to the API's bodies. The installer refuses a key that it does not know, so what is
//! not set is left out.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::network::Networks;
use openshift_agent_api::common::{self, filled};
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::stored::record::RecordedRelease;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::calls::MANIFEST_FOLDER;
use super::static_network::HostNetwork;
use crate::host::{Assignment, DiscoveryRequest};
use crate::states::architecture_name;

/// The fields that an update can change.
#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct ClusterFields<'a> {
    pull_secret: &'a str,
    tags: &'a str,
    control_plane_count: Option<i32>,
    ssh_public_key: Option<&'a str>,
    #[serde(flatten)]
    proxy: Proxy<'a>,
    schedulable_masters: Option<bool>,
    disk_encryption: Option<DiskEncryption<'a>>,
    network_type: Option<&'a str>,
    cluster_networks: Option<Vec<Network>>,
    service_networks: Option<Vec<Network>>,
    api_vips: Option<Vec<Vip>>,
    ingress_vips: Option<Vec<Vip>>,
}

/// An update that makes the installer find the hosts' network again, by these VIPs.
#[derive(Serialize)]
pub struct MovedVips {
    api_vips: Option<Vec<Vip>>,
    ingress_vips: Option<Vec<Vip>>,
    machine_networks: [Network; 0],
}

impl MovedVips {
    pub fn new(to: &Networks) -> Self {
        Self { api_vips: vips(&to.api_vips), ingress_vips: vips(&to.ingress_vips), machine_networks: [] }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct NewCluster<'a> {
    name: &'a str,
    base_dns_domain: &'a str,
    openshift_version: String,
    ocp_release_image: Option<&'a str>,
    cpu_architecture: &'a str,
    platform: Platform<'a>,
    user_managed_networking: bool,
    machine_networks: Option<Vec<Network>>,
    #[serde(flatten)]
    fields: ClusterFields<'a>,
}

#[derive(Serialize)]
struct Platform<'a> {
    #[serde(rename = "type")]
    type_: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    external: Option<External<'a>>,
}

#[derive(Serialize)]
struct External<'a> {
    platform_name: &'a str,
    cloud_controller_manager: &'a str,
}

impl<'a> Platform<'a> {
    fn of(settings: &'a ClusterSettings) -> Self {
        let external = settings.external_platform.as_ref().map(|platform| External {
            platform_name: &platform.name,
            cloud_controller_manager: platform.cloud_controller_manager.as_deref().unwrap_or_default(),
        });
        let own = if settings.networks.has_vips() { "baremetal" } else { "none" };
        Self { type_: if external.is_some() { "external" } else { own }, external }
    }
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
struct Proxy<'a> {
    http_proxy: Option<&'a str>,
    https_proxy: Option<&'a str>,
    no_proxy: Option<&'a str>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct DiskEncryption<'a> {
    enable_on: Option<&'a str>,
    mode: Option<&'a str>,
    tang_servers: Option<&'a str>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Network {
    cidr: String,
    host_prefix: Option<i32>,
}

#[derive(Serialize)]
struct Vip {
    ip: IpAddr,
}

fn networks(cidrs: &[impl ToString]) -> Vec<Network> {
    cidrs.iter().map(|cidr| Network { cidr: cidr.to_string(), host_prefix: None }).collect()
}

fn vips(addresses: &[IpAddr]) -> Option<Vec<Vip>> {
    Some(addresses.iter().map(|ip| Vip { ip: *ip }).collect())
}

/// Each field is given, since only an empty text takes an earlier value away.
fn proxy(proxy: Option<&common::Proxy>) -> Proxy<'_> {
    let field = |of: fn(&common::Proxy) -> &Option<String>| Some(proxy.map(of).and_then(filled).unwrap_or_default());
    Proxy {
        http_proxy: field(|proxy| &proxy.http_proxy),
        https_proxy: field(|proxy| &proxy.https_proxy),
        no_proxy: field(|proxy| &proxy.no_proxy),
    }
}

/// The installer lists a release for all architectures under a version of its own.
fn version(release: &RecordedRelease) -> String {
    let suffix = if release.architecture == Architecture::Multi { "-multi" } else { "" };
    format!("{}{suffix}", release.version)
}

impl<'a> ClusterFields<'a> {
    /// All that an installed cluster needs for adding hosts. An import takes none of it.
    pub fn for_day2_hosts(settings: &'a ClusterSettings, pull_secret: &'a str, tags: &'a str) -> Self {
        // The installer gives a single node its own address as both VIPs, and then refuses any update that keeps them.
        let none = || vips(&[]).filter(|_| !settings.networks.has_vips());
        let proxy = proxy(settings.proxy.as_ref());
        Self { pull_secret, tags, proxy, api_vips: none(), ingress_vips: none(), ..Default::default() }
    }

    pub fn new(settings: &'a ClusterSettings, pull_secret: &'a str, tags: &'a str) -> Self {
        let pods = settings.networks.pods.iter();
        let pods = pods.map(|(cidr, prefix)| Network { cidr: cidr.to_string(), host_prefix: Some(*prefix) });
        Self {
            control_plane_count: Some(settings.control_plane_nodes),
            ssh_public_key: Some(settings.ssh_keys.as_deref().unwrap_or_default()),
            schedulable_masters: Some(settings.masters_schedulable),
            disk_encryption: settings.disk_encryption.as_ref().map(|asked| DiskEncryption {
                enable_on: filled(&asked.enable_on),
                mode: filled(&asked.mode),
                tang_servers: filled(&asked.tang_servers),
            }),
            network_type: Some(filled(&settings.networks.network_type).unwrap_or("OVNKubernetes")),
            cluster_networks: Some(pods.collect()),
            service_networks: Some(networks(&settings.networks.services)),
            ..Self::for_day2_hosts(settings, pull_secret, tags)
        }
    }
}

impl<'a> NewCluster<'a> {
    /// The installer takes a version from its own list. `custom_image` must be on that list too.
    pub fn new(
        settings: &'a ClusterSettings,
        fields: ClusterFields<'a>,
        release: &RecordedRelease,
        custom_image: Option<&'a str>,
    ) -> Self {
        let given = &settings.networks;
        Self {
            name: &settings.name,
            base_dns_domain: &settings.base_domain,
            openshift_version: version(release),
            ocp_release_image: custom_image,
            cpu_architecture: architecture_name(release.architecture),
            platform: Platform::of(settings),
            user_managed_networking: !given.has_vips(),
            machine_networks: Some(networks(&given.machines)).filter(|networks| !networks.is_empty()),
            fields: ClusterFields {
                api_vips: vips(&given.api_vips),
                ingress_vips: vips(&given.ingress_vips),
                ..fields
            },
        }
    }
}

#[derive(Serialize)]
pub struct Import<'a> {
    name: &'a str,
    api_vip_dnsname: String,
    openshift_cluster_id: &'a str,
    openshift_version: String,
}

impl<'a> Import<'a> {
    pub fn new(settings: &'a ClusterSettings, openshift_cluster_id: &'a str, release: &RecordedRelease) -> Self {
        let api_vip_dnsname = format!("api.{}.{}", settings.name, settings.base_domain);
        Self { name: &settings.name, api_vip_dnsname, openshift_cluster_id, openshift_version: version(release) }
    }
}

#[derive(Serialize)]
pub struct NewManifest<'a> {
    folder: &'a str,
    pub file_name: &'a str,
    content: String,
}

impl<'a> NewManifest<'a> {
    pub fn new(file_name: &'a str, content: &str) -> Self {
        Self { folder: MANIFEST_FOLDER, file_name, content: BASE64_STANDARD.encode(content) }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct NewInfraEnv<'a> {
    name: &'a str,
    cluster_id: &'a str,
    pull_secret: &'a str,
    openshift_version: &'a str,
    cpu_architecture: &'a str,
    image_type: &'a str,
    ignition_config_override: Option<&'a str>,
    ssh_authorized_key: Option<&'a str>,
    proxy: Option<Proxy<'a>>,
    additional_ntp_sources: Option<String>,
    additional_trust_bundle: Option<&'a str>,
    static_network_config: Option<Vec<HostNetwork>>,
}

impl<'a> NewInfraEnv<'a> {
    /// An infra-env inherits nothing from its cluster, not even the version.
    pub fn new(
        name: &'a str,
        cluster: &'a super::replies::Cluster,
        request: &'a DiscoveryRequest,
        pull_secret: &'a str,
        static_network_config: Option<Vec<HostNetwork>>,
    ) -> Self {
        let settings = &request.settings;
        let of_cluster = cluster.openshift_version.trim_end_matches("-multi");
        Self {
            name,
            cluster_id: &cluster.id,
            pull_secret,
            openshift_version: settings.os_image_version.as_deref().unwrap_or(of_cluster),
            cpu_architecture: architecture_name(settings.architecture),
            image_type: "full-iso",
            ignition_config_override: request.ignition.as_deref(),
            ssh_authorized_key: settings.ssh_keys.as_deref(),
            proxy: settings.proxy.as_ref().map(|given| proxy(Some(given))),
            additional_ntp_sources: Some(settings.ntp_sources.join(",")).filter(|sources| !sources.is_empty()),
            additional_trust_bundle: settings.trust_bundle.as_deref(),
            static_network_config,
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct HostFields<'a> {
    host_role: &'a str,
    host_name: Option<&'a str>,
    disks_selected_config: Option<[SelectedDisk<'a>; 1]>,
    disks_skip_formatting: Vec<SkippedDisk<'a>>,
    node_labels: Vec<Label<'a>>,
    machine_config_pool_name: Option<&'a str>,
}

#[derive(Serialize)]
struct SelectedDisk<'a> {
    id: &'a str,
    role: &'a str,
}

#[derive(Serialize)]
struct SkippedDisk<'a> {
    disk_id: &'a str,
    skip_formatting: bool,
}

#[derive(Serialize)]
struct Label<'a> {
    key: &'a str,
    value: &'a str,
}

impl<'a> HostFields<'a> {
    pub fn new(assignment: &'a Assignment, earlier: Option<&'a Assignment>) -> Self {
        let is_kept = |disk: &String| assignment.kept_disks.contains(disk);
        let no_longer_kept = earlier.iter().flat_map(|earlier| &earlier.kept_disks).filter(|disk| !is_kept(disk));
        let skipped = no_longer_kept.chain(&assignment.kept_disks);
        let had_a_pool = earlier.is_some_and(|earlier| earlier.pool.is_some());
        Self {
            machine_config_pool_name: assignment.pool.as_deref().or(had_a_pool.then_some("")),
            host_role: assignment.role.as_str(),
            host_name: assignment.name.as_deref(),
            disks_selected_config: assignment.disk.as_deref().map(|id| [SelectedDisk { id, role: "install" }]),
            disks_skip_formatting: skipped
                .map(|id| SkippedDisk { disk_id: id, skip_formatting: is_kept(id) })
                .collect(),
            node_labels: assignment.node_labels.iter().map(|(key, value)| Label { key, value }).collect(),
        }
    }
}
