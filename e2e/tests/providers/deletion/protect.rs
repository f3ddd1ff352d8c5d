//! The label `protect`.

use openshift_agent_lab::api::{ApiResult, path_of};
use openshift_agent_lab::process::poll;

use crate::support::members::*;
use crate::support::*;

const PROTECT: &str = "openshift-agent.cluster.x-k8s.io/protect";

fn protected(value: Option<&str>) -> Value {
    json!({"metadata": {"labels": {PROTECT: value}}})
}

async fn wait_copied(site: &Site, machines: usize) -> Result<()> {
    for (kind, count) in [(CONTROL_PLANE, machines.min(1)), ("Metal3Machine", machines), ("BareMetalHost", machines)] {
        site.wait_for_count(kind, count, |it| it.label(PROTECT).is_some()).await?;
    }
    Ok(())
}

#[track_caller]
fn assert_refused(outcome: ApiResult) {
    assert_mentions(
        &outcome.expect_err("it was admitted").message,
        &["is protected", "label cluster c openshift-agent"],
    );
}

#[tokio::test]
async fn whatever_would_stop_the_site_is_refused_while_the_providers_are_down() -> Result<()> {
    let site =
        installed("protect", &ClusterManifests::new("c", 1, 1).patch("Cluster", protected(Some("yes"))), 2).await?;
    let neighbour = Site::unstarted("neighbour", Default::default()).await?;
    wait_copied(&site, 2).await?;
    site.kill_providers().await?;

    let namespace = site.get("Namespace", &site.namespace).await?;
    // The API server's own cache of Clusters may be behind.
    let tried = format!("{}?dryRun=All", path_of(&namespace));
    poll("the refusal", || async {
        Ok((site.api.request(reqwest::Method::DELETE, &tried).send().await?.status() == 403).then_some(()))
    })
    .await?;
    let mut objects = vec![namespace];
    for kind in ["Cluster", CONTROL_PLANE, "Metal3Cluster", "MachineDeployment", "Metal3Machine", "BareMetalHost"] {
        objects.extend(site.list(kind).await?);
    }
    for (object, propagation) in objects.iter().flat_map(|object| [(object, "Background"), (object, "Foreground")]) {
        assert_refused(site.api.delete_in(object, propagation).await);
    }
    // As `kubectl replace` with the manifest from Git.
    let replaced = json!({"metadata": {"labels": {PROTECT: null}}, "spec": {"image": null, "consumerRef": null}});
    for patch in
        [replaced, spec(json!({"online": false})), spec(json!({"image": {"url": "https://example.invalid/other"}}))]
    {
        assert_refused(site.patch("BareMetalHost", "c-cp-0", patch).await);
    }
    assert_refused(
        site.patch(CONTROL_PLANE, "c", spec(json!({"reinstall": {"clusterID": site.cluster_id("c")}}))).await,
    );
    neighbour.delete("Namespace", &neighbour.namespace).await?;

    site.start_providers().await?;
    site.patch("Cluster", "c", protected(None)).await?;
    wait_copied(&site, 0).await?;
    site.assert_installed_once(2);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn scaling_remediation_and_a_move_still_work() -> Result<()> {
    let site =
        installed("protect-works", &ClusterManifests::new("c", 3, 1).patch("Cluster", protected(Some("true"))), 4)
            .await?;
    wait_copied(&site, 4).await?;
    site.scale_workers("c", 0).await?;
    wait_whole(&site, 3).await?;
    let dead = machine_on(&site, "c-cp-1")?;
    set_down(&site, "c-cp-1", true);
    mark(&site, &dead, true).await?;
    site.wait_gone("Machine", &dead).await?;
    wait_whole(&site, 3).await?;
    wait_copied(&site, 3).await?;
    site.move_cluster("c").await?;
    site.wait_ready("c", 3).await?;
    site.finish().await
}
