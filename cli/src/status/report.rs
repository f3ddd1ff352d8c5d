//! What `status` says about a cluster, as data.

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::condition::{DATA_SECRET_AVAILABLE, HOST_APPROVED, HOST_INSTALLED};
use openshift_agent_api::day2::PoolStatus;
use openshift_agent_api::foreign::{self, capi::Machine};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use serde::Serialize;

use super::Snapshot;
use super::advice::{self, BecomesProblem};
use super::verdict::{self, WaitingFor};

/// The installer's stages for a host. Each role skips some.
const STAGES: [&str; 13] = [
    "Starting installation",
    "Installing",
    "Writing image to disk",
    "Copying registry data to disk",
    "Waiting for control plane",
    "Waiting for bootkube",
    "Waiting for controller",
    "Rebooting",
    "Waiting for ignition",
    "Configuring",
    "Joined",
    "Done",
    "Ready",
];

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub namespace: String,
    pub name: String,
    pub state: String,
    pub version: String,
    /// The version that it is being upgraded to.
    pub target_version: Option<String>,
    /// Of the install or the upgrade under way.
    pub percent: Option<i32>,
    pub control_plane: Count,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arbiter: Option<Count>,
    pub workers: Count,
    pub waiting_for: Option<WaitingFor>,
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<Row>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub worker_pools: Vec<PoolStatus>,
}

#[derive(Debug, Serialize)]
pub struct Count {
    pub ready: i64,
    pub desired: i64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub name: String,
    pub host: Option<String>,
    pub node: Option<String>,
    pub role: &'static str,
    pub stage: String,
    pub percent: i32,
    pub is_problem: bool,
}

impl Report {
    pub fn new(seen: &Snapshot, now: Timestamp) -> Self {
        let (state, waiting_for) = verdict::verdict(seen, now);
        let (spec, status) = (seen.control_plane.as_ref().map(|it| &it.spec), seen.status());
        let asked = spec.map(|spec| spec.distribution_version.clone()).unwrap_or_default();
        let version = status.and_then(|status| status.distribution_version.clone()).unwrap_or_else(|| asked.clone());
        let upgrade = status.and_then(|status| status.upgrade.as_ref());
        let install = status.and_then(|status| status.install.as_ref()).filter(|install| install.stage != "Installed");
        let nodes = spec.and_then(|spec| spec.replicas).unwrap_or_default();
        let mut machines: Vec<_> = seen.machines.iter().map(|machine| row(seen, machine, nodes == 1)).collect();
        machines.sort_by(|a, b| (a.role, &a.name).cmp(&(b.role, &b.name)));
        Self {
            namespace: seen.cluster.namespace().to_owned(),
            name: seen.cluster.name().to_owned(),
            target_version: upgrade.and_then(|it| it.version.clone()).or(Some(asked)).filter(|it| *it != version),
            version,
            percent: install.map(|install| install.percent).or(upgrade.and_then(|upgrade| upgrade.percent)),
            control_plane: Count {
                ready: status.and_then(|it| it.ready_replicas).unwrap_or_default().into(),
                desired: nodes.into(),
            },
            arbiter: status
                .and_then(|it| it.arbiter.as_ref())
                .map(|it| Count { ready: it.ready_replicas.into(), desired: 1 }),
            workers: Count {
                ready: seen.groups.iter().map(|group| i64::from(group.ready())).sum(),
                desired: seen.groups.iter().map(|group| i64::from(group.wanted())).sum(),
            },
            notes: verdict::notes(seen),
            worker_pools: upgrade.map(|upgrade| upgrade.worker_pools.clone()).unwrap_or_default(),
            state,
            waiting_for,
            machines,
        }
    }

    pub fn has_problem(&self) -> bool {
        self.waiting_for.as_ref().is_some_and(|wait| wait.is_problem)
    }
}

fn row(seen: &Snapshot, machine: &Machine, is_single_node: bool) -> Row {
    let config = seen.config_of(machine);
    let approved = config.and_then(|config| config.status.as_ref()?.host.as_ref());
    let host = seen.host_of(machine).or(approved.map(|host| host.name.as_str()));
    let condition = |type_| config.and_then(|config| config.condition(type_));
    let holds = |type_| condition(type_).is_some_and(|it| it.status == "True");
    let unmet = config.zip(condition(HOST_INSTALLED).filter(|installed| installed.status != "True"));
    let reason = unmet.and_then(|(config, installed)| advice::reason_of(config, installed));
    let needs_user = unmet.is_some() && advice::about(reason, is_single_node).0 == BecomesProblem::AtOnce;
    let is_false = |type_| foreign::condition(machine.conditions(), type_).is_some_and(|it| it.status == "False");
    let has_joined = holds(HOST_INSTALLED) || machine.node_name().is_some();
    let (stage, percent, is_problem) = match approved.and_then(|host| host.stage.as_deref()) {
        _ if machine.is_deleting() => ("Deleting", 0, false),
        _ if has_joined && is_false("EtcdMemberHealthy") => ("etcd not healthy", 95, true),
        _ if has_joined && foreign::is_true(machine.conditions(), "Ready") => ("Ready", 100, false),
        _ if holds(HOST_INSTALLED) => ("Not ready", 95, false),
        stage if reason == Some(Reason::HostFailed) => {
            ("Failed", stage.map_or(20, |it| share(it, is_single_node)), true)
        }
        Some(stage) => (stage, share(stage, is_single_node && machine.is_control_plane()), needs_user),
        None if !holds(DATA_SECRET_AVAILABLE) => ("Pending", 0, needs_user),
        None if !holds(HOST_APPROVED) && host.is_none() && machine.is_on_metal3() => {
            ("Waiting for a host", 0, needs_user)
        }
        None if !holds(HOST_APPROVED) => (if needs_user { "Not approved" } else { "Booting" }, 5, needs_user),
        None if reason.map(Reason::in_condition) == Some(Reason::HostNotReady) => {
            (if needs_user { "Failing validations" } else { "Validating" }, 10, needs_user)
        }
        None if reason == Some(Reason::WaitingForInstall) => ("Ready to install", 15, false),
        None => ("Preparing", 20, false),
    };
    Row {
        name: machine.name().to_owned(),
        host: host.map(str::to_owned),
        node: machine.node_name().map(str::to_owned),
        role: match machine.label(keys::ARBITER) {
            Some(_) => "arbiter",
            None if machine.is_control_plane() => "control",
            None => "worker",
        },
        stage: stage.to_owned(),
        percent,
        is_problem,
    }
}

/// A stage's place in the order, between 20 and 100. It counts stages, not time.
fn share(stage: &str, is_single_node: bool) -> i32 {
    // A single node runs bootkube before it writes its disk.
    let stage = if is_single_node && stage == "Waiting for bootkube" { "Installing" } else { stage };
    let position = STAGES.iter().position(|known| *known == stage).map_or(0, |position| position + 1);
    20 + (80 * position / STAGES.len()) as i32
}
