//! The benchmark: what a pair of providers costs while it installs a fleet, holds it, and restarts.

mod comparison;
mod edits;
mod fleet;
mod generate;
mod growth;
mod large_cluster;
mod large_manifests;
mod meter;
mod slow_link;
pub mod spread;
mod usage;
mod waves;

use std::{num::NonZeroUsize, path::PathBuf};

use anyhow::Result;

/// Measures a pair of providers in the lab. All figures are for both processes together.
#[derive(clap::Parser)]
#[command(group(clap::ArgGroup::new("scenario")))]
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
    #[arg(long, group = "scenario")]
    churn: Option<u64>,
    /// Upgrades the clusters through a policy of three waves, in place of all else
    #[arg(long, group = "scenario", conflicts_with = "install_only")]
    waves: bool,
    /// Times the command generate on a list of this many hosts, in place of all else
    #[arg(long, group = "scenario")]
    generate: Option<usize>,
    /// Takes turns with the Go provider in this checkout, whose programs are bin/bootstrap and bin/controlplane
    #[arg(long, group = "scenario", value_name = "DIR", conflicts_with = "install_only")]
    go_provider: Option<PathBuf>,
    /// How many turns each of the two gets
    #[arg(long, default_value = "5")]
    runs: NonZeroUsize,
    /// Installs one cluster of this many hosts after one of a tenth as many, in place of all else
    #[arg(long, group = "scenario", value_name = "HOSTS")]
    large_cluster: Option<usize>,
    /// Installs one cluster with 31 MB of manifests, and then this many at once, in place of all else
    #[arg(long, group = "scenario", value_name = "CLUSTERS")]
    large_manifests: Option<usize>,
    /// Installs, upgrades and replaces a node behind a link of 600 ms and 1% loss, in place of all else
    #[arg(long, group = "scenario")]
    slow_link: bool,
    /// At the first size, also kills a leader that has a standby replica
    #[arg(long)]
    standby: bool,
    /// At the last size, also starts each of this many shards in turn
    #[arg(long, conflicts_with_all = ["scenario", "hanging"])]
    shards: Option<NonZeroUsize>,
    /// Another program to measure as the bootstrap provider
    #[arg(long)]
    bootstrap: Option<PathBuf>,
    /// Another program to measure as the control-plane provider
    #[arg(long)]
    control_plane: Option<PathBuf>,
}

pub async fn run(settings: &Settings) -> Result<()> {
    if let Some(hosts) = settings.generate {
        return generate::run(hosts);
    }
    anyhow::ensure!(!settings.clusters.contains(&0) && settings.at_once > 0, "--clusters and --at-once start at 1");
    anyhow::ensure!(settings.clusters.is_sorted_by(|a, b| a < b), "each size in --clusters must exceed the last");
    match settings {
        Settings { go_provider: Some(checkout), .. } => comparison::run(settings, checkout).await,
        Settings { large_cluster: Some(hosts), .. } => large_cluster::run(settings, *hosts).await,
        Settings { large_manifests: Some(clusters), .. } => large_manifests::run(settings, *clusters).await,
        Settings { slow_link: true, .. } => slow_link::run(settings).await,
        _ => growth::run(settings).await,
    }
}
