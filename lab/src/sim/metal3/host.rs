//! The baremetal-operator. It judges by what the hardware runs, so a restored BareMetalHost is not booted again.

use std::time::Instant;

use serde_json::{Value, json};

use crate::{
    json::Json,
    sim::{
        CLUSTER_LABEL, State, View,
        hosts::{Disk, Hardware, Host, Medium},
        plan::Plan,
    },
};

const REBOOT: &str = "reboot.metal3.io";

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    for object in view.all("BareMetalHost") {
        if object.annotation("baremetalhost.metal3.io/paused").is_some() {
            continue;
        }
        // Ironic forgets such a host, so nothing provisions, deprovisions or powers it.
        if object.annotation("baremetalhost.metal3.io/detached").is_some() && object.has("status.provisioning") {
            plan.status(object, json!({"operationalStatus": "detached"}));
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
        let mut status = json!({
            "provisioning": {"state": phase, "ID": host.hardware.id()},
            "operationalStatus": "OK",
            "errorCount": 0,
            "errorMessage": "",
            "poweredOn": host.image().is_some(),
        });
        // A host is available only once it has been inspected.
        if !object.has("status.hardware.storage") && object.annotation("inspect.metal3.io") != Some("disabled") {
            status["hardware"] = host.hardware.inspection();
        }
        plan.status(object, status);
    }
}

/// A host that is not provisioned obeys only a forced reboot annotation.
fn is_kept_off(object: &Value) -> bool {
    let is_forced = |value: &Value| {
        serde_json::from_str::<Value>(value.as_str().unwrap_or_default()).is_ok_and(|it| it.flag("force"))
    };
    !object.flag("spec.online")
        || object.entries("metadata.annotations").any(|(key, value)| key.starts_with(REBOOT) && is_forced(value))
}

/// Both provisioning and deprovisioning do this.
fn clean(object: &Value, host: &mut Host, plan: &mut Plan) {
    if object.text("spec.automatedCleaningMode") != "disabled" {
        host.hardware.disks.iter_mut().for_each(Disk::erase);
    }
    let reboots = object.entries("metadata.annotations").filter(|(key, _)| key.starts_with(REBOOT));
    let reboots: Vec<_> = reboots.map(|(key, _)| (key, Value::Null)).collect();
    if !reboots.is_empty() {
        plan.patch(object, json!({"metadata": {"annotations": Value::from_iter(reboots)}}));
    }
}

/// As Ironic chooses it: the first disk that the hints match, and without hints `/dev/sda`.
fn root_disk<'a>(object: &Value, host: &'a mut Host) -> Option<&'a mut Disk> {
    let default = json!({"deviceName": "/dev/sda"});
    let hints = Some(object.at("spec.rootDeviceHints")).filter(|hints| !hints.is_null()).unwrap_or(&default);
    host.hardware.disks.iter_mut().find(|disk| {
        let is = |key: &str, values: &[&str]| !hints.has(key) || values.contains(&hints.text(key));
        is("deviceName", &[&disk.path(), &disk.by_path])
            && is("serialNumber", &[&disk.serial])
            && is("wwn", &[&disk.wwn])
            && is("hctl", &[&disk.hctl])
            && hints["minSizeGigabytes"].as_u64().is_none_or(|least| (disk.gigabytes * 1_000_000_000) >> 30 >= least)
    })
}

fn advance(view: &View, object: &Value, host: &mut Host, plan: &mut Plan) -> &'static str {
    let wanted = object.at("spec.image.url").as_str();
    if let Some(state) = externally_provisioned(object, host) {
        return state;
    }
    // A server may run a system that this object knows nothing of.
    let state = object.text("status.provisioning.state");
    let is_booted_by_it = host.image() == wanted && host.metal3_uid == object.uid();
    if host.image().is_some() && !is_booted_by_it && (state == "available" || (state.is_empty() && wanted.is_none())) {
        let is_inspected = state.is_empty() && object.annotation("inspect.metal3.io") != Some("disabled");
        if wanted.is_none() && !is_inspected && !is_kept_off(object) {
            return "available";
        }
        host.power_off();
        plan.again();
    }
    if host.image() == wanted {
        host.changing_since = None;
        if state == "available" && wanted.is_none() && !is_kept_off(object) && host.installed_system().is_some() {
            host.start_from_disk();
            plan.again();
        }
        return if wanted.is_some() { "provisioned" } else { "available" };
    }
    let done = plan.waited(*host.changing_since.get_or_insert_with(Instant::now), 1);
    if host.image().is_some() {
        if done {
            clean(object, host, plan);
            host.power_off();
            plan.again();
        }
        return "deprovisioning";
    }
    if done && let Some(medium) = medium(view, object) {
        clean(object, host, plan);
        host.image_disk = None;
        if matches!(medium, Medium::UserData(_)) {
            let Some(disk) = root_disk(object, host) else { return "provisioning" };
            disk.write("a disk image");
            host.image_disk = Some(disk.name.clone());
        }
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

/// Such a host is only powered. Once the flag is cleared it counts as provisioned with whatever image it has.
fn externally_provisioned(object: &Value, host: &mut Host) -> Option<&'static str> {
    const STATE: &str = "externally provisioned";
    let (state, is_external) = (object.text("status.provisioning.state"), object.flag("spec.externallyProvisioned"));
    if is_external && ["", "available", STATE].contains(&state) {
        if !object.flag("spec.online") || object.entries("metadata.annotations").any(|(key, _)| key.starts_with(REBOOT))
        {
            host.power_off();
        }
        return Some(STATE);
    }
    let image = object.at("spec.image.url").as_str().filter(|_| state == STATE)?;
    host.take_for(image);
    host.metal3_uid = object.uid().into();
    Some("provisioned")
}
