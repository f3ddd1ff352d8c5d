//! SiteConfig's ClusterInstance.

use openshift_agent_api::check::cluster;
use openshift_agent_api::common::LocalRef;
use openshift_agent_api::control_plane::{DiskEncryption, MachineNetwork};
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::keys;
use serde_json::{Value, json};

use super::{Document, architecture, capabilities, read_networks, role, set_architecture};
use crate::field::{Field, text_at};
use crate::site::host_list::values;
use crate::site::network::HostNetwork;
use crate::site::{Host, Role, Site};

pub fn read(instance: &mut Document, image_sets: &[Document]) -> Site {
    ["apiVersion", "kind", "metadata.name", "status"].into_iter().for_each(|field| instance.pass_over(field));
    let name = instance.require("spec.clusterName", values::label).unwrap_or_default();
    let namespace = instance.parse("metadata.namespace", values::label).unwrap_or_else(|| name.clone());
    let mut site = Site { name, namespace, ..Default::default() };
    site.origin.file.clone_from(&instance.file);
    site.labels = instance.labels("spec.extraLabels.ManagedCluster").unwrap_or_default();
    site.control_plane.hold_installation = instance.take("spec.holdInstallation").filter(|holds| *holds);
    site.host_config.additional_ntp_sources = instance.list("spec.additionalNTPSources");
    let config = site.config();
    config.base_domain = instance.parse("spec.baseDomain", values::domain).unwrap_or_default();
    config.pull_secret_ref = instance.take("spec.pullSecretRef");
    config.api_vips = instance.list("spec.apiVIPs");
    config.ingress_vips = instance.list("spec.ingressVIPs");
    config.ssh_authorized_key = instance.take("spec.sshPublicKey");
    config.proxy = instance.take("spec.proxy");
    config.manifests_config_map_refs = instance.list::<LocalRef>("spec.extraManifestsRefs");
    config.cpu_partitioning_mode = instance.take("spec.cpuPartitioningMode").filter(|mode| mode != "None");
    config.disk_encryption = disk_encryption(instance);
    instance.pass_over_if("spec.platformType", if config.api_vips.is_empty() { "None" } else { "BareMetal" });
    let services = instance.list::<MachineNetwork>("spec.serviceNetwork").into_iter().map(|it| it.cidr).collect();
    read_networks(instance, "spec", services, &mut site);
    read_release(instance, image_sets, &mut site);
    read_overrides(instance, &mut site);
    read_nodes(instance, &mut site);
    let type_ = match (site.count(&Role::ControlPlane), site.count(&Role::Arbiter)) {
        (1, _) => "SNO",
        (_, 0) => "HighlyAvailable",
        _ => "HighlyAvailableArbiter",
    };
    instance.pass_over_if("spec.clusterType", type_);
    site
}

/// The name of an image set does not say which release it holds, so that takes the image set itself.
fn read_release(instance: &mut Document, image_sets: &[Document], site: &mut Site) {
    const FIELD: &str = "spec.clusterImageSetNameRef";
    let set = image_sets.iter().find(|set| text_at(&set.value, "metadata.name") == text_at(&instance.value, FIELD));
    let Some(image) = set.map(|set| text_at(&set.value, "spec.releaseImage")) else { return };
    instance.pass_over(FIELD);
    let (repository, tag) = image.rsplit_once(':').unwrap_or_default();
    let without_architecture = tag.rsplit_once('-').filter(|(_, ending)| Architecture::parse(ending).is_some());
    let version = cluster::version(without_architecture.map_or(tag, |(version, _)| version)).ok();
    if version.is_none() || repository != "quay.io/openshift-release-dev/ocp-release" {
        site.control_plane.release_image = Some(image.to_owned());
    } else if tag.ends_with("-multi") {
        site.control_plane.release_architecture = Some(Architecture::Multi.to_string());
    }
    site.control_plane.distribution_version = version.map(|version| version.to_string()).unwrap_or_default();
}

fn disk_encryption(instance: &mut Document) -> Option<DiskEncryption> {
    let mode = instance.parse("spec.diskEncryption.type", |type_| match type_ {
        "none" => Ok(None),
        "tpmv2" => Ok(Some("tpmv2")),
        "tang" | "nbde" => Ok(Some("tang")),
        _ => Err(format!("{type_:?} is none of tpmv2, tang and none")),
    })??;
    let servers = (mode == "tang").then(|| json!(instance.list::<Value>("spec.diskEncryption.tang")).to_string());
    Some(DiskEncryption { enable_on: Some("all".to_owned()), mode: Some(mode.to_owned()), tang_servers: servers })
}

