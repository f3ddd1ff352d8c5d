//! Makes a live ISO's URL stop working. It stays in the Metal3Machine and the BareMetalHost, where no right to a Secret
//! is needed to read it, and the ISO holds the pull secret. Changing the URL would make Metal3 provision the host
//! again, so the InfraEnv behind it is removed.

use openshift_agent_api::keys;
use openshift_agent_api::meta::annotate;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::host::{HostChange, HostState};
use openshift_agent_runtime::write::Write;

use crate::observed::control_plane::accepts_hosts;
use crate::observed::{Observed, awaits_csrs};
use crate::plan::host::marks::claimed_host;
use crate::plan::step::Step;

fn has_booted_an_iso(seen: &Observed) -> bool {
    claimed_host(seen).and_then(|host| host.spec.image.as_ref()).is_some_and(|image| image.is_live_iso())
        || seen.metal3.machine.as_ref().is_some_and(|(_, machine)| machine.spec.boots_live_iso())
}

/// An InfraEnv takes its Agents along. That would fail an install, and a day-2 host's serving CSR is judged by its
/// Agent. A control plane accepts hosts once the install is over and its credentials are copied.
fn is_no_longer_needed(seen: &Observed) -> bool {
    seen.record.as_ref().is_some_and(|record| record.phase == Phase::Installed)
        && seen.control_plane.as_deref().is_some_and(accepts_hosts)
        && !seen.metal3.lacks_disks(&seen.config)
        && seen.machine.as_ref().is_some_and(|it| it.node_name().is_some() && !awaits_csrs(&seen.config, it))
}

/// `may_agents_go` is false while something is still to be noted from an Agent, or while it would take its Node along.
pub fn revoke(seen: &Observed, may_agents_go: bool) -> Option<Step> {
    let is_due = may_agents_go && has_booted_an_iso(seen) && is_no_longer_needed(seen);
    let discovery = seen.discovery.as_ref().filter(|discovery| is_due && !discovery.is_deleting)?;
    if let Some(host) = discovery.hosts.iter().find(|host| host.assignment.is_some()) {
        // The config remembers what is still needed of its Agent.
        seen.config.status.as_ref()?.host.as_ref()?;
        let made_from = host.assignment.as_ref()?.made_from.as_ref().map(|made_from| made_from.to_annotation());
        if let Some(write) =
            Write::edit(&seen.config, |it| annotate(&mut it.metadata, keys::MADE_FROM, made_from.as_deref()))
        {
            return Some(Step::Config(write));
        }
    }
    // The installer may have given up on a host whose Node then came after all.
    let change = match discovery.hosts.iter().find(|host| host.state != HostState::Installed) {
        Some(host) if host.state == HostState::Failed && !host.is_deleting => {
            HostChange::RemoveHost { host: host.id.clone() }
        }
        Some(_) => return None,
        None => HostChange::RemoveDiscovery { name: discovery.name.clone() },
    };
    Some(Step::Installer(change))
}
