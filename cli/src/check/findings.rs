//! What `check` has to say, each thing once.

use std::collections::{BTreeMap, HashSet};

use openshift_agent_api::untrusted::redact::redact;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::document::Document;
use super::gitops;
use crate::field::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// Nothing is wrong.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub file: String,
    pub line: usize,
    pub severity: Severity,
    /// Both are empty if the text could not be read as an object.
    pub object: String,
    pub field: String,
    pub problem: String,
    pub fix: String,
}

#[derive(Default)]
pub struct Findings {
    all: Vec<Finding>,
    /// Dropped where one of the providers' checks, which explain more, has an error for the same field.
    fallbacks: Vec<Finding>,
    /// How many of each severity there have been.
    counts: BTreeMap<Severity, usize>,
}

/// Of each severity.
const LIMIT: usize = 10_000;

/// What sort of value it is. The value itself may be a secret.
pub fn sort_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "empty",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}

/// The problem and the fix for a value that is not of a schema's type.
pub fn wrong_type(value: &Value, wanted: &str) -> (String, &'static str) {
    let (wanted, fix) = match wanted {
        "string" if value.is_number() || value.is_boolean() => ("text", "Put it in quotes"),
        "string" => ("text", "Write one value, in quotes"),
        "integer" | "number" => ("a whole number", "Write digits only, without quotes"),
        "boolean" => ("a boolean", "Write true or false, without quotes"),
        "array" => ("a list", "Put it in [ ], or start each entry with a hyphen"),
        "base64" => ("base64", "Encode it, or move it to stringData"),
        _ => ("a mapping", "Write its fields on the lines below it, indented"),
    };
    (format!("is {}, but must be {wanted}", sort_of(value)), fix)
}

fn finding(severity: Severity, document: &Document, field: &Field, problem: &str, fix: &str) -> Option<Finding> {
    let is_explained = |document: &Document, field: &Field| {
        field.0.len() > 1 && document.set_aside.iter().any(|aside| aside.touches(field))
    };
    let (written, at) = document.source(field);
    if is_explained(document, field) || is_explained(written, &at) {
        return None;
    }
    let (file, line) = written.position(&at);
    let (object, field) = (written.title(), at.to_string());
    Some(Finding { file: file.into(), line, severity, object, field, problem: redact(problem), fix: fix.into() })
}

/// A value that is filled in later cannot be judged.
fn about_value(severity: Severity, document: &Document, field: &Field, problem: &str, fix: &str) -> Option<Finding> {
    let (written, at) = document.source(field);
    let is_pending = |text: &str| gitops::is_filled_in_later(written, text);
    if severity == Severity::Note
        || !(is_pending(problem) || at.texts(&written.value).iter().any(|(_, text)| is_pending(text)))
    {
        return finding(severity, document, field, problem, fix);
    }
    let problem = format!("is not judged, because a value is filled in later. As it stands: {problem}");
    // A template has one warning for all of its variables.
    finding(Severity::Warning, document, field, &problem, gitops::CHECK_THE_RESULT).filter(|_| !written.is_template())
}

impl Findings {
    fn has_room(&mut self, severity: Severity) -> bool {
        let count = self.counts.entry(severity).or_default();
        *count += 1;
        *count <= LIMIT
    }

    pub fn left_out(&self) -> usize {
        self.counts.values().map(|count| count.saturating_sub(LIMIT)).sum()
    }

    fn keep(&mut self, finding: Option<Finding>) {
        let kept = finding.filter(|finding| self.has_room(finding.severity));
        self.all.extend(kept);
    }

    /// True if no more of this severity are kept, and counts one that is not.
    fn is_full(&mut self, severity: Severity) -> bool {
        self.counts.get(&severity).is_some_and(|count| *count >= LIMIT) && !self.has_room(severity)
    }

    pub fn add(&mut self, severity: Severity, document: &Document, field: &Field, problem: &str, fix: &str) {
        if !self.is_full(severity) {
            self.keep(about_value(severity, document, field, problem, fix));
        }
    }

    /// Whatever its value.
    pub fn no_such_field(&mut self, severity: Severity, document: &Document, field: &Field, fix: &str) {
        if !self.is_full(severity) {
            self.keep(finding(severity, document, field, "there is no such field", fix));
        }
    }

    pub fn error(&mut self, document: &Document, field: impl Into<Field>, problem: &str, fix: &str) {
        self.add(Severity::Error, document, &field.into(), problem, fix);
    }

    pub fn warning(&mut self, document: &Document, field: impl Into<Field>, problem: &str, fix: &str) {
        self.add(Severity::Warning, document, &field.into(), problem, fix);
    }

    pub fn fallback(&mut self, document: &Document, field: &Field, problem: &str, fix: &str) {
        if self.fallbacks.len() < LIMIT {
            self.fallbacks.extend(about_value(Severity::Error, document, field, problem, fix));
        }
    }

    pub fn in_text(&mut self, severity: Severity, file: &str, line: usize, problem: &str, fix: &str) {
        let (object, field) = Default::default();
        self.keep(Some(Finding {
            file: file.into(),
            line,
            severity,
            object,
            field,
            problem: problem.into(),
            fix: fix.into(),
        }));
    }

    pub fn absorb(&mut self, other: Self) {
        other.all.into_iter().for_each(|finding| self.keep(Some(finding)));
        for (severity, count) in other.counts {
            *self.counts.entry(severity).or_default() += count.saturating_sub(LIMIT);
        }
        self.fallbacks.extend(other.fallbacks);
    }

    /// The object as a `T`. Each field that does not fit is reported and left out, so that the rest is still checked.
    pub fn decode<T: DeserializeOwned>(&mut self, document: &Document) -> Option<T> {
        const MOST_FAULTS: usize = 20;
        if let Ok(object) = T::deserialize(&document.value) {
            return Some(object);
        }
        let mut value = document.value.clone();
        for _ in 0..MOST_FAULTS {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(object) => return Some(object),
                Err(error) => error,
            };
            let key = |segment: &Segment| match segment {
                Segment::Seq { index } => index.to_string(),
                other => other.to_string(),
            };
            let (field, said) = (Field(error.path().iter().map(key).collect()), error.inner().to_string());
            if let Some(missing) = said.strip_prefix("missing field ") {
                self.error(document, field.child(missing.trim_matches('`')), "is missing", "Add it");
                return None;
            }
            let wanted = match said.rsplit("expected ").next().unwrap_or_default() {
                "i32" | "i64" => "integer",
                "a boolean" => "boolean",
                "a sequence" => "array",
                "a string" => "string",
                _ if field.0.len() == 2 && field.0.first().is_some_and(|key| key == "data") => "base64",
                _ => "object",
            };
            let (problem, fix) = wrong_type(&field.remove(&mut value)?, wanted);
            self.error(document, field, &problem, fix);
        }
        None
    }

    /// In the order of the input.
    pub fn finish(mut self) -> Vec<Finding> {
        let place = |it: &Finding| (it.file.clone(), it.object.clone(), it.field.clone(), it.severity);
        let explained: HashSet<_> = self.all.iter().map(place).collect();
        self.all.extend(self.fallbacks.into_iter().filter(|it| !explained.contains(&place(it))));
        self.all.sort();
        self.all.dedup();
        self.all
    }
}
