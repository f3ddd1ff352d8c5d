//! The installer's own account of the install.

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::api::core::v1::Secret;
use openshift_agent_api::control_plane;
use openshift_agent_installer::rest::{self, Event};
use openshift_agent_installer::{http, kube_api::DEFAULT_CA};
use reqwest::Url;
use serde_json::{Value, json};

use crate::hub::Hub;
use crate::hub::manifest::Manifest;

const MOST_EVENTS: u16 = 5000;
const SIZE_LIMIT: usize = 32 << 20;

/// The newest events, oldest first.
pub async fn read(hub: &Hub, objects: &[Manifest], extra_ca: &[u8]) -> Result<Vec<Value>> {
    let is_remote =
        |it: &&Manifest| it.resource.kind == control_plane::KIND && !it.text("spec.installer.url").is_empty();
    let events = match objects.iter().find(is_remote) {
        Some(control_plane) => rest::events(&hub.client, &control_plane.parse()?, MOST_EVENTS).await?,
        None => at_published_url(hub, objects, extra_ca).await?,
    };
    let entry = |Event { event_time, severity, message, host_id }| json!({"time": event_time, "severity": severity, "message": message, "host": host_id});
    Ok(events.into_iter().map(entry).collect())
}

async fn at_published_url(hub: &Hub, objects: &[Manifest], extra_ca: &[u8]) -> Result<Vec<Event>> {
    let install = objects.iter().find(|object| object.resource.kind == "AgentClusterInstall");
    let url = install.and_then(|install| Url::parse(install.text("status.debugInfo.eventsURL")).ok());
    let mut url = url.context("the installer has not published their address")?;
    url.query_pairs_mut().append_pair("order", "descending").append_pair("limit", &MOST_EVENTS.to_string());
    let secret = hub.get::<Secret>(DEFAULT_CA.0, DEFAULT_CA.1).await.ok().flatten();
    let own_ca = secret.and_then(|secret| secret.data?.remove("ca.crt")).unwrap_or_default();
    let client = http::client(&[extra_ca, b"\n", &own_ca.0].concat())?;
    let origin = url.origin().ascii_serialization();
    let failed = |cause: String| anyhow!("cannot ask {origin}: {cause}");
    let response = client.get(url).send().await.map_err(http::broken).map_err(failed)?;
    ensure!(response.status().is_success(), failed(format!("it answered {}", response.status())));
    let body = http::body(response, SIZE_LIMIT).await.map_err(failed)?;
    let events: Vec<Event> =
        serde_json::from_slice(&body).with_context(|| format!("{origin} sent no list of events"))?;
    Ok(events.into_iter().rev().collect())
}
