//! The topology controller, which makes a Cluster's objects from its ClusterClass. It has no Kubernetes upgrades.

mod patches;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{
    json::{Json, merged, sha256},
    kinds,
    sim::{
        CLUSTER_LABEL, View,
        plan::{Plan, controller_reference, owner_reference},
    },
};
use patches::{Role, patched, render};

const OWNED: &str = "topology.cluster.x-k8s.io/owned";
const GROUP: &str = "topology.cluster.x-k8s.io/deployment-name";
/// The spec that was last applied. It stands in for server-side apply's record of who set which field.
const APPLIED: &str = "topology.cluster.x-k8s.io/lab-applied";

struct Topology<'a> {
    view: &'a View,
    cluster: &'a Value,
    class: &'a Value,
    wanted: Vec<Value>,
}

/// As in Cluster API, nothing is written unless all of it can be computed.
pub fn reconcile(view: &View, cluster: &Value, plan: &mut Plan) -> Result<()> {
    let name = cluster.text("spec.topology.classRef.name");
    let class = view.get("ClusterClass", name).with_context(|| format!("ClusterClass {name} not found"))?;
    let mut topology = Topology { view, cluster, class, wanted: Vec::new() };
    let infrastructure = topology.part(class.at("spec.infrastructure"), Role::Infrastructure, json!({}))?;
    let control_plane = topology.control_plane()?;
    // Groups are made together with the control plane, or once that reports a version.
    let stored = view.follow(&control_plane);
    let is_stable = stored.is_none_or(|stored| stored.has("status.version"));
    let groups = cluster.items("spec.topology.workers.machineDeployments");
    let deployments = || view.all("MachineDeployment").filter(|it| it.text("spec.clusterName") == cluster.name());
    for group in groups {
        if is_stable || deployments().any(|it| it.label(GROUP) == Some(group.text("name"))) {
            topology.group(group)?;
        }
    }

    topology.wanted.iter().for_each(|object| apply(view, object, plan));
    plan.patch(cluster, json!({"spec": {"infrastructureRef": infrastructure, "controlPlaneRef": control_plane}}));
    let is_wanted = |object: &Value| topology.wanted.iter().any(|it| reference(it) == reference(object));
    let earlier_template = stored.and_then(|it| view.follow(it.at("spec.machineTemplate.spec.infrastructureRef")));
    let made = deployments().chain(earlier_template).filter(|object| object.label(OWNED).is_some());
    made.filter(|object| !is_wanted(object)).for_each(|object| plan.delete(object));
    Ok(())
}

