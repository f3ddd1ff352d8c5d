//! A cluster that moves to another management cluster.

use openshift_agent_lab::{Options, kinds::Metal3Version};

use crate::support::*;

#[tokio::test]
async fn a_moved_cluster_keeps_its_hosts_and_takes_a_new_worker() -> Result<()> {
    let cluster = ClusterManifests::new("c", 3, 1)
        .spare_workers(1)
        .patch(CONTROL_PLANE, config(json!({"manifestsConfigMapRefs": [{"name": "extra"}]})))
        .patch(CONFIG_TEMPLATE, spec(json!({"template": {"spec": {"pullSecretRef": {"name": "for-workers"}}}})));
    let site = Site::new("move").await?;
    site.apply(config_map("extra", json!({"extra.yaml": "kind: Namespace"}))).await?;
    site.apply(config_map("unrelated", json!({}))).await?;
    site.apply(pull_secret("for-workers", &site.pull_secret("workers-password"))).await?;
    site.apply_cluster(&cluster).await?;
    site.wait_ready("c", 4).await?;
    let names = |objects: Vec<Value>| objects.iter().map(|it| it.name().to_owned()).collect::<Vec<_>>();
    let (machines, nodes) = (names(site.list("Machine").await?), site.nodes("c").await?);
    let password = site.get("Secret", "c-admin-password").await?.secret("password");
    site.wait_for("Secret", "c-admin-password-copy", |_| true).await?;

    site.move_cluster("c").await?;

    let control_plane = site.wait_ready("c", 4).await?;
    assert!(control_plane.is("Available") && control_plane.is("SpecApplied"), "{}", site.describe());
    assert_eq!(site.find("ConfigMap", "unrelated").await?, None);
    assert_eq!(site.get("Secret", "c-admin-password").await?.secret("password"), password);
    assert_eq!(names(site.list("Machine").await?), machines);
    let uids = |nodes: Vec<Value>| {
        nodes.iter().map(|node| (node.name().to_owned(), node.uid().to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(uids(site.nodes("c").await?), uids(nodes));
    site.scale_workers("c", 2).await?;
    site.wait_ready("c", 5).await?;
    site.assert_installed_once(5);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_moved_machine_without_a_data_template_is_ready_again() -> Result<()> {
    for (name, metal3) in [("move-v1beta1", Metal3Version::V1beta1), ("move-v1beta2", Metal3Version::V1beta2)] {
        let site = Site::with_options(name, Options { metal3, ..Options::default() }).await?;
        site.apply_cluster(&single().on(Infrastructure::LiveIso)).await?;
        site.wait_ready("c", 1).await?;
        site.wait_for("Secret", "c-admin-password-copy", |_| true).await?;
        assert!(!site.list("Metal3Machine").await?[0].has("spec.dataTemplate"));
        site.move_cluster("c").await?;
        site.wait_for_count("Machine", 1, |machine| machine.is("Ready")).await?;
        site.finish().await?;
    }
    Ok(())
}
