//! The optional parts of OpenShift that a cluster is installed with.

use serde::Serialize;

use super::cluster::ClusterSettings;
use crate::common::filled;
use crate::control_plane::Capabilities;
use crate::formats::version::Version;

const MACHINE_API: &str = "MachineAPI";

/// Each with the 4.x release that first knows the name.
const KNOWN: [(&str, u64); 17] = [
    ("baremetal", 11),
    ("marketplace", 11),
    ("openshift-samples", 11),
    ("Console", 12),
    ("Insights", 12),
    ("Storage", 12),
    ("CSISnapshot", 12),
    ("NodeTuning", 13),
    (MACHINE_API, 14),
    ("Build", 14),
    ("DeploymentConfig", 14),
    ("ImageRegistry", 14),
    ("OperatorLifecycleManager", 15),
    ("CloudCredential", 15),
    ("Ingress", 16),
    ("CloudControllerManager", 16),
    ("OperatorLifecycleManagerV1", 18),
];
/// A later release may have names that are not listed above.
const KNOWN_UP_TO: u64 = 22;

/// What platform baremetal gets, as far as the release knows them.
const BARE_METAL: [&str; 8] = [
    "baremetal",
    "Console",
    "Insights",
    "OperatorLifecycleManager",
    "Ingress",
    "marketplace",
    "NodeTuning",
    "DeploymentConfig",
];

fn since(name: &str) -> Option<u64> {
    KNOWN.iter().find(|(known, _)| *known == name).map(|(_, since)| *since)
}

fn exists(name: &str, version: &Version) -> bool {
    since(name).is_some_and(|since| version.at_least(4, since))
}

/// The `capabilities` of an install-config.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CapabilitySet {
    baseline_capability_set: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    additional_enabled_capabilities: Vec<String>,
}

/// `None` leaves the choice to OpenShift.
pub fn choose(asked: &Capabilities, bare_metal: bool, version: &Version) -> Result<Option<CapabilitySet>, String> {
    let baseline = filled(&asked.baseline_capability);
    if !bare_metal && baseline.is_none() && asked.additional_enabled_capabilities.is_empty() {
        return Ok(None);
    }
    let baseline = baseline.unwrap_or(if bare_metal { "None" } else { "vCurrent" });
    let minor = baseline.strip_prefix("v4.").and_then(|minor| minor.parse().ok());
    let numbered = minor.is_some_and(|minor| (11..=18).contains(&minor) && version.at_least(4, minor));
    if !numbered && !matches!(baseline, "None" | "vCurrent") {
        return Err(format!("{version} has no baseline {baseline:?}. Use None, vCurrent, or one from v4.11 to v4.18"));
    }
    let mut wanted = Vec::new();
    if bare_metal {
        wanted.extend(BARE_METAL.into_iter().filter(|name| exists(name, version)));
        // Cluster API manages the hosts, so OpenShift's own Machine API stays off wherever the release allows it.
        wanted.extend((!version.at_least(4, 17)).then_some(MACHINE_API));
    }
    let own = asked.additional_enabled_capabilities.iter().map(|name| name.trim());
    wanted.extend(own.filter(|name| !(bare_metal && name.eq_ignore_ascii_case(MACHINE_API))));
    let mut names: Vec<String> = Vec::new();
    for name in wanted {
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }
    Ok(Some(CapabilitySet { baseline_capability_set: baseline.to_owned(), additional_enabled_capabilities: names }))
}

/// Why the release would not install with this set.
pub fn faults(baseline: &str, added: &[&str], settings: &ClusterSettings, version: &Version) -> Vec<String> {
    let numbered = baseline.strip_prefix("v4.").and_then(|minor| minor.parse().ok());
    let is_in_baseline = |name: &str| match numbered {
        Some(minor) => name == MACHINE_API || since(name).is_some_and(|since| since <= minor),
        None => baseline != "None",
    };
    let is_on = |name: &str| added.contains(&name) || is_in_baseline(name);
    let unknown = added.iter().filter(|name| !exists(name, version)).filter_map(|name| {
        match KNOWN.iter().find(|(known, _)| known != name && known.eq_ignore_ascii_case(name)) {
            Some((known, _)) => Some(format!("{name} is no capability. Did you mean {known}?")),
            None => (!version.at_least(4, KNOWN_UP_TO + 1)).then(|| format!("{version} has no capability {name}")),
        }
    });
    let external = settings.external_platform.as_ref();
    let needs = [
        ("every cluster", true, "Ingress"),
        ("marketplace", is_on("marketplace"), "OperatorLifecycleManager"),
        ("before 4.17, baremetal", is_on("baremetal") && !version.at_least(4, 17), MACHINE_API),
        ("platform external", external.is_some(), "CloudCredential"),
        ("a cloud controller manager", external.is_some_and(|it| it.has_cloud_controller()), "CloudControllerManager"),
    ];
    let unmet = needs.into_iter().filter(|(_, applies, needed)| *applies && exists(needed, version) && !is_on(needed));
    unknown.chain(unmet.map(|(who, _, needed)| format!("{who} needs {needed}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(baseline: &str, extra: &[&str], bare_metal: bool, version: &str) -> Result<String, String> {
        let asked = Capabilities {
            baseline_capability: Some(baseline.to_owned()),
            additional_enabled_capabilities: extra.iter().map(|name| (*name).to_owned()).collect(),
        };
        let set = choose(&asked, bare_metal, &Version::parse(version).unwrap())?;
        let words =
            |set: CapabilitySet| [vec![set.baseline_capability_set], set.additional_enabled_capabilities].concat();
        Ok(set.map(words).unwrap_or_default().join(" "))
    }

    #[test]
    fn bare_metal_gets_a_set_that_its_release_can_install() {
        assert_eq!(
            chosen("", &["machineapi", "Console", "Storage"], true, "4.17.0").unwrap(),
            "None baremetal Console Insights OperatorLifecycleManager Ingress marketplace NodeTuning DeploymentConfig Storage"
        );
        assert_eq!(
            chosen("", &[], true, "4.14.0").unwrap(),
            "None baremetal Console Insights marketplace NodeTuning DeploymentConfig MachineAPI"
        );
    }

    #[test]
    fn platform_none_gets_only_what_was_asked() {
        assert_eq!(chosen("", &[], false, "4.20.0").unwrap(), "");
        assert_eq!(chosen("", &["MachineAPI"], false, "4.20.0").unwrap(), "vCurrent MachineAPI");
        assert_eq!(chosen("v4.18", &[], false, "4.20.0").unwrap(), "v4.18");
    }

    #[test]
    fn a_baseline_that_the_release_lacks_is_refused() {
        for (baseline, version) in [("v4.19", "4.20.0"), ("v4.18", "4.16.0"), ("none", "4.20.0")] {
            assert!(chosen(baseline, &[], false, version).unwrap_err().contains("has no baseline"));
        }
    }
}
