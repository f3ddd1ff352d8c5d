//! No step costs etcd its quorum.

use crate::support::*;

fn replicas(count: usize) -> Value {
    spec(json!({"replicas": count}))
}

#[tokio::test]
async fn deleting_a_control_plane_machine_is_held_and_explained() -> Result<()> {
    let site = installed("held", &ClusterManifests::new("c", 3, 0), 3).await?;
    let machine = site.list("Machine").await?.remove(0);
    site.delete("Machine", machine.name()).await?;
    site.wait_condition("c", "ScalingDown", "True", &[machine.name(), "etcd"]).await?;
    site.wait_for("Machine", machine.name(), |it| it.reason("Deleting").contains("Hook")).await?;
    assert!(site.after_a_pass("c").await?.is("Available"));
    assert_eq!((site.list("Machine").await?.len(), site.uids("Metal3Machine").await?.len()), (3, 3));
    assert_eq!(site.nodes("c").await?.iter().filter(|node| node.is("Ready")).count(), 3);
    site.assert_installed_once(3);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn scaling_up_adds_one_node_at_a_time_and_scaling_down_removes_none() -> Result<()> {
    let site = installed("grow", &ClusterManifests::new("c", 3, 0), 3).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&ClusterManifests::new("c", 5, 0)).await?;
    site.wait_until("a fourth host to boot", |_| site.boots() == 4).await?;
    let growing = site.after_a_pass("c").await?;
    assert!(growing.is("ScalingUp") && growing.is("Available"));
    assert_eq!(site.uids("Machine").await?.len(), 4);
    site.proceed("c");
    site.wait_ready("c", 5).await?;

    let machines = site.uids("Machine").await?;
    assert_mentions(site.edit("c", replicas(3)).await?.message("ScalingDown"), &["etcd"]);
    assert_mentions(site.edit("c", replicas(1)).await?.message("SpecApplied"), &["replicas"]);
    assert_eq!(site.uids("Machine").await?, machines);
    site.assert_installed_once(5);
    site.finish().await
}

#[tokio::test]
async fn a_worker_deleted_during_the_install_goes_only_afterwards() -> Result<()> {
    let site = installing("mid-worker", &ClusterManifests::new("c", 3, 2)).await?;
    site.scale_workers("c", 1).await?;
    site.wait_for_count("Machine", 1, |it| it.reason("Deleting").contains("Hook")).await?;
    site.proceed("c");
    site.wait_ready("c", 4).await?;
    site.assert_installed_once(5);
    site.finish().await
}
