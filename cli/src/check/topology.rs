//! Makes the objects that Cluster API would make from a ClusterClass, so that they get every check too.

use std::collections::HashMap;
use std::rc::Rc;

use openshift_agent_api::{control_plane, control_plane_template};
use serde_json::{Value, json};

use super::document::{Document, Link, Origin};
use super::findings::Findings;
use super::go_template;
use super::inventory::InputObjects;
use super::known_kinds::KnownKinds;
use super::openapi::{self, Patterns};
use crate::field::Field;
use crate::hub::class::{ClassPart, ClusterClass, JsonPatch};
use crate::hub::kinds::{Cluster, ClusterTopology, Variable};
use crate::output::text::nearest;

const VARIABLES: &str = "spec.topology.variables";
const GROUPS: &str = "spec.topology.workers.machineDeployments";

/// The values that patches can use, and where the Cluster has each.
#[derive(Clone, Default)]
struct Variables {
    values: Value,
    fields: HashMap<String, Field>,
}

struct Expansion<'a> {
    inventory: &'a InputObjects,
    cluster: &'a Rc<Document>,
    class: (&'a Rc<Document>, &'a ClusterClass),
    patterns: &'a mut Patterns,
    findings: &'a mut Findings,
}

pub fn expand(inventory: &mut InputObjects, known_kinds: &KnownKinds, findings: &mut Findings) {
    let (mut made, mut patterns, mut classes) = (Vec::new(), Patterns::default(), HashMap::new());
    for document in inventory.of_kind("Cluster") {
        let Some(cluster) = findings.decode::<Cluster>(document) else { continue };
        // Once Cluster API has filled in that reference, the objects exist.
        let Some(topology) = cluster.spec.topology.filter(|_| cluster.spec.control_plane_ref.is_none()) else {
            continue;
        };
        let reference =
            if topology.class_ref.name.is_empty() { "spec.topology.class" } else { "spec.topology.classRef" };
        let Some(written) = inventory.follow(document, reference, "ClusterClass", findings) else { continue };
        let Some(class) = classes.entry(Rc::as_ptr(written)).or_insert_with(|| findings.decode(written)) else {
            continue;
        };
        let mut expansion =
            Expansion { inventory, cluster: document, class: (written, class), patterns: &mut patterns, findings };
        made.extend(expansion.objects(&topology));
    }
    for mut document in made {
        if let Some((_, schema)) = known_kinds.stored(&document.kind) {
            openapi::check(&mut document, Field::default(), schema, &mut patterns, findings);
        }
        inventory.add(document);
    }
}

fn link(document: &mut Document, at: impl Into<Field>, source: &Rc<Document>, from: Field) {
    if let Origin::Derived(links) = &mut document.origin {
        links.push(Link { at: at.into(), document: source.clone(), from });
    }
}

