//! Whether a cluster's cost grows as its size does, and what a single node beside it has to wait.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::sync::watch;

use super::{Settings, fleet::Fleet, usage::Usage};
use crate::{ClusterManifests, Json, Site};

const CONTROL_PLANES: usize = 3;
const BEFORE_THE_FIRST_SINGLE_NODE: Duration = Duration::from_secs(2);
const BETWEEN_SINGLE_NODES: Duration = Duration::from_secs(20);

pub async fn run(settings: &Settings, hosts: usize) -> Result<()> {
    ensure!(hosts / 10 >= CONTROL_PLANES, "--large-cluster starts at {}", CONTROL_PLANES * 10);
    let fleet = Fleet::new(settings).await?;
    fleet.start().await?;
    // The first also looks up the release.
    fleet.install(1).await?;
    let (alone, site) = single_node(&fleet).await?;
    site.wait_installed(&site.namespace, 1).await?;
    fleet.until_quiet().await?;
    let tenth = install(&fleet, hosts / 10).await?;

    let (is_over, mut waits, mut single_nodes) = (watch::Sender::new(false), Vec::new(), Vec::new());
    let large = async { fleet.while_probing(install(&fleet, hosts)).await.inspect(|_| _ = is_over.send_replace(true)) };
    let beside = async {
        let (mut pause, mut over) = (BEFORE_THE_FIRST_SINGLE_NODE, is_over.subscribe());
        while tokio::time::timeout(pause, over.wait_for(|is_over| *is_over)).await.is_err() {
            let (wait, site) = single_node(&fleet).await?;
            waits.push(wait);
            single_nodes.push(site);
            pause = BETWEEN_SINGLE_NODES;
        }
        Ok(())
    };
    let ((whole, slowest_probe), ()) = tokio::try_join!(large, beside)?;
    println!(
        "{hosts} hosts take {:.1} times the CPU of {}, with the single nodes beside them",
        whole.div_duration_f64(tenth),
        hosts / 10
    );
    println!("A single node has its bootstrap data after {alone:.1?} alone, and beside them after {waits:.1?}");
    println!("/healthz answered within {} ms", slowest_probe.as_millis());
    Ok(())
}

/// Returns the providers' processor time.
async fn install(fleet: &Fleet<'_>, hosts: usize) -> Result<Duration> {
    let cpu = || fleet.providers.iter().map(|it| Ok(Usage::of(it.process_id()?)?.cpu)).collect::<Result<Vec<_>>>();
    let (site, workers, began, before) =
        (Site::in_fleet(fleet.lab, "site").await?, hosts - CONTROL_PLANES, Instant::now(), cpu()?);
    fleet.apply(&site, ClusterManifests::new(&site.namespace, CONTROL_PLANES, workers), workers).await?;
    fleet.wait(&site, "the install", |view| site.is_installed(view, &site.namespace, hosts)).await?;
    let used = Vec::from_iter(cpu()?.into_iter().zip(before).map(|(after, before)| after - before));
    println!("{hosts} hosts: {:.0?}, with {used:.1?} of CPU in the two providers", began.elapsed());
    Ok(used.iter().sum())
}

/// Returns the time until its Machine has bootstrap data.
async fn single_node(fleet: &Fleet<'_>) -> Result<(Duration, Site)> {
    let (site, began) = (Site::in_fleet(fleet.lab, "small").await?, Instant::now());
    fleet.apply(&site, ClusterManifests::new(&site.namespace, 1, 0), 0).await?;
    site.wait_for_count("Machine", 1, |it| it.has("spec.bootstrap.dataSecretName")).await?;
    Ok((began.elapsed(), site))
}
