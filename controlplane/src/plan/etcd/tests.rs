//! The choices that no safety check can judge: who goes first, and when a remediation counts as a retry.

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::day2::Remediation;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::{MembershipRecord, RemediationRecord};

use super::decide::*;
use crate::observed::etcd::{EtcdMember, EtcdSnapshot, PoolPause};
use crate::observed::machines::{DeletionStage, RemediationRequest};
use crate::observed::workload::NodeState;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn etcd(scale: usize, down: &[&str]) -> EtcdSnapshot {
    let names = || NAMES.into_iter().take(scale).map(|name| (name.to_owned(), !down.contains(&name)));
    let member = |(id, (name, is_healthy))| EtcdMember { id, name, is_healthy, ..Default::default() };
    let node =
        |(name, is_up): (String, bool)| NodeState { name, ready_since: is_up.then(|| at(0)), ..Default::default() };
    EtcdSnapshot {
        members: (0..).zip(names()).map(member).collect(),
        nodes: names().map(node).collect(),
        has_converged: true,
        ..Default::default()
    }
}

/// Oldest first, each named as its Node.
fn input(etcd: &EtcdSnapshot) -> Input<'_> {
    let machine = |(created, name)| MachineState {
        name,
        node: Some(name),
        created: at(created),
        has_host: true,
        ..Default::default()
    };
    let machines = (0..).zip(NAMES).take(etcd.nodes.len()).map(machine).collect();
    Input { now: at(10_000), replicas: 3, max_surge: 1, machines, etcd: Some(etcd), ..Default::default() }
}

fn next(input: &Input) -> Option<Action> {
    decide(input, &mut MembershipRecord::default()).action
}

#[test]
fn the_victim_is_offered_then_outdated_then_down_then_the_oldest_of_the_fullest_domain() {
    let next_to_delete = |down: &[&str], domains: [&'static str; 5], edit: fn(&mut [MachineState])| {
        let etcd = etcd(5, down);
        let mut input = Input { failure_domains: vec!["x", "y"], ..input(&etcd) };
        input.machines.iter_mut().zip(domains).for_each(|(machine, domain)| machine.failure_domain = Some(domain));
        edit(&mut input.machines);
        next(&input)
    };
    let spread = ["x", "y", "y", "x", "y"];
    assert_eq!(next_to_delete(&[], spread, |_| {}), Some(Action::Delete(1)));
    assert_eq!(next_to_delete(&[], ["x", "y", "y", "gone", "y"], |_| {}), Some(Action::Delete(3)));
    assert_eq!(next_to_delete(&["d"], spread, |_| {}), Some(Action::Delete(3)));
    assert_eq!(next_to_delete(&[], spread, |machines| machines[4].needs_rollout = true), Some(Action::Delete(4)));
    assert_eq!(
        next_to_delete(&[], spread, |machines| (machines[4].needs_rollout, machines[2].has_delete_annotation) =
            (true, true)),
        Some(Action::Delete(2))
    );
    assert_eq!(next_to_delete(&["d"], spread, |machines| machines[2].has_delete_annotation = true), None);
}

#[test]
fn a_rollout_adds_first_with_a_surge_and_deletes_first_without() {
    let etcd = etcd(3, &[]);
    let mut input = input(&etcd);
    assert_eq!(next(&input), None);
    input.machines[1].needs_rollout = true;
    assert_eq!(next(&input), Some(Action::Add(NodeRole::Master)));
    assert_eq!(next(&Input { max_surge: 0, ..input.clone() }), Some(Action::Delete(1)));
    assert_eq!(next(&Input { max_surge: 0, join_blocker: Some("a bad spec"), ..input.clone() }), None);
    assert_eq!(next(&Input { is_upgrade_asked: true, ..input.clone() }), None);
    assert_eq!(next(&Input { etcd: None, ..input }), None);
}

