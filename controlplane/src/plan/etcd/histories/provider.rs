//! The provider around the planner: its caches lag, its writes are conditional, and it crashes between any two.

use std::net::IpAddr;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::day2::Remediation;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::MembershipRecord;

use super::super::decide::{Action, Blocked, Input, MachineState, Topic, decide};
use super::super::remediation::name_replacement;
use super::super::rules::Rule;
use super::checker;
use super::world::{DOMAINS, HOSTS, Hub, Machine, World};
use crate::observed::etcd::{EtcdMember, EtcdSnapshot, PoolPause};
use crate::observed::machines::DeletionStage;
use crate::observed::workload::{COMPONENTS, NodeState};

pub struct Provider {
    pub membership: MembershipRecord,
    pub removals: usize,
    pub blocks: Vec<(Topic, Blocked)>,
    pending: Option<(String, NodeRole)>,
    cache: Hub,
    etcd: Option<EtcdSnapshot>,
    bystander: World,
    waived: Option<Rule>,
}

const OWN_ID: &str = "own";

fn time(tick: i64) -> Timestamp {
    Timestamp::from_second(tick * 30).unwrap()
}

fn host_of(node: &str) -> usize {
    HOSTS.iter().position(|name| *name == node).unwrap()
}

fn address(host: usize) -> IpAddr {
    IpAddr::from([192, 0, 2, host as u8])
}

fn look_at(world: &World, cluster_id: &str) -> Option<EtcdSnapshot> {
    let members = world.members.iter().map(|member| EtcdMember {
        id: member.id,
        name: if member.has_started { HOSTS[member.host].to_owned() } else { String::new() },
        address: Some(address(member.host)),
        is_learner: member.is_learner,
        is_healthy: world.is_healthy_voter(member) && !world.is_probe_blind,
    });
    let nodes = world.hosts.iter().enumerate().filter(|(_, host)| host.has_node).map(|(at, host)| NodeState {
        name: HOSTS[at].to_owned(),
        provider_id: String::new(),
        addresses: vec![address(at)],
        ready_since: world.is_up(at).then(|| time(host.up_since)),
        is_updating: host.is_rebooting,
        is_arbiter: world.hub.spec.is_arbiter(at),
        lacks: Vec::from_iter(host.lacks_api_server.then_some(COMPONENTS[0])),
    });
    world.answers().then(|| EtcdSnapshot {
        cluster_id: cluster_id.to_owned(),
        members: members.collect(),
        nodes: nodes.collect(),
        has_converged: !world.is_restarting_members,
        is_upgrading: world.is_upgrading,
        is_reconfiguring: world.hosts.iter().any(|host| host.is_rebooting),
        has_machine_api: world.has_machine_api,
        pool: if world.is_pool_paused { PoolPause::Ours } else { PoolPause::Running },
    })
}

fn input<'a>(hub: &'a Hub, etcd: Option<&'a EtcdSnapshot>, tick: i64) -> Input<'a> {
    let machine = |machine: &'a Machine| MachineState {
        name: &machine.name,
        is_arbiter: machine.is_arbiter,
        node: machine.host.filter(|_| !machine.has_lost_status).map(|host| HOSTS[host]),
        created: time(machine.created),
        failure_domain: Some(DOMAINS[machine.created.unsigned_abs() as usize % 2]),
        stage: machine.stage,
        deleted: machine.is_overdue.then(|| time(-100)),
        bare_metal_host: None,
        replacement_wait: None,
        remediation_request: machine.remediation_request,
        needs_rollout: machine.template != hub.spec.template,
        has_delete_annotation: machine.has_delete_annotation,
        has_host: machine.host.is_some(),
        is_installing: false,
    };
    Input {
        now: time(tick),
        cluster_id: OWN_ID.to_owned(),
        replicas: hub.spec.replicas,
        has_arbiter: hub.spec.has_arbiter,
        max_surge: hub.spec.max_surge,
        limits: Remediation { max_retry: hub.spec.max_retry, ..Default::default() },
        failure_domains: DOMAINS.into(),
        machines: hub.machines.iter().map(machine).collect(),
        etcd,
        ..Default::default()
    }
}

impl Provider {
    pub fn new(world: &World, bystander: World, waived: Option<Rule>) -> Self {
        let (membership, cache) = (MembershipRecord::default(), world.hub.clone());
        Self { membership, removals: 0, blocks: Vec::new(), pending: None, cache, etcd: None, bystander, waived }
    }

    fn look_through_kubeconfig(&self, world: &World) -> Option<EtcdSnapshot> {
        if world.is_misdirected { look_at(&self.bystander, "bystander") } else { look_at(world, OWN_ID) }
    }

