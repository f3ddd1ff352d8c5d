//! Writes edited mirrors to a running cluster, whose machine-config operator may reboot every node for them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kube::api::DynamicObject;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_release::mirrors::{Mirrors, Registry};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;
use serde_json::{Value, json};

use super::FIELD;
use super::manifests::{self, RegistrySources};
use crate::context::Context;
use crate::observed::mirror_objects::{CERTIFICATES, IMAGE_CONFIG};
use crate::observed::workload::WorkloadSnapshot;
use crate::plan::changes::{is_of_mirrors, repair, start};
use crate::plan::effects::Effects;
use crate::plan::step::{Step, WorkloadChange};

fn pending(cause: &str) -> Wait {
    Wait::new(Reason::MirrorsPending, format!("the cluster does not have the edited mirrors yet: {cause}"))
}

/// With a node down the pool `master` could never finish, and no health check is believed until it has.
fn check_control_plane(cx: Context, snapshot: &WorkloadSnapshot, is_changing_members: bool) -> Result<(), Wait> {
    if cx.is_single_node() {
        return Ok(());
    }
    let joined = cx.seen.live_machines().filter(|objects| objects.machine.has_joined()).count();
    if joined < 3 || is_changing_members || cx.seen.machines.iter().any(|objects| objects.machine.is_deleting()) {
        return Err(pending("waiting until the control plane has three nodes, and none is leaving"));
    }
    match snapshot.nodes.iter().find(|node| node.ready_since.is_none()) {
        Some(node) => Err(pending(&format!("waiting until Node {} is ready, or has been replaced", node.name))),
        None => Ok(()),
    }
}

/// Succeeds once the cluster has them, with the sources that it never contacts although they have mirrors.
pub fn send(
    cx: Context,
    mirrors: &Mirrors,
    is_changing_members: bool,
    out: &mut Effects,
) -> Result<BTreeSet<String>, Wait> {
    let snapshot = cx.seen.snapshot().filter(|snapshot| !snapshot.mirror_objects.is_empty());
    let snapshot = snapshot.ok_or_else(|| pending("waiting for its API to answer"))?;
    check_control_plane(cx, snapshot, is_changing_members)?;
    let is_blocked = |registry: &Registry| registry.blocked && !registry.mirrors.is_empty();
    let blocked = manifests::blocked_sources(mirrors, &snapshot.other_mirrors, is_blocked);
    let (mut changes, mut foreign_trust) = (Vec::new(), None);
    for (object, stored) in &snapshot.mirror_objects {
        let write = match stored {
            Some(stored) if **object == IMAGE_CONFIG => {
                foreign_trust = other_trust(stored).filter(|_| mirrors.certificates.is_some());
                Write::edit(stored, |config| update_image_config(config, mirrors))
            }
            stored => replace(stored.as_ref(), manifests::object(object, mirrors, &blocked)),
        };
        changes.extend(write.map(|write| WorkloadChange::Object(object.resource(), write)));
    }
    if !changes.is_empty() {
        // The release that the cluster cannot pull may be on the new mirror, and its upgrade has been admitted.
        let is_for_release = cx.record.requested_upgrade.is_some() && snapshot.version.refusal().is_some();
        let has_failed = cx.record.started_change.as_ref().is_some_and(|started| is_of_mirrors(&started.name))
            && crate::plan::pools::status::condition(snapshot).reason == Reason::PoolDegraded;
        let (what, change) = ("the edit of the mirrors", super::pending_change(cx));
        match change {
            Some(_) if is_for_release => repair(cx, what, None, out)?,
            Some(_) if has_failed => repair(cx, what, change, out)?,
            _ => start(cx, what, change, out)?,
        }
        out.steps.extend(changes.into_iter().map(Step::Workload));
        return Err(pending("writing them"));
    }
    let Some(name) = foreign_trust else { return Ok(blocked) };
    let message = format!(
        "the cluster's Image cluster trusts ConfigMap {name}, not {CERTIFICATES}. Put the CA there and take it out of {FIELD}"
    );
    Err(Wait::new(Reason::InvalidSpec, message))
}

