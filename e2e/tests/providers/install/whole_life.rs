//! From manifests to Nodes, and back to nothing.

use anyhow::Result;
use openshift_agent_lab::{ClusterManifests, Json, Site};

async fn install_and_delete(name: &str, control_planes: usize, workers: usize) -> Result<()> {
    let site = Site::new(name).await?;
    site.apply_cluster(&ClusterManifests::new("c", control_planes, workers)).await?;
    site.wait_installed("c", control_planes + workers).await?;

    let nodes = site.nodes("c").await?;
    let with_role = |role: &str| nodes.iter().filter(|node| node.label(role).is_some()).count();
    assert_eq!(with_role("node-role.kubernetes.io/control-plane"), control_planes);
    assert_eq!(with_role("node-role.kubernetes.io/worker"), workers);
    assert!(nodes.iter().all(|node| node.text("spec.providerID").starts_with("metal3://")));
    for (host, record) in site.hosts() {
        assert_eq!((record.boots.len(), record.installs.len()), (1, 1), "{host}");
    }

    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    site.wait_for_count("BareMetalHost", 0, |host| host.has("spec.consumerRef")).await?;
    site.finish().await
}

#[tokio::test]
async fn a_single_node_installs_and_is_deleted() -> Result<()> {
    install_and_delete("single", 1, 0).await
}

#[tokio::test]
async fn three_control_planes_and_two_workers_install_and_are_deleted() -> Result<()> {
    install_and_delete("five", 3, 2).await
}
