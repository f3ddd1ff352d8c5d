//! The objects of a site, as Git would hold them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use openshift_agent_api::common::ContractRef;
use openshift_agent_api::config::ConfigSpec;
use openshift_agent_api::config::OpenshiftAssistedConfigTemplate;
use openshift_agent_api::control_plane::ControlPlaneSpec;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::{
    capi::{self, Endpoint},
    metal3,
};
use openshift_agent_api::keys;
use openshift_agent_api::{config, control_plane};
use serde_json::Value;
use serde_json::json;

use super::{Host, Role, Site};
use crate::hub::manifest::Manifest;

/// By this label a Metal3MachineTemplate selects its BareMetalHosts.
pub const POOL_LABEL: &str = "pool";
/// By this one a config selects its site's NMStateConfigs.
pub const SITE_LABEL: &str = "site";
pub const INSPECT: &str = "inspect.metal3.io";

/// The version of Metal3's Cluster API kinds.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metal3Api {
    #[default]
    V1beta1,
    V1beta2,
}

impl Metal3Api {
    fn api_version(self) -> String {
        format!("{}/{}", metal3::INFRASTRUCTURE_GROUP, if self == Self::V1beta1 { "v1beta1" } else { "v1beta2" })
    }
}

fn reference(group: &str, kind: &str, name: &str) -> ContractRef {
    ContractRef { api_group: group.to_owned(), kind: kind.to_owned(), name: name.to_owned() }
}

impl Host {
    pub fn secret_name(&self) -> String {
        self.credentials_name.clone().unwrap_or_else(|| format!("{}-bmc", self.name))
    }
}

impl Site {
    /// `rest` is merged in.
    pub fn object(&self, api_version: &str, kind: &str, name: &str, rest: Value) -> Manifest {
        let mut value =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": self.namespace}});
        json_patch::merge(&mut value, &rest);
        Manifest::of(value)
    }

    fn object_of<K: kube::Resource<DynamicType = ()>>(&self, name: &str, rest: Value) -> Manifest {
        self.object(&K::api_version(&()), &K::kind(&()), name, rest)
    }

    /// Of the role's templates, its MachineDeployment and its pool of hosts.
    pub fn name_for(&self, role: &Role) -> String {
        format!("{}-{}", self.name, role.name())
    }

    pub fn config_of(&self, role: &Role) -> ConfigSpec {
        let mut config = self.role_configs.get(role).unwrap_or(&self.host_config).clone();
        config.node_registration.get_or_insert_default().name.get_or_insert_with(|| "$METADATA_NAME".to_owned());
        if self.hosts.iter().any(|host| host.role == *role && host.network.is_some()) {
            let match_labels = Some([(SITE_LABEL.to_owned(), self.name.clone())].into());
            config.nm_state_config_label_selector = Some(LabelSelector { match_labels, ..Default::default() });
        }
        config
    }

    fn machine_template(&self, role: &Role, api: Metal3Api) -> Manifest {
        let format = if api == Metal3Api::V1beta1 { "format" } else { "diskFormat" };
        let image = match &self.image {
            Some(it) => {
                json!({"url": it.url, "checksum": it.checksum, "checksumType": it.checksum_type, format: it.format})
            }
            // The provider puts each Machine's own discovery ISO in place of this URL.
            None => json!({"url": "https://example.invalid/placeholder.iso", "checksum": "", format: "live-iso"}),
        };
        let spec = json!({"hostSelector": {"matchLabels": {POOL_LABEL: self.name_for(role)}}, "image": image});
        self.object(
            &api.api_version(),
            metal3::TEMPLATE_KIND,
            &self.name_for(role),
            json!({"spec": {"template": {"spec": spec}}}),
        )
    }

    fn template_reference(&self, role: &Role) -> ContractRef {
        reference(metal3::INFRASTRUCTURE_GROUP, metal3::TEMPLATE_KIND, &self.name_for(role))
    }

    pub fn control_plane_spec(&self) -> ControlPlaneSpec {
        let mut spec = self.control_plane.clone();
        spec.replicas = Some(self.roles().get(&Role::ControlPlane).copied().unwrap_or_default());
        spec.machine_template.spec.get_or_insert_default().infrastructure_ref =
            Some(self.template_reference(&Role::ControlPlane));
        spec.openshift_assisted_config_spec = Some(self.config_of(&Role::ControlPlane));
        if self.roles().contains_key(&Role::Arbiter) {
            let own = Some(self.config_of(&Role::Arbiter))
                .filter(|own| Some(own) != spec.openshift_assisted_config_spec.as_ref());
            let arbiter = spec.arbiter.get_or_insert_default();
            arbiter.machine_template.spec.get_or_insert_default().infrastructure_ref =
                Some(self.template_reference(&Role::Arbiter));
            arbiter.openshift_assisted_config_spec = own;
        }
        spec
    }

