//! The providers as processes: flags, probes, logs and leader election.

use anyhow::{Context, Result};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_lab::{
    Json, Lab, Launch, Options, Provider, Site,
    json::merged,
    kinds::{CONFIG, CONTROL_PLANE},
    process::poll,
    providers::{ApiRequest, Instance},
    tls,
};
use serde_json::{Value, json};

use crate::support::{hosts::*, *};

/// The status and body. The metrics' certificate is made at start, so nothing can vouch for it.
async fn get(lab: &Lab, url: String) -> Result<(u16, String)> {
    let client = tls::client_builder(&lab.ca.pem)?.tls_danger_accept_invalid_certs(true).build()?;
    let response = client.get(url).send().await?;
    Ok((response.status().as_u16(), response.text().await?))
}

async fn start_both_with(site: &Site, flags: &[&str]) -> Result<()> {
    let add = |launch: Launch| flags.iter().fold(launch, |launch, flag| launch.flag(*flag));
    let starts = Provider::BOTH.map(|provider| site.provider(provider).restart_with(add));
    futures::future::try_join_all(starts).await.map(drop)
}

#[tokio::test]
async fn a_provider_keeps_to_its_namespace() -> Result<()> {
    let other = Site::unstarted("elsewhere", Options::default()).await?;
    other.apply_cluster(&cluster(1, 1)).await?;
    config_where(&other, "of a worker", is_worker).await?;
    let site = Site::new("namespace").await?;
    install(&site, &cluster(1, 0), 1).await?;

    for kind in [CONFIG, CONTROL_PLANE] {
        assert!(other.list(kind).await?.iter().all(|object| !object.has("status.conditions")), "{kind}");
    }
    let own = format!("/namespaces/{}/", site.namespace);
    for request in Provider::BOTH.into_iter().flat_map(|provider| site.provider(provider).api_proxy.requests()) {
        // The Go provider's Deployments and Leases are looked for by name, wherever they are.
        let shared =
            ["customresourcedefinitions", "clusterimagesets", "upgradepolicies", "v1/deployments", "v1/leases"];
        let is_shared = shared.iter().any(|it| request.path.contains(it));
        assert!(is_shared || request.path.contains(&own), "{request:?}");
    }
    site.finish().await
}

#[tokio::test]
async fn a_watch_filter_installs_the_labelled_cluster_and_ignores_the_other() -> Result<()> {
    let site = Site::unstarted("filter", Options::default()).await?;
    site.apply_cluster(&openshift_agent_lab::ClusterManifests::new("other", 1, 1)).await?;
    start_both_with(&site, &["--watch-filter=mine"]).await?;
    let labelled = json!({"metadata": {"labels": {"cluster.x-k8s.io/watch-filter": "mine"}}});
    let manifests = cluster(1, 1).patch("Cluster", labelled.clone()).patch(CONTROL_PLANE, labelled.clone());
    let deployment = merged(labelled.clone(), &json!({"spec": {"template": labelled}}));
    install(&site, &manifests.patch("MachineDeployment", deployment), 2).await?;

    assert!(!site.get(CONTROL_PLANE, "other").await?.has("status.conditions"));
    let ignored = config_where(&site, "of the other cluster", |config| config.name().starts_with("other-")).await?;
    assert!(!ignored.has("status.conditions"));
    site.finish().await
}

fn calls_for_leases(instance: &Instance) -> Vec<ApiRequest> {
    Vec::from_iter(instance.api_proxy.requests().into_iter().filter(|request| request.path.contains("/leases/")))
}

/// Its own Lease, which is the first that it reads, once it has renewed that.
async fn held_lease(instance: &Instance) -> Result<String> {
    poll("a renewal", || async {
        let calls = calls_for_leases(instance);
        let is_renewal = |it: &&ApiRequest| it.path == calls[0].path && it.verb != "GET" && it.status == 200;
        Ok(calls.iter().find(is_renewal).map(|renewal| renewal.path.clone()))
    })
    .await
}

