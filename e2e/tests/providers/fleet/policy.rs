//! Each test's policy has the name of its namespace.

use openshift_agent_lab::{Options, kinds::UPGRADE_POLICY, process::poll};

use super::*;

async fn apply_policy(site: &Site, waves: Value) -> Result<()> {
    let spec = json!({"namespaceSelector": {}, "waves": waves});
    site.apply(json!({"kind": UPGRADE_POLICY, "metadata": {"name": site.namespace}, "spec": spec})).await?;
    Ok(())
}

fn canary_then_rest(soak_seconds: u32) -> Value {
    json!([{"name": "canary", "selector": {"matchLabels": {"ring": "canary"}}, "soakSeconds": soak_seconds}, {"name": "rest"}])
}

/// Each cluster's name is its ring too.
async fn install(site: &Site, policy: &str, names: &[&str]) -> Result<()> {
    for name in names {
        site.apply_cluster(&ClusterManifests::new(name, 1, 0).without_group().under_policy(policy, name)).await?;
    }
    site.wait_for_count(CONTROL_PLANE, names.len(), |it| it.is("Ready") && it.has("status.changes.healthySince"))
        .await
        .map(drop)
}

async fn wait_policy(site: &Site, parts: &[&str]) -> Result<()> {
    let said = || async {
        let policy = site.get(UPGRADE_POLICY, &site.namespace).await?;
        anyhow::Ok(format!("{} {} {}", policy.reason("Ready"), policy.text("status.summary"), policy.message("Ready")))
    };
    let waited = poll("the policy", || async {
        Ok(said().await.ok().filter(|text| parts.iter().all(|part| text.contains(part))))
    })
    .await;
    waited.map(drop).context(format!("{parts:?} is not in {:?}\n{}", said().await?, site.describe()))
}

async fn wait_queued(site: &Site, name: &str, cause: &str) -> Result<Value> {
    site.wait_condition(name, "UpgradeCompleted", "False", &["UpgradePolicy", cause]).await
}

#[tokio::test]
async fn a_bad_canary_halts_the_fleet_until_it_recovers_and_a_silent_site_holds_no_place() -> Result<()> {
    let site = Site::new("waves").await?;
    install(&site, &site.namespace, &["canary", "a", "b", "urgent"]).await?;
    for name in ["a", "b", "urgent"] {
        site.edit(name, version("4.20.1")).await?;
    }
    wait_queued(&site, "a", "it does not exist").await?;
    apply_policy(&site, canary_then_rest(3600)).await?;
    wait_queued(&site, "a", "no cluster of wave canary has been asked").await?;
    wait_policy(&site, &["Stalled", "rest: 3 waiting"]).await?;
    let ring = |ring: &str| json!({"metadata": {"labels": {"ring": ring}}});
    site.patch(UPGRADE_POLICY, &site.namespace, spec(json!({"paused": true}))).await?;
    site.patch("Cluster", "canary", ring("Canary")).await?;
    wait_policy(&site, &["Paused", "wave canary has no cluster"]).await?;
    site.patch("Cluster", "canary", ring("canary")).await?;
    wait_policy(&site, &["Paused", "canary: 1 "]).await?;
    site.patch(UPGRADE_POLICY, &site.namespace, spec(json!({"paused": false}))).await?;

    site.cluster_knobs("canary", |knobs| knobs.fail_upgrade = true);
    site.edit("canary", version("4.20.1")).await?;
    wait_policy(&site, &["Halted", "canary: 1 failed", "/canary. Fix"]).await?;
    wait_queued(&site, "b", "it has halted").await?;
    site.patch(CONTROL_PLANE, "urgent", annotation("openshift-agent.cluster.x-k8s.io/skip-queue", "4.20.1")).await?;
    wait_upgraded(&site, "urgent", "4.20.1").await?;

    site.cluster_knobs("canary", |knobs| knobs.fail_upgrade = false);
    wait_policy(&site, &["canary: 1 soaking", "rest: 2 waiting, 1 done"]).await?;
    wait_queued(&site, "b", "healthy, for 3600 s").await?;
    site.patch(UPGRADE_POLICY, &site.namespace, spec(json!({"paused": true, "waves": canary_then_rest(1)}))).await?;
    wait_policy(&site, &["Paused", "canary: 1 done"]).await?;
    wait_queued(&site, "b", "it is paused").await?;
    assert!(!was_asked(&site, "a") && !was_asked(&site, "b"));

    site.cluster_knobs("a", |knobs| knobs.api = Reachability::Unreachable);
    site.patch(UPGRADE_POLICY, &site.namespace, spec(json!({"paused": false}))).await?;
    wait_upgraded(&site, "b", "4.20.1").await?;
    wait_policy(&site, &["rest: 1 waiting, 2 done", "unreachable or not healthy, and yet to start", "/a"]).await?;
    site.cluster_knobs("a", |knobs| knobs.api = Reachability::Reachable);
    site.after_a_pass("a").await?;
    wait_policy(&site, &["Idle", "rest: 3 done"]).await?;
    site.finish().await
}

