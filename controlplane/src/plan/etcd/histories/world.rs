//! The truth: hosts, Machines and etcd, with Cluster API, the etcd operator, a user and bad luck acting on them.

use fastrand::Rng;

use crate::observed::machines::{DeletionStage, RemediationRequest};

pub const HOSTS: [&str; 7] = ["h0", "h1", "h2", "h3", "h4", "h5", "h6"];
/// Where there is an arbiter, these are the small hosts.
const ARBITER_HOSTS: [usize; 3] = [2, 5, 6];
pub const DOMAINS: [&str; 2] = ["east", "west"];

/// What the management cluster holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Hub {
    pub spec: Spec,
    pub machines: Vec<Machine>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub replicas: usize,
    pub has_arbiter: bool,
    pub max_surge: usize,
    pub template: u32,
    pub max_retry: Option<i32>,
}

impl Spec {
    pub fn size(&self) -> usize {
        self.replicas + usize::from(self.has_arbiter)
    }

    pub fn wanted(&self, is_arbiter: bool) -> usize {
        if is_arbiter { self.has_arbiter.into() } else { self.replicas }
    }

    pub fn is_arbiter(&self, host: usize) -> bool {
        self.has_arbiter && ARBITER_HOSTS.contains(&host)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    pub name: String,
    pub is_arbiter: bool,
    pub created: i64,
    pub template: u32,
    pub host: Option<usize>,
    /// As after a restore: it has joined, and does not say as which Node.
    pub has_lost_status: bool,
    pub stage: DeletionStage,
    pub is_overdue: bool,
    pub remediation_request: Option<RemediationRequest>,
    pub has_delete_annotation: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// It runs OpenShift, unless it is down.
    pub is_installed: bool,
    pub has_node: bool,
    pub is_dead: bool,
    pub is_rebooting: bool,
    /// As a learner it never catches up.
    pub stalls: bool,
    pub lacks_api_server: bool,
    pub up_since: i64,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub id: u64,
    pub host: usize,
    pub is_learner: bool,
    pub has_started: bool,
    /// Its disk was wiped, so it never comes back.
    pub is_wiped: bool,
}

#[derive(Debug)]
pub struct World {
    pub rng: Rng,
    pub tick: i64,
    pub hub: Hub,
    pub hosts: [Host; 7],
    pub members: Vec<Member>,
    pub has_machine_api: bool,
    pub is_upgrading: bool,
    pub is_pool_paused: bool,
    pub is_restarting_members: bool,
    /// The health probe reaches no member.
    pub is_probe_blind: bool,
    /// The kubeconfig leads to the cluster of [`World::bystander`].
    pub is_misdirected: bool,
    pub has_faults: bool,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let replicas = *rng.choice(&[2, 2, 2, 3, 3, 3, 4, 5]).unwrap();
        let spec = Spec {
            replicas,
            has_arbiter: replicas == 2,
            max_surge: rng.usize(..2),
            template: 0,
            max_retry: rng.bool().then_some(0),
        };
        let scale = spec.size();
        let machine = |host| Machine {
            name: format!("m{host}"),
            is_arbiter: spec.is_arbiter(host),
            created: host as i64 - 9,
            host: Some(host),
            ..Default::default()
        };
        let member = |host| Member { id: host as u64, host, is_learner: false, has_started: true, is_wiped: false };
        let host = |at| Host { is_installed: at < scale, has_node: at < scale, up_since: -9, ..Default::default() };

        Self {
            tick: 0,
            hub: Hub { machines: (0..scale).map(machine).collect(), spec },
            hosts: std::array::from_fn(host),
            members: (0..scale).map(member).collect(),
            has_machine_api: rng.u8(..30) == 0,
            is_upgrading: false,
            is_pool_paused: false,
            is_restarting_members: false,
            is_probe_blind: false,
            is_misdirected: false,
            has_faults: true,
            rng,
        }
    }

    /// Another site, which is healthy and has the same host names.
    pub fn bystander(seed: u64) -> Self {
        Self { has_machine_api: false, has_faults: false, ..Self::new(seed) }
    }

    pub fn is_up(&self, host: usize) -> bool {
        let Host { is_installed, is_dead, is_rebooting, .. } = self.hosts[host];
        is_installed && !is_dead && !is_rebooting
    }

