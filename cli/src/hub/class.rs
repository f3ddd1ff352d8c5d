//! A ClusterClass: its templates, and which variable leads to which of their fields.

use anyhow::{Context, Result};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps;
use openshift_agent_api::foreign::capi;
use serde_json::{Value, json};

use crate::field::Field;
use crate::hub::Hub;
use crate::hub::kinds::{ClusterTopology, Reference};

openshift_agent_api::partial_types! {
    pub struct ClusterClass {
        pub spec: ClassSpec,
    }

    pub struct ClassSpec {
        pub workers: ClassWorkers,
        pub variables: Vec<Definition>,
        pub patches: Vec<ClassPatch>,
    }

    pub struct ClassWorkers {
        pub machine_deployments: Vec<WorkerClass>,
    }

    pub struct WorkerClass {
        pub class: String,
        pub rollout: Rollout,
    }

    pub struct Rollout {
        pub strategy: Option<Value>,
    }

    pub struct Definition {
        pub name: String,
        pub required: bool,
        pub schema: VariableSchema,
    }

    pub struct VariableSchema {
        #[serde(rename = "openAPIV3Schema")]
        pub open_api: JSONSchemaProps,
    }

    pub struct ClassPatch {
        pub enabled_if: Option<String>,
        pub definitions: Vec<PatchDefinition>,
        pub external: Option<Value>,
    }

    pub struct PatchDefinition {
        pub selector: Selector,
        pub json_patches: Vec<JsonPatch>,
    }

    pub struct Selector {
        pub kind: String,
        pub match_resources: MatchResources,
    }

    pub struct MatchResources {
        pub control_plane: bool,
        pub machine_deployment_class: ClassNames,
    }

    pub struct ClassNames {
        pub names: Vec<String>,
    }

    pub struct JsonPatch {
        pub op: String,
        pub path: String,
        pub value: Option<Value>,
        pub value_from: ValueFrom,
    }

    pub struct ValueFrom {
        pub variable: Option<String>,
        pub template: Option<String>,
    }
}

/// One of a class's templates, in one of its uses.
#[derive(Clone, Copy)]
pub struct ClassPart<'a> {
    pub kind: &'a str,
    /// `None` for the control plane.
    pub worker_class: Option<&'a str>,
}

impl Selector {
    pub fn selects(&self, part: ClassPart) -> bool {
        let names = &self.match_resources.machine_deployment_class.names;
        let is_named = |class: &str| {
            names.iter().any(|name| match (name.strip_prefix('*'), name.strip_suffix('*')) {
                (Some(end), _) => class.ends_with(end),
                (_, Some(start)) => class.starts_with(start),
                _ => class == name,
            })
        };
        self.kind == part.kind && part.worker_class.map_or(self.match_resources.control_plane, is_named)
    }
}

impl ClusterClass {
    pub async fn of(hub: &Hub, topology: &ClusterTopology) -> Result<Self> {
        let reference =
            Reference { api_group: capi::GROUP.into(), kind: "ClusterClass".into(), ..topology.class_ref.clone() };
        hub.manifest(&reference).await?.parse()
    }

    /// The variable that is copied to this field of the template's `spec.template.spec`.
    pub fn variable_for(&self, part: ClassPart, field: &str) -> Result<&str> {
        let path = format!("/spec/template/spec{}", Field::from(field).pointer());
        let definitions = self.spec.patches.iter().flat_map(|patch| &patch.definitions);
        let patches = definitions.filter(|it| it.selector.selects(part)).flat_map(|it| &it.json_patches);
        let variable = patches.rev().find(|patch| patch.path == path).and_then(|it| it.value_from.variable.as_deref());
        variable.with_context(|| format!("the ClusterClass copies no variable to {field} of its {}", part.kind))
    }
}

/// A variable, or a field such as `a.b` within one, from a topology's list of them.
pub fn variable<'a>(variables: &'a [Value], dotted: &str) -> Option<&'a Value> {
    let (name, within) = dotted.split_once('.').unwrap_or((dotted, ""));
    let variable = variables.iter().find(|variable| variable.get("name").is_some_and(|it| it == name))?;
    Field::from("value").join(&Field::from(within).0).of(variable)
}

/// Sets a variable, or a field such as `a.b` within one, in a topology's list of them.
pub fn set_variable(variables: &mut Vec<Value>, dotted: &str, value: Value) {
    let (name, within) = dotted.split_once('.').unwrap_or((dotted, ""));
    let is_it = |variable: &Value| variable.get("name").is_some_and(|it| it == name);
    if !variables.iter().any(is_it) {
        variables.push(json!({"name": name}));
    }
    if let Some(variable) = variables.iter_mut().find(|variable| is_it(variable)) {
        Field::from("value").join(&Field::from(within).0).set(variable, value);
    }
}
