//! Decides what to do for one config, from a snapshot alone.

mod addresses;
mod approval;
mod boot;
pub mod certificates;
mod gate;
mod host;
mod identity;
mod iso;
mod link;
mod metadata;
mod release;
mod report;
mod template;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Secret, Taint};
use kube::api::ApiResource;
use openshift_agent_api::check::{self, host::HostSettings};
use openshift_agent_api::config::condition::CLEANING_ENABLED;
use openshift_agent_api::config::{ConfigStatus, OpenshiftAssistedConfig};
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::foreign::capi::{self, Machine};
use openshift_agent_api::foreign::metal3::{BareMetalHost, Metal3Machine};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, add_finalizer};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::Phase;
use openshift_agent_installer::host::{Discovery, Host, HostChange, HostState};
use openshift_agent_runtime::conditions::{self, Wait};
use openshift_agent_runtime::controller::Plan;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use crate::observe::{Joining, Observed};
use report::Progress;
pub use report::old_style;

#[derive(Debug, PartialEq)]
pub enum Step {
    Config(Write<OpenshiftAssistedConfig>),
    Machine(Write<Machine>),
    Secret(Write<Secret>),
    Metal3Machine(ApiResource, Write<Metal3Machine>),
    BareMetalHost(Write<BareMetalHost>),
    NmStateConfig(Write<NmStateConfig>),
    Installer(HostChange),
    Csr(certificates::Action),
    /// Stops the steps after it unless the API server confirms that the install has not started. The control plane
    /// records the start first and lists the Machines afterwards, so one of the two always sees the other.
    ConfirmDiscovering {
        control_plane: String,
    },
    /// Deletes the Node of this name, unless a Machine has it. A cluster that does not answer holds nothing up.
    RemoveUnlinkedNode(String),
    LinkNode {
        labels: BTreeMap<String, String>,
        provider_id: Option<String>,
        /// The whole list, with the version of the Node that it was made from.
        taints: Option<(Vec<Taint>, Option<String>)>,
    },
}

/// A config whose Machine is on its way to a Node.
struct JoinContext<'a> {
    seen: &'a Observed,
    config: &'a Arc<OpenshiftAssistedConfig>,
    machine: &'a Arc<Machine>,
    discovery: Option<&'a Discovery>,
    joining: &'a Joining,
}

impl<'a> JoinContext<'a> {
    fn hosts(&self) -> &'a [Host] {
        self.discovery.map_or(&[], |discovery| &discovery.hosts)
    }

    fn is_discovering(&self) -> bool {
        self.joining.record.phase == Phase::Discovering
    }

    /// From here on a host may be running the boot data, and nothing can call it back.
    fn is_handed_out(&self) -> bool {
        self.machine.has_bootstrap_data()
            || self.joining.bootstrap_secret.as_ref().is_some_and(|secret| self.owns(secret))
    }

    /// True for the one Machine that is all of its cluster's control plane.
    fn is_single_node(&self) -> bool {
        self.machine.is_control_plane() && self.joining.record.start.as_ref().is_some_and(|start| start.single_node)
    }

    fn owns(&self, secret: &Secret) -> bool {
        secrets::is_ours(secret, &**self.config)
    }

    fn confirm_discovering(&self) -> Option<Step> {
        self.is_discovering()
            .then(|| Step::ConfirmDiscovering { control_plane: self.joining.control_plane.name().to_owned() })
    }
}

pub fn plan(seen: &Observed) -> Plan<Step, ConfigStatus> {
    let mut status = seen.config.status.clone().unwrap_or_default();
    conditions::set(&mut status.conditions, conditions::paused(seen.paused));
    if seen.paused {
        return Plan { steps: Vec::new(), status };
    }
    let is_leaving = seen.config.is_deleting() || seen.machine.as_ref().is_some_and(|machine| machine.is_deleting());
    let Plan { steps, mut status } = if is_leaving { release::plan(seen, status) } else { stay(seen) };
    host::replacement::report(seen, &mut status);
    status.conditions.retain(|condition| condition.type_ != CLEANING_ENABLED);
    status.conditions.extend(host::marks::cleaning_condition(seen));
    // What is noted on the host must be stored before its Agent or the finalizer goes. Any other write to the same
    // objects has to wait for the next pass anyway.
    let marks = host::marks::plan(seen);
    Plan { steps: if marks.is_empty() { steps } else { marks }, status }
}

