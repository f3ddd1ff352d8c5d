//! Edits made after the install has started, and which of them the cluster does not get.

use openshift_agent_api::check::cluster;
use openshift_agent_api::common::filled;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::pull_secret::PullSecret;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::Phase;
use openshift_agent_api::version::Architecture;
use openshift_agent_runtime::conditions::Wait;

use super::inputs::install_fingerprints;
use super::installed::Day2;
use super::{Planner, mirrors};

impl Planner<'_> {
    /// True if the user has made a valid edit since the start.
    pub fn has_a_fix(&self) -> bool {
        let wanted = self.inputs.target.as_ref().map(|target| target.image.to_string());
        let other_release =
            self.record.release.as_ref().is_some_and(|release| Some(&release.reference) != wanted.as_ref());
        self.inputs.problems.is_empty()
            && (other_release || self.has_a_new_pull_secret() || !self.late_edits().is_empty())
    }

    pub fn has_a_new_pull_secret(&self) -> bool {
        let name = pull_secret_copy_name(self.control_plane().name());
        let copy = PullSecret::from_secret(&name, self.seen.secrets.get(&name).map(AsRef::as_ref)).ok();
        copy.zip(self.inputs.pull_secret.as_ref()).is_some_and(|(copy, given)| copy != *given)
    }

    /// The install-time settings that differ from those at the start.
    pub fn late_edits(&self) -> Vec<String> {
        let Some(start) = &self.record.start else { return Vec::new() };
        install_fingerprints(self.seen, self.cluster)
            .edited_since(&start.settings)
            .into_iter()
            .filter(|name| !start.unknown.contains(*name))
            .map(str::to_owned)
            .collect()
    }

    /// What the user has asked for and does not get.
    pub fn unapplied(&self, day2: Option<&Day2>) -> Option<Wait> {
        let (spec, record) = (&self.control_plane().spec, &self.record);
        let mut edits = self.late_edits();
        let has_new_mirrors = edits.extract_if(.., |field| field == mirrors::FIELD).count() > 0;
        if let Some(start) = &record.start {
            let asked = spec.release_architecture.as_deref().and_then(Architecture::parse);
            let recorded = record.release.as_ref().map(|release| release.architecture);
            edits.extend(
                asked
                    .zip(recorded)
                    .filter(|(asked, recorded)| asked != recorded)
                    .map(|_| "spec.releaseArchitecture".to_owned()),
            );
            let other_count = match self.seen.installer.view().filter(|_| record.phase == Phase::Installing) {
                Some(view) if spec.replicas < Some(view.stored.settings.control_plane_nodes) => true,
                _ => start.single_node != (spec.replicas == Some(1)),
            };
            edits.extend(other_count.then(|| "spec.replicas".to_owned()));
            let will_roll =
                !start.single_node && spec.rollout.as_ref().is_some_and(|rollout| rollout.strategy.is_some());
            let stranded = self.live_members().filter(|_| !will_roll);
            edits.extend(stranded.flat_map(|member| member.outdated_by(self.control_plane())));
            edits.sort();
            edits.dedup();
        }
        let mut waits = Vec::new();
        if !self.inputs.problems.is_empty() {
            waits.push(Wait::new(Reason::InvalidSpec, self.inputs.problems.to_string()));
        }
        waits.extend(self.version_ahead().map(|message| Wait::new(Reason::InvalidSpec, message)));
        if !edits.is_empty() {
            let message = format!(
                "{} changed after the install started, and the cluster does not have the change",
                edits.join(", ")
            );
            waits.push(Wait::new(Reason::EditedTooLate, message));
        }
        if record.phase == Phase::Installing {
            let other_version =
                record.release.as_ref().is_some_and(|release| release.version != spec.distribution_version);
            let deferred = [
                (other_version, "spec.distributionVersion"),
                (record.release_image.as_deref() != filled(&spec.release_image), "spec.releaseImage"),
                (self.has_a_new_pull_secret(), "the pull secret"),
                (has_new_mirrors, mirrors::FIELD),
            ];
            let deferred = deferred.into_iter().filter(|(changed, _)| *changed);
            waits.extend(deferred.map(|(_, what)| {
                Wait::new(Reason::WaitingForInstall, format!("the change to {what} waits for the end of the install"))
            }));
        }
        waits.extend(day2.and_then(|day2| day2.mirrors.clone()));
        waits.extend(self.idle_mirrors());
        let idle =
            self.inputs.settings.as_ref().map(|settings| cluster::without_effect(self.control_plane(), settings));
        waits.extend(idle.filter(|idle| !idle.is_empty()).map(|idle| Wait::new(Reason::NoEffect, idle.to_string())));
        if record.phase == Phase::Installed && spec.cluster_to_wipe().is_some_and(|id| Some(id) == record.cluster_id())
        {
            waits.push(Wait::new(
                Reason::NoEffect,
                "spec.reinstall: a cluster that this control plane manages is never wiped",
            ));
        }
        waits.extend(record.start.iter().filter(|start| !start.unknown.is_empty()).map(|start| {
            let names = Vec::from_iter(start.unknown.iter().map(String::as_str)).join(", ");
            let message =
                format!("the install record was rebuilt, and cannot tell whether the cluster has the spec's {names}");
            Wait::new(Reason::RecordRebuilt, message)
        }));
        waits.into_iter().reduce(|first, next| Wait::new(first.reason, format!("{}; {}", first.message, next.message)))
    }
}
