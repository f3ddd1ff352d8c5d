//! The safety rules. Each has a name, so that a test can waive it and see the harm.

use super::{Action, Hold, Mark, Pass, Seat, Situation, Stage};
use crate::facts::{EtcdMember, PoolPause};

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
    /// With two Nodes left, OpenShift's own guard lets the machine-config operator reboot one.
    PausePool,
    OneAtATime,
    ConfirmFirst,
    /// Upgrades and MachineConfigs take healthy nodes down for minutes.
    Calm,
    /// So does the etcd operator, with members.
    Settled,
    Replaceable,
    DrainFirst,
    MemberBeforeHost,
    /// A member or Node of no known Machine may be that of the Machine that is about to go.
    MembersAccountedFor,
    Sweep,
    CountLeavers,
    RepairLimits,
}

impl Situation<'_> {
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

impl Pass<'_> {
    /// Fails with the objection, if there is one.
    pub fn check(self, rule: Rule, objection: Option<Hold>) -> Result<(), Hold> {
        objection.filter(|_| self.situation.enforces(rule)).map_or(Ok(()), Err)
    }

    pub fn is_same_cluster(self) -> Result<(), Hold> {
        let (found, own) = (&self.look.cluster_id, &self.situation.cluster_id);
        let other =
            (found != own).then(|| Hold::Refused(format!("these are the members of cluster {found}, not {own}")));
        self.check(Rule::SameCluster, other)
    }

    /// Fails with the reason why the members stay as they are for good.
    pub fn is_not_frozen(self) -> Result<(), Hold> {
        self.situation.frozen.map_or(Ok(()), |cause| Err(Hold::Refused(cause.to_owned())))
    }

    pub fn has_quorum(self) -> Result<(), Hold> {
        let lost = (!self.look.has_quorum()).then(|| {
            let (healthy, voters) = (self.look.healthy_voters(), self.look.voters());
            Hold::Refused(format!("only {healthy} of etcd's {voters} voting members are healthy, which is no quorum"))
        });
        self.check(Rule::Quorum, lost)
    }

    pub fn can_admit(self) -> Option<Hold> {
        let refusal = self.look.has_machine_api.then(|| Hold::Refused(MACHINE_API.to_owned()));
        refusal.or_else(|| self.situation.obstacle.map(|obstacle| Hold::Deferred(obstacle.to_owned())))
    }

    /// `is_urgent` is for a repair, which an upgrade that the cluster refuses must not hold up.
    pub fn is_calm(self, is_urgent: bool) -> Result<(), Hold> {
        let work = match (self.look.is_upgrading, self.look.is_reconfiguring) {
            (true, _) => Some("waiting for the end of the upgrade"),
            (_, true) => Some("waiting until the control plane has rebooted for its MachineConfig"),
            _ => (self.situation.is_upgrade_asked && !is_urgent)
                .then_some("waiting until the upgrade that was asked for has ended, or is withdrawn"),
        };
        self.check(Rule::Calm, work.map(|work| Hold::Deferred(work.to_owned())))
    }

    /// A node that is down while the cluster is busy may only be rebooting.
    pub fn may_be_dead(self) -> Result<(), Hold> {
        self.is_calm(true).map_err(|hold| {
            let advice = "If the node is dead, annotate its Machine with cluster.x-k8s.io/remediate-machine";
            Hold::Deferred(format!("{}. {advice}", hold.message()))
        })
    }

    /// Keeps the pool paused from just before etcd shrinks to two voting members until it has three again.
    pub fn guard_last_two(self, sweep: Option<&Result<Action, Hold>>) -> Option<Action> {
        let is_swept =
            |member: &&EtcdMember| matches!(sweep, Some(Ok(Action::RemoveMember { id, .. })) if *id == member.id);
        let swept = self.look.members.iter().filter(is_swept).filter(|member| !member.is_learner).count();
        let leaving = self.seats().filter(|(_, seat)| seat.stage > Stage::Held && self.votes(seat)).count();
        let wanted = self.look.voters() < 3 + swept + leaving && self.situation.enforces(Rule::PausePool);
        let is_due = self.look.pool == if wanted { PoolPause::Running } else { PoolPause::Ours };
        is_due.then_some(Action::PausePool(wanted))
    }

    /// What is broken on this node too is no worse without it.
    fn others_serve(self, seat: &Seat) -> Result<(), Hold> {
        let own = seat.node.and_then(|name| self.look.node(name)).map_or(&[][..], |node| &node.lacks);
        let others = self.look.nodes.iter().filter(|node| Some(node.name.as_str()) != seat.node);
        let mut voters =
            others.filter(|node| self.look.member_on(&node.name).is_some_and(EtcdMember::is_healthy_voter));
        let fault = voters.find_map(|node| match node.ready_since {
            None => Some(format!("Node {}", node.name)),
            Some(_) => {
                node.lacks.iter().find(|it| !own.contains(it)).map(|it| format!("Pod {}{}", it.prefix, node.name))
            }
        });
        self.check(Rule::OthersServe, fault.map(|fault| Hold::Deferred(format!("waiting until {fault} is ready"))))
    }

    pub fn is_settled(self) -> Result<(), Hold> {
        // A Node that is down stops the operator's round, which would then never end.
        let is_restarting = !self.look.is_settled && self.look.nodes.iter().all(|node| node.ready_since.is_some());
        let message = "waiting until the etcd operator has brought every member to its newest revision";
        self.check(Rule::Settled, is_restarting.then(|| Hold::Deferred(message.to_owned())))
    }

    pub fn unhealthy_member(self) -> Option<Hold> {
        self.look.members.iter().find_map(EtcdMember::fault).map(Hold::Deferred)
    }

    /// With a quorum, taking out a learner or an unhealthy member can only help.
    pub fn may_remove(self, member: &EtcdMember) -> Result<(), Hold> {
        if !member.is_healthy_voter() {
            return Ok(());
        }
        let risk = |cause: &str| format!("removing {} would put the quorum at risk: {cause}", member.title());
        self.check(Rule::OthersHealthy, self.unhealthy_member().map(|hold| Hold::Refused(risk(hold.message()))))?;
        self.check(Rule::TwoRemain, (self.look.voters() < 3).then(|| Hold::Refused(risk("one would be left"))))?;
        let own = self.look.node_name(member);
        let rebooting = self.look.nodes.iter().find(|node| node.is_updating && Some(node.name.as_str()) != own);
        let rebooting = rebooting.map(|node| Hold::Deferred(risk(&format!("Node {} is being updated", node.name))));
        self.check(Rule::Calm, rebooting)?;
        self.is_settled()
    }

    pub fn is_accounted_for(self, seat: &Seat) -> Result<(), Hold> {
        let member = self.look.members.iter().find(|member| !self.has_machine(member)).map(EtcdMember::title);
        let node = || self.look.nodes.iter().find(|node| self.seat_on(&node.name).is_none());
        let stranger = member.or_else(|| node().map(|node| format!("Node {}", node.name)));
        let doubt = stranger.filter(|_| seat.node.is_none()).map(|stranger| {
            Hold::Deferred(format!("{stranger} belongs to no known Machine, and may be that of {}", seat.name))
        });
        self.check(Rule::MembersAccountedFor, doubt)
    }

    /// Whether a Machine may start on its way out.
    pub fn may_leave(self, seat: &Seat) -> Result<(), Hold> {
        self.is_not_frozen()?;
        self.is_accounted_for(seat)?;
        let others = || self.situation.seats.iter().filter(|other| other.name != seat.name);
        let needs_replacement = others().filter(|other| other.is_staying()).count() < self.situation.replicas;
        if self.votes(seat) && needs_replacement {
            let wait = seat.replacement_wait.map(|wait| Hold::Deferred(format!("its replacement would wait: {wait}")));
            self.check(Rule::Replaceable, self.can_admit().or(wait))?;
        }
        if self.is_well(seat) {
            self.is_calm(seat.mark.is_some())?;
        } else if self.votes(seat) && seat.mark != Some(Mark::Asked) {
            self.may_be_dead()?;
        }
        if self.holds_up_quorum(seat) {
            let leaving = others()
                .find(|other| other.stage > Stage::Held && !self.is_stranded(other))
                .map(|other| (other.name, "left"));
            let joining = self.newcomers().find(|(_, new)| new.has_host).map(|(_, new)| (new.name, "joined etcd"));
            let other = leaving.or(joining).map(|(name, done)| format!("waiting until Machine {name} has {done}"));
            self.check(Rule::OneAtATime, other.map(Hold::Deferred))?;
        }
        self.member_of(seat).map_or(Ok(()), |member| self.may_remove(member))?;
        if self.is_well(seat) { self.others_serve(seat) } else { Ok(()) }
    }
}
