//! The first install, and the installer's record of the cluster afterwards. What is found here moves the phase, in
//! [`crate::context::lifecycle`].

pub mod failure;
pub mod import;
mod preflight;
mod prepare;
pub mod reinstall;
pub mod restart;
mod run;
mod running_cluster;
pub mod sync;

use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::cluster::{ClusterChange, ClusterView};
use openshift_agent_runtime::conditions::Wait;

use super::secrets::ensure_pull_secret;
use crate::context::Context;
use crate::context::lifecycle::InstallFindings;
use crate::plan::effects::Effects;
use crate::plan::step::Step;

/// For a cluster that is not installed. Returns what it is waiting for.
pub fn plan(cx: Context, out: &mut Effects) -> (Wait, InstallFindings) {
    match cx.record.phase {
        Phase::Discovering => prepare::plan(cx, out),
        Phase::Installing | Phase::Installed => run::plan(cx, out),
        Phase::Failed => failure::plan(cx, out),
        Phase::Restarting => restart::plan(cx, out),
    }
}

/// The installer stops working on a cluster whose release or pull secret has been deleted.
fn restore_what_the_installer_needs(cx: Context, view: &ClusterView, out: &mut Effects) {
    if let Some(release) = cx.record.release.as_ref().filter(|_| view.stored.release_image.is_empty()) {
        out.steps.push(Step::Installer(ClusterChange::RestoreRelease(release.image.clone())));
    }
    if !cx.seen.secrets.contains_key(&pull_secret_copy_name(cx.control_plane.name())) {
        ensure_pull_secret(cx, out).ok();
    }
}

fn remove_from_installer(object: &str, out: &mut Effects) -> Wait {
    out.steps.push(Step::Installer(ClusterChange::Remove));
    Wait::new(Reason::WaitingForAssistedInstaller, format!("waiting for the installer to remove {object}"))
}

fn unanswered(view: &ClusterView) -> Wait {
    let message = match &view.refusal {
        Some(refusal) => format!("{}: {refusal}", view.title),
        None => format!(
            "the installer has not answered {}. If this lasts, check that assisted-service is running",
            view.title
        ),
    };
    Wait::new(Reason::WaitingForAssistedInstaller, message)
}

fn refusal(view: &ClusterView) -> Option<Wait> {
    view.refusal.as_ref().map(|refusal| Wait::new(Reason::InstallerRefused, format!("{}: {refusal}", view.title)))
}
