//! Groups of workers with pools, labels and taints of their own.

use crate::contracts::gitops::sample;
use crate::support::*;

const RADIO: &str = "node-role.kubernetes.io/radio";

fn radio_taint() -> Value {
    json!([{"key": "example.com/radio", "value": "5g", "effect": "NoSchedule"}])
}

fn pool_of(site: &Site, cluster: &str, node: &str) -> Option<String> {
    site.workload(cluster, |workload| workload.pool_of(workload.nodes.get(node)?)).flatten()
}

fn has_pool(site: &Site, cluster: &str, name: &str) -> bool {
    site.workload(cluster, |workload| workload.pool(name).is_some()) == Some(true)
}

#[tokio::test]
async fn a_later_group_has_its_pool_and_taints_and_its_host_can_go_to_another() -> Result<()> {
    let site = Site::new("groups").await?;
    site.apply(pull_secret("pull-secret", &site.pull_secret("groups-password"))).await?;
    for object in sample(&site, "node-groups").await? {
        site.apply(object).await?;
    }
    site.wait_ready("edge", 3).await?;
    let node =
        site.nodes("edge").await?.into_iter().find(|node| node.label(RADIO).is_some()).context("no radio node")?;
    assert_eq!((node.label("example.com/radio"), node.label("node-role.kubernetes.io/ran")), (Some("5g"), Some("")));
    let registered = site.workload("edge", |it| it.registered[node.name()].at("spec.taints").clone());
    assert_eq!((registered, node.at("spec.taints")), (Some(radio_taint()), &radio_taint()));
    assert_eq!(pool_of(&site, "edge", node.name()).as_deref(), Some("radio"));
    let install = site.host(node.name()).installs.remove(0);
    assert_eq!(
        (install.pool.as_str(), install.installer_args.join(" ").as_str()),
        ("radio", "--append-karg intel_iommu=on")
    );
    let kubelet_labels = &install.ignition.files["/etc/openshift-agent/node.env"];
    assert!(kubelet_labels.contains("example.com/radio") && !kubelet_labels.contains("node-role"), "{kubelet_labels}");

    // With a pool on any Agent, the installer's operator keeps releasing the pool `worker`.
    if !is_over_rest() {
        site.wait_for_count("Agent", 0, |agent| !agent.text("spec.machineConfigPool").is_empty()).await?;
    }

    site.patch("MachineDeployment", "edge-radio", spec(json!({"replicas": 0}))).await?;
    site.wait_ready("edge", 2).await?;
    site.scale_workers("edge", 2).await?;
    site.wait_ready("edge", 3).await?;
    let again = site.workload_get("edge", &format!("/api/v1/nodes/{}", node.name())).await?;
    assert!(again.label(RADIO).is_none() && again.items("spec.taints").is_empty(), "{again}");
    assert!(has_pool(&site, "edge", "radio"));
    site.delete("MachineDeployment", "edge-radio").await?;
    site.wait_until("the pool to go", |_| !has_pool(&site, "edge", "radio")).await?;

    // Left to itself, Cluster API's simulator would take the newer one.
    let is_older = |it: &Value| !is_control_plane(it) && it.text("status.nodeRef.name") != node.name();
    let chosen = site.wait_for_count("Machine", 1, is_older).await?.remove(0);
    let mut leaving = annotation("cluster.x-k8s.io/delete-machine", "");
    leaving["metadata"]["annotations"]["pre-terminate.delete.hook.machine.cluster.x-k8s.io/test"] = json!("");
    site.patch("Machine", chosen.name(), leaving).await?;
    site.wait_for("Machine", chosen.name(), |it| it.annotation("cluster.x-k8s.io/delete-machine").is_some()).await?;
    site.scale_workers("edge", 1).await?;
    site.wait_for("Machine", chosen.name(), |it| it.reason("Deleting") == "WaitingForPreTerminateHook").await?;
    let drained = site.workload_get("edge", &format!("/api/v1/nodes/{}", chosen.text("status.nodeRef.name"))).await?;
    assert!(drained.flag("spec.unschedulable"));
    site.patch(
        "Machine",
        chosen.name(),
        annotation("pre-terminate.delete.hook.machine.cluster.x-k8s.io/test", Value::Null),
    )
    .await?;
    site.wait_ready("edge", 2).await?;
    assert_eq!(site.nodes("edge").await?.len(), 2);
    site.finish().await
}

#[tokio::test]
async fn a_group_of_the_install_gets_its_pool_as_a_manifest_once_the_cluster_has_room() -> Result<()> {
    let site = Site::new("pool-day-1").await?;
    let radio = json!({"machineConfigPool": "radio", "nodeRegistration": {"taints": radio_taint()}});
    let cluster = ClusterManifests::new("c", 3, 2).patch(CONFIG_TEMPLATE, spec(json!({"template": {"spec": radio}})));
    let hidden = "kind: Namespace\n---\nkind: MachineConfigPool\nmetadata: {name: radio}";
    site.apply(config_map("own", json!({"own.yaml": hidden}))).await?;
    site.apply_cluster(&cluster.patch(CONTROL_PLANE, config(json!({"manifestsConfigMapRefs": [{"name": "own"}]}))))
        .await?;
    site.wait_condition("c", "Installed", "False", &["InvalidSpec", "mastersSchedulable", "the first document"])
        .await?;
    assert_eq!(site.boots(), 0);
    site.edit("c", config(json!({"mastersSchedulable": true, "manifestsConfigMapRefs": []}))).await?;
    site.wait_ready("c", 5).await?;
    site.assert_installed_once(5);
    for worker in ["c-worker-0", "c-worker-1"] {
        assert_eq!(site.workload("c", |it| it.registered[worker].at("spec.taints").clone()), Some(radio_taint()));
        assert_eq!(pool_of(&site, "c", worker).as_deref(), Some("radio"));
    }
    let requests = site.workload("c", |it| it.requests.clone()).unwrap_or_default();
    assert!(!requests.iter().any(|request| request.starts_with("POST") && request.contains("machineconfigpools")));

    // A pool that is not ours stays.
    site.workload("c", |it| {
        it.objects.values_mut().filter(|it| it.name() == "radio").for_each(|it| it["metadata"]["labels"] = json!({}))
    });
    site.delete("MachineDeployment", "c-workers").await?;
    site.wait_ready("c", 3).await?;
    site.after_a_pass("c").await?;
    site.wait_for(CONTROL_PLANE, "c", |it| {
        it.condition("WorkerPoolsUpdated")["observedGeneration"] == *it.at("metadata.generation")
    })
    .await?;
    assert!(has_pool(&site, "c", "radio"));
    site.delete_and_finish("c").await
}
