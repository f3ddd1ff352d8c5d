//! A workload cluster's objects other than its Nodes and its ClusterVersion, by their paths.

use serde_json::{Value, json};

use super::Workload;
use crate::{
    json::{Json, parse_yaml, random_uuid},
    sim::knobs::ClusterKnobs,
};

pub const ETCD_SECRETS: &str = "/api/v1/namespaces/openshift-etcd/secrets";

/// The namespace of each static pod, the start of its name, and its label `app`.
const STATIC_PODS: [(&str, &str, &str); 4] = [
    ("openshift-etcd", "etcd", "etcd"),
    ("openshift-kube-apiserver", "kube-apiserver", "openshift-kube-apiserver"),
    ("openshift-kube-controller-manager", "kube-controller-manager", "kube-controller-manager"),
    ("openshift-kube-scheduler", "openshift-kube-scheduler", "openshift-kube-scheduler"),
];

pub(super) fn is_arbiter(node: &Value) -> bool {
    node.label("node-role.kubernetes.io/arbiter").is_some()
}

fn path_of(object: &Value) -> String {
    let root = if object.text("apiVersion").contains('/') { "apis" } else { "api" };
    let scope =
        if object.namespace().is_empty() { String::new() } else { format!("/namespaces/{}", object.namespace()) };
    format!("/{root}/{}{scope}/{}s/{}", object.text("apiVersion"), object.kind().to_lowercase(), object.name())
}

impl Workload {
    /// False if the object exists.
    pub fn create(&mut self, mut object: Value) -> bool {
        (object["metadata"]["uid"], object["metadata"]["resourceVersion"]) = (json!(random_uuid()), json!("1"));
        let is_new = !self.objects.contains_key(&path_of(&object));
        self.objects.entry(path_of(&object)).or_insert(object);
        is_new
    }

    /// An install manifest takes the place of what OpenShift would have made.
    pub fn apply_manifest(&mut self, file: &str) {
        for object in parse_yaml(file).unwrap_or_default().into_iter().filter(Value::is_object) {
            self.objects.remove(&path_of(&object));
            self.create(object);
        }
    }

    pub fn collection<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Value> {
        let is_in = move |key: &str| key.rsplit_once('/').is_some_and(|(collection, _)| collection == path);
        self.objects.iter().filter(move |(key, _)| is_in(key)).map(|(_, object)| object)
    }

    pub(super) fn control_plane_nodes(&self) -> impl Iterator<Item = &Value> {
        self.nodes.values().filter(|node| node.label("node-role.kubernetes.io/master").is_some() || is_arbiter(node))
    }

    /// `None` for a path that is no collection of this cluster.
    pub(super) fn list(&self, path: &str, knobs: &ClusterKnobs) -> Option<Vec<Value>> {
        let mut parts = path.rsplit('/');
        match (parts.next()?, parts.next()?) {
            ("pods", namespace) => {
                let (_, name, app) = STATIC_PODS.into_iter().find(|(own, ..)| *own == namespace)?;
                let ready = if knobs.failing_pods == Some(name) { "False" } else { "True" };
                let pod = |node: &Value| {
                    let metadata = json!({"name": format!("{name}-{}", node.name()), "labels": {"app": app}});
                    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]});
                    json!({"metadata": metadata, "spec": {"nodeName": node.name()}, "status": status})
                };
                Some(self.control_plane_nodes().filter(|node| name == "etcd" || !is_arbiter(node)).map(pod).collect())
            }
            ("machines", "openshift-machine-api") => knobs.machine_api.then(|| {
                let labels = json!({"machine.openshift.io/cluster-api-machine-role": "master"});
                vec![json!({"metadata": {"name": "master-0", "labels": labels}, "spec": {}, "status": {"phase": "Running"}})]
            }),
            ("machineconfigpools" | "imagedigestmirrorsets" | "imagetagmirrorsets" | "baremetalhosts", _) => Some(self.collection(path).cloned().collect()),
            _ => None,
        }
    }
}
