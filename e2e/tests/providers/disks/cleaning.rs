//! Metal3's cleaning, which erases every disk of a host when it is provisioned and when it is released.

use openshift_agent_lab::Disk;

use crate::support::*;

fn with_data_disk(site: &Site, cluster: ClusterManifests) -> ClusterManifests {
    for host in ["c-cp-0", "c-worker-0"] {
        site.hardware(host, |host| host.disks = vec![Disk::new("sda", 200), Disk::new("sdb", 900).holding("ceph")]);
    }
    cluster.patch("BareMetalHost", spec(json!({"rootDeviceHints": {"deviceName": "/dev/sda"}})))
}

#[tokio::test]
async fn deleting_a_cluster_erases_no_disk_and_leaves_its_site_free_to_start() -> Result<()> {
    let site = Site::new("no-cleaning").await?;
    site.apply_cluster(&with_data_disk(&site, ClusterManifests::new("c", 1, 1))).await?;
    site.wait_ready("c", 2).await?;
    let installed = vec![format!("OpenShift {}", site.cluster_id("c")), "ceph".to_owned()];
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    for host in site.list("BareMetalHost").await? {
        assert_eq!(
            (site.contents(host.name()), host.annotation("reboot.metal3.io/openshift-agent")),
            (installed.clone(), None)
        );
    }
    site.assert_all_is_freed_and_finish().await
}

#[tokio::test]
async fn a_template_that_asks_for_cleaning_waits_for_the_other_disks_and_then_has_it() -> Result<()> {
    let site = Site::new("cleaning").await?;
    let cleaning = spec(json!({"template": {"spec": {"automatedCleaningMode": "metadata"}}}));
    site.apply_cluster(&with_data_disk(&site, single()).patch("Metal3MachineTemplate", cleaning)).await?;
    site.patch("Cluster", "c", annotation(OTHER_DISKS, "keep")).await?;
    site.wait_config("Ready", &["OtherDisksAtRisk", "automatedCleaningMode", "/dev/sdb (900 GB"]).await?;
    assert_eq!((site.boots(), site.contents("c-cp-0")), (0, vec![String::new(), "ceph".to_owned()]));

    site.patch("Cluster", "c", annotation(OTHER_DISKS, "erase")).await?;
    site.wait_ready("c", 1).await?;
    site.wait_for_count(CONFIG, 1, |it| it.is("CleaningEnabled") && it.message("CleaningEnabled").contains("/dev/sdb"))
        .await?;
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    assert_eq!(site.contents("c-cp-0"), ["", ""]);
    site.finish().await
}

#[tokio::test]
async fn cleaning_that_is_disabled_in_the_template_of_an_installed_cluster_erases_nothing() -> Result<()> {
    let mode = |mode: &str| spec(json!({"template": {"spec": {"automatedCleaningMode": mode}}}));
    let site = installed("cleaning-off", &single().patch("Metal3MachineTemplate", mode("metadata")), 1).await?;
    site.wait_for_count(CONFIG, 1, |it| it.message("CleaningEnabled").contains("to disabled")).await?;
    let before = site.contents("c-cp-0");
    site.patch("Metal3MachineTemplate", "c-control-plane", mode("disabled")).await?;
    site.wait_for_count(CONFIG, 1, |it| it.condition("CleaningEnabled").is_null()).await?;
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    assert_eq!(site.contents("c-cp-0"), before);
    site.finish().await
}
