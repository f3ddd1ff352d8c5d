//! The cluster state machine, and the credentials that it hands out on the way.

use serde_json::{Value, json};

use super::{ClusterRow, Database, admin_kubeconfig_name, validations};
use crate::{
    json::{Json, base64},
    sim::{
        State, View,
        plan::{Plan, owner_reference},
        workload::Workload,
    },
};

/// Why a `ready` cluster does not start: the reason and message of `RequirementsMet`.
pub fn unmet_requirement(database: &Database, install: &Value) -> Option<(&'static str, String)> {
    let wanted = install.at("spec.provisionRequirements");
    let (masters, workers) = (wanted.number("controlPlaneAgents"), wanted.number("workerAgents"));
    let hosts = database.hosts_of(install.text("spec.clusterDeploymentRef.name"));
    let with_role = |role: &str| hosts.clone().filter(|host| host.role == role).count();
    let known = hosts.clone().filter(|host| host.state == "known").count();
    let unsynced = hosts.clone().filter(|host| host.sync_error.is_some()).count();
    let unapproved = hosts.clone().filter(|host| !host.approved).count();
    let arbiters = wanted.number("arbiterAgents");
    if known != masters + arbiters + workers
        || with_role("master") > masters
        || with_role("arbiter") != arbiters
        || with_role("worker") > workers
    {
        let message = format!(
            "The cluster currently requires exactly {masters} master agents, {arbiters} arbiter agents and {workers} worker agents, but \
             currently registered {} master agents and {} worker agents",
            with_role("master"),
            with_role("worker"),
        );
        Some(("InsufficientAgents", message))
    } else if unsynced > 0 {
        Some(("UnsyncedAgents", format!("The cluster currently has {unsynced} agents with spec error")))
    } else if unapproved > 0 {
        Some(("UnapprovedAgents", format!("The installation is pending on the approval of {unapproved} agents")))
    } else {
        None
    }
}

/// Starts the install with every host that the cluster has.
pub fn begin(database: &mut Database, row: &mut ClusterRow, name: &str, masters: usize) {
    let mut hosts: Vec<_> = database.hosts_of_mut(name).collect();
    hosts.sort_by_key(|host| (host.role != "master", host.role == "worker"));
    for (position, host) in hosts.into_iter().enumerate() {
        if host.role != "arbiter" {
            host.role = if position < masters { "master" } else { "worker" }.into();
        }
        host.bootstrap = position == 0;
        host.enter("preparing-for-installation", "Host is preparing for installation");
    }
    row.preparations += 1;
    row.enter("preparing-for-installation", "Preparing cluster for installation");
}

pub struct Pass<'a> {
    pub view: &'a View,
    pub state: &'a mut State,
    pub plan: &'a mut Plan,
    pub deployment: &'a Value,
    pub install: &'a Value,
    /// While false the controller stops early, though the backend's own monitor goes on.
    pub synced: bool,
}

