//! What the management cluster is to have for a running cluster: its objects, and a Machine for each Node.

use std::collections::{BTreeMap, BTreeSet};

use openshift_agent_api::check::host;
use openshift_agent_api::config::OpenshiftAssistedConfigTemplate;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::control_plane_machines::machine_name;
use openshift_agent_api::foreign::kubernetes::Node;
use openshift_agent_api::foreign::metal3;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::metal3::Metal3MachineTemplate;
use openshift_agent_api::keys;
use openshift_agent_api::meta::LABEL_LIMIT;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::meta::bounded_name;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::{config, control_plane};

use super::given::GivenHosts;
use super::pairing::{self, Candidate, ProviderId};
use super::running::{self, RunningCluster};
use super::stored::{HOST, Objects, is_stored};
use crate::field::Field;
use crate::field::text_at;
use crate::hub::manifest::Manifest;
use crate::site::manifests::{Metal3Api, POOL_LABEL};
use crate::site::network::HostNetwork;
use crate::site::{Host, Role, Site};

pub const MACHINES_OF_GROUP: &str = "spec.template.spec.infrastructureRef";
pub const CONFIG_OF_GROUP: &str = "spec.template.spec.bootstrap.configRef";

pub struct Request<'a> {
    pub namespace: &'a str,
    pub cluster: &'a str,
    pub given: &'a GivenHosts,
    /// The hosts that the user knows to be no Node.
    pub spares: &'a [String],
    pub api: Metal3Api,
}

/// A Node, and the objects that stand for it.
pub struct Member {
    pub node: String,
    pub has_provider_id: bool,
    pub role: Role,
    pub host: String,
    /// The name of its Metal3Machine.
    pub name: String,
    /// The name of a worker's MachineDeployment.
    pub deployment: Option<String>,
}

pub struct Layout {
    /// Those of the namespace, and those that are yet to be created.
    pub objects: Objects,
    pub cluster: Manifest,
    pub control_plane: Manifest,
    pub spec: OpenshiftAssistedControlPlane,
    pub members: Vec<Member>,
}

impl Member {
    pub fn provider_id(&self, namespace: &str) -> String {
        format!("metal3://{namespace}/{}/{}", self.host, self.name)
    }
}

fn static_addresses(host: &Host) -> Vec<String> {
    let nmstate = host.network.as_ref().map(HostNetwork::nmstate);
    let config = nmstate.iter().filter_map(|network| network.config.as_ref());
    let texts = config.flat_map(|config| Field::from("interfaces").texts(config));
    texts.filter(|(field, _)| field.0.last().is_some_and(|key| key == "ip")).map(|(_, ip)| ip.to_owned()).collect()
}

fn candidates(stored: &[BareMetalHost], given: &[Host]) -> Vec<Candidate> {
    let mut all = Vec::from_iter(stored.iter().map(Candidate::of));
    for host in given {
        let addresses = static_addresses(host);
        // An earlier run may have created it under the name in its Node's provider ID.
        match all
            .iter_mut()
            .find(|known| known.name == host.name || known.macs.iter().any(|mac| host.macs.contains(mac)))
        {
            Some(known) => {
                known.addresses.extend(addresses);
                known.hostname.clone_from(&host.name);
            }
            None => all.push(Candidate {
                name: host.name.clone(),
                macs: host.macs.clone(),
                addresses,
                ..Default::default()
            }),
        }
    }
    all
}

fn selects(template: Option<&Manifest>, host: &Manifest) -> bool {
    let template = template.and_then(|template| template.parse::<Metal3MachineTemplate>().ok());
    template.is_some_and(|template| template.spec.template.spec.host_selector.matches(|key| host.label(key)))
}

impl Layout {
    pub fn template_of(&self, role: NodeRole) -> Option<&Manifest> {
        let reference = self.spec.spec.machine_template_of(role).infrastructure()?;
        self.objects.get(metal3::TEMPLATE_KIND, &reference.name).filter(|_| reference.kind == metal3::TEMPLATE_KIND)
    }

