//! From the interface's requests to the installer's objects.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use openshift_agent_api::common::LocalRef;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane};
use openshift_agent_api::foreign::assisted::*;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, NAME_LIMIT, annotate, bounded_name, label_value, owner_reference};
use openshift_agent_api::names::{admin_kubeconfig_name, installer_object_name};
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::stored::record::Identity;

use crate::cluster::ClusterRequest;
use crate::host::{Assignment, DiscoveryRequest};

pub const INSTALL_CONFIG_OVERRIDES: &str = "agent-install.openshift.io/install-config-overrides";
const CONSUMER: &str = "agentclusterinstalls.agent-install.openshift.io/consumer";

fn map<const N: usize>(pairs: [(&str, &str); N]) -> Option<BTreeMap<String, String>> {
    Some(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into())
}

/// Image sets have no namespace, so the name carries the owner's. The hash tells `a-b/c` from `a/b-c`.
pub fn image_set_name(owner: &OpenshiftAssistedControlPlane) -> String {
    let hash = short_hash(format!("{}/{}", owner.namespace(), owner.name()).as_bytes());
    bounded_name(&format!("{}-{}", owner.namespace(), owner.name()), &format!("-{hash}"), NAME_LIMIT)
}

fn cluster_object(owner: &OpenshiftAssistedControlPlane) -> ObjectMeta {
    let mut labels = owner.spec.machine_template.metadata.clone().unwrap_or_default().labels;
    labels.extend(owner.label(keys::CLUSTER_NAME).map(|cluster| (keys::CLUSTER_NAME.to_owned(), cluster.to_owned())));
    labels.extend(
        map([(keys::CONTROL_PLANE, ""), (keys::CONTROL_PLANE_NAME, &label_value(owner.name()))]).into_iter().flatten(),
    );
    ObjectMeta {
        name: Some(installer_object_name(owner.name())),
        namespace: Some(owner.namespace().to_owned()),
        labels: Some(labels),
        owner_references: Some(vec![owner_reference(owner, false)]),
        ..Default::default()
    }
}

pub fn deployment(owner: &OpenshiftAssistedControlPlane, request: &ClusterRequest) -> ClusterDeployment {
    let install = ClusterInstallRef {
        group: AgentClusterInstall::group(&()).into(),
        version: AgentClusterInstall::version(&()).into(),
        kind: AgentClusterInstall::kind(&()).into(),
        name: installer_object_name(owner.name()),
    };
    let spec = ClusterDeploymentSpec {
        cluster_name: request.settings.name.clone(),
        base_domain: request.settings.base_domain.clone(),
        cluster_install_ref: Some(install),
        platform: Platform { agent_bare_metal: Some(AgentBareMetal::default()) },
        pull_secret_ref: Some(LocalRef::to(&request.pull_secret)),
        // Otherwise, when the install object goes, the installer reboots late-bound nodes into discovery.
        preserve_on_delete: true,
        ..Default::default()
    };
    let mut deployment = ClusterDeployment { metadata: cluster_object(owner), spec };
    allow_deletion(&mut deployment);
    deployment
}

/// A HiveConfig with `deleteProtection` protects each deployment that does not say otherwise. Deleting ours touches no host.
pub fn allow_deletion(deployment: &mut ClusterDeployment) {
    annotate(&mut deployment.metadata, "hive.openshift.io/protected-delete", Some("false"));
}

pub fn imported(owner: &OpenshiftAssistedControlPlane, identity: &Identity) -> ClusterMetadata {
    ClusterMetadata {
        cluster_id: identity.cluster_id.clone(),
        // Hive requires one, and an import makes no use of it.
        infra_id: identity.installer_id.clone().unwrap_or_else(|| identity.cluster_id.clone()),
        admin_kubeconfig_secret_ref: LocalRef::to(admin_kubeconfig_name(owner.name())),
        admin_password_secret_ref: None,
    }
}

pub fn install(owner: &OpenshiftAssistedControlPlane, request: &ClusterRequest) -> AgentClusterInstall {
    let spec = AgentClusterInstallSpec {
        cluster_deployment_ref: LocalRef::to(installer_object_name(owner.name())),
        image_set_ref: Some(LocalRef::to(image_set_name(owner))),
        hold_installation: true,
        ..Default::default()
    };
    let mut install = AgentClusterInstall { metadata: cluster_object(owner), spec, status: None };
    install.metadata.labels.get_or_insert_default().insert(CONSUMER.to_owned(), control_plane::KIND.to_owned());
    configure(&mut install, request);
    install
}

