//! The checks of a control plane's spec, together with its Cluster's.

use serde_json::{Map, Value};

use super::arbiter;
use super::network::{self, Networks};
use super::{Location, Problem, Problems, capabilities, choices, host, text};
use crate::common::{Proxy, filled};
use crate::control_plane::ControlPlaneSpec;
use crate::control_plane::{ClusterConfig, DiskEncryption, ExternalPlatform, OpenshiftAssistedControlPlane};
use crate::foreign::capi::Cluster;
use crate::formats::version::Version;
use crate::keys;
use crate::meta::Meta;
use crate::stored::record::{InstallRecord, Phase};

/// What the installer needs to know about a cluster. The REST back end stores it, so no field may be renamed.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSettings {
    pub name: String,
    pub base_domain: String,
    pub control_plane_nodes: i32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_arbiter: bool,
    /// The workers that are installed together with the control plane.
    pub workers: i32,
    pub networks: Networks,
    pub ssh_keys: Option<String>,
    pub proxy: Option<Proxy>,
    pub disk_encryption: Option<DiskEncryption>,
    pub masters_schedulable: bool,
    pub external_platform: Option<ExternalPlatform>,
    /// JSON to lay over the install-config.
    pub install_config: Option<String>,
}

impl ClusterSettings {
    /// The number of those that take part in the install.
    pub fn hosts(&self) -> i32 {
        self.control_plane_nodes.saturating_add(self.workers).saturating_add(self.has_arbiter.into())
    }
}

pub fn version(text: &str) -> Result<Version, String> {
    let version = Version::parse(text)?;
    if version.at_least(4, 14) { Ok(version) } else { Err(format!("{version} is older than 4.14.0")) }
}

/// `workers` is the number that the user asks for. A single node is installed without them.
pub fn check(
    control_plane: &OpenshiftAssistedControlPlane,
    cluster: &Cluster,
    workers: i32,
) -> Result<ClusterSettings, Problems> {
    let (settings, problems) = as_far_as_valid(control_plane, cluster, workers);
    problems.or(settings)
}

/// The settings lack each part that has a problem. They serve to find further problems, and for nothing else.
pub fn as_far_as_valid(
    control_plane: &OpenshiftAssistedControlPlane,
    cluster: &Cluster,
    workers: i32,
) -> (ClusterSettings, Problems) {
    let mut problems = Problems::default();
    let spec = &control_plane.spec;
    let config = spec.config.clone().unwrap_or_default();
    let version = problems.keep("spec.distributionVersion", version(&spec.distribution_version));
    let nodes = problems.keep("spec.replicas", nodes(spec, version.as_ref())).unwrap_or_default();
    let workers = if nodes == 1 { 0 } else { workers };
    let has_arbiter = spec.arbiter.is_some();
    let hosts = nodes.saturating_add(workers).saturating_add(has_arbiter.into());
    let networks = network::check(&config, cluster.spec.cluster_network.as_ref(), hosts, &mut problems);
    if nodes == 1 && networks.has_vips() {
        problems.add("spec.config.apiVIPs", "a single node has no virtual addresses. Remove these and ingressVIPs");
    }
    let name = filled(&config.cluster_name).unwrap_or(cluster.name());
    if !text::is_dns_name(name) || (networks.has_vips() && name.contains('.')) {
        let rule = "lower-case letters, digits and inner hyphens, with dots only in a cluster without VIPs";
        problems.add("spec.config.clusterName", format!("{name:?} must be {rule}"));
    }
    if !text::is_dns_name(&config.base_domain) {
        problems.add("spec.config.baseDomain", format!("{:?} is no domain such as example.com", config.base_domain));
    }
    let install_config =
        version.as_ref().and_then(|version| install_config(control_plane, &config, &networks, version, &mut problems));
    let settings = ClusterSettings {
        name: name.to_owned(),
        base_domain: config.base_domain.clone(),
        control_plane_nodes: nodes,
        has_arbiter,
        workers,
        networks,
        ssh_keys: problems.keep("spec.config.sshAuthorizedKey", text::ssh_keys(&config.ssh_authorized_key)).flatten(),
        proxy: problems.keep("spec.config.proxy", text::proxy(&config.proxy)).flatten(),
        disk_encryption: arbiter::disk_encryption(spec),
        external_platform: config.external_platform.clone().map(|platform| ExternalPlatform {
            cloud_controller_manager: platform.has_cloud_controller().then(|| "External".to_owned()),
            ..platform
        }),
        masters_schedulable: config.masters_schedulable.unwrap_or_default(),
        install_config,
    };
    let phase = InstallRecord::of(control_plane).ok().flatten().map(|record| record.phase);
    // An upgraded cluster may have what its new version could not install.
    if let Some(version) = version.filter(|_| !matches!(phase, Some(Phase::Installing | Phase::Installed))) {
        choices::check_installable(&config, &settings, &version, &mut problems);
        problems.keep("spec.arbiter", arbiter::check_installable(&settings, &version));
        problems.keep(crate::windows::FIELD, crate::windows::check(&spec.maintenance_windows));
    }
    for (_, field, own) in spec.configs() {
        host::check_for_control_plane(&field, own, &mut problems);
    }
    (settings, problems)
}

