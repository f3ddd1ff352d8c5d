//! The kubeconfigs that a control plane has, and which cluster each has been seen to open.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::common::referenced;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{Phase, SavedInstall};
use openshift_agent_installer::cluster::Presence;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::workload::identity::ClusterIdentity;
use openshift_agent_runtime::{Error, Result, workload};

use crate::context::{Context, ownership};
use crate::observed::Observed;

/// The installer's kubeconfig and the published one, unless they are the user's own.
pub fn own(seen: &Observed) -> impl Iterator<Item = &Arc<Secret>> {
    let both = [seen.secrets.get(&seen.admin_kubeconfig_name), seen.published_kubeconfig()];
    // Someone else's ClusterDeployment of the same name has an admin kubeconfig of the same name.
    both.into_iter()
        .flatten()
        .filter(|secret| ownership::is_ours(seen, secret) && !matches!(seen.installer, Presence::Conflict(_)))
}

pub fn unavailable(message: impl Into<String>) -> Wait {
    Wait::new(Reason::KubeconfigUnavailable, message)
}

pub fn users_name(seen: &Observed) -> Option<&str> {
    referenced(&seen.control_plane.spec.kubeconfig_secret_ref)
}

pub fn users(seen: &Observed) -> Option<&Arc<Secret>> {
    seen.secrets.get(users_name(seen)?)
}

pub fn users_content(seen: &Observed) -> Option<Result<&[u8], Wait>> {
    let missing = |name| unavailable(format!("spec.kubeconfigSecretRef: Secret {name} does not exist"));
    users_name(seen).map(|name| users(seen).ok_or_else(|| missing(name)).and_then(|secret| content(seen, secret)))
}

pub fn is_published(seen: &Observed, secret: &Secret) -> bool {
    seen.published_kubeconfig().is_some_and(|published| workload::kubeconfig(published) == workload::kubeconfig(secret))
}

pub fn content<'a>(seen: &Observed, secret: &'a Secret) -> Result<&'a [u8], Wait> {
    let name = secret.name();
    let kubeconfig = workload::kubeconfig(secret)
        .ok_or_else(|| unavailable(format!("Secret {name} has no key value or kubeconfig")))?;
    // Cluster API and Metal3 run whatever a published kubeconfig names.
    if !is_published(seen, secret) {
        workload::parse(kubeconfig).map_err(|cause| unavailable(format!("Secret {name} {cause}")))?;
    }
    Ok(kubeconfig)
}

/// Set if what is published has been seen to open another cluster.
pub fn mismatch(seen: &Observed) -> Option<&Error> {
    seen.workload.as_ref()?.as_ref().err().filter(|error| error.is_wrong_cluster())
}

/// The Secrets that would be published, if they opened the right cluster.
pub fn awaiting_proof(seen: &Observed, phase: Phase) -> Vec<&Arc<Secret>> {
    let has_usable = seen.published_kubeconfig().is_some() && mismatch(seen).is_none();
    let needs_installers = phase == Phase::Installed && !(users_name(seen).is_some() && has_usable);
    let installers = seen.secrets.get(&seen.admin_kubeconfig_name).filter(|_| needs_installers);
    users(seen).into_iter().chain(installers).filter(|secret| !is_published(seen, secret)).collect()
}

pub fn saved_install(seen: &Observed) -> Option<SavedInstall> {
    let published = seen.published_kubeconfig().filter(|secret| ownership::is_ours(seen, secret))?;
    serde_json::from_str(published.annotation(keys::SAVED_INSTALL)?).ok()
}

/// Host names repeat from site to site. Provider IDs do not.
pub fn has_our_nodes(seen: &Observed, cluster: &ClusterIdentity) -> bool {
    let mut own = seen.machines.iter().filter_map(|objects| objects.machine.spec.provider_id.as_ref());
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

/// Whether the kubeconfig in a Secret opens this control plane's cluster. `None` until that is known.
pub fn proof(cx: Context, secret: &Secret) -> Option<Result<()>> {
    let answer = cx.seen.identities.get(secret.name())?.as_ref().map_err(Error::clone);
    Some(answer.and_then(|cluster| match cx.record.cluster_id() {
        Some(own) if own == cluster.cluster_id => Ok(()),
        Some(own) => Err(Error::wrong_cluster(secret.name(), &cluster.cluster_id, own)),
        None => Err(Error::new(format!(
            "no Node of cluster {} has the provider ID of a Machine of this control plane",
            cluster.cluster_id
        ))),
    }))
}
