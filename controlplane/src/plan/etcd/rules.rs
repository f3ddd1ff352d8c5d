//! The safety rules. Each has a name, so that a test can waive it and see the harm.

use super::decide::{Action, Blocked, Input, MachineState, Membership};
use crate::observed::etcd::EtcdMember;
use crate::observed::machines::{DeletionStage, RemediationRequest};
use crate::observed::workload::API_SERVER;
use openshift_agent_api::role::NodeRole;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Machines are matched with members by name, and sites share host names.
    SameCluster,
    /// Without a healthy majority, a member that seems dead may only be out of the probe's reach.
    Quorum,
    OthersHealthy,
    /// A healthy etcd member says nothing of the API server next to it.
    OthersServe,
    TwoRemain,
    /// Arbiters can hold a quorum that no API server is left to use.
    LastApiServer,
    /// With two Nodes left, OpenShift's own guard lets the machine-config operator reboot one.
    PausePool,
    OneAtATime,
    ConfirmFirst,
    /// Upgrades and MachineConfigs take healthy nodes down for minutes.
    NoUpgradeInProgress,
    /// So does the etcd operator, with members.
    RevisionsConverged,
    Replaceable,
    DrainFirst,
    MemberBeforeHost,
    /// A member or Node of no known Machine may be that of the Machine that is about to go.
    MembersAccountedFor,
    RemoveOrphans,
    CountLeavers,
    RemediationLimits,
}

impl Input<'_> {
    #[cfg(not(test))]
    pub(super) fn enforces(&self, _: Rule) -> bool {
        true
    }

    #[cfg(test)]
    pub(super) fn enforces(&self, rule: Rule) -> bool {
        self.waived != Some(rule)
    }
}

const MACHINE_API: &str = "the cluster's own Machine API is running, so its etcd operator would not admit a node that \
                           Cluster API has made";

