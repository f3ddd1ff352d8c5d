//! A whole fleet's upgrade through a policy.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{fleet::Fleet, meter::Meter};
use crate::kinds::{CONTROL_PLANE, UPGRADE_POLICY};
use crate::{Json, Site};

async fn patch_all(sites: &[Site], kind: &str, patch: impl Fn(usize) -> Value) -> Result<()> {
    let patches = sites.iter().enumerate().map(|(number, site)| site.patch(kind, &site.namespace, patch(number)));
    Ok(stream::iter(patches).buffer_unordered(8).try_for_each(async |_| Ok(())).await?)
}

/// One cluster in a hundred is a canary, and nine more are early.
pub async fn upgrade(fleet: &Fleet<'_>, sites: &[Site]) -> Result<()> {
    let wave = |name: &str| json!({"name": name, "selector": {"matchLabels": {"ring": name}}, "maxConcurrent": "20%", "soakSeconds": 2});
    let spec = json!({"namespaceSelector": {}, "waves": [wave("canary"), wave("early"), wave("rest")]});
    sites[0].apply(json!({"kind": UPGRADE_POLICY, "metadata": {"name": "fleet"}, "spec": spec})).await?;
    let ring = |number| match number % 100 {
        0 => "canary",
        1..10 => "early",
        _ => "rest",
    };
    patch_all(sites, "Cluster", |number| json!({"metadata": {"labels": {"ring": ring(number)}}})).await?;
    patch_all(sites, CONTROL_PLANE, |_| json!({"spec": {"upgrade": {"policyRef": {"name": "fleet"}}}})).await?;
    fleet.until_quiet().await?;

    let meter = Meter::start(fleet)?;
    patch_all(sites, CONTROL_PLANE, |_| json!({"spec": {"distributionVersion": "4.20.1"}})).await?;
    let is_done =
        |it: &Value| it.text("status.distributionVersion") == "4.20.1" && it.has("status.changes.healthySince");
    for site in sites {
        fleet.wait(site, "the upgrade", |view| view.all(CONTROL_PLANE).all(is_done)).await?;
    }
    fleet.until_quiet().await?;
    meter.print(&format!("Upgrading {} clusters in three waves", sites.len()), sites.len())
}