    /// As in the real provider, a change to the Machines calls for a new snapshot.
    fn catch_up(&mut self, world: &World) {
        if self.cache != world.hub {
            (self.cache, self.etcd) = (world.hub.clone(), None);
        }
    }

    pub fn reconcile(&mut self, world: &mut World) -> Result<(), String> {
        if world.is_prompt() {
            self.catch_up(world);
        }
        if (self.etcd.is_none() && world.is_prompt()) || !world.has_faults || world.rng.u8(..3) == 0 {
            self.etcd = self.look_through_kubeconfig(world);
        }
        // Its own write is followed by a new pass, unless the provider is restarted first.
        while self.members(world)? && world.is_prompt() {
            if world.is_prompt() {
                world.advance();
            }
        }
        Ok(())
    }

    /// Returns whether the record was written.
    fn members(&mut self, world: &mut World) -> Result<bool, String> {
        let mut membership = self.membership.clone();
        let seen = input(&self.cache, self.etcd.as_ref(), world.tick);
        let seen = Input { is_adding: self.pending.is_some(), waived: self.waived, ..seen };
        let decision = decide(&seen, &mut membership);
        let name = match decision.action {
            Some(Action::Add(role)) => Some((format!("m{}", world.tick + 9), role)),
            _ => None,
        };
        name.iter().for_each(|(name, _)| name_replacement(&seen, &mut membership, name));
        self.blocks = decision.blocks;
        if membership != self.membership || name.is_some() {
            if self.cache.spec != world.hub.spec {
                return Ok(false);
            }
            checker::judge_record(world, &membership, name.as_ref().map(|(_, role)| *role))?;
            (self.membership, self.pending) = (membership, self.pending.take().or(name));
            return Ok(true);
        }
        if let Some((name, role)) = self.pending.take() {
            let (created, template) = (world.tick, self.cache.spec.template);
            world.hub.machines.push(Machine {
                name,
                is_arbiter: role == NodeRole::Arbiter,
                created,
                template,
                ..Default::default()
            });
            self.catch_up(world);
        } else if let Some(action) = decision.action {
            let is_confirmed = !decision.needs_confirmation || self.look_through_kubeconfig(world) == self.etcd;
            if is_confirmed && world.is_misdirected {
                self.take_at_bystander(&action)?;
            } else if is_confirmed && world.answers() {
                self.take(&action, world)?;
            }
            self.etcd = None;
        }
        Ok(false)
    }

    fn take_at_bystander(&mut self, action: &Action) -> Result<(), String> {
        let bystander = &mut self.bystander;
        match action {
            Action::PausePool(wanted) => bystander.is_pool_paused = *wanted,
            Action::RemoveMember { id, .. } => bystander.members.retain(|member| member.id != *id),
            Action::RemoveNode(node) => bystander.hosts[host_of(node)].has_node = false,
            // These are writes to the management cluster.
            Action::Add(_) | Action::Delete(_) | Action::Drain(_) | Action::Release(_) => {}
        }
        checker::judge_bystander(bystander)
    }

    fn take(&mut self, action: &Action, world: &mut World) -> Result<(), String> {
        let (at, stage) = match action {
            Action::Add(_) => unreachable!("it is a write to the record"),
            Action::Delete(at) => (at, DeletionStage::Held),
            Action::Drain(at) => (at, DeletionStage::Draining),
            Action::Release(at) => (at, DeletionStage::Released),
            Action::PausePool(wanted) => {
                world.is_pool_paused = *wanted;
                return checker::judge_pool(world, world.voters().count());
            }
            Action::RemoveNode(node) => {
                checker::judge_node_removal(world, host_of(node))?;
                world.hosts[host_of(node)].has_node = false;
                return Ok(());
            }
            Action::RemoveMember { id, node } => {
                let Some(at) = world.members.iter().position(|member| member.id == *id) else { return Ok(()) };
                checker::judge_removal(world, &world.members[at])?;
                world.is_restarting_members |= !world.members.remove(at).is_learner;
                self.removals += 1;
                if world.has_faults && world.rng.bool() {
                    world.operate_etcd();
                }
                if let Some(node) = node.as_ref().filter(|_| world.is_prompt()) {
                    world.hosts[host_of(node)].has_node = false;
                }
                return Ok(());
            }
        };
        // The write carries the version that was read.
        if let Some(at) = world.hub.machines.iter().position(|machine| *machine == self.cache.machines[*at]) {
            checker::judge_advance(world, &world.hub.machines[at], stage, &self.cache)?;
            world.hub.machines[at].stage = stage;
            self.catch_up(world);
        }
        Ok(())
    }
}
