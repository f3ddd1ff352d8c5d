//! What a control-plane Machine, its infrastructure machine and its config should look like.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{DynamicObject, TypeMeta};
use openshift_agent_api::common::{ContractRef, TemplateMeta};
use openshift_agent_api::config::{self, OpenshiftAssistedConfig};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::control_plane_machines::role_of;
use openshift_agent_api::control_plane_machines::{config_contents, config_metadata, machine_metadata};
use openshift_agent_api::foreign::capi::{Bootstrap, Machine, MachineSpec};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, add_finalizer, annotate, label_value, owner_reference};
use openshift_agent_api::role::NodeRole;
use openshift_agent_runtime::secrets::own;
use serde::{Deserialize, Serialize};

use crate::observed::machines::InfrastructureTemplate;
use crate::observed::machines::Pending;

/// Cluster API's own default, which it would otherwise put back after each of our writes.
const NODE_DELETION_SECONDS: i32 = 10;

/// The keys that an object has from its control plane.
#[derive(Default, PartialEq, Deserialize, Serialize)]
struct Propagated {
    labels: Vec<String>,
    annotations: Vec<String>,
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
pub fn update_machine(machine: &mut Machine, control_plane: &ControlPlane, cluster: &str) {
    let role = role_of(machine, control_plane);
    let template = control_plane.spec.machine_template_of(role);
    propagate(&mut machine.metadata, machine_metadata(control_plane, role), control_plane, cluster);
    own(&mut machine.metadata, &owner_reference(control_plane, true));
    let mut deletion = template.timeouts().cloned().unwrap_or_default();
    deletion.node_deletion_timeout_seconds.get_or_insert(NODE_DELETION_SECONDS);
    let nested = template.spec.clone().unwrap_or_default();
    let spec = &mut machine.spec;
    (spec.deletion, spec.readiness_gates, spec.taints) = (Some(deletion), nested.readiness_gates, nested.taints);
    spec.min_ready_seconds = Some(0);
}

pub fn update_config(config: &mut OpenshiftAssistedConfig, role: NodeRole, control_plane: &ControlPlane) {
    let (spec, overrides) = config_contents(control_plane, role);
    config.spec = spec;
    for key in keys::IGNITION_OVERRIDES {
        annotate(&mut config.metadata, key, overrides.get(key).map(String::as_str));
    }
}

/// Cluster API swaps this plain owner for the Machine. Until then it keeps a half-made Machine from being an orphan.
fn new_metadata(name: &str, control_plane: &ControlPlane) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        namespace: Some(control_plane.namespace().to_owned()),
        owner_references: Some(vec![owner_reference(control_plane, false)]),
        ..Default::default()
    }
}

pub fn new_config(
    Pending { name, role, .. }: &Pending,
    control_plane: &ControlPlane,
    cluster: &str,
) -> OpenshiftAssistedConfig {
    let mut config = OpenshiftAssistedConfig { metadata: new_metadata(name, control_plane), ..Default::default() };
    propagate(&mut config.metadata, config_metadata(control_plane, *role), control_plane, cluster);
    update_config(&mut config, *role, control_plane);
    config
}

pub fn new_infrastructure(
    Pending { name, role, .. }: &Pending,
    template: &InfrastructureTemplate,
    control_plane: &ControlPlane,
    cluster: &str,
) -> DynamicObject {
    let mut body = template.body().as_object().cloned().unwrap_or_default();
    let own: TemplateMeta =
        body.remove("metadata").and_then(|own| serde_json::from_value(own).ok()).unwrap_or_default();
    let mut metadata = ObjectMeta {
        labels: Some(own.labels),
        annotations: Some(own.annotations),
        ..new_metadata(name, control_plane)
    };
    propagate(&mut metadata, machine_metadata(control_plane, *role), control_plane, cluster);
    annotate(&mut metadata, keys::CLONED_FROM_NAME, Some(template.object.name()));
    annotate(&mut metadata, keys::CLONED_FROM_GROUP_KIND, Some(&template.group_kind()));
    annotate(&mut metadata, keys::TEMPLATE_REVISION, Some(&template.revision()));
    let types = TypeMeta { api_version: template.machines.api_version.clone(), kind: template.machines.kind.clone() };
    DynamicObject { types: Some(types), metadata, data: body.into() }
}

pub fn new_machine(
    Pending { name, role, .. }: &Pending,
    template: &InfrastructureTemplate,
    control_plane: &ControlPlane,
    cluster: &str,
) -> Machine {
    let part = |group: &str, kind: &str| {
        Some(ContractRef { api_group: group.to_owned(), kind: kind.to_owned(), name: name.to_owned() })
    };
    let spec = MachineSpec {
        cluster_name: cluster.to_owned(),
        bootstrap: Bootstrap { config_ref: part(config::GROUP, config::KIND), data_secret_name: None },
        infrastructure_ref: part(&template.machines.group, &template.machines.kind),
        ..Default::default()
    };
    let mut machine = Machine { metadata: new_metadata(name, control_plane), spec, status: None };
    annotate(&mut machine.metadata, "bmac.agent-install.openshift.io/role", Some(role.as_str()));
    // Deleted before Cluster API has added this, the Machine would go at once, and leave its parts behind.
    add_finalizer(&mut machine.metadata, keys::MACHINE_FINALIZER);
    update_machine(&mut machine, control_plane, cluster);
    machine
}
