//! What a control-plane Machine, its infrastructure machine and its config should look like.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{DynamicObject, TypeMeta};
use openshift_agent_api::check::host::{self, Annotations};
use openshift_agent_api::common::{ContractRef, TemplateMeta};
use openshift_agent_api::config::{self, ConfigSpec, OpenshiftAssistedConfig};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::fingerprint::Fingerprints;
use openshift_agent_api::foreign::capi::{Bootstrap, Machine, MachineSpec};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate, label_value, owner_reference};
use openshift_agent_runtime::secrets::own;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::observe::{MachineObjects, Observed, Template};

/// Core's own default, which it would otherwise put back after each of our writes.
const NODE_DELETION_SECONDS: i32 = 10;

/// Labels and annotations that describe the control plane itself, and would mislead on a config.
const PRIVATE_PREFIXES: [&str; 8] = [
    keys::PREFIX,
    keys::PAUSED,
    keys::CONVERSION_DATA,
    "cluster.x-k8s.io/cloned-from-",
    "clusterctl.cluster.x-k8s.io",
    "topology.cluster.x-k8s.io/",
    "kubectl.kubernetes.io/",
    "argocd.argoproj.io/",
];

/// The keys that an object has from its control plane.
#[derive(Default, PartialEq, Deserialize, Serialize)]
struct Propagated {
    labels: Vec<String>,
    annotations: Vec<String>,
}

/// The metadata that Machines and infrastructure machines get.
pub fn machine_metadata(control_plane: &ControlPlane) -> TemplateMeta {
    let mut metadata = control_plane.spec.machine_template.metadata.clone().unwrap_or_default();
    // Without it, the shard of core and Metal3 that has the cluster would pass over its Machines.
    if let Some(shard) = control_plane.label(keys::WATCH_FILTER) {
        metadata.labels.entry(keys::WATCH_FILTER.to_owned()).or_insert_with(|| shard.to_owned());
    }
    metadata
}

/// Configs also get the control plane's own, as with the Go provider. That is how users set the Ignition overrides.
fn inherited(control_plane: &ControlPlane) -> TemplateMeta {
    let beneath = |own: &Option<BTreeMap<String, String>>, template: BTreeMap<String, String>| {
        let is_private = |key: &str| key != keys::INSTALL_DISK && PRIVATE_PREFIXES.iter().any(|it| key.starts_with(it));
        let public = own.iter().flatten().filter(|(key, _)| !is_private(key));
        public.map(|(key, value)| (key.clone(), value.clone())).chain(template).collect()
    };
    let TemplateMeta { labels, annotations } = machine_metadata(control_plane);
    TemplateMeta {
        labels: beneath(&control_plane.metadata.labels, labels),
        annotations: beneath(&control_plane.metadata.annotations, annotations),
    }
}

/// The metadata that configs get. The Ignition overrides are not metadata in this sense: they go with the spec.
pub fn config_metadata(control_plane: &ControlPlane) -> TemplateMeta {
    let mut metadata = inherited(control_plane);
    metadata.annotations.retain(|key, _| !keys::IGNITION_OVERRIDES.contains(&key.as_str()));
    metadata
}

/// The spec and the Ignition overrides of each config.
pub fn config_contents(control_plane: &ControlPlane) -> (ConfigSpec, Annotations) {
    let mut spec = control_plane.spec.openshift_assisted_config_spec.clone().unwrap_or_default();
    // The API server would fill this in, and the stored spec would never equal ours.
    spec.cpu_architecture.get_or_insert_with(|| "x86_64".to_owned());
    let mut overrides = inherited(control_plane).annotations;
    overrides.retain(|key, _| keys::IGNITION_OVERRIDES.contains(&key.as_str()));
    (spec, overrides)
}