#[tokio::test]
async fn the_shards_of_two_namespaces_each_hold_a_lease_and_install_their_own_cluster() -> Result<()> {
    let east = Site::unstarted("east", Options::default()).await?;
    let west = Site::unstarted("west", Options::default()).await?;
    let mut leases = std::collections::BTreeSet::new();
    for site in [&east, &west] {
        start_both_with(site, &["--leader-elect"]).await?;
        for provider in Provider::BOTH {
            leases.insert(held_lease(site.provider(provider)).await?);
        }
    }
    assert_eq!(leases.len(), 4, "{leases:?}");
    let single = cluster(1, 0);
    tokio::try_join!(install(&east, &single, 1), install(&west, &single, 1))?;
    for (site, other) in [(&east, &west), (&west, &east)] {
        let writes = Provider::BOTH.map(|provider| site.provider(provider).api_proxy.writes()).concat();
        assert!(writes.iter().any(|write| write.path.contains(&site.namespace)), "{writes:?}");
        assert!(writes.iter().all(|write| !write.path.contains(&other.namespace)), "{writes:?}");
    }
    east.finish().await?;
    west.finish().await
}

#[tokio::test]
async fn two_shards_lead_side_by_side_and_each_writes_only_to_its_own_cluster() -> Result<()> {
    let (site, shards) = (Site::unstarted("shards", Options::default()).await?, ["east", "west"]);
    let mut instances = Vec::new();
    for shard in shards {
        for provider in Provider::BOTH {
            let flags = [format!("--namespace={}", site.namespace), format!("--watch-filter={shard}")];
            let launch = Launch { flags: flags.into(), ..Default::default() }.flag("--leader-elect");
            let instance = Instance::new(site.lab, provider, launch).await?;
            instance.start().await?;
            instances.push((shard, instance));
        }
        let labelled = json!({"metadata": {"labels": {"cluster.x-k8s.io/watch-filter": shard}}});
        let manifests = openshift_agent_lab::ClusterManifests::new(shard, 1, 0);
        site.apply_cluster(&manifests.patch("Cluster", labelled.clone()).patch(CONTROL_PLANE, labelled)).await?;
    }
    for shard in shards {
        site.wait_installed(shard, 1).await?;
    }
    let mut leases = std::collections::BTreeSet::new();
    for (shard, instance) in &instances {
        leases.insert(held_lease(instance).await?);
        let mut updates = instance.api_proxy.writes();
        updates.retain(|write| write.verb != "POST");
        let other = if *shard == "east" { "/west" } else { "/east" };
        assert!(updates.iter().any(|write| write.path.contains(&format!("/{shard}"))), "{updates:?}");
        assert!(updates.iter().all(|write| !write.path.contains(other)), "{updates:?}");
        assert_eq!(instance.unexpected_exit(), None);
    }
    assert_eq!(leases.len(), 4, "{leases:?}");
    site.finish().await
}

#[tokio::test]
async fn of_two_shards_of_the_namespaces_exactly_one_installs_a_cluster() -> Result<()> {
    let site = Site::unstarted("hashed", Options::default()).await?;
    let mut instances = Vec::new();
    for shard in ["1/2", "2/2"] {
        for provider in Provider::BOTH {
            // The filter keeps them from the clusters of other tests.
            let launch = Launch::default().flag(format!("--shard={shard}")).flag("--watch-filter=hashed");
            let instance = Instance::new(site.lab, provider, launch.flag("--leader-elect")).await?;
            instance.start().await?;
            instances.push((shard, instance));
        }
    }
    let labelled = json!({"metadata": {"labels": {"cluster.x-k8s.io/watch-filter": "hashed"}}});
    install(&site, &cluster(1, 0).patch("Cluster", labelled.clone()).patch(CONTROL_PLANE, labelled), 1).await?;
    let (mut leases, mut writers) = (std::collections::BTreeSet::new(), Vec::new());
    for (shard, instance) in &instances {
        leases.insert(held_lease(instance).await?);
        if instance.api_proxy.writes().iter().any(|write| write.path.contains(&site.namespace)) {
            writers.push(*shard);
        }
    }
    assert_eq!(leases.len(), 4, "{leases:?}");
    assert!(matches!(writers[..], [bootstrap, control_plane] if bootstrap == control_plane), "{writers:?}");
    site.finish().await
}

