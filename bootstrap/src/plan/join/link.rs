//! Gives a Node what its infrastructure provider and Cluster API find it by.

use k8s_openapi::api::core::v1::Taint;
use openshift_agent_api::check::host::HostSettings;
use openshift_agent_api::common::filled;
use openshift_agent_api::config::NodeTaint;
use openshift_agent_api::meta::Meta;

use super::approval;
use crate::observed::metadata;
use crate::plan::context::JoinContext;
use crate::plan::step::Step;

/// Returns what the link is waiting for, once the host has a Node or should have one.
pub fn plan(join: &JoinContext, settings: Option<&HostSettings>, steps: &mut Vec<Step>) -> Option<String> {
    let read = join.joining.node.as_ref()?;
    let (name, machine) = (&read.key.node, join.machine.name());
    let linking = format!("linking Node {name} to Machine {machine}");
    let node = match &read.snapshot {
        Some(Ok(node)) => node,
        Some(Err(error)) => return Some(error.to_string()),
        None => return Some(linking),
    };
    // A spec that has become invalid since the approval must not keep the Node from its Machine.
    let node_settings = settings.map(|settings| settings.node.clone()).unwrap_or_default();
    let variables = metadata::variables(join.joining, &node_settings).ok().flatten();
    let mut labels = approval::node_labels(join, &node_settings, variables.as_ref()).unwrap_or_default();
    labels.retain(|key, _| !node.labels.contains_key(key));
    let wanted = match (&node_settings.provider_id, &variables, &join.joining.metal3) {
        (Some(asked), Some(variables), _) => Some(asked.resolve(variables)),
        (Some(_), None, _) => None,
        // Metal3 up to 1.12 writes none unless the user has told it that there is no cloud provider.
        (None, _, Some(metal3)) => metal3
            .host
            .as_ref()
            .map(|host| format!("metal3://{}/{}/{}", host.namespace(), host.name(), metal3.machine.name())),
        (None, _, None) => filled(&join.machine.spec.provider_id).map(str::to_owned),
    };
    let wanted = wanted.filter(|id| !id.is_empty() && !node.awaits_cloud_controller);
    if let Some(other) = node.provider_id.as_ref().filter(|id| wanted.as_ref().is_some_and(|wanted| wanted != *id)) {
        return Some(format!(
            "Node {name} has the provider ID {other}, which cannot be changed and is not that of Machine {machine}"
        ));
    }
    let provider_id = wanted.filter(|_| node.provider_id.is_none());
    // The kubelet has registered with them, unless the user's Ignition has replaced our unit.
    let is_missing =
        |taint: &&NodeTaint| !node.taints.iter().any(|it| (&it.key, &it.effect) == (&taint.key, &taint.effect));
    let missing = node_settings.taints.iter().filter(is_missing).cloned();
    let missing = missing.map(|NodeTaint { key, value, effect }| Taint { key, value, effect, time_added: None });
    let taints =
        Some(Vec::from_iter(node.taints.iter().cloned().chain(missing))).filter(|all| all.len() > node.taints.len());
    if provider_id.is_some() || !labels.is_empty() || taints.is_some() {
        steps.push(Step::LinkNode {
            labels,
            provider_id,
            taints: taints.map(|all| (all, node.resource_version.clone())),
        });
    }
    Some(linking)
}
