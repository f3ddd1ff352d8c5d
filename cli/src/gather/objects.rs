//! Finding the objects and Events that are about one cluster.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{ConfigMap, Event, Secret};
use kube::api::{ApiResource, ListParams};
use openshift_agent_api::foreign::{capi, metal3};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::{config, control_plane, control_plane_template, keys};
use openshift_agent_installer::kube_api::INFRA_ENV_LABEL;
use serde::Serialize;
use serde_json::Value;

use crate::field::{Field, items_at, text_at};
use crate::hub::Hub;
use crate::hub::kinds::Cluster;
use crate::hub::manifest::Manifest;

/// The infrastructure's kinds come from the references to them. NMStateConfigs and Metal3's data templates are left
/// out, because they are free-form and can hold passwords.
const KINDS: [(&str, &[&str]); 7] = [
    (capi::GROUP, &["Cluster", "ClusterClass", "MachineDeployment", "MachineSet", "Machine", "MachineHealthCheck"]),
    (control_plane::GROUP, &[control_plane::KIND, control_plane_template::KIND]),
    (config::GROUP, &[config::KIND, config::TEMPLATE_KIND]),
    ("metal3.io", &["BareMetalHost"]),
    ("hive.openshift.io", &["ClusterDeployment"]),
    ("extensions.hive.openshift.io", &["AgentClusterInstall"]),
    ("agent-install.openshift.io", &["InfraEnv", "Agent"]),
];

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct EventRow {
    time: String,
    object: String,
    #[serde(rename = "type")]
    type_: String,
    reason: String,
    message: String,
    count: i32,
}

pub async fn collect(hub: &Hub, cluster: &Cluster, missing: &mut Vec<anyhow::Error>) -> (Vec<Manifest>, Vec<EventRow>) {
    let mut all = Vec::new();
    let mut keep = |all: &mut Vec<Manifest>, listed: Result<Vec<Manifest>>| match listed {
        Ok(objects) => all.extend(objects),
        Err(error) => missing.push(error),
    };
    for (group, kind) in KINDS.iter().flat_map(|(group, kinds)| kinds.iter().map(move |kind| (group, kind))) {
        keep(&mut all, list(hub, group, kind).await);
    }
    let named = all.iter().flat_map(references).filter(|it| it.group == metal3::INFRASTRUCTURE_GROUP);
    for kind in named.map(|reference| reference.kind).collect::<BTreeSet<_>>() {
        keep(&mut all, list(hub, metal3::INFRASTRUCTURE_GROUP, &kind).await);
    }
    for resource in [ApiResource::erase::<Secret>(&()), ApiResource::erase::<ConfigMap>(&())] {
        keep(&mut all, metadata_only(hub, &resource).await);
    }
    let objects = related(all, cluster.name());
    let events = hub.list::<Event>(Some(&hub.namespace)).await.map_err(|error| missing.push(error));
    let events = happenings(events.unwrap_or_default(), &objects, cluster.name());
    (objects, events)
}

async fn list(hub: &Hub, group: &str, kind: &str) -> Result<Vec<Manifest>> {
    match hub.resource(group, kind).await? {
        Some(resource) => hub.manifests(&resource, Some(&hub.namespace)).await,
        None => Ok(Vec::new()),
    }
}

/// Their content is not even asked for. A ConfigMap of install manifests can hold Secrets.
async fn metadata_only(hub: &Hub, resource: &ApiResource) -> Result<Vec<Manifest>> {
    let listed = hub.dynamic(resource, Some(&hub.namespace)).list_metadata(&ListParams::default()).await;
    let objects = listed.with_context(|| format!("cannot list {}", resource.plural))?.items;
    objects.iter().map(|object| Manifest::new(resource, object)).collect()
}

struct Named {
    group: String,
    /// Empty for a Secret or a ConfigMap, whose references have no kind.
    kind: String,
    name: String,
}

fn references(object: &Manifest) -> Vec<Named> {
    let named = |(mut field, name): (Field, &str)| {
        let key = field.0.pop()?;
        let (parent, is_class) = (field.of(&object.value)?, field.0.last().is_some_and(|it| it == "classRef"));
        let group = [text_at(parent, "apiGroup"), text_at(parent, "apiVersion").split('/').next()?].concat();
        let kind = if is_class { "ClusterClass" } else { text_at(parent, "kind") };
        ["name", "credentialsName"].contains(&key.as_str()).then(|| Named {
            group,
            kind: kind.into(),
            name: name.into(),
        })
    };
    Field::from("spec").texts(&object.value).into_iter().filter_map(named).collect()
}

/// The Cluster, whatever says that it belongs to it, and whatever those own or name.
fn related(mut others: Vec<Manifest>, cluster: &str) -> Vec<Manifest> {
    let (mut chosen, mut uids, mut names) = (Vec::<Manifest>::new(), HashSet::new(), HashSet::new());
    names.insert(("Cluster".to_owned(), cluster.to_owned()));
    loop {
        let belongs = |object: &mut Manifest| {
            let label = |key| Field::from("metadata.labels").child(key).of(&object.value).and_then(Value::as_str);
            let is_named = |kind: &str, name: &str| names.contains(&(kind.to_owned(), name.to_owned()));
            let kind = object.resource.kind.as_str();
            let is_in_core_group = object.resource.group == capi::GROUP;
            label(keys::CLUSTER_NAME) == Some(cluster)
                || (is_in_core_group && object.text("spec.clusterName") == cluster)
                || is_named(if object.resource.group.is_empty() { "" } else { kind }, object.name())
                || items_at(&object.value, "metadata.ownerReferences").iter().any(|owner| uids.contains(text_at(owner, "uid")))
                || label(INFRA_ENV_LABEL).is_some_and(|name| is_named("InfraEnv", name))
                || is_named(object.text("spec.consumerRef.kind"), object.text("spec.consumerRef.name"))
                // The free hosts show why a Machine gets none.
                || (kind == "BareMetalHost" && object.text("spec.consumerRef.name").is_empty())
        };
        let found: Vec<_> = others.extract_if(.., belongs).collect();
        if found.is_empty() {
            return chosen;
        }
        for object in &found {
            uids.insert(object.text("metadata.uid").to_owned());
            names.insert((object.resource.kind.clone(), object.name().to_owned()));
            names.extend(references(object).into_iter().filter(|it| !it.name.is_empty()).map(|it| (it.kind, it.name)));
        }
        chosen.extend(found);
    }
}

fn happenings(events: Vec<Event>, objects: &[Manifest], cluster: &str) -> Vec<EventRow> {
    let titles: HashSet<_> = objects.iter().map(Manifest::title).collect();
    let happening = |event: Event| {
        let (kind, name) = (event.involved_object.kind?, event.involved_object.name?);
        let object = format!("{kind} {name}");
        // A Machine that was replaced has left nothing but its Events.
        let was_a_machine =
            ["Machine", config::KIND].contains(&kind.as_str()) && name.starts_with(&format!("{cluster}-"));
        let time = event
            .last_timestamp
            .map(|it| it.0)
            .or(event.event_time.map(|it| it.0))
            .or(event.metadata.creation_timestamp.map(|it| it.0));
        (titles.contains(&object) || was_a_machine).then(|| EventRow {
            time: format!("{:.3}", time.unwrap_or_default()),
            object,
            type_: event.type_.unwrap_or_default(),
            reason: event.reason.unwrap_or_default(),
            message: event.message.unwrap_or_default(),
            count: event.count.or(event.series.and_then(|series| series.count)).unwrap_or(1),
        })
    };
    let mut all: Vec<_> = events.into_iter().filter_map(happening).collect();
    all.sort();
    all
}
