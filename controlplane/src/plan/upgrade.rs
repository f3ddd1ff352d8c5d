//! Upgrades in place, through ClusterVersion: by digest, and past OpenShift's own checks only if forced.

#[cfg(test)]
mod tests;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::ControlPlaneSpec;
use openshift_agent_api::control_plane::condition::{UPGRADE_AVAILABLE, UPGRADE_COMPLETED};
use openshift_agent_api::day2::UpgradeStatus;
use openshift_agent_api::foreign::openshift::{ClusterVersion, Update};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::InstallRecord;
use openshift_agent_api::version::Version;
use openshift_agent_runtime::conditions::{self, Wait};

use super::{Planner, Step, pools, progress};
use crate::change::Change;
use crate::facts::WorkloadSnapshot;

pub struct Report {
    pub conditions: Vec<Condition>,
    pub status: Option<UpgradeStatus>,
}

/// True if the cluster was last seen to run the release of the spec.
pub fn is_reached(spec: &ControlPlaneSpec, record: &InstallRecord) -> bool {
    record.release.as_ref().is_some_and(|release| release.version == spec.distribution_version)
        && record.release_image.as_deref() == filled(&spec.release_image)
}

fn is_forced(spec: &ControlPlaneSpec) -> bool {
    spec.upgrade.as_ref().and_then(|upgrade| filled(&upgrade.force_version)) == Some(&spec.distribution_version)
}

/// OpenShift up to 4.18 accepts a jump of several minors, and every release accepts some downgrades. So these are
/// never sent, and are refused here under the reasons that OpenShift has for them.
fn refusal(spec: &ControlPlaneSpec, target: &Version, cluster: &ClusterVersion) -> Option<String> {
    let (running, wanted) = (&cluster.running()?.version, target.to_string());
    let advice = format!("Set spec.distributionVersion to {running}");
    let has_left =
        *running != wanted && cluster.history().iter().any(|it| it.state == "Completed" && it.version == wanted);
    let from = match Version::parse(running) {
        Ok(from) => from,
        Err(cause) => return Some(format!("the cluster's own version {cause}")),
    };
    let feature_set = spec.config.as_ref().and_then(|config| filled(&config.feature_set));
    // Not even by force, since whoever moved the cluster on would be overruled.
    if target.is_older_than(&from) && (has_left || !is_forced(spec)) {
        Some(format!("LowDesiredVersion: the cluster runs {running}, and is not taken back to {target}. {advice}"))
    } else if has_left {
        Some(format!("the cluster was taken back from {target} to {running}, and is left there. {advice}"))
    } else if is_forced(spec) {
        None
    } else if target.skips_a_minor_from(&from) {
        Some(format!("MultipleMinorVersionsUpdate: {running} to {target} skips a minor version. Upgrade one at a time"))
    } else {
        let ends_upgrades = feature_set.filter(|set| set.ends_with("NoUpgrade"));
        ends_upgrades.map(|set| format!("a cluster with the feature set {set} cannot be upgraded. {advice}"))
    }
}

/// An upgrade of ours that is stuck may be overtaken by a later patch of the same minor version.
fn may_overtake(spec: &ControlPlaneSpec, target: &Version, cluster: &ClusterVersion) -> bool {
    let applying = cluster.applying().and_then(|entry| Version::parse(&entry.version).ok());
    applying.is_some_and(|applying| applying.minor() == target.minor() && applying.is_older_than(target))
        && (is_forced(spec) || progress::of(cluster).is_some_and(|progress| progress.is_failing))
}

/// True if the cluster should be asked for this version now.
pub fn is_due(spec: &ControlPlaneSpec, record: &InstallRecord, target: &Version, cluster: &ClusterVersion) -> bool {
    !is_reached(spec, record)
        && cluster.running().is_some()
        && (cluster.applying().is_none() || (record.requested_upgrade.is_some() && may_overtake(spec, target, cluster)))
        && refusal(spec, target, cluster).is_none()
}

pub fn digest(image: &str) -> Option<&str> {
    Some(image.split_once('@')?.1)
}

/// `None` unless a request is outstanding.
fn answer(cluster: &ClusterVersion, whose: &str) -> Option<Wait> {
    let asked = cluster.outstanding()?;
    let release = if asked.version.is_empty() { &asked.image } else { &asked.version };
    Some(match cluster.refusal() {
        Some(it) => Wait::new(
            Reason::UpgradeFailed,
            format!("OpenShift refuses {whose} upgrade to {release}: {}: {}", it.reason, it.message),
        ),
        None => Wait::new(
            Reason::UpgradeInProgress,
            format!("waiting for the cluster to accept {whose} upgrade to {release}"),
        ),
    })
}

