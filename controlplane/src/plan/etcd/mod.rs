//! The members of an installed control plane: scaling, rollouts, remediation, and the removal of a deleted Machine.
//!
//! [`decide`] chooses the next action, under the [`rules`]. This file turns that action into steps.

mod decide;
pub mod health_checks;
#[cfg(test)]
mod histories;
mod input;
mod remediation;
mod removal;
pub mod replacement;
pub mod report;
mod rules;
mod scale;
#[cfg(test)]
mod tests;

use openshift_agent_api::keys;
use openshift_agent_api::meta::annotate;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use super::{machines, pools};
use crate::context::Context;
use crate::observed::Observed;
use crate::observed::workload::WorkloadSnapshot;
use crate::plan::effects::{Effects, RecordChange};
use crate::plan::step::{Step, WorkloadChange};
use decide::{Action, Blocked, Decision, Input, Topic};
use report::Report;

/// `installer` is why the installer takes no host.
pub fn plan(cx: Context, installer: Option<&Wait>, out: &mut Effects) -> Report {
    let invalid = (!cx.spec.problems.is_empty()).then(|| cx.spec.problems.to_string());
    let join_blocker =
        invalid.or(installer.map(|wait| wait.message.clone())).map(|cause| format!("no host could join: {cause}"));
    let frozen = cx.record.why_machines_are_frozen().map(|(_, message)| message);
    let mut input = input::of(cx, frozen.as_deref().or(join_blocker.as_deref()));
    input.frozen = input.frozen.or(frozen.as_deref());
    let mut membership = cx.record.membership.clone();
    let mut decision = Decision::default();
    if cx.is_single_node() {
        decision.blocks.push((Topic::Everything, Blocked::Refused(input::SINGLE_NODE.to_owned())));
    } else {
        decision = decide::decide(&input, &mut membership);
        decision.blocks.extend(why_etcd_is_unknown(cx.seen).map(|cause| (Topic::Everything, Blocked::Deferred(cause))));
    }
    membership
        .joining_machines
        .retain(|name| cx.record.pending_machines.contains(name) || is_still_joining(&input, name));
    if input.is_adding {
        machines::create_pending(cx, out);
    }
    match &decision.action {
        Some(Action::Add(role)) => {
            for name in machines::name_new(cx, *role, 1, out) {
                remediation::name_replacement(&input, &mut membership, &name);
                membership.joining_machines.push(name);
            }
        }
        Some(action) => {
            let steps = steps_of(cx, action, &input);
            if matches!(action, Action::Drain(_)) && cx.control_plane.spec.is_orphaned_on_deletion() {
                out.steps.push(Step::ConfirmSiteStays { deployment: None });
            }
            let expected = input.etcd.filter(|_| decision.needs_confirmation && !steps.is_empty());
            out.steps.extend(expected.map(|etcd| Step::Workload(WorkloadChange::Confirm(etcd.clone()))));
            out.steps.extend(steps);
        }
        None => {}
    }
    let report = report::of(cx, &input, &membership, decision);
    out.record.push(RecordChange::Membership(membership));
    report
}

fn is_still_joining(input: &Input, name: &str) -> bool {
    let Some(machine) = input.staying().find(|machine| machine.name == name) else { return false };
    let member = input.etcd.zip(machine.node).and_then(|(etcd, node)| etcd.member_on(node));
    member.is_none_or(|member| member.is_learner)
}

fn why_etcd_is_unknown(seen: &Observed) -> Option<String> {
    let unreadable = |error| format!("nothing is changed while etcd's members cannot be read: {error}");
    let etcd = match &seen.workload {
        Some(Ok(snapshot)) => snapshot.etcd.as_ref(),
        Some(Err(error)) => return Some(unreadable(error)),
        None if seen.published_kubeconfig().is_none() => {
            return Some("nothing is changed without a kubeconfig to read etcd's members through".to_owned());
        }
        None => None,
    };
    etcd.map_or(Some("reading etcd's members".to_owned()), |etcd| etcd.as_ref().err().map(unreadable))
}

fn steps_of(cx: Context, action: &Action, input: &Input) -> Vec<Step> {
    let [drain_hook, terminate_hook] = keys::DELETION_HOOKS;
    let machine = |position: &usize| cx.seen.machines.get(*position).map(|objects| &objects.machine);
    let without_hook =
        |position, hook| Write::edit(machine(position)?, |machine| annotate(&mut machine.metadata, hook, None));
    let remove_secrets = |node: &str| WorkloadChange::RemoveEtcdSecrets { node: node.to_owned() };
    // The etcd operator makes the Secrets again for as long as the Node exists.
    let remove_node = |node: &String| [WorkloadChange::RemoveNode(node.clone()), remove_secrets(node)];
    let (mut changes, mut write) = (Vec::new(), None);
    match action {
        Action::Add(_) => {}
        // The one gate for deleting a Machine of an installed cluster. Without its hooks, Cluster API would take its
        // host away before its etcd member.
        Action::Delete(position) => {
            write = machine(position).filter(|machine| machine.is_protected()).and_then(Write::delete)
        }
        Action::Drain(position) => write = without_hook(position, drain_hook),
        Action::RemoveMember { id, node } => {
            changes.push(WorkloadChange::RemoveMember { id: *id, node: node.clone() });
            changes.extend(node.iter().flat_map(remove_node));
        }
        Action::RemoveNode(node) => changes.extend(remove_node(node)),
        Action::PausePool(is_wanted) => {
            let pools = cx.seen.snapshot().into_iter().flat_map(WorkloadSnapshot::control_plane_pools);
            changes.extend(pools.filter_map(|pool| pools::pause(pool, *is_wanted)));
        }
        Action::Release(position) => {
            changes.extend(input.machines.get(*position).and_then(|machine| machine.node).map(remove_secrets));
            write = without_hook(position, terminate_hook);
        }
    }
    changes.into_iter().map(Step::Workload).chain(write.map(Step::Machine)).collect()
}
