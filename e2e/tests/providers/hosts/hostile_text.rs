//! A user's text stays text on the host, or is refused.

use std::process::Command;

use anyhow::Result;
use openshift_agent_lab::{Json, Site, kinds::CONFIG_TEMPLATE};
use serde_json::json;

use crate::support::{hosts::*, *};

#[tokio::test]
async fn shell_code_in_metadata_and_a_provider_id_reaches_the_host_as_text() -> Result<()> {
    let site = Site::new("quoting").await?;
    let note = "it's \"$(touch ran)\" `touch ran`;\ntouch ran #\\";
    let id = "metal3://';>ran;'`>ran`\"/";
    let registration = json!({"nodeRegistration": {"providerID": format!("{id}${{METADATA_NOTE}}")}});
    hold_install_at(&site, Some(WRITING));
    let metadata = [("note", note), ("x;>ran;y", "key")];
    site.apply_cluster(&with_metadata(&site, cluster(1, 0).config(registration), &metadata).await?).await?;
    wait_writing(&site, "c-cp-0").await?;

    let (files, directory) = (only_install(&site, "c-cp-0").ignition.files, tempfile::tempdir()?);
    std::fs::write(directory.path().join("metadata_env"), &files["/etc/metadata_env"])?;
    let settings = files["/etc/openshift-agent/node.env"].replace("/etc/metadata_env", "./metadata_env");
    let script = format!("{settings}\nprintf %s \"$provider_id\"");
    let output = Command::new("bash").args(["-euc", &script]).current_dir(&directory).output()?;
    assert_eq!(String::from_utf8(output.stdout)?, format!("{id}{note}"));
    assert!(!directory.path().join("ran").exists());
    site.finish().await
}

#[tokio::test]
async fn shell_code_in_a_name_label_or_provider_id_is_refused() -> Result<()> {
    let site = Site::new("refusals").await?;
    let registration = json!({"nodeRegistration": {
        "name": "$(reboot)",
        "providerID": "lab://a\nExecStart=/bin/reboot",
        "kubeletExtraLabels": ["a=`reboot`", "b=c,d=e"],
    }});
    let template = json!({"spec": {"template": {"spec": registration}}});
    site.apply_cluster(&cluster(3, 1).patch(CONFIG_TEMPLATE, template)).await?;
    let config = config_saying(&site, "Ready", "spec.nodeRegistration").await?;
    for part in ["nodeRegistration.name", "nodeRegistration.providerID", "a=`reboot`", "b=c,d=e"] {
        assert!(config.message("Ready").contains(part), "{part} in {}", config.message("Ready"));
    }
    assert!(site.find("InfraEnv", config.name()).await?.is_none());
    site.finish().await
}

#[tokio::test]
async fn metadata_that_is_no_host_name_is_refused() -> Result<()> {
    let site = Site::new("bad-name").await?;
    let manifests = cluster(1, 0).config(json!({"nodeRegistration": {"name": "$METADATA_NAME"}}));
    site.apply_cluster(&with_metadata(&site, manifests, &[("name", "a;reboot")]).await?).await?;
    config_saying(&site, "Ready", "\"a;reboot\", which is no valid host name").await?;
    assert!(!site.get("Agent", &agent_name("c-cp-0")).await?.flag("spec.approved"));
    site.finish().await
}
