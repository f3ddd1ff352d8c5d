//! Decides what to do for one config, from what was observed alone.
//!
//! Each feature returns its own steps, which fail and back off apart from the others'. Where one feature must wait
//! for another, that is an argument.

mod context;
mod data;
mod host;
mod join;
mod release;
pub mod status;
pub mod step;
#[cfg(test)]
mod tests;

use openshift_agent_api::config::ConfigStatus;
use openshift_agent_api::config::condition::CLEANING_ENABLED;
use openshift_agent_api::config::condition::READY_TO_ORPHAN;
use openshift_agent_runtime::conditions;
use openshift_agent_runtime::controller::plan::{Feature, Plan};

use crate::observed::Observed;
use step::Step;

pub use join::csrs::renewal::REASON as RENEWAL_REASON;

pub fn plan(seen: &Observed) -> Plan<Step, ConfigStatus> {
    let mut status = seen.config.status.clone().unwrap_or_default();
    conditions::set(&mut status.conditions, conditions::paused(seen.paused));
    if seen.paused {
        return Plan::without_steps(status);
    }
    let mut features = vec![
        Feature { name: "Metal3Machine", steps: host::marks::plan_machine(seen) },
        Feature { name: "BareMetalHosts", steps: host::marks::plan_hosts(seen) },
    ];
    // These protect a host's disks, so they come before it is installed, and before its Agent or its Machine goes.
    let is_host_marked = features.iter().all(|feature| feature.steps.is_empty());
    if seen.is_leaving() {
        features.push(Feature { name: "Secrets", steps: release::adopt_orphaned_secrets(seen) });
        features.push(Feature { name: "release", steps: release::plan(seen, is_host_marked, &mut status) });
    } else {
        let (join, progress) = join::plan(seen, is_host_marked);
        let agents = join::agents::plan(seen);
        let iso = data::iso::revoke(seen, is_host_marked && agents.is_empty());
        let (csrs, csrs_approved) = join::csrs::plan(seen);
        let (renewal, certificate_valid) = join::csrs::renewal::plan(seen);
        features.extend([
            Feature { name: "join", steps: join },
            Feature { name: "Agents", steps: agents },
            Feature { name: "ISO", steps: Vec::from_iter(iso) },
            Feature { name: "Metal3DataReady", steps: Vec::from_iter(host::data_ready::plan(seen)) },
            Feature { name: "CSRs", steps: Vec::from_iter(csrs.or(renewal)) },
        ]);
        status = status::of(&seen.config, &progress);
        status.conditions.extend(csrs_approved.into_iter().chain(certificate_valid));
    }
    host::replacement::report(seen, &mut status);
    status.conditions.retain(|condition| ![CLEANING_ENABLED, READY_TO_ORPHAN].contains(&condition.type_.as_str()));
    status.conditions.extend(host::marks::cleaning_condition(seen));
    status.conditions.extend(host::orphan::condition(seen));
    Plan { features, status, is_partial: seen.awaits_snapshot() }
}
