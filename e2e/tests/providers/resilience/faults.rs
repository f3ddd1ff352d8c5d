//! A cluster's whole life under seeded faults, judged by the rules of docs/architecture.md.

use std::time::Duration;

use fastrand::Rng;
use openshift_agent_lab::{Disk, HttpFault, Launch, Options, api::unless_missing, process::poll, providers::Instance};

use crate::resilience::crashes::keep_killing;
use crate::support::bystander::Bystander;
use crate::support::members::*;
use crate::support::rules::*;
use crate::support::*;

/// `SOAK` asks for that many seeds.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SOAK").map_or(1, |number| number.parse().expect("SOAK is a number"))
}

fn behave(site: &Site) {
    site.lab.registry.set_fault(&site.namespace, None);
    site.knobs(|knobs| (knobs.installer_fault, knobs.rest_fault) = (None, None));
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Reachable);
}

/// The Secret with the kubeconfig of another site.
const BYSTANDERS: &str = "bystanders";

/// Only once the install has begun: before that, a kubeconfig that opens any cluster stops it.
async fn name_kubeconfig(site: &Site, secret: Option<&str>) -> Result<()> {
    if site.installs_begun("c") > 0 {
        unless_missing(site.patch(CONTROL_PLANE, "c", kubeconfig_ref(secret)).await)?;
    }
    Ok(())
}

/// Each fault lasts for a few writes or seconds, and then the next is drawn.
async fn disturb(site: &Site, rng: &mut Rng) -> Result<()> {
    loop {
        let instance = site.provider(Provider::BOTH[rng.usize(..2)]);
        let (api_proxy, http_fault) = (&instance.api_proxy, HttpFault::ALL[rng.usize(..4)]);
        match rng.u8(..15) {
            0..=2 => api_proxy.kill_after_write(rng.usize(1..4)),
            3 | 4 => api_proxy.drop_reply_to_write(rng.usize(1..4)),
            5 => api_proxy.refuse(rng.usize(1..5), [429, 500][rng.usize(..2)]),
            6 => api_proxy.expire_watches(),
            7 => api_proxy.restart_server(rng.usize(1..5)),
            8 => api_proxy.delay_watches("", Duration::from_millis(rng.u64(..700))),
            9 => site.lab.registry.set_fault(&site.namespace, Some(http_fault)),
            10 => site.knobs(|knobs| knobs.installer_fault = Some(http_fault)),
            11 if is_over_rest() => site.knobs(|knobs| knobs.rest_fault = Some(http_fault)),
            13 | 14 => name_kubeconfig(site, Some(BYSTANDERS)).await?,
            _ => site.cluster_knobs("c", |knobs| knobs.api = Reachability::Faulty(http_fault)),
        }
        let writes = site.writes().len() + rng.usize(4..12);
        let over = site.wait_until("more writes", |_| api_proxy.has_killed() || site.writes().len() >= writes);
        // A fault may be what keeps the writes from coming.
        tokio::time::timeout(Duration::from_secs(2), over).await.ok().transpose()?;
        behave(site);
        name_kubeconfig(site, None).await?;
        api_proxy.disarm();
        if api_proxy.has_killed() {
            instance.start().await?;
        }
    }
}

async fn under_faults(site: &Site, rng: &mut Rng, stretch: impl Future<Output = Result<()>>) -> Result<()> {
    disturbed(site, disturb(site, rng), async { stretch.await.map(|()| behave(site)) }).await?;
    name_kubeconfig(site, None).await
}

async fn check_three(site: &Site, installs: usize) -> Result<()> {
    wait_whole(site, 3).await?;
    check_rules(site, 3, installs).await
}

fn cluster() -> ClusterManifests {
    with_hostile_text(three())
}

const HOSTS: [&str; 3] = ["c-cp-0", "c-cp-1", "c-cp-2"];

