//! The shape of every reconcile: observe, plan, apply, then at most one status write.

pub(crate) mod backoff;
pub mod debounce;
pub mod events;
mod lanes;
pub mod large_cluster;
pub mod limiter;
pub mod plan;
pub(crate) mod queue;
pub(crate) mod trigger;

use std::fmt::Debug;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::core::object::HasStatus;
use kube::{Client, Resource};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use serde::Serialize;
use serde_json::json;
use tokio::time::Instant;

use crate::cache::Cache;
use crate::conditions::{self, READY, RECONCILED};
use crate::controller::backoff::{FailedFeatures, QUIET_CONFLICTS};
use crate::controller::debounce::Urgency;
use crate::controller::events::Event;
use crate::controller::plan::{Feature, Plan};
use crate::controller::queue::{History, ReconcileOutcome};
use crate::write::FIELD_MANAGER;
use crate::{Error, Key, Kind, Result, Trigger};

/// One step often clears the way for the next. Planning again at once saves the status writes in between.
const PASSES: usize = 8;

pub trait Reconciler: Send + Sync + 'static {
    type Object: Kind + Resource<DynamicType = ()> + HasStatus<Status = Self::Status>;
    type Status: Clone + Default + PartialEq + Serialize + Send + Sync;
    type Observed: Send + Sync;
    type Step: Debug + Send + Sync;

    /// Whether each object says so while the manager waits for the Go provider.
    const REPORTS_STANDSTILL: bool;

    fn objects(&self) -> &Cache<Self::Object>;

    fn observe(
        &self,
        object: Arc<Self::Object>,
        trigger: &Trigger,
    ) -> impl Future<Output = Result<Self::Observed>> + Send;

    /// Decides everything, from the snapshot alone.
    fn plan(seen: &Self::Observed) -> Plan<Self::Step, Self::Status>;

    /// Decides nothing, but for how the installer is made to carry a change out.
    fn apply(&self, seen: &Self::Observed, step: &Self::Step) -> impl Future<Output = Result<()>> + Send;

    /// Another controller of the same manager. It runs while this one does.
    fn companion(&self) -> impl Future<Output = anyhow::Result<()>> {
        std::future::pending()
    }

    /// Adds the metrics that name objects, which only an authorised scraper gets.
    fn register_private_metrics(&self, _registry: &mut prometheus_client::registry::Registry) {}

    fn conditions(status: &mut Self::Status) -> &mut Vec<Condition>;

    /// Fills in what follows from the dated conditions. `handled` is the generation, after a pass without error.
    fn complete(status: &mut Self::Status, handled: Option<i64>);

    /// How soon a change of status must be stored.
    fn urgency(_before: &Self::Status, _after: &Self::Status) -> Urgency {
        Urgency::Now
    }

    /// Called once for each step that was applied.
    fn event_of_step(_seen: &Self::Observed, _step: &Self::Step) -> Option<Event> {
        None
    }

    /// Called once for each change of status that was stored.
    fn event(&self, before: &Self::Status, after: &Self::Status) -> Option<Event>;
}

/// Where the passes of one reconcile ended.
struct LastPass<R: Reconciler> {
    /// The object and its newest status. `None` if the object is gone.
    planned: Option<(Arc<R::Object>, R::Status)>,
    /// A step of the last pass was planned from an outdated view, and so was the status.
    is_outdated: bool,
}

pub(crate) async fn reconcile<R: Reconciler>(
    reconciler: &R,
    client: &Client,
    (key, trigger): (&Key, &Trigger),
    history: History,
    failed: &mut FailedFeatures,
) -> ReconcileOutcome {
    let mut progress = LastPass { planned: None, is_outdated: false };
    let failure = match advance(reconciler, client, (key, trigger), failed, &mut progress).await {
        Ok(()) if progress.planned.is_none() => return ReconcileOutcome::Gone,
        Ok(()) => failed.message(),
        Err(error) if is_quiet(&error, history.failures) => {
            tracing::debug!("planning again: {error}");
            return ReconcileOutcome::Failed;
        }
        Err(error) => {
            tracing::warn!("{error}");
            Some(error.to_string())
        }
    };
    let Some((object, status)) = progress.planned.filter(|_| failure.is_some() || !progress.is_outdated) else {
        return ReconcileOutcome::Failed;
    };
    let (mut before, after) = finish::<R>(&object, status, failure.as_deref());
    let mut debounce = history.debounce;
    if before == after {
        debounce.rest();
    } else {
        let told = conditions::find(R::conditions(&mut before), RECONCILED).map(|it| it.message.clone());
        let urgency = if failure.is_some() && failure != told { Urgency::Now } else { R::urgency(&before, &after) };
        if let Some(due) = debounce.hold(urgency, Instant::now(), history.holding) {
            trigger.wake_at(due);
        } else if let Err(error) = report(reconciler, client, &object, &before, &after).await {
            tracing::warn!("{error}");
            return ReconcileOutcome::Failed;
        }
    }
    if failure.is_some() { ReconcileOutcome::Failed } else { ReconcileOutcome::Done(debounce) }
}

