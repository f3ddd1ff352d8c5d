//! How the installer's two APIs differ, so that no planner has to ask which one a cluster uses.

use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;

#[derive(Clone, Copy, Debug)]
pub struct InstallerCapabilities {
    /// It can be told not to zero a bootable disk.
    pub can_keep_disks: bool,
    /// It unpauses the MachineConfigPool `worker` for a day-2 host that has a pool of its own.
    pub unpauses_worker_pool: bool,
    /// It applies an InfraEnv's selector to the NMStateConfigs of every namespace.
    pub selects_addresses_in_all_namespaces: bool,
    /// What it is known to have of a cluster is in a Secret of ours, which a copy of the manifests can bring along.
    pub has_state_in_secret: bool,
}

impl InstallerCapabilities {
    pub fn of(control_plane: &OpenshiftAssistedControlPlane) -> Self {
        let is_rest = control_plane.spec.installer.is_some();
        Self {
            can_keep_disks: is_rest,
            unpauses_worker_pool: !is_rest,
            selects_addresses_in_all_namespaces: !is_rest,
            has_state_in_secret: is_rest,
        }
    }
}
