//! A Node whose certificate ran out while its site was off. Its kubelet asks for a new one as a joining host's does,
//! and nothing in OpenShift approves that.

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::SignedDuration;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::condition::KUBELET_CERTIFICATE_VALID;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;

use super::created;
use super::rules::{self, JoiningNode, Purpose};
use crate::CsrSnapshot;
use crate::Step;
use crate::observed::Observed;
use crate::plan::step::CsrAction;

/// On each request that we approve.
pub const REASON: &str = "KubeletCertificateRenewal";
/// A kubelet whose serving certificate is still good asks for none.
const SERVING_REQUEST_FOLLOWS: SignedDuration = SignedDuration::from_mins(10);

/// The condition is there only while something is wrong, or under way.
pub fn plan(seen: &Observed) -> (Option<Step>, Option<Condition>) {
    let Some(machine) = seen.machine.as_ref().filter(|_| seen.node_that_may_need_renewal().is_some()) else {
        return (None, None);
    };
    let Some(Ok(snapshot)) = seen.csrs.as_ref().and_then(|read| read.snapshot.as_ref()) else {
        return (None, seen.config.condition(KUBELET_CERTIFICATE_VALID).cloned());
    };
    let day2 = seen.control_plane.as_ref().and_then(|control_plane| control_plane.spec.day2.as_ref());
    let (action, wait) =
        next_action(machine, snapshot, day2.and_then(|it| it.renew_kubelet_certificates) == Some(true));
    (action.map(Step::Csr), wait.map(|wait| wait.to_condition(KUBELET_CERTIFICATE_VALID)))
}

fn answers(request: &CertificateSigningRequest) -> impl Iterator<Item = (&str, Option<&str>)> {
    let conditions = request.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.map(|answer| (answer.type_.as_str(), answer.reason.as_deref()))
}

pub(super) fn next_action(
    machine: &Machine,
    snapshot: &CsrSnapshot,
    is_allowed: bool,
) -> (Option<CsrAction>, Option<Wait>) {
    let is_own = |node: &&k8s_openapi::api::core::v1::Node| {
        machine.spec.provider_id.is_some()
            && node.spec.as_ref().is_some_and(|spec| spec.provider_id == machine.spec.provider_id)
    };
    let Some(node) = snapshot.node.as_ref().filter(is_own) else { return (None, None) };
    let (name, status) = (node.name(), node.status.clone().unwrap_or_default());
    let is_ready = status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
    let addresses = Vec::from_iter(status.addresses.iter().flatten().filter_map(|it| it.address.parse().ok()));
    let known = JoiningNode {
        name,
        addresses: &addresses,
        since: created(&node.metadata).unwrap_or(Timestamp::MAX),
        client_refusal: None,
    };
    let valid = |purpose| {
        let mut all =
            Vec::from_iter(snapshot.requests.iter().filter(|it| rules::check(it, &known) == Some(Ok(purpose))));
        all.sort_by_key(|request| std::cmp::Reverse(created(&request.metadata)));
        all
    };
    let renew = |request: &CertificateSigningRequest| CsrAction::Renew(Box::new(request.clone()));

    // A kubelet repeats its request every quarter of an hour, and waits only for the newest.
    let Some(client) = valid(Purpose::Client).into_iter().next() else { return (None, None) };
    let answer = answers(client).next();
    if answer.is_none() && !is_ready {
        let advice = match is_allowed {
            true => format!("Approving CSR {}", client.name()),
            false => format!(
                "Approve CSR {} in the cluster, or set spec.day2.renewKubeletCertificates on the control plane",
                client.name()
            ),
        };
        let message = format!(
            "Node {name} is not ready, and its kubelet asks for a new certificate, as after its site was off. {advice}"
        );
        return (is_allowed.then(|| renew(client)), Some(Wait::new(Reason::KubeletCertificateExpired, message)));
    }
    let Some(asked) = created(&client.metadata).filter(|_| is_allowed && answer == Some(("Approved", Some(REASON))))
    else {
        return (None, None);
    };
    let renewing = Wait::new(
        Reason::WaitingForCertificateRequest,
        format!("Node {name} has a new client certificate, and may ask for a serving one"),
    );
    match valid(Purpose::Serving).into_iter().find(|request| created(&request.metadata) >= Some(asked)) {
        Some(serving) if answers(serving).next().is_none() => (Some(renew(serving)), Some(renewing)),
        Some(_) => (None, None),
        None => (
            None,
            (snapshot.seen_at.duration_since(approved_at(client).unwrap_or(asked)) < SERVING_REQUEST_FOLLOWS)
                .then_some(renewing),
        ),
    }
}

fn approved_at(request: &CertificateSigningRequest) -> Option<Timestamp> {
    Some(request.status.as_ref()?.conditions.as_ref()?.first()?.last_update_time.as_ref()?.0)
}
