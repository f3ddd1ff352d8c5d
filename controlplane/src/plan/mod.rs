//! Decides what to do for one control plane, from a snapshot alone.

mod changes;
mod copies;
mod deletion;
mod edits;
mod errands;
mod failure;
mod gathering;
mod groups;
mod health;
mod health_checks;
mod identity;
mod inheritance;
mod inputs;
mod installed;
mod installing;
mod kubeconfig;
mod machines;
mod membership;
mod mirror_manifests;
mod mirrors;
mod movable;
mod nodes;
mod ownership;
mod parts;
mod pools;
mod progress;
mod protection;
mod questions;
mod replacement;
mod report;
mod restart;
mod roster;
mod running_cluster;
mod seats;
mod signatures;
mod start;
#[cfg(test)]
mod tests;
mod upgrade;
mod user_manifests;

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::{ApiResource, DynamicObject};
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::{ControlPlaneStatus, OpenshiftAssistedControlPlane, condition};
use openshift_agent_api::foreign::capi::{Cluster, Machine};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, add_finalizer, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{InstallRecord, Phase};
use openshift_agent_installer::cluster::{ClusterChange, Stage};
use openshift_agent_runtime::conditions::{self, Wait};
use openshift_agent_runtime::controller::Plan;
use openshift_agent_runtime::write::Write;

use crate::change::Change;
use crate::observe::{MachineObjects, Observed};
pub use deletion::is_deletion_held;
pub use identity::{wanted_identities, why_unidentified};
use inputs::Inputs;
pub use mirror_manifests::{MirrorObject, PLACES as MIRROR_PLACES, SETS as MIRROR_SETS, certificate_key};
pub use nodes::known_nodes;
pub use ownership::is_another_clusters;
pub use questions::{PollInterval, wanted_alarm, wanted_config_maps, wanted_release, wanted_visit};
pub use running_cluster::wanted_probe;
pub use seats::OWNER_REMEDIATED;

#[derive(Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a plan has a few steps, and lasts for one pass")]
pub enum Step {
    ControlPlane(Write<OpenshiftAssistedControlPlane>),
    Machine(Write<Machine>),
    /// All the conditions that we keep on a Machine.
    MachineConditions(Arc<Machine>, Vec<Condition>),
    /// Rewords `OwnerRemediated`, or removes it.
    AnswerHealthCheck(Arc<Machine>, Option<Condition>),
    Config(Write<OpenshiftAssistedConfig>),
    Infrastructure(ApiResource, Write<DynamicObject>),
    Secret(Write<Secret>),
    ConfigMap(Write<ConfigMap>),
    Installer(ClusterChange),
    /// Stops the steps after it unless the API server has exactly the Machines with these UIDs.
    ConfirmMachines(BTreeSet<String>),
    Cluster(Change),
}

/// One pass of planning. Its parts change `record` or add to `steps`.
struct Planner<'a> {
    seen: &'a Observed,
    cluster: &'a Cluster,
    inputs: &'a Inputs,
    record: InstallRecord,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    fn control_plane(&self) -> &'a Arc<OpenshiftAssistedControlPlane> {
        &self.seen.control_plane
    }

    fn live_members(&self) -> impl Iterator<Item = &'a MachineObjects> + use<'a> {
        self.seen.members.iter().filter(|member| !member.machine.is_deleting())
    }

    /// A further write, based on a Machine as it was before such a step, would be refused.
    fn writes_a_machine(&self) -> bool {
        let is_write =
            |step: &Step| matches!(step, Step::Machine(_) | Step::MachineConditions(..) | Step::AnswerHealthCheck(..));
        self.steps.iter().any(is_write)
    }

    fn stage(&self) -> Option<Stage> {
        self.seen.installer.view().map(|view| view.stage)
    }
}

pub fn plan(seen: &Observed) -> Plan<Step, ControlPlaneStatus> {
    let mut status = seen.control_plane.status.clone().unwrap_or_default();
    conditions::set(&mut status.conditions, conditions::paused(seen.is_paused()));
    if seen.is_paused() {
        // The generation counts as observed, so an edit that nobody has looked at must not pass for a healthy one.
        let ready = conditions::find(&status.conditions, condition::READY);
        if ready.is_none_or(|ready| ready.observed_generation != seen.control_plane.metadata.generation) {
            let wait =
                conditions::unknown(condition::READY, Reason::Paused, "the spec is not looked at until the pause ends");
            conditions::set(&mut status.conditions, wait);
        }
        return Plan { steps: Vec::new(), status };
    }
    let Some(hold) = deletion::hold(seen) else {
        return if seen.control_plane.is_deleting() { deletion::plan(seen, status) } else { care(seen, status) };
    };
    let mut plan =
        if deletion::is_being_collected(seen) { Plan { steps: Vec::new(), status } } else { care(seen, status) };
    deletion::report_hold(&mut plan.status, &hold);
    plan
}