impl Pass<'_> {
    pub fn advance(&mut self, row: &mut ClusterRow) {
        let held = self.state.knobs_of(&row.capi_name).hold_at == Some(row.state);
        let handed_out =
            self.deployment.flag("spec.installed") || self.install.has("spec.clusterMetadata.adminPasswordSecretRef");
        match row.state {
            _ if row.before_install() => self.discover(row),
            _ if held => {}
            "preparing-for-installation" => self.prepare(row),
            "installing" => self.follow_hosts(row),
            "finalizing" => self.finalize(row),
            "installed" if self.synced && self.install.is("Completed") && handed_out => {
                row.enter("adding-hosts", "cluster is adding hosts to existing OCP cluster");
            }
            _ => {}
        }
        if self.synced && !self.deployment.flag("spec.installed") {
            self.write_credentials(row);
        }
    }

    fn move_hosts(&mut self, from: &str, to: &'static str, info: &str) {
        let hosts = self.state.installer.hosts_of_mut(self.deployment.name());
        hosts.filter(|host| host.state.starts_with(from)).for_each(|host| host.enter(to, info));
    }

    fn discover(&mut self, row: &mut ClusterRow) {
        let hosts: Vec<_> = self.state.installer.hosts_of(self.deployment.name()).collect();
        row.validations = validations::of_cluster(self.install, &hosts);
        let failing: Vec<_> = row.validations.iter().filter(|it| it.failure.is_some()).map(|it| it.id).collect();
        match failing.as_slice() {
            [] => row.enter("ready", "Cluster ready to be installed"),
            ids if ids.contains(&"api-vips-defined") => row.enter("pending-for-input", "User input required"),
            _ => row.enter("insufficient", "Cluster is not ready for install"),
        }
        let held = self.install.flag("spec.holdInstallation")
            || self.deployment.annotation("hive.openshift.io/reconcile-pause") == Some("true");
        let may_start = row.state == "ready" && self.synced && !held;
        if !may_start || unmet_requirement(&self.state.installer, self.install).is_some() {
            return;
        }
        // After a failed preparation, `ready` lasts long enough to be seen.
        if row.preparations > 0 && !self.plan.waited(row.since, 2) {
            return;
        }
        let masters = self.install.number("spec.provisionRequirements.controlPlaneAgents");
        begin(&mut self.state.installer, row, self.deployment.name(), masters);
    }

    fn prepare(&mut self, row: &mut ClusterRow) {
        let wanted = self.install.at("spec.provisionRequirements");
        let hosts = self.state.installer.hosts_of(self.deployment.name());
        if hosts.filter(|host| host.is_installing()).count()
            != wanted.number("controlPlaneAgents") + wanted.number("arbiterAgents") + wanted.number("workerAgents")
        {
            self.move_hosts("preparing", "known", "Host is ready to be installed");
            return row.enter("insufficient", "Cluster is not ready for install");
        }
        if !self.plan.waited(row.since, 1) {
            return;
        }
        self.move_hosts("preparing-for", "preparing-successful", "Host finished successfully to prepare");
        if !self.plan.waited(row.since, 2) {
            return;
        }
        if self.state.knobs_of(&row.capi_name).fail_preparation {
            row.preparation_failure = Some(format!("failed generating install config for cluster {}", row.id));
            self.move_hosts("preparing", "known", "Host is ready to be installed");
            return row.enter("ready", "Cluster ready to be installed");
        }
        row.preparation_failure = None;
        if self.state.workloads.get_mut(&row.openshift_id).is_none() {
            let mut workload = Workload::new(row);
            if let Err(error) = workload.set_up_endpoint(self.deployment, self.install) {
                return row.enter("error", &format!("the lab cannot make certificates: {error}"));
            }
            let maps = self.install.items("spec.manifestsConfigMapRefs").iter();
            let maps = maps.filter_map(|reference| self.view.get("ConfigMap", reference.text("name")));
            maps.flat_map(|map| map.entries("data"))
                .for_each(|(_, file)| workload.apply_manifest(file.as_str().unwrap_or_default()));
            let uploaded = self.state.installer.rest.clusters.get(self.deployment.name());
            uploaded.iter().flat_map(|it| it.manifests.values()).for_each(|file| workload.apply_manifest(file));
            let stored = self
                .view
                .get("Secret", self.deployment.text("spec.pullSecretRef.name"))
                .and_then(|it| it.secret(".dockerconfigjson"));
            workload.set_pull_secret(
                uploaded.map(|it| it.fields.text("pull_secret")).or(stored.as_deref()).unwrap_or_default(),
            );
            self.state.secrets.extend([workload.token.clone(), workload.password.clone()]);
            self.state.workloads.add(workload);
            return self.plan.again();
        }
        self.move_hosts("preparing", "installing", "Installation is in progress");
        row.enter("installing", "Installation in progress");
    }

    fn follow_hosts(&mut self, row: &mut ClusterRow) {
        let wanted = self.install.at("spec.provisionRequirements");
        let workers = wanted.number("workerAgents");
        let needed = [
            ("master", wanted.number("controlPlaneAgents")),
            ("arbiter", wanted.number("arbiterAgents")),
            ("worker", if workers < 2 { 0 } else { 2 }),
        ];
        let hosts = self.state.installer.hosts_of(self.deployment.name());
        let enough = |counts: fn(&str) -> bool| {
            let count = |role| hosts.clone().filter(|host| host.role == role && counts(host.state)).count();
            needed.iter().all(|(role, least)| count(*role) >= *least)
        };
        let (finished, viable) = (enough(|state| state == "installed"), enough(|state| state != "error"));
        drop(hosts);
        if finished {
            row.enter("finalizing", "Finalizing cluster installation");
        } else if !viable {
            self.move_hosts("installing", "error", "Host is part of a cluster that failed to install");
            row.enter("error", "cluster has hosts in error");
        }
    }

    fn finalize(&mut self, row: &mut ClusterRow) {
        let hosts: Vec<_> = self.state.installer.hosts_of(self.deployment.name()).map(|host| host.state).collect();
        if hosts.iter().any(|state| state.starts_with("installing")) || !self.plan.waited(row.since, 1) {
            return;
        }
        self.state.workloads.get_mut(&row.openshift_id).into_iter().for_each(Workload::finish_install);
        if !self.plan.waited(row.since, 3) {
            return;
        }
        if self.state.knobs_of(&row.capi_name).fail_after_completion {
            row.enter("error", "cluster installation timed out while finalizing");
        } else if hosts.contains(&"error") {
            row.enter("installed", "Cluster is installed but some workers did not join");
        } else {
            row.enter("installed", "Cluster is installed");
        }
    }

    /// The kubeconfig comes long before there is a cluster, and is replaced at the end.
    fn write_credentials(&mut self, row: &ClusterRow) {
        let wanted = ["preparing-for-installation", "installing", "finalizing", "installed"].contains(&row.state);
        let Some(workload) = self.state.workloads.get_mut(&row.openshift_id).filter(|_| wanted) else { return };
        let done = row.state == "installed";
        let kubeconfig_name = admin_kubeconfig_name(self.deployment);
        let kubeconfig = json!({"kubeconfig": base64(workload.kubeconfig(self.view, done))});
        let password = json!({"username": base64("kubeadmin"), "password": base64(&workload.password)});
        let mut metadata = json!({
            "clusterID": row.openshift_id,
            "infraID": row.id,
            "adminKubeconfigSecretRef": {"name": kubeconfig_name},
        });
        self.write_secret(&kubeconfig_name, "kubeconfig", kubeconfig, done);
        if done {
            let name = format!("{}-admin-password", self.deployment.name());
            self.write_secret(&name, "kubeadmincreds", password, true);
            metadata["adminPasswordSecretRef"] = json!({"name": name});
        }
        self.plan.patch(self.install, json!({"spec": {"clusterMetadata": metadata}}));
    }

    fn write_secret(&mut self, name: &str, purpose: &str, data: Value, replace: bool) {
        match self.view.get("Secret", name) {
            Some(secret) if replace => drop(self.plan.patch(secret, json!({"data": data}))),
            Some(_) => {}
            None => {
                let labels = json!({
                    "hive.openshift.io/cluster-deployment-name": self.deployment.name(),
                    "hive.openshift.io/secret-type": purpose,
                });
                let metadata = json!({"labels": labels, "ownerReferences": [owner_reference(self.deployment)]});
                self.plan.create(self.view.new_object("Secret", name, json!({"metadata": metadata, "data": data})));
            }
        }
    }
}
