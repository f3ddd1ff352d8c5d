//! From the decision to start until the installer has an outcome.

use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::Phase;
use openshift_agent_installer::cluster::{ClusterChange, ClusterView, Stage};
use openshift_agent_runtime::conditions::Wait;

use super::gathering::unanswered;
use super::{Planner, Step, has_a_node, kubeconfig};

impl Planner<'_> {
    pub fn follow_install(&mut self) -> Wait {
        self.note_outcome();
        self.rebuild_start();
        let completed = Wait::new(Reason::Finalizing, "the install has completed");
        if self.record.phase == Phase::Installed {
            return completed;
        }
        let Some(view) = self.seen.installer.view() else { return self.lose_track() };
        match view.stage {
            Stage::Installed => completed,
            Stage::Failed => self.fail(view),
            Stage::Unknown => {
                self.mend_installer(view);
                Wait::new(Reason::WaitingForAssistedInstaller, unanswered(view))
            }
            // The installer has lost its database, and takes the cluster for a new one.
            Stage::Discovering if self.may_have_written_disks() => self.lose_track(),
            Stage::Discovering => self.start(view),
            // Preparation is retried without end, and takes no edit meanwhile. No disk has been written yet.
            Stage::Preparing
                if view.preparation_failure.is_some() && !self.record.seen_complete && self.has_a_fix() =>
            {
                self.record.phase = Phase::Restarting;
                Wait::new(Reason::Restarting, "starting again with the edited spec")
            }
            Stage::Preparing | Stage::Installing | Stage::Finalizing => {
                self.mend_installer(view);
                self.progress(view)
            }
        }
    }

    fn may_have_written_disks(&self) -> bool {
        // A retry leaves the user's own kubeconfig in place, so that one says nothing of a later attempt.
        let users_counts = self.record.attempt == 1 && self.seen.published_kubeconfig().is_some();
        users_counts || has_a_node(self.seen) || kubeconfig::own_secrets(self.seen).next().is_some()
    }

    /// Records that the cluster is installed, on the word of the installer or of the cluster itself.
    pub fn note_outcome(&mut self) {
        self.note_identity();
        self.record.seen_complete |= self.seen.facts().is_some_and(|facts| facts.version.running().is_some());
        let installer_has_given_up =
            matches!(self.stage(), None | Some(Stage::Failed | Stage::Discovering | Stage::Unknown));
        if self.stage() == Some(Stage::Installed) || (self.record.seen_complete && installer_has_given_up) {
            (self.record.phase, self.record.failure) = (Phase::Installed, None);
        }
    }

    /// Lets the installer start, unless something has changed since the decision.
    fn start(&mut self, view: &ClusterView) -> Wait {
        let mut trial = Planner { record: self.record.clone(), steps: Vec::new(), ..*self };
        let prepared = trial.prepare().and_then(|()| match trial.has_a_fix() {
            true => Err(Wait::new(Reason::Updating, "applying an edit")),
            false => Ok(()),
        });
        match prepared {
            Ok(()) if view.held => {
                let machines =
                    self.seen.members.iter().chain(&self.seen.workers).filter(|it| !it.machine.is_deleting());
                let expected = machines.map(|member| member.machine.uid().to_owned()).collect();
                self.steps.extend([Step::ConfirmMachines(expected), Step::Installer(ClusterChange::Start)]);
            }
            Ok(()) => {}
            Err(_) if view.held => (self.record.phase, self.record.start) = (Phase::Discovering, None),
            Err(_) => self.steps.push(Step::Installer(ClusterChange::Hold)),
        }
        prepared.err().unwrap_or_else(|| self.progress(view))
    }

    /// The installer stops working on a cluster whose release or pull secret has been deleted.
    pub fn mend_installer(&mut self, view: &ClusterView) {
        if let Some(release) = self.record.release.as_ref().filter(|_| view.stored.release_image.is_empty()) {
            self.steps.push(Step::Installer(ClusterChange::RestoreRelease(release.image.clone())));
        }
        if !self.seen.secrets.contains_key(&pull_secret_copy_name(self.control_plane().name())) {
            self.keep_pull_secret().ok();
        }
    }

    fn progress(&self, view: &ClusterView) -> Wait {
        if let Some(failure) =
            view.preparation_failure.as_ref().filter(|_| matches!(view.stage, Stage::Discovering | Stage::Preparing))
        {
            return Wait::new(
                Reason::PreparationFailed,
                format!("the installer keeps trying to prepare the install: {failure}"),
            );
        }
        let hosts = self
            .seen
            .hosts
            .iter()
            .map(|host| host.trouble().unwrap_or_else(|| format!("{}: {}", host.name(), host.info)));
        let parts: Vec<_> = std::iter::once(format!("{}%: {}", view.percent, view.info))
            .chain(view.refusal.clone())
            .chain(hosts)
            .collect();
        let reason = match view.stage {
            Stage::Discovering => Reason::Starting,
            Stage::Preparing => Reason::Preparing,
            Stage::Finalizing => Reason::Finalizing,
            _ => Reason::Installing,
        };
        Wait::new(reason, parts.join("; "))
    }
}
