//! All objects of the input, and the references between them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use super::document::{Document, Origin};
use super::findings::{Findings, Severity, sort_of};
use super::input::InputFile;
use super::known_kinds::KnownKinds;
use super::kustomize;
use super::openapi::Patterns;
use super::yaml::{self, Budget, Place};
use crate::arguments::NAME;
use crate::field::{Field, text_at};
use crate::output::text::nearest;

/// With more objects of a kind than this, looking for a similar name costs more than it helps.
const MOST_CANDIDATES: usize = 50;

/// By name. The same name can come twice.
type Named = HashMap<String, Vec<Rc<Document>>>;

#[derive(Default)]
pub struct InputObjects {
    all: Vec<Rc<Document>>,
    /// By namespace and kind.
    index: HashMap<(String, String), Named>,
}

/// A document is an object, a `List` or a JSON array of objects.
fn objects(mut value: Value, place: Place) -> Vec<(Value, Place)> {
    let is_list = text_at(&value, "kind").ends_with("List") && value.get("items").is_some_and(Value::is_array);
    let place = if is_list { place.of(&"items".into()).clone() } else { place };
    match Field::from("items").of(&value).filter(|_| is_list).cloned().unwrap_or_else(|| value.take()) {
        Value::Null => Vec::new(),
        Value::Array(items) => items.into_iter().zip(place.into_items()).flat_map(|(it, at)| objects(it, at)).collect(),
        object => vec![(object, place)],
    }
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
    for (value, place) in nodes.into_iter().flat_map(|node| objects(node.value, node.place)) {
        let lacking = ["apiVersion", "kind"].into_iter().find(|key| text_at(&value, key).is_empty());
        let problem = match (value.as_object(), lacking) {
            (Some(_), None) => {
                found.push(Document::new(value, Origin::Written { file: file.clone(), place }, namespace));
                continue;
            }
            // Patches, kustomizations and Helm values lie among manifests.
            (Some(fields), _) if !["apiVersion", "kind", "metadata"].iter().any(|key| fields.contains_key(*key)) => {
                let problem = "this has neither apiVersion nor kind, so it is not checked";
                findings.in_text(Severity::Warning, &file, place.line, problem, "If it is an object, add both");
                continue;
            }
            (Some(_), Some(key)) => format!("this object has no {key}"),
            (None, _) => format!("this is {}, and no Kubernetes object", sort_of(&value)),
        };
        findings.in_text(Severity::Error, &file, place.line, &problem, "Start each object with apiVersion and kind");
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
        for (source, documents, faults) in files {
            let path = Path::new(&source.name);
            if patches.contains(path) {
                let directory = path.parent().unwrap_or(path).display();
                let fix = format!("Check the result: kubectl kustomize {directory} | {NAME} check -f -");
                findings.in_text(Severity::Warning, &source.name, 1, "this is a patch, so it is not checked", &fix);
                continue;
            }
            findings.absorb(faults);
            for mut document in documents {
                if known_kinds.check(&mut document, &mut patterns, findings) {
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
        self.all.len()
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
        let namespace = own("namespace").unwrap_or(&from.namespace);
        let found = self.find(from, namespace, kind, name);
        if found.is_none() {
            let others =
                self.index.get(&(namespace.to_owned(), kind.to_owned())).filter(|all| all.len() <= MOST_CANDIDATES);
            let meant = nearest(name, others.into_iter().flat_map(Named::keys).map(String::as_str));
            let guess = meant.map(|meant| format!("Did you mean {meant}? ")).unwrap_or_default();
            let field = if reference.is_string() { field } else { field.child("name") };
            let fix = format!("{guess}Add it, unless the management cluster has it already");
            findings.warning(from, field, &format!("{kind} {name} is not in the input"), &fix);
        }
        found
    }
}
