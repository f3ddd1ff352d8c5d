//! The one function that moves an install from phase to phase, and so decides whether hosts are installed again.

use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::cluster::Stage;

pub struct Evidence {
    /// `None` if the installer does not know the cluster.
    pub installer: Option<Stage>,
    /// The installer has started, a kubeconfig of ours is published, or a Node has joined.
    pub has_started: bool,
    /// A Machine that a restart has not discarded has booted a host, so the record is an old copy.
    pub has_later_attempt: bool,
    /// Hosts have booted for a control plane other than the one that decided to start, so this is a restore.
    pub is_restored: bool,
    /// `None` until the install has been planned.
    pub findings: Option<InstallFindings>,
}

/// What planning the install has found.
#[derive(Clone, Copy, Default)]
pub struct InstallFindings {
    /// The installer has the present spec, and exactly the expected hosts are ready.
    pub is_ready_to_start: bool,
    /// The installer would not start by itself.
    pub is_held: bool,
    /// The installer cannot take an edit of the spec, or keeps failing to prepare an install that has been edited.
    pub needs_new_cluster: bool,
    pub may_have_written_disks: bool,
    /// `spec.installRetries` allows another attempt, given what is known of the last.
    pub may_retry: bool,
    /// Nothing is left of the attempt that was given up.
    pub is_cleared: bool,
    /// The spec names the installed cluster, and nothing speaks against wiping it.
    pub may_reinstall: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transition {
    Start,
    /// It had started, although the record did not say so.
    FindStarted,
    FindLaterAttempt,
    /// Something changed between the decision to start and the start.
    CallOff,
    Complete,
    Fail,
    /// Someone has reset the install at the installer.
    Resume,
    /// For an edit. No disk has been written.
    Recreate,
    Retry,
    Reinstall,
    /// The site may have been installed again since the backup, so the consent is judged anew.
    CallOffReinstall,
    BeginAgain,
}

/// The first row that fits decides. Only `Reinstall` leads out of `Installed`.
fn transition(record: &InstallRecord, evidence: &Evidence) -> Option<Transition> {
    use Phase::{Discovering, Failed, Installed, Installing, Restarting};
    use Transition::*;
    let found = evidence.findings.unwrap_or_default();
    let has_given_up = matches!(evidence.installer, None | Some(Stage::Failed | Stage::Discovering | Stage::Unknown));
    Some(match (record.phase, evidence.installer) {
        (Discovering, _) if evidence.has_started || record.seen_complete => FindStarted,
        (Restarting, _) if evidence.has_later_attempt => FindLaterAttempt,
        (Restarting, _) if record.is_reinstall && evidence.is_restored => CallOffReinstall,
        (Restarting, Some(Stage::Installed)) if !record.is_reinstall => FindStarted,
        _ if evidence.findings.is_none() => return None,

        (Discovering, _) if found.needs_new_cluster => Recreate,
        (Discovering, _) if found.is_ready_to_start => Start,

        (Installing | Failed, Some(Stage::Installed)) => Complete,
        (Installing | Failed, _) if record.seen_complete && has_given_up => Complete,
        (Installing, None | Some(Stage::Failed)) => Fail,
        // The installer has lost its database, and takes the cluster for a new one.
        (Installing, Some(Stage::Discovering)) if found.may_have_written_disks => Fail,
        (Installing, Some(Stage::Discovering)) if found.is_held && !found.is_ready_to_start => CallOff,
        (Installing, Some(Stage::Preparing)) if found.needs_new_cluster && !record.seen_complete => Recreate,

        (Failed, Some(Stage::Preparing | Stage::Installing | Stage::Finalizing)) => Resume,
        (Failed, _) if found.may_retry => Retry,
        (Installed, _) if found.may_reinstall => Reinstall,
        (Restarting, _) if found.is_cleared => BeginAgain,
        _ => return None,
    })
}

impl Transition {
    fn target(self) -> Phase {
        match self {
            Self::CallOff | Self::BeginAgain => Phase::Discovering,
            Self::Start | Self::FindStarted | Self::FindLaterAttempt | Self::Resume => Phase::Installing,
            Self::Complete | Self::CallOffReinstall => Phase::Installed,
            Self::Fail => Phase::Failed,
            Self::Recreate | Self::Retry | Self::Reinstall => Phase::Restarting,
        }
    }
}

/// Moves the record on, and drops from it what no longer holds.
pub fn advance(record: &mut InstallRecord, evidence: &Evidence) -> Option<Transition> {
    let transition = transition(record, evidence)?;
    match transition {
        Transition::Start => record.running_clusters.clear(),
        Transition::CallOff => (record.start, record.credentials) = Default::default(),
        Transition::Reinstall => (record.is_reinstall, record.attempt, record.pending_machines) = (true, 1, Vec::new()),
        Transition::CallOffReinstall => (record.is_reinstall, record.discarded_cluster_ids) = Default::default(),
        Transition::Complete | Transition::Resume => record.failure = None,
        Transition::Retry => record.attempt = record.attempt.saturating_add(1),
        Transition::FindLaterAttempt => {
            let old = std::mem::replace(record, InstallRecord::new(record.phase));
            record.attempt = old.attempt;
        }
        Transition::BeginAgain => {
            let old = std::mem::replace(record, InstallRecord::new(record.phase));
            record.attempt = old.attempt;
            record.release = old.release;
            record.pending_machines = old.pending_machines;
            record.discarded_cluster_ids = old.discarded_cluster_ids;
            record.started_by = old.started_by;
        }
        Transition::FindStarted | Transition::Fail | Transition::Recreate => {}
    }
    record.phase = transition.target();
    Some(transition)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Every transition that some evidence leads to.
    fn arrows() -> BTreeSet<String> {
        let phases = [Phase::Discovering, Phase::Installing, Phase::Installed, Phase::Failed, Phase::Restarting];
        let stages = [
            Stage::Unknown,
            Stage::Discovering,
            Stage::Preparing,
            Stage::Installing,
            Stage::Finalizing,
            Stage::Installed,
            Stage::Failed,
        ];
        let mut arrows = BTreeSet::new();
        for (phase, installer) in
            phases.iter().flat_map(|phase| stages.map(Some).into_iter().chain([None]).map(move |stage| (*phase, stage)))
        {
            for bits in 0..1 << 13 {
                let bit = |number: u32| bits >> number & 1 == 1;
                let findings = InstallFindings {
                    is_ready_to_start: bit(0),
                    is_held: bit(1),
                    needs_new_cluster: bit(2),
                    may_have_written_disks: bit(3),
                    may_retry: bit(4),
                    is_cleared: bit(5),
                    may_reinstall: bit(10),
                };
                let evidence = Evidence {
                    installer,
                    has_started: bit(6),
                    has_later_attempt: bit(7),
                    is_restored: bit(11),
                    findings: bit(8).then_some(findings),
                };
                let mut record = InstallRecord::new(phase);
                record.seen_complete = bit(9);
                record.is_reinstall = bit(12);
                arrows.extend(
                    advance(&mut record, &evidence).map(|how| format!("{phase:?} --> {:?}: {how:?}", record.phase)),
                );
            }
        }
        arrows
    }

    #[test]
    fn the_diagram_in_the_docs_has_exactly_these_transitions() {
        let page = include_str!("../../../docs/architecture.md");
        let drawn = page.lines().map(str::trim).filter(|line| line.contains(" --> ") && line.contains(": "));
        assert_eq!(BTreeSet::from_iter(drawn.map(str::to_owned)), arrows());
    }

    #[test]
    fn only_a_reinstall_leads_out_of_installed() {
        let out = Vec::from_iter(arrows().into_iter().filter(|arrow| arrow.starts_with("Installed")));
        assert_eq!(out, ["Installed --> Restarting: Reinstall"]);
    }
}
