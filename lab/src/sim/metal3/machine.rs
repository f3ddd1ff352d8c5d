//! The Metal3Cluster, Metal3Machine and Metal3MachineTemplate controllers.

use serde_json::{Value, json};

use crate::{
    json::{Json, base64, merged},
    kinds::Metal3Version,
    sim::{
        CLUSTER_LABEL, State, View,
        capi::{connect, is_paused, is_provisioned},
        plan::{Plan, controller_reference},
    },
};

const FINALIZER: &str = "metal3machine.infrastructure.cluster.x-k8s.io";
const HOST_ANNOTATION: &str = "metal3.io/BareMetalHost";

pub fn step(view: &View, state: &mut State, plan: &mut Plan) {
    for cluster in view.all("Metal3Cluster") {
        if cluster.owner("Cluster").is_some() && !cluster.text("spec.controlPlaneEndpoint.host").is_empty() {
            let mut status = provisioned(view);
            status["failureDomains"] = cluster.at("spec.failureDomains").clone();
            plan.status(cluster, status);
        }
    }
    let mut free: Vec<_> = view.all("BareMetalHost").filter(|host| is_free(host)).collect();
    for metal3 in view.all("Metal3Machine") {
        let cluster = view.cluster_of(metal3);
        if cluster.is_some_and(|cluster| is_paused(cluster, metal3)) {
            continue;
        }
        // The template's controller copies a mode that it has to its machines.
        let origin = metal3.annotation("cluster.x-k8s.io/cloned-from-name");
        let template = origin.and_then(|name| view.get("Metal3MachineTemplate", name));
        if let Some(mode) = template.and_then(|it| it.at("spec.template.spec.automatedCleaningMode").as_str()) {
            plan.patch(metal3, json!({"spec": {"automatedCleaningMode": mode}}));
        }
        let named = || view.all("BareMetalHost").filter(|host| host.text("spec.consumerRef.name") == metal3.name());
        // A consumerRef that someone else has set only reserves the host.
        let host = named().find(|host| host.label(CLUSTER_LABEL).is_some());
        if metal3.deleting() {
            // It finds the host only by its annotation.
            release(metal3, host.filter(|_| metal3.annotation(HOST_ANNOTATION).is_some()), plan);
            continue;
        }
        let (Some(cluster), Some(machine)) = (cluster, view.owner(metal3, "Machine")) else { continue };
        plan.add_finalizer(metal3, FINALIZER);
        if !cluster.flag("status.initialization.infrastructureProvisioned")
            || !machine.has("spec.bootstrap.dataSecretName")
        {
            continue;
        }
        match host {
            Some(host) => {
                let reference = format!("{}/{}", view.namespace, host.name());
                plan.patch(metal3, json!({"metadata": {"annotations": {HOST_ANNOTATION: reference}}}));
                provision(view, machine, metal3, host, plan);
                if state.knobs.metal3_machine_owns_host {
                    plan.add_owner(host, metal3);
                }
                match_node(view, state, cluster, metal3, host, plan);
            }
            None if state.cluster_knobs.get(cluster.name()).is_some_and(|knobs| knobs.hold_claim) => {}
            None if metal3.annotation(HOST_ANNOTATION).is_none() => {
                match named().find(|host| selects(metal3.at("spec.hostSelector"), host)) {
                    Some(reserved) => claim(machine, metal3, &mut vec![reserved], plan),
                    None => claim(machine, metal3, &mut free, plan),
                }
            }
            None => {}
        }
    }
}

fn provisioned(view: &View) -> Value {
    match view.environment.metal3 {
        Metal3Version::V1beta1 => json!({"ready": true}),
        Metal3Version::V1beta2 => json!({"initialization": {"provisioned": true}}),
    }
}

fn is_free(host: &Value) -> bool {
    let barred = ["baremetalhost.metal3.io/paused", "capm3.metal3.io/unhealthy", "capi.metal3.io/unhealthy"];
    host.text("status.provisioning.state") == "available"
        && !host.has("spec.consumerRef")
        && !host.deleting()
        && barred.iter().all(|key| host.annotation(key).is_none())
}

