//! OpenShift takes any image that it is sent. This refuses the updates that `oc adm upgrade` would.

use openshift_agent_api::common::filled;
use openshift_agent_api::foreign::openshift::{ClusterVersion, Update};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::update_graph::{UpdateGraph, objection, risks_for};
use openshift_agent_runtime::conditions::Wait;

use crate::context::{Context, upgrade_path::digest};

fn graph(cx: Context<'_>) -> Result<&UpdateGraph, Wait> {
    match &cx.seen.update_graph {
        Some(Ok(graph)) => Ok(graph),
        Some(Err(error)) => Err(Wait::new(Reason::UpdateGraphUnavailable, error.to_string())),
        None => Err(Wait::new(Reason::UpgradeInProgress, "reading the update graph")),
    }
}

/// A further sentence, if the graph knows a way to the version of the spec.
pub fn path_advice(cx: Context, from: &str) -> String {
    let spec = &cx.control_plane.spec;
    let path = || graph(cx).ok()?.path(from, &spec.distribution_version, &spec.upgrade.as_ref()?.accept_risks);
    path().map(|path| format!(". A recommended path is {}", path.join(", then "))).unwrap_or_default()
}

pub fn check(cx: Context, cluster: &ClusterVersion, update: &Update) -> Result<(), Wait> {
    let Some(from) = cluster.history().first().filter(|_| !update.force) else { return Ok(()) };
    let (upgrade, to) = (cx.control_plane.spec.upgrade.clone().unwrap_or_default(), &update.version);
    let refusal = |cause| Wait::new(Reason::UpdateNotRecommended, cause);
    let mut risks = Vec::new();
    if let Some(channel) = filled(&upgrade.channel) {
        let graph = graph(cx)?;
        risks = graph.risks(channel, &from.version, to, &upgrade.accept_risks).map_err(refusal)?;
        if graph.release(to).is_some_and(|release| digest(&release.payload) != digest(&update.image)) {
            let advice = "Correct spec.releaseImage, or unset spec.upgrade.channel";
            return Err(refusal(format!(
                "{} is not the image that channel {channel} has as {to}. {advice}",
                update.image
            )));
        }
    }
    objection(to, &risks_for(cluster, to, risks), &upgrade.accept_risks).map(refusal).map_or(Ok(()), Err)
}
