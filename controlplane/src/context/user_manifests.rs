//! What the user's install manifests define, so that ours do not define it again.

use openshift_agent_api::check::text;
use serde_json::Value;

use crate::observed::Observed;

pub struct ObjectInManifest {
    pub name: String,
    pub is_first_in_file: bool,
}

/// Those in which a word occurs. Only some files are kept, so a new reader must extend `manifests::is_read_by_planners`.
pub fn files<'a>(seen: &'a Observed, word: &'a str) -> impl Iterator<Item = &'a String> {
    let maps = super::spec::manifest_names(seen).filter_map(|name| seen.manifests.get(name));
    maps.flat_map(|map| &map.findings.kept_files).filter(move |file| file.contains(word))
}

/// A file that cannot be read is the installer's to refuse.
pub fn definitions<'a>(seen: &'a Observed, kind: &'a str) -> impl Iterator<Item = ObjectInManifest> {
    let objects = |file: &String| serde_saphyr::from_multiple::<Value>(text::clean(file)).unwrap_or_default();
    files(seen, kind).flat_map(move |file| objects(file).into_iter().enumerate()).filter_map(move |(at, object)| {
        let name = object.pointer("/metadata/name")?.as_str()?.to_owned();
        (object.get("kind")? == kind).then_some(ObjectInManifest { name, is_first_in_file: at == 0 })
    })
}
