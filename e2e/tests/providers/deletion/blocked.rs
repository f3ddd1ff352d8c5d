//! Deletions that would end a cluster whose Cluster stays.

use crate::support::members::*;
use crate::support::*;

async fn wait_held(site: &Site) -> Result<Value> {
    site.wait_condition("c", "Deleting", "True", &["WaitingForClusterDeletion", "Cluster c"]).await
}

async fn upgrade(site: &Site) -> Result<Value> {
    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.20.1").await
}

#[track_caller]
fn assert_runs_on(site: &Site, hosts: usize) {
    site.assert_installed_once(hosts);
    assert_eq!(site.workload("c", |it| (it.is_up(), it.etcd.has_lost_quorum)), Some((true, false)));
}

#[tokio::test]
async fn a_control_plane_that_is_deleted_alone_outlasts_its_workers_and_still_upgrades() -> Result<()> {
    let site = installed("deleted-alone", &ClusterManifests::new("c", 1, 1), 2).await?;
    site.delete(CONTROL_PLANE, "c").await?;
    assert!(!wait_held(&site).await?.is("Ready"));
    site.delete("MachineDeployment", "c-workers").await?;
    site.wait_for_count("Machine", 1, |_| true).await?;
    let control_plane = upgrade(&site).await?;
    assert!(control_plane.is("Available") && control_plane.is("Deleting"), "{}", site.describe());
    assert_runs_on(&site, 2);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn under_a_deleted_control_plane_no_machine_is_replaced_and_none_blocks_an_upgrade() -> Result<()> {
    let site = installed("deleted-three", &three(), 3).await?;
    site.delete(CONTROL_PLANE, "c").await?;
    wait_held(&site).await?;
    site.delete("Machine", &machine_on(&site, "c-cp-0")?).await?;
    site.patch("Machine", &machine_on(&site, "c-cp-1")?, annotation("cluster.x-k8s.io/remediate-machine", "")).await?;
    site.edit("c", roll(1, "next")).await?;
    site.wait_condition("c", "ScalingDown", "True", &["would not drain"]).await?;
    upgrade(&site).await?;
    site.after_a_pass("c").await?;
    assert_eq!((site.list("Machine").await?.len(), site.uids("Machine").await?.len()), (3, 2));
    assert_eq!(site.workload("c", |it| (it.voters().len(), it.nodes.len())), Some((3, 3)));
    assert_runs_on(&site, 3);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_single_nodes_deleted_machine_does_not_block_an_upgrade() -> Result<()> {
    let site = installed("deleted-machine", &single(), 1).await?;
    site.delete("Machine", &machine_on(&site, "c-cp-0")?).await?;
    site.wait_condition("c", "ScalingDown", "True", &["single node"]).await?;
    upgrade(&site).await?;
    assert_runs_on(&site, 1);
    site.delete_and_finish("c").await
}

/// Argo CD prunes in this way. The way back is that of docs/lifecycle.md.
#[tokio::test]
async fn a_deletion_in_the_foreground_is_held_too_and_can_be_undone() -> Result<()> {
    let cluster = single().spare_workers(1);
    let site = Site::new("foreground").await?;
    site.keep_field_managers();
    site.apply_cluster(&cluster).await?;
    site.wait_ready("c", 1).await?;
    let password = site.wait_for("Secret", "c-admin-password-copy", |_| true).await?.secret("password");
    let (machines, kubeconfig) = (site.uids("Machine").await?, site.published_kubeconfig("c").await?);
    let path = site.api.path(CONTROL_PLANE, &site.namespace, "c");
    let deletion = site.api.request(reqwest::Method::DELETE, &path).json(&json!({"propagationPolicy": "Foreground"}));
    deletion.send().await?.error_for_status()?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.deleting() && it.items("metadata.finalizers").len() == 1).await?;
    wait_held(&site).await?;
    upgrade(&site).await?;

    site.patch(CONTROL_PLANE, "c", json!({"metadata": {"finalizers": null}})).await?;
    site.wait_gone(CONTROL_PLANE, "c").await?;
    site.apply_cluster(&cluster.version("4.20.1")).await?;
    site.scale_workers("c", 1).await?;
    assert!(site.wait_ready("c", 2).await?.is("SpecApplied"), "{}", site.describe());
    assert!(site.uids("Machine").await?.is_superset(&machines));
    assert_eq!(site.published_kubeconfig("c").await?, kubeconfig);
    assert_eq!(site.get("Secret", "c-admin-password-copy").await?.secret("password"), password);
    assert_runs_on(&site, 2);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn with_on_delete_an_edit_replaces_workers_only_until_the_install_starts() -> Result<()> {
    let on_delete = spec(json!({"rollout": {"strategy": {"type": "OnDelete"}}}));
    let site =
        discovering("on-delete", &ClusterManifests::new("c", 3, 1).patch("MachineDeployment", on_delete), 4).await?;
    let use_template = async |name: &str| {
        let content = site.get("Metal3MachineTemplate", "c-workers").await?["spec"].clone();
        site.apply(json!({"kind": "Metal3MachineTemplate", "metadata": {"name": name}, "spec": content})).await?;
        let reference = json!({"template": {"spec": {"infrastructureRef": infrastructure_template(name)}}});
        site.patch("MachineDeployment", "c-workers", spec(reference)).await
    };
    use_template("second").await?;
    site.wait_until("the worker to boot again", |_| site.boots() == 5).await?;
    site.proceed("c");
    site.wait_ready("c", 4).await?;

    let machines = site.uids("Machine").await?;
    use_template("third").await?;
    site.wait_for_count("Machine", 1, |it| it.reason("UpToDate") == "NotUpToDate").await?;
    site.after_a_pass("c").await?;
    assert_eq!((site.uids("Machine").await?, site.boots()), (machines, 5));
    site.finish().await
}
