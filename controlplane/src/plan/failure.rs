//! A first install that has failed, and whether it may be started again.

use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{Failure, Phase};
use openshift_agent_api::redact::redact;
use openshift_agent_installer::cluster::{ClusterChange, ClusterView, Stage};
use openshift_agent_installer::host::HostState;
use openshift_agent_runtime::conditions::Wait;

use super::{Planner, Step, has_a_node};

impl Planner<'_> {
    fn retries(&self) -> i32 {
        self.control_plane().spec.install_retries.unwrap_or_default()
    }

    /// The installer says only that some host failed. The cause is with that host.
    fn cause(&self, view: &ClusterView) -> String {
        let failed = self.seen.hosts.iter().filter(|host| host.state == HostState::Failed);
        let causes: Vec<_> =
            std::iter::once(view.info.clone()).chain(failed.filter_map(|host| host.trouble())).collect();
        redact(&causes.join("; "))
    }

    pub fn fail(&mut self, view: &ClusterView) -> Wait {
        self.record_failure(self.cause(view), has_a_node(self.seen))
    }

    pub fn lose_track(&mut self) -> Wait {
        self.record_failure("the installer no longer knows of this install".to_owned(), true)
    }

    fn record_failure(&mut self, cause: String, in_doubt: bool) -> Wait {
        if self.record.phase != Phase::Installed {
            self.record.phase = Phase::Failed;
            self.record.failure =
                Some(Failure { cause: cause.clone(), in_doubt_up_to: in_doubt.then(|| self.retries()) });
        }
        Wait::new(Reason::InstallFailed, cause)
    }

    pub fn handle_failure(&mut self) -> Wait {
        self.note_outcome();
        let (view, Some(mut failure)) = (self.seen.installer.view(), self.record.failure.clone()) else {
            return self.lose_track();
        };
        match view.map(|view| (view, view.stage)) {
            Some((_, Stage::Preparing | Stage::Installing | Stage::Finalizing)) => {
                (self.record.phase, self.record.failure) = (Phase::Installing, None);
                return Wait::new(Reason::Installing, "the installer has taken the install up again");
            }
            // A host's own report can arrive after the cluster's.
            Some((view, Stage::Failed)) if self.cause(view).len() > failure.cause.len() => {
                failure.cause = self.cause(view)
            }
            Some((view, Stage::Discovering)) if !view.held => self.steps.push(Step::Installer(ClusterChange::Hold)),
            _ => {}
        }
        if has_a_node(self.seen) {
            failure.in_doubt_up_to.get_or_insert(self.retries());
        }
        let obstacle = self.obstacle_to_retry(&failure);
        let message = format!("attempt {} failed: {}", self.record.attempt, failure.cause);
        self.record.failure = Some(failure);
        if obstacle.is_none() {
            (self.record.phase, self.record.attempt) = (Phase::Restarting, self.record.attempt.saturating_add(1));
        }
        Wait::new(
            Reason::InstallFailed,
            format!("{message}. {}", obstacle.unwrap_or_else(|| "Starting again".to_owned())),
        )
    }

    /// Another try wipes every host, so it needs either proof that there is no cluster or the user's own word.
    fn obstacle_to_retry(&self, failure: &Failure) -> Option<String> {
        let has_kubeconfig = self.seen.published_kubeconfig().is_some()
            || self.seen.secrets.contains_key(&self.seen.admin_kubeconfig_name);
        if has_kubeconfig && self.seen.workload.is_none() {
            return Some(
                "Checking, through the published kubeconfig, whether the cluster came up all the same".to_owned(),
            );
        }
        let is_confirmed = self.stage() == Some(Stage::Failed) && self.seen.facts().is_some();
        let in_doubt_up_to = failure.in_doubt_up_to.filter(|_| !is_confirmed);
        let needed = in_doubt_up_to.map_or(0, |retries| retries.saturating_add(1)).max(self.record.attempt);
        let advice = format!("To wipe the hosts and try again, raise spec.installRetries to {needed}");
        match (in_doubt_up_to, &self.seen.workload) {
            _ if self.retries() >= needed => None,
            (None, _) => Some(advice),
            (Some(_), Some(Err(error))) => {
                Some(format!("The cluster may be running, and is imported if it answers ({error}). {advice}"))
            }
            (Some(_), _) => Some(format!("The cluster may yet complete by itself, and is then imported. {advice}")),
        }
    }
}
