//! Edits to a host's settings before and after the install starts, and pausing.

use anyhow::Result;
use openshift_agent_lab::{Json, Site, kinds::CONFIG};
use serde_json::{Value, json};

use crate::support::{hosts::*, *};

const PAUSED: &str = "cluster.x-k8s.io/paused";

fn quiet() -> Value {
    json!({"kernelArguments": [{"operation": "append", "value": "quiet"}]})
}

/// Three control-plane hosts and a worker, all approved, with the install held back by `c-cp-0`.
async fn gathered(name: &str) -> Result<Site> {
    let site = Site::new(name).await?;
    hold_host(&site, "c-cp-0", true);
    site.apply_cluster(&cluster(3, 1)).await?;
    site.wait_for_count(CONFIG, 4, |config| config.is("HostApproved")).await?;
    Ok(site)
}

fn boots(site: &Site) -> Vec<usize> {
    site.hosts().values().map(|record| record.boots.len()).collect()
}

#[tokio::test]
async fn an_edit_to_bootstrap_data_before_the_start_replaces_only_that_machine() -> Result<()> {
    let site = gathered("edit-boot").await?;
    let old = config_where(&site, "of a worker", is_worker).await?;
    edit_worker_template(&site, json!({"spec": {"additionalNTPSources": ["ntp.example"]}})).await?;
    site.wait_gone(CONFIG, old.name()).await?;
    hold_host(&site, "c-cp-0", false);
    site.wait_installed("c", 4).await?;

    let new = config_where(&site, "of a worker", is_worker).await?;
    assert_eq!(site.get("InfraEnv", new.name()).await?.texts("spec.additionalNTPSources"), ["ntp.example"]);
    assert_eq!(boots(&site), [1, 1, 1, 2]);
    site.finish().await
}

#[tokio::test]
async fn an_edit_to_a_hosts_own_pull_secret_before_the_start_reaches_its_bootstrap_data() -> Result<()> {
    let site = Site::new("edit-secret").await?;
    hold_host(&site, "c-cp-0", true);
    add_pull_secret(&site, "own", "second-password").await?;
    site.apply_cluster(&cluster(1, 0).config(json!({"pullSecretRef": {"name": "own"}}))).await?;
    let old = config_where(&site, "that is approved", |config| config.is("HostApproved")).await?;
    let content = add_pull_secret(&site, "own", "third-password").await?;
    site.wait_gone(CONFIG, old.name()).await?;

    let new = config_where(&site, "that is approved", |config| config.is("HostApproved")).await?;
    let bootstrap_data = site.get("Secret", new.name()).await?.secret("value").unwrap_or_default();
    let files = openshift_agent_lab::sim::hosts::Ignition::parse(&bootstrap_data)?.files;
    let parse = serde_json::from_str::<Value>;
    assert_eq!(parse(&files["/root/.docker/config.json"])?, parse(&content)?);
    site.finish().await
}

#[tokio::test]
async fn an_edit_to_agent_settings_before_the_start_needs_no_new_machine() -> Result<()> {
    let site = gathered("edit-agent").await?;
    edit_worker_template(&site, json!({"spec": quiet()})).await?;
    edit_control_plane_config(&site, quiet()).await?;
    site.wait_for_count("Agent", 4, |agent| agent.text("spec.installerArgs").contains("quiet")).await?;
    hold_host(&site, "c-cp-0", false);
    site.wait_installed("c", 4).await?;
    assert_eq!(boots(&site), [1; 4]);
    for host in site.hosts().keys() {
        assert_eq!(only_install(&site, host).installer_args, ["--append-karg", "quiet"]);
    }
    site.finish().await
}

#[tokio::test]
async fn an_edit_after_the_start_is_named_until_it_is_undone() -> Result<()> {
    let site = Site::new("edit-late").await?;
    hold_install_at(&site, Some(WRITING));
    site.apply_cluster(&cluster(3, 1)).await?;
    wait_writing(&site, "c-worker-0").await?;
    let worker = config_where(&site, "of a worker", is_worker).await?;
    site.patch(CONFIG, worker.name(), json!({"spec": quiet()})).await?;
    config_saying(&site, "SpecApplied", "kernelArguments").await?;

    hold_install_at(&site, None);
    site.wait_installed("c", 4).await?;
    site.patch(CONFIG, worker.name(), json!({"spec": {"additionalNTPSources": ["ntp.example"]}})).await?;
    let config = config_saying(&site, "SpecApplied", "additionalNTPSources").await?;
    assert!(config.message("SpecApplied").contains("kernelArguments") && config.is("Ready"));

    site.patch(CONFIG, worker.name(), json!({"spec": {"additionalNTPSources": null, "kernelArguments": null}})).await?;
    site.wait_for(CONFIG, worker.name(), |config| config.is("SpecApplied")).await?;
    assert_eq!(boots(&site), [1; 4]);
    assert!(only_install(&site, "c-worker-0").installer_args.is_empty());
    site.finish().await
}

/// `pause` is given the config's name, and whether to pause or to resume.
async fn no_host_is_approved_while_paused(pause: impl AsyncFn(&Site, &str, bool) -> Result<Value>) -> Result<()> {
    let site = Site::new("pause").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster(1, 0)).await?;
    site.wait_until("the host to boot", |_| !site.host("c-cp-0").boots.is_empty()).await?;
    let config = config_where(&site, "with bootstrap data", |config| config.is("DataSecretAvailable")).await?;
    pause(&site, config.name(), true).await?;
    site.wait_for(CONFIG, config.name(), |config| config.is("Paused")).await?;

    site.cluster_knobs("c", |knobs| knobs.hold_registration = false);
    site.wait_for("Agent", &agent_name("c-cp-0"), |agent| agent.has("status.inventory.interfaces")).await?;
    // A provider that starts now lists that Agent, and takes up the old config no later than the new one.
    site.start_providers().await?;
    add_lone_config(&site, "witness", json!({})).await?;
    wait_answered(&site, "witness").await?;
    assert!(!site.get("Agent", &agent_name("c-cp-0")).await?.flag("spec.approved"));

    pause(&site, config.name(), false).await?;
    site.wait_installed("c", 1).await?;
    assert_eq!(site.get(CONFIG, config.name()).await?.condition("Paused")["status"], "False");
    site.finish().await
}

#[tokio::test]
async fn a_paused_config_approves_no_host() -> Result<()> {
    no_host_is_approved_while_paused(async |site, config, paused| {
        Ok(site.patch(CONFIG, config, annotation(PAUSED, paused.then_some(""))).await?)
    })
    .await
}

#[tokio::test]
async fn a_paused_cluster_approves_no_host() -> Result<()> {
    no_host_is_approved_while_paused(async |site, _, paused| {
        Ok(site.patch("Cluster", "c", json!({"spec": {"paused": paused}})).await?)
    })
    .await
}
