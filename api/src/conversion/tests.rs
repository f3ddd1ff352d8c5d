//! Round trips of seeded random objects, drawn from the CRDs' own schemas so that no field is left out.

use fastrand::Rng;
use serde_json::{Value, json};

use super::convert;
use crate::control_plane::OpenshiftAssistedControlPlane;
use crate::keys;

const SEEDS: u64 = 300;
const OLDER: &str = "controlplane.cluster.x-k8s.io/v1alpha2";
const NEWER: &str = "controlplane.cluster.x-k8s.io/v1alpha3";

fn random(schema: &Value, rng: &mut Rng) -> Value {
    let texts = ["", "a", "a.example/v1", "True", "False", "Available", "1m30.5s", "-2s", "10s", "é\"\n"];
    match schema["type"].as_str().unwrap() {
        "string" if schema["format"] == "date-time" => json!("2026-01-01T00:00:00Z"),
        "string" => json!(rng.choice(texts)),
        "integer" => json!(rng.i32(0..4)),
        "boolean" => json!(rng.bool()),
        "array" => (0..rng.usize(..3)).map(|_| random(&schema["items"], rng)).collect(),
        _ if schema.get("additionalProperties").is_some() => {
            json!({"key": random(&schema["additionalProperties"], rng)})
        }
        _ => {
            let required = schema["required"].as_array().cloned().unwrap_or_default();
            let fields = schema["properties"].as_object().cloned().unwrap_or_default();
            let present: Vec<_> =
                fields.iter().filter(|(key, _)| required.contains(&json!(key)) || rng.u8(..3) > 0).collect();
            present.into_iter().map(|(key, field)| (key, random(field, rng))).collect()
        }
    }
}

/// The API server would prune a field that the schema lacks.
fn assert_fits(value: &Value, schema: &Value, at: &str) {
    assert!(schema.is_object(), "{at} is not in the schema");
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            assert_fits(
                field,
                schema.get("additionalProperties").unwrap_or(&schema["properties"][key]),
                &format!("{at}.{key}"),
            );
        }),
        Value::Array(items) => items.iter().for_each(|item| assert_fits(item, &schema["items"], at)),
        _ => {}
    }
}

#[test]
fn every_object_survives_a_round_trip_in_either_direction() {
    for definition in crate::definitions().iter().map(|definition| json!(definition)) {
        let versions = definition["spec"]["versions"].as_array().unwrap();
        let api_version = |version: &Value| {
            format!("{}/{}", definition["spec"]["group"].as_str().unwrap(), version["name"].as_str().unwrap())
        };
        for (from, to, seed) in
            (0..SEEDS).flat_map(|seed| [(&versions[0], &versions[1], seed), (&versions[1], &versions[0], seed)])
        {
            let mut object = random(&from["schema"]["openAPIV3Schema"], &mut Rng::with_seed(seed));
            object["metadata"] = if seed % 2 == 0 {
                json!({"name": "a"})
            } else {
                json!({"annotations": {keys::CONVERSION_DATA: "{}"}})
            };
            (object["apiVersion"], object["kind"]) =
                (api_version(from).into(), definition["spec"]["names"]["kind"].clone());
            let converted = convert(object.clone(), &api_version(to)).unwrap();
            for part in ["spec", "status"] {
                assert_fits(&converted[part], &to["schema"]["openAPIV3Schema"]["properties"][part], part);
            }
            if api_version(to) == NEWER {
                serde_json::from_value::<OpenshiftAssistedControlPlane>(converted.clone()).unwrap();
            }
            assert_eq!(convert(converted, &api_version(from)).unwrap(), object, "seed {seed}");
        }
    }
}

fn control_plane(api_version: &str, template: Value) -> Value {
    let spec = json!({"distributionVersion": "4.20.0", "replicas": 3, "machineTemplate": template});
    json!({"apiVersion": api_version, "kind": "OpenshiftAssistedControlPlane", "metadata": {}, "spec": spec})
}

#[test]
fn the_older_fields_land_in_their_newer_places() {
    let reference = json!({"apiVersion": "infra.example/v1beta1", "kind": "T", "name": "t", "namespace": "n"});
    let mut older = control_plane(OLDER, json!({"infrastructureRef": reference, "nodeDrainTimeout": "1m30.5s"}));
    older["status"] =
        json!({"initialized": true, "updatedReplicas": 2, "conditions": [{"type": "Ready", "status": "True"}]});
    let newer = convert(older, NEWER).unwrap();
    let reference = json!({"apiGroup": "infra.example", "kind": "T", "name": "t"});
    assert_eq!(
        newer["spec"]["machineTemplate"],
        json!({"infrastructureRef": reference, "deletion": {"nodeDrainTimeoutSeconds": 90}})
    );
    let condition = json!({"type": "Ready", "status": "True", "reason": "Unknown", "message": "", "lastTransitionTime": "1970-01-01T00:00:00Z"});
    assert_eq!(
        newer["status"],
        json!({"initialization": {"controlPlaneInitialized": true}, "upToDateReplicas": 2, "conditions": [condition]})
    );
}

#[test]
fn an_edit_through_the_older_version_wins_and_keeps_the_newer_fields() {
    let nested = |name, seconds| {
        let reference = json!({"apiGroup": "infra.example", "kind": "T", "name": name});
        json!({"spec": {"infrastructureRef": reference, "deletion": {"nodeDrainTimeoutSeconds": seconds}, "readinessGates": [{"conditionType": "A"}]}})
    };
    let mut newer = control_plane(NEWER, nested("before", 5));
    newer["spec"]["installRetries"] = 2.into();
    let mut older = convert(newer, OLDER).unwrap();
    older["spec"]["replicas"] = 5.into();
    older["spec"]["machineTemplate"]["infrastructureRef"]["name"] = "after".into();
    older["spec"]["machineTemplate"]["nodeDrainTimeout"] = "1m".into();
    let spec = &convert(older, NEWER).unwrap()["spec"];
    assert_eq!(
        (&spec["replicas"], &spec["installRetries"], &spec["machineTemplate"]),
        (&json!(5), &json!(2), &nested("after", 60))
    );
}

#[test]
fn an_older_reader_never_sees_a_status_that_has_since_changed() {
    let mut older = control_plane(OLDER, json!({"infrastructureRef": {}}));
    older["status"] = json!({"ready": true, "failureMessage": "old"});
    let mut newer = convert(older, NEWER).unwrap();
    newer["status"] = json!({"replicas": 1});
    assert_eq!(
        convert(newer, OLDER).unwrap()["status"],
        json!({"replicas": 1, "ready": false, "unavailableReplicas": 3})
    );
}

fn leaves(schema: &Value, at: String) -> Vec<String> {
    match schema.get("items").unwrap_or(schema)["properties"].as_object() {
        Some(fields) => fields.iter().flat_map(|(key, field)| leaves(field, format!("{at}.{key}"))).collect(),
        None => vec![at],
    }
}

/// They share types with the current versions, so a new field appears in them unless `older.rs` lists it.
#[test]
fn the_older_versions_have_exactly_the_fields_that_they_were_released_with() {
    let mut fields = Vec::new();
    for spec in crate::definitions().into_iter().map(|definition| definition.spec) {
        for version in spec.versions.iter().filter(|version| !version.storage) {
            fields.extend(leaves(&json!(version.schema)["openAPIV3Schema"], spec.names.kind.clone()));
        }
    }
    fields.sort();
    assert_eq!(fields, Vec::from_iter(include_str!("older-fields.txt").lines()));
}