    pub fn deployments(&self) -> impl Iterator<Item = &Manifest> {
        self.objects
            .of_cluster("MachineDeployment", self.cluster.name())
            .filter(|it| text_at(it.at(CONFIG_OF_GROUP), "kind") == config::TEMPLATE_KIND)
    }

    /// The Machine that has the member's Metal3Machine.
    pub fn machine_of(&self, member: &Member) -> Option<&Manifest> {
        self.objects
            .of_cluster("Machine", self.cluster.name())
            .find(|it| it.text("spec.infrastructureRef.name") == member.name)
    }

    /// True if the cluster has the host, or could be given it.
    pub fn may_use(&self, host: &Manifest) -> bool {
        match self.objects.follow(host, "spec.consumerRef") {
            Some(machine) => machine.label(keys::CLUSTER_NAME) == Some(self.cluster.name()),
            None => {
                let of_groups = self.deployments().map(|group| self.objects.follow(group, MACHINES_OF_GROUP));
                of_groups
                    .chain(self.spec.spec.roles().map(|role| self.template_of(role)))
                    .any(|template| selects(template, host))
            }
        }
    }

    /// The group that has the worker already, or else one of its pool and architecture, best one that selects its host.
    fn group_for(&self, running: &RunningCluster, node: &Node, member: &Member) -> Option<String> {
        let fits = |group: &&Manifest| {
            let template = self
                .objects
                .follow(group, CONFIG_OF_GROUP)
                .and_then(|it| it.parse::<OpenshiftAssistedConfigTemplate>().ok());
            template.map(|it| it.spec.template.spec.unwrap_or_default()).is_some_and(|spec| {
                host::pool(&spec) == Ok(running.custom_pool(node))
                    && host::architecture(&spec) == Ok(running::architecture(node))
            })
        };
        let own = self.machine_of(member).and_then(|machine| machine.label(keys::DEPLOYMENT_NAME));
        let host = self.objects.get(HOST, &member.host)?;
        let is_unselected = |group: &&Manifest| !selects(self.objects.follow(group, MACHINES_OF_GROUP), host);
        let group = self
            .deployments()
            .find(|it| Some(it.name()) == own)
            .or_else(|| self.deployments().filter(fits).min_by_key(is_unselected));
        group.map(|group| group.name().to_owned())
    }
}

/// Each Node with its host, as `site` and the members have them.
fn pair(
    running: &RunningCluster,
    stored: &[BareMetalHost],
    request: &Request,
    site: &mut Site,
) -> Result<Vec<Member>, Vec<String>> {
    let candidates = candidates(stored, &request.given.hosts);
    let (mut members, mut refusals, mut taken) = (Vec::new(), Vec::new(), BTreeMap::new());
    let given = |name: &str| {
        let candidate = candidates.iter().find(|it| it.name == name)?;
        request.given.hosts.iter().find(|host| host.name == name || host.name == candidate.hostname)
    };
    for node in &running.nodes {
        let found = match pairing::host_of(node, &candidates, request.namespace) {
            Ok(found) => found,
            Err(refusal) => {
                refusals.push(refusal);
                continue;
            }
        };
        if let Some(other) = taken.insert(found, node.name()) {
            refusals.push(format!(
                "host {found} seems to run both the Nodes {other} and {}. Delete the Node that is gone",
                node.name()
            ));
        }
        let (id, role) = (ProviderId::of(node), running.role(node));
        let host = id.as_ref().map_or(found, |id| id.host);
        if host != found && stored.iter().any(|it| it.name() == found) {
            refusals.push(format!("Node {} runs on BareMetalHost {found}, but its provider ID names {host}. Create the host again under that name", node.name()));
        }
        let mut described = given(found).cloned().unwrap_or_default();
        described.credentials_name = Some(described.secret_name());
        site.hosts.push(Host { name: host.to_owned(), role: role.clone(), ..described });
        let name = id.as_ref().map(|id| id.machine.to_owned()).unwrap_or_default();
        members.push(Member {
            node: node.name().to_owned(),
            has_provider_id: id.is_some(),
            role,
            host: host.to_owned(),
            name,
            deployment: None,
        });
    }
    let used = BTreeSet::from_iter(taken.keys().filter_map(|name| Some(&given(name)?.name)));
    let unused =
        request.given.hosts.iter().filter(|host| !used.contains(&host.name) && !request.spares.contains(&host.name));
    refusals.extend(unused.map(|host| without_node(&host.name)));
    if refusals.is_empty() { Ok(members) } else { Err(refusals) }
}