/// Sets the given labels and annotations, and removes those that were given before and no longer are.
pub fn propagate(target: &mut ObjectMeta, mut given: TemplateMeta, control_plane: &ControlPlane, cluster: &str) {
    let fixed = [
        (keys::CLUSTER_NAME, cluster),
        (keys::CONTROL_PLANE, ""),
        (keys::CONTROL_PLANE_NAME, &label_value(control_plane.name())),
    ];
    given.labels.retain(|key, _| fixed.iter().all(|(fixed, _)| fixed != key));
    let before = target.annotations.as_ref().and_then(|all| serde_json::from_str(all.get(keys::PROPAGATED)?).ok());
    let before: Propagated = before.unwrap_or_default();
    let now = Propagated {
        labels: given.labels.keys().cloned().collect(),
        annotations: given.annotations.keys().cloned().collect(),
    };
    let labels = target.labels.get_or_insert_default();
    labels.retain(|key, _| !before.labels.contains(key));
    labels.extend(given.labels.into_iter().chain(fixed.map(|(key, value)| (key.to_owned(), value.to_owned()))));
    before.annotations.iter().for_each(|key| annotate(target, key, None));
    given.annotations.iter().for_each(|(key, value)| annotate(target, key, Some(value)));
    annotate(
        target,
        keys::PROPAGATED,
        (now != Propagated::default()).then(|| serde_json::json!(now).to_string()).as_deref(),
    );
}

/// The fields of a Machine that change without replacing it.
pub fn fit_machine(machine: &mut Machine, control_plane: &ControlPlane, cluster: &str) {
    let template = &control_plane.spec.machine_template;
    propagate(&mut machine.metadata, machine_metadata(control_plane), control_plane, cluster);
    own(&mut machine.metadata, &owner_reference(control_plane, true));
    let mut deletion = template.timeouts().cloned().unwrap_or_default();
    deletion.node_deletion_timeout_seconds.get_or_insert(NODE_DELETION_SECONDS);
    let nested = template.spec.clone().unwrap_or_default();
    let spec = &mut machine.spec;
    (spec.deletion, spec.readiness_gates, spec.taints) = (Some(deletion), nested.readiness_gates, nested.taints);
    spec.min_ready_seconds = Some(0);
}

pub fn fit_config_contents(config: &mut OpenshiftAssistedConfig, control_plane: &ControlPlane) {
    let (spec, overrides) = config_contents(control_plane);
    config.spec = spec;
    for key in keys::IGNITION_OVERRIDES {
        annotate(&mut config.metadata, key, overrides.get(key).map(String::as_str));
    }
}

/// Core swaps this plain owner for the Machine. Until then it keeps a half-made Machine from being an orphan.
fn new_part(name: &str, control_plane: &ControlPlane) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        namespace: Some(control_plane.namespace().to_owned()),
        owner_references: Some(vec![owner_reference(control_plane, false)]),
        ..Default::default()
    }
}

pub fn new_config(name: &str, control_plane: &ControlPlane, cluster: &str) -> OpenshiftAssistedConfig {
    let mut config = OpenshiftAssistedConfig { metadata: new_part(name, control_plane), ..Default::default() };
    propagate(&mut config.metadata, config_metadata(control_plane), control_plane, cluster);
    fit_config_contents(&mut config, control_plane);
    config
}

impl Template {
    fn body(&self) -> Value {
        self.object.data.pointer("/spec/template").cloned().unwrap_or_default()
    }

    fn revision(&self) -> String {
        Fingerprints::default().with("template", &self.body()).combined()
    }

    fn group_kind(&self) -> String {
        format!("{}Template.{}", self.machines.kind, self.machines.group)
    }
}

