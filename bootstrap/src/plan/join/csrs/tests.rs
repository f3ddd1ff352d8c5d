//! Each rule's refusal, starting from requests that are approved.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use openshift_agent_installer::host::Assignment;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair, KeyUsagePurpose, SanType};
use serde_json::{Value, json};

use super::*;

const MACHINE_MADE: &str = "2026-01-01T10:00:00Z";
const EARLIER: &str = "2026-01-01T09:59:59Z";
const LATER: &str = "2026-01-01T10:20:00Z";

#[derive(Clone)]
struct Draft {
    object: Value,
    content: CertificateParams,
    is_forged: bool,
}

fn draft(signer: &str, user: &str, groups: &[&str], usage: &str, names: &[&str]) -> Draft {
    let mut content = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
    content.distinguished_name = DistinguishedName::new();
    content.distinguished_name.push(DnType::OrganizationName, "system:nodes");
    content.distinguished_name.push(DnType::CommonName, "system:node:w1");
    let spec = json!({
        "signerName": format!("kubernetes.io/{signer}"), "username": user, "usages": ["digital signature", usage],
        "groups": ([groups, &["system:authenticated"]].concat()),
    });
    let object = json!({"metadata": {"name": "csr-1", "creationTimestamp": LATER}, "spec": spec});
    Draft { object, content, is_forged: false }
}

fn client() -> Draft {
    let groups = ["system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator"];
    let user = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
    draft("kube-apiserver-client-kubelet", user, &groups, "client auth", &[])
}

fn serving() -> Draft {
    draft("kubelet-serving", "system:node:w1", &["system:nodes"], "server auth", &["w1", "192.0.2.7", "2001:db8::7"])
}

impl Draft {
    fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    fn spec(self, field: &str, value: Value) -> Self {
        self.with(|it| it.object["spec"][field] = value)
    }

    fn subject(self, part: DnType, value: &str) -> Self {
        self.with(|it| it.content.distinguished_name.push(part, value))
    }

    fn also_for(self, name: SanType) -> Self {
        self.with(|it| it.content.subject_alt_names.push(name))
    }

    fn answered(self, answer: &str) -> Self {
        self.with(|it| it.object["status"] = json!({"conditions": [{"type": answer, "status": "True"}]}))
    }

    fn file(mut self) -> CertificateSigningRequest {
        let mut der = self.content.serialize_request(&KeyPair::generate().unwrap()).unwrap().der().to_vec();
        *der.last_mut().unwrap() ^= u8::from(self.is_forged);
        let label = "CERTIFICATE REQUEST-----";
        let pem = format!("-----BEGIN {label}\n{}\n-----END {label}\n", BASE64_STANDARD.encode(der));
        self.object["spec"]["request"] = BASE64_STANDARD.encode(pem).into();
        serde_json::from_value(self.object).unwrap()
    }
}

fn node(created: &str, labels: Value) -> Option<Value> {
    Some(json!({"metadata": {"name": "w1", "creationTimestamp": created, "labels": labels}}))
}

fn own_node() -> Option<Value> {
    node(LATER, json!({"rack": "7"}))
}

/// The action, and what is being waited for.
fn decide_at(time: &str, requests: Vec<Draft>, node: Option<Value>) -> (Option<CsrAction>, Option<String>) {
    let host = Host {
        given_name: Some("w1".to_owned()),
        addresses: ["192.0.2.7", "2001:db8::7"].map(|address| address.parse().unwrap()).into(),
        assignment: Some(Assignment { node_labels: [("rack".into(), "7".into())].into(), ..Default::default() }),
        ..Default::default()
    };
    let snapshot = CsrSnapshot {
        requests: requests.into_iter().map(Draft::file).collect(),
        node: node.map(|node| serde_json::from_value(node).unwrap()),
        seen_at: time.parse().unwrap(),
    };
    let machine = json!({"metadata": {"creationTimestamp": MACHINE_MADE}, "spec": {}});
    let (action, outcome) = next_action(&host, &serde_json::from_value(machine).unwrap(), &snapshot);
    (action, outcome.err().map(|wait| wait.message))
}

fn decide(requests: Vec<Draft>, node: Option<Value>) -> (Option<CsrAction>, Option<String>) {
    decide_at(LATER, requests, node)
}

#[track_caller]
fn assert_pending(request: Draft, node: Option<Value>, rule: &str) {
    let (action, message) = decide(vec![request], node);
    assert_eq!(action, None, "{rule}");
    assert!(message.as_ref().unwrap().contains(rule), "{message:?} lacks {rule:?}");
}