pub fn without_node(host: &str) -> String {
    format!("host {host} is no Node of the cluster. If it is a spare, say so with --spare {host}")
}

/// The Cluster that is stored says what its objects are. Otherwise they are made from the running cluster.
pub fn of(running: &RunningCluster, stored: &Objects, request: &Request) -> Result<Layout, Vec<String>> {
    let refuse = |message: String| vec![message];
    let hosts = Vec::from_iter(stored.all(HOST).filter_map(|host| host.parse::<BareMetalHost>().ok()));
    let mut site = super::describe::site(running, request.namespace, request.cluster);
    let members = pair(running, &hosts, request, &mut site)?;
    let mut objects = stored.clone();
    let is_made_by_us = stored.get("Cluster", request.cluster).is_none_or(super::stages::is_being_made);
    if is_made_by_us {
        objects.complete_with(
            site.cluster_objects(request.api).into_iter().chain(site.data.iter().cloned().map(Manifest::of)),
        );
    }
    let spares = request.given.hosts.iter().filter(|host| request.spares.contains(&host.name));
    objects.complete_with(site.hosts.iter().chain(spares).flat_map(|host| site.host_objects(host)));
    objects.complete_with(request.given.secrets.iter().cloned().map(Manifest::of));

    let cluster = objects.get("Cluster", request.cluster).cloned().ok_or_else(Vec::new)?;
    let control_plane =
        objects.follow(&cluster, "spec.controlPlaneRef").filter(|it| it.kind() == control_plane::KIND).cloned();
    let control_plane = control_plane.ok_or_else(|| {
        refuse(format!("Cluster {} has no {}. Apply all of its manifests first", request.cluster, control_plane::KIND))
    })?;
    let spec = control_plane
        .parse()
        .map_err(|error| refuse(format!("cannot understand {}: {error}", control_plane.title())))?;
    let mut layout = Layout { objects, cluster, control_plane, spec, members: Vec::new() };
    for (node, mut member) in running.nodes.iter().zip(members) {
        if matches!(member.role, Role::Worker(_)) {
            if layout.group_for(running, node, &member).is_none() {
                let replicas = site.roles().get(&member.role).copied().unwrap_or_default();
                layout.objects.complete_with(site.group_objects(&member.role, replicas, request.api));
            }
            let taken = || {
                refuse(format!(
                    "worker {} fits no node group, and the name {} is taken. Add a group for its pool",
                    member.node,
                    site.name_for(&member.role)
                ))
            };
            member.deployment = Some(layout.group_for(running, node, &member).ok_or_else(taken)?);
        }
        if !member.has_provider_id {
            // The same in each run.
            let ending =
                String::from_iter(short_hash(format!("{}/{}", running.id(), member.host).as_bytes()).chars().take(5));
            let of_group =
                member.deployment.as_ref().map(|group| bounded_name(group, &format!("-{ending}"), LABEL_LIMIT));
            member.name = of_group.unwrap_or_else(|| machine_name(&layout.spec, member.role.of_node(), &ending));
        }
        layout.members.push(member);
    }
    Ok(layout)
}

/// The label that a host lacks for the template that we have made for its role.
pub fn missing_pool_label(layout: &Layout, member: &Member, host: &Manifest) -> Option<String> {
    let name = format!("{}-{}", layout.cluster.name(), member.role.name());
    let template = layout.objects.get(metal3::TEMPLATE_KIND, &name)?;
    let selects_by_it = text_at(template.at("spec.template.spec.hostSelector.matchLabels"), POOL_LABEL) == name;
    (selects_by_it && is_stored(host) && host.label(POOL_LABEL).is_none()).then_some(name)
}
