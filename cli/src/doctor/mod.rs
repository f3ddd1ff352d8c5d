//! `doctor`: whether a management cluster has all that an install needs.

mod components;
mod installer;
mod live_iso;
mod moving;
mod openshift;
mod releases;
mod shards;

use anyhow::{Context, Result};
use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::Api;
use openshift_agent_api::check::cluster;
use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane};
use openshift_agent_api::formats::version::Version;
use openshift_agent_api::untrusted::redact::redact;
use serde::Serialize;

use crate::Outcome;
use crate::arguments::{self, Global};
use crate::hub::manifest::Manifest;
use crate::hub::{self, Hub};
use crate::output::screen::Screen;
use crate::output::text::{Line, Tone, counted, paragraph};
use crate::status::Items;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also try the release of this version, as a new x86_64 cluster would
    #[arg(long, value_name = "VERSION", value_parser = cluster::version)]
    release: Option<Version>,
    /// The Secret to try it with, in the namespace
    #[arg(long, value_name = "NAME", requires = "release", value_parser = arguments::name)]
    pull_secret: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Grade {
    Ok,
    Skipped,
    /// It may be wrong, or could not be found out.
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
struct Check {
    name: &'static str,
    result: Grade,
    message: String,
    #[serde(skip_serializing_if = "str::is_empty")]
    fix: &'static str,
}

impl Check {
    fn new(name: &'static str, result: Grade, message: impl AsRef<str>, fix: &'static str) -> Self {
        Self { name, result, message: redact(message.as_ref()), fix }
    }

    /// One check that lacks a right or an answer does not stop the others.
    fn or_unknown(name: &'static str, checks: Result<Vec<Self>>) -> Vec<Self> {
        checks.unwrap_or_else(|error| {
            vec![Self::new(name, Grade::Warning, format!("not checked: {}", hub::explain(&error)), "")]
        })
    }
}

/// Runs the first of the lookups. A fleet has a login for each site, and registries and installers limit their callers.
async fn some_of(name: &'static str, lookups: impl ExactSizeIterator<Item: Future<Output = Check>>) -> Vec<Check> {
    const MOST: usize = 20;
    let skipped = lookups.len().saturating_sub(MOST);
    let mut checks: Vec<_> = futures::stream::iter(lookups.take(MOST)).buffered(5).collect().await;
    let message = format!("{skipped} more were not tried. Choose a namespace with -n");
    checks.extend((skipped > 0).then(|| Check::new(name, Grade::Skipped, message, "")));
    checks
}

fn conditions(control_plane: &OpenshiftAssistedControlPlane) -> impl Iterator<Item = &Condition> {
    control_plane.status.iter().flat_map(|status| &status.conditions)
}

/// What several checks look at.
struct Inspected<'a> {
    hub: &'a Hub,
    /// Whose clusters count. `None` stands for all namespaces.
    scope: Option<&'a str>,
    deployments: Vec<Deployment>,
    control_planes: Vec<OpenshiftAssistedControlPlane>,
}

impl Inspected<'_> {
    /// Empty if the management cluster has no such kind.
    async fn all(&self, group: &str, kind: &str, namespace: Option<&str>) -> Result<Vec<Manifest>> {
        match self.hub.resource(group, kind).await? {
            Some(resource) => self.hub.manifests(&resource, namespace).await,
            None => Ok(Vec::new()),
        }
    }

    async fn definition(&self, name: &str) -> Result<Option<CustomResourceDefinition>> {
        Api::all(self.hub.client.clone()).get_opt(name).await.with_context(|| format!("cannot read the CRD {name}"))
    }
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let scope = global.namespace.as_deref().filter(|_| !global.all_namespaces);
    let version = hub.client.apiserver_version().await?.git_version;
    let mut checks = vec![Check::new("Kubernetes", Grade::Ok, format!("{version} at {}", hub.address), "")];
    let mut inspected = Inspected { hub, scope, deployments: Vec::new(), control_planes: Vec::new() };
    let deployments = hub.list(None).await.map(|all| inspected.deployments = all);
    checks.extend(Check::or_unknown("Deployments", deployments.map(|()| Vec::new())));
    if hub.resource(control_plane::GROUP, control_plane::KIND).await?.is_some() {
        let control_planes = hub.list(scope).await.map(|all| inspected.control_planes = all);
        checks.extend(Check::or_unknown("Clusters", control_planes.map(|()| Vec::new())));
    }
    let (components, installer, releases, live_iso, virtual_media, openshift, moving) = tokio::join!(
        components::check(&inspected),
        installer::check(&inspected),
        releases::check(&inspected, arguments),
        live_iso::check(&inspected),
        live_iso::check_virtual_media(&inspected),
        openshift::check(&inspected),
        moving::check(&inspected)
    );
    checks.extend(Check::or_unknown("Providers", components));
    checks.extend(Check::or_unknown(installer::NAME, installer));
    checks.extend(releases);
    checks.extend(Check::or_unknown(live_iso::NAME, live_iso.map(|check| vec![check])));
    checks.extend(Check::or_unknown(live_iso::VIRTUAL_MEDIA, virtual_media));
    checks.extend(Check::or_unknown("OpenShift", openshift));
    checks.extend(Check::or_unknown(moving::NAME, moving));

    let mut screen = Screen::stdout();
    let width = screen.width();
    screen.either(global.output, &Items { items: &checks }, || lines(&checks, width))?;
    Ok(Outcome::fine_if(checks.iter().all(|check| check.result != Grade::Failed)))
}

fn lines(checks: &[Check], width: Option<usize>) -> Vec<Line> {
    let mut lines = Vec::new();
    for Check { name, result, message, fix } in checks {
        let (tone, word) = match result {
            Grade::Ok => (Tone::Good, "ok"),
            Grade::Skipped => (Tone::Faint, "skipped"),
            Grade::Warning => (Tone::Warning, "warning"),
            Grade::Failed => (Tone::Bad, "FAILED"),
        };
        lines.extend(paragraph(
            Line::new(tone, format!("{word:<9}")).with(Tone::Strong, format!("{name:<15}")),
            message,
            width,
        ));
        if !fix.is_empty() {
            lines.extend(paragraph(Line::new(Tone::Faint, format!("{:>29}", "fix: ")), fix, width));
        }
    }
    let count = |grade| checks.iter().filter(|check| check.result == grade).count();
    let summary =
        format!("{}, {}", counted(count(Grade::Failed), "failure"), counted(count(Grade::Warning), "warning"));
    lines.extend([Line::default(), Line::plain(summary)]);
    lines
}
