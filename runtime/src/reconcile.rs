//! The shape of every reconcile: observe, plan, apply, then at most one status write.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::core::object::HasStatus;
use kube::{Client, Resource};
use openshift_agent_api::meta::Meta;
use serde::Serialize;
use serde_json::json;
use tokio::time::Instant;

use crate::cache::Cache;
use crate::conditions::{self, READY, RECONCILED};
use crate::events::{self, Milestone};
use crate::pace::Urgency;
use crate::queue::{History, Outcome};
use crate::write::FIELD_MANAGER;
use crate::{Error, Key, Kind, Result, Waker};

/// One step often clears the way for the next. Planning again at once saves the status writes in between.
const PASSES: usize = 8;
/// A conflict is routine, and is reported only once it has come this often in a row.
const QUIET_CONFLICTS: usize = 8;

pub struct Plan<Step, Status> {
    /// Applied in order, up to the first that fails.
    pub steps: Vec<Step>,
    pub status: Status,
}

pub trait Provider: Send + Sync + 'static {
    type Object: Kind + Resource<DynamicType = ()> + HasStatus<Status = Self::Status>;
    type Status: Clone + Default + PartialEq + Serialize + Send + Sync;
    type Observed: Send + Sync;
    type Step: Send + Sync;

    /// Whether each object says so while the manager waits for the Go provider.
    const REPORTS_STANDSTILL: bool;

    fn objects(&self) -> &Cache<Self::Object>;

    fn observe(&self, object: Arc<Self::Object>, waker: &Waker) -> impl Future<Output = Result<Self::Observed>> + Send;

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
    fn milestone(&self, before: &Self::Status, after: &Self::Status) -> Option<Milestone>;
}

pub(crate) async fn reconcile<P: Provider>(
    provider: &P,
    client: &Client,
    key: &Key,
    waker: &Waker,
    history: History,
) -> Outcome {
    let mut planned = None;
    let result = advance(provider, key, waker, &mut planned).await;
    let failure = match &result {
        Ok(()) if planned.is_none() => return Outcome::Gone,
        Err(error) if error.is_stale() && history.failures < QUIET_CONFLICTS => {
            tracing::debug!("planning again: {error}");
            return Outcome::Failed;
        }
        other => other.as_ref().err(),
    };
    let mut pace = history.pace;
    let change = planned.map(|(object, status)| (finish::<P>(&object, status, failure), object));
    let reported = match change.filter(|((before, after), _)| before != after) {
        Some(((before, after), object)) => {
            let urgency = if failure.is_some() { Urgency::Now } else { P::urgency(&before, &after) };
            match pace.hold(urgency, Instant::now(), history.holding) {
                Some(due) => {
                    waker.wake_at(due);
                    Ok(())
                }
                None => report(provider, client, &object, &before, &after).await,
            }
        }
        None => {
            pace.rest();
            Ok(())
        }
    };
    match result.and(reported) {
        Ok(()) => Outcome::Done(pace),
        Err(error) => {
            tracing::warn!("{error}");
            Outcome::Failed
        }
    }
}

/// Leaves the object and its newest status in `planned`, also when a step fails.
async fn advance<P: Provider>(
    provider: &P,
    key: &Key,
    waker: &Waker,
    planned: &mut Option<(Arc<P::Object>, P::Status)>,
) -> Result<()> {
    for _ in 0..PASSES {
        *planned = None;
        let Some(object) = provider.objects().get(&key.namespace, &key.name, waker)? else { return Ok(()) };
        *planned = Some((object.clone(), object.status().cloned().unwrap_or_default()));
        let seen = provider.observe(object.clone(), waker).await?;
        let Plan { steps, status } = P::plan(&seen);
        *planned = Some((object, status));
        for step in &steps {
            provider.apply(&seen, step).await?;
        }
        if steps.is_empty() {
            break;
        }
    }
    Ok(())
}

/// The stored status, and the planned one with its dates and any failure.
fn finish<P: Provider>(object: &P::Object, mut status: P::Status, failure: Option<&Error>) -> (P::Status, P::Status) {
    let mut stored = object.status().cloned().unwrap_or_default();
    let (all, generation) = (P::conditions(&mut status), object.meta().generation);
    all.retain(|condition| condition.type_ != RECONCILED);
    if let Some(message) = failure.map(Error::to_string) {
        // A passing fault must not make a running Machine unready, but it is the best account of one that is.
        if !conditions::find(all, READY).is_some_and(conditions::holds) {
            conditions::set(all, conditions::no(READY, "StepFailed", &message));
        }
        all.push(conditions::no(RECONCILED, "StepFailed", &message));
    }
    conditions::stamp(all, P::conditions(&mut stored), generation, Timestamp::now());
    P::complete(&mut status, generation.filter(|_| failure.is_none()));
    (stored, status)
}

async fn report<P: Provider>(
    provider: &P,
    client: &Client,
    object: &P::Object,
    before: &P::Status,
    status: &P::Status,
) -> Result<()> {
    if provider.objects().peek(object.namespace(), object.name())?.is_none() {
        return Ok(());
    }
    let patch = json!([
        {"op": "test", "path": "/metadata/uid", "value": object.uid()},
        {"op": "add", "path": "/status", "value": status},
    ]);
    let patch = Patch::Json(serde_json::from_value(patch).map_err(|error| Error::new(error.to_string()))?);
    let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..Default::default() };
    provider.objects().patch_status(object, &params, &patch).await?;
    if let Some(milestone) = provider.milestone(before, status) {
        events::publish(client, object, milestone).await;
    }
    Ok(())
}
