//! A first install that has failed, and whether it may be started again.

use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::Failure;
use openshift_agent_api::untrusted::redact::redact;
use openshift_agent_installer::cluster::{ClusterChange, Stage};
use openshift_agent_installer::host::{Host, HostState};
use openshift_agent_runtime::conditions::Wait;

use crate::context::Context;
use crate::context::lifecycle::InstallFindings;
use crate::plan::effects::{Effects, RecordChange};
use crate::plan::step::Step;

fn retries(cx: Context) -> i32 {
    cx.control_plane.spec.install_retries.unwrap_or_default()
}

/// The failure as it shows now.
pub fn observe(cx: Context) -> Failure {
    let Some(view) = cx.seen.installer.view().filter(|view| view.stage == Stage::Failed) else {
        let cause = "the installer no longer knows of this install".to_owned();
        return Failure { cause, in_doubt_up_to: Some(retries(cx)) };
    };
    // The installer says only that some host failed. The cause is with that host.
    let hosts = cx.seen.hosts.iter().filter(|host| host.state == HostState::Failed);
    let causes = Vec::from_iter(std::iter::once(view.info.clone()).chain(hosts.filter_map(Host::trouble)));
    Failure { cause: redact(&causes.join("; ")), in_doubt_up_to: cx.seen.has_a_node().then(|| retries(cx)) }
}

pub fn plan(cx: Context, out: &mut Effects) -> (Wait, InstallFindings) {
    let latest = observe(cx);
    let mut failure =
        cx.record.failure.clone().unwrap_or(Failure { in_doubt_up_to: Some(retries(cx)), ..latest.clone() });
    match cx.seen.installer.view() {
        // A host's own report can arrive after the cluster's.
        Some(view) if view.stage == Stage::Failed && latest.cause.len() > failure.cause.len() => {
            failure.cause = latest.cause
        }
        Some(view) if view.stage == Stage::Discovering && !view.held => {
            out.steps.push(Step::Installer(ClusterChange::Hold))
        }
        _ => {}
    }
    if cx.seen.has_a_node() {
        failure.in_doubt_up_to.get_or_insert(retries(cx));
    }
    let why_not = why_no_retry(cx, &failure);
    let findings = InstallFindings { may_retry: why_not.is_none(), ..Default::default() };
    let next = why_not.unwrap_or_else(|| "Starting again".to_owned());
    let message = format!("attempt {} failed: {}. {next}", cx.record.attempt, failure.cause);
    out.record.push(RecordChange::Failure(failure));
    (Wait::new(Reason::InstallFailed, message), findings)
}

/// Another try wipes every host, so if a cluster may be running, `spec.installRetries` must be raised after the failure.
fn why_no_retry(cx: Context, failure: &Failure) -> Option<String> {
    let has_kubeconfig =
        cx.seen.published_kubeconfig().is_some() || cx.seen.secrets.contains_key(&cx.seen.admin_kubeconfig_name);
    if has_kubeconfig && cx.seen.workload.is_none() {
        return Some("Checking, through the published kubeconfig, whether the cluster came up all the same".to_owned());
    }
    let is_confirmed = cx.seen.installer_stage() == Some(Stage::Failed) && cx.seen.snapshot().is_some();
    let in_doubt_up_to = failure.in_doubt_up_to.filter(|_| !is_confirmed);
    let needed = in_doubt_up_to.map_or(0, |retries| retries.saturating_add(1)).max(cx.record.attempt);
    let advice = format!("To wipe the hosts and try again, raise spec.installRetries to {needed}");
    match (in_doubt_up_to, &cx.seen.workload) {
        _ if retries(cx) >= needed => None,
        (None, _) => Some(advice),
        (Some(_), Some(Err(error))) => {
            Some(format!("The cluster may be running, and is imported if it answers ({error}). {advice}"))
        }
        (Some(_), _) => Some(format!("The cluster may yet complete by itself, and is then imported. {advice}")),
    }
}
