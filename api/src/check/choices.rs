//! The choices that only an install can make: how they join the user's install-config, and what no release installs.

use serde_json::{Map, Value, json};

use super::cluster::ClusterSettings;
use super::{Problem, Problems, capabilities};
use crate::common::filled;
use crate::control_plane::ClusterConfig;
use crate::formats::version::Version;
use crate::keys;

const FIPS: &str = "spec.config.fips";
const FEATURE_SET: &str = "spec.config.featureSet";
const FEATURE_GATES: &str = "spec.config.featureGates";
const PLATFORM: &str = "spec.config.externalPlatform";
const NETWORK_TYPE: &str = "spec.config.networking.networkType";

fn conflict(key: &str, theirs: &Value) -> String {
    format!("conflicts with {key}: {theirs} in annotation {}. Remove one of the two", keys::INSTALL_CONFIG_OVERRIDE)
}

fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

fn gate_name(gate: &str) -> &str {
    gate.split_once('=').map_or(gate, |(name, _)| name)
}

/// Adds the spec's choices to the user's install-config override.
pub fn merge(config: &ClusterConfig, fields: &mut Map<String, Value>, problems: &mut Problems) {
    let feature_set = filled(&config.feature_set).map(Value::from);
    let partitioning = filled(&config.cpu_partitioning_mode).map(Value::from);
    for (field, key, ours) in [
        (FIPS, "fips", config.fips.map(Value::from)),
        (FEATURE_SET, "featureSet", feature_set),
        ("spec.config.cpuPartitioningMode", "cpuPartitioningMode", partitioning),
    ] {
        match (ours, fields.get(key)) {
            (Some(ours), Some(theirs)) if ours != *theirs => problems.add(field, conflict(key, theirs)),
            (Some(ours), None) if ours != false => drop(fields.insert(key.to_owned(), ours)),
            _ => {}
        }
    }
    let mut gates: Vec<_> = texts(fields.get("featureGates")).map(str::to_owned).collect();
    for gate in &config.feature_gates {
        match gates.iter().find(|known| gate_name(known) == gate_name(gate)) {
            None => gates.push(gate.clone()),
            Some(known) if known == gate => {}
            Some(known) if config.feature_gates.contains(known) => {
                problems.add(FEATURE_GATES, format!("has both {known} and {gate}"))
            }
            Some(known) => problems.add(FEATURE_GATES, conflict("featureGates", &json!(known))),
        }
    }
    if !config.feature_gates.is_empty() {
        fields.insert("featureGates".to_owned(), json!(gates));
    }
}

/// The installer would take each of these, and fail only once the hosts have booted.
pub fn check_installable(
    config: &ClusterConfig,
    settings: &ClusterSettings,
    version: &Version,
    problems: &mut Problems,
) {
    let install_config = settings.install_config.as_deref().and_then(|json| serde_json::from_str(json).ok());
    let install_config: Value = install_config.unwrap_or_default();
    check_features(&install_config, version, problems);
    if install_config.get("fips") == Some(&json!(true)) {
        problems.0.extend(fips(settings, version));
    }
    check_networking(settings, &install_config, version, problems);
    check_platform(config, settings, &install_config, problems);
    if let Some(set) = install_config.get("capabilities") {
        let baseline = set.get("baselineCapabilitySet").and_then(Value::as_str).unwrap_or("vCurrent");
        let added: Vec<_> = texts(set.get("additionalEnabledCapabilities")).collect();
        for cause in capabilities::faults(baseline, &added, settings, version) {
            problems.add("spec.config.capabilities", cause);
        }
    }
}

fn check_features(install_config: &Value, version: &Version, problems: &mut Problems) {
    let set = install_config.get("featureSet").and_then(Value::as_str).unwrap_or_default();
    if set != "CustomNoUpgrade" && texts(install_config.get("featureGates")).next().is_some() {
        problems.add(FEATURE_GATES, format!("needs {FEATURE_SET}: CustomNoUpgrade, which ends all upgrades"));
    }
    let is_lacking = match set {
        "DevPreviewNoUpgrade" => !version.at_least(4, 16),
        "OKD" => !version.is_okd(),
        _ => false,
    };
    if is_lacking {
        problems.add(FEATURE_SET, format!("{version} has no feature set {set}"));
    }
}