#[tokio::test]
async fn a_shard_never_leads_beside_a_manager_without_shards_or_with_another_count() -> Result<()> {
    let site = Site::unstarted("divided", Options::default()).await?;
    let start = async |shard: Option<&str>| {
        let flags = Vec::from_iter(shard.map(|shard| format!("--shard={shard}")));
        let launch = Launch { flags, ..Default::default() }.flag("--watch-filter=divided").flag("--leader-elect");
        let instance = Instance::new(site.lab, Provider::Bootstrap, launch).await?;
        instance.start().await.map(|()| instance)
    };
    let leads = async |instance: &Instance| {
        let (_, metrics) = get(site.lab, format!("http://{}/metrics", instance.metrics)).await?;
        anyhow::Ok(metrics.lines().any(|line| line == "openshift_agent_leader 1"))
    };
    let until_it_leads =
        async |instance: &Instance| poll("a leader", || async { Ok(leads(instance).await?.then_some(())) }).await;

    let whole = start(None).await?;
    until_it_leads(&whole).await?;
    let half = start(Some("2/2")).await?;
    held_lease(&half).await?;
    assert!(!leads(&half).await?);

    whole.stop().await?;
    until_it_leads(&half).await?;
    let third = start(Some("2/3")).await?;
    held_lease(&third).await?;
    assert!(!leads(&third).await?);

    let common = calls_for_leases(&whole)[0].path.clone();
    let renewed_twice = || async {
        let writes = calls_for_leases(&half).into_iter().filter(|it| it.path == common && it.verb == "PUT");
        Ok((writes.count() > 2).then_some(()))
    };
    poll("renewals of the common Lease", renewed_twice).await?;
    half.stop().await?;
    assert_eq!(site.api.read(&common).await?.text("spec.holderIdentity"), "2 shards");
    until_it_leads(&third).await?;
    site.finish().await
}

#[tokio::test]
async fn the_go_providers_flags_are_accepted_and_probes_and_metrics_answer() -> Result<()> {
    let site = Site::unstarted("flags", Options::default()).await?;
    let flags = ["--leader-elect", "--metrics-secure=false", "--enable-http2=false", "--v", "5", "--vmodule=a=1"];
    start_both_with(&site, &[&flags[..], &["--log-flush-frequency=5s", "--logging-format=json"]].concat()).await?;
    // At this verbosity `finish` also searches the debugging lines for secrets.
    install(&site, &cluster(1, 0), 1).await?;
    for provider in Provider::BOTH.map(|provider| site.provider(provider)) {
        for probe in ["healthz", "readyz"] {
            assert_eq!(get(site.lab, format!("http://{}/{probe}", provider.health)).await?, (200, "ok".into()));
        }
        let (_, metrics) = get(site.lab, format!("http://{}/metrics", provider.metrics)).await?;
        let count = metrics.lines().find_map(|line| line.strip_prefix("openshift_agent_reconciles_total "));
        assert!(count.context("no count of reconciles")?.parse::<u64>()? > 0);

        provider.stop().await?;
        let lines: Vec<Value> = provider.log().lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        assert!(lines.iter().all(|line| line.has("timestamp") && line.has("level") && line.has("message")));
        assert!(lines.iter().any(|line| line.text("span.namespace") == site.namespace));
    }
    site.finish().await
}

#[tokio::test]
async fn secure_metrics_are_served_over_https_only() -> Result<()> {
    let site = Site::unstarted("secure", Options::default()).await?;
    start_both_with(&site, &["--metrics-secure"]).await?;
    for address in Provider::BOTH.map(|provider| site.provider(provider).metrics) {
        let (status, metrics) = get(site.lab, format!("https://{address}/metrics")).await?;
        assert!(status == 200 && metrics.contains("openshift_agent_reconciles_total"));
        assert!(get(site.lab, format!("http://{address}/metrics")).await.is_err());
    }
    site.finish().await
}

#[tokio::test]
async fn the_kubeconfig_flag_wins_over_the_variable() -> Result<()> {
    let site = Site::unstarted("kubeconfig", Options::default()).await?;
    let path = site.lab.scratch.write(&format!("{}.kubeconfig", site.namespace), &site.api.kubeconfig())?;
    start_both_with(&site, &["--kubeconfig", &path]).await?;
    add_lone_config(&site, "lone", json!({})).await?;
    wait_answered(&site, "lone").await?;
    // The variable leads through the API proxy, and the flag straight to the API server.
    assert!(Provider::BOTH.iter().all(|provider| site.provider(*provider).api_proxy.requests().is_empty()));
    site.finish().await
}

