//! All objects of the input, and the references between them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use openshift_agent_api::check::text::is_object_name;
use serde_json::Value;

use super::document::{Document, Origin};
use super::findings::{Findings, Severity, sort_of};
use super::input::{InputFile, Surprise};
use super::known_kinds::{KnownKinds, group};
use super::openapi::Patterns;
use super::yaml::{self, Budget, Place};
use super::{gitops, kustomize};
use crate::arguments::NAME;
use crate::field::{Field, text_at};
use crate::output::text::nearest;

/// With more objects of a kind than this, looking for a similar name costs more than it helps.
const MOST_CANDIDATES: usize = 50;

/// The API server takes no larger request.
const OBJECT_LIMIT: usize = 3 << 20;

/// Of the values in a Secret or a ConfigMap.
const DATA_LIMIT: usize = 1 << 20;

/// By name. The same name can come twice.
type Named = HashMap<String, Vec<Rc<Document>>>;

#[derive(Default)]
pub struct InputObjects {
    all: Vec<Rc<Document>>,
    /// By namespace and kind.
    index: HashMap<(String, String), Named>,
    /// The namespaces and names of the Secrets that will exist, and whose content is not known.
    closed_secrets: HashSet<(String, String)>,
}

/// A document is an object or a `List`. An array is reported, and its objects are checked all the same.
fn objects(mut value: Value, place: Place, visit: &mut impl FnMut(Value, Place)) {
    let is_list = text_at(&value, "kind").ends_with("List") && value.get("items").is_some_and(Value::is_array);
    let (value, place) = match value.get_mut("items").filter(|_| is_list) {
        Some(items) => (items.take(), place.into_field("items")),
        None => (value, place),
    };
    match value {
        Value::Null => {}
        Value::Array(items) => items.into_iter().zip(place.into_items()).for_each(|(it, at)| objects(it, at, visit)),
        object => visit(object, place),
    }
}

/// Whether the file's objects are to be checked.
fn report_surprise(source: &InputFile, has_objects: bool, findings: &mut Findings) -> bool {
    let (severity, problem, fix) = match (source.surprise, has_objects) {
        (None, _) => return true,
        (Some(Surprise::SkipsItsEnding), _) => (
            Severity::Error,
            "kubectl skips this file in a directory, and says nothing",
            "Write its ending in lower case",
        ),
        (Some(Surprise::ReadsHiddenFile), true) => (
            Severity::Error,
            "kubectl applies this hidden file too",
            "Move it out of the directory, or give it a plain name",
        ),
        (Some(Surprise::ReadsHiddenFile), false) => (
            Severity::Note,
            "kubectl reads this hidden file too, and fails on it, because it holds no object",
            "If kubectl applies this directory, move the file out of it",
        ),
    };
    findings.in_text(severity, &source.name, 1, problem, fix);
    has_objects
}

fn stored_size(object: &Value) -> usize {
    let size = |list: &str| -> usize {
        let values = object.get(list).and_then(Value::as_object).into_iter().flat_map(|all| all.values());
        values.filter_map(Value::as_str).map(str::len).sum()
    };
    match text_at(object, "kind") {
        "Secret" => size("stringData") + size("data") / 4 * 3,
        "ConfigMap" => size("data") + size("binaryData") / 4 * 3,
        _ => 0,
    }
}

/// Why this is no object to check, and what to do.
fn refusal(value: &Value, most_bytes: usize) -> Option<(Severity, String, &'static str)> {
    let lacking = ["apiVersion", "kind"].into_iter().find(|key| text_at(value, key).is_empty());
    let problem = match (value.as_object(), lacking) {
        (Some(_), None) if text_at(value, "kind").starts_with("ENC[") => {
            return Some((Severity::Note, "all of this object is encrypted, so it is not checked".into(), ""));
        }
        (Some(_), None) if most_bytes > OBJECT_LIMIT && value.to_string().len() > OBJECT_LIMIT => {
            let problem = format!("this object is over the API server's limit of {} MiB", OBJECT_LIMIT >> 20);
            return Some((Severity::Error, problem, "Split it"));
        }
        (Some(_), None) if stored_size(value) > DATA_LIMIT => {
            let problem = format!("this object's data is over the API server's limit of {} MiB", DATA_LIMIT >> 20);
            return Some((Severity::Error, problem, "Split it"));
        }
        (Some(_), None) => return None,
        (Some(fields), _) if fields.contains_key("auths") => {
            return Some((Severity::Error, "this is a pull secret".into(), "Move it out, and keep it out of Git"));
        }
        // Patches, kustomizations and Helm values lie among manifests.
        (Some(fields), _) if !["apiVersion", "kind", "metadata"].iter().any(|key| fields.contains_key(*key)) => {
            let problem = "this has neither apiVersion nor kind, so it is not checked";
            return Some((Severity::Warning, problem.into(), "If it is an object, add both"));
        }
        (Some(_), Some(key)) => format!("this object has no {key}"),
        (None, _) => format!("this is {}, and no Kubernetes object", sort_of(value)),
    };
    Some((Severity::Error, problem, "Start each object with apiVersion and kind"))
}

