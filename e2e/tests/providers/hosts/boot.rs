//! InfraEnvs, bootstrap Secrets, and the two ways to boot.

use anyhow::{Context, Result};
use openshift_agent_lab::{
    Infrastructure::{self, DiskImage, LiveIso},
    Json,
    Metal3Version::{self, V1beta1, V1beta2},
    Site, is_over_rest,
    kinds::{CONFIG, CONFIG_TEMPLATE, CONTROL_PLANE},
    sim::hosts::{Ignition, Medium},
};
use serde_json::{Value, json};

use crate::support::{hosts::*, *};

const PLACEHOLDER: &str = "https://example.invalid/placeholder.iso";

#[tokio::test]
async fn each_machine_gets_an_infra_env_with_every_discovery_setting() -> Result<()> {
    let site = Site::new("infra-env").await?;
    let own_secret = add_pull_secret(&site, "discovery", "second-password").await?;
    let settings = json!({
        "proxy": {"httpProxy": "http://proxy.example:3128", "httpsProxy": "http://proxy.example:3129", "noProxy": ".example"},
        "additionalNTPSources": ["ntp.example", "192.0.2.1"],
        "sshAuthorizedKey": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB other",
    });
    let more = json!({
        "nmStateConfigLabelSelector": {"matchLabels": {"site": "north"}},
        "additionalTrustBundle": site.lab.service_ca,
        "pullSecretRef": {"name": "discovery"},
        "kernelArguments": [{"operation": "append", "value": "quiet"}],
    });
    let extra = annotation(DISCOVERY_IGNITION, ignition(&[("/etc/site", "north")]));
    let manifests = cluster(3, 1).config(settings.clone()).config(more).patch(CONTROL_PLANE, extra.clone());
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&manifests.patch(CONFIG_TEMPLATE, json!({"spec": {"template": extra}}))).await?;

    let machines = site.wait_for_count("Machine", 4, |it| it.has("spec.bootstrap.dataSecretName")).await?;
    assert_eq!(site.list("InfraEnv").await?.len(), 4);
    for machine in machines {
        let infra_env = site.get("InfraEnv", machine.name()).await?;
        for (field, value) in settings.as_object().into_iter().flatten() {
            assert_eq!(&infra_env["spec"][field], value, "{field}");
        }
        assert_eq!(infra_env.text("spec.additionalTrustBundle").trim(), site.lab.service_ca.trim());
        assert_eq!(infra_env.text("spec.cpuArchitecture"), "x86_64");
        let selected = infra_env.entries("spec.nmStateConfigLabelSelector.matchLabels").map(|(key, _)| key.as_str());
        assert_eq!(Vec::from_iter(selected), ["openshift-agent.cluster.x-k8s.io/address-set"]);
        assert_eq!(infra_env.at("spec.clusterRef"), &json!({"name": "c", "namespace": site.namespace}));
        assert!(!infra_env.has("spec.kernelArguments"), "they are for the installed system");
        assert_eq!(infra_env.label("cluster.x-k8s.io/cluster-name"), Some("c"));
        let config = machine.text("spec.bootstrap.configRef.name");
        assert_eq!(infra_env.label("bootstrap.cluster.x-k8s.io/openshiftAssistedConfig"), Some(config));

        let secret = site.get("Secret", machine.text("spec.bootstrap.dataSecretName")).await?;
        let booted = Ignition::parse(&secret.secret("value").context("no bootstrap data")?)?;
        assert_eq!(booted.files["/etc/site"], "north");
        let parse = serde_json::from_str::<Value>;
        assert_eq!(parse(&booted.files["/root/.docker/config.json"])?, parse(&own_secret)?);
    }
    site.finish().await
}

