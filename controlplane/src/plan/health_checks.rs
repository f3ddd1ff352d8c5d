//! Answers a MachineHealthCheck that has marked a Machine.

use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::Wait;

use super::membership::{Blocked, Decision, Topic};
use super::seats::{HEALTH_CHECK, OWNER_REMEDIATED};
use super::{Planner, Step};
use crate::observe::MachineObjects;

impl Planner<'_> {
    pub fn answer_health_checks(&mut self, decision: &Decision) {
        // While a visit is under way the last answer stands.
        for (at, member) in self.seen.members.iter().enumerate().filter(|_| self.seen.workload.is_some()) {
            let wait = match decision.blocked(Topic::Remediation(at)) {
                _ if member.machine.is_deleting() => Wait::new(Reason::MachineDeleting, "the Machine is being deleted"),
                Some(Blocked::Refused(cause)) => Wait::new(Reason::CannotBeRemediated, cause),
                Some(blocked) => Wait::new(Reason::RemediationDeferred, blocked.message()),
                None => Wait::new(Reason::RemediationDeferred, "the Machine is exempt from repair"),
            };
            self.answer_health_check(member, &wait);
        }
    }

    /// A health check sets the condition, and leaves the rest of its life to the Machine's owner.
    pub fn answer_health_check(&mut self, member: &MachineObjects, wait: &Wait) {
        let (machine, answer) = (&member.machine, wait.to_condition(OWNER_REMEDIATED));
        let Some(stored) = foreign::condition(machine.conditions(), OWNER_REMEDIATED).filter(|it| !it.is_true()) else {
            return;
        };
        if foreign::is_true(machine.conditions(), HEALTH_CHECK) && !machine.is_deleting() {
            self.steps.push(Step::AnswerHealthCheck(machine.clone(), None));
        } else if (&stored.reason, &stored.message) != (&answer.reason, &answer.message) {
            self.steps.push(Step::AnswerHealthCheck(machine.clone(), Some(answer)));
        }
    }
}
