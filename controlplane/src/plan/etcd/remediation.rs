//! Machines that a health check or the user has marked, and the limits on replacing them.

use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::{MembershipRecord, RemediationRecord};

use super::decide::{Action, Blocked, Input, MachineState, Membership};
use super::rules::Rule;
use crate::observed::machines::{DeletionStage, RemediationRequest};

const MIN_HEALTHY_SECONDS: i32 = 3600;
/// The time that a health check gets to withdraw its mark from a Node that has come back.
const RECOVERY_SECONDS: i64 = 60;

/// Keeps the remediations that can still matter, and the last one for the status.
pub fn prune(input: &Input, membership: &mut MembershipRecord) {
    let machine = |name: &str| input.machines.iter().find(|machine| machine.name == name);
    membership.remediations.retain(|remediation| {
        !machine(&remediation.machine).is_some_and(|it| it.is_staying() && it.remediation_request.is_none())
    });
    let is_full =
        NodeRole::OF_CONTROL_PLANE.into_iter().all(|role| input.machines_of(role).count() >= input.ceiling(role));
    membership
        .remediations
        .iter_mut()
        .for_each(|remediation| remediation.is_open &= !is_full || machine(&remediation.machine).is_some());
    let last = membership.remediations.pop();
    let is_in_place = |remediation: &RemediationRecord| {
        remediation.replacement.as_deref().is_some_and(|name| machine(name).is_some())
    };
    membership.remediations.retain(|remediation| remediation.is_open || input.is_adding || is_in_place(remediation));
    membership.remediations.extend(last);
}

/// Records the name of the Machine that [`Action::Add`] has led to.
pub fn name_replacement(input: &Input, membership: &mut MembershipRecord, name: &str) {
    let is_gone = |name: &str| {
        input.machines.iter().all(|machine| machine.name != name || machine.stage == DeletionStage::Released)
    };
    if let Some(remediation) =
        membership.remediations.iter_mut().find(|remediation| remediation.is_open && is_gone(&remediation.machine))
    {
        (remediation.is_open, remediation.replacement) = (false, Some(name.to_owned()));
    }
}

impl<'a> Membership<'a> {
    /// In the order of the kubeadm control plane.
    pub fn machines_to_remediate(self) -> Vec<(usize, &'a MachineState<'a>)> {
        let mut machines_to_remediate: Vec<_> = self
            .machines()
            .filter(|(_, machine)| machine.is_staying() && machine.remediation_request.is_some())
            .collect();
        machines_to_remediate.sort_by_key(|(_, it)| {
            (it.remediation_request, self.votes(it), self.holds_up_quorum(it), self.is_healthy(it), it.created)
        });
        machines_to_remediate
    }

    pub fn remediate(
        self,
        at: usize,
        machine: &MachineState,
        membership: &mut MembershipRecord,
    ) -> Result<Action, Blocked> {
        if machine.remediation_request == Some(RemediationRequest::HealthCheck) {
            self.believe_health_check(machine)?;
        }
        self.may_leave(machine)?;
        if membership.remediations.iter().all(|remediation| remediation.machine != machine.name) {
            let (machine, time, retry_count) =
                (machine.name.to_owned(), self.input.now, self.retry_count(machine, membership)?);
            membership.remediations.push(RemediationRecord {
                machine,
                time,
                retry_count,
                is_open: true,
                replacement: None,
            });
        }
        Ok(Action::Delete(at))
    }

    fn believe_health_check(self, machine: &MachineState) -> Result<(), Blocked> {
        self.may_be_dead()?;
        let ready_since = machine.node.and_then(|name| self.etcd.node(name)?.ready_since);
        if ready_since.is_some_and(|since| self.input.now.duration_since(since).as_secs() < RECOVERY_SECONDS) {
            return Err(Blocked::Deferred("its Node has only just become ready".to_owned()));
        }
        match machine.is_installing {
            true => Err(Blocked::Deferred("its host is still being installed".to_owned())),
            false => Ok(()),
        }
    }

    fn retry_count(self, machine: &MachineState, membership: &MembershipRecord) -> Result<i32, Blocked> {
        let Input { limits, now, .. } = self.input;
        let is_within = |remediation: &RemediationRecord, seconds: i32| {
            now.duration_since(remediation.time).as_secs() < seconds.into()
        };
        let earlier =
            membership.remediations.iter().find(|remediation| remediation.replacement.as_deref() == Some(machine.name));
        let min_healthy = limits.min_healthy_period_seconds.unwrap_or(MIN_HEALTHY_SECONDS);
        let Some(earlier) = earlier.filter(|earlier| is_within(earlier, min_healthy)) else { return Ok(0) };
        let cause = |limit: &str| format!("it replaced {}, and spec.remediation.{limit}", earlier.machine);
        let is_spent = limits.max_retry.is_some_and(|most| earlier.retry_count >= most);
        self.check(
            Rule::RemediationLimits,
            is_spent.then(|| Blocked::Refused(cause("maxRetry allows no further try"))),
        )?;
        let is_early = is_within(earlier, limits.retry_period_seconds.unwrap_or_default());
        self.check(
            Rule::RemediationLimits,
            is_early.then(|| Blocked::Deferred(cause("retryPeriodSeconds has not passed"))),
        )?;
        Ok(earlier.retry_count.saturating_add(1))
    }
}
