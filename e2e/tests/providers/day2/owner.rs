//! A cluster that another management cluster has adopted.

use crate::support::*;

#[tokio::test]
async fn the_earlier_owner_only_reads_and_its_deletion_stops_nothing() -> Result<()> {
    const MARK: &str = "openshift-agent.cluster.x-k8s.io/owner";
    let site = installed("owned", &single().spare_workers(1), 1).await?;
    site.wait_until("our mark", |_| {
        site.workload("c", |it| it.cluster_version.annotation(MARK).is_some()) == Some(true)
    })
    .await?;
    let theirs = json!({"controlPlane": "new/c", "token": "theirs"}).to_string();
    site.workload("c", |it| {
        (it.cluster_version["metadata"]["annotations"][MARK], it.requests) = (json!(theirs), Vec::new())
    });

    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_condition("c", "Ready", "False", &["OwnedElsewhere"]).await?;
    site.scale_workers("c", 1).await?;
    site.wait_config("Ready", &["OwnedElsewhere"]).await?;
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;

    site.assert_installed_once(1);
    let seen =
        site.workload("c", |it| (it.is_up(), it.requests.iter().find(|request| !request.starts_with("GET")).cloned()));
    assert_eq!(seen, Some((true, None)));
    site.finish().await
}