impl Expansion<'_> {
    fn objects(&mut self, topology: &ClusterTopology) -> Vec<Document> {
        let (cluster, (written, class)) = (self.cluster, self.class);
        let builtin = json!({"cluster": {"name": cluster.name, "namespace": cluster.namespace}});
        let mut common = Variables { values: json!({"builtin": builtin}), ..Default::default() };
        for definition in &class.spec.variables {
            let (name, schema) = (&definition.name, &definition.schema.open_api);
            let is_given = topology.variables.iter().any(|given| nearest(&given.name, [name.as_str()]).is_some());
            match &schema.default {
                Some(default) => Field(vec![name.clone()]).set(&mut common.values, default.0.clone()),
                None if definition.required && !is_given => {
                    let fix = format!("Add it. {}", schema.description.as_deref().unwrap_or_default());
                    self.findings.error(cluster, VARIABLES, &format!("lacks {name}, which the class requires"), &fix);
                }
                None => {}
            }
        }
        if class.spec.patches.iter().any(|patch| patch.external.is_some()) {
            let problem = "has external patches, so what it makes of a Cluster is not checked";
            self.findings.warning(written, "spec.patches", problem, "Check a cluster's objects once they exist");
            return Vec::new();
        }
        let common = self.variables(common, &topology.variables, VARIABLES.into());
        let mut objects = self.control_plane(topology, &common).unwrap_or_default();
        (0..topology.workers.machine_deployments.len())
            .for_each(|index| objects.extend(self.group(topology, index, &common).unwrap_or_default()));
        objects
    }

    /// `known` with the list `given`, which is at `at`, laid over it.
    fn variables(&mut self, mut known: Variables, given: &[Variable], at: Field) -> Variables {
        let definitions = &self.class.1.spec.variables;
        for (index, variable) in given.iter().enumerate() {
            let names = || definitions.iter().map(|definition| definition.name.as_str());
            let meant = nearest(&variable.name, names());
            if meant != Some(&variable.name) {
                let fix = meant.map_or_else(
                    || format!("Use one of {}", names().collect::<Vec<_>>().join(", ")),
                    |it| format!("Did you mean {it}?"),
                );
                self.findings.error(
                    self.cluster,
                    at.child(index).child("name"),
                    "the class has no such variable",
                    &fix,
                );
            }
            let Some(definition) = definitions.iter().find(|definition| Some(definition.name.as_str()) == meant) else {
                continue;
            };
            let (field, origin) = (at.child(index).child("value"), Origin::Derived(Vec::new()));
            let mut value = Document::new(json!({"variable": {"value": variable.value}}), origin, "");
            link(&mut value, "variable.value", self.cluster, field.clone());
            openapi::check(
                &mut value,
                "variable.value".into(),
                &definition.schema.open_api,
                self.patterns,
                self.findings,
            );
            let usable = value.value.pointer("/variable/value").filter(|_| value.set_aside.is_empty());
            Field(vec![definition.name.clone()]).set(&mut known.values, usable.cloned().unwrap_or_default());
            known.fields.insert(definition.name.clone(), field);
        }
        known
    }

    fn control_plane(&mut self, topology: &ClusterTopology, common: &Variables) -> Option<Vec<Document>> {
        let (at, name) = (Field::from("spec.topology.controlPlane"), &self.cluster.name);
        let variables = self.variables(
            common.clone(),
            &topology.control_plane.variables.overrides,
            at.child("variables").child("overrides"),
        );
        let mut made = self
            .copy("spec.controlPlane".into(), name, None, &variables)
            .filter(|it| it.kind == control_plane_template::KIND)?;
        let machines = self.copy(
            "spec.controlPlane.machineInfrastructure".into(),
            &format!("{name}-control-plane"),
            None,
            &variables,
        );

        // The template's content becomes the object itself.
        let inner = Field::from("spec.template");
        let unwrapped = |field: &Field| Some(Field(field.0.strip_prefix(inner.0.as_slice())?.to_vec()));
        let mut value = inner.remove(&mut made.value)?;
        let Origin::Derived(links) = made.origin else { return None };
        let moved = |old: Link| match unwrapped(&old.at) {
            Some(at) => Link { at, ..old },
            None => Link { from: inner.clone(), ..old },
        };
        let mut set = |field: &str, content: Value| Field::from(field).set(&mut value, content);
        set("kind", control_plane::KIND.into());
        set("metadata.name", json!(name));
        set("spec.machineTemplate.spec.infrastructureRef", reference(machines.as_ref()));
        topology.control_plane.replicas.into_iter().for_each(|replicas| set("spec.replicas", replicas.into()));
        let mut object =
            Document::new(value, Origin::Derived(links.into_iter().map(moved).collect()), &self.cluster.namespace);
        object.set_aside = made.set_aside.iter().filter_map(unwrapped).collect();
        object.set_aside.extend(machines.is_none().then(|| "spec.machineTemplate".into()));
        link(&mut object, "spec.replicas", self.cluster, at.child("replicas"));
        if object.text("spec.config.clusterName").is_empty() {
            link(&mut object, "spec.config.clusterName", self.cluster, "metadata.name".into());
        }
        let annotations = at.child("metadata").child("annotations");
        for (key, content) in annotations.of(&self.cluster.value).and_then(Value::as_object).into_iter().flatten() {
            let field = Field::from("metadata.annotations").child(key);
            field.set(&mut object.value, content.clone());
            link(&mut object, field, self.cluster, annotations.child(key));
        }
        Some(machines.into_iter().chain([object]).collect())
    }

    fn group(&mut self, topology: &ClusterTopology, index: usize, common: &Variables) -> Option<Vec<Document>> {
        let (groups, at) = (&topology.workers.machine_deployments, Field::from(GROUPS).child(index));
        let (group, classes) = (groups.get(index)?, &self.class.1.spec.workers.machine_deployments);
        if groups.iter().take(index).any(|other| other.name == group.name) {
            self.findings.error(self.cluster, at.child("name"), "another group has this name", "Rename one of the two");
        }
        let Some(position) = classes.iter().position(|class| class.class == group.class) else {
            let fix =
                format!("Use one of {}", classes.iter().map(|it| it.class.as_str()).collect::<Vec<_>>().join(", "));
            self.findings.error(self.cluster, at.child("class"), "the ClusterClass has no such class of workers", &fix);
            return None;
        };
        let mut variables =
            self.variables(common.clone(), &group.variables.overrides, at.child("variables").child("overrides"));
        Field::from("builtin.machineDeployment")
            .set(&mut variables.values, json!({"topologyName": group.name, "class": group.class}));
        let (cluster, name) = (&self.cluster.name, format!("{}-{}", self.cluster.name, group.name));
        let mut in_class = Field::from("spec.workers.machineDeployments").child(position);
        if in_class.child("template").of(&self.class.0.value).is_some() {
            in_class = in_class.child("template");
        }
        let [config, machines] = ["bootstrap", "infrastructure"]
            .map(|part| self.copy(in_class.child(part), &name, Some(&group.class), &variables));
        let machine = json!({"clusterName": cluster, "bootstrap": {"configRef": reference(config.as_ref())}, "infrastructureRef": reference(machines.as_ref())});
        let spec = json!({"clusterName": cluster, "replicas": group.replicas, "template": {"spec": machine}});
        let value = json!({"kind": "MachineDeployment", "metadata": {"name": name}, "spec": spec});
        let mut object = Document::new(value, Origin::Derived(Vec::new()), &self.cluster.namespace);
        link(&mut object, "spec", self.cluster, at);
        object.set_aside.extend((config.is_none() || machines.is_none()).then(|| "spec.template".into()));
        Some(config.into_iter().chain(machines).chain([object]).collect())
    }

    /// A patched copy of the template that the class names at `at`.
    fn copy(&mut self, at: Field, name: &str, worker_class: Option<&str>, variables: &Variables) -> Option<Document> {
        let (written, class) = self.class;
        let template = ["templateRef", "ref"]
            .iter()
            .find_map(|key| self.inventory.follow(written, at.child(key), "", self.findings))?;
        let mut copy = Document::new(template.value.clone(), Origin::Derived(Vec::new()), "");
        (copy.name, copy.namespace) = (name.to_owned(), self.cluster.namespace.clone());
        copy.set_aside.clone_from(&template.set_aside);
        link(&mut copy, Field::default(), template, Field::default());
        let part = ClassPart { kind: &template.kind, worker_class };
        for (number, patch) in class.spec.patches.iter().enumerate() {
            let is_enabled = patch
                .enabled_if
                .as_ref()
                .map_or(Some(true), |it| Some(go_template::render(it, &variables.values)?.trim() == "true"));
            let definitions =
                patch.definitions.iter().filter(|it| is_enabled != Some(false) && it.selector.selects(part));
            for step in definitions.flat_map(|definition| &definition.json_patches) {
                if is_enabled.and_then(|_| self.apply(step, &mut copy, variables)).is_some() {
                    continue;
                }
                copy.set_aside.push(Field::from_pointer(&step.path));
                // A variable that is missing or wrong has been reported.
                if is_enabled.is_none() || step.value_from.variable.is_none() {
                    let problem = format!("cannot be worked out here, so {} is not checked", step.path);
                    self.findings.warning(
                        written,
                        Field::from("spec.patches").child(number),
                        &problem,
                        "Check a cluster's objects once they exist",
                    );
                }
            }
        }
        Some(copy)
    }

    fn apply(&self, step: &JsonPatch, copy: &mut Document, variables: &Variables) -> Option<()> {
        let value = match (&step.value_from.variable, &step.value_from.template) {
            (Some(variable), _) => {
                let (name, within) = variable.split_once('.').unwrap_or((variable, ""));
                if let Some(field) = variables.fields.get(name) {
                    link(copy, Field::from_pointer(&step.path), self.cluster, field.join(&Field::from(within).0));
                }
                Field::from(variable.as_str()).of(&variables.values).filter(|value| !value.is_null())?.clone()
            }
            (_, Some(template)) => {
                super::yaml::parse(&go_template::render(template, &variables.values)?, &mut Default::default())
                    .0
                    .pop()?
                    .value
            }
            (None, None) => step.value.clone().unwrap_or_default(),
        };
        let operation = serde_json::from_value(json!({"op": step.op, "path": step.path, "value": value})).ok()?;
        json_patch::patch(&mut copy.value, &[operation]).ok()
    }
}

fn reference(template: Option<&Document>) -> Value {
    let Some(template) = template else { return json!({}) };
    json!({"apiGroup": template.text("apiVersion").split('/').next(), "kind": template.kind, "name": template.name})
}
