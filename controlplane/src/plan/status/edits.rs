//! What the user has asked for and does not get.

use openshift_agent_api::check::cluster;
use openshift_agent_api::common::filled;
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_runtime::conditions::Wait;

use crate::context::credentials;
use crate::context::{Context, spec};
use crate::plan::mirrors;

/// `pending` is what the features of an installed cluster wait for. The first cause gives the reason.
pub fn unapplied(cx: Context, pending: &[Wait]) -> Option<Wait> {
    let mut waits = Vec::new();
    if !cx.spec.problems.is_empty() {
        waits.push(Wait::new(Reason::InvalidSpec, cx.spec.problems.to_string()));
    }
    waits.extend(spec::version_ahead(cx).map(|message| Wait::new(Reason::InvalidSpec, message)));
    let windows = crate::context::turn::check_window(&cx.control_plane.spec, cx.seen.now, "").err();
    waits.extend(windows.filter(|wait| wait.reason == Reason::InvalidSpec && cx.is_installed()));
    waits.extend(spec::missing_templates(cx.seen).map(|message| Wait::new(Reason::ConfigTemplateMissing, message)));
    let mut edits = spec::late_edits(cx);
    let has_new_mirrors = edits.extract_if(.., |field| field == mirrors::FIELD).count() > 0;
    edits.retain(|field| field != credentials::SSH_FIELD || credentials::edited_ssh_keys(cx).is_none());
    waits.extend(too_late(cx, edits));
    if cx.record.phase == Phase::Installing {
        waits.extend(deferred(cx, has_new_mirrors));
    }
    waits.extend_from_slice(pending);
    waits.extend(without_effect(cx));
    if let Some(start) = cx.record.start.as_ref().filter(|start| !start.unknown.is_empty()) {
        let names = Vec::from_iter(start.unknown.iter().map(String::as_str)).join(", ");
        let message =
            format!("the install record was rebuilt, and cannot tell whether the cluster has the spec's {names}");
        waits.push(Wait::new(Reason::RecordRebuilt, message));
    }
    waits.into_iter().reduce(|first, next| Wait::new(first.reason, format!("{}; {}", first.message, next.message)))
}

fn too_late(cx: Context, mut edits: Vec<String>) -> Option<Wait> {
    let (asked, start) = (&cx.control_plane.spec, cx.record.start.as_ref()?);
    let architecture = asked.release_architecture.as_deref().and_then(Architecture::parse);
    if architecture.zip(cx.record.release.as_ref()).is_some_and(|(asked, release)| asked != release.architecture) {
        edits.push("spec.releaseArchitecture".to_owned());
    }
    let installing = cx.seen.installer.view().filter(|_| cx.record.phase == Phase::Installing);
    let has_fewer = installing.is_some_and(|view| asked.replicas < Some(view.stored.settings.control_plane_nodes));
    if has_fewer || start.single_node != (asked.replicas == Some(1)) {
        edits.push("spec.replicas".to_owned());
    }
    if start.has_arbiter != asked.arbiter.is_some() {
        edits.push("spec.arbiter".to_owned());
    }
    let will_roll_out = !start.single_node && asked.rollout.as_ref().is_some_and(|rollout| rollout.strategy.is_some());
    if !will_roll_out {
        edits.extend(cx.seen.live_machines().flat_map(|objects| objects.outdated_by(cx.control_plane)));
    }
    edits.sort();
    edits.dedup();
    let message =
        format!("{} changed after the install started, and the cluster does not have the change", edits.join(", "));
    (!edits.is_empty()).then(|| Wait::new(Reason::EditedTooLate, message))
}

/// The edits that apply when the install has ended.
fn deferred(cx: Context, has_new_mirrors: bool) -> impl Iterator<Item = Wait> {
    let asked = &cx.control_plane.spec;
    let has_other_version =
        cx.record.release.as_ref().is_some_and(|release| release.version != asked.distribution_version);
    let edits = [
        (has_other_version, "spec.distributionVersion"),
        (cx.record.release_image.as_deref() != filled(&asked.release_image), "spec.releaseImage"),
        (spec::has_new_pull_secret(cx), "the pull secret"),
        (has_new_mirrors, mirrors::FIELD),
        (credentials::edited_ssh_keys(cx).is_some(), credentials::SSH_FIELD),
    ];
    edits.into_iter().filter(|(is_edited, _)| *is_edited).map(|(_, what)| {
        Wait::new(Reason::WaitingForInstall, format!("the change to {what} waits for the end of the install"))
    })
}

fn without_effect(cx: Context) -> Vec<Wait> {
    let mut waits = mirrors::without_effect(cx);
    let overruled = cx.spec.settings.as_ref().map(|settings| cluster::without_effect(cx.control_plane, settings));
    waits.extend(
        overruled.filter(|found| !found.is_empty()).map(|found| Wait::new(Reason::NoEffect, found.to_string())),
    );
    let had_logins = cx.record.credentials.pull_secret.as_ref().is_some_and(|sent| !sent.entries.is_empty());
    if had_logins && cx.spec.pull_secret.is_some() && credentials::pull_secret(cx).is_none() {
        waits.push(Wait::new(
            Reason::NoEffect,
            "spec.config.pullSecretRef has no login now, so the cluster keeps its own",
        ));
    }
    waits
}