impl Membership<'_> {
    /// Fails with the objection, if there is one.
    pub fn check(self, rule: Rule, block: Option<Blocked>) -> Result<(), Blocked> {
        block.filter(|_| self.input.enforces(rule)).map_or(Ok(()), Err)
    }

    pub fn is_same_cluster(self) -> Result<(), Blocked> {
        let (found, own) = (&self.etcd.cluster_id, &self.input.cluster_id);
        let other =
            (found != own).then(|| Blocked::Refused(format!("these are the members of cluster {found}, not {own}")));
        self.check(Rule::SameCluster, other)
    }

    /// Fails with the reason why the members stay as they are for good.
    pub fn is_not_frozen(self) -> Result<(), Blocked> {
        self.input.frozen.map_or(Ok(()), |cause| Err(Blocked::Refused(cause.to_owned())))
    }

    pub fn has_quorum(self) -> Result<(), Blocked> {
        let lost = (!self.etcd.has_quorum()).then(|| {
            let (healthy, voters) = (self.etcd.healthy_voters(), self.etcd.voters());
            Blocked::Refused(format!(
                "only {healthy} of etcd's {voters} voting members are healthy, which is no quorum"
            ))
        });
        self.check(Rule::Quorum, lost)
    }

    pub fn can_admit(self) -> Option<Blocked> {
        let refusal = self.etcd.has_machine_api.then(|| Blocked::Refused(MACHINE_API.to_owned()));
        refusal.or_else(|| self.input.join_blocker.map(|join_blocker| Blocked::Deferred(join_blocker.to_owned())))
    }

    /// `is_urgent` is for a remediation, which an upgrade that the cluster refuses must not hold up.
    pub fn no_upgrade_in_progress(self, is_urgent: bool) -> Result<(), Blocked> {
        let work = match (self.etcd.is_upgrading, self.etcd.is_reconfiguring) {
            (true, _) => Some("waiting for the end of the upgrade"),
            (_, true) => Some("waiting until the control plane has rebooted for its MachineConfig"),
            _ => (self.input.is_upgrade_asked && !is_urgent)
                .then_some("waiting until the upgrade that was asked for has ended, or is withdrawn"),
        };
        self.check(Rule::NoUpgradeInProgress, work.map(|work| Blocked::Deferred(work.to_owned())))
    }

    /// A node that is down while the cluster is busy may only be rebooting.
    pub fn may_be_dead(self) -> Result<(), Blocked> {
        self.no_upgrade_in_progress(true).map_err(|blocked| {
            let advice = "If the node is dead, annotate its Machine with cluster.x-k8s.io/remediate-machine";
            Blocked::Deferred(format!("{}. {advice}", blocked.message()))
        })
    }

    /// Keeps the pools paused from just before etcd shrinks to two voting members until it has three again.
    pub fn guard_last_two(self, remove_orphan: Option<&Result<Action, Blocked>>) -> Option<Action> {
        let is_swept = |member: &&EtcdMember| matches!(remove_orphan, Some(Ok(Action::RemoveMember { id, .. })) if *id == member.id);
        let swept = self.etcd.members.iter().filter(is_swept).filter(|member| !member.is_learner).count();
        let leaving =
            self.machines().filter(|(_, machine)| machine.stage > DeletionStage::Held && self.votes(machine)).count();
        let wanted = self.etcd.voters() < 3 + swept + leaving && self.input.enforces(Rule::PausePool);
        let is_due = if wanted { self.etcd.pool.is_running() } else { self.etcd.pool.is_ours() };
        is_due.then_some(Action::PausePool(wanted))
    }

    /// The other voters must run every static pod that this Machine's node runs.
    fn others_serve(self, machine: &MachineState) -> Result<(), Blocked> {
        let own = machine.node.and_then(|name| self.etcd.node(name)).map_or(&[][..], |node| &node.lacks);
        let others = self.etcd.nodes.iter().filter(|node| Some(node.name.as_str()) != machine.node);
        let mut voters =
            others.filter(|node| self.etcd.member_on(&node.name).is_some_and(EtcdMember::is_healthy_voter));
        let fault = voters.find_map(|node| match node.ready_since {
            None => Some(format!("Node {}", node.name)),
            Some(_) => {
                node.lacks.iter().find(|it| !own.contains(it)).map(|it| format!("Pod {}{}", it.prefix, node.name))
            }
        });
        self.check(Rule::OthersServe, fault.map(|fault| Blocked::Deferred(format!("waiting until {fault} is ready"))))
    }

    /// A node that is down serves nothing, so it may always go. One whose kubelet alone is down still serves.
    pub fn leaves_an_api_server(self, machine: &MachineState) -> Result<(), Blocked> {
        let ready_node = |machine: &MachineState| {
            machine.node.and_then(|name| self.etcd.node(name)).filter(|node| node.ready_since.is_some())
        };
        let mut others = self.input.machines_of(NodeRole::Master).filter(|other| other.name != machine.name);
        // Both may be on their way out. A drain stops no API server, so a leaving voter lets a learner go, or another
        // that has begun to leave.
        let goes_first = machine.stage > DeletionStage::Held || !self.votes(machine);
        let stays_longer =
            |other: &MachineState| other.stage <= DeletionStage::Held || (goes_first && self.holds_up_quorum(other));
        let is_last = self.input.has_arbiter
            && !machine.is_arbiter
            && (ready_node(machine).is_some() || self.holds_up_quorum(machine))
            && !others.any(|other| {
                stays_longer(other) && ready_node(other).is_some_and(|node| !node.lacks.contains(&&API_SERVER))
            });
        let message = "it has the cluster's last API server. Waiting until another control-plane node runs one";
        self.check(Rule::LastApiServer, is_last.then(|| Blocked::Deferred(message.to_owned())))
    }

    pub fn revisions_have_converged(self) -> Result<(), Blocked> {
        // A Node that is down stops the operator's round, which would then never end.
        let is_restarting = !self.etcd.has_converged && self.etcd.nodes.iter().all(|node| node.ready_since.is_some());
        let message = "waiting until the etcd operator has brought every member to its newest revision";
        self.check(Rule::RevisionsConverged, is_restarting.then(|| Blocked::Deferred(message.to_owned())))
    }

    pub fn unhealthy_member(self) -> Option<Blocked> {
        self.etcd.members.iter().find_map(EtcdMember::fault).map(Blocked::Deferred)
    }

    /// With a quorum, taking out a learner or an unhealthy member can only help.
    pub fn may_remove(self, member: &EtcdMember) -> Result<(), Blocked> {
        if !member.is_healthy_voter() {
            return Ok(());
        }
        let risk = |cause: &str| format!("removing {} would put the quorum at risk: {cause}", member.title());
        self.check(
            Rule::OthersHealthy,
            self.unhealthy_member().map(|blocked| Blocked::Refused(risk(blocked.message()))),
        )?;
        self.check(Rule::TwoRemain, (self.etcd.voters() < 3).then(|| Blocked::Refused(risk("one would be left"))))?;
        let own = self.etcd.node_name(member);
        let rebooting = self.etcd.nodes.iter().find(|node| node.is_updating && Some(node.name.as_str()) != own);
        let rebooting = rebooting.map(|node| Blocked::Deferred(risk(&format!("Node {} is being updated", node.name))));
        self.check(Rule::NoUpgradeInProgress, rebooting)?;
        self.revisions_have_converged()
    }

    pub fn is_accounted_for(self, machine: &MachineState) -> Result<(), Blocked> {
        let member = self.etcd.members.iter().find(|member| !self.has_machine(member)).map(EtcdMember::title);
        let node = || self.etcd.nodes.iter().find(|node| self.machine_on(&node.name).is_none());
        let stranger = member.or_else(|| node().map(|node| format!("Node {}", node.name)));
        let doubt = stranger.filter(|_| machine.node.is_none()).map(|stranger| {
            Blocked::Deferred(format!("{stranger} belongs to no known Machine, and may be that of {}", machine.name))
        });
        self.check(Rule::MembersAccountedFor, doubt)
    }

    /// Whether a Machine may start on its way out.
    pub fn may_leave(self, machine: &MachineState) -> Result<(), Blocked> {
        self.is_not_frozen()?;
        self.is_accounted_for(machine)?;
        let others = || self.input.machines.iter().filter(|other| other.name != machine.name);
        if self.votes(machine) && self.input.needs_replacement(machine) {
            let wait =
                machine.replacement_wait.map(|wait| Blocked::Deferred(format!("its replacement would wait: {wait}")));
            self.check(Rule::Replaceable, self.can_admit().or(wait))?;
        }
        if self.is_healthy(machine) {
            self.no_upgrade_in_progress(machine.remediation_request.is_some())?;
        } else if self.votes(machine) && machine.remediation_request != Some(RemediationRequest::Asked) {
            self.may_be_dead()?;
        }
        if self.holds_up_quorum(machine) {
            let leaving = others()
                .find(|other| other.stage > DeletionStage::Held && !self.is_stuck(other))
                .map(|other| (other.name, "left"));
            let joining =
                self.joining_machines().find(|(_, new)| new.has_host).map(|(_, new)| (new.name, "joined etcd"));
            let other = leaving.or(joining).map(|(name, done)| format!("waiting until Machine {name} has {done}"));
            self.check(Rule::OneAtATime, other.map(Blocked::Deferred))?;
        }
        self.member_of(machine).map_or(Ok(()), |member| self.may_remove(member))?;
        self.leaves_an_api_server(machine)?;
        if self.is_healthy(machine) { self.others_serve(machine) } else { Ok(()) }
    }
}
