//! Carries out the planner's changes in a workload cluster.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Node, Secret};
use openshift_agent_api::foreign::openshift::MachineConfig;
use openshift_agent_api::foreign::openshift::{ClusterVersion, MachineConfigPool, Update};
use openshift_agent_api::stored::owner_mark::OwnerMark;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_runtime::workload::{CLUSTER_VERSION, Workload};
use openshift_agent_runtime::{Error, Result};
use serde_json::json;

use crate::observe::workload::{kind, read};
use crate::observed::Observed;
use crate::observed::workload::{ETCD, Etcdctl, Scope, WorkloadSnapshot};
use crate::plan::step::WorkloadChange;
use crate::{ControlPlanes, etcdctl};

pub async fn apply(provider: &ControlPlanes, seen: &Observed, change: &WorkloadChange) -> Result<()> {
    let (Some(snapshot), Some(key)) = (seen.snapshot(), &seen.snapshot_key) else {
        return Err(Error::stale("the cluster has not been read"));
    };
    let outcome = async { carry_out(&connect(seen).await?, snapshot, change).await }.await;
    match &outcome {
        Ok(SnapshotAfter::Same) => {}
        Ok(SnapshotAfter::With(version)) => provider.snapshots.amend(key, |stored| {
            let is_the_same = std::ptr::eq(&**stored, snapshot);
            is_the_same
                .then(|| Arc::new(WorkloadSnapshot { version: ClusterVersion::clone(version), ..snapshot.clone() }))
        }),
        // A call that failed may have had its effect all the same.
        Ok(SnapshotAfter::Outdated) | Err(_) => provider.snapshots.forget(key),
    }
    outcome.map(drop)
}

/// What a change leaves of the snapshot. A new one takes ten requests.
enum SnapshotAfter {
    Same,
    With(Box<ClusterVersion>),
    Outdated,
}

async fn connect(seen: &Observed) -> Result<Workload> {
    let record = InstallRecord::of(&seen.control_plane).map_err(Error::new)?;
    let (Some(record), Some(kubeconfig)) = (record, seen.published_kubeconfig()) else {
        return Err(Error::stale("there is no kubeconfig"));
    };
    Workload::connect_as_owner(kubeconfig, record.cluster_id().unwrap_or_default(), record.owner_token.as_deref()).await
}

pub async fn remove_owner_mark(seen: &Observed) -> Result<()> {
    mark_owner(&connect(seen).await?, None).await.map(drop)
}

async fn mark_owner(cluster: &Workload, mark: Option<&OwnerMark>) -> Result<ClusterVersion> {
    cluster.merge::<ClusterVersion>(CLUSTER_VERSION, &OwnerMark::patch(mark, &cluster.version)).await
}

async fn carry_out(cluster: &Workload, seen: &WorkloadSnapshot, change: &WorkloadChange) -> Result<SnapshotAfter> {
    match change {
        WorkloadChange::Confirm(expected) => {
            let scope = Scope { health: true, etcdctl: Etcdctl::Always, ..Default::default() };
            match read(cluster, scope).await?.etcd.transpose()?.as_ref() == Some(expected) {
                true => return Ok(SnapshotAfter::Same),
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
            cluster.merge::<ClusterVersion>(CLUSTER_VERSION, &patch).await.map(drop)
        }
        WorkloadChange::MarkOwner(mark) => {
            let marked = mark_owner(cluster, Some(mark)).await?;
            // The rest of the snapshot belongs to the ClusterVersion that was read with it.
            if cluster.version.metadata.resource_version == seen.version.metadata.resource_version {
                return Ok(SnapshotAfter::With(Box::new(marked)));
            }
            Ok(())
        }
        WorkloadChange::Secret(write) => cluster.write(&kind::<Secret>(), write).await,
        WorkloadChange::MachineConfig(write) => cluster.write(&kind::<MachineConfig>(), write).await,
        WorkloadChange::Pool(write) => cluster.write(&kind::<MachineConfigPool>(), write).await,
        WorkloadChange::Object(resource, write) => cluster.write(resource, write).await,
        WorkloadChange::ConfigMap(write) => cluster.write(&kind::<ConfigMap>(), write).await,
    }?;
    Ok(SnapshotAfter::Outdated)
}
