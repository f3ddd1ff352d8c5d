//! From the decision to start until the installer has an outcome.

use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_installer::cluster::{ClusterChange, ClusterView, Stage};
use openshift_agent_runtime::conditions::Wait;

use super::prepare::{NotReady, applying_an_edit, prepare};
use super::{failure, restore_what_the_installer_needs, unanswered};
use crate::context::lifecycle::InstallFindings;
use crate::context::{Context, kubeconfigs, spec};
use crate::plan::effects::Effects;
use crate::plan::step::Step;

pub fn plan(cx: Context, out: &mut Effects) -> (Wait, InstallFindings) {
    let failed = || Wait::new(Reason::InstallFailed, failure::observe(cx).cause);
    let mut findings = InstallFindings { may_have_written_disks: may_have_written_disks(cx), ..Default::default() };
    let Some(view) = cx.seen.installer.view() else { return (failed(), findings) };
    findings.is_held = view.held;
    let wait = match view.stage {
        Stage::Installed => Wait::new(Reason::Finalizing, "the install has completed"),
        Stage::Failed => failed(),
        Stage::Discovering if findings.may_have_written_disks => failed(),
        Stage::Discovering => {
            let readiness = check_again(cx);
            findings.is_ready_to_start = readiness.is_ok();
            match (readiness.is_ok(), view.held) {
                (true, true) => start(cx, out),
                (false, false) => out.steps.push(Step::Installer(ClusterChange::Hold)),
                _ => {}
            }
            readiness.err().unwrap_or_else(|| progress(cx, view))
        }
        Stage::Unknown => {
            restore_what_the_installer_needs(cx, view, out);
            unanswered(view)
        }
        Stage::Preparing | Stage::Installing | Stage::Finalizing => {
            // Preparation is retried without end, and takes no edit meanwhile.
            findings.needs_new_cluster = view.preparation_failure.is_some() && has_valid_edit(cx);
            restore_what_the_installer_needs(cx, view, out);
            progress(cx, view)
        }
    };
    (wait, findings)
}

fn may_have_written_disks(cx: Context) -> bool {
    // A retry leaves the user's own kubeconfig in place, so that one says nothing of a later attempt.
    let has_users_kubeconfig = cx.record.attempt == 1 && cx.seen.published_kubeconfig().is_some();
    has_users_kubeconfig || cx.seen.has_a_node() || kubeconfigs::own(cx.seen).next().is_some()
}

/// True if the user has made a valid edit since the start.
fn has_valid_edit(cx: Context) -> bool {
    let wanted = cx.spec.target.as_ref().map(|target| target.image.to_string());
    let has_other_release =
        cx.record.release.as_ref().is_some_and(|release| Some(&release.reference) != wanted.as_ref());
    cx.spec.problems.is_empty()
        && (has_other_release || spec::has_new_pull_secret(cx) || !spec::late_edits(cx).is_empty())
}

/// Fails if anything has changed since the decision to start. What that would take is planned after the call-off.
fn check_again(cx: Context) -> Result<(), Wait> {
    prepare(cx, &mut Effects::default()).map_err(NotReady::into_wait)?;
    if has_valid_edit(cx) { Err(applying_an_edit()) } else { Ok(()) }
}

/// The one gate before the installer writes to disks. It counts on every host from then on, so each Machine must have
/// its hooks first.
fn start(cx: Context, out: &mut Effects) {
    let machines = || cx.seen.all_machines().map(|objects| &objects.machine).filter(|machine| !machine.is_deleting());
    if machines().all(|machine| machine.is_protected() || !machine.has_bootstrap_data()) {
        let expected = machines().map(|machine| machine.uid().to_owned()).collect();
        out.steps.extend([Step::ConfirmMachines(expected), Step::Installer(ClusterChange::Start)]);
    }
}

fn progress(cx: Context, view: &ClusterView) -> Wait {
    if let Some(failure) =
        view.preparation_failure.as_ref().filter(|_| matches!(view.stage, Stage::Discovering | Stage::Preparing))
    {
        return Wait::new(
            Reason::PreparationFailed,
            format!("the installer keeps trying to prepare the install: {failure}"),
        );
    }
    let hosts =
        cx.seen.hosts.iter().map(|host| host.trouble().unwrap_or_else(|| format!("{}: {}", host.name(), host.info)));
    let parts: Vec<_> =
        std::iter::once(format!("{}%: {}", view.percent, view.info)).chain(view.refusal.clone()).chain(hosts).collect();
    let reason = match view.stage {
        Stage::Discovering => Reason::Starting,
        Stage::Preparing => Reason::Preparing,
        Stage::Finalizing => Reason::Finalizing,
        _ => Reason::Installing,
    };
    Wait::new(reason, parts.join("; "))
}
