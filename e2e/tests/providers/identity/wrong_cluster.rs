//! A kubeconfig that opens another site's cluster.

use crate::support::bystander::Bystander;
use crate::support::members::*;
use crate::support::*;

async fn two_sites(name: &str, cluster: &ClusterManifests, machines: usize) -> Result<(Site, Bystander)> {
    tokio::try_join!(installed(name, cluster, machines), Bystander::install(cluster, machines))
}

async fn wait_mismatch(site: &Site, other: &Bystander, type_: &str, status: &str) -> Result<Value> {
    site.wait_condition("c", type_, status, &["WrongCluster", &site.cluster_id("c"), &other.site.cluster_id("c")]).await
}

#[tokio::test]
async fn another_sites_kubeconfig_is_not_published_and_neither_an_upgrade_nor_a_deletion_reaches_it() -> Result<()> {
    let (site, other) = two_sites("wrong-ref", &three(), 3).await?;
    let own = site.published_kubeconfig("c").await?;
    site.apply(kubeconfig_secret("theirs", &other.kubeconfig)).await?;
    site.edit("c", merged(kubeconfig_ref(Some("theirs")), &spec(json!({"distributionVersion": "4.20.1"})))).await?;
    wait_mismatch(&site, &other, "Ready", "False").await?;

    site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.20.1").await?;
    let machine = machine_on(&site, "c-cp-0")?;
    site.delete("Machine", &machine).await?;
    site.wait_gone("Machine", &machine).await?;
    assert_eq!(site.published_kubeconfig("c").await?, own);
    site.edit("c", kubeconfig_ref(None)).await?;
    wait_whole(&site, 3).await?;
    assert_eq!(site.get(CONTROL_PLANE, "c").await?.text("status.clusterID"), site.cluster_id("c"));
    other.assert_untouched();
    site.finish().await
}

#[tokio::test]
async fn a_wrong_kubeconfig_is_taken_back_or_left_unused_wherever_it_was_put() -> Result<()> {
    let (site, other) = two_sites("wrong-secret", &single().spare_workers(1), 1).await?;
    let own = site.published_kubeconfig("c").await?;
    let theirs = |key: &str| json!({"data": {key: base64(&other.kubeconfig)}});

    // Already published, from the reference.
    site.kill_providers().await?;
    site.apply(kubeconfig_secret("theirs", &other.kubeconfig)).await?;
    site.patch("Secret", "c-kubeconfig", theirs("value")).await?;
    site.patch(CONTROL_PLANE, "c", kubeconfig_ref(Some("theirs"))).await?;
    site.start_providers().await?;
    wait_mismatch(&site, &other, "KubeconfigAvailable", "False").await?;
    site.wait_for("Secret", "c-kubeconfig", |it| it.secret("value").as_ref() == Some(&own)).await?;
    site.edit("c", kubeconfig_ref(None)).await?;
    site.wait_ready("c", 1).await?;

    // In the installer's Secret.
    site.patch("Secret", "c-admin-kubeconfig", theirs("kubeconfig")).await?;
    wait_mismatch(&site, &other, "KubeconfigAvailable", "False").await?;
    assert_eq!(site.published_kubeconfig("c").await?, own);
    site.patch("Secret", "c-admin-kubeconfig", json!({"data": {"kubeconfig": base64(&own)}})).await?;
    site.wait_ready("c", 1).await?;

    // In a published Secret that is the user's own, while a worker joins and the version is raised.
    site.kill_providers().await?;
    site.delete("Secret", "c-kubeconfig").await?;
    site.apply(kubeconfig_secret("c-kubeconfig", &other.kubeconfig)).await?;
    site.start_providers().await?;
    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    let control_plane = wait_mismatch(&site, &other, "Available", "Unknown").await?;
    assert_eq!(control_plane.text("status.distributionVersion"), "4.20.0");
    site.scale_workers("c", 1).await?;
    site.wait_for_count(CONFIG, 1, |it| it.message("CertificatesApproved").contains(&other.site.cluster_id("c")))
        .await?;
    site.delete("Secret", "c-kubeconfig").await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.20.1").await?;
    site.wait_ready("c", 2).await?;
    other.assert_untouched();
    site.finish().await
}

#[tokio::test]
async fn a_site_that_does_not_answer_keeps_what_is_published() -> Result<()> {
    let site = installed("unproven", &single(), 1).await?;
    let published = site.published_kubeconfig("c").await?;
    let renewed = format!("{published}\n# renewed\n");
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Unreachable);
    site.apply(kubeconfig_secret("own", &renewed)).await?;
    site.edit("c", kubeconfig_ref(Some("own"))).await?;
    site.wait_condition("c", "KubeconfigAvailable", "False", &["Secret own", "cannot read ClusterVersion"]).await?;
    assert_eq!(site.published_kubeconfig("c").await?, published);
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Reachable);
    site.wait_for("Secret", "c-kubeconfig", |it| it.secret("value").as_ref() == Some(&renewed)).await?;
    site.finish().await
}

#[tokio::test]
async fn a_lost_record_takes_no_cluster_for_its_own_whose_nodes_are_not() -> Result<()> {
    let (site, other) = two_sites("wrong-rebuilt", &single(), 1).await?;
    let own = site.published_kubeconfig("c").await?;
    site.restore_edited(|object| match object.name() {
        "c-kubeconfig" => object["data"]["value"] = json!(base64(&other.kubeconfig)),
        "c-admin-kubeconfig" => object["metadata"]["name"] = json!("lost"),
        "c" if object.kind() == CONTROL_PLANE => *object = merged(object.take(), &annotation(RECORD, Value::Null)),
        _ => {}
    })
    .await?;
    let says_so = |it: &Value| it.message("Ready").contains(&other.site.cluster_id("c"));
    assert!(!site.wait_for(CONTROL_PLANE, "c", says_so).await?.has("status.clusterID"));

    site.apply(kubeconfig_secret("own", &own)).await?;
    site.edit("c", kubeconfig_ref(Some("own"))).await?;
    assert_eq!(site.wait_ready("c", 1).await?.text("status.clusterID"), site.cluster_id("c"));
    other.assert_untouched();
    site.assert_installed_once(1);
    site.finish().await
}
