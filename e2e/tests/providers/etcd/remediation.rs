//! Control-plane Machines that a health check or the user has marked.

use crate::support::members::*;
use crate::support::*;

async fn wait_answer(site: &Site, machine: &str, reason: &str, cause: &str) -> Result<Value> {
    let is_it = |it: &Value| it.reason("OwnerRemediated") == reason && it.message("OwnerRemediated").contains(cause);
    site.wait_for("Machine", machine, is_it).await
}

#[tokio::test]
async fn marks_wait_for_the_install_and_the_upgrade_but_the_annotation_does_not() -> Result<()> {
    let site =
        installing("marks", &three().patch(CONTROL_PLANE, spec(json!({"remediation": {"maxRetry": 0}})))).await?;
    let early = site.list("Machine").await?.remove(0);
    mark(&site, early.name(), true).await?;
    wait_answer(&site, early.name(), "RemediationDeferred", "until the cluster is installed").await?;
    mark(&site, early.name(), false).await?;
    site.wait_for("Machine", early.name(), |it| it.condition("OwnerRemediated").is_null()).await?;
    site.proceed("c");
    wait_whole(&site, 3).await?;

    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = true);
    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["11%"]).await?;
    let dead = machine_on(&site, "c-cp-2")?;
    set_down(&site, "c-cp-2", true);
    mark(&site, &dead, true).await?;
    // The member's health and the answer are two writes, in either order.
    site.wait_for("Machine", &dead, |it| it.reason("EtcdMemberHealthy") == "NotHealthy").await?;
    assert!(!wait_answer(&site, &dead, "RemediationDeferred", "end of the upgrade").await?.deleting());
    site.assert_installed_once(3);

    site.cluster_knobs("c", |knobs| knobs.stall_learners = true);
    site.patch("Machine", &dead, annotation("cluster.x-k8s.io/remediate-machine", "")).await?;
    site.wait_gone("Machine", &dead).await?;
    let is_paused = || site.workload("c", |it| it.pool("master").is_some_and(|pool| pool.flag("spec.paused")));
    assert_eq!(is_paused(), Some(true));
    site.cluster_knobs("c", |knobs| knobs.stall_learners = false);
    site.wait_until("the pool to go on", |_| is_paused() == Some(false)).await?;
    site.wait_for_count("Machine", 3, |it| it.is("EtcdMemberHealthy") && it.is("Available")).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = false);
    wait_whole(&site, 3).await?;
    assert!(site.list("Event").await?.iter().any(|event| event.text("reason") == "RepairStarted"));

    let replacement = machine_on(&site, "c-cp-2")?;
    set_down(&site, "c-cp-2", true);
    mark(&site, &replacement, true).await?;
    assert!(!wait_answer(&site, &replacement, "CannotBeRemediated", "maxRetry").await?.deleting());
    site.wait_condition("c", "Remediating", "False", &[&replacement, "maxRetry"]).await?;
    assert_kept_quorum(&site);
    site.finish().await
}
