//! Cluster API's core with each infrastructure provider.

use anyhow::Result;
use openshift_agent_lab::{
    ClusterManifests, Hardware, Infrastructure, Json, Metal3Version, Site,
    kinds::{CONFIG_TEMPLATE, CONTROL_PLANE},
};
use serde_json::{Value, json};

use crate::by_hand::*;

/// One Machine of a MachineDeployment, booted into a single-node install. Returns the Machine.
async fn boot_machine(site: &Site, infrastructure: Infrastructure, cluster_patch: Value) -> Result<Value> {
    cluster(site, 1, 0, json!({})).await?;
    infra_env(site, "e", json!({})).await?;
    secret(site, "data", "value", &discovery_ignition(site, "e").await?).await?;
    let bootstrap = json!({"bootstrap": {"configRef": null, "dataSecretName": "data"}});
    let manifests = ClusterManifests::new("c", 0, 1)
        .on(infrastructure)
        .patch(CONTROL_PLANE, Value::Null)
        .patch(CONFIG_TEMPLATE, Value::Null)
        .patch("Metal3Cluster", cluster_patch)
        .patch("Cluster", json!({"spec": {"controlPlaneRef": null}}))
        .patch("MachineDeployment", json!({"spec": {"template": {"spec": bootstrap}}}));
    site.apply_cluster(&manifests).await?;
    Ok(site.wait_for_count("Machine", 1, |_| true).await?.remove(0))
}

/// Returns the Machine's name.
async fn install_on_metal3(site: &Site, cluster_patch: Value) -> Result<String> {
    let machine = boot_machine(site, Infrastructure::DiskImage, cluster_patch).await?;
    let labels = json!({"metal3.io/uuid": site.get("BareMetalHost", "c-worker-0").await?.uid()});
    approve(site, &Hardware::new("c-worker-0").id(), json!({"nodeLabels": labels})).await?;
    publish_kubeconfig(site).await?;
    state(site, INSTALL, "c", "adding-hosts").await?;
    Ok(machine.name().into())
}

#[tokio::test]
async fn metal3_v1beta1_sets_no_provider_id_until_the_cloud_provider_is_off() -> Result<()> {
    let site = site("v1beta1").await?;
    let machine = install_on_metal3(&site, json!({"spec": {"noCloudProvider": null}})).await?;
    assert!(!site.nodes("c").await?[0].has("spec.providerID"));
    site.patch("Metal3Cluster", "c", json!({"spec": {"noCloudProvider": true}})).await?;
    let running = site.wait_for("Machine", &machine, |it| it.is("Available")).await?;
    assert_eq!(running.text("spec.providerID"), format!("metal3://{}/c-worker-0/{machine}", site.namespace));

    let hook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/test";
    site.patch("Machine", &machine, json!({"metadata": {"annotations": {hook: ""}}})).await?;
    site.delete("Cluster", "c").await?;
    site.wait_for("Machine", &machine, |it| it.reason("Deleting") == "WaitingForPreTerminateHook").await?;
    assert!(site.get("BareMetalHost", "c-worker-0").await?.has("spec.image"));
    site.patch("Machine", &machine, json!({"metadata": {"annotations": {hook: null}}})).await?;
    site.wait_gone("Cluster", "c").await?;
    assert!(!site.get("BareMetalHost", "c-worker-0").await?.has("spec.consumerRef"));
    site.finish().await
}

#[tokio::test]
async fn a_metal3_v1beta2_host_is_not_booted_again_by_an_edit_or_a_restore() -> Result<()> {
    let site = site_with("v1beta2", Metal3Version::V1beta2).await?;
    let machine = install_on_metal3(&site, json!({})).await?;
    let before = site.wait_for("Machine", &machine, |it| it.is("Available")).await?;
    let edit = json!({"spec": {"image": {"url": "https://example.invalid/other.qcow2"}}});
    let edited = site.patch("Metal3Machine", &machine, edit).await?;
    assert_eq!(edited.annotation("cluster.x-k8s.io/cloned-from-name"), Some("c-workers"));
    assert_eq!((edited.owner("Machine"), edited.owner("MachineSet")), (Some(machine.as_str()), None));

    site.restore().await?;
    // As with the real CAPM3, it is not ready until the bootstrap provider has put Metal3DataReady back.
    let is_back = |it: &Value| it.uid() != before.uid() && it.text("status.phase") == "Running";
    assert!(!site.wait_for("Machine", &machine, is_back).await?.is("InfrastructureReady"));
    assert_eq!(site.host("c-worker-0").boots.len(), 1);
    site.finish().await
}

#[tokio::test]
async fn the_generic_provider_names_its_node_and_a_deleted_machine_is_replaced() -> Result<()> {
    let site = site("generic").await?;
    let machine = boot_machine(&site, Infrastructure::Generic, json!({})).await?;
    approve(&site, &Hardware::new(machine.name()).id(), json!({"hostname": "renamed"})).await?;
    publish_kubeconfig(&site).await?;
    let running = site.wait_for("Machine", machine.name(), |it| it.is("Available")).await?;
    assert_eq!(running.text("status.nodeRef.name"), "renamed");

    site.delete("Machine", machine.name()).await?;
    site.wait_for_count("Machine", 1, |it| it.name() != machine.name()).await?;
    site.finish().await
}
