//! Takes a Machine from its bootstrap data, through the approval of its host, to its Node.

pub mod agents;
mod approval;
pub mod csrs;
mod identity;
mod link;
mod template;

use openshift_agent_api::check::{self, Problems, host::HostSettings, installable};
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::foreign::capi;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, add_finalizer};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::host::HostChange;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use super::context::JoinContext;
use super::data;
use super::status::JoinProgress;
use super::step::Step;
use crate::observed::Observed;

pub fn plan(seen: &Observed, is_host_marked: bool) -> (Vec<Step>, JoinProgress<'_>) {
    let mut steps = Vec::new();
    let progress = match (&seen.machine, &seen.joining) {
        (None, _) => JoinProgress::waiting(false, unowned(&seen.config)),
        (Some(machine), Some(Err(wait))) => JoinProgress::waiting(machine.has_bootstrap_data(), wait.clone()),
        (Some(_), None) => JoinProgress::joined(seen.hosts().iter().find(|it| it.assignment.is_some())),
        (Some(machine), Some(Ok(joining))) => plan_join(
            &JoinContext {
                seen,
                config: &seen.config,
                machine,
                discovery: seen.discovery.as_ref(),
                joining,
                is_host_marked,
            },
            &mut steps,
        ),
    };
    (steps, progress)
}

fn unowned(config: &OpenshiftAssistedConfig) -> Wait {
    match config.owner(capi::GROUP, "MachinePool") {
        Some(pool) => {
            let advice = "each host needs bootstrap data of its own. Use a MachineDeployment";
            Wait::new(Reason::Unsupported, format!("MachinePool {} is unsupported: {advice}", pool.name))
        }
        None => Wait::new(Reason::WaitingForMachine, "no Machine owns this config yet"),
    }
}

fn plan_join<'a>(join: &JoinContext<'a>, steps: &mut Vec<Step>) -> JoinProgress<'a> {
    let own_write = Write::edit(join.config, |config| {
        add_finalizer(&mut config.metadata, keys::CONFIG_FINALIZER);
        template::follow(join, config);
    });
    if let Some(write) = own_write {
        steps.push(Step::Config(write));
        return JoinProgress::waiting(join.is_handed_out(), Wait::new(Reason::Starting, "taking up the config"));
    }
    let settings = check::host::check("spec", &join.config.spec, join.config.all_annotations())
        .and_then(|settings| refusals(join, &settings).or(settings))
        .map_err(|problems| Wait::new(Reason::InvalidSpec, problems.to_string()));
    if let Some(host) = join.hosts().iter().find(|host| host.has_started()) {
        return JoinProgress::started(host, link::plan(join, settings.ok().as_ref(), steps));
    }
    let progress = discover(join, settings, steps);
    if progress.approval.is_err() {
        // On an installed cluster an approved host starts by itself, as soon as its validations pass.
        let approved = join.hosts().iter().filter(|host| host.assignment.is_some() && !host.is_deleting);
        let unsettled = approved.filter(|host| progress.host.is_none_or(|chosen| chosen.id != host.id));
        let withdrawals = unsettled.map(|host| Step::Installer(HostChange::Withdraw { host: host.id.clone() }));
        if steps.is_empty() && join.joining.record.phase == Phase::Installed {
            steps.extend(withdrawals);
        }
    }
    progress
}

fn refusals(join: &JoinContext, settings: &HostSettings) -> Problems {
    if !join.is_discovering() {
        return Problems::default();
    }
    let mut refusals = installable::host("spec", settings, join.joining.metal3.is_some()).refusals;
    refusals.keep("metadata.annotations", installable::annotations(join.config.all_annotations()));
    refusals
}

/// Everything up to the start of the host's installation.
fn discover<'a>(
    join: &JoinContext<'a>,
    settings: Result<HostSettings, Wait>,
    steps: &mut Vec<Step>,
) -> JoinProgress<'a> {
    let settings = match settings {
        Ok(settings) => settings,
        Err(wait) => return JoinProgress::waiting(join.is_handed_out(), wait),
    };
    match data::plan(join, &settings, steps) {
        Ok(data::Booted::Current { late_edits }) => {
            let progress = approval::plan(join, &settings, &late_edits, steps);
            JoinProgress { late_edits, ..progress }
        }
        Ok(data::Booted::Forgotten) => {
            JoinProgress::forgotten(link::plan(join, Some(&settings), steps), join.is_single_node())
        }
        Err(refusal) => JoinProgress::refused(join.is_handed_out(), refusal),
    }
}
