//! The installer's own words, which both of its APIs use.

use std::collections::BTreeMap;

use openshift_agent_api::foreign::assisted::Validation;
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::untrusted::redact::redact;
use serde::Deserialize;

use crate::cluster::Stage;
use crate::host::HostState;

pub fn stage(state: &str) -> Stage {
    match state {
        "insufficient" | "pending-for-input" | "ready" => Stage::Discovering,
        "preparing-for-installation" => Stage::Preparing,
        "installing" | "installing-pending-user-action" => Stage::Installing,
        // `installed` alone does not say that the admin Secrets are written.
        "finalizing" | "installed" => Stage::Finalizing,
        "adding-hosts" => Stage::Installed,
        "error" | "cancelled" => Stage::Failed,
        _ => Stage::Unknown,
    }
}

pub fn accepts_hosts(state: &str) -> bool {
    matches!(stage(state), Stage::Discovering | Stage::Installed)
}

pub fn host_state(state: &str) -> HostState {
    match state {
        "known" => HostState::Ready,
        "known-unbound" => HostState::Unbound,
        "installed" | "added-to-existing-cluster" => HostState::Installed,
        "error" | "cancelled" => HostState::Failed,
        state if state.starts_with("disconnected") => HostState::Disconnected,
        state if state.starts_with("preparing") || state.starts_with("installing") => HostState::Installing,
        _ => HostState::Unready,
    }
}

/// The failures, or what is pending if nothing fails. Most pending checks only wait for a failed one.
pub fn failing(validations: &BTreeMap<String, Vec<Validation>>) -> Vec<String> {
    let with = |statuses: &[&str]| {
        let found = validations.values().flatten().filter(|check| statuses.contains(&check.status.as_str()));
        let mut lines: Vec<_> = found.map(|check| format!("{} ({})", check.id, redact(&check.message))).collect();
        lines.sort();
        lines
    };
    Some(with(&["failure", "error"])).filter(|lines| !lines.is_empty()).unwrap_or_else(|| with(&["pending"]))
}

pub fn architecture_name(architecture: Architecture) -> &'static str {
    match architecture {
        Architecture::Aarch64 => "arm64",
        other => other.as_str(),
    }
}

/// The text of a download, if it is an Ignition config.
pub fn ignition_config(bytes: Vec<u8>) -> Option<String> {
    #[derive(Deserialize)]
    struct Config {
        #[serde(rename = "ignition")]
        _ignition: serde::de::IgnoredAny,
    }
    String::from_utf8(bytes).ok().filter(|json| serde_json::from_str::<Config>(json).is_ok())
}
