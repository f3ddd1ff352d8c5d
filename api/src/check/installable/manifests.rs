//! The user's install manifests: the keys of the ConfigMaps in `manifestsConfigMapRefs`.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use crate::formats::yaml;

/// What is wrong with one key of a ConfigMap.
#[derive(Debug, PartialEq)]
pub struct Fault<'a> {
    pub config_map: &'a str,
    pub key: &'a str,
    pub cause: String,
}

/// Each ConfigMap is its name and its data.
pub fn check<'a>(config_maps: impl IntoIterator<Item = (&'a str, &'a BTreeMap<String, String>)>) -> Vec<Fault<'a>> {
    let (mut first_with, mut faults) = (BTreeMap::new(), Vec::new());
    for (config_map, files) in config_maps {
        for (key, content) in files {
            let cause = match first_with.insert(key, config_map) {
                Some(other) => Some(format!("is in ConfigMap {other} too, and the installer takes each name once")),
                None => fault(key, content),
            };
            faults.extend(cause.map(|cause| Fault { config_map, key, cause }));
        }
    }
    faults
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
