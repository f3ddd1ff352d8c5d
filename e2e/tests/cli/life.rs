//! One cluster's life, as seen and steered from the command line.

use tokio::io::AsyncReadExt;

use crate::gather::{assert_no_secret, gathered};
use crate::support::*;

#[tokio::test]
async fn a_stuck_install_is_explained_and_then_followed_through_a_change_and_an_upgrade() -> Result<()> {
    let site = Site::new("life").await?;
    expect(&site, "status", 0, &["There is no cluster"]).await?;
    site.hardware("c-worker-0", |it| it.failing_validation = Some(("has-min-memory", "too little \x1b[31mmemory")));
    site.apply_cluster(&ClusterManifests::new("c", 3, 1)).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| {
        it.message("Installed").contains("3 of 4") && it.message("Installed").contains("memory")
    })
    .await?;
    let stuck = [
        "Discovering",
        "c-cp-0 control Ready to install #--------- 15%",
        "c-worker-0 worker Failing validations",
        "Problem: Machine c-workers-",
        "memory",
        "To do: Fix the host",
    ];
    expect(&site, "status c", 1, &stuck).await?;
    expect(&site, "status c --watch --timeout 100ms", 1, &["timed out waiting for c", "memory"]).await?;
    expect(&site, "upgrade c --to 4.21.0", 1, &["not installed yet"]).await?;
    expect(&site, "status c -n default", 1, &["there is no Cluster c in the namespace default. Try -n"]).await?;
    expect(&site, "status c --context other", 1, &["other"]).await?;

    // It sorts first by name, and has no problem.
    let paused = json!({"paused": true, "controlPlaneRef": {"apiGroup": "controlplane.cluster.x-k8s.io", "kind": CONTROL_PLANE, "name": "a"}});
    site.apply(json!({"kind": "Cluster", "metadata": {"name": "a"}, "spec": paused})).await?;
    site.wait_for("Cluster", "a", |it| it.flag("spec.paused")).await?;
    let fleet =
        expect(&site, "status", 1, &["c 4.20.0 Discovering 0/4 Problem: Machine c-workers-", "a Paused"]).await?;
    assert_eq!(fleet.lines().map(|line| &line[..2]).collect::<Vec<_>>(), ["CL", "c ", "a "]);
    assert!(data(&site, "status -A").await?.items("items").iter().any(|it| it.text("namespace") == site.namespace));

    let mut watch = command(&site, "status c --watch --timeout 4m")?.spawn()?;
    // The install must not get ahead of the first report.
    watch.stdout.as_mut().context("no output")?.read_u8().await?;
    site.hardware("c-worker-0", |it| it.failing_validation = None);
    let watched = ended(watch).await?;
    assert_eq!(watched.code, Some(0), "{watched:?}");
    assert_mentions(&watched.out, &["c-worker-0 worker Ready ########## 100%", "c is ready."]);
    assert!(watched.out.matches("c-cp-1 ").count() >= 2, "{watched:?}");

    add_hosts(&site, "c-control-plane", 1).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.patch(CONTROL_PLANE, "c", json!({"spec": {"replicas": 4}})).await?;
    let scaling =
        site.wait_for(CONTROL_PLANE, "c", |it| it.is("ScalingUp") || it.number("status.replicas") == 4).await?;
    let report = data(&site, "status c").await?;
    assert_eq!((report.text("state"), report.number("controlPlane.desired")), ("Scaling", 4), "{report}\n{scaling}");
    site.cluster_knobs("c", |knobs| knobs.hold_registration = false);
    expect(&site, "status c --watch --timeout 4m", 0, &["c-control-plane-0 control Ready"]).await?;

    upgrade(&site).await?;
    site.finish().await
}

async fn upgrade(site: &Site) -> Result<()> {
    expect(site, "upgrade c --to 4.22.0", 1, &["skips a minor"]).await?;
    let manifest =
        expect(site, "upgrade c --to 4.21.0 --dry-run -o yaml", 0, &[r#"distributionVersion: "4.21.0""#]).await?;
    assert!(
        ["status", "resourceVersion", "openshift-agent.cluster.x-k8s.io/install"]
            .iter()
            .all(|it| !manifest.contains(it)),
        "{manifest}"
    );
    assert_eq!(answering(site, "check -f -", &manifest).await?.code, Some(0));
    assert_eq!(site.get(CONTROL_PLANE, "c").await?.text("spec.distributionVersion"), "4.20.0");

    site.cluster_knobs("c", |knobs| knobs.refuse_upgrade = Some("an administrator must acknowledge".into()));
    expect(site, &format!("upgrade c --to 4.20.1 {WAIT}"), 1, &["cannot go on", "must acknowledge"]).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_worker_pools = true);
    expect(site, "upgrade c --to 4.21.0 --force", 0, &["changed"]).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.reason("WorkerPoolsUpdated") == "PoolUpdating").await?;
    expect(
        site,
        "upgrade c --to 4.21.0 --wait --timeout 100ms",
        1,
        &["unchanged", "Upgrading", "worker Updating 0/1", "timed out"],
    )
    .await?;
    site.cluster_knobs("c", |knobs| knobs.hold_worker_pools = false);
    expect(site, &format!("upgrade c --to 4.21.0 {WAIT}"), 0, &["The cluster runs 4.21.0."]).await.map(drop)
}

