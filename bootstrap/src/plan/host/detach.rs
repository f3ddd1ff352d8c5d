//! Keeps Ironic away from a host that was installed from a live ISO. To Ironic that host still runs the ISO, so a
//! conductor that takes it over inserts the ISO again, and the node's next reboot ends in discovery. A host that
//! is to outlive its Cluster is detached too. Nothing else sets that annotation.

use openshift_agent_api::foreign::metal3::{BareMetalHost, DETACHED, REBOOT};
use openshift_agent_api::meta::{Meta, annotate};

use crate::observed::Observed;

/// The annotation's value tells ours from one that the user has set.
const BY_US: &str = "openshift-agent";

/// Metal3 does nothing for a detached host, so it is attached for as long as someone asks for something.
fn has_work_for_metal3(seen: &Observed, host: &BareMetalHost) -> bool {
    let is_released = seen.machine.as_ref().is_none_or(|machine| machine.is_deleting() && !machine.is_protected());

    is_released
        || seen.config.is_deleting()
        || asks_for_reboot(host)
        || host.spec.online == Some(false)
        || host.is_powered_off()
        || host.is_being_serviced()
}

fn asks_for_reboot(host: &BareMetalHost) -> bool {
    host.all_annotations().keys().any(|key| key.split('/').next() == Some(REBOOT))
}

/// A host that is to outlive its Cluster is attached only for a reboot that Metal3's remediation has asked for.
fn is_being_rebooted(seen: &Observed, host: &BareMetalHost) -> bool {
    let is_ours = seen.record.as_ref().is_some_and(|record| !record.is_owned_elsewhere);
    let is_whole = is_ours && !seen.is_leaving() && !seen.is_cluster_ending() && host.spec.image.is_some();
    is_whole && (asks_for_reboot(host) || host.is_powered_off())
}

pub fn update(seen: &Observed, host: &mut BareMetalHost, is_claimed: bool) {
    let runs_from_its_disk = is_claimed
        && host.spec.image.as_ref().is_some_and(|image| image.is_live_iso())
        && seen.machine.as_ref().is_some_and(|machine| machine.has_joined());
    let is_due = match is_claimed && super::orphan::is_armed(seen, host) {
        true => !is_being_rebooted(seen, host),
        false => runs_from_its_disk && !has_work_for_metal3(seen, host),
    };
    if host.annotation(DETACHED).is_none_or(|value| value == BY_US) {
        annotate(&mut host.metadata, DETACHED, is_due.then_some(BY_US));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn metal3_keeps_a_host_while_it_updates_its_firmware() {
        let seen = Observed {
            machine: Some(std::sync::Arc::new(from_value(json!({"metadata": {}, "spec": {}})).unwrap())),
            ..Default::default()
        };
        let has_work = |state: &str| {
            let host = json!({"metadata": {}, "spec": {}, "status": {"operationalStatus": state, "poweredOn": true}});
            has_work_for_metal3(&seen, &from_value(host).unwrap())
        };
        assert_eq!(["OK", "servicing"].map(has_work), [false, true]);
    }
}
