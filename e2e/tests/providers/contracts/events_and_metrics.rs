//! Events and metrics.

use openshift_agent_lab::{process::poll, tls};

use crate::support::*;

/// The reasons of the Events about one kind, oldest first, once there are `count` of them.
async fn reasons(site: &Site, kind: &str, count: usize) -> Result<Vec<String>> {
    poll("the Events", || async {
        let mut events = site.list("Event").await?;
        events.retain(|event| event.text("involvedObject.kind") == kind);
        events.sort_by_key(|event| event.text("eventTime").to_owned());
        Ok((events.len() >= count).then(|| events.iter().map(|event| event.text("reason").to_owned()).collect()))
    })
    .await
}

async fn metrics(site: &Site) -> Result<String> {
    let url = format!("http://{}/metrics", site.provider(Provider::ControlPlane).metrics);
    Ok(tls::client(&site.lab.ca.pem)?.get(url).send().await?.text().await?)
}

#[tokio::test]
async fn an_install_and_an_upgrade_are_announced_and_measured() -> Result<()> {
    let site = installing("signals", &single()).await?;
    let counts_it = |text: &String| text.contains("clusters{phase=\"Installing\"} 1\n");
    let during = poll("the install to be counted", || async { Ok(Some(metrics(&site).await?).filter(counts_it)) });
    assert_mentions(&during.await?, &["install_duration_seconds_count 0\n"]);
    site.proceed("c");
    site.wait_ready("c", 1).await?;
    site.wait_condition("c", "UpgradeCompleted", "True", &[]).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = true);
    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["UpgradeInProgress"]).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = false);

    let expected = ["InstallStarted", "InstallCompleted", "UpgradeStarted", "UpgradeCompleted"];
    assert_eq!(reasons(&site, CONTROL_PLANE, 4).await?, expected);
    assert_eq!(reasons(&site, CONFIG, 3).await?, ["BootDataReady", "HostApproved", "HostJoined"]);
    let expected = [
        "openshift_agent_clusters{phase=\"Installed\"} 1\n",
        "openshift_agent_clusters{phase=\"Installing\"} 0\n",
        "openshift_agent_install_duration_seconds_count 1\n",
        "openshift_agent_upgrade_duration_seconds_count 1\n",
        "openshift_agent_leader 1\n",
    ];
    assert_mentions(&metrics(&site).await?, &expected);
    site.finish().await
}

#[tokio::test]
async fn a_failed_install_is_a_warning() -> Result<()> {
    let site = Site::new("warning").await?;
    site.hardware("c-cp-0", |hardware| (hardware.fail_at, hardware.failing_boots) = (Some(WRITING), 1));
    site.apply_cluster(&single()).await?;
    assert_eq!(reasons(&site, CONTROL_PLANE, 2).await?, ["InstallStarted", "InstallFailed"]);
    assert_eq!(reasons(&site, CONFIG, 3).await?, ["BootDataReady", "HostApproved", "HostFailed"]);
    let warnings = site.list("Event").await?.into_iter().filter(|event| event.text("type") == "Warning").count();
    assert_eq!(warnings, 2);
    assert_mentions(&metrics(&site).await?, &["clusters{phase=\"Failed\"} 1\n"]);
    site.finish().await
}
