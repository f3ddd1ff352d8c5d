//! Looks for a cluster that already runs where a new one is to be installed.

mod handshake;
pub mod serving_ca;

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::stored::record::{FoundBy, RunningCluster};
use openshift_agent_runtime::workload;
use openshift_agent_runtime::workload::identity::{self, KubeconfigLogin};
use tokio::time::timeout;

/// All calls are made at once, so this is what a site that does not answer costs a new install.
const DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SiteAddresses {
    /// `api.NAME.DOMAIN`.
    pub api_name: String,
    /// Each as `HOST:PORT`.
    pub addresses: Vec<String>,
}

pub async fn running_clusters(site: SiteAddresses, kubeconfigs: Vec<Arc<Secret>>) -> Vec<RunningCluster> {
    let logins = join_all(kubeconfigs.iter().map(|secret| by_kubeconfig(secret)));
    let handshakes = join_all(site.addresses.iter().map(|address| by_certificate(&site.api_name, address)));
    let (logins, handshakes) = tokio::join!(logins, handshakes);
    let accepted: Vec<_> =
        kubeconfigs.iter().zip(logins).filter_map(|(secret, found)| Some((secret, found?))).collect();
    // A cluster that is found in both ways is one cluster, and goes by its real ID.
    let handshakes: Vec<_> = handshakes.into_iter().flatten().collect();
    let answering = handshakes.iter().cloned().map(|(address, id)| {
        let addresses = || handshakes.iter().filter(|(_, other)| *other == id).map(|(address, _)| address);
        let same = accepted.iter().find(|(secret, _)| addresses().any(|address| leads_to(secret, &id, address)));
        let found_by = FoundBy::Certificate { name: site.api_name.clone(), address: address.to_owned() };
        RunningCluster { id: same.map_or(id, |(_, found)| found.id.clone()), found_by }
    });
    let answering: Vec<_> = answering.collect();
    accepted.into_iter().map(|(_, found)| found).chain(answering).collect()
}

fn leads_to(secret: &Secret, serving_ca: &String, address: &str) -> bool {
    let servers = workload::parse(workload::kubeconfig(secret).unwrap_or_default()).map(|parsed| parsed.clusters);
    let mut servers = servers.into_iter().flatten().filter_map(|named| named.cluster?.server);
    serving_ca::ids_in(secret).contains(serving_ca)
        || servers.any(|server| server.trim_end_matches('/').strip_prefix("https://") == Some(address))
}

async fn by_kubeconfig(secret: &Secret) -> Option<RunningCluster> {
    let id = match timeout(DEADLINE, identity::log_in(secret)).await.ok()? {
        KubeconfigLogin::Failed => return None,
        KubeconfigLogin::ClusterId(id) => id,
        KubeconfigLogin::WithoutClusterId => {
            let of_file = || format!("kubeconfig-{}", short_hash(workload::kubeconfig(secret).unwrap_or_default()));
            serving_ca::ids_in(secret).into_iter().next().unwrap_or_else(of_file)
        }
    };
    Some(RunningCluster { id, found_by: FoundBy::Kubeconfig { secret: secret.name().to_owned() } })
}

/// Sites reuse VIPs, so only a certificate for this cluster's own API counts.
async fn by_certificate<'a>(api_name: &str, address: &'a str) -> Option<(&'a str, String)> {
    let ask = async |name: &str| {
        let certificate = timeout(DEADLINE, handshake::certificate_for(name, address)).await.ok()?;
        certificate.inspect_err(|error| tracing::debug!("no API server at {address}: {error}")).ok()?
    };
    // The certificate for `api` may be the user's own, which the next cluster would have too. That for `api-int` never is.
    let internal_name = api_name.replacen("api.", "api-int.", 1);
    let (internal, external) = tokio::join!(ask(&internal_name), ask(api_name));
    let ids = [internal, external].into_iter().flatten().map(|certificate| serving_ca::id_of(&certificate));
    Some((address, ids.min_by_key(|id| !serving_ca::is_of_a_ca(id))?))
}
