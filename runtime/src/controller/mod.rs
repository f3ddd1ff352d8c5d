//! The shape of every reconcile: observe, plan, apply, then at most one status write.

pub mod debounce;
pub mod events;
pub mod limiter;
pub(crate) mod queue;
pub(crate) mod trigger;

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
use crate::controller::debounce::Urgency;
use crate::controller::events::Event;
use crate::controller::queue::{History, Outcome};
use crate::write::FIELD_MANAGER;
use crate::{Error, Key, Kind, Result, Trigger};

/// One step often clears the way for the next. Planning again at once saves the status writes in between.
const PASSES: usize = 8;
/// A conflict is routine, and is reported only once it has come this often in a row.
const QUIET_CONFLICTS: usize = 8;

pub struct Plan<Step, Status> {
    /// Applied in order, up to the first that fails.
    pub steps: Vec<Step>,
    pub status: Status,
}

pub trait Reconciler: Send + Sync + 'static {
    type Object: Kind + Resource<DynamicType = ()> + HasStatus<Status = Self::Status>;
    type Status: Clone + Default + PartialEq + Serialize + Send + Sync;
    type Observed: Send + Sync;
    type Step: Send + Sync;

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

    /// Decides nothing.
    fn apply(&self, seen: &Self::Observed, step: &Self::Step) -> impl Future<Output = Result<()>> + Send;

    fn conditions(status: &mut Self::Status) -> &mut Vec<Condition>;

    /// Fills in what follows from the dated conditions. `handled` is the generation, after a pass without error.
    fn complete(status: &mut Self::Status, handled: Option<i64>);

    /// How soon a change of status must be stored.
    fn urgency(_before: &Self::Status, _after: &Self::Status) -> Urgency {
        Urgency::Now
    }

    /// Called once for each change of status that was stored.
    fn event(&self, before: &Self::Status, after: &Self::Status) -> Option<Event>;
}

pub(crate) async fn reconcile<P: Reconciler>(
    reconciler: &P,
    client: &Client,
    key: &Key,
    trigger: &Trigger,
    history: History,
) -> Outcome {
    let mut planned = None;
    let result = advance(reconciler, key, trigger, &mut planned).await;
    let failure = match &result {
        Ok(()) if planned.is_none() => return Outcome::Gone,
        Err(error) if error.is_stale() && history.failures < QUIET_CONFLICTS => {
            tracing::debug!("planning again: {error}");
            return Outcome::Failed;
        }
        other => other.as_ref().err(),
    };
    let mut debounce = history.debounce;
    let change = planned.map(|(object, status)| (finish::<P>(&object, status, failure), object));
    let reported = match change.filter(|((before, after), _)| before != after) {
        Some(((before, after), object)) => {
            let urgency = if failure.is_some() { Urgency::Now } else { P::urgency(&before, &after) };
            match debounce.hold(urgency, Instant::now(), history.holding) {
                Some(due) => {
                    trigger.wake_at(due);
                    Ok(())
                }
                None => report(reconciler, client, &object, &before, &after).await,
            }
        }
        None => {
            debounce.rest();
            Ok(())
        }
    };
    match result.and(reported) {
        Ok(()) => Outcome::Done(debounce),
        Err(error) => {
            tracing::warn!("{error}");
            Outcome::Failed
        }
    }
}

/// Leaves the object and its newest status in `planned`, also when a step fails.
async fn advance<P: Reconciler>(
    reconciler: &P,
    key: &Key,
    trigger: &Trigger,
    planned: &mut Option<(Arc<P::Object>, P::Status)>,
) -> Result<()> {
    for _ in 0..PASSES {
        *planned = None;
        let Some(object) = reconciler.objects().get(&key.namespace, &key.name, trigger)? else { return Ok(()) };
        *planned = Some((object.clone(), object.status().cloned().unwrap_or_default()));
        let seen = reconciler.observe(object.clone(), trigger).await?;
        let Plan { steps, status } = P::plan(&seen);
        *planned = Some((object, status));
        for step in &steps {
            reconciler.apply(&seen, step).await?;
        }
        if steps.is_empty() {
            break;
        }
    }
    Ok(())
}

/// The stored status, and the planned one with its dates and any failure.
fn finish<P: Reconciler>(object: &P::Object, mut status: P::Status, failure: Option<&Error>) -> (P::Status, P::Status) {
    let mut stored = object.status().cloned().unwrap_or_default();
    let (all, generation) = (P::conditions(&mut status), object.meta().generation);
    all.retain(|condition| condition.type_ != RECONCILED);
    if let Some(message) = failure.map(Error::to_string) {
        // A passing fault must not make a running Machine unready, but it is the best account of one that is.
        if !conditions::find(all, READY).is_some_and(conditions::is_true) {
            conditions::set(all, conditions::false_(READY, Reason::StepFailed, &message));
        }
        all.push(conditions::false_(RECONCILED, Reason::StepFailed, &message));
    }
    conditions::stamp(all, P::conditions(&mut stored), generation, Timestamp::now());
    P::complete(&mut status, generation.filter(|_| failure.is_none()));
    (stored, status)
}

async fn report<P: Reconciler>(
    reconciler: &P,
    client: &Client,
    object: &P::Object,
    before: &P::Status,
    status: &P::Status,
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
