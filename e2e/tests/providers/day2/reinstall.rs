//! `spec.reinstall`, and the settings that go with an install on hardware that is kept.

use crate::resilience::crashes::keep_killing;
use crate::support::hosts::{ignition, only_install};
use crate::support::rules::disturbed;
use crate::support::*;

fn consent(id: Option<&str>) -> Value {
    spec(json!({"reinstall": id.map(|id| json!({"clusterID": id}))}))
}

async fn wait_replaced(site: &Site, old: &str, machines: usize) -> Result<()> {
    site.wait_for(CONTROL_PLANE, "c", |it| !["", old].contains(&it.text("status.clusterID"))).await?;
    site.wait_ready("c", machines).await.map(drop)
}

#[tokio::test]
async fn it_happens_once_whatever_is_reverted_moved_or_restored() -> Result<()> {
    let site = installed("reinstall", &ClusterManifests::new("c", 1, 1), 2).await?;
    let old = site.cluster_id("c");
    site.edit("c", consent(Some("another-sites"))).await?;
    site.assert_installed_once(2);

    // A spec that cannot be installed wipes nothing.
    site.edit("c", merged(consent(Some(&old)), &spec(json!({"distributionVersion": "4.20.99"})))).await?;
    site.wait_condition("c", "Ready", "False", &["ReinstallBlocked", "4.20.99"]).await?;
    site.assert_installed_once(2);
    site.allow_erase("c", false).await?;
    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    wait_replaced(&site, &old, 2).await?;
    assert_eq!(site.get(CONTROL_PLANE, "c").await?.text("status.distributionVersion"), "4.20.1");

    site.edit("c", consent(None)).await?;
    site.edit("c", consent(Some(&old))).await?;
    site.restore().await?;
    site.wait_ready("c", 2).await?;
    site.move_cluster("c").await?;
    site.wait_ready("c", 2).await?;
    assert_eq!((site.installs_begun("c"), site.boots()), (2, 4));
    site.finish().await
}

#[tokio::test]
async fn a_dead_single_node_is_swapped_with_recent_consent_and_a_kill_after_every_write() -> Result<()> {
    let site = installed("swap", &single(), 1).await?;
    let old = site.cluster_id("c");
    site.allow_erase("c", false).await?;
    site.workload("c", |it| it.set_down("c-cp-0", true));
    site.edit("c", consent(Some(&old))).await?;
    site.wait_condition("c", "SpecApplied", "False", &["ReinstallBlocked", "does not answer", "allow-erase"]).await?;

    site.add_host("new", json!({"metadata": {"labels": {"pool": "c-control-plane"}}})).await?;
    let swap = async {
        site.allow_erase("c", true).await?;
        wait_replaced(&site, &old, 1).await
    };
    let mut kills = 0;
    disturbed(&site, keep_killing(&site, Provider::ControlPlane, 1, &mut kills), swap).await?;
    assert!(kills > 10, "only {kills} kills");
    assert_eq!(
        (site.installs_begun("c"), site.host("c-cp-0").installs.len(), site.host("new").installs.len()),
        (2, 1, 1)
    );
    site.finish().await
}

#[tokio::test]
async fn a_held_install_validates_its_hosts_and_each_gets_its_own_settings() -> Result<()> {
    const ARGUMENTS: &str = "bmac.agent-install.openshift.io/installer-args";
    let own = json!({ARGUMENTS: "--save-partlabel data", "bmac.agent-install.openshift.io/ignition-config-overrides": ignition(&[("/etc/own", "mine")])});
    let cluster = ClusterManifests::new("c", 1, 1)
        .on(Infrastructure::LiveIso)
        .patch(CONTROL_PLANE, spec(json!({"holdInstallation": true, "config": {"cpuPartitioningMode": "AllNodes"}})))
        .patch("BareMetalHost/c-cp-0", json!({"metadata": {"annotations": own}}));
    let site = Site::new("hold").await?;
    site.apply_cluster(&cluster).await?;
    site.wait_config("Ready", &["BareMetalHost c-cp-0", "no JSON list"]).await?;
    assert_eq!(site.boots(), 0);

    site.patch("BareMetalHost", "c-cp-0", annotation(ARGUMENTS, r#"["--save-partlabel", "data"]"#)).await?;
    site.wait_condition("c", "Installed", "False", &["InstallationOnHold"]).await?;
    site.after_a_pass("c").await?;
    assert_eq!((site.boots(), site.installs_begun("c")), (1, 0));
    let overrides = site.get(INSTALL, "c").await?;
    assert_mentions(
        overrides.annotation("agent-install.openshift.io/install-config-overrides").unwrap_or_default(),
        &[r#""cpuPartitioningMode":"AllNodes""#],
    );

    site.edit("c", spec(json!({"holdInstallation": null}))).await?;
    site.wait_ready("c", 2).await?;
    let [own, other] = ["c-cp-0", "c-worker-0"].map(|host| only_install(&site, host));
    assert_eq!(
        (own.installer_args, own.ignition.files.get("/etc/own")),
        (vec!["--save-partlabel".into(), "data".into()], Some(&"mine".into()))
    );
    assert_eq!((other.installer_args, other.ignition.files.get("/etc/own")), (vec![], None));
    site.finish().await
}
