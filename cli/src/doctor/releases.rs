//! Reads each release as the provider would, but from where this program runs.

use std::collections::HashSet;

use anyhow::Result;
use openshift_agent_api::common::LocalRef;
use openshift_agent_api::control_plane::{ClusterConfig, OpenshiftAssistedControlPlane as ControlPlane};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;

use super::{Arguments, Check, Grade, Inspected, conditions, some_of};
use crate::hub::{self, Hub};
use crate::release::{self, image_of, mirror_name, recorded};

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
        seen.insert((image_of(it).ok(), it.namespace(), it.spec.pull_secret(), mirror_name(it), refusal(it).is_some()))
    });
    if all.is_empty() {
        let message = "there is no cluster yet. To try one, add --release VERSION --pull-secret NAME";
        return vec![Check::new(NAME, Grade::Skipped, message, "")];
    }
    some_of(NAME, all.iter().map(|it| look_up(inspected.hub, it))).await
}

fn was_read(control_plane: &ControlPlane) -> bool {
    recorded(control_plane).is_some_and(|release| release.version == control_plane.spec.distribution_version)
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
    let (image, version) = (image_of(control_plane)?, &control_plane.spec.distribution_version);
    let release = release::request(hub, control_plane).await?.read().await.map_err(anyhow::Error::msg)?;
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
