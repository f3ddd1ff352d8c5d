//! One config's infra-env and hosts, as one reconcile finds them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::OpenshiftAssistedConfig as Config;
use openshift_agent_api::control_plane::{InstallerApi, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::{Error, Result, Waker};

use super::host_changes::Changer;
use super::ledger::{self, HostLedger};
use super::{Line, Rest, RestCluster, views};
use crate::cluster::Presence;
use crate::host::{Discovery, Disk, Host, HostChange, Interest, Medium};
use crate::{HostInstaller, Installer, states};

pub struct RestHost {
    cluster: RestCluster,
    control_plane: Arc<ControlPlane>,
    ledger: Option<HostLedger>,
    interest: Interest,
}

impl RestHost {
    pub async fn observe(
        rest: Arc<Rest>,
        config: &Config,
        (control_plane, spec): (&Arc<ControlPlane>, &InstallerApi),
        interest: Interest,
        waker: &Waker,
    ) -> Result<Self> {
        let ledger = ledger::read(&rest.hub, config, waker).await?;
        let mut cluster = RestCluster::open(rest, control_plane, spec, waker).await?;
        if interest == Interest::Joining {
            cluster.follow(true, waker);
        }
        Ok(Self { cluster, control_plane: control_plane.clone(), ledger, interest })
    }
}

impl Installer for RestHost {
    fn cluster(&self, owner: &ControlPlane, waker: &Waker) -> Result<Presence> {
        self.cluster.cluster(owner, waker)
    }

    fn hosts(&self, owner: &ControlPlane, waker: &Waker) -> Result<Vec<Host>> {
        self.cluster.hosts(owner, waker)
    }
}

async fn ignition(line: Line, id: String) -> Result<String> {
    let config = states::ignition_config(line.session.discovery_ignition(&id).await?);
    config.ok_or_else(|| Error::new("the installer's discovery Ignition is no Ignition config"))
}

/// A BMC streams the ISO for as long as the host runs it, so a URL is replaced with most of its life ahead.
async fn iso_url(line: Line, id: String) -> Result<(String, Option<Duration>)> {
    let signed = line.session.iso_url(&id).await?;
    let life = Duration::try_from(signed.expires_at.duration_since(Timestamp::now())).ok();
    let renew_after =
        (signed.expires_at > Timestamp::UNIX_EPOCH).then(|| life.map_or(Duration::from_secs(60), |life| life / 8));
    Ok((signed.url, renew_after))
}

#[async_trait]
impl HostInstaller for RestHost {
    fn discovery(&self, config: &Config, waker: &Waker) -> Result<Option<Discovery>> {
        // One whose registration was not answered is taken up by the next attempt, or else must be looked for.
        let Some(ledger) = self.ledger.as_ref().filter(|it| it.id.is_some() || self.interest == Interest::Leaving)
        else {
            return Ok(None);
        };
        let hosts = match (&ledger.id, self.interest) {
            (None, _) => Vec::new(),
            (_, Interest::None) => ledger.approved.iter().map(views::joined_host).collect(),
            (Some(id), _) => {
                let cluster = self.cluster.rest.follow(&self.cluster.line, &ledger.cluster, waker)?;
                views::hosts(cluster.iter().flat_map(|cluster| &cluster.hosts).filter(|host| host.infra_env_id == *id))
            }
        };
        Ok(Some(Discovery {
            namespace: config.namespace().to_owned(),
            name: ledger.name.clone(),
            made_from: Some(ledger.made_from.clone()),
            iso_url_expires: true,
            hosts,
            ..Default::default()
        }))
    }

    fn disks_of_joined_host(&self, waker: &Waker) -> Option<Vec<Disk>> {
        let Some((ledger, approved)) = self.ledger.as_ref().and_then(|it| Some((it, it.approved.as_ref()?))) else {
            return Some(Vec::new());
        };
        let cluster = self.cluster.rest.follow(&self.cluster.line, &ledger.cluster, waker).ok()?;
        let hosts =
            views::hosts(cluster.iter().flat_map(|cluster| &cluster.hosts).filter(|host| host.id == approved.id));
        Some(hosts.into_iter().flat_map(|host| host.disks).collect())
    }

    fn boot_data(&self, _: &Discovery, medium: Medium, waker: &Waker) -> Option<Result<String>> {
        let (rest, id) = (&self.cluster.rest, self.ledger.as_ref()?.id.as_ref()?);
        let line = match &self.cluster.line {
            Ok(line) => line,
            Err(error) => return Some(Err(error.clone())),
        };
        if medium == Medium::DiskImage {
            return rest.ignitions.get(line.question(id), None, waker, || ignition(line.clone(), id.clone()));
        }
        let get = |age| rest.iso_urls.get(line.question(id), age, waker, || iso_url(line.clone(), id.clone()));
        let age = get(None).and_then(Result::ok).and_then(|(_, renew_after)| renew_after);
        get(age).map(|answer| Ok(answer?.0))
    }

    async fn change(&self, config: &Config, change: &HostChange) -> Result<()> {
        let (rest, line) = (&*self.cluster.rest, self.cluster.line.as_ref().map_err(Error::clone)?);
        let run = async {
            let control_plane = &self.control_plane;
            let mut changer =
                Changer { rest, session: &line.session, config, control_plane, ledger: self.ledger.clone() };
            let outcome = changer.apply(change).await;
            if let Some(ledger) = &changer.ledger {
                rest.refresh(line, &ledger.cluster).await;
            }
            outcome
        };
        rest.pacing.run(config.namespace(), (config.uid(), &line.access, format!("{change:?}")), run).await
    }
}
