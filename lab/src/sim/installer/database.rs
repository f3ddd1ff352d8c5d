//! The installer's rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::{SyncError, normalize_architecture, validations::Validation};
use crate::{json::Json, registry::Release, sim::hosts::Host};

#[derive(Default, serde::Deserialize, serde::Serialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Database {
    /// By the ClusterDeployment's name.
    pub clusters: BTreeMap<String, ClusterRow>,
    /// By the InfraEnv's name.
    pub infra_envs: BTreeMap<String, InfraEnvRow>,
    pub hosts: Vec<HostRow>,
    pub ignition_fetches: usize,
    pub rest: super::rest::Records,
}

#[derive(Clone, serde::Deserialize, serde::Serialize)]
pub struct ClusterRow {
    pub id: String,
    pub openshift_id: String,
    /// The Cluster whose knobs apply.
    pub capi_name: String,
    pub state: &'static str,
    pub info: String,
    #[serde(skip, default = "Instant::now")]
    pub since: Instant,
    pub release: Release,
    pub image: String,
    pub single_node: bool,
    pub imported: bool,
    pub pull_secret: String,
    pub consumer: String,
    #[serde(skip)]
    pub validations: Vec<Validation>,
    pub preparations: usize,
    pub preparation_failure: Option<String>,
}

impl ClusterRow {
    pub fn enter(&mut self, state: &'static str, info: &str) {
        if self.state != state {
            (self.state, self.since) = (state, Instant::now());
        }
        self.info = info.into();
    }

    pub fn before_install(&self) -> bool {
        ["insufficient", "pending-for-input", "ready"].contains(&self.state)
    }

    pub fn accepts_hosts(&self) -> bool {
        self.before_install() || self.state == "adding-hosts"
    }
}

#[derive(Clone, serde::Deserialize, serde::Serialize)]
pub struct InfraEnvRow {
    pub id: String,
    /// Every token of this row starts with this.
    pub token_stem: String,
    /// The name and row id of the cluster that its hosts are born into.
    pub cluster: Option<(String, String)>,
    pub architecture: String,
    pub ignition: String,
    /// Changes with any input, and the URLs with it.
    pub revision: String,
    pub created: String,
}

impl InfraEnvRow {
    /// Shaped like a JWT. The claims lead the HTTP service to the namespace.
    pub fn new_token_stem(namespace: &str, id: &str) -> String {
        let claims = URL_SAFE_NO_PAD.encode(json!({"infra_env_id": id, "namespace": namespace}).to_string());
        format!("eyJhbGciOiJFUzI1NiIsInR5cCI6IkpXVCJ9.{claims}.{}", crate::json::random_text(40))
    }

    pub fn namespace_of(token: &str) -> Option<String> {
        let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
        Some(claims.text("namespace").into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
pub enum AgentObject {
    Wanted,
    Requested,
    Present,
    /// The hardware's old Agent is in the way.
    Denied,
}

#[derive(Clone, serde::Deserialize, serde::Serialize)]
pub struct HostRow {
    pub id: String,
    /// The simulated host, and which of its boots registered.
    pub host: String,
    pub boot: usize,
    pub infra_env: String,
    pub cluster: Option<String>,
    pub agent: AgentObject,
    pub state: &'static str,
    pub info: String,
    #[serde(skip, default = "Instant::now")]
    pub since: Instant,
    pub day2: bool,
    pub bootstrap: bool,
    /// The only host of a single-node install.
    pub alone: bool,
    pub stage: Option<usize>,
    pub inventory: Value,
    #[serde(skip)]
    pub validations: Vec<Validation>,
    #[serde(skip)]
    pub sync_error: Option<SyncError>,
    pub cleanup_failed: bool,
    pub approved: bool,
    pub role: String,
    pub requested_hostname: String,
    pub disk: Option<String>,
    /// The ids of the bootable disks that are not to be zeroed.
    #[serde(default)]
    pub skipped_disks: BTreeSet<String>,
    pub installer_args: Vec<String>,
    pub ignition: String,
    pub node_labels: Value,
    pub pool: String,
}

impl HostRow {
    pub fn enter(&mut self, state: &'static str, info: &str) {
        if self.state != state {
            (self.state, self.since) = (state, Instant::now());
        }
        self.info = info.into();
    }

    pub fn hostname(&self) -> &str {
        if self.requested_hostname.is_empty() { self.inventory.text("hostname") } else { &self.requested_hostname }
    }

    pub fn before_install(&self) -> bool {
        let state = self.state.trim_end_matches("-unbound");
        ["discovering", "known", "insufficient", "disconnected", "binding"].contains(&state)
    }

    pub fn is_installing(&self) -> bool {
        self.state.starts_with("preparing") || self.state.starts_with("installing")
    }

    pub fn stages(&self) -> Vec<&'static str> {
        let (write, control_plane) = ("Writing image to disk", "Waiting for control plane");
        let middle: &[&str] = match (self.role.as_str(), self.bootstrap) {
            (_, true) if self.alone => &["Waiting for bootkube", write, "Rebooting"],
            (_, true) => {
                &[write, control_plane, "Waiting for bootkube", "Waiting for controller", "Rebooting", "Configuring"]
            }
            ("master" | "arbiter", _) => &[write, "Rebooting", "Configuring"],
            _ => &[write, control_plane, "Rebooting", "Waiting for ignition", "Configuring"],
        };
        [&["Starting installation", "Installing"], middle, &["Joined", "Done"]].concat()
    }

    pub fn current_stage(&self) -> Option<&'static str> {
        self.stage.map(|position| self.stages()[position])
    }

    pub fn percentage(&self) -> usize {
        self.stage.map_or(0, |position| (position + 1) * 100 / self.stages().len())
    }

    pub(super) fn bind(&mut self, name: &str, cluster: &ClusterRow) {
        self.cluster = Some(name.into());
        self.day2 = cluster.state == "adding-hosts";
        self.alone = cluster.single_node && !self.day2;
        self.bootstrap = self.alone;
        if self.role == "auto-assign" && (self.day2 || self.alone) {
            self.role = if self.day2 { "worker" } else { "master" }.into();
        }
    }
}

pub enum Refusal {
    /// A 409.
    WrongTime(String),
    DeadBootData(String),
}

impl Database {
    pub fn infra_env_of(&self, token: &str) -> Option<(&String, &InfraEnvRow)> {
        self.infra_envs.iter().find(|(_, row)| token.starts_with(&row.token_stem))
    }

