//! The fields of a control plane that are about an installed cluster: credentials, upgrades, rollouts and remediations.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::common::LocalRef;

wire_types! {
    /// What is kept up to date on the installed cluster.
    pub struct Day2 {
        /// Carries an edit of the pull secret to the cluster. Default: true.
        pub sync_pull_secret: Option<bool>,
        /// Carries an edit of spec.config.sshAuthorizedKey to the cluster. Default: true.
        #[serde(rename = "syncSSHKeys")]
        pub sync_ssh_keys: Option<bool>,
        /// Approves the CSRs of a Machine's Node that is not ready because its certificate has expired. Default: false.
        pub renew_kubelet_certificates: Option<bool>,
    }

    /// How the cluster is upgraded.
    pub struct Upgrade {
        /// Skips the signature check and every safety check, for the upgrade to this one version.
        #[schemars(length(max = 128))]
        pub force_version: Option<String>,
        /// A ConfigMap of release signatures, as oc-mirror writes it. They are copied to the cluster before an upgrade.
        pub signature_config_map_ref: Option<LocalRef>,
        /// Pauses the workers' MachineConfigPools, so that they reboot once for two upgrades.
        pub pause_worker_pools: Option<bool>,
        /// The OpenshiftAssistedUpgradePolicy that admits this cluster's upgrades, and edits of the management cluster's mirrors.
        pub policy_ref: Option<LocalRef>,
        /// A channel of the update graph, such as stable-4.20. Only an update that it recommends starts.
        #[schemars(length(max = 63), regex(pattern = "^[a-z0-9.-]*$"))]
        pub channel: Option<String>,
        /// Where the update graph is read, as upstream in a ClusterVersion. Default: Red Hat's update service.
        #[serde(rename = "updateServiceURL")]
        #[schemars(length(max = 2048), regex(pattern = r"^(https?://[^\s@?#]+)?$"))]
        pub update_service_url: Option<String>,
        /// The names of the risks that a conditional update may have.
        #[schemars(length(max = 256), inner(length(max = 256)))]
        pub accept_risks: Vec<String>,
    }

    /// When outdated control-plane Machines are replaced.
    pub struct Rollout {
        /// Once this time has passed, Machines made before it are replaced.
        pub after: Option<Time>,
        /// If set, Machines are also replaced when their template or config has changed.
        pub strategy: Option<RolloutStrategy>,
    }

    /// How Machines are replaced.
    pub struct RolloutStrategy {
        /// One Machine at a time, which is the only way.
        #[serde(rename = "type")]
        #[schemars(extend("enum" = ["RollingUpdate"]))]
        pub type_: Option<String>,
        /// The settings of RollingUpdate.
        pub rolling_update: Option<RollingUpdate>,
    }

    /// The settings of a rolling update.
    pub struct RollingUpdate {
        /// 1 (the default) adds a Machine first, and needs a spare host. 0 removes one first.
        #[schemars(range(min = 0, max = 1))]
        pub max_surge: Option<i32>,
    }

    /// The limits on remediations. A replacement that fails in its turn counts as a retry.
    pub struct Remediation {
        /// The most retries in a row. Default: no limit.
        #[schemars(range(min = 0))]
        pub max_retry: Option<i32>,
        /// The least time from a remediation to its retry. Default: 0.
        #[schemars(range(min = 0))]
        pub retry_period_seconds: Option<i32>,
        /// A replacement that fails later than this after its remediation starts a new count. Default: 3600.
        #[schemars(range(min = 0))]
        pub min_healthy_period_seconds: Option<i32>,
    }

    /// A remediation of a control-plane Machine.
    pub struct LastRemediation {
        /// The Machine that was deleted.
        pub machine: String,
        /// When that was.
        pub time: Option<Time>,
        /// How many remediations had failed in a row before it.
        pub retry_count: i32,
    }

    /// What a cluster tells its upgrade policy. A change is a release, or a revision of the management cluster's mirrors.
    pub struct ChangesStatus {
        /// The changes that the cluster has, and the last releases that it had.
        pub taken: Vec<String>,
        /// The changes that it asks for, and does not have.
        pub pending: Vec<String>,
        /// The one that would start if it were admitted.
        pub ready: Option<String>,
        /// The one that has started, until the cluster has been seen healthy with it.
        pub running: Option<RunningChange>,
        /// Since when the cluster has been healthy, with no change running.
        pub healthy_since: Option<Time>,
        /// The longest that it had been healthy before that, since its last change.
        pub healthy_seconds: Option<i64>,
        /// Releases that it left before they had soaked. They admit no later wave.
        pub unsoaked: Vec<String>,
    }

    /// A change that has started.
    pub struct RunningChange {
        /// The change.
        pub name: String,
        /// When it started.
        pub since: Option<Time>,
        /// True if OpenShift refuses it, or reports that it fails.
        pub failing: bool,
        /// True if it has reached every node, and the cluster is not healthy.
        pub applied: bool,
    }

    /// An upgrade, whoever started it.
    pub struct UpgradeStatus {
        /// The version that the cluster is applying. Absent once the control plane has it.
        pub version: Option<String>,
        /// The share of the release's manifests that is applied. It can fall back.
        pub percent: Option<i32>,
        /// True while ClusterVersion is Failing, or a pool is degraded. It may still recover by itself.
        pub failing: Option<bool>,
        /// The cluster operators that the upgrade is waiting for.
        pub waiting_for: Vec<String>,
        /// Every MachineConfigPool but the control plane's.
        pub worker_pools: Vec<PoolStatus>,
    }

    /// A MachineConfigPool.
    pub struct PoolStatus {
        /// The pool's name.
        pub name: String,
        /// Updated, Updating, Paused or Degraded.
        pub state: String,
        /// The number of its nodes.
        pub machines: i32,
        /// The number of them that have its newest configuration.
        pub updated_machines: i32,
    }
}

impl ChangesStatus {
    /// An earlier release counts only if it had soaked.
    pub fn has_taken(&self, change: &str) -> bool {
        let is_it = |other: &String| other == change;
        self.taken.first().is_some_and(is_it) || (self.taken.iter().any(is_it) && !self.unsoaked.iter().any(is_it))
    }

    /// In seconds, since its last change.
    pub fn longest_health(&self, now: k8s_openapi::jiff::Timestamp) -> Option<i64> {
        let current = self.healthy_since.as_ref().map(|since| now.duration_since(since.0).as_secs().max(0));
        current.max(self.healthy_seconds)
    }
}
