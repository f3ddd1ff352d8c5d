//! Makes and deletes Machines. Once the cluster is installed, [`super::etcd`] decides when.

pub mod desired;
pub mod hooks;
pub mod sync;

use std::collections::BTreeMap;

use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_runtime::write::Write;

use crate::context::machines::machine_name;
use crate::context::{Context, count};
use crate::observed::machines::{InfrastructureTemplate, MachineObjects, Pending};
use crate::plan::effects::{Effects, RecordChange};
use crate::plan::step::Step;

/// The one gate for deleting a Machine of a cluster that is not installed. Hooks say that it may hold something, and
/// they come off in an earlier pass if it does not.
pub fn delete_unprotected(objects: &MachineObjects) -> Option<Step> {
    Write::delete(&objects.machine).filter(|_| !objects.machine.is_protected()).map(Step::Machine)
}

/// Before the install no Machine holds anything, and the installer needs all of them at once.
pub fn scale_before_install(cx: Context, replicas: i32, out: &mut Effects) {
    let Some(Ok(template)) = &cx.seen.template else { return };
    let is_outdated = |objects: &&MachineObjects| {
        objects.has_other_template(cx.control_plane) || objects.has_older_template(template)
    };
    let (mut unwanted, mut kept): (Vec<_>, Vec<_>) = cx.seen.live_machines().partition(is_outdated);
    while count(kept.len()) > replicas
        && let Some(position) = next_to_delete(&kept)
    {
        unwanted.push(kept.swap_remove(position));
    }
    out.steps.extend(unwanted.iter().filter_map(|objects| delete_unprotected(objects)));
    if unwanted.is_empty() {
        add(cx, replicas - count(kept.len()), out);
    }
}

/// `OnDelete` protects workers that run. Before the install none does, so an edit still replaces them.
pub fn replace_outdated_workers(cx: Context, out: &mut Effects) {
    let is_left_to_us = |worker: &&MachineObjects| {
        let mut groups =
            cx.seen.groups.iter().map(|group| &group.deployment).filter(|it| it.replaces_on_delete() && !it.is_held());
        worker.is_outdated_worker()
            && groups.any(|group| worker.machine.label(keys::DEPLOYMENT_NAME) == Some(group.name()))
    };
    if cx.record.phase == Phase::Discovering {
        out.steps.extend(cx.seen.workers.iter().filter(is_left_to_us).filter_map(delete_unprotected));
    }
}

/// Names Machines in the record until `wanted` are pending, and makes those that were named in an earlier pass.
/// Returns the new names.
pub fn add(cx: Context, wanted: i32, out: &mut Effects) -> Vec<String> {
    let new_name = |number| {
        // Each version of the control plane is planned from once at most, so no name comes twice.
        let seed = format!("{}/{:?}/{number}", cx.control_plane.uid(), cx.control_plane.metadata.resource_version);
        machine_name(cx.control_plane, &String::from_iter(short_hash(seed.as_bytes()).chars().take(5)))
    };
    let names = Vec::from_iter((count(cx.record.pending_machines.len())..wanted).map(new_name));
    out.record.extend(names.iter().cloned().map(RecordChange::PendingMachine));
    if let Some(Ok(template)) = &cx.seen.template {
        create_pending(cx, template, out);
    }
    names
}

fn create_pending(cx: Context, template: &InfrastructureTemplate, out: &mut Effects) {
    let (control_plane, cluster) = (cx.control_plane, cx.cluster.name());
    let mut domains =
        Vec::from_iter(cx.seen.live_machines().map(|objects| objects.machine.spec.failure_domain.clone()));
    for Pending { name, has_infrastructure, has_config } in &cx.seen.pending {
        if !has_infrastructure {
            let create = Write::Create(desired::new_infrastructure(name, template, control_plane, cluster));
            out.steps.push(Step::Infrastructure(template.machines.clone(), create));
        }
        if !has_config {
            out.steps.push(Step::Config(Write::Create(desired::new_config(name, control_plane, cluster))));
        }
        let mut machine = desired::new_machine(name, template, control_plane, cluster);
        machine.spec.failure_domain = emptiest_domain(cx, &domains);
        domains.push(machine.spec.failure_domain.clone());
        hooks::share_with_cluster(cx, &mut machine.metadata);
        hooks::set(&mut machine, cx.is_installed());
        out.steps.push(Step::Machine(Write::Create(machine)));
    }
}

fn emptiest_domain(cx: Context, used: &[Option<String>]) -> Option<String> {
    let domains = cx.cluster.status.iter().flat_map(|status| &status.failure_domains);
    let names = domains.filter(|domain| domain.control_plane == Some(true)).map(|domain| &domain.name);
    names.min_by_key(|name| (used.iter().flatten().filter(|used| used == name).count(), *name)).cloned()
}

/// The position of the Machine to give up: one that the user marked, else the newest of the fullest failure domain.
fn next_to_delete(machines: &[&MachineObjects]) -> Option<usize> {
    let mut crowding = BTreeMap::new();
    machines.iter().for_each(|objects| *crowding.entry(&objects.machine.spec.failure_domain).or_insert(0) += 1);
    let ranked = machines.iter().map(|objects| &objects.machine).enumerate().max_by_key(|(_, machine)| {
        let is_marked = machine.annotation(keys::DELETE_MACHINE).is_some();
        (is_marked, crowding.get(&machine.spec.failure_domain), machine.metadata.creation_timestamp.clone())
    });
    ranked.map(|(position, _)| position)
}
