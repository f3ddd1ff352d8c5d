//! Adds and deletes Machines, for `replicas` and for a rollout.

use std::cmp::Reverse;

use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::MembershipRecord;

use super::decide::{Action, Blocked, MachineState, Membership};
use super::rules::Rule;

fn wait(block: Option<Blocked>) -> Result<(), Blocked> {
    block.map_or(Ok(()), Err)
}

type Attempt = Result<Action, Blocked>;

/// One role's wait must not hide what can be done for the other.
fn for_either_role(attempt: impl Fn(NodeRole) -> Option<Attempt>) -> Option<Attempt> {
    NodeRole::OF_CONTROL_PLANE.into_iter().filter_map(attempt).min_by_key(Result::is_err)
}

impl<'a> Membership<'a> {
    fn joining_machine(self) -> Option<Blocked> {
        let (_, machine) = self.joining_machines().next()?;
        let goal = if machine.has_host { "has joined etcd" } else { "has a host" };
        Some(Blocked::Deferred(format!("waiting until Machine {} {goal}", machine.name)))
    }

    pub fn scale_up(self, membership: &MembershipRecord) -> Option<Attempt> {
        if self.input.is_adding {
            return Some(Err(Blocked::Underway("making a Machine".to_owned())));
        }
        for_either_role(|role| self.scale_up_role(role, membership))
    }

    fn scale_up_role(self, role: NodeRole, membership: &MembershipRecord) -> Option<Attempt> {
        let (input, wanted) = (self.input, self.input.wanted(role));
        // The surge makes room for the successor of a Machine whose host may never be freed.
        let has_room = input.machines_of(role).count() < wanted + input.max_surge;
        let count = match input.enforces(Rule::CountLeavers) {
            true => input.machines_of(role).filter(|machine| !(has_room && self.is_stuck(machine))).count(),
            false => input.staying_of(role).count(),
        };
        let is_changing = |other| other != role && input.staying_of(other).count() != input.wanted(other);
        let ceiling =
            if NodeRole::OF_CONTROL_PLANE.into_iter().any(is_changing) { wanted } else { input.ceiling(role) };
        (count < ceiling).then(|| {
            // A replacement that has already taken a member away is finished.
            if count >= wanted {
                self.is_not_frozen()?;
            }
            wait(self.can_admit())?;
            self.check(Rule::OneAtATime, self.joining_machine())?;
            // The new Machine could get the same host, whose name would then match what is left of the old one.
            let leftover = membership.leaving_nodes.iter().find(|node| self.machine_on(node).is_none());
            wait(leftover.map(|node| Blocked::Deferred(format!("waiting until Node {node} has left etcd"))))?;
            let unhealthy = self.unhealthy_member();
            wait(unhealthy.map(|it| Blocked::Deferred(format!("{}, so etcd admits no other", it.message()))))?;
            // A control plane that has lost a member gets it back even during an upgrade, which needs three.
            let is_owed = count < wanted && membership.remediations.iter().any(|remediation| remediation.is_open);
            if !is_owed && self.etcd.voters() >= 3 {
                self.no_upgrade_in_progress(false)?;
                self.revisions_have_converged()?;
            }
            Ok(Action::Add(role))
        })
    }

    pub fn scale_down(self) -> Option<Attempt> {
        for_either_role(|role| self.scale_down_role(role))
    }

    fn scale_down_role(self, role: NodeRole) -> Option<Attempt> {
        let (staying, ceiling) = (self.input.staying_of(role).count(), self.input.ceiling(role));
        // A surge that waits for a host would hold up the other role's replacement, which cannot free one for it.
        let is_short = |other| self.input.staying_of(other).count() < self.input.wanted(other);
        let is_in_the_way = staying > self.input.wanted(role) && NodeRole::OF_CONTROL_PLANE.into_iter().any(is_short);
        let without_host = self.joining_machines().find(|(_, machine)| machine.role() == role && !machine.has_host);
        if let Some((at, machine)) = without_host.filter(|_| is_in_the_way) {
            return Some(self.may_leave(machine).map(|()| Action::Delete(at)));
        }
        if staying < ceiling || (staying == ceiling && !self.input.is_rolling(role)) {
            return None;
        }
        // Taking back a Machine that has not joined costs nothing.
        if let Some((at, machine)) = self
            .joining_machines()
            .find(|(_, machine)| machine.role() == role && (staying > ceiling || machine.needs_rollout))
        {
            return Some(self.may_leave(machine).map(|()| Action::Delete(at)));
        }
        let (at, next_to_delete) = self.next_to_delete(role)?;
        Some(self.may_give_up(next_to_delete).map(|()| Action::Delete(at)))
    }

    fn may_give_up(self, next_to_delete: &MachineState) -> Result<(), Blocked> {
        self.check(Rule::OneAtATime, self.joining_machine())?;
        self.no_upgrade_in_progress(false)?;
        if self.is_healthy(next_to_delete) {
            let other = self
                .input
                .machines
                .iter()
                .filter(|machine| !self.is_stuck(machine))
                .find(|machine| !machine.is_staying() || !self.is_healthy(machine));
            let state = |machine: &MachineState| if machine.is_staying() { "is healthy" } else { "has left" };
            wait(other.map(|it| Blocked::Deferred(format!("waiting until Machine {} {}", it.name, state(it)))))?;
        }
        self.may_leave(next_to_delete)
    }

    /// As in the kubeadm control plane, except that a Machine that is down goes before any healthy one that is merely
    /// older, since no healthy one could go.
    fn next_to_delete(self, role: NodeRole) -> Option<(usize, &'a MachineState<'a>)> {
        let rank =
            |machine: &MachineState| (machine.has_delete_annotation, machine.needs_rollout, !self.is_healthy(machine));
        let best = self.input.staying_of(role).map(rank).max()?;
        let candidates = || {
            self.machines()
                .filter(move |(_, machine)| machine.is_staying() && machine.role() == role && rank(machine) == best)
        };
        candidates().max_by_key(|(_, machine)| {
            let is_beside = |other: &MachineState| other.failure_domain == machine.failure_domain;
            let is_astray = machine.failure_domain.is_none_or(|own| !self.input.failure_domains.contains(&own));
            let crowding = (
                candidates().filter(|(_, other)| is_beside(other)).count(),
                self.input.staying().filter(|other| is_beside(other)).count(),
            );
            (is_astray, (!is_astray).then_some(crowding), Reverse((machine.created, machine.name)))
        })
    }
}
