//! etcd's members and their operator, which adds a member for any control-plane Node and never removes one.

use std::{net::SocketAddr, time::Instant};

use serde_json::{Value, json};

use super::Workload;
use crate::{
    json::Json,
    sim::{knobs::ClusterKnobs, plan::Plan},
};

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub struct EtcdMember {
    pub id: u64,
    pub node: String,
    pub ip: String,
    /// Tells this life of the node from a later one of the same name.
    pub life: u64,
    pub is_learner: bool,
    pub has_started: bool,
    /// Where it listens for peers and for clients, if it is a real process.
    pub process: Option<(SocketAddr, SocketAddr)>,
}

#[derive(Default, serde::Deserialize, serde::Serialize)]
pub struct Etcd {
    pub members: Vec<EtcdMember>,
    /// [`super::RealEtcd`] keeps the members, in place of this simulator.
    pub is_real: bool,
    /// The arguments of each run of etcdctl.
    pub commands: Vec<String>,
    pub has_lost_quorum: bool,
    /// For each Node that was deleted: whether it was cordoned, and whether its member had gone.
    pub departures: Vec<(String, bool, bool)>,
    #[serde(skip)]
    busy_since: Option<Instant>,
}

pub enum Operation {
    Add(EtcdMember),
    Start(EtcdMember),
    Promote(u64),
}

impl Workload {
    pub fn is_running(&self, member: &EtcdMember) -> bool {
        self.members.iter().any(|host| host.life == member.life && !host.is_down)
    }

    fn is_healthy(&self, member: &EtcdMember) -> bool {
        !member.is_learner && self.is_running(member)
    }

    pub fn voters(&self) -> Vec<&EtcdMember> {
        self.etcd.members.iter().filter(|member| !member.is_learner).collect()
    }

    pub(super) fn has_quorum(&self) -> bool {
        self.voters().into_iter().filter(|member| self.is_healthy(member)).count() > self.voters().len() / 2
    }

    pub(super) fn new_learner(&self, node: &str) -> Option<EtcdMember> {
        let host = self.members.iter().find(|host| host.node == node && host.control_plane && !host.is_down)?;
        let (node, ip, life) = (node.to_owned(), host.ip.clone(), host.life);
        // Beyond what a signed integer or a float can hold, as half of all real ids are.
        let id = fastrand::u64(1 << 63..) | 1;
        Some(EtcdMember { id, node, ip, life, is_learner: true, has_started: false, process: None })
    }

    pub(super) fn next_operation(&self, knobs: &ClusterKnobs) -> Option<Operation> {
        if !self.voters().into_iter().all(|member| self.is_healthy(member)) || knobs.machine_api {
            return None;
        }
        match self.etcd.members.iter().find(|member| member.is_learner) {
            Some(learner) if !self.is_running(learner) || !self.nodes.contains_key(&learner.node) => None,
            Some(learner) if !learner.has_started => Some(Operation::Start(learner.clone())),
            Some(learner) => (!knobs.stall_learners).then_some(Operation::Promote(learner.id)),
            None => {
                let lacking = self.nodes.keys().filter(|node| self.etcd.members.iter().all(|it| it.node != **node));
                // The knob fixes the moment at which a drained node gets its member back.
                let is_due = |node: &&String| !(knobs.add_members_back && self.nodes[*node].flag("spec.unschedulable"));
                lacking.filter(is_due).find_map(|node| self.new_learner(node)).map(Operation::Add)
            }
        }
    }

    pub(super) fn operate_etcd(&mut self, knobs: &ClusterKnobs, plan: &mut Plan) {
        self.etcd.has_lost_quorum |= self.cluster_version.is("Available") && !self.has_quorum();
        let Some(operation) = self.next_operation(knobs).filter(|_| !self.etcd.is_real) else {
            self.etcd.busy_since = None;
            return;
        };
        if !plan.waited(*self.etcd.busy_since.get_or_insert_with(Instant::now), 1) {
            return;
        }
        let members = &mut self.etcd.members;
        match operation {
            Operation::Add(learner) => members.push(learner),
            Operation::Start(_) => members.iter_mut().for_each(|member| member.has_started = true),
            Operation::Promote(_) => members.iter_mut().for_each(|member| member.is_learner = false),
        }
        self.etcd.busy_since = None;
        plan.again();
    }

    /// The operator's own object.
    pub(super) fn etcd_report(&self) -> Value {
        let (all, faulty) = (&self.etcd.members, |member: &&EtcdMember| !self.is_healthy(member));
        let message =
            format!("{} of {} members are available", all.len() - all.iter().filter(faulty).count(), all.len());
        let condition = |name: &str, status: bool| json!({"type": name, "status": if status { "True" } else { "False" }, "message": message});
        let revision = |node: &Value| {
            let is_member = self.voters().iter().any(|member| member.node == node.name());
            json!({"nodeName": node.name(), "currentRevision": u8::from(is_member)})
        };
        let conditions = [
            condition("EtcdMembersAvailable", self.has_quorum()),
            condition("EtcdMembersDegraded", self.voters().iter().any(faulty)),
            condition("EtcdMembersProgressing", all.iter().any(|member| !member.has_started)),
        ];
        let nodes: Value = self.control_plane_nodes().map(revision).collect();
        json!({
            "apiVersion": "operator.openshift.io/v1", "kind": "Etcd", "metadata": {"name": "cluster"}, "spec": {},
            "status": {"conditions": conditions, "latestAvailableRevision": 1, "nodeStatuses": nodes},
        })
    }

    /// What etcdctl would print, or the last line of its complaint. A failure can come with output.
    pub(super) fn imitate_etcdctl(&mut self, arguments: &str) -> (String, Option<&'static str>) {
        let url = |member: &EtcdMember, port| {
            format!("https://{}", SocketAddr::new(member.ip.parse().unwrap_or([0; 4].into()), port))
        };
        let started = || self.etcd.members.iter().filter(|member| member.has_started);
        match (arguments, arguments.strip_prefix("member remove ").map(|id| u64::from_str_radix(id, 16))) {
            ("member list -w json", _) => {
                let listed = |member: &EtcdMember| {
                    let mut fields = json!({"ID": member.id, "peerURLs": [url(member, 2380)]});
                    if member.has_started {
                        (fields["name"], fields["clientURLs"]) = (json!(member.node), json!([url(member, 2379)]));
                    }
                    if member.is_learner {
                        fields["isLearner"] = json!(true);
                    }
                    fields
                };
                (json!({"members": Value::from_iter(self.etcd.members.iter().map(listed))}).to_string(), None)
            }
            ("endpoint health --cluster -w json", _) => {
                let probes: Value =
                    started().map(|it| json!({"endpoint": url(it, 2379), "health": self.is_healthy(it)})).collect();
                (probes.to_string(), started().any(|it| !self.is_healthy(it)).then_some("Error: unhealthy cluster"))
            }
            (_, Some(Ok(id))) => match self.etcd.members.iter().position(|member| member.id == id) {
                Some(position) => (format!("Member {:x} removed", self.etcd.members.remove(position).id), None),
                None => (String::new(), Some("Error: etcdserver: member not found")),
            },
            _ => (String::new(), Some("Error: the lab does not imitate this command")),
        }
    }
}
