//! No host boots, for a first install or with another cluster's node on its disk, until the user has agreed.

use crate::support::{members::three, *};

const CONSENT: &str = "WaitingForEraseConsent";
const KEEP_OFF: &str = "reboot.metal3.io/openshift-agent";

fn until(deadline: &str) -> Value {
    annotation(ERASE_UNTIL, deadline)
}

#[tokio::test]
async fn a_first_install_lists_its_disks_and_boots_nothing_until_a_deadline_is_set() -> Result<()> {
    let wait_for_consent = async |infrastructure| {
        let site = Site::new("consent").await?;
        site.hardware("c-cp-0", |host| host.disks[0].contents = "data".into());
        site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
        site.apply_cluster(&single().on(infrastructure).patch("Cluster", until(""))).await?;
        let command = format!("clusterctl-openshift allow-erase c -n {}", site.namespace);
        let listed = match infrastructure {
            Infrastructure::Generic => "the install disk of the host that Machine c-",
            _ => "/dev/sda (200 GB, serial serial-sda) of BareMetalHost c-cp-0",
        };
        site.wait_condition("c", "Installed", "False", &[CONSENT, "is not set", &command, listed]).await?;
        for (deadline, cause) in
            [("2024-01-01T00:00:00Z", "expired at"), ("2999-01-01T00:00:00Z", "30 days ahead"), ("yes", "is no time")]
        {
            site.patch("Cluster", "c", until(deadline)).await?;
            site.wait_config("Ready", &[CONSENT, cause]).await?;
        }
        assert_eq!(
            (site.boots(), site.contents("c-cp-0"), site.list("InfraEnv").await?),
            (0, vec!["data".into()], vec![])
        );

        site.allow_erase("c", true).await?;
        site.wait_until("the boot", |_| site.boots() == 1).await?;
        site.patch("Cluster", "c", until("2024-01-01T00:00:00Z")).await?;
        site.proceed("c");
        assert!(site.wait_ready("c", 1).await?.is("SpecApplied"));
        site.finish().await
    };
    let all = [Infrastructure::DiskImage, Infrastructure::LiveIso, Infrastructure::Generic];
    futures::future::try_join_all(all.map(wait_for_consent)).await.map(drop)
}

#[tokio::test]
async fn a_retry_and_a_day_2_host_need_no_consent() -> Result<()> {
    let site = Site::new("no-more-consent").await?;
    site.hardware("c-cp-0", |host| (host.fail_at, host.failing_boots) = (Some(WRITING), 1));
    site.apply_cluster(&single().spare_workers(1)).await?;
    site.wait_stage("c", "Failed").await?;
    site.allow_erase("c", false).await?;
    site.edit("c", spec(json!({"installRetries": 1}))).await?;
    site.wait_ready("c", 1).await?;
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    site.finish().await
}

#[tokio::test]
async fn a_host_that_another_cluster_has_released_waits_in_a_retry_and_on_day_2_and_comes_last() -> Result<()> {
    let site = installed("released", &ClusterManifests::new("old", 1, 1), 2).await?;
    site.delete("Cluster", "old").await?;
    site.wait_gone("Cluster", "old").await?;
    let hosts = ["old-cp-0", "old-worker-0"];
    let before = hosts.map(|host| site.contents(host));
    let move_to = |pool: &str| json!({"metadata": {"labels": {"pool": pool}}});

    site.hardware("c-cp-0", |host| host.fail_at = Some(WRITING));
    site.apply_cluster(&single().spare_workers(1)).await?;
    site.wait_stage("c", "Failed").await?;
    site.allow_erase("c", false).await?;
    site.patch("BareMetalHost", "c-cp-0", move_to("broken")).await?;
    site.patch("BareMetalHost", hosts[0], move_to("c-control-plane")).await?;
    site.edit("c", spec(json!({"installRetries": 1}))).await?;
    site.wait_condition("c", "Installed", "False", &[CONSENT, "old-cp-0, which Cluster old has released"]).await?;
    assert_eq!(hosts.map(|host| site.contents(host)), before);
    site.allow_erase("c", true).await?;
    site.wait_ready("c", 1).await?;

    site.allow_erase("c", false).await?;
    site.patch("BareMetalHost", hosts[1], move_to("c-workers")).await?;
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    site.scale_workers("c", 2).await?;
    site.wait_config("Ready", &[CONSENT, "old-worker-0, which Cluster old has released"]).await?;
    site.scale_workers("c", 3).await?;
    site.wait_config("Ready", &["has no host", "old-worker-0 is reserved for Metal3Machine c-workers-"]).await?;
    site.scale_workers("c", 1).await?;
    site.wait_for("BareMetalHost", hosts[1], |host| !host.has("spec.consumerRef")).await?;
    assert_eq!(site.contents(hosts[1]), before[1]);
    site.finish().await
}

