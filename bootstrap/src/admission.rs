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
use openshift_agent_runtime::{Error, Result, Waker, conditions};
use serde_json::json;

use crate::Bootstrap;
use crate::observe::{NodeQuestion, Observed};
use crate::plan::certificates::Action;
use crate::workload::Access;

const MAX_AGE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Sighting {
    question: NodeQuestion,
    access: Access,
    pub door: Option<Result<Arc<Door>>>,
}

/// Who is asking to be let in, and who is inside.
#[derive(Default)]
pub struct Door {
    pub requests: Vec<CertificateSigningRequest>,
    pub node: Option<Node>,
    pub seen_at: Timestamp,
}

/// The second request comes after the Node, so the Machine can be linked first. Its condition bridges that gap.
pub fn is_under_way(config: &OpenshiftAssistedConfig, machine: &Machine) -> bool {
    let approved = config.condition(CERTIFICATES_APPROVED).map(conditions::holds);
    !machine.is_deleting() && !config.is_deleting() && approved.map_or(!machine.has_joined(), |approved| !approved)
}

/// The approved host that is on its way into a running cluster.
pub fn candidate(seen: &Observed) -> Option<&Host> {
    seen.machine.as_ref().filter(|machine| !seen.paused && is_under_way(&seen.config, machine))?;
    seen.hosts().iter().find(|host| host.joins_later && host.assignment.is_some() && !host.going)
}

pub async fn observe(provider: &Bootstrap, seen: &Observed, waker: &Waker) -> Result<Option<Sighting>> {
    let (Some(host), Some(machine)) = (candidate(seen).filter(|host| host.is_written()), &seen.machine) else {
        return Ok(None);
    };
    let Some(access) = Access::find(provider, seen, &machine.spec.cluster_name, waker).await? else { return Ok(None) };
    let question = NodeQuestion::new(&access, host.name());
    let ask = || look(access.clone(), question.node.clone());
    let door = provider.doors.get(question.clone(), Some(MAX_AGE), waker, ask);
    Ok(Some(Sighting { question, access, door }))
}

/// The Node is read last, so that its absence is no older than any request.
async fn look(access: Access, node: String) -> Result<Arc<Door>> {
    let cluster = access.connect().await?;
    let requests = cluster.signing_requests().await?;
    Ok(Arc::new(Door { requests, node: cluster.get(&node).await?, seen_at: Timestamp::now() }))
}

pub async fn apply(provider: &Bootstrap, seen: &Observed, action: &Action) -> Result<()> {
    let sighting = seen.admission.as_ref().ok_or_else(|| Error::stale("the cluster was not looked at"))?;
    let cluster = sighting.access.connect().await?;
    match action {
        Action::Approve(request) => {
            cluster.approve(request, &format!("the host of config {} is joining", seen.config.name())).await?;
        }
        Action::Label(labels) => {
            cluster.merge::<Node>(&sighting.question.node, &json!({"metadata": {"labels": labels}})).await?;
        }
    }
    provider.doors.forget(&sighting.question);
    provider.nodes.forget(&sighting.question);
    Ok(())
}
