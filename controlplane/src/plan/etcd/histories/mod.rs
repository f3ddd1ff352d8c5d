//! Takes the planner through seeded random histories. One checker judges each of its steps by the true state.

mod checker;
mod provider;
mod world;

use super::rules::Rule;
use provider::Provider;
use world::World;

const TICKS_WITH_FAULTS: usize = 40;
const TICKS_TO_CONVERGE: usize = 600;

/// `HISTORIES` asks for another number.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("HISTORIES").map_or(10_000, |number| number.parse().unwrap())
}

/// Returns the number of members that the planner removed.
fn run(seed: u64, waived: Option<Rule>) -> Result<usize, String> {
    let mut world = World::new(seed);
    let mut provider = Provider::new(&world, World::bystander(seed), waived);
    for tick in 0..TICKS_WITH_FAULTS + TICKS_TO_CONVERGE {
        if tick < TICKS_WITH_FAULTS {
            world.misbehave();
        } else {
            world.recover();
            if checker::has_converged(&world, &provider.membership) {
                return Ok(provider.removals);
            }
        }
        world.advance();
        provider.reconcile(&mut world).map_err(|harm| format!("seed {seed}, tick {tick}: {harm}\n{world:?}"))?;
    }
    Err(format!("seed {seed}: it does not converge\n{world:?}\n{:?}\n{:?}", provider.membership, provider.blocks))
}

#[test]
fn no_history_loses_quorum_or_exceeds_the_surge_and_each_converges() {
    let removals: usize = seeds().map(|seed| run(seed, None).unwrap_or_else(|failure| panic!("{failure}"))).sum();
    assert!(removals > seeds().count(), "histories with only {removals} removals prove little");
}

#[test]
fn without_any_one_rule_the_checker_finds_the_harm_that_it_prevents() {
    for (rule, harm) in [
        (Rule::SameCluster, checker::BYSTANDER),
        (Rule::Quorum, checker::MARGIN),
        (Rule::OthersHealthy, checker::QUORUM),
        (Rule::OthersServe, checker::API_SERVER),
        (Rule::TwoRemain, checker::LAST_MEMBER),
        (Rule::LastApiServer, checker::LAST_API_SERVER),
        (Rule::PausePool, checker::TWO_MAY_REBOOT),
        (Rule::OneAtATime, checker::TWO_AT_ONCE),
        (Rule::ConfirmFirst, checker::MARGIN),
        (Rule::NoUpgradeInProgress, checker::DURING_UPGRADE),
        (Rule::RevisionsConverged, checker::DURING_RESTARTS),
        (Rule::Replaceable, checker::IRREPLACEABLE),
        (Rule::DrainFirst, checker::UNDRAINED),
        (Rule::MemberBeforeHost, checker::WIPES_A_VOTER),
        (Rule::MembersAccountedFor, checker::WIPES_A_VOTER),
        (Rule::RemoveOrphans, "it does not converge"),
        (Rule::CountLeavers, checker::SURGE),
        (Rule::RemediationLimits, checker::RETRIES),
    ] {
        let mut failures = (0..10_000).filter_map(|seed| run(seed, Some(rule)).err());
        assert!(failures.any(|failure| failure.contains(harm)), "without {rule:?}, no history shows that {harm}");
    }
}
