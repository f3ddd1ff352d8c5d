//! The schemas of the older versions. They share the current types, less the fields that came later.

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionVersion, JSONSchemaProps,
};
use kube::{CustomResource, CustomResourceExt};

use crate::common::{LocalRef, TemplateMeta};
use crate::config::{self, ConfigSpec, OldCondition};
use crate::control_plane::{self, ClusterConfig};

pub const NEWER_CONFIG_SPEC: [&[&str]; 7] = [
    &["machineConfigPool"],
    &["nodeRegistration", "taints"],
    &["preBootstrapCommands"],
    &["postBootstrapCommands"],
    &["bootstrapCommandSentinelDir"],
    &["postBootstrapKubeconfigPath"],
    &["nodeRegistration", "providerID"],
];
pub const NEWER_CLUSTER_CONFIG: [&[&str]; 6] =
    [&["networking"], &["fips"], &["featureSet"], &["featureGates"], &["externalPlatform"], &["cpuPartitioningMode"]];

wire_types! {
    /// What is known of the config's bootstrap data.
    pub struct OlderConfigStatus {
        /// True once the bootstrap data is complete.
        pub ready: Option<bool>,
        /// The Secret that holds the bootstrap data.
        pub data_secret_name: Option<String>,
        /// Ready and DataSecretAvailable.
        pub conditions: Vec<OldCondition>,
        /// The last generation that was handled without error.
        pub observed_generation: Option<i64>,
        /// No longer set.
        pub infra_env_ref: Option<ObjectReference>,
        /// No longer set.
        pub agent_ref: Option<LocalRef>,
        /// No longer set.
        pub failure_reason: Option<String>,
        /// No longer set.
        pub failure_message: Option<String>,
    }

    /// The cluster to install and keep.
    #[derive(CustomResource)]
    #[kube(group = "controlplane.cluster.x-k8s.io", version = "v1alpha2", kind = "OpenshiftAssistedControlPlane", namespaced)]
    #[kube(status = "OlderControlPlaneStatus", doc = "OpenshiftAssistedControlPlane in its older form.")]
    pub struct OlderControlPlaneSpec {
        /// The OpenShift or OKD version.
        pub distribution_version: String,
        /// The number of control-plane nodes.
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "self != 2",
            "message": "2 nodes need spec.arbiter, which only v1alpha3 has"
        }, {
            "rule": "oldSelf != 2 || self == 2",
            "message": "this control plane has an arbiter. Edit it as v1alpha3"
        }]))]
        pub replicas: Option<i32>,
        /// The choices made at install time.
        pub config: Option<ClusterConfig>,
        /// What the control-plane Machines are made from.
        pub machine_template: OlderMachineTemplate,
        /// The spec of each control-plane Machine's OpenshiftAssistedConfig.
        pub openshift_assisted_config_spec: Option<ConfigSpec>,
    }

    /// What the control-plane Machines are made from.
    pub struct OlderMachineTemplate {
        /// Labels and annotations for each Machine.
        pub metadata: Option<TemplateMeta>,
        /// The infrastructure template that is copied for each Machine.
        pub infrastructure_ref: ObjectReference,
        /// The time allowed for draining a Node, such as 5m.
        pub node_drain_timeout: Option<String>,
        /// The time allowed for volumes to detach.
        pub node_volume_detach_timeout: Option<String>,
        /// The time allowed for deleting a Node.
        pub node_deletion_timeout: Option<String>,
    }

    /// What is known of the cluster.
    pub struct OlderControlPlaneStatus {
        /// The current version's conditions, in the form of Cluster API v1beta1.
        pub conditions: Vec<OldCondition>,
        /// True once the cluster's API has answered.
        pub initialized: Option<bool>,
        /// True while the cluster is Available.
        pub ready: Option<bool>,
        /// The OpenShift version that the cluster runs.
        pub distribution_version: Option<String>,
        /// Its Kubernetes version.
        pub version: Option<String>,
        /// The label selector of the control-plane Machines.
        pub selector: Option<String>,
        /// The number of control-plane Machines.
        pub replicas: Option<i32>,
        /// The number of them that are Ready.
        pub ready_replicas: Option<i32>,
        /// The number of them that are UpToDate.
        pub updated_replicas: Option<i32>,
        /// The number of available Machines that are lacking.
        pub unavailable_replicas: Option<i32>,
        /// No longer set.
        pub cluster_deployment_ref: Option<ObjectReference>,
        /// No longer set.
        pub failure_reason: Option<String>,
        /// No longer set.
        pub failure_message: Option<String>,
    }
}

