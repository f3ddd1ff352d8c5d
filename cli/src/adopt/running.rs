//! Reads the cluster that is to be adopted, and makes the two writes to it.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::ApiResource;
use kube::api::DynamicObject;
use kube::api::{Patch, PatchParams};
use kube::config::Kubeconfig;
use kube::core::{Selector, SelectorExt};
use openshift_agent_api::check::host;
use openshift_agent_api::common::Proxy;
use openshift_agent_api::foreign::assisted::{HostNetwork, PodNetwork};
use openshift_agent_api::foreign::kubernetes::Node;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::openshift::*;
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::partial_types;
use openshift_agent_api::role::NodeRole;
use openshift_agent_connect::kubernetes;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::json;

use crate::hub::READ_TIMEOUT;
use crate::site::Role;

const CONFIG: &str = "/apis/config.openshift.io/v1";
const MACHINE_CONFIG: &str = "/apis/machineconfiguration.openshift.io/v1";

partial_types! {
    pub struct Infrastructure {
        #[serde(rename = "apiServerURL")]
        pub api_server_url: String,
        pub control_plane_topology: String,
        pub cpu_partitioning: String,
        pub platform_status: Platform,
    }

    pub struct Platform {
        #[serde(rename = "type")]
        pub type_: String,
        pub baremetal: VirtualAddresses,
    }

    pub struct VirtualAddresses {
        #[serde(rename = "apiServerInternalIPs")]
        pub api: Vec<String>,
        #[serde(rename = "ingressIPs")]
        pub ingress: Vec<String>,
    }

    /// As both the cluster's Network and its install-config have it.
    pub struct Networks {
        pub cluster_network: Vec<PodNetwork>,
        pub service_network: Vec<String>,
        pub machine_network: Vec<HostNetwork>,
        pub network_type: String,
    }

    pub struct InstallConfig {
        pub networking: Networks,
        pub fips: bool,
    }
}

#[derive(Default)]
pub struct RunningCluster {
    /// The server of the kubeconfig.
    pub server: String,
    pub version: ClusterVersion,
    pub infrastructure: Infrastructure,
    pub networks: Networks,
    pub install_config: InstallConfig,
    pub proxy: Proxy,
    pub feature_set: String,
    pub nodes: Vec<Node>,
    pub pools: Vec<MachineConfigPool>,
    pub pull_secret: Option<Secret>,
    pub ssh_keys: Vec<String>,
    pub has_mirrors: bool,
    /// Those of its own Metal3, and of its own Machine API.
    pub own_hosts: Vec<BareMetalHost>,
    pub own_machines: Vec<OwnMachine>,
}

pub enum Change {
    Mark(Value),
    ProviderId { node: String, id: String },
}

pub struct Connection {
    client: kube::Client,
    server: String,
}

impl Connection {
    pub fn open(kubeconfig: &str) -> Result<Self> {
        let mut config =
            kubernetes::config(&Kubeconfig::from_yaml(kubeconfig)?, None).map_err(anyhow::Error::from_boxed)?;
        (config.connect_timeout, config.read_timeout) = (Some(READ_TIMEOUT / 3), Some(READ_TIMEOUT));
        let client = kubernetes::client(&config).map_err(anyhow::Error::from_boxed)?.build();
        Ok(Self { client, server: config.cluster_url.to_string().trim_end_matches('/').to_owned() })
    }

    /// The field at `pointer` of what is at `path`. It is empty if the cluster has no such thing.
    async fn get<T: DeserializeOwned + Default>(&self, path: &str, pointer: &str) -> Result<T> {
        let request = http::Request::get(path).body(Vec::new())?;
        let mut reply = match self.client.request::<Value>(request).await {
            Err(kube::Error::Api(status)) if status.code == 404 => return Ok(T::default()),
            other => other.with_context(|| format!("cannot read {path} of the cluster at {}", self.server))?,
        };
        let field = reply.pointer_mut(pointer).map(Value::take).filter(|field| !field.is_null());
        field.map_or_else(
            || Ok(T::default()),
            |field| serde_json::from_value(field).with_context(|| format!("cannot understand {path}")),
        )
    }