#[tokio::test]
async fn a_machine_is_no_longer_replaceable_once_the_consent_for_the_only_spare_host_expires() -> Result<()> {
    let site = installed("expiring", &three(), 3).await?;
    let released = json!({"config": "old-0", "cluster": "old", "clusterUID": "old"}).to_string();
    let mut spare = annotation("openshift-agent.cluster.x-k8s.io/used-by", released);
    spare["metadata"]["labels"] = json!({"pool": "c-control-plane"});
    site.add_host("spare", spare).await?;
    site.patch("BareMetalHost", "c-cp-1", annotation("capi.metal3.io/unhealthy", "")).await?;
    site.allow_erase("c", false).await?;
    site.wait_condition("c", "MachinesReplaceable", "False", &[CONSENT, "which Cluster old has released"]).await?;
    site.allow_erase("c", true).await?;
    site.wait_condition("c", "MachinesReplaceable", "True", &[]).await?;

    // Nothing else changes when it expires.
    let deadline = k8s_openapi::jiff::Timestamp::now() + std::time::Duration::from_secs(5);
    site.patch("Cluster", "c", until(&deadline.to_string())).await?;
    site.wait_condition("c", "MachinesReplaceable", "False", &[CONSENT, "expired at"]).await?;
    site.finish().await
}

