//! The files of a site.

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::{config, keys};
use serde_json::{Value, json};

use crate::field::{Field, text_at};
use crate::hub::manifest::Manifest;
use crate::output::screen::{Format, serialized};
use crate::site::manifests::Metal3Api;
use crate::site::{Role, Site};

pub const CLUSTER: &str = "cluster.yaml";

#[derive(Clone, Copy)]
pub struct Options {
    pub api: Metal3Api,
    pub has_class: bool,
    pub erase_until: Option<Timestamp>,
}

pub struct File {
    pub name: String,
    pub text: String,
}

pub struct Folder {
    pub name: String,
    /// In the order in which they can be applied.
    pub files: Vec<File>,
    /// They are kept apart from the folder, where Git does not take them.
    pub secrets: Option<String>,
}

pub fn has_data(site: &Site, kind: &str, name: &str) -> bool {
    site.data.iter().any(|object| (text_at(object, "kind"), text_at(object, "metadata.name")) == (kind, name))
}

pub fn namespace(name: &str) -> Result<File> {
    let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    Ok(File { name: "namespace.yaml".to_owned(), text: serialized(Format::Yaml, &object)? })
}

pub fn host_file(host: &str) -> String {
    format!("host-{host}.yaml")
}

pub fn yaml(objects: impl IntoIterator<Item = Value>) -> Result<String> {
    let texts = objects.into_iter().map(|object| serialized(Format::Yaml, &object));
    // Unlike collecting, this leaves no spare room in a text that is kept until all sites are checked.
    Ok(texts.collect::<Result<Vec<_>>>()?.concat())
}

fn values(objects: Vec<Manifest>) -> impl Iterator<Item = Value> {
    objects.into_iter().map(|object| object.value)
}

fn cluster(site: &Site, options: Options) -> Result<File> {
    let mut objects = match options.has_class {
        true => [super::class::cluster(site).0].into_iter().chain(site.arbiter_template(options.api)).collect(),
        false => site.cluster_objects(options.api),
    };
    for (cluster, time) in objects.first_mut().into_iter().zip(options.erase_until) {
        Field::from("metadata.annotations").child(keys::ERASE_UNTIL).set(&mut cluster.value, json!(time));
    }
    let left_out = site.origin.left_out.iter().map(|field| format!("# Not carried over: {}\n", field.escape_debug()));
    Ok(File { name: CLUSTER.to_owned(), text: [String::from_iter(left_out), yaml(values(objects))?].concat() })
}

fn group(site: &Site, role: &Role, replicas: i32, api: Metal3Api) -> Result<File> {
    let mut objects = site.group_objects(role, replicas, api);
    // Workers get nothing from the control plane.
    if let Some(ignition) = site.annotations.get(keys::DISCOVERY_IGNITION) {
        for template in objects.iter_mut().filter(|object| object.kind() == config::TEMPLATE_KIND) {
            Field::from("spec.template.metadata.annotations")
                .child(keys::DISCOVERY_IGNITION)
                .set(&mut template.value, json!(ignition));
        }
    }
    Ok(File { name: format!("group-{}.yaml", role.name()), text: yaml(values(objects))? })
}

pub fn of(site: &Site, options: Options) -> Result<Folder> {
    let is_secret = |object: &Value| text_at(object, "kind") == "Secret";
    let (mut secrets, config_maps): (Vec<_>, Vec<_>) = site.data.iter().cloned().partition(is_secret);
    // Deleting a site must not take a namespace that it shares.
    let mut files = Vec::from_iter((site.namespace == site.name).then(|| namespace(&site.name)).transpose()?);
    if !config_maps.is_empty() {
        files.push(File { name: "config-maps.yaml".to_owned(), text: yaml(config_maps)? });
    }
    for host in &site.hosts {
        let (logins, objects): (Vec<_>, Vec<_>) = values(site.host_objects(host)).partition(is_secret);
        secrets.extend(logins);
        files.push(File { name: host_file(&host.name), text: yaml(objects)? });
    }
    files.push(cluster(site, options)?);
    for (role, replicas) in
        site.roles().into_iter().filter(|(role, _)| matches!(role, Role::Worker(_)) && !options.has_class)
    {
        files.push(group(site, role, replicas, options.api)?);
    }
    Ok(Folder { name: site.name.clone(), files, secrets: (!secrets.is_empty()).then(|| yaml(secrets)).transpose()? })
}
