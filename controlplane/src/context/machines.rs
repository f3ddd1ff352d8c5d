//! What the spec gives each control-plane Machine, and whether one that exists is up to date.

use std::collections::BTreeMap;

use openshift_agent_api::check::host::{self, Annotations};
use openshift_agent_api::common::TemplateMeta;
use openshift_agent_api::config::ConfigSpec;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{LABEL_LIMIT, Meta, bounded_name};
use openshift_agent_api::stored::fingerprint::Fingerprints;
use serde_json::Value;

use crate::observed::Observed;
use crate::observed::machines::{InfrastructureTemplate, MachineObjects};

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

pub fn machine_name(control_plane: &ControlPlane, ending: &str) -> String {
    bounded_name(control_plane.name(), &format!("-{ending}"), LABEL_LIMIT)
}

pub fn is_named_for(machine: &str, control_plane: &ControlPlane) -> bool {
    machine.rsplit_once('-').is_some_and(|(_, ending)| machine == machine_name(control_plane, ending))
}

/// The metadata that Machines and infrastructure machines get.
pub fn machine_metadata(control_plane: &ControlPlane) -> TemplateMeta {
    let mut metadata = control_plane.spec.machine_template.metadata.clone().unwrap_or_default();
    // Without it, the shard of Cluster API and Metal3 that has the cluster would pass over its Machines.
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

impl InfrastructureTemplate {
    pub fn body(&self) -> Value {
        self.object.data.pointer("/spec/template").cloned().unwrap_or_default()
    }

    pub fn revision(&self) -> String {
        Fingerprints::default().with("template", &self.body()).combined()
    }

    pub fn group_kind(&self) -> String {
        format!("{}Template.{}", self.machines.kind, self.machines.group)
    }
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
    pub fn has_older_template(&self, template: &InfrastructureTemplate) -> bool {
        let copied = self.infrastructure.as_ref().and_then(|(_, own)| own.annotation(keys::TEMPLATE_REVISION));
        copied.is_some_and(|copied| copied != template.revision())
    }

    /// True if the Machine is older than `rollout.after`, and that time has passed.
    pub fn has_expired(&self, seen: &Observed) -> bool {
        let after = seen.control_plane.spec.rollout.as_ref().and_then(|rollout| rollout.after.as_ref());
        let times = self.machine.metadata.creation_timestamp.as_ref().zip(after);
        times.is_some_and(|(created, after)| created.0.as_second() < after.0.as_second() && after.0 < seen.now)
    }

    /// Without a strategy, only `rollout.after` replaces a Machine.
    pub fn needs_rollout(&self, seen: &Observed) -> bool {
        let has_strategy = seen.control_plane.spec.rollout.as_ref().is_some_and(|rollout| rollout.strategy.is_some());
        self.has_expired(seen) || (has_strategy && !self.outdated_by(&seen.control_plane).is_empty())
    }

    /// Why the Machine is not up to date.
    pub fn why_outdated(&self, seen: &Observed) -> Option<String> {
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
