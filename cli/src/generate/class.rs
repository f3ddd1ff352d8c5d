//! A site as one Cluster of the ClusterClass that we ship.

use anyhow::Result;
use openshift_agent_api::keys;
use serde_json::{Value, json};

use super::files::{self, File, Folder};
use super::foreign::Document;
use crate::check::yaml;
use crate::field::Field;
use crate::hub::manifest::Manifest;
use crate::output::screen::{Format, serialized};
use crate::site::manifests::{Metal3Api, SITE_LABEL};
use crate::site::{Role, Site};

/// Of the class, and of the namespace in which all sites find it.
const NAME: &str = "openshift-metal3";

/// Each variable, and the field of a control plane's spec that it sets.
pub const VARIABLES: [(&str, &str); 13] = [
    ("openshiftVersion", "distributionVersion"),
    ("baseDomain", "config.baseDomain"),
    ("apiVIPs", "config.apiVIPs"),
    ("ingressVIPs", "config.ingressVIPs"),
    ("pullSecret", "config.pullSecretRef.name"),
    ("sshAuthorizedKey", "config.sshAuthorizedKey"),
    ("imageRegistry", "config.imageRegistryRef.name"),
    ("machineNetworks", "config.networking.machineNetwork"),
    ("proxy", "config.proxy"),
    ("extraManifests", "config.manifestsConfigMapRefs"),
    ("ntpSources", "openshiftAssistedConfigSpec.additionalNTPSources"),
    ("upgradePolicy", "upgrade.policyRef.name"),
    ("arbiterTemplate", "arbiter.machineTemplate.spec.infrastructureRef.name"),
];

/// The fields of a config that the class sets as `generate` does.
const OF_EVERY_CONFIG: [&str; 5] =
    ["sshAuthorizedKey", "proxy", "additionalNTPSources", "nmStateConfigLabelSelector", "nodeRegistration.name"];

pub fn folder(api: Metal3Api) -> Result<Folder> {
    let source = match api {
        Metal3Api::V1beta1 => include_str!("../../../dist/clusterclass-openshift-metal3.yaml"),
        Metal3Api::V1beta2 => include_str!("../../../dist/clusterclass-openshift-metal3-v1beta2.yaml"),
    };
    let mut text = String::new();
    for mut object in yaml::objects(NAME, source.as_bytes())? {
        Field::from("metadata.namespace").set(&mut object, json!(NAME));
        text += &serialized(Format::Yaml, &object)?;
    }
    let files = vec![files::namespace(NAME)?, File { name: "class.yaml".to_owned(), text }];
    Ok(Folder { name: NAME.to_owned(), files, secrets: None })
}

fn variable(name: &str, value: impl serde::Serialize) -> Value {
    json!({"name": name, "value": value})
}

/// With the fields of the site that the class has no variable for.
pub fn cluster(site: &Site) -> (Manifest, Vec<String>) {
    let mut spec = Document::new("", json!(site.control_plane_spec()));
    let mut variables = Vec::from_iter(
        VARIABLES.into_iter().filter_map(|(name, field)| Some(variable(name, spec.take::<Value>(field)?))),
    );
    if site.hosts.iter().any(|host| host.network.is_some()) {
        variables.push(variable("staticAddresses", json!({SITE_LABEL: site.name})));
    }
    variables.extend(site.image.as_ref().map(|image| variable("image", image)));
    let replicas = spec.take::<i32>("replicas");
    ["machineTemplate", "arbiter.machineTemplate"].into_iter().for_each(|field| spec.pass_over(field));
    for config in ["openshiftAssistedConfigSpec", "arbiter.openshiftAssistedConfigSpec"] {
        OF_EVERY_CONFIG.into_iter().for_each(|field| spec.pass_over(&format!("{config}.{field}")));
    }
    let (mut left_out, mut groups) = (spec.left_out(), Vec::new());
    for (role, replicas) in site.roles().into_iter().filter(|(role, _)| matches!(role, Role::Worker(_))) {
        let mut config = Document::new("", json!(site.config_of(role)));
        OF_EVERY_CONFIG.into_iter().for_each(|field| config.pass_over(field));
        let mut group = json!({"class": "worker", "name": role.name(), "replicas": replicas});
        if let Some(labels) = config.take::<Value>("nodeRegistration.kubeletExtraLabels") {
            Field::from("variables.overrides").set(&mut group, json!([variable("nodeLabels", labels)]));
        }
        groups.push(group);
        let ignition = site.annotations.contains_key(keys::DISCOVERY_IGNITION).then(|| "discovery Ignition".to_owned());
        left_out.extend(config.left_out().into_iter().chain(ignition).map(|field| format!("the workers' {field}")));
    }
    let metadata = (!site.annotations.is_empty()).then(|| json!({"annotations": site.annotations}));
    let topology = json!({
        "classRef": {"name": NAME, "namespace": NAME},
        "version": "v1.27.0",
        "controlPlane": {"replicas": replicas, "metadata": metadata},
        "workers": (!groups.is_empty()).then(|| json!({"machineDeployments": groups})),
        "variables": variables,
    });
    (site.cluster(json!({"clusterNetwork": site.network, "topology": topology})), left_out)
}
