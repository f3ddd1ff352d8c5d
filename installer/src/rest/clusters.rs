//! One control plane's cluster, as one reconcile finds it.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::control_plane::{InstallerApi, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_runtime::{Result, Trigger};

use super::cluster_changes::Executor;
use super::contents::Contents;
use super::saved::{self, Saved, SavedCluster};
use super::{Connection, Rest, Snapshot, views};
use crate::cluster::{ClusterChange, ClusterView, Presence, Stage};
use crate::host::Host;
use crate::{ClusterInstaller, Installer};

pub struct RestCluster {
    pub(super) rest: Arc<Rest>,
    /// An installed cluster does without it, so its error is kept until it is needed.
    pub(super) connection: Result<Connection>,
    saved: Option<SavedCluster>,
    is_foreign: bool,
    is_salvaged: bool,
    is_outdated: bool,
    /// One answer for the whole reconcile. `None` if the installer need not be asked.
    snapshot: Option<Result<Snapshot>>,
}

/// The deletion of a namespace takes the state Secret before its owner, whose record has the cluster's id too.
fn salvage(owner: &ControlPlane) -> Option<SavedCluster> {
    let record = InstallRecord::of(owner).ok()?.filter(|record| owner.is_deleting() && record.is_bound_to(owner))?;
    Some(SavedCluster { id: Some(record.identity?.installer_id?), ..Default::default() })
}

impl RestCluster {
    pub(super) async fn open(
        rest: Arc<Rest>,
        owner: &ControlPlane,
        spec: &InstallerApi,
        trigger: &Trigger,
    ) -> Result<Self> {
        let stored = saved::read::<SavedCluster>(&rest.hub, owner, trigger).await?;
        // A renamed copy of another cluster's Secret still names that one's pull secret.
        let own_pull_secret = pull_secret_copy_name(owner.name());
        let (stored, foreign) = match stored {
            Some(saved) if !["", &own_pull_secret].contains(&saved.request.pull_secret.as_str()) => (None, true),
            stored => (stored, false),
        };
        let allowed = match stored.as_ref().filter(|saved| saved.id.is_some() || !saved.urls.is_empty()) {
            Some(saved) => rest.options.allowed_installer_urls.for_cluster(&saved.urls),
            None => rest.options.allowed_installer_urls.clone(),
        };
        let (is_salvaged, saved) = (stored.is_none(), stored.or_else(|| salvage(owner).filter(|_| !foreign)));
        let connection = rest.connection(owner.namespace(), spec, &allowed, trigger).await;
        Ok(Self { rest, connection, saved, is_foreign: foreign, is_salvaged, is_outdated: false, snapshot: None })
    }

    /// For the control-plane provider. `expects_hosts` says that a Machine is on its way to a Node.
    pub async fn observe(
        rest: Arc<Rest>,
        (owner, spec): (&ControlPlane, &InstallerApi),
        expects_hosts: bool,
        trigger: &Trigger,
    ) -> Result<Self> {
        let mut cluster = Self::open(rest, owner, spec, trigger).await?;
        cluster.note_urls(owner).await?;
        if let Some(saved) = cluster.saved.as_ref().filter(|saved| !cluster.is_salvaged && !saved.is_blank()) {
            // Contents that cannot be read are reported by the update, unless the cluster can do without one.
            let contents = Contents::read(&cluster.rest.hub, owner.namespace(), &saved.request, trigger).await;
            cluster.is_outdated = contents.map_or(!saved.is_installed, |contents| !contents.are_sent(saved));
        }
        cluster.follow(expects_hosts || cluster.is_outdated, trigger);
        Ok(cluster)
    }

    /// A settled cluster has no change that would note them, and until they are noted its spec can name any.
    async fn note_urls(&mut self, owner: &ControlPlane) -> Result<()> {
        let stored = self.saved.as_mut().filter(|saved| !self.is_salvaged && saved.id.is_some());
        let Some((saved, connection)) = stored.zip(self.connection.as_ref().ok()) else { return Ok(()) };
        if saved.urls.is_empty() && !owner.is_deleting() {
            saved.urls = connection.access.urls();
            saved::save(&self.rest.hub, owner, saved).await?;
        }
        Ok(())
    }

    /// For carrying out a change, which reads what it needs afresh.
    pub async fn change_only(rest: Arc<Rest>, owner: &ControlPlane, spec: &InstallerApi) -> Result<Self> {
        Self::open(rest, owner, spec, &Trigger::detached()).await
    }

    pub(super) fn follow(&mut self, even_if_installed: bool, trigger: &Trigger) {
        let followed = self.saved.as_ref().filter(|saved| even_if_installed || !saved.is_installed);
        let id = followed.and_then(|saved| saved.id.as_deref());
        self.snapshot = id.map(|id| self.rest.follow(&self.connection, id, trigger));
    }
}

impl Installer for RestCluster {
    fn cluster(&self, owner: &ControlPlane, _: &Trigger) -> Result<Presence> {
        if self.is_foreign {
            return Ok(Presence::Conflict(format!("Secret {}", SavedCluster::secret_name(owner))));
        }
        let Some(saved) = self.saved.as_ref().filter(|it| !it.is_blank()) else { return Ok(Presence::Absent) };
        let Some(id) = &saved.id else { return Ok(Presence::Partial) };
        if self.is_salvaged {
            // Deleting the state Secret is also how a user gives up on an installer, so one that fails is not waited for.
            return match &self.snapshot {
                Some(Ok(Some(_))) => Ok(Presence::Partial),
                Some(Err(error)) if error.is_stale() => Err(error.clone()),
                _ => Ok(Presence::Absent),
            };
        }
        let known = views::remembered(owner, saved, id, Timestamp::now());
        let view = match &self.snapshot {
            None => known,
            Some(Ok(None)) => return Ok(Presence::Partial),
            Some(Ok(Some(cluster))) => {
                let is_outdated = self.is_outdated || views::vips_are_due(&saved.request.settings.networks, cluster);
                ClusterView { is_outdated, ..views::cluster(known, saved, cluster) }
            }
            // The care of an installed cluster never waits for its installer.
            Some(Err(error)) if error.is_stale() && saved.is_installed => known,
            Some(Err(error)) if error.is_stale() => return Err(error.clone()),
            Some(Err(error)) => {
                ClusterView { stage: Stage::Unknown, accepts_hosts: false, refusal: Some(error.to_string()), ..known }
            }
        };
        Ok(Presence::Present(Box::new(view)))
    }

    fn hosts(&self, _: &ControlPlane, _: &Trigger) -> Result<Vec<Host>> {
        Ok(views::hosts(self.snapshot.iter().flatten().flatten().flat_map(|cluster| &cluster.hosts)))
    }
}

#[async_trait]
impl ClusterInstaller for RestCluster {
    async fn change(&self, owner: &ControlPlane, change: &ClusterChange) -> Result<()> {
        let (rest, connection) = (&*self.rest, self.connection.as_ref().map_err(Clone::clone)?);
        let contents = match change {
            ClusterChange::Create(request) | ClusterChange::Update(request) => {
                Some(Contents::read(&rest.hub, owner.namespace(), request, &Trigger::detached()).await?)
            }
            _ => None,
        };
        let _permit = rest.limiter.take(format!("an installer of the namespace {}", owner.namespace()))?;
        let (saved, urls) = (self.saved.clone().unwrap_or_default(), connection.access.urls());
        let mut executor = Executor { rest, session: &connection.session, owner, saved, urls };
        let outcome = executor.apply(change, contents.as_ref()).await;
        if let Some(id) = &executor.saved.id {
            rest.refresh(connection, id).await;
        }
        outcome
    }
}
