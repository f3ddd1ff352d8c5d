//! The changes of status that deserve an Event, and those that cannot wait.

use openshift_agent_api::config::condition::KUBELET_CERTIFICATE_VALID;
use openshift_agent_api::config::condition::READY_TO_ORPHAN;
use openshift_agent_api::config::condition::{
    CERTIFICATES_APPROVED, DATA_SECRET_AVAILABLE, HOST_APPROVED, HOST_INSTALLED, REPLACEABLE,
};
use openshift_agent_api::config::{ConfigStatus, OpenshiftAssistedConfig};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{READY, RECONCILED, find, has_flipped, have_same_reasons, is_true};
use openshift_agent_runtime::controller::debounce::{Urgency, answers_an_edit};
use openshift_agent_runtime::controller::events::Event;
use openshift_agent_runtime::write::Write;

use crate::plan::step::Step;

pub fn urgency(before: &ConfigStatus, after: &ConfigStatus) -> Urgency {
    let is_edited = answers_an_edit(before.observed_generation, after.observed_generation);
    // The name of the host is all that ties the Machine to its Node once the installer has forgotten it.
    let host = |status: &ConfigStatus| status.host.as_ref().map(|host| (host.id.clone(), host.name.clone()));
    let is_installing = find(&after.conditions, HOST_INSTALLED).is_some_and(|it| it.reason == Reason::Installing);
    let reason = |status: &ConfigStatus, type_| find(&status.conditions, type_).map(|it| it.reason.clone());
    let is_awaited = is_edited
        || host(before) != host(after)
        || before.initialization != after.initialization
        || has_flipped(&before.conditions, &after.conditions, &[DATA_SECRET_AVAILABLE])
        // The control plane starts an install by this and the approval.
        || find(&before.conditions, RECONCILED).is_some()
        || has_flipped(&before.conditions, &after.conditions, &[READY, HOST_APPROVED, CERTIFICATES_APPROVED, "Paused"])
        // It takes an etcd member away by these two.
        || has_flipped(&before.conditions, &after.conditions, &[REPLACEABLE])
        || before.replacement_template != after.replacement_template
        // It lets a Machine of a deleted Cluster go by this.
        || reason(before, READY_TO_ORPHAN) != reason(after, READY_TO_ORPHAN)
        || reason(before, KUBELET_CERTIFICATE_VALID) != reason(after, KUBELET_CERTIFICATE_VALID)
        || between(before, after).is_some();
    Urgency::of(is_awaited, is_installing && have_same_reasons(&before.conditions, &after.conditions))
}

/// A status that is being rebuilt, as after a restore, has no earlier conditions and so causes no Event.
pub fn between(before: &ConfigStatus, after: &ConfigStatus) -> Option<Event> {
    let changed = |type_| {
        let (old, new) = (find(&before.conditions, type_)?, find(&after.conditions, type_)?);
        (old.reason != new.reason).then_some(new)
    };
    let host = after.host.as_ref().map(|host| format!("host {} (Agent {})", host.name, host.id));
    match (changed(HOST_INSTALLED), host) {
        (Some(installed), _) if installed.reason == Reason::HostFailed => Some(Event::warning("HostFailed", installed)),
        (Some(installed), Some(host)) if is_true(installed) => {
            Some(Event::normal("HostJoined", format!("{host} has joined")))
        }
        (_, Some(host)) if changed(HOST_APPROVED).is_some_and(is_true) => {
            Some(Event::normal("HostApproved", format!("{host} is approved")))
        }
        _ => None,
    }
}

/// The status cannot tell this one: the first that is written may have the bootstrap data already, like a rebuilt one.
pub fn of_step(config: &OpenshiftAssistedConfig, step: &Step) -> Option<Event> {
    let Step::Secret(Write::Create(secret)) = step else { return None };
    let is_first = config.status.as_ref().is_none_or(|status| status.initialization.is_none());
    (is_first && secret.name() == config.name()).then(|| Event::normal("BootDataReady", "a host can now boot"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use openshift_agent_runtime::conditions::{false_, from_wait};
    use serde_json::{from_value, json};

    #[test]
    fn boot_data_is_announced_once_even_before_the_first_status() {
        let reason = |status, secret: &str| {
            let config = from_value(json!({"metadata": {"name": "a"}, "spec": {}, "status": status})).unwrap();
            let step = Step::Secret(Write::Create(from_value(json!({"metadata": {"name": secret}})).unwrap()));
            of_step(&config, &step).map(|event| event.reason)
        };
        assert_eq!(reason(json!(null), "a"), Some("BootDataReady"));
        assert_eq!(reason(json!({}), "a"), Some("BootDataReady"));
        assert_eq!(reason(json!({}), "a-pull-secret"), None);
        assert_eq!(reason(json!({"initialization": {"dataSecretCreated": true}}), "a"), None);
    }

    #[test]
    fn what_the_start_of_an_install_depends_on_is_written_at_once() {
        let status = |conditions| ConfigStatus { conditions, ..Default::default() };
        let (approved, waiting) = (from_wait(HOST_APPROVED, None), false_(HOST_APPROVED, Reason::WaitingForHost, ""));
        for (before, expected) in [
            (vec![approved], Urgency::Now),
            (vec![waiting.clone(), false_(RECONCILED, Reason::StepFailed, "")], Urgency::Now),
            (vec![false_(HOST_APPROVED, Reason::Starting, "")], Urgency::Soon),
        ] {
            assert_eq!(urgency(&status(before), &status(vec![waiting.clone()])), expected);
        }
    }
}
