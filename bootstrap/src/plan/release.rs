//! Takes a Machine's hosts and discovery environment out of the installer.

use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::config::{ConfigStatus, condition};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, owner_reference};
use openshift_agent_api::reason::Reason;
use openshift_agent_installer::host::{HostChange, HostState, is_joined_stage};
use openshift_agent_runtime::write::Write;
use openshift_agent_runtime::{conditions, secrets};

use crate::observed::Observed;
use crate::plan::host::marks::awaited_machine;
use crate::plan::status::host_status;
use crate::plan::step::Step;

/// A restore can drop owner references, and garbage collection needs them.
fn is_orphan(seen: &Observed, secret: &Secret) -> bool {
    secret.metadata.owner_references.as_ref().is_none_or(Vec::is_empty)
        && secrets::is_ours(secret, &*seen.config)
        && secret.label(keys::CLUSTER_NAME) == seen.config.label(keys::CLUSTER_NAME)
}

pub fn adopt_orphaned_secrets(seen: &Observed) -> Vec<Step> {
    let adopt = |secret: &mut Secret| secrets::own(&mut secret.metadata, &owner_reference(&*seen.config, true));
    seen.last_secrets
        .iter()
        .filter(|secret| is_orphan(seen, secret))
        .filter_map(move |secret| Write::edit(secret, adopt))
        .map(Step::Secret)
        .collect()
}

/// This starts with the Machine's deletion, and does not wait for the config's. Cluster API deletes the config only after
/// the host is free, and a host that boots again while its old Agent exists gets no new one.
pub fn plan(seen: &Observed, is_host_marked: bool, status: &mut ConfigStatus) -> Vec<Step> {
    let hosts = seen.hosts();
    status.would_erase = None;
    let is_installing = hosts.iter().any(|host| host.state == HostState::Installing);
    let still_needed = seen.machine.as_ref().filter(|machine| {
        machine.is_protected() || (!machine.is_deleting() && (machine.is_control_plane() || is_installing))
    });
    let mut steps = Vec::new();
    // The host goes on installing while a hook holds its Machine, and its Agent is gone before its Node is removed.
    let (stored, latest) = (status.host.clone(), hosts.iter().find_map(host_status));
    status.host = latest.or(stored.clone());
    let (reason, message) = match (still_needed, hosts.first(), &seen.discovery) {
        (Some(machine), ..) => {
            (Reason::WaitingForMachineDeletion, format!("Machine {} still needs its host", machine.name()))
        }
        (None, Some(first), _) if status.host != stored => {
            (Reason::WaitingForAssistedInstaller, format!("removing Agent {}", first.id))
        }
        (None, Some(first), _) => {
            let present = hosts.iter().filter(|host| !host.is_deleting);
            steps.extend(present.map(|host| Step::Installer(HostChange::RemoveHost { host: host.id.clone() })));
            (Reason::WaitingForAssistedInstaller, format!("waiting for the installer to remove Agent {}", first.id))
        }
        (None, None, Some(discovery)) => {
            steps.extend(
                (!discovery.is_deleting)
                    .then(|| Step::Installer(HostChange::RemoveDiscovery { name: discovery.name.clone() })),
            );
            (
                Reason::WaitingForAssistedInstaller,
                format!("waiting for the installer to remove InfraEnv {}", discovery.name),
            )
        }
        (None, None, None) if let Some(machine) = awaited_machine(seen).filter(|_| seen.config.is_deleting()) => (
            Reason::WaitingForMachineDeletion,
            format!("waiting for Metal3Machine {} to release its host", machine.name()),
        ),
        (None, None, None) => {
            // Cluster API deletes the config after the host is gone. Until then, the finalizer stays.
            let may_go = seen.config.is_deleting() && !seen.last_secrets.iter().any(|secret| is_orphan(seen, secret));
            let finalizer = Write::remove_finalizer(&seen.config, keys::CONFIG_FINALIZER).filter(|_| may_go);
            // Cluster API removes only a Node that it had linked to the Machine.
            let is_unlinked = seen.machine.as_ref().is_some_and(|machine| {
                machine.is_deleting() && machine.node_name().is_none() && !machine.is_control_plane()
            });
            let joined = status.host.as_ref().filter(|host| host.stage.as_deref().is_some_and(is_joined_stage));
            let orphan = joined.filter(|_| is_unlinked && finalizer.is_some() && seen.access.is_some());
            steps.extend(orphan.map(|host| Step::RemoveUnlinkedNode(host.name.to_lowercase())));
            steps.extend(finalizer.map(Step::Config));
            (Reason::DeletionCompleted, String::new())
        }
    };
    conditions::set(&mut status.conditions, conditions::true_(condition::DELETING, reason, &message));
    if is_host_marked { steps } else { Vec::new() }
}
