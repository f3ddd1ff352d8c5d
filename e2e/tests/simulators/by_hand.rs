//! The steps that the providers would take.

use anyhow::{Context, Result};
use openshift_agent_lab::{
    Hardware, Json, Metal3Version, Options, Site,
    api::ApiResult,
    json::{base64, merged},
    sim::hosts::Medium,
    tls,
};
use serde_json::{Value, json};

pub const INSTALL: &str = "AgentClusterInstall";

pub async fn site(name: &str) -> Result<Site> {
    site_with(name, Metal3Version::V1beta1).await
}

/// With a pull secret and an image set, and no providers.
pub async fn site_with(name: &str, metal3: Metal3Version) -> Result<Site> {
    let site = Site::unstarted(name, Options { metal3, without_providers: true, ..Options::default() }).await?;
    secret(&site, "pull", ".dockerconfigjson", &site.pull_secret("first-password")).await?;
    image_set(&site).await?;
    Ok(site)
}

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub async fn image_set(site: &Site) -> ApiResult {
    let image = "quay.io/openshift-release-dev/ocp-release:4.20.0-x86_64";
    site.apply(object("ClusterImageSet", &site.namespace, json!({"releaseImage": image}))).await
}

pub async fn secret(site: &Site, name: &str, key: &str, value: &str) -> ApiResult {
    let metadata = json!({"name": name, "labels": {"cluster.x-k8s.io/cluster-name": "c"}});
    site.apply(json!({"kind": "Secret", "metadata": metadata, "data": {key: base64(value)}})).await
}

pub async fn deployment(site: &Site, installed: bool) -> ApiResult {
    let reference =
        json!({"group": "extensions.hive.openshift.io", "version": "v1beta1", "kind": INSTALL, "name": "c"});
    let spec = json!({
        "clusterName": "c",
        "baseDomain": "lab.example",
        "clusterInstallRef": reference,
        "platform": {"agentBareMetal": {"agentSelector": {}}},
        "pullSecretRef": {"name": "pull"},
        "installed": installed,
    });
    site.apply(object("ClusterDeployment", "c", spec)).await
}

pub async fn cluster_install(site: &Site, masters: usize, workers: usize, patch: Value) -> ApiResult {
    let spec = json!({
        "clusterDeploymentRef": {"name": "c"},
        "imageSetRef": {"name": site.namespace},
        "platformType": "None",
        "networking": {"serviceNetwork": ["172.30.0.0/16"]},
        "provisionRequirements": {"controlPlaneAgents": masters, "workerAgents": workers},
    });
    site.apply(object(INSTALL, "c", merged(spec, &patch))).await
}

pub async fn cluster(site: &Site, masters: usize, workers: usize, patch: Value) -> ApiResult {
    deployment(site, false).await?;
    cluster_install(site, masters, workers, patch).await
}

pub async fn infra_env(site: &Site, name: &str, patch: Value) -> ApiResult {
    let spec = json!({"pullSecretRef": {"name": "pull"}, "clusterRef": {"name": "c", "namespace": site.namespace}});
    site.apply(object("InfraEnv", name, merged(spec, &patch))).await
}

pub async fn discovery_ignition(site: &Site, infra_env: &str) -> Result<String> {
    let ready = site.wait_for("InfraEnv", infra_env, |it| it.is("ImageCreated")).await?;
    let request = tls::client(&site.lab.ca.pem)?.get(ready.text("status.bootArtifacts.discoveryIgnitionURL"));
    Ok(request.send().await?.error_for_status()?.text().await?)
}

/// Boots a host from a new InfraEnv, and returns the name that its Agent will have.
pub async fn boot(site: &Site, host: &str, name: &str) -> Result<String> {
    infra_env(site, name, json!({})).await?;
    site.boot(host, Medium::UserData(discovery_ignition(site, name).await?));
    Ok(Hardware::new(host).id())
}

pub async fn approve(site: &Site, agent: &str, spec: Value) -> Result<()> {
    site.wait_for("Agent", agent, |it| it.has("status.inventory")).await?;
    site.patch("Agent", agent, json!({"spec": merged(spec, &json!({"approved": true}))})).await?;
    Ok(())
}

pub async fn add_host(site: &Site, host: &str, role: &str) -> Result<String> {
    let agent = boot(site, host, host).await?;
    approve(site, &agent, json!({"role": role})).await?;
    Ok(agent)
}

pub async fn state(site: &Site, kind: &str, name: &str, state: &str) -> Result<Value> {
    site.wait_for(kind, name, |it| it.text("status.debugInfo.state") == state).await
}

pub async fn publish_kubeconfig(site: &Site) -> Result<String> {
    let admin = site.wait_for("Secret", "c-admin-kubeconfig", |_| true).await?;
    let kubeconfig = admin.secret("kubeconfig").context("no kubeconfig")?;
    secret(site, "c-kubeconfig", "value", &kubeconfig).await?;
    Ok(kubeconfig)
}
