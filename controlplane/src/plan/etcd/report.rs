//! Tells what is happening to the control plane's members, and why nothing is.

use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::MembershipRecord;

use super::decide::{Blocked, Decision, Input, MachineState, Topic};
use crate::context::Context;
use crate::observed::machines::DeletionStage;

#[derive(Default)]
pub struct Report {
    /// Why a missing Machine is not being made.
    pub scale_up: Option<String>,
    /// Only the user can end that wait.
    pub is_scale_up_refused: bool,
    /// The Machines that were added and do not vote in etcd yet.
    pub joining: Option<String>,
    /// What each Machine that is on its way out is waiting for, or else why none is.
    pub scale_down: Option<String>,
    pub is_scale_down_refused: bool,
    pub rollout: Option<Activity>,
    pub remediation: Option<Activity>,
    /// This pass takes a step.
    pub is_acting: bool,
    /// A Machine is joining or leaving, so an upgrade must not start.
    pub is_changing: bool,
    pub(super) decision: Decision,
}

/// A change that is due. One that is not running cannot start, and the message says why.
pub struct Activity {
    pub is_running: bool,
    pub message: String,
}

fn sentences(parts: impl Iterator<Item = String>) -> Option<String> {
    parts.reduce(|all, next| format!("{all}; {next}"))
}

fn why(decision: &Decision, topic: Topic) -> Option<String> {
    decision.blocked(topic).map(|blocked| blocked.message().to_owned())
}

fn is_refused(decision: &Decision, topic: Topic) -> bool {
    matches!(decision.blocked(topic), Some(Blocked::Refused(_)))
}

fn about(machine: &MachineState, what: &str, why: Option<String>) -> String {
    match why {
        Some(why) => format!("Machine {} {what}: {why}", machine.name),
        None => format!("Machine {} {what}", machine.name),
    }
}

pub fn of(cx: Context, input: &Input, membership: &MembershipRecord, decision: Decision) -> Report {
    let deleted = || input.machines.iter().enumerate().filter(|(_, machine)| !machine.is_staying());
    let leaving = sentences(deleted().map(|(position, machine)| {
        let what = match machine.stage {
            DeletionStage::Held if is_refused(&decision, Topic::Removal(position)) => {
                "was deleted, but the deletion is blocked"
            }
            DeletionStage::Held => "was deleted, and waits to leave etcd",
            _ => "is leaving etcd",
        };
        about(machine, what, why(&decision, Topic::Removal(position)))
    }));
    let asks_for_one = cx.control_plane.spec.replicas == Some(1);
    let too_many = (cx.is_single_node() && !asks_for_one).then(|| {
        "the cluster was installed as a single node, and cannot grow. Set spec.replicas to 1 again".to_owned()
    });
    let other_topology = match (cx.has_arbiter(), cx.control_plane.spec.arbiter.is_some()) {
        (true, false) => Some(super::input::ARBITER_MISSING.to_owned()),
        (false, true) if !cx.is_single_node() => Some(format!(
            "the cluster was installed without an arbiter. Remove spec.arbiter, and set spec.replicas to {} again",
            input.replicas
        )),
        _ => None,
    };
    let too_few = (!cx.is_single_node() && asks_for_one).then(|| {
        let advice = format!("Set spec.replicas to {} again", input.replicas);
        format!("a cluster that was installed with several nodes cannot become a single node. {advice}")
    });
    let next = leaving.clone().or(why(&decision, Topic::ScaleUp)).or(why(&decision, Topic::ScaleDown));
    let is_unsteady = !cx.is_single_node() && (input.machines.len() < 3 || !input.is_steady(membership));
    Report {
        scale_up: too_many.or(other_topology.clone()).or(why(&decision, Topic::ScaleUp)),
        is_scale_up_refused: other_topology.is_some() || is_refused(&decision, Topic::ScaleUp),
        is_scale_down_refused: too_few.is_some()
            || other_topology.is_some()
            || is_refused(&decision, Topic::ScaleDown)
            || deleted().any(|(position, _)| is_refused(&decision, Topic::Removal(position))),
        joining: sentences(
            membership.joining_machines.iter().map(|name| format!("Machine {name} does not vote in etcd yet")),
        ),
        scale_down: leaving.or(other_topology).or(too_few).or(why(&decision, Topic::ScaleDown)),
        rollout: rollout(cx, input, next),
        remediation: remediation(cx, input, membership, &decision),
        is_acting: decision.action.is_some(),
        is_changing: decision.action.is_some()
            || input.is_adding
            || cx.seen.machines.iter().any(|objects| !objects.machine.has_joined())
            || input.machines.iter().any(|machine| input.is_leaving(machine))
            || is_unsteady,
        decision,
    }
}

/// `next` is what the rollout is waiting for.
fn rollout(cx: Context, input: &Input, next: Option<String>) -> Option<Activity> {
    let due = Vec::from_iter(input.machines.iter().filter(|machine| machine.needs_rollout).map(|machine| machine.name));
    let message = sentences([format!("to be replaced: {}", due.join(", "))].into_iter().chain(next))?;
    (!due.is_empty()).then_some(Activity { is_running: !cx.is_single_node(), message })
}

fn remediation(cx: Context, input: &Input, membership: &MembershipRecord, decision: &Decision) -> Option<Activity> {
    // A restore drops a Machine's reference to its Node, so that alone does not show that it is new.
    let is_new = |machine: &Machine| machine.node_name().is_none() && machine.spec.provider_id.is_none();
    let is_joining = |name: &String| {
        membership.joining_machines.contains(name)
            || cx.seen.live_machines().any(|objects| objects.machine.name() == name && is_new(&objects.machine))
    };
    let running =
        membership.remediations.iter().filter(|it| it.is_open || it.replacement.as_ref().is_some_and(is_joining));
    let running = Vec::from_iter(running.map(|remediation| format!("replacing Machine {}", remediation.machine)));
    let requested =
        input.machines.iter().enumerate().filter(|(_, it)| it.is_staying() && it.remediation_request.is_some());
    let waiting = requested.map(|(position, machine)| {
        about(machine, "needs remediation, which has not started", why(decision, Topic::Remediation(position)))
    });
    let is_running = !running.is_empty();
    Some(Activity { is_running, message: sentences(running.into_iter().chain(waiting))? })
}