fn fips(settings: &ClusterSettings, version: &Version) -> Option<Problem> {
    if !version.at_least(4, 16) {
        return Some(Problem::new(FIPS, "the installer supports it from OpenShift 4.16"));
    }
    let mut kinds = settings.ssh_keys.iter().flat_map(|keys| keys.lines()).filter_map(|key| key.split(' ').next());
    let kind = kinds.find(|kind| *kind != "ssh-rsa" && !kind.starts_with("ecdsa-"))?;
    let problem =
        Problem::new(FIPS, format!("needs RSA or ECDSA keys in spec.config.sshAuthorizedKey, which has {kind}"));
    Some(problem.with_fix("Make a key with ssh-keygen -t ecdsa, and use that one"))
}

fn check_networking(settings: &ClusterSettings, install_config: &Value, version: &Version, problems: &mut Problems) {
    let (networks, given) = (&settings.networks, |key| install_config.get("networking")?.get(key));
    if let Some((_, theirs)) =
        networks.network_type.as_ref().zip(given("networkType")).filter(|(ours, theirs)| theirs != ours)
    {
        problems.add(NETWORK_TYPE, conflict("networking.networkType", theirs));
    }
    let machines: Value = networks.machines.iter().map(|cidr| json!({"cidr": cidr})).collect();
    if let Some(theirs) = given("machineNetwork").filter(|theirs| !networks.machines.is_empty() && **theirs != machines)
    {
        problems.add("spec.config.networking.machineNetwork", conflict("networking.machineNetwork", theirs));
    }
    let is_plain =
        settings.control_plane_nodes > 1 && networks.pods.iter().all(|(network, _)| network.addr().is_ipv4());
    if networks.network_type.as_deref() == Some("OpenShiftSDN") && (version.at_least(4, 15) || !is_plain) {
        problems.add(NETWORK_TYPE, "OpenShiftSDN installs only on 4.14, with IPv4 and several nodes");
    }
}

fn check_platform(config: &ClusterConfig, settings: &ClusterSettings, install_config: &Value, problems: &mut Problems) {
    let Some(platform) = &settings.external_platform else { return };
    if settings.networks.has_vips() {
        problems.add(PLATFORM, "has no virtual addresses. Remove apiVIPs and ingressVIPs");
    }
    if let Some(theirs) =
        install_config.get("platform").filter(|theirs| **theirs != json!({"external": platform.in_install_config()}))
    {
        problems.add(PLATFORM, conflict("platform", theirs));
    }
    if platform.has_cloud_controller() && config.manifests_config_map_refs.is_empty() {
        let message = "no Node takes a pod until your cloud controller manager runs. Put it in spec.config.manifestsConfigMapRefs";
        problems.add(PLATFORM, message);
    }
}

#[cfg(test)]
mod tests {
    use super::super::cluster::tests::{checked, control_plane};
    use super::*;
    use crate::meta::annotate;
    use crate::stored::record::{InstallRecord, Phase};

    const ED25519: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

    #[test]
    fn the_choices_join_the_override_and_agreeing_with_it_is_no_conflict() {
        let config = json!({"fips": true, "featureSet": "CustomNoUpgrade", "featureGates": ["A=true", "B=false"]});
        let given = r#"{"fips": true, "featureGates": ["B=false", "C=true"], "cpuPartitioningMode": "AllNodes"}"#;
        let merged = checked(&control_plane(1, "4.20.0", config, given)).unwrap().install_config.unwrap();
        let expected = json!({
            "fips": true, "featureSet": "CustomNoUpgrade", "featureGates": ["B=false", "C=true", "A=true"],
            "cpuPartitioningMode": "AllNodes",
        });
        assert_eq!(serde_json::from_str::<Value>(&merged).unwrap(), expected);
    }

