//! `allow-erase`: shows the disks that a cluster's install would erase, and gives consent for a while.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::jiff::Timestamp;
use openshift_agent_api::control_plane::condition::INSTALLED;
use openshift_agent_api::erase::{LONGEST_CONSENT, OtherDisks};
use openshift_agent_api::foreign::metal3::{
    self, BareMetalHost, Metal3Machine, Metal3MachineSpec, Metal3MachineTemplate,
};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::host_history::UsedBy;
use openshift_agent_api::{disks, keys};
use serde_json::json;

use crate::Outcome;
use crate::arguments::{self, Global};
use crate::field::Field;
use crate::hub::Hub;
use crate::hub::change::Edit;
use crate::hub::kinds::{Cluster, Reference};
use crate::output::screen::{self, Format, Screen};
use crate::output::text::{Line, paragraph};
use crate::status::Snapshot;

#[derive(clap::Args)]
pub struct Arguments {
    /// The name of the Cluster
    #[arg(value_parser = arguments::name)]
    cluster: String,
    /// How long hosts may be booted and erased, up to 720h
    #[arg(long = "for", value_name = "TIME", value_parser = period, default_value = "4h")]
    period: Duration,
    /// Change nothing, and print the annotation for a Git repository
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

pub fn period(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_secs(1)..=LONGEST_CONSENT.unsigned_abs();
    Some(arguments::duration(text)?)
        .filter(|it| allowed.contains(it))
        .ok_or("give a time from 1s to 720h, which is 30 days")
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let (name, mut screen) = (&arguments.cluster, Screen::stderr());
    // The commit that makes a site can carry its consent.
    if arguments.dry_run && hub.get::<Cluster>(&hub.namespace, name).await?.is_none() {
        let namespace = &hub.namespace;
        screen::warn(format!(
            "the namespace {namespace} has no Cluster {name} yet, so no disk is listed. If it should, check -n"
        ))?;
    } else {
        let seen = Snapshot::read(hub, name).await?;
        ensure!(!seen.cluster.is_deleting(), "Cluster {name} is being deleted, so nothing was changed");
        for (indent, text) in listing(&seen, &candidates(hub, &seen).await?) {
            screen.print(&paragraph(Line::plain(indent), &text, screen.width()))?;
        }
    }
    if !arguments.dry_run && !arguments.yes {
        ensure!(screen::confirm("Allow that?")?, "nothing was changed. Answer y, or pass --yes");
    }
    let deadline = Timestamp::from_second(Timestamp::now().checked_add(arguments.period)?.as_second())?;
    let annotation = json!({"metadata": {"annotations": {keys::ERASE_UNTIL: deadline}}});
    if !arguments.dry_run {
        let field = Field::from("metadata.annotations").child(keys::ERASE_UNTIL);
        let cluster = hub.manifest(&Reference::to::<Cluster>(name)).await?;
        Edit::Set(cluster, vec![(field, Some(json!(deadline)))]).send(hub, false).await?;
    }
    match global.output.or(arguments.dry_run.then_some(Format::Yaml)) {
        Some(format) => Screen::stdout().data(format, &annotation)?,
        None => Screen::stdout().say(format!("Cluster {name} may erase these disks until {deadline}."))?,
    }
    Ok(Outcome::Fine)
}

/// Each host that a new Machine of the cluster could be given, with the spec of its Metal3Machine. The providers
/// may not have chosen yet, and can choose again while the consent lasts.
async fn candidates(hub: &Hub, seen: &Snapshot) -> Result<Vec<(BareMetalHost, Metal3MachineSpec)>> {
    let name = seen.cluster.name();
    let control_plane = seen.control_plane.as_ref();
    let control_plane =
        control_plane.with_context(|| format!("Cluster {name} has no control plane yet. Run status"))?;
    let own = control_plane.spec.infrastructure_templates().map(|it| (&it.kind, &it.name));
    let of_groups = seen.groups.iter().map(|group| &group.spec.template.spec.infrastructure_ref);
    let mut specs = Vec::new();
    for (kind, name) in own.chain(of_groups.map(|it| (&it.kind, &it.name))) {
        if kind == metal3::TEMPLATE_KIND {
            let template = hub.manifest(&Reference::to::<Metal3MachineTemplate>(name)).await?;
            specs.push(template.parse::<Metal3MachineTemplate>()?.spec.template.spec);
        }
    }
    let hosts = if specs.is_empty() { Vec::new() } else { hub.list::<BareMetalHost>(Some(&hub.namespace)).await? };
    let is_reserved =
        |host: &BareMetalHost| seen.configs.iter().any(|it| host.annotation(keys::RESERVED_FOR) == Some(it.name()));
    let (reserved, others): (Vec<_>, Vec<_>) = hosts.into_iter().partition(is_reserved);
    let mut candidates = Vec::new();
    // A Metal3Machine keeps what its template had when it was made.
    for host in reserved {
        let Some(consumer) = host.consumer() else { continue };
        if let Some(machine) = hub.manifest_if_any(&Reference::to::<Metal3Machine>(consumer)).await? {
            candidates.push((host, machine.parse::<Metal3Machine>()?.spec));
        }
    }
    // Of several templates that select a host, the one that erases the most.
    specs.sort_by_key(|spec| !spec.asks_for_cleaning());
    for host in others.into_iter().filter(|host| host.spec.consumer_ref.is_none()) {
        let spec = specs.iter().find(|spec| host.matches(&spec.host_selector));
        candidates.extend(spec.map(|spec| (host, spec.clone())));
    }
    candidates.sort_by(|(one, _), (other, _)| one.name().cmp(other.name()));
    Ok(candidates)
}

/// Paragraphs, each with its indentation.
fn listing(seen: &Snapshot, hosts: &[(BareMetalHost, Metal3MachineSpec)]) -> Vec<(&'static str, String)> {
    let cluster = &*seen.cluster;
    let mut items = Vec::from_iter(hosts.iter().map(|(host, spec)| {
        let earlier = UsedBy::of(host).map(|it| format!(", last used by Cluster {}", it.cluster)).unwrap_or_default();
        let erases_others =
            OtherDisks::of(cluster, Some(host)) == Ok(Some(OtherDisks::Erase)) && !spec.asks_for_cleaning();
        let others = if erases_others { ", and every other bootable disk" } else { "" };
        format!("BareMetalHost {}{earlier}: {}{others}", host.name(), disks::would_erase(host, spec))
    }));
    let is_installed = seen.condition(INSTALLED).is_some_and(|installed| installed.status == "True");
    // Only the providers know of a host without a BareMetalHost, and that a host is still a Node.
    let waiting = seen.configs.iter().filter_map(|config| config.status.as_ref()?.would_erase.clone());
    items.extend(waiting.filter(|_| hosts.is_empty() || is_installed).map(|what| format!("Waiting now: {what}")));
    let title = format!("Cluster {}/{}", cluster.namespace(), cluster.name());
    let mut paragraphs = vec![match items.is_empty() {
        true => ("", format!("{title} has no free host now. It may boot and erase any that it is given.")),
        false => ("", format!("As far as it needs hosts, {title} will boot these and erase:")),
    }];
    paragraphs.extend(items.into_iter().map(|item| ("  ", item)));
    let running = seen.condition(INSTALLED).filter(|installed| installed.reason == Reason::ClusterAlreadyRunning);
    paragraphs.extend(running.map(|installed| ("", format!("This alone starts no install: {}", installed.message))));
    paragraphs
}
