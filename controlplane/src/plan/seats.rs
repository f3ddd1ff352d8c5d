//! Puts the snapshot into the terms of the membership planner, and its action into steps.

use std::sync::Arc;

use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::{self, Condition, metal3};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::record::InstallRecord;
use openshift_agent_installer::host::HostState;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use super::changes::Changes;
use super::membership::{
    self, Action, Blocked, Decision, DeletionStage, Input, MachineState, RemediationRequest, Topic,
};
use super::{Planner, Step, pools, replacement};
use crate::change::Change;
use crate::facts::EtcdSnapshot;
use crate::observe::{MachineObjects, Observed};

pub const OWNER_REMEDIATED: &str = "OwnerRemediated";
pub const HEALTH_CHECK: &str = "HealthCheckSucceeded";
const SINGLE_NODE: &str =
    "a single node holds all of etcd, so it can be neither removed, replaced nor joined by others";

const DELETED_CONTROL_PLANE: &str = "the control plane is being deleted, and Cluster API would not drain the Node";

pub fn is_single_node(record: &InstallRecord) -> bool {
    record.start.as_ref().is_none_or(|start| start.single_node)
}

pub fn input<'a>(seen: &'a Observed, record: &InstallRecord) -> Input<'a> {
    let spec = &seen.control_plane.spec;
    let strategy = spec.rollout.as_ref().and_then(|rollout| rollout.strategy.as_ref());
    let max_surge = strategy.and_then(|strategy| strategy.rolling_update.as_ref()?.max_surge);
    let domains = seen.cluster.iter().flat_map(|cluster| &cluster.status).flat_map(|status| &status.failure_domains);
    let facts = seen.facts();
    Input {
        now: seen.now,
        // With a number that the cluster cannot have, it keeps its size, and can still be repaired.
        replicas: match spec.replicas {
            Some(count @ 3..=5) => count.unsigned_abs() as usize,
            _ => seen.members.iter().filter(|member| !member.machine.is_deleting()).count().clamp(3, 5),
        },
        max_surge: usize::from(max_surge != Some(0)),
        limits: spec.remediation.clone().unwrap_or_default(),
        failure_domains: domains.filter(|it| it.control_plane == Some(true)).map(|it| it.name.as_str()).collect(),
        machines: seen.members.iter().map(|member| seat(seen, member)).collect(),
        is_adding: !record.pending_machines.is_empty(),
        is_upgrade_asked: record.requested_upgrade.is_some()
            || facts.is_some_and(|it| it.version.outstanding().is_some()),
        cluster_id: record.cluster_id().unwrap_or_default().to_owned(),
        frozen: match is_single_node(record) {
            true => Some(SINGLE_NODE),
            false => seen.control_plane.is_deleting().then_some(DELETED_CONTROL_PLANE),
        },
        etcd: facts.and_then(|facts| facts.look.as_ref()?.as_ref().ok()),
        ..Default::default()
    }
}

fn seat<'a>(seen: &'a Observed, member: &'a MachineObjects) -> MachineState<'a> {
    let machine = &*member.machine;
    let host = member.config.as_ref().and_then(|config| config.status.as_ref()?.host.as_ref());
    let has_strategy = seen.control_plane.spec.rollout.as_ref().is_some_and(|rollout| rollout.strategy.is_some());
    MachineState {
        name: machine.name(),
        node: node_of(seen, member),
        created: machine.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
        failure_domain: machine.spec.failure_domain.as_deref(),
        stage: stage(machine),
        deleted: machine.metadata.deletion_timestamp.as_ref().map(|time| time.0),
        bare_metal_host: member.infrastructure.as_ref().and_then(|(_, it)| it.annotation(metal3::HOST_ANNOTATION)),
        remediation_request: mark(machine),
        needs_rollout: member.has_expired(seen)
            || (has_strategy && !member.outdated_by(&seen.control_plane).is_empty()),
        has_delete_annotation: machine.annotation(keys::DELETE_MACHINE).is_some(),
        has_host: machine.has_joined() || host.is_some(),
        is_installing: seen.hosts.iter().any(|it| member.is_for(it) && it.state == HostState::Installing),
        replacement_wait: replacement::wait(seen, member),
    }
}

/// A restore loses the Machine's reference to its Node, and a host has its name before it has a Node.
pub fn node_of<'a>(seen: &'a Observed, member: &'a MachineObjects) -> Option<&'a str> {
    let (machine, nodes) = (&member.machine, seen.facts().map_or(&[][..], |facts| &facts.nodes));
    let by_id = || {
        nodes
            .iter()
            .find(|node| !node.provider_id.is_empty() && machine.spec.provider_id.as_ref() == Some(&node.provider_id))
    };
    let by_host = || {
        let name = member.config.as_ref()?.status.as_ref()?.host.as_ref()?.name.as_str();
        let node = nodes.iter().find(|node| node.name.eq_ignore_ascii_case(name));
        let is_anothers = seen.members.iter().any(|other| {
            let has_id = |id: &String| node.is_some_and(|node| node.provider_id == *id);
            other.machine.node_name() == Some(name) || other.machine.spec.provider_id.as_ref().is_some_and(has_id)
        });
        (!is_anothers && !name.is_empty()).then(|| node.map_or(name, |node| &node.name))
    };
    machine.node_name().or_else(|| by_id().map(|node| node.name.as_str())).or_else(by_host)
}

