//! Sites with no route to a public registry.

use openshift_agent_lab::{Options, sim::hosts::Ignition};

use crate::contracts::gitops::sample;
use crate::support::*;

const MIRROR: &str = "mirror.lab.example:5000";
const DIGEST_MIRRORS: &str = "/apis/config.openshift.io/v1/imagedigestmirrorsets/additional-registry";

/// A sample's objects, with the lab's registry as their mirror.
pub async fn lab_sample(site: &Site, name: &str) -> Result<Vec<Value>> {
    site.apply(pull_secret("pull-secret", &site.pull_secret("mirror-password"))).await?;
    let text = json!(sample(site, name).await?).to_string();
    Ok(serde_json::from_str(&text.replace("mirror.example.com:5000", MIRROR))?)
}

fn cluster_mirrors(site: &Site, cluster: &str) -> String {
    site.workload(cluster, |it| it.objects.get(DIGEST_MIRRORS).map(Value::to_string)).flatten().unwrap_or_default()
}

fn discovery_mirrors(infra_env: &Value) -> Result<String> {
    let mut files = Ignition::parse(infra_env.text("spec.ignitionConfigOverride"))?.files;
    files.remove("/etc/containers/registries.conf.d/90-openshift-agent.conf").context("discovery has no mirrors")
}

/// It is removed again once its host has joined, so the host is held until it has been read.
async fn wait_infra_env(site: &Site, prefix: &str) -> Result<Value> {
    let find = || async { Ok(site.list("InfraEnv").await?.into_iter().find(|it| it.name().starts_with(prefix))) };
    let infra_env = openshift_agent_lab::process::poll("an InfraEnv", find).await?;
    site.proceed("edge");
    Ok(infra_env)
}

#[track_caller]
fn assert_only_the_mirror_was_asked(site: &Site) {
    let requests = site.lab.registry.requests(&site.namespace);
    assert!(!requests.is_empty() && requests.iter().all(|it| it.host == MIRROR), "{requests:?}");
}

