//! Approves the one right host, with everything that its installation needs.

use std::collections::BTreeMap;

use openshift_agent_api::check::bare_metal_host::OwnSettings;
use openshift_agent_api::check::host::{self, HostSettings, NodeSettings};
use openshift_agent_api::check::labels;
use openshift_agent_api::control_plane_machines::role_of;
use openshift_agent_api::disks;
use openshift_agent_api::foreign::metal3::UUID_LABEL;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::host::{Assignment, Host, HostChange, HostState, Medium};
use openshift_agent_runtime::conditions::Wait;

use super::identity;
use crate::observed::metadata;
use crate::on_host;
use crate::plan::context::JoinContext;
use crate::plan::host::consent::{self, Refusal};
use crate::plan::host::disks::DiskRules;
use crate::plan::status::JoinProgress;
use crate::plan::step::Step;

/// `late_edits` are the settings that changed after the host had booted with them.
pub fn plan<'a>(
    join: &JoinContext<'a>,
    settings: &HostSettings,
    late_edits: &[String],
    steps: &mut Vec<Step>,
) -> JoinProgress<'a> {
    let host = match identity::choose(join) {
        Ok(host) => host,
        Err(wait) => return JoinProgress::waiting(true, wait),
    };
    // Even unapproved, a stray host blocks the install.
    let strays = join.hosts().iter().filter(|other| other.id != host.id && !other.is_deleting);
    steps.extend(strays.map(|stray| Step::Installer(HostChange::RemoveHost { host: stray.id.clone() })));
    let assignment = match assignment(join, host, settings, late_edits) {
        Ok(assignment) => assignment,
        Err(refusal) => return JoinProgress::refused(true, refusal),
    };
    let pending = |message: String| Err(Wait::new(Reason::WaitingForHost, message));
    let approval = if !host.bound {
        // The installer binds no host whose name it refuses, and that may be the one that DHCP has given it.
        if let Some(name) = assignment.name.filter(|name| name != host.name()) {
            steps.push(Step::Installer(HostChange::Rename { host: host.id.clone(), name }));
        } else if host.state == HostState::Unbound {
            let control_plane = join.joining.control_plane.name().to_owned();
            steps.push(Step::Installer(HostChange::Bind { host: host.id.clone(), control_plane }));
        }
        pending(host.trouble().unwrap_or_else(|| format!("binding {} to the cluster", host.title())))
    } else if host.assignment.as_ref() != Some(&assignment) {
        if join.is_host_marked || host.assignment.is_some() {
            steps.push(Step::Installer(HostChange::Approve { host: host.id.clone(), assignment }));
        }
        pending(format!("approving {}", host.title()))
    } else {
        if host.awaits_start && join.joining.record.phase == Phase::Installed {
            steps.push(Step::Installer(HostChange::Install { host: host.id.clone(), assignment }));
        }
        Ok(())
    };
    JoinProgress::chosen(host, approval)
}

fn assignment(
    join: &JoinContext,
    host: &Host,
    settings: &HostSettings,
    late_edits: &[String],
) -> Result<Assignment, Refusal> {
    let (node, variables) = (&settings.node, metadata::variables(join.joining, &settings.node)?);
    let disks = DiskRules::of(join).at_approval(join, host, settings.install_disk.as_deref())?;
    // Metal3 has already written a disk image by now.
    let is_unwritten = join.joining.metal3.is_none() || join.joining.medium() == Medium::LiveIso;
    if let Some(disk) = disks.install.filter(|_| is_unwritten && join.hosts().iter().all(|it| it.assignment.is_none()))
    {
        consent::before_approval(join, host, &disks::describe(disk))?;
    }
    let asked_name = node.name.as_ref().zip(variables.as_ref()).map(|(name, variables)| name.resolve(variables));
    let current = host::fingerprints(&join.config.spec, join.config.all_annotations());
    let own =
        match join.joining.metal3.as_ref().and_then(|metal3| Some((metal3.host.as_deref()?, &metal3.machine.spec))) {
            Some((bare_metal_host, machine)) => crate::plan::host::own_settings::of(bare_metal_host, machine, node)?,
            None => {
                OwnSettings { ignition: node.ignition.clone(), installer_arguments: node.installer_arguments.clone() }
            }
        };
    let mut additions = on_host::installed(node, variables.as_ref());
    if join.joining.needs_machine_config_ca() {
        additions.trust(machine_config_ca(join)?);
    }
    Ok(Assignment {
        role: match join.machine.is_control_plane() {
            true => role_of(join.machine, &join.joining.control_plane),
            false => NodeRole::Worker,
        },
        name: Some(identity::name(join, host, asked_name.filter(|name| !name.is_empty()))?),
        disk: disks.install.map(|disk| disk.id.clone()),
        kept_disks: disks.kept.iter().map(|disk| disk.id.clone()).collect(),
        installer_arguments: own.installer_arguments,
        node_labels: node_labels(join, node, variables.as_ref())?,
        pool: node.pool.clone(),
        ignition: additions.beneath(own.ignition.as_ref()),
        made_from: Some(late_edits.iter().fold(current, |given, name| given.with(name, &"an earlier value"))),
    })
}

fn machine_config_ca<'a>(join: &JoinContext<'a>) -> Result<&'a str, Wait> {
    let need = "the host needs the CA of the cluster's machine config server";
    match &join.joining.machine_config_ca {
        Some(Ok(authority)) => Ok(authority),
        Some(Err(error)) => Err(Wait::new(Reason::ConnectionDown, format!("{need}: {error}"))),
        None => Err(Wait::new(Reason::WaitingForHost, format!("{need}, which is being read"))),
    }
}

/// The labels that are set through the API, which works on every platform and release.
pub fn node_labels(
    join: &JoinContext,
    node: &NodeSettings,
    variables: Option<&metadata::Variables>,
) -> Result<BTreeMap<String, String>, Wait> {
    let invalid =
        |cause: String| Wait::new(Reason::InvalidSpec, format!("spec.nodeRegistration.kubeletExtraLabels: {cause}"));
    let mut resolved = BTreeMap::new();
    for (key, value) in &node.labels {
        if variables.is_none() && value.has_variables() {
            if !labels::kubelet_may_set(key) {
                return Err(invalid(format!(
                    "only the host knows the value of {key}, and a kubelet may not set that label"
                )));
            }
            continue;
        }
        let value = value.resolve(variables.unwrap_or(&BTreeMap::new()));
        if !labels::is_value(&value) {
            return Err(invalid(format!("{key} would be {value:?}, which is no valid label value")));
        }
        resolved.insert(key.clone(), value);
    }
    let bare_metal_host = join.joining.metal3.as_ref().and_then(|metal3| metal3.host.as_ref());
    resolved.extend(bare_metal_host.map(|host| (UUID_LABEL.to_owned(), host.uid().to_owned())));
    Ok(resolved)
}
