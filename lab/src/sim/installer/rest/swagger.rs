//! Checks requests against the installer's own `swagger.yaml`, if `LAB_UPSTREAM_SWAGGER` names it.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::{
    json::{Json, parse_yaml},
    sim::installer::checks::{Checked, require},
};

static UPSTREAM: LazyLock<Option<Checked<Definition>>> = LazyLock::new(|| {
    let path = std::env::var_os("LAB_UPSTREAM_SWAGGER").filter(|path| !path.is_empty())?;
    let read = || anyhow::Ok(Definition(parse_yaml(&std::fs::read_to_string(&path)?)?.pop().unwrap_or_default()));
    Some(read().map_err(|error| format!("LAB_UPSTREAM_SWAGGER cannot be read: {error}")))
});

/// `path` follows `/v2/`.
pub fn check(method: &str, path: &str, query: &[(String, String)], body: &Value) -> Checked {
    UPSTREAM.as_ref().map_or(Ok(()), |upstream| upstream.as_ref()?.check(method, path, query, body))
}

/// A Swagger 2.0 document.
pub struct Definition(pub Value);

impl Definition {
    /// Like the installer, it refuses a key that the schema does not have.
    pub fn check(&self, method: &str, path: &str, query: &[(String, String)], body: &Value) -> Checked {
        let parts: Vec<_> = ["", "v2"].into_iter().chain(path.split('/')).collect();
        let fits = |template: &&str| {
            let is_part = |(wanted, part): (&str, &&str)| wanted == *part || wanted.starts_with('{');
            template.split('/').count() == parts.len() && template.split('/').zip(&parts).all(is_part)
        };
        let templates = self.0.entries("paths").map(|(template, _)| template.as_str());
        let template =
            templates.filter(fits).min_by_key(|it| it.matches('{').count()).ok_or("there is no such path")?;
        let operation = &self.0["paths"][template][method.to_lowercase()];
        require(operation.is_object(), "the path has no such method")?;
        let parameters = operation.items("parameters");
        for (name, _) in query {
            let is_known = parameters.iter().any(|it| it["in"] == "query" && it["name"] == *name);
            require(is_known, format!("unknown query parameter {name}"))?;
        }
        require(body.is_null() || parameters.iter().any(|it| it["in"] == "body"), "it takes no body")?;
        for parameter in parameters {
            let name = parameter.text("name");
            let text = |text: &str| match parameter.text("type") {
                "integer" | "boolean" => serde_json::from_str(text).unwrap_or(text.into()),
                _ => Value::from(text),
            };
            let given = match parameter.text("in") {
                "body" => Some(body.clone()).filter(|body| !body.is_null()),
                "query" => query.iter().find(|(key, _)| key == name).map(|(_, value)| text(value)),
                "path" => {
                    template.split('/').position(|it| it == format!("{{{name}}}")).map(|place| text(parts[place]))
                }
                _ => None,
            };
            match given {
                Some(value) => self.fits(parameter.get("schema").unwrap_or(parameter), &value, name)?,
                None => require(!parameter.flag("required"), format!("{name} is required"))?,
            }
        }
        Ok(())
    }

    fn fits(&self, schema: &Value, value: &Value, at: &str) -> Checked {
        if let Some(pointer) = schema.text("$ref").strip_prefix('#') {
            return self.fits(self.0.pointer(pointer).ok_or("a reference leads nowhere")?, value, at);
        }
        let holds = |holds: bool, rule: &str| require(holds, format!("{at} breaks its {rule}"));
        let within = |number: f64, low: &str, high: &str| {
            schema[low].as_f64().is_none_or(|low| number >= low)
                && schema[high].as_f64().is_none_or(|high| number <= high)
        };
        holds(!schema.has("enum") || schema.items("enum").contains(value), "enum")?;
        match (schema["type"].as_str().unwrap_or("object"), value) {
            ("boolean", Value::Bool(_)) => Ok(()),
            ("integer", Value::Number(number)) if number.is_i64() => {
                holds(within(value.as_f64().unwrap_or_default(), "minimum", "maximum"), "range")
            }
            ("string", Value::String(text)) => {
                let matches = |pattern: &str| Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text));
                holds(within(text.chars().count() as f64, "minLength", "maxLength"), "length")?;
                holds(matches(schema.text("pattern")), "pattern")?;
                holds(schema["format"] != "uuid" || matches("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"), "format")
            }
            ("array", Value::Array(items)) => items.iter().try_for_each(|item| self.fits(&schema["items"], item, at)),
            ("object", Value::Object(fields)) => {
                holds(schema.texts("required").iter().all(|key| fields.contains_key(*key)), "required keys")?;
                fields.iter().try_for_each(|(key, value)| {
                    let property =
                        schema["properties"].get(key).ok_or_else(|| format!("{at} has the unknown key {key}"))?;
                    self.fits(property, value, key)
                })
            }
            _ => holds(false, "type"),
        }
    }
}
