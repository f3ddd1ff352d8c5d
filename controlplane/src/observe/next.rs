//! What to read besides the management cluster's objects, and how often. A settled cluster needs next to nothing.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::control_plane::condition::{
    AVAILABLE, COMPONENTS_HEALTHY, ETCD_HEALTHY, UPGRADE_COMPLETED, WORKERS_UPDATED,
};
use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::{mirror_manifests_name, mirrors_name, pool_manifests_name};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_release::Request;
use openshift_agent_release::update_service::GraphRequest;
use openshift_agent_runtime::conditions;

use crate::context::turn;
use crate::context::{Context, kubeconfigs, mirrors, pools, site, spec, upgrade_path};
use crate::observed::Observed;
use crate::observed::machines::{DeletionStage, MachineObjects};
use crate::observed::workload::{Etcdctl, MachineKey, Scope, SnapshotKey, version_of};
use crate::probe::SiteAddresses;

pub const WHEN_SETTLED: Duration = Duration::from_secs(600);
const WHILE_UNSETTLED: Duration = Duration::from_secs(60);
const WHILE_CHANGING: Duration = Duration::from_secs(15);

pub enum PollInterval {
    Fixed(Duration),
    /// Short at first, for a change that is often over soon.
    GrowingTo(Duration),
}

/// Those that the spec names, except the install manifests, and those that we may write.
pub fn config_maps(seen: &Observed, record: Option<&InstallRecord>) -> Vec<String> {
    let (name, own_mirrors) = (seen.control_plane.name(), spec::mirror_config_name(seen));
    let named = own_mirrors.into_iter().chain(upgrade_path::signatures_name(seen));
    let mut all = Vec::from_iter(named.filter(|name| !name.is_empty()).map(str::to_owned));
    let had_mirrors = record.and_then(|record| record.mirrors.as_ref()).is_some_and(|mirrors| mirrors.any);
    if had_mirrors || own_mirrors.is_some() || !seen.hub_mirrors.registries.is_empty() {
        all.extend([mirror_manifests_name(name), mirrors_name(name)]);
    }
    if !pools::wanted(seen).is_empty() {
        all.push(pool_manifests_name(name));
    }
    all
}

/// A release that is in the record is never looked up again.
pub fn release(cx: Context) -> Option<Request> {
    let target = cx.spec.target.as_ref()?;
    let is_needed = match cx.record.phase {
        Phase::Discovering => !cx.record.release.as_ref().is_some_and(|release| target.is_pinned_as(release)),
        Phase::Installed if cx.is_reinstall_asked() => {
            !cx.record.release.as_ref().is_some_and(|release| target.is_pinned_as(release))
        }
        Phase::Installed => {
            upgrade_path::is_due(&cx.control_plane.spec, cx.record, &target.version, &cx.seen.snapshot()?.version)
        }
        Phase::Installing | Phase::Failed | Phase::Restarting => false,
    };
    is_needed.then(|| cx.spec.release_request(cx.seen, cx.record))?
}

/// Before that, what answers at the API's address is the temporary control plane of the install.
fn may_answer(cx: Context) -> bool {
    match cx.record.phase {
        Phase::Installed | Phase::Failed => true,
        Phase::Installing => cx.seen.has_a_node(),
        Phase::Discovering | Phase::Restarting => false,
    }
}

pub fn kubeconfigs_to_identify(cx: Context<'_>) -> Vec<&Arc<Secret>> {
    match cx.record.cluster_id() {
        _ if !may_answer(cx) => Vec::new(),
        Some(_) => kubeconfigs::awaiting_proof(cx.seen, cx.record.phase),
        None => cx.seen.published_kubeconfig().into_iter().chain(kubeconfigs::users(cx.seen)).collect(),
    }
}

/// Where to look for a running cluster, and the kubeconfigs to try.
pub fn site_to_probe(cx: Context) -> Option<(SiteAddresses, Vec<Arc<Secret>>)> {
    let is_silent = cx.is_reinstall_asked() && cx.seen.snapshot().is_none() && !cx.seen.awaits_snapshot();
    let settings =
        cx.spec.settings.as_ref().filter(|_| cx.cluster.has_endpoint() && (site::needs_check(cx) || is_silent))?;
    let seen = cx.seen;
    let given = [kubeconfigs::users(seen), seen.published_kubeconfig(), seen.secrets.get(&seen.admin_kubeconfig_name)];
    Some((site::of(cx.cluster, settings), given.into_iter().flatten().cloned().collect()))
}

/// `None` until the record says which cluster may be read.
pub fn snapshot(cx: Context, kubeconfig: &Secret) -> Option<(SnapshotKey, PollInterval)> {
    let cluster_id = cx.record.cluster_id().filter(|_| may_answer(cx))?.to_owned();
    let (scope, interval) = match cx.is_installed() {
        true => of_installed_cluster(cx),
        false => (Scope::default(), PollInterval::Fixed(WHILE_UNSETTLED)),
    };
    let machine_key = |objects: &MachineObjects| MachineKey {
        uid: objects.machine.uid().to_owned(),
        is_ready: foreign::is_true(objects.machine.conditions(), "Ready"),
        has_node: objects.machine.node_name().is_some(),
        deletion_stage: objects.deletion_stage(),
        remediation_request: objects.remediation_request(),
    };
    let key = SnapshotKey {
        cluster_id,
        scope,
        kubeconfig: version_of(kubeconfig),
        generation: cx.control_plane.metadata.generation,
        phase: cx.record.phase,
        installer_stage: cx.seen.installer_stage(),
        machines: cx.seen.machines.iter().map(machine_key).collect(),
        joined_hosts: cx.seen.hosts.iter().filter(|host| host.has_joined() && !cx.is_installed()).count(),
        owner_token: cx.record.owner_token.clone(),
        is_turn: turn::may_have_come(cx),
        pools: pools::wanted(cx.seen).into_iter().map(str::to_owned).collect(),
    };
    Some((key, interval))
}