/// Only for the schema of its status.
mod older_config {
    use super::{CustomResource, OlderConfigStatus};

    wire_types! {
        #[derive(CustomResource)]
        #[kube(group = "bootstrap.cluster.x-k8s.io", version = "v1alpha1", kind = "OpenshiftAssistedConfig", namespaced)]
        #[kube(status = "OlderConfigStatus")]
        pub struct Unused {}
    }
}

fn schema(version: &mut CustomResourceDefinitionVersion) -> &mut JSONSchemaProps {
    version.schema.get_or_insert_default().open_api_v3_schema.get_or_insert_default()
}

fn schema_of(mut definition: CustomResourceDefinition) -> JSONSchemaProps {
    definition.spec.versions.first_mut().map(schema).cloned().unwrap_or_default()
}

fn remove_all(schema: &mut JSONSchemaProps, at: &[&str], paths: &[&[&str]]) {
    for path in paths.iter().map(|path| [at, path].concat()) {
        let Some((field, parents)) = path.split_last() else { continue };
        let parent = parents.iter().try_fold(&mut *schema, |parent, key| parent.properties.as_mut()?.get_mut(*key));
        parent.and_then(|parent| parent.properties.as_mut()?.remove(*field));
    }
}

/// Adds the older version to the definition of one of our kinds.
pub fn served_too(mut definition: CustomResourceDefinition) -> CustomResourceDefinition {
    let Some(mut older) = definition.spec.versions.first().cloned() else { return definition };
    let name = match definition.spec.names.kind.as_str() {
        control_plane::KIND => {
            *schema(&mut older) = schema_of(OpenshiftAssistedControlPlane::crd());
            remove_all(schema(&mut older), &["spec", "config"], &NEWER_CLUSTER_CONFIG);
            remove_all(schema(&mut older), &["spec", "openshiftAssistedConfigSpec"], &NEWER_CONFIG_SPEC);
            "v1alpha2"
        }
        config::KIND => {
            let status = schema_of(older_config::OpenshiftAssistedConfig::crd())
                .properties
                .and_then(|mut all| all.remove_entry("status"));
            schema(&mut older).properties.get_or_insert_default().extend(status);
            remove_all(schema(&mut older), &["spec"], &NEWER_CONFIG_SPEC);
            "v1alpha1"
        }
        _ => {
            remove_all(schema(&mut older), &["spec", "template", "spec"], &NEWER_CONFIG_SPEC);
            "v1alpha1"
        }
    };
    for column in older.additional_printer_columns.iter_mut().flatten() {
        let renamed =
            [("initialization.controlPlaneInitialized", "initialized"), ("upToDateReplicas", "updatedReplicas")];
        column.json_path = renamed.iter().fold(column.json_path.clone(), |path, (new, old)| path.replace(new, old));
    }
    let absent = [".status.install.", ".status.host.", ".status.availableReplicas", "HostInstalled"];
    older
        .additional_printer_columns
        .get_or_insert_default()
        .retain(|it| !absent.iter().any(|path| it.json_path.contains(path)));
    older.deprecation_warning = Some(format!("{name} is deprecated, use {}", older.name));
    (older.name, older.storage, older.deprecated) = (name.to_owned(), false, Some(true));
    definition.metadata.labels.get_or_insert_default().insert("cluster.x-k8s.io/v1beta1".to_owned(), name.to_owned());
    definition.spec.versions.insert(0, older);
    definition
}
