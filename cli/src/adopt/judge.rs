//! What stands in the way of adopting a cluster, and what will not work there, as far as the cluster alone shows it.

use openshift_agent_api::check::cluster;
use openshift_agent_api::control_plane::ControlPlaneSpec;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::openshift::OwnMachine;
use openshift_agent_api::foreign::{kubernetes, metal3};
use openshift_agent_api::meta::Meta;

use super::running::RunningCluster;

pub fn refusals(running: &RunningCluster) -> Vec<String> {
    let mut all = Vec::new();
    if let Some(applying) = running.version.applying() {
        all.push(format!("the cluster is on its way to {}. Adopt it once that has completed", applying.version));
    } else if let Err(cause) = cluster::version(running.release()) {
        all.push(format!("the cluster's version {cause}. Upgrade it first"));
    }
    let platform = running.infrastructure.platform_status.type_.as_str();
    if !["BareMetal", "None", "External"].contains(&platform) {
        all.push(format!("the cluster's platform is {platform:?}. Only baremetal, none and external can be adopted"));
    }
    let topology = running.infrastructure.control_plane_topology.as_str();
    if !["SingleReplica", "HighlyAvailable", "HighlyAvailableArbiter"].contains(&topology) {
        all.push(format!("the cluster's controlPlaneTopology is {topology:?}, which the providers do not support"));
    }
    // A host without a BMC address is only listed there.
    let has_bmc = |host: &&BareMetalHost| host.spec.bmc.as_ref().is_some_and(|bmc| !bmc.address.is_empty());
    let managed =
        Vec::from_iter(running.own_hosts.iter().filter(has_bmc).filter(|host| !host.is_detached()).map(Meta::name));
    if !managed.is_empty() {
        all.push(format!("the cluster's own Metal3 manages {}, and two would fight over their power. In the cluster, run: oc -n openshift-machine-api annotate bmh --all {}=", managed.join(", "), metal3::DETACHED));
    }
    let is_running =
        |machine: &&OwnMachine| machine.status.as_ref().is_some_and(|it| it.phase.as_deref() == Some("Running"));
    let machines = Vec::from_iter(running.own_machines.iter().filter(is_running).map(Meta::name));
    if !machines.is_empty() {
        all.push(format!("the cluster's own Machine API runs the Machines {}, so its etcd operator would admit no node of ours. docs/adopt.md says how to retire them", machines.join(", ")));
    }
    all
}

/// `spec` is that of its control plane.
pub fn warnings(running: &RunningCluster, spec: &ControlPlaneSpec) -> Vec<String> {
    let unready = running.nodes.iter().filter(|node| !kubernetes::is_ready(node));
    let mut all = Vec::from_iter(
        unready.map(|node| format!("Node {} is not ready, and no upgrade starts until it is", node.name())),
    );
    if running.feature_set.ends_with("NoUpgrade") {
        all.push(format!("the cluster has the feature set {}, so it cannot be upgraded", running.feature_set));
    }
    if running.has_mirrors && spec.config.as_ref().is_none_or(|config| config.image_registry_ref.is_none()) {
        all.push("the cluster has mirrors, which new hosts and upgrades do not use until spec.config.imageRegistryRef names them".to_owned());
    }
    if spec.openshift_assisted_config_spec.as_ref().is_none_or(|config| config.nm_state_config_label_selector.is_none())
    {
        all.push("no static addresses were given, so a host that is added or replaced needs DHCP".to_owned());
    }
    all
}
