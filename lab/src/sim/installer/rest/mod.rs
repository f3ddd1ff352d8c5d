//! The Assisted Installer in its REST mode, under `/sites/<namespace>`. It shares the rows and the state machines of
//! the Kubernetes mode, but approves nothing, starts nothing and converts nothing by itself.

mod as_objects;
mod clusters;
mod hosts;
mod login;
mod server;
pub mod swagger;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::{Value, json};

pub use login::{Logins, credential};
pub(super) use server::{handle, is_for_rest};

use super::{checks, lifecycle};
use crate::{
    json::Json,
    sim::{State, View, plan::Plan},
};

#[derive(Default, serde::Deserialize, serde::Serialize)]
pub struct Records {
    /// By the key of its [`super::ClusterRow`]: its name, or its id if that name is taken.
    pub clusters: BTreeMap<String, Registered>,
    /// What each was made from, by its id, which is also the key of its [`super::InfraEnvRow`].
    pub infra_envs: BTreeMap<String, Value>,
    /// The method and path of each request, with `{id}` for each id.
    #[serde(skip)]
    pub requests: Vec<String>,
    /// The same for those that changed something.
    #[serde(skip)]
    pub changes: Vec<String>,
    /// Requests that break the API's definition.
    #[serde(skip)]
    pub invalid: Vec<String>,
    #[serde(skip)]
    pub logins: Logins,
    /// With it, each ISO URL is signed anew, and ends in the millisecond at which it expires.
    #[serde(skip)]
    pub iso_lifetime: Option<Duration>,
    /// What happens to the first reply to each distinct change.
    #[serde(skip)]
    pub first_replies: Fate,
    /// Changes whose reply was withheld.
    #[serde(skip)]
    pub withheld: BTreeSet<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fate {
    #[default]
    Sent,
    /// The connection is closed.
    Lost,
    /// The connection stays open, and silent.
    Held,
}

#[derive(Clone, serde::Deserialize, serde::Serialize)]
pub struct Registered {
    /// The body that made it, with every update merged in.
    pub fields: Value,
    pub install_config: String,
    pub manifests: BTreeMap<String, String>,
    created: String,
    /// How many workers it started with.
    workers: usize,
    #[serde(default)]
    arbiters: usize,
}

impl Registered {
    /// The cluster as a ClusterDeployment and an AgentClusterInstall, which is what the shared checks read.
    fn as_objects(&self, key: &str) -> (Value, Value) {
        let fields = &self.fields;
        let vips = |list: &str| fields.items(list).iter().map(|vip| vip["ip"].clone()).collect::<Value>();
        let pods = fields.items("cluster_networks").iter();
        let networking = json!({
            "clusterNetwork": pods.map(|it| json!({"cidr": it["cidr"], "hostPrefix": it["host_prefix"]})).collect::<Value>(),
            "serviceNetwork": fields["service_networks"],
            "machineNetwork": fields["machine_networks"],
            "userManagedNetworking": fields["user_managed_networking"],
        });
        let spec = json!({
            "clusterDeploymentRef": {"name": key},
            "provisionRequirements": {"controlPlaneAgents": fields["control_plane_count"], "arbiterAgents": self.arbiters, "workerAgents": self.workers},
            "networking": networking,
            "apiVIPs": vips("api_vips"),
            "ingressVIPs": vips("ingress_vips"),
            "sshPublicKey": fields["ssh_public_key"],
            "proxy": proxy(fields),
        });
        let overrides = Some(&self.install_config).filter(|overrides| !["", "{}"].contains(&overrides.as_str()));
        let names = json!({"clusterName": fields["name"], "baseDomain": fields["base_dns_domain"]});
        (
            json!({"metadata": {"name": key}, "spec": names}),
            json!({"metadata": {"annotations": {checks::OVERRIDES: overrides}}, "spec": spec}),
        )
    }
}

/// The proxy among these fields, in the Kubernetes API's spelling.
fn proxy(fields: &Value) -> Value {
    json!({"httpProxy": fields["http_proxy"], "httpsProxy": fields["https_proxy"], "noProxy": fields["no_proxy"]})
}

pub(super) fn step(view: &View, state: &mut State, plan: &mut Plan) {
    let all = state.installer.rest.clusters.iter();
    for (key, (deployment, install)) in all.map(|(key, it)| (key.clone(), it.as_objects(key))).collect::<Vec<_>>() {
        let Some(mut row) = state.installer.clusters.get(&key).cloned() else { continue };
        let before = row.state;
        lifecycle::Pass { view, state, plan, deployment: &deployment, install: &install, synced: false }
            .advance(&mut row);
        if before != row.state {
            plan.again();
        }
        state.installer.clusters.insert(key, row);
    }
}

/// A status and its reason.
type Refusal = (u16, String);
/// A status and its body. A string is sent as it is.
type Answer = Result<(u16, Value), Refusal>;

fn refuse_unless(holds: bool, status: u16, reason: impl Into<String>) -> Result<(), Refusal> {
    checks::require(holds, reason).map_err(|reason| (status, reason))
}

fn bad_request(reason: String) -> Refusal {
    (400, reason)
}

fn not_found() -> Refusal {
    (404, "record not found".into())
}
