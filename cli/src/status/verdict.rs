//! What a cluster is doing, and the one thing that it is waiting for.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::config::condition::{CLEANING_ENABLED, DATA_SECRET_AVAILABLE, HOST_APPROVED, HOST_INSTALLED};
use openshift_agent_api::control_plane::{self, condition::*};
use openshift_agent_api::foreign::{self, capi};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use serde::Serialize;

use super::Snapshot;
use super::advice::{self, BecomesProblem};

const RECONCILED: &str = "Reconciled";
const RUN_DOCTOR: &str = "If this lasts, run doctor and read the provider's log.";

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaitingFor {
    pub reason: String,
    pub message: String,
    pub advice: &'static str,
    /// It needs the user, or has lasted much longer than it should.
    pub is_problem: bool,
}

/// The state is one word. A cluster that waits for nothing is `Ready`.
pub fn verdict(seen: &Snapshot, now: Timestamp) -> (String, Option<WaitingFor>) {
    let judge = Judge { seen, now };
    let stage = seen.status().and_then(|status| status.install.as_ref()).map_or("Pending", |install| &install.stage);
    let (state, waits) = match judge.standstill() {
        Some((state, wait)) => (state.unwrap_or(stage), vec![wait]),
        None if stage == "Installed" => judge.installed(),
        None => (stage, judge.installing()),
    };
    let wait = waits.iter().find(|wait| wait.is_problem).or(waits.first());
    (state.to_owned(), wait.cloned())
}

/// What the user should know, although nothing waits for it.
pub fn notes(seen: &Snapshot) -> Vec<String> {
    let own = [SPEC_APPLIED, WORKERS_UPDATED].into_iter().filter_map(|type_| seen.condition(type_));
    let noted =
        [Reason::EditedTooLate, Reason::NoEffect, Reason::WaitingForInstall, Reason::PoolPaused, Reason::RecordRebuilt];
    let own = own.filter(|condition| noted.iter().any(|reason| condition.reason == *reason));
    let irreplaceable = seen.condition(MACHINES_REPLACEABLE).filter(|it| it.status == "False");
    let cleaned = seen.configs.iter().filter_map(|config| config.condition(CLEANING_ENABLED));
    own.chain(irreplaceable).chain(cleaned).map(|it| it.message.clone()).collect()
}

fn is_queued(reason: &str) -> bool {
    Reason::parse(reason).is_some_and(Reason::is_queued)
}

struct Judge<'a> {
    seen: &'a Snapshot,
    now: Timestamp,
}

