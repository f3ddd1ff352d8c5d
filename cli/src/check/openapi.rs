//! Holds a value to an OpenAPI schema, as the API server would, and fixes it enough for the other checks to go on.

use std::collections::{BTreeMap, HashMap};
use std::net::{Ipv4Addr, Ipv6Addr};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps as Schema, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use k8s_openapi::jiff::Timestamp;
use regex_lite::Regex;
use serde_json::{Map, Value, json};

use super::document::Document;
use super::findings::{Findings, Severity, wrong_type};
use crate::field::Field;
use crate::output::text::nearest;

/// Compiling a pattern takes far longer than using it.
#[derive(Default)]
pub struct Patterns(HashMap<String, Option<Regex>>);

struct Walk<'a> {
    root: &'a Schema,
    /// Still as it was written.
    document: &'a Document,
    findings: &'a mut Findings,
    patterns: &'a mut Patterns,
    at: Field,
    set_aside: Vec<Field>,
}

/// Checks the field `at` of the document.
pub fn check(document: &mut Document, at: Field, root: &Schema, patterns: &mut Patterns, findings: &mut Findings) {
    let Some(mut value) = at.of(&document.value).cloned() else { return };
    let mut walk = Walk { root, document, findings, patterns, at: at.clone(), set_aside: Vec::new() };
    if !walk.value(&mut value, root) {
        value = blank(root);
    }
    let set_aside = walk.set_aside;
    document.set_aside.extend(set_aside);
    at.set(&mut document.value, value);
}

fn properties(schema: &Schema) -> &BTreeMap<String, Schema> {
    static NONE: BTreeMap<String, Schema> = BTreeMap::new();
    schema.properties.as_ref().unwrap_or(&NONE)
}

fn item(schema: &Schema) -> Option<&Schema> {
    match schema.items.as_ref()? {
        JSONSchemaPropsOrArray::Schema(item) => Some(item),
        JSONSchemaPropsOrArray::Schemas(_) => None,
    }
}

/// What the schema says about the field, or about the nearest one around it.
pub fn description<'a>(root: &'a Schema, field: &Field) -> Option<&'a str> {
    let mut schema = root;
    let on_the_way = field.0.iter().map_while(|key| {
        schema = properties(schema).get(key).or(item(schema))?;
        Some(schema)
    });
    on_the_way.filter_map(|schema| schema.description.as_deref()).last()
}

/// The least value of the schema's type.
fn blank(schema: &Schema) -> Value {
    match schema.type_.as_deref() {
        Some("string") => json!(""),
        Some("integer" | "number") => json!(0),
        Some("boolean") => json!(false),
        Some("array") => json!([]),
        _ => schema
            .required
            .iter()
            .flatten()
            .filter_map(|key| Some((key, blank(properties(schema).get(key)?))))
            .collect(),
    }
}

/// Where a field of this name is, the shallowest first. Bad indentation puts it elsewhere.
fn home(schema: &Schema, name: &str) -> Option<Field> {
    if properties(schema).contains_key(name) {
        return Some(Field(vec![name.to_owned()]));
    }
    let inner = properties(schema).iter().filter(|(key, _)| *key != "status");
    inner
        .filter_map(|(key, inner)| Some(Field(vec![key.clone()]).join(&home(inner, name)?.0)))
        .min_by_key(|it| it.0.len())
}

fn has_format(text: &str, format: &str) -> bool {
    match format {
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => text.parse::<ipnet::IpNet>().is_ok(),
        "date-time" => text.parse::<Timestamp>().is_ok(),
        _ => true,
    }
}

