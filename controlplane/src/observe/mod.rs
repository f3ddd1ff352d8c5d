//! Reads all that a pass needs: first the management cluster, and then whatever its objects call for.

mod config_maps;
pub mod first_reads;
mod hub;
pub mod hub_mirrors;
pub mod next;
pub mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::RunningCluster;
use openshift_agent_api::update_graph::UpdateGraph;
use openshift_agent_release::Release;
use openshift_agent_runtime::controller::large_cluster;
use openshift_agent_runtime::workload::identity::{ClusterIdentity, identify};
use openshift_agent_runtime::{Error, Result, Trigger};
use tokio::time::Instant;

use crate::context::{Context, PlanInput, is_deletion_blocked, kubeconfigs};
use crate::observed::workload::{SecretVersion, SnapshotKey, WorkloadSnapshot, version_of};
use crate::{ControlPlanes, probe};
use next::PollInterval;

/// For which cluster a kubeconfig opens, and for what runs at a site.
const ANSWER_MAX_AGE: Duration = Duration::from_secs(60);

pub const GRAPH_MAX_AGE: Duration = Duration::from_secs(600);

/// What was found at a site holds for one attempt of one control plane.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProbeKey {
    control_plane: String,
    attempt: i32,
    site: probe::SiteAddresses,
    kubeconfigs: Vec<SecretVersion>,
}

pub async fn observe(
    provider: &ControlPlanes,
    control_plane: Arc<ControlPlane>,
    trigger: &Trigger,
) -> Result<PlanInput> {
    let mut input = PlanInput::resolve(hub::read(provider, control_plane, trigger).await?);
    if let Some(pause) = large_cluster::pause(input.seen.all_machines().count()) {
        trigger.pause_afterwards(pause);
    }
    if input.seen.control_plane.is_deleting() && !is_deletion_blocked(&input.seen) {
        return Ok(input);
    }
    // Each of these may depend on the answers before it.
    if let Ok(cx) = input.context()
        && let Some((key, snapshot)) = snapshot(provider, cx, trigger)
    {
        input.seen.snapshot_key = Some(key);
        input.seen.workload = snapshot;
    }
    if let Ok(cx) = input.context() {
        input.seen.identities = identities(provider, cx, trigger);
    }
    if input.seen.workload.is_none() {
        input.seen.workload = kubeconfigs::why_unidentified(&input.seen).map(Err);
    }
    if let Ok(cx) = input.context() {
        let (running_clusters, release) = (running_clusters(provider, cx, trigger)?, release(provider, cx, trigger));
        if let Some(time) = next::rollout_time(cx).into_iter().chain(next::window_time(cx)).min() {
            trigger.wake_after(time.duration_since(cx.seen.now).unsigned_abs());
        }
        input.seen.update_graph = update_graph(provider, cx, trigger);
        input.seen.running_clusters = running_clusters;
        input.seen.release = release;
    }
    if !input.seen.awaits_snapshot() {
        provider.fleet.note_asked(&input.seen.control_plane, input.seen.snapshot().is_some(), input.seen.now);
    }
    Ok(input)
}

/// `None` until the first answer has come.
type Answer<T> = Option<Result<T>>;

fn snapshot(
    provider: &ControlPlanes,
    cx: Context,
    trigger: &Trigger,
) -> Option<(SnapshotKey, Answer<Arc<WorkloadSnapshot>>)> {
    let kubeconfig = cx.seen.published_kubeconfig()?;
    let (key, interval) = next::snapshot(cx, kubeconfig)?;
    let question = next::may_wait_after_restart(cx, &interval).then(|| key.clone());
    let fleet = provider.control_planes.object_count();
    if let Some(time) = provider.first_reads.lock().wait(cx.control_plane.uid(), question, fleet, Instant::now()) {
        trigger.wake_at(time);
        return Some((key, None));
    }
    let machines = || cx.seen.all_machines().map(|objects| objects.machine.name().to_owned()).collect();
    let read =
        || workload::snapshot(kubeconfig.clone(), key.cluster_id.clone(), key.scope, cx.seen.known_nodes(), machines());
    let answer = match interval {
        PollInterval::Fixed(interval) => provider.snapshots.get(key.clone(), Some(interval), trigger, read),
        PollInterval::GrowingTo(longest) => provider.snapshots.poll(key.clone(), longest, trigger, read),
    };
    Some((key, answer))
}

fn identities(provider: &ControlPlanes, cx: Context, trigger: &Trigger) -> BTreeMap<String, Result<ClusterIdentity>> {
    let ask = |secret: &Arc<Secret>| {
        let own = secret.clone();
        let read = || async move { identify(&own).await };
        let answer = provider.identities.get(version_of(secret), Some(ANSWER_MAX_AGE), trigger, read)?;
        Some((secret.name().to_owned(), answer))
    };
    next::kubeconfigs_to_identify(cx).into_iter().filter_map(ask).collect()
}

fn running_clusters(provider: &ControlPlanes, cx: Context, trigger: &Trigger) -> Result<Option<Vec<RunningCluster>>> {
    let Some((site, kubeconfigs)) = next::site_to_probe(cx) else { return Ok(None) };
    let key = ProbeKey {
        control_plane: cx.control_plane.uid().to_owned(),
        attempt: cx.record.attempt,
        site: site.clone(),
        kubeconfigs: kubeconfigs.iter().map(|secret| version_of(secret)).collect(),
    };
    let read = || async { Ok(probe::running_clusters(site, kubeconfigs).await) };
    provider.probes.get(key, Some(ANSWER_MAX_AGE), trigger, read).transpose()
}

fn release(provider: &ControlPlanes, cx: Context, trigger: &Trigger) -> Answer<Release> {
    let request = next::release(cx)?;
    provider.releases.get(request.clone(), None, trigger, || async move { request.read().await.map_err(Error::new) })
}

fn update_graph(provider: &ControlPlanes, cx: Context, trigger: &Trigger) -> Answer<Arc<UpdateGraph>> {
    let request = next::update_graph(cx)?;
    let read = request.clone();
    provider.graphs.get(request, Some(GRAPH_MAX_AGE), trigger, || async move {
        read.read().await.map(Arc::new).map_err(Error::new)
    })
}
