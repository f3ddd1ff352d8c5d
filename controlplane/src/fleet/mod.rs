//! The reconciler of upgrade policies.
//!
//! A change is admitted by an annotation on its control plane, which takes the place by a write to that same object.
//! So no admission is both taken back and used. Several managers may reconcile one policy, each from caches that lag:
//! the [`ledger`] lets only one whose cache has every earlier admission make the next.

#[cfg(test)]
mod histories;
mod ledger;
mod member;
mod observe;
mod plan;
mod rules;
mod status;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Api;
use kube::api::{Patch, PatchParams};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::control_plane::condition::READY;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::upgrade_policy::{CRD, OpenshiftAssistedUpgradePolicy as UpgradePolicy, UpgradePolicyStatus};
use openshift_agent_runtime::cache::{Cache, across_namespaces, no_index};
use openshift_agent_runtime::conditions::{find, have_same_reasons};
use openshift_agent_runtime::controller::debounce::Urgency;
use openshift_agent_runtime::controller::{Reconciler, events::Event, plan::Plan};
use openshift_agent_runtime::error::call;
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::write::{DEADLINE, FIELD_MANAGER};
use openshift_agent_runtime::{Result, Trigger};
use parking_lot::Mutex;
use serde_json::json;

use crate::observed::upgrade_policy::{PolicyRules, PolicyView};
use plan::{Input, Step};

/// A cluster that was ready to start, and does not answer a new manager, may be rebooting for an upgrade that a
/// restored backup does not show.
const LONGEST_REBOOT: SignedDuration = SignedDuration::from_mins(30);

/// Every cache but the first starts with the first policy that needs it.
pub struct UpgradePolicies {
    hub: Arc<Hub>,
    pub policies: Arc<Cache<UpgradePolicy>>,
    own_control_planes: Arc<Cache<ControlPlane>>,
    rules: OnceLock<Arc<Cache<PolicyRules>>>,
    namespaces: OnceLock<Arc<Cache<Namespace>>>,
    fleet: OnceLock<observe::FleetCaches>,
    /// By a member's UID: from when its status is believed. Until its cluster has been asked, it may be from a backup.
    asked: Mutex<HashMap<String, Timestamp>>,
}

fn policy_group(name: &str) -> String {
    across_namespaces(&format!("policy {name}"))
}

/// For the index of a cache of control planes.
pub fn by_policy(control_plane: &ControlPlane) -> Vec<String> {
    Vec::from_iter(control_plane.spec.upgrade_policy().map(policy_group))
}

impl UpgradePolicies {
    pub fn new(hub: Arc<Hub>, own_control_planes: Arc<Cache<ControlPlane>>) -> Self {
        let policies = hub.optional_cache(CRD, WatchScope::Cluster, no_index);
        let (rules, namespaces, fleet, asked) = Default::default();
        Self { hub, policies, own_control_planes, rules, namespaces, fleet, asked }
    }

    fn namespaces(&self) -> &Cache<Namespace> {
        self.namespaces.get_or_init(|| self.hub.optional_cache(CRD, WatchScope::Cluster, observe::every))
    }

    pub fn view(&self, control_plane: &ControlPlane, trigger: &Trigger) -> Result<Option<PolicyView>> {
        let Some(name) = control_plane.spec.upgrade_policy() else { return Ok(None) };
        let rules = self.rules.get_or_init(|| self.hub.optional_cache(CRD, WatchScope::Cluster, no_index));
        let labels =
            self.namespaces().get("", control_plane.namespace(), trigger)?.and_then(|it| it.metadata.labels.clone());
        let view = |policy: Arc<PolicyRules>| PolicyView {
            selects_namespace: policy.spec.selects_namespace(&labels.unwrap_or_default()),
            policy,
        };
        Ok(rules.get("", name, trigger)?.map(view))
    }

    pub fn note_asked(&self, control_plane: &ControlPlane, has_answered: bool, now: Timestamp) {
        let (mut asked, uid) = (self.asked.lock(), control_plane.uid().to_owned());
        let was_ready = control_plane.status.iter().flat_map(|status| &status.changes).any(|it| it.ready.is_some());
        if control_plane.spec.upgrade_policy().is_none() || control_plane.is_deleting() {
            asked.remove(&uid);
        } else if has_answered {
            asked.insert(uid, now);
        } else {
            asked.entry(uid).or_insert(if was_ready { now + LONGEST_REBOOT } else { now });
        }
    }

    /// Fails if the object has changed since it had this version. It goes round the caches, which must have nothing
    /// that their watches have not brought.
    async fn annotate<K: openshift_agent_runtime::Kind>(
        api: Api<K>,
        name: &str,
        version: u64,
        (key, value): (&str, Option<&str>),
    ) -> Result<()> {
        let patch =
            Patch::Merge(json!({"metadata": {"resourceVersion": version.to_string(), "annotations": {key: value}}}));
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..Default::default() };
        call(&format!("set the annotation {key} of {name}"), DEADLINE, api.patch_metadata(name, &params, &patch))
            .await
            .map(drop)
    }
}

impl Reconciler for UpgradePolicies {
    type Object = UpgradePolicy;
    type Status = UpgradePolicyStatus;
    type Observed = (Arc<UpgradePolicy>, Option<Input>);
    type Step = Step;

    const REPORTS_STANDSTILL: bool = false;

    fn objects(&self) -> &Cache<UpgradePolicy> {
        &self.policies
    }

    async fn observe(&self, policy: Arc<UpgradePolicy>, trigger: &Trigger) -> Result<Self::Observed> {
        observe::observe(self, policy, trigger).await
    }

    fn plan((policy, input): &Self::Observed) -> Plan<Step, UpgradePolicyStatus> {
        let before = policy.status.clone().unwrap_or_default();
        let Some(input) = input else { return Plan::without_steps(before) };
        let (steps, status) = plan::plan(input);
        Plan::of_one_feature(
            "admission",
            steps,
            UpgradePolicyStatus { observed_generation: before.observed_generation, ..status },
        )
    }

    async fn apply(&self, (policy, _): &Self::Observed, step: &Step) -> Result<()> {
        let client = self.hub.client.clone();
        match step {
            Step::StoreLedger(ledger) => {
                let annotation = json!(ledger).to_string();
                let version = observe::version_of(&**policy);
                Self::annotate(
                    Api::<UpgradePolicy>::all(client),
                    policy.name(),
                    version,
                    (keys::LAST_ADMITTED, Some(&annotation)),
                )
                .await
            }
            Step::SetAdmission(member, admission) => {
                let api = Api::<ControlPlane>::namespaced(client, &member.namespace);
                Self::annotate(api, &member.name, member.version, (keys::ADMITTED, admission.as_deref())).await
            }
        }
    }

    fn conditions(status: &mut UpgradePolicyStatus) -> &mut Vec<Condition> {
        &mut status.conditions
    }

    fn complete(status: &mut UpgradePolicyStatus, handled: Option<i64>) {
        status.observed_generation = handled.or(status.observed_generation);
    }

    fn urgency(before: &UpgradePolicyStatus, after: &UpgradePolicyStatus) -> Urgency {
        Urgency::of(!have_same_reasons(&before.conditions, &after.conditions), false)
    }

    fn event(&self, before: &UpgradePolicyStatus, after: &UpgradePolicyStatus) -> Option<Event> {
        let halted = |status| find(status, READY).filter(|ready| ready.reason == Reason::Halted);
        halted(&after.conditions)
            .filter(|_| halted(&before.conditions).is_none())
            .map(|ready| Event::warning(Reason::Halted.as_str(), ready))
    }
}
