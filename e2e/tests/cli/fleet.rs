//! Upgrading several clusters, and those that Git owns.

use openshift_agent_lab::kinds::UPGRADE_POLICY;

use crate::support::*;

#[tokio::test]
async fn a_selection_is_previewed_upgraded_and_followed_through_its_waves() -> Result<()> {
    let site = Site::new("cli-waves").await?;
    let waves = json!([{"name": "first", "selector": {"matchLabels": {"ring": "z"}}}, {"name": "second"}]);
    let policy = json!({"kind": UPGRADE_POLICY, "metadata": {"name": site.namespace}, "spec": {"namespaceSelector": {}, "waves": waves}});
    site.apply(policy).await?;
    let always = json!({"spec": {"maintenanceWindows": [{"start": "00:00", "durationMinutes": 1440}]}});
    site.apply_cluster(
        &ClusterManifests::new("c", 1, 0).under_policy(&site.namespace, "c").patch(CONTROL_PLANE, always),
    )
    .await?;
    site.apply_cluster(&ClusterManifests::new("z", 1, 0).under_policy(&site.namespace, "z")).await?;
    site.wait_for_count(CONTROL_PLANE, 2, |it| it.is("Ready")).await?;

    let listed = [
        "2 clusters on 4.20.0: 2 updates in channel stable-4.20",
        "4.21.0 has known risks",
        "LostTimeSync",
        "4.20.1 recommended",
    ];
    expect(&site, "upgrade -l ring", 0, &listed).await?;
    expect(&site, "upgrade c --to 4.20.99", 1, &["there is no release", "4.20.99"]).await?;
    expect(&site, "upgrade --to 4.20.1", 2, &["-l or -A"]).await?;
    expect(&site, "upgrade -l ring=none --to 4.20.1", 1, &["no cluster matches"]).await?;
    let preview =
        expect(&site, "upgrade -l ring --to 4.20.1 --dry-run", 0, &["first always open", "second open until"]).await?;
    assert!(preview.find("first") < preview.find("second"), "{preview}");

    let skip =
        |value: Value| json!({"metadata": {"annotations": {"openshift-agent.cluster.x-k8s.io/skip-queue": value}}});
    site.patch(CONTROL_PLANE, "c", skip(json!("4.20.1"))).await?;
    expect(&site, "upgrade c --to 4.20.1 --dry-run", 0, &["skips the queue"]).await?;
    site.patch(CONTROL_PLANE, "c", skip(Value::Null)).await?;

    site.cluster_knobs("z", |knobs| knobs.fail_upgrade = true);
    expect(&site, "upgrade -l ring --to 4.20.1", 0, &["c changed", "z changed"]).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.message("UpgradeCompleted").contains("halted")).await?;
    let watch = format!("status --policy {} --watch --timeout 4m", site.namespace);
    expect(&site, &watch, 1, &["Halted", "first 0 0 0 0 1", "second 1 0 0 0 0", "/z. Fix"]).await?;
    expect(&site, "status c", 0, &["Waiting", "it has halted"]).await?;
    site.cluster_knobs("z", |knobs| knobs.fail_upgrade = false);
    site.wait_for(CONTROL_PLANE, "c", |it| !it.message("UpgradeCompleted").contains("halted")).await?;
    expect(&site, &watch, 0, &["Idle", "second 0 0 0 1 0"]).await?;
    expect(&site, "status --policy nothing", 1, &["there is no upgrade policy nothing"]).await?;
    site.finish().await
}

#[tokio::test]
async fn what_flux_or_argo_cd_owns_is_printed_for_git_and_written_only_by_force() -> Result<()> {
    let site = installed("cli-git", &ClusterManifests::new("c", 1, 0), 1).await?;
    for (kind, name, spec, manager) in [
        (CONTROL_PLANE, "c", json!({"distributionVersion": "4.20.0"}), "kustomize-controller"),
        ("MachineDeployment", "c-workers", json!({"replicas": 0}), "argocd-controller"),
    ] {
        let stored = site.get(kind, name).await?;
        let object =
            json!({"apiVersion": stored["apiVersion"], "kind": kind, "metadata": {"name": name}, "spec": spec});
        let path = format!("{}?fieldManager={manager}", site.api.path(kind, &site.namespace, name));
        let request =
            site.api.request(reqwest::Method::PATCH, &path).header("content-type", "application/apply-patch+yaml");
        request.body(object.to_string()).send().await?.error_for_status()?;
    }
    let printed =
        expect(&site, "upgrade c --to 4.20.1", 1, &["Flux owns spec.distributionVersion", "--force-conflicts"]).await?;
    assert_eq!(parse_yaml(&printed)?[0].text("spec.distributionVersion"), "4.20.1");
    expect(&site, "nodegroup scale c workers --replicas 1", 1, &["Argo CD owns spec.replicas", "replicas: 1"]).await?;
    assert_eq!(site.get(CONTROL_PLANE, "c").await?.text("spec.distributionVersion"), "4.20.0");
    assert_eq!(site.get("MachineDeployment", "c-workers").await?.number("spec.replicas"), 0);
    expect(&site, &format!("upgrade c --to 4.20.1 --force-conflicts {WAIT}"), 0, &["runs 4.20.1"]).await?;
    site.finish().await
}
