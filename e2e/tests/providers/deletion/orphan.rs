//! `deletionPolicy: Orphan`.

use crate::support::*;

async fn armed(name: &str, workers: usize) -> Result<Site> {
    let site = Site::new(name).await?;
    site.knobs(|knobs| knobs.metal3_machine_owns_host = true);
    site.apply_cluster(
        &ClusterManifests::new("c", 1, workers).patch(CONTROL_PLANE, spec(json!({"deletionPolicy": "Orphan"}))),
    )
    .await?;
    site.wait_ready("c", 1 + workers).await?;
    site.wait_condition("c", "ReadyToOrphan", "True", &[]).await?;
    Ok(site)
}

async fn assert_it_runs_on(site: &Site) -> Result<()> {
    site.wait_nothing_left().await?;
    site.assert_installed_once(2);
    let is_untouched = |node: &Value| node.is("Ready") && !node.flag("spec.unschedulable");
    assert_eq!(site.workload("c", |it| it.nodes.values().filter(|node| is_untouched(node)).count()), Some(2));
    Ok(())
}

async fn assert_hosts_are_kept(site: &Site) -> Result<()> {
    let is_kept = |host: &Value| {
        host.has("spec.consumerRef")
            && host.has("spec.image")
            && !host.deleting()
            && host.owner("Metal3Machine").is_none()
    };
    assert_eq!(site.list("BareMetalHost").await?.iter().filter(|host| is_kept(host)).count(), 2);
    Ok(())
}

#[tokio::test]
async fn a_worker_can_be_scaled_away_but_a_prune_that_begins_with_its_group_stops_none() -> Result<()> {
    let site = armed("orphan-prune", 2).await?;
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    site.wait_for_count("BareMetalHost", 1, |host| !host.has("spec.consumerRef")).await?;

    site.apply_cluster(&ClusterManifests::new("other", 1, 0).patch("BareMetalHost", Value::Null).patch(
        "Metal3MachineTemplate",
        spec(json!({"template": {"spec": {"hostSelector": {"matchLabels": {"pool": "c-control-plane"}}}}})),
    ))
    .await?;
    let beside = site.wait_config("Ready", &["No available BareMetalHost"]).await?;
    assert!(!beside.message("Ready").contains("adopt"), "the site still has its Cluster");

    site.delete("MachineDeployment", "c-workers").await?;
    site.wait_condition("c", "ReadyToOrphan", "False", &["MachineDeployment was deleted"]).await?;
    for kind in [CONTROL_PLANE, "Cluster"] {
        site.delete(kind, "c").await?;
    }
    site.wait_config("Ready", &["No available BareMetalHost", "c-cp-0 runs a site", "adopt"]).await?;
    site.delete("Cluster", "other").await?;
    site.wait_nothing_left().await?;
    assert_hosts_are_kept(&site).await?;
    assert_eq!(site.workload("c", |it| it.nodes.values().filter(|node| node.is("Ready")).count()), Some(2));
    site.finish().await
}

#[tokio::test]
async fn a_deletion_in_the_foreground_leaves_the_site_running() -> Result<()> {
    let site = armed("orphan-foreground", 1).await?;
    site.api.delete_in(&site.get("Cluster", "c").await?, "Foreground").await?;
    assert_it_runs_on(&site).await?;
    assert_hosts_are_kept(&site).await?;
    site.finish().await
}

#[tokio::test]
async fn deleting_the_namespace_leaves_the_site_running() -> Result<()> {
    let site = armed("orphan-namespace", 1).await?;
    site.delete("Namespace", &site.namespace).await?;
    assert_it_runs_on(&site).await?;
    site.wait_for_count("BareMetalHost", 0, |_| true).await?;
    site.finish().await
}
