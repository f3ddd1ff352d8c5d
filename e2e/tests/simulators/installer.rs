//! The installer's state machines.

use anyhow::Result;
use openshift_agent_lab::{Disk, Hardware, Json, Reachability, json::merged, sim::hosts::Medium};
use serde_json::json;

use crate::by_hand::*;

#[tokio::test]
async fn an_install_needs_exactly_its_hosts_and_turns_latecomers_away() -> Result<()> {
    let site = site("exact").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_at = Some("Writing image to disk"));
    let vips = json!({"platformType": "BareMetal", "apiVIPs": ["192.168.222.40"], "ingressVIPs": ["192.168.222.41"]});
    cluster(&site, 3, 1, merged(vips, &json!({"holdInstallation": true}))).await?;
    for host in ["m0", "m1", "m2"] {
        add_host(&site, host, "master").await?;
    }
    let unmet = |reason| site.wait_for(INSTALL, "c", move |it| it.reason("RequirementsMet") == reason);
    assert_eq!(unmet("InsufficientAgents").await?.text("status.debugInfo.state"), "ready");
    let worker = boot(&site, "w0", "w0").await?;
    unmet("UnapprovedAgents").await?;
    approve(&site, &worker, json!({"role": "worker"})).await?;
    assert_eq!(unmet("ClusterIsReady").await?.reason("Completed"), "InstallationOnHold");

    site.patch(INSTALL, "c", json!({"spec": {"holdInstallation": false}})).await?;
    state(&site, INSTALL, "c", "installing").await?;
    let early = publish_kubeconfig(&site).await?;
    assert!(site.nodes("c").await.is_err(), "the kubeconfig comes before the cluster");
    let frozen = site.patch(INSTALL, "c", json!({"spec": {"holdInstallation": true}})).await.unwrap_err();
    assert_eq!(frozen.code, 400);
    let late = boot(&site, "late", "late").await?;
    site.wait_until("the 409", |_| !site.host("late").turned_away.is_empty()).await?;

    site.cluster_knobs("c", |knobs| knobs.hold_at = None);
    assert!(state(&site, INSTALL, "c", "adding-hosts").await?.has("spec.clusterMetadata.adminPasswordSecretRef"));
    assert_ne!(site.get("Secret", "c-admin-kubeconfig").await?.secret("kubeconfig"), Some(early));
    assert!(site.find("Agent", &late).await?.is_none(), "a refused host never tries again");
    state(&site, "Agent", &add_host(&site, "w1", "worker").await?, "added-to-existing-cluster").await?;
    assert_eq!(site.nodes("c").await?.len(), 5);

    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Unreachable);
    site.delete("Agent", &worker).await?;
    site.wait_for("Agent", &worker, |it| it.reason("Cleanup") == "CleanupFailed").await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Reachable);
    site.wait_gone("Agent", &worker).await?;
    assert_eq!(site.nodes("c").await?.len(), 4);

    site.delete("ClusterDeployment", "c").await?;
    site.wait_gone("Secret", "c-admin-kubeconfig").await?;
    site.wait_for_count("Agent", 0, |_| true).await?;
    assert!(site.finish().await.unwrap_err().to_string().starts_with("host late was turned away: 409"));
    Ok(())
}

#[tokio::test]
async fn a_changed_pull_secret_wedges_the_install_until_it_is_changed_back() -> Result<()> {
    let site = site("wedge").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_at = Some("Rebooting"));
    cluster(&site, 1, 0, json!({})).await?;
    add_host(&site, "m0", "master").await?;
    state(&site, INSTALL, "c", "installing").await?;
    secret(&site, "pull", ".dockerconfigjson", &site.pull_secret("second-password")).await?;
    site.wait_for(INSTALL, "c", |it| !it.is("SpecSynced")).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_at = None);
    state(&site, INSTALL, "c", "installed").await?;
    assert!(site.find("Secret", "c-admin-password").await?.is_none());

    secret(&site, "pull", ".dockerconfigjson", &site.pull_secret("first-password")).await?;
    state(&site, INSTALL, "c", "adding-hosts").await?;
    site.get("Secret", "c-admin-password").await?;
    site.finish().await
}

