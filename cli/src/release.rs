//! Which release image a control plane asks for, and where it is looked up.

use anyhow::{Context, Result, anyhow};
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::check::host;
use openshift_agent_api::check::{Problems, groups};
use openshift_agent_api::common::referenced;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_api::stored::record::RecordedRelease;
use openshift_agent_release::Request;

use crate::hub::Hub;

pub use openshift_agent_release::image::ImageName;
pub use openshift_agent_release::mirrors::Mirrors;

/// `hosts` are the architectures that it must serve. `None` for a bad version, which the cluster's checks report.
pub fn image(
    control_plane: &OpenshiftAssistedControlPlane,
    hosts: &[Architecture],
) -> Result<Option<ImageName>, Problems> {
    let (spec, mut problems) = (&control_plane.spec, Problems::default());
    let architecture = problems.keep("spec.releaseArchitecture", groups::architecture(spec, None, hosts));
    let image = ImageName::wanted(control_plane, architecture.unwrap_or(Architecture::Multi), &mut problems);
    problems.or(image)
}

pub fn mirrors(map: &ConfigMap) -> Result<Mirrors, String> {
    Mirrors::from_files(map.data.as_ref().unwrap_or(&Default::default()))
}

pub fn recorded(control_plane: &OpenshiftAssistedControlPlane) -> Option<RecordedRelease> {
    InstallRecord::of(control_plane).ok()??.release
}

pub fn mirror_name(control_plane: &OpenshiftAssistedControlPlane) -> Option<&str> {
    referenced(&control_plane.spec.config.as_ref()?.image_registry_ref)
}

pub fn image_of(control_plane: &OpenshiftAssistedControlPlane) -> Result<ImageName> {
    let own = host::architecture(&control_plane.spec.openshift_assisted_config_spec.clone().unwrap_or_default());
    let architecture = recorded(control_plane).map_or(own.unwrap_or_default(), |release| release.architecture);
    image(control_plane, &[architecture]).map_err(|problems| anyhow!("{problems}"))?.context("its version is not valid")
}

pub async fn mirrors_of(hub: &Hub, control_plane: &OpenshiftAssistedControlPlane) -> Result<Mirrors> {
    let Some(name) = mirror_name(control_plane) else { return Ok(Mirrors::default()) };
    let map =
        hub.get(control_plane.namespace(), name).await?.with_context(|| format!("ConfigMap {name} does not exist"))?;
    mirrors(&map).map_err(|cause| anyhow!("ConfigMap {name}: {cause}"))
}

pub async fn request(hub: &Hub, control_plane: &OpenshiftAssistedControlPlane) -> Result<Request> {
    let pull_secret = match control_plane.spec.pull_secret() {
        Some(name) => PullSecret::from_secret(name, hub.get::<Secret>(control_plane.namespace(), name).await?.as_ref())
            .map_err(anyhow::Error::msg)?,
        None => PullSecret::placeholder(),
    };
    Ok(Request::new(image_of(control_plane)?, &mirrors_of(hub, control_plane).await?, &pull_secret))
}