/// Each host has a data disk that Metal3's cleaning would erase, and over REST one that the installer would.
async fn install(site: &Site) -> Result<()> {
    let data = Disk { bootable: is_over_rest(), ..Disk::new("sdb", 900).holding("data") };
    HOSTS.iter().for_each(|host| site.hardware(host, |it| it.disks = vec![Disk::new("sda", 200), data.clone()]));
    let hints = spec(json!({"rootDeviceHints": {"serialNumber": "serial-sda"}}));
    site.apply_cluster(&cluster().patch("BareMetalHost", hints).patch("Cluster", annotation(OTHER_DISKS, "keep")))
        .await?;
    wait_whole(site, 3).await?;
    site.allow_erase("c", false).await
}

#[track_caller]
fn assert_kept_its_disks(site: &Site) {
    let expected = [format!("OpenShift {}", site.cluster_id("c")), "data".to_owned()];
    HOSTS.iter().for_each(|host| assert_eq!(site.contents(host), expected, "rule 9: {host}"));
}

async fn upgrade_and_replace(site: &Site, node: u64) -> Result<()> {
    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.20.1").await?;
    let machine = machine_on(site, &format!("c-cp-{node}"))?;
    site.delete("Machine", &machine).await?;
    site.wait_gone("Machine", &machine).await?;
    wait_whole(site, 3).await.map(drop)
}

/// As users run them. Such providers would take the other tests' clusters too, so they get a lab of their own.
async fn for_all_namespaces() -> Result<Site> {
    let site = Site::unstarted("faults", Options { apart: "faults", ..Options::default() }).await?;
    for provider in Provider::BOTH {
        site.provider(provider).restart_with(|_| Launch::default()).await?;
    }
    Ok(site)
}

async fn live(seed: u64, bystander: &Bystander) -> Result<()> {
    let site = if seed == 0 { for_all_namespaces().await? } else { Site::new("faults").await? };
    let rng = &mut Rng::with_seed(seed);
    site.apply(kubeconfig_secret(BYSTANDERS, &bystander.kubeconfig)).await?;
    let life = async {
        install(&site).await?;
        name_kubeconfig(&site, Some(BYSTANDERS)).await?;
        upgrade_and_replace(&site, seed % 3).await
    };
    under_faults(&site, rng, life).await?;
    assert!(Provider::BOTH.iter().any(|provider| site.provider(*provider).api_proxy.strikes() > 0), "no fault struck");
    check_three(&site, 4).await?;
    site.delete("Cluster", "c").await?;
    under_faults(&site, rng, site.wait_nothing_left()).await.context("rule 3")?;
    assert_stayed_at_home(&site, site.writes());
    assert_kept_its_disks(&site);
    bystander.assert_untouched();
    site.finish().await
}

#[tokio::test]
async fn no_fault_bends_a_rule() -> Result<()> {
    use futures::{StreamExt, TryStreamExt};
    let bystander = Bystander::install(&three(), 3).await?;
    let run = async |seed| live(seed, &bystander).await.with_context(|| format!("seed {seed}"));
    futures::stream::iter(seeds()).map(run).buffer_unordered(4).try_collect().await
}

#[tokio::test]
async fn both_providers_may_be_killed_after_every_write_of_an_upgrade_and_a_replacement() -> Result<()> {
    let site = Site::new("kill-all").await?;
    install(&site).await?;
    let (mut of_bootstrap, mut of_control_plane) = (0, 0);
    let kills = futures::future::try_join(
        keep_killing(&site, Provider::Bootstrap, 1, &mut of_bootstrap),
        keep_killing(&site, Provider::ControlPlane, 1, &mut of_control_plane),
    );
    disturbed(&site, async { kills.await.map(drop) }, upgrade_and_replace(&site, 0)).await?;
    assert!(of_bootstrap >= 6 && of_control_plane >= 12, "only {of_bootstrap} and {of_control_plane} kills");
    check_three(&site, 4).await?;
    assert_kept_its_disks(&site);
    site.finish().await
}

