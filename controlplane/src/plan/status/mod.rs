//! A control plane's status, from what the features report.

mod certificates;
mod edits;
pub mod health;
mod machines;
mod nodes;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::control_plane::ArbiterStatus;
use openshift_agent_api::control_plane::condition::KUBELET_CERTIFICATES_VALID;
use openshift_agent_api::control_plane::condition::{
    ACCEPTING_HOSTS, AVAILABLE, CERTIFICATES_AVAILABLE, DELETING, INITIALIZED, INSTALLED, KUBECONFIG_AVAILABLE,
    KUBERNETES_VERSION_AVAILABLE, MACHINES_READY, READY, ROLLING_OUT, SCALING_DOWN, SCALING_UP, SPEC_APPLIED,
    UPGRADE_AVAILABLE, UPGRADE_COMPLETED, WORKERS_UPDATED,
};
use openshift_agent_api::control_plane::{
    ControlPlaneInitialization, ControlPlaneStatus, InstallStatus, VersionStatus,
};
use openshift_agent_api::day2::LastRemediation;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_api::{foreign, keys};
use openshift_agent_installer::cluster::Stage;
use openshift_agent_runtime::conditions::{self, Wait, false_, from_wait, true_, unknown};

use super::secrets::clusterctl_move::has_uncopied_password;
use super::{etcd, upgrade};
use crate::context::{Context, Unmanaged, count, upgrade_path};
use crate::observed::Observed;

pub struct Reports {
    pub kubeconfig: Result<(), Wait>,
    /// What a cluster that is not installed is waiting for.
    pub install: Option<Wait>,
    pub day2: Option<Day2>,
}

/// What there is to say about an installed cluster.
pub struct Day2 {
    /// Why no host can be added at present.
    pub installer: Option<Wait>,
    pub etcd: etcd::report::Report,
    pub changes: Option<openshift_agent_api::day2::ChangesStatus>,
    /// Why edits of the spec have not reached the cluster.
    pub unapplied: Vec<Wait>,
    /// `None` until the cluster has answered.
    pub upgrade: Option<upgrade::Report>,
}

pub fn unmanaged(seen: &Observed, why: &Unmanaged, mut status: ControlPlaneStatus) -> ControlPlaneStatus {
    let ready = match why {
        Unmanaged::NotTheOwner(wait) => return without_cluster(seen, status, wait),
        Unmanaged::UnreadableRecord(wait) => wait.to_condition(READY),
        Unmanaged::NoCluster => {
            let message = format!("waiting for a Cluster whose controlPlaneRef names {}", seen.control_plane.name());
            false_(READY, Reason::WaitingForCluster, &message)
        }
        Unmanaged::Paused => {
            // The generation counts as observed, so an edit that nobody has looked at must not pass for a healthy one.
            let is_current = |ready: &Condition| ready.observed_generation == seen.control_plane.metadata.generation;
            if conditions::find(&status.conditions, READY).is_some_and(is_current) {
                return status;
            }
            unknown(READY, Reason::Paused, "the spec is not looked at until the pause ends")
        }
    };
    conditions::set(&mut status.conditions, ready);
    status
}

/// For a control plane that has no cluster of its own, whatever its record or its earlier status says.
fn without_cluster(seen: &Observed, before: ControlPlaneStatus, wait: &Wait) -> ControlPlaneStatus {
    let unmet = [READY, INSTALLED, AVAILABLE].map(|type_| wait.to_condition(type_));
    ControlPlaneStatus {
        conditions: unmet
            .into_iter()
            .chain([false_(DELETING, Reason::NotDeleting, ""), conditions::paused(false)])
            .collect(),
        install: Some(InstallStatus { stage: "Pending".to_owned(), percent: 0, attempt: 1 }),
        replicas: Some(count(seen.machines_of(NodeRole::Master).count())),
        observed_generation: before.observed_generation,
        ..Default::default()
    }
}

const CHANGES: [&str; 3] = [ROLLING_OUT, SCALING_DOWN, SCALING_UP];

