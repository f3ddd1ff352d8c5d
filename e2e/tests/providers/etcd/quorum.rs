//! No step costs etcd its quorum.

use crate::support::members::*;
use crate::support::*;

#[tokio::test]
async fn a_deletion_is_held_while_it_is_unsafe_and_then_goes_step_by_step() -> Result<()> {
    let site = installed("held", &three(), 3).await?;
    let machine = machine_on(&site, "c-cp-0")?;
    set_down(&site, "c-cp-1", true);
    site.wait_condition("c", "EtcdClusterHealthy", "False", &["c-cp-1 is unhealthy"]).await?;
    site.delete("Machine", &machine).await?;
    site.wait_condition("c", "ScalingDown", "True", &[&machine, "quorum at risk", "c-cp-1 is unhealthy"]).await?;
    site.wait_for("Machine", &machine, |it| it.reason("Deleting") == "WaitingForPreDrainHook").await?;
    assert!(site.after_a_pass("c").await?.is("Available"));

    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Unreachable);
    set_down(&site, "c-cp-1", false);
    site.wait_condition("c", "Available", "Unknown", &["ConnectionDown"]).await?;
    site.wait_condition("c", "ScalingDown", "True", &["members cannot be read"]).await?;
    assert!(site.workload("c", |it| it.nodes.values().all(|node| !node.flag("spec.unschedulable"))) == Some(true));
    site.assert_installed_once(3);

    site.cluster_knobs("c", |knobs| {
        (knobs.api, knobs.add_members_back, knobs.hold_registration) = (Reachability::Reachable, true, true)
    });
    site.wait_gone("Machine", &machine).await?;
    site.wait_condition("c", "ScalingDown", "False", &[]).await?;
    let removals = || commands(&site).iter().filter(|command| command.starts_with("member remove")).count();
    site.wait_until("the member that came back to go", |_| removals() == 2).await?;
    assert_eq!(site.workload("c", |it| it.etcd.departures.clone()), Some(vec![("c-cp-0".into(), true, true)]));
    assert_eq!(etcd_secrets(&site, "c-cp-0"), 0);
    assert_eq!(etcd_secrets(&site, "c-cp-1"), 3);
    site.proceed("c");
    wait_whole(&site, 3).await?;
    assert_kept_quorum(&site);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn scaling_goes_one_node_at_a_time_and_the_annotation_picks_who_leaves() -> Result<()> {
    // A Machine that has no Node yet when the install ends would be a reason to run etcdctl.
    let site = Site::new("grow").await?;
    site.keep_field_managers();
    site.cluster_knobs("c", |knobs| knobs.hold_at = Some("finalizing"));
    site.apply_cluster(&three()).await?;
    site.wait_for_count("Machine", 3, |it| it.is("Available")).await?;
    site.proceed("c");
    site.wait_ready("c", 3).await?;
    assert_eq!(commands(&site), [""; 0]);
    site.cluster_knobs("c", |knobs| knobs.machine_api = true);
    site.apply_cluster(&ClusterManifests::new("c", 5, 0)).await?;
    site.wait_condition("c", "ScalingUp", "True", &["own Machine API"]).await?;
    assert_eq!(site.uids("Machine").await?.len(), 3);

    site.cluster_knobs("c", |knobs| (knobs.machine_api, knobs.stall_learners) = (false, true));
    site.wait_condition("c", "EtcdClusterHealthy", "False", &["does not vote yet"]).await?;
    let growing = site.wait_condition("c", "ScalingUp", "True", &["has joined etcd"]).await?;
    assert!(growing.is("Available"));
    assert_eq!(site.uids("Machine").await?.len(), 4);
    site.edit("c", replicas(4)).await?;
    site.cluster_knobs("c", |knobs| knobs.stall_learners = false);
    wait_whole(&site, 4).await?;

    let machines = site.uids("Machine").await?;
    assert_mentions(site.edit("c", replicas(1)).await?.message("SpecApplied"), &["replicas"]);
    site.wait_condition("c", "ScalingDown", "True", &["cannot become a single node"]).await?;
    assert_eq!(site.uids("Machine").await?, machines);
    site.patch("Machine", &machine_on(&site, "c-cp-2")?, annotation("cluster.x-k8s.io/delete-machine", "")).await?;
    site.edit("c", replicas(3)).await?;
    assert!(!wait_whole(&site, 3).await?.contains(&"c-cp-2".to_owned()));
    site.assert_installed_once(4);
    assert_kept_quorum(&site);
    site.finish().await
}

#[tokio::test]
async fn a_single_node_is_neither_grown_nor_rolled_nor_remediated_nor_deleted() -> Result<()> {
    let site = installed("alone", &single(), 1).await?;
    let machine = machine_on(&site, "c-cp-0")?;
    site.edit("c", replicas(3)).await?;
    site.wait_condition("c", "ScalingUp", "True", &["a single node"]).await?;
    site.edit("c", merged(replicas(1), &roll(1, "a"))).await?;
    site.wait_condition("c", "RollingOut", "False", &[&machine, "a single node"]).await?;
    mark(&site, &machine, true).await?;
    site.wait_for("Machine", &machine, |it| it.reason("OwnerRemediated") == "CannotBeRemediated").await?;

    site.cluster_knobs("c", |knobs| knobs.failing_pods = Some("kube-apiserver"));
    site.after_a_pass("c").await?;
    site.wait_condition("c", "Available", "False", &["NotAvailable", "kube-apiserver"]).await?;
    site.wait_for("Machine", &machine, |it| it.reason("APIServerPodHealthy") == "Failed" && it.is("EtcdPodHealthy"))
        .await?;
    site.cluster_knobs("c", |knobs| knobs.failing_pods = None);
    site.wait_condition("c", "ControlPlaneComponentsHealthy", "True", &[]).await?;

    site.delete("Machine", &machine).await?;
    site.wait_condition("c", "ScalingDown", "True", &[&machine, "a single node"]).await?;
    site.wait_for("Machine", &machine, |it| it.reason("Deleting").contains("Hook")).await?;
    assert!(site.after_a_pass("c").await?.is("Available") && commands(&site).is_empty());
    site.assert_installed_once(1);
    site.delete_and_finish("c").await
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
