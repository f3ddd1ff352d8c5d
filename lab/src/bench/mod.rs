//! The benchmark: what a pair of providers costs while it installs a fleet, holds it, and restarts.

mod fleet;
mod meter;
mod usage;

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{Lab, Options, Reachability, Site};
use fleet::Fleet;
use meter::Meter;

/// Measures a pair of providers in the lab. All figures are for both processes together.
#[derive(clap::Parser)]
pub struct Settings {
    /// With several sizes, as in 350,3500, the fleet grows to each in turn and is measured there
    #[arg(long, default_value = "100", value_delimiter = ',')]
    clusters: Vec<usize>,
    /// Installs only this many on the way to each size. The others are copies of one installed cluster
    #[arg(long, conflicts_with_all = ["hanging", "churn"])]
    install_only: Option<usize>,
    #[arg(long, default_value_t = 1)]
    control_planes: usize,
    #[arg(long, default_value_t = 0)]
    workers: usize,
    /// How many clusters are installing at any time
    #[arg(long, default_value_t = 100)]
    at_once: usize,
    /// How long each step of a simulated host takes
    #[arg(long, default_value_t = 0)]
    step_ms: u64,
    /// Secrets of 20 kB that no cluster uses
    #[arg(long, default_value_t = 0)]
    secrets: usize,
    /// For how many seconds the settled fleet is watched
    #[arg(long, default_value_t = 30)]
    settled: u64,
    /// How many edits are timed. They need a provider with spec.version
    #[arg(long, default_value_t = 200)]
    edits: usize,
    /// Also times the edits with this percentage of the clusters hanging
    #[arg(long, default_value_t = 0)]
    hanging: usize,
    /// Installs and deletes the clusters again and again for this many minutes, in place of all else
    #[arg(long)]
    churn: Option<u64>,
    /// Another program to measure as the bootstrap provider
    #[arg(long)]
    bootstrap: Option<PathBuf>,
    /// Another program to measure as the control-plane provider
    #[arg(long)]
    control_plane: Option<PathBuf>,
}

pub async fn run(settings: &Settings) -> Result<()> {
    let has_zero = settings.clusters.contains(&0) || settings.at_once == 0 || settings.install_only == Some(0);
    anyhow::ensure!(!has_zero, "--clusters, --at-once and --install-only start at 1");
    anyhow::ensure!(settings.clusters.is_sorted_by(|a, b| a < b), "each size in --clusters must exceed the last");
    let lab = Box::leak(Box::new(Lab::start(Options::default()).await?));
    let fleet = Fleet::new(lab, settings).await?;
    fleet.add_unrelated_secrets(settings.secrets).await?;
    fleet.start().await?;
    fleet.until_quiet().await?;
    let idle = fleet.usage()?;
    println!("With no cluster: {:.1} MiB, at most {:.1} MiB", idle.resident_mib, idle.peak_mib);

    let mut sites = Vec::new();
    for size in &settings.clusters {
        let copies = settings.install_only.map_or(0, |installs| (size - sites.len()).saturating_sub(installs));
        if copies > 0 {
            sites.extend(fleet.copy(copies).await?);
            restart(&fleet, "First start with the copies", sites.len()).await?;
        }
        let (meter, count) = (Meter::start(&fleet)?, size - sites.len());
        sites.extend(fleet.install(count).await?);
        fleet.until_quiet().await?;
        meter.print(&format!("Installing {count} clusters, which makes {size}"), count)?;
        if let Some(minutes) = settings.churn {
            return churn(&fleet, &sites, Duration::from_secs(minutes * 60)).await;
        }
        hold(&fleet, &sites, settings).await?;
    }
    hang(&fleet, &sites, settings).await
}

async fn hold(fleet: &Fleet<'_>, sites: &[Site], settings: &Settings) -> Result<()> {
    let meter = Meter::start(fleet)?;
    tokio::time::sleep(Duration::from_secs(settings.settled)).await;
    meter.print("Settled", sites.len())?;

    time_edits(fleet, sites, settings.edits, "Edits").await?;
    fleet.until_quiet().await?;
    restart(fleet, "Restart", sites.len()).await?;
    let [heap, database] = fleet.hub_sizes().await?;
    println!("The API server's live heap is {heap:.0} MiB, and etcd's database {database:.0} MiB");
    Ok(())
}

async fn restart(fleet: &Fleet<'_>, title: &str, clusters: usize) -> Result<()> {
    let meter = Meter::across_start(fleet);
    fleet.start().await?;
    fleet.until_quiet().await?;
    meter.print(title, clusters)
}

async fn hang(fleet: &Fleet<'_>, sites: &[Site], settings: &Settings) -> Result<()> {
    let (hanging, others) = sites.split_at(sites.len() * settings.hanging.min(99) / 100);
    if hanging.is_empty() {
        return Ok(());
    }
    hanging.iter().for_each(|site| site.cluster_knobs(&site.namespace, |knobs| knobs.api = Reachability::Hanging));
    // An edit makes the provider call the cluster.
    time_edits(fleet, hanging, hanging.len(), "Edits of the hanging clusters").await?;
    time_edits(fleet, others, settings.edits, "Edits of the others").await?;
    let meter = Meter::start(fleet)?;
    let more = fleet.install(sites.len()).await?;
    fleet.until_quiet().await?;
    meter.print(&format!("Installing {} more, with {} hanging", more.len(), hanging.len()), more.len())
}

async fn time_edits(fleet: &Fleet<'_>, sites: &[Site], count: usize, title: &str) -> Result<()> {
    let mut times = Vec::new();
    // Spread over the fleet, whose first part may be copies.
    for site in sites.iter().step_by((sites.len() / count.max(1)).max(1)).cycle().take(count) {
        times.push(fleet.react(site).await?.as_millis());
    }
    times.sort_unstable();
    if let Some(worst) = times.last() {
        let [half, nearly_all] = [50, 99].map(|percent| times[(count * percent).div_ceil(100) - 1]);
        println!("{title}: of {count}, half answered in {half} ms, 99% in {nearly_all} ms, all in {worst} ms");
    }
    Ok(())
}

/// Each round's clusters have new namespaces, so that whatever is kept by name would pile up.
async fn churn(fleet: &Fleet<'_>, first: &[Site], duration: Duration) -> Result<()> {
    let (began, mut later) = (Instant::now(), Vec::new());
    println!("minute  clusters    MiB  sockets  tasks  series");
    for round in 1.. {
        let sites = if round == 1 { first } else { &later };
        futures::future::try_join_all(sites.iter().map(|site| fleet.delete(site))).await?;
        fleet.until_quiet().await?;
        fleet.take_requests();
        let (usage, series) = (fleet.usage()?, fleet.series().await?);
        let tasks = series.iter().filter_map(|line| line.strip_prefix("openshift_agent_tasks ")?.parse::<usize>().ok());
        let (minute, clusters, tasks) = (began.elapsed().as_secs() / 60, round * first.len(), tasks.sum::<usize>());
        println!(
            "{minute:>6} {clusters:>9} {:>6.1} {:>8} {tasks:>6} {:>7}",
            usage.resident_mib,
            usage.sockets,
            series.len()
        );
        if began.elapsed() >= duration {
            break;
        }
        later = fleet.install(first.len()).await?;
    }
    Ok(())
}