impl Walk<'_> {
    fn refuse(&mut self, field: Field, problem: &str, fix: &str) {
        self.findings.error(self.document, field.clone(), problem, fix);
        self.set_aside.push(field);
    }

    fn within(&mut self, key: impl ToString, value: &mut Value, schema: &Schema) -> bool {
        self.at.0.push(key.to_string());
        let is_usable = self.value(value, schema);
        self.at.0.pop();
        is_usable
    }

    /// False if the value is of another type, and so of no use.
    fn value(&mut self, value: &mut Value, schema: &Schema) -> bool {
        let Some(wanted) = schema.type_.as_deref() else { return true };
        let is_too_big = |number: i64| schema.format.as_deref() == Some("int32") && i32::try_from(number).is_err();
        match (wanted, &mut *value) {
            ("object", Value::Object(fields)) => self.mapping(fields, schema),
            ("array", Value::Array(items)) => self.list(items, schema),
            ("integer", Value::Number(number)) if number.as_i64().is_some_and(is_too_big) => {
                self.refuse(self.at.clone(), &format!("{number} is too big"), "Write a smaller number");
                return false;
            }
            ("integer", Value::Number(number)) if number.is_i64() => {}
            ("string", Value::String(_)) | ("boolean", Value::Bool(_)) | ("number", Value::Number(_)) => {}
            _ => {
                let (problem, fix) = wrong_type(value, wanted);
                self.refuse(
                    self.at.clone(),
                    &problem,
                    &format!("{fix}. {}", schema.description.as_deref().unwrap_or_default()),
                );
                return false;
            }
        }
        let Some((problem, fix)) = self.broken_rule(value, schema) else { return true };
        // No type can hold a time that is none.
        let is_usable = schema.format.as_deref() != Some("date-time");
        self.findings.fallback(self.document, &self.at, &problem, &fix);
        is_usable
    }

    fn mapping(&mut self, fields: &mut Map<String, Value>, schema: &Schema) {
        if let Some(JSONSchemaPropsOrBool::Schema(each)) = &schema.additional_properties {
            return fields.retain(|key, value| self.within(key, value, each));
        }
        let known = properties(schema);
        if known.is_empty() {
            return;
        }
        let is_open = schema.x_kubernetes_preserve_unknown_fields == Some(true);
        let is_unknown = |key: &&String| !is_open && !known.contains_key(*key);
        for key in fields.keys().filter(is_unknown).cloned().collect::<Vec<_>>() {
            self.unknown(fields, &key, known);
        }
        fields.retain(|key, value| known.get(key).is_none_or(|schema| self.within(key, value, schema)));
        for key in schema.required.iter().flatten() {
            let Some(schema) = known.get(key).filter(|_| !fields.contains_key(key)) else { continue };
            let field = self.at.child(key);
            if schema.default.is_none() && !self.set_aside.contains(&field) {
                self.refuse(
                    field,
                    "is missing",
                    &format!("Add it. {}", schema.description.as_deref().unwrap_or_default()),
                );
            }
            fields.insert(key.clone(), schema.default.as_ref().map_or_else(|| blank(schema), |it| it.0.clone()));
        }
    }

    fn unknown(&mut self, fields: &mut Map<String, Value>, key: &str, known: &BTreeMap<String, Schema>) {
        let (value, names) = (fields.remove(key), || known.keys().map(String::as_str));
        let fix = match (nearest(key, names()), home(self.root, key)) {
            (Some(meant), _) => {
                // Under its right name, the value is checked as it will be once that is fixed.
                value.into_iter().for_each(|value| _ = fields.entry(meant).or_insert(value));
                format!("Did you mean {meant}?")
            }
            (None, Some(home)) => {
                let fix = format!("Check its indentation: there is {home}");
                self.set_aside.push(home);
                fix
            }
            (None, None) => format!("Remove it. The fields here are {}", names().collect::<Vec<_>>().join(", ")),
        };
        self.findings.no_such_field(Severity::Error, self.document, &self.at.child(key), &fix);
    }

    fn list(&mut self, items: &mut [Value], schema: &Schema) {
        let Some(each) = item(schema) else { return };
        let mut seen = HashMap::new();
        for (index, entry) in items.iter_mut().enumerate() {
            if !self.within(index, entry, each) {
                *entry = blank(each);
            } else if let Some(keys) = &schema.x_kubernetes_list_map_keys {
                let identity = json!(keys.iter().map(|key| entry.get(key)).collect::<Vec<_>>()).to_string();
                if let Some(earlier) = seen.insert(identity, index) {
                    let problem = format!("has the same {} as entry {earlier}", keys.join(" and "));
                    self.findings.error(self.document, self.at.child(index), &problem, "Remove one of the two");
                }
            }
        }
    }

    /// The problem and the fix.
    fn broken_rule(&mut self, value: &Value, schema: &Schema) -> Option<(String, String)> {
        if let Some(allowed) = schema.enum_.as_ref().filter(|allowed| allowed.iter().all(|it| it.0 != *value)) {
            let names = || allowed.iter().filter_map(|it| it.0.as_str()).filter(|name| !name.is_empty());
            let meant = value.as_str().and_then(|typed| nearest(typed, names()));
            let fix = meant.map_or_else(
                || format!("Use one of {}", names().collect::<Vec<_>>().join(" | ")),
                |it| format!("Did you mean {it}?"),
            );
            return Some((format!("{value} is not allowed"), fix));
        }
        let limits = |least: Option<i64>, most: Option<i64>| (least.map(|it| it as f64), most.map(|it| it as f64));
        let (size, (least, most), unit) = match value {
            Value::Number(number) => (number.as_f64()?, (schema.minimum, schema.maximum), ""),
            Value::String(text) => {
                (text.chars().count() as f64, limits(schema.min_length, schema.max_length), " characters")
            }
            Value::Array(items) => (items.len() as f64, limits(schema.min_items, schema.max_items), " entries"),
            _ => return None,
        };
        let verb = if unit.is_empty() { "is" } else { "has" };
        let problem = (least
            .filter(|least| size < *least)
            .map(|least| format!("{verb} {size}{unit}, and the least is {least}")))
        .or_else(|| most.filter(|most| size > *most).map(|most| format!("{verb} {size}{unit}, and the most is {most}")))
        .or_else(|| self.wrong_form(value.as_str()?, schema))?;
        let about = schema.description.as_deref().or_else(|| description(self.root, &self.at));
        Some((problem, format!("Correct it. {}", about.unwrap_or_default())))
    }

    fn wrong_form(&mut self, text: &str, schema: &Schema) -> Option<String> {
        let choices = std::iter::once(schema).chain(schema.any_of.iter().flatten());
        let formats: Vec<_> = choices.filter_map(|choice| choice.format.as_deref()).collect();
        if !formats.is_empty() && !formats.iter().any(|format| has_format(text, format)) {
            return Some(format!("{text:?} is not in the format {}", formats.join(" or ")));
        }
        let pattern = schema.pattern.as_ref()?;
        let compiled = self.patterns.0.entry(pattern.clone()).or_insert_with(|| Regex::new(pattern).ok()).as_ref()?;
        (!compiled.is_match(text)).then(|| format!("{text:?} does not match {pattern}"))
    }
}
