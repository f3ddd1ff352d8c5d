//! Tells what is happening to the control plane's members, and why nothing is.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use openshift_agent_api::control_plane::condition::{REMEDIATING, ROLLING_OUT};
use openshift_agent_api::day2::LastRemediation;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions::{false_, true_};

use super::membership::{Decision, DeletionStage, Input, Topic};
use super::{Planner, seats};

#[derive(Default)]
pub struct Changes {
    /// Why a missing Machine is not being made.
    pub growth: Option<String>,
    /// What each Machine that is on its way out is waiting for, or else why none is.
    pub shrinking: Option<String>,
    pub rollout: Option<Activity>,
    pub repair: Option<Activity>,
    /// An upgrade must not start.
    pub is_under_way: bool,
}

pub struct Activity {
    is_running: bool,
    message: String,
}

pub fn activity(type_: &str, message: Option<String>) -> Condition {
    tell(type_, message.map(|message| Activity { is_running: true, message }).as_ref())
}

fn tell(type_: &str, activity: Option<&Activity>) -> Condition {
    match activity {
        Some(Activity { is_running: true, message }) => {
            true_(type_, Reason::parse(type_).unwrap_or(Reason::RollingOut), message)
        }
        other => false_(
            type_,
            Reason::parse(&format!("Not{type_}")).unwrap_or(Reason::NotRollingOut),
            other.map_or("", |it| &it.message),
        ),
    }
}

fn sentences(parts: impl Iterator<Item = String>) -> Option<String> {
    parts.reduce(|all, next| format!("{all}; {next}"))
}

impl Changes {
    pub fn conditions(&self) -> [Condition; 2] {
        [tell(ROLLING_OUT, self.rollout.as_ref()), tell(REMEDIATING, self.repair.as_ref())]
    }
}

impl Planner<'_> {
    pub fn changes(&self, input: &Input, decision: &Decision) -> Changes {
        let (machines, is_single) = (&input.machines, seats::is_single_node(&self.record));
        let why = |topic| decision.blocked(topic).map(|blocked| blocked.message().to_owned());
        let about = |name: &str, topic, what: &str| match why(topic) {
            Some(why) => format!("Machine {name} {what}: {why}"),
            None => format!("Machine {name} {what}"),
        };
        let leaving =
            sentences(machines.iter().enumerate().filter(|(_, seat)| !seat.is_staying()).map(|(at, seat)| {
                let what =
                    if seat.stage == DeletionStage::Held { "is held before it leaves etcd" } else { "is leaving etcd" };
                about(seat.name, Topic::Removal(at), what)
            }));
        let marked =
            machines.iter().enumerate().filter(|(_, seat)| seat.is_staying() && seat.remediation_request.is_some());
        let marked = marked.map(|(at, seat)| about(seat.name, Topic::Remediation(at), "is marked and not repaired"));
        let is_joining = |name: &str| {
            let machine = self.live_members().map(|member| &member.machine).find(|machine| machine.name() == name);
            machine.is_some_and(|machine| machine.node_name().is_none())
        };
        let remediations = self.record.membership.remediations.iter();
        let running: Vec<_> =
            remediations.filter(|it| it.is_open || it.replacement.as_deref().is_some_and(is_joining)).collect();
        let replacing = running.iter().map(|repair| format!("replacing Machine {}", repair.machine));
        let due: Vec<_> = machines.iter().filter(|seat| seat.needs_rollout).map(|seat| seat.name).collect();
        let next = leaving.clone().or(why(Topic::ScaleUp)).or(why(Topic::ScaleDown));
        let too_few = !is_single && self.control_plane().spec.replicas == Some(1);
        let too_few =
            too_few.then(|| "a cluster that was installed with several cannot become a single node".to_owned());
        Changes {
            growth: why(Topic::ScaleUp),
            shrinking: leaving.or(too_few).or(why(Topic::ScaleDown)),
            rollout: (!due.is_empty()).then(|| format!("to be replaced: {}", due.join(", "))).map(|due| Activity {
                is_running: !is_single,
                message: next.map_or(due.clone(), |it| format!("{due}; {it}")),
            }),
            repair: sentences(replacing.chain(marked))
                .map(|message| Activity { is_running: !running.is_empty(), message }),
            is_under_way: decision.action.is_some()
                || input.is_adding
                || self.seen.members.iter().any(|member| !member.machine.has_joined())
                || machines.iter().any(|seat| input.is_leaving(seat))
                || (!is_single && (machines.len() < 3 || !input.is_steady(&self.record.membership))),
        }
    }

    pub fn last_remediation(&self) -> Option<LastRemediation> {
        let last = self.record.membership.remediations.last()?;
        let time = k8s_openapi::jiff::Timestamp::from_second(last.time.as_second()).ok().map(Time);
        Some(LastRemediation { machine: last.machine.clone(), time, retry_count: last.retry_count })
    }
}