#[tokio::test]
async fn of_two_replicas_only_the_leader_writes_and_a_clean_stop_hands_over() -> Result<()> {
    let site = Site::unstarted("leader", Options::default()).await?;
    start_both_with(&site, &["--leader-elect"]).await?;
    let mut standbys = Vec::new();
    for provider in Provider::BOTH {
        site.wait_until("a leader", |_| site.provider(provider).log().contains("holding Lease")).await?;
        let launch = Launch::default().flag(format!("--namespace={}", site.namespace)).flag("--leader-elect");
        let standby = Instance::new(site.lab, provider, launch).await?;
        standby.start().await?;
        standbys.push(standby);
    }
    hold_install_at(&site, Some(WRITING));
    site.apply_cluster(&cluster(1, 1)).await?;
    wait_writing(&site, "c-cp-0").await?;

    for standby in &standbys {
        let requests = standby.api_proxy.requests();
        let lease = requests.iter().find(|request| request.path.contains("/leases/")).context("no Lease was read")?;
        let held = site.api.read(&lease.path).await?;
        let leader = held["spec"]["holderIdentity"].clone();
        site.api.delete(&held).await?;
        let again = poll("the Lease to be made again", || async { Ok(site.api.read(&lease.path).await.ok()) }).await?;
        assert_eq!(again["spec"]["holderIdentity"], leader);
        assert!(standby.api_proxy.requests().iter().all(|request| ["GET", "WATCH"].contains(&request.verb.as_str())));
        site.provider(standby.provider).stop().await?;
        // Given up, and not left to expire.
        assert_ne!(site.api.read(&lease.path).await?["spec"]["holderIdentity"], leader);
    }
    hold_install_at(&site, None);
    site.wait_installed("c", 2).await?;
    for standby in &standbys {
        assert!(!standby.api_proxy.writes().is_empty());
        assert!(!standby.api_proxy.requests().iter().any(|request| request.is_forbidden()));
    }
    site.finish().await
}

#[tokio::test]
async fn a_standby_takes_over_from_a_frozen_leader_once_its_lease_has_expired_and_the_leader_ends_on_waking()
-> Result<()> {
    let site = Site::unstarted("expiry", Options::default()).await?;
    let leader = site.provider(Provider::Bootstrap);
    leader.restart_with(|launch| launch.flag("--leader-elect")).await?;
    site.wait_until("a leader", |_| leader.log().contains("holding Lease")).await?;
    let launch = Launch::default().flag(format!("--namespace={}", site.namespace)).flag("--leader-elect");
    let standby = Instance::new(site.lab, Provider::Bootstrap, launch).await?;
    standby.start().await?;
    leader.signal("STOP");
    let request = leader.api_proxy.requests().into_iter().find(|request| request.path.contains("/leases/"));
    let path = request.context("no Lease was read")?.path;
    let last = site.api.read(&path).await?;

    add_lone_config(&site, "lone", json!({})).await?;
    wait_answered(&site, "lone").await?;
    let renewed: Timestamp = last.text("spec.renewTime").parse()?;
    let acquired: Timestamp = site.api.read(&path).await?.text("spec.acquireTime").parse()?;
    assert!(acquired.duration_since(renewed).as_secs() >= 30, "renewed at {renewed}, taken at {acquired}");

    leader.signal("CONT");
    poll("the old leader to end", || async { Ok(leader.unexpected_exit()) }).await?;
    assert!(leader.log().contains("lost the Lease") && leader.api_proxy.writes().is_empty());
    leader.kill().await?;
    standby.stop().await?;
    site.finish().await
}

#[tokio::test]
async fn a_leader_that_cannot_renew_its_lease_stands_still_and_goes_on_without_a_restart() -> Result<()> {
    let site = Site::unstarted("away", Options::default()).await?;
    let leader = site.provider(Provider::Bootstrap);
    leader.restart_with(|launch| launch.flag("--leader-elect")).await?;
    site.wait_until("a leader", |_| leader.log().contains("holding Lease")).await?;
    leader.api_proxy.refuse_all("PUT", "/leases/", "the server is shutting down");
    poll("the Lease to run out", || async { Ok(leader.log().contains("standing still").then_some(())) }).await?;
    add_lone_config(&site, "lone", json!({})).await?;
    let strikes = leader.api_proxy.strikes();
    poll("two more tries", || async { Ok((leader.api_proxy.strikes() > strikes + 1).then_some(())) }).await?;
    assert!(!site.get(CONFIG, "lone").await?.has("status.conditions"));
    leader.api_proxy.disarm();
    wait_answered(&site, "lone").await?;
    site.finish().await
}
