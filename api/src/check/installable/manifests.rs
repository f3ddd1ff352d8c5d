//! The user's install manifests: the keys of the ConfigMaps in `manifestsConfigMapRefs`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::check::text;
use crate::formats::yaml;

/// What is wrong with one key of a ConfigMap.
#[derive(Debug, PartialEq)]
pub struct Fault<'a> {
    pub config_map: &'a str,
    pub key: &'a str,
    pub cause: String,
}

/// Each ConfigMap is its name and the [`faults`] of its data.
pub fn check<'a>(
    config_maps: impl IntoIterator<Item = (&'a str, &'a BTreeMap<String, Option<String>>)>,
) -> Vec<Fault<'a>> {
    let (mut first_with, mut faults) = (BTreeMap::new(), Vec::new());
    for (config_map, files) in config_maps {
        for (key, own_fault) in files {
            let cause = match first_with.insert(key, config_map) {
                Some(other) => Some(format!("is in ConfigMap {other} too, and the installer takes each name once")),
                None => own_fault.clone(),
            };
            faults.extend(cause.map(|cause| Fault { config_map, key, cause }));
        }
    }
    faults
}

/// What is wrong with each file by itself.
pub fn faults(files: &BTreeMap<String, String>) -> BTreeMap<String, Option<String>> {
    files.iter().map(|(name, content)| (name.clone(), fault(name, content))).collect()
}

/// True if a file may have a mirror policy, move a subnet of OVN-Kubernetes, or define an object that we would define
/// too. The control-plane provider keeps the text of no other file.
pub fn is_read_by_planners(content: &str) -> bool {
    #[derive(Deserialize)]
    struct Object {
        kind: Option<String>,
    }
    const KINDS: [&str; 2] = ["Image", "MachineConfigPool"];
    const WORDS: [&str; 5] = [
        "NeverContactSource",
        "InternalSubnet",
        "internalJoinSubnet",
        "internalTransitSwitchSubnet",
        "internalMasqueradeSubnet",
    ];
    let is_of_kind = |object: &Object| object.kind.as_deref().is_some_and(|kind| KINDS.contains(&kind));
    let may_define_one =
        || serde_saphyr::from_multiple::<Object>(text::clean(content)).map_or(true, |all| all.iter().any(is_of_kind));
    WORDS.iter().any(|word| content.contains(word))
        || (KINDS.iter().any(|kind| content.contains(kind)) && may_define_one())
}

fn fault(name: &str, content: &str) -> Option<String> {
    let invalid_yaml = || yaml::syntax_error(content).map(|cause| format!("is not valid YAML: {cause}"));
    match name.rsplit_once('.').unwrap_or_default().1 {
        _ if name.starts_with('.') => Some("starts with a dot, which the installer refuses".to_owned()),
        _ if content.trim().is_empty() => Some("is empty, which the installer refuses".to_owned()),
        "yaml" | "yml" => invalid_yaml(),
        "json" => serde_json::from_str::<IgnoredAny>(content).err().map(|error| format!("is not valid JSON: {error}")),
        extension if extension.starts_with("patch") => invalid_yaml().or_else(|| {
            let operations = serde_saphyr::from_str::<Vec<IgnoredAny>>(&yaml::with_spaced_comments(content));
            operations.err().map(|_| "is no list of patch operations".to_owned())
        }),
        _ => Some("must end in .yaml, .yml, .json or .patch, in lower case".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_only_mentions_a_kind_is_not_read_by_planners() {
        assert!(!is_read_by_planners("kind: CustomResourceDefinition\ndescription: the Image of a MachineConfigPool"));
        for file in ["kind: A\n---\nkind: Image", "\u{feff}{\"kind\": \"MachineConfigPool\"}", "v4InternalSubnet: a"] {
            assert!(is_read_by_planners(file), "{file}");
        }
    }
}
