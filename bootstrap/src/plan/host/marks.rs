//! What is kept true of a Machine's BareMetalHost, from its reservation until after its release.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::condition::CLEANING_ENABLED;
use openshift_agent_api::foreign::metal3::{BareMetalHost, CLEANING_DISABLED, Metal3Machine};
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::host_history::UsedBy;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_api::{disks, keys};
use openshift_agent_runtime::conditions;
use openshift_agent_runtime::write::Write;
use serde_json::json;

use super::detach;
use super::{orphan, protect};
use crate::observed::Observed;
use crate::observed::metal3::{PAUSED_BY_US, is_paused_by_us};
use crate::plan::step::Step;

/// A host that is not provisioned obeys only a forced reboot annotation.
const FORCED: &str = r#"{"force":true}"#;
/// A quarter of what all annotations of an object may hold. Only hundreds of SAN paths come near it.
const DISKS_LIMIT: usize = 64 << 10;

pub fn give_back(host: &mut BareMetalHost) {
    host.spec.consumer_ref = None;
    annotate(&mut host.metadata, keys::RESERVED_FOR, None);
}

fn metal3_machine(seen: &Observed) -> Option<&Metal3Machine> {
    seen.metal3.machine.as_ref().map(|(_, machine)| &**machine)
}

/// True from the moment that CAPM3 takes the host for this Machine until it lets go of it.
fn is_claimed(seen: &Observed, host: &BareMetalHost) -> bool {
    let own = seen.machine.as_ref().and_then(|machine| machine.spec.infrastructure_ref.as_ref());
    let is_named = metal3_machine(seen).is_some_and(|machine| machine.host_name() == Some(host.name()));
    own.is_some_and(|own| host.consumer() == Some(&own.name))
        && (is_named || host.spec.image.is_some() || host.has_flag(keys::ORPHAN))
}

pub fn claimed_host(seen: &Observed) -> Option<&BareMetalHost> {
    seen.metal3.hosts.iter().map(AsRef::as_ref).find(|host| is_claimed(seen, host))
}

/// CAPM3's write to a reserved host leaves `consumerRef` out. If that were cleared meanwhile, the host would be
/// provisioned for nobody. So a reservation goes back only when CAPM3 can no longer take it up.
fn is_reserved_in_vain(seen: &Observed, host: &BareMetalHost) -> bool {
    let has_data = seen.machine.as_ref().is_some_and(|machine| machine.has_bootstrap_data());
    let is_over = match metal3_machine(seen) {
        Some(machine) if machine.has_claimed_a_host() => true,
        Some(machine) => machine.is_deleting() || (seen.is_leaving() && !has_data),
        None => seen.is_leaving(),
    };
    is_over && host.annotation(keys::RESERVED_FOR) == Some(seen.config.name()) && host.spec.image.is_none()
}

fn used_by(seen: &Observed, disks_noted: bool) -> Option<UsedBy> {
    let (cluster, is_leaving) = (seen.cluster.as_ref()?, seen.is_leaving());
    let node = seen.machine.as_ref().and_then(|machine| machine.node_name());
    Some(UsedBy {
        cluster: cluster.name().to_owned(),
        cluster_uid: cluster.uid().to_owned(),
        config: seen.config.name().to_owned(),
        cluster_id: seen.record.as_ref().and_then(|it| it.cluster_id()).filter(|_| is_leaving).map(str::to_owned),
        node: node.filter(|_| is_leaving).map(str::to_owned),
        disks_noted,
    })
}

/// Returns whether there is nothing more to learn of them.
fn note_disks(seen: &Observed, host: &mut BareMetalHost) -> bool {
    let were_noted = UsedBy::of(host).is_some_and(|it| it.config == seen.config.name() && it.disks_noted);
    if were_noted && seen.machine.as_ref().is_some_and(|machine| machine.has_joined()) {
        return true;
    }
    let macs = host.macs();
    let agents = seen.hosts().iter().filter(|agent| agent.macs.iter().any(|mac| macs.contains(mac)));
    let disks = agents.map(|agent| &agent.disks).chain(&seen.disks_of_joined_host).find(|disks| !disks.is_empty());
    if let Some(disks) = disks.map(|disks| json!(disks).to_string()) {
        annotate(&mut host.metadata, keys::DISKS, Some(disks.as_str()).filter(|disks| disks.len() < DISKS_LIMIT));
    }
    were_noted || disks.is_some() || seen.disks_of_joined_host.is_some()
}

fn update_claimed(seen: &Observed, host: &mut BareMetalHost) {
    annotate(&mut host.metadata, keys::RESERVED_FOR, None);
    let disks_noted = note_disks(seen, host);
    if let Some(used_by) = used_by(seen, disks_noted) {
        annotate(&mut host.metadata, keys::USED_BY, Some(&json!(used_by).to_string()));
    }
    if host.spec.image.is_some() {
        annotate(&mut host.metadata, keys::KEEP_OFF, None);
    }
    // CAPM3 copies the machine's mode too, but no longer once its deletion has begun.
    if metal3_machine(seen).is_some_and(|machine| !machine.spec.asks_for_cleaning()) {
        host.spec.automated_cleaning_mode = Some(CLEANING_DISABLED.to_owned());
    }
}

