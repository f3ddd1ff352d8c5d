//! Carries out the planner's steps.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Node;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_runtime::{Error, Result};
use serde_json::json;

use crate::Bootstrap;
use crate::observe::workload::node_snapshot;
use crate::observed::Observed;
use crate::plan::step::{CsrAction, Step};

pub async fn apply(provider: &Bootstrap, seen: &Observed, step: &Step) -> Result<()> {
    let calls_cluster = matches!(step, Step::Csr(_) | Step::RemoveUnlinkedNode(_) | Step::LinkNode { .. });
    let cluster = seen.machine.as_ref().filter(|_| calls_cluster).map(|it| (it.namespace(), &it.spec.cluster_name));
    let _permit = cluster
        .map(|(namespace, name)| provider.limiter.take(format!("the cluster {namespace}/{name}")))
        .transpose()?;
    match step {
        Step::Config(write) => provider.configs.write(write).await,
        Step::Machine(write) => provider.machines.write(write).await,
        Step::Secret(write) => provider.secrets.write(write).await,
        Step::Metal3Machine(resource, write) => provider.hub.lazy_cache_at(resource).write(write).await,
        Step::AddMetal3Condition { resource, machine, list, condition } => {
            provider.hub.lazy_cache_at(resource).add_condition(&**machine, list, condition).await
        }
        Step::BareMetalHost(write) => provider.bare_metal_hosts.write(write).await,
        Step::NmStateConfig(write) => provider.sites.addresses(&provider.hub).write(write).await,
        Step::Installer(change) => provider.installer.change(&seen.config, seen.control_plane.as_ref(), change).await,
        Step::Csr(action) => apply_csr_action(provider, seen, action).await,
        Step::ConfirmDiscovering { control_plane } => {
            let live = provider.control_planes.get_live(seen.config.namespace(), control_plane).await?;
            match live.and_then(|live| Some((InstallRecord::of(&live).ok()??, live))) {
                Some((record, live)) if record.phase == Phase::Discovering && record.has_checked_site(&live) => Ok(()),
                _ => Err(Error::stale(format!("the install of {control_plane} has moved on"))),
            }
        }
        Step::RemoveUnlinkedNode(name) => {
            if let Err(error) = remove_unlinked_node(seen, name).await {
                tracing::warn!("Node {name} may be left behind: {error}");
            }
            Ok(())
        }
        Step::LinkNode { labels, provider_id, taints } => {
            let read = seen.node().ok_or_else(|| Error::stale("no Node was seen"))?;
            let (mut metadata, mut spec) = (BTreeMap::from([("labels", json!(labels))]), BTreeMap::new());
            spec.extend(provider_id.as_ref().map(|id| ("providerID", json!(id))));
            if let Some((taints, version)) = taints {
                spec.insert("taints", json!(taints));
                metadata.insert("resourceVersion", json!(version));
            }
            let patch = json!({"metadata": metadata, "spec": spec});
            let patched = read.access.connect().await?.merge::<Node>(&read.key.node, &patch).await;
            match patched {
                Ok(node) => provider.nodes.replace(&read.key, Ok(node_snapshot(node))),
                Err(error) => {
                    provider.nodes.forget(&read.key);
                    return Err(error);
                }
            }
            Ok(())
        }
    }
}

async fn remove_unlinked_node(seen: &Observed, name: &str) -> Result<()> {
    let cluster = seen.access.as_ref().ok_or_else(|| Error::stale("there is no kubeconfig"))?.connect().await?;
    match cluster.get::<Node>(name).await?.filter(|node| node.annotation(keys::NODE_MACHINE).is_none()) {
        Some(node) => cluster.delete(&node).await,
        None => Ok(()),
    }
}

async fn apply_csr_action(provider: &Bootstrap, seen: &Observed, action: &CsrAction) -> Result<()> {
    let read = seen.csrs.as_ref().ok_or_else(|| Error::stale("the cluster has not been read"))?;
    let cluster = read.access.connect().await?;
    match action {
        CsrAction::Approve(request) => {
            cluster
                .approve(request, "MachineJoining", &format!("the host of config {} is joining", seen.config.name()))
                .await?;
        }
        CsrAction::Renew(request) => {
            cluster.approve(request, crate::plan::RENEWAL_REASON, "spec.day2.renewKubeletCertificates is set").await?;
        }
        CsrAction::Label(labels) => {
            cluster.merge::<Node>(&read.key.node, &json!({"metadata": {"labels": labels}})).await?;
        }
    }
    provider.csr_snapshots.forget(&read.key);
    provider.nodes.forget(&read.key);
    Ok(())
}
