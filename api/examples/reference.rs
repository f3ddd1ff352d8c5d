//! Prints the API reference as Markdown, from the CRDs of the stored versions.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{JSONSchemaProps, JSONSchemaPropsOrArray};

/// Fields whose content is described elsewhere, with where that is.
const ELSEWHERE: [(&str, &str); 6] = [
    ("spec.namespaceSelector", "label selector"),
    ("spec.waves[].selector", "label selector"),
    ("spec.openshiftAssistedConfigSpec", "[OpenshiftAssistedConfig](#openshiftassistedconfig) spec"),
    ("spec.nmStateConfigLabelSelector", "label selector"),
    ("status.conditions", "list of conditions"),
    ("status.v1beta1Conditions", "list of conditions"),
];

fn item(schema: &JSONSchemaProps) -> Option<&JSONSchemaProps> {
    match schema.items.as_ref()? {
        JSONSchemaPropsOrArray::Schema(item) => Some(item),
        JSONSchemaPropsOrArray::Schemas(_) => None,
    }
}

fn type_name(schema: &JSONSchemaProps) -> String {
    let values = schema.enum_.iter().flatten().filter_map(|value| value.0.as_str());
    match (item(schema), values.map(|value| format!("`{value}`")).collect::<Vec<_>>()) {
        (Some(item), _) => format!("list of {}s", type_name(item)),
        (None, values) if !values.is_empty() => values.join(", "),
        _ if schema.x_kubernetes_int_or_string == Some(true) => "integer or percentage".to_owned(),
        _ if schema.additional_properties.is_some() => "map".to_owned(),
        _ => schema.type_.clone().unwrap_or_default(),
    }
}

fn print_fields(kind: &str, parent: &JSONSchemaProps, prefix: &str) {
    for (name, field) in parent.properties.iter().flatten() {
        let path = format!("{prefix}{name}");
        let elsewhere = ELSEWHERE.iter().find(|(known, _)| *known == path).map(|(_, place)| (*place).to_owned());
        let made = kind.strip_suffix("Template").filter(|_| path == "spec.template.spec");
        let elsewhere = elsewhere.or(made.map(|made| format!("[{made}](#{}) spec", made.to_lowercase())));
        let required = if parent.required.iter().flatten().any(|it| it == name) { ", required" } else { "" };
        let description = field.description.as_deref().unwrap_or_default().replace('\n', " ");
        println!("| `{path}` | {}{required} | {description} |", elsewhere.clone().unwrap_or_else(|| type_name(field)));
        match item(field) {
            _ if elsewhere.is_some() => {}
            Some(item) => print_fields(kind, item, &format!("{path}[].")),
            None => print_fields(kind, field, &format!("{path}.")),
        }
    }
}

fn main() {
    println!("# API reference\n\nGenerated from the Rust types by `make generate`.");
    println!(
        "[Configuration](configuration.md) has the annotations, and [Migration](migration.md) the older versions."
    );
    for definition in openshift_agent_api::all_definitions() {
        for version in definition.spec.versions.iter().filter(|version| version.storage) {
            let Some(schema) = version.schema.as_ref().and_then(|schema| schema.open_api_v3_schema.as_ref()) else {
                continue;
            };
            println!("\n## {}\n\n`{}/{}`", definition.spec.names.kind, definition.spec.group, version.name);
            println!(
                "\n{}\n\n| Field | Type | Meaning |\n|---|---|---|",
                schema.description.as_deref().unwrap_or_default()
            );
            print_fields(&definition.spec.names.kind, schema, "");
        }
    }
}