pub fn new_infrastructure(
    name: &str,
    template: &Template,
    control_plane: &ControlPlane,
    cluster: &str,
) -> DynamicObject {
    let mut body = template.body().as_object().cloned().unwrap_or_default();
    let own: TemplateMeta =
        body.remove("metadata").and_then(|own| serde_json::from_value(own).ok()).unwrap_or_default();
    let mut metadata =
        ObjectMeta { labels: Some(own.labels), annotations: Some(own.annotations), ..new_part(name, control_plane) };
    propagate(&mut metadata, machine_metadata(control_plane), control_plane, cluster);
    annotate(&mut metadata, keys::CLONED_FROM_NAME, Some(template.object.name()));
    annotate(&mut metadata, keys::CLONED_FROM_GROUP_KIND, Some(&template.group_kind()));
    annotate(&mut metadata, keys::TEMPLATE_REVISION, Some(&template.revision()));
    let types = TypeMeta { api_version: template.machines.api_version.clone(), kind: template.machines.kind.clone() };
    DynamicObject { types: Some(types), metadata, data: body.into() }
}

pub fn new_machine(name: &str, template: &Template, control_plane: &ControlPlane, cluster: &str) -> Machine {
    let part = |group: &str, kind: &str| {
        Some(ContractRef { api_group: group.to_owned(), kind: kind.to_owned(), name: name.to_owned() })
    };
    let spec = MachineSpec {
        cluster_name: cluster.to_owned(),
        bootstrap: Bootstrap { config_ref: part(config::GROUP, config::KIND), data_secret_name: None },
        infrastructure_ref: part(&template.machines.group, &template.machines.kind),
        ..Default::default()
    };
    let mut machine = Machine { metadata: new_part(name, control_plane), spec, status: None };
    annotate(&mut machine.metadata, "bmac.agent-install.openshift.io/role", Some("master"));
    fit_machine(&mut machine, control_plane, cluster);
    machine
}

impl MachineObjects {
    /// An infrastructure machine that does not say where it came from counts as current.
    pub fn has_other_template(&self, control_plane: &ControlPlane) -> bool {
        let (Some((_, own)), Some(wanted)) =
            (&self.infrastructure, control_plane.spec.machine_template.infrastructure())
        else {
            return false;
        };
        let origin = own.annotation(keys::CLONED_FROM_NAME).zip(own.annotation(keys::CLONED_FROM_GROUP_KIND));
        origin.is_some_and(|origin| origin != (&wanted.name, &format!("{}.{}", wanted.kind, wanted.api_group)))
    }

    /// Metal3's templates can be edited in place.
    pub fn has_older_template(&self, template: &Template) -> bool {
        let copied = self.infrastructure.as_ref().and_then(|(_, own)| own.annotation(keys::TEMPLATE_REVISION));
        copied.is_some_and(|copied| copied != template.revision())
    }

    /// True if the Machine is older than `rollout.after`, and that time has passed.
    pub fn has_expired(&self, seen: &Observed) -> bool {
        let after = seen.control_plane.spec.rollout.as_ref().and_then(|rollout| rollout.after.as_ref());
        let times = self.machine.metadata.creation_timestamp.as_ref().zip(after);
        times.is_some_and(|(created, after)| created.0.as_second() < after.0.as_second() && after.0 < seen.now)
    }

    /// Why the Machine is not up to date.
    pub fn staleness(&self, seen: &Observed) -> Option<String> {
        match self.outdated_by(&seen.control_plane).join(", ").as_str() {
            "" => self.has_expired(seen).then(|| "this Machine was made before spec.rollout.after".to_owned()),
            edits => Some(format!("{edits} changed since this Machine was made")),
        }
    }

    /// What only a new Machine would have. Settings that matter only during discovery outdate nothing.
    pub fn outdated_by(&self, control_plane: &ControlPlane) -> Vec<String> {
        let (spec, overrides) = config_contents(control_plane);
        let wanted = host::node_fingerprints(&spec, &overrides);
        let own = self.config.as_ref().map(|config| host::node_fingerprints(&config.spec, config.all_annotations()));
        let edited = own.iter().flat_map(|own| wanted.edited_since(own));
        edited.chain(self.has_other_template(control_plane).then_some("infrastructureRef")).map(str::to_owned).collect()
    }
}