#[tokio::test]
async fn one_place_stays_one_across_two_shards_a_timeout_a_crash_and_a_restore() -> Result<()> {
    let (site, other) = tokio::try_join!(Site::new("shard-a"), Site::new("shard-b"))?;
    apply_policy(&site, json!([{"name": "all"}])).await?;
    tokio::try_join!(install(&site, &site.namespace, &["c"]), install(&other, &site.namespace, &["c"]))?;
    for shard in [&site, &other] {
        shard.cluster_knobs("c", |knobs| knobs.hold_upgrade = true);
    }
    site.provider(Provider::ControlPlane)
        .api_proxy
        .delay_watches("openshiftassistedcontrolplanes", std::time::Duration::from_secs(1));
    tokio::try_join!(site.edit("c", version("4.20.1")), other.edit("c", version("4.20.1")))?;
    let (first, second) = site
        .wait("a start", |_| [(&site, &other), (&other, &site)].into_iter().find(|(it, _)| it.is_upgrading("c")))
        .await?;
    wait_policy(&site, &["1 waiting, 1 running"]).await?;
    site.provider(Provider::ControlPlane).api_proxy.disarm();

    site.patch(UPGRADE_POLICY, &site.namespace, spec(json!({"timeoutSeconds": 1, "maxFailures": 1}))).await?;
    wait_policy(&site, &["Stalled", "1 waiting, 1 failed"]).await?;
    site.patch(UPGRADE_POLICY, &site.namespace, spec(json!({"timeoutSeconds": null}))).await?;

    // The backup is older than the start.
    second.kill_providers().await?;
    first
        .restore_edited(|object| {
            if object.kind() == CONTROL_PLANE {
                let record = merged(record_of(object), &json!({"startedChange": null, "requestedUpgrade": null}));
                object["metadata"]["annotations"] = json!({RECORD: record.to_string()});
            }
        })
        .await?;
    second.start_providers().await?;
    first.wait_for(CONTROL_PLANE, "c", |it| it.has("status.changes.running")).await?;
    second.after_a_pass("c").await?;
    wait_policy(&site, &["Progressing", "1 waiting, 1 running"]).await?;
    assert!(!was_asked(second, "c"));

    for shard in [first, second] {
        shard.cluster_knobs("c", |knobs| knobs.hold_upgrade = false);
        wait_upgraded(shard, "c", "4.20.1").await?;
    }
    other.finish().await?;
    site.finish().await
}

#[tokio::test]
async fn a_refusal_halts_the_policy_beyond_its_window_and_a_silent_newcomer_holds_no_place() -> Result<()> {
    let site = Site::new("refusal").await?;
    apply_policy(&site, json!([{"name": "all"}])).await?;
    install(&site, &site.namespace, &["a", "b"]).await?;
    site.edit("b", spec(json!({"upgrade": {"policyRef": null}}))).await?;
    site.wait_for(CONTROL_PLANE, "b", |it| !it.has("status.changes")).await?;
    site.cluster_knobs("b", |knobs| knobs.api = Reachability::Unreachable);
    site.edit("b", merged(version("4.20.1"), &spec(json!({"upgrade": {"policyRef": {"name": site.namespace}}}))))
        .await?;
    wait_policy(&site, &["all: 1 waiting, 1 done", "unreachable or not healthy"]).await?;

    site.cluster_knobs("a", |knobs| knobs.refuse_upgrade = Some("an administrator must acknowledge".into()));
    site.edit("a", version("4.20.1")).await?;
    wait_policy(&site, &["Halted", "1 failed"]).await?;
    site.edit("a", super::windows::window(false)).await?;
    site.wait_until("the request to go", |_| !was_asked(&site, "a")).await?;
    site.cluster_knobs("b", |knobs| knobs.api = Reachability::Reachable);
    site.after_a_pass("a").await?;
    site.after_a_pass("b").await?;
    wait_queued(&site, "b", "it has halted").await?;

    site.cluster_knobs("a", |knobs| knobs.refuse_upgrade = None);
    site.edit("a", super::windows::window(true)).await?;
    wait_upgraded(&site, "b", "4.20.1").await?;
    site.finish().await
}

#[tokio::test]
async fn an_edit_of_the_management_clusters_mirrors_takes_its_turn() -> Result<()> {
    let site = Site::unstarted("hub-waves", Options { apart: "followed mirrors", ..Options::default() }).await?;
    hub_mirrors::create(&site, "first").await?;
    site.start_providers().await?;
    apply_policy(&site, canary_then_rest(3600)).await?;
    install(&site, &site.namespace, &["canary", "c"]).await?;
    for name in ["canary", "c"] {
        site.patch(CONTROL_PLANE, name, annotation("openshift-agent.cluster.x-k8s.io/hub-mirrors", "true")).await?;
    }
    site.wait_for_count(CONTROL_PLANE, 2, |it| it.items("status.changes.taken").len() == 2).await?;
    hub_mirrors::edit(&site, "second").await?;
    let has_it = |name| {
        site.workload(name, |it| it.objects.values().any(|object| object.to_string().contains("5000/second")))
            == Some(true)
    };
    site.wait_until("the canary's mirrors", |_| has_it("canary")).await?;
    site.wait_condition("c", "SpecApplied", "False", &["WaitingForUpgradePolicy", "wave canary must first"]).await?;
    wait_policy(&site, &["canary: 1 running"]).await?;
    assert!(!has_it("c"));
    site.patch(UPGRADE_POLICY, &site.namespace, spec(json!({"waves": canary_then_rest(0)}))).await?;
    site.wait_until("the other's mirrors", |_| has_it("c")).await?;
    site.finish().await
}
