//! The time from an edit's reply until the status answers it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fleet::{Fleet, PATIENCE};
use crate::{Json, Launch, Provider, Site, json::random_text, kinds::CONTROL_PLANE, providers::Instance};

async fn time(site: &Site, after_edit: impl Future<Output = Result<()>>) -> Result<Duration> {
    // This field starts nothing.
    let edit = json!({"spec": {"version": format!("v1.33.5+{}", random_text(6))}});
    let name = site.view().all(CONTROL_PLANE).next().context("no control plane")?.name().to_owned();
    let generation = site.patch(CONTROL_PLANE, &name, edit).await?.number("metadata.generation");
    let edited = Instant::now();
    let is_handled = |it: &Value| it.number("status.observedGeneration") >= generation;
    let answer = async {
        while !site.view().get(CONTROL_PLANE, &name).is_some_and(is_handled) {
            ensure!(edited.elapsed() < PATIENCE, "an edit was never answered");
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(edited.elapsed())
    };
    Ok(tokio::try_join!(answer, after_edit)?.0)
}

pub async fn time_many(fleet: &Fleet<'_>, sites: &[Site], count: usize, title: &str) -> Result<()> {
    let mut times = Vec::new();
    // Spread over the fleet, whose first part may be copies.
    for site in sites.iter().step_by((sites.len() / count.max(1)).max(1)).cycle().take(count) {
        times.push(time(site, async { Ok(()) }).await?.as_millis());
    }
    times.sort_unstable();
    if let Some(worst) = times.last() {
        let [half, nearly_all] = [50, 99].map(|percent| times[(count * percent).div_ceil(100) - 1]);
        println!("{title}: of {count}, half answered in {half} ms, 99% in {nearly_all} ms, all in {worst} ms");
    }
    fleet.until_quiet().await
}

/// The edit is made while the providers are down.
pub async fn time_across_restart(fleet: &Fleet<'_>, site: &Site) -> Result<Duration> {
    fleet.kill().await?;
    time(site, fleet.start()).await
}

pub async fn time_across_leaders_death(fleet: &Fleet<'_>, site: &Site) -> Result<Duration> {
    fleet.kill().await?;
    let replica = || Instance::new(fleet.lab, Provider::ControlPlane, Launch::default().flag("--leader-elect"));
    let (leader, standby) = (replica().await?, replica().await?);
    time(site, leader.start()).await?;
    standby.start().await?;
    leader.kill().await?;
    let answered = time(site, async { Ok(()) }).await?;
    standby.kill().await?;
    fleet.start().await.map(|()| answered)
}
