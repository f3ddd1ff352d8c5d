//! Clears away an install that never completed, for another try or for an edit that the installer cannot take.

use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{InstallRecord, Phase};
use openshift_agent_installer::cluster::{ClusterChange, Presence};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use super::{Planner, Step, kubeconfig};
use crate::observe::Observed;

/// True if a later attempt has booted a host, so the record is an old copy that a restore has put back.
pub fn is_over(seen: &Observed, record: &InstallRecord) -> bool {
    let mut booted = seen.members.iter().map(|member| &member.machine).filter(|machine| machine.has_bootstrap_data());
    record.discarded_machines.as_ref().is_some_and(|discarded| booted.any(|it| !discarded.contains(it.name())))
}

impl Planner<'_> {
    pub fn note_discarded_machines(&mut self) {
        let members = self.seen.members.iter().map(|member| member.machine.name().to_owned());
        let present = || members.chain(self.record.pending_machines.iter().cloned()).collect();
        self.record.discarded_machines = (self.record.phase == Phase::Restarting)
            .then(|| self.record.discarded_machines.clone().unwrap_or_else(present));
    }

    pub fn restart(&mut self) -> Wait {
        let seen = self.seen;
        // Nothing would replace a worker that the user made by hand. Its config asks the user to.
        let booted =
            seen.workers.iter().filter(|worker| worker.machine.has_bootstrap_data() && worker.machine.has_controller());
        let machines: Vec<_> = seen.members.iter().chain(booted).map(|member| &member.machine).collect();
        let mut remaining: Vec<_> = machines.iter().map(|machine| format!("Machine {}", machine.name())).collect();
        // The hooks come off in an earlier pass, and a write based on the Machine before that would be refused.
        if self.steps.is_empty() {
            self.steps.extend(machines.into_iter().filter_map(Write::delete).map(Step::Machine));
        }
        if seen.installer.has_our_objects() {
            self.steps.push(Step::Installer(ClusterChange::Remove));
            remaining.push(removal_title(&seen.installer));
        } else {
            // The installer would reuse the old kubeconfig, until the end of the next install.
            for secret in kubeconfig::own_secrets(seen) {
                self.steps.extend(Write::delete(secret).map(Step::Secret));
                remaining.push(format!("Secret {}", secret.name()));
            }
        }
        if remaining.is_empty() {
            let InstallRecord { attempt, release, pending_machines, discarded_cluster_ids, started_by, .. } =
                self.record.clone();
            self.record = InstallRecord::new(Phase::Discovering);
            (self.record.discarded_cluster_ids, self.record.started_by) = (discarded_cluster_ids, started_by);
            (self.record.attempt, self.record.release, self.record.pending_machines) =
                (attempt, release, pending_machines);
        }
        let cause = self.record.failure.as_ref().map_or("an edit needs it", |failure| &failure.cause);
        Wait::new(
            Reason::Restarting,
            format!("starting again ({cause}). Waiting for the removal of {}", remaining.join(", ")),
        )
    }

    pub fn await_removal(&mut self, object: &str) -> Wait {
        self.steps.push(Step::Installer(ClusterChange::Remove));
        Wait::new(Reason::WaitingForAssistedInstaller, format!("waiting for the installer to remove {object}"))
    }
}

pub fn removal_title(installer: &Presence) -> String {
    match installer {
        Presence::Deleting(object) => format!("{object} by the installer"),
        _ => "the installer's objects".to_owned(),
    }
}
