//! Reads all that the planner needs for one config.

pub mod joining;
pub mod live_iso;
pub mod metal3;
pub mod site;
pub mod workload;

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::erase::Consent;
use openshift_agent_api::foreign::capi::{self, Machine};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_installer::host::Interest;
use openshift_agent_runtime::controller::large_cluster;
use openshift_agent_runtime::{Result, Trigger, claims};

use crate::Bootstrap;
use crate::observed::{Observed, awaits_csrs};

pub async fn observe(
    provider: &Bootstrap,
    config: Arc<OpenshiftAssistedConfig>,
    trigger: &Trigger,
) -> Result<Observed> {
    let namespace = config.namespace();
    let machine = match config.owner(capi::GROUP, "Machine") {
        Some(owner) => provider.machines.get(namespace, &owner.name, trigger)?,
        None => None,
    };
    let cluster_name = machine.as_ref().map(|machine| machine.spec.cluster_name.as_str());
    if let Some(pause) =
        cluster_name.and_then(|name| large_cluster::pause(provider.machines.group_size(namespace, name)))
    {
        trigger.delay_shared(pause);
    }
    let cluster = match cluster_name.or(config.label(keys::CLUSTER_NAME)) {
        Some(name) => provider.clusters.get(namespace, name, trigger.for_shared())?,
        None => None,
    };
    let paused = config.is_paused() || cluster.as_ref().is_some_and(|cluster| cluster.spec.paused == Some(true));
    let control_plane = match cluster.as_ref().and_then(|cluster| cluster.control_plane()) {
        Some(name) => provider.control_planes.get(namespace, name, trigger.for_shared())?,
        None => None,
    };
    // What the installer has of such a cluster is the older control plane's, even if copied Secrets lead to it.
    let is_duplicate = match &control_plane {
        Some(own) => claims::older_claim(&provider.control_planes, own, trigger.for_shared())?.is_some(),
        None => false,
    };
    let record = control_plane.as_deref().filter(|_| !is_duplicate).and_then(|control_plane| {
        InstallRecord::of(control_plane).ok()?.filter(|record| record.is_bound_to(control_plane))
    });
    let interest = if paused || is_duplicate { Interest::None } else { interest(&config, machine.as_deref()) };
    let installer = provider.installer.of(&config, control_plane.as_ref(), interest, trigger).await?;
    let discovery = installer.discovery(&config, trigger)?.filter(|_| !is_duplicate);
    let mut seen = Observed {
        now: Timestamp::now(),
        config,
        paused,
        machine,
        cluster: cluster.clone(),
        control_plane,
        record,
        discovery,
        ..Default::default()
    };
    seen.metal3 = metal3::own(provider, &seen, trigger).await?;
    if seen.machine.as_ref().is_some_and(|machine| machine.has_joined()) && seen.metal3.lacks_disks(&seen.config) {
        seen.disks_of_joined_host = installer.disks_of_joined_host(trigger);
    }
    seen.replacement = metal3::replacement(provider, &seen, trigger).await?;
    // The control plane removes an etcd member on the word of `Replaceable`, which may rest on this consent.
    if seen.replacement.is_some()
        && let Some(Consent::Until(deadline)) = cluster.as_deref().map(|cluster| Consent::of(cluster, seen.now))
    {
        trigger.wake_after(deadline.duration_since(seen.now).unsigned_abs());
    }
    seen.csrs = workload::csrs(provider, &seen, trigger).await?;
    if seen.config.is_deleting() && !paused {
        for name in [seen.config.name().to_owned(), pull_secret_copy_name(seen.config.name())] {
            seen.last_secrets.extend(provider.secrets.get(seen.config.namespace(), &name, trigger).await?);
        }
    }
    if let Some(cluster) = cluster.as_ref().filter(|cluster| seen.config.is_deleting() && !cluster.is_deleting()) {
        seen.access = workload::access(provider, &seen, cluster.name(), trigger).await?;
    }
    if let Some(machine) = seen.machine.as_ref().filter(|machine| !machine.has_joined() && !machine.is_deleting())
        && !paused
        && !seen.config.is_deleting()
    {
        seen.joining = Some(joining::read(provider, &*installer, &seen, machine, trigger).await?);
    }
    Ok(seen)
}

fn interest(config: &OpenshiftAssistedConfig, machine: Option<&Machine>) -> Interest {
    match machine {
        _ if config.is_deleting() => Interest::Leaving,
        Some(machine) if machine.is_deleting() => Interest::Leaving,
        Some(machine) if !machine.has_joined() || awaits_csrs(config, machine) => Interest::Joining,
        _ => Interest::None,
    }
}
