//! `adopt`: makes a running cluster one of this management cluster's, without touching its hosts.

use openshift_agent_api::meta::Meta;
use openshift_agent_api::untrusted::redact::redact;

use crate::field::Field;

mod conflicts;
mod describe;
mod given;
mod hosts;
mod judge;
mod kubeconfig;
mod layout;
mod machines;
mod pairing;
mod running;
mod stages;
mod stored;
mod summary;

use crate::Hub;
use crate::Outcome;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_api::stored::record::InstallRecord;
use serde_json::json;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::Namespace;

use crate::arguments::{self, Global};
use crate::hub::change::{self, ChangeOptions, DryRun, Edit};
use crate::hub::manifest::Manifest;
use crate::output::screen::{self, Screen};
use crate::status::{Goal, Report, Snapshot};
use layout::{Layout, Request};
use running::{Connection, RunningCluster};
use stages::{Adopter, Stage};
use stored::Objects;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Metal3 registers a host within a minute or two.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// A write fails when a controller has changed the object since it was read.
const TRIES: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// The name of the Cluster, which is made if it does not exist
    #[arg(value_parser = arguments::name)]
    cluster: String,
    /// An admin kubeconfig of the running cluster [default: the one that the Cluster has]
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    workload_kubeconfig: Option<PathBuf>,
    /// A host list, or BareMetalHosts with their Secrets. May be repeated [default: the namespace's hosts]
    #[arg(short, long = "filename", value_name = "FILE", value_hint = clap::ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// Hosts that are no Node of the cluster
    #[arg(long = "spare", value_name = "HOST", value_delimiter = ',')]
    spares: Vec<String>,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Do not ask before taking a cluster that another control plane has marked
    #[arg(long)]
    take_over: bool,
    /// With -o, print the Secrets too
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    options: ChangeOptions,
}

async fn workload_kubeconfig(hub: &Hub, arguments: &Arguments) -> Result<String> {
    if let Some(path) = &arguments.workload_kubeconfig {
        return kubeconfig::read(path).with_context(|| format!("{} cannot be used", path.display()));
    }
    let published = hub.get::<Secret>(&hub.namespace, &kubeconfig_secret_name(&arguments.cluster)).await?;
    let published = published
        .and_then(|secret| secret.data?.remove("value"))
        .context("give the cluster's kubeconfig with --workload-kubeconfig")?;
    // Whoever can write that Secret must not get a program run, or a file read, on this machine.
    kubeconfig::only_inline(String::from_utf8(published.0)?)
}

/// Two control planes of one management cluster must not have one cluster.
async fn other_owner(hub: &Hub, running: &RunningCluster, layout: &Layout) -> Result<Option<String>> {
    let all = match hub.list::<OpenshiftAssistedControlPlane>(None).await {
        Ok(all) => all,
        Err(_) => hub.list(Some(&hub.namespace)).await?,
    };
    let has_it = |other: &&OpenshiftAssistedControlPlane| {
        other.uid() != layout.spec.uid()
            && InstallRecord::of(other).ok().flatten().is_some_and(|it| it.cluster_id() == Some(running.id()))
    };
    Ok(all
        .iter()
        .find(has_it)
        .map(|other| format!("control plane {}/{} has this cluster already", other.namespace(), other.name())))
}

/// A later replacement would wipe that other site's server.
async fn shared_bmcs(hub: &Hub, layout: &Layout) -> Result<Vec<String>> {
    let Some(resource) = hub.resource("metal3.io", stored::HOST).await? else { return Ok(Vec::new()) };
    // A user with rights in one namespace sees no others.
    let mut others = hub.manifests(&resource, None).await.unwrap_or_default();
    others.retain(|host| host.text("metadata.namespace") != hub.namespace && !host.text(stored::BMC).is_empty());
    let shared = |member: &layout::Member| {
        let own = layout.objects.get(stored::HOST, &member.host)?.text(stored::BMC);
        let other = others.iter().find(|other| other.text(stored::BMC) == own)?;
        let namespace = other.text("metadata.namespace");
        Some(format!("host {} has the BMC address of BareMetalHost {namespace}/{}", member.host, other.name()))
    };
    Ok(layout.members.iter().filter_map(shared).collect())
}

/// Fails, with every reason shown, unless the cluster can be adopted.
fn judged(running: &RunningCluster, stored: &Objects, request: &Request, summary: &str) -> Result<Layout> {
    let (layout, mut refusals) = (layout::of(running, stored, request), judge::refusals(running));
    refusals.extend(layout.as_ref().map_or_else(Clone::clone, |layout| conflicts::refusals(running, layout, request)));
    screen::refuse(&refusals, summary)?;
    layout.ok().context("the Cluster cannot be made")
}

