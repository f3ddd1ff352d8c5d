//! What was read of Metal3's objects: a Machine's own, and the hosts that it or its replacement could be given.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use kube::api::ApiResource;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::foreign::metal3::{BareMetalHost, Metal3Machine, Metal3MachineTemplate};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::host_history::UsedBy;

/// The value of Cluster API's annotation `paused` on a Metal3Machine that must not take a host yet.
pub const PAUSED_BY_US: &str = "openshift-agent";

pub fn is_paused_by_us(machine: &Metal3Machine) -> bool {
    machine.annotation(keys::PAUSED) == Some(PAUSED_BY_US)
}

/// Whether a live ISO is a one-time boot. The error says what was found instead.
pub type BootsOnce = Result<(), String>;

/// What a config has to do with, at any point of its life.
#[derive(Clone, Default)]
pub struct Own {
    /// Not read for a Machine that has joined, while its host shows that nothing is left to set.
    pub machine: Option<(ApiResource, Arc<Metal3Machine>)>,
    /// Those that the Metal3Machine has claimed, that are reserved for it, or that it has released.
    pub hosts: Vec<Arc<BareMetalHost>>,
}

impl Own {
    /// True while the config's host is provisioned and its disks are not noted on it.
    pub fn lacks_disks(&self, config: &OpenshiftAssistedConfig) -> bool {
        let is_lacking = |used_by: UsedBy| used_by.config == config.name() && !used_by.disks_noted;
        self.hosts.iter().any(|host| host.spec.image.is_some() && UsedBy::of(host).is_some_and(is_lacking))
    }
}

/// For a Machine that is on its way to a Node.
#[derive(Clone)]
pub struct Metal3 {
    pub resource: ApiResource,
    pub machine: Arc<Metal3Machine>,
    /// The one that Metal3 has claimed.
    pub host: Option<Arc<BareMetalHost>>,
    /// The Secret that the host's `spec.metaData` names.
    pub metadata: Option<Arc<Secret>>,
    /// Read only until CAPM3 may take a host.
    pub supply: Supply,
    /// With those that have outlived their Cluster. Read only while no free host matches the machine.
    pub reserved_hosts: Vec<Arc<BareMetalHost>>,
}

/// What a new Machine depends on.
#[derive(Clone, Default)]
pub struct Supply {
    pub free_hosts: Vec<Arc<BareMetalHost>>,
    /// `None` for a disk image, and until the baremetal-operator has been looked for.
    pub boots_once: Option<BootsOnce>,
}

/// What would replace a control-plane Machine.
#[derive(Clone)]
pub struct Replacement {
    pub template: Arc<Metal3MachineTemplate>,
    pub supply: Supply,
}
