//! Reads the clusters of a policy, those of other shards too.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::api::ObjectMeta;
use openshift_agent_api::common::{filled, referenced};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::day2::{ChangesStatus, Upgrade};
use openshift_agent_api::foreign::capi::{self, Cluster};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_api::upgrade_policy::{CRD, OpenshiftAssistedUpgradePolicy as UpgradePolicy, release_change};
use openshift_agent_runtime::cache::{Cache, across_namespaces};
use openshift_agent_runtime::hub::WatchScope;
use openshift_agent_runtime::{Result, Trigger};
use serde::{Deserialize, Serialize};

use super::member::{Member, MemberRef};
use super::plan::Input;
use super::{UpgradePolicies, policy_group};

/// A pass goes through the whole fleet, so it lets changes gather. It also gives the watches time to bring its own writes.
const PAUSE: Duration = Duration::from_millis(300);
/// A restore or a move brings the control planes one by one, and the next may be one that holds a place.
const RESTORE_PAUSE: SignedDuration = SignedDuration::from_secs(15);

openshift_agent_api::partial_types! {
    pub struct MemberSpec {
        pub distribution_version: String,
        pub release_image: Option<String>,
        pub upgrade: Upgrade,
    }

    pub struct MemberStatus {
        pub changes: Option<ChangesStatus>,
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, kube::Resource)]
#[resource(inherit = ControlPlane)]
#[serde(default)]
pub struct MemberObject {
    metadata: ObjectMeta,
    spec: MemberSpec,
    status: MemberStatus,
}

pub struct FleetCaches {
    members: Arc<Cache<MemberObject>>,
    clusters: Arc<Cache<Cluster>>,
}

fn every_group() -> String {
    across_namespaces("every")
}

pub fn every<K>(_: &K) -> Vec<String> {
    vec![every_group()]
}

pub fn version_of(object: &impl Meta) -> u64 {
    object.metadata().resource_version.as_ref().and_then(|version| version.parse().ok()).unwrap_or_default()
}

impl MemberObject {
    fn policy(&self) -> Option<&str> {
        referenced(&self.spec.upgrade.policy_ref)
    }

    fn record(&self) -> Option<InstallRecord> {
        serde_json::from_str(self.annotation(keys::INSTALL_RECORD)?).ok()
    }

    fn restored_within_pause(&self, now: Timestamp) -> bool {
        let is_new = self
            .metadata
            .creation_timestamp
            .as_ref()
            .is_some_and(|created| now.duration_since(created.0) < RESTORE_PAUSE);
        is_new
            && self.record().is_some_and(|record| {
                record.phase == Phase::Installed && record.started_by.as_deref() != Some(self.uid())
            })
    }

    /// `is_stale` says that its status may be from a backup.
    fn member(&self, wave: Option<usize>, is_paused: bool, is_stale: bool) -> Member {
        let admission = self.annotation(keys::ADMITTED).map(str::to_owned);
        let changes = self.status.changes.clone();
        // Most of a fleet needs no look at its record.
        let record = (admission.is_some() || changes.is_none()).then(|| self.record()).flatten();
        let is_installed = changes.is_some()
            || record.as_ref().is_some_and(|it| it.phase == Phase::Installed && !it.is_owned_elsewhere);
        let release = release_change(&self.spec.distribution_version, filled(&self.spec.release_image));
        let recorded = |record: &InstallRecord| {
            Some(release_change(&record.release.as_ref()?.version, record.release_image.as_deref()))
        };
        // The record that this very object has kept would tell of a start.
        let is_idle = |record: &InstallRecord| {
            record.started_by.as_deref() == Some(self.uid()) && record.requested_upgrade.is_none()
        };
        let is_unreported = changes.is_none() && !record.as_ref().is_some_and(is_idle);
        let mut member = Member {
            id: MemberRef {
                namespace: self.namespace().to_owned(),
                name: self.name().to_owned(),
                uid: self.uid().to_owned(),
                version: version_of(self),
            },
            wave,
            counts: is_installed && !is_paused && !self.is_paused() && !self.is_deleting(),
            has_started: record.as_ref().is_some_and(|record| record.started_change.is_some()),
            changes: changes.or_else(|| {
                Some(ChangesStatus { taken: Vec::from_iter(recorded(record.as_ref()?)), ..Default::default() })
            }),
            is_unknown: false,
            release,
            admission,
        };
        member.is_unknown = (is_unreported || is_stale) && member.pending().next().is_some();
        member
    }
}

