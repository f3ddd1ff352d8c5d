//! What the record learns from the installer and from the cluster, and what it notes when the phase moves.

pub mod start;

use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::owner_mark::OwnerMark;
use openshift_agent_api::stored::record::{Identity, InstallRecord, Phase, RecordedRelease, Topology};

use super::install::failure;
use crate::WorkloadSnapshot;
use crate::context::credentials;
use crate::context::lifecycle::{self, Evidence, InstallFindings, Transition};
use crate::context::{Context, evidence, kubeconfigs, spec, upgrade_path};
use crate::observed::machines::pending_role;
use crate::observed::workload::LinkedNode;

/// The record with all that this pass has observed. The features plan from it.
pub fn learn(cx: Context) -> InstallRecord {
    let mut record = cx.record.clone();
    record.pending_machines.retain(|name| cx.seen.machines.iter().all(|objects| objects.machine.name() != name));
    if cx.control_plane.spec.arbiter.is_none() && record.phase == Phase::Discovering {
        record.pending_machines.retain(|name| pending_role(name, cx.control_plane) != NodeRole::Arbiter);
    }
    if cx.cluster.is_deleting() || matches!(record.phase, Phase::Discovering | Phase::Restarting) {
        return record;
    }
    record.identity = identity(cx).or(record.identity);
    if record.start.is_none() && record.phase != Phase::Failed {
        start::rebuild(cx, &mut record);
    }
    credentials::fill_in(cx, &mut record.credentials);
    if !cx.is_installed() {
        record.seen_complete |= cx.seen.snapshot().is_some_and(|snapshot| snapshot.version.running().is_some());
        return record;
    }
    if let Some(snapshot) = cx.seen.snapshot() {
        // Only `adopt` clears this. The other owner may have handed the cluster back, and our spec is out of date.
        record.is_owned_elsewhere |= OwnerMark::of_another(&snapshot.version, record.owner_token.as_deref()).is_some();
        record.nodes_of_lost_machines = nodes_of_lost_machines(cx, snapshot);
    }
    record.release = running_release(cx).or(record.release);
    if record.topology() == Some(Topology::HighlyAvailable) {
        record.membership.replicas = Some(cx.replicas());
    }
    record
}

pub fn advance(cx: Context, findings: InstallFindings, record: &mut InstallRecord) {
    let evidence = Evidence { findings: Some(findings), ..evidence(cx.seen, record) };
    match lifecycle::advance(record, &evidence) {
        Some(Transition::Start) => {
            record.start = Some(start::from_spec(cx));
            record.started_by = Some(cx.control_plane.uid().to_owned());
            credentials::fill_in(cx, &mut record.credentials);
        }
        Some(Transition::Reinstall) => record.started_by = Some(cx.control_plane.uid().to_owned()),
        Some(Transition::Fail) => record.failure = Some(failure::observe(cx)),
        _ => {}
    }
}

fn nodes_of_lost_machines(cx: Context, snapshot: &WorkloadSnapshot) -> Vec<String> {
    let is_known = |node: &LinkedNode| {
        cx.record.membership.leaving_nodes.contains(&node.name)
            || cx.seen.all_machines().any(|it| it.machine.spec.provider_id.as_ref() == Some(&node.provider_id))
    };
    // The record is an annotation, and the names only serve a message.
    snapshot
        .nodes_of_lost_machines
        .iter()
        .filter(|node| !is_known(node))
        .take(20)
        .map(|node| node.name.clone())
        .collect()
}

fn identity(cx: Context) -> Option<Identity> {
    let view = cx.seen.installer.view();
    let (recorded, of_installer) = (cx.record.cluster_id(), view.and_then(|view| view.cluster_id.as_deref()));
    let known = match cx.is_installed() {
        true => recorded.or(of_installer),
        // Each preparation of an install makes a new one.
        false => of_installer.or(recorded),
    };
    let by_nodes = || {
        let own = cx.seen.identities.values().flatten().find(|cluster| kubeconfigs::has_our_nodes(cx.seen, cluster))?;
        Some(own.cluster_id.as_str())
    };
    let cluster_id = known.or_else(by_nodes)?.to_owned();
    // An import over REST has another.
    let installer_id = view.and_then(|view| view.installer_id.clone());
    Some(Identity {
        cluster_id,
        installer_id: installer_id.or_else(|| cx.record.identity.as_ref()?.installer_id.clone()),
    })
}

/// `None` unless the cluster runs another release than the record says.
fn running_release(cx: Context) -> Option<RecordedRelease> {
    let (snapshot, known) = (cx.seen.snapshot()?, cx.record.release.as_ref());
    let running = snapshot.version.running()?;
    // An image by tag says less than the digest that is known, unless its version is another.
    let is_running = |known: &RecordedRelease| {
        let digest = upgrade_path::digest(&running.image);
        known.version == running.version && (digest.is_none() || digest == upgrade_path::digest(&known.image))
    };
    if known.is_some_and(is_running) {
        return None;
    }
    // The only place where every release tells its architecture.
    let accepted = snapshot.version.condition("ReleaseAccepted").map(|accepted| accepted.message.as_str());
    let reported =
        accepted.and_then(|message| Architecture::parse(message.split_once("architecture=\"")?.1.split('"').next()?));
    let widened = reported.filter(|reported| *reported == Architecture::Multi);
    let of_hosts =
        spec::host_architectures(cx.seen).into_iter().reduce(|a, b| if a == b { a } else { Architecture::Multi });
    Some(RecordedRelease {
        reference: running.image.clone(),
        image: running.image.clone(),
        version: running.version.clone(),
        kubernetes_version: snapshot.kubernetes_version.clone(),
        architecture: widened.or(known.map(|known| known.architecture)).or(reported).or(of_hosts).unwrap_or_default(),
    })
}
