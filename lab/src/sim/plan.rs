//! The writes that a simulator wants. Those that would change nothing are never sent.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{Namespace, World};
use crate::{
    api::{ApiError, ApiResult, path_of},
    json::{Json, changes, merged, timestamp},
};

const RETRY: Duration = Duration::from_millis(500);

enum Write {
    /// All or none.
    Create(Vec<Value>),
    /// The API server does less work for a whole object than for a patch.
    Update {
        /// As it was read.
        target: Value,
        subresource: &'static str,
        patches: Vec<Value>,
    },
    Delete(Value),
}

pub struct Plan {
    pace: Duration,
    writes: Vec<Write>,
    due: Option<Instant>,
}

impl Plan {
    pub fn new(pace: Duration) -> Self {
        Self { pace, writes: Vec::new(), due: None }
    }

    /// Whether `steps` simulated steps have passed since `start`. If not, a pass is scheduled for then.
    pub fn waited(&mut self, start: Instant, steps: u32) -> bool {
        let due = start + self.pace * steps;
        let passed = due <= Instant::now();
        if !passed {
            self.wake_at(due);
        }
        passed
    }

    /// Asks for another pass, after a change in memory that no watch will report.
    pub fn again(&mut self) {
        self.wake_at(Instant::now());
    }

    fn wake_at(&mut self, due: Instant) {
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    pub fn create(&mut self, object: Value) {
        self.create_together(vec![object]);
    }

    pub fn create_together(&mut self, objects: Vec<Value>) {
        self.writes.push(Write::Create(objects));
    }

    /// Returns whether the object differs from the patch.
    pub fn patch(&mut self, object: &Value, patch: Value) -> bool {
        self.patch_subresource(object, "", patch)
    }

    pub fn status(&mut self, object: &Value, status: Value) -> bool {
        self.patch_subresource(object, "/status", Value::from_iter([("status", status)]))
    }

    fn patch_subresource(&mut self, object: &Value, subresource: &'static str, patch: Value) -> bool {
        if !changes(object, &patch) {
            return false;
        }
        match self.writes.last_mut() {
            Some(Write::Update { target, subresource: last, patches })
                if target.uid() == object.uid() && *last == subresource =>
            {
                patches.push(patch);
            }
            _ => self.writes.push(Write::Update { target: object.clone(), subresource, patches: vec![patch] }),
        }
        true
    }

    pub fn delete(&mut self, object: &Value) {
        if !object.deleting() {
            self.writes.push(Write::Delete(identity(object)));
        }
    }

    pub fn add_finalizer(&mut self, object: &Value, finalizer: &str) {
        let mut finalizers = object.texts("metadata.finalizers");
        if !object.deleting() && !finalizers.contains(&finalizer) {
            finalizers.push(finalizer);
            self.patch(object, json!({"metadata": {"finalizers": finalizers}}));
        }
    }

    pub fn remove_finalizer(&mut self, object: &Value, finalizer: &str) {
        let (ours, others): (Vec<_>, Vec<_>) =
            object.texts("metadata.finalizers").into_iter().partition(|name| *name == finalizer);
        if !ours.is_empty() {
            self.patch(object, json!({"metadata": {"finalizers": others}}));
        }
    }

    /// Adds a plain owner reference.
    pub fn add_owner(&mut self, object: &Value, owner: &Value) {
        let mut owners = object.items("metadata.ownerReferences").to_vec();
        if !owners.iter().any(|known| known["uid"] == owner.uid()) {
            owners.push(owner_reference(owner));
            self.patch(object, json!({"metadata": {"ownerReferences": owners}}));
        }
    }

    /// Returns when the next pass is due, if no event comes first.
    pub(super) async fn carry_out(mut self, world: &Arc<World>, namespace: &Namespace) -> Option<Instant> {
        let mut written = HashMap::new();
        let mut stale = HashSet::new();
        for write in std::mem::take(&mut self.writes) {
            let (target, outcome) = match write {
                Write::Create(objects) => (objects[0].clone(), create(world, &objects).await),
                Write::Delete(target) => {
                    let outcome = delete(world, &target).await;
                    (target, outcome)
                }
                Write::Update { target, .. } if stale.contains(target.uid()) => continue,
                Write::Update { target, subresource, patches } => {
                    let (known_as, latest) = (identity(&target), written.remove(target.uid()).unwrap_or(target));
                    let mut wanted = patches.iter().fold(latest, merged);
                    let is_untracked = namespace.state.lock().field_managers.are_cleared(&wanted);
                    // An update without any keeps those that are stored.
                    wanted["metadata"]["managedFields"] = if is_untracked { json!([{}]) } else { Value::Null };
                    let outcome = world.api.put(&(path_of(&wanted) + subresource), &wanted).await.map(|stored| {
                        written.insert(stored.uid().to_owned(), stored.clone());
                        world.record(stored, false);
                    });
                    (known_as, outcome)
                }
            };
            if let Err(error) = outcome {
                stale.insert(target.uid().to_owned());
                self.wake_at(Instant::now() + RETRY);
                report(namespace, &target, &error);
            }
        }
        self.due
    }
}

fn report(namespace: &Namespace, target: &Value, error: &ApiError) {
    let line = format!("{} {}: {error}", target.kind(), target.name());
    let refused = &mut namespace.state.lock().refused_writes;
    if [400, 422].contains(&error.code) && !refused.contains(&line) {
        tracing::warn!("a simulator could not write {line}");
        refused.push(line);
    }
}

async fn create(world: &Arc<World>, objects: &[Value]) -> ApiResult<()> {
    let mut created = Vec::new();
    for object in objects {
        match world.api.create(object).await {
            Ok(stored) => created.push(stored),
            Err(error) => {
                for orphan in &created {
                    world.api.delete(orphan).await?;
                }
                return Err(error);
            }
        }
    }
    created.into_iter().for_each(|stored| world.record(stored, false));
    Ok(())
}

async fn delete(world: &Arc<World>, target: &Value) -> ApiResult<()> {
    let answer = world.api.delete(target).await?;
    if answer.deleting() {
        world.record(answer, false);
    } else {
        world.record(target.clone(), true);
    }
    Ok(())
}

fn identity(object: &Value) -> Value {
    let metadata = ["name", "namespace", "uid"].map(|key| (key, object["metadata"][key].clone()));
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": Value::from_iter(metadata)})
}

pub fn owner_reference(owner: &Value) -> Value {
    json!({"apiVersion": owner["apiVersion"], "kind": owner.kind(), "name": owner.name(), "uid": owner.uid()})
}

pub fn controller_reference(owner: &Value) -> Value {
    merged(owner_reference(owner), &json!({"controller": true, "blockOwnerDeletion": true}))
}

/// An object's conditions, with ours set and other writers' kept.
pub struct Conditions(Vec<Value>);

impl Conditions {
    pub fn of(object: &Value) -> Self {
        Self(object.items("status.conditions").to_vec())
    }

    /// A status of `None` is Unknown.
    pub fn set(&mut self, name: &str, status: impl Into<Option<bool>>, reason: &str, message: &str) {
        let status = status.into().map_or("Unknown", |status| if status { "True" } else { "False" });
        let known = self.0.iter().position(|condition| condition["type"] == name);
        let index = known.unwrap_or_else(|| {
            self.0.push(json!({"type": name}));
            self.0.len() - 1
        });
        let condition = &mut self.0[index];
        if condition["status"] != status {
            condition["lastTransitionTime"] = timestamp().into();
        }
        for (key, value) in [("status", status), ("reason", reason), ("message", message)] {
            if condition[key] != value {
                condition[key] = value.into();
            }
        }
    }

    /// Sets a condition whose reason is `good` or `Not<good>`.
    pub fn set_plain(&mut self, name: &str, status: bool, good: &str) {
        self.set(name, status, &format!("{}{good}", if status { "" } else { "Not" }), "");
    }

    pub fn is(&self, name: &str) -> bool {
        self.0.iter().any(|condition| condition["type"] == name && condition["status"] == "True")
    }

    pub fn into_json(self) -> Value {
        Value::Array(self.0)
    }
}
