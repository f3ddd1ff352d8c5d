//! Which host belongs to the Machine, and what it is called.

use openshift_agent_api::check::text::{HOSTNAME_RULE, is_hostname};
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::meta::{LABEL_LIMIT, Meta, bounded_name};
use openshift_agent_api::reason::Reason;
use openshift_agent_installer::host::{Host, Medium};
use openshift_agent_runtime::conditions::Wait;

use crate::plan::context::JoinContext;
use crate::plan::host::choose::{host_error, missing_host};

fn waiting(message: String) -> Wait {
    Wait::new(Reason::WaitingForHost, message)
}

/// What may keep a host from ever reporting. Neither is certain to, so the host is booted.
fn doubts(join: &JoinContext, host: &BareMetalHost) -> String {
    let iso = host.live_iso_fault().filter(|_| join.joining.medium() == Medium::LiveIso);
    let has_selector =
        join.config.spec.nm_state_config_label_selector.as_ref().is_some_and(|it| *it != Default::default());
    // Over REST a ConfigMap may stand in, and no host boots if there is neither.
    let lacks_addresses =
        has_selector && join.joining.site.addresses.is_empty() && join.installer().selects_addresses_in_all_namespaces;
    let addresses = lacks_addresses.then(|| "spec.nmStateConfigLabelSelector selects no NMStateConfig".to_owned());
    iso.into_iter().chain(addresses).map(|doubt| format!(". It may never do so: {doubt}")).collect()
}

pub fn choose<'a>(join: &JoinContext<'a>) -> Result<&'a Host, Wait> {
    let hosts: Vec<_> = join.hosts().iter().filter(|host| !host.is_deleting).collect();
    let Some(metal3) = &join.joining.metal3 else {
        let approved = hosts.iter().find(|host| host.assignment.is_some());
        let host = approved
            .or(hosts.first())
            .ok_or_else(|| waiting(format!("no host has booted for Machine {}", join.machine.name())))?;
        return if host.macs.is_empty() {
            Err(waiting(format!("{} is being inspected", host.title())))
        } else {
            Ok(host)
        };
    };
    let expected = metal3.host.as_ref().ok_or_else(|| missing_host(metal3))?;
    let (name, macs) = (expected.name(), expected.macs());
    if macs.is_empty() {
        return Err(Wait::new(
            Reason::HostUnidentified,
            format!("BareMetalHost {name} has no MAC address to know it by. Set its spec.bootMACAddress"),
        ));
    }
    // The boot address decides between hosts that share an inspected one.
    let mut matches = macs.iter().filter_map(|mac| hosts.iter().find(|host| host.macs.contains(mac)));
    matches.next().copied().ok_or_else(|| {
        let fault = expected.status.as_ref().map(|status| &status.error_message).filter(|message| !message.is_empty());
        let stranger = hosts.iter().find(|host| !host.macs.is_empty());
        if let Some(fault) = fault {
            return host_error(name, fault);
        }
        waiting(match stranger {
            Some(stranger) => format!(
                "BareMetalHost {name} has {}, but {} has booted with {}, so it is not approved",
                macs.join(", "),
                stranger.title(),
                stranger.macs.join(", ")
            ),
            None => format!(
                "waiting for BareMetalHost {name} to boot and report to the installer{}",
                doubts(join, expected)
            ),
        })
    })
}

/// The name that was asked for. Without one, the host's own, unless that is invalid or taken.
pub fn name(join: &JoinContext, host: &Host, asked: Option<String>) -> Result<String, Wait> {
    // Of two hosts that want a name, the one that cannot be renamed keeps it, and otherwise the older.
    let outranks = |peer: &&Host| peer.has_started() || (peer.registered, &peer.id) < (host.registered, &host.id);
    let peers = join.joining.peers.iter().filter(|peer| peer.id != host.id && !peer.is_deleting);
    let rivals: Vec<_> = peers.filter(|peer| peer.assignment.is_some()).filter(outranks).map(Host::name).collect();
    let is_free = |name: &str| !rivals.contains(&name) && !join.joining.node_names.iter().any(|node| node == name);
    let invalid = |cause: String| Wait::new(Reason::InvalidSpec, format!("spec.nodeRegistration.name {cause}"));
    match asked.map(|name| name.to_lowercase()) {
        Some(name) if !is_hostname(&name) => {
            Err(invalid(format!("gives {name:?}, which is no valid host name: one has {HOSTNAME_RULE}")))
        }
        Some(name) if !is_free(&name) => Err(invalid(format!("gives {name}, which another host of the cluster has"))),
        Some(name) => Ok(name),
        None => {
            let bare_metal_host = join.joining.metal3.iter().filter_map(|metal3| metal3.host.as_ref());
            let own = host.own_name.to_lowercase();
            // The agent reports a host that has no name under one of its MAC addresses.
            let is_nameless = host.macs.contains(&own.replace('-', ":")) && host.given_name.as_ref() != Some(&own);
            let mut candidates =
                (!is_nameless).then_some(own).into_iter().chain(bare_metal_host.map(|it| it.name().to_owned()));
            let found = candidates.find(|name| is_hostname(name) && is_free(name));
            Ok(found.unwrap_or_else(|| bounded_name(join.machine.name(), "", LABEL_LIMIT)))
        }
    }
}
