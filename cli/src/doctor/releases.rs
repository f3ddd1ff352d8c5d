//! Reads each release as the provider would, but from where this program runs.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::check::host;
use openshift_agent_api::common::{LocalRef, referenced};
use openshift_agent_api::control_plane::{ClusterConfig, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::{InstallRecord, RecordedRelease};
use openshift_agent_release::Request;

use super::{Arguments, Check, Grade, Inspected, conditions, some_of};
use crate::hub::{self, Hub};
use crate::release::{self, ImageName};

const NAME: &str = "Release";

pub async fn check(inspected: &Inspected<'_>, arguments: &Arguments) -> Vec<Check> {
    let imagined = arguments.release.as_ref().map(|version| {
        let mut new = ControlPlane::default();
        new.metadata.namespace = Some(inspected.hub.namespace.clone());
        new.spec.distribution_version = version.to_string();
        new.spec.config = Some(ClusterConfig {
            pull_secret_ref: arguments.pull_secret.as_ref().map(LocalRef::to),
            ..Default::default()
        });
        new
    });
    let mut all: Vec<_> = imagined.iter().chain(&inspected.control_planes).collect();
    // Those that still need their release come first.
    all.sort_by_key(|it| (refusal(it).is_none(), was_read(it)));
    let mut seen = HashSet::new();
    all.retain(|it| {
        seen.insert((image(it).ok(), it.namespace(), it.spec.pull_secret(), mirror_name(it), refusal(it).is_some()))
    });
    if all.is_empty() {
        let message = "there is no cluster yet. To try one, add --release VERSION --pull-secret NAME";
        return vec![Check::new(NAME, Grade::Skipped, message, "")];
    }
    some_of(NAME, all.iter().map(|it| look_up(inspected.hub, it))).await
}

fn recorded(control_plane: &ControlPlane) -> Option<RecordedRelease> {
    InstallRecord::of(control_plane).ok()??.release
}

fn was_read(control_plane: &ControlPlane) -> bool {
    recorded(control_plane).is_some_and(|release| release.version == control_plane.spec.distribution_version)
}

fn mirror_name(control_plane: &ControlPlane) -> Option<&str> {
    referenced(&control_plane.spec.config.as_ref()?.image_registry_ref)
}

fn image(control_plane: &ControlPlane) -> Result<ImageName> {
    let own = host::architecture(&control_plane.spec.openshift_assisted_config_spec.clone().unwrap_or_default());
    let architecture = recorded(control_plane).map_or(own.unwrap_or_default(), |release| release.architecture);
    release::image(control_plane, &[architecture])
        .map_err(|problems| anyhow!("{problems}"))?
        .context("its version is not valid")
}

/// What the provider was told when it tried, from the management cluster's own network.
fn refusal(control_plane: &ControlPlane) -> Option<&str> {
    conditions(control_plane)
        .find(|it| {
            [Reason::ReleaseUnavailable, Reason::UpgradeImageUnavailable].iter().any(|reason| it.reason == *reason)
        })
        .map(|it| it.message.as_str())
}

async fn read(hub: &Hub, control_plane: &ControlPlane) -> Result<String> {
    let (namespace, image, version) =
        (control_plane.namespace(), image(control_plane)?, &control_plane.spec.distribution_version);
    let pull_secret = match control_plane.spec.pull_secret() {
        Some(name) => PullSecret::from_secret(name, hub.get::<Secret>(namespace, name).await?.as_ref())
            .map_err(anyhow::Error::msg)?,
        None => PullSecret::placeholder(),
    };
    let mirrors = match mirror_name(control_plane) {
        Some(name) => {
            let map = hub.get(namespace, name).await?.with_context(|| format!("ConfigMap {name} does not exist"))?;
            release::mirrors(&map).map_err(|cause| anyhow!("ConfigMap {name}: {cause}"))?
        }
        None => Default::default(),
    };
    let release = Request::new(image.clone(), &mirrors, &pull_secret).read().await.map_err(anyhow::Error::msg)?;
    anyhow::ensure!(release.version == *version, "{image} holds version {}, not {version}", release.version);
    Ok(format!("{image} can be read from here"))
}

async fn look_up(hub: &Hub, control_plane: &ControlPlane) -> Check {
    let whose = match control_plane.name() {
        "" => "a new cluster".to_owned(),
        name => format!("{}/{name}", control_plane.namespace()),
    };
    let (grade, message, fix) = match (read(hub, control_plane).await, refusal(control_plane)) {
        (Ok(fine), None) => (Grade::Ok, fine, ""),
        (Ok(fine), Some(refusal)) => (
            Grade::Failed,
            format!("{fine}, but the provider says: {refusal}"),
            "Check the provider's proxy, DNS and CAs",
        ),
        // A disconnected site's mirror is often out of this machine's reach.
        (Err(error), None) if was_read(control_plane) => (
            Grade::Warning,
            format!("the provider has read it, but from here: {}", hub::explain(&error)),
            "Unless only this machine lacks a way to the registry, check the pull secret and the mirrors",
        ),
        (Err(error), _) => (
            Grade::Failed,
            hub::explain(&error),
            "Check the version, the pull secret and the mirrors, and this machine's way to the registry",
        ),
    };
    Check::new(NAME, grade, format!("for {whose}: {message}"), fix)
}
