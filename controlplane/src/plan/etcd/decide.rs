//! Decides the next change to the members of an installed control plane of several nodes.
//!
//! It knows nothing of Kubernetes objects, so a test can take it through thousands of histories in seconds.

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::day2::Remediation;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::MembershipRecord;

use super::rules::Rule;
use super::{remediation, removal};
use crate::observed::etcd::{EtcdMember, EtcdSnapshot};
use crate::observed::machines::{DeletionStage, RemediationRequest};

#[derive(Clone, Default)]
pub struct Input<'a> {
    pub now: Timestamp,
    pub cluster_id: String,
    /// Without the arbiter.
    pub replicas: usize,
    pub has_arbiter: bool,
    pub max_surge: usize,
    pub limits: Remediation,
    pub failure_domains: Vec<&'a str>,
    pub machines: Vec<MachineState<'a>>,
    /// A Machine has been decided on, and does not exist yet.
    pub is_adding: bool,
    /// An upgrade has been asked for. The cluster may refuse it now, and start it at any moment.
    pub is_upgrade_asked: bool,
    /// Why no new host could join.
    pub join_blocker: Option<&'a str>,
    /// Why no Machine may ever start on its way out.
    pub frozen: Option<&'a str>,
    pub etcd: Option<&'a EtcdSnapshot>,
    #[cfg(test)]
    pub waived: Option<Rule>,
}

/// A control-plane Machine.
#[derive(Clone, Debug, Default)]
pub struct MachineState<'a> {
    pub name: &'a str,
    pub is_arbiter: bool,
    /// The name that its Node has, had or will have.
    pub node: Option<&'a str>,
    pub created: Timestamp,
    pub failure_domain: Option<&'a str>,
    pub stage: DeletionStage,
    pub deleted: Option<Timestamp>,
    pub bare_metal_host: Option<&'a str>,
    pub remediation_request: Option<RemediationRequest>,
    /// A rollout is to replace it.
    pub needs_rollout: bool,
    /// The user wants it to be the first to go.
    pub has_delete_annotation: bool,
    /// It has a host that is, or may soon be, a member.
    pub has_host: bool,
    pub is_installing: bool,
    /// Why a Machine that takes its place would wait for the user.
    pub replacement_wait: Option<&'a str>,
}

/// Machines are named by their position.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Add(NodeRole),
    Delete(usize),
    Drain(usize),
    /// The Node goes with it, or the etcd operator would add the member again.
    RemoveMember {
        id: u64,
        node: Option<String>,
    },
    RemoveNode(String),
    Release(usize),
    /// Pauses the control plane's MachineConfigPools, or lets them go on.
    PausePool(bool),
}

/// Why something does not happen now.
#[derive(Clone, Debug, PartialEq)]
pub enum Blocked {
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
    Removal(usize),
    Remediation(usize),
    ScaleUp,
    ScaleDown,
}

#[derive(Debug, Default)]
pub struct Decision {
    pub action: Option<Action>,
    /// The action may be taken only if the cluster, asked again, still looks the same.
    pub needs_confirmation: bool,
    pub blocks: Vec<(Topic, Blocked)>,
}

impl Blocked {
    pub fn message(&self) -> &str {
        let (Self::Underway(message) | Self::Deferred(message) | Self::Refused(message)) = self;
        message
    }
}

impl Decision {
    pub fn blocked(&self, topic: Topic) -> Option<&Blocked> {
        let about = |wanted| self.blocks.iter().find(|(topic, _)| *topic == wanted).map(|(_, blocked)| blocked);
        about(topic).or_else(|| about(Topic::Everything))
    }

    /// True if nothing after this attempt may be tried.
    fn ends_with(&mut self, topic: Topic, attempt: Result<Action, Blocked>, input: &Input) -> bool {
        match attempt {
            Ok(action) => {
                self.needs_confirmation = !matches!(action, Action::Add(_)) && input.enforces(Rule::ConfirmFirst);
                self.action = Some(action);
                true
            }
            Err(Blocked::Underway(message)) if input.enforces(Rule::OneAtATime) => {
                self.blocks.push((Topic::Everything, Blocked::Underway(message)));
                true
            }
            Err(blocked) => {
                self.blocks.push((topic, blocked));
                false
            }
        }
    }
}

impl MachineState<'_> {
    pub fn role(&self) -> NodeRole {
        if self.is_arbiter { NodeRole::Arbiter } else { NodeRole::Master }
    }

    pub fn is_staying(&self) -> bool {
        self.stage == DeletionStage::NotDeleted
    }
}