fn documents(source: &InputFile, namespace: &str, budget: &mut Budget, findings: &mut Findings) -> Vec<Document> {
    let file: Rc<str> = source.name.as_str().into();
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&source.bytes);
    if is_damaged {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        findings.in_text(Severity::Error, &file, line, "this is not UTF-8 text", "Save the file as UTF-8");
        return Vec::new();
    }
    let (nodes, faults) = yaml::parse(&text, budget);
    faults.iter().for_each(|fault| findings.in_text(Severity::Error, &file, fault.line, &fault.problem, fault.fix));
    let mut found = Vec::new();
    for node in nodes {
        if node.value.as_array().is_some_and(|items| items.iter().any(|item| item.get("kind").is_some())) {
            let fix = "Put --- between the objects, or make them the items of a List";
            findings.in_text(Severity::Error, &file, node.place.line, "kubectl refuses an array of objects", fix);
        }
        let most_bytes = node.most_bytes();
        objects(node.value, node.place, &mut |mut value, place| {
            let line = place.line;
            kustomize::complete(&source.name, &mut value);
            match refusal(&value, most_bytes) {
                Some((severity, problem, fix)) => findings.in_text(severity, &file, line, &problem, fix),
                None => found.push(Document::new(value, Origin::Written { file: file.clone(), place }, namespace)),
            }
        });
    }
    if let Some(template) = found.iter().find(|document| document.is_template()) {
        let problem = "this is a template, and the values with a variable in them are not checked";
        let fix = "Fill it in: clusterctl generate cluster NAME --from FILE | clusterctl openshift check -f -";
        findings.in_text(Severity::Warning, &file, template.position(&"metadata.name".into()).1, problem, fix);
    }
    found
}

impl InputObjects {
    pub fn read(sources: &[InputFile], namespace: &str, known_kinds: &KnownKinds, findings: &mut Findings) -> Self {
        let (mut inventory, mut budget, mut patterns) = (Self::default(), Budget::default(), Patterns::default());
        let read = |source| {
            let mut faults = Findings::default();
            (source, documents(source, namespace, &mut budget, &mut faults), faults)
        };
        let files: Vec<_> = sources.iter().map(read).collect();
        let patches = kustomize::patch_files(files.iter().flat_map(|(_, documents, _)| documents));
        let namespaces = kustomize::namespaces(files.iter().flat_map(|(_, documents, _)| documents));
        for (source, documents, faults) in files {
            let path = Path::new(&source.name);
            if patches.contains(path) {
                let directory = path.parent().unwrap_or(path).display();
                let fix = format!("Check the result: kubectl kustomize {directory} | {NAME} check -f -");
                findings.in_text(Severity::Warning, &source.name, 1, "this is a patch, so it is not checked", &fix);
                continue;
            }
            if !report_surprise(source, !documents.is_empty(), findings) {
                continue;
            }
            findings.absorb(faults);
            for mut document in documents {
                if let Some(namespace) = namespaces.get(path) {
                    document.namespace.clone_from(namespace);
                }
                let is_encrypted = gitops::strip_sops(&mut document.value) && document.kind == "Secret";
                if let Some(name) = gitops::secret_made_from(&document).or(is_encrypted.then_some(&document.name)) {
                    let problem = format!("the content of Secret {name} is not in the input, so it is not checked");
                    findings.add(Severity::Note, &document, &"metadata.name".into(), &problem, "");
                    inventory.closed_secrets.insert((document.namespace.clone(), name.to_owned()));
                } else if known_kinds.check(&mut document, &mut patterns, findings) {
                    inventory.add(document);
                }
            }
        }
        for same in inventory.index.values().flat_map(Named::values) {
            let Some((first, others)) = same.split_first() else { continue };
            let (file, line) = first.position(&"metadata.name".into());
            for other in others.iter().filter(|other| known_kinds.knows(&other.kind) && !other.name.is_empty()) {
                let problem = format!("this object is also at {file}:{line}, and the one applied last wins");
                findings.warning(other, "metadata.name", &problem, "Rename or remove one of the two");
            }
        }
        inventory
    }

