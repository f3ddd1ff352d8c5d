//! Lets a host outlive its Cluster. It is detached beforehand. When the Cluster is deleted, its Metal3Machine is made
//! to forget it, because CAPM3 would power it off. It keeps its `consumerRef`, so no other Machine is offered it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::condition::READY_TO_ORPHAN;
use openshift_agent_api::foreign::metal3;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::metal3::Metal3Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::meta::annotate;
use openshift_agent_api::meta::set_flag;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{self, Wait};

use super::marks::claimed_host;
use crate::observed::Observed;
use crate::observed::metal3::PAUSED_BY_US;

fn is_asked(seen: &Observed) -> bool {
    let is_labelled = || seen.metal3.hosts.iter().any(|host| host.has_flag(keys::ORPHAN));
    seen.machine.as_ref().is_some_and(|machine| machine.has_joined())
        && seen.control_plane.as_ref().map_or_else(is_labelled, |control_plane| control_plane.leaves_site_running())
}

/// For the Machine's own host. False while the Machine is scaled away or replaced.
pub fn is_armed(seen: &Observed, host: &BareMetalHost) -> bool {
    let is_released = seen.machine.as_ref().is_some_and(|machine| machine.is_deleting() && !machine.is_protected());
    let still_runs = host.has_flag(keys::ORPHAN) || (host.spec.image.is_some() && !is_released);
    still_runs && (seen.is_cluster_ending() || !is_released) && is_asked(seen)
}

/// True if the Machine's host is being handed back.
pub fn is_under_way(seen: &Observed) -> bool {
    seen.is_cluster_ending() && claimed_host(seen).is_some_and(|host| is_armed(seen, host))
}

pub fn update_host(seen: &Observed, host: &mut BareMetalHost, is_claimed: bool) {
    let is_armed = is_claimed && is_armed(seen, host);
    set_flag(&mut host.metadata, keys::ORPHAN, is_armed);
    // Or garbage collection would delete the host together with its Metal3Machine.
    if is_armed && seen.is_cluster_ending() {
        host.metadata
            .owner_references
            .iter_mut()
            .for_each(|all| all.retain(|owner| owner.kind != metal3::MACHINE_KIND));
    }
}

/// Until its deletion it is paused, or CAPM3 would find the host again.
pub fn update_machine(machine: &mut Metal3Machine) {
    let pause = (!machine.is_deleting()).then_some(PAUSED_BY_US);
    annotate(&mut machine.metadata, metal3::HOST_ANNOTATION, None);
    annotate(&mut machine.metadata, keys::PAUSED, pause);
}

pub fn condition(seen: &Observed) -> Option<Condition> {
    let machine = seen.machine.as_ref().filter(|_| is_asked(seen))?;
    let waiting = |reason, message: String| Some(Wait::new(reason, message).to_condition(READY_TO_ORPHAN));
    if !machine.is_on_metal3() {
        return waiting(
            Reason::Unsupported,
            "only a host of Metal3 can outlive its Machine. Set spec.deletionPolicy to Delete".to_owned(),
        );
    }
    let host = claimed_host(seen).filter(|host| is_armed(seen, host));
    if let Some(host) = host.filter(|host| !host.is_detached() || !host.has_flag(keys::ORPHAN)) {
        return waiting(
            Reason::WaitingForDetach,
            format!("waiting until Metal3 has detached BareMetalHost {}", host.name()),
        );
    }
    let is_linked = |host: &BareMetalHost| {
        host.owners().iter().any(|owner| owner.kind == metal3::MACHINE_KIND)
            || seen.metal3.machine.as_ref().is_some_and(|(_, machine)| machine.has_claimed_a_host())
    };
    Some(match seen.is_cluster_ending() && !host.is_some_and(is_linked) {
        true => conditions::true_(READY_TO_ORPHAN, Reason::Orphaned, ""),
        false => conditions::from_wait(READY_TO_ORPHAN, None),
    })
}
