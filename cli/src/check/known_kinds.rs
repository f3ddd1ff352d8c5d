//! Each object on its own: its kind, its version, its name and its field names.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use openshift_agent_api::conversion;
use serde::Deserialize;
use serde_json::Value;

use super::document::Document;
use super::findings::{Findings, Severity};
use super::openapi::{self, Patterns};
use super::{annotations, names, yaml};
use crate::field::Field;
use crate::output::text::nearest;

/// By kind, then by API version. The last version of one of our kinds is the stored one.
type Versions<T> = BTreeMap<String, BTreeMap<String, T>>;

#[derive(Deserialize)]
struct Foreign {
    metadata: Value,
    kinds: Versions<Value>,
}

pub struct KnownKinds {
    own: Versions<Schema>,
    foreign: Foreign,
}

pub fn group(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

impl KnownKinds {
    pub fn new() -> Result<Self> {
        let mut own = Versions::new();
        for spec in openshift_agent_api::all_definitions().into_iter().map(|definition| definition.spec) {
            let schemas = spec.versions.into_iter().filter_map(|version| {
                let mut schema = version.schema?.open_api_v3_schema?;
                // Left open here: the API server ignores a status, and metadata is the same for every kind.
                let envelope = ["apiVersion", "kind", "metadata", "status"].map(|key| (key.into(), Schema::default()));
                schema.properties.get_or_insert_default().extend(envelope);
                Some((format!("{}/{}", spec.group, version.name), schema))
            });
            own.insert(spec.names.kind, schemas.collect());
        }
        let (mut documents, _) = yaml::parse(include_str!("foreign.yaml"), &mut Default::default());
        let foreign = serde_json::from_value(documents.pop().context("the list of fields is damaged")?.value)?;
        Ok(Self { own, foreign })
    }

    /// The stored version of one of our kinds, and its schema.
    pub fn stored(&self, kind: &str) -> Option<(&String, &Schema)> {
        self.own.get(kind)?.last_key_value()
    }

    pub fn knows(&self, kind: &str) -> bool {
        self.own.contains_key(kind) || self.foreign.kinds.contains_key(kind)
    }

    fn versions(&self, kind: &str) -> Vec<&str> {
        let own = self.own.get(kind).into_iter().flat_map(BTreeMap::keys);
        own.chain(self.foreign.kinds.get(kind).into_iter().flat_map(BTreeMap::keys)).map(String::as_str).collect()
    }

    /// Leaves one of our objects at its stored version. False if no more can be said about the object.
    pub fn check(&self, document: &mut Document, patterns: &mut Patterns, findings: &mut Findings) -> bool {
        names::check_namespace(document, findings);
        let Some(api_version) = self.identify(document, findings) else { return !self.knows(&document.kind) };
        self.check_names(document, &api_version, findings);
        names::check_name(document, findings);
        annotations::check(document, findings);
        document.value.as_object_mut().and_then(|fields| fields.remove("status"));
        // The API server takes base64 with the line breaks that the program of that name puts in.
        let encoded = document.value.get_mut("data").filter(|_| document.kind == "Secret");
        for value in encoded.and_then(Value::as_object_mut).into_iter().flat_map(|data| data.values_mut()) {
            if let Value::String(text) = value {
                text.retain(|c| c != '\n' && c != '\r');
            }
        }
        let Some(schema) = self.own.get(&document.kind).and_then(|all| all.get(&api_version)) else { return true };
        openapi::check(document, Field::default(), schema, patterns, findings);
        if let Some((stored, _)) = self.stored(&document.kind).filter(|(stored, _)| **stored != api_version) {
            document.value = conversion::convert(document.value.take(), stored).unwrap_or_default();
        }
        true
    }

    /// The API version to check the object at, if its kind is one that we know.
    fn identify(&self, document: &mut Document, findings: &mut Findings) -> Option<String> {
        let given = document.text("apiVersion").to_owned();
        if !self.knows(&document.kind) {
            let kinds = self.own.keys().chain(self.foreign.kinds.keys()).map(String::as_str);
            // Real kinds are parts of each other's names, as Machine is of MachineDeployment.
            let slips = kinds.filter(|meant| meant.len().abs_diff(document.kind.len()) <= 2);
            let in_group = slips.filter(|kind| self.versions(kind).iter().any(|it| group(it) == group(&given)));
            let meant = nearest(&document.kind, in_group);
            if meant.is_none() && !document.kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
                findings.error(document, "kind", "there is no such kind", "Type it again, in ASCII letters");
            }
            let meant = meant?;
            findings.error(document, "kind", "there is no such kind", &format!("Did you mean {meant}?"));
            document.kind = meant.to_owned();
            Field::from("kind").set(&mut document.value, meant.into());
        }
        let versions = self.versions(&document.kind);
        if versions.contains(&given.as_str()) {
            return Some(given);
        }
        let (newest, is_own) = (versions.last()?, self.own.contains_key(&document.kind));
        if is_own || (group(&given) != group(newest) && nearest(&given, versions.iter().copied()).is_some()) {
            let problem = format!("{} has no version {given}", document.kind);
            findings.error(document, "apiVersion", &problem, &format!("Use {newest}"));
            Field::from("apiVersion").set(&mut document.value, (*newest).into());
            return Some((*newest).to_owned());
        }
        // In another group it is another project's kind of the same name.
        if group(&given) == group(newest) {
            let problem = format!("{given} is unknown to this program, so the object is not checked");
            findings.warning(document, "apiVersion", &problem, &format!("Use {newest}, unless yours is newer"));
        }
        None
    }

    /// The field names of the metadata, and all of them in a foreign kind.
    fn check_names(&self, document: &mut Document, api_version: &str, findings: &mut Findings) {
        let versions = self.foreign.kinds.get(&document.kind);
        let mut strays = Vec::new();
        if let Some(metadata) = document.value.get_mut("metadata") {
            unknown_fields(metadata, &self.foreign.metadata, &mut "metadata".into(), &mut strays);
        }
        if let Some(names) = versions.and_then(|all| all.get(api_version)) {
            unknown_fields(&mut document.value, names, &mut Field::default(), &mut strays);
        }
        for (field, meant) in strays {
            let unlisted = Field(field.0.iter().filter(|key| key.parse::<usize>().is_err()).cloned().collect());
            let elsewhere = versions.into_iter().flatten().find(|(_, names)| unlisted.of(names).is_some());
            let (severity, fix) = match (meant, elsewhere) {
                (Some(meant), _) => (Severity::Error, format!("Did you mean {meant}?")),
                (None, Some((version, _))) => {
                    (Severity::Error, format!("It belongs to {version}. Remove it, or use that"))
                }
                (None, None) => {
                    (Severity::Warning, "Check its indentation, or remove it, unless your release has it".into())
                }
            };
            findings.no_such_field(severity, document, &field, &fix);
        }
    }
}