#[tokio::test]
async fn a_site_installs_takes_a_new_mirror_upgrades_and_gains_a_worker() -> Result<()> {
    let (site, other) = (Site::new("offline").await?, Site::unstarted("neighbour", Options::default()).await?);
    site.cluster_knobs("edge", |knobs| knobs.hold_registration = true);
    site.cluster_knobs("edge", |knobs| knobs.only_registry = Some(format!("{MIRROR}/moved")));
    for mut object in lab_sample(&site, "disconnected").await? {
        match object.kind() {
            "ConfigMap" => object["data"]["ca-bundle.crt"] = json!(site.lab.ca.pem),
            "MachineDeployment" => object["spec"]["replicas"] = json!(0),
            "NMStateConfig" if object.name() == "edge-0" => drop(other.apply(object.clone()).await?),
            _ => {}
        }
        site.apply(object).await?;
    }
    let infra_env = wait_infra_env(&site, "edge").await?;
    site.wait_ready("edge", 1).await?;
    assert_mentions(&discovery_mirrors(&infra_env)?, &[OCP, &format!("{MIRROR}/openshift/release-images")]);
    assert_eq!(infra_env.text("spec.additionalTrustBundle").trim(), site.lab.ca.pem.trim());
    if is_over_rest() {
        // The installer is sent this namespace's two, and not the neighbour's.
        let sent = infra_env.items("spec.staticNetworkConfig").iter();
        let sent: Vec<_> = sent.map(|it| it.items("mac_interface_map")[0].text("mac_address")).collect();
        assert_eq!(sent, ["52:54:00:00:01:00", "52:54:00:00:01:01"]);
    } else {
        // The installer applies the selector to every namespace.
        let labels = infra_env.at("spec.nmStateConfigLabelSelector.matchLabels");
        let mut selected = site.api.list("NMStateConfig", "").await?;
        selected
            .retain(|it| labels.as_object().into_iter().flatten().all(|(key, value)| it.label(key) == value.as_str()));
        let originals = [site.get("NMStateConfig", "edge-0").await?, site.get("NMStateConfig", "edge-1").await?];
        assert_eq!(Vec::from_iter(selected.iter().map(|it| &it["spec"])), originals.each_ref().map(|it| &it["spec"]));
        assert!(selected.iter().all(|it| it.namespace() == site.namespace && it["metadata"]["labels"] == *labels));
    }
    for object in [&infra_env, &site.get(INSTALL, "edge").await?] {
        assert_eq!(object.text("spec.proxy.noProxy"), ".example.com,192.0.2.0/24");
    }
    assert_mentions(
        &cluster_mirrors(&site, "edge"),
        &[&format!("{MIRROR}/openshift/release-images"), "AllowContactingSource"],
    );
    let rule = json!({"source": OCP, "mirrors": ["theirs.example"], "mirrorSourcePolicy": "NeverContactSource"});
    let theirs =
        json!({"apiVersion": "config.openshift.io/v1", "kind": "ImageTagMirrorSet", "metadata": {"name": "theirs"}});
    site.workload("edge", |it| it.create(merged(theirs, &spec(json!({"imageTagMirrors": [rule]})))));

    site.edit("edge", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_condition("edge", "UpgradeCompleted", "False", &["Unable to download"]).await?;
    let conf = site.get("ConfigMap", "mirrors").await?["data"]["registries.conf"]
        .as_str()
        .map(|it| it.replace("5000/openshift", "5000/moved"));
    site.patch("ConfigMap", "mirrors", json!({"data": {"registries.conf": conf}})).await?;
    site.wait_for(CONTROL_PLANE, "edge", |it| {
        it.text("status.distributionVersion") == "4.20.1" && it.is("SpecApplied")
    })
    .await?;
    assert!(!cluster_mirrors(&site, "edge").contains("5000/openshift"));
    assert_eq!(cluster_mirrors(&site, "edge").matches("NeverContactSource").count(), 1);
    site.cluster_knobs("edge", |knobs| knobs.hold_registration = true);
    site.scale_workers("edge", 1).await?;
    let later = wait_infra_env(&site, "edge-workers").await?;
    site.wait_ready("edge", 2).await?;
    assert_mentions(&discovery_mirrors(&later)?, &["5000/moved"]);
    assert_only_the_mirror_was_asked(&site);
    site.finish().await
}

#[tokio::test]
async fn the_management_clusters_mirror_sets_are_fixed_at_the_install_unless_a_cluster_says_otherwise() -> Result<()> {
    let site = Site::unstarted("hub-mirrors", Options { apart: "mirror sets", ..Options::default() }).await?;
    hub_mirrors::create(&site, "first").await?;
    site.start_providers().await?;

    let opt_out = annotation("openshift-agent.cluster.x-k8s.io/hub-mirrors", "false");
    site.apply_cluster(&single()).await?;
    site.apply_cluster(&ClusterManifests::new("apart", 1, 0).patch(CONTROL_PLANE, opt_out)).await?;
    for cluster in ["c", "apart"] {
        site.wait_ready(cluster, 1).await?;
    }
    assert_only_the_mirror_was_asked(&site);
    let infra_env =
        site.list("InfraEnv").await?.into_iter().find(|it| it.name().starts_with("c-")).context("no InfraEnv")?;
    assert_mentions(&discovery_mirrors(&infra_env)?, &["5000/first"]);
    assert_eq!(infra_env.text("spec.additionalTrustBundle").trim(), site.lab.ca.pem.trim());
    assert_mentions(&cluster_mirrors(&site, "c"), &["5000/first"]);

    hub_mirrors::edit(&site, "second").await?;
    site.apply_cluster(&ClusterManifests::new("later", 1, 0)).await?;
    site.wait_ready("later", 1).await?;
    assert_mentions(&cluster_mirrors(&site, "later"), &["5000/second"]);
    assert!(site.after_a_pass("c").await?.is("SpecApplied") && cluster_mirrors(&site, "c").contains("5000/first"));

    site.patch(CONTROL_PLANE, "c", annotation("openshift-agent.cluster.x-k8s.io/hub-mirrors", "true")).await?;
    site.wait_until("the edit to arrive", |_| cluster_mirrors(&site, "c").contains("5000/second")).await?;
    assert!(site.after_a_pass("apart").await?.is("SpecApplied") && cluster_mirrors(&site, "apart").is_empty());
    site.finish().await
}

#[tokio::test]
async fn a_block_that_the_install_cannot_keep_is_refused_and_one_that_a_running_cluster_can_keep_is_kept() -> Result<()>
{
    let site = Site::new("blocked").await?;
    let conf = |is_blocked: bool| {
        let entry = format!("location = '{OCP}', blocked = {is_blocked}, mirror = [{{location = '{MIRROR}/a'}}]");
        config_map("mirrors", json!({"registries.conf": format!("registry = [{{{entry}}}]")}))
    };
    site.apply(conf(true)).await?;
    site.apply_cluster(&single().patch(CONTROL_PLANE, config(json!({"imageRegistryRef": {"name": "mirrors"}}))))
        .await?;
    site.wait_condition("c", "Installed", "False", &["InvalidSpec", OCP, "would fall back to it"]).await?;
    assert_eq!(site.boots(), 0);

    site.apply(conf(false)).await?;
    site.wait_ready("c", 1).await?;
    site.apply(conf(true)).await?;
    site.wait_until("the block", |_| cluster_mirrors(&site, "c").contains("NeverContactSource")).await?;
    site.wait_condition("c", "SpecApplied", "True", &[]).await?;
    site.finish().await
}
