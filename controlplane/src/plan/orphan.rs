//! Keeps every Machine's host running when its Cluster is deleted. Hooks hold each Machine until the bootstrap
//! provider has parted it from its host.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::condition::READY_TO_ORPHAN as HOST_READY_TO_ORPHAN;
use openshift_agent_api::control_plane::condition::READY_TO_ORPHAN;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{self, Wait};

use crate::context::Context;
use crate::observed::machines::MachineObjects;
use crate::plan::Observed;

fn report(objects: &MachineObjects) -> Option<&Condition> {
    objects.config.as_ref()?.condition(HOST_READY_TO_ORPHAN)
}

/// For a Cluster that is being deleted: true while letting the Machine go would stop its host.
pub fn is_awaited(seen: &Observed, objects: &MachineObjects) -> bool {
    let is_on_its_way_out = objects.machine.is_deleting() && !objects.machine.is_protected();
    seen.cluster.as_ref().is_none_or(|cluster| cluster.is_deleting())
        && objects.machine.has_joined()
        && objects.config.is_some()
        && !is_on_its_way_out
        && report(objects).is_none_or(|report| report.reason != Reason::Orphaned)
        && seen.control_plane.leaves_site_running()
}

/// A prune deletes the MachineDeployment before the Cluster, and its workers must run on.
fn has_lost_its_group(seen: &Observed, worker: &MachineObjects) -> bool {
    worker.machine.label(keys::DEPLOYMENT_NAME).is_some() && seen.group_of(worker).is_none()
}

/// For an installed cluster that stays.
pub fn holds_worker(cx: Context, worker: &MachineObjects) -> bool {
    let is_armed = cx.control_plane.spec.is_orphaned_on_deletion()
        && (!worker.machine.is_deleting() || has_lost_its_group(cx.seen, worker));
    worker.machine.has_joined() && (is_armed || cx.record.why_machines_are_frozen().is_some())
}

/// True if this Machine's deletion passes for scaling or remediation, and may be the start of the site's.
pub fn needs_confirmation(cx: Context, objects: &MachineObjects) -> bool {
    cx.control_plane.spec.is_orphaned_on_deletion()
        && cx.is_installed()
        && !cx.cluster.is_deleting()
        && objects.machine.is_deleting()
}

fn why_unready(seen: &Observed, objects: &MachineObjects) -> Option<Wait> {
    let about = |reason, what: &str| Some(Wait::new(reason, format!("Machine {}: {what}", objects.machine.name())));
    match report(objects) {
        _ if objects.machine.is_deleting() && objects.machine.is_protected() && has_lost_its_group(seen, objects) => {
            about(
                Reason::WaitingForClusterDeletion,
                "its MachineDeployment was deleted, and its host runs on until the Cluster is deleted too. To remove the \
             worker, set spec.deletionPolicy to Delete until it has gone",
            )
        }
        _ if objects.machine.is_deleting() && !objects.machine.is_protected() => None,
        Some(report) if !conditions::is_true(report) => about(Reason::parse(&report.reason)?, &report.message),
        Some(_) if objects.machine.is_protected() => None,
        _ => about(Reason::WaitingForDetach, "it has no hooks yet, or its host is not detached yet"),
    }
}

/// What holds up the orphaning of some Machine.
pub fn wait(seen: &Observed) -> Option<Wait> {
    seen.all_machines().filter(|objects| objects.machine.has_joined()).find_map(|objects| why_unready(seen, objects))
}

pub fn condition(cx: Context) -> Option<Condition> {
    let wait = || match cx.is_installed() {
        true => wait(cx.seen),
        false => Some(Wait::new(Reason::WaitingForInstall, "only an installed cluster can run on by itself")),
    };
    cx.control_plane.leaves_site_running().then(|| conditions::from_wait(READY_TO_ORPHAN, wait().as_ref()))
}
