//! Cluster API and its providers: their kinds, their contract, and whether they run.

use std::collections::BTreeSet;

use anyhow::Result;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::go_provider;
use openshift_agent_api::foreign::metal3::INFRASTRUCTURE_GROUP;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;

use super::{Check, Grade, Inspected, shards};
use crate::hub::kinds::METAL3_TEMPLATE;

const CONTRACT: &str = "v1beta2";
const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";

pub async fn check(inspected: &Inspected<'_>) -> Result<Vec<Check>> {
    let provider =
        |label: &'static str| inspected.deployments.iter().filter(move |it| it.label(PROVIDER_LABEL) == Some(label));
    let fix = "Install Cluster API 1.11 or later, with clusterctl init or clusterctl upgrade";
    let mut checks = vec![match inspected.definition("clusters.cluster.x-k8s.io").await? {
        None => Check::new("Cluster API", Grade::Failed, "it is not installed", fix),
        Some(core) if !serves(&core, CONTRACT) => {
            Check::new("Cluster API", Grade::Failed, format!("it does not serve {CONTRACT}"), fix)
        }
        Some(_) => running("Cluster API", &format!("contract {CONTRACT}"), provider("cluster-api")),
    }];
    for (name, crd, label) in [
        ("Bootstrap", OpenshiftAssistedConfig::crd_name(), "bootstrap-openshift-agent"),
        ("Control plane", OpenshiftAssistedControlPlane::crd_name(), "control-plane-openshift-agent"),
    ] {
        checks.push(match contract(crd, inspected.definition(crd).await?.as_ref(), &[CONTRACT]) {
            Ok(contract) => match shards::fault(provider(label)) {
                Some(fault) => Check::new(name, Grade::Failed, fault, shards::FIX),
                None => running(name, &contract, provider(label)),
            },
            Err(cause) => Check::new(name, Grade::Failed, cause, "Install this release of openshift-agent"),
        });
    }
    let go = inspected
        .deployments
        .iter()
        .find(|it| go_provider::DEPLOYMENTS.contains(&it.name()) && go_provider::has_pods(it));
    checks.extend(go.map(|go| {
        let conditions =
            inspected.control_planes.iter().flat_map(|it| &it.status).flat_map(|status| &status.conditions);
        let (grade, effect) =
            match conditions.into_iter().any(|condition| condition.reason == Reason::WaitingForGoProvider) {
                true => (Grade::Failed, "so our providers stand still"),
                false => (Grade::Warning, "and our providers stand still if it may change their kinds"),
            };
        let message = format!("Deployment {}/{} runs, {effect}", go.namespace(), go.name());
        Check::new("Go provider", grade, message, "Stop it, as the manual's page on migration describes")
    }));

    let used = inspected.control_planes.iter().flat_map(|it| it.spec.infrastructure_templates());
    let mut kinds: BTreeSet<_> =
        used.map(|reference| (reference.api_group.as_str(), reference.kind.as_str())).collect();
    if kinds.is_empty() {
        kinds.insert((INFRASTRUCTURE_GROUP, METAL3_TEMPLATE));
    }
    for (group, kind) in kinds {
        let crd = format!("{}s.{group}", kind.to_lowercase());
        checks.push(match contract(&crd, inspected.definition(&crd).await?.as_ref(), &[CONTRACT, "v1beta1"]) {
            Err(cause) => Check::new(
                "Infrastructure",
                Grade::Failed,
                cause,
                "Install the provider, as with clusterctl init -i metal3",
            ),
            Ok(contract) if kind != METAL3_TEMPLATE => {
                Check::new("Infrastructure", Grade::Ok, format!("{kind}, {contract}"), "")
            }
            Ok(_) if inspected.definition("baremetalhosts.metal3.io").await?.is_none() => Check::new(
                "Metal3",
                Grade::Failed,
                "there is no kind BareMetalHost",
                "Install the baremetal-operator and Ironic",
            ),
            Ok(contract) => running("Metal3", &contract, provider("infrastructure-metal3")),
        });
    }
    Ok(checks)
}

fn serves(definition: &CustomResourceDefinition, name: &str) -> bool {
    definition.spec.versions.iter().any(|version| version.served && version.name == name)
}

/// Cluster API finds a provider's API version in a label of its CRD, named after the contract.
fn contract(name: &str, definition: Option<&CustomResourceDefinition>, accepted: &[&str]) -> Result<String, String> {
    let definition = definition.ok_or_else(|| format!("the CRD {name} is not installed"))?;
    let labelled = accepted.iter().find_map(|it| Some((it, definition.label(&format!("cluster.x-k8s.io/{it}"))?)));
    let (contract, versions) =
        labelled.ok_or_else(|| format!("the CRD {name} has no label for the contract {}", accepted.join(" or ")))?;
    let newest =
        versions.split('_').max_by_key(|version| kube::core::Version::parse(version).priority()).unwrap_or_default();
    if !serves(definition, newest) {
        return Err(format!("the CRD {name} names {newest} for the contract {contract}, and does not serve it"));
    }
    Ok(format!("contract {contract}"))
}

/// `known` is what has been found to be in order so far.
pub fn running<'a>(name: &'static str, known: &str, deployments: impl Iterator<Item = &'a Deployment>) -> Check {
    let deployments: Vec<_> = deployments.collect();
    let is_down =
        |it: &&&Deployment| it.status.as_ref().and_then(|status| status.available_replicas).unwrap_or_default() == 0;
    let title = |it: &Deployment| format!("Deployment {}/{}", it.namespace(), it.name());
    match (deployments.iter().find(is_down), deployments.first()) {
        (Some(down), _) => Check::new(
            name,
            Grade::Failed,
            format!("{} has no available Pod", title(down)),
            "Describe its Pods, and read their logs",
        ),
        (None, Some(first)) => Check::new(name, Grade::Ok, format!("{known}; {} runs", title(first)), ""),
        (None, None) => Check::new(
            name,
            Grade::Warning,
            format!("{known}, but no Deployment of it was found"),
            "Make sure that it runs",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contract_needs_a_label_that_names_a_served_version() {
        let labelled = |key: &str, value: &str| {
            let mut definition = OpenshiftAssistedConfig::crd();
            definition.metadata.labels = Some([(format!("cluster.x-k8s.io/{key}"), value.to_owned())].into());
            contract("x", Some(&definition), &[CONTRACT])
        };
        assert_eq!(labelled("v1beta2", "v1alpha1_v1alpha2").unwrap(), "contract v1beta2");
        assert!(labelled("v1beta1", "v1alpha2").unwrap_err().contains("no label for the contract v1beta2"));
        assert!(labelled("v1beta2", "v1").unwrap_err().contains("does not serve it"));
        assert!(contract("x", None, &[CONTRACT]).unwrap_err().contains("not installed"));
    }
}
