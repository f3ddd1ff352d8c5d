//! Which cluster is this control plane's: how its record learns that, and what a kubeconfig has shown.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::record::{Identity, Phase};
use openshift_agent_runtime::workload::identity::ClusterIdentity;
use openshift_agent_runtime::{Error, Result};

use super::{Planner, has_a_node, kubeconfig, record};
use crate::observe::Observed;

/// The kubeconfigs to ask which cluster they open.
pub fn wanted_identities(seen: &Observed) -> Vec<Arc<Secret>> {
    let Ok(record) = record(seen) else { return Vec::new() };
    let may_answer = match record.phase {
        Phase::Installed | Phase::Failed => true,
        Phase::Installing => has_a_node(seen),
        Phase::Discovering | Phase::Restarting => false,
    };
    let wanted = match record.cluster_id() {
        _ if !may_answer => Vec::new(),
        Some(_) => kubeconfig::awaiting_proof(seen, record.phase),
        None => seen.published_kubeconfig().into_iter().chain(kubeconfig::users(seen)).collect(),
    };
    wanted.into_iter().cloned().collect()
}

/// Host names repeat from site to site. Provider IDs do not.
fn has_our_nodes(seen: &Observed, cluster: &ClusterIdentity) -> bool {
    let mut own = seen.members.iter().filter_map(|member| member.machine.spec.provider_id.as_ref());
    own.any(|id| cluster.provider_ids.contains(id))
}

/// Why a record without a cluster ID cannot learn it from the published kubeconfig.
pub fn why_unidentified(seen: &Observed) -> Option<Error> {
    let name = seen.published_kubeconfig()?.name();
    match seen.identities.get(name)? {
        Ok(cluster) if has_our_nodes(seen, cluster) => None,
        Ok(cluster) => Some(Error::new(format!(
            "the kubeconfig in Secret {name} opens cluster {}, and none of its Nodes has the provider ID of a Machine \
             of this control plane. Correct the Secret, or restore the backup",
            cluster.cluster_id
        ))),
        Err(error) => Some(error.clone()),
    }
}

impl Planner<'_> {
    pub fn note_identity(&mut self) {
        let (seen, view) = (self.seen, self.seen.installer.view());
        let (recorded, of_installer) = (self.record.cluster_id(), view.and_then(|view| view.cluster_id.as_deref()));
        let mut answers = seen.identities.values().flatten();
        let cluster_id = match self.record.phase {
            Phase::Installed => recorded.or(of_installer),
            // Each preparation of an install makes a new one.
            _ => of_installer.or(recorded),
        };
        let by_nodes = || answers.find(|cluster| has_our_nodes(seen, cluster)).map(|it| it.cluster_id.as_str());
        let Some(cluster_id) = cluster_id.or_else(by_nodes).map(str::to_owned) else { return };
        // An import over REST has another.
        let installer_id = view.and_then(|view| view.installer_id.clone());
        let installer_id = installer_id.or_else(|| self.record.identity.as_ref()?.installer_id.clone());
        self.record.identity = Some(Identity { cluster_id, installer_id });
    }

    /// Whether the kubeconfig in a Secret opens this control plane's cluster. `None` until that is known.
    pub fn proof(&self, secret: &Secret) -> Option<Result<()>> {
        let answer = self.seen.identities.get(secret.name())?.as_ref().map_err(Error::clone);
        Some(answer.and_then(|cluster| match self.record.cluster_id() {
            Some(own) if own == cluster.cluster_id => Ok(()),
            Some(own) => Err(Error::wrong_cluster(secret.name(), &cluster.cluster_id, own)),
            None => Err(Error::new(format!(
                "no Node of cluster {} has the provider ID of a Machine of this control plane",
                cluster.cluster_id
            ))),
        }))
    }
}
