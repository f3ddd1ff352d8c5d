//! The providers' annotations, misspelt or on an object from which nothing reads them.

use openshift_agent_api::{control_plane, keys};
use serde_json::Value;

use super::document::Document;
use super::findings::Findings;
use crate::field::{Field, at};
use crate::output::text::nearest;

const SETTINGS: [&str; 4] =
    [keys::RELEASE_REPOSITORY, keys::INSTALL_CONFIG_OVERRIDE, keys::DISCOVERY_IGNITION, keys::HOST_IGNITION];

fn last_part(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

pub fn check(document: &Document, findings: &mut Findings) {
    for list in
        ["metadata.annotations", "spec.template.metadata.annotations", "spec.machineTemplate.metadata.annotations"]
    {
        let keys = at(&document.value, list).and_then(Value::as_object).into_iter().flat_map(|all| all.keys());
        for key in keys.filter(|key| key.contains("cluster.x-k8s.io/")) {
            let meant = nearest(last_part(key), SETTINGS.map(last_part));
            let is_slip = |known: &&str| {
                Some(last_part(known)) == meant && last_part(key).len().abs_diff(last_part(known).len()) <= 3
            };
            let fix = match SETTINGS.into_iter().find(is_slip) {
                Some(meant) if meant != key => format!("Did you mean {meant}?"),
                Some(_) if document.kind == "Cluster" => format!("Move it to the {}", control_plane::KIND),
                _ => continue,
            };
            findings.warning(document, Field::from(list).child(key), "has no effect", &fix);
        }
    }
}