#[test]
fn a_health_check_is_believed_only_in_calm_and_the_annotation_always() {
    let remediations = |remediation_request, edit: fn(&mut EtcdSnapshot)| {
        let mut etcd = etcd(3, &["b"]);
        edit(&mut etcd);
        let mut input = Input { is_upgrade_asked: true, ..input(&etcd) };
        input.machines[1].remediation_request = Some(remediation_request);
        next(&input) == Some(Action::Delete(1))
    };
    assert!(remediations(RemediationRequest::HealthCheck, |_| {}));
    let excuses: [fn(&mut EtcdSnapshot); 3] = [
        |etcd| etcd.is_upgrading = true,
        |etcd| etcd.is_reconfiguring = true,
        |etcd| etcd.nodes[1].ready_since = Some(at(9_990)),
    ];
    for excuse in excuses {
        assert!(
            !remediations(RemediationRequest::HealthCheck, excuse) && remediations(RemediationRequest::Asked, excuse)
        );
    }
    assert!(!remediations(RemediationRequest::Asked, |etcd| etcd.members[0].is_healthy = false));
    assert!(!remediations(RemediationRequest::Asked, |etcd| etcd.has_machine_api = true));
}

#[test]
fn a_replacement_that_fails_soon_is_a_retry_within_the_limits() {
    let etcd = etcd(3, &["c"]);
    let outcome = |seconds_ago: i64, max_retry, retry_period_seconds| {
        let limits = Remediation { max_retry, retry_period_seconds, min_healthy_period_seconds: None };
        let mut input = Input { limits, ..input(&etcd) };
        input.machines[2].remediation_request = Some(RemediationRequest::HealthCheck);
        let (machine, time, replacement) = ("old".to_owned(), at(10_000 - seconds_ago), Some("c".to_owned()));
        let mut membership = MembershipRecord {
            remediations: vec![RemediationRecord { machine, time, retry_count: 1, is_open: false, replacement }],
            ..Default::default()
        };
        let (first, again) = (decide(&input, &mut membership), decide(&input, &mut membership));
        assert_eq!(first.action, again.action);
        first
            .blocked(Topic::Remediation(2))
            .cloned()
            .map_or(Ok(membership.remediations.last().unwrap().retry_count), Err)
    };
    assert_eq!(outcome(60, None, None), Ok(2));
    assert_eq!(outcome(60, Some(2), Some(60)), Ok(2));
    assert_eq!(outcome(3600, Some(1), None), Ok(0));
    assert!(matches!(outcome(60, Some(1), None), Err(Blocked::Refused(cause)) if cause.contains("maxRetry")));
    assert!(
        matches!(outcome(60, None, Some(61)), Err(Blocked::Deferred(cause)) if cause.contains("retryPeriodSeconds"))
    );
}

#[test]
fn a_member_without_a_machine_is_removed_only_if_it_is_dead_and_has_no_node() {
    for (is_healthy, has_node, is_removed) in [(false, false, true), (false, true, false), (true, false, false)] {
        let whole = etcd(3, &[]);
        let mut etcd = etcd(4, if is_healthy { &[] } else { &["d"] });
        etcd.nodes.truncate(if has_node { 4 } else { 3 });
        let action = next(&Input { etcd: Some(&etcd), ..input(&whole) });
        assert_eq!(action, is_removed.then_some(Action::RemoveMember { id: 3, node: None }));
    }
}

#[test]
fn a_host_that_is_never_freed_is_named_and_its_successor_uses_the_surge() {
    let (whole, etcd) = (etcd(3, &[]), EtcdSnapshot { pool: PoolPause::Ours, ..etcd(2, &[]) });
    let decision = |minutes: i64, max_surge| {
        let mut input = Input { etcd: Some(&etcd), max_surge, ..input(&whole) };
        let machine = &mut input.machines[2];
        (machine.stage, machine.deleted, machine.bare_metal_host) =
            (DeletionStage::Released, Some(at(10_000 - minutes * 60)), Some("s/h"));
        decide(&input, &mut MembershipRecord::default())
    };
    assert_eq!(
        [decision(29, 1).action, decision(30, 1).action, decision(30, 0).action],
        [None, Some(Action::Add(NodeRole::Master)), None]
    );
    assert!(decision(30, 0).blocked(Topic::Removal(2)).unwrap().message().contains("BareMetalHost s/h"));
}

#[test]
fn a_pool_that_someone_else_has_paused_is_never_released() {
    for (pool, action) in [(PoolPause::Ours, Some(Action::PausePool(false))), (PoolPause::NotOurs, None)] {
        assert_eq!(next(&input(&EtcdSnapshot { pool, ..etcd(3, &[]) })), action);
    }
}

