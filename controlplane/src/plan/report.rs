//! A control plane's status, computed in one place on every path.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::*;
use openshift_agent_api::control_plane::{
    ControlPlaneInitialization, ControlPlaneStatus, InstallStatus, VersionStatus,
};
use openshift_agent_api::foreign;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::Phase;
use openshift_agent_installer::cluster::Stage;
use openshift_agent_runtime::conditions::{self, Wait, false_, from_wait, true_, unknown};

use super::changes::{Changes, activity};
use super::inputs::count;
use super::installed::Day2;
use super::machines::names;
use super::{Planner, nodes, replacement, upgrade};
use crate::observe::Observed;

/// For a control plane that has no cluster of its own, whatever its record or its earlier status says.
pub fn without_cluster(seen: &Observed, before: ControlPlaneStatus, wait: &Wait) -> ControlPlaneStatus {
    let unmet = [READY, INSTALLED, AVAILABLE].map(|type_| wait.to_condition(type_));
    ControlPlaneStatus {
        conditions: unmet
            .into_iter()
            .chain([false_(DELETING, Reason::NotDeleting, ""), conditions::paused(false)])
            .collect(),
        install: Some(InstallStatus { stage: "Pending".to_owned(), percent: 0, attempt: 1 }),
        replicas: Some(count(seen.members.len())),
        observed_generation: before.observed_generation,
        ..Default::default()
    }
}

