//! Reads an Ignition config as a host would. Nothing in it is run.

use std::{collections::BTreeMap, io::Read};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use crate::json::Json;

/// The result of a config and of all that it merges.
#[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize)]
pub struct Ignition {
    /// Contents by path. A remote file's content is its URL.
    pub files: BTreeMap<String, String>,
    /// Contents by name. A drop-in's name is `<unit>.d/<name>`.
    pub units: BTreeMap<String, String>,
    /// The CAs of `ignition.security.tls`, in order.
    #[serde(default)]
    pub authorities: Vec<String>,
}

impl Ignition {
    pub fn parse(text: &str) -> Result<Self> {
        let mut ignition = Self::default();
        ignition.merge(text)?;
        Ok(ignition)
    }

    fn merge(&mut self, text: &str) -> Result<()> {
        let config: Value = serde_json::from_str(text).context("config is not valid JSON")?;
        let version = config.text("ignition.version");
        ensure!(
            ["3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0"].contains(&version),
            "unsupported config version"
        );
        for (list, key) in [("storage.files", "path"), ("systemd.units", "name")] {
            let mut seen = std::collections::HashSet::new();
            if let Some(repeated) = config.items(list).iter().find(|entry| !seen.insert(entry.text(key))) {
                bail!("duplicate entry defined: {}", repeated.text(key));
            }
        }
        for authority in config.items("ignition.security.tls.certificateAuthorities") {
            self.authorities.push(fetch(authority)?);
        }
        for file in config.items("storage.files") {
            ensure!(file.text("path").starts_with('/'), "path not absolute: {}", file.text("path"));
            let content = self.files.entry(file.text("path").into()).or_default();
            if file.has("contents.source") {
                *content = fetch(&file["contents"])?;
            }
            for appended in file.items("append") {
                content.push_str(&fetch(appended)?);
            }
        }
        for unit in config.items("systemd.units") {
            let name = unit.text("name");
            ensure!(name.contains('.'), "invalid systemd unit extension: {name}");
            let content = self.units.entry(name.into()).or_default();
            if unit.has("contents") {
                *content = unit.text("contents").into();
            }
            for drop_in in unit.items("dropins") {
                self.units.insert(format!("{name}.d/{}", drop_in.text("name")), drop_in.text("contents").into());
            }
        }
        let inline = |child: &&Value| child.text("source").starts_with("data:");
        config.items("ignition.config.merge").iter().filter(inline).try_for_each(|child| self.merge(&fetch(child)?))
    }

    /// The token that the discovery agent would register with.
    pub fn agent_token(&self) -> Option<&str> {
        self.units.get("agent.service")?.split_once("PULL_SECRET_TOKEN=")?.1.split_whitespace().next()
    }
}

fn fetch(resource: &Value) -> Result<String> {
    let source = resource.text("source");
    let Some((kind, data)) = source.strip_prefix("data:").and_then(|rest| rest.split_once(',')) else {
        return Ok(source.into());
    };
    let mut bytes = if kind.ends_with(";base64") {
        STANDARD.decode(data).context("invalid data URL")?
    } else {
        percent_encoding::percent_decode_str(data).collect()
    };
    if resource["compression"] == "gzip" {
        let compressed = std::mem::take(&mut bytes);
        flate2::read::GzDecoder::new(compressed.as_slice()).read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
