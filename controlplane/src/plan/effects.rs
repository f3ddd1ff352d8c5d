//! What one feature wants done. A feature is given its own, and so sees no other feature's steps.

use openshift_agent_api::stored::record::SentCredentials;
use openshift_agent_api::stored::record::StartedChange;
use openshift_agent_api::stored::record::{
    Failure, InstallRecord, MembershipRecord, MirrorRecord, RecordedRelease, RunningCluster,
};
use openshift_agent_runtime::controller::plan::Feature;

use crate::plan::step::Step;

#[derive(Default)]
pub struct Effects {
    pub steps: Vec<Step>,
    pub record: Vec<RecordChange>,
}

/// The parts of the record that features keep. None of them is the phase.
pub enum RecordChange {
    Release(RecordedRelease),
    /// `spec.releaseImage`, as the cluster has it.
    ReleaseImage(Option<String>),
    Mirrors(MirrorRecord),
    /// The cluster has been sent this install-time setting, so a rebuilt record need no longer doubt it.
    SettingConfirmed(&'static str),
    /// The cluster has been sent this value of an install-time setting.
    SettingApplied(&'static str, Option<String>),
    PullSecret(SentCredentials),
    SshKeys(SentCredentials),
    RunningClusters(Vec<RunningCluster>),
    SiteCheckedBy(Option<String>),
    PendingMachine(String),
    Failure(Failure),
    Membership(MembershipRecord),
    StartedChange(Option<StartedChange>),
    RequestedUpgrade {
        image: Option<String>,
        is_forced: bool,
    },
}

impl RecordChange {
    fn apply(self, record: &mut InstallRecord) {
        match self {
            Self::Release(release) => record.release = Some(release),
            Self::ReleaseImage(image) => record.release_image = image,
            Self::Mirrors(mirrors) => record.mirrors = Some(mirrors),
            Self::SettingConfirmed(name) => {
                record.start.iter_mut().for_each(|start| start.unknown.retain(|unknown| unknown != name));
            }
            Self::SettingApplied(name, value) => {
                if let Some(start) = &mut record.start {
                    start.settings = std::mem::take(&mut start.settings).replace(name, &value);
                    start.unknown.remove(name);
                }
            }
            Self::PullSecret(sent) => record.credentials.pull_secret = Some(sent),
            Self::SshKeys(sent) => record.credentials.ssh_keys = Some(sent),
            Self::RunningClusters(all) => record.running_clusters = all,
            Self::SiteCheckedBy(uid) => record.site_checked_by = uid,
            Self::PendingMachine(name) => record.pending_machines.push(name),
            Self::Failure(failure) => record.failure = Some(failure),
            Self::Membership(membership) => record.membership = membership,
            Self::StartedChange(change) => record.started_change = change,
            Self::RequestedUpgrade { image, is_forced } => {
                record.requested_upgrade = image;
                record.requested_force = is_forced;
            }
        }
    }
}

/// The features of one pass, in the order in which their steps are applied.
pub struct Features {
    pub all: Vec<Feature<Step>>,
    /// With the changes of those.
    pub record: InstallRecord,
}

impl Features {
    pub fn plan<T>(&mut self, name: &'static str, feature: impl FnOnce(&mut Effects) -> T) -> T {
        let mut effects = Effects::default();
        let report = feature(&mut effects);
        self.add(name, effects);
        report
    }

    pub fn add(&mut self, name: &'static str, Effects { steps, record }: Effects) {
        record.into_iter().for_each(|change| change.apply(&mut self.record));
        self.all.push(Feature { name, steps });
    }
}
