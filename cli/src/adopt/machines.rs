//! The Machines of an adopted cluster, as `clusterctl move` would have left them.

use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::foreign::{capi, metal3};
use openshift_agent_api::keys;
use openshift_agent_api::meta::LABEL_LIMIT;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::meta::bounded_name;
use openshift_agent_api::meta::label_value;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::{config, control_plane_machines};
use serde_json::Value;
use serde_json::json;

use super::hosts::annotation;
use super::layout::{CONFIG_OF_GROUP, Layout, MACHINES_OF_GROUP, Member};
use super::stored::{HOST, is_stored};
use crate::field::items_at;
use crate::field::text_at;
use crate::hub::change::Edit;
use crate::hub::manifest::Manifest;

const SET_NAME: &str = "cluster.x-k8s.io/set-name";
const TEMPLATE_HASH: &str = "machine-template-hash";
const PARTS: [&str; 2] = ["spec.infrastructureRef", "spec.bootstrap.configRef"];

fn merged(mut base: Value, patch: &Value) -> Value {
    json_patch::merge(&mut base, patch);
    base
}

fn owned_by(owner: &Manifest) -> Value {
    json!([{"apiVersion": owner.text("apiVersion"), "kind": owner.kind(), "name": owner.name(), "uid": owner.text("metadata.uid"), "controller": true, "blockOwnerDeletion": true}])
}

fn is_owned_by(object: &Manifest, owner: &Manifest) -> bool {
    let owners = items_at(&object.value, "metadata.ownerReferences");
    owners.iter().any(|it| (text_at(it, "kind"), text_at(it, "name")) == (owner.kind(), owner.name()))
}

/// Those that stand for no Node, and those whose deletion is held although their Node runs.
pub fn outdated(layout: &Layout) -> Vec<&Manifest> {
    let (objects, cluster) = (&layout.objects, layout.cluster.name());
    let has_node = |machine: &Manifest| {
        let member = layout.members.iter().find(|member| machine.text("spec.infrastructureRef.name") == member.name);
        member.is_some_and(|member| machine.text("spec.providerID") == member.provider_id(layout.spec.namespace()))
    };
    let ours =
        objects.of_cluster("Machine", cluster).filter(|it| it.text("spec.bootstrap.configRef.kind") == config::KIND);
    let (kept, lost): (Vec<_>, Vec<_>) = ours.partition(|machine| has_node(machine));
    let is_needed = |part: &Manifest| {
        let is_named =
            layout.members.iter().any(|member| member.name == part.name() && layout.machine_of(member).is_none());
        is_named || kept.iter().any(|machine| PARTS.iter().any(|field| objects.follow(machine, field) == Some(part)))
    };
    let parts = objects
        .all(metal3::MACHINE_KIND)
        .chain(objects.all(config::KIND))
        .filter(|it| it.label(keys::CLUSTER_NAME) == Some(cluster));
    let parts = parts.filter(|part| part.is_deleting() || !is_needed(part));
    parts.chain(lost).chain(kept.iter().copied().filter(|machine| machine.is_deleting())).collect()
}

/// The next edits towards removing them as clusterctl does, so that no controller acts on a host or a Node.
pub fn removal(layout: &Layout) -> Vec<Edit> {
    let outdated = outdated(layout);
    // Garbage collection would take a host along with its Metal3Machine, and that one along with its Machine.
    let stays = |object: &&Manifest| {
        [HOST, metal3::MACHINE_KIND, config::KIND].contains(&object.kind()) && !outdated.contains(object)
    };
    let owned =
        layout.objects.0.iter().filter(stays).filter(|object| outdated.iter().any(|owner| is_owned_by(object, owner)));
    let mut edits =
        Vec::from_iter(owned.map(|object| Edit::Set(object.clone(), vec![("metadata.ownerReferences".into(), None)])));
    edits.extend(
        outdated
            .iter()
            .filter_map(|object| Edit::changing(object, vec![(annotation(keys::DELETE_FOR_MOVE), Some(json!("")))])),
    );
    if !edits.is_empty() {
        return edits;
    }
    let remove = |object: &Manifest| match object.is_deleting() {
        true => Edit::Set(object.clone(), vec![("metadata.finalizers".into(), None)]),
        false => Edit::Delete(object.clone()),
    };
    outdated.into_iter().map(remove).collect()
}

