//! Adds and deletes Machines, for `replicas` and for a rollout.

use std::cmp::Reverse;

use openshift_agent_api::record::Ledger;

use super::rules::Rule;
use super::{Action, Hold, Pass, Seat};

fn wait(objection: Option<Hold>) -> Result<(), Hold> {
    objection.map_or(Ok(()), Err)
}

impl<'a> Pass<'a> {
    fn newcomer(self) -> Option<Hold> {
        let (_, seat) = self.newcomers().next()?;
        let goal = if seat.has_host { "has joined etcd" } else { "has a host" };
        Some(Hold::Deferred(format!("waiting until Machine {} {goal}", seat.name)))
    }

    pub fn grow(self, ledger: &Ledger) -> Option<Result<Action, Hold>> {
        let situation = self.situation;
        // The surge makes room for the successor of a Machine whose host may never be freed.
        let has_room = situation.seats.len() < situation.replicas + situation.max_surge;
        let count = match situation.enforces(Rule::CountLeavers) {
            true => situation.seats.iter().filter(|seat| !(has_room && self.is_stranded(seat))).count(),
            false => situation.staying().count(),
        };
        if situation.is_adding {
            return Some(Err(Hold::Underway("making a Machine".to_owned())));
        }
        (count < situation.ceiling()).then(|| {
            // A replacement that has already taken a member away is finished.
            if count >= situation.replicas {
                self.is_not_frozen()?;
            }
            wait(self.can_admit())?;
            self.check(Rule::OneAtATime, self.newcomer())?;
            // The new Machine could get the same host, whose name would then match what is left of the old one.
            let leftover = ledger.leaving_nodes.iter().find(|node| self.seat_on(node).is_none());
            wait(leftover.map(|node| Hold::Deferred(format!("waiting until Node {node} has left etcd"))))?;
            let unhealthy = self.unhealthy_member();
            wait(unhealthy.map(|it| Hold::Deferred(format!("{}, so etcd admits no other", it.message()))))?;
            // A control plane that has lost a member gets it back even during an upgrade, which needs three.
            let is_owed = count < situation.replicas && ledger.repairs.iter().any(|repair| repair.is_open);
            if !is_owed && self.look.voters() >= 3 {
                self.is_calm(false)?;
                self.is_settled()?;
            }
            Ok(Action::Add)
        })
    }

    pub fn shrink(self) -> Option<Result<Action, Hold>> {
        let (staying, ceiling) = (self.situation.staying().count(), self.situation.ceiling());
        if staying < ceiling || (staying == ceiling && !self.situation.is_rolling()) {
            return None;
        }
        // Taking back a Machine that has not joined costs nothing.
        if let Some((at, seat)) = self.newcomers().find(|(_, seat)| staying > ceiling || seat.is_due) {
            return Some(self.may_leave(seat).map(|()| Action::Delete(at)));
        }
        let (at, victim) = self.victim()?;
        Some(self.may_give_up(victim).map(|()| Action::Delete(at)))
    }

    fn may_give_up(self, victim: &Seat) -> Result<(), Hold> {
        self.check(Rule::OneAtATime, self.newcomer())?;
        self.is_calm(false)?;
        if self.is_well(victim) {
            let other = self
                .situation
                .seats
                .iter()
                .filter(|seat| !self.is_stranded(seat))
                .find(|seat| !seat.is_staying() || !self.is_well(seat));
            let state = |seat: &Seat| if seat.is_staying() { "is healthy" } else { "has left" };
            wait(other.map(|it| Hold::Deferred(format!("waiting until Machine {} {}", it.name, state(it)))))?;
        }
        self.may_leave(victim)
    }

    /// As in the kubeadm control plane, except that a Machine that is down goes before any healthy one that is merely
    /// older, since no healthy one could go.
    fn victim(self) -> Option<(usize, &'a Seat<'a>)> {
        let rank = |seat: &Seat| (seat.is_offered, seat.is_due, !self.is_well(seat));
        let best = self.situation.staying().map(rank).max()?;
        let candidates = || self.seats().filter(move |(_, seat)| seat.is_staying() && rank(seat) == best);
        candidates().max_by_key(|(_, seat)| {
            let is_beside = |other: &Seat| other.failure_domain == seat.failure_domain;
            let is_astray = seat.failure_domain.is_none_or(|own| !self.situation.failure_domains.contains(&own));
            let crowding = (
                candidates().filter(|(_, other)| is_beside(other)).count(),
                self.situation.staying().filter(|other| is_beside(other)).count(),
            );
            (is_astray, (!is_astray).then_some(crowding), Reverse((seat.created, seat.name)))
        })
    }
}
