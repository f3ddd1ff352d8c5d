//! The changes of status that deserve an Event.

use openshift_agent_api::control_plane::ControlPlaneStatus;
use openshift_agent_api::control_plane::condition::{INSTALLED, UPGRADE_COMPLETED};
use openshift_agent_runtime::conditions::{find, holds};
use openshift_agent_runtime::events::Milestone;

pub const INSTALL_COMPLETED: &str = "InstallCompleted";
pub const UPGRADED: &str = "UpgradeCompleted";

/// A status that is being rebuilt, as after a restore, has no earlier stage and so passes no milestone.
pub fn between(before: &ControlPlaneStatus, after: &ControlPlaneStatus) -> Option<Milestone> {
    let is_running = |stage: &str| matches!(stage, "Preparing" | "Installing" | "Finalizing");
    let (old, new) = (before.install.as_ref()?, after.install.as_ref()?);
    let (installed, version) =
        (find(&after.conditions, INSTALLED)?, after.distribution_version.as_deref().unwrap_or_default());
    match (old.stage.as_str(), new.stage.as_str()) {
        ("Installed", "Installed") => {}
        (old, new) if old == new || (is_running(old) && is_running(new)) => return None,
        (_, "Installed") => return Some(Milestone::normal(INSTALL_COMPLETED, format!("{version} is installed"))),
        (_, "Failed") => return Some(Milestone::warning("InstallFailed", installed)),
        (_, "Restarting") if new.attempt > old.attempt => {
            return Some(Milestone::warning("InstallRestarted", installed));
        }
        (_, "Restarting") => return Some(Milestone::normal("InstallRestarted", &installed.message)),
        (_, stage) => {
            return is_running(stage).then(|| Milestone::normal("InstallStarted", format!("attempt {}", new.attempt)));
        }
    }
    let (old, new) = (find(&before.conditions, UPGRADE_COMPLETED)?, find(&after.conditions, UPGRADE_COMPLETED)?);
    match new.reason.as_str() {
        _ if before.distribution_version.is_some() && before.distribution_version != after.distribution_version => {
            Some(Milestone::normal(UPGRADED, format!("the cluster runs {version}")))
        }
        _ if old.reason == new.reason || holds(new) => None,
        "UpgradeInProgress" => Some(Milestone::normal("UpgradeStarted", format!("upgrading from {version}"))),
        _ => Some(Milestone::warning("UpgradeFailed", new)),
    }
}
