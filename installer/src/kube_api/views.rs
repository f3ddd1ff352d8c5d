//! From the installer's objects to the interface's views.

use std::str::FromStr;

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::network::Networks;
use openshift_agent_api::control_plane::ExternalPlatform;
use openshift_agent_api::foreign::assisted::{Agent, AgentClusterInstall, ClusterDeployment, InfraEnv};
use openshift_agent_api::foreign::{self, Condition};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::untrusted::redact::redact;
use openshift_agent_runtime::conditions::Wait;
use url::Url;

use super::objects::INSTALL_CONFIG_OVERRIDES;
use super::{INFRA_ENV_LABEL, SKIP_SPOKE_CLEANUP};
use crate::cluster::{ClusterRequest, ClusterView, Stage};
use crate::host::{Assignment, DAY2_HOST, Discovery, Host, PENDING_USER_ACTION, addresses};
use crate::states;

fn filled(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn refusal(conditions: &[Condition]) -> Option<String> {
    let synced = foreign::condition(conditions, "SpecSynced");
    synced.filter(|synced| synced.status == "False").map(|synced| redact(&synced.message))
}

fn made_from(object: &impl Meta) -> Option<Fingerprints> {
    Fingerprints::from_annotation(object.annotation(keys::MADE_FROM)?)
}

pub fn cluster(deployment: &ClusterDeployment, install: &AgentClusterInstall, release_image: String) -> ClusterView {
    let blank = Default::default();
    let status = install.status.as_ref().unwrap_or(&blank);
    let state = status.debug_info.state.as_str();
    let is_complete = deployment.spec.installed || foreign::is_true(&status.conditions, "Completed");
    let stage = if is_complete { Stage::Installed } else { states::stage(state) };
    let metadata = deployment.spec.cluster_metadata.as_ref().or(install.spec.cluster_metadata.as_ref());
    let preparation = foreign::condition(&status.conditions, "LastInstallationPreparationFailed");
    ClusterView {
        title: format!("AgentClusterInstall {}", install.name()),
        incarnation: install.uid().to_owned(),
        stored: request(deployment, install, release_image),
        is_outdated: false,
        has_fixed_addresses: false,
        has_unsaved_credentials: false,
        held: install.spec.hold_installation,
        marked_installed: deployment.spec.installed,
        stage,
        percent: status.progress.total_percentage.clamp(0, 100),
        info: redact(&status.debug_info.state_info),
        ready: state == "ready",
        accepts_hosts: states::accepts_hosts(state),
        refusal: refusal(&status.conditions),
        preparation_failure: preparation.filter(|failed| failed.is_true()).map(|failed| redact(&failed.message)),
        failing_validations: states::failing(&status.validations_info),
        cluster_id: metadata.and_then(|metadata| filled(&metadata.cluster_id)),
        installer_id: metadata.and_then(|metadata| filled(&metadata.infra_id)),
        // An import is never told to start.
        is_import: deployment.spec.installed && install.spec.hold_installation,
        kubeconfig_secret: metadata.and_then(|metadata| filled(&metadata.admin_kubeconfig_secret_ref.name)),
        password_secret: metadata.and_then(|metadata| filled(&metadata.admin_password_secret_ref.as_ref()?.name)),
    }
}

fn request(deployment: &ClusterDeployment, install: &AgentClusterInstall, release_image: String) -> ClusterRequest {
    fn parsed<'a, T: FromStr>(texts: impl IntoIterator<Item = &'a String>) -> Vec<T> {
        texts.into_iter().filter_map(|text| text.parse().ok()).collect()
    }
    let (spec, networking) = (&install.spec, &install.spec.networking);
    let pods = networking.cluster_network.iter().filter_map(|pods| Some((pods.cidr.parse().ok()?, pods.host_prefix)));
    let networks = Networks {
        network_type: networking.network_type.clone(),
        pods: pods.collect(),
        services: parsed(&networking.service_network),
        machines: parsed(networking.machine_network.iter().map(|network| &network.cidr)),
        api_vips: parsed(&spec.api_vips),
        ingress_vips: parsed(&spec.ingress_vips),
    };
    ClusterRequest {
        settings: ClusterSettings {
            name: deployment.spec.cluster_name.clone(),
            base_domain: deployment.spec.base_domain.clone(),
            control_plane_nodes: spec.provision_requirements.control_plane_agents,
            has_arbiter: spec.provision_requirements.arbiter_agents > Some(0),
            workers: spec.provision_requirements.worker_agents,
            networks,
            ssh_keys: filled(&spec.ssh_public_key),
            proxy: spec.proxy.clone(),
            disk_encryption: spec.disk_encryption.clone(),
            masters_schedulable: spec.masters_schedulable,
            external_platform: spec.external.as_ref().map(|external| ExternalPlatform {
                name: external.platform_name.clone(),
                cloud_controller_manager: filled(&external.cloud_controller_manager),
            }),
            install_config: install.annotation(INSTALL_CONFIG_OVERRIDES).map(str::to_owned),
        },
        release_image,
        pull_secret: deployment.spec.pull_secret_ref.clone().unwrap_or_default().name,
        manifests: spec.manifests_config_map_refs.iter().map(|map| map.name.clone()).collect(),
    }
}

