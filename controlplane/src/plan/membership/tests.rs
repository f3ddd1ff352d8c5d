//! The choices that no safety check can judge: who goes first, and when a repair counts as a retry.

use openshift_agent_api::record::Repair;

use super::*;
use crate::facts::{NodeFacts, PoolPause};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn look(size: usize, down: &[&str]) -> Look {
    let names = || NAMES.into_iter().take(size).map(|name| (name.to_owned(), !down.contains(&name)));
    let member = |(id, (name, is_healthy))| EtcdMember { id, name, is_healthy, ..Default::default() };
    let node =
        |(name, is_up): (String, bool)| NodeFacts { name, ready_since: is_up.then(|| at(0)), ..Default::default() };
    Look {
        members: (0..).zip(names()).map(member).collect(),
        nodes: names().map(node).collect(),
        is_settled: true,
        ..Default::default()
    }
}

/// Oldest first, each named as its Node.
fn situation(look: &Look) -> Situation<'_> {
    let seat =
        |(created, name)| Seat { name, node: Some(name), created: at(created), has_host: true, ..Default::default() };
    let seats = (0..).zip(NAMES).take(look.nodes.len()).map(seat).collect();
    Situation { now: at(10_000), replicas: 3, max_surge: 1, seats, look: Some(look), ..Default::default() }
}

fn next(situation: &Situation) -> Option<Action> {
    decide(situation, &mut Ledger::default()).action
}

#[test]
fn the_victim_is_offered_then_outdated_then_down_then_the_oldest_of_the_fullest_domain() {
    let victim = |down: &[&str], domains: [&'static str; 5], edit: fn(&mut [Seat])| {
        let look = look(5, down);
        let mut situation = Situation { failure_domains: vec!["x", "y"], ..situation(&look) };
        situation.seats.iter_mut().zip(domains).for_each(|(seat, domain)| seat.failure_domain = Some(domain));
        edit(&mut situation.seats);
        next(&situation)
    };
    let spread = ["x", "y", "y", "x", "y"];
    assert_eq!(victim(&[], spread, |_| {}), Some(Action::Delete(1)));
    assert_eq!(victim(&[], ["x", "y", "y", "gone", "y"], |_| {}), Some(Action::Delete(3)));
    assert_eq!(victim(&["d"], spread, |_| {}), Some(Action::Delete(3)));
    assert_eq!(victim(&[], spread, |seats| seats[4].is_due = true), Some(Action::Delete(4)));
    assert_eq!(
        victim(&[], spread, |seats| (seats[4].is_due, seats[2].is_offered) = (true, true)),
        Some(Action::Delete(2))
    );
    assert_eq!(victim(&["d"], spread, |seats| seats[2].is_offered = true), None);
}

#[test]
fn a_rollout_adds_first_with_a_surge_and_deletes_first_without() {
    let look = look(3, &[]);
    let mut situation = situation(&look);
    assert_eq!(next(&situation), None);
    situation.seats[1].is_due = true;
    assert_eq!(next(&situation), Some(Action::Add));
    assert_eq!(next(&Situation { max_surge: 0, ..situation.clone() }), Some(Action::Delete(1)));
    assert_eq!(next(&Situation { max_surge: 0, obstacle: Some("a bad spec"), ..situation.clone() }), None);
    assert_eq!(next(&Situation { is_upgrade_asked: true, ..situation.clone() }), None);
    assert_eq!(next(&Situation { look: None, ..situation }), None);
}

#[test]
fn a_health_check_is_believed_only_in_calm_and_the_annotation_always() {
    let repairs = |mark, edit: fn(&mut Look)| {
        let mut look = look(3, &["b"]);
        edit(&mut look);
        let mut situation = Situation { is_upgrade_asked: true, ..situation(&look) };
        situation.seats[1].mark = Some(mark);
        next(&situation) == Some(Action::Delete(1))
    };
    assert!(repairs(Mark::HealthCheck, |_| {}));
    let excuses: [fn(&mut Look); 3] = [
        |look| look.is_upgrading = true,
        |look| look.is_reconfiguring = true,
        |look| look.nodes[1].ready_since = Some(at(9_990)),
    ];
    for excuse in excuses {
        assert!(!repairs(Mark::HealthCheck, excuse) && repairs(Mark::Asked, excuse));
    }
    assert!(!repairs(Mark::Asked, |look| look.members[0].is_healthy = false));
    assert!(!repairs(Mark::Asked, |look| look.has_machine_api = true));
}

