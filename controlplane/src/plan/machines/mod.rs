//! Makes and deletes Machines. Once the cluster is installed, [`super::etcd`] decides when.

pub mod desired;
pub mod hooks;
pub mod sync;

use std::collections::BTreeMap;

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::control_plane_machines::machine_name;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_runtime::write::Write;

use crate::context::{Context, count};
use crate::observed::machines::MachineObjects;
use crate::observed::machines::pending_role;
use crate::plan::effects::{Effects, RecordChange};
use crate::plan::step::Step;

/// The one gate for deleting a Machine of a cluster that is not installed. Hooks say that it may hold something, and
/// they come off in an earlier pass if it does not.
pub fn delete_unprotected(objects: &MachineObjects) -> Option<Step> {
    Write::delete(&objects.machine).filter(|_| !objects.machine.is_protected()).map(Step::Machine)
}

/// Before the install no Machine holds anything, and the installer needs all of them at once.
pub fn scale_before_install(cx: Context, settings: &ClusterSettings, out: &mut Effects) {
    let (mut unwanted, mut missing) = (Vec::new(), Vec::new());
    for (role, wanted) in
        [(NodeRole::Master, settings.control_plane_nodes), (NodeRole::Arbiter, settings.has_arbiter.into())]
    {
        let template = cx.seen.template_of(role).and_then(|template| template.as_ref().ok());
        let is_outdated = |objects: &&MachineObjects| {
            objects.has_other_template(cx.control_plane) || template.is_some_and(|it| objects.has_older_template(it))
        };
        let live = cx.seen.live_machines().filter(|objects| objects.role == role);
        let (outdated, mut kept): (Vec<_>, Vec<_>) = live.partition(is_outdated);
        unwanted.extend(outdated);
        while count(kept.len()) > wanted
            && let Some(position) = next_to_delete(&kept)
        {
            unwanted.push(kept.swap_remove(position));
        }
        missing.push((role, wanted - count(kept.len())));
    }
    out.steps.extend(unwanted.iter().filter_map(|objects| delete_unprotected(objects)));
    if unwanted.is_empty() {
        missing.into_iter().for_each(|(role, missing)| drop(name_new(cx, role, missing, out)));
        create_pending(cx, out);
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

/// Names Machines in the record until `wanted` of the role are pending. Returns the new names.
pub fn name_new(cx: Context, role: NodeRole, wanted: i32, out: &mut Effects) -> Vec<String> {
    let new_name = |number| {
        // Each version of the control plane is planned from once at most, so no name comes twice.
        let seed = format!("{}/{:?}/{number}", cx.control_plane.uid(), cx.control_plane.metadata.resource_version);
        machine_name(cx.control_plane, role, &String::from_iter(short_hash(seed.as_bytes()).chars().take(5)))
    };
    let pending = cx.record.pending_machines.iter().filter(|name| pending_role(name, cx.control_plane) == role);
    let names = Vec::from_iter((count(pending.count())..wanted).map(new_name));
    out.record.extend(names.iter().cloned().map(RecordChange::PendingMachine));

    names
}

/// Makes the Machines that were named in an earlier pass.
pub fn create_pending(cx: Context, out: &mut Effects) {
    let (control_plane, cluster) = (cx.control_plane, cx.cluster.name());
    let placed =
        |objects: &MachineObjects| (objects.machine.spec.failure_domain.clone(), objects.needs_rollout(cx.seen));
    let mut domains = Vec::from_iter(cx.seen.live_machines().map(placed));
    for pending in &cx.seen.pending {
        let Some(Ok(template)) = cx.seen.template_of(pending.role) else { continue };
        if !pending.has_infrastructure {
            let create = Write::Create(desired::new_infrastructure(pending, template, control_plane, cluster));
            out.steps.push(Step::Infrastructure(template.machines.clone(), create));
        }
        if !pending.has_config {
            out.steps.push(Step::Config(Write::Create(desired::new_config(pending, control_plane, cluster))));
        }
        let mut machine = desired::new_machine(pending, template, control_plane, cluster);
        machine.spec.failure_domain = emptiest_domain(control_plane_domains(cx), &domains);
        domains.push((machine.spec.failure_domain.clone(), false));
        hooks::share_with_cluster(cx, &mut machine.metadata);
        hooks::set(&mut machine, cx.is_installed());
        out.steps.push(Step::Machine(Write::Create(machine)));
    }
}

fn control_plane_domains(cx: Context<'_>) -> impl Iterator<Item = &String> {
    let domains = cx.cluster.status.iter().flat_map(|status| &status.failure_domains);
    domains.filter(|domain| domain.control_plane == Some(true)).map(|domain| &domain.name)
}

/// `used` has each Machine's domain, and whether a rollout will take it away. Those that stay count first.
fn emptiest_domain<'a>(names: impl Iterator<Item = &'a String>, used: &[(Option<String>, bool)]) -> Option<String> {
    let crowding = |name: &&String| {
        let own = || used.iter().filter(|(domain, _)| domain.as_ref() == Some(*name));
        (own().filter(|(_, is_outdated)| !is_outdated).count(), own().count())
    };
    names.min_by_key(|name| (crowding(name), *name)).cloned()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rollout_does_not_gather_its_new_machines_in_one_failure_domain() {
        let names = ["a", "b", "c"].map(str::to_owned);
        let used = Vec::from_iter(names.iter().map(|name| (Some(name.clone()), name != "a")));
        assert_eq!(emptiest_domain(names.iter(), &used).as_deref(), Some("b"));
    }
}