pub fn discovery(infra_env: &InfraEnv, hosts: Vec<Host>) -> Discovery {
    let (name, blank) = (infra_env.name(), Default::default());
    let status = infra_env.status.as_ref().unwrap_or(&blank);
    let ignition_url = filled(&status.boot_artifacts.discovery_ignition_url);
    let ignition_url = ignition_url.or_else(|| ignition_url_from_events(&status.debug_info.events_url));
    let obstacle = match foreign::condition(&status.conditions, "ImageCreated") {
        Some(created) if !created.is_true() => {
            // An internal error is worded otherwise, and the installer tries again after one.
            let is_refused = created.message.starts_with("Failed to create image: ");
            let reason = if is_refused { Reason::InfraEnvRefused } else { Reason::WaitingForInfraEnvToBeReady };
            Some(Wait::new(reason, format!("InfraEnv {name}: {}", redact(&created.message))))
        }
        Some(_) if ignition_url.is_some() => None,
        _ => Some(Wait::new(
            Reason::WaitingForInfraEnvToBeReady,
            format!(
                "the installer has not answered InfraEnv {name}. If this lasts, read assisted-service's log: \
                 without its image service it reports no errors in status"
            ),
        )),
    };
    let selector = infra_env.spec.nm_state_config_label_selector.as_ref();
    Discovery {
        namespace: infra_env.namespace().to_owned(),
        name: name.to_owned(),
        made_from: made_from(infra_env),
        is_deleting: infra_env.is_deleting(),
        obstacle,
        ignition_url: ignition_url.unwrap_or_default(),
        iso_url: status.iso_download_url.clone(),
        iso_url_expires: false,
        address_set: selector.and_then(|it| it.match_labels.as_ref()?.get(keys::ADDRESS_SET).cloned()),
        hosts,
    }
}

/// Without an image service the status has only the events URL. Its token serves for the Ignition too.
fn ignition_url_from_events(events: &str) -> Option<String> {
    let events = Url::parse(events).ok()?;
    let parameter = |name: &str| events.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
    let mut url = events.clone();
    url.path_segments_mut().ok()?.pop().extend(["infra-envs", &parameter("infra_env_id")?, "downloads", "files"]);
    let token = parameter("api_key").map(|token| ("api_key", token));
    url.query_pairs_mut().clear().extend_pairs(token).append_pair("file_name", "discovery.ign");
    Some(url.into())
}

pub fn host(agent: &Agent) -> Host {
    let (spec, blank) = (&agent.spec, Default::default());
    let status = agent.status.as_ref().unwrap_or(&blank);
    let state = states::host_state(&status.debug_info.state);
    let assignment = spec.approved.then(|| Assignment {
        role: NodeRole::of_installer(&spec.role),
        name: filled(&spec.hostname),
        disk: filled(&spec.installation_disk_id),
        kept_disks: Vec::new(),
        installer_arguments: serde_json::from_str(&spec.installer_args).unwrap_or_default(),
        ignition: filled(&spec.ignition_config_overrides),
        node_labels: spec.node_labels.clone(),
        pool: filled(&spec.machine_config_pool),
        made_from: made_from(agent),
    });
    Host {
        id: agent.name().to_owned(),
        discovery: agent.label(INFRA_ENV_LABEL).unwrap_or_default().to_owned(),
        registered: agent.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
        is_deleting: agent.is_deleting(),
        bound: spec.cluster_deployment_name.is_some(),
        releases_pool: !spec.machine_config_pool.is_empty(),
        takes_node_along: spec.approved && agent.annotation(SKIP_SPOKE_CLEANUP).is_none(),
        macs: status.inventory.interfaces.iter().filter_map(|card| filled(&card.mac_address.to_lowercase())).collect(),
        addresses: addresses(
            status
                .inventory
                .interfaces
                .iter()
                .flat_map(|card| card.ip_v4_addresses.iter().chain(&card.ip_v6_addresses)),
        ),
        is_day2: status.kind == DAY2_HOST,
        awaits_start: false,
        awaits_user: status.debug_info.state == PENDING_USER_ACTION,
        own_name: status.inventory.hostname.clone(),
        given_name: filled(&spec.hostname),
        disks: status.inventory.disks.clone(),
        state,
        stage: redact(&status.progress.current_stage),
        info: redact(&status.debug_info.state_info),
        assignment,
        refusal: refusal(&status.conditions),
        failing_validations: states::failing(&status.validations_info),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ignition_url_follows_from_the_events_url_with_or_without_a_token() {
        let base = "https://a.example/prefix/api/assisted-install/v2";
        assert_eq!(
            ignition_url_from_events(&format!("{base}/events?api_key=k&infra_env_id=1")).unwrap(),
            format!("{base}/infra-envs/1/downloads/files?api_key=k&file_name=discovery.ign")
        );
        assert_eq!(
            ignition_url_from_events(&format!("{base}/events?infra_env_id=1")).unwrap(),
            format!("{base}/infra-envs/1/downloads/files?file_name=discovery.ign")
        );
        assert_eq!(ignition_url_from_events(""), None);
    }
}
