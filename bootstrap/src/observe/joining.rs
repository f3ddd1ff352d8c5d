//! Reads what is needed only while a Machine is on its way to a Node.

use openshift_agent_api::common::referenced;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane};
use openshift_agent_api::erase::Consent;
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::pull_secret_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::HostInstaller;
use openshift_agent_installer::host::Host;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::{Result, Trigger};

use super::{metal3, workload};
use crate::Bootstrap;
use crate::observed::metal3::is_paused_by_us;
use crate::observed::{Joining, Observed, PullSecretSource, host_names};

fn node_group(cluster: &str, node: &str) -> String {
    format!("{cluster}/{node}")
}

pub fn machine_groups(machine: &Machine) -> Vec<String> {
    let cluster = &machine.spec.cluster_name;
    machine.node_name().map(|node| node_group(cluster, node)).into_iter().chain([cluster.clone()]).collect()
}

pub async fn read(
    provider: &Bootstrap,
    installer: &dyn HostInstaller,
    seen: &Observed,
    machine: &Machine,
    trigger: &Trigger,
) -> Result<Result<Joining, Wait>> {
    let (config, namespace, cluster_name) = (&seen.config, seen.config.namespace(), &machine.spec.cluster_name);
    let Some(cluster) = seen.cluster.as_ref().filter(|cluster| cluster.is_provisioned()) else {
        let message = format!("waiting for the infrastructure of Cluster {cluster_name}");
        return Ok(Err(Wait::new(Reason::WaitingForClusterInfrastructure, message)));
    };
    let Some(name) = cluster.control_plane() else {
        let message = format!("the controlPlaneRef of Cluster {cluster_name} must name an {}", control_plane::KIND);
        return Ok(Err(Wait::new(Reason::Unsupported, message)));
    };
    let Some((control_plane, record)) = seen.control_plane.clone().zip(seen.record.clone()) else {
        let message = format!("waiting for {} {name} to set up the install. See its conditions", control_plane::KIND);
        return Ok(Err(Wait::new(Reason::WaitingForAssistedInstaller, message)));
    };
    let metal3 = match metal3::joining(provider, seen, machine, trigger).await? {
        Ok(metal3) => metal3,
        Err(message) => return Ok(Err(Wait::new(Reason::WaitingForInfrastructureMachine, message))),
    };
    let template = match config.annotation(keys::CLONED_FROM_NAME) {
        Some(name) => provider.templates.get(namespace, name, trigger)?,
        None => None,
    };
    let mut joining = Joining {
        installer: installer.cluster(&control_plane, trigger.for_shared())?,
        peers: Vec::new(),
        node_names: Vec::new(),
        pull_secret: pull_secret(provider, config, &control_plane, trigger).await?,
        bootstrap_secret: provider.secrets.get(namespace, config.name(), trigger).await?,
        bootstrap_data: None,
        site: provider.sites.read(&provider.hub, config, (&control_plane, &record), trigger).await?,
        node: workload::node(provider, seen, cluster_name, record.phase, trigger).await?,
        machine_config_ca: None,
        cluster_snapshot: None,
        cluster: cluster.clone(),
        control_plane,
        record,
        template,
        metal3,
    };
    for name in host_names::candidates(seen, &joining) {
        joining.peers.extend(installer.hosts_named(&joining.control_plane, &name, trigger)?);
        if !provider.machines.group(namespace, &node_group(cluster_name, &name), trigger)?.is_empty() {
            joining.node_names.push(name);
        }
    }
    if joining.needs_machine_config_ca() && !seen.hosts().iter().any(Host::has_started) {
        joining.machine_config_ca = workload::machine_config_ca(provider, seen, cluster_name, trigger).await?;
    }
    let is_unapproved = seen.hosts().iter().all(|host| host.assignment.is_none());
    // While its host boots there is nothing to decide.
    let is_deciding = !machine.has_bootstrap_data()
        || joining.metal3.as_ref().is_some_and(|metal3| is_paused_by_us(&metal3.machine))
        || (!seen.hosts().is_empty() && is_unapproved);
    let needs_answer = Consent::of(&**cluster, seen.now).lack().is_some() || config.spec.machine_config_pool.is_some();
    if joining.record.phase == Phase::Installed && is_deciding && needs_answer {
        let machines = provider.machines.group(namespace, cluster_name, trigger.for_shared())?;
        joining.cluster_snapshot = workload::cluster(provider, seen, (cluster_name, &machines), trigger).await?;
    }
    let answered = seen.discovery.as_ref().filter(|discovery| discovery.obstacle.is_none() && !discovery.is_deleting);
    if let Some(discovery) = answered
        .filter(|it| joining.bootstrap_secret.is_none() || (it.iso_url_expires && joining.unclaimed_iso().is_some()))
    {
        joining.bootstrap_data = installer.bootstrap_data(discovery, joining.medium(), trigger);
    }
    Ok(Ok(joining))
}

async fn pull_secret(
    provider: &Bootstrap,
    config: &OpenshiftAssistedConfig,
    control_plane: &OpenshiftAssistedControlPlane,
    trigger: &Trigger,
) -> Result<PullSecretSource> {
    let read = async |name: &str| provider.secrets.get(config.namespace(), name, trigger).await;
    let own = referenced(&config.spec.pull_secret_ref).filter(|name| Some(*name) != control_plane.spec.pull_secret());
    let (name, own_copy) = match own {
        Some(name) => (name.to_owned(), Some(read(&pull_secret_copy_name(config.name())).await?)),
        None => (pull_secret_copy_name(control_plane.name()), None),
    };
    Ok(PullSecretSource { secret: read(&name).await?, name, own_copy })
}
