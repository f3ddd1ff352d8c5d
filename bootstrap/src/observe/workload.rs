//! Reads a workload cluster, in the background. Each function returns `None` until the cluster has answered.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Node};
use k8s_openapi::jiff::Timestamp;
use kube::api::ApiResource;
use openshift_agent_api::check::text;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::openshift::MachineConfigPool;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::host::Host;
use openshift_agent_runtime::{Error, Result, Trigger};

use crate::Bootstrap;
use crate::observed::Observed;
use crate::observed::workload::{ClusterSnapshot, CsrRead, CsrSnapshot, NodeKey, NodeRead, NodeSnapshot};
use crate::workload::{AccessKey, WorkloadAccess};

const CLUSTER_MAX_AGE: Duration = Duration::from_secs(15);
const CSRS_MAX_AGE: Duration = Duration::from_secs(3);
/// A Node may stay down for weeks, for any cause.
const RENEWAL_MAX_AGE: Duration = Duration::from_secs(60);
/// Metal3 and Cluster API take it from here, and their changes to the Machine wake us.
const NODE_MAX_AGE: Duration = Duration::from_secs(60);
const CA_MAX_AGE: Duration = Duration::from_secs(600);
const CLOUD_CONTROLLER_TAINT: &str = "node.cloudprovider.kubernetes.io/uninitialized";
/// The namespace, name and key of the machine config server's CA. Only since OpenShift 4.19 is there the first, and
/// then the second is no longer renewed.
const MACHINE_CONFIG_CAS: [(&str, &str, &str); 2] = [
    ("openshift-machine-config-operator", "machine-config-server-ca", "ca-bundle.crt"),
    ("kube-system", "root-ca", "ca.crt"),
];

/// With the names of the Machines' Nodes, so that a Machine that comes or goes drops the snapshot.
pub type ClusterKey = (AccessKey, Arc<BTreeSet<String>>);

pub async fn access(
    provider: &Bootstrap,
    seen: &Observed,
    cluster: &str,
    trigger: &Trigger,
) -> Result<Option<WorkloadAccess>> {
    let Some(cluster_id) = seen.record.as_ref().and_then(|record| record.cluster_id()) else { return Ok(None) };
    let kubeconfig = provider.secrets.get(seen.config.namespace(), &kubeconfig_secret_name(cluster), trigger).await?;
    let owner_token = seen.record.as_ref().and_then(|record| record.owner_token.clone());
    Ok(kubeconfig.map(|kubeconfig| WorkloadAccess { kubeconfig, cluster_id: cluster_id.to_owned(), owner_token }))
}

pub async fn cluster(
    provider: &Bootstrap,
    seen: &Observed,
    (cluster, machines): (&str, &[Arc<Machine>]),
    trigger: &Trigger,
) -> Result<Option<Result<Arc<ClusterSnapshot>>>> {
    let Some(access) = access(provider, seen, cluster, trigger).await? else {
        return Ok(Some(Err(Error::new("the cluster has no published kubeconfig"))));
    };
    let known = Arc::new(machines.iter().filter_map(|it| it.node_name().map(str::to_owned)).collect::<BTreeSet<_>>());
    Ok(provider
        .cluster_snapshots
        .get((access.key(), known.clone()), Some(CLUSTER_MAX_AGE), trigger, || read_cluster(access, known)))
}

async fn read_cluster(access: WorkloadAccess, known: Arc<BTreeSet<String>>) -> Result<Arc<ClusterSnapshot>> {
    let cluster = access.connect().await?;
    let are_all_known = cluster.node_names().await?.keys().all(|name| known.contains(name));
    let mut nodes = if are_all_known { Vec::new() } else { cluster.nodes().await? };
    nodes.retain(|node| !known.contains(node.name()));
    let pool = cluster.get::<MachineConfigPool>("worker").await?;
    let is_worker_pool_paused = pool.is_some_and(|pool| pool.spec.paused);
    Ok(Arc::new(ClusterSnapshot { nodes_without_machine: nodes, is_worker_pool_paused }))
}

