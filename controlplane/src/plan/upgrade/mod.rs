//! Upgrades in place, through ClusterVersion: by digest, and past OpenShift's own checks only if forced.

mod recommendation;
mod signatures;
#[cfg(test)]
mod tests;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::condition::{UPGRADE_AVAILABLE, UPGRADE_COMPLETED};
use openshift_agent_api::day2::UpgradeStatus;
use openshift_agent_api::foreign::openshift::{ClusterVersion, Update};
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{self, Wait};

use super::pools;
use crate::context::turn;
use crate::context::upgrade_path::{digest, is_due, is_forced, is_reached, refusal};
use crate::context::{Context, spec};
use crate::observed::upgrade_progress;
use crate::observed::workload::WorkloadSnapshot;
use crate::plan::changes;
use crate::plan::effects::{Effects, RecordChange};
use crate::plan::step::{Step, WorkloadChange};

pub struct Report {
    pub conditions: Vec<Condition>,
    pub status: Option<UpgradeStatus>,
}

/// What an upgrade does not start beside.
#[derive(Clone, Copy)]
pub struct EarlierChanges {
    pub are_members_changing: bool,
    /// The version is then that of the next cluster.
    pub is_reinstall_pending: bool,
    /// Why edited mirrors have not reached the cluster. The new release may be only on those.
    pub mirrors: Option<Reason>,
}

/// What the record says of our own request, which tells it from one that someone else has made.
struct OwnRequest {
    image: Option<String>,
    is_forced: bool,
}

fn in_progress(message: impl Into<String>) -> Wait {
    Wait::new(Reason::UpgradeInProgress, message)
}

fn failed(message: impl Into<String>) -> Wait {
    Wait::new(Reason::UpgradeFailed, message)
}

/// `None` until the cluster has answered.
pub fn plan(cx: Context, earlier: EarlierChanges, out: &mut Effects) -> Option<Report> {
    let snapshot = cx.seen.snapshot()?;
    // These are steps of the upgrade, so that no request is sent while a pause that was asked for is refused.
    pools::pause_workers(cx, snapshot, out);
    let mut own = OwnRequest { image: cx.record.requested_upgrade.clone(), is_forced: cx.record.requested_force };
    let wait = next_step(cx, snapshot, earlier, &mut own, out).err();
    out.record
        .push(RecordChange::RequestedUpgrade { is_forced: own.is_forced && own.image.is_some(), image: own.image });

    let workers = pools::status::condition(snapshot);
    let progress = upgrade_progress::of(&snapshot.version).unwrap_or_default();
    let status = (!conditions::is_true(&workers)).then(|| UpgradeStatus {
        version: snapshot.version.applying().map(|entry| entry.version.clone()),
        percent: progress.percent,
        failing: (progress.is_failing || workers.reason == Reason::PoolDegraded).then_some(true),
        waiting_for: progress.waiting_for,
        worker_pools: pools::status::all(snapshot),
    });
    let unavailable = wait.iter().filter(|wait| wait.reason == Reason::UpgradeImageUnavailable);
    let mut all = Vec::from_iter(unavailable.map(|wait| wait.to_condition(UPGRADE_AVAILABLE)));
    all.extend([conditions::from_wait(UPGRADE_COMPLETED, wait.as_ref()), workers]);
    Some(Report { conditions: all, status })
}

fn next_step(
    cx: Context,
    snapshot: &WorkloadSnapshot,
    earlier: EarlierChanges,
    own: &mut OwnRequest,
    out: &mut Effects,
) -> Result<(), Wait> {
    let cluster = &snapshot.version;
    let wanted = wanted_update(cx, cluster, out);
    let is_ours = |image: &String| own.image.as_ref() == Some(image);
    let is_wanted = |image: &String| matches!(&wanted, Ok(Some(update)) if update.image == *image);
    match cluster.outstanding() {
        // The cluster retries a refused request for ever, so one that the spec no longer makes is withdrawn.
        Some(asked) if is_ours(&asked.image) => {
            if asked.version != cx.control_plane.spec.distribution_version
                || (wanted.is_ok() && !is_wanted(&asked.image))
            {
                out.steps.push(Step::Workload(WorkloadChange::RequestUpgrade(None)));
                return Err(in_progress(format!("withdrawing the upgrade to {}", asked.version)));
            }
            if let Some(cause) = why_refused_request_ends(cx, cluster, asked) {
                out.steps.push(Step::Workload(WorkloadChange::RequestUpgrade(None)));
                return Err(cause);
            }
        }
        Some(asked) if !is_wanted(&asked.image) => {
            own.image = None;
            return answer(cluster, "someone else's").map_or(Ok(()), Err);
        }
        Some(_) => {}
        None if cluster.applying().is_some_and(|entry| is_ours(&entry.image)) => {}
        None if matches!(wanted, Ok(Some(_))) => {}
        // A new process is still reading the release, and would only note the same request again.
        None if wanted.as_ref().is_err_and(|wait| wait.reason == Reason::UpgradeInProgress) => {}
        None => own.image = None,
    }
    let Some(update) = wanted? else { return progress(cx, cluster, own).map_or(Ok(()), Err) };
    let change = turn::wanted_release(&cx.control_plane.spec);
    match (cluster.outstanding(), cluster.applying()) {
        (None, None) => {
            let start = recommendation::check(cx, cluster, &update)
                .and_then(|()| may_start(snapshot, earlier, update.force))
                .and_then(|()| changes::start(cx, &format!("the upgrade to {}", update.version), Some(change), out));
            start.inspect_err(|_| own.image = None)?;
        }
        // Only an upgrade that is stuck is overtaken.
        (None, Some(_)) => {
            recommendation::check(cx, cluster, &update)?;
            turn::check_repair(cx, &format!("the upgrade to {}", update.version))?;
        }
        (Some(_), _) => {}
    }
    signatures::send(cx, snapshot, out).map_err(failed)?;
    Err(request(update, cluster, own, out))
}

