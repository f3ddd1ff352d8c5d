//! One config's infra-env and hosts, as one reconcile finds them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::OpenshiftAssistedConfig as Config;
use openshift_agent_api::control_plane::{InstallerApi, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::{Error, Result, Trigger};

use super::host_changes::Executor;
use super::saved::{self, SavedInfraEnv};
use super::{Connection, Rest, RestCluster, views};
use crate::cluster::Presence;
use crate::host::{Discovery, Disk, Host, HostChange, Interest, Medium};
use crate::{HostInstaller, Installer, states};

pub struct RestHost {
    cluster: RestCluster,
    control_plane: Arc<ControlPlane>,
    saved: Option<SavedInfraEnv>,
    interest: Interest,
}

impl RestHost {
    pub async fn observe(
        rest: Arc<Rest>,
        config: &Config,
        (control_plane, spec): (&Arc<ControlPlane>, &InstallerApi),
        interest: Interest,
        trigger: &Trigger,
    ) -> Result<Self> {
        let saved = saved::read(&rest.hub, config, trigger).await?;
        let mut cluster = RestCluster::open(rest, control_plane, spec, trigger).await?;
        if interest == Interest::Joining {
            cluster.follow(true, trigger);
        }
        Ok(Self { cluster, control_plane: control_plane.clone(), saved, interest })
    }
}

impl Installer for RestHost {
    fn cluster(&self, owner: &ControlPlane, trigger: &Trigger) -> Result<Presence> {
        self.cluster.cluster(owner, trigger)
    }

    fn hosts(&self, owner: &ControlPlane, trigger: &Trigger) -> Result<Vec<Host>> {
        self.cluster.hosts(owner, trigger)
    }
}

async fn ignition(connection: Connection, id: String) -> Result<String> {
    let config = states::ignition_config(connection.session.discovery_ignition(&id).await?);
    config.ok_or_else(|| Error::new("the installer's discovery Ignition is no Ignition config"))
}

/// A BMC streams the ISO for as long as the host runs it, so a URL is replaced with most of its life ahead.
async fn iso_url(connection: Connection, id: String) -> Result<(String, Option<Duration>)> {
    let signed = connection.session.iso_url(&id).await?;
    let life = Duration::try_from(signed.expires_at.duration_since(Timestamp::now())).ok();
    let renew_after =
        (signed.expires_at > Timestamp::UNIX_EPOCH).then(|| life.map_or(Duration::from_secs(60), |life| life / 8));
    Ok((signed.url, renew_after))
}

#[async_trait]
impl HostInstaller for RestHost {
    fn discovery(&self, config: &Config, trigger: &Trigger) -> Result<Option<Discovery>> {
        // One whose registration was not answered is taken up by the next attempt, or else must be looked for.
        let Some(saved) = self.saved.as_ref().filter(|it| it.id.is_some() || self.interest == Interest::Leaving) else {
            return Ok(None);
        };
        let hosts = match (&saved.id, self.interest) {
            (None, _) => Vec::new(),
            (_, Interest::None) => saved.approved.iter().map(views::joined_host).collect(),
            (Some(id), _) => {
                let cluster = self.cluster.rest.follow(&self.cluster.connection, &saved.cluster, trigger)?;
                views::hosts(cluster.iter().flat_map(|cluster| &cluster.hosts).filter(|host| host.infra_env_id == *id))
            }
        };
        Ok(Some(Discovery {
            namespace: config.namespace().to_owned(),
            name: saved.name.clone(),
            made_from: Some(saved.made_from.clone()),
            iso_url_expires: true,
            hosts,
            ..Default::default()
        }))
    }

    fn disks_of_joined_host(&self, trigger: &Trigger) -> Option<Vec<Disk>> {
        let Some((saved, approved)) = self.saved.as_ref().and_then(|it| Some((it, it.approved.as_ref()?))) else {
            return Some(Vec::new());
        };
        let cluster = self.cluster.rest.follow(&self.cluster.connection, &saved.cluster, trigger).ok()?;
        let hosts =
            views::hosts(cluster.iter().flat_map(|cluster| &cluster.hosts).filter(|host| host.id == approved.id));
        Some(hosts.into_iter().flat_map(|host| host.disks).collect())
    }

    fn bootstrap_data(&self, _: &Discovery, medium: Medium, trigger: &Trigger) -> Option<Result<String>> {
        let (rest, id) = (&self.cluster.rest, self.saved.as_ref()?.id.as_ref()?);
        let connection = match &self.cluster.connection {
            Ok(connection) => connection,
            Err(error) => return Some(Err(error.clone())),
        };
        if medium == Medium::DiskImage {
            return rest
                .ignitions
                .get(connection.question(id), None, trigger, || ignition(connection.clone(), id.clone()));
        }
        let get =
            |age| rest.iso_urls.get(connection.question(id), age, trigger, || iso_url(connection.clone(), id.clone()));
        let age = get(None).and_then(Result::ok).and_then(|(_, renew_after)| renew_after);
        get(age).map(|answer| Ok(answer?.0))
    }

    async fn change(&self, config: &Config, change: &HostChange) -> Result<()> {
        let (rest, connection) = (&*self.cluster.rest, self.cluster.connection.as_ref().map_err(Error::clone)?);
        let _permit = rest.limiter.take(format!("an installer of the namespace {}", config.namespace()))?;
        let (session, control_plane) = (&*connection.session, &self.control_plane);
        let mut executor = Executor { rest, session, config, control_plane, saved: self.saved.clone() };
        let outcome = executor.apply(change).await;
        if let Some(saved) = &executor.saved {
            rest.refresh(connection, &saved.cluster).await;
        }
        outcome
    }
}
