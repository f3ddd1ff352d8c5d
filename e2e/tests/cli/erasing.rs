//! The commands that ask before something is lost.

use openshift_agent_lab::ERASE_UNTIL;

use crate::support::*;

#[tokio::test]
async fn allow_erase_lists_the_disks_asks_and_sets_the_deadline() -> Result<()> {
    let site = Site::new("allow-erase").await?;
    let (no_consent, deadline) = (json!({"metadata": {"annotations": {ERASE_UNTIL: ""}}}), async || {
        anyhow::Ok(site.get("Cluster", "c").await?.annotation(ERASE_UNTIL).unwrap_or_default().to_owned())
    });
    expect(&site, "allow-erase c --dry-run", 0, &["no Cluster c yet", ERASE_UNTIL]).await?;
    expect(&site, "allow-erase c --yes", 1, &["there is no Cluster c"]).await?;
    site.apply_cluster(&ClusterManifests::new("c", 1, 1).patch("Cluster", no_consent)).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.reason("Installed") == "WaitingForEraseConsent").await?;
    expect(&site, "status c", 1, &["Problem:", "allow-erase c -n"]).await?;

    // The template does not ask for cleaning, but one Machine does.
    let host = site.wait_for("BareMetalHost", "c-cp-0", |host| host.has("spec.consumerRef")).await?;
    let set_mode = async |mode: &str| {
        site.patch(
            "Metal3Machine",
            host.text("spec.consumerRef.name"),
            json!({"spec": {"automatedCleaningMode": mode}}),
        )
        .await
    };
    set_mode("metadata").await?;
    expect(&site, "allow-erase c", 1, &["BareMetalHost c-cp-0: every disk"]).await?;
    set_mode("disabled").await?;

    let disks = ["BareMetalHost c-cp-0: /dev/sda (200 GB, serial serial-sda)", "BareMetalHost c-worker-0: /dev/sda"];
    expect(&site, "allow-erase c", 1, &[disks[0], disks[1], "[y/N]", "nothing was changed"]).await?;
    expect(&site, "allow-erase c --for 721h", 2, &["30 days"]).await?;
    let for_git = parse_yaml(&expect(&site, "allow-erase c --dry-run --for 720h", 0, &disks).await?)?.remove(0);
    assert_eq!((for_git.annotation(ERASE_UNTIL).is_some(), deadline().await?), (true, String::new()));

    let agreed = answering(&site, "allow-erase c", "y\n").await?;
    assert_mentions(&agreed.out, &[&format!("until {}.", deadline().await?)]);
    site.wait_installed("c", 2).await?;

    let scale = "nodegroup scale c workers --replicas 0";
    expect(&site, scale, 1, &["removes 1 worker: c-worker-0", "routers", "nothing was changed"]).await?;
    let cleaning = json!({"spec": {"template": {"spec": {"automatedCleaningMode": "metadata"}}}});
    site.patch("Metal3MachineTemplate", "c-workers", cleaning).await?;
    site.wait_for_count("OpenshiftAssistedConfig", 1, |config| config.is("CleaningEnabled")).await?;
    expect(&site, scale, 1, &["erases every disk", "nothing was changed"]).await?;
    expect(&site, "nodegroup scale c workers --remove c-worker-0", 1, &["nothing was changed"]).await?;
    assert_eq!(site.get("MachineDeployment", "c-workers").await?.number("spec.replicas"), 1);
    expect(&site, &format!("{scale} --yes {WAIT}"), 0, &["changed"]).await?;
    site.finish().await
}

#[tokio::test]
async fn a_host_that_waits_for_the_user_at_the_installer_is_a_problem() -> Result<()> {
    let site = Site::new("user-action").await?;
    site.cluster_knobs("c", |knobs| knobs.iso_boots_again = true);
    site.apply_cluster(&ClusterManifests::new("c", 1, 0).on(Infrastructure::LiveIso)).await?;
    site.wait_for_count("OpenshiftAssistedConfig", 1, |it| it.reason("Ready") == "WaitingForUserAction").await?;
    expect(&site, "status c", 1, &["Problem:", "booted the installation image", "Boot the host from its disk"]).await?;
    site.finish().await
}