impl Planner<'_> {
    pub fn upgrade(&mut self, facts: &WorkloadSnapshot, members_are_changing: bool) -> Report {
        self.pause_pools(facts);
        let wait = self.next_upgrade_step(facts, members_are_changing).err();
        self.record.requested_force &= self.record.requested_upgrade.is_some();
        let unavailable = wait
            .iter()
            .filter(|wait| wait.reason == Reason::UpgradeImageUnavailable)
            .map(|wait| wait.to_condition(UPGRADE_AVAILABLE));
        let (workers, progress) = (pools::condition(facts), progress::of(&facts.version).unwrap_or_default());
        let status = (!conditions::is_true(&workers)).then(|| UpgradeStatus {
            version: facts.version.applying().map(|entry| entry.version.clone()),
            percent: progress.percent,
            waiting_for: progress.waiting_for,
            worker_pools: pools::statuses(facts),
        });
        Report {
            conditions: unavailable.chain([conditions::from_wait(UPGRADE_COMPLETED, wait.as_ref()), workers]).collect(),
            status,
        }
    }

    fn next_upgrade_step(&mut self, facts: &WorkloadSnapshot, members_are_changing: bool) -> Result<(), Wait> {
        let (cluster, spec) = (&facts.version, &self.control_plane().spec);
        let wanted = self.wanted_update(cluster);
        let wanted_image = wanted.as_ref().ok().map(|update| update.as_ref().map(|update| &update.image));
        let is_ours = |image: &String| self.record.requested_upgrade.as_ref() == Some(image);
        match cluster.outstanding() {
            // The cluster retries a refused request for ever, so one that the spec no longer makes is withdrawn.
            Some(asked) if is_ours(&asked.image) => {
                if asked.version != spec.distribution_version || wanted_image.is_some_and(|it| it != Some(&asked.image))
                {
                    self.steps.push(Step::Cluster(Change::RequestUpgrade(None)));
                    return Err(Wait::new(
                        Reason::UpgradeInProgress,
                        format!("withdrawing the upgrade to {}", asked.version),
                    ));
                }
            }
            Some(asked) if wanted_image != Some(Some(&asked.image)) => {
                self.record.requested_upgrade = None;
                return answer(cluster, "someone else's").map_or(Ok(()), Err);
            }
            Some(_) => {}
            None if cluster.applying().is_some_and(|entry| is_ours(&entry.image)) => {}
            None if matches!(wanted, Ok(Some(_))) => {}
            // A new process is still reading the release, and would only note the same request again.
            None if wanted.as_ref().is_err_and(|wait| wait.reason == Reason::UpgradeInProgress) => {}
            None => self.record.requested_upgrade = None,
        }
        match wanted? {
            Some(update) => self.request(update, facts, members_are_changing),
            None => progress::of(cluster).map_or(Ok(()), |progress| {
                let is_foreign = cluster.running().is_some() && self.record.requested_upgrade.is_none();
                let origin = if is_foreign { "an upgrade that was started on the cluster itself: " } else { "" };
                Err(Wait::new(Reason::UpgradeInProgress, format!("{origin}{}", progress.message)))
            }),
        }
    }

    /// `None` if there is nothing to ask the cluster for.
    fn wanted_update(&mut self, cluster: &ClusterVersion) -> Result<Option<Update>, Wait> {
        let (spec, problems) = (&self.control_plane().spec, &self.inputs.problems);
        let Some(running) = cluster.running().filter(|_| !is_reached(spec, &self.record)) else { return Ok(None) };
        let target =
            self.inputs.target.as_ref().ok_or_else(|| Wait::new(Reason::UpgradeFailed, problems.to_string()))?;
        if !is_due(spec, &self.record, &target.version, cluster) {
            let refusal = refusal(spec, &target.version, cluster).filter(|_| cluster.applying().is_none());
            return refusal.map_or(Ok(None), |cause| Err(Wait::new(Reason::UpgradeFailed, cause)));
        }
        if self.inputs.release_request(self.seen, &self.record).is_none() {
            return Err(Wait::new(Reason::UpgradeImageUnavailable, problems.to_string()));
        }
        let reason =
            if self.seen.release.is_some() { Reason::UpgradeImageUnavailable } else { Reason::UpgradeInProgress };
        let release = self.looked_up(target).cloned().map_err(|wait| Wait::new(reason, wait.message))?;
        if digest(&release.image) == digest(&running.image) {
            self.record.release_image = filled(&spec.release_image).map(str::to_owned);
            return Ok(None);
        }
        Ok(Some(Update { version: release.version, image: release.image, force: is_forced(spec) }))
    }

    fn request(
        &mut self,
        mut update: Update,
        facts: &WorkloadSnapshot,
        members_are_changing: bool,
    ) -> Result<(), Wait> {
        let cluster = &facts.version;
        if cluster.outstanding().is_none() && cluster.applying().is_none() {
            may_start(facts, members_are_changing, update.force)
                .inspect_err(|_| self.record.requested_upgrade = None)?;
        }
        self.send_signatures(facts).map_err(|cause| Wait::new(Reason::UpgradeFailed, cause))?;
        self.record.requested_upgrade = Some(update.image.clone());
        // Only a force that we have set is ours to take back.
        let is_forced = cluster.outstanding().is_some_and(|asked| asked.image == update.image && asked.force);
        self.record.requested_force = update.force || (is_forced && self.record.requested_force);
        update.force |= is_forced && !self.record.requested_force;
        let asking = Wait::new(Reason::UpgradeInProgress, format!("asking the cluster for {}", update.version));
        if cluster.spec.desired_update.as_ref() != Some(&update) {
            self.steps.push(Step::Cluster(Change::RequestUpgrade(Some(update))));
            return Err(asking);
        }
        Err(answer(cluster, "the").unwrap_or(asking))
    }
}

/// The cluster itself would start, and then be stuck. `oc adm upgrade` makes such checks too.
fn may_start(facts: &WorkloadSnapshot, members_are_changing: bool, is_forced: bool) -> Result<(), Wait> {
    if members_are_changing {
        return Err(Wait::new(
            Reason::UpgradeInProgress,
            "waiting until no control-plane Machine is joining or leaving",
        ));
    }
    let failing =
        facts.version.condition("Failing").filter(|it| it.is_true()).map(|it| format!("{}: {}", it.reason, it.message));
    let down = facts
        .nodes
        .iter()
        .find(|node| node.ready_since.is_none())
        .map(|node| format!("Node {} is not ready", node.name));
    match failing.or(down).filter(|_| !is_forced) {
        Some(cause) => {
            Err(Wait::new(Reason::UpgradeFailed, format!("the upgrade starts once the cluster is healthy: {cause}")))
        }
        None => Ok(()),
    }
}
