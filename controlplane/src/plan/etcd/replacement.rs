//! What the bootstrap provider knows of the Machine that would replace a control-plane Machine.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use openshift_agent_api::config::condition::REPLACEABLE;
use openshift_agent_api::control_plane::condition::MACHINES_REPLACEABLE;
use openshift_agent_api::foreign::metal3;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_runtime::conditions;

use crate::observed::Observed;
use crate::observed::machines::MachineObjects;

/// Why the replacement of this Machine would wait for the user, or may.
pub fn wait<'a>(seen: &Observed, objects: &'a MachineObjects) -> Option<&'a str> {
    let template = seen
        .control_plane
        .spec
        .machine_template_of(objects.role)
        .infrastructure()
        .filter(|it| it.kind == metal3::TEMPLATE_KIND)?;
    let config = objects
        .config
        .as_ref()
        .filter(|_| objects.machine.is_control_plane() && objects.machine.has_bootstrap_data())?;
    let judged_by = config.status.as_ref().and_then(|status| status.replacement_template.as_ref());
    match config.condition(REPLACEABLE).filter(|_| judged_by == Some(&template.name)) {
        Some(replaceable) => (!conditions::is_true(replaceable)).then_some(&replaceable.message),
        None => Some("the bootstrap provider has yet to look at the hosts that it could be given"),
    }
}

/// Shows such a wait before a Machine fails.
pub fn condition(seen: &Observed) -> Option<Condition> {
    let judged =
        seen.machines.iter().filter_map(|it| Some((it.machine.name(), it.config.as_ref()?.condition(REPLACEABLE)?)));
    let (machine, worst) = judged.min_by_key(|(_, condition)| conditions::is_true(condition))?;
    Some(match conditions::is_true(worst) {
        true => conditions::from_wait(MACHINES_REPLACEABLE, None),
        false => {
            let message = format!("Machine {machine} cannot be replaced or remediated: {}", worst.message);
            Condition {
                reason: worst.reason.clone(),
                ..conditions::false_(MACHINES_REPLACEABLE, Reason::WaitingForHost, &message)
            }
        }
    })
}
