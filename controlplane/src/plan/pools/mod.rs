//! MachineConfigPools: those of the groups of workers, and pausing any.

pub mod status;

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use openshift_agent_api::check::host;
use openshift_agent_api::foreign::openshift::{MachineConfigPool, MachineConfigPoolSpec};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::names::pool_manifests_name;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;
use serde_json::json;

use super::secrets::ensure_manifests;
use crate::context::pools::{POOL, wanted};
use crate::context::{Context, user_manifests};
use crate::observed::workload::WorkloadSnapshot;
use crate::plan::effects::Effects;
use crate::plan::step::{Step, WorkloadChange};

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

/// Returns the name of their ConfigMap, if there are any.
pub fn ensure_install_manifests(cx: Context, out: &mut Effects) -> Result<Option<String>, Wait> {
    let is_given = |name: &str| user_manifests::definitions(cx.seen, POOL).any(|given| given.name == name);
    let missing = wanted(cx.seen).into_iter().filter(|name| !is_given(name));
    let files = missing.map(|name| (format!("machine-config-pool-{name}.yaml"), json!(new_pool(name)).to_string()));
    ensure_manifests(cx, pool_manifests_name(cx.control_plane.name()), files.collect(), out)
}

/// Gives an installed cluster the pools that its groups name, and removes those of ours that are no longer used.
pub fn plan(cx: Context, out: &mut Effects) {
    let Some(snapshot) = cx.seen.snapshot() else { return };
    let wanted = wanted(cx.seen);
    let missing = wanted.iter().filter(|name| snapshot.pools.iter().all(|pool| pool.name() != **name));
    let mut writes = Vec::from_iter(missing.map(|name| Write::Create(new_pool(name))));
    // A group whose template is missing may want any of them.
    if cx.seen.groups.iter().all(|group| group.template.is_some()) {
        let ours = snapshot.pools.iter().filter(|pool| pool.label(keys::MANAGED).is_some());
        let unused = ours.filter(|pool| !wanted.contains(pool.name()) && status::is_empty(pool));
        writes.extend(unused.filter_map(Write::delete));
    }
    out.steps.extend(writes.into_iter().map(WorkloadChange::Pool).map(Step::Workload));
}

/// The mark is on the pool itself, so it is written together with the pause and outlives any move.
pub fn pause(pool: &Arc<MachineConfigPool>, wanted: bool) -> Option<WorkloadChange> {
    let is_due = if wanted { !pool.spec.paused } else { pool.annotation(keys::PAUSED_POOL).is_some() };
    let update = |pool: &mut MachineConfigPool| {
        pool.spec.paused = wanted;
        annotate(&mut pool.metadata, keys::PAUSED_POOL, wanted.then_some(""));
    };
    is_due.then(|| Write::edit(pool, update)).flatten().map(WorkloadChange::Pool)
}

pub fn pause_workers(cx: Context, snapshot: &WorkloadSnapshot, out: &mut Effects) {
    let is_wanted = cx.control_plane.spec.upgrade.as_ref().and_then(|upgrade| upgrade.pause_worker_pools) == Some(true);
    out.steps.extend(status::worker_pools(snapshot).filter_map(|pool| pause(pool, is_wanted)).map(Step::Workload));
}
