//! What the planning of a join starts from.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::{Phase, Topology};
use openshift_agent_installer::capabilities::InstallerCapabilities;
use openshift_agent_installer::host::{Discovery, Host};
use openshift_agent_runtime::secrets;

use super::step::Step;
use crate::observed::{Joining, Observed};

/// A config whose Machine is on its way to a Node.
pub struct JoinContext<'a> {
    pub seen: &'a Observed,
    pub config: &'a Arc<OpenshiftAssistedConfig>,
    pub machine: &'a Arc<Machine>,
    pub discovery: Option<&'a Discovery>,
    pub joining: &'a Joining,
    /// Its cleaning is off, and its BareMetalHost says which cluster uses it. See `host::marks`.
    pub is_host_marked: bool,
}

impl<'a> JoinContext<'a> {
    pub fn hosts(&self) -> &'a [Host] {
        self.discovery.map_or(&[], |discovery| &discovery.hosts)
    }

    pub fn is_discovering(&self) -> bool {
        self.joining.record.phase == Phase::Discovering
    }

    /// From here on a host may be running the bootstrap data, and nothing can call it back.
    pub fn is_handed_out(&self) -> bool {
        self.machine.has_bootstrap_data()
            || self.joining.bootstrap_secret.as_ref().is_some_and(|secret| self.owns(secret))
    }

    /// True for the one Machine that is all of its cluster's control plane.
    pub fn is_single_node(&self) -> bool {
        self.machine.is_control_plane() && self.joining.record.topology() == Some(Topology::SingleNode)
    }

    pub fn installer(&self) -> InstallerCapabilities {
        InstallerCapabilities::of(&self.joining.control_plane)
    }

    pub fn owns(&self, secret: &Secret) -> bool {
        secrets::is_ours(secret, &**self.config)
    }

    pub fn confirm_discovering(&self) -> Option<Step> {
        self.is_discovering()
            .then(|| Step::ConfirmDiscovering { control_plane: self.joining.control_plane.name().to_owned() })
    }
}
