//! The way out of a deleted Machine, whoever deleted it: drain, etcd member, Node, host.

use std::cmp::Reverse;

use openshift_agent_api::stored::record::MembershipRecord;

use super::decide::{Action, Blocked, Input, MachineState, Membership};
use super::rules::Rule;
use crate::observed::etcd::EtcdMember;
use crate::observed::machines::DeletionStage;

/// Metal3 frees a host in minutes, and never if its BMC is dead.
const STUCK_AFTER_MINUTES: i64 = 30;

pub fn record_leaving_nodes(input: &Input, membership: &mut MembershipRecord) {
    for machine in &input.machines {
        let is_noted = membership.leaving_nodes.iter().any(|node| Some(node.as_str()) == machine.node);
        match machine.node {
            Some(node) if !machine.is_staying() && !is_noted => membership.leaving_nodes.push(node.to_owned()),
            _ => {}
        }
    }
}

impl<'a> Membership<'a> {
    /// The Machine is gone, so its host is off and nothing can bring its Node or its member back.
    pub fn forget_gone(self, membership: &mut MembershipRecord) {
        membership.leaving_nodes.retain(|node| {
            let mut machines = self.input.machines.iter().filter(|machine| machine.node == Some(node)).peekable();
            match machines.peek() {
                Some(_) => machines.any(|machine| !machine.is_staying()),
                None => self.etcd.node(node).is_some() || self.etcd.member_on(node).is_some(),
            }
        });
    }

    fn removal(self, member: &EtcdMember) -> Action {
        let node = self.etcd.node_name(member).filter(|name| self.etcd.node(name).is_some());
        Action::RemoveMember { id: member.id, node: node.map(str::to_owned) }
    }

    /// Clears away what a Machine has left behind, such as a member that the etcd operator added back.
    pub fn remove_orphan(self, membership: &MembershipRecord) -> Option<Result<Action, Blocked>> {
        if !self.input.enforces(Rule::RemoveOrphans) {
            return None;
        }
        let all_are_known = self.input.machines.iter().all(|machine| machine.node.is_some() || !machine.has_host);
        let has_left = |node: &str| {
            all_are_known && membership.leaving_nodes.iter().any(|it| it == node) && self.machine_on(node).is_none()
        };
        let is_leftover = |member: &&EtcdMember| {
            let node = self.etcd.node_name(member);
            let is_abandoned = !member.is_healthy && node.is_none_or(|node| self.etcd.node(node).is_none());
            !self.has_machine(member) && (is_abandoned || node.is_some_and(has_left))
        };
        match self.etcd.members.iter().filter(is_leftover).min_by_key(|member| member.is_healthy_voter()) {
            Some(member) => Some(self.may_remove(member).map(|()| self.removal(member))),
            None => {
                let node = self.etcd.nodes.iter().find(|node| has_left(&node.name))?;
                Some(Ok(Action::RemoveNode(node.name.clone())))
            }
        }
    }

    /// The one that is furthest along comes first, then any that is down, then the oldest.
    pub fn deleted_machines(self) -> Vec<(usize, &'a MachineState<'a>)> {
        let mut deleted_machines: Vec<_> = self.machines().filter(|(_, machine)| !machine.is_staying()).collect();
        deleted_machines.sort_by_key(|(_, machine)| {
            (Reverse(machine.stage), self.holds_up_quorum(machine), machine.created, machine.name)
        });
        deleted_machines
    }

    /// Nothing is left of it in the cluster, and its host is overdue.
    pub fn is_stuck(self, machine: &MachineState) -> bool {
        let is_overdue = |deleted| self.input.now.duration_since(deleted).as_mins() >= STUCK_AFTER_MINUTES;
        machine.stage == DeletionStage::Released
            && machine.deleted.is_some_and(is_overdue)
            && machine.node.is_none_or(|node| self.etcd.node(node).is_none() && self.etcd.member_on(node).is_none())
    }

    /// etcd's guard pods have a disruption budget of one, which another Node has used up.
    fn drain_is_blocked(self, machine: &MachineState) -> bool {
        self.etcd.nodes.iter().filter(|node| Some(node.name.as_str()) != machine.node).any(|node| {
            !self.etcd.member_on(&node.name).is_some_and(EtcdMember::is_healthy_voter)
                || self.machine_on(&node.name).is_some_and(|other| other.stage > DeletionStage::Held)
        })
    }

    pub fn next_removal_step(self, at: usize, machine: &MachineState) -> Result<Action, Blocked> {
        if machine.stage == DeletionStage::Held {
            return self.may_leave(machine).map(|()| Action::Drain(at));
        }
        let member = self.member_of(machine).filter(|_| self.input.enforces(Rule::MemberBeforeHost));
        member.map_or(Ok(()), |member| self.may_remove(member))?;
        if machine.stage < DeletionStage::Released {
            self.leaves_an_api_server(machine)?;
        }
        let underway =
            |what: &str| Blocked::Underway(format!("waiting until Cluster API has {what} Machine {}", machine.name));
        let node = machine.node.and_then(|name| self.etcd.node(name));
        let drain = match (machine.stage, node.is_some() && self.drain_is_blocked(machine)) {
            (DeletionStage::Draining, false) => Some(underway("drained")),
            // The other Node must be free to be remediated first.
            (DeletionStage::Draining, true) if self.holds_up_quorum(machine) => Some(Blocked::Deferred(
                "it cannot be drained until every other Node has a healthy etcd member".to_owned(),
            )),
            // Two that are down would each wait for the other.
            _ => None,
        };
        self.check(Rule::DrainFirst, drain)?;
        if let Some(member) = member {
            return Ok(self.removal(member));
        }
        if self.is_stuck(machine) {
            let host = machine.bare_metal_host.map_or("its host".to_owned(), |name| format!("BareMetalHost {name}"));
            return Err(Blocked::Deferred(format!(
                "{host} has not been freed. If its BMC is dead, make sure that it stays off, annotate it with \
                 baremetalhost.metal3.io/detached and delete it"
            )));
        }
        if machine.stage == DeletionStage::Released {
            return Err(underway("freed the host of"));
        }
        if let Some(node) = node {
            return Ok(Action::RemoveNode(node.name.clone()));
        }
        self.is_accounted_for(machine).map(|()| Action::Release(at))
    }
}
