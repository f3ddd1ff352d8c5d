//! Takes a snapshot of a workload cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Resource;
use kube::api::{ApiResource, DynamicObject};
use openshift_agent_api::check::host;
use openshift_agent_api::foreign;
use openshift_agent_api::foreign::kubernetes::{Node, Pod};
use openshift_agent_api::foreign::openshift::MachineConfig;
use openshift_agent_api::foreign::openshift::PULL_SECRET;
use openshift_agent_api::foreign::openshift::{MachineConfigPool, OwnMachine};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::role::NodeRole;
use openshift_agent_runtime::workload::{CONTROL_PLANE_NODES, Workload};
use openshift_agent_runtime::{Error, Result};

use crate::etcdctl;
use crate::observed::etcd::EtcdSnapshot;
use crate::observed::mirror_objects;
use crate::observed::workload::ClusterCredentials;
use crate::observed::workload::LinkedNode;
use crate::observed::workload::components_of;
use crate::observed::workload::{COMPONENTS, Etcdctl, NodeState, PodState, SIGNATURES, Scope, WorkloadSnapshot};

pub fn kind<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

pub async fn snapshot(
    kubeconfig: Arc<Secret>,
    cluster_id: String,
    scope: Scope,
    known_nodes: BTreeSet<String>,
    machines: BTreeSet<String>,
) -> Result<Arc<WorkloadSnapshot>> {
    // After a restart a whole fleet's reads wait for their turn. This keeps each one small until then.
    Box::pin(async {
        let cluster = Workload::connect(&kubeconfig, &cluster_id).await?;
        let mut snapshot = read(&cluster, scope).await?;
        if scope.health {
            let nodes = cluster.node_names().await?;
            let has_lost_its_machine =
                |node: &str| nodes.get(node).and_then(Option::as_ref).is_some_and(|it| !machines.contains(it));
            snapshot.unknown_nodes = nodes.keys().filter(|node| !known_nodes.contains(*node)).cloned().collect();
            if nodes.keys().any(|node| has_lost_its_machine(node)) {
                let running = cluster
                    .nodes()
                    .await?
                    .into_iter()
                    .filter(|node| has_lost_its_machine(node.name()) && foreign::kubernetes::is_ready(node));
                let linked =
                    |node: Node| LinkedNode { name: node.name().to_owned(), provider_id: node.spec.provider_id };
                snapshot.nodes_of_lost_machines = running.map(linked).collect();
            }
        }
        Ok(Arc::new(snapshot))
    })
    .await
}

pub async fn read(cluster: &Workload, scope: Scope) -> Result<WorkloadSnapshot> {
    let reported = cluster.kubernetes_version().await?;
    // A release names its Kubernetes version without the build, which OKD writes as a pre-release.
    let kubernetes_version = reported.chars().take_while(|c| !matches!(c, '+' | '-')).take(64).collect();
    let mut snapshot = WorkloadSnapshot {
        taken_at: k8s_openapi::jiff::Timestamp::now(),
        version: cluster.version.clone(),
        kubernetes_version,
        ..Default::default()
    };
    if scope.health {
        read_health(cluster, &mut snapshot).await?;
    }
    if scope.credentials {
        snapshot.credentials = Some(credentials(cluster, &snapshot).await?);
    }
    if scope.signatures {
        snapshot.signatures = cluster.find(&kind::<ConfigMap>(), SIGNATURES.0, SIGNATURES.1).await?.map(Arc::new);
    }
    for object in mirror_objects::ALL.into_iter().filter(|_| scope.mirrors) {
        let found = cluster.find(&object.resource(), object.namespace, object.name).await?;
        snapshot.mirror_objects.push((object, found.map(Arc::new)));
    }
    for object in mirror_objects::SETS.into_iter().filter(|_| scope.mirrors) {
        let sets: Vec<DynamicObject> = cluster.list(&object.resource(), "", "").await?;
        let others = sets.iter().filter(|set| set.name() != object.name);
        // As one file, so that the limit is on their sum.
        let file: Vec<_> = others.map(|set| set.data.to_string()).collect();
        snapshot.other_mirrors.add_manifests(&file.join("\n---\n")).map_err(Error::new)?;
    }
    if scope.etcdctl == Etcdctl::Always || (scope.etcdctl == Etcdctl::OnTrouble && snapshot.shows_trouble()) {
        snapshot.etcd = Some(etcd(cluster, &snapshot).await);
    }
    Ok(snapshot)
}

