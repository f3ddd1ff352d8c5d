//! One API server for all workload clusters, each under `/clusters/<namespace>/<id>`. Under `<id>~<alias>` a
//! cluster shows the alias as its ID, so that one can stand for many.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Workload, certificates, exec};
use crate::{
    json::{Json, merged},
    serve::{Connection, Handler, Reply, Request, header, json_body, query, reply},
    sim::{
        World,
        knobs::{ClusterKnobs, Reachability},
    },
    tls::USER_AGENT,
};

#[derive(Clone)]
pub struct Server(pub Arc<World>);

struct Call {
    method: String,
    path: String,
    label_selector: String,
    wants_table: bool,
    alias: Option<String>,
    body: Value,
    knobs: ClusterKnobs,
}

impl Handler for Server {
    async fn handle(self, request: Request) -> Reply {
        let full_path = request.uri().path().to_owned();
        let mut parts = full_path.strip_prefix("/clusters/")?.splitn(3, '/');
        let (namespace, id) = (self.0.existing_namespace(parts.next()?)?, parts.next()?);
        let (id, alias) = id.split_once('~').map_or((id, None), |(id, alias)| (id, Some(alias.to_owned())));
        let path = format!("/{}", parts.next().unwrap_or_default().trim_matches('/'));

        let (knobs, authorized) = {
            let mut state = namespace.state.lock();
            let workload = state.workloads.get_mut(id)?;
            let agent = header(&request, "user-agent");
            if agent != USER_AGENT && !agent.starts_with("kubectl") {
                workload.requests.push(format!("{} {path}", request.method()));
                workload.note_connection(request.extensions().get::<Connection>()?);
            }
            let authorized = header(&request, "authorization").strip_prefix("Bearer ") == Some(&workload.token);
            let cluster = workload.is_up().then(|| workload.cluster.clone())?;
            (state.knobs_of(&cluster), authorized)
        };
        match knobs.api {
            Reachability::Reachable => {}
            Reachability::Unreachable => return None,
            Reachability::Faulty(http_fault) => return http_fault.reply().await,
            Reachability::Hanging => std::future::pending().await,
        }
        if !authorized {
            return failure(401, "Unauthorized", "Unauthorized");
        }
        if let Some(node) = exec::node_in(&path) {
            return exec::answer(namespace, id, node, request).await;
        }
        if let Some(refusal) = knobs.refuse_writes.filter(|_| request.method() != "GET") {
            return failure(403, "Forbidden", refusal);
        }
        let content_type = header(&request, "content-type");
        if query(&request, "watch").is_some() || request.method() == "PATCH" && !content_type.contains("merge-patch") {
            return failure(
                405,
                "MethodNotAllowed",
                "the lab's clusters support neither watches nor this kind of patch",
            );
        }
        let call = Call {
            method: request.method().to_string(),
            path,
            label_selector: query(&request, "labelSelector").unwrap_or_default(),
            wants_table: header(&request, "accept").contains("as=Table"),
            alias,
            body: json_body(request).await,
            knobs,
        };
        if call.method == "GET" {
            answer(namespace.state.lock().workloads.get_mut(id)?, &call)
        } else {
            namespace.change(|state| answer(state.workloads.get_mut(id)?, &call))
        }
    }
}

pub(super) fn failure(code: u16, reason: &str, message: &str) -> Reply {
    let status = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "reason": reason});
    reply(code, &merged(status, &json!({"message": message})))
}

fn answer(workload: &mut Workload, call: &Call) -> Reply {
    const CLUSTER_VERSION: &str = "/apis/config.openshift.io/v1/clusterversions/version";
    let node = call.path.strip_prefix("/api/v1/nodes/").unwrap_or_default();
    let missing = || failure(404, "NotFound", &format!("{} not found", call.path));
    workload.revision += 1;
    match (call.method.as_str(), call.path.as_str(), workload.nodes.get_mut(node)) {
        ("GET", _, Some(node)) => reply(200, node),
        ("PATCH", _, Some(node)) => patch(node, &call.body, workload.revision),
        ("DELETE", _, Some(_)) => reply(200, &remove_node(workload, node, &call.knobs)?),
        ("GET", CLUSTER_VERSION, _) => {
            let id = json!({"spec": {"clusterID": call.alias.as_ref().unwrap_or(&workload.id)}});
            reply(200, &merged(workload.cluster_version.clone(), &id))
        }
        ("PATCH", CLUSTER_VERSION, _) => patch(&mut workload.cluster_version, &call.body, workload.revision),
        (method, path, _) if path.starts_with(certificates::PATH) => {
            certificates::answer(workload, method, path, &call.body)
        }
        ("GET", "/api/v1/nodes", _) => reply(200, &list_nodes(workload, call)),
        ("GET", "/apis/operator.openshift.io/v1/etcds/cluster", _) => reply(200, &workload.etcd_report()),
        ("GET", path, _) => {
            let list = |items: Vec<Value>| json!({"metadata": {}, "items": Vec::from_iter(items.iter().filter(|it| call.selects(it)))});
            let found = workload.objects.get(path).cloned().or_else(|| workload.list(path, &call.knobs).map(list));
            found.or_else(|| discovery(path, workload)).map_or_else(missing, |found| reply(200, &found))
        }
        ("POST", ..) => match workload.create(call.body.clone()) {
            true => reply(201, &call.body),
            false => failure(409, "AlreadyExists", "the object already exists"),
        },
        ("PATCH", path, _) => {
            workload.objects.get_mut(path).map_or_else(missing, |it| patch(it, &call.body, workload.revision))
        }
        ("DELETE", path, _) => workload.objects.remove(path).map_or_else(missing, |gone| reply(200, &gone)),
        _ => missing(),
    }
}

