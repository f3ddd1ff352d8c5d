//! Stops a first install where a cluster already runs. Git holds no install record, so to a management cluster that
//! was rebuilt from it every site looks new.

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{FoundBy, RunningCluster};
use openshift_agent_runtime::conditions::Wait;

use crate::context::{Context, kubeconfigs, site};
use crate::plan::effects::{Effects, RecordChange};

fn describe(found: &RunningCluster) -> String {
    match &found.found_by {
        FoundBy::Kubeconfig { secret } => format!("cluster {} accepted the kubeconfig in Secret {secret}", found.id),
        FoundBy::Certificate { name, address } => format!("cluster {} answered as {name} at {address}", found.id),
    }
}

fn refusal(all: &[RunningCluster], consent: Option<&str>) -> Option<Wait> {
    let first = all.iter().find(|found| Some(found.id.as_str()) != consent)?;
    let advice = match all.iter().all(|found| found.id == first.id) {
        true => format!("To wipe it and install anew, set spec.reinstall.clusterID to {}", first.id),
        false => "These are different clusters: correct the kubeconfig or the addresses".to_owned(),
    };
    let other = consent.map(|id| format!(", not {id}")).filter(|_| all.iter().all(|found| found.id == first.id));
    let mix_up = match all.iter().any(|found| matches!(found.found_by, FoundBy::Kubeconfig { .. })) {
        true => {
            " If that is another site's kubeconfig, remove it. Remove it too once you have agreed to wipe the cluster."
        }
        false => "",
    };
    let message = format!(
        "a cluster already runs at this site, so no host is booted: {}.{mix_up} To keep it, run \
         clusterctl-openshift adopt, or restore the management cluster's backup. {advice}{}",
        Vec::from_iter(all.iter().map(describe)).join("; "),
        other.unwrap_or_default()
    );
    Some(Wait::new(Reason::ClusterAlreadyRunning, message))
}

/// The bootstrap provider hands out no bootstrap data until this has succeeded.
pub fn check_site(cx: Context, settings: &ClusterSettings, out: &mut Effects) -> Result<(), Wait> {
    if !site::needs_check(cx) {
        return Ok(());
    }
    let api_name = site::of(cx.cluster, settings).api_name;
    let known = known_clusters(cx, &api_name);
    // On a rebuilt management cluster, a Secret from a vault can come later than the manifests.
    let unusable = kubeconfigs::users_content(cx.seen).and_then(Result::err);
    let refusal = refusal(&known, cx.control_plane.spec.cluster_to_wipe()).or(unusable);
    out.record.push(RecordChange::RunningClusters(known));
    if let Some(wait) = refusal {
        out.record.push(RecordChange::SiteCheckedBy(None));
        return Err(wait);
    }
    if cx.seen.running_clusters.is_none() {
        return Err(Wait::new(Reason::CheckingSite, format!("checking whether a cluster already runs as {api_name}")));
    }
    out.record.push(RecordChange::SiteCheckedBy(Some(cx.control_plane.uid().to_owned())));
    Ok(())
}

/// Those that answer now, and those that have answered before and are still of this site.
fn known_clusters(cx: Context, api_name: &str) -> Vec<RunningCluster> {
    let mut known = cx.record.running_clusters.clone();
    known.retain(|cluster| match &cluster.found_by {
        FoundBy::Kubeconfig { secret } => {
            kubeconfigs::users_name(cx.seen) == Some(secret) || cx.seen.secrets.contains_key(secret)
        }
        FoundBy::Certificate { name, .. } => name == api_name,
    });
    let answers = cx.seen.running_clusters.iter().flatten();
    for answer in answers.filter(|answer| !cx.record.discarded_cluster_ids.contains(&answer.id)).cloned() {
        match known.iter_mut().find(|earlier| earlier.found_by == answer.found_by) {
            Some(earlier) => *earlier = answer,
            None => known.push(answer),
        }
    }
    known
}
