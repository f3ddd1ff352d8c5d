//! Reads Metal3's objects.

use std::sync::Arc;

use kube::api::ApiResource;
use openshift_agent_api::common::ContractRef;
use openshift_agent_api::control_plane_machines::role_of;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::condition;
use openshift_agent_api::foreign::metal3::{self, BareMetalHost, Metal3Machine, Metal3MachineTemplate};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::host_history::UsedBy;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_runtime::cache::Cache;
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::{Kind, Result, Trigger};

use super::live_iso;
use crate::Bootstrap;
use crate::observed::Observed;
use crate::observed::metal3::{Metal3, Own, Replacement, Supply, is_paused_by_us};

const FREE: &str = "free";
const RESERVED: &str = "reserved";

fn groups(host: &BareMetalHost) -> Vec<String> {
    let configs = UsedBy::of(host).map(|it| it.config).into_iter();
    let configs = configs.chain(host.annotation(keys::RESERVED_FOR).map(str::to_owned));
    let free = host.spec.consumer_ref.is_none().then(|| FREE.to_owned());
    let consumer = host.consumer().map(|name| format!("consumer/{name}"));
    let is_reserved = host.annotation(keys::RESERVED_FOR).is_some() || host.has_flag(keys::ORPHAN);
    let reserved = is_reserved.then(|| RESERVED.to_owned());
    configs.map(|name| format!("config/{name}")).chain(free).chain(reserved).chain(consumer).collect()
}

pub fn watch_hosts(hub: &Hub) -> Arc<Cache<BareMetalHost>> {
    hub.optional_cache(metal3::HOST_CRD, WatchScope::Namespace, groups)
}

/// The object behind a reference, or a sentence on why there is none.
async fn follow<K: Kind>(
    provider: &Bootstrap,
    namespace: &str,
    reference: &ContractRef,
    trigger: &Trigger,
) -> Result<Result<(ApiResource, Arc<K>), String>> {
    let resource = match provider.hub.crds.resolve(&reference.api_group, &reference.kind, trigger)? {
        Ok(resource) => resource,
        Err(cause) => return Ok(Err(cause)),
    };
    let object = provider.hub.lazy_cache_at::<K>(&resource).get(namespace, &reference.name, trigger).await?;
    let missing = || format!("{} {} does not exist", reference.kind, reference.name);
    Ok(object.map(|object| (resource, object)).ok_or_else(missing))
}

fn reference(machine: &Machine) -> Option<&ContractRef> {
    machine.spec.infrastructure_ref.as_ref().filter(|_| machine.is_on_metal3())
}

pub async fn own(provider: &Bootstrap, seen: &Observed, trigger: &Trigger) -> Result<Own> {
    let (config, reference) = (&seen.config, seen.machine.as_deref().and_then(reference));
    let has_lost_its_machine = seen.machine.is_none() && config.is_deleting();
    if seen.paused || (reference.is_none() && !has_lost_its_machine) {
        return Ok(Own::default());
    }
    let (namespace, cache) = (config.namespace(), &provider.bare_metal_hosts);
    let mut hosts = cache.group(namespace, &format!("config/{}", config.name()), trigger)?;
    for reference in reference.iter() {
        hosts.extend(cache.group(namespace, &format!("consumer/{}", reference.name), trigger)?);
    }
    hosts.sort_by(|one, other| one.name().cmp(other.name()));
    hosts.dedup_by(|one, other| one.name() == other.name());
    // Once the finalizer is off, nothing would make up for a stale view of them.
    if config.is_deleting() {
        for host in std::mem::take(&mut hosts) {
            hosts.extend(cache.get_live(namespace, host.name()).await?.map(Arc::new));
        }
    }
    let is_settled = |host: &Arc<BareMetalHost>| {
        host.spec.automated_cleaning_mode.as_deref() == Some(metal3::CLEANING_DISABLED)
            && UsedBy::of(host).is_some_and(|it| it.config == config.name())
    };
    let is_protected = seen.cluster.as_ref().is_some_and(|cluster| cluster.has_flag(keys::PROTECT))
        || hosts.iter().any(|host| host.has_flag(keys::PROTECT));
    let is_at_rest = !is_protected && !seen.is_cluster_ending();
    let has_joined = seen.machine.as_ref().is_some_and(|machine| machine.has_joined() && !machine.is_deleting());
    let readiness = seen.machine.as_ref().and_then(|machine| condition(machine.conditions(), "InfrastructureReady"));
    let is_reported = readiness.is_none_or(|it| it.status != "Unknown");
    let machine = match reference {
        Some(reference) if !(has_joined && is_at_rest && is_reported && hosts.iter().any(is_settled)) => {
            follow(provider, namespace, reference, trigger).await?.ok()
        }
        _ => None,
    };
    Ok(Own { machine, hosts })
}