fn nodes(spec: &ControlPlaneSpec, version: Option<&Version>) -> Result<i32, String> {
    match spec.replicas {
        Some(2) if spec.arbiter.is_some() => Ok(2),
        _ if spec.arbiter.is_some() => Err("must be 2, since there is a spec.arbiter".to_owned()),
        Some(count @ (4 | 5)) if version.is_some_and(|version| !version.at_least(4, 18)) => {
            Err(format!("{count} control-plane nodes need OpenShift 4.18 or later"))
        }
        Some(count @ (1 | 3..=5)) => Ok(count),
        // No default is safe: a single node can never grow to three.
        _ => Err("must be set to 1, 3, 4 or 5, or to 2 together with spec.arbiter".to_owned()),
    }
}

fn install_config(
    control_plane: &OpenshiftAssistedControlPlane,
    config: &ClusterConfig,
    networks: &Networks,
    version: &Version,
    problems: &mut Problems,
) -> Option<String> {
    let given =
        control_plane.annotation(keys::INSTALL_CONFIG_OVERRIDE).map(text::clean).filter(|json| !json.is_empty());
    let given = given.map_or(Ok(Map::new()), |json| {
        serde_json::from_str(json)
            .map_err(|error| format!("is no JSON object: {}", text::without_quotes(&error.to_string())))
    });
    let mut fields = problems.keep(Location::Annotation(keys::INSTALL_CONFIG_OVERRIDE), given)?;
    choices::merge(config, &mut fields, problems);
    let chosen = capabilities::choose(&config.capabilities.clone().unwrap_or_default(), networks.has_vips(), version);
    if let Some(chosen) = problems.keep("spec.config.capabilities", chosen)? {
        fields.insert("capabilities".to_owned(), serde_json::json!(chosen));
    }
    (!fields.is_empty()).then(|| Value::Object(fields).to_string())
}