fn remove_node(workload: &mut Workload, name: &str, knobs: &ClusterKnobs) -> Option<Value> {
    let node = workload.nodes.remove(name)?;
    let has_left_etcd = workload.etcd.members.iter().all(|member| member.node != name);
    workload.etcd.departures.push((name.into(), node.flag("spec.unschedulable"), has_left_etcd));
    let again = workload.new_learner(name).filter(|_| knobs.add_members_back && has_left_etcd);
    workload.etcd.members.extend(again);
    Some(node)
}

impl Call {
    fn selects(&self, object: &Value) -> bool {
        self.label_selector.split(',').filter(|term| !term.is_empty()).all(|term| match term.split_once('=') {
            Some((key, value)) => object.label(key) == Some(value.trim_start_matches('=')),
            None => object.label(term).is_some(),
        })
    }
}

fn patch(object: &mut Value, patch: &Value, revision: u64) -> Reply {
    let differs = |other: &Value, path: &str| other.at(path) != object.at(path);
    if patch.has("metadata.resourceVersion") && differs(patch, "metadata.resourceVersion") {
        return failure(409, "Conflict", "the object has been modified");
    }
    let mut patched = merged(object.clone(), patch);
    if !object.text("spec.providerID").is_empty() && differs(&patched, "spec.providerID") {
        return failure(422, "Invalid", r#"node updates may not change providerID except from "" to valid"#);
    }
    if ["image", "architecture"].iter().all(|key| !patched.at("spec.desiredUpdate").text(key).is_empty()) {
        return failure(422, "Invalid", "cannot set both Architecture and Image");
    }
    if object.has("status") {
        patched["status"] = object["status"].clone();
    }
    if patched != *object {
        patched["metadata"]["resourceVersion"] = json!(revision.to_string());
        *object = patched;
    }
    reply(200, object)
}

fn list_nodes(workload: &Workload, call: &Call) -> Value {
    let nodes = workload.nodes.values().filter(|node| call.selects(node));
    if !call.wants_table {
        return json!({"apiVersion": "v1", "kind": "NodeList", "metadata": {}, "items": nodes.collect::<Vec<_>>()});
    }
    let row = |node: &Value| {
        let labels = node.entries("metadata.labels");
        let roles: Vec<_> = labels.filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/")).collect();
        let status = if node.is("Ready") { "Ready" } else { "NotReady" };
        let (version, provider_id) = (node.text("status.nodeInfo.kubeletVersion"), node.text("spec.providerID"));
        json!({"cells": [node.name(), status, roles.join(","), version, provider_id], "object": node})
    };
    let columns =
        ["Name", "Status", "Roles", "Version", "Provider-ID"].map(|name| json!({"name": name, "type": "string"}));
    let rows: Value = nodes.map(row).collect();
    json!({"apiVersion": "meta.k8s.io/v1", "kind": "Table", "columnDefinitions": columns, "rows": rows})
}

fn discovery(path: &str, workload: &Workload) -> Option<Value> {
    let kubernetes = workload.kubernetes;
    let is_okd = workload.cluster_version.text("status.desired.version").contains("okd");
    let build = if is_okd { "-3598+6e2789bbd58938-dirty" } else { "+6e2789b" };
    let resources = |group_version: &str, kind: &str| {
        let singular = kind.to_lowercase();
        let verbs = ["get", "list", "patch", "delete"];
        let resource = json!({
            "name": format!("{singular}s"),
            "singularName": singular,
            "kind": kind,
            "namespaced": false,
            "verbs": verbs,
        });
        json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": group_version, "resources": [resource]})
    };
    let config = json!({"groupVersion": "config.openshift.io/v1", "version": "v1"});
    Some(match path {
        "/" | "/healthz" | "/readyz" => json!({}),
        "/version" => json!({
            "major": "1",
            "minor": kubernetes.split('.').nth(1),
            "gitVersion": format!("v{kubernetes}{build}"),
            "gitCommit": "",
            "gitTreeState": "clean",
            "buildDate": "",
            "goVersion": "",
            "compiler": "gc",
            "platform": "linux/amd64",
        }),
        "/api" => json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
        "/api/v1" => resources("v1", "Node"),
        "/apis" => {
            let group = json!({"name": "config.openshift.io", "versions": [config], "preferredVersion": config});
            json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": [group]})
        }
        "/apis/config.openshift.io/v1" => resources("config.openshift.io/v1", "ClusterVersion"),
        _ => return None,
    })
}