    pub async fn read(&self) -> Result<RunningCluster> {
        let version: ClusterVersion = self.get(&format!("{CONFIG}/clusterversions/version"), "").await?;
        anyhow::ensure!(
            !version.spec.cluster_id.is_empty(),
            "the cluster at {} has no ClusterVersion, so it is not OpenShift",
            self.server
        );
        let install_config: String =
            self.get("/api/v1/namespaces/kube-system/configmaps/cluster-config-v1", "/data/install-config").await?;
        let ssh: Option<MachineConfig> =
            self.get(&format!("{MACHINE_CONFIG}/machineconfigs/{}", MachineConfig::name_for_ssh("master")), "").await?;
        let mut has_mirrors = false;
        for path in [
            &format!("{CONFIG}/imagedigestmirrorsets"),
            "/apis/operator.openshift.io/v1alpha1/imagecontentsourcepolicies",
        ] {
            has_mirrors |= !self.get::<Vec<Value>>(path, "/items").await?.is_empty();
        }
        Ok(RunningCluster {
            server: self.server.clone(),
            version,
            infrastructure: self.get(&format!("{CONFIG}/infrastructures/cluster"), "/status").await?,
            networks: self.get(&format!("{CONFIG}/networks/cluster"), "/spec").await?,
            install_config: serde_saphyr::from_str(&install_config).unwrap_or_default(),
            proxy: self.get(&format!("{CONFIG}/proxies/cluster"), "/spec").await?,
            feature_set: self.get(&format!("{CONFIG}/featuregates/cluster"), "/spec/featureSet").await?,
            nodes: self.get("/api/v1/nodes", "/items").await?,
            pools: self.get(&format!("{MACHINE_CONFIG}/machineconfigpools"), "/items").await?,
            pull_secret: self
                .get(&format!("/api/v1/namespaces/{}/secrets/{}", PULL_SECRET.0, PULL_SECRET.1), "")
                .await?,
            ssh_keys: ssh.iter().flat_map(MachineConfig::ssh_keys).map(str::to_owned).collect(),
            has_mirrors,
            own_hosts: self
                .get("/apis/metal3.io/v1alpha1/namespaces/openshift-machine-api/baremetalhosts", "/items")
                .await?,
            own_machines: self
                .get("/apis/machine.openshift.io/v1beta1/namespaces/openshift-machine-api/machines", "/items")
                .await?,
        })
    }

    pub async fn change(&self, change: &Change) -> Result<()> {
        let (resource, name, patch) = match change {
            Change::Mark(patch) => (ApiResource::erase::<ClusterVersion>(&()), "version", patch.clone()),
            Change::ProviderId { node, id } => {
                (ApiResource::erase::<core::Node>(&()), node.as_str(), json!({"spec": {"providerID": id}}))
            }
        };
        let api = Api::<DynamicObject>::all_with(self.client.clone(), &resource);
        let patched = api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await;
        patched.map(drop).with_context(|| format!("cannot change {} {name} in the cluster", resource.kind))
    }
}

impl RunningCluster {
    pub fn id(&self) -> &str {
        &self.version.spec.cluster_id
    }

    pub fn release(&self) -> &str {
        self.version.running().map_or("", |running| &running.version)
    }

    /// The API's name in DNS, and its port.
    pub fn endpoint(&self) -> (&str, Option<i32>) {
        let address = self.infrastructure.api_server_url.trim_start_matches("https://");
        address.rsplit_once(':').map_or((address, None), |(name, port)| (name, port.parse().ok()))
    }

    /// A worker's MachineConfigPool, unless that is `worker`.
    pub fn custom_pool(&self, node: &Node) -> Option<&str> {
        let labels = node.metadata.labels.clone().unwrap_or_default();
        let selects = |pool: &&MachineConfigPool| {
            let selector = pool.spec.node_selector.clone().and_then(|it| Selector::try_from(it).ok());
            selector.is_some_and(|selector| !selector.selects_all() && selector.matches(&labels))
        };
        self.pools.iter().filter(|pool| pool.is_for_workers() && pool.name() != "worker").find(selects).map(Meta::name)
    }

    /// A group's hosts share an architecture, so workers of another than the control plane's get a group of their own.
    pub fn role(&self, node: &Node) -> Role {
        if is_control_plane(node) {
            return Role::ControlPlane;
        }
        if node.label(&host::role_label(NodeRole::Arbiter.as_str())).is_some() {
            return Role::Arbiter;
        }
        let group = self.custom_pool(node).unwrap_or(Role::WORKERS);
        Role::Worker(match self.nodes.iter().find(|other| is_control_plane(other)).map(architecture) {
            Some(usual) if usual != architecture(node) => format!("{group}-{}", architecture(node)).replace('_', "-"),
            _ => group.to_owned(),
        })
    }
}

fn is_control_plane(node: &Node) -> bool {
    ["master", "control-plane"].iter().any(|role| node.label(&host::role_label(role)).is_some())
}

pub fn architecture(node: &Node) -> Architecture {
    node.label("kubernetes.io/arch").and_then(Architecture::parse).unwrap_or_default()
}
