//! What a kustomization says of the files beside it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::document::Document;
use crate::field::{items_at, text_at};

const GROUP: &str = "kustomize.config.k8s.io/";

/// kustomize knows its file by the name, and needs no kind in it.
pub fn complete(file: &str, object: &mut Value) {
    let is_kustomization = Path::new(file).file_stem().is_some_and(|stem| stem == "kustomization");
    if let Some(fields) = object.as_object_mut().filter(|_| is_kustomization) {
        fields.entry("apiVersion").or_insert(format!("{GROUP}v1beta1").into());
        fields.entry("kind").or_insert("Kustomization".into());
    }
}

/// Each kustomization, with its directory.
fn among<'a>(documents: impl Iterator<Item = &'a Document>) -> impl Iterator<Item = (&'a Document, &'a Path)> {
    let found = documents.filter(|it| it.text("apiVersion").starts_with(GROUP));
    found.map(|it| (it, Path::new(it.file()).parent().unwrap_or(Path::new(""))))
}

/// The namespace that a kustomization gives each file that it lists.
pub fn namespaces<'a>(documents: impl Iterator<Item = &'a Document>) -> HashMap<PathBuf, String> {
    let mut namespaces = HashMap::new();
    for (document, directory) in among(documents).filter(|(it, _)| !it.text("namespace").is_empty()) {
        let files = items_at(&document.value, "resources").iter().filter_map(Value::as_str);
        namespaces.extend(files.map(|file| (directory.join(file), document.text("namespace").to_owned())));
    }
    namespaces
}

/// A patch holds only parts of objects, and would fail alone.
pub fn patch_files<'a>(documents: impl Iterator<Item = &'a Document>) -> HashSet<PathBuf> {
    let mut files = HashSet::new();
    for (document, directory) in among(documents) {
        let lists = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        let entries = lists.into_iter().flat_map(|list| items_at(&document.value, list));
        files.extend(entries.map(|entry| directory.join(entry.as_str().unwrap_or(text_at(entry, "path")))));
    }
    files
}
