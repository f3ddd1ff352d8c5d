//! The care of a Machine's Agents once its host has started to install.

use openshift_agent_installer::host::{HostChange, HostState};

use crate::observed::Observed;
use crate::plan::step::Step;

pub fn plan(seen: &Observed) -> Vec<Step> {
    let is_taken = seen.hosts().iter().any(|host| host.assignment.is_some() && host.has_started());
    let changes = seen.hosts().iter().filter(|host| !host.is_deleting).filter_map(|host| {
        let id = host.id.clone();
        // Bootstrap data goes on working after its own host has started, so another host can still turn up with it.
        if is_taken && host.assignment.is_none() {
            Some(HostChange::RemoveHost { host: id })
        } else if host.takes_node_along {
            host.has_started().then_some(HostChange::SpareNode { host: id })
        } else {
            (host.releases_pool && host.state == HostState::Installed).then_some(HostChange::ForgetPool { host: id })
        }
    });
    changes.map(Step::Installer).collect()
}
