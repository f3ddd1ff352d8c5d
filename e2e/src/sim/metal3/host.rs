//! The baremetal-operator. It judges by what the hardware runs, so a restored BareMetalHost is not booted again.

use std::time::Instant;

use serde_json::{Value, json};

use crate::{
    json::Json,
    sim::{
        CLUSTER_LABEL, State, View,
        hosts::{Hardware, Host, Medium},
        plan::Plan,
    },
};

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    for object in view.all("BareMetalHost") {
        if object.annotation("baremetalhost.metal3.io/paused").is_some() {
            continue;
        }
        let host = state.hosts.entry(object.name().into()).or_insert_with(|| {
            let mut hardware = Hardware::new(object.name());
            if let Some(mac) = object.at("spec.bootMACAddress").as_str() {
                hardware.macs = vec![mac.to_lowercase()];
            }
            Host::new(hardware)
        });
        let phase = advance(view, object, host, plan);
        let status = json!({
            "provisioning": {"state": phase, "ID": host.hardware.id()},
            "operationalStatus": "OK",
            "errorCount": 0,
            "errorMessage": "",
            "poweredOn": host.image().is_some(),
        });
        plan.status(object, status);
        if !object.has("status.hardware") && object.annotation("inspect.metal3.io") != Some("disabled") {
            plan.status(object, json!({"hardware": host.hardware.inspection()}));
        }
    }
}

fn advance(view: &View, object: &Value, host: &mut Host, plan: &mut Plan) -> &'static str {
    let wanted = object.at("spec.image.url").as_str();
    // A server may run a system that this object knows nothing of.
    let state = object.text("status.provisioning.state");
    if host.image().is_some() && (state == "available" || (state.is_empty() && wanted.is_none())) {
        let is_inspected = state.is_empty() && object.annotation("inspect.metal3.io") != Some("disabled");
        if wanted.is_none() && !is_inspected && object.flag("spec.online") {
            return "available";
        }
        host.power_off();
        plan.again();
    }
    if host.image() == wanted {
        host.changing_since = None;
        return if wanted.is_some() { "provisioned" } else { "available" };
    }
    let done = plan.waited(*host.changing_since.get_or_insert_with(Instant::now), 1);
    if host.image().is_some() {
        if done {
            host.power_off();
            plan.again();
        }
        return "deprovisioning";
    }
    if done && let Some(medium) = medium(view, object) {
        host.metal3_uid = object.uid().into();
        host.boot(object.label(CLUSTER_LABEL).unwrap_or_default(), wanted.unwrap_or_default(), medium);
        plan.again();
    }
    "provisioning"
}

/// A live ISO gets no config drive, and so no user data.
fn medium(view: &View, object: &Value) -> Option<Medium> {
    if object.text("spec.image.format") == "live-iso" {
        return Some(Medium::LiveIso(object.text("spec.image.url").into()));
    }
    let secret = view.get("Secret", object.text("spec.userData.name"))?;
    secret.secret("userData").or_else(|| secret.secret("value")).map(Medium::UserData)
}
