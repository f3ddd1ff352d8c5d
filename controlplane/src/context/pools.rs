//! What the groups of workers need of their cluster: their MachineConfigPools, and room for OpenShift's own pods.

use std::collections::BTreeSet;

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::{groups, host};
use openshift_agent_api::config::ConfigSpec;

use crate::context::user_manifests;
use crate::observed::Observed;
use crate::observed::machines::Group;

pub const POOL: &str = "MachineConfigPool";

fn spec_of(group: &Group) -> Option<&ConfigSpec> {
    group.template.as_ref()?.spec.template.spec.as_ref()
}

/// A group that is scaled to zero keeps its pool, and so does a Machine that outlives its group.
pub fn wanted(seen: &Observed) -> BTreeSet<&str> {
    let of_machines = seen.workers.iter().filter_map(|worker| Some(&worker.config.as_ref()?.spec));
    seen.groups.iter().filter_map(spec_of).chain(of_machines).filter_map(|spec| host::pool(spec).ok()?).collect()
}

pub fn check_room(seen: &Observed, settings: &ClusterSettings) -> Result<(), String> {
    let sized = seen.groups.iter().filter_map(|it| Some((it.deployment.spec.replicas.unwrap_or(1), spec_of(it)?)));
    groups::room(settings, sized)
}

/// The installer looks for a host's pool in the first document of each file, once the hosts have booted.
pub fn check_they_are_found(seen: &Observed) -> Result<(), String> {
    let hidden =
        |name: &&str| user_manifests::definitions(seen, POOL).any(|it| it.name == *name && !it.is_first_in_file);
    match wanted(seen).into_iter().find(hidden) {
        Some(name) => Err(format!("{POOL} {name} must be the first document of its file, or the installer misses it")),
        None => Ok(()),
    }
}