impl<'a> Input<'a> {
    pub fn staying(&self) -> impl Iterator<Item = &MachineState<'a>> {
        self.machines.iter().filter(|machine| machine.is_staying())
    }

    pub fn machines_of(&self, role: NodeRole) -> impl Iterator<Item = &MachineState<'a>> {
        self.machines.iter().filter(move |machine| machine.role() == role)
    }

    pub fn staying_of(&self, role: NodeRole) -> impl Iterator<Item = &MachineState<'a>> {
        self.machines_of(role).filter(|machine| machine.is_staying())
    }

    pub fn wanted(&self, role: NodeRole) -> usize {
        if role == NodeRole::Arbiter { self.has_arbiter.into() } else { self.replicas }
    }

    pub fn is_rolling(&self, role: NodeRole) -> bool {
        self.staying_of(role).any(|machine| machine.needs_rollout)
    }

    /// The most Machines of a role that there may be at present, those being deleted included. Each role has hosts
    /// of its own, and so a surge of its own.
    pub fn ceiling(&self, role: NodeRole) -> usize {
        self.wanted(role) + if self.is_rolling(role) { self.max_surge } else { 0 }
    }

    pub fn needs_replacement(&self, machine: &MachineState) -> bool {
        self.staying_of(machine.role()).filter(|other| other.name != machine.name).count() < self.wanted(machine.role())
    }

    /// True if the management cluster alone shows that something is to be done.
    pub fn has_work(&self, membership: &MembershipRecord) -> bool {
        let has_work = |machine: &MachineState| {
            self.is_leaving(machine) || machine.needs_rollout || machine.remediation_request.is_some()
        };
        NodeRole::OF_CONTROL_PLANE.into_iter().any(|role| self.machines_of(role).count() != self.wanted(role))
            || self.machines.iter().any(has_work)
            || self.has_leaving_nodes(membership)
    }

    /// False for a deleted Machine that is held for good, and so changes nothing in the cluster.
    pub fn is_leaving(&self, machine: &MachineState) -> bool {
        let is_irreplaceable =
            |etcd: &EtcdSnapshot| etcd.has_machine_api && Membership { input: self, etcd }.votes(machine);
        let is_held_for_good =
            self.frozen.is_some() || (self.needs_replacement(machine) && self.etcd.is_some_and(is_irreplaceable));
        !(machine.is_staying() || (machine.stage == DeletionStage::Held && is_held_for_good))
    }

    fn has_leaving_nodes(&self, membership: &MembershipRecord) -> bool {
        let is_held = |node: &str| {
            self.machines.iter().any(|it| it.node == Some(node) && !it.is_staying() && !self.is_leaving(it))
        };
        membership.leaving_nodes.iter().any(|node| !is_held(node))
    }

    /// False while etcd is not known to have followed the last change to the Machines.
    pub fn is_steady(&self, membership: &MembershipRecord) -> bool {
        let is_joining = |etcd| Membership { input: self, etcd }.joining_machines().next().is_some();
        !self.has_leaving_nodes(membership) && self.etcd.map_or(!self.has_work(membership), |etcd| !is_joining(etcd))
    }
}

/// The input, once etcd's members have been read.
#[derive(Clone, Copy)]
pub struct Membership<'a> {
    pub input: &'a Input<'a>,
    pub etcd: &'a EtcdSnapshot,
}

impl<'a> Membership<'a> {
    pub fn machines(self) -> impl Iterator<Item = (usize, &'a MachineState<'a>)> {
        self.input.machines.iter().enumerate()
    }

    pub fn member_of(self, machine: &MachineState) -> Option<&'a EtcdMember> {
        self.etcd.member_on(machine.node?)
    }

    pub fn machine_on(self, node: &str) -> Option<&'a MachineState<'a>> {
        self.input.machines.iter().find(|machine| machine.node == Some(node))
    }

    pub fn has_machine(self, member: &EtcdMember) -> bool {
        self.etcd.node_name(member).is_some_and(|node| self.machine_on(node).is_some())
    }

    pub fn votes(self, machine: &MachineState) -> bool {
        self.member_of(machine).is_some_and(|member| !member.is_learner)
    }

    pub fn holds_up_quorum(self, machine: &MachineState) -> bool {
        self.member_of(machine).is_some_and(EtcdMember::is_healthy_voter)
    }

    pub fn is_healthy(self, machine: &MachineState) -> bool {
        let node = machine.node.and_then(|name| self.etcd.node(name));
        self.holds_up_quorum(machine) && node.is_some_and(|node| node.ready_since.is_some() && !node.is_updating)
    }

    pub fn joining_machines(self) -> impl Iterator<Item = (usize, &'a MachineState<'a>)> {
        self.machines().filter(move |(_, machine)| machine.is_staying() && !self.votes(machine))
    }
}

/// A change to `membership` must be stored before the action is taken. Deciding again after that gives the same action.
pub fn decide(input: &Input, membership: &mut MembershipRecord) -> Decision {
    removal::record_leaving_nodes(input, membership);
    remediation::prune(input, membership);
    let mut decision = Decision::default();
    let Some(etcd) = input.etcd else { return decision };
    let members = Membership { input, etcd };
    if let Err(blocked) = members.is_same_cluster().and_then(|()| members.has_quorum()) {
        decision.blocks.push((Topic::Everything, blocked));
        return decision;
    }
    members.forget_gone(membership);
    // The first attempt that leads to an action, or finds one under way, ends the decision.
    let mut ends_with = |topic, attempt| decision.ends_with(topic, attempt, input);
    'attempts: {
        let orphan = members.remove_orphan(membership);
        if let Some(action) = members.guard_last_two(orphan.as_ref())
            && ends_with(Topic::Everything, Ok(action))
        {
            break 'attempts;
        }
        if let Some(attempt) = orphan
            && ends_with(Topic::ScaleUp, attempt)
        {
            break 'attempts;
        }
        for (position, machine) in members.deleted_machines() {
            if ends_with(Topic::Removal(position), members.next_removal_step(position, machine)) {
                break 'attempts;
            }
        }
        for (position, machine) in members.machines_to_remediate() {
            if ends_with(Topic::Remediation(position), members.remediate(position, machine, membership)) {
                break 'attempts;
            }
        }
        if let Some(attempt) = members.scale_up(membership)
            && ends_with(Topic::ScaleUp, attempt)
        {
            break 'attempts;
        }
        if let Some(attempt) = members.scale_down() {
            ends_with(Topic::ScaleDown, attempt);
        }
    }
    decision
}
