//! Whether exactly the expected hosts are there, and ready, as their configs now describe them.

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::host;
use openshift_agent_api::config::condition::HOST_APPROVED;
use openshift_agent_api::control_plane::condition::READY;
use openshift_agent_api::erase::missing_consent;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_installer::cluster::ClusterView;
use openshift_agent_installer::host::{Host, HostState};
use openshift_agent_runtime::conditions::{self, Wait};

use crate::context::{Context, count, spec};
use crate::observed::machines::MachineObjects;

/// The command comes first, because a long message is cut.
fn check_consent(cx: Context, machines: &[&MachineObjects]) -> Result<(), Wait> {
    let would_erase = |objects: &MachineObjects| objects.config.as_ref()?.status.as_ref()?.would_erase.clone();
    let mut disks = Vec::from_iter(machines.iter().filter_map(|objects| would_erase(objects)));
    disks.sort_unstable();
    let Some(missing) = missing_consent(cx.cluster, cx.seen.now).filter(|_| !disks.is_empty()) else { return Ok(()) };
    let mut message = format!(
        "the hosts do not boot, because {missing}. If a cluster runs on them, run clusterctl-openshift adopt instead. The install would erase {}",
        disks.join("; ")
    );
    let others = machines.iter().filter(|objects| would_erase(objects).is_none());
    message.extend(others.filter_map(|objects| why_unready(objects, &cx.seen.hosts)).map(|why| format!(". {why}")));
    Err(Wait::new(Reason::WaitingForEraseConsent, message))
}

pub fn check(cx: Context, view: &ClusterView, settings: &ClusterSettings) -> Result<(), Wait> {
    let hosts = &cx.seen.hosts;
    // A single node's workers come after the install.
    let workers = if settings.control_plane_nodes == 1 { &[][..] } else { &cx.seen.workers };
    let machines = Vec::from_iter(cx.seen.machines.iter().chain(workers));
    check_consent(cx, &machines)?;

    let mut causes = Vec::from_iter(machines.iter().filter_map(|objects| why_unready(objects, hosts)));
    let ready = machines.len() - causes.len();
    let (present, wanted) = (
        (count(cx.seen.machines_of(NodeRole::Master).count()), count(workers.len())),
        (settings.control_plane_nodes, settings.workers),
    );
    if present != wanted {
        causes.push(format!(
            "{} of {} control-plane Machines and {} of {} workers exist",
            present.0, wanted.0, present.1, wanted.1
        ));
        causes.extend(spec::version_ahead(cx).into_iter().chain(spec::missing_templates(cx.seen)));
    }
    let arbiters = cx.seen.machines_of(NodeRole::Arbiter).count();
    if arbiters != usize::from(settings.has_arbiter) {
        causes.push(format!("{arbiters} of {} arbiters exist", usize::from(settings.has_arbiter)));
    }
    if causes.is_empty() {
        let is_expected =
            |host: &Host| host.assignment.is_some() && machines.iter().any(|objects| objects.has_host(host));
        let strays = hosts.iter().filter(|host| !is_expected(host));
        causes.extend(
            strays.map(|host| format!("{} belongs to no Machine, and blocks the install. Delete it", host.title())),
        );
    }
    if !causes.is_empty() {
        let expected = settings.hosts();
        // The cluster's own validations mostly repeat that hosts are missing, until all have reported.
        let have_all_reported = count(hosts.len()) >= expected && hosts.iter().all(|host| !host.macs.is_empty());
        causes.extend(cluster_validations(view).filter(|_| have_all_reported));
        return Err(Wait::new(
            Reason::WaitingForHosts,
            format!("{ready} of {expected} hosts are ready: {}", causes.join("; ")),
        ));
    }
    if view.ready {
        return Ok(());
    }
    let message = cluster_validations(view).unwrap_or_else(|| format!("{}: {}", view.title, view.info));
    Err(Wait::new(Reason::WaitingForValidations, message))
}

fn cluster_validations(view: &ClusterView) -> Option<String> {
    (!view.failing_validations.is_empty()).then(|| format!("the cluster fails {}", view.failing_validations.join(", ")))
}

fn why_unready(objects: &MachineObjects, hosts: &[Host]) -> Option<String> {
    let about = |what: &str| Some(format!("Machine {}: {what}", objects.machine.name()));
    let Some(config) = objects.config.as_ref().filter(|_| !objects.machine.is_deleting()) else {
        return about(if objects.machine.is_deleting() { "is being deleted" } else { "its config does not exist" });
    };
    // In a rolling update Cluster API replaces it only as other workers become available, and before the install none does.
    if objects.is_outdated_worker() {
        return about("its MachineDeployment has changed. If it is not replaced, scale the deployment to 0 and back");
    }
    let approved = config.condition(HOST_APPROVED).or(config.condition(READY));
    let Some(approved) = approved else { return about("the bootstrap provider has not taken up its config") };
    // A step of the bootstrap provider that keeps failing says more than the wait that follows from it.
    let failure = config.condition(conditions::RECONCILED);
    if let Some(unmet) = failure.into_iter().chain([approved]).find(|condition| !conditions::is_true(condition)) {
        return about(&unmet.message);
    }
    let Some(host) = hosts.iter().find(|host| objects.has_host(host) && !host.is_deleting) else {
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