    pub fn hosts_of<'a>(&'a self, cluster: &'a str) -> impl Iterator<Item = &'a HostRow> + Clone {
        self.hosts.iter().filter(move |host| host.cluster.as_deref() == Some(cluster))
    }

    pub(super) fn hosts_of_mut<'a>(&'a mut self, cluster: &'a str) -> impl Iterator<Item = &'a mut HostRow> {
        self.hosts.iter_mut().filter(move |host| host.cluster.as_deref() == Some(cluster))
    }

    pub fn register(&mut self, token: &str, name: &str, host: &Host) -> Result<(), Refusal> {
        let dead = |why: &str| Refusal::DeadBootData(why.into());
        let (infra_env, source) = self.infra_env_of(token).ok_or_else(|| dead("401: the InfraEnv has gone"))?;
        if !host.boots_from_disk() && source.architecture != normalize_architecture(&host.hardware.architecture) {
            return Err(dead("the ISO is for another architecture"));
        }
        let mut row = HostRow {
            id: host.hardware.id(),
            host: name.into(),
            boot: host.record.boots.len(),
            infra_env: infra_env.clone(),
            cluster: None,
            agent: AgentObject::Wanted,
            state: if source.cluster.is_some() { "discovering" } else { "discovering-unbound" },
            info: "Waiting for host to send hardware details".into(),
            since: Instant::now(),
            day2: false,
            bootstrap: false,
            alone: false,
            stage: None,
            inventory: Value::Null,
            validations: Vec::new(),
            sync_error: None,
            cleanup_failed: false,
            approved: false,
            role: "auto-assign".into(),
            requested_hostname: String::new(),
            disk: None,
            skipped_disks: BTreeSet::new(),
            installer_args: Vec::new(),
            ignition: String::new(),
            node_labels: Value::Null,
            pool: String::new(),
        };
        if let Some((name, id)) = &source.cluster {
            let cluster = self.clusters.get(name).filter(|cluster| cluster.id == *id);
            let cluster = cluster.ok_or_else(|| dead("404: the InfraEnv's cluster has gone"))?;
            if !cluster.accepts_hosts() {
                return Err(Refusal::WrongTime(format!("409: cluster {name} is {}", cluster.state)));
            }
            row.bind(name, cluster);
        }
        match self.hosts.iter_mut().find(|known| known.id == row.id && known.infra_env == row.infra_env) {
            Some(known) if known.before_install() || known.state.starts_with("unbinding") => {
                *known = HostRow { agent: known.agent, ..row };
            }
            Some(known) => return Err(Refusal::WrongTime(format!("409: the host is {}", known.state))),
            None => self.hosts.push(row),
        }
        Ok(())
    }
}
