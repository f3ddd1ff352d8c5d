//! Edits before the install starts. All of them take effect.

use crate::support::*;

/// Waits until the Machines are `count` new ones, and all have booted.
async fn wait_remade(site: &Site, old: &std::collections::BTreeSet<String>, count: usize) -> Result<()> {
    site.wait_for_count("Machine", 0, |it| old.contains(it.uid())).await?;
    site.wait_for_count("Machine", count, |it| it.has("spec.bootstrap.dataSecretName")).await.map(drop)
}

#[tokio::test]
async fn an_edit_that_the_installer_can_take_replaces_no_machine() -> Result<()> {
    let site = discovering("in-place", &ClusterManifests::new("c", 3, 0), 3).await?;
    let before = (site.uids("Machine").await?, site.uids(INSTALL).await?);
    let edit = json!({
        "apiVIPs": ["192.168.222.42"],
        "mastersSchedulable": true,
        "proxy": {"httpProxy": "http://proxy.lab.example:3128"},
    });
    site.edit("c", config(edit)).await?;
    let services = json!({"clusterNetwork": {"services": {"cidrBlocks": ["172.31.0.0/16"]}}});
    site.patch("Cluster", "c", spec(services)).await?;
    site.wait_for(INSTALL, "c", |it| it.texts("spec.networking.serviceNetwork") == ["172.31.0.0/16"]).await?;
    site.proceed("c");

    assert!(site.wait_ready("c", 3).await?.is("SpecApplied"));
    let install = site.get(INSTALL, "c").await?;
    assert_eq!(install.texts("spec.apiVIPs"), ["192.168.222.42"]);
    assert_eq!(install.text("spec.proxy.httpProxy"), "http://proxy.lab.example:3128");
    assert!(install.flag("spec.mastersSchedulable"));
    assert_eq!((site.uids("Machine").await?, site.uids(INSTALL).await?), before);
    site.assert_installed_once(3);
    site.finish().await
}

