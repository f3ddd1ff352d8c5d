//! Cluster API's contract for a control plane.

use crate::support::*;

const INITIALIZED: &str = "status.initialization.controlPlaneInitialized";
const PAUSED: &str = "cluster.x-k8s.io/paused";

#[tokio::test]
async fn status_and_machines_are_as_the_contract_says() -> Result<()> {
    let site = installed("contract", &ClusterManifests::new("c", 3, 0), 3).await?;
    let control_plane = site.after_a_pass("c").await?;
    for counter in ["replicas", "readyReplicas", "availableReplicas", "upToDateReplicas"] {
        assert_eq!(control_plane["status"][counter], 3, "{counter}");
    }
    assert!(control_plane.flag(INITIALIZED));
    assert_eq!(control_plane.text("status.version"), "v1.33.5");
    assert_eq!(control_plane.at("status.versions"), &json!([{"version": "v1.33.5", "replicas": 3}]));
    assert_eq!(control_plane.text("status.distributionVersion"), "4.20.0");
    assert_eq!(control_plane.text("status.selector"), format!("{CLUSTER_LABEL}=c,{CONTROL_PLANE_LABEL}"));
    let holding = "Ready Available KubeconfigAvailable MachinesCreated MachinesReady KubernetesVersionAvailable";
    for type_ in holding.split(' ') {
        assert_eq!((control_plane.is(type_), control_plane.reason(type_)), (true, type_));
    }
    for type_ in ["Paused", "Deleting", "RollingOut", "ScalingUp", "ScalingDown"] {
        assert_eq!(control_plane.condition(type_)["status"], "False", "{type_}");
    }
    // Those that need a look at the cluster follow a moment later.
    let is_current = |condition: &Value| &condition["observedGeneration"] == control_plane.at("metadata.generation");
    site.wait_for(CONTROL_PLANE, "c", |it| it.items("status.conditions").iter().all(is_current)).await?;

    for machine in site.list("Machine").await? {
        let labels = [CLUSTER_LABEL, CONTROL_PLANE_LABEL, "cluster.x-k8s.io/control-plane-name"];
        assert_eq!(labels.map(|key| machine.label(key)), [Some("c"), Some(""), Some("c")]);
        let owner = &machine.items("metadata.ownerReferences")[0];
        assert_eq!((owner.text("uid"), owner.flag("controller")), (control_plane.uid(), true));
        assert!(machine.is("UpToDate"));
        assert_eq!(machine.at("spec.minReadySeconds"), 0);
        let clone = site.get("Metal3Machine", machine.text("spec.infrastructureRef.name")).await?;
        let origin = ["name", "groupkind"].map(|it| clone.annotation(&format!("cluster.x-k8s.io/cloned-from-{it}")));
        assert_eq!(origin, [Some("c-control-plane"), Some("Metal3MachineTemplate.infrastructure.cluster.x-k8s.io")]);
    }
    site.assert_installed_once(3);
    site.finish().await
}

#[tokio::test]
async fn a_control_plane_is_initialized_only_once_it_is_installed() -> Result<()> {
    let site = installing("initialized", &single()).await?;
    let control_plane = site.after_a_pass("c").await?;
    assert!(!control_plane.flag(INITIALIZED), "a kubeconfig proves nothing");
    assert_eq!(control_plane.reason("Available"), "ControlPlaneInstalling");

    site.cluster_knobs("c", |knobs| knobs.hold_at = Some("finalizing"));
    site.wait_stage("c", "Finalizing").await?;
    assert!(!site.after_a_pass("c").await?.flag(INITIALIZED), "its API answers, but a move would lose the password");

    site.proceed("c");
    site.wait_for(CONTROL_PLANE, "c", |it| it.flag(INITIALIZED)).await?;
    site.finish().await
}

