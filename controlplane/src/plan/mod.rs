//! Decides what to do for one control plane, from what was observed alone.
//!
//! A feature is a function from the [`Context`] to its own [`Effects`] and to what it reports. Where one feature
//! depends on another, it takes that one's report as an argument.

mod changes;
mod delete;
mod effects;
mod etcd;
mod install;
mod machines;
mod mirrors;
mod orphan;
mod owner;
mod pools;
mod record;
mod secrets;
mod status;
pub mod step;
#[cfg(test)]
mod tests;
mod upgrade;

use openshift_agent_api::control_plane::ControlPlaneStatus;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, add_finalizer, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_runtime::conditions::{self, Wait};
use openshift_agent_runtime::controller::plan::Feature;
use openshift_agent_runtime::controller::plan::Plan;
use openshift_agent_runtime::write::Write;

use crate::context::lifecycle::InstallFindings;
use crate::context::{Context, PlanInput, Unmanaged, is_deletion_blocked, own_cluster, ownership};
use crate::observed::Observed;
use crate::plan::effects::Effects;
use crate::plan::step::Step;
use effects::Features;
use status::{Day2, Reports};

const RECORD: &str = "record";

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
    // Both write the control plane, and the second would fail.
    let stores_record = plan.features.iter().any(|feature| feature.name == RECORD);
    plan.features.push(Feature {
        name: "protect",
        steps: Vec::from_iter(owner::copy_protect_label(seen).filter(|_| !stores_record)),
    });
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
    let mut reports = Reports { kubeconfig, install: None, day2: None };
    if !cx.record.is_owned_elsewhere {
        as_owner(cx, &mut features, &mut reports);
    }

    let Features { all, mut record } = features;
    install::restart::record_discarded(cx.seen, &mut record);
    let status = status::managed(Context { record: &record, ..cx }, reports);
    match store(cx, record) {
        // No step is applied on the strength of a record until it is stored. The write fails if our view was stale.
        Some(step) => Plan { is_partial: true, ..Plan::of_one_feature(RECORD, vec![step], status) },
        None => Plan { features: all, status, is_partial: cx.seen.awaits_snapshot() },
    }
}

fn as_owner(cx: Context, features: &mut Features, reports: &mut Reports) {
    let mut import = Effects::default();
    let reinstall = cx.is_reinstall_asked().then(|| install::reinstall::check(cx));
    if cx.cluster.is_deleting() {
        reports.install = Some(Wait::new(Reason::Deleting, format!("Cluster {} is being deleted", cx.cluster.name())));
    } else if reinstall == Some(Ok(())) {
        record::advance(cx, InstallFindings { may_reinstall: true, ..Default::default() }, &mut features.record);
        reports.install = Some(Wait::new(Reason::Restarting, "wiping the cluster, as spec.reinstall asks"));
    } else if cx.is_installed() {
        reports.day2 = Some(day2(cx, reinstall.and_then(Result::err), features, &mut import));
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
}

fn day2(cx: Context, reinstall: Option<Wait>, features: &mut Features, import: &mut Effects) -> Day2 {
    let installer = install::import::plan(cx, import).err();
    let etcd = features.plan("etcd", |out| etcd::plan(cx, installer.as_ref(), out));
    let mirrors = features.plan("mirrors", |out| mirrors::plan(cx, etcd.is_acting, out)).err();
    features.plan("pools", |out| pools::plan(cx, out));
    let earlier = upgrade::EarlierChanges {
        are_members_changing: etcd.is_changing,
        is_reinstall_pending: reinstall.is_some(),
        mirrors: mirrors.as_ref().map(|wait| wait.reason).filter(|reason| *reason != Reason::InvalidSpec),
    };
    let upgrade = features.plan("upgrade", |out| upgrade::plan(cx, earlier, out));
    let queued = changes::Queued {
        mirrors: mirrors.as_ref().is_some_and(|wait| wait.reason == Reason::WaitingForUpgradePolicy),
        upgrade: upgrade
            .iter()
            .flat_map(|report| &report.conditions)
            .any(|it| it.reason == Reason::WaitingForUpgradePolicy),
    };
    let record = features.record.clone();
    let changes =
        features.plan("changes", |out| changes::plan(Context { record: &record, ..cx }, cx.record, queued, out));
    features.plan("kubeadmin password", |out| secrets::clusterctl_move::plan_password(cx, out));
    let pull_secret = features.plan("pull secret", |out| secrets::rotation::plan_pull_secret(cx, out)).err();
    let ssh_keys = features.plan("SSH keys", |out| secrets::rotation::plan_ssh_keys(cx, out)).err();
    features.plan("owner", |out| owner::plan_mark(cx, out));
    Day2 {
        changes,
        installer,
        etcd,
        unapplied: [reinstall, mirrors, pull_secret, ssh_keys].into_iter().flatten().collect(),
        upgrade,
    }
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