#[tokio::test]
async fn the_boot_secret_and_the_status_follow_the_bootstrap_contract() -> Result<()> {
    let site = Site::new("contract").await?;
    site.keep_field_managers();
    let old_style = |config: &Value| -> Vec<_> {
        let conditions = config.items("status.v1beta1Conditions").iter();
        let mut lines: Vec<_> =
            conditions.map(|it| ["type", "status", "reason"].map(|key| it.text(key)).join(" ")).collect();
        lines.sort();
        lines
    };
    site.apply_cluster(&cluster(3, 1).patch("Metal3Cluster", Value::Null)).await?;
    let waiting =
        config_where(&site, "that waits", |it| it.reason("Ready") == "WaitingForClusterInfrastructure").await?;
    assert_eq!(
        old_style(&waiting),
        ["DataSecretAvailable False WaitingForClusterInfrastructure", "Ready False WaitingForClusterInfrastructure"]
    );
    assert!(!waiting.has("status.dataSecretName") && !waiting.flag("status.initialization.dataSecretCreated"));

    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster(3, 1)).await?;
    for config in site.wait_for_count(CONFIG, 4, |it| it.flag("status.initialization.dataSecretCreated")).await? {
        assert_eq!(config.text("status.dataSecretName"), config.name());
        assert_eq!(old_style(&config), ["DataSecretAvailable True ", "Ready True "]);
        assert!(config.is("Ready") && config.is("DataSecretAvailable"));
        let secret = site.get("Secret", config.name()).await?;
        assert_eq!(secret.text("type"), "cluster.x-k8s.io/secret");
        assert_eq!(secret.label("cluster.x-k8s.io/cluster-name"), Some("c"));
        assert_eq!(secret.secret("format").as_deref(), Some("ignition"));
        assert!(Ignition::parse(&secret.secret("value").context("no bootstrap data")?)?.agent_token().is_some());
        let [owner] = secret.items("metadata.ownerReferences") else { panic!("owners of {}", secret.name()) };
        assert_eq!((owner.kind(), owner.text("uid"), owner.flag("controller")), (CONFIG, config.uid(), true));
    }
    site.finish().await
}

#[tokio::test]
async fn arm_hosts_get_arm_bootstrap_data_without_a_pull_secret_of_their_own() -> Result<()> {
    let site = Site::new("arm").await?;
    site.hardware("c-cp-0", |host| host.architecture = "aarch64".into());
    install(&site, &cluster(1, 0).config(json!({"cpuArchitecture": "aarch64", "pullSecretRef": null})), 1).await?;
    let infra_env = &site.list("InfraEnv").await?[0];
    assert!(["aarch64", "arm64"].contains(&infra_env.text("spec.cpuArchitecture")));
    let secret = site.get("Secret", site.list("Machine").await?[0].text("spec.bootstrap.dataSecretName")).await?;
    let booted = Ignition::parse(&secret.secret("value").context("no bootstrap data")?)?;
    let content: Value = serde_json::from_str(&booted.files["/root/.docker/config.json"])?;
    assert_eq!(content, serde_json::from_str::<Value>(&site.pull_secret("first-password"))?);
    site.finish().await
}

#[tokio::test]
async fn hosts_with_an_os_image_version_are_bound_after_they_boot() -> Result<()> {
    let site = Site::new("late-binding").await?;
    // The installer binds no host under such a name.
    site.hardware("c-cp-0", |host| host.hostname = "Node01".into());
    site.hardware("c-worker-0", |host| host.hostname = "srv_1".into());
    install(&site, &cluster(1, 1).config(json!({"osImageVersion": "4.20"})), 2).await?;
    for infra_env in site.list("InfraEnv").await? {
        assert_eq!((infra_env.text("spec.osImageVersion"), infra_env.has("spec.clusterRef")), ("4.20", false));
    }
    for host in ["c-cp-0", "c-worker-0"] {
        assert_eq!(approved_agent(&site, host).await?.text("spec.clusterDeploymentName.name"), "c");
    }
    assert_eq!(node_names(&site).await?, ["c-worker-0", "node01"]);
    site.finish().await
}

