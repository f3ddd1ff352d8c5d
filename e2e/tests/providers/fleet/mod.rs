//! Upgrade policies, maintenance windows, the update graph, and the metrics of each cluster.

mod graph;
mod metrics;
mod policy;
mod windows;

use crate::support::*;

fn version(version: &str) -> Value {
    spec(json!({"distributionVersion": version}))
}

async fn wait_upgraded(site: &Site, name: &str, to: &str) -> Result<Value> {
    site.wait_for(CONTROL_PLANE, name, |it| it.text("status.distributionVersion") == to && it.is("Ready")).await
}

fn was_asked(site: &Site, name: &str) -> bool {
    site.workload(name, |it| it.cluster_version.has("spec.desiredUpdate")) == Some(true)
}
