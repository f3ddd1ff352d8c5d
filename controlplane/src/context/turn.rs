//! Whether a change may start now: in a maintenance window, and once its upgrade policy has admitted it.

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::{ControlPlaneSpec, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::upgrade_policy::{KIND, release_change};
use openshift_agent_api::windows::{self, WindowState};
use openshift_agent_runtime::conditions::Wait;

use super::{Context, upgrade_path};
use crate::observed::machines::MachineObjects;
use crate::observed::upgrade_policy::PolicyView;

/// The value of the annotation that admits a change. It holds for no copy of the control plane, and in no other wave.
pub fn admission(uid: &str, policy: &str, wave: &str, change: &str) -> String {
    format!("{change}, in wave {wave} of {policy}, for {uid}")
}

pub fn wanted_release(spec: &ControlPlaneSpec) -> String {
    release_change(&spec.distribution_version, filled(&spec.release_image))
}

pub fn mirrors_change(revision: &str) -> String {
    format!("mirrors {revision}")
}

fn skips_queue(cx: Context) -> bool {
    let spec = &cx.control_plane.spec;
    let version = cx.control_plane.version_that_skips_queue();
    version == Some(&spec.distribution_version) && !upgrade_path::is_reached(spec, cx.record)
}

pub fn check_window(spec: &ControlPlaneSpec, now: Timestamp, what: &str) -> Result<(), Wait> {
    match windows::state(&spec.maintenance_windows, now) {
        Ok(closed @ WindowState::ClosedUntil(_)) => Err(Wait::new(
            Reason::OutsideMaintenanceWindow,
            format!("{what} waits for the next maintenance window, which {closed}"),
        )),
        Ok(_) => Ok(()),
        Err(cause) => Err(Wait::new(Reason::InvalidSpec, format!("{}: {cause}", windows::FIELD))),
    }
}

pub fn check_policy(
    control_plane: &ControlPlane,
    cluster: &impl Meta,
    view: Option<&PolicyView>,
    change: &str,
) -> Result<(), Wait> {
    let Some(name) = control_plane.spec.upgrade_policy() else { return Ok(()) };
    let wait =
        |reason, cause: &str| Wait::new(reason, format!("the change to {change} waits for {KIND} {name}: {cause}"));
    let left_out = |cause: &str| wait(Reason::NotInUpgradePolicy, cause);
    let PolicyView { policy, selects_namespace } = view.ok_or_else(|| left_out("it does not exist"))?;
    policy.spec.check().map_err(|cause| left_out(&cause))?;
    if !selects_namespace {
        return Err(left_out(&format!("its namespaceSelector does not select {}", control_plane.namespace())));
    }
    let wave = policy.spec.wave_of(&cluster.metadata().labels.clone().unwrap_or_default());
    let (_, wave) =
        wave.ok_or_else(|| left_out(&format!("no wave selects the labels of Cluster {}", cluster.name())))?;
    let blocked = policy.status.blocked_changes.iter().find(|it| it.wave == wave.name && it.change == change);
    let cause = match blocked {
        _ if policy.spec.is_paused() => "it is paused".to_owned(),
        _ if control_plane.annotation(keys::ADMITTED)
            == Some(&admission(control_plane.uid(), name, &wave.name, change)) =>
        {
            return Ok(());
        }
        Some(blocked) => blocked.message.clone(),
        None => format!("the cluster is in the queue of wave {}", wave.name),
    };
    Err(wait(Reason::WaitingForUpgradePolicy, &cause))
}

/// The one gate for starting an upgrade or an edit of the mirrors. `change` is `None` if no policy judges it.
/// `skip-queue` takes edited mirrors along, since the release may be only on those.
pub fn check(cx: Context, what: &str, change: Option<&str>) -> Result<(), Wait> {
    if skips_queue(cx) {
        return Ok(());
    }
    check_window(&cx.control_plane.spec, cx.seen.now, what)?;
    change.map_or(Ok(()), |change| check_policy(cx.control_plane, cx.cluster, cx.seen.upgrade_policy.as_ref(), change))
}

/// A change that repairs a failing one needs no admission.
pub fn check_repair(cx: Context, what: &str) -> Result<(), Wait> {
    check(cx, what, None)?;
    let is_paused = cx.seen.upgrade_policy.as_ref().is_some_and(|view| view.policy.spec.is_paused());
    match cx.control_plane.spec.upgrade_policy().filter(|_| is_paused && !skips_queue(cx)) {
        Some(name) => {
            Err(Wait::new(Reason::WaitingForUpgradePolicy, format!("{what} waits for {KIND} {name}: it is paused")))
        }
        None => Ok(()),
    }
}

/// Of the cluster's wave.
pub fn soak_seconds(cx: Context) -> i64 {
    let labels = cx.cluster.metadata.labels.clone().unwrap_or_default();
    let wave = cx.seen.upgrade_policy.as_ref().and_then(|view| view.policy.spec.wave_of(&labels));
    wave.map_or(0, |(_, wave)| wave.soak_seconds())
}

/// False if neither an upgrade nor an edit of the management cluster's mirrors could pass the gate.
pub fn may_have_come(cx: Context) -> bool {
    let is_admitted =
        cx.control_plane.spec.upgrade_policy().is_none() || cx.control_plane.annotation(keys::ADMITTED).is_some();
    skips_queue(cx) || (is_admitted && check_window(&cx.control_plane.spec, cx.seen.now, "").is_ok())
}

/// A replacement that has added its Machine is finished, whatever the time.
pub fn why_rollout_waits(cx: Context) -> Option<Wait> {
    let is_due = cx.is_installed() && cx.seen.machines.iter().any(|objects| objects.needs_rollout(cx.seen));
    let has_surged = || {
        !cx.is_single_node()
            && cx.seen.live_machines().count() + cx.record.pending_machines.len()
                > cx.replicas() + cx.wanted(NodeRole::Arbiter)
    };
    (is_due && !has_surged()).then(|| check_window(&cx.control_plane.spec, cx.seen.now, "the rollout").err())?
}

pub fn is_rollout_due(cx: Context, objects: &MachineObjects) -> bool {
    objects.needs_rollout(cx.seen) && why_rollout_waits(cx).is_none()
}
