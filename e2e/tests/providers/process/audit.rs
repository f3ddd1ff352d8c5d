//! The checks that end every test can themselves fail.

use anyhow::Result;
use openshift_agent_lab::{Json, Options, Provider, Site, kinds::CONFIG};
use serde_json::json;

use crate::support::{hosts::*, *};

async fn assert_finds(site: Site, problems: &[&str]) {
    let error = site.finish().await.expect_err("the audit found nothing").to_string();
    let findings = error.split("\n\n").next().unwrap_or_default();
    for problem in problems {
        assert!(findings.contains(problem), "{problem} in {findings}");
    }
}

#[tokio::test]
async fn a_secret_in_a_log_a_condition_an_event_or_a_metric_is_found() -> Result<()> {
    let site = Site::new("leak").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster(1, 0)).await?;
    let config = config_where(&site, "with bootstrap data", |config| config.is("DataSecretAvailable")).await?;
    // The providers leak nothing, so text that they do publish is declared secret.
    site.keep_secret("openshift-agent-bootstrap is ready");
    site.keep_secret("openshift_agent_reconciles_total");

    site.provider(Provider::Bootstrap).stop().await?;
    let signed_url = site.get("InfraEnv", config.name()).await?.text("status.isoDownloadURL").to_owned();
    let mut condition = config.condition("Ready").clone();
    condition["message"] = json!(signed_url);
    site.patch(CONFIG, &format!("{}/status", config.name()), json!({"status": {"conditions": [condition]}})).await?;
    let is_noted = || site.simulators(|state| state.provider_conditions.iter().any(|it| it.contains(&signed_url)));
    site.wait_until("the condition to be seen", |_| is_noted()).await?;

    let (about, message) = (json!({"namespace": site.namespace}), site.pull_secret("first-password"));
    site.apply(json!({"kind": "Event", "metadata": {"name": "leak"}, "involvedObject": about, "message": message}))
        .await?;
    let places = ["in the log of openshift-agent-bootstrap", "in a condition", "in Event leak", "in the metrics of"];
    assert_finds(site, &places).await;
    Ok(())
}

#[tokio::test]
async fn a_request_that_rbac_refuses_is_found() -> Result<()> {
    let site = Site::unstarted("rbac", Options::default()).await?;
    let provider = site.provider(Provider::Bootstrap);
    // It may hold a Lease only in its own namespace.
    provider.restart_with(|launch| launch.flag("--leader-elect").env("NAMESPACE", &site.namespace)).await?;
    site.wait_until("a refusal", |_| provider.api_proxy.requests().iter().any(|request| request.status == 403)).await?;
    assert_finds(site, &["openshift-agent-bootstrap was refused: leases"]).await;
    Ok(())
}

#[tokio::test]
async fn a_host_that_the_installer_turned_away_is_found() -> Result<()> {
    let site = Site::new("turned-away").await?;
    hold_install_at(&site, Some(WRITING));
    site.apply_cluster(&cluster(1, 0)).await?;
    wait_writing(&site, "c-cp-0").await?;
    site.boot_stray("late", site.list("Machine").await?[0].name()).await?;
    site.wait_until("the host to be turned away", |_| !site.host("late").turned_away.is_empty()).await?;
    assert_finds(site, &["host late was turned away"]).await;
    Ok(())
}
