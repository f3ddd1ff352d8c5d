//! The cluster-version operator.

use std::time::Instant;

use serde_json::{Value, json};

use super::Workload;
use crate::{
    json::{Json, timestamp},
    registry::{Registry, Release},
    sim::{
        installer::ClusterRow,
        knobs::ClusterKnobs,
        plan::{Conditions, Plan},
    },
};

pub fn installing(row: &ClusterRow) -> Value {
    let mut object = json!({
        "apiVersion": "config.openshift.io/v1",
        "kind": "ClusterVersion",
        "metadata": {"name": "version", "resourceVersion": "1", "generation": 1},
        "spec": {"clusterID": row.openshift_id},
        "status": {"availableUpdates": null, "observedGeneration": 1, "versionHash": "lab"},
    });
    set(&mut object, "Available", false, "", "");
    set(&mut object, "Failing", false, "", "");
    accept(&mut object, row.release.version, &row.image);
    object
}

fn set(object: &mut Value, name: &str, status: bool, reason: &str, message: &str) {
    let mut conditions = Conditions::of(object);
    conditions.set(name, status, reason, message);
    object["status"]["conditions"] = conditions.into_json();
}

fn accept(object: &mut Value, version: &str, image: &str) {
    let mut history = object.items("status.history").to_vec();
    if let Some(overtaken) = history.first_mut().filter(|entry| !entry.has("completionTime")) {
        overtaken["completionTime"] = json!(timestamp());
    }
    let entry = json!({
        "state": "Partial",
        "version": version,
        "image": image,
        "startedTime": timestamp(),
        "completionTime": null,
        "verified": !history.is_empty(),
    });
    history.insert(0, entry);
    object["status"]["history"] = history.into();
    object["status"]["desired"] = json!({"version": version, "image": image});
    report_loaded(object);
    set(
        object,
        "Progressing",
        true,
        "",
        &format!("Working towards {version}: 106 of 892 done (11% complete), waiting on etcd"),
    );
}

fn report_loaded(object: &mut Value) {
    let (version, image) = (object.text("status.desired.version"), object.text("status.desired.image"));
    let message = format!("Payload loaded version={version:?} image={image:?}");
    set(object, "ReleaseAccepted", true, "PayloadLoaded", &message);
}

pub fn complete(object: &mut Value) {
    let version = object.text("status.desired.version").to_owned();
    object["status"]["history"][0]["state"] = json!("Completed");
    object["status"]["history"][0]["completionTime"] = json!(timestamp());
    set(object, "Available", true, "", &format!("Done applying {version}"));
    set(object, "Progressing", false, "", &format!("Cluster version is {version}"));
}

pub fn upgrade(workload: &mut Workload, registry: &Registry, knobs: &ClusterKnobs, plan: &mut Plan) {
    let maps = workload.collection("/api/v1/namespaces/openshift-config-managed/configmaps");
    let maps = maps.filter(|map| map.label("release.openshift.io/verification-signatures").is_some());
    let digest = workload
        .cluster_version
        .text("spec.desiredUpdate.image")
        .rsplit('@')
        .next()
        .unwrap_or_default()
        .replace(':', "-");
    let is_signed = maps.flat_map(|map| map.entries("binaryData")).any(|(key, _)| key.starts_with(&digest))
        || !knobs.no_signature_store;
    let sets = workload.collection("/apis/config.openshift.io/v1/imagedigestmirrorsets");
    let repository = workload.cluster_version.text("spec.desiredUpdate.image").split('@').next().unwrap_or_default();
    let rules = sets.flat_map(|set| set.items("spec.imageDigestMirrors")).filter(|rule| rule["source"] == repository);
    let mirrors: Vec<_> = rules.flat_map(|rule| rule.texts("mirrors")).collect();
    let is_reachable = knobs.only_registry.as_ref().is_none_or(|only| mirrors.iter().any(|it| it.starts_with(only)));
    let object = &mut workload.cluster_version;
    if !object.is("Available") {
        return;
    }
    let request = object.at("spec.desiredUpdate").clone();
    let image = request.text("image");
    if image.is_empty() || image == object.text("status.desired.image") {
        report_loaded(object);
    } else {
        match judge(&request, object.text("status.desired.version"), (is_reachable, is_signed), registry, knobs) {
            Ok(release) => {
                accept(object, release.version, image);
                workload.upgrading_since = None;
            }
            Err((reason, what, cause)) => {
                let message = format!("{what} version={:?} image={image:?}: {cause}", request.text("version"));
                set(object, "ReleaseAccepted", false, reason, &message);
            }
        }
    }
    if object.is("Progressing") && object["status"]["history"][0]["state"] == "Partial" {
        workload.upgrading_since.get_or_insert_with(Instant::now);
    }
    let is_failing = knobs.fail_upgrade && workload.upgrading_since.is_some();
    if is_failing || object.reason("Failing") == "ClusterOperatorDegraded" {
        set(
            object,
            "Failing",
            is_failing,
            "ClusterOperatorDegraded",
            if is_failing { "Cluster operator etcd is degraded" } else { "" },
        );
    }
    if !knobs.hold_upgrade && !is_failing && workload.upgrading_since.take_if(|since| plan.waited(*since, 5)).is_some()
    {
        complete(object);
        if let Some(release) = registry.release(object.text("status.desired.image")) {
            workload.kubernetes = release.kubernetes;
        }
        for node in workload.nodes.values_mut() {
            node["status"]["nodeInfo"]["kubeletVersion"] = json!(format!("v{}", workload.kubernetes));
        }
        plan.again();
    }
}

/// A refusal is a reason, the start of the message, and the cause.
fn judge<'a>(
    request: &Value,
    current: &str,
    (is_reachable, is_signed): (bool, bool),
    registry: &'a Registry,
    knobs: &'a ClusterKnobs,
) -> Result<&'a Release, (&'static str, &'static str, &'a str)> {
    let retrieval = |cause| ("RetrievePayload", "Retrieving payload failed", cause);
    let precondition = |cause| Err(("PreconditionChecks", "Preconditions failed for payload loaded", cause));
    let release = registry
        .release(request.text("image"))
        .filter(|_| is_reachable)
        .ok_or(retrieval("Unable to download and prepare the update"))?;
    let numbers = |version: &str| version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u32>>();
    let (from, to) = (numbers(current), numbers(release.version));
    if !["", release.version].contains(&request.text("version")) {
        Err(("VerifyPayloadVersion", "Verifying payload failed", "release image version does not match"))
    } else if request.flag("force") {
        Ok(release)
    } else if !request.text("image").contains('@') {
        Err(retrieval(
            "The update cannot be verified: release images that are not accessed via digest cannot be verified",
        ))
    } else if !is_signed {
        Err(retrieval("The update cannot be verified: unable to locate a valid signature"))
    } else if to < from {
        precondition(r#"Precondition "ClusterVersionRollback" failed because of "LowDesiredVersion""#)
    } else if from[1] >= 19 && to[1] > from[1] + 1 {
        precondition(r#"Precondition "ClusterVersionGiantHop" failed because of "MultipleMinorVersionsUpdate""#)
    } else {
        knobs.refuse_upgrade.as_deref().map_or(Ok(release), precondition)
    }
}
