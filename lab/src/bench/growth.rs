//! A fleet that grows to each size in turn, and is restarted and watched there.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Settings, edits, fleet::Fleet, meter::Meter, waves};
use crate::{Launch, Reachability, Site};

const BUSIEST_SECONDS: usize = 10;
/// In so many seconds every settled site is read once. A shorter watch gives no average.
const WHOLE_PERIOD: u64 = 600;

pub async fn run(settings: &Settings) -> Result<()> {
    let fleet = Fleet::new(settings).await?;
    fleet.add_unrelated_secrets(settings.secrets).await?;
    fleet.start().await?;
    fleet.until_quiet().await?;
    let idle = fleet.usage()?;
    println!("With no cluster: {:.1} MiB, at most {:.1} MiB", idle.resident_mib, idle.peak_mib);

    let mut sites = Vec::new();
    for size in &settings.clusters {
        grow(&fleet, &mut sites, *size, settings).await?;
        if let Some(minutes) = settings.churn {
            return churn(&fleet, &sites, Duration::from_secs(minutes * 60)).await;
        }
        if settings.waves {
            return waves::upgrade(&fleet, &sites).await;
        }
        restart_and_watch(&fleet, &sites, settings).await?;
        edits::time_many(&fleet, &sites, settings.edits, "Edits").await?;
        if settings.standby && settings.clusters.first() == Some(size) {
            let time = edits::time_across_leaders_death(&fleet, &sites[0]).await?;
            println!("From a leader's death until an edit is answered: {:.1} s", time.as_secs_f64());
        }
        let [heap, database] = fleet.hub_sizes().await?;
        println!("The API server's live heap is {heap:.0} MiB, and etcd's database {database:.0} MiB");
    }
    match settings.shards {
        Some(count) => each_shard(&fleet, count.get()).await,
        None => hang(&fleet, &sites, settings).await,
    }
}

async fn each_shard(fleet: &Fleet<'_>, count: usize) -> Result<()> {
    for number in 1..=count {
        let flags = vec![format!("--shard={number}/{count}")];
        fleet.providers.iter().for_each(|it| it.change_launch(|launch| Launch { flags: flags.clone(), ..launch }));
        fleet.start().await?;
        fleet.until_quiet().await?;
        println!("Shard {number} of {count}: at most {:.1} MiB", fleet.usage()?.peak_mib);
    }
    Ok(())
}

async fn grow(fleet: &Fleet<'_>, sites: &mut Vec<Site>, size: usize, settings: &Settings) -> Result<()> {
    let copies = settings.install_only.map_or(0, |installs| (size - sites.len()).saturating_sub(installs));
    if copies > 0 {
        sites.extend(fleet.copy(copies).await?);
    }
    let count = size - sites.len();
    if count == 0 {
        return Ok(());
    }
    fleet.start().await?;
    fleet.until_quiet().await?;
    let meter = Meter::start(fleet)?;
    let (installed, slowest_probe) = fleet.while_probing(fleet.install(count)).await?;
    sites.extend(installed);
    fleet.until_quiet().await?;
    meter.print(&format!("Installing {count} clusters, which makes {size}"), count)?;
    println!("  /healthz  answered within {} ms", slowest_probe.as_millis());
    Ok(())
}

async fn restart_and_watch(fleet: &Fleet<'_>, sites: &[Site], settings: &Settings) -> Result<()> {
    let work = async {
        let meter = Meter::across_start(fleet);
        match sites.last().filter(|_| settings.edits > 0) {
            Some(site) => {
                let time = edits::time_across_restart(fleet, site).await?;
                println!("From a restart until an edit is answered: {:.1} s", time.as_secs_f64());
            }
            None => fleet.start().await?,
        }
        fleet.until_quiet().await?;
        meter.print(&format!("Restart with {} clusters", sites.len()), sites.len())?;
        let meter = Meter::start(fleet)?;
        tokio::time::sleep(Duration::from_secs(settings.settled)).await;
        meter.print("Settled", sites.len())
    };
    let mut each_second = Vec::new();
    let count = async {
        let mut seconds = tokio::time::interval(Duration::from_secs(1));
        fleet.lab.site_traffic.take();
        loop {
            seconds.tick().await;
            each_second.push(fleet.lab.site_traffic.take().connections);
        }
    };
    tokio::select! {
        done = work => done?,
        () = count => {}
    }
    let busiest = each_second.windows(BUSIEST_SECONDS).map(|seconds| seconds.iter().sum::<usize>()).max();
    let average = (each_second.iter().sum::<usize>() * BUSIEST_SECONDS) as f64 / each_second.len() as f64;
    if let Some(busiest) = busiest.filter(|_| settings.settled >= WHOLE_PERIOD) {
        println!(
            "Connections to sites since the restart: {busiest} in the busiest {BUSIEST_SECONDS} s, {average:.1} on average"
        );
    }
    Ok(())
}

async fn hang(fleet: &Fleet<'_>, sites: &[Site], settings: &Settings) -> Result<()> {
    let (hanging, others) = sites.split_at(sites.len() * settings.hanging.min(99) / 100);
    if hanging.is_empty() {
        return Ok(());
    }
    hanging.iter().for_each(|site| site.cluster_knobs(&site.namespace, |knobs| knobs.api = Reachability::Hanging));
    // An edit makes the provider call the cluster.
    edits::time_many(fleet, hanging, hanging.len(), "Edits of the hanging clusters").await?;
    edits::time_many(fleet, others, settings.edits, "Edits of the others").await?;
    let meter = Meter::start(fleet)?;
    let more = fleet.install(sites.len()).await?;
    fleet.until_quiet().await?;
    meter.print(&format!("Installing {} more, with {} hanging", more.len(), hanging.len()), more.len())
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
