//! A cluster that names a policy.

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::day2::ChangesStatus;
use serde::{Deserialize, Serialize};

/// One version of a control plane.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct MemberRef {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub version: u64,
}

impl std::fmt::Display for MemberRef {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Member {
    pub id: MemberRef,
    /// The position of its wave.
    pub wave: Option<usize>,
    /// False while it is installing, paused or being deleted.
    pub counts: bool,
    /// What its spec asks for. Its status may be older.
    pub release: String,
    /// `None` until the cluster has answered its control plane.
    pub changes: Option<ChangesStatus>,
    /// It asks for a change, and may be in the middle of it for all that is known, as after a restore.
    pub is_unknown: bool,
    pub admission: Option<String>,
    /// Its record says that it has taken its place. Its status may not say so yet.
    pub has_started: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Failing,
    TimedOut,
}

impl Member {
    /// The changes that it asks for, and does not have.
    pub fn pending(&self) -> impl Iterator<Item = &str> {
        let told = self.changes.iter().flat_map(|changes| &changes.pending).filter(|change| **change != self.release);
        let runs_it = self.changes.as_ref().is_some_and(|changes| changes.taken.first() == Some(&self.release));
        told.chain((!runs_it).then_some(&self.release)).map(String::as_str)
    }

    pub fn has_taken(&self, change: &str) -> bool {
        self.changes.as_ref().is_some_and(|changes| changes.has_taken(change))
    }

    /// The change that would start if it were admitted.
    pub fn ready(&self) -> Option<&str> {
        let ready = self.changes.as_ref()?.ready.as_deref()?;
        (self.counts && !self.is_unknown && self.pending().any(|change| change == ready)).then_some(ready)
    }

    pub fn running(&self) -> Option<&openshift_agent_api::day2::RunningChange> {
        self.changes.as_ref()?.running.as_ref()
    }

    pub fn failure(&self, now: Timestamp, timeout_seconds: i64) -> Option<Failure> {
        let running = self.running()?;
        let is_late =
            running.since.as_ref().is_some_and(|since| now.duration_since(since.0).as_secs() >= timeout_seconds);
        running.failing.then_some(Failure::Failing).or(is_late.then_some(Failure::TimedOut))
    }

    pub fn is_healthy(&self) -> bool {
        !self.is_unknown
            && !self.has_started
            && self.changes.as_ref().is_some_and(|changes| changes.healthy_since.is_some())
    }

    /// One that has soaked need not do so again after an outage.
    pub fn has_soaked(&self, now: Timestamp, seconds: i64) -> bool {
        self.is_healthy() && self.changes.as_ref().and_then(|changes| changes.longest_health(now)) >= Some(seconds)
    }
}