pub async fn node(
    provider: &Bootstrap,
    seen: &Observed,
    cluster: &str,
    phase: Phase,
    trigger: &Trigger,
) -> Result<Option<NodeRead>> {
    let hosts = seen.hosts();
    // Importing a cluster drops its hosts, and leaves only the name in our own status.
    let remembered = seen.config.status.as_ref().and_then(|status| status.host.as_ref());
    let remembered =
        remembered.filter(|_| hosts.is_empty() && phase == Phase::Installed).map(|host| host.name.as_str());
    let Some(name) = hosts.iter().find(|host| host.has_joined()).map(Host::name).or(remembered) else {
        return Ok(None);
    };
    let Some(access) = access(provider, seen, cluster, trigger).await? else { return Ok(None) };
    let key = NodeKey::new(&access, name);
    let ask = || read_node(access.clone(), key.node.clone());
    let snapshot = provider.nodes.get(key.clone(), Some(NODE_MAX_AGE), trigger, ask);
    Ok(Some(NodeRead { key, access, snapshot }))
}

async fn read_node(access: WorkloadAccess, name: String) -> Result<NodeSnapshot> {
    let node = access.connect().await?.get::<Node>(&name).await?;
    node.map(node_snapshot).ok_or_else(|| Error::new(format!("the cluster has no Node {name}")))
}

pub fn node_snapshot(node: Node) -> NodeSnapshot {
    let spec = node.spec.unwrap_or_default();
    NodeSnapshot {
        labels: node.metadata.labels.unwrap_or_default(),
        provider_id: spec.provider_id.filter(|id| !id.is_empty()),
        awaits_cloud_controller: spec.taints.iter().flatten().any(|taint| taint.key == CLOUD_CONTROLLER_TAINT),
        taints: spec.taints.unwrap_or_default(),
        resource_version: node.metadata.resource_version,
    }
}

pub async fn csrs(provider: &Bootstrap, seen: &Observed, trigger: &Trigger) -> Result<Option<CsrRead>> {
    let joining = seen.host_awaiting_csrs().filter(|host| host.is_written()).map(|host| (host.name(), CSRS_MAX_AGE));
    let node = joining.or(seen.node_that_may_need_renewal().map(|node| (node, RENEWAL_MAX_AGE)));
    let (Some((node, max_age)), Some(machine)) = (node, &seen.machine) else { return Ok(None) };
    let Some(access) = access(provider, seen, &machine.spec.cluster_name, trigger).await? else { return Ok(None) };
    let key = NodeKey::new(&access, node);
    let ask = || read_csrs(access.clone(), key.node.clone());
    let snapshot = match joining {
        Some(_) => provider.csr_snapshots.get(key.clone(), Some(max_age), trigger, ask),
        None => provider.csr_snapshots.poll(key.clone(), max_age, trigger, ask),
    };
    Ok(Some(CsrRead { key, access, snapshot }))
}

/// The Node is read last, so that its absence is no older than any CSR.
async fn read_csrs(access: WorkloadAccess, node: String) -> Result<Arc<CsrSnapshot>> {
    let cluster = access.connect().await?;
    let requests = cluster.signing_requests().await?;
    Ok(Arc::new(CsrSnapshot { requests, node: cluster.get(&node).await?, seen_at: Timestamp::now() }))
}

/// In PEM.
pub async fn machine_config_ca(
    provider: &Bootstrap,
    seen: &Observed,
    cluster: &str,
    trigger: &Trigger,
) -> Result<Option<Result<String>>> {
    let Some(access) = access(provider, seen, cluster, trigger).await? else { return Ok(None) };
    Ok(provider.machine_config_cas.get(access.key(), Some(CA_MAX_AGE), trigger, || read_machine_config_ca(access)))
}

async fn read_machine_config_ca(access: WorkloadAccess) -> Result<String> {
    let cluster = access.connect().await?;
    for (namespace, name, key) in MACHINE_CONFIG_CAS {
        let map: Option<ConfigMap> = cluster.find(&ApiResource::erase::<ConfigMap>(&()), namespace, name).await?;
        if let Some(pem) = map.and_then(|map| map.data?.remove(key)) {
            let damaged =
                |cause| Error::new(format!("key {key} of the cluster's ConfigMap {namespace}/{name} {cause}"));
            return text::certificates(&pem).map_err(damaged);
        }
    }
    Err(Error::new("the cluster has neither the ConfigMap machine-config-server-ca nor root-ca"))
}
