//! Lets a day-2 host into its cluster: approves its kubelet's two CSRs, and labels its Node.

pub mod renewal;
mod rules;
#[cfg(test)]
mod tests;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use openshift_agent_api::config::condition::CERTIFICATES_APPROVED;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_installer::host::Host;
use openshift_agent_runtime::conditions::{self, Wait};

use crate::observed::Observed;
use crate::observed::workload::CsrSnapshot;
use crate::plan::step::{CsrAction, Step};
use rules::{JoiningNode, Purpose};

/// Kubernetes deletes an approved request after this long, so an older Node may have had one that we never saw.
const APPROVED_ARE_KEPT: SignedDuration = SignedDuration::from_hours(1);

fn created(metadata: &ObjectMeta) -> Option<Timestamp> {
    metadata.creation_timestamp.as_ref().map(|time| time.0)
}

/// Only a day-2 host has the condition.
pub fn plan(seen: &Observed) -> (Option<Step>, Option<Condition>) {
    let (Some(host), Some(machine)) = (seen.host_awaiting_csrs(), &seen.machine) else {
        return (None, seen.config.condition(CERTIFICATES_APPROVED).filter(|it| conditions::is_true(it)).cloned());
    };
    let (action, outcome) = match seen.csrs.as_ref().and_then(|read| read.snapshot.as_ref()) {
        Some(Ok(snapshot)) => next_action(host, machine, snapshot),
        Some(Err(error)) => (None, Err(Wait::new(Reason::ConnectionDown, error.to_string()))),
        None => {
            let message = format!("waiting for the kubelet of {}", host.title());
            (None, Err(Wait::new(Reason::WaitingForCertificateRequest, message)))
        }
    };
    (action.map(Step::Csr), Some(conditions::from_wait(CERTIFICATES_APPROVED, outcome.err().as_ref())))
}

/// One action at a time, each from a fresh snapshot.
fn next_action(host: &Host, machine: &Machine, snapshot: &CsrSnapshot) -> (Option<CsrAction>, Result<(), Wait>) {
    let (name, since) = (host.name().to_lowercase(), created(&machine.metadata).unwrap_or(Timestamp::MAX));
    let joining = JoiningNode {
        name: &name,
        addresses: &host.addresses,
        since,
        client_refusal: snapshot.node.as_ref().map(|_| "a Node of that name exists"),
    };
    let (mut refusal, mut is_served, mut is_let_in) = (String::new(), false, false);
    for request in &snapshot.requests {
        let answers = request.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let answers: Vec<_> = answers.map(|answer| answer.type_.as_str()).collect();
        match (rules::check(request, &joining), answers.as_slice()) {
            (Some(Ok(_)), []) => {
                let approving =
                    Wait::new(Reason::WaitingForCertificateRequest, format!("approving CSR {}", request.name()));
                return (Some(CsrAction::Approve(Box::new(request.clone()))), Err(approving));
            }
            (Some(Ok(Purpose::Serving)), ["Approved"]) => is_served = true,
            (Some(Ok(Purpose::Client)), ["Approved"]) => is_let_in = true,
            (Some(Err(rule)), []) => refusal = format!(". Request {} stays pending: {rule}", request.name()),
            _ => {}
        }
    }
    let waiting = |what: &str| {
        Err(Wait::new(Reason::WaitingForCertificateRequest, format!("waiting for {} to {what}{refusal}", host.title())))
    };
    let Some(node) = &snapshot.node else {
        return (None, waiting(if is_let_in { "register its Node" } else { "ask for its client certificate" }));
    };
    // An earlier Node of this name is another host's, unless a move or a restore has made the Machine anew.
    let Some(born) = created(&node.metadata).filter(|born| *born >= since || machine.node_name() == Some(&name)) else {
        return (None, waiting(&format!("join, but an older Node {name} is in its way")));
    };
    let mut labels = host.assignment.as_ref().map(|it| it.node_labels.clone()).unwrap_or_default();
    labels.retain(|key, _| node.label(key).is_none());
    if !labels.is_empty() {
        return (
            Some(CsrAction::Label(labels)),
            Err(Wait::new(Reason::WaitingForCertificateRequest, format!("labelling Node {name}"))),
        );
    }
    let is_over = is_served || snapshot.seen_at.duration_since(born) > APPROVED_ARE_KEPT;
    (None, if is_over { Ok(()) } else { waiting("ask for its serving certificate") })
}