#[tokio::test]
async fn another_version_is_installed_on_new_machines() -> Result<()> {
    let site = discovering("reversion", &ClusterManifests::new("c", 3, 1), 4).await?;
    let old = site.uids("Machine").await?;
    site.edit("c", spec(json!({"distributionVersion": "4.19.5"}))).await?;
    wait_remade(&site, &old, 4).await?;
    site.proceed("c");

    let control_plane = site.wait_ready("c", 4).await?;
    assert_eq!((control_plane.text("status.version"), control_plane.number("status.install.attempt")), ("v1.32.6", 1));
    let history = site.workload("c", |it| it.cluster_version.items("status.history").to_vec()).unwrap_or_default();
    assert_eq!(history.iter().map(|entry| entry.text("version")).collect::<Vec<_>>(), ["4.19.5"]);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_single_node_can_still_become_three() -> Result<()> {
    let site = discovering("to-three", &single(), 1).await?;
    let old = site.uids("Machine").await?;
    site.apply_cluster(&ClusterManifests::new("c", 3, 0)).await?;
    wait_remade(&site, &old, 3).await?;
    site.proceed("c");
    site.wait_ready("c", 3).await?;
    assert_eq!((site.get(INSTALL, "c").await?.text("spec.platformType"), site.installs_begun("c")), ("BareMetal", 1));
    site.finish().await
}

#[tokio::test]
async fn three_nodes_with_a_worker_can_still_become_one() -> Result<()> {
    let site = discovering("to-one", &ClusterManifests::new("c", 3, 1), 4).await?;
    let old = site.uids("Machine").await?;
    site.apply_cluster(&ClusterManifests::new("c", 1, 1)).await?;
    wait_remade(&site, &old, 1).await?;
    site.proceed("c");
    site.wait_ready("c", 2).await?;
    site.finish().await
}

#[tokio::test]
async fn an_edited_or_exchanged_machine_template_gives_new_machines() -> Result<()> {
    let site = discovering("template", &single(), 1).await?;
    let (install, first) = (site.uids(INSTALL).await?, site.uids("Machine").await?);
    let image = |url: &str| spec(json!({"template": {"spec": {"image": {"url": url}}}}));
    let edited = site.patch("Metal3MachineTemplate", "c-control-plane", image("https://example.invalid/2")).await?;
    wait_remade(&site, &first, 1).await?;

    let second = site.uids("Machine").await?;
    let other = json!({"kind": edited.kind(), "metadata": {"name": "other"}, "spec": edited["spec"]});
    site.apply(merged(other, &image("https://example.invalid/3"))).await?;
    site.edit("c", spec(json!({"machineTemplate": {"infrastructureRef": {"name": "other"}}}))).await?;
    wait_remade(&site, &second, 1).await?;
    site.proceed("c");
    site.wait_ready("c", 1).await?;
    assert_eq!(site.list("Metal3Machine").await?[0].text("spec.image.url"), "https://example.invalid/3");
    assert_eq!(site.uids(INSTALL).await?, install);
    site.finish().await
}

#[tokio::test]
async fn a_new_pull_secret_is_the_one_installed() -> Result<()> {
    let site = discovering("early-secret", &single(), 1).await?;
    let (old, rotated) = (site.uids("Machine").await?, site.pull_secret("second-password"));
    site.apply(pull_secret("c-pull-secret", &rotated)).await?;
    // The booted host has the old one in its bootstrap data.
    wait_remade(&site, &old, 1).await?;
    site.proceed("c");
    assert!(site.wait_ready("c", 1).await?.is("SpecApplied"));
    let used = site.simulators(|state| state.installer.clusters["c"].pull_secret.clone());
    assert_mentions(&used, &[&base64(format!("{}:second-password", site.namespace))]);
    site.finish().await
}

#[tokio::test]
async fn the_installer_waits_for_as_many_workers_as_are_asked_for() -> Result<()> {
    let site = discovering("worker-count", &ClusterManifests::new("c", 3, 1).spare_workers(2), 4).await?;
    for workers in [3, 2] {
        site.scale_workers("c", workers).await?;
        // The REST API is not told how many to expect.
        if !is_over_rest() {
            site.wait_for(INSTALL, "c", |it| it.number("spec.provisionRequirements.workerAgents") == workers).await?;
        }
        site.wait_for_count("Machine", 3 + workers, |_| true).await?;
    }
    site.proceed("c");
    site.wait_ready("c", 5).await?;
    assert_eq!(site.wait_for_count("Agent", 5, |_| true).await?.len(), site.nodes("c").await?.len());
    assert!(site.list("Agent").await?.iter().all(|it| it.text("status.debugInfo.state") == "installed"));
    site.finish().await
}

#[tokio::test]
async fn a_referenced_config_map_is_awaited_and_its_edits_take_effect() -> Result<()> {
    let site = Site::new("config-map").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    let references = json!({"manifestsConfigMapRefs": [{"name": "extra"}], "imageRegistryRef": {"name": "mirrors"}});
    site.apply_cluster(&single().patch(CONTROL_PLANE, config(references))).await?;
    site.wait_condition("c", "Ready", "False", &["ConfigMap extra", "ConfigMap mirrors"]).await?;

    site.apply(config_map("extra", json!({"a.json": "{}"}))).await?;
    for path in ["first", "second"] {
        let mirror = format!("mirror.lab.example:5000/{path}");
        let conf = format!("[[registry]]\nlocation = '{OCP}'\n[[registry.mirror]]\nlocation = '{mirror}'\n");
        site.apply(config_map("mirrors", json!({"registries.conf": conf}))).await?;
        for made in ["c-host-mirrors", "c-mirror-manifests"] {
            site.wait_for("ConfigMap", made, |map| map["data"].to_string().contains(&mirror)).await?;
        }
    }
    site.apply(config_map("extra", json!({"a.json": "{"}))).await?;
    site.wait_condition("c", "Ready", "False", &["a.json"]).await?;
    site.apply(config_map("extra", json!({"a.json": "{}"}))).await?;
    site.proceed("c");
    assert!(site.wait_ready("c", 1).await?.is("SpecApplied"));
    site.assert_installed_once(1);
    site.finish().await
}