fn supply(provider: &Bootstrap, namespace: &str, iso: Option<live_iso::Need>, trigger: &Trigger) -> Result<Supply> {
    Ok(Supply {
        free_hosts: provider.bare_metal_hosts.group(namespace, FREE, trigger.for_shared())?,
        boots_once: iso.and_then(|need| provider.live_iso.boots_once(&provider.hub, namespace, need, trigger)),
    })
}

/// A host has the label `orphan` long before its Cluster is deleted. Until then it is in use like any other.
fn reserved_hosts(provider: &Bootstrap, namespace: &str, trigger: &Trigger) -> Result<Vec<Arc<BareMetalHost>>> {
    let mut reserved = Vec::new();
    for host in provider.bare_metal_hosts.group(namespace, RESERVED, trigger)? {
        let is_in_use = match UsedBy::of(&host).filter(|_| host.has_flag(keys::ORPHAN)) {
            Some(user) => {
                provider.clusters.get(namespace, &user.cluster, trigger)?.is_some_and(|it| it.uid() == user.cluster_uid)
            }
            None => false,
        };
        reserved.extend((!is_in_use).then_some(host));
    }
    Ok(reserved)
}

/// `None` for any other infrastructure provider.
pub async fn joining(
    provider: &Bootstrap,
    seen: &Observed,
    machine: &Machine,
    trigger: &Trigger,
) -> Result<Result<Option<Metal3>, String>> {
    let (namespace, Some(reference)) = (machine.namespace(), reference(machine)) else { return Ok(Ok(None)) };
    let (resource, own) = match follow::<Metal3Machine>(provider, namespace, reference, trigger).await? {
        Ok(found) => found,
        Err(cause) => return Ok(Err(cause)),
    };
    let hosts = &provider.bare_metal_hosts;
    let host = own.host_name().map(|name| hosts.get(namespace, name, trigger)).transpose()?.flatten();
    let metadata = match host.as_ref().and_then(|host| host.spec.meta_data.as_ref()).filter(|it| !it.name.is_empty()) {
        Some(secret) => provider.secrets.get(namespace, &secret.name, trigger).await?,
        None => None,
    };
    let supply = match machine.has_bootstrap_data() && !is_paused_by_us(&own) {
        true => Supply::default(),
        false => supply(provider, namespace, own.spec.boots_live_iso().then_some(live_iso::Need::Now), trigger)?,
    };
    let reserved_for_it = seen.metal3.hosts.iter().filter(|it| it.consumer() == Some(own.name()));
    let reserved_for_it = reserved_for_it.filter(|it| it.is_available() && !it.is_excluded());
    let has_a_match = own.has_claimed_a_host()
        || reserved_for_it.chain(&supply.free_hosts).any(|it| it.matches(&own.spec.host_selector));
    let reserved_hosts =
        if has_a_match { Vec::new() } else { reserved_hosts(provider, namespace, trigger.for_shared())? };
    Ok(Ok(Some(Metal3 { resource, machine: own, host, metadata, supply, reserved_hosts })))
}

/// `None` unless the Machine is one of several in the control plane of an installed cluster on Metal3.
pub async fn replacement(provider: &Bootstrap, seen: &Observed, trigger: &Trigger) -> Result<Option<Replacement>> {
    let has_several = |record: &InstallRecord| record.phase == Phase::Installed && record.has_several_nodes();
    let is_control_plane =
        seen.machine.as_ref().is_some_and(|machine| machine.is_control_plane() && machine.has_bootstrap_data());
    let control_plane = seen
        .control_plane
        .as_ref()
        .filter(|_| is_control_plane && !seen.paused && seen.record.as_ref().is_some_and(has_several));
    let reference = control_plane.zip(seen.machine.as_ref()).and_then(|(control_plane, machine)| {
        control_plane.spec.machine_template_of(role_of(machine, control_plane)).infrastructure()
    });
    let Some(reference) = reference.filter(|reference| reference.kind == metal3::TEMPLATE_KIND) else {
        return Ok(None);
    };
    let namespace = seen.config.namespace();
    let Ok((_, template)) = follow::<Metal3MachineTemplate>(provider, namespace, reference, trigger).await? else {
        return Ok(None);
    };
    let iso = template.spec.template.spec.boots_live_iso().then_some(live_iso::Need::Someday);
    Ok(Some(Replacement { supply: supply(provider, namespace, iso, trigger)?, template }))
}
