//! `adopt` for a cluster that was ours: after the loss of the management cluster, a deletion, or an old backup.

use crate::support::*;

fn in_git(control_planes: usize, workers: usize) -> ClusterManifests {
    let host = json!({"metadata": {"annotations": {"inspect.metal3.io": "disabled"}}, "spec": {"online": true, "rootDeviceHints": {"deviceName": "/dev/sda"}}});
    ClusterManifests::new("c", control_planes, workers).patch("BareMetalHost", host)
}

async fn wait_reason(site: &Site, type_: &str, reason: &str) -> Result<Value> {
    site.wait_for(CONTROL_PLANE, "c", |it| it.reason(type_) == reason).await
}

#[tokio::test]
async fn a_lost_management_cluster_comes_back_from_git_and_a_kubeconfig() -> Result<()> {
    let site = installed("from-git", &in_git(1, 1), 2).await?;
    let (adopt, before, mark) = (save_kubeconfig(&site).await?, vital_signs(&site), owner_mark(&site));
    site.lose_hub().await?;
    site.start_providers().await?;
    // Git is ahead of the site.
    site.apply_cluster(&in_git(1, 2).version("4.20.1")).await?;
    assert_mentions(wait_reason(&site, "Installed", "ClusterAlreadyRunning").await?.message("Installed"), &["adopt"]);

    expect(&site, &format!("{adopt} --yes"), 1, &["--spare c-worker-1"]).await?;
    let adopt = format!("{adopt} --spare c-worker-1 --yes");
    expect(&site, &adopt, 1, &["mark of control plane", "--take-over"]).await?;
    assert_eq!(owner_mark(&site), mark);
    let corrections =
        ["distributionVersion of OpenshiftAssistedControlPlane c becomes \"4.20.0\"", "c-workers becomes 1"];
    expect(&site, &format!("{adopt} --take-over {WAIT}"), 0, &corrections).await?;
    wait_ready(&site, 2).await?;
    assert_eq!(vital_signs(&site), before);
    assert_ne!(owner_mark(&site), mark);
    site.finish().await
}

#[tokio::test]
async fn orphan_and_adopt_are_a_round_trip() -> Result<()> {
    let orphan = json!({"spec": {"deletionPolicy": "Orphan"}});
    let site =
        installed("round-trip", &in_git(1, 1).on(Infrastructure::LiveIso).patch(CONTROL_PLANE, orphan), 2).await?;
    let (adopt, before) = (save_kubeconfig(&site).await?, vital_signs(&site));
    wait_reason(&site, "ReadyToOrphan", "ReadyToOrphan").await?;
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    assert_eq!(owner_mark(&site), None);
    expect(&site, &format!("{adopt} --yes {WAIT}"), 0, &["is adopted"]).await?;
    wait_ready(&site, 2).await?;
    assert_eq!(vital_signs(&site), before);
    site.finish().await
}

#[tokio::test]
async fn a_deleted_cluster_and_a_single_nodes_deleted_machine_come_back() -> Result<()> {
    let site = installed("undelete", &in_git(1, 0), 1).await?;
    let (adopt, before, machine) =
        (save_kubeconfig(&site).await?, vital_signs(&site), site.list("Machine").await?.remove(0));
    site.delete("Machine", machine.name()).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.message("ScalingDown").contains("adopt")).await?;
    expect(&site, &format!("adopt c --yes {WAIT}"), 0, &["is adopted"]).await?;
    assert!(
        !site
            .wait_for("Machine", machine.name(), |it| it.uid() != machine.uid() && it.is("Available"))
            .await?
            .deleting()
    );
    assert_eq!(vital_signs(&site), before);

    let disks = site.contents("c-cp-0");
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    site.patch("BareMetalHost", "c-cp-0", json!({"spec": {"online": true}})).await?;
    site.wait_until("the site to start", |_| site.workload("c", |it| it.is_up()) == Some(true)).await?;
    expect(&site, &format!("{adopt} --yes --take-over {WAIT}"), 0, &["is adopted"]).await?;
    assert_eq!((site.contents("c-cp-0"), site.host("c-cp-0").boots.len()), (disks, 1));
    site.finish().await
}

#[tokio::test]
async fn after_an_outdated_backup_nothing_is_provisioned_until_adopt_has_caught_up() -> Result<()> {
    let site = installed("old-backup", &in_git(1, 0).spare_workers(2), 1).await?;
    let mut backup = site.backup().await?;
    backup.retain(|it| !openshift_agent_lab::kinds::INSTALLER.contains(&it.kind()) && it.kind() != "ClusterImageSet");
    expect(&site, &format!("nodegroup scale c workers --replicas 1 {WAIT}"), 0, &[]).await?;
    let (before, worker) = (vital_signs(&site), site.nodes("c").await?.remove(1));
    let spare = if worker.name() == "c-worker-0" { "c-worker-1" } else { "c-worker-0" };
    site.lose_hub().await?;
    {
        let _stopped = site.stop_simulators().await;
        site.recreate(backup).await?;
    }
    site.start_providers().await?;
    assert_mentions(
        wait_reason(&site, "NodesHaveMachines", "BackupOutdated").await?.message("Ready"),
        &[worker.name(), "adopt"],
    );

    // Git asks for the worker that runs already.
    site.patch("MachineDeployment", "c-workers", json!({"spec": {"replicas": 1}})).await?;
    site.wait_for_count("OpenshiftAssistedConfig", 1, |it| it.reason("Ready") == "BackupOutdated").await?;
    expect(&site, &format!("adopt c --yes --spare {spare} {WAIT}"), 0, &["is adopted"]).await?;
    wait_ready(&site, 2).await?;
    wait_reason(&site, "NodesHaveMachines", "NodesHaveMachines").await?;
    assert_eq!(vital_signs(&site), before);
    site.finish().await
}
