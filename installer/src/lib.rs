//! The Assisted Installer behind one interface. Planners see only the types of [`cluster`] and [`host`].

pub mod capabilities;
mod choice;
pub mod cluster;
pub mod host;
pub mod http;
pub mod kube_api;
pub mod rest;
mod states;

use async_trait::async_trait;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names;
use openshift_agent_runtime::{Result, Trigger};

pub use choice::{ClusterInstallers, HostInstallers};
use cluster::{ClusterChange, Presence};
use host::{Discovery, Disk, Host, HostChange, Medium};

/// What both providers read.
pub trait Installer: Send + Sync {
    fn cluster(&self, control_plane: &OpenshiftAssistedControlPlane, trigger: &Trigger) -> Result<Presence>;

    /// The hosts that are bound to the cluster.
    fn hosts(&self, control_plane: &OpenshiftAssistedControlPlane, trigger: &Trigger) -> Result<Vec<Host>>;

    /// Those of them that have this name.
    fn hosts_named(&self, owner: &OpenshiftAssistedControlPlane, name: &str, trigger: &Trigger) -> Result<Vec<Host>> {
        Ok(self.hosts(owner, trigger)?.into_iter().filter(|host| host.name() == name).collect())
    }
}

/// The control-plane provider's side: all that is per cluster.
#[async_trait]
pub trait ClusterInstaller: Installer {
    /// The Secret in which the installer keeps the cluster's kubeconfig, unless its view names another.
    fn kubeconfig_secret(&self, control_plane: &OpenshiftAssistedControlPlane) -> String {
        names::admin_kubeconfig_name(control_plane.name())
    }

    /// The same for the kubeadmin password.
    fn password_secret(&self, control_plane: &OpenshiftAssistedControlPlane) -> String {
        names::admin_password_name(control_plane.name())
    }

    async fn change(&self, control_plane: &OpenshiftAssistedControlPlane, change: &ClusterChange) -> Result<()>;
}

/// The bootstrap provider's side: all that is per host.
#[async_trait]
pub trait HostInstaller: Installer {
    fn discovery(&self, config: &OpenshiftAssistedConfig, trigger: &Trigger) -> Result<Option<Discovery>>;

    /// The disks of a host that has joined, where [`Self::discovery`] leaves them out. `None` until the installer answers.
    fn disks_of_joined_host(&self, _: &Trigger) -> Option<Vec<Disk>> {
        Some(Vec::new())
    }

    /// The discovery Ignition, or the ISO's URL. `None` while it is being fetched.
    fn bootstrap_data(&self, discovery: &Discovery, medium: Medium, trigger: &Trigger) -> Option<Result<String>>;

    async fn change(&self, config: &OpenshiftAssistedConfig, change: &HostChange) -> Result<()>;
}