/// The plan for a control plane that stays.
fn care(seen: &Observed, mut status: ControlPlaneStatus) -> Plan<Step, ControlPlaneStatus> {
    let (cluster, record) = match own_cluster(seen).and_then(|cluster| Ok((cluster, record(seen)?))) {
        Ok(found) => found,
        Err(wait) => {
            conditions::set(&mut status.conditions, wait.to_condition(condition::READY));
            let status = match obstacle_to_ownership(seen) {
                Some(obstacle) if own_cluster(seen).is_ok() => report::without_cluster(seen, status, &obstacle),
                _ => status,
            };
            // Core deletes the workers before the control plane, so their hooks would hold everything.
            let is_ending = own_cluster(seen).is_ok_and(Cluster::is_deleting);
            return Plan { steps: deletion::release_workers(seen).filter(|_| is_ending).collect(), status };
        }
    };
    let inputs = Inputs::check(seen, cluster, &record);
    let mut planner = Planner { seen, cluster, inputs: &inputs, record: record.clone(), steps: Vec::new() };
    let kubeconfig = planner.keep_kubeconfig();
    planner.keep_machines();
    let progress = match record.phase {
        _ if cluster.is_deleting() => {
            Err(Wait::new(Reason::Deleting, format!("Cluster {} is being deleted", cluster.name())))
        }
        Phase::Discovering => Err(planner.gather()),
        Phase::Installing => Err(planner.follow_install()),
        Phase::Failed => Err(planner.handle_failure()),
        Phase::Restarting => Err(planner.restart()),
        Phase::Installed => Ok(planner.keep_installed()),
    };
    // clusterctl moves a cluster as soon as it is reported as initialized, so the labels come earlier.
    if !cluster.is_deleting() && (record.phase == Phase::Installed || has_a_node(seen)) {
        planner.mark_to_move();
    }
    if (record.phase, planner.record.phase) == (Phase::Discovering, Phase::Installing) {
        planner.record.started_by = Some(seen.control_plane.uid().to_owned());
    }
    planner.note_discarded_machines();
    planner.note_discarded_cluster();
    planner.run_errands();
    let status = planner.report(progress, kubeconfig);
    // Nothing is done on the strength of a record until it is stored. The write fails if our view was stale.
    let is_new = seen.control_plane.annotation(keys::INSTALL_RECORD).is_none();
    let is_blank = is_new && planner.record == InstallRecord::new(Phase::Discovering);
    ownership::bind(&mut planner.record, &seen.control_plane);
    let store = Write::edit(&seen.control_plane, |control_plane| {
        if InstallRecord::of(control_plane).ok().flatten().as_ref() != Some(&planner.record) {
            annotate(&mut control_plane.metadata, keys::INSTALL_RECORD, Some(&planner.record.to_annotation()));
        }
        if !control_plane.is_deleting() {
            add_finalizer(&mut control_plane.metadata, keys::CONTROL_PLANE_FINALIZER);
        }
    });
    let steps = store.filter(|_| !is_blank).map_or(planner.steps, |store| vec![Step::ControlPlane(store)]);
    Plan { steps, status }
}

fn own_cluster(seen: &Observed) -> Result<&Cluster, Wait> {
    let name = seen.control_plane.name();
    let cluster = seen.cluster.as_deref().filter(|cluster| cluster.control_plane() == Some(name));
    cluster.ok_or_else(|| {
        Wait::new(Reason::WaitingForCluster, format!("waiting for a Cluster whose controlPlaneRef names {name}"))
    })
}

pub fn is_before_install(seen: &Observed) -> bool {
    record_by_evidence(seen).is_ok_and(|record| record.phase == Phase::Discovering)
}

/// A name that collides stops an install that has not started, and never the care of a cluster.
fn obstacle_to_ownership(seen: &Observed) -> Option<Wait> {
    ownership::foreign_record(seen).or_else(|| ownership::name_collision(seen).filter(|_| is_before_install(seen)))
}

/// The record that may be acted on.
fn record(seen: &Observed) -> Result<InstallRecord, Wait> {
    obstacle_to_ownership(seen).map_or_else(|| record_by_evidence(seen), Err)
}

/// The stored record, or else the one that the evidence supports, as for a cluster of the Go provider.
fn record_by_evidence(seen: &Observed) -> Result<InstallRecord, Wait> {
    let stored = InstallRecord::of(&seen.control_plane).map_err(|cause| Wait::new(Reason::RecordUnreadable, cause))?;
    let lost_its_installer =
        seen.installer.view().is_none() && seen.members.iter().any(|it| it.machine.has_bootstrap_data());
    let mut record = stored.filter(|record| !ownership::is_contradicted(seen, record)).unwrap_or_else(|| {
        // Without a host, the user's own kubeconfig is a reason to look for a running cluster, and no sign of ours.
        let may_run = lost_its_installer || (seen.published_kubeconfig().is_some() && ownership::has_a_host(seen));
        InstallRecord::new(if may_run { Phase::Installing } else { Phase::Discovering })
    });
    // Evidence also beats a record that an old copy of the manifest has put back.
    let has_started =
        seen.installer.view().is_some_and(|view| view.stage.has_started() || view.kubeconfig_secret.is_some());
    let has_published = seen.published_kubeconfig().is_some_and(|secret| ownership::is_ours(seen, secret));
    let is_installed = seen.installer.view().is_some_and(|view| view.stage == Stage::Installed);
    match record.phase {
        Phase::Discovering if has_started || has_published || record.seen_complete || has_a_node(seen) => {
            record.phase = Phase::Installing
        }
        // All else in it is about the attempt that was given up.
        Phase::Restarting if restart::is_over(seen, &record) => {
            let attempt = record.attempt;
            record = InstallRecord::new(Phase::Installing);
            record.attempt = attempt;
        }
        Phase::Restarting if is_installed => record.phase = Phase::Installing,
        _ => {}
    }
    Ok(record)
}

/// True if the cluster's API has been up, as far as the management cluster can tell.
fn has_a_node(seen: &Observed) -> bool {
    let is_control_plane =
        |host: &&openshift_agent_installer::host::Host| host.assignment.as_ref().is_some_and(|it| it.control_plane);
    seen.members.iter().any(|member| member.machine.has_joined())
        || seen.hosts.iter().filter(is_control_plane).any(|host| host.has_joined())
}
