//! What a control plane gives each of its Machines.

use std::collections::BTreeMap;

use crate::check::host::Annotations;
use crate::common::TemplateMeta;
use crate::config::ConfigSpec;
use crate::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use crate::foreign::capi::Machine;
use crate::keys;
use crate::meta::LABEL_LIMIT;
use crate::meta::Meta;
use crate::meta::bounded_name;
use crate::role::NodeRole;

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

pub fn machine_name(control_plane: &ControlPlane, role: NodeRole, ending: &str) -> String {
    let middle = if role == NodeRole::Arbiter { "-arbiter" } else { "" };
    bounded_name(control_plane.name(), &format!("{middle}-{ending}"), LABEL_LIMIT)
}

/// `None` for a name that the control plane would not have given.
pub fn role_by_name(machine: &str, control_plane: &ControlPlane) -> Option<NodeRole> {
    let (_, ending) = machine.rsplit_once('-')?;
    NodeRole::OF_CONTROL_PLANE.into_iter().find(|role| machine == machine_name(control_plane, *role, ending))
}

/// Of a Machine of the control plane. A label can be edited, so it counts only for a name that tells nothing.
pub fn role_of(machine: &Machine, control_plane: &ControlPlane) -> NodeRole {
    let by_label = if machine.label(keys::ARBITER).is_some() { NodeRole::Arbiter } else { NodeRole::Master };
    role_by_name(machine.name(), control_plane).unwrap_or(by_label)
}

/// The metadata that Machines and infrastructure machines get.
pub fn machine_metadata(control_plane: &ControlPlane, role: NodeRole) -> TemplateMeta {
    let mut metadata = control_plane.spec.machine_template_of(role).metadata.clone().unwrap_or_default();
    metadata.labels.remove(keys::ARBITER);
    metadata.labels.extend((role == NodeRole::Arbiter).then(|| (keys::ARBITER.to_owned(), "true".to_owned())));
    // Without it, the shard of Cluster API and Metal3 that has the cluster would pass over its Machines.
    if let Some(shard) = control_plane.label(keys::WATCH_FILTER) {
        metadata.labels.entry(keys::WATCH_FILTER.to_owned()).or_insert_with(|| shard.to_owned());
    }
    metadata
}

/// Configs also get the control plane's own, as with the Go provider. That is how users set the Ignition overrides.
fn inherited(control_plane: &ControlPlane, role: NodeRole) -> TemplateMeta {
    let beneath = |own: &Option<BTreeMap<String, String>>, template: BTreeMap<String, String>| {
        let is_private = |key: &str| key != keys::INSTALL_DISK && PRIVATE_PREFIXES.iter().any(|it| key.starts_with(it));
        let public = own.iter().flatten().filter(|(key, _)| !is_private(key));
        public.map(|(key, value)| (key.clone(), value.clone())).chain(template).collect()
    };
    let TemplateMeta { labels, annotations } = machine_metadata(control_plane, role);
    TemplateMeta {
        labels: beneath(&control_plane.metadata.labels, labels),
        annotations: beneath(&control_plane.metadata.annotations, annotations),
    }
}

/// The metadata that configs get. The Ignition overrides are not metadata in this sense: they go with the spec.
pub fn config_metadata(control_plane: &ControlPlane, role: NodeRole) -> TemplateMeta {
    let mut metadata = inherited(control_plane, role);
    metadata.annotations.retain(|key, _| !keys::IGNITION_OVERRIDES.contains(&key.as_str()));
    metadata
}

/// The spec and the Ignition overrides of each config.
pub fn config_contents(control_plane: &ControlPlane, role: NodeRole) -> (ConfigSpec, Annotations) {
    let mut spec = control_plane.spec.config_of(role).cloned().unwrap_or_default();
    // The API server would fill this in, and the stored spec would never equal ours.
    spec.cpu_architecture.get_or_insert_with(|| "x86_64".to_owned());
    let mut overrides = inherited(control_plane, role).annotations;
    overrides.retain(|key, _| keys::IGNITION_OVERRIDES.contains(&key.as_str()));
    (spec, overrides)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_label_changes_the_role_of_a_machine_that_we_have_named() {
        let mut control_plane = ControlPlane::default();
        control_plane.metadata.name = Some("edge".to_owned());
        let role = |name: &str, is_labelled: bool| {
            let labels = is_labelled.then(|| serde_json::json!({keys::ARBITER: "true"}));
            let machine = serde_json::json!({"metadata": {"name": name, "labels": labels}, "spec": {}});
            role_of(&serde_json::from_value(machine).unwrap(), &control_plane)
        };
        assert_eq!([role("edge-a1b2c", true), role("other", false)], [NodeRole::Master; 2]);
        assert_eq!([role("edge-arbiter-a1b2c", false), role("other", true)], [NodeRole::Arbiter; 2]);
    }
}
