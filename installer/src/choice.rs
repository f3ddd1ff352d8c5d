//! Chooses each cluster's back end by its `spec.installer`.

use std::sync::Arc;

use openshift_agent_api::config::OpenshiftAssistedConfig as Config;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::{Result, Trigger};

use crate::cluster::ClusterChange;
use crate::host::{HostChange, Interest};
use crate::kube_api::{Addresses, KubeClusters, KubeHosts};
use crate::rest::{Options, Rest, RestCluster, RestHost};
use crate::{ClusterInstaller, HostInstaller};

pub struct ClusterInstallers {
    kube: Arc<KubeClusters>,
    rest: Arc<Rest>,
}

impl ClusterInstallers {
    pub fn new(hub: Arc<Hub>, options: Options) -> Self {
        Self { kube: Arc::new(KubeClusters::new(&hub)), rest: Rest::new(hub, options) }
    }

    /// For one reconcile. `expects_hosts` says that a Machine of the cluster is on its way to a Node.
    pub async fn of(
        &self,
        owner: &ControlPlane,
        expects_hosts: bool,
        trigger: &Trigger,
    ) -> Result<Arc<dyn ClusterInstaller>> {
        Ok(match &owner.spec.installer {
            Some(spec) => {
                Arc::new(RestCluster::observe(self.rest.clone(), (owner, spec), expects_hosts, trigger).await?)
            }
            None => self.kube.clone(),
        })
    }

    pub async fn change(&self, owner: &ControlPlane, change: &ClusterChange) -> Result<()> {
        match &owner.spec.installer {
            Some(spec) => RestCluster::change_only(self.rest.clone(), owner, spec).await?.change(owner, change).await,
            None => self.kube.change(owner, change).await,
        }
    }
}

pub struct HostInstallers {
    kube: Arc<KubeHosts>,
    rest: Arc<Rest>,
}

impl HostInstallers {
    pub fn new(hub: Arc<Hub>, addresses: Addresses, options: Options) -> Self {
        Self { kube: Arc::new(KubeHosts::new(hub.clone(), addresses)), rest: Rest::new(hub, options) }
    }

    /// For one reconcile. An InfraEnv can outlive its control plane, so the Kubernetes API stands in for a missing one.
    pub async fn of(
        &self,
        config: &Config,
        control_plane: Option<&Arc<ControlPlane>>,
        interest: Interest,
        trigger: &Trigger,
    ) -> Result<Arc<dyn HostInstaller>> {
        Ok(match control_plane.and_then(|owner| Some((owner, owner.spec.installer.as_ref()?))) {
            Some(chosen) => Arc::new(RestHost::observe(self.rest.clone(), config, chosen, interest, trigger).await?),
            None => self.kube.clone(),
        })
    }

    pub async fn change(
        &self,
        config: &Config,
        control_plane: Option<&Arc<ControlPlane>>,
        change: &HostChange,
    ) -> Result<()> {
        self.of(config, control_plane, Interest::None, &Trigger::detached()).await?.change(config, change).await
    }
}
