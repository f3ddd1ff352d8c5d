//! Showing something again whenever it changes.

use std::time::Duration;

use anyhow::{Result, bail};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::upgrade_policy::OpenshiftAssistedUpgradePolicy;
use serde::Serialize;
use tokio::time::Instant;

use super::fleet::Fleet;
use super::snapshot::Stores;
use super::view::{self, Room};
use super::{Report, Snapshot};
use crate::Outcome;
use crate::hub::watches::Watches;
use crate::hub::{self, Hub};
use crate::output::screen::{self, Format, Screen};
use crate::output::text::{Line, Tone};

/// What ends a watch of one cluster.
pub trait Goal {
    /// The last words, or why the goal cannot be reached. `None` until one of the two is known.
    fn outcome(&self, seen: &Snapshot, report: &Report) -> Option<Result<String>>;
}

pub struct Watch {
    pub screen: Screen,
    pub format: Option<Format>,
    /// Zero means none.
    pub timeout: Duration,
}

struct Running {
    watch: Watch,
    watches: Watches,
    deadline: Option<Instant>,
    last_data: String,
    last_trouble: String,
}

impl Watch {
    fn start(self) -> Running {
        let deadline = Instant::now().checked_add(self.timeout).filter(|_| !self.timeout.is_zero());
        Running {
            watch: self,
            watches: Watches::new(true),
            deadline,
            last_data: String::new(),
            last_trouble: String::new(),
        }
    }

    pub async fn cluster(self, hub: &Hub, name: &str, goal: &dyn Goal) -> Result<Outcome> {
        let mut running = self.start();
        let sources = Stores::open(hub, name, &mut running.watches).await?;
        loop {
            let Some(seen) = sources.snapshot() else { bail!("Cluster {name} has been deleted") };
            let report = Report::new(&seen, Timestamp::now());
            running.show(&report, |room| view::cluster(&report, room))?;
            if let Some(last_words) = goal.outcome(&seen, &report).transpose()? {
                let Watch { mut screen, format, .. } = running.watch;
                format
                    .is_none()
                    .then(|| screen.print(&[Line::default(), Line::new(Tone::Good, last_words)]))
                    .transpose()?;
                return Ok(Outcome::Fine);
            }
            if !running.next(Duration::from_millis(200)).await? {
                let cause = report.waiting_for.map(|wait| format!(": {}", wait.message)).unwrap_or_default();
                bail!("timed out waiting for {name}{cause}");
            }
        }
    }

    pub async fn policy(self, hub: &Hub, name: &str, is_live: bool) -> Result<Outcome> {
        let mut running = Running { watches: Watches::new(is_live), ..self.start() };
        let named = kube::runtime::watcher::Config::default().fields(&format!("metadata.name={name}"));
        let policies =
            running.watches.add(kube::Api::<OpenshiftAssistedUpgradePolicy>::all(hub.client.clone()), (), named);
        running.watches.list().await?;
        loop {
            let Some(policy) = policies.state().pop() else {
                bail!("there is no upgrade policy {name}. kubectl get oaup lists them")
            };
            running.show(&policy.status, |room| super::policy::lines(&policy, room))?;
            let state = super::policy::state(&policy);
            if !is_live || matches!(state, Some(Reason::Idle | Reason::Halted | Reason::InvalidSpec)) {
                return Ok(Outcome::fine_if(matches!(
                    state,
                    Some(Reason::Idle | Reason::Progressing | Reason::Paused)
                )));
            }
            if !running.next(Duration::from_millis(200)).await? {
                bail!("timed out waiting for upgrade policy {name}");
            }
        }
    }

    pub async fn fleet(self, hub: &Hub, scope: Option<&str>) -> Result<Outcome> {
        let mut running = self.start();
        let fleet = Fleet::open(hub, scope, &mut running.watches).await?;
        let mut outcome = Outcome::Problem;
        loop {
            match fleet.reports().await {
                Ok(reports) => {
                    running
                        .show(&super::Items { items: &reports }, |room| view::fleet(&reports, scope.is_none(), room))?;
                    outcome = Outcome::fine_if(!reports.iter().any(Report::has_problem));
                }
                Err(trouble) => running.warn(&trouble)?,
            }
            if !running.next(Duration::from_secs(2)).await? {
                return Ok(outcome);
            }
        }
    }
}

impl Running {
    fn show(&mut self, data: &impl Serialize, lines: impl Fn(Room) -> Vec<Line>) -> Result<()> {
        let screen = &mut self.watch.screen;
        let Some(format) = self.watch.format else {
            return Ok(screen.redraw(lines(Room { width: screen.width(), height: screen.height() }))?);
        };
        let text = serde_json::to_string(data)?;
        if text != self.last_data {
            self.last_data = text;
            screen.data(format, data)?;
        }
        Ok(())
    }

    /// False once the time is up.
    async fn next(&mut self, pause: Duration) -> Result<bool> {
        let change = self.watches.change(pause);
        let trouble = match self.deadline {
            Some(deadline) if deadline <= Instant::now() => return Ok(false),
            Some(deadline) => tokio::time::timeout_at(deadline, change).await.unwrap_or_default(),
            None => change.await,
        };
        trouble.map_or(Ok(()), |trouble| self.warn(&trouble)).map(|()| true)
    }

    /// An install outlasts a restart of the management cluster's API, and so must its watch.
    fn warn(&mut self, trouble: &anyhow::Error) -> Result<()> {
        let cause = trouble.root_cause().to_string();
        if cause != self.last_trouble {
            self.last_trouble = cause;
            self.watch.screen.clear()?;
            screen::warn(format!("{}. Trying again; what is shown may be old meanwhile", hub::explain(trouble)))?;
        }
        Ok(())
    }
}
