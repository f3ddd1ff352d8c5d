//! An installed cluster: the installer knows it as one, so that hosts can be added, and never installs it again.

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::foreign::openshift::HistoryEntry;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::RecordedRelease;
use openshift_agent_api::version::Architecture;
use openshift_agent_installer::cluster::{ClusterChange, ClusterRequest, Presence, Stage};
use openshift_agent_runtime::conditions::Wait;

use super::changes::Changes;
use super::copies::name_taken;
use super::gathering::unanswered;
use super::{Planner, Step, inputs, upgrade};
use crate::facts::WorkloadSnapshot;

/// What there is to say about an installed cluster.
pub struct Day2 {
    /// Why no host can be added at present.
    pub installer: Option<Wait>,
    pub changes: Changes,
    /// Why the cluster does not have its mirrors.
    pub mirrors: Option<Wait>,
    /// `None` until the cluster has answered.
    pub upgrade: Option<upgrade::Report>,
}

impl Planner<'_> {
    pub fn keep_installed(&mut self) -> Day2 {
        self.note_identity();
        self.rebuild_start();
        if let Some(facts) = self.seen.facts() {
            self.note_running_release(facts);
        }
        self.keep_password();
        let installer = self.keep_imported().err();
        let changes = self.keep_membership(installer.as_ref());
        let mirrors = self.keep_cluster_mirrors().err();
        self.seen.facts().into_iter().for_each(|facts| self.keep_pools(facts));
        let upgrade = self.seen.facts().map(|facts| self.upgrade(facts, changes.is_under_way));
        Day2 { installer, changes, mirrors, upgrade }
    }

    fn note_running_release(&mut self, facts: &WorkloadSnapshot) {
        let known = self.record.release.as_ref();
        // An image by tag says less than the digest that is known, unless its version is another.
        let is_known = |running: &&HistoryEntry| {
            let is_same = |known: &RecordedRelease| {
                upgrade::digest(&running.image).is_none_or(|it| upgrade::digest(&known.image) == Some(it))
            };
            known.is_some_and(|known| known.version == running.version && is_same(known))
        };
        let Some(running) = facts.version.running().filter(|running| !is_known(running)) else { return };
        // The only place where every release tells its architecture.
        let accepted = facts.version.condition("ReleaseAccepted").map(|accepted| accepted.message.as_str());
        let reported = accepted
            .and_then(|message| Architecture::parse(message.split_once("architecture=\"")?.1.split('"').next()?));
        let widened = reported.filter(|reported| *reported == Architecture::Multi);
        let of_hosts = inputs::host_architectures(self.seen)
            .into_iter()
            .reduce(|a, b| if a == b { a } else { Architecture::Multi });
        self.record.release = Some(RecordedRelease {
            reference: running.image.clone(),
            image: running.image.clone(),
            version: running.version.clone(),
            kubernetes_version: facts.kubernetes_version.clone(),
            architecture: widened
                .or(known.map(|known| known.architecture))
                .or(reported)
                .or(of_hosts)
                .unwrap_or_default(),
        });
    }

    fn keep_imported(&mut self) -> Result<(), Wait> {
        let view = match &self.seen.installer {
            Presence::Present(view) => view,
            Presence::Conflict(object) => return Err(name_taken(object)),
            Presence::Deleting(object) => return Err(self.await_removal(object)),
            Presence::Absent | Presence::Partial => return Err(self.import().unwrap_or_else(|wait| wait)),
        };
        match view.stage {
            // The kubeconfig cannot be made again, so our copy must exist before the installer's goes.
            Stage::Failed | Stage::Discovering if self.seen.published_kubeconfig().is_some() => {
                return Err(self.await_removal(&view.title));
            }
            Stage::Installed if !view.marked_installed => {
                self.steps.push(Step::Installer(ClusterChange::MarkInstalled))
            }
            _ => {}
        }
        // Until it accepts hosts, the installer is still finishing the install, and its pull secret stays frozen.
        if view.stage != Stage::Installed || !view.accepts_hosts || view.stored.release_image.is_empty() {
            self.mend_installer(view);
            return Err(Wait::new(Reason::WaitingForAssistedInstaller, unanswered(view)));
        }
        self.keep_pull_secret()?;
        match &view.refusal {
            Some(refusal) => Err(Wait::new(Reason::InstallerRefused, format!("{}: {refusal}", view.title))),
            None => Ok(()),
        }
    }

    fn import(&mut self) -> Result<Wait, Wait> {
        let lacks = |what: &str| {
            Wait::new(
                Reason::WaitingToImport,
                format!("the installer does not know this cluster, and importing it needs {what}"),
            )
        };
        let settings =
            self.inputs.settings.clone().ok_or_else(|| lacks(&format!("a valid spec: {}", self.inputs.problems)))?;
        let record = self.record.clone();
        let (Some(start), Some(release), Some(identity)) = (record.start, record.release, record.identity) else {
            return Err(lacks("an answer from its API"));
        };
        if self.seen.published_kubeconfig().is_none() {
            return Err(lacks(&format!(
                "its kubeconfig. Set spec.kubeconfigSecretRef of {}",
                self.control_plane().name()
            )));
        }
        // While the cluster is known to it, the installer may delete the Node of each Agent that it removes.
        if let Some(host) = self.seen.hosts.iter().find(|host| host.is_deleting) {
            return Err(lacks(&format!("the removal of {} to end", host.title())));
        }
        let pull_secret = self.keep_pull_secret()?;
        let settings =
            ClusterSettings { name: start.cluster_name, base_domain: start.base_domain, workers: 0, ..settings };
        let request = ClusterRequest { settings, release_image: release.image, pull_secret, manifests: Vec::new() };
        self.steps.push(Step::Installer(ClusterChange::Import(request, identity)));
        Ok(Wait::new(Reason::WaitingToImport, "importing the cluster into the installer"))
    }
}
