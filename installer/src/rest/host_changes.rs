//! Changes to an infra-env and its hosts.

use openshift_agent_api::config::OpenshiftAssistedConfig as Config;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::{Error, Result, Trigger};

use super::calls::HostKey;
use super::requests::{HostFields, NewInfraEnv};
use super::saved::{self, ApprovedHost, SavedCluster, SavedInfraEnv};
use super::session::Session;
use super::{Rest, approval, contents, static_network, views};
use crate::host::{Assignment, DiscoveryRequest, Host, HostChange};

pub struct Executor<'a> {
    pub rest: &'a Rest,
    pub session: &'a Session,
    pub config: &'a Config,
    pub control_plane: &'a ControlPlane,
    pub saved: Option<SavedInfraEnv>,
}

impl Executor<'_> {
    pub async fn apply(&mut self, change: &HostChange) -> Result<()> {
        match change {
            HostChange::CreateDiscovery(request) => self.create(request).await,
            HostChange::RemoveDiscovery { .. } => self.remove().await,
            HostChange::Approve { host, assignment } => self.approve(host, assignment).await,
            HostChange::Install { host, assignment } => self.install(host, assignment).await,
            HostChange::Withdraw { host } => Ok(self.session.set_host_ignition(self.key(host)?, "").await?),
            HostChange::RemoveHost { host } => Ok(self.session.delete_host(self.key(host)?).await?),
            // Here every host is bound from the start, and the installer never touches a Node.
            HostChange::Rename { .. }
            | HostChange::Bind { .. }
            | HostChange::SpareNode { .. }
            | HostChange::ForgetPool { .. } => Ok(()),
        }
    }

    fn key<'a>(&'a self, host: &'a str) -> Result<HostKey<'a>> {
        let infra_env = self.saved.as_ref().and_then(|saved| saved.id.as_deref());
        Ok((infra_env.ok_or_else(|| Error::stale("the infra-env is gone"))?, host))
    }

    async fn live(&self, host: &str) -> Result<Host> {
        let found = self.session.host(self.key(host)?).await?;
        found.as_ref().map(views::host).ok_or_else(|| Error::stale(format!("host {host} is gone")))
    }

    async fn save(&mut self, saved: SavedInfraEnv) -> Result<()> {
        saved::save(&self.rest.hub, self.config, &*self.saved.insert(saved)).await
    }

    async fn create(&mut self, request: &DiscoveryRequest) -> Result<()> {
        if let Some(earlier) = self.saved.clone() {
            let mut found = self.session.infra_envs(&earlier.cluster, Some(&earlier.name)).await?.into_iter();
            if let Some(oldest) = found.next() {
                for repeat in found {
                    self.session.delete_infra_env(&repeat.id).await?;
                }
                // If the request has changed since, the next plan sees that and replaces it.
                return self.save(SavedInfraEnv { id: Some(oldest.id), ..earlier }).await;
            }
        }
        let (hub, namespace, trigger) = (&*self.rest.hub, self.config.namespace(), &Trigger::detached());
        let id = saved::read::<SavedCluster>(hub, self.control_plane, trigger).await?.and_then(|saved| saved.id);
        let gone = || Error::stale("the installer does not know the cluster");
        let cluster = self.session.cluster(&id.ok_or_else(gone)?).await?.ok_or_else(gone)?;
        let pull_secret = contents::pull_secret(hub, namespace, &request.pull_secret, trigger).await?;
        let networks = match &request.settings.static_network {
            Some(selector) => Some(static_network::read(hub, namespace, selector).await?),
            None => None,
        };
        let earlier_name = self.saved.as_ref().map(|earlier| earlier.name.clone());
        let saved = SavedInfraEnv {
            cluster: cluster.id.clone(),
            name: earlier_name.unwrap_or_else(|| format!("{}-{}", request.machine, saved::unique_word())),
            id: None,
            made_from: request.made_from.clone(),
            approved: None,
        };
        self.save(saved.clone()).await?;
        let infra_env = NewInfraEnv::new(&saved.name, &cluster, request, &pull_secret, networks);
        let id = self.session.create_infra_env(&infra_env).await?.id;
        self.save(SavedInfraEnv { id: Some(id), ..saved }).await
    }

    async fn remove(&mut self) -> Result<()> {
        if let Some(saved) = self.saved.take() {
            for infra_env in self.session.infra_envs(&saved.cluster, Some(&saved.name)).await? {
                self.session.delete_infra_env(&infra_env.id).await?;
            }
        }
        saved::delete::<SavedInfraEnv>(&self.rest.hub, self.config).await
    }

    /// The approval itself goes last, so that no host is installed with half of its settings.
    async fn approve(&mut self, host: &str, assignment: &Assignment) -> Result<()> {
        let before = self.live(host).await?;
        let Some(saved) = self.saved.clone().filter(|_| !before.has_started()) else {
            return Err(Error::stale(format!("{} has started to install", before.title())));
        };
        let approved = Some(ApprovedHost::new(host, assignment));
        self.save(SavedInfraEnv { approved, ..saved }).await?;
        let key = self.key(host)?;
        self.session.update_host(key, &HostFields::new(assignment, before.assignment.as_ref())).await?;
        self.session.set_installer_arguments(key, &assignment.installer_arguments).await?;
        self.session.set_host_ignition(key, &approval::ignition(assignment)).await?;
        match self.live(host).await?.assignment.as_ref() == Some(assignment) {
            true => Ok(()),
            false => {
                Err(Error::new(format!("the installer does not keep the settings of {} as given", before.title())))
            }
        }
    }

    async fn install(&self, host: &str, assignment: &Assignment) -> Result<()> {
        let live = self.live(host).await?;
        if !live.awaits_start || live.assignment.as_ref() != Some(assignment) {
            return Err(Error::stale(format!("{} changed as its installation was about to start", live.title())));
        }
        Ok(self.session.install_host(self.key(host)?).await?)
    }
}
