//! Judges each start by the true state of the sites, and each admission by all that its manager could know.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::world::{SOAK_TICKS, Site, TICK_SECONDS, World};
use crate::fleet::member::Member;
use crate::fleet::plan::Input;

pub const LIMIT: &str = "more upgrades run than maxConcurrent allows";
pub const ORDER: &str = "a wave goes before an earlier one has soaked";
pub const BUDGET: &str = "an upgrade is admitted past the budget";
pub const WINDOW: &str = "an upgrade starts outside its window";
const PAUSED: &str = "an upgrade starts while the policy is paused";

fn forbid(harms: &[(bool, &str)]) -> Result<(), String> {
    harms.iter().find(|(happens, _)| *happens).map_or(Ok(()), |(_, harm)| Err((*harm).to_owned()))
}

fn number(limit: &Option<IntOrString>) -> usize {
    let Some(IntOrString::Int(number)) = limit else { unreachable!("the histories have only numbers") };
    *number as usize
}

pub fn judge_start(world: &World, site: &Site) -> Result<(), String> {
    let is_closed = site.opens_at.is_some_and(|hour| (world.tick - hour).rem_euclid(24) >= 12);
    forbid(&[(is_closed, WINDOW), (world.spec.is_paused(), PAUSED)])
}

/// An admission that is not taken back may be used at any moment, so it counts against the limit as an upgrade does.
pub fn judge_admission(world: &World, site: &Site, known: &Input) -> Result<(), String> {
    let (wave, release) = (site.member.wave.unwrap(), &site.member.release);
    let may_run = |other: &&Site| {
        let Member { admission, id, release, .. } = &other.member;
        let is_valid = |it: &String| {
            it.starts_with(&format!("{release},"))
                && it.ends_with(&format!(" {}", id.uid))
                && other.history[0] != *release
        };
        other.upgrading.is_some() || admission.as_ref().is_some_and(is_valid)
    };
    let others =
        world.sites.iter().filter(|other| other.member.wave == Some(wave) && other.member.id != site.member.id);
    let limit = number(&known.spec.waves[wave].max_concurrent);

    let age = |since: &Option<k8s_openapi::apimachinery::pkg::apis::meta::v1::Time>| {
        since.as_ref().map(|since| world.now().duration_since(since.0).as_secs())
    };
    let has_failed = |member: &&Member| {
        member.running().is_some_and(|it| it.failing || age(&it.since) >= Some(known.spec.timeout_seconds()))
    };
    let has_soaked = |member: &&Member| {
        member
            .changes
            .as_ref()
            .is_some_and(|it| it.taken.contains(release) && age(&it.healthy_since) >= Some(SOAK_TICKS * TICK_SECONDS))
    };
    let budget = number(&known.spec.max_failures);
    let is_behind = |earlier: usize| {
        let members = Vec::from_iter(known.members.iter().filter(|member| member.wave == Some(earlier)));
        let unproven = members.iter().filter(|member| member.release == *release && !has_soaked(member)).count();
        !members.is_empty() && (!members.iter().any(has_soaked) || unproven > budget)
    };
    forbid(&[
        (others.filter(may_run).count() >= limit, LIMIT),
        ((0..wave).any(is_behind), ORDER),
        (known.members.iter().filter(has_failed).count() > budget, BUDGET),
    ])
}
