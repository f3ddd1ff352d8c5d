//! The fields of a control plane that are about an installed cluster: upgrades, rollouts and remediations.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::common::LocalRef;

wire_types! {
    /// How the cluster is upgraded.
    pub struct Upgrade {
        /// Skips the signature check and every safety check, for the upgrade to this one version.
        #[schemars(length(max = 128))]
        pub force_version: Option<String>,
        /// A ConfigMap of release signatures, as oc-mirror writes it. They are copied to the cluster before an upgrade.
        pub signature_config_map_ref: Option<LocalRef>,
        /// Pauses the workers' MachineConfigPools, so that they reboot once for two upgrades.
        pub pause_worker_pools: Option<bool>,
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

    /// An upgrade, whoever started it.
    pub struct UpgradeStatus {
        /// The version that the cluster is applying. Absent once the control plane has it.
        pub version: Option<String>,
        /// The share of the release's manifests that is applied. It can fall back.
        pub percent: Option<i32>,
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