/// Git puts `online: true` back, and the old system would then boot and rejoin. Deprovisioning clears the annotation,
/// so it is set afterwards. The site of a deleted Cluster must be able to start again.
fn must_stay_off(seen: &Observed, host: &BareMetalHost) -> bool {
    let lives_on = seen.cluster.as_ref().is_some_and(|cluster| !cluster.is_deleting())
        && seen.record.as_ref().is_some_and(|record| record.phase == Phase::Installed);
    let was_ours = UsedBy::of(host).is_some_and(|used_by| used_by.config == seen.config.name());
    lives_on && seen.is_leaving() && was_ours && host.is_deprovisioned()
}

/// True if CAPM3 would take any host that comes free, unjudged. The Go provider hands out bootstrap data before a host
/// is chosen, and a reserved host can be deleted or lose its labels.
pub fn needs_pause(seen: &Observed, machine: &Metal3Machine) -> bool {
    let is_reserved = |host: &Arc<BareMetalHost>| {
        host.consumer() == Some(machine.name()) && host.matches(&machine.spec.host_selector)
    };
    seen.machine.as_ref().is_some_and(|owner| owner.has_bootstrap_data() && !owner.has_joined())
        && !machine.is_paused()
        && !machine.has_claimed_a_host()
        && claimed_host(seen).is_none()
        && !seen.metal3.hosts.iter().any(is_reserved)
}

fn update_machine(seen: &Observed, machine: &mut Metal3Machine) {
    protect::update_machine(seen, machine);
    if orphan::is_under_way(seen) {
        return orphan::update_machine(machine);
    }
    // Otherwise it is the gate that ends the pause.
    if is_paused_by_us(machine) && (machine.is_deleting() || claimed_host(seen).is_some()) {
        annotate(&mut machine.metadata, keys::PAUSED, None);
    }
    if machine.is_deleting() {
        return;
    }
    // Metal3's default erases every disk of a host, whenever it is provisioned or released.
    machine.spec.automated_cleaning_mode.get_or_insert_with(|| CLEANING_DISABLED.to_owned());
    if needs_pause(seen, machine) {
        annotate(&mut machine.metadata, keys::PAUSED, Some(PAUSED_BY_US));
    }
}

/// The Metal3Machine that the config must outlive. A deletion in the foreground takes both at once, and the host can be
/// kept off only after Metal3 has released it.
pub fn awaited_machine(seen: &Observed) -> Option<&Metal3Machine> {
    let is_deleting = seen.machine.as_ref().is_some_and(|machine| machine.is_deleting());
    metal3_machine(seen).filter(|machine| is_deleting || is_paused_by_us(machine))
}

pub fn plan_machine(seen: &Observed) -> Vec<Step> {
    let steps = seen.metal3.machine.iter().filter_map(|(resource, machine)| {
        let write = Write::edit(machine, |machine| update_machine(seen, machine))?;
        Some(Step::Metal3Machine(resource.clone(), write))
    });
    steps.collect()
}

pub fn plan_hosts(seen: &Observed) -> Vec<Step> {
    let update = |host: &mut BareMetalHost| {
        let is_claimed = is_claimed(seen, host);
        // Another Machine's config has the say over a host that has moved on.
        if is_claimed || host.spec.consumer_ref.is_none() {
            detach::update(seen, host, is_claimed);
            orphan::update_host(seen, host, is_claimed);
            protect::update_host(seen, host, is_claimed);
        }
        if is_claimed {
            update_claimed(seen, host);
        } else if is_reserved_in_vain(seen, host) {
            give_back(host);
        }
        if must_stay_off(seen, host) {
            annotate(&mut host.metadata, keys::KEEP_OFF, Some(FORCED));
        }
    };
    seen.metal3.hosts.iter().filter_map(|host| Write::edit(host, update)).map(Step::BareMetalHost).collect()
}

/// Only a Machine whose deletion would erase disks has this condition.
pub fn cleaning_condition(seen: &Observed) -> Option<Condition> {
    let (machine, host) = (metal3_machine(seen).filter(|it| it.spec.asks_for_cleaning())?, claimed_host(seen)?);
    let message = format!(
        "Metal3Machine {} has automatedCleaningMode: metadata. If its Machine or Cluster is deleted, then on \
         BareMetalHost {} Metal3 erases {}. To prevent that, set the mode in its Metal3MachineTemplate to disabled",
        machine.name(),
        host.name(),
        disks::every_disk(host)
    );
    Some(conditions::true_(CLEANING_ENABLED, Reason::CleaningEnabled, &message))
}
