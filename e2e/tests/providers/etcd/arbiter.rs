//! Two nodes and an arbiter.

use crate::support::{members::*, *};

const ARBITER: &str = "c-arbiter-0";

fn arbiter() -> Value {
    json!({"machineTemplate": {"spec": {"infrastructureRef": infrastructure_template("c-arbiter")}}})
}

fn paused_pools(site: &Site) -> [bool; 2] {
    ["master", "arbiter"]
        .map(|name| site.workload("c", |it| it.pool(name).is_some_and(|pool| pool.flag("spec.paused"))) == Some(true))
}

#[tokio::test]
async fn it_installs_encrypted_beside_a_worker_upgrades_and_keeps_its_topology() -> Result<()> {
    let own = json!({"openshiftAssistedConfigSpec": {"kernelArguments": [{"value": "small=yes"}]}});
    let cluster = two_and_an_arbiter(1)
        .patch(CONTROL_PLANE, spec(json!({"arbiter": own})))
        .patch(CONTROL_PLANE, config(json!({"diskEncryption": {"enableOn": "masters", "mode": "tpmv2"}})));
    let site = installed("arbiter", &cluster, 4).await?;
    site.assert_installed_once(4);
    let installs = site
        .hosts()
        .into_values()
        .map(|host| (host.installs[0].role.clone(), host.installs[0].installer_args.join(" ")));
    let expected = [("arbiter", "--append-karg small=yes"), ("master", ""), ("master", ""), ("worker", "")];
    assert_eq!(Vec::from_iter(installs), expected.map(|(role, arguments)| (role.to_owned(), arguments.to_owned())));
    assert_eq!(site.get(INSTALL, "c").await?.text("spec.diskEncryption.enableOn"), "masters,arbiters");
    let control_plane =
        site.wait_for(CONTROL_PLANE, "c", |it| it.number("status.arbiter.availableReplicas") == 1).await?;
    assert_eq!((control_plane.number("status.replicas"), control_plane.number("status.readyReplicas")), (2, 2));
    assert_mentions(control_plane.text("status.selector"), &[",!openshift-agent.cluster.x-k8s.io/arbiter"]);
    site.wait_for(CONTROL_PLANE, "c", |it| {
        ["EtcdClusterHealthy", "ControlPlaneComponentsHealthy", "SpecApplied", "NodesHaveMachines"]
            .iter()
            .all(|type_| it.is(type_))
    })
    .await?;
    let machine = machine_on(&site, ARBITER)?;
    let stored = site.wait_for("Machine", &machine, |it| it.is("EtcdMemberHealthy") && it.is("EtcdPodHealthy")).await?;
    assert!(stored.condition("APIServerPodHealthy").is_null());

    let three_nodes = spec(json!({"replicas": 3, "arbiter": null}));
    assert_mentions(
        &site.patch(CONTROL_PLANE, "c", three_nodes).await.unwrap_err().message,
        &["neither added nor removed"],
    );
    assert_mentions(
        &site.patch(CONTROL_PLANE, "c/scale", replicas(3)).await.unwrap_err().message,
        &["2 nodes and spec.arbiter"],
    );
    let label = "openshift-agent.cluster.x-k8s.io/arbiter";
    site.patch("Machine", &machine, json!({"metadata": {"labels": {label: null}}})).await?;
    site.wait_for("Machine", &machine, |it| it.label(label).is_some()).await?;

    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.20.1" && it.is("Ready")).await?;
    site.assert_installed_once(4);
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn either_kind_of_node_is_remediated_by_its_own_kind_with_both_pools_paused() -> Result<()> {
    let site = installed("arbiter-down", &two_and_an_arbiter(0), 3).await?;
    for (node, role) in [(ARBITER, "arbiter"), ("c-cp-0", "master")] {
        let machine = machine_on(&site, node)?;
        site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
        set_down(&site, node, true);
        assert!(site.wait_condition("c", "EtcdClusterHealthy", "False", &[node]).await?.is("Available"));
        mark(&site, &machine, true).await?;
        site.wait_gone("Machine", &machine).await?;
        assert_eq!(paused_pools(&site), [true, true]);
        site.proceed("c");
        wait_whole(&site, 3).await?;
        site.wait_until("both pools to be released", |_| paused_pools(&site) == [false, false]).await?;
        assert_eq!(Vec::from_iter(site.host(node).installs.iter().map(|it| it.role.as_str())), [role; 2]);
    }
    assert_kept_quorum(&site);
    site.finish().await
}

#[tokio::test]
async fn the_arbiter_keeps_its_member_while_its_template_matches_no_host() -> Result<()> {
    let site = installed("arbiter-no-host", &two_and_an_arbiter(0), 3).await?;
    let template = |name: &str| {
        let reference = json!({"infrastructureRef": {"name": name}});
        spec(json!({"arbiter": {"machineTemplate": {"spec": reference}}}))
    };
    site.edit("c", template("c-control-plane")).await?;
    site.wait_condition("c", "MachinesReplaceable", "False", &["matches neither BareMetalHost"]).await?;
    let machine = machine_on(&site, ARBITER)?;
    site.delete("Machine", &machine).await?;
    site.wait_condition("c", "ScalingDown", "True", &["its replacement would wait"]).await?;
    site.edit("c", template("c-arbiter")).await?;
    site.wait_gone("Machine", &machine).await?;
    wait_whole(&site, 3).await?;
    site.finish().await
}

#[tokio::test]
async fn an_edit_of_the_topology_that_admission_cannot_judge_changes_no_machine() -> Result<()> {
    let site = installed("arbiter-lost", &two_and_an_arbiter(0), 3).await?;
    site.add_host("c-cp-2", json!({"metadata": {"labels": {"pool": "c-control-plane"}}})).await?;
    let machines = site.uids("Machine").await?;
    // A restore brings no status.
    site.kill_providers().await?;
    site.patch(CONTROL_PLANE, "c/status", json!({"status": null})).await?;
    site.patch(CONTROL_PLANE, "c", merged(spec(json!({"replicas": 3})), &roll(1, "new"))).await.unwrap_err();
    let mut edit = roll(1, "new");
    (edit["spec"]["replicas"], edit["spec"]["arbiter"]) = (json!(3), Value::Null);
    site.patch(CONTROL_PLANE, "c", edit).await?;
    site.start_providers().await?;
    site.wait_condition("c", "ScalingUp", "True", &["ScalingRefused", "Put back spec.arbiter"]).await?;
    site.wait_condition("c", "EtcdClusterHealthy", "True", &[]).await?;
    site.after_a_pass("c").await?;
    assert_eq!(site.uids("Machine").await?, machines);

    let original = json!({"replicas": 2, "arbiter": arbiter(), "rollout": null, "openshiftAssistedConfigSpec": {"kernelArguments": null}});
    site.edit("c", spec(original)).await?;
    wait_whole(&site, 3).await?;
    site.assert_installed_once(3);
    site.finish().await
}

#[tokio::test]
async fn before_the_install_three_nodes_can_become_two_and_an_arbiter_but_not_on_a_preview() -> Result<()> {
    let site = discovering("arbiter-early", &three(), 3).await?;
    site.apply_cluster(&two_and_an_arbiter(0).version("4.19.0")).await?;
    site.wait_condition("c", "Installed", "False", &["InvalidSpec", "TechPreviewNoUpgrade"]).await?;
    assert!(site.host(ARBITER).boots.is_empty());
    site.apply_cluster(&two_and_an_arbiter(0)).await?;
    site.wait_until("the arbiter to boot", |_| !site.host(ARBITER).boots.is_empty()).await?;
    site.proceed("c");
    site.wait_ready("c", 3).await?;
    assert_eq!(site.host(ARBITER).installs[0].role, "arbiter");
    site.finish().await
}
