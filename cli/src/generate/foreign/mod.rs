//! The files of other installers. Whatever a reader does not take from one is named.

pub mod agent_based;
pub mod cluster_instance;

use std::collections::{BTreeMap, BTreeSet};

use openshift_agent_api::control_plane::{Capabilities, MachineNetwork};
use openshift_agent_api::foreign::assisted::PodNetwork;
use openshift_agent_api::foreign::capi::{ClusterNetwork, Ranges};
use openshift_agent_api::formats::version::Architecture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::field::{Field, items_at};
use crate::site::host_list::{HostList, values};
use crate::site::{Role, Site};

/// A document that knows which of its fields have been read.
pub struct Document {
    pub file: String,
    pub value: Value,
    taken: BTreeSet<Field>,
    mistakes: Vec<String>,
}

fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        _ => Vec::new(),
    }
}

fn is_empty(value: &Value) -> bool {
    [json!(null), json!(""), json!([]), json!({})].contains(value)
}

impl Document {
    pub fn new(file: &str, value: Value) -> Self {
        Self { file: file.to_owned(), value, taken: BTreeSet::new(), mistakes: Vec::new() }
    }

    pub fn mistake(&mut self, field: &str, problem: &str) {
        self.mistakes.push(format!("{}: {}: {problem}", self.file, Field::from(field)));
    }

    /// For a field that has no effect on the cluster.
    pub fn pass_over(&mut self, field: &str) {
        self.taken.insert(field.into());
    }

    /// For a field that is carried over only by having this value anyway.
    pub fn pass_over_if(&mut self, field: &str, value: impl Into<Value>) {
        if Field::from(field).of(&self.value) == Some(&value.into()) {
            self.pass_over(field);
        }
    }

    fn note_taken(&mut self, field: Field, value: &Value) {
        match children(value) {
            inner if inner.is_empty() => _ = self.taken.insert(field),
            inner => inner.into_iter().for_each(|(key, value)| self.note_taken(field.child(key), value)),
        }
    }

    /// Takes only those inner fields that `T` has.
    pub fn take<T: DeserializeOwned + Serialize>(&mut self, field: &str) -> Option<T> {
        let value = Field::from(field).of(&self.value).filter(|value| !is_empty(value))?;
        let Ok(taken) = T::deserialize(value) else {
            let problem = format!("is {} that this field cannot have", crate::check::findings::sort_of(value));
            self.mistake(field, &problem);
            self.pass_over(field);
            return None;
        };
        self.note_taken(field.into(), &json!(taken));
        Some(taken)
    }

    pub fn list<T: DeserializeOwned + Serialize>(&mut self, field: &str) -> Vec<T> {
        self.take(field).unwrap_or_default()
    }

    /// SiteConfig's own samples write `common: true` without quotes. A number may have lost its zeros.
    pub fn labels(&mut self, field: &str) -> Option<BTreeMap<String, String>> {
        let mut labels = BTreeMap::new();
        for (key, value) in self.take::<BTreeMap<String, Value>>(field)? {
            match value {
                Value::String(text) => _ = labels.insert(key, text),
                Value::Bool(flag) => _ = labels.insert(key, flag.to_string()),
                Value::Null => _ = labels.insert(key, String::new()),
                _ => self.mistake(field, &format!("the value of {key} is no text. Put it in quotes")),
            }
        }
        Some(labels)
    }

    pub fn parse<T>(&mut self, field: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        parse(self.take::<String>(field)?.trim()).map_err(|problem| self.mistake(field, &problem)).ok()
    }

    pub fn require<T>(&mut self, field: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        if Field::from(field).of(&self.value).is_none_or(is_empty) {
            self.mistake(field, "is missing");
        }
        self.parse(field, parse)
    }

    /// The field of each entry of a list.
    pub fn entries(&self, list: &str) -> Vec<String> {
        (0..items_at(&self.value, list).len()).map(|index| format!("{list}.{index}")).collect()
    }

