//! A policy's status. Its size does not depend on the number of clusters.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::READY;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::upgrade_policy::{BlockedChange, FailedCluster, UpgradePolicyStatus, Wave, WaveStatus};
use openshift_agent_runtime::conditions::{false_, true_};

use super::member::Member;
use super::plan::{Blocks, Input};
use super::rules::Block;

const MOST_LISTED: usize = 20;
const MOST_NAMED: usize = 5;

/// `None` if there is none.
fn names<'a>(members: impl Iterator<Item = &'a Member>) -> Option<String> {
    let all = Vec::from_iter(members);
    let named = Vec::from_iter(all.iter().take(MOST_NAMED).map(|member| member.id.to_string())).join(", ");
    match all.len().saturating_sub(MOST_NAMED) {
        0 => (!all.is_empty()).then_some(named),
        others => Some(format!("{named} and {others} more")),
    }
}

fn count(input: &Input, (position, wave): (usize, &Wave)) -> WaveStatus {
    let mut status = WaveStatus { name: wave.name.clone(), ..Default::default() };
    for member in input.in_wave(position) {
        *match member {
            _ if input.failure(member).is_some() => &mut status.failed,
            _ if input.holds_place(member) || member.admission.is_some() => &mut status.running,
            _ if member.pending().next().is_some() => &mut status.waiting,
            _ if member.has_soaked(input.now, wave.soak_seconds()) => &mut status.done,
            _ => &mut status.soaking,
        } += 1;
    }
    status
}

/// Every waiting cluster repeats this, so it names no cluster and no count.
fn explain(block: &Block) -> String {
    match block {
        Block::Halted => "it has halted, because more clusters have failed than maxFailures allows".to_owned(),
        Block::NotAsked(wave) => format!("no cluster of wave {} has been asked to take it", wave.name),
        Block::Behind(wave, _) => {
            format!("wave {} must first have had it, healthy, for {} s", wave.name, wave.soak_seconds())
        }
    }
}

/// Why a change will not get further by itself, as far as the policy can tell.
fn stall(input: &Input, change: &str, block: &Block) -> Option<String> {
    let cause = match block {
        Block::Behind(wave, behind) => {
            let is_stuck = |member: &&Member| {
                input.failure(member).is_some() || !(member.is_healthy() || input.holds_place(member))
            };
            format!(
                "these clusters of wave {} are unreachable or not healthy: {}",
                wave.name,
                names(behind.iter().copied().filter(is_stuck))?
            )
        }
        other => explain(other),
    };
    Some(format!("{change} waits, because {cause}"))
}

fn ready(input: &Input, blocks: &Blocks, waves: &[WaveStatus]) -> Condition {
    let counted = || input.members.iter().filter(|member| member.counts);
    let failed = names(input.failed());
    if let Err(cause) = input.spec.check() {
        return false_(READY, Reason::InvalidSpec, &cause);
    }
    if let Some(failed) = failed.as_ref().filter(|_| input.spare_failures().is_none()) {
        let advice = "Fix the cause, or raise spec.maxFailures";
        return false_(
            READY,
            Reason::Halted,
            &format!("nothing more starts, because these clusters have failed: {failed}. {advice}"),
        );
    }
    let with_names = |what: &str, test: &dyn Fn(&Member) -> bool| {
        names(counted().filter(|member| test(member))).map(|names| format!("{what}: {names}"))
    };
    let mut stalls = Vec::from_iter(
        blocks.iter().filter_map(|((_, change), block)| stall(input, change, block.as_ref()?)).take(MOST_NAMED),
    );
    stalls.dedup();
    stalls.extend(with_names("in no wave", &|member| member.wave.is_none() && member.pending().next().is_some()));
    let is_unable =
        |member: &Member| member.pending().next().is_some() && member.ready().is_none() && !input.holds_place(member);
    let is_empty = |wave: &&WaveStatus| wave.counts().iter().all(|(_, count)| *count == 0);
    let skipped = waves.iter().rev().skip_while(is_empty).filter(is_empty).last();
    let notes = [
        skipped.map(|wave| format!("wave {} has no cluster, so later waves do not wait for it", wave.name)),
        failed.map(|failed| format!("failed: {failed}")),
        with_names("not heard from, so each holds a place", &|member| member.is_unknown),
        with_names("unreachable or not healthy, and yet to start", &|member| is_unable(member) && !member.is_healthy()),
        with_names("waiting for a maintenance window, or for what their own conditions say", &|member| {
            is_unable(member) && member.is_healthy()
        }),
    ];
    let message = Vec::from_iter(stalls.iter().chain(notes.iter().flatten()).map(String::as_str)).join("; ");
    let sum = |count: fn(&WaveStatus) -> i32| waves.iter().map(count).sum::<i32>();
    let is_stuck = !stalls.is_empty() || (sum(|wave| wave.failed) > 0 && sum(|wave| wave.waiting) > 0);
    match sum(|wave| wave.running) {
        _ if input.spec.is_paused() => true_(READY, Reason::Paused, &message),
        0 if is_stuck => false_(READY, Reason::Stalled, &message),
        0 if sum(|wave| wave.waiting) == 0 => true_(READY, Reason::Idle, &message),
        _ => true_(READY, Reason::Progressing, &message),
    }
}

pub fn of(input: &Input, blocks: &Blocks) -> UpgradePolicyStatus {
    let waves = Vec::from_iter(input.spec.waves.iter().enumerate().map(|wave| count(input, wave)));
    let summarise = |wave: &WaveStatus| {
        let counts =
            wave.counts().into_iter().filter(|(_, count)| *count > 0).map(|(state, count)| format!("{count} {state}"));
        format!(
            "{}: {}",
            wave.name,
            counts.reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| "empty".to_owned())
        )
    };
    let failure = |member: &Member| {
        let (change, reason) = (member.running()?.name.clone(), format!("{:?}", input.failure(member)?));
        Some(FailedCluster { control_plane: member.id.to_string(), change, reason })
    };
    let blocked = blocks.iter().filter_map(|((position, change), block)| {
        Some(BlockedChange {
            wave: input.spec.waves.get(*position)?.name.clone(),
            change: (*change).to_owned(),
            message: explain(block.as_ref()?),
        })
    });
    UpgradePolicyStatus {
        conditions: vec![ready(input, blocks, &waves)],
        summary: Some(Vec::from_iter(waves.iter().map(summarise)).join("; ")),
        failures: input.failed().filter_map(failure).take(MOST_LISTED).collect(),
        blocked_changes: blocked.take(MOST_LISTED).collect(),
        observed_generation: None,
        waves,
    }
}
