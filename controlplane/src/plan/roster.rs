//! Whether exactly the expected hosts are there, and ready, as their configs now describe them.

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::host;
use openshift_agent_api::config::condition::{HOST_APPROVED, READY};
use openshift_agent_api::erase::missing_consent;
use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::version::Version;
use openshift_agent_installer::cluster::ClusterView;
use openshift_agent_installer::host::{Host, HostState};
use openshift_agent_runtime::conditions::{self, Wait};

use super::Planner;
use super::inputs::count;
use crate::observe::MachineObjects;

impl<'a> Planner<'a> {
    /// The Machines that the install is for. A single node's workers come afterwards.
    pub fn roster(&self, settings: &ClusterSettings) -> impl Iterator<Item = &'a MachineObjects> + use<'a> {
        let workers = if settings.control_plane_nodes == 1 { &[][..] } else { &self.seen.workers };
        self.seen.members.iter().chain(workers)
    }

    /// Core takes such a control plane for one that is upgrading, and makes no worker.
    pub fn version_ahead(&self) -> Option<String> {
        let (asked, running) =
            (self.control_plane().spec.version.as_ref()?, &self.record.release.as_ref()?.kubernetes_version);
        let parse = |text: &str| Version::parse(text.trim_start_matches('v')).ok();
        let message =
            format!("spec.version is {asked}, above the release's Kubernetes {running}, so Cluster API adds no worker");
        parse(running)?.is_older_than(&parse(asked)?).then_some(message)
    }

    /// The command comes first, because a long message is cut.
    fn check_consent(&self, roster: &[&'a MachineObjects]) -> Result<(), Wait> {
        let would_erase = |member: &&'a MachineObjects| member.config.as_ref()?.status.as_ref()?.would_erase.as_deref();
        let mut disks: Vec<_> = roster.iter().filter_map(would_erase).collect();
        disks.sort_unstable();
        let Some(missing) = missing_consent(self.cluster, self.seen.now).filter(|_| !disks.is_empty()) else {
            return Ok(());
        };
        let others = roster.iter().filter(|member| would_erase(member).is_none());
        let others = others.filter_map(|member| Some(format!(". {}", obstacle(member, &self.seen.hosts)?)));
        let (disks, others) = (disks.join("; "), others.collect::<String>());
        let message = format!("the hosts do not boot, because {missing}. The install would erase {disks}{others}");
        Err(Wait::new(Reason::WaitingForEraseConsent, message))
    }

    pub fn check_roster(&self, view: &ClusterView, settings: &ClusterSettings) -> Result<(), Wait> {
        let (roster, hosts): (Vec<_>, _) = (self.roster(settings).collect(), &self.seen.hosts);
        self.check_consent(&roster)?;
        let mut obstacles: Vec<_> = roster.iter().filter_map(|member| obstacle(member, hosts)).collect();
        let (ready, expected) =
            (roster.len() - obstacles.len(), settings.control_plane_nodes.saturating_add(settings.workers));
        let members = count(self.seen.members.len());
        if members != settings.control_plane_nodes || count(roster.len()) != expected {
            let workers = count(roster.len()) - members;
            let (wanted_members, wanted_workers) = (settings.control_plane_nodes, settings.workers);
            obstacles.push(format!(
                "{members} of {wanted_members} control-plane Machines and {workers} of {wanted_workers} workers exist"
            ));
            obstacles.extend(self.version_ahead());
        }
        if obstacles.is_empty() {
            let is_expected =
                |host: &Host| host.assignment.is_some() && roster.iter().any(|member| member.is_for(host));
            let strays = hosts.iter().filter(|host| !is_expected(host));
            obstacles.extend(
                strays.map(|host| format!("{} belongs to no Machine, and blocks the install. Delete it", host.title())),
            );
        }
        if !obstacles.is_empty() {
            // The cluster's own validations mostly repeat that hosts are missing, until all have reported.
            let all_reported = count(hosts.len()) >= expected && hosts.iter().all(|host| !host.macs.is_empty());
            obstacles.extend(cluster_validations(view).filter(|_| all_reported));
            return Err(Wait::new(
                Reason::WaitingForHosts,
                format!("{ready} of {expected} hosts are ready: {}", obstacles.join("; ")),
            ));
        }
        match (view.ready, cluster_validations(view)) {
            (true, _) => Ok(()),
            (false, failing) => Err(Wait::new(
                Reason::WaitingForValidations,
                failing.unwrap_or_else(|| format!("{}: {}", view.title, view.info)),
            )),
        }
    }
}

fn cluster_validations(view: &ClusterView) -> Option<String> {
    (!view.failing_validations.is_empty()).then(|| format!("the cluster fails {}", view.failing_validations.join(", ")))
}

impl MachineObjects {
    pub fn is_outdated_worker(&self) -> bool {
        let up_to_date = foreign::condition(self.machine.conditions(), "UpToDate");
        !self.machine.is_control_plane() && up_to_date.is_some_and(|it| it.reason == Reason::NotUpToDate)
    }

    pub fn is_for(&self, host: &Host) -> bool {
        let approved = self.config.as_ref().and_then(|config| config.status.as_ref()?.host.as_ref());
        approved.is_some_and(|approved| approved.id == host.id)
    }
}

fn obstacle(member: &MachineObjects, hosts: &[Host]) -> Option<String> {
    let about = |what: &str| Some(format!("Machine {}: {what}", member.machine.name()));
    let Some(config) = member.config.as_ref().filter(|_| !member.machine.is_deleting()) else {
        return about(if member.machine.is_deleting() { "is being deleted" } else { "its config does not exist" });
    };
    // In a rolling update core replaces it only as other workers become available, and before the install none does.
    if member.is_outdated_worker() {
        return about("its MachineDeployment has changed. If it is not replaced, scale the deployment to 0 and back");
    }
    let approved = config.condition(HOST_APPROVED).or(config.condition(READY));
    let Some(approved) = approved else { return about("the bootstrap provider has not taken up its config") };
    // A step of the bootstrap provider that keeps failing says more than the wait that follows from it.
    let failure = config.condition(conditions::RECONCILED);
    if let Some(unmet) = failure.into_iter().chain([approved]).find(|condition| !conditions::is_true(condition)) {
        return about(&unmet.message);
    }
    let Some(host) = hosts.iter().find(|host| member.is_for(host) && !host.is_deleting) else {
        return about("its host is gone");
    };
    let is_current = host.assignment.as_ref().and_then(|assignment| assignment.made_from.as_ref())
        == Some(&host::fingerprints(&config.spec, config.all_annotations()));
    match host.trouble() {
        Some(trouble) => about(&trouble),
        None if host.state != HostState::Ready => about(&format!("{}: {}", host.title(), host.info)),
        None if !is_current => about("an edit is on its way to its host"),
        None => None,
    }
}
