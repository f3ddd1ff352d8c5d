//! A management cluster that has only some of the installer's CRDs.

use anyhow::{Context, Result};
use futures::future::try_join_all;
use openshift_agent_lab::{Lab, Launch, Options, Provider, json::merged, process::poll, providers::Instance, tls};
use serde_json::{Value, json};

const AGENTS: &str = "agents.agent-install.openshift.io";
const INSTALLS: &str = "agentclusterinstalls.extensions.hive.openshift.io";

/// Returns it, ready to be created again.
async fn remove_crd(lab: &Lab, name: &str) -> Result<Value> {
    let get = || lab.api.get("CustomResourceDefinition", "", name);
    let crd = get().await?.context("no CRD")?;
    lab.api.delete(&crd).await?;
    poll("the CRD to go", || async { Ok(get().await?.is_none().then_some(())) }).await?;
    Ok(merged(crd, &json!({"metadata": {"resourceVersion": null, "uid": null}})))
}

async fn new_providers(lab: &'static Lab) -> Result<Vec<Instance>> {
    try_join_all(Provider::BOTH.map(|provider| Instance::new(lab, provider, Launch::default()))).await
}

async fn until_agents_are_named(provider: &Instance) -> Result<()> {
    let is_named = || provider.log().contains(&format!("waiting for the CRD {AGENTS}"));
    poll("the CRD to be named", || async { Ok(is_named().then_some(())) }).await
}

#[tokio::test]
async fn a_missing_crd_is_named_and_waited_for() -> Result<()> {
    // Taking a CRD away would break every other test of a shared lab.
    let lab: &'static Lab = Box::leak(Box::new(Lab::start(Options::default()).await?));
    let (agents, installs) = (remove_crd(lab, AGENTS).await?, remove_crd(lab, INSTALLS).await?);

    // The installer is installed only after these have started.
    let earlier = new_providers(lab).await?;
    try_join_all(earlier.iter().map(Instance::start)).await?;
    assert!(earlier.iter().all(|provider| !provider.log().contains("waiting for the CRD")));
    lab.api.create(&installs).await?;
    try_join_all(earlier.iter().map(until_agents_are_named)).await?;

    let (providers, client) = (new_providers(lab).await?, tls::client(&lab.ca.pem)?);
    let restore = async {
        for provider in &providers {
            until_agents_are_named(provider).await?;
            for (probe, status) in [("healthz", 200), ("readyz", 503)] {
                assert_eq!(client.get(format!("http://{}/{probe}", provider.health)).send().await?.status(), status);
            }
        }
        Ok(lab.api.create(&agents).await?)
    };
    // A start ends when the provider is ready, and fails if it exits.
    tokio::try_join!(try_join_all(providers.iter().map(Instance::start)), restore).map(drop)
}
