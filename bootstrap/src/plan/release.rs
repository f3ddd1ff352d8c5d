//! Takes a Machine's hosts and discovery environment out of the installer.

use openshift_agent_api::config::{ConfigStatus, condition};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_installer::host::{HostChange, HostState};
use openshift_agent_runtime::conditions;
use openshift_agent_runtime::reconcile::Plan;
use openshift_agent_runtime::write::Write;

use super::Step;
use crate::observe::Observed;

/// This starts with the Machine's deletion, and does not wait for the config's. Core deletes the config only after
/// the host is free, and a host that boots again while its old Agent exists gets no new one.
pub fn plan(seen: &Observed, mut status: ConfigStatus) -> Plan<Step, ConfigStatus> {
    let hosts = seen.discovery.as_ref().map_or(&[][..], |discovery| &discovery.hosts);
    let is_installing = hosts.iter().any(|host| host.state == HostState::Installing);
    let still_needed = seen.machine.as_ref().filter(|machine| {
        machine.is_protected() || (!machine.is_deleting() && (machine.is_control_plane() || is_installing))
    });
    let mut steps = Vec::new();
    let (reason, message) = match (still_needed, hosts.first(), &seen.discovery) {
        (Some(machine), ..) => {
            ("WaitingForMachineDeletion", format!("Machine {} still needs its host", machine.name()))
        }
        (None, Some(first), _) => {
            let present = hosts.iter().filter(|host| !host.going);
            steps.extend(present.map(|host| Step::Installer(HostChange::RemoveHost { host: host.id.clone() })));
            ("WaitingForAssistedInstaller", format!("waiting for the installer to remove Agent {}", first.id))
        }
        (None, None, Some(discovery)) => {
            steps.extend(
                (!discovery.going)
                    .then(|| Step::Installer(HostChange::RemoveDiscovery { name: discovery.name.clone() })),
            );
            ("WaitingForAssistedInstaller", format!("waiting for the installer to remove InfraEnv {}", discovery.name))
        }
        (None, None, None) => {
            let finalizer = Write::remove_finalizer(&seen.config, keys::CONFIG_FINALIZER);
            steps.extend(finalizer.map(Step::Config));
            ("DeletionCompleted", String::new())
        }
    };
    conditions::set(&mut status.conditions, conditions::yes(condition::DELETING, reason, &message));
    Plan { steps, status }
}
