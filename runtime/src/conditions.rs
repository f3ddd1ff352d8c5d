//! Conditions as values. Planners say what holds; the time of each change is added when status is written.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::untrusted::redact::redact;

pub const READY: &str = "Ready";
pub const PAUSED: &str = "Paused";
/// Present only while the provider's own last step fails.
pub const RECONCILED: &str = "Reconciled";

/// Why something is not so yet. Waiting is no error.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub reason: Reason,
    pub message: String,
}

impl Wait {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    /// The condition of this type, which is False because of this wait.
    pub fn to_condition(&self, type_: &str) -> Condition {
        false_(type_, self.reason, &self.message)
    }
}

fn condition(type_: &str, status: &str, reason: &str, message: &str) -> Condition {
    Condition {
        type_: type_.to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message: redact(message),
        last_transition_time: Time(Timestamp::UNIX_EPOCH),
        observed_generation: None,
    }
}

pub fn true_(type_: &str, reason: Reason, message: &str) -> Condition {
    condition(type_, "True", reason.as_str(), message)
}

pub fn false_(type_: &str, reason: Reason, message: &str) -> Condition {
    condition(type_, "False", reason.in_condition().as_str(), message)
}

pub fn unknown(type_: &str, reason: Reason, message: &str) -> Condition {
    condition(type_, "Unknown", reason.as_str(), message)
}

/// True, with its type as the reason, unless something is being waited for.
pub fn from_wait(type_: &str, wait: Option<&Wait>) -> Condition {
    wait.map_or_else(|| condition(type_, "True", type_, ""), |wait| wait.to_condition(type_))
}

pub fn paused(paused: bool) -> Condition {
    if paused { true_(PAUSED, Reason::Paused, "") } else { false_(PAUSED, Reason::NotPaused, "") }
}

/// True if the two lists differ at most in their messages and dates.
pub fn have_same_reasons(before: &[Condition], after: &[Condition]) -> bool {
    let same = |(old, new): (&Condition, &Condition)| {
        (&old.type_, &old.status, &old.reason) == (&new.type_, &new.status, &new.reason)
    };
    before.len() == after.len() && before.iter().zip(after).all(same)
}

/// True if one of these has come to hold, or ceased to.
pub fn has_flipped(before: &[Condition], after: &[Condition], types: &[&str]) -> bool {
    types.iter().any(|type_| find(before, type_).is_some_and(is_true) != find(after, type_).is_some_and(is_true))
}

pub fn is_true(condition: &Condition) -> bool {
    condition.status == "True"
}

pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// Replaces the condition of the same type, or adds it.
pub fn set(conditions: &mut Vec<Condition>, new: Condition) {
    match conditions.iter_mut().find(|old| old.type_ == new.type_) {
        Some(old) => *old = new,
        None => conditions.push(new),
    }
}

/// Dates the conditions. A time moves only when the status does, so that an unchanged status causes no write.
pub fn stamp(conditions: &mut [Condition], before: &[Condition], generation: Option<i64>, now: Timestamp) {
    let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
    for condition in conditions {
        let same = find(before, &condition.type_).filter(|old| old.status == condition.status);
        condition.last_transition_time = same.map_or(Time(now), |old| old.last_transition_time.clone());
        // One that was carried over unexamined keeps the generation that it is true of.
        condition.observed_generation = condition.observed_generation.or(generation);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_moves_only_with_the_status() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut before = vec![false_("A", Reason::Starting, ""), false_("B", Reason::Starting, "")];
        stamp(&mut before, &[], Some(1), at(10));
        let mut after = vec![false_("A", Reason::Installing, "other words"), true_("B", Reason::Installing, "")];
        stamp(&mut after, &before, Some(2), at(20));
        assert_eq!(
            after.iter().map(|condition| condition.last_transition_time.0).collect::<Vec<_>>(),
            [at(10), at(20)]
        );
    }
}
