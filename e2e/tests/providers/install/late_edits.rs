//! Edits after the install has started.

use crate::support::*;

#[tokio::test]
async fn an_edit_that_comes_too_late_is_named_until_it_is_undone() -> Result<()> {
    let site = installing("too-late", &single()).await?;
    let proxy = json!({"httpProxy": "http://proxy.lab.example:3128"});
    site.edit("c", config(json!({"baseDomain": "other.example", "proxy": proxy}))).await?;
    site.wait_condition("c", "SpecApplied", "False", &["baseDomain", "proxy"]).await?;
    site.proceed("c");
    assert_mentions(site.wait_ready("c", 1).await?.message("SpecApplied"), &["baseDomain", "proxy"]);
    assert_eq!(site.get("ClusterDeployment", "c").await?.text("spec.baseDomain"), "lab.example");
    assert!(site.edit("c", config(json!({"baseDomain": "lab.example", "proxy": null}))).await?.is("SpecApplied"));

    let grown = site.edit("c", spec(json!({"replicas": 3}))).await?;
    assert_mentions(grown.message("SpecApplied"), &["replicas"]);
    assert_mentions(grown.message("ScalingUp"), &["single node"]);
    assert_eq!(site.uids("Machine").await?.len(), 1);
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn an_outdated_machine_says_so_and_is_not_replaced() -> Result<()> {
    let site = installed("outdated", &single(), 1).await?;
    let machines = site.uids("Machine").await?;
    let hosts = |patch: Value| spec(json!({"openshiftAssistedConfigSpec": patch}));
    let discovery_only = site.edit("c", hosts(json!({"sshAuthorizedKey": null}))).await?;
    assert!(discovery_only.is("MachinesUpToDate"));

    site.edit("c", hosts(json!({"kernelArguments": [{"operation": "append", "value": "quiet"}]}))).await?;
    site.wait_for_count("Machine", 1, |it| it.message("UpToDate").contains("kernelArguments")).await?;
    let control_plane = site.wait_for(CONTROL_PLANE, "c", |it| it.at("status.upToDateReplicas") == 0).await?;
    assert_mentions(control_plane.message("SpecApplied"), &["kernelArguments"]);
    assert!(control_plane.is("Available"));
    assert_eq!(site.uids("Machine").await?, machines);
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn a_pull_secret_rotated_during_the_install_waits_for_its_end() -> Result<()> {
    let site = installing("rotated", &single().spare_workers(1)).await?;
    site.apply(pull_secret("c-pull-secret", &site.pull_secret("second-password"))).await?;
    site.wait_condition("c", "SpecApplied", "False", &["pull secret"]).await?;
    site.proceed("c");
    site.wait_ready("c", 1).await?;

    let new = base64(format!("{}:second-password", site.namespace));
    site.wait_until("the new pull secret", |_| installers_pull_secret(&site).is_some_and(|text| text.contains(&new)))
        .await?;
    site.scale_workers("c", 1).await?;
    assert!(site.wait_ready("c", 2).await?.is("SpecApplied"));
    site.assert_installed_once(2);
    site.finish().await
}
