//! Copies the Cluster's label `protect` to where admission can see it, for as long as the Machine needs its host.

use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::metal3::Metal3Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::meta::set_flag;

use crate::observed::Observed;

fn is_due(seen: &Observed) -> bool {
    let needs_its_host =
        |machine: &Machine| machine.has_bootstrap_data() && (!machine.is_deleting() || machine.is_protected());
    seen.cluster.as_ref().is_some_and(|cluster| cluster.has_flag(keys::PROTECT) && !cluster.is_deleting())
        && seen.machine.as_deref().is_some_and(needs_its_host)
}

pub fn update_machine(seen: &Observed, machine: &mut Metal3Machine) {
    set_flag(&mut machine.metadata, keys::PROTECT, is_due(seen));
}

/// The host's label goes last, because it is what makes us read the Metal3Machine.
pub fn update_host(seen: &Observed, host: &mut BareMetalHost, is_claimed: bool) {
    let machine_has_it = seen.metal3.machine.as_ref().is_some_and(|(_, machine)| machine.has_flag(keys::PROTECT));
    let stays = is_due(seen) || (machine_has_it && host.has_flag(keys::PROTECT));
    set_flag(&mut host.metadata, keys::PROTECT, is_claimed && stays);
}