fn selects(selector: &Value, host: &Value) -> bool {
    let meets = |rule: &Value| {
        let label = host.label(rule.text("key"));
        let listed = label.is_some_and(|label| rule.texts("values").contains(&label));
        match rule.text("operator").to_lowercase().as_str() {
            "exists" => label.is_some(),
            "!" => label.is_none(),
            "notin" | "!=" => !listed,
            _ => listed,
        }
    };
    selector.entries("matchLabels").all(|(key, value)| host.label(key) == value.as_str())
        && selector.items("matchExpressions").iter().all(meets)
}

fn claim(machine: &Value, metal3: &Value, free: &mut Vec<&Value>, plan: &mut Plan) {
    fastrand::shuffle(free);
    let domain = machine.at("spec.failureDomain").as_str();
    let fitting = (0..free.len()).filter(|&index| selects(metal3.at("spec.hostSelector"), free[index]));
    let best =
        fitting.max_by_key(|&index| free[index].label("infrastructure.cluster.x-k8s.io/failure-domain") == domain);
    let Some(index) = best else { return };
    let consumer = json!({
        "apiVersion": metal3["apiVersion"],
        "kind": metal3.kind(),
        "name": metal3.name(),
        "namespace": metal3.namespace(),
    });
    let labels = json!({CLUSTER_LABEL: machine.text("spec.clusterName")});
    let host = free.swap_remove(index);
    plan.patch(host, json!({"metadata": {"labels": labels}, "spec": {"consumerRef": consumer}}));
}

/// The image is copied once. Later edits of the Metal3Machine never reach the host.
fn provision(view: &View, machine: &Value, metal3: &Value, host: &Value, plan: &mut Plan) {
    let secret = |name: &str| json!({"name": name, "namespace": view.namespace});
    let mut metadata = metal3.at("spec.metaData").clone();
    if metal3.has("spec.dataTemplate") {
        let Some(template) = view.get("Metal3DataTemplate", metal3.text("spec.dataTemplate.name")) else { return };
        if template.has("spec.metaData") {
            let name = format!("{}-metadata", metal3.name());
            if view.get("Secret", &name).is_none() {
                let content = json!({
                    "metadata": {"ownerReferences": [controller_reference(metal3)]},
                    "data": {"metaData": base64(render_metadata(template, machine, metal3, host))},
                });
                return plan.create(view.new_object("Secret", &name, content));
            }
            metadata = secret(&name);
            plan.status(metal3, json!({"metaData": metadata}));
        }
    }
    let cleaning = metal3.at("spec.automatedCleaningMode").as_str().map(|mode| ("automatedCleaningMode", mode));
    let cleaning = Value::from_iter(cleaning);
    if host.has("spec.image") {
        plan.patch(host, json!({"spec": cleaning}));
        return;
    }
    let image = metal3.at("spec.image");
    let spec = json!({
        "online": true,
        "image": {
            "url": image["url"],
            "checksum": image["checksum"],
            "checksumType": image["checksumType"],
            "format": image[view.environment.metal3.format_key()],
        },
        "userData": secret(machine.text("spec.bootstrap.dataSecretName")),
        "metaData": metadata,
    });
    plan.patch(host, json!({"spec": merged(spec, &cleaning)}));
}

fn render_metadata(template: &Value, machine: &Value, metal3: &Value, host: &Value) -> String {
    let object = |rule: &Value| match rule.text("object").to_lowercase().as_str() {
        "machine" => machine,
        "metal3machine" => metal3,
        _ => host,
    };
    let mut yaml = format!("providerid: {}/{}/{}\n", host.namespace(), host.name(), metal3.name());
    for (source, rules) in template.entries("spec.metaData") {
        for rule in rules.as_array().into_iter().flatten() {
            let value = match source.as_str() {
                "strings" => rule.text("value"),
                "objectNames" => object(rule).name(),
                "namespaces" => host.namespace(),
                "fromLabels" => object(rule).label(rule.text("label")).unwrap_or_default(),
                "fromAnnotations" => object(rule).annotation(rule.text("annotation")).unwrap_or_default(),
                _ => continue,
            };
            yaml += &format!("{}: {}\n", rule.text("key"), json!(value));
        }
    }
    yaml
}