#[tokio::test]
async fn a_removed_node_keeps_its_disks_and_stays_off_and_if_it_comes_back_it_is_named_and_not_erased() -> Result<()> {
    let site = installed("removed", &ClusterManifests::new("c", 1, 1), 2).await?;
    let before = site.contents("c-worker-0");
    site.allow_erase("c", false).await?;
    site.scale_workers("c", 0).await?;
    site.wait_for_count(CONFIG, 1, |_| true).await?;

    // Git puts this back.
    let host = site.patch("BareMetalHost", "c-worker-0", spec(json!({"online": true}))).await?;
    assert_eq!(host.annotation(KEEP_OFF), Some(r#"{"force":true}"#));
    assert!(site.after_a_pass("c").await?.is("NodesHaveMachines"));
    assert_eq!((site.nodes("c").await?.len(), site.contents("c-worker-0")), (1, before.clone()));

    site.patch("BareMetalHost", "c-worker-0", annotation(KEEP_OFF, Value::Null)).await?;
    site.wait_until("the Node to come back", |_| site.workload("c", |it| it.nodes.len()) == Some(2)).await?;
    site.after_a_pass("c").await?;
    site.wait_condition("c", "NodesHaveMachines", "False", &["NodeWithoutMachine", "c-worker-0"]).await?;
    site.scale_workers("c", 1).await?;
    site.wait_config("Ready", &[CONSENT, "which is still Node c-worker-0"]).await?;
    assert_eq!((site.boots(), site.contents("c-worker-0")), (2, before));

    site.patch("BareMetalHost", "c-worker-0", annotation(KEEP_OFF, r#"{"force":true}"#)).await?;
    site.wait_for("BareMetalHost", "c-worker-0", |host| !host.flag("status.poweredOn")).await?;
    site.workload("c", |it| it.nodes.remove("c-worker-0"));
    site.wait_ready("c", 2).await?;
    assert_eq!(site.get("BareMetalHost", "c-worker-0").await?.annotation(KEEP_OFF), None);
    site.finish().await
}

#[tokio::test]
async fn beside_a_node_without_a_machine_an_uninspected_host_is_not_booted_and_with_its_address_not_approved()
-> Result<()> {
    let uninspected = annotation("inspect.metal3.io", "disabled");
    let cluster = single().spare_workers(1).on(Infrastructure::LiveIso).patch("BareMetalHost", uninspected);
    let site = installed("same-address", &cluster, 1).await?;
    site.allow_erase("c", false).await?;
    site.hardware("c-worker-0", |host| host.addresses = vec!["192.168.222.7/24".into()]);
    let status = json!({"addresses": [{"type": "InternalIP", "address": "192.168.222.7"}]});
    let node =
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "by-hand"}, "spec": {}, "status": status});
    site.workload("c", |it| it.nodes.insert("by-hand".into(), node));
    site.scale_workers("c", 1).await?;
    site.wait_config("Ready", &[CONSENT, "was not inspected and may be Node by-hand"]).await?;
    assert_eq!(site.boots(), 1);

    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.allow_erase("c", true).await?;
    site.wait_until("the boot", |_| site.boots() == 2).await?;
    site.allow_erase("c", false).await?;
    site.after_a_pass("c").await?;
    site.proceed("c");
    site.wait_config("HostApproved", &[CONSENT, "/dev/sda", "which is still Node by-hand"]).await?;
    assert!(site.host("c-worker-0").installs.is_empty());
    site.allow_erase("c", true).await?;
    site.wait_until("the install", |_| site.host("c-worker-0").installs.len() == 1).await?;
    site.finish().await
}

#[tokio::test]
async fn a_host_is_kept_off_although_its_machine_is_deleted_in_the_foreground() -> Result<()> {
    let site = installed("foreground-worker", &ClusterManifests::new("c", 1, 1), 2).await?;
    let worker = site.list("Machine").await?.into_iter().find(|it| !is_control_plane(it)).context("no worker")?;
    // Metal3 takes minutes to release a host, and nothing may take it again afterwards.
    let paused = |value: Value| annotation("baremetalhost.metal3.io/paused", value);
    let elsewhere = json!({"metadata": {"labels": {"pool": "none"}}});
    site.patch("BareMetalHost", "c-worker-0", merged(paused(json!("")), &elsewhere)).await?;
    let deletion = site.api.request(reqwest::Method::DELETE, &site.api.path("Machine", &site.namespace, worker.name()));
    deletion.json(&json!({"propagationPolicy": "Foreground"})).send().await?.error_for_status()?;
    site.wait_for_count(CONFIG, 1, |config| config.message("Deleting").contains("to release its host")).await?;

    site.patch("BareMetalHost", "c-worker-0", paused(Value::Null)).await?;
    site.wait_gone("Machine", worker.name()).await?;
    assert!(site.get("BareMetalHost", "c-worker-0").await?.annotation(KEEP_OFF).is_some());
    site.finish().await
}

#[tokio::test]
async fn a_machine_that_has_bootstrap_data_but_no_host_takes_none_unjudged() -> Result<()> {
    let site = installed("unplaced", &single().spare_workers(1), 1).await?;
    site.allow_erase("c", false).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_claim = true);
    site.scale_workers("c", 1).await?;
    site.wait_for_count("Machine", 2, |machine| machine.has("spec.bootstrap.dataSecretName")).await?;
    site.delete("BareMetalHost", "c-worker-0").await?;
    site.wait_for_count("Metal3Machine", 1, |it| it.annotation("cluster.x-k8s.io/paused").is_some()).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_claim = false);

    site.hardware("released", |host| host.disks[0].contents = "data".into());
    let used_by = annotation("openshift-agent.cluster.x-k8s.io/used-by", json!({"cluster": "old"}).to_string());
    site.add_host("released", merged(used_by, &json!({"metadata": {"labels": {"pool": "c-workers"}}}))).await?;
    site.wait_config("Ready", &[CONSENT, "released, which Cluster old has released"]).await?;
    assert_eq!((site.boots(), site.contents("released")), (1, vec!["data".to_owned()]));
    site.allow_erase("c", true).await?;
    site.wait_ready("c", 2).await?;
    site.finish().await
}

/// Its configs hear late of what they all read, and here nothing else would wake them.
#[tokio::test]
async fn consent_reaches_every_host_of_a_cluster_of_more_than_ten() -> Result<()> {
    let site = Site::new("eleven").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&ClusterManifests::new("c", 3, 8).patch("Cluster", until(""))).await?;
    site.wait_for_count(CONFIG, 11, |config| config.reason("Ready") == CONSENT).await?;
    assert_eq!(site.boots(), 0);
    site.allow_erase("c", true).await?;
    site.wait_until("every host to boot", |_| site.boots() == 11).await?;
    site.finish().await
}
