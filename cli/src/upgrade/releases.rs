//! What the update graph and the registry say of a release. Clusters that would ask the same share one answer.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow, ensure};
use openshift_agent_api::common::filled;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::formats::version::Version;
use openshift_agent_api::update_graph::{Risk, UpdateGraph, objection};
use openshift_agent_release::{Request, update_service::GraphRequest};
use serde::Serialize;

use super::Target;
use crate::arguments::Global;
use crate::hub::Hub;
use crate::output::screen::{self, Screen};
use crate::output::text::{Line, Tone, counted, paragraph};
use crate::status::Items;
use crate::{Outcome, release};

pub struct Releases<'a> {
    hub: &'a Hub,
    /// In place of each cluster's own.
    channel: Option<String>,
    graphs: HashMap<GraphRequest, Result<UpdateGraph, String>>,
    missing: HashMap<Request, bool>,
}

/// Of the clusters that run one version and follow one channel.
#[derive(Serialize)]
struct Available {
    version: String,
    channel: String,
    clusters: Vec<String>,
    updates: Vec<Update>,
}

#[derive(Serialize)]
struct Update {
    version: String,
    risks: Vec<Risk>,
}

fn running(control_plane: &ControlPlane) -> Option<&str> {
    let status = control_plane.status.as_ref()?;
    status.upgrade.as_ref().and_then(|upgrade| upgrade.version.as_deref()).or(status.distribution_version.as_deref())
}

fn channel(control_plane: &ControlPlane) -> Option<&str> {
    filled(&control_plane.spec.upgrade.as_ref()?.channel)
}

fn accepted(control_plane: &ControlPlane) -> &[String] {
    control_plane.spec.upgrade.as_ref().map_or(&[], |upgrade| &upgrade.accept_risks)
}

impl<'a> Releases<'a> {
    pub fn new(hub: &'a Hub, channel: Option<String>) -> Self {
        Self { hub, channel, graphs: HashMap::new(), missing: HashMap::new() }
    }

    async fn graph(&mut self, control_plane: &ControlPlane, channel: &str) -> Result<&UpdateGraph> {
        let mut upgrade = control_plane.spec.upgrade.clone().unwrap_or_default();
        upgrade.channel = Some(channel.to_owned());
        let architecture = release::recorded(control_plane).map(|release| release.architecture).unwrap_or_default();
        let request = GraphRequest::new(&upgrade, architecture, &release::mirrors_of(self.hub, control_plane).await?)
            .context("the channel is empty")?;
        if !self.graphs.contains_key(&request) {
            self.graphs.insert(request.clone(), request.read().await);
        }
        self.graphs.get(&request).context("the graph was not read")?.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    /// A further sentence, if the cluster's channel knows a way to the version of its spec.
    pub async fn path_advice(&mut self, asked: &ControlPlane) -> String {
        let path = async {
            let graph = self.graph(asked, channel(asked)?).await.ok()?;
            Some(graph.path(running(asked)?, &asked.spec.distribution_version, accepted(asked))?.join(", then "))
        };
        path.await.map(|path| format!(". A recommended path is {path}")).unwrap_or_default()
    }

    /// What cannot be reached from here is left to the provider.
    pub async fn check(&mut self, asked: &ControlPlane, is_forced: bool) -> Result<()> {
        let to = &asked.spec.distribution_version;
        let Some(from) = running(asked).filter(|from| from != to) else { return Ok(()) };
        if let Some(channel) = channel(asked).filter(|_| !is_forced)
            && let Ok(graph) = self.graph(asked, channel).await
        {
            let risks = graph.risks(channel, from, to, accepted(asked)).map_err(anyhow::Error::msg)?;
            objection(to, &risks, accepted(asked))
                .map(|risks| screen::warn(format!("it waits unless the cluster rules them out: {risks}")))
                .transpose()?;
        }
        let Ok(request) = release::request(self.hub, asked).await else { return Ok(()) };
        if !self.missing.contains_key(&request) {
            self.missing.insert(request.clone(), request.is_missing().await);
        }
        ensure!(
            self.missing.get(&request) != Some(&true),
            "there is no release {}. Without --to, this lists the updates",
            release::image_of(asked)?
        );
        Ok(())
    }

    pub async fn list(&mut self, targets: &[Target], global: &Global) -> Result<Outcome> {
        let mut groups = BTreeMap::new();
        for (target, version) in targets.iter().filter_map(|target| Some((target, running(&target.control_plane)?))) {
            let parsed = Version::parse(version).map_err(anyhow::Error::msg)?;
            let own = self.channel.as_deref().or(channel(&target.control_plane)).map(str::to_owned);
            ensure!(
                own.is_some() || !parsed.is_okd(),
                "{} runs OKD. Set spec.upgrade.channel and updateServiceURL",
                target.title()
            );
            let channel = own.unwrap_or_else(|| format!("stable-{}.{}", parsed.minor().0, parsed.minor().1));
            let graph = self.graph(&target.control_plane, &channel).await?;
            let update = |(version, risks): (&str, Vec<&Risk>)| Update {
                version: version.to_owned(),
                risks: risks.into_iter().cloned().collect(),
            };
            let architecture = release::recorded(&target.control_plane).map(|release| release.architecture.as_str());
            let group = groups.entry((version, channel.clone(), architecture)).or_insert_with(|| Available {
                version: version.to_owned(),
                channel,
                clusters: Vec::new(),
                updates: graph.updates_from(version).into_iter().map(update).collect(),
            });
            group.clusters.push(target.title());
        }
        ensure!(!groups.is_empty(), "the cluster is not installed yet");
        let (groups, mut screen) = (Vec::from_iter(groups.into_values()), Screen::stdout());
        let width = screen.width();
        screen.either(global.output, &Items { items: &groups }, || {
            groups.iter().flat_map(|group| lines(group, width)).collect()
        })?;
        Ok(Outcome::Fine)
    }
}

fn lines(Available { version, channel, clusters, updates }: &Available, width: Option<usize>) -> Vec<Line> {
    let who = if let [only] = clusters.as_slice() { only.clone() } else { counted(clusters.len(), "cluster") };
    let mut lines = vec![Line::new(
        Tone::Strong,
        format!("{who} on {version}: {} in channel {channel}", counted(updates.len(), "update")),
    )];
    for Update { version, risks } in updates {
        let (tone, verdict) =
            if risks.is_empty() { (Tone::Good, "recommended") } else { (Tone::Warning, "has known risks") };
        lines.push(Line::plain(format!("  {version}  ")).with(tone, verdict));
        lines.extend(risks.iter().flat_map(|Risk { name, message, url }| {
            paragraph(Line::plain("    "), &format!("{name}: {message} {url}"), width)
        }));
    }
    lines
}