pub fn stage(machine: &Machine) -> DeletionStage {
    let [drain, terminate] = keys::DELETION_HOOKS;
    let is_foreign_hook = |key: &String| key.starts_with("pre-terminate.delete.hook.") && key != terminate;
    // Another's hook may still need the node.
    let is_drained = foreign::condition(machine.conditions(), "Deleting")
        .is_some_and(|deleting| deleting.reason == "WaitingForPreTerminateHook")
        && !machine.all_annotations().keys().any(is_foreign_hook);
    match (machine.annotation(drain), machine.annotation(terminate)) {
        _ if !machine.is_deleting() => DeletionStage::NotDeleted,
        (Some(_), _) => DeletionStage::Held,
        (None, Some(_)) if is_drained => DeletionStage::Drained,
        (None, Some(_)) => DeletionStage::Draining,
        (None, None) => DeletionStage::Released,
    }
}

pub fn mark(machine: &Machine) -> Option<RemediationRequest> {
    let is_false =
        |type_| foreign::condition(machine.conditions(), type_).is_some_and(|it: &Condition| it.status == "False");
    let is_exempt = machine.annotation(keys::SKIP_REMEDIATION).is_some()
        || machine.is_paused()
        || foreign::condition(machine.conditions(), "ExternallyRemediated").is_some_and(|it| !it.is_true());
    match machine.annotation(keys::REMEDIATE_MACHINE) {
        _ if is_exempt => None,
        Some(_) => Some(RemediationRequest::Asked),
        None => (is_false(HEALTH_CHECK) && is_false(OWNER_REMEDIATED)).then_some(RemediationRequest::HealthCheck),
    }
}

fn without_hook(machine: &Arc<Machine>, hook: &str) -> Option<Write<Machine>> {
    Write::edit(machine, |machine| annotate(&mut machine.metadata, hook, None))
}

impl Planner<'_> {
    /// `installer` is why the installer takes no host.
    pub fn keep_membership(&mut self, installer: Option<&Wait>) -> Changes {
        let invalid = (!self.inputs.problems.is_empty()).then(|| self.inputs.problems.to_string());
        let obstacle =
            invalid.or(installer.map(|wait| wait.message.clone())).map(|it| format!("no host could join: {it}"));
        let input = Input { join_blocker: obstacle.as_deref(), ..input(self.seen, &self.record) };
        let mut decision = Decision::default();
        if is_single_node(&self.record) {
            decision.blocks.push((Topic::Everything, Blocked::Refused(SINGLE_NODE.to_owned())));
        } else {
            decision = membership::decide(&input, &mut self.record.membership);
            decision.blocks.extend(self.blindness().map(|cause| (Topic::Everything, Blocked::Deferred(cause))));
        }
        if input.is_adding {
            self.add_machines(0);
        }
        let is_current = !self.writes_a_machine();
        match (&decision.action, input.etcd) {
            (Some(Action::Add), _) => {
                self.add_machines(1);
                if let Some(name) = self.record.pending_machines.last() {
                    membership::name_replacement(&input, &mut self.record.membership, name);
                }
            }
            (Some(action), Some(look)) if is_current => {
                self.steps.extend(
                    decision.needs_confirmation.then(|| Step::Cluster(Change::Confirm(EtcdSnapshot::clone(look)))),
                );
                self.take(action, &input);
            }
            (None, _) if is_current => self.answer_health_checks(&decision),
            _ => {}
        }
        self.changes(&input, &decision)
    }

    /// Why there is no look at etcd.
    fn blindness(&self) -> Option<String> {
        match self.seen.workload.as_ref().map(|facts| facts.as_ref().map(|facts| &facts.look)) {
            Some(Ok(Some(Ok(_)))) => None,
            Some(Err(error) | Ok(Some(Err(error)))) => {
                Some(format!("nothing is changed while etcd's members cannot be read: {error}"))
            }
            None if self.seen.published_kubeconfig().is_none() => {
                Some("nothing is changed without a kubeconfig to read etcd's members through".to_owned())
            }
            Some(Ok(None)) | None => Some("reading etcd's members".to_owned()),
        }
    }

    fn take(&mut self, action: &Action, input: &Input) {
        let ([drain, terminate], members) = (keys::DELETION_HOOKS, &self.seen.members);
        let machine = |at: &usize| members.get(*at).map(|member| &member.machine);
        let secrets = |node: &str| Change::RemoveEtcdSecrets { node: node.to_owned() };
        // The etcd operator makes the Secrets again for as long as the Node exists.
        let forget = |node: &String| vec![Change::RemoveNode(node.clone()), secrets(node)];
        let (changes, write) = match action {
            Action::Add => (Vec::new(), None),
            Action::Delete(at) => (Vec::new(), machine(at).and_then(Write::delete)),
            Action::Drain(at) => (Vec::new(), machine(at).and_then(|machine| without_hook(machine, drain))),
            Action::RemoveMember { id, node } => {
                let removal = Change::RemoveMember { id: *id, node: node.clone() };
                (std::iter::once(removal).chain(node.iter().flat_map(forget)).collect(), None)
            }
            Action::RemoveNode(node) => (forget(node), None),
            Action::PausePool(wanted) => {
                let pool = self.seen.facts().and_then(|facts| facts.control_plane_pool());
                (Vec::from_iter(pool.and_then(|pool| pools::pause(pool, *wanted))), None)
            }
            Action::Release(at) => (
                input.machines.get(*at).and_then(|seat| seat.node).map(secrets).into_iter().collect(),
                machine(at).and_then(|machine| without_hook(machine, terminate)),
            ),
        };
        self.steps.extend(changes.into_iter().map(Step::Cluster).chain(write.map(Step::Machine)));
    }
}
