//! What the groups of workers need of their cluster: their MachineConfigPools, and room for OpenShift's own pods.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::{groups, host};
use openshift_agent_api::config::ConfigSpec;
use openshift_agent_api::foreign::openshift::{MachineConfigPool, MachineConfigPoolSpec};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pool_manifests_name;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;
use serde_json::json;

use super::{Planner, Step, user_manifests};
use crate::change::Change;
use crate::facts::WorkloadSnapshot;
use crate::observe::{Group, Observed};

const POOL: &str = "MachineConfigPool";

fn spec_of(group: &Group) -> Option<&ConfigSpec> {
    group.template.as_ref()?.spec.template.spec.as_ref()
}

/// A group that is scaled to zero keeps its pool, and so does a Machine that outlives its group.
pub fn wanted_pools(seen: &Observed) -> BTreeSet<&str> {
    let of_machines = seen.workers.iter().filter_map(|worker| Some(&worker.config.as_ref()?.spec));
    seen.groups.iter().filter_map(spec_of).chain(of_machines).filter_map(|spec| host::pool(spec).ok()?).collect()
}

pub fn manifests_name(seen: &Observed) -> String {
    pool_manifests_name(seen.control_plane.name())
}

pub fn check_room(seen: &Observed, settings: &ClusterSettings) -> Result<(), String> {
    let sized = seen.groups.iter().filter_map(|it| Some((it.deployment.spec.replicas.unwrap_or(1), spec_of(it)?)));
    groups::room(settings, sized)
}

fn new_pool(name: &str) -> MachineConfigPool {
    let roles = LabelSelectorRequirement {
        key: "machineconfiguration.openshift.io/role".to_owned(),
        operator: "In".to_owned(),
        values: Some(vec!["worker".to_owned(), name.to_owned()]),
    };
    let spec = MachineConfigPoolSpec {
        machine_config_selector: Some(LabelSelector { match_expressions: Some(vec![roles]), ..Default::default() }),
        node_selector: Some(LabelSelector {
            match_labels: Some([(host::role_label(name), String::new())].into()),
            ..Default::default()
        }),
        ..Default::default()
    };
    let mut pool = MachineConfigPool::new(name, spec);
    // KubeletConfigs and tuning profiles choose a pool by the second.
    let labels = [keys::MANAGED.to_owned(), format!("pools.operator.machineconfiguration.openshift.io/{name}")];
    pool.metadata.labels = Some(labels.map(|key| (key, String::new())).into());
    pool
}

/// The installer looks for a host's pool in the first document of each file, once the hosts have booted.
pub fn check_pools_are_found(seen: &Observed) -> Result<(), String> {
    let hidden =
        |name: &&str| user_manifests::definitions(seen, POOL).any(|it| it.name == *name && !it.is_first_in_file);
    match wanted_pools(seen).into_iter().find(hidden) {
        Some(name) => Err(format!("{POOL} {name} must be the first document of its file, or the installer misses it")),
        None => Ok(()),
    }
}

impl Planner<'_> {
    /// Returns the name of their ConfigMap, if there are any.
    pub fn keep_pool_manifests(&mut self) -> Result<Option<String>, Wait> {
        let is_given = |name: &str| user_manifests::definitions(self.seen, POOL).any(|it| it.name == name);
        let missing = wanted_pools(self.seen).into_iter().filter(|name| !is_given(name));
        let files = missing.map(|name| (format!("machine-config-pool-{name}.yaml"), json!(new_pool(name)).to_string()));
        self.keep_manifests(manifests_name(self.seen), files.collect())
    }

    pub fn keep_pools(&mut self, facts: &WorkloadSnapshot) {
        let wanted = wanted_pools(self.seen);
        let missing = wanted.iter().filter(|name| facts.pools.iter().all(|pool| pool.name() != **name));
        let mut writes: Vec<_> = missing.map(|name| Write::Create(new_pool(name))).collect();
        // A group whose template is missing may want any of them.
        if self.seen.groups.iter().all(|group| group.template.is_some()) {
            let spare = facts.pools.iter().filter(|pool| is_spare(pool, &wanted));
            let is_empty =
                |pool: &&std::sync::Arc<MachineConfigPool>| pool.status.as_ref().is_none_or(|it| it.machine_count == 0);
            writes.extend(spare.filter(is_empty).filter_map(Write::delete));
        }
        self.steps.extend(writes.into_iter().map(Change::Pool).map(Step::Cluster));
    }
}

fn is_spare(pool: &MachineConfigPool, wanted: &BTreeSet<&str>) -> bool {
    pool.label(keys::MANAGED).is_some() && !wanted.contains(pool.name())
}
