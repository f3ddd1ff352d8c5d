//! InfraEnvs and Agents.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use openshift_agent_api::config::OpenshiftAssistedConfig as Config;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::foreign::assisted::{Agent, InfraEnv};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate, label_value};
use openshift_agent_api::names::installer_object_name;
use openshift_agent_runtime::cache::Cache;
use openshift_agent_runtime::cache::remote::AsyncCache;
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::write::Write;
use openshift_agent_runtime::{Error, Result, Trigger};

use super::bootstrap_data::Fetcher;
use super::options::Addresses;
use super::{INSTALL_CRD, Reader, SKIP_SPOKE_CLEANUP, objects, views};
use crate::cluster::Presence;
use crate::host::{Discovery, Host, HostChange, Medium};
use crate::{HostInstaller, Installer};

fn spare_node(agent: &mut Agent) {
    annotate(&mut agent.metadata, SKIP_SPOKE_CLEANUP, Some("true"));
}

pub struct KubeHosts {
    reader: Reader,
    infra_envs: Arc<Cache<InfraEnv>>,
    fetcher: Arc<Fetcher>,
    bootstrap_data: AsyncCache<(Medium, String), String>,
}

impl KubeHosts {
    pub fn new(hub: Arc<Hub>, addresses: Addresses) -> Self {
        let by_config =
            |infra_env: &InfraEnv| infra_env.label(keys::CONFIG_NAME).map(str::to_owned).into_iter().collect();
        Self {
            reader: Reader::new(&hub),
            infra_envs: hub.optional_cache(INSTALL_CRD, WatchScope::Namespace, by_config),
            fetcher: Arc::new(Fetcher::new(hub, addresses)),
            bootstrap_data: AsyncCache::new(Duration::ZERO),
        }
    }

    fn agent(&self, config: &Config, host: &str) -> Result<Arc<Agent>> {
        self.reader.agents.peek(config.namespace(), host)?.ok_or_else(|| Error::stale(format!("Agent {host} is gone")))
    }

    async fn edit_agent(&self, config: &Config, host: &str, edit: impl FnOnce(&mut Agent)) -> Result<()> {
        self.reader.agents.write_any(Write::edit(&self.agent(config, host)?, edit)).await
    }
}

impl Installer for KubeHosts {
    fn cluster(&self, owner: &ControlPlane, trigger: &Trigger) -> Result<Presence> {
        self.reader.cluster(owner, trigger, |_| Ok(String::new()))
    }

    fn hosts(&self, owner: &ControlPlane, trigger: &Trigger) -> Result<Vec<Host>> {
        self.reader.hosts_of_cluster(owner, trigger)
    }

    fn hosts_named(&self, owner: &ControlPlane, name: &str, trigger: &Trigger) -> Result<Vec<Host>> {
        self.reader.hosts(owner.namespace(), &super::name_group(&installer_object_name(owner.name()), name), trigger)
    }
}

#[async_trait]
impl HostInstaller for KubeHosts {
    fn discovery(&self, config: &Config, trigger: &Trigger) -> Result<Option<Discovery>> {
        let found = self.infra_envs.group(config.namespace(), &label_value(config.name()), trigger)?;
        let Some(infra_env) = found.first() else { return Ok(None) };
        let hosts = self.reader.hosts(config.namespace(), &format!("infra-env/{}", infra_env.name()), trigger)?;
        Ok(Some(views::discovery(infra_env, hosts)))
    }

    fn bootstrap_data(&self, discovery: &Discovery, medium: Medium, trigger: &Trigger) -> Option<Result<String>> {
        let url = if medium == Medium::LiveIso { &discovery.iso_url } else { &discovery.ignition_url };
        if url.is_empty() {
            let advice = "A live ISO needs the installer's image service";
            return Some(Err(Error::new(format!("InfraEnv {} has no ISO URL. {advice}", discovery.name))));
        }
        self.bootstrap_data.get((medium, url.clone()), None, trigger, || {
            let (fetcher, url, namespace) = (self.fetcher.clone(), url.clone(), discovery.namespace.clone());
            async move {
                match medium {
                    Medium::LiveIso => fetcher.iso_url(&url).await,
                    Medium::DiskImage => fetcher.ignition(&url, &namespace).await,
                }
            }
        })
    }

    async fn change(&self, config: &Config, change: &HostChange) -> Result<()> {
        match change {
            HostChange::CreateDiscovery(request) => {
                self.infra_envs.write(&Write::Create(objects::infra_env(config, request))).await
            }
            HostChange::RemoveDiscovery { name } => {
                self.infra_envs.write_any(self.infra_envs.peek(config.namespace(), name)?.map(Write::Delete)).await
            }
            HostChange::Rename { host, name } => {
                self.edit_agent(config, host, |agent| agent.spec.hostname.clone_from(name)).await
            }
            HostChange::Bind { host, control_plane } => {
                let cluster = objects::cluster_ref(config.namespace(), control_plane);
                self.edit_agent(config, host, |agent| agent.spec.cluster_deployment_name = Some(cluster)).await
            }
            HostChange::Approve { host, assignment } => {
                let approve = |agent: &mut Agent| {
                    objects::approve(agent, assignment);
                    // Now, since deleting a moved cluster's leftovers removes the Agent without us.
                    spare_node(agent);
                };
                self.edit_agent(config, host, approve).await
            }
            // The approval is enough.
            HostChange::Install { .. } => Ok(()),
            HostChange::SpareNode { host } => self.edit_agent(config, host, spare_node).await,
            HostChange::ForgetPool { host } => {
                self.edit_agent(config, host, |agent| agent.spec.machine_config_pool.clear()).await
            }
            HostChange::Withdraw { host } => self.edit_agent(config, host, |agent| agent.spec.approved = false).await,
            HostChange::RemoveHost { host } => {
                self.edit_agent(config, host, spare_node).await?;
                self.reader.agents.write_any(Write::delete(&self.agent(config, host)?)).await
            }
        }
    }
}
