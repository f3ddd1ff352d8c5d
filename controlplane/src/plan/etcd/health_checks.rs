//! Answers a MachineHealthCheck that has asked for a Machine's remediation.

use std::sync::Arc;

use openshift_agent_api::foreign;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;

use super::decide::{Blocked, Topic};
use super::report::Report;
use crate::context::Context;
use crate::observed::machines::{HEALTH_CHECK, MachineObjects, OWNER_REMEDIATED};
use crate::plan::effects::Effects;
use crate::plan::step::Step;

/// `membership` is `None` until the cluster is installed.
pub fn plan(cx: Context, membership: Option<&Report>, out: &mut Effects) {
    if !cx.is_installed() {
        let wait = Wait::new(Reason::RemediationDeferred, "health checks are ignored until the cluster is installed");
        out.steps.extend(cx.seen.live_machines().filter_map(|objects| answer(&objects.machine, &wait)));
    }
    // While a step is taken or the cluster is being read, the last answer stands.
    let Some(report) = membership.filter(|report| !report.is_acting && cx.seen.workload.is_some()) else { return };
    for (position, MachineObjects { machine, .. }) in cx.seen.machines.iter().enumerate() {
        let wait = match report.decision.blocked(Topic::Remediation(position)) {
            _ if machine.is_deleting() => Wait::new(Reason::MachineDeleting, "the Machine is being deleted"),
            Some(Blocked::Refused(cause)) => Wait::new(Reason::CannotBeRemediated, cause),
            Some(blocked) => Wait::new(Reason::RemediationDeferred, blocked.message()),
            None => Wait::new(Reason::RemediationDeferred, "the Machine is exempt from remediation"),
        };
        out.steps.extend(answer(machine, &wait));
    }
}

/// A health check sets the condition, and leaves the rest of its life to the Machine's owner.
fn answer(machine: &Arc<Machine>, wait: &Wait) -> Option<Step> {
    let stored = foreign::condition(machine.conditions(), OWNER_REMEDIATED).filter(|stored| !stored.is_true())?;
    if foreign::is_true(machine.conditions(), HEALTH_CHECK) && !machine.is_deleting() {
        return Some(Step::AnswerHealthCheck(machine.clone(), None));
    }
    let answer = wait.to_condition(OWNER_REMEDIATED);
    let is_new = (&stored.reason, &stored.message) != (&answer.reason, &answer.message);
    is_new.then(|| Step::AnswerHealthCheck(machine.clone(), Some(answer)))
}