/// An upgrade policy admits clusters on the health of others, so it gets theirs at once.
pub fn may_wait_after_restart(cx: Context, interval: &PollInterval) -> bool {
    let answered = cx.control_plane.status.as_ref().and_then(|status| status.observed_generation);
    matches!(interval, PollInterval::Fixed(WHEN_SETTLED))
        && answered == cx.control_plane.metadata.generation
        && cx.control_plane.spec.upgrade_policy().is_none()
        && !cx.control_plane.is_deleting()
        && !cx.cluster.is_deleting()
        && cx.seen.machines.iter().all(|objects| foreign::is_true(objects.machine.conditions(), "Ready"))
}

/// True if the management cluster alone shows that etcd's members are changing, or are about to.
fn may_change_members(cx: Context) -> bool {
    // Under a deleted control plane such a Machine is held for good.
    let is_held =
        |objects: &MachineObjects| cx.control_plane.is_deleting() && objects.deletion_stage() == DeletionStage::Held;
    let is_changing = |objects: &MachineObjects| {
        !objects.machine.has_joined()
            || (objects.machine.is_deleting() && !is_held(objects))
            || turn::is_rollout_due(cx, objects)
            || objects.remediation_request().is_some()
    };
    let is_leaving =
        |node: &String| !cx.seen.machines.iter().any(|it| cx.seen.node_of(it) == Some(node) && is_held(it));
    NodeRole::OF_CONTROL_PLANE.into_iter().any(|role| cx.seen.machines_of(role).count() != cx.wanted(role))
        || cx.seen.machines.iter().any(is_changing)
        || cx.record.membership.leaving_nodes.iter().any(is_leaving)
        || !cx.record.membership.joining_machines.is_empty()
}

fn of_installed_cluster(cx: Context) -> (Scope, PollInterval) {
    let is_reached = upgrade_path::is_reached(&cx.control_plane.spec, cx.record);
    let etcdctl = match cx.is_single_node() {
        true => Etcdctl::Never,
        false if may_change_members(cx) => Etcdctl::Always,
        false => Etcdctl::OnTrouble,
    };
    // The status is all that is left of the last snapshot.
    let reported = cx.control_plane.status.iter().flat_map(|status| &status.conditions);
    let watched = [AVAILABLE, ETCD_HEALTHY, COMPONENTS_HEALTHY, UPGRADE_COMPLETED, WORKERS_UPDATED];
    let mut unmet = reported.filter(|it| watched.contains(&it.type_.as_str()) && !conditions::is_true(it));
    let mirrors = mirrors::are_edited(cx);
    let credentials = crate::context::credentials::are_edited(cx);
    // A whole fleet may wait for days.
    let is_due = (!is_reached || mirrors) && turn::may_have_come(cx);
    let is_expected =
        |reason: &String| *reason == Reason::PoolPaused || Reason::parse(reason).is_some_and(Reason::is_queued);
    let interval =
        if etcdctl == Etcdctl::Always || cx.record.requested_upgrade.is_some() || cx.record.started_change.is_some() {
            PollInterval::GrowingTo(WHILE_CHANGING)
        } else if is_due
            || credentials
            || !cx.record.nodes_of_lost_machines.is_empty()
            || unmet.any(|condition| !is_expected(&condition.reason))
        {
            PollInterval::GrowingTo(WHILE_UNSETTLED)
        } else {
            PollInterval::Fixed(WHEN_SETTLED)
        };
    let signatures = !is_reached && upgrade_path::signatures_name(cx.seen).is_some();
    (Scope { health: true, mirrors, credentials, signatures, etcdctl }, interval)
}

/// A moment at which the plan changes though nothing else does.
pub fn rollout_time(cx: Context) -> Option<Timestamp> {
    Some(cx.control_plane.spec.rollout.as_ref()?.after.as_ref()?.0).filter(|after| *after >= cx.seen.now)
}

/// The same for a maintenance window, if anything depends on it.
pub fn window_time(cx: Context) -> Option<Timestamp> {
    let is_due = || {
        !upgrade_path::is_reached(&cx.control_plane.spec, cx.record)
            || mirrors::are_edited(cx)
            || cx.seen.machines.iter().any(|objects| objects.needs_rollout(cx.seen))
    };
    openshift_agent_api::windows::state(&cx.control_plane.spec.maintenance_windows, cx.seen.now)
        .ok()?
        .end()
        .filter(|_| is_due())
}

pub fn update_graph(cx: Context) -> Option<GraphRequest> {
    let spec = &cx.control_plane.spec;
    let is_needed = cx.is_installed() && !upgrade_path::is_reached(spec, cx.record) && !upgrade_path::is_forced(spec);
    let upgrade = spec.upgrade.as_ref().filter(|_| is_needed)?;
    let mirrors = mirrors::for_lookup(cx.seen, cx.record, cx.spec.mirrors.as_ref()?);
    GraphRequest::new(upgrade, cx.record.release.as_ref()?.architecture, &mirrors)
}
