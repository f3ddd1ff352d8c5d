//! Our pair and the Go provider's take turns at installing one fleet, each time in a new lab.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::{Settings, fleet::Fleet, meter::writes, spread::Spread, usage::Usage};
use crate::{Launch, Provider, link::Quality, process::free_address, providers::Instance};

/// Longer than we hold back a status. The same for both, since the Go provider never stops polling.
const AFTER_THE_LAST_INSTALL: Duration = Duration::from_secs(16);

/// Each has its title.
type Figures = Vec<(&'static str, f64)>;

pub async fn run(settings: &Settings, checkout: &Path) -> Result<()> {
    let checkout = std::path::absolute(checkout)?;
    let components = Provider::BOTH.map(|it| checkout.join(format!("{}-components.yaml", it.short_name())));
    let programs = Provider::BOTH.map(|it| checkout.join("bin").join(it.short_name()));
    for file in components.iter().chain(&programs) {
        ensure!(
            file.is_file(),
            "{} is missing. docs/development.md says how to prepare the Go provider",
            file.display()
        );
    }
    let (components, clusters) = (components.to_vec().leak(), *settings.clusters.last().context("no size")?);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for run in 1..=settings.runs.get() {
        println!("Run {run} of {}", settings.runs);
        ours.push(measure(Fleet::new(settings).await?, clusters).await?);
        theirs.push(measure(go_fleet(settings, components, &programs).await?, clusters).await?);
    }
    println!("{clusters} clusters, as the median of {} runs with the lowest and the highest", settings.runs);
    println!("{:<38} {:>26} {:>26} {:>6}", "", "openshift-agent", "Go provider", "ratio");
    for (row, (title, _)) in ours[0].iter().enumerate() {
        let [own, other] = [&ours, &theirs].map(|runs| Spread::of(runs.iter().map(|figures| figures[row].1).collect()));
        println!("{title:<38} {:>26} {:>26} {:>6.2}", own.to_string(), other.to_string(), own.median / other.median);
    }
    Ok(())
}

async fn go_fleet<'a>(
    settings: &'a Settings,
    components: &'static [PathBuf],
    programs: &[PathBuf],
) -> Result<Fleet<'a>> {
    let mut fleet = Fleet::without_providers(settings, Quality::default(), components)?;
    for (provider, program) in Provider::BOTH.into_iter().zip(programs) {
        let instance = Instance::new(fleet.lab, provider, Launch::default()).await?;
        let launch = Launch { program: Some(program.clone()), is_go_provider: true, ..Default::default() }
            .env("WEBHOOK_PORT", free_address()?.port().to_string())
            .env("WEBHOOK_CERT_DIR", instance.write_certificate(&fleet.lab.ca)?)
            .env("ASSISTED_CA_BUNDLE_NAME", "")
            .env("ASSISTED_CA_BUNDLE_NAMESPACE", "");
        instance.change_launch(|_| launch);
        fleet.providers.push(instance);
    }
    Ok(fleet)
}

async fn measure(fleet: Fleet<'_>, clusters: usize) -> Result<Figures> {
    fleet.start().await?;
    // The Go provider says that it is ready before it has listed anything.
    fleet.until_quiet().await?;
    let api_server = || anyhow::Ok(Usage::of(fleet.lab.api_server_process_id()?)?.cpu);
    let (began, cpu_before, api_server_before) = (Instant::now(), fleet.usage()?.cpu, api_server()?);
    fleet.take_requests();
    let sites = fleet.install(clusters).await?;
    let took = began.elapsed();
    tokio::time::sleep(AFTER_THE_LAST_INSTALL).await;

    let (usage, requests, traffic) = (fleet.usage()?, fleet.take_requests(), fleet.lab.site_traffic.take());
    let to_sites = sites.iter().filter_map(|site| site.workload(&site.namespace, |it| it.requests.len())).sum();
    let each = |count: usize| count as f64 / clusters as f64;
    let each_in_ms = |time: Duration| time.as_secs_f64() * 1000.0 / clusters as f64;
    Ok(vec![
        ("CPU for each install, ms", each_in_ms(usage.cpu - cpu_before)),
        ("API server's CPU, with the lab's calls", each_in_ms(api_server()? - api_server_before)),
        ("Peak memory, MiB", usage.peak_mib),
        ("Writes to the hub for each install", each(writes(&requests))),
        ("Reads from the hub for each install", each(requests.iter().filter(|it| it.verb == "GET").count())),
        ("Requests to each site", each(to_sites)),
        ("Round trips to each site", each(traffic.round_trips)),
        ("kB to and from each site", each(traffic.bytes) / 1000.0),
        ("Seconds until all are installed", took.as_secs_f64()),
    ])
}
