//! What must be known of a running cluster before a host is booted or approved to join it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::kubernetes::Node;
use openshift_agent_api::foreign::openshift::MachineConfigPool;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::{Error, Result, Trigger};

use crate::Bootstrap;
use crate::observe::Observed;
use crate::workload::{Access, AccessKey};

const MAX_AGE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct ClusterSnapshot {
    pub nodes_without_machine: Vec<Node>,
    pub is_worker_pool_paused: bool,
}

/// With the names of the Machines' Nodes, so that a Machine that comes or goes drops the snapshot.
pub type SnapshotKey = (AccessKey, Arc<BTreeSet<String>>);

/// `None` until the cluster has answered.
pub async fn snapshot(
    provider: &Bootstrap,
    seen: &Observed,
    (cluster, machines): (&str, &[Arc<Machine>]),
    trigger: &Trigger,
) -> Result<Option<Result<Arc<ClusterSnapshot>>>> {
    let Some(access) = Access::find(provider, seen, cluster, trigger).await? else {
        return Ok(Some(Err(Error::new("the cluster has no published kubeconfig"))));
    };
    let known = Arc::new(machines.iter().filter_map(|it| it.node_name().map(str::to_owned)).collect::<BTreeSet<_>>());
    Ok(provider.cluster_snapshots.get((access.key(), known.clone()), Some(MAX_AGE), trigger, || read(access, known)))
}

async fn read(access: Access, known: Arc<BTreeSet<String>>) -> Result<Arc<ClusterSnapshot>> {
    let cluster = access.connect().await?;
    let are_all_known = cluster.node_names().await?.iter().all(|name| known.contains(name));
    let mut nodes = if are_all_known { Vec::new() } else { cluster.nodes().await? };
    nodes.retain(|node| !known.contains(node.name()));
    let pool = cluster.get::<MachineConfigPool>("worker").await?;
    let is_worker_pool_paused = pool.is_some_and(|pool| pool.spec.paused);
    Ok(Arc::new(ClusterSnapshot { nodes_without_machine: nodes, is_worker_pool_paused }))
}