#[tokio::test]
async fn the_api_server_may_be_killed_during_an_install() -> Result<()> {
    let site = Site::with_options("restart", Options { apart: "restart", ..Default::default() }).await?;
    site.apply_cluster(&cluster()).await?;
    site.wait_until("a host", |view| view.all("Agent").next().is_some() || site.installs_begun("c") > 0).await?;
    site.lab.restart_api_server().await?;
    wait_whole(&site, 3).await?;
    assert!(Provider::BOTH.iter().all(|provider| site.provider(*provider).log().contains("cannot watch")));
    assert_eq!(Provider::BOTH.map(|provider| site.provider(provider).unexpected_exit()), [None, None]);
    assert_stayed_at_home(&site, site.writes());
    // An API server that has yet to load its roles answers 403 to everything.
    Provider::BOTH.iter().for_each(|provider| drop(site.provider(*provider).api_proxy.take_requests()));
    check_three(&site, 3).await?;
    site.finish().await
}

#[tokio::test]
async fn both_leaders_may_sleep_through_an_install_and_wake_past_their_leases() -> Result<()> {
    let site = Site::unstarted("frozen", Options::default()).await?;
    let (leaders, own) = (Provider::BOTH.map(|it| site.provider(it)), format!("--namespace={}", site.namespace));
    for leader in leaders {
        leader.restart_with(|launch| launch.flag("--leader-elect")).await?;
    }
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster()).await?;
    site.wait_until("the hosts to boot", |_| site.boots() == 3).await?;
    let mut standbys = Vec::new();
    for leader in leaders {
        let launch = Launch::default().flag(&own).flag("--leader-elect");
        let standby = Instance::new(site.lab, leader.provider, launch).await?;
        standby.start().await?;
        standbys.push(standby);
        leader.signal("STOP");
    }
    site.proceed("c");
    wait_whole(&site, 3).await?;

    // They wake with caches in which the install has yet to start.
    for (leader, standby) in leaders.into_iter().zip(standbys) {
        leader.signal("CONT");
        poll("the old leader to end", || async { Ok(leader.unexpected_exit()) }).await?;
        assert_mentions(&leader.log(), &["lost the Lease"]);
        standby.stop().await?;
        assert_stayed_at_home(&site, standby.api_proxy.writes());
        leader.restart_with(|_| Launch::default().flag(&own)).await?;
    }
    check_three(&site, 3).await?;
    site.finish().await
}

/// Each server in turn misbehaves until a condition says so, with these words.
async fn outlast(http_fault: HttpFault, [registry, installer, workload]: [&str; 3]) -> Result<()> {
    let site = Site::new("http-faults").await?;
    site.lab.registry.set_fault(&site.namespace, Some(http_fault));
    site.knobs(|knobs| knobs.installer_fault = Some(http_fault));
    site.apply_cluster(&with_hostile_text(single())).await?;
    site.wait_condition("c", "Installed", "False", &[registry]).await?;
    site.lab.registry.set_fault(&site.namespace, None);
    site.wait_for_count(CONFIG, 1, |it| it.message("Ready").contains(installer)).await?;
    behave(&site);
    site.wait_ready("c", 1).await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Faulty(http_fault));
    site.after_a_pass("c").await?;
    site.wait_condition("c", "Available", "Unknown", &[workload]).await?;
    behave(&site);
    check_rules(&site, 1, 1).await?;
    site.finish().await
}

#[tokio::test]
async fn a_server_that_floods_hangs_drips_or_talks_rubbish_is_named_and_outlasted() -> Result<()> {
    let no_ignition = if is_over_rest() { "an HTML page that is not the API's" } else { "is no Ignition config" };
    let cases = [
        (HttpFault::Flood, ["larger than 4 MiB", "larger than", "larger than 16 MiB"]),
        (HttpFault::Hang, ["timed out", "did not answer within 30 s", "no answer within 10 s"]),
        (HttpFault::Drip, ["response body", "response body", "no answer within 10 s"]),
        (HttpFault::Rubbish, ["is no image manifest", no_ignition, "cannot read ClusterVersion"]),
    ];
    let run = async |(how, words)| outlast(how, words).await.with_context(|| format!("{how:?}"));
    futures::future::try_join_all(cases.map(run)).await.map(drop)
}
