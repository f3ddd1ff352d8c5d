//! `clusterctl move` takes an object only together with all of its owners, and says nothing of one that it leaves.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Secret;
use kube::api::ListParams;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;

use super::{Check, Grade, Inspected};

pub const NAME: &str = "Move";

pub async fn check(inspected: &Inspected<'_>) -> Result<Vec<Check>> {
    let (secrets, marked) = (inspected.hub.api::<Secret>(inspected.scope), ListParams::default().labels(keys::MOVE));
    let secrets = secrets.list_metadata(&marked).await.context("cannot list secrets")?;
    let mut left = secrets.iter().filter_map(|secret| {
        let is_moved = |version: &str| {
            version == "v1" || ["cluster.x-k8s.io/", "metal3.io/"].iter().any(|it| version.contains(it))
        };
        Some((secret, secret.owners().iter().find(|owner| !is_moved(&owner.api_version))?))
    });
    let check = left.next().map(|(secret, owner)| {
        let (secret, others) = (format!("{}/{}", secret.namespace(), secret.name()), left.count());
        let message = format!(
            "clusterctl move would leave Secret {secret} behind, which {} {} owns, and {others} more",
            owner.kind, owner.name
        );
        Check::new(NAME, Grade::Warning, message, "Before a move, apply the owner to the target cluster")
    });
    Ok(Vec::from_iter(check))
}