fn stay(seen: &Observed) -> Plan<Step, ConfigStatus> {
    let mut steps = Vec::new();
    let progress = match (&seen.machine, &seen.joining) {
        (None, _) => Progress::waiting(false, unowned(&seen.config)),
        (Some(machine), Some(Err(wait))) => Progress::waiting(machine.has_bootstrap_data(), wait.clone()),
        (Some(_), None) => Progress::joined(seen.hosts().iter().find(|it| it.assignment.is_some())),
        (Some(machine), Some(Ok(joining))) => plan_join(
            &JoinContext { seen, config: &seen.config, machine, discovery: seen.discovery.as_ref(), joining },
            &mut steps,
        ),
    };
    steps.extend(late_strays(seen));
    let exposed = seen.hosts().iter().filter(|host| host.takes_node_along && host.has_started() && !host.is_deleting);
    steps.extend(exposed.map(|host| Step::Installer(HostChange::SpareNode { host: host.id.clone() })));
    let pooled = seen
        .hosts()
        .iter()
        .filter(|host| host.releases_pool && host.state == HostState::Installed && !host.is_deleting);
    let pooled = pooled.filter(|host| !host.takes_node_along);
    steps.extend(pooled.map(|host| Step::Installer(HostChange::ForgetPool { host: host.id.clone() })));
    if steps.is_empty() {
        steps.extend(iso::revoke(seen));
    }
    let mut status = report::status(&seen.config, &progress);
    status.conditions.extend(certificates::plan(seen, &mut steps));
    Plan { steps, status }
}

/// Boot data goes on working after its own host has started to install, so another host can still turn up with it.
fn late_strays(seen: &Observed) -> impl Iterator<Item = Step> {
    let hosts = seen.hosts();
    let is_taken = hosts.iter().any(|host| host.assignment.is_some() && host.has_started());
    let strays = hosts.iter().filter(move |host| is_taken && host.assignment.is_none() && !host.is_deleting);
    strays.map(|stray| Step::Installer(HostChange::RemoveHost { host: stray.id.clone() }))
}

fn unowned(config: &OpenshiftAssistedConfig) -> Wait {
    match config.owner(capi::GROUP, "MachinePool") {
        Some(pool) => {
            let advice = "each host needs boot data of its own. Use a MachineDeployment";
            Wait::new(Reason::Unsupported, format!("MachinePool {} is unsupported: {advice}", pool.name))
        }
        None => Wait::new(Reason::WaitingForMachine, "no Machine owns this config yet"),
    }
}

fn plan_join<'a>(join: &JoinContext<'a>, steps: &mut Vec<Step>) -> Progress<'a> {
    let own_write = Write::edit(join.config, |config| {
        add_finalizer(&mut config.metadata, keys::CONFIG_FINALIZER);
        template::follow(join, config);
    });
    if let Some(write) = own_write {
        steps.push(Step::Config(write));
        return Progress::waiting(join.is_handed_out(), Wait::new(Reason::Starting, "taking up the config"));
    }
    let settings = check::host::check("spec", &join.config.spec, join.config.all_annotations())
        .map_err(|problems| Wait::new(Reason::InvalidSpec, problems.to_string()));
    if let Some(host) = join.hosts().iter().find(|host| host.has_started()) {
        return Progress::started(host, link::plan(join, settings.ok().as_ref(), steps));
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

/// Everything up to the start of the host's installation.
fn discover<'a>(join: &JoinContext<'a>, settings: Result<HostSettings, Wait>, steps: &mut Vec<Step>) -> Progress<'a> {
    let settings = match settings {
        Ok(settings) => settings,
        Err(wait) => return Progress::waiting(join.is_handed_out(), wait),
    };
    match boot::plan(join, &settings, steps) {
        Ok(boot::Booted::Current { late_edits }) => {
            let progress = approval::plan(join, &settings, &late_edits, steps);
            Progress { late_edits, ..progress }
        }
        Ok(boot::Booted::Forgotten) => {
            Progress::forgotten(link::plan(join, Some(&settings), steps), join.is_single_node())
        }
        Err(refusal) => Progress::refused(join.is_handed_out(), refusal),
    }
}