/// A spare that was reserved for a Machine which is gone is free again.
pub fn give_back_reservations(layout: &Layout) -> Vec<Edit> {
    let is_in_vain = |host: &&Manifest| {
        host.annotation(keys::RESERVED_FOR).is_some()
            && host.at("spec.image").is_null()
            && layout.may_use(host)
            && layout.members.iter().all(|member| member.host != host.name())
    };
    let give_back = |host: &Manifest| {
        Edit::Set(host.clone(), vec![("spec.consumerRef".into(), None), (annotation(keys::RESERVED_FOR), None)])
    };
    layout.objects.all(HOST).filter(is_in_vain).map(give_back).collect()
}

/// CAPM3 pauses a host along with its Cluster, and no Metal3Machine is left to undo that for these.
pub fn unpause_hosts_left_behind(layout: &Layout) -> Vec<Edit> {
    const PAUSED: &str = "baremetalhost.metal3.io/paused";
    let is_left = |host: &&Manifest| {
        host.annotation(PAUSED) == Some("metal3.io/capm3")
            && layout.objects.follow(host, "spec.consumerRef").is_none()
            && layout.members.iter().all(|member| member.host != host.name())
    };
    layout
        .objects
        .all(HOST)
        .filter(is_left)
        .map(|host| Edit::Set(host.clone(), vec![(annotation(PAUSED), None)]))
        .collect()
}

/// What only a new Machine can get from a MachineDeployment or a MachineSet.
fn revision(owner: &Manifest) -> [&Value; 4] {
    ["bootstrap", "infrastructureRef", "version", "failureDomain"]
        .map(|field| owner.at(&format!("spec.template.spec.{field}")))
}

fn sets_of<'a>(layout: &'a Layout, group: &'a Manifest) -> impl Iterator<Item = &'a Manifest> {
    layout
        .objects
        .all("MachineSet")
        .filter(|set| is_owned_by(set, group) || set.label(keys::DEPLOYMENT_NAME) == Some(group.name()))
}

fn current_set<'a>(layout: &'a Layout, group: &'a Manifest) -> Option<&'a Manifest> {
    sets_of(layout, group).find(|set| revision(set) == revision(group) && !set.is_deleting())
}

fn new_set(group: &Manifest) -> Manifest {
    let hash = String::from_iter(short_hash(json!(revision(group)).to_string().as_bytes()).chars().take(5));
    let own = json!({TEMPLATE_HASH: hash, keys::DEPLOYMENT_NAME: group.name(), keys::CLUSTER_NAME: group.text("spec.clusterName")});
    let template = merged(group.at("spec.template").clone(), &json!({"metadata": {"labels": own}}));
    let name = bounded_name(group.name(), &format!("-{hash}"), LABEL_LIMIT);
    Manifest::of(json!({
        "apiVersion": group.text("apiVersion"),
        "kind": "MachineSet",
        "metadata": {"name": name, "namespace": group.text("metadata.namespace"), "labels": template.pointer("/metadata/labels"), "ownerReferences": owned_by(group)},
        "spec": {
            "clusterName": group.text("spec.clusterName"),
            "replicas": 0,
            "selector": merged(group.at("spec.selector").clone(), &json!({"matchLabels": own})),
            "template": template,
        },
    }))
}

pub fn workers_of(layout: &Layout, group: &Manifest) -> usize {
    layout.members.iter().filter(|member| member.deployment.as_deref() == Some(group.name())).count()
}

pub fn missing_sets(layout: &Layout) -> Vec<Edit> {
    let lacks_one = |group: &&Manifest| {
        let mut members = layout.members.iter().filter(|member| member.deployment.as_deref() == Some(group.name()));
        members.any(|member| layout.machine_of(member).is_none()) && current_set(layout, group).is_none()
    };
    layout.deployments().filter(lacks_one).map(|group| Edit::Create(new_set(group))).collect()
}

/// With another number, Cluster API would provision a host or drain a Node.
pub fn replicas(layout: &Layout) -> Vec<Edit> {
    let scale =
        |owner: &Manifest, count: usize| Edit::changing(owner, vec![("spec.replicas".into(), Some(json!(count)))]);
    let mut edits = Vec::new();
    for group in layout.deployments().filter(|group| is_stored(group)) {
        edits.extend(scale(group, workers_of(layout, group)));
        for set in sets_of(layout, group) {
            let is_its = |machine: &&Manifest| is_owned_by(machine, set) || machine.label(SET_NAME) == Some(set.name());
            edits.extend(scale(set, layout.objects.all("Machine").filter(is_its).count()));
        }
    }
    edits
}

/// What a member's three objects are made from.
struct Origin<'a> {
    machine: Value,
    config: Value,
    infrastructure: &'a Manifest,
}

