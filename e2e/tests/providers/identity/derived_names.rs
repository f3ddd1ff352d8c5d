//! Valid names that lead to one Secret.

use crate::support::*;

const SHARED: &str = "edge-admin-kubeconfig";

async fn second_waits(first: &str, second: &str, waits_for_install: bool) -> Result<()> {
    let site = Site::new("collision").await?;
    site.apply_cluster(&ClusterManifests::new(first, 1, 0)).await?;
    if waits_for_install {
        site.wait_ready(first, 1).await?;
    }
    site.apply_cluster(&ClusterManifests::new(second, 1, 0).version("4.20.1")).await?;
    let waiting = site.wait_condition(second, "Installed", "False", &["NameTaken", SHARED]).await?;
    assert_eq!(site.wait_ready(first, 1).await?.text("status.distributionVersion"), "4.20.0");
    assert_eq!((waiting.number("status.replicas"), site.boots()), (0, 1));

    let before = site.get("Secret", SHARED).await?;
    site.after_a_pass(second).await?;
    site.delete("Cluster", second).await?;
    site.wait_gone("Cluster", second).await?;
    assert_eq!(site.get("Secret", SHARED).await?, before);
    assert_eq!(site.nodes(first).await?.len(), 1);
    site.finish().await
}

#[tokio::test]
async fn of_edge_and_edge_admin_the_second_waits_and_leaves_the_first_alone() -> Result<()> {
    let orders = [("edge", "edge-admin", true), ("edge-admin", "edge", true), ("edge", "edge-admin", false)];
    futures::future::try_join_all(orders.map(|(first, second, waits)| second_waits(first, second, waits)))
        .await
        .map(drop)
}

#[tokio::test]
async fn a_config_does_not_take_the_kubeconfig_of_its_name_for_bootstrap_data() -> Result<()> {
    let site = installed("config-name", &single().spare_workers(1), 1).await?;
    let name = "c-kubeconfig";
    let reference =
        |group: &str, kind: &str| json!({"apiGroup": format!("{group}.cluster.x-k8s.io"), "kind": kind, "name": name});
    let infrastructure = site.get("Metal3MachineTemplate", "c-workers").await?.at("spec.template.spec").clone();
    let machine = json!({
        "clusterName": "c",
        "bootstrap": {"configRef": reference("bootstrap", CONFIG)},
        "infrastructureRef": reference("infrastructure", "Metal3Machine"),
    });
    for (kind, spec) in [(CONFIG, json!({})), ("Metal3Machine", infrastructure), ("Machine", machine)] {
        site.apply(json!({"kind": kind, "metadata": {"name": name, "labels": {CLUSTER_LABEL: "c"}}, "spec": spec}))
            .await?;
    }
    let config = site.wait_for(CONFIG, name, |it| it.reason("Ready") == "CreatingSecretFailed").await?;
    assert_eq!((config.has("status.dataSecretName"), site.boots()), (false, 1));
    site.finish().await
}
