//! Under a ClusterClass, only the Cluster is edited.

use openshift_agent_lab::lab::repository;

use crate::support::*;

#[tokio::test]
async fn groups_and_upgrades_go_through_the_topology() -> Result<()> {
    let site = Site::new("class").await?;
    add_hosts(&site, "c-control-plane", 1).await?;
    add_hosts(&site, "c-gpu", 2).await?;
    let class = std::fs::read_to_string(repository().join("dist/clusterclass-openshift-metal3.yaml"))?;
    // As a user's own class that lacks this variable.
    site.apply_yaml(&class.replace("/spec/template/spec/kernelArguments", "/spec/template/spec/unused")).await?;
    site.apply(json!({"kind": "Secret", "metadata": {"name": "pull"}, "stringData": {".dockerconfigjson": site.pull_secret("class-password")}})).await?;
    let variables = [("openshiftVersion", "4.20.0"), ("baseDomain", "lab.example"), ("pullSecret", "pull")];
    let topology = json!({
        "classRef": {"name": "openshift-metal3"}, "version": "v1.27.0", "controlPlane": {"replicas": 1},
        "variables": variables.map(|(name, value)| json!({"name": name, "value": value})),
    });
    site.apply(json!({"kind": "Cluster", "metadata": {"name": "c"}, "spec": {"topology": topology}})).await?;
    expect(&site, "status c --watch --timeout 4m", 0, &["c is ready."]).await?;

    expect(&site, "nodegroup add c gpu --kernel-argument quiet", 1, &["copies no variable to kernelArguments"]).await?;
    expect(
        &site,
        &format!("nodegroup add c gpu --pool gpu --label a=b {WAIT}"),
        0,
        &["Cluster c changed", "has 1 ready worker."],
    )
    .await?;
    let overrides = json!([{"name": "machineConfigPool", "value": "gpu"}, {"name": "nodeLabels", "value": ["a=b"]}]);
    let groups = json!([{"class": "worker", "name": "gpu", "replicas": 1, "variables": {"overrides": overrides}}]);
    assert_eq!(site.get("Cluster", "c").await?.at("spec.topology.workers.machineDeployments"), &groups);
    expect(
        &site,
        &format!("nodegroup scale c gpu --replicas 2 {WAIT}"),
        0,
        &["Cluster c changed", "has 2 ready workers."],
    )
    .await?;
    let printed =
        parse_yaml(&expect(&site, "nodegroup add c more --like gpu --label c=d --dry-run -o yaml", 0, &[]).await?)?;
    let more = &printed[0].items("spec.topology.workers.machineDeployments")[1];
    assert_eq!(more.items("variables.overrides")[1]["value"], json!(["a=b", "c=d"]));
    expect(&site, "nodegroup list", 0, &["c gpu 2"]).await?;
    expect(&site, &format!("nodegroup delete c gpu --yes {WAIT}"), 0, &["Node group gpu is gone."]).await?;
    assert!(!site.get("Cluster", "c").await?.has("spec.topology.workers"));

    let printed = parse_yaml(&expect(&site, "upgrade c --to 4.21.0 --dry-run -o yaml", 0, &[]).await?)?;
    assert_eq!(printed.len(), 1);
    assert_eq!(printed[0].entries("spec").map(|(key, _)| key).collect::<Vec<_>>(), ["topology"]);
    expect(&site, &format!("upgrade c --to 4.21.0 {WAIT}"), 0, &["The cluster runs 4.21.0."]).await?;
    let stored = site.get("Cluster", "c").await?;
    assert_eq!(stored.at("spec.topology"), printed[0].at("spec.topology"));
    assert_eq!(
        (stored.text("spec.topology.version"), stored.items("spec.topology.variables")[0].text("value")),
        ("v1.27.0", "4.21.0")
    );
    site.finish().await
}