/// Notes each field that `names` lacks, and gives it the name that was meant, if there is one.
fn unknown_fields(value: &mut Value, names: &Value, at: &mut Field, strays: &mut Vec<(Field, Option<String>)>) {
    let Some(known) = names.as_object() else { return };
    let inner: Vec<_> = match value {
        Value::Array(items) => {
            items.iter_mut().enumerate().map(|(index, item)| (index.to_string(), item, names)).collect()
        }
        Value::Object(fields) => {
            let is_envelope =
                |key: &str| at.0.is_empty() && ["apiVersion", "kind", "metadata", "status"].contains(&key);
            let unknown = fields.keys().filter(|key| !known.contains_key(*key) && !is_envelope(key));
            for key in unknown.cloned().collect::<Vec<_>>() {
                let meant = nearest(&key, known.keys().map(String::as_str));
                if let Some((meant, value)) = meant.zip(fields.remove(&key)) {
                    fields.entry(meant).or_insert(value);
                }
                strays.push((at.child(key), meant.map(str::to_owned)));
            }
            let lists_names = |key: &str| known.get(key).filter(|names| names.is_object());
            fields
                .iter_mut()
                .filter_map(|(key, value)| lists_names(key).map(|names| (key.clone(), value, names)))
                .collect()
        }
        _ => return,
    };
    for (key, value, names) in inner {
        at.0.push(key);
        unknown_fields(value, names, at, strays);
        at.0.pop();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::PathBuf;

    use super::*;
    use crate::field::items_at;

    fn compare(at: String, names: &Value, schema: &Value) {
        let Some(names) = names.as_object() else { return };
        let real = schema.get("items").unwrap_or(schema)["properties"].as_object().unwrap();
        let is_openshifts = |key: &str| at.contains("v1beta2") && ["noCloudProvider", "format"].contains(&key);
        let names = BTreeMap::from_iter(names.iter().filter(|(key, _)| !is_openshifts(key)));
        assert_eq!(names.keys().copied().collect::<BTreeSet<_>>(), real.keys().collect(), "{at}");
        names.into_iter().for_each(|(key, inner)| compare(format!("{at}.{key}"), inner, &real[key]));
    }

    #[test]
    #[ignore = "needs LAB_UPSTREAM_CRDS"]
    fn the_foreign_field_names_are_those_of_the_real_definitions() {
        let directory = std::env::var_os("LAB_UPSTREAM_CRDS").unwrap();
        let (known_kinds, mut compared) = (KnownKinds::new().unwrap(), 0);
        for source in crate::check::input::read(&[PathBuf::from(directory)], true).unwrap() {
            for definition in yaml::parse(str::from_utf8(&source.bytes).unwrap(), &mut Default::default()).0 {
                let spec = &definition.value["spec"];
                let Some(versions) = spec["names"]["kind"].as_str().and_then(|it| known_kinds.foreign.kinds.get(it))
                else {
                    continue;
                };
                for version in items_at(spec, "versions") {
                    let name = format!("{}/{}", spec["group"].as_str().unwrap(), version["name"].as_str().unwrap());
                    let Some(names) = versions.get(&name) else { continue };
                    compare(name, &names["spec"], &version["schema"]["openAPIV3Schema"]["properties"]["spec"]);
                    compared += 1;
                }
            }
        }
        assert_eq!(compared, 11);
    }
}