fn ask(adopter: &Adopter, arguments: &Arguments) -> Result<()> {
    if let Some(doubt) = adopter.doubt_about_owner().filter(|_| !arguments.take_over) {
        Screen::stderr().say(doubt)?;
        ensure!(screen::confirm("Take it over?")?, "nothing was changed. Answer y, or pass --take-over");
    } else if !arguments.yes {
        ensure!(screen::confirm("Adopt it?")?, "nothing was changed. Answer y, or pass --yes");
    }
    Ok(())
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    const UNCHANGED: &str = "nothing was changed";
    let given = given::read(&arguments.files, &hub.namespace, &arguments.cluster)?;
    let kubeconfig = workload_kubeconfig(hub, arguments).await?;
    let connection = Connection::open(&kubeconfig).context("the running cluster's kubeconfig cannot be used")?;
    let (running, api) = (connection.read().await?, stored::metal3_api(hub).await?);
    let request = Request {
        namespace: &hub.namespace,
        cluster: &arguments.cluster,
        given: &given,
        spares: &arguments.spares,
        api,
    };
    let layout = judged(&running, &Objects::read(hub).await?, &request, UNCHANGED)?;
    let adopter = Adopter { running: &running, layout: &layout, kubeconfig: &kubeconfig };
    let mut refusals = Vec::from_iter(other_owner(hub, &running, &layout).await?);
    refusals.extend(shared_bmcs(hub, &layout).await?);
    if !layout.cluster.at("spec.topology").is_null() {
        refusals.extend(
            adopter
                .differences()
                .iter()
                .map(|it| format!("the Cluster's topology differs from the cluster. Edit it so that {it}")),
        );
    }
    screen::refuse(&refusals, UNCHANGED)?;

    let mut screen = if global.output.is_some() { Screen::stderr() } else { Screen::stdout() };
    screen.print(&adopter.summary(screen.width()))?;
    adopter.warnings().iter().try_for_each(screen::warn)?;
    let token = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(20));
    if arguments.options.dry_run.is_some() {
        adopter.doubt_about_owner().map(screen::warn).transpose()?;
        if arguments.options.dry_run == Some(DryRun::Server) {
            try_new_objects(hub, &adopter).await?;
        }
    } else if adopter.next(&token).is_some() {
        ask(&adopter, arguments)?;
        let namespace =
            Manifest::of(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": hub.namespace}}));
        if matches!(Api::<Namespace>::all(hub.client.clone()).get_opt(&hub.namespace).await, Ok(None)) {
            Edit::Create(namespace).send(hub, false).await?;
        }
        try_new_objects(hub, &adopter).await?;
        let adopted = converge(hub, (&connection, &kubeconfig), &request, &token).await;
        adopted.with_context(|| format!("Cluster {} stays paused. Run adopt again to go on", arguments.cluster))?;
        screen.say(format!("Cluster {}/{} is adopted.", hub.namespace, arguments.cluster))?;
    } else {
        screen.say(format!("Cluster {}/{} has all of this already.", hub.namespace, arguments.cluster))?;
    }
    let printed = adopter.new_objects().filter(|object| arguments.show_secrets || object.kind() != "Secret");
    let printed =
        printed.cloned().map(|object| if arguments.show_secrets { object } else { without_proxy_login(object) });
    global.output.map(|format| change::print_for_git(format, printed)).transpose()?;
    arguments.options.wait_for(hub, screen, &arguments.cluster, &Adopted).await
}

fn without_proxy_login(mut object: Manifest) -> Manifest {
    let urls = Field::from("spec")
        .texts(&object.value)
        .into_iter()
        .filter(|(field, _)| field.0.last().is_some_and(|key| key.ends_with("Proxy")));
    for (field, hidden) in
        Vec::from_iter(urls.filter(|(_, url)| url.contains('@')).map(|(field, url)| (field, redact(url))))
    {
        field.set(&mut object.value, hidden.into());
    }
    object
}

/// So that the API server refuses an object before any is written.
async fn try_new_objects(hub: &Hub, adopter: &Adopter<'_>) -> Result<()> {
    for object in adopter.new_objects() {
        Edit::Create(object.clone()).send(hub, true).await?;
    }
    Ok(())
}

async fn converge(
    hub: &Hub,
    (connection, kubeconfig): (&Connection, &str),
    request: &Request<'_>,
    token: &str,
) -> Result<()> {
    let (mut running, mut failures, mut last_write, mut last_wait) =
        (connection.read().await?, 0, Instant::now(), String::new());
    loop {
        let layout = judged(&running, &Objects::read(hub).await?, request, "something has changed meanwhile")?;
        let written = match (Adopter { running: &running, layout: &layout, kubeconfig }).next(token) {
            None => return Ok(()),
            Some(Stage::Waiting(what)) => {
                ensure!(last_write.elapsed() < LONGEST_WAIT, "timed out waiting for {what}");
                if what != last_wait {
                    Screen::stderr().say(format!("Waiting for {what}"))?;
                    last_wait = what;
                }
                tokio::time::sleep(POLL_INTERVAL).await;
                continue;
            }
            Some(Stage::Unpause(edit)) => return edit.send(hub, false).await,
            Some(Stage::Hub(edits)) => stream::iter(&edits).map(Ok).try_for_each(|edit| edit.send(hub, false)).await,
            Some(Stage::Cluster(changes)) => {
                let written = stream::iter(&changes).map(Ok).try_for_each(|change| connection.change(change)).await;
                running = connection.read().await?;
                written
            }
        };
        match written {
            Ok(()) => (failures, last_write) = (0, Instant::now()),
            Err(error) if failures == TRIES => return Err(error),
            Err(_) => failures += 1,
        }
    }
}

struct Adopted;

impl Goal for Adopted {
    fn outcome(&self, seen: &Snapshot, report: &Report) -> Option<Result<String>> {
        let is_linked = seen.machines.iter().all(|machine| machine.node_name().is_some());
        (is_linked && report.waiting_for.is_none()).then(|| Ok(format!("{} is ready.", report.name)))
    }
}
