//! An upgrade policy, as one of its clusters sees it.

use std::sync::Arc;

use kube::api::ObjectMeta;
use openshift_agent_api::upgrade_policy::{BlockedChange, OpenshiftAssistedUpgradePolicy, UpgradePolicySpec};
use serde::{Deserialize, Serialize};

/// It lacks the counts, and its annotations are not compared. Or each admission would reconcile the whole fleet.
#[derive(Clone, Debug, Default, Deserialize, Serialize, kube::Resource)]
#[resource(inherit = OpenshiftAssistedUpgradePolicy)]
#[serde(default)]
pub struct PolicyRules {
    #[serde(skip_serializing)]
    pub metadata: ObjectMeta,
    pub spec: UpgradePolicySpec,
    pub status: PolicyRulesStatus,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyRulesStatus {
    pub blocked_changes: Vec<BlockedChange>,
}

#[derive(Clone)]
pub struct PolicyView {
    pub policy: Arc<PolicyRules>,
    pub selects_namespace: bool,
}
