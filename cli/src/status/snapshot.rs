//! What the management cluster holds about one cluster. None of it depends on the installer's back end.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::DynamicObject;
use kube::runtime::reflector::Store;
use kube::runtime::watcher::Config;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::{ControlPlaneStatus, OpenshiftAssistedControlPlane};
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::metal3::{self, Metal3Machine};
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, label_value};

use crate::hub::Hub;
use crate::hub::kinds::{Cluster, MachineDeployment};
use crate::hub::watches::Watches;

#[derive(Clone)]
pub struct Snapshot {
    pub cluster: Arc<Cluster>,
    pub control_plane: Option<Arc<OpenshiftAssistedControlPlane>>,
    pub groups: Vec<Arc<MachineDeployment>>,
    /// The fleet's view goes without Machines, and has configs only for clusters that are waiting.
    pub machines: Vec<Arc<Machine>>,
    pub configs: Vec<Arc<OpenshiftAssistedConfig>>,
    /// The BareMetalHost of each Metal3Machine that has one.
    pub hosts: HashMap<String, String>,
}

impl Snapshot {
    pub fn of(cluster: Arc<Cluster>) -> Self {
        let (control_plane, groups, machines, configs, hosts) = Default::default();
        Self { cluster, control_plane, groups, machines, configs, hosts }
    }

    pub async fn read(hub: &Hub, cluster: &str) -> Result<Self> {
        let snapshot = Stores::open(hub, cluster, &mut Watches::new(false)).await?.snapshot();
        snapshot.ok_or_else(|| anyhow::anyhow!("Cluster {cluster} has just been deleted"))
    }

    pub fn status(&self) -> Option<&ControlPlaneStatus> {
        self.control_plane.as_ref()?.status.as_ref()
    }

    /// One of the control plane's.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.status()?.conditions.iter().find(|condition| condition.type_ == type_)
    }

    /// True if the control plane's status is about its present spec.
    pub fn is_current(&self) -> bool {
        let generation = self.control_plane.as_ref().and_then(|it| it.metadata.generation);
        self.status().is_some_and(|status| status.observed_generation >= generation)
    }

    pub fn config_of(&self, machine: &Machine) -> Option<&OpenshiftAssistedConfig> {
        self.configs.iter().find(|config| Some(config.name()) == machine.config_name()).map(AsRef::as_ref)
    }

    pub fn host_of(&self, machine: &Machine) -> Option<&str> {
        self.hosts.get(&machine.spec.infrastructure_ref.as_ref()?.name).map(String::as_str)
    }

    /// The Machines of the MachineDeployment with this name.
    pub fn members(&self, deployment: &str) -> Vec<&Machine> {
        let label = label_value(deployment);
        self.machines.iter().filter(|it| it.label(keys::DEPLOYMENT_NAME) == Some(&label)).map(AsRef::as_ref).collect()
    }

    /// By its short name, or by that of its MachineDeployment.
    pub fn group(&self, name: &str) -> Option<&MachineDeployment> {
        let exact = self.groups.iter().find(|group| group.name() == name);
        exact.or_else(|| self.groups.iter().find(|group| group.group_name() == name)).map(AsRef::as_ref)
    }
}

pub struct Stores {
    clusters: Store<Cluster>,
    control_planes: Store<OpenshiftAssistedControlPlane>,
    groups: Store<MachineDeployment>,
    machines: Store<Machine>,
    configs: Store<OpenshiftAssistedConfig>,
    metal3: Option<Store<DynamicObject>>,
}

fn sorted<K: Meta>(mut objects: Vec<Arc<K>>) -> Vec<Arc<K>> {
    objects.sort_by(|a, b| a.name().cmp(b.name()));
    objects
}

impl Stores {
    pub async fn open(hub: &Hub, name: &str, watches: &mut Watches) -> Result<Self> {
        let (cluster, namespace) = (hub.cluster(name).await?, Some(hub.namespace.as_str()));
        let named = |name: &str| Config::default().fields(&format!("metadata.name={name}"));
        let labelled = || Config::default().labels(&format!("{}={name}", keys::CLUSTER_NAME));
        let metal3 = hub.resource(metal3::INFRASTRUCTURE_GROUP, metal3::MACHINE_KIND).await?;
        let sources = Self {
            clusters: watches.add(hub.api(namespace), (), named(name)),
            // Under a ClusterClass it may have no name yet.
            control_planes: watches.add(hub.api(namespace), (), cluster.control_plane().map_or_else(labelled, named)),
            // These have no label until Cluster API has seen them.
            groups: watches.add(hub.api(namespace), (), Config::default()),
            machines: watches.add(hub.api(namespace), (), labelled()),
            configs: watches.add(hub.api(namespace), (), labelled()),
            metal3: metal3.map(|kind| watches.add(hub.dynamic(&kind, namespace), kind, labelled())),
        };
        watches.list().await?;
        Ok(sources)
    }

    /// `None` once the Cluster is gone.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let cluster = self.clusters.state().pop()?;
        let host = |object: Arc<DynamicObject>| {
            let machine = Metal3Machine { metadata: object.metadata.clone(), ..Default::default() };
            Some((machine.name().to_owned(), machine.host_name()?.to_owned()))
        };
        Some(Snapshot {
            control_plane: self.control_planes.state().pop(),
            groups: sorted(
                self.groups.state().into_iter().filter(|it| it.spec.cluster_name == cluster.name()).collect(),
            ),
            machines: sorted(self.machines.state()),
            configs: sorted(self.configs.state()),
            hosts: self.metal3.iter().flat_map(Store::state).filter_map(host).collect(),
            cluster,
        })
    }
}
