//! The parts of the API's replies that are read.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::foreign::assisted::{self, Eligibility, Validation};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

/// The installer writes `null` for an empty list.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// JSON in a string. It is blank until a host has reported, and what a host reports must not hide its cluster.
fn embedded<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(from: D) -> Result<T, D::Error> {
    Ok(serde_json::from_str(&or_default::<D, String>(from)?).unwrap_or_default())
}

pub type Validations = BTreeMap<String, Vec<Validation>>;

#[derive(Debug, Deserialize)]
pub struct Cluster {
    pub id: String,
    pub status: String,
    #[serde(default, deserialize_with = "or_default")]
    pub status_info: String,
    #[serde(default)]
    pub created_at: Timestamp,
    #[serde(default, deserialize_with = "or_default")]
    pub tags: String,
    #[serde(default)]
    pub imported: Option<bool>,
    #[serde(default, deserialize_with = "or_default")]
    pub openshift_version: String,
    #[serde(default, deserialize_with = "or_default")]
    pub openshift_cluster_id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub api_vips: Vec<Vip>,
    #[serde(default, deserialize_with = "or_default")]
    pub ingress_vips: Vec<Vip>,
    #[serde(default, deserialize_with = "or_default")]
    pub progress: Progress,
    #[serde(default, deserialize_with = "or_default", rename = "last-installation-preparation")]
    pub preparation: Preparation,
    #[serde(default, deserialize_with = "embedded")]
    pub validations_info: Validations,
    #[serde(default, deserialize_with = "or_default")]
    pub hosts: Vec<Host>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Vip {
    ip: String,
}

impl Vip {
    pub fn address(&self) -> Option<IpAddr> {
        self.ip.parse().ok()
    }
}

/// Of a cluster or of a host.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub total_percentage: i32,
    pub current_stage: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Preparation {
    pub status: String,
    pub reason: String,
}

#[derive(Debug, Deserialize)]
pub struct Host {
    pub id: String,
    pub status: String,
    #[serde(default)]
    pub infra_env_id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub kind: String,
    #[serde(default, deserialize_with = "or_default")]
    pub status_info: String,
    #[serde(default)]
    pub created_at: Timestamp,
    #[serde(default)]
    pub role: String,
    #[serde(default)]
    pub requested_hostname: String,
    #[serde(default)]
    pub installation_disk_id: String,
    /// Ids, separated by commas.
    #[serde(default, deserialize_with = "or_default")]
    pub skip_formatting_disks: String,
    #[serde(default)]
    pub ignition_config_overrides: String,
    #[serde(default, deserialize_with = "or_default")]
    pub machine_config_pool_name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub progress: Progress,
    #[serde(default, deserialize_with = "embedded")]
    pub installer_args: Vec<String>,
    #[serde(default, deserialize_with = "embedded")]
    pub node_labels: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "embedded")]
    pub inventory: Inventory,
    #[serde(default, deserialize_with = "embedded")]
    pub validations_info: Validations,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Inventory {
    pub hostname: String,
    #[serde(deserialize_with = "or_default")]
    pub interfaces: Vec<Interface>,
    #[serde(deserialize_with = "or_default")]
    pub disks: Vec<Disk>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Interface {
    pub mac_address: String,
    #[serde(deserialize_with = "or_default")]
    pub ipv4_addresses: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub ipv6_addresses: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Disk {
    id: String,
    path: String,
    by_path: String,
    by_id: String,
    drive_type: String,
    hctl: String,
    model: String,
    vendor: String,
    serial: String,
    wwn: String,
    size_bytes: i64,
    bootable: bool,
    removable: bool,
    is_installation_media: bool,
    installation_eligibility: Eligibility,
}

impl From<Disk> for assisted::Disk {
    fn from(disk: Disk) -> Self {
        Self {
            id: disk.id,
            path: disk.path,
            by_path: disk.by_path,
            by_id: disk.by_id,
            drive_type: disk.drive_type,
            hctl: disk.hctl,
            model: disk.model,
            vendor: disk.vendor,
            serial: disk.serial,
            wwn: disk.wwn,
            size_bytes: disk.size_bytes,
            bootable: disk.bootable && !disk.removable && !disk.is_installation_media,
            installation_eligibility: disk.installation_eligibility,
        }
    }
}

#[derive(Deserialize)]
pub struct InfraEnv {
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub created_at: Timestamp,
}

#[derive(Deserialize)]
pub struct Manifest {
    pub folder: String,
    pub file_name: String,
}

#[derive(Clone, Deserialize)]
pub struct SignedUrl {
    pub url: String,
    /// In the year 1 if it never expires.
    #[serde(default)]
    pub expires_at: Timestamp,
}

/// Something that happened to a cluster or to one of its hosts.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Event {
    pub event_time: Timestamp,
    /// `info`, `warning`, `error` or `critical`.
    pub severity: String,
    pub message: String,
    #[serde(default)]
    pub host_id: Option<String>,
}
