//! An installer that is wrong, forbidden or failing.

use super::support::*;

#[tokio::test]
async fn a_wrong_or_forbidden_url_is_named_and_holds_up_no_deletion() -> Result<()> {
    let site = Site::new("wrong-url").await?;
    site.keep_field_managers();
    let url = site.installer_url();
    let with_login = installer(json!({"credentialsSecretRef": {"name": "login"}}));
    let refusal =
        site.apply_cluster(&over_rest(1, 0).patch(CONTROL_PLANE, with_login)).await.err().context("accepted")?;
    assert_mentions(&refusal.to_string(), &["never sent over plain HTTP"]);

    site.apply_cluster(&over_rest(1, 0).patch(CONTROL_PLANE, installer(json!({"url": format!("{url}/typo")})))).await?;
    site.wait_condition("c", "Ready", "False", &["/typo", "404", "Check spec.installer.url"]).await?;
    for provider in Provider::BOTH {
        site.provider(provider).restart_with(|it| it.flag(format!("--allowed-installer-urls={url}-other"))).await?;
    }
    site.patch(CONTROL_PLANE, "c", installer(json!({"url": url}))).await?;
    site.wait_condition("c", "Ready", "False", &[&url, "--allowed-installer-urls"]).await?;
    assert_eq!(records(&site, |it| it.requests.len()), 0);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn with_no_list_a_cluster_keeps_its_installer_and_no_other_is_called() -> Result<()> {
    let site = Site::new("no-list").await?;
    let url = site.installer_url();
    site.apply_cluster(&over_rest(1, 0).spare_workers(1)).await?;
    site.wait_ready("c", 1).await?;
    for provider in Provider::BOTH {
        site.provider(provider).restart_with(|launch| launch.env("ALLOWED_INSTALLER_URLS", "")).await?;
    }
    site.apply_cluster(&ClusterManifests::new("new", 1, 0).rest(true)).await?;
    site.wait_condition("new", "Ready", "False", &[&url, "ALLOWED_INSTALLER_URLS"]).await?;

    site.patch(CONTROL_PLANE, "c", installer(json!({"url": format!("{url}-other")}))).await?;
    site.scale_workers("c", 1).await?;
    site.wait_condition("c", "AcceptingHosts", "False", &["-other", "ALLOWED_INSTALLER_URLS"]).await?;
    site.patch(CONTROL_PLANE, "c", installer(json!({"url": url}))).await?;
    site.wait_ready("c", 2).await?;
    assert_eq!(records(&site, |it| it.clusters.len()), 1);
    site.finish().await
}

#[tokio::test]
async fn a_cluster_keeps_an_unlisted_installer_through_a_retry_and_its_deletion() -> Result<()> {
    let site = Site::new("unlisted-retry").await?;
    site.hardware("c-cp-0", |host| (host.fail_at, host.failing_boots) = (Some(WRITING), 1));
    site.apply_cluster(&over_rest(1, 0)).await?;
    site.wait_stage("c", "Failed").await?;
    for provider in Provider::BOTH {
        site.provider(provider).restart_with(|launch| launch.env("ALLOWED_INSTALLER_URLS", "")).await?;
    }
    site.edit("c", spec(json!({"installRetries": 1}))).await?;
    site.wait_ready("c", 1).await?;
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_refused_manifest_a_failing_preparation_and_an_outage_are_each_named_and_outlasted() -> Result<()> {
    let site = Site::new("refused").await?;
    site.cluster_knobs("c", |knobs| (knobs.fail_preparation, knobs.hold_at) = (true, Some(WRITING)));
    // Its syntax is sound, so it is the installer that refuses it.
    site.apply(config_map("extra", json!({"a.yaml.patch": "- a"}))).await?;
    let manifests = config(json!({"manifestsConfigMapRefs": [{"name": "extra"}]}));
    site.apply_cluster(&over_rest(1, 0).patch(CONTROL_PLANE, manifests)).await?;
    site.wait_condition("c", "Ready", "False", &["manifest a.yaml.patch", "400", "invalid content"]).await?;
    assert_eq!(site.boots(), 0);

    site.apply(config_map("extra", json!({"a.json": "{}"}))).await?;
    site.wait_condition("c", "Installed", "False", &["PreparationFailed", "failed generating install config"]).await?;
    site.cluster_knobs("c", |knobs| knobs.fail_preparation = false);
    site.wait_condition("c", "Installed", "False", &["%", WRITING]).await?;

    site.knobs(|knobs| knobs.installer_down = true);
    site.wait_condition("c", "Installed", "False", &["WaitingForAssistedInstaller", "cannot read the cluster"]).await?;
    site.knobs(|knobs| knobs.installer_down = false);
    site.proceed("c");
    site.wait_ready("c", 1).await?;
    site.assert_installed_once(1);

    // A deletion waits for a dead installer until the user gives up on it.
    site.knobs(|knobs| knobs.installer_down = true);
    site.delete("Cluster", "c").await?;
    site.wait_condition("c", "Reconciled", "False", &["cannot list the clusters"]).await?;
    for saved in site.list("Secret").await?.iter().filter(|it| it["data"].get("format-1.json").is_some()) {
        site.api.delete(saved).await?;
    }
    site.wait_for_count("Cluster", 0, |_| true).await?;
    site.finish().await
}
