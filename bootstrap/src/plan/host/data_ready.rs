//! CAPM3 reports `Metal3DataReady` for a machine without a data template only when it first links the Node. A move or
//! a restore loses that status, and the Machine would never be ready again.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use openshift_agent_api::foreign::condition;

use crate::observed::Observed;
use crate::plan::step::Step;

const DATA_READY: &str = "Metal3DataReady";

pub fn plan(seen: &Observed) -> Option<Step> {
    let (resource, machine) = seen.metal3.machine.as_ref()?;
    let status = machine.status.as_ref()?;
    let (list, conditions) = match &status.v1beta2 {
        Some(newer) => ("/status/v1beta2/conditions", &newer.conditions),
        None => ("/status/conditions", &status.conditions),
    };
    let is_lost = seen.machine.as_ref()?.has_joined()
        && machine.spec.data_template.is_none()
        && condition(conditions, "Ready")?.status == "Unknown"
        && condition(conditions, DATA_READY).is_none();
    // In CAPM3's own words.
    let condition = Condition {
        type_: DATA_READY.to_owned(),
        status: "True".to_owned(),
        reason: "SecretsSetExternally".to_owned(),
        message: String::new(),
        last_transition_time: Time(seen.now),
        observed_generation: None,
    };
    is_lost.then(|| Step::AddMetal3Condition { resource: resource.clone(), machine: machine.clone(), list, condition })
}
