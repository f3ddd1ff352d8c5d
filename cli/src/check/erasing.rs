//! Which sites will wait for consent or for a disk, and what a deletion would erase.

use std::collections::HashMap;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::disks::{self, Uncertain};
use openshift_agent_api::erase::{Consent, OtherDisks};
use openshift_agent_api::foreign::metal3::{BareMetalHost, Metal3MachineTemplate};
use openshift_agent_api::{config, control_plane, keys};
use serde::Deserialize;
use serde_json::Value;

use super::document::Document;
use super::findings::{Findings, Severity};
use super::hosts::Demand;
use super::inventory::InputObjects;
use crate::field::{Field, at};
use crate::hub::kinds::METAL3_TEMPLATE;

/// Each annotation, and the kinds on which it is read.
const PLACES: [(&str, &[&str]); 3] = [
    (keys::ERASE_UNTIL, &["Cluster"]),
    (keys::OTHER_DISKS, &["Cluster", "BareMetalHost"]),
    (keys::INSTALL_DISK, &[config::KIND, config::TEMPLATE_KIND, control_plane::KIND]),
];
const KINDS: [&str; 8] = [
    "Cluster",
    "BareMetalHost",
    "MachineDeployment",
    "Metal3Cluster",
    METAL3_TEMPLATE,
    config::KIND,
    config::TEMPLATE_KIND,
    control_plane::KIND,
];

fn field(key: &str) -> Field {
    Field::from("metadata.annotations").child(key)
}

fn annotation<'a>(document: &'a Document, key: &str) -> Option<&'a str> {
    at(&document.value, "metadata.annotations")?.get(key)?.as_str()
}

pub fn check(inventory: &InputObjects, demands: &[Demand], now: Timestamp, findings: &mut Findings) {
    for document in KINDS.into_iter().flat_map(|kind| inventory.distinct(kind)) {
        for (key, kinds) in PLACES.into_iter().filter(|(key, _)| annotation(document, key).is_some()) {
            if !kinds.contains(&document.kind.as_str()) {
                findings.error(
                    document,
                    field(key),
                    "has no effect on this kind",
                    &format!("Move it to the {}", kinds.join(" or ")),
                );
            }
        }
        check_spelling(document, findings);
        if let Some(Err(cause)) = annotation(document, keys::OTHER_DISKS).map(OtherDisks::parse) {
            findings.error(document, field(keys::OTHER_DISKS), &cause, "Write erase or keep");
        }
    }
    let is_ours = |cluster: &Document| ["", control_plane::KIND].contains(&cluster.text("spec.controlPlaneRef.kind"));
    inventory.distinct("Cluster").filter(|it| is_ours(it)).for_each(|cluster| check_consent(cluster, now, findings));
    check_templates(inventory, demands, findings);
}

/// A host's misspelt `keep` would leave the Cluster's `erase` in force.
fn check_spelling(document: &Document, findings: &mut Findings) {
    let annotations = at(&document.value, "metadata.annotations").and_then(Value::as_object);
    for typed in annotations.into_iter().flat_map(|annotations| annotations.keys()) {
        let (prefix, name) = typed.rsplit_once('/').unwrap_or(("", typed));
        let is_meant = |key: &&str| {
            let (own_prefix, own_name) = key.rsplit_once('/').unwrap_or_default();
            let is_close = |typed: &str, own: &str| {
                typed.chars().count().abs_diff(own.len()) <= 2 && strsim::osa_distance(&typed.to_lowercase(), own) <= 2
            };
            is_close(name, own_name) && (prefix.is_empty() || is_close(prefix, own_prefix))
        };
        if let Some(meant) = PLACES.map(|(key, _)| key).into_iter().find(is_meant).filter(|meant| meant != typed) {
            findings.error(document, field(typed), "has no effect", &format!("Did you mean {meant}?"));
        }
    }
}

fn check_consent(cluster: &Document, now: Timestamp, findings: &mut Findings) {
    let consent = Consent::parse(annotation(cluster, keys::ERASE_UNTIL), now);
    let Some(lack) = consent.lack() else { return };
    let namespace = if cluster.namespace.is_empty() { String::new() } else { format!(" -n {}", cluster.namespace) };
    let fix = format!(
        "To install, run: clusterctl-openshift allow-erase {}{namespace}. For Git, add --dry-run",
        cluster.name
    );
    match consent {
        Consent::Invalid(cause) => findings.error(cluster, field(keys::ERASE_UNTIL), &cause, &fix),
        _ => {
            let problem = format!("{lack}, so a first install will wait, and boot no host");
            findings.add(Severity::Note, cluster, &field(keys::ERASE_UNTIL), &problem, &fix);
        }
    }
}

fn check_templates(inventory: &InputObjects, demands: &[Demand], findings: &mut Findings) {
    let mut selectors = HashMap::<_, Vec<_>>::new();
    for document in demands.iter().filter_map(|demand| demand.template).filter(|it| it.kind == METAL3_TEMPLATE) {
        // What does not decode is reported with the hosts.
        let Ok(template) = Metal3MachineTemplate::deserialize(&document.value) else { continue };
        let spec = template.spec.template.spec;
        if spec.asks_for_cleaning() {
            let problem = "makes Metal3 erase every disk of a host, data disks included, when the host is provisioned \
                           and when its Machine or Cluster is deleted";
            findings.warning(
                document,
                "spec.template.spec.automatedCleaningMode",
                problem,
                "Set it to disabled, unless you want that",
            );
        }
        // An image with neither a format nor a checksum is more likely a live ISO whose format is misspelt.
        let has = |field: &&str| !document.text(&format!("spec.template.spec.image.{field}")).is_empty();
        if ["format", "diskFormat", "checksum"].iter().any(has) && !spec.boots_live_iso() {
            selectors.entry(&document.namespace).or_default().push(spec.host_selector);
        }
    }
    for document in inventory.distinct("BareMetalHost") {
        let Some(selectors) = selectors.get(&document.namespace) else { continue };
        let Ok(host) = BareMetalHost::deserialize(&document.value) else { continue };
        let is_uninspected = annotation(document, "inspect.metal3.io") == Some("disabled")
            || document.text("spec.inspectionMode") == "disabled";
        let is_uncertain = matches!(disks::for_disk_image(&host), Err(Uncertain::SeveralDisks(_)));
        if is_uninspected && is_uncertain && selectors.iter().any(|selector| host.matches(selector)) {
            let problem = "names no disk and the host is not inspected, so it will wait before it gets a disk image";
            findings.warning(
                document,
                "spec.rootDeviceHints",
                problem,
                "Give the wwn, serialNumber, hctl or deviceName of its disk",
            );
        }
    }
}
