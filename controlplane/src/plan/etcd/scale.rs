//! Adds and deletes Machines, for `replicas` and for a rollout.

use std::cmp::Reverse;

use openshift_agent_api::stored::record::MembershipRecord;

use super::decide::{Action, Blocked, MachineState, Membership};
use super::rules::Rule;

fn wait(block: Option<Blocked>) -> Result<(), Blocked> {
    block.map_or(Ok(()), Err)
}

impl<'a> Membership<'a> {
    fn joining_machine(self) -> Option<Blocked> {
        let (_, machine) = self.joining_machines().next()?;
        let goal = if machine.has_host { "has joined etcd" } else { "has a host" };
        Some(Blocked::Deferred(format!("waiting until Machine {} {goal}", machine.name)))
    }

    pub fn scale_up(self, membership: &MembershipRecord) -> Option<Result<Action, Blocked>> {
        let input = self.input;
        // The surge makes room for the successor of a Machine whose host may never be freed.
        let has_room = input.machines.len() < input.replicas + input.max_surge;
        let count = match input.enforces(Rule::CountLeavers) {
            true => input.machines.iter().filter(|machine| !(has_room && self.is_stuck(machine))).count(),
            false => input.staying().count(),
        };
        if input.is_adding {
            return Some(Err(Blocked::Underway("making a Machine".to_owned())));
        }
        (count < input.ceiling()).then(|| {
            // A replacement that has already taken a member away is finished.
            if count >= input.replicas {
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
            let is_owed =
                count < input.replicas && membership.remediations.iter().any(|remediation| remediation.is_open);
            if !is_owed && self.etcd.voters() >= 3 {
                self.no_upgrade_in_progress(false)?;
                self.revisions_have_converged()?;
            }
            Ok(Action::Add)
        })
    }

    pub fn scale_down(self) -> Option<Result<Action, Blocked>> {
        let (staying, ceiling) = (self.input.staying().count(), self.input.ceiling());
        if staying < ceiling || (staying == ceiling && !self.input.is_rolling()) {
            return None;
        }
        // Taking back a Machine that has not joined costs nothing.
        if let Some((at, machine)) =
            self.joining_machines().find(|(_, machine)| staying > ceiling || machine.needs_rollout)
        {
            return Some(self.may_leave(machine).map(|()| Action::Delete(at)));
        }
        let (at, next_to_delete) = self.next_to_delete()?;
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
    fn next_to_delete(self) -> Option<(usize, &'a MachineState<'a>)> {
        let rank =
            |machine: &MachineState| (machine.has_delete_annotation, machine.needs_rollout, !self.is_healthy(machine));
        let best = self.input.staying().map(rank).max()?;
        let candidates = || self.machines().filter(move |(_, machine)| machine.is_staying() && rank(machine) == best);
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