    #[test]
    fn conflicts_and_what_cannot_be_installed_are_named() {
        let none = |added: &[&str]| json!({"capabilities": {"baselineCapability": "None", "additionalEnabledCapabilities": added}});
        let external = json!({"name": "oci", "cloudControllerManager": "External"});
        let mut without_controller = none(&["Ingress", "CloudCredential"]);
        without_controller["externalPlatform"] = external.clone();
        let custom = |gates: &[&str]| json!({"featureSet": "CustomNoUpgrade", "featureGates": gates});
        let machines = json!({"networking": {"machineNetwork": [{"cidr": "192.0.2.0/24"}]}});
        for (version, config, given, cause) in [
            ("4.20.0", json!({"fips": false}), r#"{"fips": true}"#, "fips: conflicts with fips: true"),
            ("4.20.0", custom(&[]), r#"{"featureSet": ""}"#, "conflicts with featureSet"),
            ("4.20.0", custom(&["A=true"]), r#"{"featureGates": ["A=false"]}"#, "conflicts with featureGates"),
            ("4.20.0", custom(&["A=true", "A=false"]), "", "has both A=true and A=false"),
            (
                "4.20.0",
                json!({"networking": {"networkType": "Cilium"}}),
                r#"{"networking": {"networkType": "Calico"}}"#,
                "Calico",
            ),
            (
                "4.20.0",
                machines,
                r#"{"networking": {"machineNetwork": []}}"#,
                "conflicts with networking.machineNetwork",
            ),
            (
                "4.20.0",
                json!({"externalPlatform": {"name": "oci"}}),
                r#"{"platform": {"none": {}}}"#,
                "conflicts with platform",
            ),
            ("4.20.0", json!({"featureGates": ["A=true"]}), "", "needs spec.config.featureSet: CustomNoUpgrade"),
            ("4.20.0", json!({"featureSet": "OKD"}), "", "has no feature set OKD"),
            ("4.15.0", json!({"fips": true}), "", "from OpenShift 4.16"),
            ("4.20.0", json!({"sshAuthorizedKey": ED25519}), r#"{"fips": true}"#, "which has ssh-ed25519"),
            ("4.15.0", json!({"networking": {"networkType": "OpenShiftSDN"}}), "", "only on 4.14"),
            ("4.20.0", json!({"externalPlatform": external}), "", "Put it in spec.config.manifestsConfigMapRefs"),
            (
                "4.20.0",
                json!({"externalPlatform": {"name": "a"}, "apiVIPs": ["192.0.2.1"], "ingressVIPs": ["192.0.2.2"]}),
                "",
                "no virtual",
            ),
            ("4.20.0", none(&[]), "", "needs Ingress"),
            ("4.20.0", none(&["Ingress", "marketplace"]), "", "marketplace needs OperatorLifecycleManager"),
            ("4.16.0", none(&["Ingress", "baremetal"]), "", "baremetal needs MachineAPI"),
            ("4.20.0", none(&["Ingress", "console"]), "", "Did you mean Console?"),
            ("4.17.0", none(&["Ingress", "OperatorLifecycleManagerV1"]), "", "4.17.0 has no capability"),
            ("4.20.0", without_controller, "", "needs CloudControllerManager"),
        ] {
            let error = checked(&control_plane(3, version, config, given)).unwrap_err().to_string();
            assert!(error.contains(cause), "{cause:?} is not in {error:?}");
        }
    }

    #[test]
    fn an_installed_cluster_may_outgrow_what_its_version_could_install() {
        let mut upgraded = control_plane(3, "4.16.0", json!({"capabilities": {"baselineCapability": "None"}}), "");
        assert!(checked(&upgraded).is_err());
        annotate(
            &mut upgraded.metadata,
            keys::INSTALL_RECORD,
            Some(&InstallRecord::new(Phase::Installed).to_annotation()),
        );
        assert!(checked(&upgraded).is_ok());
    }
}
