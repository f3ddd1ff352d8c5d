//! The back end for the installer's REST API.
//!
//! One request tells all about a cluster and its hosts. It is repeated in the background while something is under
//! way, and after each of our changes. Everything else is in the [`saved`] Secrets.

mod access;
mod approval;
mod calls;
mod cluster_changes;
mod clusters;
mod contents;
mod events;
mod exchange;
mod host_changes;
mod hosts;
mod options;
mod replies;
mod requests;
mod saved;
mod session;
mod static_network;
mod token;
mod views;

use std::sync::Arc;
use std::time::Duration;

use openshift_agent_api::control_plane::InstallerApi;
use openshift_agent_runtime::cache::remote::AsyncCache;
use openshift_agent_runtime::controller::limiter::Limiter;
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::{Error, Result, Trigger};
use parking_lot::Mutex;
use tokio::time::Instant;

pub use access::Access;
pub(crate) use clusters::RestCluster;
pub use events::events;
pub(crate) use hosts::RestHost;
pub use options::{Allowed, Options};
pub use replies::Event;
pub use session::Session;

use crate::cluster::Stage;
use crate::states;

const KEEP_SESSIONS_FOR: Duration = Duration::from_secs(3600);
/// A failed install changes only if someone resets it at the installer.
const SLOWER_ONCE_FAILED: u32 = 30;

/// `None` if the installer does not know the cluster.
type Snapshot = Option<Arc<replies::Cluster>>;
/// An installer, and its id for a cluster or an infra-env.
type Question = (Arc<Access>, String);

/// What all clusters of a manager share.
pub(crate) struct Rest {
    hub: Arc<Hub>,
    options: Options,
    /// With the time of their last use.
    sessions: Mutex<Vec<(Connection, Instant)>>,
    /// Each with the age at which it is read again.
    snapshots: AsyncCache<Question, (Snapshot, Duration)>,
    ignitions: AsyncCache<Question, String>,
    /// Each with the age at which it is replaced, if it expires.
    iso_urls: AsyncCache<Question, (String, Option<Duration>)>,
    /// Keeps one tenant's installer from taking up every worker.
    limiter: Limiter,
}

/// The way to one installer.
#[derive(Clone)]
struct Connection {
    access: Arc<Access>,
    session: Arc<Session>,
}

impl Connection {
    fn question(&self, id: &str) -> Question {
        (self.access.clone(), id.to_owned())
    }

    /// The jitter keeps a fleet that was started together from asking together.
    async fn read(self, id: String, interval: Duration) -> Result<(Snapshot, Duration)> {
        let cluster = self.session.cluster(&id).await?;
        let has_failed = cluster.as_ref().is_some_and(|cluster| states::stage(&cluster.status) == Stage::Failed);
        let interval = interval * if has_failed { SLOWER_ONCE_FAILED } else { 1 };
        Ok((cluster.map(Arc::new), interval.mul_f64(0.75 + fastrand::f64() / 2.0)))
    }
}

impl Rest {
    pub fn new(hub: Arc<Hub>, options: Options) -> Arc<Self> {
        Arc::new(Self {
            hub,
            sessions: Mutex::default(),
            snapshots: AsyncCache::new(options.installer_poll_interval),
            ignitions: AsyncCache::new(Duration::ZERO),
            iso_urls: AsyncCache::new(Duration::ZERO),
            limiter: Limiter::default(),
            options,
        })
    }

    async fn connection(
        &self,
        namespace: &str,
        spec: &InstallerApi,
        allowed: &Allowed,
        trigger: &Trigger,
    ) -> Result<Connection> {
        let mut secrets = Vec::new();
        for name in spec.secret_names() {
            secrets.extend(saved::secret(&self.hub, namespace, name, trigger).await?);
        }
        let secrets = secrets.iter().map(AsRef::as_ref);
        let access = Arc::new(Access::new(spec, secrets, allowed).map_err(|problem| Error::new(problem.to_string()))?);
        let (mut sessions, now) = (self.sessions.lock(), Instant::now());
        sessions.retain(|(_, used)| now < *used + KEEP_SESSIONS_FOR);
        if let Some((connection, used)) = sessions.iter_mut().find(|(connection, _)| connection.access == access) {
            *used = now;
            return Ok(connection.clone());
        }
        let connection = Connection { session: Arc::new(Session::new(&access)?), access };
        sessions.push((connection.clone(), now));
        Ok(connection)
    }

    /// Polls for as long as reconciles keep calling this. Until the first answer the error is a stale one.
    fn follow(&self, connection: &Result<Connection>, id: &str, trigger: &Trigger) -> Result<Snapshot> {
        let connection = connection.as_ref().map_err(Error::clone)?;
        let read = || connection.clone().read(id.to_owned(), self.options.installer_poll_interval);
        let get = |age| self.snapshots.get(connection.question(id), age, trigger, read);
        let age = get(None).and_then(Result::ok).map(|(_, age)| age);
        let silent = || Error::stale(format!("the installer at {} has not answered", connection.access.url));
        Ok(get(age).ok_or_else(silent)??.0)
    }

    /// Even a change that failed may have happened, and the next plan must not start from an older view.
    async fn refresh(&self, connection: &Connection, id: &str) {
        let answer = connection.clone().read(id.to_owned(), self.options.installer_poll_interval).await;
        self.snapshots.replace(&connection.question(id), answer);
    }
}
