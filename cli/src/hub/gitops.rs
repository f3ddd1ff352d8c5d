//! Fields that Flux or Argo CD sets. Its next sync would undo an edit of one, or fail.

use anyhow::{Result, bail};
use serde_json::Value;

use super::change::{ChangeOptions, Edit, print_for_git};
use crate::arguments::Global;
use crate::field::{Field, items_at, text_at};
use crate::output::screen::Format;

/// By the name of its field manager.
const TOOLS: [(&str, &str); 4] = [
    ("kustomize-controller", "Flux"),
    ("helm-controller", "Flux"),
    ("argocd-controller", "Argo CD"),
    ("argocd-application-controller", "Argo CD"),
];

#[derive(clap::Args)]
pub struct GitOptions {
    /// Write a field even if Flux or Argo CD owns it
    #[arg(long)]
    force_conflicts: bool,
}

fn owner(object: &Value, field: &Field) -> Option<&'static str> {
    let owns = |entry: &&Value| {
        field
            .0
            .iter()
            .try_fold(Field::from("fieldsV1").of(entry), |set, key| Some(set?.get(format!("f:{key}"))))
            .flatten()
            .is_some()
    };
    let mut owners = items_at(object, "metadata.managedFields").iter().filter(owns);
    owners
        .find_map(|entry| TOOLS.iter().find(|(manager, _)| *manager == text_at(entry, "manager")))
        .map(|(_, tool)| *tool)
}

fn conflict(edit: &Edit) -> Option<String> {
    let Edit::Set(object, fields) = edit else { return None };
    let mut changed = fields.iter().filter(|(field, value)| field.of(&object.value) != value.as_ref());
    changed.find_map(|(field, _)| Some(format!("{} owns {field} of {}", owner(&object.value, field)?, object.title())))
}

impl GitOptions {
    /// Prints the manifests and fails, if they belong in Git.
    pub fn leave_to_git(&self, edits: &[Edit], options: &ChangeOptions, global: &Global) -> Result<()> {
        let Some(conflict) =
            edits.iter().find_map(conflict).filter(|_| !self.force_conflicts && options.dry_run.is_none())
        else {
            return Ok(());
        };
        let (machines, objects): (Vec<_>, Vec<_>) =
            edits.iter().map(Edit::result).partition(|object| object.kind() == "Machine");
        print_for_git(global.output.unwrap_or(Format::Yaml), objects.into_iter())?;
        let marks = if machines.is_empty() { "" } else { " --dry-run shows how to mark the workers that go." };
        bail!("nothing was changed, because {conflict}. Commit the edit above, or pass --force-conflicts.{marks}")
    }
}
