//! Any write may be the last before a crash, any reply may be lost, and any cache may be stale.

use std::time::Duration;

use crate::support::rules::*;
use crate::support::*;

async fn assert_one_of_everything(site: &Site, machines: usize) -> Result<()> {
    for kind in ["Machine", "Metal3Machine", CONFIG, "InfraEnv", "Agent"] {
        assert_eq!(site.list(kind).await?.len(), machines, "{kind}\n{}", site.describe());
    }
    for kind in [INSTALL, "ClusterDeployment"] {
        assert_eq!(site.list(kind).await?.len(), 1, "{kind}");
    }
    site.assert_installed_once(machines);
    Ok(())
}

/// Installs and deletes a cluster while `faults` runs, and checks the rules in between.
async fn live_through(
    site: &Site,
    (control_planes, workers): (usize, usize),
    mut faults: impl AsyncFnMut() -> Result<()>,
) -> Result<()> {
    let machines = control_planes + workers;
    let install = async {
        site.apply_cluster(&with_hostile_text(ClusterManifests::new("c", control_planes, workers))).await?;
        site.wait_ready("c", machines).await?;
        assert_one_of_everything(site, machines).await
    };
    disturbed(site, faults(), install).await?;
    check_rules(site, machines, machines).await?;
    let deletion = async {
        site.delete("Cluster", "c").await?;
        site.wait_nothing_left().await
    };
    disturbed(site, faults(), deletion).await?;
    assert_stayed_at_home(site, site.writes());
    Ok(())
}

/// With a stride of 1 every write is the last of its process. A longer one lets it act on what it remembers.
///
/// A write to the workload cluster does not pass the API proxy, so the kill follows it as soon as it is noticed.
pub async fn keep_killing(site: &Site, provider: Provider, stride: usize, kills: &mut usize) -> Result<()> {
    let instance = site.provider(provider);
    let cluster_writes = || {
        site.workload("c", |it| {
            // A command in a Pod is asked for with GET.
            let removals = it.etcd.commands.iter().filter(|command| command.contains("member remove"));
            it.requests.iter().filter(|request| !request.starts_with("GET")).chain(removals).count()
        })
    };
    instance.api_proxy.kill_after_write(stride);
    loop {
        let before = cluster_writes().unwrap_or_default();
        let has_struck =
            || instance.api_proxy.has_killed() || cluster_writes().is_some_and(|now| now >= before + stride);
        site.wait_until("the fatal write", |_| has_struck()).await?;
        instance.kill().await?;
        *kills += 1;
        instance.api_proxy.kill_after_write(stride);
        instance.start().await?;
    }
}

async fn kill_after_every(stride: usize, provider: Provider) -> Result<()> {
    let (site, mut kills) = (Site::new("killed").await?, 0);
    live_through(&site, (1, 0), async || keep_killing(&site, provider, stride, &mut kills).await).await?;
    assert!(kills * stride >= 6, "only {kills} kills");
    site.finish().await
}

#[tokio::test]
async fn the_control_plane_provider_may_be_killed_after_every_write() -> Result<()> {
    kill_after_every(1, Provider::ControlPlane).await
}

#[tokio::test]
async fn the_control_plane_provider_may_be_killed_after_every_third_write() -> Result<()> {
    kill_after_every(3, Provider::ControlPlane).await
}

#[tokio::test]
async fn the_bootstrap_provider_may_be_killed_after_every_write() -> Result<()> {
    kill_after_every(1, Provider::Bootstrap).await
}

#[tokio::test]
async fn replies_to_writes_may_be_lost() -> Result<()> {
    // Losing every reply would only measure the pause between retries. Each first loss shifts which are lost.
    for first in 1..=3 {
        let site = Site::new("dropped").await?;
        let taps = Provider::BOTH.map(|provider| &site.provider(provider).api_proxy);
        let lose_replies = async || {
            taps.iter().for_each(|api_proxy| api_proxy.drop_reply_to_write(first));
            loop {
                let struck =
                    site.wait("a lost reply", |_| taps.iter().find(|api_proxy| !api_proxy.fault_is_pending())).await?;
                struck.drop_reply_to_write(3);
            }
        };
        live_through(&site, (1, 0), lose_replies).await?;
        site.finish().await?;
    }
    Ok(())
}

async fn install_with_late_watches(resources: &[&str]) -> Result<()> {
    let site = Site::new("stale").await?;
    let delay = async || {
        for api_proxy in Provider::BOTH.map(|provider| &site.provider(provider).api_proxy) {
            resources.iter().for_each(|resource| api_proxy.delay_watches(resource, Duration::from_millis(700)));
        }
        std::future::pending().await
    };
    live_through(&site, (3, 1), delay).await?;
    site.assert_all_is_freed_and_finish().await
}

#[tokio::test]
async fn late_news_of_machines_and_secrets_makes_no_duplicate() -> Result<()> {
    install_with_late_watches(&["machines", "secrets", "openshiftassistedconfigs"]).await
}

#[tokio::test]
async fn late_news_of_the_control_plane_and_the_installer_makes_no_duplicate() -> Result<()> {
    install_with_late_watches(&["controlplanes", "agentclusterinstalls", "clusterimagesets", "infraenvs"]).await
}