#[tokio::test]
async fn over_the_rest_api_a_node_group_is_added_scaled_by_name_and_deleted() -> Result<()> {
    let site = Site::new("groups").await?;
    site.apply_cluster(&ClusterManifests::new("c", 1, 0).rest(true)).await?;
    add_hosts(&site, "gpu", 2).await?;
    expect(&site, "status c --watch --timeout 4m", 0, &["c-cp-0 control Ready", "c is ready."]).await?;
    let files = gathered(&site).await?;
    assert_no_secret(&site, &files, &["first-password"]);
    assert_mentions(&files["installer-events.yaml"], &["Successfully registered cluster"]);
    let examined = run(&site, &format!("doctor -n {}", site.namespace)).await?.out;
    assert_mentions(&examined, &[&format!("ok Installer for {}/c: {} answers", site.namespace, site.installer_url())]);
    assert_eq!(examined.matches("Installer").count(), 1, "{examined}");

    for (flags, cause) in [
        ("workers", "already"),
        ("gpu", "say which hosts"),
        ("gpu --like cpu", "no node group cpu. It has workers"),
        ("gpu --like workers --label a=`b`", "no valid label"),
        ("gpu --like workers --architecture arm64", "release is for x86_64"),
    ] {
        expect(&site, &format!("nodegroup add c {flags}"), 1, &[cause]).await?;
    }
    let add = "nodegroup add c gpu --replicas 2 --host-selector pool=gpu --pool gpu --label example.com/gpu=a100 --taint gpu:NoSchedule --kernel-argument iommu=pt";
    let manifests = expect(
        &site,
        &format!("{add} --dry-run -o yaml"),
        0,
        &["iommu=pt", "effect: NoSchedule", "machineConfigPool: gpu"],
    )
    .await?;
    assert_eq!(answering(&site, "check -f -", &manifests).await?.code, Some(0));
    expect(&site, &format!("{add} --dry-run=server"), 0, &["MachineDeployment c-gpu created (dry run)"]).await?;
    assert_eq!(site.find(CONFIG_TEMPLATE, "c-gpu").await?, None);

    expect(&site, &format!("{add} {WAIT}"), 0, &["Node group gpu has 2 ready workers."]).await?;
    for printed in parse_yaml(&manifests)? {
        let stored = site.get(printed.kind(), printed.name()).await?;
        assert!(!openshift_agent_lab::json::changes(&stored, &printed), "{printed}\n{stored}");
    }
    let nodes = site.nodes("c").await?;
    assert_eq!(nodes.iter().filter(|node| node.label("example.com/gpu") == Some("a100")).count(), 2);
    site.wait_for("MachineDeployment", "c-gpu", |it| it.number("status.readyReplicas") == 2).await?;
    expect(&site, "nodegroup list c", 0, &["c gpu 2 2 gpu x86_64", "c workers 0 0 worker x86_64"]).await?;

    // The one that Cluster API would keep.
    let machines = site.list("Machine").await?;
    let oldest = machines
        .iter()
        .filter(|it| it.name().starts_with("c-gpu"))
        .rev()
        .min_by_key(|it| it.text("metadata.creationTimestamp"));
    let node = oldest.context("no worker")?.text("status.nodeRef.name");
    expect(
        &site,
        &format!("nodegroup scale c gpu --remove {node} --dry-run -o yaml"),
        0,
        &["replicas: 1", "annotate machine"],
    )
    .await?;
    expect(&site, &format!("nodegroup scale c gpu --remove {node} {WAIT}"), 0, &["has 1 ready worker."]).await?;
    let left = site.nodes("c").await?;
    assert!(left.len() == 2 && left.iter().all(|it| it.name() != node), "{left:?}");

    for answer in ["", "n\n"] {
        let refused = answering(&site, "nodegroup delete c gpu", answer).await?;
        assert_mentions(&refused.err, &["removes 1 worker: gpu-", "nothing was deleted"]);
        assert!(refused.code == Some(1) && !site.get("MachineDeployment", "c-gpu").await?.deleting());
    }
    let deleted = answering(&site, &format!("nodegroup delete c gpu {WAIT}"), "y\n").await?;
    assert_mentions(&deleted.out, &["Metal3MachineTemplate c-gpu deleted", "Node group gpu is gone."]);
    assert_eq!((site.nodes("c").await?.len(), site.find(CONFIG_TEMPLATE, "c-gpu").await?), (1, None));

    site.hardware("c-workers-0", |it| (it.fail_at, it.failing_boots) = (Some("Writing image to disk"), 1));
    add_hosts(&site, "c-workers", 1).await?;
    expect(
        &site,
        &format!("nodegroup scale c workers --replicas 1 {WAIT}"),
        1,
        &["cannot join", "Writing image to disk"],
    )
    .await?;
    expect(&site, "status", 1, &["Problem: Machine c-workers-"]).await?;

    site.patch(CONTROL_PLANE, "c", json!({"spec": {"installer": {"caBundleSecretRef": {"name": "lost"}}}})).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.at("status").to_string().contains("Secret lost")).await?;
    expect(&site, &format!("doctor -n {}", site.namespace), 1, &["FAILED Installer", "Secret lost does not"]).await?;
    site.finish().await
}

#[tokio::test]
async fn a_setting_that_the_installer_refuses_for_a_host_is_a_problem_at_once() -> Result<()> {
    let site = Site::new("refused-key").await?;
    let key = "sk-ssh-ed25519@openssh.com AAAAGnNrLXNzaC1lZDI1NTE5QG9wZW5zc2guY29tAAAAAWE=";
    site.apply_cluster(&ClusterManifests::new("c", 1, 0).config(json!({"sshAuthorizedKey": key}))).await?;
    site.wait_for_count("OpenshiftAssistedConfig", 1, |it| it.text("status.cause") == "InfraEnvRefused").await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.reason("Installed") == "WaitingForHosts").await?;
    expect(&site, "status c", 1, &["Problem", "SSH key is not valid"]).await?;
    site.finish().await
}
