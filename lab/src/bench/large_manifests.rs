//! What install manifests near the limit cost in memory.

use anyhow::Result;
use serde_json::json;

use super::{Settings, fleet::Fleet, meter::Meter};
use crate::{ClusterManifests, Site, json::random_text, kinds::CONTROL_PLANE};

const CONFIG_MAPS: usize = 31;
const BYTES_IN_EACH: usize = 1_000_000;

pub async fn run(settings: &Settings, clusters: usize) -> Result<()> {
    for clusters in [1, clusters] {
        let fleet = Fleet::new(settings).await?;
        let mut sites = Vec::new();
        for _ in 0..clusters {
            sites.push(site_with_manifests(&fleet).await?);
        }
        fleet.start().await?;
        let meter = Meter::start(&fleet)?;
        for site in &sites {
            fleet.wait(site, "the install", |view| site.is_installed(view, &site.namespace, 1)).await?;
        }
        fleet.until_quiet().await?;
        meter.print(&format!("Installing {clusters} with {CONFIG_MAPS} MB of manifests each"), clusters)?;
    }
    Ok(())
}

/// Random text, so that no two clusters have the same and compression gains little.
async fn site_with_manifests(fleet: &Fleet<'_>) -> Result<Site> {
    let (site, mut references) = (Site::in_fleet(fleet.lab, "site").await?, Vec::new());
    for name in (0..CONFIG_MAPS).map(|number| format!("manifests-{number}")) {
        let config_map = |data| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": site.namespace}, "data": data});
        let file = config_map(json!({"text": random_text(BYTES_IN_EACH)})).to_string();
        site.api.create(&config_map(json!({format!("{name}.yaml"): file}))).await?;
        references.push(json!({"name": name}));
    }
    let named = json!({"spec": {"config": {"manifestsConfigMapRefs": references}}});
    fleet.apply(&site, ClusterManifests::new(&site.namespace, 1, 0).patch(CONTROL_PLANE, named), 0).await?;
    Ok(site)
}