fn replace(stored: Option<&Arc<DynamicObject>>, wanted: Option<Value>) -> Option<Write<DynamicObject>> {
    match (stored, wanted.and_then(|object| serde_json::from_value::<DynamicObject>(object).ok())) {
        (None, wanted) => wanted.map(Write::Create),
        (Some(stored), None) => Write::delete(stored),
        (Some(stored), Some(wanted)) => Write::edit(stored, |object| {
            let fields = wanted.data.as_object().cloned().unwrap_or_default();
            object.data.as_object_mut().into_iter().for_each(|own| own.extend(fields.clone()));
        }),
    }
}

fn other_trust(config: &DynamicObject) -> Option<&str> {
    config.data.pointer("/spec/additionalTrustedCA/name")?.as_str().filter(|name| !["", CERTIFICATES].contains(name))
}

/// Swaps the entries that we made for the new ones, and leaves all others.
fn update_image_config(config: &mut DynamicObject, mirrors: &Mirrors) {
    let earlier = config.annotation(keys::REGISTRY_SOURCES).and_then(|json| serde_json::from_str(json).ok());
    let (RegistrySources(earlier), mut wanted) = (earlier.unwrap_or_default(), manifests::sources(mirrors));
    let mut spec: BTreeMap<String, Value> = object_at(&config.data, "/spec");
    let mut lists: BTreeMap<String, Value> = object_at(&config.data, "/spec/registrySources");
    // OpenShift refuses to have both, and what is not allowed is blocked already.
    wanted.0.retain(|key, _| key != "blockedRegistries" || !lists.contains_key("allowedRegistries"));
    for key in earlier.keys().chain(wanted.0.keys()) {
        let (was_ours, ours) =
            (earlier.get(key).cloned().unwrap_or_default(), wanted.0.get(key).cloned().unwrap_or_default());
        let mut list: Vec<String> =
            lists.remove(key).and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default();
        list.retain(|entry| !was_ours.contains(entry) && !ours.contains(entry));
        list.extend(ours);
        lists.extend((!list.is_empty()).then(|| (key.clone(), json!(list))));
    }
    if spec.contains_key("registrySources") || !lists.is_empty() {
        spec.insert("registrySources".to_owned(), json!(lists));
    }
    if other_trust(config).is_none() {
        spec.remove("additionalTrustedCA");
        spec.extend(
            mirrors.certificates.as_ref().map(|_| ("additionalTrustedCA".to_owned(), json!({"name": CERTIFICATES}))),
        );
    }
    config.data.as_object_mut().and_then(|fields| fields.insert("spec".to_owned(), json!(spec)));
    annotate(&mut config.metadata, keys::REGISTRY_SOURCES, Some(&json!(wanted).to_string()));
}

fn object_at(object: &Value, pointer: &str) -> BTreeMap<String, Value> {
    object.pointer(pointer).and_then(Value::as_object).cloned().into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_swaps_our_entries_in_the_image_config_and_keeps_the_administrators() {
        let ours = json!({"insecureRegistries": ["old.example"], "blockedRegistries": ["bad.example"]}).to_string();
        let lists =
            json!({"insecureRegistries": ["theirs.example", "old.example"], "blockedRegistries": ["bad.example"]});
        let spec = json!({"registrySources": lists, "additionalTrustedCA": {"name": "theirs"}});
        let mut config =
            serde_json::from_value(json!({"metadata": {"annotations": {keys::REGISTRY_SOURCES: ours}}, "spec": spec}))
                .unwrap();
        let mirrors = Mirrors::parse("[[registry]]\nlocation = 'new.example'\ninsecure = true", None).unwrap();
        update_image_config(&mut config, &mirrors);
        let lists = json!({"insecureRegistries": ["theirs.example", "new.example"]});
        assert_eq!(config.data["spec"], json!({"registrySources": lists, "additionalTrustedCA": {"name": "theirs"}}));
        assert_eq!(Write::edit(&Arc::new(config), |config| update_image_config(config, &mirrors)), None);
    }
}
