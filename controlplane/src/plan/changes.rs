//! A cluster's side of its upgrade policy: it takes the place that it was given, and reports until it gives that back.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::day2::{ChangesStatus, RunningChange};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{InstallRecord, StartedChange};
use openshift_agent_api::upgrade_policy::release_change;
use openshift_agent_runtime::conditions::{self, Wait};

use super::effects::{Effects, RecordChange};
use super::{mirrors, pools, status::health};
use crate::context::{Context, turn, upgrade_path};
use crate::observed::upgrade_progress;
use crate::observed::workload::WorkloadSnapshot;

/// The pools look done until the machine-config operator has rendered the edited mirrors.
const RENDERING_SECONDS: i64 = 30;
const EARLIER_RELEASES: usize = 4;

/// What waits for nothing but its upgrade policy.
#[derive(Clone, Copy)]
pub struct Queued {
    pub mirrors: bool,
    pub upgrade: bool,
}

/// Times in a status have whole seconds.
fn whole(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

fn started(cx: Context, name: String) -> StartedChange {
    cx.record
        .started_change
        .clone()
        .filter(|it| it.name == name)
        .unwrap_or(StartedChange { name, since: whole(cx.seen.now) })
}

/// The record is stored before any step, and that write fails if the policy has taken its admission back.
pub fn start(cx: Context, what: &str, change: Option<String>, out: &mut Effects) -> Result<(), Wait> {
    turn::check(cx, what, change.as_deref())?;
    note_start(cx, change, out);
    Ok(())
}

/// The same for a change that is to repair a failing one, whose place it takes.
pub fn repair(cx: Context, what: &str, change: Option<String>, out: &mut Effects) -> Result<(), Wait> {
    turn::check_repair(cx, what)?;
    note_start(cx, change, out);
    Ok(())
}

fn note_start(cx: Context, change: Option<String>, out: &mut Effects) {
    if let Some(name) = change.filter(|_| cx.control_plane.spec.upgrade_policy().is_some()) {
        let mut started = started(cx, name);
        if is_withdrawn_after_refusal(cx, &started) && cx.record.requested_upgrade.is_none() {
            started.since = whole(cx.seen.now);
        }
        out.record.push(RecordChange::StartedChange(Some(started)));
    }
}

pub fn is_of_mirrors(change: &str) -> bool {
    change.starts_with(&turn::mirrors_change(""))
}

fn reported(cx: Context<'_>) -> Option<&ChangesStatus> {
    cx.control_plane.status.as_ref()?.changes.as_ref()
}

/// For an upgrade that is not under way. Closing its window has not fixed what OpenShift objected to.
fn is_withdrawn_after_refusal(cx: Context, started: &StartedChange) -> bool {
    let has_failed = |running: &RunningChange| running.failing && running.name == started.name;
    started.name == turn::wanted_release(&cx.control_plane.spec)
        && reported(cx).is_some_and(|status| status.running.as_ref().is_some_and(has_failed))
}

/// Notes whether the release that `before` ran had soaked, in the pass that sees the cluster move on from it.
fn note_unsoaked(status: &mut ChangesStatus, before: &ChangesStatus, soak_seconds: i64, now: Timestamp) {
    let upgrade = |status: &ChangesStatus| Some(status.running.clone()?.name).filter(|name| !is_of_mirrors(name));
    let next = upgrade(status).or(status.taken.first().cloned());
    status.unsoaked.clone_from(&before.unsoaked);
    if let Some(left) = before.taken.first().filter(|left| next.as_ref() != Some(left) && next != upgrade(before)) {
        status.unsoaked.retain(|release| release != left);
        status.unsoaked.extend((before.longest_health(now) < Some(soak_seconds)).then(|| left.clone()));
    }
    status.unsoaked.retain(|release| status.taken.contains(release));
}

fn taken(cx: Context, snapshot: &WorkloadSnapshot) -> Vec<String> {
    let release =
        cx.record.release.iter().map(|release| release_change(&release.version, cx.record.release_image.as_deref()));
    let earlier =
        snapshot.version.history().iter().filter(|entry| entry.state == "Completed").skip(1).take(EARLIER_RELEASES);
    let mirrors =
        cx.record.mirrors.iter().flat_map(|mirrors| &mirrors.followed).map(|revision| turn::mirrors_change(revision));
    release.chain(mirrors).chain(earlier.map(|entry| entry.version.clone())).collect()
}

/// The upgrade that the cluster has been asked for or is applying, whoever asked.
fn upgrade_under_way(cx: Context, snapshot: &WorkloadSnapshot) -> Option<String> {
    let spec = &cx.control_plane.spec;
    let outstanding = snapshot.version.outstanding().map(|update| &update.version);
    match outstanding.or(snapshot.version.applying().map(|entry| &entry.version)) {
        Some(version) if *version != spec.distribution_version => Some(version.clone()),
        None if cx.record.requested_upgrade.is_none() => None,
        _ => Some(turn::wanted_release(spec)),
    }
}

fn running(started: &StartedChange) -> RunningChange {
    RunningChange { name: started.name.clone(), since: Some(Time(started.since)), ..Default::default() }
}

/// `None` once the change is over, or if it has come to nothing.
fn follow(
    cx: Context,
    snapshot: &WorkloadSnapshot,
    is_queued: bool,
    is_healthy: bool,
) -> Option<(StartedChange, RunningChange)> {
    let workers = pools::status::condition(snapshot);
    let is_degraded = workers.reason == Reason::PoolDegraded;
    if let Some(name) = upgrade_under_way(cx, snapshot) {
        let is_failing = snapshot.version.refusal().is_some()
            || upgrade_progress::of(&snapshot.version).is_some_and(|it| it.is_failing);
        let started = started(cx, name);
        return Some((started.clone(), RunningChange { failing: is_failing || is_degraded, ..running(&started) }));
    }
    let started = cx.record.started_change.clone()?;
    if !taken(cx, snapshot).contains(&started.name) {
        if is_withdrawn_after_refusal(cx, &started) {
            return Some((started.clone(), RunningChange { failing: true, ..running(&started) }));
        }
        let is_being_written =
            mirrors::pending_change(cx).as_ref() == Some(&started.name) && !is_queued && turn::may_have_come(cx);
        return is_being_written.then(|| (started.clone(), running(&started)));
    }
    let is_rendering =
        is_of_mirrors(&started.name) && snapshot.taken_at.duration_since(started.since).as_secs() < RENDERING_SECONDS;
    let has_work =
        snapshot.is_reconfiguring() || snapshot.pools.iter().any(|pool| !pool.spec.paused && pool.has_work());
    let applied = !is_rendering && !has_work;
    let are_pools_done = conditions::is_true(&workers) || workers.reason == Reason::PoolPaused;
    (!(applied && is_healthy && are_pools_done))
        .then(|| (started.clone(), RunningChange { failing: is_degraded, applied, ..running(&started) }))
}

fn note_health(status: &mut ChangesStatus, is_healthy: bool, now: Timestamp) {
    if status.running.is_some() {
        (status.healthy_since, status.healthy_seconds) = (None, None);
    } else if is_healthy {
        status.healthy_since.get_or_insert(Time(whole(now)));
    } else if let Some(since) = status.healthy_since.take() {
        status.healthy_seconds = status.healthy_seconds.max(Some(now.duration_since(since.0).as_secs()));
    }
}

/// `cx` has the record with what this pass starts, and `stored` is the record without that.
pub fn plan(cx: Context, stored: &InstallRecord, queued: Queued, out: &mut Effects) -> Option<ChangesStatus> {
    let spec = &cx.control_plane.spec;
    if spec.upgrade_policy().is_none() {
        out.record.push(RecordChange::StartedChange(None));
        return None;
    }
    let before = reported(cx).cloned();
    let release = (!upgrade_path::is_reached(spec, cx.record)).then(|| turn::wanted_release(spec));
    let mirrors = mirrors::pending_change(cx);
    let pending = Vec::from_iter(mirrors.iter().chain(&release).cloned());
    let Some(snapshot) = cx.seen.snapshot() else {
        // A cluster that has never answered this control plane may be in the middle of a change.
        let mut status = before?;
        if !cx.seen.awaits_snapshot() {
            status.ready = None;
            status.running = status.running.or(stored.started_change.as_ref().map(running));
            note_health(&mut status, false, cx.seen.now);
        }
        return Some(ChangesStatus { pending, ..status });
    };
    let is_failing = snapshot.version.condition("Failing").is_some_and(|it| it.is_true());
    let is_healthy = !is_failing && health::of_control_plane(cx, &[]).iter().all(conditions::is_true);
    let (started, running) = follow(cx, snapshot, queued.mirrors, is_healthy).unzip();
    out.record.push(RecordChange::StartedChange(started));
    let ready = mirrors.filter(|_| queued.mirrors).or(release.filter(|_| queued.upgrade));
    let mut status = ChangesStatus { taken: taken(cx, snapshot), pending, ready, running, ..Default::default() };
    if let Some(before) = &before {
        note_unsoaked(&mut status, before, turn::soak_seconds(cx), cx.seen.now);
    }
    if let Some(before) = before.filter(|before| before.taken == status.taken) {
        (status.healthy_since, status.healthy_seconds) = (before.healthy_since, before.healthy_seconds);
    }
    note_health(&mut status, is_healthy, cx.seen.now);
    Some(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(taken: &[&str], running: Option<&str>, healthy_seconds: Option<i64>) -> ChangesStatus {
        let running = running.map(|name| RunningChange { name: name.to_owned(), ..Default::default() });
        let taken = taken.iter().map(|it| (*it).to_owned()).collect();
        ChangesStatus { taken, running, healthy_seconds, ..Default::default() }
    }

    #[test]
    fn a_release_that_was_left_before_it_had_soaked_does_not_count_as_taken() {
        for (running, healthy_seconds, counts) in
            [(Some("1"), None, false), (None, Some(59), false), (None, Some(60), true)]
        {
            let mut before = status(&["1", "0"], running, healthy_seconds);
            let upgrading = || status(&["1", "0"], Some("2"), None);
            for mut next in [upgrading(), upgrading(), status(&["2", "1", "0"], None, Some(99))] {
                note_unsoaked(&mut next, &before, 60, Timestamp::default());
                before = next;
            }
            assert_eq!(["0", "1", "2"].map(|release| before.has_taken(release)), [true, counts, true]);
        }
    }
}