async fn credentials(cluster: &Workload, snapshot: &WorkloadSnapshot) -> Result<ClusterCredentials> {
    let pull_secret = cluster.find(&kind::<Secret>(), PULL_SECRET.0, PULL_SECRET.1).await?.map(Arc::new);
    let mut ssh_configs = Vec::new();
    // A custom pool takes the MachineConfigs of the role worker.
    for role in
        snapshot.pools.iter().filter(|pool| !pool.is_for_workers() || pool.name() == "worker").map(|pool| pool.name())
    {
        ssh_configs.push((role.to_owned(), cluster.get(&MachineConfig::name_for_ssh(role)).await?.map(Arc::new)));
    }
    Ok(ClusterCredentials { pull_secret, ssh_configs })
}

async fn read_health(cluster: &Workload, snapshot: &mut WorkloadSnapshot) -> Result<()> {
    let nodes = cluster.list(&kind::<core::Node>(), "", CONTROL_PLANE_NODES).await?;
    snapshot.nodes = nodes.iter().map(|node| node_state(node, NodeRole::Master)).collect();
    // `collect` would keep the list's much larger allocation, for every cluster of a fleet.
    snapshot.pools.extend(cluster.list(&kind::<MachineConfigPool>(), "", "").await?.into_iter().map(Arc::new));
    // Only a cluster that was installed with an arbiter has that pool.
    let arbiter = NodeRole::Arbiter.as_str();
    if snapshot.pools.iter().any(|pool| pool.name() == arbiter) {
        let nodes = cluster.list(&kind::<core::Node>(), "", &host::role_label(arbiter)).await?;
        let arbiters = nodes.iter().filter(|node: &&Node| node.label(CONTROL_PLANE_NODES).is_none());
        snapshot.nodes.extend(arbiters.map(|node| node_state(node, NodeRole::Arbiter)));
    }
    snapshot.etcd_operator = cluster.get("cluster").await?;
    for component in COMPONENTS {
        for pod in cluster.list::<Pod>(&kind::<core::Pod>(), component.namespace, component.selector).await? {
            let Some(node) = pod.name().strip_prefix(component.prefix).map(str::to_owned) else { continue };
            let status = pod.status.unwrap_or_default();
            let is_ready = foreign::is_true(&status.conditions, "Ready");
            for own in snapshot.nodes.iter_mut().filter(|own| is_ready && own.name == node) {
                own.lacks.retain(|lacking| *lacking != component);
            }
            snapshot.pods.push(PodState { component, node, is_pending: status.phase == "Pending", is_ready });
        }
    }
    Ok(())
}

fn node_state(node: &Node, role: NodeRole) -> NodeState {
    let status = node.status.clone().unwrap_or_default();
    let ready = foreign::condition(&status.conditions, "Ready").filter(|ready| ready.is_true());
    let config = |key| node.annotation(&format!("machineconfiguration.openshift.io/{key}"));
    NodeState {
        name: node.name().to_owned(),
        provider_id: node.spec.provider_id.clone(),
        addresses: status.addresses.iter().filter_map(|it| it.address.parse().ok()).collect(),
        ready_since: ready.map(|ready| ready.since().unwrap_or_default()),
        is_updating: config("state") == Some("Working") || config("currentConfig") != config("desiredConfig"),
        is_arbiter: role == NodeRole::Arbiter,
        lacks: components_of(role).into(),
    }
}

async fn etcd(cluster: &Workload, snapshot: &WorkloadSnapshot) -> Result<EtcdSnapshot> {
    let role = "machine.openshift.io/cluster-api-machine-role=master";
    let own: Vec<OwnMachine> = cluster.list(&kind::<OwnMachine>(), "openshift-machine-api", role).await?;
    let mut phases = own.iter().filter_map(|machine| machine.status.as_ref()?.phase.as_deref());
    let has_machine_api = phases.any(|phase| phase == "Running");
    Ok(EtcdSnapshot {
        cluster_id: snapshot.version.spec.cluster_id.clone(),
        members: etcdctl::members(cluster, &snapshot.nodes).await?,
        nodes: snapshot.nodes.clone(),
        has_converged: snapshot.etcd_operator.as_ref().is_some_and(|operator| operator.is_settled()),
        is_upgrading: snapshot.is_upgrading(),
        is_reconfiguring: snapshot.is_reconfiguring(),
        has_machine_api,
        pool: snapshot.pool_pause(),
    })
}