/// A single node, and a worker that joins it afterwards.
async fn boots(infrastructure: Infrastructure, metal3: Metal3Version, cluster_patch: Value) -> Result<()> {
    let site = Site::with_options("boot", on_metal3(metal3)).await?;
    site.keep_field_managers();
    let hosts = ["c-cp-0", "c-worker-0"];
    hosts.iter().for_each(|name| hold_host(&site, name, true));
    site.apply_cluster(&cluster(1, 1).on(infrastructure).patch("Metal3Cluster", cluster_patch)).await?;
    let mut iso_urls = Vec::new();
    for name in hosts {
        // The InfraEnv of a live ISO goes once its host has joined.
        approved_agent(&site, name).await?;
        let consumer =
            site.get("Metal3Machine", site.get("BareMetalHost", name).await?.text("spec.consumerRef.name")).await?;
        let infra_env = consumer.owner("Machine").context("no Machine")?;
        iso_urls.push(site.get("InfraEnv", infra_env).await?.text("status.isoDownloadURL").to_owned());
        hold_host(&site, name, false);
    }
    site.wait_installed("c", 2).await?;
    for (name, iso_url) in hosts.into_iter().zip(&iso_urls) {
        let host = site.get("BareMetalHost", name).await?;
        let consumer = site.get("Metal3Machine", host.text("spec.consumerRef.name")).await?;
        let machine = site.get("Machine", consumer.owner("Machine").context("no Machine")?).await?;
        match (infrastructure, site.host(name).boots.as_slice()) {
            (LiveIso, [Medium::LiveIso(url)]) => {
                assert_eq!(url, iso_url);
                assert_eq!(consumer.at("spec.image")[metal3.format_key()], "live-iso");
            }
            (DiskImage, [Medium::UserData(_)]) => {
                assert_eq!(consumer.text("spec.image.url"), "https://example.invalid/coreos.qcow2");
            }
            (_, boots) => panic!("{name} booted {boots:?}"),
        }
        let node = node(&site, name).await?;
        assert_eq!(node.label("metal3.io/uuid"), Some(host.uid()));
        assert_eq!(node.text("spec.providerID"), format!("metal3://{}/{name}/{}", site.namespace, consumer.name()));
        assert_eq!(machine.text("status.nodeRef.name"), name);
    }
    for template in site.list("Metal3MachineTemplate").await?.iter().filter(|_| infrastructure == LiveIso) {
        assert_eq!(template.text("spec.template.spec.image.url"), PLACEHOLDER);
    }
    for host in site.list("BareMetalHost").await? {
        assert!(host.has("metadata.managedFields"), "{host}");
        let ours = host.items("metadata.managedFields").iter().filter(|it| it["manager"] == "openshift-agent");
        let fields = Vec::from_iter(ours.flat_map(|it| it.entries("fieldsV1.f:spec")).map(|(field, _)| field.as_str()));
        assert!(fields.iter().all(|field| ["f:consumerRef", "f:automatedCleaningMode"].contains(field)), "{fields:?}");
    }
    site.finish().await
}

#[tokio::test]
async fn a_disk_image_boots_on_metal3_v1beta1() -> Result<()> {
    boots(DiskImage, V1beta1, json!({})).await
}

#[tokio::test]
async fn a_disk_image_boots_on_metal3_v1beta2() -> Result<()> {
    boots(DiskImage, V1beta2, json!({})).await
}

#[tokio::test]
async fn a_live_iso_boots_on_metal3_v1beta1() -> Result<()> {
    boots(LiveIso, V1beta1, json!({})).await
}

#[tokio::test]
async fn a_live_iso_boots_on_metal3_v1beta2() -> Result<()> {
    boots(LiveIso, V1beta2, json!({})).await
}

#[tokio::test]
async fn nodes_are_linked_although_metal3_v1beta1_expects_a_cloud_provider() -> Result<()> {
    boots(LiveIso, V1beta1, json!({"spec": {"noCloudProvider": null}})).await
}

#[tokio::test]
async fn a_live_iso_waits_for_the_image_service_and_never_boots_the_placeholder() -> Result<()> {
    let site = Site::new("no-iso").await?;
    site.knobs(|knobs| knobs.image_service = false);
    site.apply_cluster(&cluster(1, 0).on(LiveIso)).await?;
    let cause = if is_over_rest() { "cannot get the ISO's URL" } else { "has no ISO URL" };
    let config = config_saying(&site, "DataSecretAvailable", cause).await?;
    assert_eq!(config.reason("Ready"), "WaitingForLiveISOURL");
    assert!(config.message("Ready").contains("image service") && !config.has("status.dataSecretName"));

    site.knobs(|knobs| knobs.image_service = true);
    site.wait_installed("c", 1).await?;
    assert!(matches!(site.host("c-cp-0").boots.as_slice(), [Medium::LiveIso(url)] if url != PLACEHOLDER));
    site.finish().await
}

#[tokio::test]
async fn a_disk_image_needs_no_image_service() -> Result<()> {
    let site = Site::new("no-images").await?;
    site.knobs(|knobs| knobs.image_service = false);
    install(&site, &cluster(1, 0), 1).await?;
    site.finish().await
}
