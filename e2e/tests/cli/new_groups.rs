//! What `nodegroup add` writes. No host is needed.

use openshift_agent_lab::lab::repository;

use crate::support::*;

async fn apply_class(site: &Site, edit: impl Fn(&mut Value)) -> Result<()> {
    let text = std::fs::read_to_string(repository().join("dist/clusterclass-openshift-metal3.yaml"))?;
    for mut object in parse_yaml(&text)? {
        if object.kind() == "ClusterClass" {
            edit(&mut object["spec"]["workers"]["machineDeployments"][0]);
        }
        site.apply(object).await?;
    }
    Ok(())
}

async fn apply_topology(site: &Site, name: &str, group: Value) -> Result<()> {
    let variables = [("openshiftVersion", "4.20.0"), ("baseDomain", "lab.example")];
    let topology = json!({
        "classRef": {"name": "openshift-metal3"}, "version": "v1.27.0", "controlPlane": {"replicas": 1},
        "workers": {"machineDeployments": [group]},
        "variables": variables.map(|(name, value)| json!({"name": name, "value": value})),
    });
    site.apply(json!({"kind": "Cluster", "metadata": {"name": name}, "spec": {"topology": topology}})).await?;
    Ok(())
}

async fn apply_plain(site: &Site, cluster: ClusterManifests) -> Result<()> {
    for document in cluster.documents(site) {
        site.apply(document).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_group_uses_on_delete_unless_its_class_or_its_model_names_a_strategy() -> Result<()> {
    let site = Site::unstarted("strategy", Options::default()).await?;
    apply_plain(&site, ClusterManifests::new("plain", 1, 0)).await?;
    expect(&site, "nodegroup add plain gpu --like workers --replicas 0", 0, &[]).await?;
    assert_eq!(site.get("MachineDeployment", "plain-gpu").await?.text("spec.rollout.strategy.type"), "OnDelete");

    let rolling = json!({"strategy": {"type": "RollingUpdate"}});
    let rollout = async |flags: &str| {
        let printed = data(&site, &format!("nodegroup add c gpu {flags} --dry-run=server")).await?;
        anyhow::Ok(printed["items"][0].items("spec.topology.workers.machineDeployments")[1]["rollout"].clone())
    };
    apply_class(&site, |class| class["rollout"] = rolling.clone()).await?;
    apply_topology(&site, "c", json!({"class": "worker", "name": "old", "replicas": 0, "rollout": rolling})).await?;
    assert_eq!(rollout("").await?, Value::Null);
    apply_class(&site, |class| drop(class.as_object_mut().and_then(|it| it.remove("rollout")))).await?;
    assert_eq!(rollout("").await?, json!({"strategy": {"type": "OnDelete"}}));
    site.wait_for_count("MachineDeployment", 1, |it| it.text("spec.clusterName") == "c").await?;
    assert_eq!(rollout("--like old").await?, rolling);
    site.finish().await
}

#[tokio::test]
async fn a_group_takes_no_object_of_another_cluster() -> Result<()> {
    let site = Site::unstarted("objects", Options::default()).await?;
    apply_plain(&site, ClusterManifests::new("a", 1, 0)).await?;
    apply_plain(&site, ClusterManifests::new("a-b", 1, 0)).await?;
    let unwritten = ClusterManifests::new("a-c", 1, 0).patch("Metal3MachineTemplate", Value::Null);
    apply_plain(&site, unwritten).await?;
    site.apply(json!({"kind": CONFIG_TEMPLATE, "metadata": {"name": "a-spare"}, "spec": {"template": {}}})).await?;
    for (group, cause) in [
        ("b-workers", "a-b-workers is used by node group workers of Cluster a-b"),
        ("b-control-plane", "a-b-control-plane is used by the control plane a-b"),
        ("c-control-plane", "a-c-control-plane is used by the control plane a-c"),
        ("spare", "a-spare exists already"),
    ] {
        for manner in ["--dry-run -o yaml", ""] {
            let printed =
                expect(&site, &format!("nodegroup add a {group} --like workers {manner}"), 1, &[cause]).await?;
            assert_eq!(printed, "");
        }
    }
    assert_eq!(site.list("MachineDeployment").await?.len(), 3);
    site.finish().await
}

#[tokio::test]
async fn a_group_of_a_topology_takes_no_host_of_another_cluster() -> Result<()> {
    let site = Site::unstarted("pools", Options::default()).await?;
    apply_class(&site, |_| {}).await?;
    for cluster in ["a", "a-b"] {
        apply_topology(&site, cluster, json!({"class": "worker", "name": "c", "replicas": 0})).await?;
    }
    apply_plain(&site, ClusterManifests::new("a-plain", 1, 0)).await?;
    for (group, cause) in [
        ("b-c", "node group c of Cluster a-b"),
        ("plain-workers", "node group workers of Cluster a-plain"),
        ("b-control-plane", "the control plane of Cluster a-b"),
        ("control-plane", "the control plane of Cluster a,"),
    ] {
        expect(&site, &format!("nodegroup add a {group}"), 1, &[cause]).await?;
    }
    expect(&site, "nodegroup add a b-d --replicas 0", 0, &["Cluster a changed"]).await?;
    site.finish().await
}
