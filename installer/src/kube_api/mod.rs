//! The back end for the installer's Kubernetes API.

mod bootstrap_data;
mod clusters;
mod hosts;
mod objects;
mod options;
mod views;

use std::sync::Arc;

use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane};
use openshift_agent_api::foreign::assisted::{Agent, AgentClusterInstall, ClusterDeployment};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, label_value};
use openshift_agent_api::names::installer_object_name;
use openshift_agent_runtime::cache::{Cache, no_index};
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::{Result, Trigger};

pub use clusters::KubeClusters;
pub use hosts::KubeHosts;
pub use options::{Addresses, DEFAULT_CA};

use crate::cluster::Presence;
use crate::host::Host;

/// A management cluster without it has no installer of its own, and can serve only clusters with `spec.installer`.
const INSTALL_CRD: &str = "agentclusterinstalls.extensions.hive.openshift.io";
/// Without it the installer deletes the Node undrained, and holds the Agent for ever if the cluster is down.
const SKIP_SPOKE_CLEANUP: &str = "agent.agent-install.openshift.io/skip-spoke-cleanup";
pub const INFRA_ENV_LABEL: &str = "infraenvs.agent-install.openshift.io";

fn is_ours(object: &impl Meta, owner: &OpenshiftAssistedControlPlane) -> bool {
    object.owner(control_plane::GROUP, control_plane::KIND).is_some_and(|known| known.name == owner.name())
        || object.label(keys::CONTROL_PLANE_NAME) == Some(&label_value(owner.name()))
}

/// The caches that both providers need.
struct Reader {
    deployments: Arc<Cache<ClusterDeployment>>,
    installs: Arc<Cache<AgentClusterInstall>>,
    agents: Arc<Cache<Agent>>,
}

fn name_group(cluster: &str, host_name: &str) -> String {
    format!("name/{cluster}/{host_name}")
}

fn agent_groups(agent: &Agent) -> Vec<String> {
    let cluster = agent.spec.cluster_deployment_name.iter().filter(|cluster| cluster.namespace == agent.namespace());
    let own_name = agent.status.as_ref().map(|status| status.inventory.hostname.as_str());
    let name = Some(agent.spec.hostname.as_str()).filter(|name| !name.is_empty()).or(own_name).unwrap_or_default();
    let cluster = cluster.flat_map(|cluster| [format!("cluster/{}", cluster.name), name_group(&cluster.name, name)]);
    cluster.chain(agent.label(INFRA_ENV_LABEL).map(|name| format!("infra-env/{name}"))).collect()
}

impl Reader {
    fn new(hub: &Hub) -> Self {
        Self {
            deployments: hub.optional_cache(INSTALL_CRD, WatchScope::Namespace, no_index),
            installs: hub.optional_cache(INSTALL_CRD, WatchScope::Namespace, no_index),
            agents: hub.optional_cache(INSTALL_CRD, WatchScope::Namespace, agent_groups),
        }
    }

    /// `release` finds the image of a ClusterImageSet.
    fn cluster(
        &self,
        owner: &OpenshiftAssistedControlPlane,
        trigger: &Trigger,
        release: impl FnOnce(&str) -> Result<String>,
    ) -> Result<Presence> {
        let name = installer_object_name(owner.name());
        let deployment = self.deployments.get(owner.namespace(), &name, trigger)?;
        let install = self.installs.get(owner.namespace(), &name, trigger)?;
        let found = [
            install.as_deref().map(|install| ("AgentClusterInstall", is_ours(install, owner), install.is_deleting())),
            deployment.as_deref().map(|it| ("ClusterDeployment", is_ours(it, owner), it.is_deleting())),
        ];
        if let Some((kind, ..)) = found.iter().flatten().find(|(_, ours, _)| !ours) {
            return Ok(Presence::Conflict(format!("{kind} {name}")));
        }
        if let Some((kind, ..)) = found.iter().flatten().find(|(.., deleting)| *deleting) {
            return Ok(Presence::Deleting(format!("{kind} {name}")));
        }
        Ok(match (deployment, install) {
            (None, None) => Presence::Absent,
            (Some(deployment), Some(install)) => {
                let image = install.spec.image_set_ref.as_ref().map(|set| release(&set.name)).transpose()?;
                Presence::Present(Box::new(views::cluster(&deployment, &install, image.unwrap_or_default())))
            }
            _ => Presence::Partial,
        })
    }

    fn hosts_of_cluster(&self, owner: &OpenshiftAssistedControlPlane, trigger: &Trigger) -> Result<Vec<Host>> {
        self.hosts(owner.namespace(), &format!("cluster/{}", installer_object_name(owner.name())), trigger)
    }

    fn hosts(&self, namespace: &str, group: &str, trigger: &Trigger) -> Result<Vec<Host>> {
        let mut hosts: Vec<_> =
            self.agents.group(namespace, group, trigger)?.iter().map(|agent| views::host(agent)).collect();
        hosts.sort_by_key(|host| host.registered);
        Ok(hosts)
    }
}
