//! Carrying out what a command has planned, or printing it.

use std::time::Duration;

use anyhow::{Context, Result};
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use serde_json::{Value, json};

use crate::Outcome;
use crate::arguments::{self, Global, NAME};
use crate::field::Field;
use crate::hub::Hub;
use crate::hub::manifest::Manifest;
use crate::output::screen::{Format, Screen};
use crate::status::{Goal, Watch};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DryRun {
    /// Send no change
    Client,
    /// Have the API server judge each change, without storing it
    Server,
}

#[derive(clap::Args)]
pub struct ChangeOptions {
    /// Change nothing. With -o yaml, print the manifests for a Git repository
    #[arg(long, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    pub dry_run: Option<DryRun>,
    /// Show the progress until the change is complete
    #[arg(long, conflicts_with = "dry_run")]
    pub wait: bool,
    /// Stop waiting after this long. 0 means never
    #[arg(long, requires = "wait", value_parser = arguments::duration, default_value = "3h")]
    timeout: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Edit {
    Create(Manifest),
    /// Sets fields. `None` removes one.
    Set(Manifest, Vec<(Field, Option<Value>)>),
    Delete(Manifest),
}

/// The operations of a JSON patch, which fails if one of the fields is no longer as it was read.
fn operations(before: &Value, fields: &[(Field, Option<Value>)]) -> Vec<Value> {
    let (mut object, mut operations) = (before.clone(), Vec::new());
    for (field, value) in fields {
        let old = field.of(&object).cloned();
        operations.extend(old.iter().map(|old| json!({"op": "test", "path": field.pointer(), "value": old})));
        let Some(value) = value else {
            operations.extend(field.remove(&mut object).map(|_| json!({"op": "remove", "path": field.pointer()})));
            continue;
        };
        // A patch adds only where there is a parent, so it adds the outermost field that is missing.
        let mut outwards = (1..field.0.len()).filter_map(|length| Some(Field(field.0.get(..length)?.to_vec())));
        let added = outwards.find(|outer| outer.of(&object).is_none()).unwrap_or_else(|| field.clone());
        field.set(&mut object, value.clone());
        let op = if old.is_some() { "replace" } else { "add" };
        operations.push(json!({"op": op, "path": added.pointer(), "value": added.of(&object)}));
    }
    operations
}

impl Edit {
    /// `None` if the object has these values already.
    pub fn changing(object: &Manifest, fields: Vec<(Field, Option<Value>)>) -> Option<Self> {
        Some(Self::Set(object.clone(), fields)).filter(|edit| edit.result() != *object)
    }

    /// The object as it is afterwards, or as it was before its deletion.
    pub fn result(&self) -> Manifest {
        let (Self::Create(object) | Self::Set(object, _) | Self::Delete(object)) = self;
        let mut object = object.clone();
        if let Self::Set(_, fields) = self {
            for (field, value) in fields {
                match value {
                    Some(value) => field.set(&mut object.value, value.clone()),
                    None => drop(field.remove(&mut object.value)),
                }
            }
        }
        object
    }

    fn verb(&self) -> &'static str {
        match self {
            Self::Create(_) => "created",
            Self::Set(before, _) if *before == self.result() => "unchanged",
            Self::Set(..) => "changed",
            Self::Delete(_) => "deleted",
        }
    }

    pub async fn send(&self, hub: &Hub, dry_run: bool) -> Result<()> {
        let (Self::Create(object) | Self::Set(object, _) | Self::Delete(object)) = self;
        let namespace = Some(object.text("metadata.namespace")).filter(|namespace| !namespace.is_empty());
        let (api, field_manager) = (hub.dynamic(&object.resource, namespace), Some(NAME.to_owned()));
        let sent = match self {
            Self::Create(_) => api.create(&PostParams { dry_run, field_manager }, &object.parse()?).await.map(drop),
            Self::Set(_, fields) => {
                let patch = Patch::<()>::Json(serde_json::from_value(operations(&object.value, fields).into())?);
                let parameters = PatchParams { dry_run, field_manager, ..Default::default() }.validation_strict();
                api.patch(object.name(), &parameters, &patch).await.map(drop)
            }
            Self::Delete(_) => {
                let preconditions =
                    Preconditions { uid: Some(object.text("metadata.uid").into()), resource_version: None };
                let parameters = DeleteParams { dry_run, preconditions: Some(preconditions), ..Default::default() };
                api.delete_opt(object.name(), &parameters).await.map(drop)
            }
        };
        sent.with_context(|| format!("{} was not {}", object.title(), self.verb()))
    }
}

impl ChangeOptions {
    pub async fn carry_out(
        &self,
        hub: &Hub,
        global: &Global,
        cluster: &str,
        edits: &[Edit],
        goal: &dyn Goal,
    ) -> Result<Outcome> {
        // All are tried first, so that a refusal does not leave half of the change behind.
        let passes = [(true, self.dry_run != Some(DryRun::Client)), (false, self.dry_run.is_none())];
        for (dry_run, _) in passes.into_iter().filter(|(_, is_wanted)| *is_wanted) {
            for edit in edits {
                edit.send(hub, dry_run).await?;
            }
        }
        let mut screen = if global.output.is_some() { Screen::stderr() } else { Screen::stdout() };
        for edit in edits {
            let suffix = if self.dry_run.is_some() { " (dry run)" } else { "" };
            screen.say(format!("{} {}{suffix}", edit.result().title(), edit.verb()))?;
        }
        // Machines are made by controllers, so no repository has them.
        let objects = edits.iter().map(Edit::result).filter(|object| object.resource.kind != "Machine");
        global.output.map(|format| print_for_git(format, objects)).transpose()?;
        self.wait_for(hub, screen, cluster, goal).await
    }

    /// Returns at once without `--wait`.
    pub async fn wait_for(&self, hub: &Hub, mut screen: Screen, cluster: &str, goal: &dyn Goal) -> Result<Outcome> {
        if !self.wait {
            return Ok(Outcome::Fine);
        }
        screen.say("")?;
        Watch { screen, format: None, timeout: self.timeout }.cluster(hub, cluster, goal).await
    }
}

pub fn print_for_git(format: Format, objects: impl Iterator<Item = Manifest>) -> Result<()> {
    let mut objects = objects.map(|object| object.for_git());
    match format {
        Format::Yaml => objects.try_for_each(|object| Screen::stdout().data(format, &object)),
        Format::Json => Screen::stdout()
            .data(format, &json!({"apiVersion": "v1", "kind": "List", "items": objects.collect::<Vec<_>>()})),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_makes_missing_parents_and_fails_on_a_field_that_has_changed() {
        let before = json!({"spec": {"replicas": 2, "image": "a"}});
        let fields =
            [("spec.replicas", Some(json!(1))), ("spec.upgrade.force", Some(json!("x"))), ("spec.image", None)];
        let patch: json_patch::Patch =
            serde_json::from_value(operations(&before, &fields.map(|(at, it)| (at.into(), it))).into()).unwrap();
        let mut object = before.clone();
        json_patch::patch(&mut object, &patch).unwrap();
        assert_eq!(object, json!({"spec": {"replicas": 1, "upgrade": {"force": "x"}}}));
        assert!(json_patch::patch(&mut json!({"spec": {"replicas": 3, "image": "a"}}), &patch).is_err());
    }
}
