//! Takes a control plane apart, from any state, unless that would take its cluster along unasked.

use openshift_agent_api::control_plane::condition::{AVAILABLE, DELETING, READY};
use openshift_agent_api::control_plane::{ControlPlaneStatus, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_installer::cluster::ClusterChange;
use openshift_agent_runtime::conditions::{self, Wait};
use openshift_agent_runtime::controller::plan::Plan;
use openshift_agent_runtime::write::Write;

use super::install::restart::removal_title;
use super::machines::hooks;
use super::orphan;
use crate::context::{count, kubeconfigs, ownership};
use crate::observed::Observed;
use crate::observed::machines::{MachineObjects, names};
use crate::plan::step::Step;

/// The garbage collector is at work on what the control plane owns, and would undo our writes.
pub fn is_being_collected(seen: &Observed) -> bool {
    ["foregroundDeletion", "orphan"].iter().any(|finalizer| seen.control_plane.has_finalizer(finalizer))
}

/// `Available` stays as it is, since the cluster runs on.
pub fn report_blocked(seen: &Observed, status: &mut ControlPlaneStatus) {
    let message = format!(
        "the control plane was deleted but Cluster {} was not, so the deletion is blocked and the hosts keep running. \
         Meanwhile no control-plane Machine is replaced, and Cluster API drains no worker that is deleted. To keep the \
         cluster, remove the control plane's finalizer and apply it again. To end it, delete the Cluster",
        seen.cluster_name
    );
    conditions::set(&mut status.conditions, conditions::true_(DELETING, Reason::WaitingForClusterDeletion, &message));
    conditions::set(&mut status.conditions, conditions::false_(READY, Reason::Deleting, &message));
}

pub fn release_workers(seen: &Observed) -> impl Iterator<Item = Step> {
    seen.workers.iter().filter(|worker| !orphan::is_awaited(seen, worker)).filter_map(unprotect).map(Step::Machine)
}

fn unprotect(objects: &MachineObjects) -> Option<Write<Machine>> {
    Write::edit(&objects.machine, |machine| hooks::set(machine, false))
}

/// Over REST, a record that is bound to the control plane is the right to remove its cluster from the installer.
fn settle_owner(seen: &Observed, is_foreign: bool) -> Option<Step> {
    let mut record = InstallRecord::of(&seen.control_plane).ok()??;
    match (is_foreign, record.is_bound_to(&seen.control_plane)) {
        (false, false) => ownership::bind(&mut record, &seen.control_plane),
        (true, true) => record.owner = None,
        _ => return None,
    }
    let store = |it: &mut ControlPlane| annotate(&mut it.metadata, keys::INSTALL_RECORD, Some(&record.to_annotation()));
    Write::edit(&seen.control_plane, store).map(Step::ControlPlane)
}

pub fn plan(seen: &Observed, mut status: ControlPlaneStatus) -> Plan<Step, ControlPlaneStatus> {
    let mut steps = Vec::new();
    let Wait { reason, message } = next(seen, &mut steps);
    conditions::set(&mut status.conditions, conditions::true_(DELETING, reason, &message));
    for type_ in [READY, AVAILABLE] {
        conditions::set(&mut status.conditions, conditions::false_(type_, Reason::Deleting, &message));
    }
    status.replicas = Some(count(seen.machines_of(NodeRole::Master).count()));
    Plan::of_one_feature("deletion", steps, status)
}

fn next(seen: &Observed, steps: &mut Vec<Step>) -> Wait {
    let is_foreign = InstallRecord::of(&seen.control_plane)
        .is_ok_and(|stored| ownership::foreign_record(seen, stored.as_ref()).is_some());
    if let Some(step) = settle_owner(seen, is_foreign) {
        steps.push(step);
        return Wait::new(Reason::WaitingForAssistedInstaller, "noting whose cluster the install record tells of");
    }
    // The workers of a Cluster that names another control plane are not this one's concern.
    let is_in_use =
        seen.cluster.as_ref().is_none_or(|cluster| cluster.control_plane() == Some(seen.control_plane.name()));
    if is_in_use && !seen.workers.is_empty() && seen.control_plane.has_finalizer(keys::CONTROL_PLANE_FINALIZER) {
        steps.extend(release_workers(seen));
        let message = format!("the workers go first: {}. Deleting the Cluster deletes them", names(&seen.workers));
        return Wait::new(Reason::WaitingForWorkersDeletion, message);
    }
    let (awaited, free): (Vec<_>, Vec<_>) = seen.machines.iter().partition(|it| orphan::is_awaited(seen, it));
    steps.extend(
        free.into_iter().filter_map(|it| unprotect(it).or_else(|| Write::delete(&it.machine))).map(Step::Machine),
    );
    if !awaited.is_empty() {
        let parting = || {
            Wait::new(Reason::WaitingForDetach, format!("waiting until {} have let go of their hosts", names(awaited)))
        };
        return orphan::wait(seen).unwrap_or_else(parting);
    }
    let installer_is_done = !seen.installer.has_our_objects();
    let removal = if is_foreign { ClusterChange::Forget } else { ClusterChange::Remove };
    steps.extend((!installer_is_done).then_some(Step::Installer(removal)));
    if !seen.machines.is_empty() {
        // A dead installer holds the Machines too, through their Agents.
        let also =
            if installer_is_done { String::new() } else { format!(", and of {}", removal_title(&seen.installer)) };
        return Wait::new(
            Reason::WaitingForMachineDeletion,
            format!("waiting for the removal of {}{also}", names(&seen.machines)),
        );
    }
    if !installer_is_done {
        return Wait::new(
            Reason::WaitingForAssistedInstaller,
            format!("waiting for the removal of {}", removal_title(&seen.installer)),
        );
    }
    if seen.control_plane.spec.is_orphaned_on_deletion() && !is_foreign && seen.published_kubeconfig().is_some() {
        steps.push(Step::RemoveOwnerMark);
    }
    // Garbage collection would take these too, but a new cluster of the same name must not find them meanwhile.
    let secrets = kubeconfigs::own(seen).filter(|_| is_in_use);
    steps.extend(secrets.filter_map(Write::delete).map(Step::Secret));
    steps.extend(Write::remove_finalizer(&seen.control_plane, keys::CONTROL_PLANE_FINALIZER).map(Step::ControlPlane));
    Wait::new(Reason::DeletionCompleted, "")
}