/// Settings that have no effect. The Go provider accepted them, so they do not stop an install.
pub fn without_effect(control_plane: &OpenshiftAssistedControlPlane, settings: &ClusterSettings) -> Problems {
    let mut found = Problems::default();
    if filled(&control_plane.spec.release_image).is_some()
        && control_plane.annotation(keys::RELEASE_REPOSITORY).is_some()
    {
        found.add(Location::Annotation(keys::RELEASE_REPOSITORY), "spec.releaseImage takes its place");
    }
    let Some(config) = &control_plane.spec.config else { return found };
    if config.api_vips.is_empty() != config.ingress_vips.is_empty() {
        let problem = Problem::new(network::VIPS, "only one is set, so the cluster has no virtual addresses");
        found.0.push(problem.with_fix("Set both, or neither"));
    }
    let asked = config.capabilities.iter().flat_map(|asked| &asked.additional_enabled_capabilities);
    let is_enabled = settings.install_config.as_ref().is_some_and(|json| json.contains("\"MachineAPI\""));
    if settings.networks.has_vips()
        && !is_enabled
        && asked.into_iter().any(|name| name.eq_ignore_ascii_case("MachineAPI"))
    {
        found.add("spec.config.capabilities", "MachineAPI is left out, because Cluster API manages the hosts");
    }
    let capabilities =
        |json: Option<&str>| serde_json::from_str::<Value>(text::clean(json?)).ok()?.get("capabilities").cloned();
    let given = capabilities(control_plane.annotation(keys::INSTALL_CONFIG_OVERRIDE));
    if given.is_some() && given != capabilities(settings.install_config.as_deref()) {
        let field = Location::Annotation(keys::INSTALL_CONFIG_OVERRIDE);
        found.add(field, "its capabilities are replaced. Put them in spec.config.capabilities");
    }
    found
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use serde_json::json;

    pub fn control_plane(
        replicas: i32,
        version: &str,
        config: Value,
        overrides: &str,
    ) -> OpenshiftAssistedControlPlane {
        let mut spec =
            json!({"replicas": replicas, "distributionVersion": version, "machineTemplate": {}, "config": config});
        spec["config"]["baseDomain"] = "example.com".into();
        let metadata = json!({"annotations": {keys::INSTALL_CONFIG_OVERRIDE: overrides}});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    pub fn checked(control_plane: &OpenshiftAssistedControlPlane) -> Result<ClusterSettings, Problems> {
        check(control_plane, &Cluster::new("edge", Default::default()), 2)
    }

    fn vips() -> Value {
        json!({"apiVIPs": ["192.0.2.1"], "ingressVIPs": ["192.0.2.2"]})
    }

    #[test]
    fn a_single_node_is_installed_without_its_workers() {
        assert_eq!(checked(&control_plane(1, "4.20.0", json!({}), "")).unwrap().workers, 0);
        assert_eq!(checked(&control_plane(3, "4.20.0", json!({}), "")).unwrap().workers, 2);
    }

    #[test]
    fn what_cannot_be_installed_is_named() {
        for (control_plane, cause) in [
            (control_plane(2, "4.20.0", json!({}), ""), "spec.replicas: must be set to 1, 3, 4 or 5"),
            (control_plane(5, "4.17.0", json!({}), ""), "need OpenShift 4.18"),
            (control_plane(3, "4.13.0", json!({}), ""), "older than 4.14.0"),
            (control_plane(1, "4.20.0", vips(), ""), "a single node has no virtual addresses"),
            (control_plane(3, "4.20.0", json!({"clusterName": "Bad_Name"}), ""), "spec.config.clusterName"),
            (control_plane(3, "4.20.0", json!({}), "{"), "install-config-override: is no JSON object"),
        ] {
            let error = checked(&control_plane).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn computed_capabilities_replace_those_of_the_override_and_that_is_said() {
        let control_plane = control_plane(3, "4.20.0", vips(), r#"{"fips": true, "capabilities": {"x": 1}}"#);
        let settings = checked(&control_plane).unwrap();
        let config: Value = serde_json::from_str(settings.install_config.as_ref().unwrap()).unwrap();
        assert_eq!((&config["fips"], &config["capabilities"]["baselineCapabilitySet"]), (&json!(true), &json!("None")));
        assert!(without_effect(&control_plane, &settings).to_string().contains("its capabilities are replaced"));
    }

    #[test]
    fn half_a_pair_of_vips_installs_as_in_the_go_provider_and_that_is_said() {
        let control_plane = control_plane(3, "4.20.0", json!({"apiVIPs": ["192.0.2.1"]}), "");
        let settings = checked(&control_plane).unwrap();
        assert!(!settings.networks.has_vips());
        assert!(without_effect(&control_plane, &settings).to_string().contains("only one is set"));
    }
}