fn read_overrides(instance: &mut Document, site: &mut Site) {
    let object = |text: &str| {
        let parsed = serde_json::from_str(text).ok().filter(Value::is_object);
        parsed.ok_or_else(|| "is no JSON object".to_owned())
    };
    if let Some(overrides) = instance.parse("spec.installConfigOverrides", object) {
        // In the annotation they would be replaced.
        let mut overrides = Document::new("", overrides);
        site.config().capabilities = capabilities(&mut overrides);
        if overrides.mistakes.is_empty() {
            Field::from("capabilities").remove(&mut overrides.value);
        }
        if overrides.value != json!({}) {
            site.annotations.insert(keys::INSTALL_CONFIG_OVERRIDE.to_owned(), overrides.value.to_string());
        }
    }
    let discovery = instance.take("spec.ignitionConfigOverride");
    site.annotations.extend(discovery.map(|config| (keys::DISCOVERY_IGNITION.to_owned(), config)));
}

fn read_nodes(instance: &mut Document, site: &mut Site) {
    let mut usual = instance.parse("spec.cpuArchitecture", architecture);
    if let Some(multi) = usual.take_if(|it| *it == Architecture::Multi) {
        site.control_plane.release_architecture = Some(multi.to_string());
    }
    let nodes = instance.entries("spec.nodes");
    site.hosts = nodes.iter().map(|at| host(instance, at)).collect();
    for role in Vec::from_iter(site.roles().into_keys().cloned()) {
        let own = Vec::from_iter(nodes.iter().zip(&site.hosts).filter(|(_, host)| host.role == role).map(|(at, _)| at));
        // A template has these for all of its hosts, so they are carried over only if those agree.
        let shared = |instance: &Document, key: &str| {
            let mut all = own.iter().map(|at| Field::from(at.as_str()).child(key).of(&instance.value));
            let first = all.next();
            if all.all(|other| Some(other) == first) {
                Vec::from_iter(own.iter().map(|at| format!("{at}.{key}")))
            } else {
                Vec::new()
            }
        };
        let labels = shared(instance, "nodeLabels").iter().filter_map(|field| instance.labels(field)).last();
        let given =
            shared(instance, "cpuArchitecture").iter().filter_map(|field| instance.parse(field, architecture)).last();
        if let Some(labels) = labels {
            let registration = site.config_for(&role).node_registration.get_or_insert_default();
            registration.kubelet_extra_labels = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        }
        given.or(usual).inspect(|architecture| set_architecture(site, &role, *architecture));
    }
}

fn host(instance: &mut Document, at: &str) -> Host {
    let field = |key: &str| format!("{at}.{key}");
    instance.pass_over_if(&field("automatedCleaningMode"), "disabled");
    instance.pass_over_if(&field("ironicInspect"), "disabled");
    let own = [
        ("ignitionConfigOverride", keys::BARE_METAL_HOST_IGNITION),
        ("installerArgs", keys::BARE_METAL_HOST_INSTALLER_ARGS),
    ];
    let annotations = Value::from_iter(
        own.into_iter().filter_map(|(key, annotation)| Some((annotation, instance.take::<String>(&field(key))?))),
    );
    let boot_mode = instance.take::<String>(&field("bootMode"));
    Host {
        name: instance.require(&field("hostName"), values::hostname).unwrap_or_default(),
        role: instance.parse(&field("role"), role).unwrap_or_default(),
        bmc: instance.require(&field("bmcAddress"), values::bmc).unwrap_or_default(),
        macs: Vec::from_iter(instance.require(&field("bootMACAddress"), values::mac)),
        credentials_name: instance.take(&field("bmcCredentialsName.name")),
        disk: instance.take(&field("rootDeviceHints")),
        network: instance.take(&field("nodeNetwork")).map(HostNetwork::Nmstate),
        more: Some(json!({"metadata": {"annotations": annotations}, "spec": {"bootMode": boot_mode}})),
        ..Default::default()
    }
}
