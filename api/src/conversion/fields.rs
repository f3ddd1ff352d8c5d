//! The fields that differ between the versions. "Up" is towards the stored version.

use serde_json::{Map, Value, json};

use super::older::{NEWER_CLUSTER_CONFIG, NEWER_CONFIG_SPEC};
use super::{get, set};

const TEMPLATE: [&str; 2] = ["spec", "machineTemplate"];
const TIMEOUTS: [&str; 3] = ["nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout"];
const SHARED_SPEC: [&str; 5] =
    ["config", "distributionVersion", "machineTemplate", "openshiftAssistedConfigSpec", "replicas"];
const SHARED_STATUS: [&str; 5] = ["distributionVersion", "readyReplicas", "replicas", "selector", "version"];

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// The listed fields of an object, with further ones. Those that are missing or empty text are left out.
fn assemble<const N: usize>(from: &Value, kept: &[&str], added: [(&str, Option<Value>); N]) -> Value {
    let kept = kept.iter().map(|key| (*key, from.get(key).cloned()));
    kept.chain(added).filter_map(|(key, value)| Some((key, value.filter(|value| value != "")?))).collect()
}

fn rewrite(object: &mut Value, path: &[&str], rewritten: impl FnOnce(&Value) -> Value) {
    let value = get(object, path).map(rewritten);
    set(object, path, value);
}

fn remove_all(object: &mut Value, at: &[&str], paths: &[&[&str]]) {
    paths.iter().for_each(|path| drop(set(object, &[at, path].concat(), None)));
}

fn each_condition(status: &Value, key: &str, rewritten: impl Fn(&Value) -> Value) -> Option<Value> {
    Some(status.get(key)?.as_array()?.iter().map(rewritten).collect())
}

pub fn template_down(object: &mut Value) {
    remove_all(object, &["spec", "template", "spec"], &NEWER_CONFIG_SPEC);
}

pub fn config_down(object: &mut Value) {
    remove_all(object, &["spec"], &NEWER_CONFIG_SPEC);
    rewrite(object, &["status"], |status| {
        let ready = get(status, &["initialization", "dataSecretCreated"]).cloned();
        let conditions = status.get("v1beta1Conditions").cloned();
        assemble(status, &["dataSecretName", "observedGeneration"], [("ready", ready), ("conditions", conditions)])
    });
}

pub fn config_up(object: &mut Value) {
    rewrite(object, &["status"], |status| {
        let is_ready = status.get("ready") == Some(&json!(true)) || !text(status, "dataSecretName").is_empty();
        let initialization = is_ready.then(|| json!({"dataSecretCreated": true}));
        let added = [("initialization", initialization), ("v1beta1Conditions", status.get("conditions").cloned())];
        assemble(status, &["dataSecretName", "observedGeneration"], added)
    });
}

pub fn control_plane_down(object: &mut Value) {
    let wanted = get(object, &["spec", "replicas"]).and_then(Value::as_i64);
    rewrite(object, &["spec"], |spec| assemble(spec, &SHARED_SPEC, []));
    remove_all(object, &["spec", "config"], &NEWER_CLUSTER_CONFIG);
    remove_all(object, &["spec", "openshiftAssistedConfigSpec"], &NEWER_CONFIG_SPEC);
    rewrite(object, &TEMPLATE, |template| {
        let effective = |key| get(template, &["spec", key]).or(template.get(key));
        let reference = effective("infrastructureRef").map(|reference| {
            let api_version = format!("{}/v1beta1", text(reference, "apiGroup"));
            assemble(reference, &["kind", "name"], [("apiVersion", Some(api_version.into()))])
        });
        let [drain, detach, delete] = TIMEOUTS.map(|key| {
            let seconds = effective("deletion").and_then(|deletion| deletion.get(format!("{key}Seconds")));
            (key, seconds.map(|seconds| format!("{seconds}s").into()))
        });
        assemble(template, &["metadata"], [("infrastructureRef", reference), drain, detach, delete])
    });
    rewrite(object, &["status"], |status| {
        let all = status.get("conditions").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let is_available = all.iter().any(|it| (text(it, "type"), text(it, "status")) == ("Available", "True"));
        let available = status.get("availableReplicas").and_then(Value::as_i64).unwrap_or_default();
        let old_style = |condition: &Value| {
            let severity = (text(condition, "status") == "False").then(|| "Info".into());
            assemble(
                condition,
                &["type", "status", "lastTransitionTime", "reason", "message"],
                [("severity", severity)],
            )
        };
        let added = [
            ("initialized", get(status, &["initialization", "controlPlaneInitialized"]).cloned()),
            ("ready", Some(is_available.into())),
            ("updatedReplicas", status.get("upToDateReplicas").cloned()),
            ("unavailableReplicas", wanted.map(|wanted| wanted.saturating_sub(available).max(0).into())),
            ("conditions", each_condition(status, "conditions", old_style)),
        ];
        assemble(status, &SHARED_STATUS, added)
    });
}

pub fn control_plane_up(object: &mut Value) {
    rewrite(object, &TEMPLATE, |template| {
        let reference = template.get("infrastructureRef").map(|reference| {
            let group = text(reference, "apiVersion").rsplit_once('/').map_or("", |(group, _)| group);
            json!({"apiGroup": group, "kind": text(reference, "kind"), "name": text(reference, "name")})
        });
        let seconds = |key: &str| {
            let duration: kube::core::Duration = Some(text(template, key)).filter(|it| !it.is_empty())?.parse().ok()?;
            let seconds = i32::try_from(std::time::Duration::from(duration).as_secs()).unwrap_or(i32::MAX);
            (!duration.is_negative()).then(|| (format!("{key}Seconds"), seconds.into()))
        };
        let deletion: Map<_, _> = TIMEOUTS.into_iter().filter_map(seconds).collect();
        let deletion = (!deletion.is_empty()).then(|| deletion.into());
        assemble(template, &["metadata"], [("infrastructureRef", reference), ("deletion", deletion)])
    });
    rewrite(object, &["status"], |status| {
        let is_initialized = status.get("initialized") == Some(&json!(true));
        let new_style = |condition: &Value| {
            let reason = Some(text(condition, "reason")).filter(|reason| !reason.is_empty()).unwrap_or("Unknown");
            let mut new =
                assemble(condition, &["type", "status", "lastTransitionTime"], [("reason", Some(reason.into()))]);
            set(&mut new, &["message"], Some(text(condition, "message").into()));
            // The newer version requires a time, and a conversion must give the same result each time.
            if new.get("lastTransitionTime").is_none() {
                set(&mut new, &["lastTransitionTime"], Some("1970-01-01T00:00:00Z".into()));
            }
            new
        };
        let added = [
            ("initialization", is_initialized.then(|| json!({"controlPlaneInitialized": true}))),
            ("upToDateReplicas", status.get("updatedReplicas").cloned()),
            ("conditions", each_condition(status, "conditions", new_style)),
        ];
        assemble(status, &SHARED_STATUS, added)
    });
}

/// The older version has only the flat `machineTemplate`. An edit made there must not be hidden by the nested form
/// that came back from the annotation. `plain` is the object as converted without that annotation.
pub fn carry_edits_to_nested_template(object: &mut Value, plain: &Value) {
    for key in ["infrastructureRef", "deletion"] {
        let (flat, nested) = (["spec", "machineTemplate", key], ["spec", "machineTemplate", "spec", key]);
        let edited = get(plain, &flat);
        if get(object, &nested).is_some_and(|restored| restored != edited.unwrap_or(&json!({}))) {
            set(object, &nested, edited.cloned());
            set(object, &flat, None);
        }
    }
}
