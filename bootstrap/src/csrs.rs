//! The look at a cluster that a later host is joining: its certificate requests, and the host's Node.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::config::condition::CERTIFICATES_APPROVED;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_installer::host::Host;
use openshift_agent_runtime::{Error, Result, Trigger, conditions};
use serde_json::json;

use crate::Bootstrap;
use crate::observe::{NodeKey, Observed};
use crate::plan::certificates::Action;
use crate::workload::Access;

const MAX_AGE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct CsrRead {
    key: NodeKey,
    access: Access,
    pub snapshot: Option<Result<Arc<CsrSnapshot>>>,
}

/// Who is asking to be let in, and who is inside.
#[derive(Default)]
pub struct CsrSnapshot {
    pub requests: Vec<CertificateSigningRequest>,
    pub node: Option<Node>,
    pub seen_at: Timestamp,
}

/// The second request comes after the Node, so the Machine can be linked first. Its condition bridges that gap.
pub fn is_under_way(config: &OpenshiftAssistedConfig, machine: &Machine) -> bool {
    let approved = config.condition(CERTIFICATES_APPROVED).map(conditions::is_true);
    !machine.is_deleting() && !config.is_deleting() && approved.map_or(!machine.has_joined(), |approved| !approved)
}

/// The approved host that is on its way into a running cluster.
pub fn candidate(seen: &Observed) -> Option<&Host> {
    seen.machine.as_ref().filter(|machine| !seen.paused && is_under_way(&seen.config, machine))?;
    seen.hosts().iter().find(|host| host.is_day2 && host.assignment.is_some() && !host.is_deleting)
}

pub async fn observe(provider: &Bootstrap, seen: &Observed, trigger: &Trigger) -> Result<Option<CsrRead>> {
    let (Some(host), Some(machine)) = (candidate(seen).filter(|host| host.is_written()), &seen.machine) else {
        return Ok(None);
    };
    let Some(access) = Access::find(provider, seen, &machine.spec.cluster_name, trigger).await? else {
        return Ok(None);
    };
    let key = NodeKey::new(&access, host.name());
    let ask = || look(access.clone(), key.node.clone());
    let snapshot = provider.csr_snapshots.get(key.clone(), Some(MAX_AGE), trigger, ask);
    Ok(Some(CsrRead { key, access, snapshot }))
}

/// The Node is read last, so that its absence is no older than any request.
async fn look(access: Access, node: String) -> Result<Arc<CsrSnapshot>> {
    let cluster = access.connect().await?;
    let requests = cluster.signing_requests().await?;
    Ok(Arc::new(CsrSnapshot { requests, node: cluster.get(&node).await?, seen_at: Timestamp::now() }))
}

pub async fn apply(provider: &Bootstrap, seen: &Observed, action: &Action) -> Result<()> {
    let read = seen.csrs.as_ref().ok_or_else(|| Error::stale("the cluster was not looked at"))?;
    let cluster = read.access.connect().await?;
    match action {
        Action::Approve(request) => {
            cluster.approve(request, &format!("the host of config {} is joining", seen.config.name())).await?;
        }
        Action::Label(labels) => {
            cluster.merge::<Node>(&read.key.node, &json!({"metadata": {"labels": labels}})).await?;
        }
    }
    provider.csr_snapshots.forget(&read.key);
    provider.nodes.forget(&read.key);
    Ok(())
}
