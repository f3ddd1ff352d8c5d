//! Changing `distributionVersion` once the install has started.

use crate::support::*;

fn version(version: &str) -> Value {
    spec(json!({"distributionVersion": version}))
}

fn desired_update(site: &Site) -> Value {
    site.workload("c", |it| it.cluster_version.at("spec.desiredUpdate").clone()).unwrap_or_default()
}

async fn wait_upgraded(site: &Site, to: &str) -> Result<Value> {
    let is_done = |it: &Value| it.text("status.distributionVersion") == to && it.is("UpgradeCompleted");
    site.wait_for(CONTROL_PLANE, "c", is_done).await
}

#[tokio::test]
async fn an_upgrade_goes_by_digest_without_force_and_replaces_no_machine() -> Result<()> {
    let site = installed("upgrade", &single().spare_workers(1), 1).await?;
    let machines = site.uids("Machine").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = true);
    site.edit("c", version("4.21.0")).await?;
    let during = site.wait_condition("c", "UpgradeCompleted", "False", &["UpgradeInProgress", "11%"]).await?;
    assert_eq!((during.text("status.distributionVersion"), during.text("status.version")), ("4.20.0", "v1.33.5"));
    assert!(during.is("Available"));
    let update = desired_update(&site);
    assert_eq!((update.text("version"), update.flag("force")), ("4.21.0", false));
    assert_eq!(update.text("image"), site.by_digest(OCP, "4.21.0-x86_64"));

    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = false);
    assert_eq!(wait_upgraded(&site, "4.21.0").await?.text("status.version"), "v1.34.2");
    assert_eq!(site.uids("Machine").await?, machines);
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    site.assert_installed_once(2);
    site.finish().await
}

#[tokio::test]
async fn an_upgrade_that_cannot_be_is_reported_and_withdrawn_with_the_edit() -> Result<()> {
    let site = installed("no-upgrade", &single(), 1).await?;
    for (target, cause) in [("4.19.5", "not taken back"), ("4.22.0", "skips a minor"), ("4.20.99", "Unavailable")] {
        site.edit("c", version(target)).await?;
        let control_plane = site.wait_condition("c", "UpgradeCompleted", "False", &[target, cause]).await?;
        assert!(control_plane.is("Available"));
        assert_eq!(desired_update(&site), Value::Null, "{target}");
    }

    site.cluster_knobs("c", |knobs| knobs.refuse_upgrade = Some("an administrator must acknowledge".into()));
    site.edit("c", version("4.21.0")).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["UpgradeFailed", "must acknowledge"]).await?;
    site.edit("c", version("4.20.0")).await?;
    site.wait_until("the request to be withdrawn", |_| desired_update(&site).is_null()).await?;
    wait_upgraded(&site, "4.20.0").await?;
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn a_version_raised_during_the_install_becomes_an_upgrade_afterwards() -> Result<()> {
    let site = installing("raised", &single()).await?;
    assert_mentions(site.edit("c", version("4.20.1")).await?.message("SpecApplied"), &["distributionVersion"]);
    site.proceed("c");
    assert!(wait_upgraded(&site, "4.20.1").await?.is("SpecApplied"));
    site.assert_installed_once(1);
    site.finish().await
}
