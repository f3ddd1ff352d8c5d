//! Before the install: the installer's objects and the Machines follow the spec, and the install is held.

use openshift_agent_api::common::filled;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{Phase, RecordedRelease};
use openshift_agent_installer::cluster::{ClusterChange, ClusterRequest, ClusterView, Presence, Stage};
use openshift_agent_release::Release;
use openshift_agent_runtime::conditions::Wait;

use super::copies::name_taken;
use super::inputs::{self, Target};
use super::{Planner, Step};

impl<'a> Planner<'a> {
    pub fn gather(&mut self) -> Wait {
        if self.seen.installer.view().is_some_and(|view| !view.held) {
            self.steps.push(Step::Installer(ClusterChange::Hold));
        }
        match self.prepare() {
            Ok(()) => {
                self.record.phase = Phase::Installing;
                self.record.start = Some(self.start_from_spec());
                self.record.running_clusters.clear();
                Wait::new(Reason::Starting, "all hosts are ready")
            }
            Err(wait) => wait,
        }
    }

    /// Brings everything in line with the spec. `Ok` means that nothing was left to do, and the install can start.
    pub fn prepare(&mut self) -> Result<(), Wait> {
        let (seen, name) = (self.seen, self.cluster.name());
        let (Some(settings), Some(target), true) =
            (&self.inputs.settings, &self.inputs.target, self.inputs.problems.is_empty())
        else {
            return Err(Wait::new(Reason::InvalidSpec, self.inputs.problems.to_string()));
        };
        if !self.cluster.is_provisioned() || !self.cluster.has_endpoint() {
            let message = format!("waiting for the infrastructure and the controlPlaneEndpoint of Cluster {name}");
            return Err(Wait::new(Reason::WaitingForClusterInfrastructure, message));
        }
        // The two answers go into the record in one write.
        if seen.release.is_some() || self.record.release.as_ref().is_some_and(|pinned| is_pinned(pinned, target)) {
            self.check_site(settings)?;
        }
        let release_image = self.pin_release(target)?;
        let pull_secret = self.keep_pull_secret()?;
        let own = [self.keep_mirror_manifests()?, self.keep_pool_manifests()?];
        let manifests = inputs::manifest_names(seen).map(str::to_owned).chain(own.into_iter().flatten()).collect();
        let request = ClusterRequest { settings: settings.clone(), release_image, pull_secret, manifests };
        let view = self.keep_installer_cluster(request);
        if self.record.phase != Phase::Restarting && !matches!(seen.installer, Presence::Conflict(_)) {
            self.fit_machines_to_spec(settings.control_plane_nodes);
            self.replace_outdated_workers();
        }
        self.check_roster(view?, settings)?;
        if self.steps.is_empty() { Ok(()) } else { Err(Wait::new(Reason::Updating, "applying an edit")) }
    }

    /// The digest stays in the record, so a tag that moves changes nothing.
    fn pin_release(&mut self, target: &Target) -> Result<String, Wait> {
        let reference = target.image.to_string();
        self.record.release_image = filled(&self.control_plane().spec.release_image).map(str::to_owned);
        if let Some(pinned) = self.record.release.as_mut().filter(|pinned| is_pinned(pinned, target)) {
            pinned.architecture = target.architecture;
            return Ok(pinned.image.clone());
        }
        let Release { image, version, kubernetes_version } = self.looked_up(target)?.clone();
        let architecture = target.architecture;
        self.record.release =
            Some(RecordedRelease { reference, image: image.clone(), version, kubernetes_version, architecture });
        Ok(image)
    }

    pub fn looked_up(&self, target: &Target) -> Result<&Release, Wait> {
        match &self.seen.release {
            Some(Ok(release)) if release.version == target.version.to_string() => Ok(release),
            Some(Ok(release)) => Err(Wait::new(
                Reason::ReleaseUnavailable,
                format!("{} holds version {}, not {}", target.image, release.version, target.version),
            )),
            Some(Err(error)) => Err(Wait::new(Reason::ReleaseUnavailable, error.to_string())),
            None => Err(Wait::new(Reason::ReadingRelease, format!("reading the release image {}", target.image))),
        }
    }

    fn keep_installer_cluster(&mut self, request: ClusterRequest) -> Result<&'a ClusterView, Wait> {
        let waiting = |message: String| Wait::new(Reason::WaitingForAssistedInstaller, message);
        let view = match &self.seen.installer {
            Presence::Present(view) => view,
            Presence::Conflict(object) => return Err(name_taken(object)),
            Presence::Deleting(object) => return Err(self.await_removal(object)),
            Presence::Absent | Presence::Partial => {
                self.steps.push(Step::Installer(ClusterChange::Create(request)));
                return Err(waiting("registering the cluster with the installer".to_owned()));
            }
        };
        // A ClusterDeployment of the Go provider names the user's own pull secret, and Hive would refuse a change.
        let mut request = ClusterRequest { pull_secret: view.stored.pull_secret.clone(), ..request };
        // Its release 0.4 names the image by tag, which is no reason to boot every host again.
        if self.record.release.as_ref().is_some_and(|pinned| pinned.reference == view.stored.release_image) {
            request.release_image.clone_from(&view.stored.release_image);
        }
        if view.stored.release_image.is_empty() {
            self.steps.push(Step::Installer(ClusterChange::RestoreRelease(request.release_image)));
        } else if view.cannot_become(&request) {
            self.record.phase = Phase::Restarting;
        } else if request != view.stored || view.is_outdated {
            self.steps.push(Step::Installer(ClusterChange::Update(request)));
        } else if let Some(refusal) = &view.refusal {
            return Err(Wait::new(Reason::InstallerRefused, format!("{}: {refusal}", view.title)));
        } else if view.stage == Stage::Unknown {
            return Err(waiting(unanswered(view)));
        } else {
            return Ok(view);
        }
        Err(waiting(format!("applying an edit to {}", view.title)))
    }
}

pub fn is_pinned(release: &RecordedRelease, target: &Target) -> bool {
    release.reference == target.image.to_string() && release.version == target.version.to_string()
}

pub fn unanswered(view: &ClusterView) -> String {
    let silent = || {
        format!("the installer has not answered {}. If this lasts, check that assisted-service is running", view.title)
    };
    view.refusal.as_ref().map_or_else(silent, |refusal| format!("{}: {refusal}", view.title))
}
