//! The installed clusters: their Nodes, their operators and their etcd.

mod certificates;
mod cluster_version;
mod endpoint;
mod etcd;
mod exec;
mod machine_config;
mod objects;
mod real_etcd;
mod server;
mod settings;

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Instant,
};

use serde_json::{Value, json};

pub use etcd::EtcdMember;
pub use machine_config::POOLS;
pub use objects::ETCD_SECRETS;
pub use real_etcd::RealEtcd;
pub use server::Server;

use super::{State, View, hosts::Host, installer::ClusterRow, knobs::Reachability, plan::Plan};
use crate::{
    json::{Json, random_text, random_uuid, timestamp},
    serve::Connection,
    tls,
};

#[derive(serde::Deserialize, serde::Serialize)]
pub struct Workload {
    /// OpenShift's cluster id.
    pub id: String,
    /// The name of its Cluster.
    pub cluster: String,
    pub token: String,
    pub password: String,
    pub nodes: BTreeMap<String, Value>,
    /// Each Node as its kubelet made it.
    pub registered: BTreeMap<String, Value>,
    pub certificates: certificates::Certificates,
    pub cluster_version: Value,
    /// All others, by path.
    pub objects: BTreeMap<String, Value>,
    pub etcd: etcd::Etcd,
    #[serde(default)]
    pub endpoint: endpoint::Endpoint,
    pub kubernetes: &'static str,
    /// The method and path of each request, apart from the lab's own and kubectl's.
    #[serde(skip)]
    pub requests: Vec<String>,
    #[serde(skip)]
    connections: Vec<Weak<()>>,
    members: Vec<Member>,
    #[serde(skip)]
    upgrading_since: Option<Instant>,
    revision: u64,
}

/// A running host that has joined.
#[derive(serde::Deserialize, serde::Serialize)]
struct Member {
    node: String,
    host: String,
    boot: usize,
    control_plane: bool,
    ip: String,
    life: u64,
    is_down: bool,
}

/// In the order in which their installs began.
#[derive(Default, serde::Deserialize, serde::Serialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Workloads(Vec<Workload>);

