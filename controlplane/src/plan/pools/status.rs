//! How far the workers' MachineConfigPools are.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::WORKERS_UPDATED;
use openshift_agent_api::day2::PoolStatus;
use openshift_agent_api::foreign;
use openshift_agent_api::foreign::openshift::MachineConfigPool;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{self, Wait};

use crate::observed::workload::WorkloadSnapshot;

pub fn worker_pools(snapshot: &WorkloadSnapshot) -> impl Iterator<Item = &Arc<MachineConfigPool>> {
    snapshot.pools.iter().filter(|pool| pool.is_for_workers())
}

pub fn is_empty(pool: &MachineConfigPool) -> bool {
    pool.status.as_ref().is_none_or(|status| status.machine_count == 0)
}

fn is_done(pool: &MachineConfigPool) -> bool {
    let observed = pool.status.as_ref().and_then(|status| status.observed_generation);
    !pool.has_work()
        && foreign::is_true(pool.conditions(), "Updated")
        && observed.is_none_or(|it| Some(it) >= pool.metadata.generation)
}

fn status(pool: &MachineConfigPool) -> PoolStatus {
    let state = match (foreign::is_true(pool.conditions(), "Degraded"), pool.spec.paused, is_done(pool)) {
        (true, ..) => "Degraded",
        (_, true, _) => "Paused",
        (.., true) => "Updated",
        _ => "Updating",
    };
    let (machines, updated_machines) =
        pool.status.as_ref().map_or((0, 0), |status| (status.machine_count, status.updated_machine_count));
    PoolStatus { name: pool.name().to_owned(), state: state.to_owned(), machines, updated_machines }
}

pub fn all(snapshot: &WorkloadSnapshot) -> Vec<PoolStatus> {
    worker_pools(snapshot).map(|pool| status(pool)).collect()
}

pub fn condition(snapshot: &WorkloadSnapshot) -> Condition {
    // A new pool has no Node to update.
    let behind =
        worker_pools(snapshot).map(|pool| (is_done(pool) || (is_empty(pool) && !pool.spec.paused), status(pool)));
    let behind: Vec<_> =
        behind.filter(|(is_done, pool)| !is_done || pool.state == "Degraded").map(|(_, pool)| pool).collect();
    let tell = |pool: &PoolStatus| {
        let state = pool.state.to_lowercase();
        format!("pool {} is {state}, with {} of {} nodes updated", pool.name, pool.updated_machines, pool.machines)
    };
    let reasons =
        [("Degraded", Reason::PoolDegraded), ("Updating", Reason::PoolUpdating), ("Paused", Reason::PoolPaused)];
    let wait = match reasons.into_iter().find(|(state, _)| behind.iter().any(|pool| pool.state == *state)) {
        Some((_, reason)) => Some(Wait::new(reason, behind.iter().map(tell).collect::<Vec<_>>().join("; "))),
        // The pools hear of a new release only near the end of its upgrade.
        None => snapshot.version.applying().map(|it| {
            Wait::new(Reason::WaitingForControlPlane, format!("{} has not reached the pools yet", it.version))
        }),
    };
    conditions::from_wait(WORKERS_UPDATED, wait.as_ref())
}
