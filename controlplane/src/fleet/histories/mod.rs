//! Takes the planner through seeded random histories. One checker judges each start of an upgrade by the true state.

mod checker;
mod manager;
mod world;

use super::member::{Member, MemberRef};
use super::plan::{Input, plan};
use super::rules::Rule;
use manager::Manager;
use world::World;

const TICKS_WITH_FAULTS: usize = 60;
const TICKS_TO_END: usize = 400;

/// `HISTORIES` asks for another number.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("HISTORIES").map_or(400, |number| number.parse().unwrap())
}

/// Returns how many upgrades were started.
fn run(seed: u64, waived: Option<Rule>, heeds_windows: bool) -> Result<usize, String> {
    let mut world = World::new(seed, heeds_windows);
    let mut managers = [Manager::new(&world, waived), Manager::new(&world, waived)];
    for tick in 0..TICKS_WITH_FAULTS + TICKS_TO_END {
        if tick < TICKS_WITH_FAULTS {
            world.misbehave();
        } else if world.recover() {
            return Ok(world.starts);
        }
        let outcome =
            world.advance().and_then(|()| managers.iter_mut().try_for_each(|manager| manager.reconcile(&mut world)));
        outcome.map_err(|harm| format!("seed {seed}, tick {tick}: {harm}"))?;
    }
    Err(format!("seed {seed}: the rollout does not end\n{:#?}", world.members()))
}

#[test]
fn the_limit_the_order_the_budget_and_the_windows_hold_and_every_rollout_ends() {
    let starts: usize = seeds().map(|seed| run(seed, None, true).unwrap_or_else(|failure| panic!("{failure}"))).sum();
    assert!(starts > 5 * seeds().count(), "histories with only {starts} upgrades prove little");
}

#[test]
fn without_any_one_rule_the_checker_finds_the_harm_that_it_prevents() {
    for (rule, harm) in [
        (Some(Rule::Limit), checker::LIMIT),
        (Some(Rule::FailureKeepsPlace), checker::LIMIT),
        (Some(Rule::UnknownHoldsPlace), checker::LIMIT),
        (Some(Rule::StartedKeepsPlace), checker::LIMIT),
        (Some(Rule::Ledger), checker::LIMIT),
        (Some(Rule::Order), checker::ORDER),
        (Some(Rule::Soak), checker::ORDER),
        (Some(Rule::Budget), checker::BUDGET),
        (None, checker::WINDOW),
    ] {
        let mut failures = (0..3000).filter_map(|seed| run(seed, rule, rule.is_some()).err());
        assert!(failures.any(|failure| failure.contains(harm)), "without {rule:?}, no history shows that {harm}");
    }
}

#[test]
fn with_ten_thousand_failed_or_waiting_clusters_the_status_and_the_ledger_stay_small() {
    let member = |number: usize| {
        let (running, ready) = match number % 2 {
            0 => (serde_json::json!({"name": "2", "failing": true, "applied": true}), None),
            _ => (serde_json::Value::Null, Some("2")),
        };
        let changes = serde_json::json!({"taken": ["1"], "ready": ready, "running": running});
        let name = format!("site-{number}");
        let id = MemberRef { namespace: name.clone(), uid: name.clone(), name, version: 1 };
        Member {
            id,
            wave: Some(0),
            counts: true,
            release: "2".into(),
            changes: serde_json::from_value(changes).unwrap(),
            ..Default::default()
        }
    };
    let spec = serde_json::json!({"namespaceSelector": {}, "maxFailures": "50%", "waves": [{"name": "all", "maxConcurrent": "10%"}]});
    let (steps, status) = plan(&Input {
        spec: serde_json::from_value(spec).unwrap(),
        members: (0..10_000).map(member).collect(),
        ..Default::default()
    });
    assert_eq!(status.summary.as_deref(), Some("all: 5000 waiting, 5000 failed"));
    assert!(serde_json::json!(status).to_string().len() < 4096);
    assert!(matches!(&steps[..], [super::plan::Step::StoreLedger(ledger)] if ledger.0.len() == super::ledger::BATCH));
}
