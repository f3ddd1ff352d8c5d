//! Stops a first install where a cluster already runs. Git holds no install record, so to a management cluster that
//! was rebuilt from it every site looks new.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::foreign::capi::Cluster;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{FoundBy, InstallRecord, Phase, RunningCluster};
use openshift_agent_runtime::conditions::Wait;

use super::{Inputs, Planner, kubeconfig, own_cluster, record};
use crate::observe::Observed;
use crate::probe::{Site, serving_ca};

const API_PORT: u16 = 6443;

fn is_due(seen: &Observed, record: &InstallRecord) -> bool {
    let has_booted = seen.members.iter().chain(&seen.workers).any(|member| member.machine.has_bootstrap_data());
    record.phase == Phase::Discovering && !(has_booted && record.has_checked_site(&seen.control_plane))
}

fn site(cluster: &Cluster, settings: &ClusterSettings) -> Site {
    let api_name = format!("api.{}.{}", settings.name, settings.base_domain);
    let address = |host: &str, port: u16| match host.parse::<IpAddr>() {
        Ok(address) => SocketAddr::new(address, port).to_string(),
        Err(_) => format!("{host}:{port}"),
    };
    let endpoint = cluster.spec.control_plane_endpoint.iter().map(|endpoint| {
        address(&endpoint.host, endpoint.port.and_then(|port| port.try_into().ok()).unwrap_or(API_PORT))
    });
    let vips = settings.networks.api_vips.iter().map(|vip| SocketAddr::new(*vip, API_PORT).to_string());
    let mut addresses: Vec<_> = endpoint.chain(vips).chain([address(&api_name, API_PORT)]).collect();
    addresses.sort();
    addresses.dedup();
    Site { api_name, addresses }
}

fn given_kubeconfigs(seen: &Observed) -> impl Iterator<Item = &Arc<Secret>> {
    [kubeconfig::users(seen), seen.published_kubeconfig(), seen.secrets.get(&seen.admin_kubeconfig_name)]
        .into_iter()
        .flatten()
}

/// The attempt, where to look, and the kubeconfigs to try.
pub fn wanted_probe(seen: &Observed) -> Option<(i32, Site, Vec<Arc<Secret>>)> {
    let cluster = own_cluster(seen).ok().filter(|cluster| cluster.has_endpoint())?;
    let record = record(seen).ok().filter(|record| is_due(seen, record))?;
    let settings = Inputs::check(seen, cluster, &record).settings?;
    Some((record.attempt, site(cluster, &settings), given_kubeconfigs(seen).cloned().collect()))
}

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
        "a cluster already runs at this site, so no host is booted: {}.{mix_up} To keep it, restore the management \
         cluster's backup. {advice}{}",
        Vec::from_iter(all.iter().map(describe)).join("; "),
        other.unwrap_or_default()
    );
    Some(Wait::new(Reason::ClusterAlreadyRunning, message))
}

impl Planner<'_> {
    /// The bootstrap provider hands out no bootstrap data until this has succeeded.
    pub fn check_site(&mut self, settings: &ClusterSettings) -> Result<(), Wait> {
        let (seen, site) = (self.seen, site(self.cluster, settings));
        if !is_due(seen, &self.record) {
            return Ok(());
        }
        let answers = seen.running_clusters.iter().flatten();
        let answers: Vec<_> =
            answers.filter(|it| !self.record.discarded_cluster_ids.contains(&it.id)).cloned().collect();
        let is_of_this_site = |known: &RunningCluster| match &known.found_by {
            FoundBy::Kubeconfig { secret } => {
                kubeconfig::users_name(seen) == Some(secret) || seen.secrets.contains_key(secret)
            }
            FoundBy::Certificate { name, .. } => *name == site.api_name,
        };
        let consent = self.control_plane().spec.cluster_to_wipe();
        let known = &mut self.record.running_clusters;
        known.retain(is_of_this_site);
        for answer in answers {
            match known.iter_mut().find(|known| known.found_by == answer.found_by) {
                Some(known) => *known = answer,
                None => known.push(answer),
            }
        }
        // On a rebuilt management cluster, a Secret from a vault can come later than the manifests.
        let unusable = kubeconfig::users_content(seen).and_then(Result::err);
        if let Some(wait) = refusal(known, consent).or(unusable) {
            self.record.site_checked_by = None;
            return Err(wait);
        }
        if seen.running_clusters.is_none() {
            return Err(Wait::new(
                Reason::CheckingSite,
                format!("checking whether a cluster already runs as {}", site.api_name),
            ));
        }
        self.record.site_checked_by = Some(self.control_plane().uid().to_owned());
        Ok(())
    }

    /// The hosts of an attempt that is given up may go on answering for a while.
    pub fn note_discarded_cluster(&mut self) {
        let Some(id) = self.record.cluster_id().filter(|_| self.record.phase == Phase::Restarting) else { return };
        let installers = kubeconfig::own_secrets(self.seen).filter(|it| it.name() == self.seen.admin_kubeconfig_name);
        let ids: Vec<_> = installers.flat_map(|secret| serving_ca::ids_in(secret)).chain([id.to_owned()]).collect();
        self.record.discarded_cluster_ids.extend(ids);
    }
}
