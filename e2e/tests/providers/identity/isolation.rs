//! One cluster cannot hurt another.

use std::collections::BTreeSet;

use openshift_agent_lab::{Launch, Options};

use crate::support::*;

#[tokio::test]
async fn clusters_of_the_same_name_under_one_pair_of_providers_share_nothing() -> Result<()> {
    // Providers that serve every namespace would take the other tests' clusters too.
    let site = || Site::unstarted("twin", Options { apart: "twins", ..Options::default() });
    let (kept, deleted, smaller) = (site().await?, site().await?, site().await?);
    for provider in Provider::BOTH {
        kept.provider(provider).restart_with(|_| Launch::default()).await?;
    }
    let twins = [(&kept, 1, "4.20.0"), (&deleted, 0, "4.20.0"), (&smaller, 0, "4.21.0")];
    let install = async |(site, workers, version): (&Site, usize, &str)| {
        site.apply_cluster(&ClusterManifests::new("c", 1, workers).version(version)).await?;
        assert_eq!(site.wait_ready("c", 1 + workers).await?.text("status.distributionVersion"), version);
        Ok::<_, anyhow::Error>(site.get("Secret", "c-kubeconfig").await?.text("data.value").to_owned())
    };
    let kubeconfigs = futures::future::try_join_all(twins.map(install)).await?;
    assert_eq!(BTreeSet::from_iter(kubeconfigs).len(), 3);
    deleted.delete_and_finish("c").await?;

    for (site, machines, tag) in [(&kept, 2, "4.20.0-x86_64"), (&smaller, 1, "4.21.0-x86_64")] {
        let set = site.get("ClusterImageSet", site.get(INSTALL, "c").await?.text("spec.imageSetRef.name")).await?;
        assert_eq!(set.text("spec.releaseImage"), site.by_digest(OCP, tag));
        assert!(site.after_a_pass("c").await?.is("Ready"));
        site.assert_installed_once(machines);
    }
    smaller.edit("c", spec(json!({"distributionVersion": "4.22.0"}))).await?;
    smaller.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.22.0").await?;
    assert_eq!(kept.workload("c", |it| it.cluster_version.has("spec.desiredUpdate")), Some(false));
    smaller.finish().await?;
    kept.finish().await
}

#[tokio::test]
async fn a_cluster_that_hangs_holds_up_no_other_and_is_reported() -> Result<()> {
    let site = installed("hanging", &single(), 1).await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Hanging);
    site.after_a_pass("c").await?;
    site.apply_cluster(&ClusterManifests::new("other", 1, 0)).await?;
    site.wait_ready("other", 1).await?;
    site.wait_condition("c", "Available", "Unknown", &["ConnectionDown"]).await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Reachable);
    site.wait_ready("c", 1).await?;
    site.finish().await
}

#[tokio::test]
async fn an_object_that_cannot_be_decoded_stops_no_watch() -> Result<()> {
    let site = Site::new("undecodable").await?;
    let documents = ClusterManifests::new("odd", 1, 0).documents(&site);
    site.apply(documents.into_iter().find(|it| it.kind() == CONTROL_PLANE).context("no control plane")?).await?;
    site.wait_condition("odd", "Ready", "False", &["WaitingForCluster"]).await?;
    // The API server takes any character before a fraction of a second, and no RFC 3339 parser does.
    let time = "2026-01-01T00:00:00x5Z";
    let odd = json!({"type": "Ready", "status": "True", "reason": "Odd", "message": "", "lastTransitionTime": time});
    site.patch(CONTROL_PLANE, "odd/status", json!({"status": {"conditions": [odd]}})).await?;

    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&single()).await?;
    site.wait_until("the host to boot", |_| site.boots() == 1).await?;
    // After a restart it comes in a list, and not in a watch.
    site.start_providers().await?;
    site.proceed("c");
    site.wait_ready("c", 1).await?;
    site.finish().await
}

#[tokio::test]
async fn a_foreign_cluster_deployment_of_the_same_name_is_left_alone() -> Result<()> {
    let site = Site::new("foreign").await?;
    let own = json!({"clusterName": "theirs", "baseDomain": "example.com", "platform": {"none": {}}});
    let foreign = site.apply(json!({"kind": "ClusterDeployment", "metadata": {"name": "c"}, "spec": own})).await?;
    let kubeconfig = json!({"kind": "Secret", "metadata": {"name": "c-admin-kubeconfig"}, "data": {"kubeconfig": ""}});
    let owner = json!({"apiVersion": foreign["apiVersion"], "kind": foreign.kind(), "name": "c", "uid": foreign.uid()});
    let kubeconfig = site.apply(merged(kubeconfig, &json!({"metadata": {"ownerReferences": [owner]}}))).await?;
    site.apply_cluster(&single()).await?;
    site.wait_condition("c", "Ready", "False", &["NameTaken", "ClusterDeployment c"]).await?;

    site.delete("Cluster", "c").await?;
    site.wait_until("only the foreign object to be left", |_| site.leftovers() == ["ClusterDeployment c"]).await?;
    assert_eq!(site.get("ClusterDeployment", "c").await?, foreign);
    assert_eq!(site.get("Secret", "c-admin-kubeconfig").await?, kubeconfig);
    assert_eq!(site.boots(), 0);
    site.finish().await
}