/// A request that the cluster has refused would start whenever the cause is gone.
fn why_refused_request_ends(cx: Context, cluster: &ClusterVersion, asked: &Update) -> Option<Wait> {
    cluster.refusal().filter(|_| cluster.applying().is_none())?;
    let advice =
        || recommendation::check(cx, cluster, asked).err().filter(|it| it.reason == Reason::UpdateNotRecommended);
    turn::check(cx, "the refused upgrade", None).err().or_else(advice)
}

/// `None` unless a release is being applied.
fn progress(cx: Context, cluster: &ClusterVersion, own: &OwnRequest) -> Option<Wait> {
    let (message, applying) = (upgrade_progress::of(cluster)?.message, &cluster.applying()?.version);
    let asked = &cx.control_plane.spec.distribution_version;
    Some(in_progress(match cluster.running() {
        Some(_) if own.image.is_none() => format!("an upgrade that was started on the cluster itself: {message}"),
        Some(running) if running.version == *asked && applying != asked => format!(
            "spec.distributionVersion is {asked} again, but the upgrade has begun and cannot be taken back. Set it to {applying}. {message}"
        ),
        _ => message,
    }))
}

/// `None` if there is nothing to ask the cluster for.
fn wanted_update(cx: Context, cluster: &ClusterVersion, out: &mut Effects) -> Result<Option<Update>, Wait> {
    let (asked, problems) = (&cx.control_plane.spec, &cx.spec.problems);
    let Some(running) = cluster.running().filter(|_| !is_reached(asked, cx.record)) else { return Ok(None) };
    let target = cx.spec.target.as_ref().ok_or_else(|| failed(problems.to_string()))?;
    if !is_due(asked, cx.record, &target.version, cluster) {
        let refusal = refusal(asked, &target.version, cluster).filter(|_| cluster.applying().is_none());
        return refusal
            .map_or(Ok(None), |cause| Err(failed(cause + &recommendation::path_advice(cx, &running.version))));
    }
    if cx.spec.release_request(cx.seen, cx.record).is_none() {
        return Err(Wait::new(Reason::UpgradeImageUnavailable, problems.to_string()));
    }
    let reason = if cx.seen.release.is_some() { Reason::UpgradeImageUnavailable } else { Reason::UpgradeInProgress };
    let release = spec::looked_up(cx.seen, target).cloned().map_err(|wait| Wait::new(reason, wait.message))?;
    if digest(&release.image) == digest(&running.image) {
        out.record.push(RecordChange::ReleaseImage(filled(&asked.release_image).map(str::to_owned)));
        return Ok(None);
    }
    Ok(Some(Update { version: release.version, image: release.image, force: is_forced(asked) }))
}

fn request(mut update: Update, cluster: &ClusterVersion, own: &mut OwnRequest, out: &mut Effects) -> Wait {
    own.image = Some(update.image.clone());
    // Only a force that we have set is ours to take back.
    let is_forced = cluster.outstanding().is_some_and(|asked| asked.image == update.image && asked.force);
    own.is_forced = update.force || (is_forced && own.is_forced);
    update.force |= is_forced && !own.is_forced;
    let asking = in_progress(format!("asking the cluster for {}", update.version));
    if cluster.spec.desired_update.as_ref() != Some(&update) {
        out.steps.push(Step::Workload(WorkloadChange::RequestUpgrade(Some(update))));
        return asking;
    }
    answer(cluster, "the").unwrap_or(asking)
}

/// `None` unless a request is outstanding.
fn answer(cluster: &ClusterVersion, whose: &str) -> Option<Wait> {
    let asked = cluster.outstanding()?;
    let release = if asked.version.is_empty() { &asked.image } else { &asked.version };
    Some(match cluster.refusal() {
        Some(it) => Wait::new(
            Reason::UpgradeFailed,
            format!("OpenShift refuses {whose} upgrade to {release}: {}: {}", it.reason, it.message),
        ),
        None => Wait::new(
            Reason::UpgradeInProgress,
            format!("waiting for the cluster to accept {whose} upgrade to {release}"),
        ),
    })
}

/// The cluster itself would start, and then be stuck. `oc adm upgrade` makes such checks too.
fn may_start(snapshot: &WorkloadSnapshot, earlier: EarlierChanges, is_forced: bool) -> Result<(), Wait> {
    if earlier.is_reinstall_pending {
        return Err(in_progress("waiting for the reinstall. See the condition SpecApplied"));
    }
    if earlier.are_members_changing {
        return Err(Wait::new(
            Reason::UpgradeInProgress,
            "waiting until no control-plane Machine is joining or leaving",
        ));
    }
    if let Some(reason) = earlier.mirrors.filter(|_| !is_forced) {
        let reason = if reason == Reason::MirrorsPending { Reason::UpgradeInProgress } else { reason };
        return Err(Wait::new(
            reason,
            "waiting until the cluster has the edited mirrors. See the condition SpecApplied",
        ));
    }
    let failing = snapshot
        .version
        .condition("Failing")
        .filter(|it| it.is_true())
        .map(|it| format!("{}: {}", it.reason, it.message));
    let down = snapshot
        .nodes
        .iter()
        .find(|node| node.ready_since.is_none())
        .map(|node| format!("Node {} is not ready", node.name));
    match failing.or(down).filter(|_| !is_forced) {
        Some(cause) => Err(failed(format!("the upgrade starts once the cluster is healthy: {cause}"))),
        None => Ok(()),
    }
}
