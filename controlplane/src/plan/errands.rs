//! What an installer that cannot reach the management cluster needs carried back and forth.

use openshift_agent_api::meta::Meta;
use openshift_agent_api::record::Phase;
use openshift_agent_installer::cluster::{ClusterChange, Stage};

use super::{Planner, Step};

impl Planner<'_> {
    /// These steps come last, so that an installer that keeps refusing one holds up no other.
    pub fn run_errands(&mut self) {
        // The same goes for an import, which no upgrade or repair may wait for.
        if self.record.phase == Phase::Installed {
            self.steps.sort_by_key(|step| matches!(step, Step::Installer(_)));
        }
        let Some(view) = self.seen.installer.view().filter(|_| !self.cluster.is_deleting()) else { return };
        if view.has_unsaved_credentials && !matches!(self.record.phase, Phase::Discovering | Phase::Restarting) {
            self.steps.push(Step::Installer(ClusterChange::SaveCredentials));
        }
        if view.is_outdated && view.marked_installed && view.stage == Stage::Installed {
            self.steps.push(Step::Installer(ClusterChange::Update(view.stored.clone())));
        }
    }
}
