//! When each cluster would take an upgrade: its wave, and its maintenance window.

use anyhow::{Context, Result};
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::upgrade_policy::OpenshiftAssistedUpgradePolicy as UpgradePolicy;
use openshift_agent_api::windows;

use super::Target;
use crate::hub::Hub;
use crate::output::text::{self, Line};

/// In the order in which they would go.
pub async fn table(hub: &Hub, targets: &[Target], version: &str, width: Option<usize>) -> Result<Vec<Line>> {
    let mut policies = Vec::new();
    if targets.iter().any(|target| target.control_plane.spec.upgrade_policy().is_some()) {
        policies = Api::<UpgradePolicy>::all(hub.client.clone())
            .list(&Default::default())
            .await
            .context("cannot list the upgrade policies")?
            .items;
    }
    let row = |target: &Target| {
        let (spec, labels) = (&target.control_plane.spec, target.cluster.metadata.labels.clone().unwrap_or_default());
        let policy = spec.upgrade_policy().map(|name| policies.iter().find(|policy| policy.name() == name));
        let is_paused = policy.flatten().is_some_and(|policy| policy.spec.is_paused());
        let skipped = target.control_plane.version_that_skips_queue();
        let (position, wave) = match policy.map(|found| found.map(|policy| policy.spec.wave_of(&labels))) {
            _ if target.cluster.spec.paused => (usize::MAX, "waits: the Cluster is paused".to_owned()),
            _ if skipped == Some(version) => (0, "skips the queue and the window".to_owned()),
            Some(Some(Some((position, wave)))) if is_paused => (position, format!("{}, which is paused", wave.name)),
            None => (0, "none, so it goes at once".to_owned()),
            Some(None) => (0, "waits: the policy does not exist".to_owned()),
            Some(Some(None)) => (usize::MAX, "waits: in no wave".to_owned()),
            Some(Some(Some((position, wave)))) => (position, wave.name.clone()),
        };
        let window = windows::state(&spec.maintenance_windows, Timestamp::now())
            .map_or_else(|cause| cause, |state| state.to_string());
        let policy = spec.upgrade_policy().unwrap_or("-").to_owned();
        ((policy.clone(), position), [target.title(), policy, wave, window])
    };
    let mut rows = Vec::from_iter(targets.iter().map(row));
    rows.sort();
    let rows = rows.into_iter().map(|(_, cells)| cells.map(Line::plain).into());
    Ok(text::table(&["CLUSTER", "POLICY", "WAVE", "WINDOW"], &["WINDOW"], rows.collect(), width))
}
