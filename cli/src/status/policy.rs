//! An upgrade policy's waves.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::READY;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::upgrade_policy::{OpenshiftAssistedUpgradePolicy as UpgradePolicy, WaveStatus};

use super::view::{Room, bar, clipped};
use crate::output::text::{Line, Tone, paragraph, table};

/// `None` until the provider has seen the present spec.
fn ready(policy: &UpgradePolicy) -> Option<&Condition> {
    policy
        .status
        .as_ref()?
        .conditions
        .iter()
        .find(|it| it.type_ == READY && it.observed_generation == policy.metadata.generation)
}

pub fn state(policy: &UpgradePolicy) -> Option<Reason> {
    Reason::parse(&ready(policy)?.reason)
}

pub fn lines(policy: &UpgradePolicy, room: Room) -> Vec<Line> {
    let title = Line::new(Tone::Strong, format!("{}  ", policy.name()));
    let Some((ready, status)) = ready(policy).zip(policy.status.as_ref()) else {
        return vec![title.with(Tone::Warning, "the provider has not seen this policy, or its latest edit")];
    };
    let (tone, label) = if ready.status == "True" { (Tone::Good, "Note:    ") } else { (Tone::Bad, "Problem: ") };
    let row = |wave: &WaveStatus| {
        let all: i32 = wave.counts().iter().map(|(_, count)| count).sum();
        let tone = if wave.failed > 0 { Tone::Bad } else { Tone::Plain };
        let percent = ((wave.done + wave.soaking) * 100).checked_div(all);
        let progress =
            percent.map_or_else(|| Line::new(Tone::Warning, "no cluster"), |percent| bar(percent, tone, room));
        let counts = wave.counts().map(|(_, count)| Line::plain(count.to_string()));
        [Line::plain(&wave.name)].into_iter().chain(counts).chain([progress]).collect()
    };
    let mut lines = vec![title.with(tone, &ready.reason), Line::default()];
    let header = ["WAVE", "WAITING", "RUNNING", "SOAKING", "DONE", "FAILED", "PROGRESS"];
    lines.extend(table(&header, &["PROGRESS"], status.waves.iter().map(row).collect(), room.width));
    lines.extend(
        Some(&ready.message)
            .filter(|it| !it.is_empty())
            .into_iter()
            .flat_map(|it| paragraph(Line::new(tone, label), it, room.width)),
    );
    for blocked in &status.blocked_changes {
        let text = format!("{} in wave {}: {}", blocked.change, blocked.wave, blocked.message);
        lines.extend(paragraph(Line::new(Tone::Warning, "Waiting: "), &text, room.width));
    }
    clipped(lines, room)
}