/// There is no input if the policy is only other shards' concern.
pub async fn observe(
    all: &UpgradePolicies,
    policy: Arc<UpgradePolicy>,
    trigger: &Trigger,
) -> Result<(Arc<UpgradePolicy>, Option<Input>)> {
    let group = policy_group(policy.name());
    let own = HashSet::<_>::from_iter(all.own_control_planes.keys_in("", &group, trigger));
    if own.is_empty() && all.hub.is_shard() {
        return Ok((policy, None));
    }
    let caches = all.fleet.get_or_init(|| FleetCaches {
        members: all.hub.optional_cache(CRD, WatchScope::Cluster, |member: &MemberObject| {
            Vec::from_iter(member.policy().map(policy_group))
        }),
        clusters: all.hub.optional_cache(CRD, WatchScope::Cluster, every),
    });
    let namespaces = all.namespaces();
    tokio::time::sleep(PAUSE).await;
    let policy = all.policies.get("", policy.name(), trigger)?.unwrap_or(policy);
    let (now, spec) = (Timestamp::now(), policy.spec.clone());
    let ledger: super::ledger::Ledger =
        policy.annotation(keys::LAST_ADMITTED).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();

    let mut is_incomplete = false;
    for entry in &ledger.0 {
        // One that the cache lacks has been deleted, or is yet to arrive.
        is_incomplete |= match caches.members.peek(&entry.namespace, &entry.name)?.filter(|it| it.uid() == entry.uid) {
            Some(cached) => cached.policy() != Some(policy.name()) && version_of(&*cached) <= entry.version,
            None => {
                caches.members.get_live(&entry.namespace, &entry.name).await?.is_some_and(|it| it.uid() == entry.uid)
            }
        };
    }
    let objects = caches.members.group("", &group, trigger)?;
    is_incomplete |= caches.members.is_relisting() || objects.iter().any(|object| object.restored_within_pause(now));

    let (namespaces, clusters) =
        (namespaces.group("", &every_group(), trigger)?, caches.clusters.group("", &every_group(), trigger)?);
    let selected =
        namespaces.iter().filter(|it| spec.selects_namespace(&it.metadata.labels.clone().unwrap_or_default()));
    let selected = HashSet::<_>::from_iter(selected.map(|namespace| namespace.name()));
    let clusters =
        HashMap::<_, _>::from_iter(clusters.iter().map(|cluster| ((cluster.namespace(), cluster.name()), cluster)));
    let asked = all.asked.lock();
    let member = |object: &Arc<MemberObject>| {
        let name =
            object.owner(capi::GROUP, "Cluster").map(|owner| owner.name.as_str()).or(object.label(keys::CLUSTER_NAME));
        let cluster = name.and_then(|name| clusters.get(&(object.namespace(), name)));
        let wave =
            cluster.and_then(|cluster| spec.wave_of(cluster.metadata.labels.as_ref().unwrap_or(&Default::default())));
        let is_paused = cluster.is_none_or(|cluster| cluster.spec.paused == Some(true) || cluster.is_deleting());
        let is_stale = asked.get(object.uid()).is_none_or(|believed| *believed > now)
            && own.contains(&openshift_agent_runtime::Key::of(&**object));
        object.member(wave.map(|(position, _)| position), is_paused, is_stale)
    };
    let members = Vec::from_iter(objects.iter().filter(|object| selected.contains(object.namespace())).map(member));
    if let Some(believed) = asked.values().filter(|believed| **believed > now).min() {
        trigger.wake_after(believed.duration_since(now).unsigned_abs());
    }
    drop(asked);

    let input = Input {
        now,
        name: policy.name().to_owned(),
        spec,
        ledger,
        members,
        is_incomplete,
        #[cfg(test)]
        waived: None,
    };
    if let Some(seconds) = seconds_to_next_change(&input) {
        trigger.wake_after(Duration::from_secs(seconds.unsigned_abs()));
    }
    Ok((policy, Some(input)))
}

/// Until the plan may change though no object does.
fn seconds_to_next_change(input: &Input) -> Option<i64> {
    let left = |member: &Member| {
        let changes = member.changes.as_ref()?;
        let (since, length) = match &changes.running {
            _ if member.is_unknown && member.counts => return Some(2),
            Some(running) => (running.since.as_ref()?, input.spec.timeout_seconds()),
            None => (changes.healthy_since.as_ref()?, input.spec.waves.get(member.wave?)?.soak_seconds()),
        };
        Some(length - input.now.duration_since(since.0).as_secs()).filter(|left| *left > 0)
    };
    input.members.iter().filter_map(left).chain(input.is_incomplete.then_some(2)).min()
}
