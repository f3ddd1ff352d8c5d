//! Reads an update graph.

use std::time::Duration;

use openshift_agent_api::check::text::causes;
use openshift_agent_api::common::filled;
use openshift_agent_api::day2::Upgrade;
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::update_graph::UpdateGraph;
use openshift_agent_connect::{proxy, trust};
use reqwest::{Client, Proxy, header::ACCEPT, redirect::Policy};
use url::Url;

use crate::mirrors::Mirrors;
use crate::registry::{body, failure};

const RED_HATS: &str = "https://api.openshift.com/api/upgrades_info/v1/graph";
const DEADLINE: Duration = Duration::from_secs(30);
const LIMIT: usize = 16 << 20;

/// It names no cluster and no version, so one answer serves all who make an equal request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GraphRequest {
    url: String,
    pub channel: String,
    architecture: &'static str,
    certificates: Option<String>,
}

impl GraphRequest {
    /// `None` without a channel. A disconnected site's update service is trusted as its mirrors are.
    pub fn new(upgrade: &Upgrade, architecture: Architecture, mirrors: &Mirrors) -> Option<Self> {
        let own = filled(&upgrade.update_service_url);
        Some(Self {
            channel: filled(&upgrade.channel)?.to_owned(),
            url: own.unwrap_or(RED_HATS).to_owned(),
            architecture: match architecture {
                Architecture::X86_64 => "amd64",
                Architecture::Aarch64 => "arm64",
                other => other.as_str(),
            },
            certificates: own.and(mirrors.certificates.clone()),
        })
    }

    pub async fn read(&self) -> Result<UpdateGraph, String> {
        self.get().await.map_err(|cause| format!("cannot read channel {} at {}: {cause}", self.channel, self.url))
    }

    async fn get(&self) -> Result<UpdateGraph, String> {
        let query = [("arch", self.architecture), ("channel", &self.channel)];
        let url = Url::parse_with_params(&self.url, query).map_err(|error| error.to_string())?;
        let tls = trust::system_and(self.certificates.as_deref().unwrap_or_default().as_bytes())
            .map_err(|error| causes(&*error))?;
        let client = Client::builder().tls_backend_preconfigured(tls).proxy(Proxy::custom(proxy::from_environment));
        let client = client.redirect(Policy::none()).timeout(DEADLINE).build().map_err(failure)?;
        let response = client.get(url).header(ACCEPT, "application/json").send().await.map_err(failure)?;
        if !response.status().is_success() {
            return Err(format!("it answered {}", response.status()));
        }
        // The URL is a tenant's, so nothing of a reply that is no graph is repeated.
        serde_json::from_slice(&body(response, LIMIT).await?).map_err(|_| "the reply is no update graph".to_owned())
    }
}
