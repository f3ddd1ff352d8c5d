//! The changes of status that deserve an Event.

use openshift_agent_api::config::ConfigStatus;
use openshift_agent_api::config::condition::{DATA_SECRET_AVAILABLE, HOST_APPROVED, HOST_INSTALLED};
use openshift_agent_runtime::conditions::{find, holds};
use openshift_agent_runtime::events::Milestone;

/// A status that is being rebuilt, as after a restore, has no earlier conditions and so passes no milestone.
pub fn between(before: &ConfigStatus, after: &ConfigStatus) -> Option<Milestone> {
    let changed = |type_| {
        let (old, new) = (find(&before.conditions, type_)?, find(&after.conditions, type_)?);
        (old.reason != new.reason).then_some(new)
    };
    let host = after.host.as_ref().map(|host| format!("host {} (Agent {})", host.name, host.id));
    match (changed(HOST_INSTALLED), host) {
        (Some(installed), _) if installed.reason == "HostFailed" => Some(Milestone::warning("HostFailed", installed)),
        (Some(installed), Some(host)) if holds(installed) => {
            Some(Milestone::normal("HostJoined", format!("{host} has joined")))
        }
        (_, Some(host)) if changed(HOST_APPROVED).is_some_and(holds) => {
            Some(Milestone::normal("HostApproved", format!("{host} is approved")))
        }
        _ => changed(DATA_SECRET_AVAILABLE)
            .filter(|it| holds(it))
            .map(|_| Milestone::normal("BootDataReady", "a host can now boot")),
    }
}
