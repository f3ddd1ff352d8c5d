//! The optional parts of OpenShift that a cluster is installed with.

use serde::Serialize;

use crate::common::filled;
use crate::control_plane::Capabilities;
use crate::version::Version;

const MACHINE_API: &str = "MachineAPI";

/// What platform baremetal gets, each with the 4.x release that first knows the name.
const BARE_METAL: [(&str, u64); 8] = [
    ("baremetal", 11),
    ("Console", 12),
    ("Insights", 12),
    ("OperatorLifecycleManager", 15),
    ("Ingress", 16),
    ("marketplace", 11),
    ("NodeTuning", 13),
    ("DeploymentConfig", 14),
];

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
        wanted.extend(BARE_METAL.iter().filter(|(_, since)| version.at_least(4, *since)).map(|(name, _)| *name));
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
