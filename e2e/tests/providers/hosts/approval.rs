//! Exactly the right Agent is approved.

use anyhow::Result;
use openshift_agent_lab::{Hardware, Infrastructure, Json, Provider, Site};
use serde_json::{Value, json};

use crate::support::{hosts::*, *};

async fn machine_with_bootstrap_data(site: &Site) -> Result<Value> {
    Ok(site.wait_for_count("Machine", 1, |it| it.has("spec.bootstrap.dataSecretName")).await?.remove(0))
}

/// The provider is stopped at first, or the Agent could come and go unseen.
async fn boot_stray_until_removed(site: &Site, machine: &str) -> Result<()> {
    site.provider(Provider::Bootstrap).stop().await?;
    site.boot_stray("stray", machine).await?;
    site.wait_for("Agent", &agent_name("stray"), |agent| agent.has("status.inventory.interfaces")).await?;
    site.provider(Provider::Bootstrap).start().await?;
    site.wait_gone("Agent", &agent_name("stray")).await
}

#[tokio::test]
async fn a_stray_that_boots_first_is_never_approved_and_is_removed() -> Result<()> {
    let site = Site::new("stray").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster(1, 0)).await?;
    site.boot_stray("stray", machine_with_bootstrap_data(&site).await?.name()).await?;
    let config = config_saying(&site, "HostApproved", &Hardware::new("stray").macs[0]).await?;
    assert!(config.message("HostApproved").contains("BareMetalHost c-cp-0"));
    assert!(!site.get("Agent", &agent_name("stray")).await?.flag("spec.approved"));

    site.cluster_knobs("c", |knobs| knobs.hold_registration = false);
    site.wait_installed("c", 1).await?;
    assert!(site.find("Agent", &agent_name("stray")).await?.is_none());
    assert!(site.host("stray").installs.is_empty());
    assert_eq!(node_names(&site).await?, ["c-cp-0"]);
    site.finish().await
}

#[tokio::test]
async fn a_stray_that_boots_after_the_machine_has_joined_is_removed() -> Result<()> {
    let site = Site::new("late-stray").await?;
    install(&site, &cluster(1, 0), 1).await?;
    boot_stray_until_removed(&site, machine_with_bootstrap_data(&site).await?.name()).await?;
    assert!(site.host("stray").installs.is_empty());
    assert!(site.get("Agent", &agent_name("c-cp-0")).await?.flag("spec.approved"));
    site.finish().await
}

#[tokio::test]
async fn off_metal3_the_oldest_agent_wins() -> Result<()> {
    let site = Site::new("oldest").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster(1, 0).on(Infrastructure::Generic)).await?;
    let machine = machine_with_bootstrap_data(&site).await?;
    let host = machine.text("spec.infrastructureRef.name");
    site.wait_until("the host to boot", |_| !site.host(host).boots.is_empty()).await?;

    // Both Agents exist before the provider sees either, and the younger has the name that sorts first.
    site.provider(Provider::Bootstrap).stop().await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = false);
    let first = site.wait_for("Agent", &agent_name(host), |agent| agent.has("status.inventory.interfaces")).await?;
    let created = first.text("metadata.creationTimestamp");
    site.wait_until("the next second", |_| openshift_agent_lab::json::timestamp().as_str() > created).await?;
    let stray = (0..).map(|index| format!("stray-{index}")).find(|name| agent_name(name) < agent_name(host));
    let stray = stray.unwrap_or_default();
    site.boot_stray(&stray, machine.name()).await?;
    site.wait_for("Agent", &agent_name(&stray), |agent| agent.has("status.inventory.interfaces")).await?;

    site.provider(Provider::Bootstrap).start().await?;
    site.wait_installed("c", 1).await?;
    assert_eq!(node_names(&site).await?, [host]);
    assert!(site.find("Agent", &agent_name(&stray)).await?.is_none());
    site.finish().await
}

#[tokio::test]
async fn a_boot_mac_matches_in_either_case_and_on_any_interface() -> Result<()> {
    let site = Site::new("mac-case").await?;
    site.hardware("c-cp-0", |host| host.macs = vec!["52:54:00:00:00:01".into(), "52:54:00:ab:cd:ef".into()]);
    let mut host = annotation("inspect.metal3.io", "disabled");
    host["spec"] = json!({"bootMACAddress": "52:54:00:AB:CD:EF", "rootDeviceHints": {"deviceName": "/dev/sda"}});
    install(&site, &cluster(1, 0).patch("BareMetalHost", host), 1).await?;
    site.finish().await
}

#[tokio::test]
async fn a_host_without_a_boot_mac_is_known_by_its_inspected_interfaces() -> Result<()> {
    let site = Site::new("inspected").await?;
    let mut host = json!({"kind": "BareMetalHost", "metadata": {"name": "c-cp-0"}, "spec": {"online": false}});
    host["metadata"]["labels"] = json!({"pool": "c-control-plane"});
    site.apply(host).await?;
    install(&site, &cluster(1, 0), 1).await?;
    site.finish().await
}
