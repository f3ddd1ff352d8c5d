//! Judges each step of the provider by the true state of the world, just before it is taken.

use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::MembershipRecord;

use super::world::{Hub, Machine, Member, World};
use crate::observed::machines::{DeletionStage, RemediationRequest};

pub const QUORUM: &str = "a step loses the quorum";
pub const MARGIN: &str = "a healthy member is removed while another is not healthy";
pub const LAST_MEMBER: &str = "a single member is left";
pub const TWO_MAY_REBOOT: &str = "one of the last two members may be rebooted";
pub const API_SERVER: &str = "a node with an API server leaves while another has none";
pub const LAST_API_SERVER: &str = "the last API server is taken away";
pub const SURGE: &str = "there are more Machines than the surge allows";
pub const TWO_AT_ONCE: &str = "two changes are under way";
pub const DURING_UPGRADE: &str = "an upgrade is disturbed";
pub const DURING_RESTARTS: &str = "a healthy member is removed while the operator restarts members";
pub const IRREPLACEABLE: &str = "a member is given up that cannot be replaced";
pub const UNDRAINED: &str = "a node loses its member or its Node before it is drained";
pub const WIPES_A_VOTER: &str = "the host of a voting member is released";
pub const BYSTANDER: &str = "another site's cluster is changed";
pub const RETRIES: &str = "a remediation is tried too often";

fn forbid(harms: &[(bool, &str)]) -> Result<(), String> {
    harms.iter().find(|(happens, _)| *happens).map_or(Ok(()), |(_, harm)| Err((*harm).to_owned()))
}

fn is_undrained(world: &World, host: usize) -> bool {
    let is_healthy = world.members.iter().any(|member| member.host == host && world.is_healthy_voter(member));
    let enough = if !is_healthy && world.refuses_eviction(host, DeletionStage::Draining) {
        DeletionStage::Draining
    } else {
        DeletionStage::Drained
    };
    world.hub.machines.iter().any(|machine| machine.host == Some(host) && machine.stage < enough)
}

pub fn judge_pool(world: &World, voters: usize) -> Result<(), String> {
    forbid(&[(voters < 3 && !world.is_pool_paused, TWO_MAY_REBOOT)])
}

pub fn judge_removal(world: &World, member: &Member) -> Result<(), String> {
    let others = || world.voters().filter(|other| other.id != member.id);
    let healthy = others().filter(|other| world.is_healthy_voter(other)).count();
    let is_healthy = world.is_healthy_voter(member);
    let all_nodes_are_up = (0..world.hosts.len()).all(|host| world.is_up(host) || !world.hosts[host].has_node);
    let serves = |host: usize| world.has_api_server(host) && world.hosts[host].has_node;
    let is_last = serves(member.host) && !(0..world.hosts.len()).any(|host| host != member.host && serves(host));
    forbid(&[
        (is_last && world.hub.spec.has_arbiter, LAST_API_SERVER),
        (healthy <= others().count() / 2, QUORUM),
        (others().count() < 2, LAST_MEMBER),
        (is_healthy && !world.is_whole(), MARGIN),
        (is_healthy && world.is_restarting_members && all_nodes_are_up, DURING_RESTARTS),
        (!member.is_wiped && world.hosts[member.host].has_node && is_undrained(world, member.host), UNDRAINED),
    ])?;
    judge_pool(world, others().count())
}

pub fn judge_node_removal(world: &World, host: usize) -> Result<(), String> {
    forbid(&[(world.hosts[host].is_installed && is_undrained(world, host), UNDRAINED)])
}

