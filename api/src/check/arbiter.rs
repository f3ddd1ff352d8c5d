//! What two nodes with an arbiter need of the release, the platform and the disks.

use serde_json::Value;

use super::cluster::ClusterSettings;
use crate::control_plane::{ControlPlaneSpec, DiskEncryption};
use crate::formats::version::Version;

/// The arbiter holds all of etcd's data, so what encrypts the control plane's disks encrypts its disk too.
pub fn disk_encryption(spec: &ControlPlaneSpec) -> Option<DiskEncryption> {
    let asked = spec.config.as_ref()?.disk_encryption.clone()?;
    let roles = match asked.enable_on.as_deref().filter(|_| spec.arbiter.is_some()) {
        Some("masters") => "masters,arbiters",
        // An installer that would leave the arbiter out of `all` refuses this value.
        Some("masters,workers" | "all") => "masters,arbiters,workers",
        _ => return Some(asked),
    };
    Some(DiskEncryption { enable_on: Some(roles.to_owned()), ..asked })
}

/// The installer takes such a cluster, and refuses only the arbiter's host, once that has booted.
pub fn check_installable(settings: &ClusterSettings, version: &Version) -> Result<(), String> {
    let install_config = settings.install_config.as_deref().and_then(|json| serde_json::from_str::<Value>(json).ok());
    let is_tech_preview =
        install_config.is_some_and(|it| it.get("featureSet").is_some_and(|set| set == "TechPreviewNoUpgrade"));
    Err(match version {
        _ if !settings.has_arbiter => return Ok(()),
        _ if !version.at_least(4, 19) => "needs OpenShift 4.20 or later",
        _ if !version.at_least(4, 20) && !is_tech_preview => {
            "on 4.19 the installer forces the feature set TechPreviewNoUpgrade, which ends all upgrades. Use 4.20, or \
             accept that by setting spec.config.featureSet"
        }
        _ if settings.external_platform.is_some() => "the installer has no arbiter on platform external",
        _ if !settings.networks.has_vips() && !version.at_least(4, 22) => {
            "before OpenShift 4.22 an arbiter needs platform baremetal. Set spec.config.apiVIPs and ingressVIPs"
        }
        _ => return Ok(()),
    }
    .to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::cluster::tests::{checked, control_plane};

    fn check(replicas: i32, version: &str, mut config: Value) -> Result<ClusterSettings, String> {
        let mut all = json!({"apiVIPs": ["192.0.2.1"], "ingressVIPs": ["192.0.2.2"]});
        all.as_object_mut().unwrap().append(config.as_object_mut().unwrap());
        let mut control_plane = control_plane(replicas, version, all, "");
        control_plane.spec.arbiter = Some(Default::default());
        checked(&control_plane).map_err(|problems| problems.to_string())
    }

    #[test]
    fn the_release_and_the_platform_must_support_it() {
        let without_vips = || json!({"apiVIPs": [], "ingressVIPs": []});
        assert_eq!(check(2, "4.20.0", json!({})).unwrap().hosts(), 5);
        assert!(check(2, "4.19.3", json!({"featureSet": "TechPreviewNoUpgrade"})).is_ok());
        assert!(check(2, "4.22.0", without_vips()).is_ok());
        let external = json!({"apiVIPs": [], "ingressVIPs": [], "externalPlatform": {"name": "oci"}});
        for (replicas, version, config, cause) in [
            (2, "4.18.0", json!({"featureSet": "TechPreviewNoUpgrade"}), "needs OpenShift 4.20"),
            (2, "4.19.3", json!({}), "forces the feature set TechPreviewNoUpgrade"),
            (2, "4.21.0", without_vips(), "needs platform baremetal"),
            (2, "4.22.0", external, "platform external"),
            (3, "4.20.0", json!({}), "spec.replicas: must be 2"),
        ] {
            let error = check(replicas, version, config).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn encryption_of_the_control_plane_covers_the_arbiter() {
        for (asked, sent) in [
            ("masters", "masters,arbiters"),
            ("masters,workers", "masters,arbiters,workers"),
            ("all", "masters,arbiters,workers"),
            ("workers", "workers"),
        ] {
            let settings = check(2, "4.20.0", json!({"diskEncryption": {"enableOn": asked}})).unwrap();
            assert_eq!(settings.disk_encryption.unwrap().enable_on.unwrap(), sent);
        }
    }
}
