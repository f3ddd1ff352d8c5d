//! What stands in the way of adopting a cluster on this management cluster.

use openshift_agent_api::foreign::metal3;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;

use super::layout::{Layout, MACHINES_OF_GROUP, Member, Request, without_node};
use super::running::RunningCluster;
use super::stored::{HOST, is_stored};
use crate::hub::manifest::Manifest;
use crate::site::manifests::INSPECT;
use crate::site::{self, Role};

fn of_control_plane(running: &RunningCluster, layout: &Layout) -> Vec<String> {
    let (spec, title, mut all) = (&layout.spec.spec, layout.control_plane.title(), Vec::new());
    if layout.cluster.is_deleting() {
        all.push(format!("{} is being deleted. Adopt the cluster once it has gone", layout.cluster.title()));
    } else if layout.control_plane.is_deleting() {
        all.push(format!("{title} was deleted. Remove its finalizer and apply it again, as docs/lifecycle.md says"));
    }
    let (described, found) = (site::api_name(layout.cluster.name(), spec), running.endpoint().0);
    if described != found {
        all.push(format!("{title} describes {described}, but the kubeconfig opens {found}. Check the kubeconfig"));
    }
    if spec.cluster_to_wipe() == Some(running.id()) {
        all.push(format!("spec.reinstall of {title} names this very cluster, which would be wiped. Remove it"));
    }
    let nodes = layout.members.iter().filter(|member| member.role == Role::ControlPlane).count();
    let is_single = running.infrastructure.control_plane_topology == "SingleReplica";
    let has_arbiter = running.infrastructure.control_plane_topology == "HighlyAvailableArbiter";
    let arbiters = layout.members.iter().filter(|member| member.role == Role::Arbiter).count();
    if has_arbiter && (nodes, arbiters) != (2, 1) || !has_arbiter && arbiters > 0 {
        all.push(format!("the cluster has {nodes} control-plane Nodes and {arbiters} arbiters. An arbiter can be adopted only as one beside two nodes"));
    } else if has_arbiter != spec.arbiter.is_some() {
        all.push(format!(
            "the cluster has {arbiters} arbiters, which spec.arbiter of {title} contradicts. Check the kubeconfig"
        ));
    } else if is_single != (nodes == 1) || (nodes == 2 && !has_arbiter) || !(1..=5).contains(&nodes) {
        all.push(format!("the cluster has {nodes} control-plane Nodes. Make its control plane whole first"));
    } else if is_single != (spec.replicas == Some(1)) {
        all.push(format!("the cluster has {nodes} control-plane Nodes, which spec.replicas of {title} contradicts. Check the kubeconfig"));
    }
    if spec.roles().any(|role| layout.template_of(role).is_none()) {
        all.push(format!(
            "the {} of {title} does not exist. Only hosts of Metal3 can be adopted",
            metal3::TEMPLATE_KIND
        ));
    }
    all
}

/// It may be waiting for its BMC's login, which `adopt` would write.
fn is_disturbed_by_registering(host: &BareMetalHost, object: &Manifest) -> bool {
    let is_left_alone = host.annotation(INSPECT) == Some("disabled")
        && *object.at("spec.online") == true
        && ["spec.raid", "spec.firmware"].iter().all(|field| object.at(field).is_null());
    matches!(host.state(), "" | "registering") && !is_left_alone
}

fn of_host(layout: &Layout, member: &Member, object: &Manifest) -> Option<String> {
    let (host, title) = (object.parse::<BareMetalHost>().ok()?, object.title());
    let consumer = layout.objects.follow(object, "spec.consumerRef").filter(|_| !layout.may_use(object));
    let secret = object.text("spec.bmc.credentialsName");
    let is_at_rest = match host.state() {
        "provisioned" => host.spec.image.is_some(),
        "externally provisioned" => true,
        "" | "registering" | "preparing" | "available" | "ready" => host.spec.image.is_none(),
        _ => false,
    };
    let has_run = host.spec.externally_provisioned == Some(true);
    Some(if host.is_deleting() {
        format!("{title} is being deleted, and Metal3 powers it off. Wait until it has gone")
    } else if let Some(consumer) = consumer {
        format!("{title} belongs to {} of another Cluster", consumer.title())
    } else if host.label("infraenvs.agent-install.openshift.io").is_some() {
        format!(
            "the installer manages {title}, which has its label infraenvs.agent-install.openshift.io. Remove that label"
        )
    } else if !object.at("spec.customDeploy").is_null() {
        format!(
            "the installer has provisioned {title}. Annotate it with {}, delete it, and give the host with -f",
            metal3::DETACHED
        )
    } else if is_stored(object) && !has_run && is_disturbed_by_registering(&host, object) {
        let fix = format!("give it online: true and the annotation {INSPECT}: disabled, and no raid or firmware");
        format!("Metal3 would stop Node {} as it registers {title}. At once, {fix}", member.node)
    } else if !is_at_rest && !has_run {
        format!(
            "{title} is {:?} in Metal3, which is about to boot or stop Node {}. Wait until it is available",
            host.state(),
            member.node
        )
    } else if !is_stored(object) && layout.objects.get("Secret", secret).is_none() {
        format!("the BMC login of host {} is missing. Give it with -f, or create Secret {secret}", host.name())
    } else {
        return None;
    })
}

pub fn refusals(running: &RunningCluster, layout: &Layout, request: &Request) -> Vec<String> {
    let mut all = of_control_plane(running, layout);
    for host in layout.objects.all(HOST) {
        match layout.members.iter().find(|member| member.host == host.name()) {
            Some(member) => all.extend(of_host(layout, member, host)),
            None if layout.may_use(host) && !request.spares.iter().any(|spare| spare == host.name()) => {
                all.push(without_node(host.name()))
            }
            None => {}
        }
    }
    for member in &layout.members {
        let other = layout
            .objects
            .get(metal3::MACHINE_KIND, &member.name)
            .and_then(|machine| machine.label(keys::CLUSTER_NAME));
        if let Some(other) = other.filter(|other| *other != layout.cluster.name()) {
            all.push(format!(
                "Node {} is a Machine of Cluster {other} already. Check the name and the kubeconfig",
                member.node
            ));
        }
    }
    for group in layout
        .deployments()
        .filter(|group| layout.members.iter().any(|it| it.deployment.as_deref() == Some(group.name())))
    {
        if group.is_deleting()
            || layout.objects.follow(group, MACHINES_OF_GROUP).is_none_or(|it| it.kind() != metal3::TEMPLATE_KIND)
        {
            all.push(format!("{} is being deleted, or has no {}", group.title(), metal3::TEMPLATE_KIND));
        }
    }
    all
}
