//! The life of a three-node cluster behind a satellite link.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Settings, fleet::Fleet};
use crate::{ClusterManifests, Json, Site, kinds::CONTROL_PLANE, link::Quality, sim::View};

const SATELLITE: Quality = Quality { round_trip: Duration::from_millis(600), percent_lost: 1 };
const NODES: usize = 3;

pub async fn run(settings: &Settings) -> Result<()> {
    let fleet = Fleet::behind(settings, SATELLITE).await?;
    fleet.start().await?;
    let site = Site::in_fleet(fleet.lab, "site").await?;
    let name = &site.namespace;
    let has_control_plane = |view: &View, holds: &dyn Fn(&Value) -> bool| {
        let is_well = |it: &Value| it.is("Ready") && it.is("EtcdClusterHealthy") && holds(it);
        site.is_installed(view, name, NODES) && view.get(CONTROL_PLANE, name).is_some_and(is_well)
    };

    fleet.apply(&site, ClusterManifests::new(name, NODES, 0), 0).await?;
    follow(&fleet, &site, "The install", |view| has_control_plane(view, &|_| true)).await?;

    site.patch(CONTROL_PLANE, name, json!({"spec": {"distributionVersion": "4.20.1"}})).await?;
    let is_upgraded = |it: &Value| it.text("status.distributionVersion") == "4.20.1";
    follow(&fleet, &site, "An upgrade", |view| has_control_plane(view, &is_upgraded)).await?;

    let old = site.view().all("Machine").next().context("no Machine")?.name().to_owned();
    site.delete("Machine", &old).await?;
    let all_vote = |view: &View| view.all("Machine").all(|it| it.name() != old && it.is("EtcdMemberHealthy"));
    follow(&fleet, &site, "A replacement", |view| all_vote(view) && has_control_plane(view, &|_| true)).await
}

async fn follow(fleet: &Fleet<'_>, site: &Site, title: &str, is_over: impl Fn(&View) -> bool) -> Result<()> {
    let began = Instant::now();
    fleet.wait(site, title, is_over).await?;
    let requests = site.workload(&site.namespace, |it| std::mem::take(&mut it.requests).len()).unwrap_or_default();
    let (traffic, seconds) = (fleet.lab.site_traffic.take(), began.elapsed().as_secs());
    println!(
        "{title}: {seconds} s, {requests} requests on {} connections, {} round trips, {} kB",
        traffic.connections,
        traffic.round_trips,
        traffic.bytes / 1000
    );
    Ok(())
}