#[tokio::test]
async fn preparation_is_retried_and_a_failed_host_is_final() -> Result<()> {
    let site = site("failure").await?;
    site.cluster_knobs("c", |knobs| knobs.fail_preparation = true);
    site.hardware("m0", |hardware| hardware.fail_at = Some("Writing image to disk"));
    cluster(&site, 1, 0, json!({})).await?;
    let agent = add_host(&site, "m0", "master").await?;
    let retrying = site.wait_for(INSTALL, "c", |it| it.is("LastInstallationPreparationFailed")).await?;
    assert!(!retrying.is("Failed"));

    site.cluster_knobs("c", |knobs| knobs.fail_preparation = false);
    let failed = site.wait_for(INSTALL, "c", |it| it.is("Failed")).await?;
    assert_eq!(failed.message("Failed"), "The installation failed: cluster has hosts in error");
    assert!(state(&site, "Agent", &agent, "error").await?.message("Installed").contains("Writing image to disk"));
    site.finish().await
}

#[tokio::test]
async fn a_late_bound_host_installs_from_the_iso_to_the_chosen_disk() -> Result<()> {
    let site = site("late-binding").await?;
    site.hardware("m0", |hardware| hardware.disks.push(Disk::new("sdb", 500)));
    cluster(&site, 1, 0, json!({})).await?;
    infra_env(&site, "pool", json!({"clusterRef": null, "osImageVersion": "4.19"})).await?;
    let ready = site.wait_for("InfraEnv", "pool", |it| it.is("ImageCreated")).await?;
    site.boot("m0", Medium::LiveIso(ready.text("status.isoDownloadURL").into()));
    let agent = Hardware::new("m0").id();
    state(&site, "Agent", &agent, "known-unbound").await?;

    let spec = json!({
        "clusterDeploymentName": {"name": "c", "namespace": site.namespace},
        "installation_disk_path": "/dev/sdb",
        "installerArgs": r#"["--replace-karg","a=1"]"#,
    });
    approve(&site, &agent, spec).await?;
    site.wait_for(INSTALL, "c", |it| it.reason("RequirementsMet") == "UnsyncedAgents").await?;
    approve(&site, &agent, json!({"installerArgs": r#"["--append-karg","a=1"]"#})).await?;
    state(&site, INSTALL, "c", "adding-hosts").await?;
    let install = &site.host("m0").installs[0];
    assert_eq!((install.disk.as_str(), install.installer_args.join(" ").as_str()), ("sdb", "--append-karg a=1"));

    site.delete(INSTALL, "c").await?;
    state(&site, "Agent", &agent, "unbinding-pending-user-action").await?;
    site.finish().await
}

#[tokio::test]
async fn reused_hardware_gets_no_agent_while_its_old_one_exists() -> Result<()> {
    let site = site("reuse").await?;
    cluster(&site, 3, 0, json!({})).await?;
    let agent = add_host(&site, "m0", "master").await?;
    boot(&site, "m0", "second").await?;
    site.wait_until("the refusal", |_| !site.host("m0").turned_away.is_empty()).await?;
    assert_eq!(site.get("Agent", &agent).await?.label("infraenvs.agent-install.openshift.io"), Some("m0"));
    Ok(())
}

#[tokio::test]
async fn after_a_restore_the_cluster_runs_on_and_can_be_imported() -> Result<()> {
    let site = site("restore").await?;
    cluster(&site, 1, 0, json!({})).await?;
    add_host(&site, "m0", "master").await?;
    state(&site, INSTALL, "c", "adding-hosts").await?;
    let kubeconfig = publish_kubeconfig(&site).await?;
    let before = site.get("Secret", "c-kubeconfig").await?;

    site.restore().await?;
    assert_eq!(site.leftovers(), Vec::<String>::new());
    assert_ne!(site.get("Secret", "c-kubeconfig").await?.uid(), before.uid());
    image_set(&site).await?;
    secret(&site, "c-admin-kubeconfig", "kubeconfig", &kubeconfig).await?;
    deployment(&site, true).await?;
    cluster_install(&site, 1, 0, json!({})).await?;
    state(&site, "Agent", &add_host(&site, "w0", "worker").await?, "added-to-existing-cluster").await?;
    assert_eq!((site.nodes("c").await?.len(), site.installs_begun("c")), (2, 1));
    site.finish().await
}