/// Sets the fields that we own, and leaves the installer's.
pub fn configure(install: &mut AgentClusterInstall, request: &ClusterRequest) {
    fn texts<T: ToString>(values: &[T]) -> Vec<String> {
        values.iter().map(T::to_string).collect()
    }
    let (spec, settings, networks) = (&mut install.spec, &request.settings, &request.settings.networks);
    let pods = networks.pods.iter().map(|(cidr, prefix)| PodNetwork { cidr: cidr.to_string(), host_prefix: *prefix });
    spec.provision_requirements = ProvisionRequirements {
        control_plane_agents: settings.control_plane_nodes,
        arbiter_agents: settings.has_arbiter.then_some(1),
        worker_agents: settings.workers,
    };
    spec.networking = InstallNetworking {
        cluster_network: pods.collect(),
        service_network: texts(&networks.services),
        machine_network: texts(&networks.machines).into_iter().map(|cidr| HostNetwork { cidr }).collect(),
        network_type: networks.network_type.clone(),
        // Admission stores a default for this, which would block a later change of platform.
        user_managed_networking: Some(!networks.has_vips()),
    };
    spec.external = settings.external_platform.as_ref().map(|platform| platform.in_install_config());
    let platform = if networks.has_vips() { "BareMetal" } else { "None" };
    spec.platform_type = if spec.external.is_some() { "External" } else { platform }.to_owned();
    (spec.api_vips, spec.ingress_vips) = (texts(&networks.api_vips), texts(&networks.ingress_vips));
    spec.manifests_config_map_refs = request.manifests.iter().map(LocalRef::to).collect();
    spec.ssh_public_key = settings.ssh_keys.clone().unwrap_or_default();
    spec.proxy = settings.proxy.clone();
    spec.masters_schedulable = settings.masters_schedulable;
    spec.disk_encryption = settings.disk_encryption.clone();
    annotate(&mut install.metadata, INSTALL_CONFIG_OVERRIDES, settings.install_config.as_deref());
}

pub fn cluster_ref(namespace: &str, control_plane: &str) -> ClusterRef {
    ClusterRef { name: installer_object_name(control_plane), namespace: namespace.to_owned() }
}

pub fn infra_env(config: &OpenshiftAssistedConfig, request: &DiscoveryRequest) -> InfraEnv {
    let settings = request.settings.clone();
    let metadata = ObjectMeta {
        name: Some(installer_object_name(&request.machine)),
        namespace: Some(config.namespace().to_owned()),
        labels: map([(keys::CONFIG_NAME, &label_value(config.name())), (keys::CLUSTER_NAME, &request.cluster)]),
        annotations: map([(keys::MADE_FROM, &request.made_from.to_annotation())]),
        owner_references: Some(vec![owner_reference(config, true)]),
        ..Default::default()
    };
    let spec = InfraEnvSpec {
        // The installer refuses a cluster together with an image version. Such a host is bound after it has booted.
        cluster_ref: settings
            .os_image_version
            .is_none()
            .then(|| cluster_ref(config.namespace(), &request.control_plane)),
        os_image_version: settings.os_image_version,
        pull_secret_ref: LocalRef::to(&request.pull_secret),
        cpu_architecture: crate::states::architecture_name(settings.architecture).to_owned(),
        // Only the full ISO's Ignition includes static networking.
        image_type: "full-iso".to_owned(),
        ignition_config_override: request.ignition.clone(),
        nm_state_config_label_selector: settings.static_network,
        ssh_authorized_key: settings.ssh_keys,
        proxy: settings.proxy,
        additional_ntp_sources: settings.ntp_sources,
        additional_trust_bundle: settings.trust_bundle,
    };
    InfraEnv { metadata, spec, status: None }
}

/// The installer applies approval after the other fields, so one write carries them all.
pub fn approve(agent: &mut Agent, assignment: &Assignment) {
    let spec = &mut agent.spec;
    spec.approved = true;
    spec.role = assignment.role.as_str().to_owned();
    spec.hostname = assignment.name.clone().unwrap_or_default();
    spec.installation_disk_id = assignment.disk.clone().unwrap_or_default();
    spec.installer_args = serde_json::json!(assignment.installer_arguments).to_string();
    spec.ignition_config_overrides = assignment.ignition.clone().unwrap_or_default();
    spec.node_labels = assignment.node_labels.clone();
    spec.machine_config_pool = assignment.pool.clone().unwrap_or_default();
    annotate(
        &mut agent.metadata,
        keys::MADE_FROM,
        assignment.made_from.as_ref().map(|it| it.to_annotation()).as_deref(),
    );
}
