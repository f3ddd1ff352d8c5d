//! A management cluster that is rebuilt from Git, while its sites run on.

use crate::support::members::three;
use crate::support::*;

/// The hosts are as the samples have them.
fn in_git(cluster: ClusterManifests) -> ClusterManifests {
    let host = spec(json!({"online": true, "rootDeviceHints": {"deviceName": "/dev/sda"}}));
    cluster.patch("BareMetalHost", merged(annotation("inspect.metal3.io", "disabled"), &host))
}

fn consent(id: &str) -> Value {
    spec(json!({"reinstall": {"clusterID": id}}))
}

async fn wait_stopped(site: &Site, hosts: usize, parts: &[&str]) -> Result<String> {
    let parts = [parts, &["ClusterAlreadyRunning", "restore", "spec.reinstall.clusterID"]].concat();
    let control_plane = site.wait_condition("c", "Installed", "False", &parts).await?;
    assert_eq!(site.list(CONFIG).await?.iter().find(|config| config.has("status.dataSecretName")), None);
    assert_eq!((site.boots(), site.workload("c", |it| it.is_up())), (hosts, Some(true)));
    let advice = control_plane.message("Installed").split_once("spec.reinstall.clusterID to ").context("no advice")?.1;
    Ok(advice.split(',').next().unwrap_or_default().to_owned())
}

#[tokio::test]
async fn a_cluster_that_accepts_the_kubeconfig_is_wiped_only_with_consent_that_names_it() -> Result<()> {
    let cluster = in_git(single());
    let site = installed("rebuilt-hub", &cluster, 1).await?;
    let (kubeconfig, id) = (site.published_kubeconfig("c").await?, site.cluster_id("c"));
    site.lose_hub().await?;
    site.start_providers().await?;

    // The Secret comes after the manifests, and the hub cannot reach the site by its name.
    let elsewhere = config(json!({"baseDomain": "elsewhere.example"}));
    let endpoint = spec(json!({"controlPlaneEndpoint": {"host": "api.c.elsewhere.example"}}));
    let cluster = cluster.patch(CONTROL_PLANE, merged(kubeconfig_ref(Some("own")), &elsewhere));
    site.apply_cluster(&cluster.patch("Metal3Cluster", endpoint)).await?;
    site.wait_condition("c", "Installed", "False", &["Secret own does not exist"]).await?;
    site.apply(kubeconfig_secret("own", &kubeconfig)).await?;
    assert_eq!(wait_stopped(&site, 1, &["Secret own"]).await?, id);

    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Unreachable);
    site.start_providers().await?;
    site.edit("c", consent("last-years")).await?;
    wait_stopped(&site, 1, &["not last-years"]).await?;

    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Reachable);
    site.edit("c", consent(&id)).await?;
    site.wait_stage("c", "Installed").await?;
    site.edit("c", kubeconfig_ref(None)).await?;
    assert_ne!(site.wait_ready("c", 1).await?.text("status.clusterID"), id);
    assert_eq!(site.installs_begun("c"), 2);
    site.finish().await
}

#[tokio::test]
async fn without_a_kubeconfig_a_cluster_is_known_by_its_certificate_and_consent_holds_only_once() -> Result<()> {
    let cluster = in_git(ClusterManifests::new("c", 1, 1));
    let site = Site::new("certificate").await?;
    site.keep_field_managers();
    site.apply_cluster(&cluster).await?;
    site.wait_ready("c", 2).await?;
    site.workload("c", |workload| workload.endpoint.has_named_certificate = true);
    let rebuild_hub = async |cluster: &ClusterManifests| {
        site.lose_hub().await?;
        site.start_providers().await?;
        site.apply_cluster(cluster).await
    };
    rebuild_hub(&cluster).await?;
    let first = wait_stopped(&site, 2, &["answered as api.c.lab.example at api.c.lab.example:6443"]).await?;
    assert!(first.starts_with("ca-"), "{first} would be the next cluster's too");
    let cluster = cluster.patch(CONTROL_PLANE, consent(&first));
    site.apply_cluster(&cluster).await?;
    site.wait_ready("c", 2).await?;

    rebuild_hub(&cluster).await?;
    assert_ne!(wait_stopped(&site, 4, &[&format!("not {first}")]).await?, first);
    site.finish().await
}

#[tokio::test]
async fn at_a_vip_only_a_cluster_of_the_same_name_stops_an_install() -> Result<()> {
    let site = installed("same-vip", &in_git(three()), 3).await?;
    let endpoint = |host: &str| spec(json!({"controlPlaneEndpoint": {"host": host}}));
    let neighbour = ClusterManifests::new("other", 3, 0).patch("Metal3Cluster", endpoint("192.168.222.40"));
    site.cluster_knobs("other", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&neighbour).await?;
    site.wait_until("the neighbour's hosts to boot", |_| site.boots() == 6).await?;

    site.lose_hub().await?;
    site.start_providers().await?;
    site.apply_cluster(&in_git(three()).patch("Metal3Cluster", endpoint("nowhere.lab.example"))).await?;
    wait_stopped(&site, 6, &["at 192.168.222.40:6443"]).await?;
    site.finish().await
}

#[tokio::test]
async fn a_hub_that_is_rebuilt_from_git_changes_no_disk_of_a_site_that_answers_or_of_one_that_is_down() -> Result<()> {
    let down = ClusterManifests::new("down", 1, 0).on(Infrastructure::LiveIso);
    let (sites, hosts) = ([in_git(single()), in_git(down)], ["c-cp-0", "down-cp-0"]);
    let site = installed("from-git", &sites[0], 1).await?;
    site.apply_cluster(&sites[1]).await?;
    site.wait_ready("down", 1).await?;
    let before = hosts.map(|host| site.contents(host));
    site.cluster_knobs("down", |knobs| knobs.api = Reachability::Unreachable);
    site.lose_hub().await?;
    site.start_providers().await?;

    // Git still has the deadline of the first install.
    for cluster in sites {
        site.apply_cluster(&cluster.patch("Cluster", annotation(ERASE_UNTIL, "2024-01-01T00:00:00Z"))).await?;
    }
    site.wait_condition("down", "Installed", "False", &["WaitingForEraseConsent", "expired at 2024", "down-cp-0"])
        .await?;
    wait_stopped(&site, 2, &[]).await?;
    site.delete("Cluster", "down").await?;
    site.wait_gone("Cluster", "down").await?;
    assert!(!site.get("BareMetalHost", "down-cp-0").await?.has("spec.consumerRef"));
    assert_eq!((hosts.map(|host| site.contents(host)), site.workload("down", |it| it.is_up())), (before, Some(true)));
    site.finish().await
}

#[tokio::test]
async fn a_site_that_never_answers_does_not_hold_up_a_new_install() -> Result<()> {
    let site = installed("silent", &single(), 1).await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Hanging);
    site.apply(kubeconfig_secret("silent", &site.published_kubeconfig("c").await?)).await?;
    let endpoint = spec(json!({"controlPlaneEndpoint": {"host": "api.c.lab.example"}}));
    let new = ClusterManifests::new("new", 1, 0).patch("Metal3Cluster", endpoint);
    site.apply_cluster(&new.patch(CONTROL_PLANE, kubeconfig_ref(Some("silent")))).await?;
    site.wait_condition("new", "Installed", "False", &["CheckingSite"]).await?;
    site.wait_stage("new", "Installed").await?;
    site.finish().await
}
