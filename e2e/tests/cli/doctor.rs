//! The lab runs no Pod, so this test writes the Deployments' status itself. No other test reads it.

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
