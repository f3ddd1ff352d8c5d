//! Before the install: the installer's objects and the Machines follow the spec, and the install is held.

use openshift_agent_api::common::filled;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::RecordedRelease;
use openshift_agent_installer::cluster::{ClusterChange, ClusterRequest, ClusterView, Presence, Stage};
use openshift_agent_release::Release;
use openshift_agent_runtime::conditions::Wait;

use super::{preflight, refusal, remove_from_installer, running_cluster, unanswered};
use crate::context::Context;
use crate::context::lifecycle::InstallFindings;
use crate::context::spec::{self, WantedRelease};
use crate::plan::effects::{Effects, RecordChange};
use crate::plan::secrets::{ensure_pull_secret, name_taken};
use crate::plan::step::Step;
use crate::plan::{machines, mirrors, pools};

/// Why the install cannot start yet.
pub enum NotReady {
    Waiting(Wait),
    NeedsNewCluster,
}

impl From<Wait> for NotReady {
    fn from(wait: Wait) -> Self {
        Self::Waiting(wait)
    }
}

impl NotReady {
    pub fn into_wait(self) -> Wait {
        match self {
            Self::Waiting(wait) => wait,
            Self::NeedsNewCluster => {
                Wait::new(Reason::Restarting, "the installer cannot take an edit, so the install starts again")
            }
        }
    }
}

pub fn applying_an_edit() -> Wait {
    Wait::new(Reason::Updating, "applying an edit")
}

pub fn plan(cx: Context, out: &mut Effects) -> (Wait, InstallFindings) {
    if cx.seen.installer.view().is_some_and(|view| !view.held) {
        out.steps.push(Step::Installer(ClusterChange::Hold));
    }
    match prepare(cx, out) {
        Ok(()) if !machines::sync::are_configs_current(cx) => (applying_an_edit(), InstallFindings::default()),
        Ok(()) => (
            Wait::new(Reason::Starting, "all hosts are ready"),
            InstallFindings { is_ready_to_start: true, ..Default::default() },
        ),
        Err(not_ready) => {
            let findings = InstallFindings {
                needs_new_cluster: matches!(not_ready, NotReady::NeedsNewCluster),
                ..Default::default()
            };
            (not_ready.into_wait(), findings)
        }
    }
}

/// Brings everything in line with the spec. `Ok` means that nothing was left to do, and the install can start.
pub fn prepare(cx: Context, out: &mut Effects) -> Result<(), NotReady> {
    let valid = cx.spec.settings.as_ref().zip(cx.spec.target.as_ref()).filter(|_| cx.spec.problems.is_empty());
    let (settings, target) = valid.ok_or_else(|| Wait::new(Reason::InvalidSpec, cx.spec.problems.to_string()))?;
    if !cx.cluster.is_provisioned() || !cx.cluster.has_endpoint() {
        let message =
            format!("waiting for the infrastructure and the controlPlaneEndpoint of Cluster {}", cx.cluster.name());
        return Err(Wait::new(Reason::WaitingForClusterInfrastructure, message).into());
    }
    let pinned = cx.record.release.as_ref().filter(|release| target.is_pinned_as(release));
    // The two answers go into the record in one write.
    if pinned.is_some() || cx.seen.release.is_some() {
        running_cluster::check_site(cx, settings, out)?;
    }
    let release = pin_release(cx, target, pinned, out)?;
    let pull_secret = ensure_pull_secret(cx, out)?;
    let own_manifests = [mirrors::ensure_install_manifests(cx, out)?, pools::ensure_install_manifests(cx, out)?];
    let manifests =
        spec::manifest_names(cx.seen).map(str::to_owned).chain(own_manifests.into_iter().flatten()).collect();
    let request =
        ClusterRequest { settings: settings.clone(), release_image: release.image.clone(), pull_secret, manifests };
    let view = ensure_installer_cluster(cx, request, &release, out);
    if !matches!(view, Err(NotReady::NeedsNewCluster)) && !matches!(cx.seen.installer, Presence::Conflict(_)) {
        machines::scale_before_install(cx, settings, out);
        machines::replace_outdated_workers(cx, out);
    }
    preflight::check(cx, view?, settings)?;
    if cx.control_plane.spec.hold_installation == Some(true) {
        return Err(Wait::new(
            Reason::InstallationOnHold,
            "all hosts are ready. To start the install, unset spec.holdInstallation",
        )
        .into());
    }
    if out.steps.is_empty() { Ok(()) } else { Err(applying_an_edit().into()) }
}

/// The digest stays in the record, so a tag that moves changes nothing.
fn pin_release(
    cx: Context,
    target: &WantedRelease,
    pinned: Option<&RecordedRelease>,
    out: &mut Effects,
) -> Result<RecordedRelease, Wait> {
    out.record.push(RecordChange::ReleaseImage(filled(&cx.control_plane.spec.release_image).map(str::to_owned)));
    let architecture = target.architecture;
    let release = match pinned {
        Some(pinned) => RecordedRelease { architecture, ..pinned.clone() },
        None => {
            let Release { image, version, kubernetes_version } = spec::looked_up(cx.seen, target)?.clone();
            RecordedRelease { reference: target.image.to_string(), image, version, kubernetes_version, architecture }
        }
    };
    out.record.push(RecordChange::Release(release.clone()));
    Ok(release)
}

fn ensure_installer_cluster<'a>(
    cx: Context<'a>,
    request: ClusterRequest,
    release: &RecordedRelease,
    out: &mut Effects,
) -> Result<&'a ClusterView, NotReady> {
    let waiting = |message: String| NotReady::from(Wait::new(Reason::WaitingForAssistedInstaller, message));
    let view = match &cx.seen.installer {
        Presence::Present(view) => view,
        Presence::Conflict(object) => return Err(name_taken(object).into()),
        Presence::Deleting(object) => return Err(remove_from_installer(object, out).into()),
        Presence::Absent | Presence::Partial => {
            out.steps.push(Step::Installer(ClusterChange::Create(request)));
            return Err(waiting("registering the cluster with the installer".to_owned()));
        }
    };
    // A ClusterDeployment of the Go provider names the user's own pull secret, and Hive would refuse a change.
    let mut request = ClusterRequest { pull_secret: view.stored.pull_secret.clone(), ..request };
    // Its release 0.4 names the image by tag, which is no reason to boot every host again.
    if release.reference == view.stored.release_image {
        request.release_image.clone_from(&view.stored.release_image);
    }
    let change = if view.stored.release_image.is_empty() {
        ClusterChange::RestoreRelease(request.release_image)
    } else if view.cannot_become(&request) {
        return Err(NotReady::NeedsNewCluster);
    } else if request != view.stored || view.is_outdated {
        ClusterChange::Update(request)
    } else if let Some(refusal) = refusal(view) {
        return Err(refusal.into());
    } else if view.stage == Stage::Unknown {
        return Err(unanswered(view).into());
    } else {
        return Ok(view);
    };
    out.steps.push(Step::Installer(change));
    Err(waiting(format!("applying an edit to {}", view.title)))
}
