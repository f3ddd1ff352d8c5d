//! MachineConfigPools: pausing them, and how far those of the workers are.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::WORKERS_UPDATED;
use openshift_agent_api::day2::PoolStatus;
use openshift_agent_api::foreign::openshift::MachineConfigPool;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::{foreign, keys};
use openshift_agent_runtime::conditions::{Wait, from_wait};
use openshift_agent_runtime::write::Write;

use super::{Planner, Step};
use crate::change::Change;
use crate::facts::WorkloadSnapshot;

fn worker_pools(facts: &WorkloadSnapshot) -> impl Iterator<Item = &Arc<MachineConfigPool>> {
    facts.pools.iter().filter(|pool| pool.is_for_workers())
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

pub fn statuses(facts: &WorkloadSnapshot) -> Vec<PoolStatus> {
    worker_pools(facts).map(|pool| status(pool)).collect()
}

pub fn condition(facts: &WorkloadSnapshot) -> Condition {
    let behind = worker_pools(facts).map(|pool| (is_done(pool), status(pool)));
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
        None => facts.version.applying().map(|it| {
            Wait::new(Reason::WaitingForControlPlane, format!("{} has not reached the pools yet", it.version))
        }),
    };
    from_wait(WORKERS_UPDATED, wait.as_ref())
}

/// The mark is on the pool itself, so it is written together with the pause and outlives any move.
pub fn pause(pool: &Arc<MachineConfigPool>, wanted: bool) -> Option<Change> {
    let is_due = if wanted { !pool.spec.paused } else { pool.annotation(keys::PAUSED_POOL).is_some() };
    let fit = |pool: &mut MachineConfigPool| {
        pool.spec.paused = wanted;
        annotate(&mut pool.metadata, keys::PAUSED_POOL, wanted.then_some(""));
    };
    is_due.then(|| Write::edit(pool, fit)).flatten().map(Change::Pool)
}

impl Planner<'_> {
    pub fn pause_pools(&mut self, facts: &WorkloadSnapshot) {
        let wanted = self.control_plane().spec.upgrade.as_ref().and_then(|it| it.pause_worker_pools) == Some(true);
        self.steps.extend(worker_pools(facts).filter_map(|pool| pause(pool, wanted)).map(Step::Cluster));
    }
}
