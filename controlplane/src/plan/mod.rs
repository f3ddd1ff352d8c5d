//! Decides what to do for one control plane, from what was observed alone.
//!
//! A feature is a function from the [`Context`] to its own [`Effects`] and to what it reports. Where one feature
//! depends on another, it takes that one's report as an argument.

mod delete;
mod effects;
mod etcd;
mod install;
mod machines;
mod mirrors;
mod pools;
mod record;
mod secrets;
mod status;
pub mod step;
#[cfg(test)]
mod tests;
mod upgrade;

use effects::Features;
use openshift_agent_api::control_plane::ControlPlaneStatus;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, add_finalizer, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_runtime::conditions::{self, Wait};
use openshift_agent_runtime::controller::plan::Plan;
use openshift_agent_runtime::write::Write;
use status::{Day2, Reports};

use crate::context::{Context, PlanInput, Unmanaged, is_deletion_blocked, own_cluster, ownership};
use crate::observed::Observed;
use crate::plan::effects::Effects;
use crate::plan::step::Step;

pub fn plan(input: &PlanInput) -> Plan<Step, ControlPlaneStatus> {
    let seen = &input.seen;
    let mut status = seen.control_plane.status.clone().unwrap_or_default();
    conditions::set(&mut status.conditions, conditions::paused(seen.is_paused()));
    let is_deleting = seen.control_plane.is_deleting() && !seen.is_paused();
    if is_deleting && !is_deletion_blocked(seen) {
        return delete::plan(seen, status);
    }
    let mut plan = match input.context() {
        _ if is_deleting && delete::is_being_collected(seen) => Plan::without_steps(status),
        Ok(cx) => manage(cx),
        Err(why) => leave_alone(seen, why, status),
    };
    if is_deleting {
        delete::report_blocked(seen, &mut plan.status);
    }
    plan
}

fn leave_alone(seen: &Observed, why: &Unmanaged, status: ControlPlaneStatus) -> Plan<Step, ControlPlaneStatus> {
    // Cluster API deletes the workers before the control plane, so their hooks would hold everything.
    let is_ending = !seen.is_paused() && own_cluster(seen).is_some_and(|cluster| cluster.is_deleting());
    let steps = delete::release_workers(seen).filter(|_| is_ending).collect();
    Plan::of_one_feature("hooks", steps, status::unmanaged(seen, why, status))
}

fn manage(resolved: Context) -> Plan<Step, ControlPlaneStatus> {
    let learnt = record::learn(resolved);
    let cx = Context { record: &learnt, ..resolved };
    let mut features = Features { all: Vec::new(), record: learnt.clone() };

    features.plan("hooks", |out| machines::hooks::plan(cx, out));
    let kubeconfig = features.plan("kubeconfig", |out| secrets::kubeconfig::plan(cx, out));
    let mut import = Effects::default();
    let mut reports = Reports { kubeconfig, install: None, day2: None };
    if cx.cluster.is_deleting() {
        reports.install = Some(Wait::new(Reason::Deleting, format!("Cluster {} is being deleted", cx.cluster.name())));
    } else if cx.is_installed() {
        reports.day2 = Some(day2(cx, &mut features, &mut import));
    } else {
        let (wait, findings) = features.plan("install", |out| install::plan(cx, out));
        record::advance(cx, findings, &mut features.record);
        reports.install = Some(wait);
    }
    let membership = reports.day2.as_ref().map(|day2| &day2.etcd);
    features.plan("health checks", |out| etcd::health_checks::plan(cx, membership, out));
    features.plan("Machines", |out| machines::sync::plan(cx, out));
    features.plan("conditions of Machines", |out| machines::sync::plan_conditions(cx, out));
    features.plan("clusterctl move", |out| secrets::clusterctl_move::plan(cx, out));
    // A call to an installer that hangs takes a while to fail, so these come after the cluster's own care.
    features.add("import", import);
    features.plan("installer sync", |out| install::sync::plan(cx, out));

    let Features { all, mut record } = features;
    install::restart::record_discarded(cx.seen, &mut record);
    let status = status::managed(Context { record: &record, ..cx }, reports);
    match store(cx, record) {
        // No step is applied on the strength of a record until it is stored. The write fails if our view was stale.
        Some(step) => Plan { is_partial: true, ..Plan::of_one_feature("record", vec![step], status) },
        None => Plan { features: all, status, is_partial: cx.seen.awaits_snapshot() },
    }
}

fn day2(cx: Context, features: &mut Features, import: &mut Effects) -> Day2 {
    let installer = install::import::plan(cx, import).err();
    let etcd = features.plan("etcd", |out| etcd::plan(cx, installer.as_ref(), out));
    let mirrors = features.plan("mirrors", |out| mirrors::plan(cx, etcd.is_acting, out)).err();
    features.plan("pools", |out| pools::plan(cx, out));
    let earlier = upgrade::EarlierChanges {
        are_members_changing: etcd.is_changing,
        are_mirrors_pending: mirrors.as_ref().is_some_and(|wait| wait.reason == Reason::MirrorsPending),
    };
    let upgrade = features.plan("upgrade", |out| upgrade::plan(cx, earlier, out));
    features.plan("kubeadmin password", |out| secrets::clusterctl_move::plan_password(cx, out));
    Day2 { installer, etcd, mirrors, upgrade }
}

/// `None` if the control plane has this record already, or there is nothing to record yet.
fn store(cx: Context, mut record: InstallRecord) -> Option<Step> {
    let stored = InstallRecord::of(cx.control_plane).ok().flatten();
    if stored.is_none() && record == InstallRecord::new(Phase::Discovering) {
        return None;
    }
    ownership::bind(&mut record, cx.control_plane);
    let write = Write::edit(cx.control_plane, |control_plane| {
        if stored.as_ref() != Some(&record) {
            annotate(&mut control_plane.metadata, keys::INSTALL_RECORD, Some(&record.to_annotation()));
        }
        if !control_plane.is_deleting() {
            add_finalizer(&mut control_plane.metadata, keys::CONTROL_PLANE_FINALIZER);
        }
    });
    write.map(Step::ControlPlane)
}