impl Judge<'_> {
    fn wait(
        &self,
        reason: &str,
        message: String,
        (becomes_problem, advice): (BecomesProblem, &'static str),
        since: Option<&Time>,
    ) -> WaitingFor {
        let is_problem = match becomes_problem {
            BecomesProblem::Never => false,
            BecomesProblem::AfterMinutes(minutes) => {
                since.is_some_and(|since| self.now.duration_since(since.0).as_mins() >= minutes)
            }
            BecomesProblem::AtOnce => true,
        };
        WaitingFor { reason: reason.to_owned(), message, advice, is_problem }
    }

    /// The spec's count can be edited, so the Machines' counts too.
    fn is_single_node(&self) -> bool {
        let machines = self.seen.status().filter(|status| status.arbiter.is_none()).and_then(|status| status.replicas);
        self.seen.control_plane.as_ref().is_some_and(|it| it.spec.replicas == Some(1)) || machines == Some(1)
    }

    fn told(&self, condition: &Condition) -> WaitingFor {
        let Condition { reason, message, last_transition_time, .. } = condition;
        self.wait(
            reason,
            message.clone(),
            advice::about(Reason::parse(reason), self.is_single_node()),
            Some(last_transition_time),
        )
    }

    fn unmet(&self, type_: &str) -> Option<WaitingFor> {
        self.seen.condition(type_).filter(|condition| condition.status != "True").map(|condition| self.told(condition))
    }

    fn unmet_for(&self, type_: &str, reasons: &[Reason]) -> Option<WaitingFor> {
        self.unmet(type_).filter(|wait| reasons.iter().any(|reason| wait.reason == *reason))
    }

    /// Why the providers are doing nothing for the cluster, and its state if that is not the install's stage.
    fn standstill(&self) -> Option<(Option<&'static str>, WaitingFor)> {
        let (seen, cluster) = (self.seen, &*self.seen.cluster);
        if cluster.spec.paused || seen.control_plane.as_ref().is_some_and(|it| it.is_paused()) {
            let advice = "Unset the Cluster's spec.paused, or remove the annotation cluster.x-k8s.io/paused.";
            return Some((
                Some("Paused"),
                self.wait("Paused", "the cluster is paused".into(), (BecomesProblem::Never, advice), None),
            ));
        }
        let held = seen
            .condition(DELETING)
            .filter(|it| it.reason == Reason::WaitingForClusterDeletion && !cluster.is_deleting());
        if let Some(held) = held {
            return Some((Some("Deleting"), self.told(held)));
        }
        if cluster.is_deleting() || seen.control_plane.as_ref().is_some_and(|it| it.is_deleting()) {
            let own = seen.condition(DELETING).filter(|it| it.status == "True").map(|it| it.message.clone());
            let message = own.unwrap_or_else(|| "Cluster API is removing the cluster, workers first".into());
            let advice = (BecomesProblem::AfterMinutes(60), "If this lasts, describe the Machines that are left.");
            return Some((
                Some("Deleting"),
                self.wait("Deleting", message, advice, cluster.metadata.deletion_timestamp.as_ref()),
            ));
        }
        let topology =
            cluster.status.as_ref().and_then(|status| foreign::condition(&status.conditions, "TopologyReconciled"));
        if let Some(failed) = topology.filter(|it| it.status == "False" && it.reason.contains("Failed")) {
            let advice = (BecomesProblem::AtOnce, "Fix the Cluster's topology, or its ClusterClass.");
            return Some((None, self.wait(&failed.reason, failed.message.clone(), advice, None)));
        }
        let Some(control_plane) = &seen.control_plane else {
            let (message, advice) = match (&cluster.spec.topology, cluster.control_plane()) {
                (None, Some(name)) => (
                    format!("{} {name} does not exist", control_plane::KIND),
                    "Create it, or correct the Cluster's controlPlaneRef.",
                ),
                _ => (
                    "the Cluster has no control plane yet".into(),
                    "If this lasts, check its ClusterClass, and that Cluster API has ClusterTopology on.",
                ),
            };
            return Some((
                None,
                self.wait(
                    "NoControlPlane",
                    message,
                    (BecomesProblem::AfterMinutes(1), advice),
                    cluster.metadata.creation_timestamp.as_ref(),
                ),
            ));
        };
        let silent = || {
            let message = "the control-plane provider has not taken up the cluster".into();
            self.wait(
                "NoStatus",
                message,
                (BecomesProblem::AfterMinutes(1), RUN_DOCTOR),
                control_plane.metadata.creation_timestamp.as_ref(),
            )
        };
        // The other conditions are then as old as the last pass that got further.
        if let Some(stopped) = self.unmet_for(
            READY,
            &[Reason::RecordUnreadable, Reason::WaitingForCluster, Reason::OwnedElsewhere, Reason::BackupOutdated],
        ) {
            let is_running = seen.status().is_some_and(|status| status.distribution_version.is_some());
            return Some((is_running.then_some("Degraded"), stopped));
        }
        // One step that is refused holds up no other, so an installed cluster may have worse to report.
        let is_installed = seen.condition(INSTALLED).is_some_and(|it| it.status == "True");
        let unreconciled = self.unmet(RECONCILED).filter(|wait| !(is_installed && wait.reason == Reason::StepFailed));
        let wait = unreconciled.or_else(|| seen.condition(READY).is_none().then(silent));
        wait.map(|wait| (None, wait))
    }

    fn installing(&self) -> Vec<WaitingFor> {
        let own = [INSTALLED, READY].into_iter().filter_map(|type_| self.seen.condition(type_));
        let own = own.filter(|it| it.status != "True").map(|it| self.told(&self.without_table(it))).next();
        let own = own.unwrap_or_else(|| {
            self.wait(
                "NoStatus",
                "the provider has not reported an install".into(),
                (BecomesProblem::Never, RUN_DOCTOR),
                None,
            )
        });
        let mut waits = self.hosts();
        waits.retain(|wait| {
            wait.reason != Reason::WaitingForInstall && wait.reason != Reason::WaitingForInstallComplete
        });
        // That message lists every Machine, where one Machine's own says what to do.
        waits.insert(if own.reason == Reason::WaitingForHosts { waits.len() } else { 0 }, own);
        waits.extend(self.unmet_for(SPEC_APPLIED, &[Reason::ConfigTemplateMissing]));
        waits
    }

    /// The message of a running install starts with its percentage and lists every host, as the display does already.
    fn without_table(&self, condition: &Condition) -> Condition {
        let Some((_, rest)) = condition.message.split_once("%: ").filter(|(start, _)| start.parse::<u8>().is_ok())
        else {
            return condition.clone();
        };
        let hosts = || self.seen.configs.iter().filter_map(|config| config.status.as_ref()?.host.as_ref());
        let is_of_a_host =
            |part: &str| part.split_once(": ").is_some_and(|(name, _)| hosts().any(|it| it.name == name));
        let message = rest.split("; ").filter(|part| !is_of_a_host(part)).collect::<Vec<_>>().join("; ");
        Condition { message, ..condition.clone() }
    }

    fn installed(&self) -> (&'static str, Vec<WaitingFor>) {
        let seen = self.seen;
        let changes = [
            (REMEDIATING, "Repairing"),
            (ROLLING_OUT, "RollingOut"),
            (SCALING_DOWN, "Scaling"),
            (SCALING_UP, "Scaling"),
        ];
        let changes = || changes.into_iter().filter_map(|(type_, state)| Some((state, seen.condition(type_)?)));
        let running = changes().filter(|(_, it)| it.status == "True").map(|(state, it)| (state, self.told(it)));
        // False with a message is a change that is due and cannot start.
        let held = changes()
            .filter(|(_, it)| it.status != "True" && !it.message.is_empty() && !is_queued(&it.reason))
            .map(|(_, it)| {
                self.wait(
                    &it.reason,
                    it.message.clone(),
                    (BecomesProblem::AtOnce, "Remove what holds the change up."),
                    None,
                )
            });
        // A new worker is counted by its pool before it has the pool's configuration.
        let is_growing = self.workers().next().is_some() && self.unmet(UPGRADE_COMPLETED).is_none();
        let pools = self.unmet(WORKERS_UPDATED).filter(|wait| wait.reason != Reason::PoolPaused);
        let pools = pools.filter(|wait| !(is_growing && wait.reason == Reason::PoolUpdating));
        let (queued, upgrade): (Vec<_>, Vec<_>) = self.upgrade().into_iter().partition(|wait| is_queued(&wait.reason));
        let upgrading = Vec::from_iter(upgrade.into_iter().chain(pools).map(|wait| ("Upgrading", wait)));
        let running = Vec::from_iter(running);
        let is_busy = !upgrading.is_empty() || !running.is_empty();

        let mut waits: Vec<_> = upgrading.into_iter().chain(running).collect();
        waits.extend(self.hosts().into_iter().map(|wait| ("Scaling", wait)));
        // A change takes parts of the control plane down, and its own message says which of them it waits for.
        let health = if is_busy { &[][..] } else { &[ETCD_HEALTHY, COMPONENTS_HEALTHY, MACHINES_READY] };
        let invalid = self.unmet_for(
            SPEC_APPLIED,
            &[
                Reason::InvalidSpec,
                Reason::MirrorsPending,
                Reason::ConfigTemplateMissing,
                Reason::CredentialsPending,
                Reason::ReinstallBlocked,
                Reason::NotInUpgradePolicy,
            ],
        );
        let faults = [KUBECONFIG_AVAILABLE, KUBELET_CERTIFICATES_VALID, AVAILABLE]
            .iter()
            .chain(health)
            .chain(&[KUBECONFIG_VALID, READY_TO_ORPHAN])
            .filter_map(|type_| self.unmet(type_));
        // A Node can outlast its Machine for a moment.
        let strays = self.unmet(NODES_HAVE_MACHINES).filter(|_| !is_busy);
        for mut wait in faults.chain(held).chain(invalid).chain(self.unmet(ACCEPTING_HOSTS)).chain(strays) {
            // A single node's API is away while it reboots into the new release.
            let is_rebooting = is_busy && seen.control_plane.as_ref().is_some_and(|it| it.spec.replicas == Some(1));
            wait.is_problem &= !(is_rebooting && wait.reason == Reason::ConnectionDown);
            waits.push((if wait.is_problem { "Degraded" } else { "Installed" }, wait));
        }
        waits.extend(self.workers().map(|wait| (if wait.is_problem { "Degraded" } else { "Scaling" }, wait)));
        let others = [SPEC_APPLIED, ROLLING_OUT]
            .into_iter()
            .filter_map(|type_| self.unmet(type_))
            .filter(|wait| is_queued(&wait.reason));
        waits.extend(others.chain(queued).map(|wait| ("Waiting", wait)));
        waits.extend(self.unmet(RECONCILED).map(|wait| ("Installed", wait)));
        if !seen.is_current() {
            let message = "the provider has not seen the latest edit".into();
            waits.push(("Installed", self.wait("Outdated", message, (BecomesProblem::Never, RUN_DOCTOR), None)));
        }
        // Whatever else the control plane is not ready for, this must not say that it is.
        let unexplained = self.unmet(READY).filter(|_| waits.is_empty());
        waits.extend(unexplained.map(|wait| (if wait.is_problem { "Degraded" } else { "Installed" }, wait)));
        (waits.first().map_or("Ready", |(state, _)| state), waits.into_iter().map(|(_, wait)| wait).collect())
    }

    fn upgrade(&self) -> Option<WaitingFor> {
        let (wait, status) = (self.unmet(UPGRADE_COMPLETED)?, self.seen.status()?);
        let asked = self.seen.control_plane.as_ref().map(|it| &it.spec.distribution_version);
        let is_applying =
            status.upgrade.as_ref().and_then(|it| it.version.as_ref()).is_some_and(|it| Some(it) != asked);
        // An upgrade that was started on the cluster itself leaves the control plane ready.
        let is_reverted = is_applying
            && status.distribution_version.as_ref() == asked
            && self.unmet_for(READY, &[Reason::UpgradeInProgress]).is_some();
        let advice = "Set distributionVersion to the version that is being applied.";
        Some(if is_reverted { WaitingFor { advice, is_problem: true, ..wait } } else { wait })
    }

    /// The Machines that have not joined, the furthest behind first.
    fn hosts(&self) -> Vec<WaitingFor> {
        let is_unmet =
            |config: &OpenshiftAssistedConfig, type_| config.condition(type_).is_some_and(|it| it.status != "True");
        let mut configs: Vec<_> = self.seen.configs.iter().filter(|config| !config.is_deleting()).collect();
        configs.sort_by_key(|config| [DATA_SECRET_AVAILABLE, HOST_APPROVED].map(|type_| !is_unmet(config, type_)));
        let wait = |config: &OpenshiftAssistedConfig| {
            let machine = config.owner(capi::GROUP, "Machine").map_or(config.name(), |owner| &owner.name);
            if config.condition(READY).is_none() {
                let message = format!("Machine {machine}: the bootstrap provider has not taken up its config");
                return Some(self.wait(
                    "NoStatus",
                    message,
                    (BecomesProblem::AfterMinutes(1), RUN_DOCTOR),
                    config.metadata.creation_timestamp.as_ref(),
                ));
            }
            let unmet =
                config.condition([RECONCILED, HOST_INSTALLED].into_iter().find(|type_| is_unmet(config, type_))?)?;
            // Its wait began when the step before it ended.
            let since = [DATA_SECRET_AVAILABLE, HOST_APPROVED].into_iter().filter_map(|type_| config.condition(type_));
            let since = since.map(|condition| &condition.last_transition_time).max();
            let is_single_node =
                self.is_single_node() && config.label(openshift_agent_api::keys::CONTROL_PLANE).is_some();
            let advice = advice::about(advice::reason_of(config, unmet), is_single_node);
            Some(self.wait(&unmet.reason, format!("Machine {machine}: {}", unmet.message), advice, since))
        };
        configs.into_iter().filter_map(|config| wait(config)).collect()
    }

    fn workers(&self) -> impl Iterator<Item = WaitingFor> {
        self.seen.groups.iter().filter_map(|group| {
            let (wanted, ready, present) =
                (group.wanted(), group.ready(), group.status.as_ref().map_or(0, |it| it.replicas));
            let leaving = self.seen.members(group.name()).into_iter().find(|machine| machine.is_deleting());
            let is_member = |config: &&std::sync::Arc<OpenshiftAssistedConfig>| {
                config.label(openshift_agent_api::keys::DEPLOYMENT_NAME) == Some(group.name())
            };
            let joined =
                self.seen.configs.iter().filter(is_member).filter_map(|config| config.condition(HOST_INSTALLED));
            let last_joined =
                joined.map(|it| (it.status == "True").then_some(&it.last_transition_time)).collect::<Option<Vec<_>>>();
            let (message, since) = match leaving {
                Some(machine) => {
                    let step = foreign::condition(machine.conditions(), "Deleting").map(|it| it.message.as_str());
                    let step = step.filter(|step| !step.is_empty()).unwrap_or("it is being deleted");
                    (format!("Machine {}: {step}", machine.name()), machine.metadata.deletion_timestamp.as_ref())
                }
                None if group.is_deleting() || present > wanted => {
                    (format!("node group {} is losing Machines", group.group_name()), None)
                }
                None if ready < wanted => {
                    // Workers that joined long ago and are not ready have broken down.
                    let since = last_joined.filter(|_| present == wanted).and_then(|times| times.into_iter().max());
                    (format!("node group {} has {ready} of {wanted} workers ready", group.group_name()), since)
                }
                None => return None,
            };
            let advice =
                (BecomesProblem::AfterMinutes(20), "If this lasts, describe the MachineDeployment and its Machines.");
            Some(self.wait("WaitingForWorkers", message, advice, since))
        })
    }
}
