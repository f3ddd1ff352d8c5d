//! `OpenshiftAssistedUpgradePolicy`, which admits the changes of many clusters wave by wave.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use kube::core::{Selector, SelectorExt};

use crate::stored::fingerprint::short_hash;

pub const KIND: &str = "OpenshiftAssistedUpgradePolicy";
pub const CRD: &str = "openshiftassistedupgradepolicies.controlplane.cluster.x-k8s.io";
const TIMEOUT_SECONDS: i32 = 4 * 60 * 60;

wire_types! {
    /// The waves, and when to stop.
    #[derive(CustomResource)]
    #[kube(group = "controlplane.cluster.x-k8s.io", version = "v1alpha3", kind = "OpenshiftAssistedUpgradePolicy")]
    #[kube(status = "UpgradePolicyStatus", shortname = "oaup", category = "cluster-api", derive = "Default", derive = "PartialEq")]
    #[kube(label("clusterctl.cluster.x-k8s.io", ""), label("cluster.x-k8s.io/v1beta2", "v1alpha3"))]
    #[kube(doc = "OpenshiftAssistedUpgradePolicy admits the upgrades of the control planes that name it, wave by wave. It never writes a version.")]
    #[kube(printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#)]
    #[kube(printcolumn = r#"{"name":"Waves","type":"string","jsonPath":".status.summary"}"#)]
    #[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
    #[kube(printcolumn = r#"{"name":"Message","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#)]
    pub struct UpgradePolicySpec {
        /// The namespaces whose clusters may join. {} selects all.
        pub namespace_selector: LabelSelector,
        /// While true, only an upgrade with skip-queue starts. What has started goes on.
        pub paused: Option<bool>,
        /// With more failed clusters than this, nothing starts. A number, or a percentage of all, rounded down. Default: 0.
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",
            "message": "write a number from 0, or a percentage such as 10%"
        }]))]
        pub max_failures: Option<IntOrString>,
        /// After this long a change counts as failed. It is never stopped. Default: 14400.
        #[schemars(range(min = 1))]
        pub timeout_seconds: Option<i32>,
        /// A cluster is in the first whose selector matches its Cluster's labels.
        #[serde_with(skip_apply)]
        #[schemars(length(min = 1, max = 16))]
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "self.all(wave, self.exists_one(other, other.name == wave.name))",
            "message": "two waves have the same name"
        }]))]
        pub waves: Vec<Wave>,
    }

    /// Clusters that take a change after those of the waves before.
    pub struct Wave {
        /// The wave's name.
        #[schemars(length(max = 63), regex(pattern = "^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$"))]
        pub name: String,
        /// Selects Clusters by their labels. Default: all that are left.
        pub selector: Option<LabelSelector>,
        /// How many may change at once. A number, or a percentage of the wave, rounded down but at least 1. Default: 1.
        // A rule that matches text would be over the API server's budget in a list.
        #[schemars(extend("pattern" = "^(100|[1-9][0-9]?)%$", "x-kubernetes-validations" = [{
            "rule": "type(self) != int || self >= 1",
            "message": "write a number from 1, or a percentage such as 10%"
        }]))]
        pub max_concurrent: Option<IntOrString>,
        /// How long its clusters must be healthy with a change before the next wave takes it. Default: 0.
        #[schemars(range(min = 0))]
        pub soak_seconds: Option<i32>,
    }

    /// How far the clusters are. All of it can be rebuilt.
    pub struct UpgradePolicyStatus {
        /// Ready is False while the policy needs its user.
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
        pub conditions: Vec<Condition>,
        /// The counts of all waves, on one line.
        pub summary: Option<String>,
        /// The counts of each wave.
        pub waves: Vec<WaveStatus>,
        /// The first 20 clusters that have failed.
        pub failures: Vec<FailedCluster>,
        /// The first 20 changes that a wave may not take yet.
        pub blocked_changes: Vec<BlockedChange>,
        /// The last generation that was handled without error.
        pub observed_generation: Option<i64>,
    }

    /// The clusters of a wave. Those that are installing or paused do not count.
    pub struct WaveStatus {
        /// The wave's name.
        pub name: String,
        /// They ask for a change that has not started.
        pub waiting: i32,
        /// A change has been admitted, or runs.
        pub running: i32,
        /// They have all that they ask for, and have not been healthy for soakSeconds, or are not now.
        pub soaking: i32,
        /// They have all that they ask for, and have soaked.
        pub done: i32,
        /// Their change fails, or has timed out.
        pub failed: i32,
    }

    /// A cluster whose change has failed.
    pub struct FailedCluster {
        /// Its control plane, as NAMESPACE/NAME.
        pub control_plane: String,
        /// The change.
        pub change: String,
        /// Failing, or TimedOut.
        pub reason: String,
    }

    /// A change that a wave may not take yet.
    pub struct BlockedChange {
        /// The wave.
        pub wave: String,
        /// The change.
        pub change: String,
        /// What it waits for.
        pub message: String,
    }
}