fn cloned_from(template: &Manifest) -> Value {
    let group_kind = format!("{}.{}", template.kind(), template.resource.group);
    json!({"metadata": {"annotations": {keys::CLONED_FROM_NAME: template.name(), keys::CLONED_FROM_GROUP_KIND: group_kind}}})
}

fn of_control_plane(layout: &Layout, role: NodeRole) -> Option<Origin<'_>> {
    let (spec, overrides) = control_plane_machines::config_contents(&layout.spec, role);
    let labels = json!({keys::CONTROL_PLANE: "", keys::CONTROL_PLANE_NAME: label_value(layout.spec.name())});
    let hooks = Value::from_iter(keys::DELETION_HOOKS.map(|hook| (hook, "")));
    let own = json!({"labels": labels, "annotations": hooks, "ownerReferences": owned_by(&layout.control_plane)});
    let metadata = merged(json!(control_plane_machines::machine_metadata(&layout.spec, role)), &own);
    Some(Origin {
        machine: json!({"metadata": metadata}),
        config: json!({"metadata": {"annotations": overrides}, "spec": spec}),
        infrastructure: layout.template_of(role)?,
    })
}

fn of_group<'a>(layout: &'a Layout, name: &str) -> Option<Origin<'a>> {
    let group = layout.objects.get("MachineDeployment", name)?;
    let (set, template) = (current_set(layout, group)?, layout.objects.follow(group, CONFIG_OF_GROUP)?);
    let metadata = json!({"labels": {SET_NAME: label_value(set.name())}, "ownerReferences": owned_by(set)});
    Some(Origin {
        machine: merged(set.at("spec.template").clone(), &json!({"metadata": metadata})),
        config: merged(merged(json!({"spec": {}}), template.at("spec.template")), &cloned_from(template)),
        infrastructure: layout.objects.follow(group, MACHINES_OF_GROUP)?,
    })
}

fn objects_of(layout: &Layout, member: &Member) -> Option<Vec<Manifest>> {
    let origin = member
        .deployment
        .as_ref()
        .map_or_else(|| of_control_plane(layout, member.role.of_node()), |group| of_group(layout, group))?;
    let (namespace, name, cluster) = (layout.spec.namespace(), &member.name, layout.cluster.name());
    let provider_id = member.provider_id(namespace);
    let labels = merged(origin.machine.pointer("/metadata/labels")?.clone(), &json!({keys::CLUSTER_NAME: cluster}));
    let object = |api_version: &str, kind: &str, base: Value, own: Value| {
        let identity = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": labels}});
        Manifest::of(merged(merged(base, &own), &identity))
    };
    let template = origin.infrastructure;
    let mut base =
        merged(json!({"spec": {"automatedCleaningMode": metal3::CLEANING_DISABLED}}), template.at("spec.template"));
    json_patch::merge(&mut base, &cloned_from(template));
    // A data template would allocate addresses that the host does not have.
    let infrastructure = json!({
        "metadata": {"annotations": {metal3::HOST_ANNOTATION: format!("{namespace}/{}", member.host)}},
        "spec": {"providerID": provider_id, "dataTemplate": null},
    });
    let reference = |group: &str, kind: &str| json!({"apiGroup": group, "kind": kind, "name": name});
    let machine = json!({
        "metadata": {"finalizers": [keys::MACHINE_FINALIZER]},
        "spec": {
            "clusterName": cluster,
            "providerID": provider_id,
            "bootstrap": {"configRef": reference(config::GROUP, config::KIND), "dataSecretName": name},
            "infrastructureRef": reference(metal3::INFRASTRUCTURE_GROUP, metal3::MACHINE_KIND),
        },
    });
    Some(vec![
        object(template.text("apiVersion"), metal3::MACHINE_KIND, base, infrastructure),
        object(
            &<OpenshiftAssistedConfig as kube::Resource>::api_version(&()),
            config::KIND,
            origin.config,
            json!({"metadata": {"finalizers": [keys::CONFIG_FINALIZER]}}),
        ),
        object(&<capi::Machine as kube::Resource>::api_version(&()), "Machine", origin.machine, machine),
    ])
}

pub fn missing(layout: &Layout) -> Vec<Edit> {
    let lacks = |member: &Member, object: &Manifest| match layout.machine_of(member) {
        Some(machine) if object.kind() == config::KIND => {
            layout.objects.follow(machine, "spec.bootstrap.configRef").is_none()
        }
        Some(_) if object.kind() == "Machine" => false,
        _ => layout.objects.get(object.kind(), object.name()).is_none(),
    };
    let of_member =
        |member| objects_of(layout, member).into_iter().flatten().filter(move |object| lacks(member, object));
    layout.members.iter().flat_map(of_member).map(Edit::Create).collect()
}
