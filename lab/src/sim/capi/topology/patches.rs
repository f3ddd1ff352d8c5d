//! A ClusterClass's variables and inline patches. Of Go's templates it knows `{{ .a.b }}` and a plain `if`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::json::{Json, parse_yaml};

/// What a template is being used for, as a patch's `matchResources` names it.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    Infrastructure,
    ControlPlane,
    /// An entry of the topology's `machineDeployments`.
    Group(&'a Value),
}

impl Role<'_> {
    fn is_matched_by(self, resources: &Value) -> bool {
        match self {
            Self::Infrastructure => resources.flag("infrastructureCluster"),
            Self::ControlPlane => resources.flag("controlPlane"),
            Self::Group(group) => resources.texts("machineDeploymentClass.names").contains(&group.text("class")),
        }
    }
}

fn variables(class: &Value, cluster: &Value, role: Role) -> Result<Value> {
    let mut all = json!({"builtin": {"cluster": {"name": cluster.name(), "namespace": cluster.namespace()}}});
    let overrides = match role {
        Role::Infrastructure => &[],
        Role::ControlPlane => cluster.items("spec.topology.controlPlane.variables.overrides"),
        Role::Group(group) => {
            all["builtin"]["machineDeployment"] = json!({"topologyName": group["name"], "class": group["class"]});
            group.items("variables.overrides")
        }
    };
    let defined = class.items("spec.variables");
    for variable in cluster.items("spec.topology.variables").iter().chain(overrides) {
        let name = variable.text("name");
        ensure!(defined.iter().any(|it| it["name"] == name), "variable {name} is not defined");
        all[name] = variable["value"].clone();
    }
    for name in defined.iter().filter(|it| it.flag("required")).map(|it| it.text("name")) {
        ensure!(all.has(name), "required variable {name} must be set");
    }
    Ok(all)
}

/// The `spec.template` of a class's template, for one use in one Cluster.
pub fn patched(class: &Value, cluster: &Value, role: Role, template: &Value) -> Result<Value> {
    let (variables, mut template) = (variables(class, cluster, role)?, template.clone());
    for patch in class.items("spec.patches") {
        if patch.has("enabledIf") && !is_enabled(patch.text("enabledIf"), &variables)? {
            continue;
        }
        for definition in patch.items("definitions") {
            let selector = definition.at("selector");
            let is_same_kind = ["apiVersion", "kind"].iter().all(|key| selector[key] == template[key]);
            if is_same_kind && role.is_matched_by(selector.at("matchResources")) {
                let steps = definition.items("jsonPatches").iter().map(|step| operation(step, &variables));
                json_patch::patch(&mut template, &steps.collect::<Result<Vec<_>>>()?)
                    .with_context(|| format!("patch {}", patch.text("name")))?;
            }
        }
    }
    Ok(template.at("spec.template").clone())
}

fn is_enabled(condition: &str, variables: &Value) -> Result<bool> {
    let path = condition.strip_prefix("{{ if .").and_then(|rest| rest.strip_suffix(" }}true{{ end }}"));
    let value = variables.at(path.with_context(|| format!("the lab cannot evaluate {condition}"))?);
    Ok(![Value::Null, json!(false), json!(0), json!(""), json!([]), json!({})].contains(value))
}

fn operation(step: &Value, variables: &Value) -> Result<json_patch::PatchOperation> {
    let value = match (step.text("valueFrom.variable"), step.text("valueFrom.template")) {
        ("", "") => step["value"].clone(),
        ("", template) => parse_yaml(&render(template, variables)?)?.pop().unwrap_or_default(),
        (name, _) if variables.has(name) => variables.at(name).clone(),
        (name, _) => bail!("variable {name} does not exist"),
    };
    Ok(serde_json::from_value(json!({"op": step["op"], "path": step["path"], "value": value}))?)
}

pub fn render(template: &str, variables: &Value) -> Result<String> {
    let mut pieces = template.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (action, rest) = piece.split_once("}}").context("an action is not closed")?;
        let value = action.trim().strip_prefix('.').and_then(|path| variables.at(path).as_str());
        text.extend([value.with_context(|| format!("the lab cannot evaluate {action}"))?, rest]);
    }
    Ok(text)
}
