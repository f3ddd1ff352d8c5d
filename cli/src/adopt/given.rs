//! The hosts that the user's files describe.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use serde_json::Value;
use serde_json::json;

use super::stored::HOST;
use crate::check::{input, yaml};
use crate::field::Field;
use crate::hub::manifest::Manifest;
use crate::output::screen;
use crate::site::{Host, host_list};

#[derive(Default)]
pub struct GivenHosts {
    pub hosts: Vec<Host>,
    /// The Secrets that their BareMetalHosts name.
    pub secrets: Vec<Value>,
}

/// One that was exported has a state, and an image that Metal3 would write to its disk. Only its hardware is taken.
fn from_manifest(object: &Manifest) -> Result<Host> {
    let host: BareMetalHost = object.parse().with_context(|| format!("cannot understand {}", object.title()))?;
    let bmc = host.spec.bmc.clone().filter(|_| !host.spec.boot_mac_address.is_empty());
    let bmc = bmc.with_context(|| format!("{} needs both spec.bmc and spec.bootMACAddress", object.title()))?;
    let own = [keys::BARE_METAL_HOST_IGNITION, keys::BARE_METAL_HOST_INSTALLER_ARGS, keys::OTHER_DISKS];
    let annotations = Value::from_iter(own.into_iter().filter_map(|key| Some((key, host.annotation(key)?))));
    let mut labels = host.metadata.labels.clone().unwrap_or_default();
    labels.retain(|key, _| !key.contains("cluster.x-k8s.io") && !key.contains("agent-install.openshift.io"));
    let spec = Value::from_iter(
        ["bootMode", "architecture", "bmc"].map(|field| (field, object.at(&format!("spec.{field}")).clone())),
    );
    Ok(Host {
        name: host.name().to_owned(),
        bmc: bmc.address,
        macs: host.macs(),
        credentials_name: Some(bmc.credentials_name),
        disk: host.spec.root_device_hints,
        more: Some(json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec})),
        ..Default::default()
    })
}

pub fn read(paths: &[PathBuf], namespace: &str, cluster: &str) -> Result<GivenHosts> {
    let (mut given, mut objects) = (GivenHosts::default(), Vec::new());
    let (lists, others): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| host_list::is_host_list(path));
    for path in lists {
        let mut list = host_list::read(&path, None)?;
        list.warnings.iter().try_for_each(screen::warn)?;
        screen::refuse(&list.mistakes, "nothing was changed")?;
        given.hosts.extend(
            list.sites.remove(cluster).with_context(|| format!("{} has no site {cluster}", path.display()))?.hosts,
        );
    }
    for file in input::read(&others, false)? {
        objects.extend(yaml::objects(&file.name, &file.bytes)?.into_iter().map(Manifest::of));
    }
    for object in objects.iter().filter(|object| object.kind() == HOST) {
        given.hosts.push(from_manifest(object)?);
    }
    let is_named = |secret: &&Manifest| {
        secret.kind() == "Secret" && given.hosts.iter().any(|host| host.secret_name() == secret.name())
    };
    given.secrets = Vec::from_iter(objects.iter().filter(is_named).map(|secret| {
        let mut value = secret.for_git();
        Field::from("metadata").set(&mut value, json!({"name": secret.name(), "namespace": namespace}));
        value
    }));
    ensure!(paths.is_empty() || !given.hosts.is_empty(), "the files hold neither a BareMetalHost nor a host list");
    Ok(given)
}