#[test]
fn a_replacement_that_fails_soon_is_a_retry_within_the_limits() {
    let look = look(3, &["c"]);
    let outcome = |seconds_ago: i64, max_retry, retry_period_seconds| {
        let limits = Remediation { max_retry, retry_period_seconds, min_healthy_period_seconds: None };
        let mut situation = Situation { limits, ..situation(&look) };
        situation.seats[2].mark = Some(Mark::HealthCheck);
        let (machine, time, replacement) = ("old".to_owned(), at(10_000 - seconds_ago), Some("c".to_owned()));
        let mut ledger = Ledger {
            repairs: vec![Repair { machine, time, retry_count: 1, is_open: false, replacement }],
            ..Default::default()
        };
        let (first, again) = (decide(&situation, &mut ledger), decide(&situation, &mut ledger));
        assert_eq!(first.action, again.action);
        first.hold(Topic::Repair(2)).cloned().map_or(Ok(ledger.repairs.last().unwrap().retry_count), Err)
    };
    assert_eq!(outcome(60, None, None), Ok(2));
    assert_eq!(outcome(60, Some(2), Some(60)), Ok(2));
    assert_eq!(outcome(3600, Some(1), None), Ok(0));
    assert!(matches!(outcome(60, Some(1), None), Err(Hold::Refused(cause)) if cause.contains("maxRetry")));
    assert!(matches!(outcome(60, None, Some(61)), Err(Hold::Deferred(cause)) if cause.contains("retryPeriodSeconds")));
}

#[test]
fn a_member_without_a_machine_is_removed_only_if_it_is_dead_and_has_no_node() {
    for (is_healthy, has_node, is_removed) in [(false, false, true), (false, true, false), (true, false, false)] {
        let whole = look(3, &[]);
        let mut look = look(4, if is_healthy { &[] } else { &["d"] });
        look.nodes.truncate(if has_node { 4 } else { 3 });
        let action = next(&Situation { look: Some(&look), ..situation(&whole) });
        assert_eq!(action, is_removed.then_some(Action::RemoveMember { id: 3, node: None }));
    }
}

#[test]
fn a_host_that_is_never_freed_is_named_and_its_successor_uses_the_surge() {
    let (whole, look) = (look(3, &[]), Look { pool: PoolPause::Ours, ..look(2, &[]) });
    let decision = |minutes: i64, max_surge| {
        let mut situation = Situation { look: Some(&look), max_surge, ..situation(&whole) };
        let seat = &mut situation.seats[2];
        (seat.stage, seat.deleted, seat.bare_metal_host) =
            (Stage::Released, Some(at(10_000 - minutes * 60)), Some("s/h"));
        decide(&situation, &mut Ledger::default())
    };
    assert_eq!(
        [decision(29, 1).action, decision(30, 1).action, decision(30, 0).action],
        [None, Some(Action::Add), None]
    );
    assert!(decision(30, 0).hold(Topic::Departure(2)).unwrap().message().contains("BareMetalHost s/h"));
}

#[test]
fn a_pool_that_someone_else_has_paused_is_never_released() {
    for (pool, action) in [(PoolPause::Ours, Some(Action::PausePool(false))), (PoolPause::NotOurs, None)] {
        assert_eq!(next(&situation(&Look { pool, ..look(3, &[]) })), action);
    }
}

#[test]
fn a_deletion_that_is_held_for_good_starts_nothing_and_counts_as_no_change() {
    for (frozen, has_machine_api, is_held) in [(None, false, false), (Some("why"), false, true), (None, true, true)] {
        let look = Look { has_machine_api, ..look(3, &[]) };
        let (mut situation, mut ledger) = (Situation { frozen, ..situation(&look) }, Ledger::default());
        situation.seats[0].stage = Stage::Held;
        situation.seats[1].is_due = true;
        assert_eq!(decide(&situation, &mut ledger).action.is_none(), is_held);
        assert_eq!((situation.is_steady(&ledger), situation.is_leaving(&situation.seats[0])), (is_held, !is_held));
    }
}
