//! Carries credentials and contents to and from an installer that cannot reach the management cluster.

use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::cluster::{ClusterChange, Stage};

use crate::context::Context;
use crate::plan::effects::Effects;
use crate::plan::step::Step;

pub fn plan(cx: Context, out: &mut Effects) {
    let Some(view) = cx.seen.installer.view().filter(|_| !cx.cluster.is_deleting()) else { return };
    if view.has_unsaved_credentials && !matches!(cx.record.phase, Phase::Discovering | Phase::Restarting) {
        out.steps.push(Step::Installer(ClusterChange::SaveCredentials));
    }
    if view.is_outdated && view.marked_installed && view.stage == Stage::Installed {
        out.steps.push(Step::Installer(ClusterChange::Update(view.stored.clone())));
    }
}
