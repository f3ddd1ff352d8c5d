//! Workers come and go at any moment. `finish` fails if the installer ever turned one away.

use anyhow::Result;
use openshift_agent_lab::{Json, Site, kinds::CONFIG};

use crate::support::{hosts::*, *};

fn workers_booted(site: &Site) -> usize {
    site.hosts().iter().filter(|(name, _)| name.contains("worker")).map(|(_, record)| record.boots.len()).sum()
}

/// Waits until all that is made per Machine exists this many times.
async fn wait_machines(site: &Site, count: usize) -> Result<()> {
    for kind in ["Machine", CONFIG, "InfraEnv", "Agent"] {
        site.wait_for_count(kind, count, |_| true).await?;
    }
    Ok(())
}

async fn workers_in_install(site: &Site) -> Result<usize> {
    Ok(site.get("AgentClusterInstall", "c").await?.number("spec.provisionRequirements.workerAgents"))
}

#[tokio::test]
async fn workers_are_added_before_during_and_after_the_install() -> Result<()> {
    let site = Site::new("add").await?;
    hold_host(&site, "c-cp-0", true);
    hold_install_at(&site, Some(WRITING));
    site.apply_cluster(&cluster(3, 0).spare_workers(3)).await?;
    site.wait_for_count("Agent", 3, |agent| agent.flag("spec.approved")).await?;
    site.scale_workers("c", 1).await?;
    site.wait_for_count("Agent", 4, |agent| agent.flag("spec.approved")).await?;
    hold_host(&site, "c-cp-0", false);
    wait_writing(&site, "c-cp-0").await?;
    assert_eq!(workers_in_install(&site).await?, 1);

    site.scale_workers("c", 2).await?;
    let late = config_where(&site, "that waits", |it| it.reason("Ready") == "WaitingForInstallComplete").await?;
    assert!(!late.has("status.dataSecretName"));
    assert_eq!(workers_booted(&site), 1);
    hold_install_at(&site, None);
    site.wait_installed("c", 5).await?;

    site.scale_workers("c", 3).await?;
    site.wait_installed("c", 6).await?;
    assert_eq!((workers_booted(&site), site.installs_begun("c"), site.nodes("c").await?.len()), (3, 1, 6));
    site.finish().await
}

#[tokio::test]
async fn a_single_nodes_workers_wait_for_its_install() -> Result<()> {
    let site = Site::new("single").await?;
    hold_host(&site, "c-cp-0", true);
    site.apply_cluster(&cluster(1, 2)).await?;
    approved_agent(&site, "c-cp-0").await?;
    let waiting = site.wait_for_count(CONFIG, 2, |it| it.reason("Ready") == "WaitingForInstallComplete").await?;
    assert!(waiting.iter().all(|config| is_worker(config) && config.message("Ready").contains("single node")));
    assert_eq!((workers_booted(&site), workers_in_install(&site).await?), (0, 0));

    hold_host(&site, "c-cp-0", false);
    site.wait_installed("c", 3).await?;
    assert_eq!(workers_booted(&site), 2);
    site.finish().await
}

#[tokio::test]
async fn a_worker_removed_before_the_install_is_left_out_of_it() -> Result<()> {
    let site = Site::new("remove-before").await?;
    hold_host(&site, "c-worker-0", true);
    site.apply_cluster(&cluster(3, 1)).await?;
    site.wait_for_count("Agent", 4, |agent| agent.flag("spec.approved")).await?;
    site.scale_workers("c", 0).await?;
    site.wait_installed("c", 3).await?;
    wait_machines(&site, 3).await?;
    assert!(site.host("c-worker-0").installs.is_empty());
    assert_eq!(workers_in_install(&site).await?, 0);
    site.finish().await
}

#[tokio::test]
async fn a_worker_removed_during_the_install_is_held_until_its_end() -> Result<()> {
    let site = Site::new("remove-during").await?;
    hold_install_at(&site, Some(WRITING));
    site.apply_cluster(&cluster(3, 1)).await?;
    wait_writing(&site, "c-worker-0").await?;
    site.scale_workers("c", 0).await?;
    config_where(&site, "that holds its host", |it| it.message("Deleting").contains("still needs its host")).await?;
    assert!(!site.get("Agent", &agent_name("c-worker-0")).await?.deleting());
    assert!(site.get("BareMetalHost", "c-worker-0").await?.has("spec.image"));

    hold_install_at(&site, None);
    site.wait_installed("c", 3).await?;
    wait_machines(&site, 3).await?;
    assert_eq!(site.installs_begun("c"), 1);
    assert_eq!(node_names(&site).await?, ["c-cp-0", "c-cp-1", "c-cp-2"]);
    site.finish().await
}

#[tokio::test]
async fn workers_scale_to_zero_and_a_freed_host_joins_again() -> Result<()> {
    let site = Site::new("to-zero").await?;
    install(&site, &cluster(3, 1), 4).await?;
    let worker = config_where(&site, "of a worker", is_worker).await?;
    site.scale_workers("c", 0).await?;
    wait_machines(&site, 3).await?;
    site.wait_gone("Secret", worker.name()).await?;
    assert_eq!(node_names(&site).await?, ["c-cp-0", "c-cp-1", "c-cp-2"]);

    site.scale_workers("c", 1).await?;
    site.wait_installed("c", 4).await?;
    assert_eq!(site.host("c-worker-0").installs.len(), 2);
    assert_eq!(node_names(&site).await?, ["c-cp-0", "c-cp-1", "c-cp-2", "c-worker-0"]);
    site.finish().await
}

#[tokio::test]
async fn a_day2_host_that_fails_is_shown_on_its_config_and_can_be_replaced() -> Result<()> {
    let site = Site::new("day2-failure").await?;
    site.hardware("c-worker-0", |host| (host.fail_at, host.failing_boots) = (Some(WRITING), 1));
    hold_host(&site, "c-worker-0", true);
    site.apply_cluster(&cluster(1, 1)).await?;
    let config = config_saying(&site, "HostInstalled", "The clock is adrift").await?;
    assert!(config.message("HostInstalled").contains("c-worker-0"));

    hold_host(&site, "c-worker-0", false);
    let failed = config_saying(&site, "Ready", "c-worker-0 fail at Writing image to disk").await?;
    assert_eq!((failed.name(), failed.reason("Ready")), (config.name(), "HostFailed"));

    site.delete("Machine", failed.owner("Machine").unwrap_or_default()).await?;
    site.wait_installed("c", 2).await?;
    assert_eq!((site.host("c-worker-0").boots.len(), site.host("c-cp-0").boots.len()), (2, 1));
    site.finish().await
}

#[tokio::test]
async fn a_day2_worker_can_be_removed_while_it_installs() -> Result<()> {
    let site = Site::new("day2-removal").await?;
    install(&site, &cluster(1, 0).spare_workers(1), 1).await?;
    hold_install_at(&site, Some(WRITING));
    site.scale_workers("c", 1).await?;
    wait_writing(&site, "c-worker-0").await?;
    site.scale_workers("c", 0).await?;
    wait_machines(&site, 1).await?;
    site.finish().await
}