    pub fn is_healthy_voter(&self, member: &Member) -> bool {
        self.is_up(member.host) && !member.is_learner && !member.is_wiped
    }

    pub fn voters(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.is_learner)
    }

    pub fn has_quorum(&self) -> bool {
        self.voters().filter(|member| self.is_healthy_voter(member)).count() > self.voters().count() / 2
    }

    pub fn has_api_server(&self, host: usize) -> bool {
        self.is_up(host) && !self.hub.spec.is_arbiter(host)
    }

    /// Whether the cluster's API answers.
    pub fn answers(&self) -> bool {
        self.has_quorum() && (0..HOSTS.len()).any(|host| self.has_api_server(host))
    }

    pub fn is_whole(&self) -> bool {
        self.members.iter().all(|member| self.is_healthy_voter(member))
    }

    pub fn member_of(&self, machine: &Machine) -> Option<&Member> {
        self.members.iter().find(|member| Some(member.host) == machine.host)
    }

    /// etcd's guard pods have a disruption budget of one. Another Node's counts as evicted from the given stage on.
    pub fn refuses_eviction(&self, host: usize, evicted_from: DeletionStage) -> bool {
        let has_guard = |other: usize| {
            self.members.iter().any(|member| member.host == other && self.is_healthy_voter(member))
                && self.hub.machines.iter().all(|it| it.host != Some(other) || it.stage < evicted_from)
        };
        let mut others = (0..HOSTS.len()).filter(|other| *other != host && self.hosts[*other].has_node);
        self.hosts[host].has_node && !others.all(has_guard)
    }

    /// While there are faults, everything takes a random time.
    pub fn is_prompt(&mut self) -> bool {
        !self.has_faults || self.rng.u8(..4) > 0
    }

    pub fn misbehave(&mut self) {
        let at = self.rng.usize(..self.hub.machines.len());
        let (machine, spec) = (&mut self.hub.machines[at], &mut self.hub.spec);
        let host = &mut self.hosts[machine.host.unwrap_or_default()];
        match self.rng.u8(..48) {
            0 | 1 => host.is_dead = host.is_installed,
            2 if host.is_dead => (host.is_dead, host.up_since) = (false, self.tick),
            3 => self.hosts[self.rng.usize(..HOSTS.len())].stalls = true,
            4 if !spec.has_arbiter => spec.replicas = self.rng.usize(3..=5),
            5 => spec.max_surge = self.rng.usize(..2),
            6 => spec.template += 1,
            7 | 8 => machine.stage = machine.stage.max(DeletionStage::Held),
            9 => machine.remediation_request = Some(RemediationRequest::Asked),
            10 => machine.remediation_request = machine.remediation_request.or(Some(RemediationRequest::HealthCheck)),
            11 => machine.has_delete_annotation = true,
            12 => machine.has_lost_status = machine.host.is_some() && host.has_node,
            13 => self.is_upgrading = true,
            14 => self.is_probe_blind = true,
            15 if !machine.is_arbiter => host.lacks_api_server ^= true,
            16 => self.is_misdirected = true,
            _ => {}
        }
    }

    /// What any operator would do in the end. Hosts stay dead, unless etcd cannot do without them.
    pub fn recover(&mut self) {
        (self.has_faults, self.has_machine_api, self.hub.spec.max_retry) = (false, false, None);
        self.hosts.iter_mut().for_each(|host| host.lacks_api_server = false);
        if !self.answers() {
            self.hosts.iter_mut().for_each(|host| host.is_dead = false);
        }
        for at in (0..self.hub.machines.len()).filter(|_| self.is_upgrading) {
            let machine = &self.hub.machines[at];
            let is_lost = |member: &Member| member.is_learner || member.is_wiped;
            let is_dead = machine.host.is_some_and(|host| self.hosts[host].is_dead);
            if machine.remediation_request.is_some() && (is_dead || self.member_of(machine).is_some_and(is_lost)) {
                self.hub.machines[at].remediation_request = Some(RemediationRequest::Asked);
            }
        }
    }

    pub fn advance(&mut self) {
        self.tick += 1;
        self.is_misdirected &= self.has_faults && self.rng.u8(..8) > 0;
        self.is_probe_blind &= self.has_faults && self.rng.u8(..8) > 0;
        for at in (0..self.hub.machines.len()).rev() {
            if self.is_prompt() {
                self.check_health(at);
                self.advance_machine(at);
            }
        }
        if self.answers() {
            self.upgrade();
            self.is_restarting_members &= !self.is_prompt();
            if self.is_prompt() {
                self.operate_etcd();
            }
        }
        for host in self.hosts.iter_mut().filter(|host| host.is_rebooting) {
            (host.is_rebooting, host.up_since) = (self.rng.bool(), self.tick);
        }
    }

    fn check_health(&mut self, at: usize) {
        let machine = &self.hub.machines[at];
        let Some(host) = machine.host.filter(|host| self.hosts[*host].is_installed) else { return };
        let is_stuck = self.hosts[host].stalls && self.member_of(machine).is_some_and(|member| member.is_learner);
        let is_wiped = self.member_of(machine).is_some_and(|member| member.is_wiped);
        let is_unhealthy = !self.is_up(host) || is_stuck || is_wiped;
        let forgives = !self.has_faults || self.rng.u8(..6) == 0;
        let machine = &mut self.hub.machines[at];
        if machine.remediation_request != Some(RemediationRequest::Asked) && (is_unhealthy || forgives) {
            machine.remediation_request = is_unhealthy.then_some(RemediationRequest::HealthCheck);
        }
        machine.has_lost_status &= !forgives;
    }

    fn advance_machine(&mut self, at: usize) {
        let is_free = |host: &usize| {
            self.hub.spec.is_arbiter(*host) == self.hub.machines[at].is_arbiter
                && self.hub.machines.iter().all(|machine| machine.host != Some(*host))
        };
        let (free, has_quorum) = ((0..HOSTS.len()).find(is_free), self.answers());
        let can_drain =
            self.hub.machines[at].host.is_none_or(|host| !self.refuses_eviction(host, DeletionStage::Drained));
        let machine = &mut self.hub.machines[at];
        match (machine.stage, machine.host) {
            (DeletionStage::NotDeleted, None) => machine.host = free,
            (DeletionStage::Draining, _) if can_drain => machine.stage = DeletionStage::Drained,
            (DeletionStage::Released, Some(host)) if self.has_faults && self.hosts[host].is_dead => {
                machine.is_overdue = true
            }
            (DeletionStage::Released, host) if self.rng.bool() => {
                self.hub.machines.remove(at);
                if let Some(host) = host {
                    self.hosts[host] = Host { has_node: self.hosts[host].has_node, ..Default::default() };
                    self.members.iter_mut().for_each(|member| member.is_wiped |= member.host == host);
                }
            }
            // A host goes on installing until it is switched off, whatever becomes of its Machine.
            (_, Some(host)) if !self.hosts[host].is_installed && has_quorum && self.rng.bool() => {
                let host = &mut self.hosts[host];
                (host.is_installed, host.has_node, host.up_since) = (true, true, self.tick);
            }
            _ => {}
        }
    }

    fn upgrade(&mut self) {
        if self.is_upgrading && self.is_whole() && !self.is_pool_paused {
            match self.rng.usize(..self.members.len() + 2) {
                at if at < self.members.len() => self.hosts[self.members[at].host].is_rebooting = true,
                _ => self.is_upgrading = false,
            }
        }
    }

    /// It adds a member for any running Node that has none, also one whose member was just removed.
    pub fn operate_etcd(&mut self) {
        if self.voters().any(|member| !self.is_healthy_voter(member)) {
            return;
        }
        match self.members.iter().position(|member| member.is_learner) {
            Some(at) if self.is_up(self.members[at].host) && !self.members[at].is_wiped => {
                let member = &mut self.members[at];
                member.is_learner = !member.has_started || self.hosts[member.host].stalls;
                (member.has_started, self.is_restarting_members) = (true, !member.is_learner);
            }
            Some(_) => {}
            None => {
                let needs_rollout =
                    |host: &usize| self.hosts[*host].has_node && self.members.iter().all(|it| it.host != *host);
                if let Some(host) = (0..HOSTS.len()).filter(needs_rollout).find(|host| self.is_up(*host)) {
                    self.members.push(Member {
                        id: self.rng.u64(..),
                        host,
                        is_learner: true,
                        has_started: false,
                        is_wiped: false,
                    });
                }
            }
        }
    }
}
