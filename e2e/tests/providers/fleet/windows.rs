use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::*;
use crate::support::members::*;

/// One that is open for the next hour, or that opens in twelve.
pub fn window(is_open: bool) -> Value {
    let start = Timestamp::now() + SignedDuration::from_hours(if is_open { 9 } else { 21 });
    let window = json!({"start": start.strftime("%H:%M").to_string(), "durationMinutes": 60, "timeZone": "Asia/Tokyo"});
    spec(json!({"maintenanceWindows": [window]}))
}

#[tokio::test]
async fn an_upgrade_and_an_edit_of_the_mirrors_wait_and_a_refused_upgrade_is_withdrawn_at_the_close() -> Result<()> {
    let site = installed("window", &single().patch(CONTROL_PLANE, window(false)), 1).await?;
    site.cluster_knobs("c", |knobs| knobs.refuse_upgrade = Some("an administrator must acknowledge".into()));
    site.edit("c", version("4.20.1")).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["OutsideMaintenanceWindow", "opens", "Asia/Tokyo"]).await?;
    site.edit(
        "c",
        spec(json!({"maintenanceWindows": [{"start": "00:00", "durationMinutes": 1440, "timeZone": "Tokio"}]})),
    )
    .await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["InvalidSpec", "Tokio"]).await?;
    assert!(!was_asked(&site, "c"));

    site.edit("c", window(true)).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["must acknowledge"]).await?;
    site.edit("c", window(false)).await?;
    site.wait_until("the request to go", |_| !was_asked(&site, "c")).await?;

    let conf = format!("[[registry]]\nlocation = '{OCP}'\nmirror = [{{location = 'quay.io/copy'}}]");
    site.apply(config_map("mirrors", json!({"registries.conf": conf}))).await?;
    site.edit("c", config(json!({"imageRegistryRef": {"name": "mirrors"}}))).await?;
    site.wait_condition("c", "SpecApplied", "False", &["OutsideMaintenanceWindow", "mirrors"]).await?;
    let has_mirrors =
        || site.workload("c", |it| it.objects.values().any(|object| object.kind() == "ImageDigestMirrorSet"));
    assert_eq!(has_mirrors(), Some(false));
    site.cluster_knobs("c", |knobs| knobs.refuse_upgrade = None);
    site.edit("c", window(true)).await?;
    wait_upgraded(&site, "c", "4.20.1").await?;
    assert_eq!(has_mirrors(), Some(true));
    site.finish().await
}

#[tokio::test]
async fn a_rollout_waits_and_a_remediation_does_not() -> Result<()> {
    let site = installed("window-rollout", &three().patch(CONTROL_PLANE, window(false)), 3).await?;
    site.edit("c", roll(0, "new")).await?;
    site.wait_condition("c", "RollingOut", "False", &["OutsideMaintenanceWindow"]).await?;
    let dead = machine_on(&site, "c-cp-1")?;
    set_down(&site, "c-cp-1", true);
    mark(&site, &dead, true).await?;
    site.wait_gone("Machine", &dead).await?;
    site.wait_for_count("Machine", 3, |it| it.is("EtcdMemberHealthy") && it.is("Available")).await?;
    site.after_a_pass("c").await?;
    assert_eq!(Vec::from_iter(site.hosts().values().map(|host| host.installs.len())), [1, 2, 1]);
    site.edit("c", window(true)).await?;
    site.wait_for_count("Machine", 1, |it| it.deleting()).await?;
    site.finish().await
}