    fn left_out_of(&self, field: Field, value: &Value) -> Vec<Field> {
        let has_taken_part =
            self.taken.range(field.clone()..).next().is_some_and(|taken| taken.0.starts_with(&field.0));
        match has_taken_part {
            _ if is_empty(value) || self.taken.contains(&field) => Vec::new(),
            false => vec![field],
            true => {
                children(value).into_iter().flat_map(|(key, inner)| self.left_out_of(field.child(key), inner)).collect()
            }
        }
    }

    /// The fields that were not read.
    pub fn left_out(&self) -> Vec<String> {
        let top = children(&self.value).into_iter();
        top.flat_map(|(key, value)| self.left_out_of(Field(vec![key]), value)).map(|field| field.to_string()).collect()
    }

    pub fn report(self, site: &mut Site, all: &mut HostList) {
        let left_out = self.left_out();
        all.warnings.extend(
            left_out.iter().map(|field| format!("{}: site {}: {field} is not carried over", self.file, site.name)),
        );
        site.origin.left_out.extend(left_out);
        site.origin.faulty.extend((!self.mistakes.is_empty()).then_some("site"));
        all.mistakes.extend(self.mistakes);
    }
}

fn role(text: &str) -> Result<Role, String> {
    match text {
        "master" | "arbiter" | "worker" => values::role(text),
        _ => Err(format!("{text:?} is none of master, arbiter and worker")),
    }
}

fn architecture(text: &str) -> Result<Architecture, String> {
    Architecture::parse(text).ok_or_else(|| format!("{text:?} is no architecture such as x86_64"))
}

fn set_architecture(site: &mut Site, role: &Role, architecture: Architecture) {
    site.config_for(role).cpu_architecture = (architecture != Architecture::X86_64).then(|| architecture.to_string());
}

/// Both formats have the same fields below `at`, but for the form of the service networks.
fn read_networks(document: &mut Document, at: &str, services: Vec<String>, site: &mut Site) {
    let pods: Vec<PodNetwork> = document.list(&format!("{at}.clusterNetwork"));
    let machines: Vec<MachineNetwork> = document.list(&format!("{at}.machineNetwork"));
    let network_type = document.take::<String>(&format!("{at}.networkType")).filter(|name| name != "OVNKubernetes");
    let networking = site.config().networking.get_or_insert_default();
    (networking.machine_network, networking.network_type) = (machines, network_type);
    for (is_ipv6, usual, prefix) in
        [(false, 23, &mut networking.host_prefix_ipv4), (true, 64, &mut networking.host_prefix_ipv6)]
    {
        let mut own = pods.iter().filter(|pods| pods.cidr.contains(':') == is_ipv6);
        let first = own.next();
        if own.any(|other| first.is_some_and(|first| first.host_prefix != other.host_prefix)) {
            document.mistake(&format!("{at}.clusterNetwork"), "needs one hostPrefix for all networks of an IP family");
        }
        *prefix = first.map(|pods| pods.host_prefix).filter(|prefix| ![0, usual].contains(prefix));
    }
    site.config().networking.take_if(|networking| *networking == Default::default());
    let ranges = |cidr_blocks: Vec<String>| (!cidr_blocks.is_empty()).then_some(Ranges { cidr_blocks });
    let network =
        ClusterNetwork { pods: ranges(pods.into_iter().map(|pods| pods.cidr).collect()), services: ranges(services) };
    site.network = Some(network).filter(|network| *network != Default::default());
}

/// Of an install-config, or of an override of one.
fn capabilities(install_config: &mut Document) -> Option<Capabilities> {
    let capabilities = Capabilities {
        baseline_capability: install_config.take("capabilities.baselineCapabilitySet"),
        additional_enabled_capabilities: install_config.list("capabilities.additionalEnabledCapabilities"),
    };
    Some(capabilities).filter(|it| *it != Capabilities::default())
}
