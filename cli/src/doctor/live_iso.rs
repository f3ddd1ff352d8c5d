//! A live ISO needs virtual media. Metal3 never ejects it, so it also has to be a one-time boot.

use anyhow::Result;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Container};
use openshift_agent_api::foreign::baremetal_operator::{self, BOOT_VARIABLE, BOOTS_ONCE, OWN_VARIABLE, ValueSource};
use openshift_agent_api::foreign::metal3::{BareMetalHost, INFRASTRUCTURE_GROUP, Metal3MachineTemplate};
use openshift_agent_api::meta::Meta;

use super::{Check, Grade, Inspected};
use crate::hub::Hub;
use crate::hub::kinds::METAL3_TEMPLATE;

pub const NAME: &str = "Live ISO";
pub const VIRTUAL_MEDIA: &str = "Virtual media";
const FIX: &str = "Set LIVE_ISO_FORCE_PERSISTENT_BOOT_DEVICE=Never on the baremetal-operator, or vouch for it with \
                   LIVE_ISO_BOOTS_ONCE=true on the bootstrap manager";

async fn templates(inspected: &Inspected<'_>) -> Result<Vec<Metal3MachineTemplate>> {
    let all = inspected.all(INFRASTRUCTURE_GROUP, METAL3_TEMPLATE, inspected.scope).await?;
    Ok(all
        .iter()
        .filter_map(|it| it.parse::<Metal3MachineTemplate>().ok())
        .filter(|it| it.spec.template.spec.boots_live_iso())
        .collect())
}

pub async fn check_virtual_media(inspected: &Inspected<'_>) -> Result<Vec<Check>> {
    let templates = templates(inspected).await?;
    if templates.is_empty() {
        return Ok(Vec::new());
    }
    let is_selected = |host: &BareMetalHost| {
        templates
            .iter()
            .any(|it| it.namespace() == host.namespace() && host.matches(&it.spec.template.spec.host_selector))
    };
    let hosts = inspected.all("metal3.io", "BareMetalHost", inspected.scope).await?;
    let hosts = hosts.iter().filter_map(|host| host.parse::<BareMetalHost>().ok());
    let mut lacking =
        hosts.filter_map(|host| Some((host.live_iso_fault()?, host))).filter(|(_, host)| is_selected(host));
    Ok(vec![match lacking.next() {
        None => Check::new(VIRTUAL_MEDIA, Grade::Ok, "no host that could be given a live ISO lacks it", ""),
        Some((fault, host)) => {
            let others = match lacking.count() {
                0 => String::new(),
                count => format!(", and {count} more"),
            };
            let message = format!("{fault}: BareMetalHost {}/{}{others}", host.namespace(), host.name());
            Check::new(
                VIRTUAL_MEDIA,
                Grade::Failed,
                message,
                "Give it an address such as redfish-virtualmedia://, or use a disk image",
            )
        }
    }])
}

pub async fn check(inspected: &Inspected<'_>) -> Result<Check> {
    if templates(inspected).await?.is_empty() {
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
