//! Says on each object that it waits for the Go provider, and changes nothing else.

use std::collections::HashMap;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::api::{Patch, PatchParams};
use kube::core::object::HasStatus;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use crate::conditions::{self, READY, RECONCILED, Wait};
use crate::controller::Reconciler;
use crate::write::FIELD_MANAGER;
use crate::{Key, Result, Trigger};

/// The Go provider writes the same status. If it drops our condition, the two must not take turns without pause.
const REWRITE_AFTER: Duration = Duration::from_secs(60);

pub(crate) struct Standstill {
    wait: Wait,
    written: Mutex<HashMap<Key, Instant>>,
}

impl Standstill {
    pub fn new(sign: &str) -> Self {
        let message = format!(
            "nothing is done for this cluster while the Go provider runs, as {sign} shows. Remove one of the two providers"
        );
        Self { wait: Wait::new(Reason::WaitingForGoProvider, message), written: Mutex::default() }
    }

    pub async fn report<P: Reconciler>(&self, reconciler: &P, key: &Key, trigger: &Trigger) -> Result<()> {
        let Some(object) = reconciler.objects().get(key.namespace(), key.name(), trigger)? else { return Ok(()) };
        let mut status = object.status().cloned().unwrap_or_default();
        let all = P::conditions(&mut status);
        if conditions::find(all, RECONCILED).is_some_and(|said| said.message == self.wait.message) {
            return Ok(());
        }
        if let Some(due) =
            self.written.lock().get(key).map(|at| *at + REWRITE_AFTER).filter(|due| *due > Instant::now())
        {
            trigger.wake_at(due);
            return Ok(());
        }
        let before = all.clone();
        [READY, RECONCILED].iter().for_each(|type_| conditions::set(all, self.wait.to_condition(type_)));
        conditions::stamp(all, &before, object.meta().generation, Timestamp::now());
        let metadata = json!({"resourceVersion": object.metadata().resource_version});
        let patch = Patch::Merge(json!({"metadata": metadata, "status": {"conditions": all}}));
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..Default::default() };
        reconciler.objects().patch_status(&object, &params, &patch).await?;
        self.written.lock().insert(key.clone(), Instant::now());
        Ok(())
    }
}
