//! A site as an operator describes it, and the manifests that follow from that.

pub mod host_list;
pub mod manifests;
pub mod network;
pub mod origin;

use std::collections::BTreeMap;

use openshift_agent_api::common::filled;
use openshift_agent_api::config::ConfigSpec;
use openshift_agent_api::control_plane::ClusterConfig;
use openshift_agent_api::control_plane::ControlPlaneSpec;
use openshift_agent_api::foreign::capi::{ClusterNetwork, Endpoint};
use openshift_agent_api::foreign::metal3::RootDeviceHints;
use openshift_agent_api::formats::pull_secret::Login;
use openshift_agent_api::role::NodeRole;
use serde_json::Value;

#[derive(Clone, Default)]
pub struct Site {
    pub name: String,
    pub namespace: String,
    /// Of the Cluster.
    pub labels: BTreeMap<String, String>,
    pub network: Option<ClusterNetwork>,
    /// Default: the API's name in DNS.
    pub endpoint: Option<Endpoint>,
    /// Without what follows from the hosts: the replicas, the templates and the config.
    pub control_plane: ControlPlaneSpec,
    /// Of the control plane.
    pub annotations: BTreeMap<String, String>,
    /// For every host whose role has none in `role_configs`.
    pub host_config: ConfigSpec,
    pub role_configs: BTreeMap<Role, ConfigSpec>,
    pub hosts: Vec<Host>,
    /// Secrets and ConfigMaps.
    pub data: Vec<Value>,
    /// Default: the discovery ISO.
    pub image: Option<DiskImage>,
    pub origin: origin::Origin,
}

#[derive(Clone, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DiskImage {
    pub url: String,
    pub checksum: String,
    pub checksum_type: String,
    pub format: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    ControlPlane,
    Arbiter,
    /// In the node group of this name.
    Worker(String),
}

#[derive(Clone, Default)]
pub struct Host {
    pub name: String,
    pub role: Role,
    pub bmc: String,
    /// The first is the boot MAC address.
    pub macs: Vec<String>,
    /// Default: `HOST-bmc`.
    pub credentials_name: Option<String>,
    pub login: Option<Login>,
    pub disk: Option<RootDeviceHints>,
    pub network: Option<network::HostNetwork>,
    /// A merge patch with whatever else its BareMetalHost has.
    pub more: Option<Value>,
    /// In the host list.
    pub row: Option<usize>,
}

impl Host {
    pub fn merge_into_manifest(&mut self, patch: &Value) {
        json_patch::merge(self.more.get_or_insert_default(), patch);
    }
}

impl Role {
    /// The name of the node group that workers are in by default.
    pub const WORKERS: &str = "workers";

    pub fn of_node(&self) -> NodeRole {
        match self {
            Self::ControlPlane => NodeRole::Master,
            Self::Arbiter => NodeRole::Arbiter,
            Self::Worker(_) => NodeRole::Worker,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::ControlPlane => "control-plane",
            Self::Arbiter => "arbiter",
            Self::Worker(group) => group,
        }
    }
}

impl Site {
    pub fn config(&mut self) -> &mut ClusterConfig {
        self.control_plane.config.get_or_insert_default()
    }

    pub fn count(&self, role: &Role) -> usize {
        self.hosts.iter().filter(|host| host.role == *role).count()
    }

    /// The role's own config, which starts as that of every host.
    pub fn config_for(&mut self, role: &Role) -> &mut ConfigSpec {
        self.role_configs.entry(role.clone()).or_insert_with(|| self.host_config.clone())
    }

    /// How many hosts have each role.
    pub fn roles(&self) -> BTreeMap<&Role, i32> {
        let mut counts = BTreeMap::new();
        self.hosts.iter().for_each(|host| *counts.entry(&host.role).or_default() += 1);
        counts
    }
}

/// The name by which a cluster's API is known in DNS.
pub fn api_name(cluster: &str, spec: &ControlPlaneSpec) -> String {
    let config = spec.config.clone().unwrap_or_default();
    format!("api.{}.{}", filled(&config.cluster_name).unwrap_or(cluster), config.base_domain)
}