pub fn managed(cx: Context, Reports { kubeconfig, install, day2 }: Reports) -> ControlPlaneStatus {
    let before = cx.control_plane.status.clone().unwrap_or_default();
    let install = install.filter(|_| !cx.is_installed());
    let was_initialized = before.initialization.as_ref().is_some_and(|it| it.control_plane_initialized == Some(true));
    // From then on `clusterctl move` takes the cluster, and only what is copied goes along.
    let is_initialized = was_initialized || (cx.is_installed() && !has_uncopied_password(cx));
    let not_initialized = (!is_initialized).then(|| Wait::new(Reason::NotInitialized, "the install has not completed"));
    let mut all = vec![
        from_wait(INSTALLED, install.as_ref()),
        from_wait(INITIALIZED, not_initialized.as_ref()),
        from_wait(KUBECONFIG_AVAILABLE, kubeconfig.as_ref().err()),
        kubernetes_version(cx, install.as_ref()),
        match edits::unapplied(cx, day2.as_ref().map_or(&[], |day2| &day2.unapplied)) {
            Some(wait) if wait.reason == Reason::RecordRebuilt => unknown(SPEC_APPLIED, wait.reason, &wait.message),
            wait => from_wait(SPEC_APPLIED, wait.as_ref()),
        },
        false_(DELETING, Reason::NotDeleting, ""),
        conditions::paused(false),
        match &kubeconfig {
            Ok(()) => true_(CERTIFICATES_AVAILABLE, Reason::Available, ""),
            Err(wait) => false_(CERTIFICATES_AVAILABLE, Reason::NotAvailable, &wait.message),
        },
    ];
    match &install {
        Some(wait) => all.push(false_(AVAILABLE, Reason::ControlPlaneInstalling, &wait.message)),
        None => all.extend(health::of_control_plane(cx, &before.conditions)),
    }
    let mut before_install = etcd::report::Report::default();
    before_install.scale_up = install.map(|wait| wait.message);
    all.extend(machines::all(cx, day2.as_ref().map_or(&before_install, |day2| &day2.etcd)));
    if cx.is_installed() && cx.seen.awaits_snapshot() {
        // The conditions about health are the last ones, so the change that explains them must not end before they do.
        let running = CHANGES.into_iter().filter_map(|type_| conditions::find(&before.conditions, type_));
        for change in running.filter(|change| conditions::is_true(change)) {
            if !conditions::find(&all, &change.type_).is_some_and(conditions::is_true) {
                conditions::set(&mut all, change.clone());
            }
        }
    }
    let mut upgrade = None;
    let mut changes = None;
    if let Some(day2) = day2 {
        changes = day2.changes;
        let report = day2.upgrade.unwrap_or_else(|| last_word_on_upgrade(cx, &before));
        upgrade = report.status;
        all.extend(report.conditions);
        all.push(from_wait(ACCEPTING_HOSTS, day2.installer.as_ref()));
        all.extend(etcd::replacement::condition(cx.seen));
        all.extend(nodes::condition(cx, &before.conditions));
        all.extend(certificates::of_kubelets(cx.seen));
    }
    all.extend(certificates::of_kubeconfig(cx));
    all.extend(super::orphan::condition(cx));
    all.insert(0, ready(cx, &all));

    let with = |role, type_| {
        count(cx.seen.machines_of(role).filter(|it| foreign::is_true(it.machine.conditions(), type_)).count())
    };
    let arbiter = cx.has_arbiter().then(|| ArbiterStatus {
        replicas: count(cx.seen.machines_of(NodeRole::Arbiter).count()),
        ready_replicas: with(NodeRole::Arbiter, "Ready"),
        available_replicas: with(NodeRole::Arbiter, "Available"),
        up_to_date_replicas: with(NodeRole::Arbiter, "UpToDate"),
    });
    let but_arbiter = if cx.has_arbiter() { format!(",!{}", keys::ARBITER) } else { String::new() };
    let release = cx.record.release.as_ref();
    let replicas = Some(count(cx.seen.machines_of(NodeRole::Master).count()));
    let version =
        release.map(|release| release.kubernetes_version.clone()).filter(|it| !it.is_empty()).or(before.version);
    ControlPlaneStatus {
        conditions: all,
        initialization: is_initialized.then_some(ControlPlaneInitialization { control_plane_initialized: Some(true) }),
        install: Some(install_status(cx)),
        upgrade,
        changes,
        last_remediation: last_remediation(cx),
        console_url: console_url(cx, before.console_url),
        cluster_id: cx.record.cluster_id().filter(|_| cx.is_installed()).map(str::to_owned),
        distribution_version: release
            .filter(|_| cx.is_installed())
            .map(|it| it.version.clone())
            .or(before.distribution_version.filter(|_| cx.record.phase != Phase::Restarting)),
        versions: version.iter().map(|version| VersionStatus { version: version.clone(), replicas }).collect(),
        version,
        selector: Some(format!("{}={},{}{but_arbiter}", keys::CLUSTER_NAME, cx.cluster.name(), keys::CONTROL_PLANE)),
        arbiter,
        replicas,
        ready_replicas: Some(with(NodeRole::Master, "Ready")),
        available_replicas: Some(with(NodeRole::Master, "Available")),
        up_to_date_replicas: Some(with(NodeRole::Master, "UpToDate")),
        observed_generation: before.observed_generation,
    }
}

