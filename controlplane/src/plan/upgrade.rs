//! Upgrades in place, through ClusterVersion: by digest, and never past OpenShift's own checks.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::{UPGRADE_AVAILABLE, UPGRADE_COMPLETED};
use openshift_agent_api::foreign::openshift::Update;
use openshift_agent_api::version::Version;
use openshift_agent_runtime::conditions::{self, Wait};

use super::{Planner, Step};
use crate::visit::ClusterFacts;

const IN_PROGRESS: &str = "UpgradeInProgress";
const FAILED: &str = "UpgradeFailed";
const IMAGE_UNAVAILABLE: &str = "UpgradeImageUnavailable";

/// OpenShift up to 4.18 accepts a jump of several minors, and every release accepts some downgrades.
fn refusal(target: &Version, running: &str) -> Option<String> {
    let running = match Version::parse(running) {
        Ok(running) => running,
        Err(cause) => return Some(format!("the cluster's own version {cause}")),
    };
    if target.is_older_than(&running) {
        return Some(format!(
            "the cluster runs {running}, and is not taken back to {target}. Set spec.distributionVersion to {running}"
        ));
    }
    target
        .skips_a_minor_from(&running)
        .then(|| format!("{running} to {target} skips a minor version. Upgrade one at a time"))
}

/// True if the cluster should be asked for this version now.
pub fn is_due(target: &Version, facts: &ClusterFacts) -> bool {
    let running = facts.version.running().filter(|_| facts.version.applying().is_none());
    running.is_some_and(|running| running.version != target.to_string() && refusal(target, &running.version).is_none())
}

impl Planner<'_> {
    pub fn upgrade(&mut self, facts: &ClusterFacts) -> Vec<Condition> {
        let wait = self.next_upgrade_step(facts).err();
        let unavailable =
            wait.iter().filter(|wait| wait.reason == IMAGE_UNAVAILABLE).map(|wait| wait.denies(UPGRADE_AVAILABLE));
        unavailable.chain([conditions::unless(UPGRADE_COMPLETED, wait.as_ref())]).collect()
    }

    fn next_upgrade_step(&mut self, facts: &ClusterFacts) -> Result<(), Wait> {
        let cluster = &facts.version;
        let (Some(running), None) = (cluster.running(), cluster.applying()) else {
            let progress = cluster.condition("Progressing").map(|progressing| progressing.message.clone());
            return Err(Wait::new(IN_PROGRESS, progress.unwrap_or_default()));
        };
        let target = self.inputs.target.as_ref().ok_or_else(|| Wait::new(FAILED, self.inputs.problems.to_string()))?;
        let desired = cluster.spec.desired_update.as_ref();
        if !is_due(&target.version, facts) {
            // The cluster retries a refused request for ever, so one that the spec no longer makes is withdrawn.
            match desired.filter(|desired| Some(&desired.image) == self.record.requested_upgrade.as_ref()) {
                Some(ours) if ours.version != running.version => self.steps.push(Step::RequestUpgrade(None)),
                _ => self.record.requested_upgrade = None,
            }
            return refusal(&target.version, &running.version).map_or(Ok(()), |cause| Err(Wait::new(FAILED, cause)));
        }
        if self.inputs.release_request().is_none() {
            return Err(Wait::new(IMAGE_UNAVAILABLE, self.inputs.problems.to_string()));
        }
        let release = self.looked_up(target).cloned().map_err(|wait| match self.seen.release {
            Some(_) => Wait::new(IMAGE_UNAVAILABLE, wait.message),
            None => Wait::new(IN_PROGRESS, wait.message),
        })?;
        let update = Update { version: release.version, image: release.image };
        if desired != Some(&update) && !self.is_membership_settled() {
            return Err(Wait::new(
                IN_PROGRESS,
                "waiting until every control-plane Machine has a Node, and none is being deleted",
            ));
        }
        self.record.requested_upgrade = Some(update.image.clone());
        let refused = cluster
            .condition("ReleaseAccepted")
            .filter(|it| it.status == "False" && it.message.contains(&update.image));
        let wait = match refused.or(cluster.condition("Invalid").filter(|invalid| invalid.holds())) {
            Some(refused) => Wait::new(FAILED, format!("OpenShift refuses the upgrade: {}", refused.message)),
            None => Wait::new(IN_PROGRESS, format!("waiting for the cluster to accept {}", update.version)),
        };
        self.steps.extend((desired != Some(&update)).then_some(Step::RequestUpgrade(Some(update))));
        Err(wait)
    }
}