#[test]
fn a_deletion_that_is_held_for_good_starts_nothing_and_counts_as_no_change() {
    for (frozen, has_machine_api, is_held) in [(None, false, false), (Some("why"), false, true), (None, true, true)] {
        let etcd = EtcdSnapshot { has_machine_api, ..etcd(3, &[]) };
        let (mut input, mut membership) = (Input { frozen, ..input(&etcd) }, MembershipRecord::default());
        input.machines[0].stage = DeletionStage::Held;
        input.machines[1].needs_rollout = true;
        assert_eq!(decide(&input, &mut membership).action.is_none(), is_held);
        assert_eq!((input.is_steady(&membership), input.is_leaving(&input.machines[0])), (is_held, !is_held));
    }
}

/// `a` and `b` are the two nodes, and the rest are arbiters.
fn with_arbiter(etcd: &EtcdSnapshot) -> Input<'_> {
    let mut input = Input { replicas: 2, has_arbiter: true, ..input(etcd) };
    input.machines.iter_mut().skip(2).for_each(|machine| machine.is_arbiter = true);
    input
}

#[test]
fn each_role_is_replaced_by_its_own() {
    let (whole, grown, two) = (etcd(3, &[]), etcd(4, &[]), EtcdSnapshot { pool: PoolPause::Ours, ..etcd(2, &[]) });
    assert_eq!(next(&with_arbiter(&whole)), None);
    assert_eq!(next(&with_arbiter(&two)), Some(Action::Add(NodeRole::Arbiter)));
    for (outdated, role) in [(1, NodeRole::Master), (2, NodeRole::Arbiter)] {
        let mut input = with_arbiter(&whole);
        input.machines[outdated].needs_rollout = true;
        assert_eq!(next(&input), Some(Action::Add(role)));
    }
    let mut input = with_arbiter(&grown);
    (input.machines[0].has_delete_annotation, input.machines[0].needs_rollout) = (true, true);
    assert_eq!(next(&input), Some(Action::Delete(2)));
}

#[test]
fn two_pools_are_paused_and_released_together() {
    for (size, wanted) in [(2, true), (3, false)] {
        let etcd = EtcdSnapshot { pool: PoolPause::Partly, ..etcd(size, &[]) };
        assert_eq!(next(&with_arbiter(&etcd)), Some(Action::PausePool(wanted)));
    }
}

#[test]
fn the_last_api_server_stays_although_arbiters_hold_the_quorum() {
    let etcd = etcd(3, &[]);
    let mut input = with_arbiter(&etcd);
    (input.machines[0].stage, input.machines[1].is_arbiter) = (DeletionStage::Held, true);
    let decision = decide(&input, &mut MembershipRecord::default());
    assert!(decision.blocked(Topic::Removal(0)).unwrap().message().contains("last API server"));
    assert_eq!(decision.action, Some(Action::Add(NodeRole::Master)));
}

#[test]
fn a_surge_without_a_host_gives_way_to_the_other_roles_replacement() {
    let etcd = EtcdSnapshot { pool: PoolPause::Ours, ..etcd(2, &[]) };
    let mut input = with_arbiter(&etcd);
    (input.machines[1].is_arbiter, input.machines[1].needs_rollout) = (true, true);
    input.machines.push(MachineState { name: "surge", is_arbiter: true, ..Default::default() });
    assert_eq!(next(&input), Some(Action::Delete(2)));
    input.machines.pop();
    assert_eq!(next(&input), Some(Action::Add(NodeRole::Master)));
}

#[test]
fn the_last_api_server_stays_although_its_kubelet_is_down() {
    let mut etcd = etcd(3, &[]);
    (etcd.nodes[0].ready_since, etcd.nodes[1].lacks) = (None, vec![&crate::observed::workload::API_SERVER]);
    let mut input = with_arbiter(&etcd);
    input.machines[0].remediation_request = Some(RemediationRequest::HealthCheck);
    let decision = decide(&input, &mut MembershipRecord::default());
    assert!(decision.blocked(Topic::Remediation(0)).unwrap().message().contains("last API server"));
}