#[test]
fn a_kubelets_own_two_requests_are_approved_with_or_without_key_encipherment() {
    for (request, node, usage) in [(client(), None, "client auth"), (serving(), own_node(), "server auth")] {
        let older_style = request.clone().spec("usages", json!(["key encipherment", usage, "digital signature"]));
        for request in [request, older_style] {
            assert!(matches!(decide(vec![request], node.clone()).0, Some(CsrAction::Approve(_))), "{usage}");
        }
    }
}

#[test]
fn either_request_stays_pending_if_it_breaks_a_rule_that_both_share() {
    for (good, node) in [(client(), None), (serving(), own_node())] {
        let plus = |field: &str, extra: &str| {
            good.clone().with(|it| it.object["spec"][field].as_array_mut().unwrap().push(extra.into()))
        };
        for (request, rule) in [
            (good.clone().spec("signerName", json!("kubernetes.io/kube-apiserver-client")), "its signer"),
            (good.clone().spec("username", json!("system:node:w2")), "another user"),
            (plus("groups", "system:masters"), "other groups"),
            (good.clone().spec("groups", json!(["system:authenticated"])), "other groups"),
            (plus("usages", "cert sign"), "other usages"),
            (good.clone().spec("usages", json!(["digital signature"])), "other usages"),
            (good.clone().with(|it| it.is_forged = true), "its signature"),
            (good.clone().subject(DnType::OrganizationName, "system:masters"), "its subject"),
            (good.clone().subject(DnType::OrganizationalUnitName, "x"), "its subject"),
            (good.clone().with(|it| it.object["metadata"]["creationTimestamp"] = EARLIER.into()), "older than"),
            (good.clone().with(|it| it.content.key_usages = vec![KeyUsagePurpose::KeyCertSign]), "an extension"),
        ] {
            assert_pending(request, node.clone(), rule);
        }
    }
}

#[test]
fn a_client_request_stays_pending_with_an_alternative_name_or_for_a_node_that_exists() {
    assert_pending(client().also_for(SanType::DnsName("w1".try_into().unwrap())), None, "has alternative names");
    assert_pending(client(), own_node(), "a Node of that name exists");
    assert_pending(client(), node(EARLIER, json!({})), "an older Node w1 is in its way");
}

#[test]
fn a_serving_request_stays_pending_unless_every_name_is_the_hosts() {
    let claimed = json!({"addresses": [{"type": "InternalIP", "address": "192.0.2.8"}]});
    let node = own_node().map(|node| json!({"metadata": node["metadata"], "status": claimed}));
    for name in [
        SanType::DnsName("api.example.com".try_into().unwrap()),
        SanType::IpAddress("192.0.2.8".parse().unwrap()),
        SanType::Rfc822Name("w1@example.com".try_into().unwrap()),
        SanType::URI("spiffe://w1".try_into().unwrap()),
    ] {
        assert_pending(serving().also_for(name), node.clone(), "is not the host's");
    }
    assert_pending(serving().with(|it| it.content.subject_alt_names.clear()), node, "no alternative name");
}

#[test]
fn a_request_for_another_name_or_one_that_was_answered_is_passed_over() {
    let other = client().subject(DnType::CommonName, "system:node:w2");
    let (action, message) = decide(vec![other, client().answered("Denied")], None);
    assert_eq!(action, None);
    assert!(message.unwrap().ends_with("ask for its client certificate"));
}

#[test]
fn a_repeated_request_is_approved_too() {
    let again = client().with(|it| it.object["metadata"]["name"] = "csr-2".into());
    let (action, _) = decide(vec![client().answered("Approved"), again], None);
    assert!(matches!(action, Some(CsrAction::Approve(request)) if request.name() == "csr-2"));
}

#[test]
fn it_is_over_once_the_node_is_labelled_and_served_or_an_hour_old() {
    let served = || vec![serving().answered("Approved")];
    let labels = [("rack".to_owned(), "7".to_owned())].into();
    assert_eq!(decide(served(), node(LATER, json!({}))).0, Some(CsrAction::Label(labels)));
    assert_eq!(decide(served(), own_node()), (None, None));
    assert!(decide(Vec::new(), own_node()).1.unwrap().contains("serving certificate"));
    assert_eq!(decide_at("2026-01-01T11:20:01Z", Vec::new(), own_node()), (None, None));
}
