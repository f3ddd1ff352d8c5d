//! Metal3 never ejects a live ISO, so it has to be a one-time boot.

use anyhow::Result;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Container};
use openshift_agent_api::foreign::baremetal_operator::{self, BOOT_VARIABLE, BOOTS_ONCE, OWN_VARIABLE, ValueSource};
use openshift_agent_api::foreign::metal3::{INFRASTRUCTURE_GROUP, Metal3MachineTemplate};
use openshift_agent_api::meta::Meta;

use super::{Check, Grade, Inspected};
use crate::hub::Hub;
use crate::hub::kinds::METAL3_TEMPLATE;

pub const NAME: &str = "Live ISO";
const FIX: &str = "Set LIVE_ISO_FORCE_PERSISTENT_BOOT_DEVICE=Never on the baremetal-operator, or vouch for it with \
                   LIVE_ISO_BOOTS_ONCE=true on the bootstrap manager";

pub async fn check(inspected: &Inspected<'_>) -> Result<Check> {
    let templates = match inspected.hub.resource(INFRASTRUCTURE_GROUP, METAL3_TEMPLATE).await? {
        Some(resource) => inspected.hub.manifests(&resource, inspected.scope).await?,
        None => Vec::new(),
    };
    if !templates
        .iter()
        .any(|it| it.parse::<Metal3MachineTemplate>().is_ok_and(|it| it.spec.template.spec.boots_live_iso()))
    {
        return Ok(Check::new(NAME, Grade::Skipped, format!("no {METAL3_TEMPLATE} uses one"), ""));
    }
    if inspected.deployments.iter().any(has_administrators_word) {
        return Ok(Check::new(NAME, Grade::Ok, format!("the bootstrap manager has {OWN_VARIABLE}=true"), ""));
    }
    let operator = inspected.deployments.iter().find_map(|it| Some((it, baremetal_operator::container(it)?)));
    let Some((deployment, container)) = operator else {
        return Ok(Check::new(
            NAME,
            Grade::Warning,
            "no baremetal-operator was found, so its boot setting is unknown, and no host is given an ISO",
            FIX,
        ));
    };
    let title = format!("Deployment {}/{}", deployment.namespace(), deployment.name());
    Ok(match variable(inspected.hub, deployment.namespace(), container).await?.as_deref() {
        Some(BOOTS_ONCE) => Check::new(NAME, Grade::Ok, format!("{title} makes it a one-time boot"), ""),
        other => {
            let message = format!(
                "{title} has {BOOT_VARIABLE}={}, so no host is given an ISO: it could boot into discovery again",
                other.unwrap_or("Default")
            );
            Check::new(NAME, Grade::Failed, message, FIX)
        }
    })
}

async fn variable(hub: &Hub, namespace: &str, container: &Container) -> Result<Option<String>> {
    for source in baremetal_operator::boot_setting(container) {
        let value = match source {
            ValueSource::Value(value) => Some(value.to_owned()),
            ValueSource::ConfigMap { name, key } => {
                hub.get::<ConfigMap>(namespace, name).await?.and_then(|map| map.data?.remove(key))
            }
        };
        if value.is_some() {
            return Ok(value);
        }
    }
    Ok(None)
}

fn has_administrators_word(deployment: &Deployment) -> bool {
    let pods = deployment.spec.iter().filter_map(|spec| spec.template.spec.as_ref());
    deployment.label("cluster.x-k8s.io/provider") == Some("bootstrap-openshift-agent")
        && pods.flat_map(|pod| &pod.containers).any(|container| {
            let is_flag =
                |word: &String| ["--live-iso-boots-once", "--live-iso-boots-once=true"].contains(&word.as_str());
            container.env.iter().flatten().any(|it| it.name == OWN_VARIABLE && it.value.as_deref() == Some("true"))
                || container.args.iter().flatten().any(is_flag)
        })
}
