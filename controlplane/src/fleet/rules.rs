//! Which changes a wave may take. Each rule has a name, so that a test can waive it and see the harm.

use openshift_agent_api::upgrade_policy::Wave;

use super::member::{Failure, Member};
use super::plan::Input;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Limit,
    /// A failed change that still runs is one of those that run at once.
    FailureKeepsPlace,
    UnknownHoldsPlace,
    /// An admission is not taken back from a cluster that has used it.
    StartedKeepsPlace,
    Order,
    Soak,
    Budget,
    Ledger,
}

/// Why a wave may not take a change.
pub enum Block<'a> {
    Halted,
    /// No cluster of this wave has taken it, or asks for it.
    NotAsked(&'a Wave),
    /// These clusters of the wave have yet to take it, or to soak.
    Behind(&'a Wave, Vec<&'a Member>),
}

impl Input {
    #[cfg(not(test))]
    pub(super) fn enforces(&self, _: Rule) -> bool {
        true
    }

    #[cfg(test)]
    pub(super) fn enforces(&self, rule: Rule) -> bool {
        self.waived != Some(rule)
    }

    pub fn in_wave(&self, position: usize) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.counts && member.wave == Some(position))
    }

    pub fn failure(&self, member: &Member) -> Option<Failure> {
        member.failure(self.now, self.spec.timeout_seconds())
    }

    fn counted(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.counts && member.wave.is_some())
    }

    pub fn failed(&self) -> impl Iterator<Item = &Member> {
        self.counted().filter(|member| self.failure(member).is_some())
    }

    /// How many more clusters may fail. `None` past the budget.
    pub fn spare_failures(&self) -> Option<usize> {
        self.spec.max_failures(self.counted().count()).checked_sub(self.failed().count())
    }

    /// A paused cluster's change goes on too.
    pub fn holds_place(&self, member: &Member) -> bool {
        match member.running() {
            Some(running) if self.failure(member).is_some() => {
                !running.applied && self.enforces(Rule::FailureKeepsPlace)
            }
            Some(_) => true,
            None => {
                (member.has_started && self.enforces(Rule::StartedKeepsPlace))
                    || (member.is_unknown && member.counts && self.enforces(Rule::UnknownHoldsPlace))
            }
        }
    }

    pub fn block(&self, position: usize, change: &str) -> Option<Block<'_>> {
        let Some(mut spare) = self.spare_failures().or((!self.enforces(Rule::Budget)).then_some(0)) else {
            return Some(Block::Halted);
        };
        for (earlier, wave) in self.spec.waves.iter().enumerate().take(position).filter(|_| self.enforces(Rule::Order))
        {
            let asks = |member: &&Member| member.pending().any(|it| it == change);
            let concerned =
                Vec::from_iter(self.in_wave(earlier).filter(|member| asks(member) || member.has_taken(change)));
            if concerned.is_empty() {
                match self.in_wave(earlier).next() {
                    Some(_) => return Some(Block::NotAsked(wave)),
                    None => continue,
                }
            }
            let soak = if self.enforces(Rule::Soak) { wave.soak_seconds() } else { 0 };
            let (done, mut behind): (Vec<&Member>, Vec<_>) =
                concerned.into_iter().partition(|it| !asks(it) && it.has_soaked(self.now, soak));
            if !done.is_empty() {
                behind.retain(|member| self.failure(member).is_none());
                // One that has gone down with the change is no success, and is passed over only as a failure would be.
                let is_down = |member: &&Member| !asks(member) && member.running().is_none() && !member.is_healthy();
                if let Some(left) = spare.checked_sub(behind.len()).filter(|_| behind.iter().all(is_down)) {
                    spare = left;
                    continue;
                }
            }
            return Some(Block::Behind(wave, behind));
        }
        None
    }
}