impl Topology<'_> {
    /// Returns a reference to the object.
    fn want(&mut self, kind: &str, name: &str, object: Value) -> Value {
        let labels = json!({"metadata": {"labels": {CLUSTER_LABEL: self.cluster.name(), OWNED: ""}}});
        let object = self.view.new_object(kind, name, merged(object, &labels));
        let reference = reference(&object);
        self.wanted.push(object);
        reference
    }

    fn body(&self, source: &Value, role: Role) -> Result<Value> {
        let named = source.at("templateRef");
        let template = self.view.follow(named);
        let template = template.with_context(|| format!("{} {} not found", named.kind(), named.text("name")))?;
        patched(self.class, self.cluster, role, template)
    }

    fn name(&self, source: &Value, default: &str, group: &str) -> Result<String> {
        let variables = json!({
            "cluster": {"name": self.cluster.name()},
            "machineDeployment": {"topologyName": group},
            "random": sha256(self.cluster.name())[..5],
        });
        render(source.at("naming.template").as_str().unwrap_or(default), &variables)
    }

    /// The infrastructure cluster or the control plane. No patch overrides `fixed`.
    fn part(&mut self, source: &Value, role: Role, fixed: Value) -> Result<Value> {
        let name = self.name(source, "{{ .cluster.name }}-{{ .random }}", "")?;
        let mut object = merged(self.body(source, role)?, &fixed);
        object["metadata"]["ownerReferences"] = json!([controller_reference(self.cluster)]);
        Ok(self.want(source.text("templateRef.kind").trim_end_matches("Template"), &name, object))
    }

    /// The Cluster's own copy of a template. Other content gets another name.
    fn copy(&mut self, source: &Value, role: Role, user: &str) -> Result<Value> {
        let body = self.body(source, role)?;
        let name = format!("{}-{user}-{}", self.cluster.name(), &sha256(body.to_string())[..5]);
        let object =
            json!({"metadata": {"ownerReferences": [owner_reference(self.cluster)]}, "spec": {"template": body}});
        Ok(self.want(source.text("templateRef.kind"), &name, object))
    }

    fn control_plane(&mut self) -> Result<Value> {
        let (source, topology) = (self.class.at("spec.controlPlane"), self.cluster.at("spec.topology"));
        let machines = self.copy(source.at("machineInfrastructure"), Role::ControlPlane, "control-plane")?;
        let labels = json!({"labels": {CLUSTER_LABEL: self.cluster.name(), OWNED: ""}});
        let metadata = merged(topology.at("controlPlane.metadata").clone(), &labels);
        let spec = json!({
            "version": topology["version"],
            "replicas": topology.at("controlPlane.replicas"),
            "machineTemplate": {"metadata": metadata, "spec": {"infrastructureRef": machines}},
        });
        self.part(source, Role::ControlPlane, json!({"metadata": metadata, "spec": spec}))
    }

    fn group(&mut self, group: &Value) -> Result<()> {
        let (name, role) = (group.text("name"), Role::Group(group));
        let source =
            self.class.items("spec.workers.machineDeployments").iter().find(|it| it["class"] == group["class"]);
        let source = source.with_context(|| format!("MachineDeployment class {} not found", group["class"]))?;
        let labels = json!({CLUSTER_LABEL: self.cluster.name(), OWNED: "", GROUP: name});
        let machine = json!({
            "clusterName": self.cluster.name(),
            "version": self.cluster.at("spec.topology.version"),
            "bootstrap": {"configRef": self.copy(source.at("bootstrap"), role, name)?},
            "infrastructureRef": self.copy(source.at("infrastructure"), role, name)?,
        });
        let spec = json!({
            "clusterName": self.cluster.name(),
            "replicas": group["replicas"],
            "rollout": group.get("rollout").or(source.get("rollout")),
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": machine},
        });
        let name =
            self.name(source, "{{ .cluster.name }}-{{ .machineDeployment.topologyName }}-{{ .random }}", name)?;
        self.want("MachineDeployment", &name, merged(json!({"metadata": {"labels": labels}}), &json!({"spec": spec})));
        Ok(())
    }
}

fn reference(object: &Value) -> Value {
    json!({"apiGroup": kinds::group(object.text("apiVersion")), "kind": object.kind(), "name": object.name()})
}

fn apply(view: &View, wanted: &Value, plan: &mut Plan) {
    let noted = json!({"metadata": {"annotations": {APPLIED: wanted["spec"].to_string()}}});
    let Some(stored) = view.get(wanted.kind(), wanted.name()) else {
        return plan.create(merged(wanted.clone(), &noted));
    };
    let before = stored.annotation(APPLIED).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let mut patch = merged(
        noted,
        &json!({"metadata": {"annotations": wanted["metadata"].get("annotations").unwrap_or(&json!({}))}}),
    );
    patch["spec"] = with_removals(&before, &wanted["spec"]);
    plan.patch(stored, patch);
}

/// A merge patch that sets all of `now`, and removes what only `before` had.
fn with_removals(before: &Value, now: &Value) -> Value {
    let (Some(before), Some(now)) = (before.as_object(), now.as_object()) else { return now.clone() };
    let field = |fields: &serde_json::Map<_, _>, key| fields.get(key).cloned().unwrap_or_default();
    let keys = before.keys().chain(now.keys());
    keys.map(|key| (key.clone(), with_removals(&field(before, key), &field(now, key)))).collect()
}
