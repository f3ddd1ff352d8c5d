//! Decides the next change to the members of an installed control plane of several nodes.
//!
//! It knows nothing of Kubernetes objects, so a test can take it through thousands of histories in seconds.

mod departure;
#[cfg(test)]
mod histories;
mod repair;
mod rules;
mod size;
#[cfg(test)]
mod tests;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::record::Ledger;
use openshift_agent_api::upkeep::Remediation;

use crate::facts::{EtcdMember, Look};
pub use repair::name_replacement;
use rules::Rule;

#[derive(Clone, Default)]
pub struct Situation<'a> {
    pub now: Timestamp,
    pub cluster_id: String,
    pub replicas: usize,
    pub max_surge: usize,
    pub limits: Remediation,
    pub failure_domains: Vec<&'a str>,
    pub seats: Vec<Seat<'a>>,
    /// A Machine has been decided on, and does not exist yet.
    pub is_adding: bool,
    /// An upgrade has been asked for. The cluster may refuse it now, and start it at any moment.
    pub is_upgrade_asked: bool,
    /// Why no new host could join.
    pub obstacle: Option<&'a str>,
    /// Why no Machine may ever start on its way out.
    pub frozen: Option<&'a str>,
    pub look: Option<&'a Look>,
    #[cfg(test)]
    pub waived: Option<Rule>,
}

/// A control-plane Machine.
#[derive(Clone, Debug, Default)]
pub struct Seat<'a> {
    pub name: &'a str,
    /// The name that its Node has, had or will have.
    pub node: Option<&'a str>,
    pub created: Timestamp,
    pub failure_domain: Option<&'a str>,
    pub stage: Stage,
    pub deleted: Option<Timestamp>,
    pub bare_metal_host: Option<&'a str>,
    pub mark: Option<Mark>,
    /// A rollout is to replace it.
    pub is_due: bool,
    /// The user wants it to be the first to go.
    pub is_offered: bool,
    /// It has a host that is, or may soon be, a member.
    pub has_host: bool,
    pub is_installing: bool,
    /// Why a Machine that takes its place would wait for the user.
    pub replacement_wait: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    Staying,
    /// It is deleted, and nothing has happened to its Node yet.
    Held,
    Draining,
    Drained,
    /// Its host is being wiped.
    Released,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// By the user's annotation.
    Asked,
    HealthCheck,
}

/// Seats are named by their position.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Add,
    Delete(usize),
    Drain(usize),
    /// The Node goes with it, or the etcd operator would add the member again.
    RemoveMember {
        id: u64,
        node: Option<String>,
    },
    RemoveNode(String),
    Release(usize),
    /// Pauses the control plane's MachineConfigPool, or lets it go on.
    PausePool(bool),
}

/// Why something does not happen now.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    /// A change is going its way, and no other may start.
    Underway(String),
    Deferred(String),
    /// It takes the user to lift this one.
    Refused(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    /// Holds up all the others.
    Everything,
    Departure(usize),
    Repair(usize),
    Growth,
    Shrinking,
}

#[derive(Debug, Default)]
pub struct Decision {
    pub action: Option<Action>,
    /// The action may be taken only if the cluster, asked again, still looks the same.
    pub needs_confirmation: bool,
    pub holds: Vec<(Topic, Hold)>,
}

impl Hold {
    pub fn message(&self) -> &str {
        let (Self::Underway(message) | Self::Deferred(message) | Self::Refused(message)) = self;
        message
    }
}

impl Decision {
    pub fn hold(&self, topic: Topic) -> Option<&Hold> {
        let about = |wanted| self.holds.iter().find(|(topic, _)| *topic == wanted).map(|(_, hold)| hold);
        about(topic).or_else(|| about(Topic::Everything))
    }

    /// True if nothing after this attempt may be tried.
    fn ends_with(&mut self, topic: Topic, attempt: Result<Action, Hold>, situation: &Situation) -> bool {
        match attempt {
            Ok(action) => {
                self.needs_confirmation = action != Action::Add && situation.enforces(Rule::ConfirmFirst);
                self.action = Some(action);
                true
            }
            Err(Hold::Underway(message)) if situation.enforces(Rule::OneAtATime) => {
                self.holds.push((Topic::Everything, Hold::Underway(message)));
                true
            }
            Err(hold) => {
                self.holds.push((topic, hold));
                false
            }
        }
    }
}

impl Seat<'_> {
    pub fn is_staying(&self) -> bool {
        self.stage == Stage::Staying
    }
}

