//! What is kept true of a Machine's BareMetalHost, from its reservation until after its release.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::condition::CLEANING_ENABLED;
use openshift_agent_api::foreign::metal3::{BareMetalHost, CLEANING_DISABLED, Metal3Machine};
use openshift_agent_api::host_history::UsedBy;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::record::Phase;
use openshift_agent_api::{disks, keys};
use openshift_agent_runtime::conditions;
use openshift_agent_runtime::write::Write;
use serde_json::json;

use crate::observe::Observed;
use crate::plan::Step;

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

fn is_leaving(seen: &Observed) -> bool {
    seen.config.is_deleting() || seen.machine.as_ref().is_some_and(|machine| machine.is_deleting())
}

/// True from the moment that CAPM3 takes the host for this Machine until it lets go of it.
fn is_claimed(seen: &Observed, host: &BareMetalHost) -> bool {
    let own = seen.machine.as_ref().and_then(|machine| machine.spec.infrastructure_ref.as_ref());
    let is_named = metal3_machine(seen).is_some_and(|machine| machine.host_name() == Some(host.name()));
    own.is_some_and(|own| host.consumer() == Some(&own.name)) && (is_named || host.spec.image.is_some())
}

pub fn claimed_host(seen: &Observed) -> Option<&BareMetalHost> {
    seen.metal3.hosts.iter().map(AsRef::as_ref).find(|host| is_claimed(seen, host))
}

/// CAPM3's write to a reserved host leaves `consumerRef` out. If that were cleared meanwhile, the host would be
/// provisioned for nobody. So a reservation goes back only when CAPM3 can no longer take it up.
fn is_reserved_in_vain(seen: &Observed, host: &BareMetalHost) -> bool {
    let has_data = seen.machine.as_ref().is_some_and(|machine| machine.has_boot_data());
    let is_over = match metal3_machine(seen) {
        Some(machine) if machine.has_claimed_a_host() => true,
        Some(machine) => machine.is_deleting() || (is_leaving(seen) && !has_data),
        None => is_leaving(seen),
    };
    is_over && host.annotation(keys::RESERVED_FOR) == Some(seen.config.name()) && host.spec.image.is_none()
}

fn used_by(seen: &Observed) -> Option<UsedBy> {
    let (cluster, is_leaving) = (seen.cluster.as_ref()?, is_leaving(seen));
    let node = seen.machine.as_ref().and_then(|machine| machine.node_name());
    Some(UsedBy {
        cluster: cluster.name().to_owned(),
        cluster_uid: cluster.uid().to_owned(),
        config: seen.config.name().to_owned(),
        cluster_id: seen.record.as_ref().and_then(|it| it.cluster_id()).filter(|_| is_leaving).map(str::to_owned),
        node: node.filter(|_| is_leaving).map(str::to_owned),
    })
}

fn update_claimed(seen: &Observed, host: &mut BareMetalHost) {
    annotate(&mut host.metadata, keys::RESERVED_FOR, None);
    if let Some(used_by) = used_by(seen) {
        annotate(&mut host.metadata, keys::USED_BY, Some(&json!(used_by).to_string()));
    }
    if host.spec.image.is_some() {
        annotate(&mut host.metadata, keys::KEEP_OFF, None);
    }
    // CAPM3 copies the machine's mode too, but no longer once its deletion has begun.
    if metal3_machine(seen).is_some_and(|machine| !machine.spec.asks_for_cleaning()) {
        host.spec.automated_cleaning_mode = Some(CLEANING_DISABLED.to_owned());
    }
    let macs = host.macs();
    let agent =
        seen.hosts().iter().find(|agent| !agent.disks.is_empty() && agent.macs.iter().any(|it| macs.contains(it)));
    if let Some(disks) = agent.map(|agent| json!(agent.disks).to_string()) {
        annotate(&mut host.metadata, keys::DISKS, Some(disks.as_str()).filter(|disks| disks.len() < DISKS_LIMIT));
    }
}

/// Git puts `online: true` back, and the old system would then boot and rejoin. Deprovisioning clears the annotation,
/// so it is set afterwards. The site of a deleted Cluster must be able to start again.
fn must_stay_off(seen: &Observed, host: &BareMetalHost) -> bool {
    let lives_on = seen.cluster.as_ref().is_some_and(|cluster| !cluster.is_deleting())
        && seen.record.as_ref().is_some_and(|record| record.phase == Phase::Installed);
    let was_ours = UsedBy::of(host).is_some_and(|used_by| used_by.config == seen.config.name());
    lives_on && is_leaving(seen) && was_ours && host.is_available()
}

pub fn plan(seen: &Observed) -> Vec<Step> {
    // Metal3's default erases every disk of a host, whenever it is provisioned or released.
    let disable_cleaning = |machine: &mut Metal3Machine| {
        machine.spec.automated_cleaning_mode.get_or_insert_with(|| CLEANING_DISABLED.to_owned());
    };
    let machine = seen.metal3.machine.iter().filter(|(_, machine)| !machine.is_deleting());
    let machine = machine.filter_map(|(resource, machine)| {
        Write::edit(machine, disable_cleaning).map(|write| Step::Metal3Machine(resource.clone(), write))
    });
    let update = |host: &mut BareMetalHost| {
        if is_claimed(seen, host) {
            update_claimed(seen, host);
        } else if is_reserved_in_vain(seen, host) {
            give_back(host);
        }
        if must_stay_off(seen, host) {
            annotate(&mut host.metadata, keys::KEEP_OFF, Some(FORCED));
        }
    };
    let hosts = seen.metal3.hosts.iter().filter_map(|host| Write::edit(host, update));
    machine.chain(hosts.map(Step::BareMetalHost)).collect()
}

/// Only a Machine whose deletion would erase disks has this condition.
pub fn cleaning_condition(seen: &Observed) -> Option<Condition> {
    let (machine, host) = (metal3_machine(seen).filter(|it| it.spec.asks_for_cleaning())?, claimed_host(seen)?);
    let message = format!(
        "Metal3Machine {} has automatedCleaningMode: metadata. If its Machine or Cluster is deleted, then on \
         BareMetalHost {} Metal3 erases {}",
        machine.name(),
        host.name(),
        disks::every_disk(host)
    );
    Some(conditions::yes(CLEANING_ENABLED, CLEANING_ENABLED, &message))
}
