//! An installed cluster is never installed again, whatever the management cluster forgets.

use crate::support::*;

fn cluster() -> ClusterManifests {
    // Retries are allowed, so that only the provider's own caution protects the cluster.
    ClusterManifests::new("c", 1, 1).spare_workers(1).patch(CONTROL_PLANE, spec(json!({"installRetries": 5})))
}

async fn assert_intact_and_growing(site: Site) -> Result<()> {
    site.after_a_pass("c").await?;
    site.wait_ready("c", 2).await?;
    site.scale_workers("c", 2).await?;
    let control_plane = site.wait_ready("c", 3).await?;
    assert!(control_plane.flag("status.initialization.controlPlaneInitialized"));
    assert_eq!(control_plane.text("status.version"), "v1.33.5");
    assert_eq!(control_plane.text("status.distributionVersion"), "4.20.0");
    assert!(control_plane.is("SpecApplied"), "{}", control_plane.message("SpecApplied"));
    assert_eq!(site.nodes("c").await?.len(), 3);
    site.assert_installed_once(3);
    site.delete_and_finish("c").await
}

async fn forget_status_and_record(site: &Site) -> Result<()> {
    site.kill_providers().await?;
    site.patch(CONTROL_PLANE, "c", annotation(RECORD, Value::Null)).await?;
    site.patch(CONTROL_PLANE, "c/status", json!({"status": null})).await?;
    for config in site.list(CONFIG).await? {
        site.patch(CONFIG, &format!("{}/status", config.name()), json!({"status": null})).await?;
    }
    Ok(())
}

#[tokio::test]
async fn lost_status_and_a_lost_record_are_rebuilt() -> Result<()> {
    let site = installed("forgotten", &cluster(), 2).await?;
    forget_status_and_record(&site).await?;
    site.start_providers().await?;
    assert_intact_and_growing(site).await
}

#[tokio::test]
async fn deleted_installer_objects_come_back_as_an_import() -> Result<()> {
    let site = installed("reimport", &cluster(), 2).await?;
    for kind in [INSTALL, "ClusterDeployment"] {
        let old = site.get(INSTALL, "c").await?;
        site.delete(kind, "c").await?;
        let accepts_hosts = |it: &Value| it.uid() != old.uid() && it.text("status.debugInfo.state") == "adding-hosts";
        site.wait_for(INSTALL, "c", accepts_hosts).await?;
    }
    let set = site.get("ClusterImageSet", site.get(INSTALL, "c").await?.text("spec.imageSetRef.name")).await?;
    site.delete("ClusterImageSet", set.name()).await?;
    site.wait_for("ClusterImageSet", set.name(), |it| it.uid() != set.uid() && it["spec"] == set["spec"]).await?;
    assert_intact_and_growing(site).await
}

#[tokio::test]
async fn a_restored_cluster_is_imported() -> Result<()> {
    let site = installed("restored", &cluster(), 2).await?;
    site.restore().await?;
    assert_intact_and_growing(site).await
}

#[tokio::test]
async fn a_cluster_restored_without_owner_references_is_imported() -> Result<()> {
    let site = installed("no-owners", &cluster(), 2).await?;
    site.restore_edited(|object| object["metadata"]["ownerReferences"] = json!([])).await?;
    let is_adopted = |machine: &Value| machine.owner(CONTROL_PLANE) == Some("c");
    site.wait_for_count("Machine", 1, is_adopted).await?;
    assert_intact_and_growing(site).await
}

#[tokio::test]
async fn a_cluster_restored_without_its_record_is_imported() -> Result<()> {
    let site = installed("no-record", &cluster(), 2).await?;
    forget_status_and_record(&site).await?;
    site.restore().await?;
    site.start_providers().await?;
    assert_intact_and_growing(site).await
}

#[tokio::test]
async fn an_old_or_damaged_record_starts_no_install() -> Result<()> {
    let site = discovering("old-record", &cluster(), 1).await?;
    let old = site.get(CONTROL_PLANE, "c").await?;
    site.proceed("c");
    site.wait_ready("c", 2).await?;
    site.edit("c", annotation(RECORD, "{")).await?;
    site.wait_condition("c", "Ready", "False", &[RECORD]).await?;
    site.edit("c", annotation(RECORD, old.annotation(RECORD))).await?;
    assert_intact_and_growing(site).await
}

#[tokio::test]
async fn a_restart_without_status_or_record_does_not_disturb_a_running_install() -> Result<()> {
    let site = installing("mid-install", &cluster()).await?;
    forget_status_and_record(&site).await?;
    site.start_providers().await?;
    site.wait_stage("c", "Installing").await?;
    site.proceed("c");
    assert_intact_and_growing(site).await
}