impl<'a> Situation<'a> {
    fn staying(&self) -> impl Iterator<Item = &Seat<'a>> {
        self.seats.iter().filter(|seat| seat.is_staying())
    }

    pub fn is_rolling(&self) -> bool {
        self.staying().any(|seat| seat.is_due)
    }

    /// The most Machines that there may be at present, those being deleted included.
    fn ceiling(&self) -> usize {
        self.replicas + if self.is_rolling() { self.max_surge } else { 0 }
    }

    /// True if the management cluster alone shows that something is to be done.
    pub fn has_work(&self, ledger: &Ledger) -> bool {
        let has_work = |seat: &Seat| self.is_leaving(seat) || seat.is_due || seat.mark.is_some();
        self.seats.len() != self.replicas || self.seats.iter().any(has_work) || self.has_leaving_nodes(ledger)
    }

    /// False for a deleted Machine that is held for good, and so changes nothing in the cluster.
    pub fn is_leaving(&self, seat: &Seat) -> bool {
        let needs_replacement = self.staying().count() < self.replicas;
        let is_irreplaceable = |look: &Look| look.has_machine_api && Pass { situation: self, look }.votes(seat);
        let is_held_for_good = self.frozen.is_some() || (needs_replacement && self.look.is_some_and(is_irreplaceable));
        !(seat.is_staying() || (seat.stage == Stage::Held && is_held_for_good))
    }

    fn has_leaving_nodes(&self, ledger: &Ledger) -> bool {
        let is_held =
            |node: &str| self.seats.iter().any(|it| it.node == Some(node) && !it.is_staying() && !self.is_leaving(it));
        ledger.leaving_nodes.iter().any(|node| !is_held(node))
    }

    /// False while etcd is not known to have followed the last change to the Machines.
    pub fn is_steady(&self, ledger: &Ledger) -> bool {
        let is_joining = |look| Pass { situation: self, look }.newcomers().next().is_some();
        !self.has_leaving_nodes(ledger) && self.look.map_or(!self.has_work(ledger), |look| !is_joining(look))
    }
}

/// A situation with a look at the cluster.
#[derive(Clone, Copy)]
struct Pass<'a> {
    situation: &'a Situation<'a>,
    look: &'a Look,
}

impl<'a> Pass<'a> {
    fn seats(self) -> impl Iterator<Item = (usize, &'a Seat<'a>)> {
        self.situation.seats.iter().enumerate()
    }

    fn member_of(self, seat: &Seat) -> Option<&'a EtcdMember> {
        self.look.member_on(seat.node?)
    }

    fn seat_on(self, node: &str) -> Option<&'a Seat<'a>> {
        self.situation.seats.iter().find(|seat| seat.node == Some(node))
    }

    fn has_machine(self, member: &EtcdMember) -> bool {
        self.look.node_name(member).is_some_and(|node| self.seat_on(node).is_some())
    }

    fn votes(self, seat: &Seat) -> bool {
        self.member_of(seat).is_some_and(|member| !member.is_learner)
    }

    fn holds_up_quorum(self, seat: &Seat) -> bool {
        self.member_of(seat).is_some_and(EtcdMember::is_healthy_voter)
    }

    fn is_well(self, seat: &Seat) -> bool {
        let node = seat.node.and_then(|name| self.look.node(name));
        self.holds_up_quorum(seat) && node.is_some_and(|node| node.ready_since.is_some() && !node.is_updating)
    }

    fn newcomers(self) -> impl Iterator<Item = (usize, &'a Seat<'a>)> {
        self.seats().filter(move |(_, seat)| seat.is_staying() && !self.votes(seat))
    }
}

/// A change to `ledger` must be stored before the action is taken. Deciding again after that gives the same action.
pub fn decide(situation: &Situation, ledger: &mut Ledger) -> Decision {
    departure::note_leavers(situation, ledger);
    repair::tidy(situation, ledger);
    let mut decision = Decision::default();
    let Some(look) = situation.look else { return decision };
    let pass = Pass { situation, look };
    if let Err(hold) = pass.is_same_cluster().and_then(|()| pass.has_quorum()) {
        decision.holds.push((Topic::Everything, hold));
        return decision;
    }
    pass.forget_gone(ledger);
    let mut ends_with = |topic, attempt| decision.ends_with(topic, attempt, situation);
    let sweep = pass.sweep(ledger);
    let _has_ended = pass.guard_last_two(sweep.as_ref()).is_some_and(|action| ends_with(Topic::Everything, Ok(action)))
        || sweep.is_some_and(|attempt| ends_with(Topic::Growth, attempt))
        || pass.leavers().into_iter().any(|(at, seat)| ends_with(Topic::Departure(at), pass.depart(at, seat)))
        || pass.marked().into_iter().any(|(at, seat)| ends_with(Topic::Repair(at), pass.repair(at, seat, ledger)))
        || pass.grow(ledger).is_some_and(|attempt| ends_with(Topic::Growth, attempt))
        || pass.shrink().is_some_and(|attempt| ends_with(Topic::Shrinking, attempt));
    decision
}