    pub fn add(&mut self, document: Document) {
        let document = Rc::new(document);
        let named = self.index.entry((document.namespace.clone(), document.kind.clone())).or_default();
        named.entry(document.name.clone()).or_default().push(document.clone());
        self.all.push(document);
    }

    pub fn count(&self) -> usize {
        self.all.len() + self.closed_secrets.len()
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Rc<Document>> {
        self.all.iter().filter(move |document| document.kind == kind)
    }

    /// One for each namespace and name.
    pub fn distinct<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Rc<Document>> {
        let mut seen = HashSet::new();
        self.of_kind(kind).filter(move |document| seen.insert((&document.namespace, &document.name)))
    }

    /// Of two objects with one name, the one in the same file as `from` is meant.
    pub fn find(&self, from: &Document, namespace: &str, kind: &str, name: &str) -> Option<&Rc<Document>> {
        let same = self.index.get(&(namespace.to_owned(), kind.to_owned()))?.get(name)?;
        same.iter().rfind(|document| document.file() == from.file()).or(same.last())
    }

    /// The object that the reference at `field` names, with a warning if it is not in the input.
    /// `kind` is for a reference that has none of its own.
    pub fn follow(
        &self,
        from: &Document,
        field: impl Into<Field>,
        kind: &str,
        findings: &mut Findings,
    ) -> Option<&Rc<Document>> {
        let field = field.into();
        let reference = field.of(&from.value)?;
        let own = |key| Some(text_at(reference, key)).filter(|text| !text.is_empty());
        if let Some(kind) = own("kind").filter(|_| own("name").is_none()) {
            findings.fallback(from, &field.child("name"), "is missing", &format!("Add the name of the {kind}"));
        }
        let (name, kind) = (reference.as_str().or(own("name"))?, own("kind").unwrap_or(kind));
        // It may be a credential, pasted in place of its Secret's name.
        if !is_object_name(name) && !gitops::is_filled_in_later(from, name) && matches!(kind, "Secret" | "ConfigMap") {
            findings.error(from, field, &format!("is no valid name of a {kind}"), "Write the name, not the content");
            return None;
        }
        let namespace = own("namespace").unwrap_or(&from.namespace);
        let found = self.find(from, namespace, kind, name);
        if let Some(given) = own("apiGroup") {
            let meant =
                found.map_or(given.split('/').next().unwrap_or_default(), |found| group(found.text("apiVersion")));
            if given != meant {
                let problem = format!("{given} is not the API group of {kind} {name}. A group has no version in it");
                findings.error(from, field.child("apiGroup"), &problem, &format!("Write {meant}"));
            }
        }
        let is_secret = kind == "Secret";
        if found.is_none() && !(is_secret && self.closed_secrets.contains(&(namespace.to_owned(), name.to_owned()))) {
            let others =
                self.index.get(&(namespace.to_owned(), kind.to_owned())).filter(|all| all.len() <= MOST_CANDIDATES);
            let meant = nearest(name, others.into_iter().flat_map(Named::keys).map(String::as_str));
            let guess = meant.map(|meant| format!("Did you mean {meant}? ")).unwrap_or_default();
            let field = if reference.is_string() { field } else { field.child("name") };
            let action =
                if is_secret { "create it there, and not through Git unless it is encrypted" } else { "add it" };
            let fix = format!("{guess}The management cluster may have it already. If not, {action}");
            findings.warning(from, field, &format!("{kind} {name} is not in the input"), &fix);
        }
        found
    }
}
