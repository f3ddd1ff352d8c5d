//! Deleting the Cluster works from every state, and leaves nothing.

use crate::{install::failures::failing, support::*};

#[tokio::test]
async fn an_invalid_cluster_is_deleted() -> Result<()> {
    let site = Site::new("delete-invalid").await?;
    site.apply_cluster(&ClusterManifests::new("c", 3, 1).patch("Secret", Value::Null)).await?;
    site.wait_condition("c", "Ready", "False", &["c-pull-secret"]).await?;
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_cluster_that_the_installer_never_saw_is_deleted() -> Result<()> {
    let site = Site::new("delete-unseen").await?;
    site.knobs(|knobs| knobs.installer_down = true);
    site.apply_cluster(&single()).await?;
    site.wait_condition("c", "Ready", "False", dead_installer()).await?;
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_discovering_cluster_is_deleted_after_its_pull_secret_and_template() -> Result<()> {
    let site = discovering("delete-discovering", &ClusterManifests::new("c", 3, 1), 4).await?;
    site.delete("Secret", "c-pull-secret").await?;
    site.delete("Metal3MachineTemplate", "c-control-plane").await?;
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn an_installing_cluster_is_deleted() -> Result<()> {
    installing("delete-installing", &ClusterManifests::new("c", 3, 1)).await?.delete_and_finish("c").await
}

#[tokio::test]
async fn a_failed_cluster_is_deleted() -> Result<()> {
    let site = failing("delete-failed", &single(), u32::MAX).await?;
    site.wait_stage("c", "Failed").await?;
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_restarting_cluster_is_deleted_and_says_that_it_waits_for_a_dead_installer() -> Result<()> {
    let site = failing("delete-restarting", &single(), u32::MAX).await?;
    site.wait_stage("c", "Failed").await?;
    site.knobs(|knobs| knobs.installer_down = true);
    site.edit("c", spec(json!({"installRetries": 1}))).await?;
    site.wait_stage("c", "Restarting").await?;
    site.delete("Cluster", "c").await?;
    site.wait_condition("c", "Deleting", "True", &["installer"]).await?;
    site.knobs(|knobs| knobs.installer_down = false);
    site.wait_nothing_left().await?;
    assert_eq!(site.boots(), 1);
    site.finish().await
}

#[tokio::test]
async fn a_cluster_that_does_not_answer_is_deleted() -> Result<()> {
    let site = installed("delete-unreachable", &ClusterManifests::new("c", 1, 1), 2).await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Unreachable);
    site.after_a_pass("c").await?;
    site.wait_for(CONTROL_PLANE, "c", |it| !it.is("Available")).await?;
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_deleted_clusters_name_can_be_used_again() -> Result<()> {
    let site = installed("again", &single(), 1).await?;
    site.delete("Cluster", "c").await?;
    site.wait_gone("Cluster", "c").await?;
    site.apply_cluster(&single()).await?;
    site.wait_ready("c", 1).await?;
    assert_eq!((site.installs_begun("c"), site.nodes("c").await?.len()), (2, 1));
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn deleting_every_object_at_once_leaves_nothing() -> Result<()> {
    let site = installed("delete-all", &ClusterManifests::new("c", 1, 1), 2).await?;
    // As when a namespace is deleted, what a clean-up would need goes first.
    for kind in ["Secret", "Machine", "MachineDeployment", "ClusterDeployment", CONFIG, CONTROL_PLANE] {
        for object in site.api.list(kind, &site.namespace).await? {
            openshift_agent_lab::api::unless_missing(site.api.delete(&object).await)?;
        }
    }
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn hives_delete_protection_does_not_hold_up_a_deletion() -> Result<()> {
    const PROTECTED: &str = "hive.openshift.io/protected-delete";
    let site = Site::new("hive").await?;
    site.knobs(|knobs| knobs.delete_protection = true);
    site.apply_cluster(&single().rest(false)).await?;
    site.wait_ready("c", 1).await?;
    assert_eq!(site.get("ClusterDeployment", "c").await?.annotation(PROTECTED), Some("false"));
    // As one that the Go provider has made.
    site.patch("ClusterDeployment", "c", annotation(PROTECTED, Value::Null)).await?;
    site.wait_for("ClusterDeployment", "c", |it| it.annotation(PROTECTED) == Some("true")).await?;
    site.delete_and_finish("c").await
}
