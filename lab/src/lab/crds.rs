//! The CRDs of other projects: generated stand-ins, or the real ones from `LAB_UPSTREAM_CRDS`.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    api::Api,
    json::{Json, merged, parse_yaml},
    kinds::{self, Metal3Version},
    process::poll,
};

pub async fn install(api: &Api, definitions: Vec<Value>) -> Result<()> {
    for definition in &definitions {
        api.create(definition).await.with_context(|| format!("creating CRD {}", definition.name()))?;
    }
    for definition in &definitions {
        poll(&format!("CRD {}", definition.name()), || async {
            Ok(api.get(definition.kind(), "", definition.name()).await?.filter(|stored| stored.is("Established")))
        })
        .await?;
    }
    Ok(())
}

pub fn foreign(metal3: Metal3Version) -> Result<Vec<Value>> {
    let mut upstream = Vec::new();
    if let Some(directory) = std::env::var_os("LAB_UPSTREAM_CRDS").filter(|directory| !directory.is_empty()) {
        read_definitions(Path::new(&directory), &mut upstream).context("reading LAB_UPSTREAM_CRDS")?;
        anyhow::ensure!(!upstream.is_empty(), "LAB_UPSTREAM_CRDS holds none of the lab's CRDs");
    }
    let partial = serde_json::to_value(openshift_agent_api::foreign::definitions())?;
    let partial = partial.as_array().map_or(&[][..], Vec::as_slice);

    let define = |kind: &str| {
        let (group, version) = kinds::api_version(kind, metal3).split_once('/').unwrap_or_default();
        let find = |definitions: &[Value]| {
            let definition = definitions.iter().find(|definition| definition.text("spec.names.kind") == kind)?;
            definition.items("spec.versions").iter().find(|served| served["name"] == version).cloned()
        };
        let served = find(&upstream).unwrap_or_else(|| stand_in(kind, find(partial)));
        let plural = kinds::plural(kind);
        let mut labels = json!({});
        if group == "infrastructure.cluster.x-k8s.io" {
            labels[format!("cluster.x-k8s.io/{version}")] = json!(version);
        }
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}"), "labels": labels},
            "spec": {
                "group": group,
                "names": {"kind": kind, "plural": plural},
                "scope": if kinds::is_namespaced(kind) { "Namespaced" } else { "Cluster" },
                // Only one version, because no conversion webhook runs.
                "versions": [merged(served, &json!({"name": version, "served": true, "storage": true}))],
            },
        })
    };
    let mut definitions: Vec<_> = kinds::foreign().into_iter().map(define).collect();
    for served in definitions.iter_mut().filter_map(|definition| definition["spec"]["versions"][0].as_object_mut()) {
        served.retain(|key, _| !key.starts_with("deprecat"));
    }
    Ok(definitions)
}

fn read_definitions(directory: &Path, definitions: &mut Vec<Value>) -> Result<()> {
    for entry in std::fs::read_dir(directory)? {
        let path = entry?.path();
        let name = path.to_string_lossy();
        if path.is_dir() {
            read_definitions(&path, definitions)?;
        } else if kinds::foreign().iter().any(|kind| name.ends_with(&format!("_{}.yaml", kinds::plural(kind)))) {
            definitions.extend(parse_yaml(&std::fs::read_to_string(&path)?).with_context(|| name.to_string())?);
        }
    }
    Ok(())
}

fn stand_in(kind: &str, partial: Option<Value>) -> Value {
    let mut schema = partial.map_or(json!({"type": "object"}), |served| served.at("schema.openAPIV3Schema").clone());
    loosen(&mut schema);
    if kind == "Machine" {
        // Several managers write these conditions, one of them by server-side apply.
        let conditions = json!({
            "type": "array",
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["type"],
            "items": {
                "type": "object",
                "required": ["type", "status", "reason", "message", "lastTransitionTime"],
                "properties": {"type": {"type": "string"}},
                "x-kubernetes-preserve-unknown-fields": true,
            },
        });
        let status = json!({
            "type": "object",
            "properties": {"conditions": conditions},
            "x-kubernetes-preserve-unknown-fields": true,
        });
        schema = merged(schema, &json!({"properties": {"status": status}}));
    }
    let mut served = json!({"schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}}});
    if ["MachineDeployment", "MachineSet", "MachinePool"].contains(&kind) {
        served["subresources"]["scale"] =
            json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
    }
    served
}

/// A partial type knows nothing of the other fields, and its defaults are ours and not the real CRD's.
fn loosen(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    for key in ["default", "required", "x-kubernetes-list-type", "x-kubernetes-list-map-keys"] {
        fields.remove(key);
    }
    if fields.get("type").is_some_and(|name| name == "object") && !fields.contains_key("additionalProperties") {
        fields.insert("x-kubernetes-preserve-unknown-fields".into(), json!(true));
    }
    for (key, value) in fields {
        match key.as_str() {
            "items" | "additionalProperties" => loosen(value),
            "properties" => value.as_object_mut().into_iter().flatten().for_each(|(_, property)| loosen(property)),
            _ => {}
        }
    }
}