/// Whether a failure to observe, after so many in a row, stays out of the status.
fn is_quiet(error: &Error, failures: usize) -> bool {
    error.is_listing() || (error.is_stale() && failures < QUIET_CONFLICTS)
}

/// Fails only if the object cannot be observed. The failure of a step goes into `failed`.
async fn advance<R: Reconciler>(
    reconciler: &R,
    client: &Client,
    (key, trigger): (&Key, &Trigger),
    failed: &mut FailedFeatures,
    progress: &mut LastPass<R>,
) -> Result<()> {
    for _ in 0..PASSES {
        *progress = LastPass { planned: None, is_outdated: false };
        let Some(object) = reconciler.objects().get(key.namespace(), key.name(), trigger)? else {
            failed.retain(|_| false);
            return Ok(());
        };
        progress.planned = Some((object.clone(), object.status().cloned().unwrap_or_default()));
        let seen = reconciler.observe(object.clone(), trigger).await?;
        let Plan { mut features, status, is_partial } = R::plan(&seen);
        progress.planned = Some((object.clone(), status));
        features.retain(|feature| !feature.steps.is_empty());
        failed.retain(|name| is_partial || features.iter().any(|feature| feature.name == name));

        let mut has_advanced = false;
        for Feature { name, steps } in &features {
            let hash = || {
                BuildHasherDefault::<DefaultHasher>::new().hash_one(format!("{:?}", (object.meta().generation, steps)))
            };
            if let Some(due) = failed.retry_at(name, hash, Instant::now()) {
                trigger.wake_at(due);
                continue;
            }
            match apply(reconciler, client, (&object, &seen), steps).await {
                Ok(()) => {
                    failed.retain(|other| other != *name);
                    has_advanced = true;
                }
                Err(error) => {
                    progress.is_outdated |= error.is_stale();
                    trigger.wake_at(failed.record(name, hash(), error, Instant::now()));
                }
            }
        }
        if !has_advanced {
            break;
        }
    }
    Ok(())
}

async fn apply<R: Reconciler>(
    reconciler: &R,
    client: &Client,
    (object, seen): (&R::Object, &R::Observed),
    steps: &[R::Step],
) -> Result<()> {
    for step in steps {
        reconciler.apply(seen, step).await?;
        if let Some(event) = R::event_of_step(seen, step) {
            events::publish(client, object, event).await;
        }
    }
    Ok(())
}

/// The stored status, and the planned one with its dates and any failure.
fn finish<R: Reconciler>(object: &R::Object, mut status: R::Status, failure: Option<&str>) -> (R::Status, R::Status) {
    let mut stored = object.status().cloned().unwrap_or_default();
    let (all, generation) = (R::conditions(&mut status), object.meta().generation);
    all.retain(|condition| condition.type_ != RECONCILED);
    if let Some(message) = failure {
        // A passing fault must not make a running Machine unready, but it is the best account of one that is.
        if !conditions::find(all, READY).is_some_and(conditions::is_true) {
            conditions::set(all, conditions::false_(READY, Reason::StepFailed, message));
        }
        all.push(conditions::false_(RECONCILED, Reason::StepFailed, message));
    }
    conditions::stamp(all, R::conditions(&mut stored), generation, Timestamp::now());
    R::complete(&mut status, generation.filter(|_| failure.is_none()));
    (stored, status)
}

async fn report<R: Reconciler>(
    reconciler: &R,
    client: &Client,
    object: &R::Object,
    before: &R::Status,
    status: &R::Status,
) -> Result<()> {
    if reconciler.objects().peek(object.namespace(), object.name())?.is_none() {
        return Ok(());
    }
    let patch = json!([
        {"op": "test", "path": "/metadata/uid", "value": object.uid()},
        {"op": "add", "path": "/status", "value": status},
    ]);
    let patch = Patch::Json(serde_json::from_value(patch).map_err(|error| Error::new(error.to_string()))?);
    let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..Default::default() };
    reconciler.objects().patch_status(object, &params, &patch).await?;
    if let Some(event) = reconciler.event(before, status) {
        events::publish(client, object, event).await;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_list_is_never_reported_but_a_lasting_refusal_is() {
        let errors = [Error::listing("hosts"), Error::stale("cannot list hosts"), Error::new("cannot read a Secret")];
        let quiet = errors.map(|error| [0, QUIET_CONFLICTS].map(|failures| is_quiet(&error, failures)));
        assert_eq!(quiet, [[true, true], [true, false], [false, false]]);
    }
}