/// A selector that is not valid selects nothing.
fn selects(selector: &LabelSelector, labels: &BTreeMap<String, String>) -> bool {
    Selector::try_from(selector.clone()).is_ok_and(|selector| selector.matches(labels))
}

fn share(limit: &Option<IntOrString>, total: usize) -> usize {
    match limit {
        None => 0,
        Some(IntOrString::Int(count)) => usize::try_from(*count).unwrap_or_default(),
        Some(IntOrString::String(text)) => {
            total * usize::from(text.trim_end_matches('%').parse::<u8>().unwrap_or_default()) / 100
        }
    }
}

impl UpgradePolicySpec {
    pub fn is_paused(&self) -> bool {
        self.paused == Some(true)
    }

    /// A wave that selected nothing by mistake would let its canaries' successors go first.
    pub fn check(&self) -> Result<(), String> {
        let of_waves = self
            .waves
            .iter()
            .filter_map(|wave| Some((format!("the selector of wave {}", wave.name), wave.selector.as_ref()?)));
        let mut all = of_waves.chain([("spec.namespaceSelector".to_owned(), &self.namespace_selector)]);
        all.try_for_each(|(field, selector)| {
            Selector::try_from(selector.clone()).map(drop).map_err(|error| format!("{field} is not valid: {error}"))
        })
    }

    pub fn selects_namespace(&self, labels: &BTreeMap<String, String>) -> bool {
        selects(&self.namespace_selector, labels)
    }

    /// For a Cluster with these labels, with the wave's position.
    pub fn wave_of(&self, labels: &BTreeMap<String, String>) -> Option<(usize, &Wave)> {
        self.waves
            .iter()
            .enumerate()
            .find(|(_, wave)| wave.selector.as_ref().is_none_or(|selector| selects(selector, labels)))
    }

    pub fn max_failures(&self, clusters: usize) -> usize {
        share(&self.max_failures, clusters)
    }

    pub fn timeout_seconds(&self) -> i64 {
        self.timeout_seconds.unwrap_or(TIMEOUT_SECONDS).into()
    }
}

impl Wave {
    pub fn max_concurrent(&self, clusters: usize) -> usize {
        share(&self.max_concurrent, clusters).max(1)
    }

    pub fn soak_seconds(&self) -> i64 {
        self.soak_seconds.unwrap_or_default().into()
    }
}

impl WaveStatus {
    pub fn counts(&self) -> [(&'static str, i32); 5] {
        [
            ("waiting", self.waiting),
            ("running", self.running),
            ("soaking", self.soaking),
            ("done", self.done),
            ("failed", self.failed),
        ]
    }
}

/// The name of the change to a release. Sites may have one image under several repositories.
pub fn release_change(version: &str, image: Option<&str>) -> String {
    match image.and_then(|image| image.rsplit(':').next()) {
        Some(tag_or_digest) => format!("{version} (image {})", short_hash(tag_or_digest.as_bytes())),
        None => version.to_owned(),
    }
}
