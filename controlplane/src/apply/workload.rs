//! Carries out the planner's changes in a workload cluster.

use k8s_openapi::api::core::v1::{ConfigMap, Node, Secret};
use openshift_agent_api::foreign::openshift::{ClusterVersion, MachineConfigPool, Update};
use openshift_agent_runtime::workload::{CLUSTER_VERSION, Workload};
use openshift_agent_runtime::{Error, Result};
use serde_json::json;

use crate::observe::workload::{kind, read};
use crate::observed::Observed;
use crate::observed::workload::{ETCD, Etcdctl, Scope, WorkloadSnapshot};
use crate::plan::step::WorkloadChange;
use crate::{ControlPlanes, etcdctl};

pub async fn apply(provider: &ControlPlanes, seen: &Observed, change: &WorkloadChange) -> Result<()> {
    let (Some(kubeconfig), Some(snapshot), Some(key)) =
        (seen.published_kubeconfig(), seen.snapshot(), &seen.snapshot_key)
    else {
        return Err(Error::stale("the cluster has not been read"));
    };
    let outcome = match Workload::connect(kubeconfig, &key.cluster_id).await {
        Ok(cluster) => carry_out(&cluster, snapshot, change).await,
        Err(error) => Err(error),
    };
    // A call that failed may have had its effect all the same.
    if outcome.is_err() || !matches!(change, WorkloadChange::Confirm(_)) {
        provider.snapshots.forget(key);
    }
    outcome
}

async fn carry_out(cluster: &Workload, seen: &WorkloadSnapshot, change: &WorkloadChange) -> Result<()> {
    match change {
        WorkloadChange::Confirm(expected) => {
            let scope = Scope { health: true, etcdctl: Etcdctl::Always, ..Default::default() };
            match read(cluster, scope).await?.etcd.transpose()?.as_ref() == Some(expected) {
                true => Ok(()),
                false => Err(Error::stale("the control plane's health changed just before a step")),
            }
        }
        WorkloadChange::RemoveMember { id, node } => {
            let others: Vec<_> =
                seen.nodes.iter().filter(|other| Some(&other.name) != node.as_ref()).cloned().collect();
            etcdctl::remove(cluster, &others, *id).await
        }
        WorkloadChange::RemoveNode(name) => cluster.remove(&kind::<Node>(), "", name).await,
        WorkloadChange::RemoveEtcdSecrets { node } => {
            for purpose in ["peer", "serving", "serving-metrics"] {
                cluster.remove(&kind::<Secret>(), ETCD.namespace, &format!("etcd-{purpose}-{node}")).await?;
            }
            Ok(())
        }
        WorkloadChange::RequestUpgrade(update) => {
            // A field that is left out keeps its old value, and the Go provider leaves `force` on.
            let update = update.as_ref().map(|Update { version, image, force }| {
                json!({"version": version, "image": image, "architecture": "", "force": force})
            });
            // Someone may have asked the cluster for another update since it was read.
            let metadata = json!({"resourceVersion": seen.version.metadata.resource_version});
            let patch = json!({"metadata": metadata, "spec": {"desiredUpdate": update}});
            cluster.merge::<ClusterVersion>(CLUSTER_VERSION, &patch).await
        }
        WorkloadChange::Pool(write) => cluster.write(&kind::<MachineConfigPool>(), write).await,
        WorkloadChange::Object(resource, write) => cluster.write(resource, write).await,
        WorkloadChange::ConfigMap(write) => cluster.write(&kind::<ConfigMap>(), write).await,
    }
}