fn match_node(view: &View, state: &mut State, cluster: &Value, metal3: &Value, host: &Value, plan: &mut Plan) {
    let Some(settings) = view.follow(cluster.at("spec.infrastructureRef")) else { return };
    if host.text("status.provisioning.state") != "provisioned" {
        return;
    }
    let Some(workload) = connect(view, state, cluster.name()) else { return };
    let old = view.environment.metal3 == Metal3Version::V1beta1;
    let cloud_provider = settings.at("spec.cloudProviderEnabled").as_bool();
    let cloud_provider = cloud_provider.unwrap_or(old && !settings.flag("spec.noCloudProvider"));
    let current = format!("metal3://{}/{}/{}", view.namespace, host.name(), metal3.name());
    let legacy = format!("metal3://{}", host.uid());
    let accepted = |id: &&str| *id == current || old && *id == legacy;

    let provider_id = if cloud_provider || metal3.has("spec.providerID") {
        workload.nodes.values().map(|node| node.text("spec.providerID")).find(accepted)
    } else {
        let nodes = workload.nodes.values_mut();
        let mut labelled: Vec<_> = nodes.filter(|node| node.label("metal3.io/uuid") == Some(host.uid())).collect();
        let Some(node) = labelled.pop().filter(|_| labelled.is_empty()) else { return };
        if node.text("spec.providerID").is_empty() {
            node["spec"]["providerID"] = json!(current);
        }
        Some(Json::text(&*node, "spec.providerID")).filter(accepted)
    };
    if let Some(provider_id) = provider_id {
        plan.patch(metal3, json!({"spec": {"providerID": provider_id}}));
        let nics = host.items("status.hardware.nics").iter();
        let mut status = provisioned(view);
        // A host that was not inspected has none, and v1beta2 refuses an empty list.
        let addresses = Vec::from_iter(nics.map(|nic| json!({"type": "InternalIP", "address": nic["ip"]})));
        if !addresses.is_empty() {
            status["addresses"] = addresses.into();
        }
        match old {
            true => status["v1beta2"] = json!({"conditions": conditions(metal3)}),
            false => status["conditions"] = conditions(metal3),
        }
        plan.status(metal3, status);
    }
}

fn current(metal3: &Value) -> &[Value] {
    metal3.items(if metal3.has("status.v1beta2") { "status.v1beta2.conditions" } else { "status.conditions" })
}

/// Whether its condition `Ready` is.
pub fn is_unknown(metal3: &Value) -> bool {
    current(metal3).iter().any(|it| it["type"] == "Ready" && it["status"] == "Unknown")
}

/// Without a data template, `Metal3DataReady` is set only in the pass that gives the machine its provider ID.
fn conditions(metal3: &Value) -> Value {
    let condition = |type_: &str, status: &str| json!({"type": type_, "status": status, "reason": "Lab", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"});
    let has_lost_its_status = metal3.has("spec.providerID") && !is_provisioned(metal3);
    let is_lacking = has_lost_its_status || (is_unknown(metal3) && current(metal3).len() == 1);
    match !is_lacking || metal3.has("spec.dataTemplate") {
        true => json!([condition("Ready", "True"), condition("Metal3DataReady", "True")]),
        false => json!([condition("Ready", "Unknown")]),
    }
}

fn release(metal3: &Value, host: Option<&Value>, plan: &mut Plan) {
    let Some(host) = host else { return plan.remove_finalizer(metal3, FINALIZER) };
    let cleared = json!({"spec": {"image": null, "userData": null, "metaData": null, "online": false}});
    if !plan.patch(host, cleared) && host.text("status.provisioning.state") == "available" {
        plan.patch(host, json!({"metadata": {"labels": {CLUSTER_LABEL: null}, "ownerReferences": null}, "spec": {"consumerRef": null}}));
    }
}
