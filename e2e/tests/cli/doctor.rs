//! The lab runs no Pod, so this test writes the Deployments' status itself. No other test reads it.

use openshift_agent_lab::{Metal3Version, process::poll};

use crate::support::*;

const VARIABLE: &str = "LIVE_ISO_FORCE_PERSISTENT_BOOT_DEVICE";

async fn deploy(site: &Site, name: &str, container: Value) -> Result<()> {
    let container = openshift_agent_lab::json::merged(json!({"name": "manager", "image": "none"}), &container);
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container]}});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    site.apply(json!({"kind": "Deployment", "metadata": {"name": name}, "spec": spec})).await?;
    Ok(())
}

#[tokio::test]
async fn each_fault_is_found_and_clears_once_it_is_fixed() -> Result<()> {
    let site = Site::unstarted("doctor", Options::default()).await?;
    let doctor = format!("doctor -n {}", site.namespace);
    let bare = [
        "FAILED Bootstrap",
        "FAILED Control plane",
        "no available Pod",
        "warning Installer",
        "skipped Release",
        "skipped Live ISO",
    ];
    expect(&site, &doctor, 1, &bare).await?;

    deploy(&site, "assisted-service", json!({})).await?;
    for deployment in site.api.list("Deployment", "").await? {
        let path = format!("{}/status", openshift_agent_lab::api::path_of(&deployment));
        site.api.patch(&path, &json!({"status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}})).await?;
    }
    site.apply_cluster(&ClusterManifests::new("c", 1, 0).on(Infrastructure::LiveIso)).await?;
    let fine = [
        "ok Bootstrap contract v1beta2",
        "Metal3 contract v1beta1",
        "ok Installer",
        "4.20.0-x86_64 can be read",
        "warning Live ISO",
    ];
    expect(&site, &doctor, 0, &fine).await?;
    expect(
        &site,
        &format!("{doctor} --release 4.20.99 --pull-secret c-pull-secret"),
        1,
        &["FAILED Release for a new cluster", "4.20.99"],
    )
    .await?;

    let operator = json!({"command": ["/baremetal-operator"], "envFrom": [{"configMapRef": {"name": "ironic"}}]});
    deploy(&site, "operator", operator.clone()).await?;
    expect(&site, &doctor, 1, &["FAILED Live ISO", "=Default", "=Never"]).await?;
    site.apply(json!({"kind": "ConfigMap", "metadata": {"name": "ironic"}, "data": {VARIABLE: "Never"}})).await?;
    expect(&site, &doctor, 0, &["ok Live ISO"]).await?;
    let overruled = json!({"env": [{"name": VARIABLE, "value": "Always"}]});
    deploy(&site, "operator", openshift_agent_lab::json::merged(operator, &overruled)).await?;
    site.delete("Secret", "c-pull-secret").await?;
    let checks = data(&site, &doctor).await?;
    let failed = checks.items("items").iter().filter(|check| check.text("result") == "failed");
    assert_eq!(failed.map(|check| check.text("name")).collect::<Vec<_>>(), ["Release", "Live ISO"]);
    Ok(())
}

#[tokio::test]
async fn what_an_openshift_hub_a_live_iso_and_a_move_need_is_checked() -> Result<()> {
    // These objects have no namespace, so the other tests of a shared lab would see them.
    let site = Site::unstarted("hub", Options { metal3: Metal3Version::V1beta2, ..Options::default() }).await?;
    let doctor = format!("doctor -n {}", site.namespace);
    let mut paths = Vec::new();
    let component = |enabled| json!({"overrides": {"components": [{"name": "cluster-api-provider-openshift-assisted", "enabled": enabled}]}});
    for (group, kind, spec) in
        [("multicluster.openshift.io", "MultiClusterEngine", component(true)), ("metal3.io", "Provisioning", json!({}))]
    {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
        let definition = json!({"group": group, "names": {"kind": kind, "plural": plural}, "scope": "Cluster", "versions": versions});
        site.apply(json!({"kind": "CustomResourceDefinition", "metadata": {"name": format!("{plural}.{group}")}, "spec": definition})).await?;
        let (path, object) = (
            format!("/apis/{group}/v1/{plural}"),
            json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": "one"}, "spec": spec}),
        );
        poll("the kind to be served", || async { Ok(site.api.post(&path, &object).await.ok()) }).await?;
        paths.push(format!("{path}/one"));
    }
    let bmc = |address: &str| json!({"spec": {"bmc": {"address": address, "credentialsName": "bmc"}}});
    site.apply_cluster(
        &ClusterManifests::new("c", 1, 0).on(Infrastructure::LiveIso).patch("BareMetalHost", bmc("ipmi://bmc")),
    )
    .await?;
    let owner = json!({"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret", "name": "sealed", "uid": "1"});
    let metadata = json!({"labels": {"clusterctl.cluster.x-k8s.io/move": ""}, "ownerReferences": [owner]});
    site.patch("Secret", "c-pull-secret", json!({"metadata": metadata})).await?;
    let faults =
        ["FAILED MCE", "FAILED Provisioning", "FAILED Virtual media", "c-cp-0", "warning Move", "SealedSecret sealed"];
    expect(&site, &doctor, 1, &faults).await?;

    site.api.patch(&paths[0], &json!({"spec": component(false)})).await?;
    site.api.patch(&paths[1], &json!({"spec": {"watchAllNamespaces": true}})).await?;
    site.patch("BareMetalHost", "c-cp-0", bmc("redfish-virtualmedia://bmc/1")).await?;
    site.patch("Secret", "c-pull-secret", json!({"metadata": {"ownerReferences": null}})).await?;
    assert!(!expect(&site, &doctor, 1, &["ok MCE", "ok Provisioning", "ok Virtual media"]).await?.contains("Move"));
    Ok(())
}
