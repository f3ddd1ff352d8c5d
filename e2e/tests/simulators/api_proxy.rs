//! The proxy in front of each provider.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use openshift_agent_lab::{Json, providers::ApiProxy};
use serde_json::json;

use crate::by_hand::site;

#[tokio::test]
async fn a_write_takes_effect_though_its_reply_is_lost() -> Result<()> {
    let site = site("api-proxy").await?;
    let api_proxy = Arc::new(ApiProxy::default());
    let api = site.api.through(&api_proxy.serve(site.lab).await?.0)?;
    let path = api.path("Secret", &site.namespace, "pull");
    let label = async |value: &str| api.patch(&path, &json!({"metadata": {"labels": {"step": value}}})).await.is_ok();

    api_proxy.drop_reply_to_write(2);
    assert_eq!([label("1").await, label("2").await], [true, false]);
    assert_eq!(api.read(&path).await?.label("step"), Some("2"));

    api_proxy.kill_after_write(1);
    assert_eq!([label("3").await, label("4").await], [false, false]);
    assert_eq!(site.get("Secret", "pull").await?.label("step"), Some("3"));
    assert_eq!((api_proxy.writes().len(), api_proxy.has_killed()), (3, true));
    Ok(())
}

#[tokio::test]
async fn watch_events_can_be_delayed() -> Result<()> {
    let site = site("stale").await?;
    let api_proxy = Arc::new(ApiProxy::default());
    let api = site.api.through(&api_proxy.serve(site.lab).await?.0)?;
    let (delay, start) = (Duration::from_millis(400), Instant::now());
    api_proxy.delay_watches("secrets", delay);
    let path = api.path("Secret", &site.namespace, "") + "?watch=true";
    let event = api.request(reqwest::Method::GET, &path).send().await?.chunk().await?.unwrap();
    assert!(event.starts_with(br#"{"type":"ADDED""#) && start.elapsed() >= delay);
    Ok(())
}
