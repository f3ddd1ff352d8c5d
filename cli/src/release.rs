//! Which release image a control plane asks for, and where it is looked up.

use k8s_openapi::api::core::v1::ConfigMap;
use openshift_agent_api::check::{Problems, groups};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::formats::version::Architecture;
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
