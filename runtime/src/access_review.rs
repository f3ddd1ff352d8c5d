//! Asks whether a ServiceAccount may change a kind. Anyone can give a Deployment the name or the command of another
//! controller, but only an administrator can give it that controller's rights.

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use k8s_openapi::api::core::v1::PodSpec;
use kube::Api;
use kube::api::{ApiResource, PostParams};

use crate::error::call;
use crate::hub::Hub;
use crate::write::DEADLINE;
use crate::{Key, Result};

pub fn service_account(pod: Option<&PodSpec>) -> String {
    pod.and_then(|pod| pod.service_account_name.clone()).unwrap_or_else(|| "default".to_owned())
}

/// An empty `namespace` stands for all.
pub async fn may_patch(hub: &Hub, account: &Key, kind: ApiResource, namespace: &str) -> Result<bool> {
    let (home, name) = (account.namespace(), account.name());
    let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{home}")];
    let spec = SubjectAccessReviewSpec {
        user: Some(format!("system:serviceaccount:{home}:{name}")),
        groups: Some(groups.map(str::to_owned).into()),
        resource_attributes: Some(ResourceAttributes {
            verb: Some("patch".to_owned()),
            group: Some(kind.group),
            resource: Some(kind.plural),
            namespace: Some(namespace.to_owned()),
            ..Default::default()
        }),
        ..Default::default()
    };
    let (api, review) = (Api::all(hub.client.clone()), SubjectAccessReview { spec, ..Default::default() });
    let action = format!("review the rights of ServiceAccount {home}/{name}");
    let review = call(&action, DEADLINE, api.create(&PostParams::default(), &review)).await?;
    Ok(review.status.is_some_and(|status| status.allowed))
}
