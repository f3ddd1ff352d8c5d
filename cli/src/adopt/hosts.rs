//! Takes a running host to Metal3's state `provisioned`, without Metal3 doing anything to it.
//!
//! An `available` host that gets an image is wiped. One that is `externally provisioned` only notes the image, and is
//! `provisioned` once that flag is cleared.

use openshift_agent_api::foreign::metal3::{self, ConsumerRef};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use serde_json::Value;
use serde_json::json;

use super::layout::{self, Layout, Member};
use super::stored::{HOST, is_stored};
use crate::field::Field;
use crate::hub::change::Edit;
use crate::hub::manifest::Manifest;

const EXTERNAL: &str = "spec.externallyProvisioned";

type Fields = Vec<(Field, Option<Value>)>;

pub enum Progress {
    Edit(Edit),
    /// What Metal3 has yet to do.
    Waiting(String),
    Done,
}

pub fn annotation(key: &str) -> Field {
    Field::from("metadata.annotations").child(key)
}

pub fn label(key: &str) -> Field {
    Field::from("metadata.labels").child(key)
}

/// It leads nowhere. It is a disk image, because Ironic would insert a live ISO again.
fn placeholder() -> Value {
    json!({"url": "https://example.invalid/adopted.qcow2", "checksum": "0".repeat(64), "checksumType": "sha256", "format": "qcow2"})
}

fn claim(layout: &Layout, member: &Member, host: &Manifest, api_version: &str) -> Fields {
    let namespace = layout.spec.namespace().to_owned();
    let consumer = ConsumerRef {
        api_version: api_version.to_owned(),
        kind: metal3::MACHINE_KIND.to_owned(),
        name: member.name.clone(),
        namespace,
    };
    let mut fields =
        vec![(label(keys::CLUSTER_NAME), Some(json!(layout.cluster.name()))), (annotation(keys::RESERVED_FOR), None)];
    if host.text("spec.consumerRef.name") != member.name {
        fields.push(("spec.consumerRef".into(), Some(json!(consumer))));
    }
    fields.extend(
        layout::missing_pool_label(layout, member, host)
            .map(|pool| (label(crate::site::manifests::POOL_LABEL), Some(json!(pool)))),
    );
    fields
}

/// Nothing that is left on the host may power it off, or keep Metal3 from changing its state.
fn keep_running(host: &Manifest) -> Fields {
    let keys = host.at("metadata.annotations").as_object().into_iter().flat_map(|all| all.keys());
    let obstacles = keys.filter(|key| key.starts_with(metal3::REBOOT) || *key == metal3::DETACHED);
    let settings = [
        ("spec.online", json!(true)),
        ("spec.automatedCleaningMode", json!(metal3::CLEANING_DISABLED)),
        (EXTERNAL, json!(true)),
    ];
    obstacles
        .map(|key| (annotation(key), None))
        .chain(settings.map(|(field, value)| (field.into(), Some(value))))
        .collect()
}

/// `api_version` is that of Metal3Machines.
pub fn progress(layout: &Layout, member: &Member, api_version: &str) -> Progress {
    let Some(host) = layout.objects.get(HOST, &member.host) else { return Progress::Done };
    let (state, is_external) = (host.text("status.provisioning.state"), *host.at(EXTERNAL) == true);
    let mut fields = claim(layout, member, host, api_version);
    match state {
        _ if !is_stored(host) => {
            fields.extend(keep_running(host));
            return Progress::Edit(Edit::Create(Edit::Set(host.clone(), fields).result()));
        }
        "available" | "ready" => fields.extend(keep_running(host)),
        "externally provisioned" if is_external && host.at("spec.image").is_null() => {
            fields.extend(keep_running(host));
            fields.push(("spec.image".into(), Some(placeholder())));
        }
        // The edit fails if the image has gone meanwhile.
        "externally provisioned" if is_external => {
            fields.extend(keep_running(host).into_iter().filter(|(field, _)| *field != EXTERNAL.into()));
            fields.extend([("spec.image".into(), Some(host.at("spec.image").clone())), (EXTERNAL.into(), None)])
        }
        _ => {}
    }
    match (Edit::changing(host, fields), host.text("status.errorMessage")) {
        (Some(edit), _) => Progress::Edit(edit),
        (None, _) if state == "provisioned" => Progress::Done,
        (None, "") => Progress::Waiting(format!("Metal3 to take up {}", host.title())),
        (None, error) => Progress::Waiting(format!("Metal3 to take up {}, which reports: {error}", host.title())),
    }
}
