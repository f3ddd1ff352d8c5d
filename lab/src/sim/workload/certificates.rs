//! A day-2 host's kubelet: it asks for a client certificate, registers once it has one, and asks for a serving one.

use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use super::Workload;
use crate::{
    json::{Json, base64, merged, random_text, timestamp},
    serve::{Reply, reply},
    sim::{State, hosts::Host, plan::Plan},
};

pub const PATH: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const OPERATOR: &str = "openshift-machine-config-operator";

#[derive(Default, serde::Deserialize, serde::Serialize)]
pub struct Certificates {
    pub requests: Vec<Value>,
    kubelets: Vec<Kubelet>,
    /// Each Node that waits for a new certificate, and the place of its request in the list.
    #[serde(default)]
    pub(super) expired: Vec<(String, usize)>,
}

#[derive(serde::Deserialize, serde::Serialize)]
struct Kubelet {
    node: String,
    host: String,
    boot: usize,
    control_plane: bool,
    /// Its client request's place in the list, until it has registered.
    waits_for: Option<usize>,
    /// The installer approves its requests, as it does through its Kubernetes API.
    is_vouched_for: bool,
}

impl Certificates {
    /// Files a client request for a node, or with `names` a serving one. Returns its place in the list.
    pub fn file(&mut self, node: &str, names: &[&str]) -> anyhow::Result<usize> {
        let user = format!("system:node:{node}");
        let mut content = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        content.distinguished_name = DistinguishedName::new();
        content.distinguished_name.push(DnType::OrganizationName, "system:nodes");
        content.distinguished_name.push(DnType::CommonName, &user);
        let mut spec = match names {
            [] => json!({
                "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
                "username": format!("system:serviceaccount:{OPERATOR}:node-bootstrapper"),
                "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{OPERATOR}"), "system:authenticated"],
                "usages": ["digital signature", "client auth"],
            }),
            _ => json!({
                "signerName": "kubernetes.io/kubelet-serving",
                "username": user,
                "groups": ["system:nodes", "system:authenticated"],
                "usages": ["digital signature", "server auth"],
            }),
        };
        spec["request"] = base64(content.serialize_request(&KeyPair::generate()?)?.pem()?).into();
        let name = format!("csr-{}", random_text(5));
        self.requests.push(json!({
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {"name": name, "resourceVersion": "1", "creationTimestamp": timestamp()},
            "spec": spec,
        }));
        Ok(self.requests.len() - 1)
    }

    fn file_for_kubelet(&mut self, node: &str, names: &[&str], is_vouched_for: bool) -> Option<usize> {
        let place = self.file(node, names).ok()?;
        if is_vouched_for {
            let approved = json!({"type": "Approved", "status": "True", "reason": "NodeCSRApprove"});
            self.requests[place]["status"] = json!({"conditions": [approved]});
        }
        Some(place)
    }

    /// Starts the kubelet of this boot, unless it runs. Returns whether it has registered.
    pub(in crate::sim) fn start_kubelet(
        &mut self,
        node: &str,
        control_plane: bool,
        (name, host): (&str, &Host),
        is_vouched_for: bool,
    ) -> bool {
        let boot = host.record.boots.len();
        if let Some(known) = self.kubelets.iter().find(|it| it.host == name && it.boot == boot) {
            return known.waits_for.is_none();
        }
        let waits_for = self.file_for_kubelet(node, &[], is_vouched_for);
        self.kubelets.push(Kubelet {
            node: node.into(),
            host: name.into(),
            boot,
            control_plane,
            waits_for,
            is_vouched_for,
        });
        false
    }
}

pub(super) fn step(state: &mut State, plan: &mut Plan) {
    for workload in &mut state.workloads.0 {
        let mut kubelets = std::mem::take(&mut workload.certificates.kubelets);
        for kubelet in &mut kubelets {
            let Some(host) = state.hosts.get(&kubelet.host).filter(|it| it.still_runs(kubelet.boot)) else { continue };
            if kubelet.waits_for.take_if(|place| workload.certificates.requests[*place].is("Approved")).is_some() {
                workload.join(&kubelet.node, kubelet.control_plane, &kubelet.host, host);
                let names = [&kubelet.node, host.hardware.ip()];
                workload.certificates.file_for_kubelet(&kubelet.node, &names, kubelet.is_vouched_for);
                plan.again();
            }
        }
        workload.certificates.kubelets = kubelets;
        let Certificates { expired, requests, .. } = &mut workload.certificates;
        for (node, _) in Vec::from_iter(expired.extract_if(.., |(_, place)| requests[*place].is("Approved"))) {
            workload.report_readiness(&node, true);
            let address = workload.nodes[&node]["status"]["addresses"][0].text("address").to_owned();
            workload.certificates.file_for_kubelet(&node, &[&node, &address], false);
            plan.again();
        }
    }
}

pub(super) fn answer(workload: &mut Workload, method: &str, path: &str, body: &Value) -> Reply {
    let refuse = |code: u16| reply(code, &json!({"kind": "Status", "status": "Failure", "code": code}));
    let requests = &mut workload.certificates.requests;
    if (method, path) == ("GET", PATH) {
        return reply(200, &json!({"kind": "CertificateSigningRequestList", "metadata": {}, "items": requests}));
    }
    let is_meant = |request: &&mut Value| path == format!("{PATH}/{}/approval", request.name());
    let Some(request) = requests.iter_mut().find(is_meant).filter(|_| method == "PATCH") else { return refuse(404) };
    if body.at("metadata.resourceVersion") != request.at("metadata.resourceVersion") {
        return refuse(409);
    }
    let revision = json!({"resourceVersion": workload.revision.to_string()});
    *request = merged(request.take(), &json!({"metadata": revision, "status": body["status"]}));
    reply(200, request)
}
