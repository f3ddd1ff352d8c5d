//! The changes of status that deserve an Event, and those that cannot wait.

use openshift_agent_api::control_plane::ControlPlaneStatus;
use openshift_agent_api::control_plane::condition::{
    AVAILABLE, INSTALLED, REMEDIATING, ROLLING_OUT, UPGRADE_COMPLETED,
};
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{READY, find, has_flipped, have_same_reasons, is_true};
use openshift_agent_runtime::controller::debounce::{Urgency, answers_an_edit};
use openshift_agent_runtime::controller::events::Event;

use crate::observed::Observed;
use crate::plan::step::{Step, WorkloadChange};

pub const INSTALL_COMPLETED: &str = "InstallCompleted";
pub const UPGRADED: &str = "UpgradeCompleted";

pub fn urgency(before: &ControlPlaneStatus, after: &ControlPlaneStatus) -> Urgency {
    let is_edited = answers_an_edit(before.observed_generation, after.observed_generation);
    let is_installing = find(&after.conditions, INSTALLED).is_some_and(|it| it.reason == Reason::Installing);
    let is_awaited = is_edited
        || (&before.initialization, &before.version) != (&after.initialization, &after.version)
        || has_flipped(&before.conditions, &after.conditions, &[READY, AVAILABLE, UPGRADE_COMPLETED, "Paused"])
        || before.changes != after.changes
        || between(before, after).is_some();
    Urgency::of(is_awaited, is_installing && have_same_reasons(&before.conditions, &after.conditions))
}

/// A status that is being rebuilt, as after a restore, has no earlier stage and so causes no Event.
pub fn between(before: &ControlPlaneStatus, after: &ControlPlaneStatus) -> Option<Event> {
    let unreadable = |status| find(status, READY).filter(|ready| ready.reason == Reason::RecordUnreadable);
    if let Some(ready) = unreadable(&after.conditions).filter(|_| unreadable(&before.conditions).is_none()) {
        return Some(Event::warning(Reason::RecordUnreadable.as_str(), ready));
    }
    let is_running = |stage: &str| matches!(stage, "Preparing" | "Installing" | "Finalizing");
    let (old, new) = (before.install.as_ref()?, after.install.as_ref()?);
    let (installed, version) =
        (find(&after.conditions, INSTALLED)?, after.distribution_version.as_deref().unwrap_or_default());
    match (old.stage.as_str(), new.stage.as_str()) {
        ("Installed", "Installed") => {}
        (old, new) if old == new || (is_running(old) && is_running(new)) => return None,
        (_, "Installed") => return Some(Event::normal(INSTALL_COMPLETED, format!("{version} is installed"))),
        (_, "Failed") => return Some(Event::warning("InstallFailed", installed)),
        ("Installed", "Restarting") => return Some(Event::warning("ReinstallStarted", installed)),
        (_, "Restarting") if new.attempt > old.attempt => {
            return Some(Event::warning("InstallRestarted", installed));
        }
        (_, "Restarting") => return Some(Event::normal("InstallRestarted", &installed.message)),
        (_, stage) => {
            return is_running(stage).then(|| Event::normal("InstallStarted", format!("attempt {}", new.attempt)));
        }
    }
    of_members(before, after).or_else(|| of_upgrade(before, after))
}

/// An upgrade is announced when it is sent. Until then it may yet be refused.
pub fn of_step(seen: &Observed, step: &Step) -> Option<Event> {
    let Step::Workload(WorkloadChange::RequestUpgrade(Some(update))) = step else { return None };
    let running = &seen.snapshot()?.version.running()?.version;
    Some(Event::normal("UpgradeStarted", format!("upgrading from {running} to {}", update.version)))
}

fn of_members(before: &ControlPlaneStatus, after: &ControlPlaneStatus) -> Option<Event> {
    if after.last_remediation.is_some() && before.last_remediation != after.last_remediation {
        return Some(Event::warning("RepairStarted", find(&after.conditions, REMEDIATING)?));
    }
    let (old, new) = (find(&before.conditions, ROLLING_OUT)?, find(&after.conditions, ROLLING_OUT)?);
    match (is_true(old), is_true(new)) {
        (false, true) => Some(Event::normal("RolloutStarted", &new.message)),
        (true, false) => Some(Event::normal("RolloutEnded", "no Machine is left to replace")),
        _ => None,
    }
}

fn of_upgrade(before: &ControlPlaneStatus, after: &ControlPlaneStatus) -> Option<Event> {
    let version = after.distribution_version.as_deref().unwrap_or_default();
    let (old, new) = (find(&before.conditions, UPGRADE_COMPLETED)?, find(&after.conditions, UPGRADE_COMPLETED)?);
    match Reason::parse(&new.reason) {
        _ if before.distribution_version.is_some() && before.distribution_version != after.distribution_version => {
            Some(Event::normal(UPGRADED, format!("the cluster runs {version}")))
        }
        _ if old.reason == new.reason || is_true(new) => None,
        Some(Reason::UpgradeInProgress) => None,
        Some(reason) if reason.is_queued() => None,
        _ => Some(Event::warning("UpgradeFailed", new)),
    }
}
