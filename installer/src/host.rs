//! Discovery environments and hosts as the installer has them, and what can be asked of it about them.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::check::host::DiscoverySettings;
pub use openshift_agent_api::foreign::assisted::Disk;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_runtime::conditions::Wait;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Medium {
    /// A CoreOS image on the host's disk, with the discovery Ignition as user data.
    DiskImage,
    LiveIso,
}

/// How closely a Machine's host must be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// It has joined, or is not being worked on.
    None,
    Joining,
    Leaving,
}

/// What one Machine's host boots into: an infra-env.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    pub namespace: String,
    pub name: String,
    /// Missing if the Go provider made it.
    pub made_from: Option<Fingerprints>,
    pub is_deleting: bool,
    /// Why it has no bootstrap data yet.
    pub obstacle: Option<Wait>,
    /// Both carry a token.
    pub ignition_url: String,
    pub iso_url: String,
    /// The ISO's URL may run out, and is then given anew.
    pub iso_url_expires: bool,
    /// The label of the copies of NMStateConfigs that it selects, if it selects copies.
    pub address_set: Option<String>,
    /// Every host that has booted from it, oldest first.
    pub hosts: Vec<Host>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostState {
    /// It has no inventory yet, or its validations fail.
    #[default]
    Unready,
    Disconnected,
    /// It is ready to be bound to a cluster.
    Unbound,
    Ready,
    Installing,
    Installed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    /// The same hardware always has the same id.
    pub id: String,
    /// The name of the discovery environment that it booted from.
    pub discovery: String,
    pub registered: Timestamp,
    pub is_deleting: bool,
    pub bound: bool,
    /// Removing the host from the installer would delete its Node.
    pub takes_node_along: bool,
    /// The installer keeps releasing the cluster's pool `worker` on this host's account.
    pub releases_pool: bool,
    /// Empty until the inventory arrives.
    pub macs: Vec<String>,
    pub addresses: Vec<IpAddr>,
    /// It joins a cluster that is installed already.
    pub is_day2: bool,
    /// It is ready, and only [`HostChange::Install`] starts its installation.
    pub awaits_start: bool,
    /// Its installation stands still until someone boots it from its disk.
    pub awaits_user: bool,
    pub own_name: String,
    pub given_name: Option<String>,
    pub disks: Vec<Disk>,
    pub state: HostState,
    pub stage: String,
    pub info: String,
    /// Set once the host is approved.
    pub assignment: Option<Assignment>,
    /// Why the installer rejects the assignment.
    pub refusal: Option<String>,
    pub failing_validations: Vec<String>,
}

/// What a host is to become.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assignment {
    pub role: NodeRole,
    /// Missing if the Go provider approved the host, which then keeps its own.
    pub name: Option<String>,
    /// The disk's id. Without one the installer chooses.
    pub disk: Option<String>,
    /// The ids of the disks that the installer is told not to zero, which only its REST API can be.
    pub kept_disks: Vec<String>,
    pub installer_arguments: Vec<String>,
    pub ignition: Option<String>,
    pub node_labels: BTreeMap<String, String>,
    /// The MachineConfigPool, unless it is the role's own.
    pub pool: Option<String>,
    /// Missing if the Go provider approved the host.
    pub made_from: Option<Fingerprints>,
}

/// The installer's `kind` of a host that joins an installed cluster.
pub(crate) const DAY2_HOST: &str = "AddToExistingClusterHost";

pub(crate) const PENDING_USER_ACTION: &str = "installing-pending-user-action";

/// An inventory has each address with the length of its network.
pub(crate) fn addresses<'a>(cidrs: impl Iterator<Item = &'a String>) -> Vec<IpAddr> {
    cidrs.filter_map(|cidr| cidr.split('/').next()?.parse().ok()).collect()
}

pub fn is_joined_stage(stage: &str) -> bool {
    matches!(stage, "Joined" | "Done")
}

impl Host {
    /// The name that its Node has, or would have.
    pub fn name(&self) -> &str {
        self.given_name.as_deref().unwrap_or(&self.own_name)
    }

    /// What to call it in a message.
    pub fn title(&self) -> String {
        match self.name() {
            "" => format!("Agent {}", self.id),
            name => format!("host {name} (Agent {})", self.id),
        }
    }

    /// From here on the installer drops any change to the assignment.
    pub fn has_started(&self) -> bool {
        matches!(self.state, HostState::Installing | HostState::Installed | HostState::Failed)
    }

    /// True once its kubelet has registered.
    pub fn has_joined(&self) -> bool {
        self.state == HostState::Installed || is_joined_stage(&self.stage)
    }

    /// True once its disk is written, so that its kubelet may start.
    pub fn is_written(&self) -> bool {
        let has_rebooted = matches!(self.stage.as_str(), "Rebooting" | "Waiting for ignition" | "Configuring");
        self.has_joined() || (self.has_started() && has_rebooted)
    }

    pub fn is_being_inspected(&self) -> bool {
        self.state == HostState::Unready && self.refusal.is_none() && self.failing_validations.is_empty()
    }

    /// What keeps the host from being installed, or what made its installation fail.
    pub fn trouble(&self) -> Option<String> {
        let title = self.title();
        match (self.state, &self.refusal) {
            (HostState::Failed, _) => Some(format!("{title} failed: {}", self.info)),
            (HostState::Installing | HostState::Installed, _) => None,
            (_, Some(refusal)) => Some(format!("the installer refuses the settings of {title}: {refusal}")),
            (HostState::Disconnected, _) => Some(format!("{title} has gone silent. Check its power and network")),
            (HostState::Unready, _) if self.is_being_inspected() => Some(format!("{title} is being inspected")),
            (HostState::Unready, _) => Some(format!("{title} fails {}", self.failing_validations.join(", "))),
            (HostState::Unbound | HostState::Ready, _) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiscoveryRequest {
    pub machine: String,
    pub cluster: String,
    pub control_plane: String,
    pub settings: DiscoverySettings,
    pub ignition: Option<String>,
    pub pull_secret: String,
    pub made_from: Fingerprints,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HostChange {
    CreateDiscovery(Box<DiscoveryRequest>),
    /// Its bootstrap data stops working.
    RemoveDiscovery {
        name: String,
    },
    /// Of a host that is not bound yet. An approval names any other.
    Rename {
        host: String,
        name: String,
    },
    Bind {
        host: String,
        control_plane: String,
    },
    Approve {
        host: String,
        assignment: Assignment,
    },
    /// Starts a day-2 host's installation, if it still has this assignment.
    Install {
        host: String,
        assignment: Assignment,
    },
    /// Lets the host be removed without its Node, as our own approval does.
    SpareNode {
        host: String,
    },
    /// Makes the installer forget the pool of a host that has joined it.
    ForgetPool {
        host: String,
    },
    /// Takes an approval back.
    Withdraw {
        host: String,
    },
    /// Forgets the host. Its Node is left to Cluster API.
    RemoveHost {
        host: String,
    },
}