fn console_url(cx: Context, before: Option<String>) -> Option<String> {
    let start = cx.record.start.as_ref().filter(|_| cx.is_installed())?;
    let Some(snapshot) = cx.seen.snapshot() else { return before };
    snapshot
        .version
        .has_console()
        .then(|| format!("https://console-openshift-console.apps.{}.{}", start.cluster_name, start.base_domain))
}

fn install_status(cx: Context) -> InstallStatus {
    let percent = cx.seen.installer.view().map_or(0, |view| view.percent);
    let (stage, percent) = match (cx.record.phase, cx.seen.installer_stage()) {
        (Phase::Installed, _) => ("Installed", 100),
        (Phase::Failed, _) => ("Failed", percent),
        (Phase::Restarting, _) => ("Restarting", 0),
        (Phase::Discovering, Some(Stage::Discovering)) => ("Discovering", 0),
        (Phase::Discovering, _) => ("Pending", 0),
        (Phase::Installing, Some(Stage::Discovering | Stage::Preparing)) => ("Preparing", percent),
        (Phase::Installing, Some(Stage::Finalizing)) => ("Finalizing", percent),
        (Phase::Installing, _) => ("Installing", percent),
    };
    InstallStatus { stage: stage.to_owned(), percent, attempt: cx.record.attempt }
}

/// For while the cluster has not answered. What it last said must not pass for the success of a newer spec.
fn last_word_on_upgrade(cx: Context, before: &ControlPlaneStatus) -> upgrade::Report {
    let types = [UPGRADE_AVAILABLE, UPGRADE_COMPLETED, WORKERS_UPDATED];
    let mut kept: Vec<_> = before.conditions.iter().filter(|it| types.contains(&it.type_.as_str())).cloned().collect();
    let is_owed = cx.record.release.is_some() && !upgrade_path::is_reached(&cx.control_plane.spec, cx.record);
    if is_owed && conditions::find(&kept, UPGRADE_COMPLETED).is_none_or(conditions::is_true) {
        conditions::set(
            &mut kept,
            false_(UPGRADE_COMPLETED, Reason::UpgradeInProgress, "waiting for the cluster's API to answer"),
        );
    }
    upgrade::Report { conditions: kept, status: before.upgrade.clone() }
}

fn kubernetes_version(cx: Context, wait: Option<&Wait>) -> Condition {
    let failure = wait.filter(|wait| wait.reason == Reason::ReleaseUnavailable || cx.record.release.is_none());
    let failure = failure.map(|wait| Wait::new(Reason::KubernetesVersionUnavailable, &wait.message));
    from_wait(KUBERNETES_VERSION_AVAILABLE, failure.as_ref())
}

fn last_remediation(cx: Context) -> Option<LastRemediation> {
    let last = cx.record.membership.remediations.last()?;
    let time = Timestamp::from_second(last.time.as_second()).ok().map(Time);
    Some(LastRemediation { machine: last.machine.clone(), time, retry_count: last.retry_count })
}

/// Repeats the first of the conditions that show the cluster to differ from its spec.
fn ready(cx: Context, all: &[Condition]) -> Condition {
    if let Some((reason, message)) = cx.record.why_machines_are_frozen() {
        return false_(READY, reason, &message);
    }
    let unmet = |type_| conditions::find(all, type_).filter(|part| !conditions::is_true(part));
    let running = |type_| conditions::find(all, type_).filter(|part| conditions::is_true(part));
    let basics = [INSTALLED, KUBECONFIG_AVAILABLE, KUBELET_CERTIFICATES_VALID, AVAILABLE, MACHINES_READY]
        .into_iter()
        .find_map(unmet);
    let unready =
        |change: &Condition| Condition { type_: READY.to_owned(), status: "False".to_owned(), ..change.clone() };
    // A size that the cluster cannot have also makes other fields look invalid.
    let refused = CHANGES.into_iter().filter_map(running).find(|change| change.reason == Reason::ScalingRefused);
    if let Some(refused) = refused.filter(|_| basics.is_none()) {
        return unready(refused);
    }
    let needs_attention =
        [Reason::InvalidSpec, Reason::MirrorsPending, Reason::CredentialsPending, Reason::ReinstallBlocked];
    let invalid = unmet(SPEC_APPLIED).filter(|part| needs_attention.iter().any(|reason| part.reason == *reason));
    // An upgrade of ours goes on even if the spec is reverted. One that someone else has started is not our concern.
    let is_upgrading =
        !upgrade_path::is_reached(&cx.control_plane.spec, cx.record) || cx.record.requested_upgrade.is_some();
    if let Some(part) = basics.or(invalid).or(unmet(UPGRADE_COMPLETED).filter(|_| is_upgrading)) {
        return Condition { type_: READY.to_owned(), observed_generation: None, ..part.clone() };
    }
    CHANGES.into_iter().find_map(running).map_or_else(|| from_wait(READY, None), unready)
}
