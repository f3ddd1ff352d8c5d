//! Which kinds the management cluster has, and at which version Cluster API uses each.

use std::sync::Arc;

use kube::api::{ApiResource, GroupVersionKind};
use kube::core::Version;
use openshift_agent_api::meta::Meta;

use crate::cache::Cache;
use crate::cache::lazy::Metadata;
use crate::{Result, Trigger};

/// The newest contract first.
const CONTRACT_LABELS: [&str; 2] = ["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"];

/// The metadata of every CRD.
#[derive(Clone)]
pub struct Crds(pub(crate) Arc<Cache<Metadata>>);

pub(crate) fn crd_name(resource: &ApiResource) -> String {
    format!("{}.{}", resource.plural, resource.group)
}

impl Crds {
    pub fn has(&self, crd: &str) -> bool {
        !matches!(self.0.peek("", crd), Ok(None))
    }

    /// The resource that a `{apiGroup, kind}` reference means, or a sentence on why there is none.
    pub fn resolve(&self, group: &str, kind: &str, trigger: &Trigger) -> Result<Result<ApiResource, String>> {
        let at = |version| ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        let name = crd_name(&at(""));
        let Some(crd) = self.0.get("", &name, trigger)? else {
            return Ok(Err(format!("the CRD {name} is not installed")));
        };
        let unlabelled = || format!("the CRD {name} has no label {} or {}", CONTRACT_LABELS[0], CONTRACT_LABELS[1]);
        Ok(contract_version(&*crd).map(at).ok_or_else(unlabelled))
    }
}

fn contract_version(crd: &impl Meta) -> Option<&str> {
    let versions = CONTRACT_LABELS.iter().find_map(|label| crd.label(label).filter(|list| !list.is_empty()))?;
    versions.split('_').max_by_key(|version| Version::parse(version).priority())
}

#[cfg(test)]
mod tests {
    use super::*;
    use k8s_openapi::api::core::v1::ConfigMap;

    #[test]
    fn the_newest_contracts_highest_version_wins() {
        let chosen = |v1beta2: &str, v1beta1: &str| {
            let mut crd = ConfigMap::default();
            let labels = CONTRACT_LABELS.iter().zip([v1beta2, v1beta1]);
            crd.metadata.labels = Some(labels.map(|(key, list)| ((*key).to_owned(), list.to_owned())).collect());
            contract_version(&crd).map(str::to_owned)
        };
        assert_eq!(chosen("v1beta2_v1alpha3_v1beta1", "v1").as_deref(), Some("v1beta2"));
        assert_eq!(chosen("", "v1beta1").as_deref(), Some("v1beta1"));
        assert_eq!(chosen("", ""), None);
    }
}