impl Planner<'_> {
    pub fn report(&self, progress: Result<Day2, Wait>, kubeconfig: Result<(), Wait>) -> ControlPlaneStatus {
        let (seen, before) = (self.seen, self.control_plane().status.clone().unwrap_or_default());
        let is_installed = self.record.phase == Phase::Installed;
        let wait = progress.as_ref().err().filter(|_| !is_installed);
        let was_initialized =
            before.initialization.as_ref().is_some_and(|it| it.control_plane_initialized == Some(true));
        // From then on `clusterctl move` takes the cluster, and only what is copied goes along.
        let initialized = was_initialized || (is_installed && !self.has_uncopied_password());
        let mut all = vec![
            from_wait(INSTALLED, wait),
            if initialized {
                from_wait(INITIALIZED, None)
            } else {
                false_(INITIALIZED, Reason::NotInitialized, "the install has not completed")
            },
            from_wait(KUBECONFIG_AVAILABLE, kubeconfig.as_ref().err()),
            self.kubernetes_version(wait),
            match self.unapplied(progress.as_ref().ok()) {
                Some(wait) if wait.reason == Reason::RecordRebuilt => unknown(SPEC_APPLIED, wait.reason, &wait.message),
                wait => from_wait(SPEC_APPLIED, wait.as_ref()),
            },
            false_(DELETING, Reason::NotDeleting, ""),
            conditions::paused(false),
        ];
        all.push(match &kubeconfig {
            Ok(()) => true_(CERTIFICATES_AVAILABLE, Reason::Available, ""),
            Err(wait) => false_(CERTIFICATES_AVAILABLE, Reason::NotAvailable, &wait.message),
        });
        match wait {
            Some(wait) => all.push(false_(AVAILABLE, Reason::ControlPlaneInstalling, &wait.message)),
            None => all.extend(self.health(&before.conditions)),
        }
        let before_install = Changes { growth: wait.map(|wait| wait.message.clone()), ..Default::default() };
        all.extend(self.machine_conditions(progress.as_ref().map_or(&before_install, |day2| &day2.changes)));
        let mut upgrade = None;
        if let Ok(day2) = progress {
            let report = day2.upgrade.unwrap_or_else(|| self.last_word_on_upgrade(&before));
            upgrade = report.status;
            all.extend(report.conditions);
            all.push(from_wait(ACCEPTING_HOSTS, day2.installer.as_ref()));
            all.extend(replacement::condition(seen));
            all.extend(nodes::condition(seen, &before.conditions));
        }
        all.insert(0, self.ready(&all));
        let with = |type_| {
            Some(count(seen.members.iter().filter(|it| foreign::is_true(it.machine.conditions(), type_)).count()))
        };
        let (release, replicas) = (self.record.release.as_ref(), Some(count(seen.members.len())));
        let version =
            release.map(|release| release.kubernetes_version.clone()).filter(|it| !it.is_empty()).or(before.version);
        ControlPlaneStatus {
            conditions: all,
            initialization: initialized.then_some(ControlPlaneInitialization { control_plane_initialized: Some(true) }),
            install: Some(self.install_status()),
            upgrade,
            last_remediation: self.last_remediation(),
            cluster_id: self.record.cluster_id().filter(|_| is_installed).map(str::to_owned),
            distribution_version: release
                .filter(|_| is_installed)
                .map(|it| it.version.clone())
                .or(before.distribution_version),
            versions: version.iter().map(|version| VersionStatus { version: version.clone(), replicas }).collect(),
            version,
            selector: Some(format!("{}={},{}", keys::CLUSTER_NAME, self.cluster.name(), keys::CONTROL_PLANE)),
            replicas,
            ready_replicas: with("Ready"),
            available_replicas: with("Available"),
            up_to_date_replicas: with("UpToDate"),
            observed_generation: before.observed_generation,
        }
    }

    fn install_status(&self) -> InstallStatus {
        let percent = self.seen.installer.view().map_or(0, |view| view.percent);
        let (stage, percent) = match (self.record.phase, self.stage()) {
            (Phase::Installed, _) => ("Installed", 100),
            (Phase::Failed, _) => ("Failed", percent),
            (Phase::Restarting, _) => ("Restarting", 0),
            (Phase::Discovering, Some(Stage::Discovering)) => ("Discovering", 0),
            (Phase::Discovering, _) => ("Pending", 0),
            (Phase::Installing, Some(Stage::Discovering | Stage::Preparing)) => ("Preparing", percent),
            (Phase::Installing, Some(Stage::Finalizing)) => ("Finalizing", percent),
            (Phase::Installing, _) => ("Installing", percent),
        };
        InstallStatus { stage: stage.to_owned(), percent, attempt: self.record.attempt }
    }

    /// For while the cluster has not answered. What it last said must not pass for the success of a newer spec.
    fn last_word_on_upgrade(&self, before: &ControlPlaneStatus) -> upgrade::Report {
        let types = [UPGRADE_AVAILABLE, UPGRADE_COMPLETED, WORKERS_UPDATED];
        let mut kept: Vec<_> =
            before.conditions.iter().filter(|it| types.contains(&it.type_.as_str())).cloned().collect();
        let is_owed = self.record.release.is_some() && !upgrade::is_reached(&self.control_plane().spec, &self.record);
        if is_owed && conditions::find(&kept, UPGRADE_COMPLETED).is_none_or(conditions::is_true) {
            conditions::set(
                &mut kept,
                false_(UPGRADE_COMPLETED, Reason::UpgradeInProgress, "waiting for the cluster's API to answer"),
            );
        }
        upgrade::Report { conditions: kept, status: before.upgrade.clone() }
    }

    fn kubernetes_version(&self, wait: Option<&Wait>) -> Condition {
        let failure = wait.filter(|wait| wait.reason == Reason::ReleaseUnavailable || self.record.release.is_none());
        let failure = failure.map(|wait| Wait::new(Reason::KubernetesVersionUnavailable, &wait.message));
        from_wait(KUBERNETES_VERSION_AVAILABLE, failure.as_ref())
    }

    fn machine_conditions(&self, changes: &Changes) -> Vec<Condition> {
        let because =
            |what: &str, why: &Option<String>| why.as_ref().map_or(what.to_owned(), |why| format!("{what}: {why}"));
        let (members, wanted) = (&self.seen.members, self.control_plane().spec.replicas.unwrap_or_default());
        let counts = format!("{} of {wanted} Machines exist", members.len());
        let unready = names(members.iter().filter(|member| !foreign::is_true(member.machine.conditions(), "Ready")));
        let outdated = names(members.iter().filter(|member| member.staleness(self.seen).is_some()));
        let held = names(members.iter().filter(|member| member.machine.is_deleting() && member.machine.is_protected()));
        let is_short = count(members.len()) < wanted;
        let missing = is_short.then(|| because(&counts, &changes.growth));
        let not_ready = missing.clone().or((!unready.is_empty()).then(|| format!("not ready: {unready}")));
        let not_created = match (&self.seen.template, &not_ready) {
            (Some(Err(cause)), _) if is_short => Some(Wait::new(Reason::InfrastructureTemplateCloningFailed, cause)),
            // As with the Go provider, this holds only once the Machines are ready too.
            (_, not_ready) => not_ready.as_ref().map(|message| Wait::new(Reason::MachinesNotReady, message)),
        };
        let is_leaving = members.iter().any(|member| member.machine.is_deleting());
        let leaving = if self.record.phase != Phase::Installed && !held.is_empty() {
            Some(format!("the deletion of {held} is held, because it would break the install, or the cluster's etcd"))
        } else {
            (count(members.len()) > wanted || (is_leaving && changes.shrinking.is_some()))
                .then(|| because(&counts, &changes.shrinking))
        };
        let [rolling_out, remediating] = changes.conditions();
        vec![
            from_wait(MACHINES_CREATED, not_created.as_ref()),
            from_wait(MACHINES_READY, not_ready.map(|message| Wait::new(Reason::MachinesNotReady, message)).as_ref()),
            match outdated.as_str() {
                "" => true_(MACHINES_UP_TO_DATE, Reason::UpToDate, ""),
                _ => false_(MACHINES_UP_TO_DATE, Reason::NotUpToDate, &format!("not up to date: {outdated}")),
            },
            rolling_out,
            remediating,
            activity(SCALING_UP, missing),
            activity(SCALING_DOWN, leaving),
        ]
    }

    /// Repeats the first of the conditions that show the cluster to differ from its spec.
    fn ready(&self, all: &[Condition]) -> Condition {
        let unmet = |type_| conditions::find(all, type_).filter(|part| !conditions::is_true(part));
        let busy = |type_| conditions::find(all, type_).filter(|part| conditions::is_true(part));
        let is_owed = !upgrade::is_reached(&self.control_plane().spec, &self.record);
        let basics = [INSTALLED, KUBECONFIG_AVAILABLE, AVAILABLE, MACHINES_READY].into_iter().find_map(unmet);
        let invalid =
            unmet(SPEC_APPLIED).filter(|part| matches!(part.reason.as_str(), "InvalidSpec" | "MirrorsPending"));
        match basics.or(invalid).or(unmet(UPGRADE_COMPLETED).filter(|_| is_owed)) {
            Some(part) => Condition { type_: READY.to_owned(), observed_generation: None, ..part.clone() },
            None => busy(ROLLING_OUT).or(busy(SCALING_DOWN)).map_or_else(
                || from_wait(READY, None),
                |it| false_(READY, Reason::parse(&it.reason).unwrap_or(Reason::RollingOut), &it.message),
            ),
        }
    }
}