#[tokio::test]
async fn metadata_and_timeouts_reach_existing_machines_and_so_does_their_removal() -> Result<()> {
    let template = |patch: Value| spec(json!({"machineTemplate": patch}));
    let first = json!({
        "metadata": {"labels": {"tier": "gold", "rack": "a"}, "annotations": {"note": "first"}},
        "deletion": {"nodeDrainTimeoutSeconds": 30, "nodeVolumeDetachTimeoutSeconds": 40},
    });
    let site = installed("metadata", &single().patch(CONTROL_PLANE, template(first)), 1).await?;
    let machine = site.list("Machine").await?.remove(0);
    assert_eq!(machine.number("spec.deletion.nodeVolumeDetachTimeoutSeconds"), 40);
    let kinds = ["Machine", "Metal3Machine", CONFIG];
    for kind in kinds {
        let part = site.patch(kind, machine.name(), json!({"metadata": {"labels": {"foreign": "kept"}}})).await?;
        assert_eq!((part.label("rack"), part.annotation("note")), (Some("a"), Some("first")), "{kind}");
    }

    let second = json!({
        "metadata": {"labels": {"tier": "silver", "rack": null}, "annotations": {"note": null, "other": "second"}},
        "deletion": {"nodeDrainTimeoutSeconds": 0, "nodeVolumeDetachTimeoutSeconds": null},
    });
    site.edit("c", template(second)).await?;
    for kind in kinds {
        let part = site.wait_for(kind, machine.name(), |it| it.label("tier") == Some("silver")).await?;
        assert_eq!((part.label("rack"), part.label("foreign")), (None, Some("kept")), "{kind}");
        assert_eq!((part.annotation("note"), part.annotation("other")), (None, Some("second")), "{kind}");
    }
    let after = site.get("Machine", machine.name()).await?;
    assert_eq!(after.at("spec.deletion"), &json!({"nodeDrainTimeoutSeconds": 0, "nodeDeletionTimeoutSeconds": 10}));
    assert!(after.uid() == machine.uid() && after.is("UpToDate"));
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn machines_are_spread_over_the_control_planes_failure_domains() -> Result<()> {
    let domain = |name: &str, control_plane: bool| json!({"name": name, "controlPlane": control_plane});
    let domains = [domain("a", false), domain("b", true), domain("c", true), domain("d", true)];
    let cluster = ClusterManifests::new("c", 5, 0)
        .on(Infrastructure::Generic)
        .patch("LabCluster", spec(json!({"failureDomains": domains})));
    let site = discovering("domains", &cluster, 5).await?;
    let spread = async |count| -> Result<Vec<usize>> {
        let machines = site.wait_for_count("Machine", count, |it| !it.deleting()).await?;
        let within = |name| machines.iter().filter(|it| it.text("spec.failureDomain") == name).count();
        let mut counts = ["b", "c", "d"].map(within);
        counts.sort();
        Ok(counts.into())
    };
    assert_eq!(spread(5).await?, [1, 2, 2]);
    site.edit("c", spec(json!({"replicas": 3}))).await?;
    assert_eq!(spread(3).await?, [1, 1, 1]);
    site.finish().await
}

#[tokio::test]
async fn nothing_is_made_or_removed_during_a_pause() -> Result<()> {
    let site = Site::new("pause").await?;
    site.apply_cluster(&single().patch(CONTROL_PLANE, annotation(PAUSED, ""))).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.owner("Cluster").is_some()).await?;
    assert_eq!(site.after_a_pass("c").await?.reason("Paused"), "Paused");
    assert!(site.writes().iter().all(|write| write.path.ends_with("/status")), "{:?}", site.writes());

    site.edit("c", annotation(PAUSED, Value::Null)).await?;
    site.wait_ready("c", 1).await?;
    site.patch("Cluster", "c", spec(json!({"paused": true}))).await?;
    site.wait_condition("c", "Paused", "True", &[]).await?;
    site.delete(CONTROL_PLANE, "c").await?;
    assert!(site.after_a_pass("c").await?.deleting());
    for kind in ["Machine", INSTALL, "ClusterDeployment"] {
        assert_eq!(site.uids(kind).await?.len(), 1, "{kind}");
    }

    site.patch("Cluster", "c", spec(json!({"paused": false}))).await?;
    site.wait_condition("c", "Deleting", "True", &["WaitingForClusterDeletion"]).await?;
    site.delete_and_finish("c").await
}

async fn install_with_a_control_plane_named(site: &str, name: &str) -> Result<()> {
    let cluster = ClusterManifests::new("c", 1, 1)
        .patch(CONTROL_PLANE, json!({"metadata": {"name": name}}))
        .patch("Cluster", spec(json!({"controlPlaneRef": {"name": name}})));
    let site = Site::new(site).await?;
    site.apply_cluster(&cluster).await?;
    site.wait_installed("c", 2).await?;
    assert_eq!(site.list("ClusterDeployment").await?[0].text("spec.clusterName"), "c");
    assert_eq!(site.nodes("c").await?.len(), 2);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_control_plane_may_be_named_differently_from_its_cluster() -> Result<()> {
    install_with_a_control_plane_named("named", "brain").await
}

#[tokio::test]
async fn a_control_plane_may_have_the_longest_name_that_kubernetes_allows() -> Result<()> {
    install_with_a_control_plane_named("long", &format!("{}end", "long.name-".repeat(25))).await
}