impl Workloads {
    pub(super) fn add(&mut self, workload: Workload) {
        self.0.push(workload);
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Workload> {
        self.0.iter_mut().find(|workload| workload.id == id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Workload> {
        self.0.iter()
    }

    /// One for each install that was ever begun for this Cluster.
    pub fn of_cluster<'a>(&'a mut self, cluster: &'a str) -> impl Iterator<Item = &'a mut Workload> {
        self.0.iter_mut().filter(move |workload| workload.cluster == cluster)
    }
}

impl State {
    /// The cluster that a kubeconfig leads to, if it answers.
    pub(super) fn connect(&mut self, kubeconfig: &str) -> Option<&mut Workload> {
        let workload = self.workloads.0.iter_mut().find(|workload| kubeconfig.contains(&workload.token))?;
        let reachable = self.cluster_knobs.get(&workload.cluster).is_none_or(|it| it.api == Reachability::Reachable);
        (reachable && workload.is_up()).then_some(workload)
    }
}

impl Workload {
    pub(super) fn new(row: &ClusterRow) -> Self {
        let mut workload = Self {
            objects: BTreeMap::new(),
            etcd: Default::default(),
            endpoint: Default::default(),
            id: row.openshift_id.clone(),
            cluster: row.capi_name.clone(),
            token: random_text(40),
            password: random_text(23),
            nodes: BTreeMap::new(),
            registered: BTreeMap::new(),
            certificates: Default::default(),
            cluster_version: cluster_version::installing(row),
            kubernetes: row.release.kubernetes,
            requests: Vec::new(),
            connections: Vec::new(),
            members: Vec::new(),
            upgrading_since: None,
            revision: 1,
        };
        for pool in ["master", "worker"] {
            workload.create(machine_config::built_in(pool));
        }
        workload.create(json!({"apiVersion": "config.openshift.io/v1", "kind": "Image", "metadata": {"name": "cluster"}, "spec": {}}));
        workload
    }

    pub fn is_up(&self) -> bool {
        self.has_quorum()
    }

    /// The node's host stops answering, or comes back. Metal3 notices neither.
    pub fn set_down(&mut self, node: &str, is_down: bool) {
        self.members.iter_mut().filter(|member| member.node == node).for_each(|member| member.is_down = is_down);
        self.report_readiness(node, !is_down);
    }

    /// The site comes back after its kubelet's certificate has run out. The kubelet asks for a new one.
    pub fn expire_certificate(&mut self, node: &str) -> anyhow::Result<()> {
        self.report_readiness(node, false);
        let request = self.certificates.file(node, &[])?;
        self.certificates.expired.push((node.into(), request));
        Ok(())
    }

    fn report_readiness(&mut self, node: &str, is_ready: bool) {
        let (status, reason) = if is_ready { ("True", "KubeletReady") } else { ("Unknown", "NodeStatusUnknown") };
        if let Some(node) = self.nodes.get_mut(node) {
            node["status"]["conditions"] =
                json!([{"type": "Ready", "status": status, "reason": reason, "lastTransitionTime": timestamp()}]);
        }
    }

    pub fn open_connections(&self) -> usize {
        self.connections.iter().filter(|connection| connection.strong_count() > 0).count()
    }

    fn note_connection(&mut self, connection: &Connection) {
        let connection = Arc::downgrade(connection);
        self.connections.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&connection));
        self.connections.push(connection);
    }

    pub(super) fn kubeconfig(&self, view: &View, with_ingress_ca: bool) -> String {
        let lab = &view.environment;
        let server = format!("{}/clusters/{}/{}", lab.workloads_url, view.namespace, self.id);
        let ca =
            [lab.ca.as_str(), self.endpoint.ca(), if with_ingress_ca { lab.ingress_ca.as_str() } else { "" }].concat();
        tls::kubeconfig(&self.cluster, &server, &ca, &self.token)
    }

    pub(super) fn join(&mut self, node: &str, control_plane: bool, name: &str, host: &Host) {
        let architecture = if host.hardware.architecture == "aarch64" { "arm64" } else { "amd64" };
        let mut labels = json!({"kubernetes.io/hostname": node, "kubernetes.io/arch": architecture});
        let is_arbiter = host.record.installs.last().is_some_and(|install| install.role == "arbiter");
        let roles = match control_plane {
            true if is_arbiter => &["arbiter"][..],
            true => &["control-plane", "master"],
            false => &["worker"],
        };
        for role in roles {
            labels[format!("node-role.kubernetes.io/{role}")] = json!("");
        }
        let mut object = json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {
                "name": node,
                "uid": random_uuid(),
                "resourceVersion": "1",
                "creationTimestamp": timestamp(),
                "labels": labels,
            },
            "spec": {},
            "status": {
                "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
                "addresses": [
                    {"type": "InternalIP", "address": host.hardware.ip()},
                    {"type": "Hostname", "address": node},
                ],
                "nodeInfo": {
                    "architecture": architecture,
                    "bootID": random_uuid(),
                    "containerRuntimeVersion": "cri-o",
                    "kernelVersion": "5.14.0",
                    "kubeProxyVersion": "",
                    "kubeletVersion": format!("v{}", self.kubernetes),
                    "machineID": host.hardware.id(),
                    "operatingSystem": "linux",
                    "osImage": "Simulated CoreOS",
                    "systemUUID": host.hardware.id(),
                },
            },
        });
        if let Some(provider_id) = &host.provider_id {
            object["spec"]["providerID"] = json!(provider_id);
        }
        let ignition = host.record.installs.last().map(|install| &install.ignition);
        // The kubelet sets this label from the config drive, which a live ISO lacks.
        let sets_label = |file: &String| file.contains("metal3.io/uuid") && file.contains("METADATA_UUID");
        // An arbiter's kubelet takes no custom label.
        if !is_arbiter && host.boots_from_disk() && ignition.is_some_and(|it| it.files.values().any(sets_label)) {
            object["metadata"]["labels"]["metal3.io/uuid"] = json!(host.metal3_uid);
        }
        let is_required =
            |unit: &String| unit.contains("register-taints") && unit.contains("RequiredBy=kubelet.service");
        let flag = ignition
            .filter(|it| it.units.values().any(is_required))
            .and_then(|it| it.files.get("/etc/openshift-agent/taints"));
        if let Some(flag) = flag {
            let taint =
                |text: &str| Value::from_iter(["key", "value", "effect"].into_iter().zip(text.split(['=', ':'])));
            object["spec"]["taints"] = flag.split(',').map(taint).collect();
        }
        self.registered.insert(node.into(), object.clone());
        self.nodes.insert(node.into(), object);
        self.members.push(Member {
            node: node.into(),
            host: name.into(),
            boot: host.record.boots.len(),
            control_plane,
            ip: host.hardware.ip().into(),
            life: fastrand::u64(..),
            is_down: false,
        });
        // The members of the first install need no operator.
        if let Some(learner) = self.new_learner(node).filter(|_| !self.cluster_version.is("Available")) {
            self.etcd.members.push(EtcdMember { is_learner: false, has_started: true, ..learner });
        }
        for purpose in ["peer", "serving", "serving-metrics"].into_iter().filter(|_| control_plane) {
            let metadata = json!({"name": format!("etcd-{purpose}-{node}"), "namespace": "openshift-etcd"});
            self.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
        }
    }

    /// Its Node and its etcd member, where they were not removed, are the same as before.
    fn rejoin(&mut self, node: &str, control_plane: bool, name: &str, host: &Host) {
        let known = self.nodes.remove_entry(node);
        self.join(node, control_plane, name, host);
        self.nodes.extend(known);
        self.report_readiness(node, true);
        let life = self.members.last().map(|member| member.life).unwrap_or_default();
        self.etcd.members.iter_mut().filter(|member| member.node == node).for_each(|member| member.life = life);
    }

    pub(super) fn finish_install(&mut self) {
        if !self.cluster_version.is("Available") {
            cluster_version::complete(&mut self.cluster_version);
        }
    }
}

pub(super) fn step(view: &View, state: &mut State, plan: &mut Plan) {
    certificates::step(state, plan);
    for workload in &mut state.workloads.0 {
        let stopped = |member: &mut Member| !state.hosts.get(&member.host).is_some_and(|it| it.still_runs(member.boot));
        for member in workload.members.extract_if(.., stopped).collect::<Vec<_>>() {
            workload.report_readiness(&member.node, false);
            plan.again();
        }
        // A kubelet that still has its certificate registers again without anyone's approval.
        for (name, host) in state.hosts.iter().filter(|(_, host)| host.runs_old_system()) {
            let Some((install, _)) = host.installed_system().filter(|(_, id)| *id == workload.id) else { continue };
            if workload.members.iter().all(|member| member.host != *name) {
                workload.rejoin(&install.hostname, install.role != "worker", name, host);
            }
        }
        let knobs = state.cluster_knobs.get(&workload.cluster).cloned().unwrap_or_default();
        cluster_version::upgrade(workload, &view.environment.registry, &knobs, plan);
        workload.update_pools(&knobs);
        workload.operate_etcd(&knobs, plan);
    }
}