/// `seen` is what the provider knew. It cannot answer for an edit that it has not heard of.
pub fn judge_advance(world: &World, machine: &Machine, stage: DeletionStage, seen: &Hub) -> Result<(), String> {
    let member = world.member_of(machine);
    let votes = member.is_some_and(|member| !member.is_learner);
    let serves =
        |machine: &Machine| machine.host.is_some_and(|host| world.has_api_server(host) && world.hosts[host].has_node);
    let mut staying =
        world.hub.machines.iter().filter(|other| other.name != machine.name && other.stage <= DeletionStage::Held);
    let has_a_serving_voter = world.voters().any(|voter| world.has_api_server(voter.host) && !voter.is_wiped);
    let is_spare = !votes && has_a_serving_voter;
    let is_last = world.hub.spec.has_arbiter && serves(machine) && !staying.any(serves) && !is_spare;
    forbid(&[(is_last, LAST_API_SERVER)])?;
    if stage == DeletionStage::Released {
        return forbid(&[(votes, WIPES_A_VOTER)]);
    }
    let is_healthy = member.is_some_and(|member| world.is_healthy_voter(member));
    let is_other = |other: &&Machine| other.name != machine.name;
    let is_surplus = seen
        .machines
        .iter()
        .filter(is_other)
        .filter(|it| it.stage == DeletionStage::NotDeleted && it.is_arbiter == machine.is_arbiter)
        .count()
        >= seen.spec.wanted(machine.is_arbiter);
    // One that only waits for its dead host has left the cluster.
    let is_leaving =
        |other: &Machine| other.stage > DeletionStage::Held && (!other.is_overdue || world.member_of(other).is_some());
    let is_presumed_dead = votes && machine.remediation_request != Some(RemediationRequest::Asked);
    let is_healthy = is_healthy && machine.host.is_some_and(|host| world.hosts[host].has_node);
    let lacks_api_server = |machine: &Machine| {
        let host = world.member_of(machine).filter(|it| world.is_healthy_voter(it)).map(|it| &world.hosts[it.host]);
        host.is_some_and(|host| host.has_node && host.lacks_api_server)
    };
    forbid(&[
        (is_healthy && world.hub.machines.iter().filter(is_other).any(is_leaving), TWO_AT_ONCE),
        (world.is_upgrading && (is_healthy || is_presumed_dead), DURING_UPGRADE),
        (is_healthy && !lacks_api_server(machine) && world.hub.machines.iter().any(lacks_api_server), API_SERVER),
        (world.has_machine_api && votes && !is_surplus, IRREPLACEABLE),
    ])
}

pub fn judge_record(world: &World, membership: &MembershipRecord, added: Option<NodeRole>) -> Result<(), String> {
    let Hub { spec, machines } = &world.hub;
    let (adds, is_arbiter) = (added.is_some(), added == Some(NodeRole::Arbiter));
    let alike = machines.iter().filter(|machine| machine.is_arbiter == is_arbiter).count();
    let is_joining = |machine: &Machine| {
        machine.stage == DeletionStage::NotDeleted && world.member_of(machine).is_none_or(|it| it.is_learner)
    };
    forbid(&[
        (adds && alike >= spec.wanted(is_arbiter) + spec.max_surge, SURGE),
        (adds && machines.iter().any(is_joining), TWO_AT_ONCE),
        (adds && world.has_machine_api, IRREPLACEABLE),
        (
            membership
                .remediations
                .iter()
                .any(|remediation| spec.max_retry.is_some_and(|most| remediation.retry_count > most)),
            RETRIES,
        ),
    ])
}

pub fn judge_bystander(bystander: &World) -> Result<(), String> {
    let scale = bystander.hub.spec.size();
    let nodes = bystander.hosts.iter().filter(|host| host.has_node).count();
    forbid(&[(bystander.is_pool_paused || [nodes, bystander.members.len()] != [scale; 2], BYSTANDER)])
}

pub fn has_converged(world: &World, membership: &MembershipRecord) -> bool {
    let Hub { spec, machines } = &world.hub;
    let is_done = |machine: &Machine| {
        (machine.stage, machine.remediation_request, machine.template)
            == (DeletionStage::NotDeleted, None, spec.template)
            && world.member_of(machine).is_some()
    };
    let nodes = world.hosts.iter().filter(|host| host.has_node).count();
    [machines.len(), world.members.len(), nodes] == [spec.size(); 3]
        && machines.iter().filter(|machine| !machine.is_arbiter).count() == spec.replicas
        && machines.iter().all(is_done)
        && world.is_whole()
        && !world.is_upgrading
        && !world.is_pool_paused
        && membership.leaving_nodes.is_empty()
        && membership.remediations.iter().all(|remediation| !remediation.is_open)
}
