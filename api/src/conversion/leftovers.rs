//! What a conversion would lose, kept in an annotation until the object is converted back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{get, set};
use crate::keys;
use crate::stored::fingerprint::short_hash;

const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];
const ANNOTATION: [&str; 3] = ["metadata", "annotations", keys::CONVERSION_LEFTOVERS];

#[derive(Default, Deserialize, Serialize)]
pub struct Leftovers(Vec<Leftover>);

#[serde_with::skip_serializing_none]
#[derive(Deserialize, Serialize)]
struct Leftover {
    path: Vec<String>,
    /// The hash of what plain conversion puts there. Anything else is an edit made since, which wins.
    unedited: Option<String>,
    value: Option<Value>,
}

fn hash(value: Option<&Value>) -> Option<String> {
    let mut sorted = value?.clone();
    sorted.sort_all_objects();
    Some(short_hash(sorted.to_string().as_bytes()))
}

impl Leftovers {
    /// What turns `returned`, the result of a plain round trip, back into `original`.
    pub fn between(returned: &Value, original: &Value) -> Self {
        let mut found = Self::default();
        found.compare(vec!["spec".to_owned()], returned.get("spec"), original.get("spec"));
        found.compare(vec!["status".to_owned()], returned.get("status"), original.get("status"));
        found
    }

    fn compare(&mut self, path: Vec<String>, returned: Option<&Value>, original: Option<&Value>) {
        match (returned, original) {
            _ if returned == original => {}
            // A status is one report. Mixing fields of two would describe a state that never was.
            (Some(Value::Object(returned)), Some(Value::Object(original))) if path != ["status"] => {
                for key in returned.keys().chain(original.keys()).collect::<BTreeSet<_>>() {
                    self.compare([path.clone(), vec![key.clone()]].concat(), returned.get(key), original.get(key));
                }
            }
            _ => self.0.push(Leftover { path, unedited: hash(returned), value: original.cloned() }),
        }
    }

    pub fn restore(self, object: &mut Value) {
        // The annotation is anyone's to write, and a conversion may not change other metadata.
        let is_content =
            |leftover: &Leftover| leftover.path.first().is_some_and(|top| top == "spec" || top == "status");
        for Leftover { path, unedited, value } in self.0.into_iter().filter(is_content) {
            if hash(get(object, &path)) == unedited {
                set(object, &path, value);
            }
        }
    }

    pub fn take_from(object: &mut Value) -> Self {
        let Some(text) = set(object, &ANNOTATION, None) else { return Self::default() };
        if get(object, &ANNOTATIONS) == Some(&json!({})) {
            set(object, &ANNOTATIONS, None);
        }
        text.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn put_on(self, object: &mut Value) {
        if self.0.is_empty() {
            return;
        }
        if get(object, &ANNOTATIONS).is_none() {
            set(object, &ANNOTATIONS, Some(json!({})));
        }
        set(object, &ANNOTATION, Some(json!(self).to_string().into()));
    }
}