    pub fn cluster(&self, spec: Value) -> Manifest {
        let mut labels = self.labels.clone();
        labels.entry(keys::PROTECT.to_owned()).or_insert_with(|| "true".to_owned());
        self.object_of::<capi::Cluster>(&self.name, json!({"metadata": {"labels": labels}, "spec": spec}))
    }

    /// The Cluster, its Metal3Cluster, and its control plane with that one's templates.
    pub fn cluster_objects(&self, api: Metal3Api) -> Vec<Manifest> {
        let cluster = json!({
            "clusterNetwork": self.network,
            "controlPlaneRef": reference(control_plane::GROUP, control_plane::KIND, &self.name),
            "infrastructureRef": reference(metal3::INFRASTRUCTURE_GROUP, "Metal3Cluster", &self.name),
        });
        let by_name = || Endpoint { host: super::api_name(&self.name, &self.control_plane), port: Some(6443) };
        let mut infrastructure = json!({"controlPlaneEndpoint": self.endpoint.clone().unwrap_or_else(by_name)});
        json_patch::merge(
            &mut infrastructure,
            &match api {
                Metal3Api::V1beta1 => json!({"noCloudProvider": true}),
                Metal3Api::V1beta2 => json!({"cloudProviderEnabled": false}),
            },
        );
        let annotations = Some(&self.annotations).filter(|all| !all.is_empty());
        let control_plane = json!({"metadata": {"annotations": annotations}, "spec": self.control_plane_spec()});
        let mut objects = vec![
            self.cluster(cluster),
            self.object(&api.api_version(), "Metal3Cluster", &self.name, json!({"spec": infrastructure})),
            self.object_of::<OpenshiftAssistedControlPlane>(&self.name, control_plane),
            self.machine_template(&Role::ControlPlane, api),
        ];
        objects.extend(self.arbiter_template(api));
        objects
    }

    pub fn arbiter_template(&self, api: Metal3Api) -> Option<Manifest> {
        self.roles().contains_key(&Role::Arbiter).then(|| self.machine_template(&Role::Arbiter, api))
    }

    /// A node group: its two templates and its MachineDeployment.
    pub fn group_objects(&self, role: &Role, replicas: i32, api: Metal3Api) -> Vec<Manifest> {
        let name = self.name_for(role);
        let config = json!({"spec": {"template": {"spec": self.config_of(role)}}});
        let spec = deployment_spec(&self.name, &name, replicas, &self.template_reference(role));
        vec![
            self.object_of::<OpenshiftAssistedConfigTemplate>(&name, config),
            self.machine_template(role, api),
            self.object_of::<capi::MachineDeployment>(&name, json!({"spec": spec})),
        ]
    }

    /// Its BareMetalHost, and its NMStateConfig and Secret if it has them.
    pub fn host_objects(&self, host: &Host) -> Vec<Manifest> {
        let bmc = json!({"address": host.bmc, "credentialsName": host.secret_name()});
        // Without the annotation, Metal3 on a new management cluster would reboot the running host to inspect it.
        let metadata = json!({"labels": {POOL_LABEL: self.name_for(&host.role)}, "annotations": {INSPECT: "disabled"}});
        let spec =
            json!({"online": true, "bootMACAddress": host.macs.first(), "bmc": bmc, "rootDeviceHints": host.disk});
        let mut object = self.object_of::<BareMetalHost>(&host.name, json!({"metadata": metadata, "spec": spec}));
        host.more.iter().for_each(|more| json_patch::merge(&mut object.value, more));
        let network = host.network.iter().map(super::network::HostNetwork::nmstate).map(|spec| {
            self.object_of::<NmStateConfig>(
                &host.name,
                json!({"metadata": {"labels": {SITE_LABEL: self.name}}, "spec": spec}),
            )
        });
        let login = host.login.iter().map(|login| {
            self.object_of::<Secret>(
                &host.secret_name(),
                json!({"stringData": {"username": login.user, "password": login.password}}),
            )
        });
        std::iter::once(object).chain(network).chain(login).collect()
    }
}

/// For a MachineDeployment whose config template has its own name.
pub fn deployment_spec(cluster: &str, name: &str, replicas: i32, machines: &ContractRef) -> Value {
    let selector = BTreeMap::from([(keys::CLUSTER_NAME, cluster), (keys::DEPLOYMENT_NAME, name)]);
    let bootstrap = json!({"configRef": reference(config::GROUP, config::TEMPLATE_KIND, name)});
    json!({
        "clusterName": cluster,
        "replicas": replicas,
        // With Cluster API's default, a changed template would wipe every host of the group.
        "rollout": {"strategy": {"type": "OnDelete"}},
        "selector": {"matchLabels": selector},
        "template": {"metadata": {"labels": selector}, "spec": {"clusterName": cluster, "bootstrap": bootstrap, "infrastructureRef": machines}},
    })
}
