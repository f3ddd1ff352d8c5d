//! The conditions about the control plane's Machines as a whole.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::control_plane::condition::{
    MACHINES_CREATED, MACHINES_READY, MACHINES_UP_TO_DATE, REMEDIATING, ROLLING_OUT, SCALING_DOWN, SCALING_UP,
};
use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_runtime::conditions::{Wait, false_, from_wait, true_};

use crate::context::{Context, count};
use crate::observed::machines::names;
use crate::plan::etcd::report::{Activity, Report};

/// The type of a condition, with its reason while the change runs and while it does not.
type ChangeCondition = (&'static str, Reason, Reason);

fn activity((type_, running, idle): ChangeCondition, activity: Option<&Activity>) -> Condition {
    match activity {
        Some(Activity { is_running: true, message }) => true_(type_, running, message),
        blocked => false_(type_, idle, blocked.map_or("", |blocked| &blocked.message)),
    }
}

fn because(what: &str, why: Option<&String>) -> String {
    why.map_or(what.to_owned(), |why| format!("{what}: {why}"))
}

pub fn all(cx: Context, membership: &Report) -> Vec<Condition> {
    let machines = &cx.seen.machines;
    let wanted = cx.control_plane.spec.replicas.unwrap_or_default();
    let (masters, arbiters) =
        (cx.seen.machines_of(NodeRole::Master).count(), cx.seen.machines_of(NodeRole::Arbiter).count());
    let missing = match count(masters) < wanted {
        true => Some(format!("{masters} of {wanted} Machines exist")),
        false => (arbiters < cx.wanted(NodeRole::Arbiter)).then(|| "the arbiter has no Machine".to_owned()),
    };
    let missing = missing.map(|what| because(&what, membership.scale_up.as_ref()));
    let unready = names(machines.iter().filter(|objects| !foreign::is_true(objects.machine.conditions(), "Ready")));
    let not_ready =
        missing.clone().or((!unready.is_empty()).then(|| format!("these Machines are not ready: {unready}")));
    let not_ready = not_ready.map(|message| Wait::new(Reason::MachinesNotReady, message));
    let not_created = match cx.seen.template.iter().chain(&cx.seen.arbiter_template).find(|template| template.is_err())
    {
        Some(Err(cause)) if missing.is_some() => Some(Wait::new(Reason::InfrastructureTemplateCloningFailed, cause)),
        // As with the Go provider, this is True only once the Machines are ready too.
        _ => not_ready.clone(),
    };
    let up_to_date = match names(machines.iter().filter(|objects| objects.why_outdated(cx.seen).is_some())).as_str() {
        "" => true_(MACHINES_UP_TO_DATE, Reason::UpToDate, ""),
        outdated => {
            false_(MACHINES_UP_TO_DATE, Reason::NotUpToDate, &format!("these Machines are not up to date: {outdated}"))
        }
    };

    let blocked =
        names(machines.iter().filter(|objects| objects.machine.is_deleting() && objects.machine.is_protected()));
    let is_leaving = machines.iter().any(|objects| objects.machine.is_deleting()) && membership.scale_down.is_some();
    let scale_down = if !cx.is_installed() && !blocked.is_empty() {
        Some(format!("the deletion of {blocked} is blocked, because it would break the install or the cluster's etcd"))
    } else if arbiters > cx.wanted(NodeRole::Arbiter) {
        Some(because(&format!("{arbiters} Machines are arbiters"), membership.scale_down.as_ref()))
    } else if count(masters) > wanted {
        let counts = format!("{masters} Machines exist, and spec.replicas is {wanted}");
        Some(because(&counts, membership.scale_down.as_ref()))
    } else {
        membership.scale_down.clone().filter(|_| is_leaving)
    };
    let scaling = |reason, is_refused| if is_refused { Reason::ScalingRefused } else { reason };
    let running = |message: Option<String>| message.map(|message| Activity { is_running: true, message });
    vec![
        from_wait(MACHINES_CREATED, not_created.as_ref()),
        from_wait(MACHINES_READY, not_ready.as_ref()),
        up_to_date,
        match crate::context::turn::why_rollout_waits(cx).filter(|_| membership.rollout.is_none()) {
            Some(wait) => wait.to_condition(ROLLING_OUT),
            None => activity((ROLLING_OUT, Reason::RollingOut, Reason::NotRollingOut), membership.rollout.as_ref()),
        },
        activity((REMEDIATING, Reason::Remediating, Reason::NotRemediating), membership.remediation.as_ref()),
        activity(
            (SCALING_UP, scaling(Reason::ScalingUp, membership.is_scale_up_refused), Reason::NotScalingUp),
            running(missing.or(membership.joining.clone())).as_ref(),
        ),
        activity(
            (SCALING_DOWN, scaling(Reason::ScalingDown, membership.is_scale_down_refused), Reason::NotScalingDown),
            running(scale_down).as_ref(),
        ),
    ]
}
