//! Carries out the planner's changes in a workload cluster.

use k8s_openapi::api::core::v1::{ConfigMap, Node, Secret};
use kube::api::{ApiResource, DynamicObject};
use openshift_agent_api::foreign::openshift::{ClusterVersion, MachineConfigPool, Update};
use openshift_agent_runtime::workload::{CLUSTER_VERSION, Workload};
use openshift_agent_runtime::write::Write;
use openshift_agent_runtime::{Error, Result};
use serde_json::json;

use crate::etcdctl;
use crate::facts::{ETCD, EtcdSnapshot, WorkloadSnapshot};
use crate::visit::{self, Etcdctl, Scope, kind};

#[derive(Debug, PartialEq)]
pub enum Change {
    /// Changes nothing. It stops the steps after it unless the cluster still looks like this.
    Confirm(EtcdSnapshot),
    RemoveMember {
        id: u64,
        node: Option<String>,
    },
    RemoveNode(String),
    RemoveEtcdSecrets {
        node: String,
    },
    /// Sets the desired update, or withdraws it.
    RequestUpgrade(Option<Update>),
    Pool(Write<MachineConfigPool>),
    ConfigMap(Write<ConfigMap>),
    Object(ApiResource, Write<DynamicObject>),
}

pub async fn carry_out(cluster: &Workload, seen: &WorkloadSnapshot, change: &Change) -> Result<()> {
    match change {
        Change::Confirm(expected) => {
            let scope = Scope { health: true, etcdctl: Etcdctl::Always, ..Default::default() };
            match visit::read(cluster, scope).await?.look.transpose()?.as_ref() == Some(expected) {
                true => Ok(()),
                false => Err(Error::stale("the control plane's health changed just before a step")),
            }
        }
        Change::RemoveMember { id, node } => {
            let others: Vec<_> =
                seen.nodes.iter().filter(|other| Some(&other.name) != node.as_ref()).cloned().collect();
            etcdctl::remove(cluster, &others, *id).await
        }
        Change::RemoveNode(name) => cluster.remove(&kind::<Node>(), "", name).await,
        Change::RemoveEtcdSecrets { node } => {
            for purpose in ["peer", "serving", "serving-metrics"] {
                cluster.remove(&kind::<Secret>(), ETCD.namespace, &format!("etcd-{purpose}-{node}")).await?;
            }
            Ok(())
        }
        Change::RequestUpgrade(update) => {
            // A field that is left out keeps its old value, and the Go provider leaves `force` on.
            let update = update.as_ref().map(|Update { version, image, force }| {
                json!({"version": version, "image": image, "architecture": "", "force": force})
            });
            // Someone may have asked the cluster for another update since it was read.
            let metadata = json!({"resourceVersion": seen.version.metadata.resource_version});
            let patch = json!({"metadata": metadata, "spec": {"desiredUpdate": update}});
            cluster.merge::<ClusterVersion>(CLUSTER_VERSION, &patch).await
        }
        Change::Pool(write) => cluster.write(&kind::<MachineConfigPool>(), write).await,
        Change::Object(resource, write) => cluster.write(resource, write).await,
        Change::ConfigMap(write) => cluster.write(&kind::<ConfigMap>(), write).await,
    }
}
