use super::*;

fn upgrade(settings: Value) -> Value {
    spec(json!({"upgrade": settings}))
}

#[tokio::test]
async fn only_a_recommended_update_starts_and_one_request_serves_the_channel() -> Result<()> {
    let site = Site::new("graph").await?;
    // The lab counts requests by channel.
    let channel = upgrade(json!({"channel": site.namespace.replace("graph", "stable")}));
    for name in ["c", "other"] {
        site.apply_cluster(&ClusterManifests::new(name, 1, 0).without_group().patch(CONTROL_PLANE, channel.clone()))
            .await?;
    }
    site.wait_for_count(CONTROL_PLANE, 2, |it| it.is("Ready")).await?;
    site.edit("c", version("4.22.0")).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["path is 4.20.1, then 4.21.0, then 4.22.0"]).await?;
    site.edit("c", version("4.21.0")).await?;
    let risk =
        ["UpdateNotRecommended", "LostTimeSync: Nodes with an older PTP", "https://issues.example.com/browse/LAB-1"];
    site.wait_condition("c", "UpgradeCompleted", "False", &risk).await?;
    site.edit("other", version("4.20.1")).await?;
    wait_upgraded(&site, "other", "4.20.1").await?;
    assert_eq!(
        (was_asked(&site, "c"), site.lab.registry.requests(channel.text("spec.upgrade.channel")).len()),
        (false, 1)
    );

    let own = |path: &str| json!(format!("https://mirror.lab.example:5000/{path}"));
    site.edit("c", upgrade(json!({"acceptRisks": ["LostTimeSync"], "updateServiceURL": own("graph")}))).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["UpdateGraphUnavailable", "5000/graph"]).await?;
    site.edit("c", upgrade(json!({"updateServiceURL": own("api/upgrades_info/v1/graph")}))).await?;
    wait_upgraded(&site, "c", "4.21.0").await?;
    site.finish().await
}

#[tokio::test]
async fn without_a_channel_the_clusters_own_objection_counts() -> Result<()> {
    let site = installed("no-channel", &single(), 1).await?;
    let risk =
        json!({"name": "SlowDisks", "message": "etcd may stall.", "url": "https://issues.example.com/browse/LAB-2"});
    let update = json!({"release": {"version": "4.20.1"}, "risks": [risk], "conditions": [{"type": "Recommended", "status": "False"}]});
    site.workload("c", |it| it.cluster_version["status"]["conditionalUpdates"] = json!([update]));
    site.edit("c", version("4.20.1")).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["UpdateNotRecommended", "SlowDisks: etcd may stall."])
        .await?;
    assert!(!was_asked(&site, "c"));
    site.edit("c", upgrade(json!({"acceptRisks": ["SlowDisks"]}))).await?;
    wait_upgraded(&site, "c", "4.20.1").await?;
    site.finish().await
}
