//! `nodegroup`: a group of workers is a MachineDeployment with its two templates, or an entry of a topology.

mod add;
mod delete;
mod list;
mod names;
mod scale;

use anyhow::{Context, Result, anyhow};
use openshift_agent_api::config::condition::{CLEANING_ENABLED, HOST_INSTALLED};
use openshift_agent_api::foreign;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use serde_json::Value;

use crate::Outcome;
use crate::arguments::{self, Global};
use crate::field::{items_at, text_at};
use crate::hub::Hub;
use crate::hub::change::Edit;
use crate::hub::kinds::{Cluster, MachineDeployment, Reference};
use crate::output::screen::{self, Screen};
use crate::output::text::{Line, counted, paragraph};
use crate::status::{Goal, Report, Snapshot};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the groups of one cluster, or of all
    #[command(alias = "ls")]
    List {
        #[arg(value_parser = arguments::name)]
        cluster: Option<String>,
    },
    /// Add a group. The install disk of each host that it gets is erased
    Add(Box<add::Arguments>),
    /// Change a group's number of workers, or remove particular ones
    Scale(scale::Arguments),
    /// Drain and remove a group's workers, and the group
    Delete(delete::Arguments),
}

#[derive(clap::Args)]
pub struct ClusterAndGroups {
    #[arg(value_parser = arguments::name)]
    cluster: String,
    #[arg(value_parser = arguments::name)]
    group: String,
}

pub async fn run(hub: &Hub, command: &Command, global: &Global) -> Result<Outcome> {
    match command {
        Command::List { cluster } => list::run(hub, cluster.as_deref(), global).await,
        Command::Add(arguments) => add::run(hub, arguments, global).await,
        Command::Scale(arguments) => scale::run(hub, arguments, global).await,
        Command::Delete(arguments) => delete::run(hub, arguments, global).await,
    }
}

fn find<'a>(seen: &'a Snapshot, name: &str) -> Result<&'a MachineDeployment> {
    seen.group(name).with_context(|| {
        let names = seen.groups.iter().map(|group| group.group_name()).collect::<Vec<_>>().join(", ");
        format!(
            "Cluster {} has no node group {name}. It has {}",
            seen.cluster.name(),
            if names.is_empty() { "none" } else { &names }
        )
    })
}

/// Names the workers that would go, and asks.
fn confirm_removal(seen: &Snapshot, group: &MachineDeployment, action: &str, question: &str) -> Result<bool> {
    let members = seen.members(group.name());
    let names = members.iter().map(|it| format!(" {}", it.node_name().unwrap_or(it.name()))).collect::<String>();
    let title = format!("{} of {}/{}", group.group_name(), group.namespace(), seen.cluster.name());
    let (workers, colon) = (counted(members.len(), "worker"), if names.is_empty() { "" } else { ":" });
    let mut text = format!("{action} the node group {title} drains and removes {workers}{colon}{names}");
    if !members.is_empty() && seen.groups.iter().all(|other| other.name() == group.name() || other.wanted() == 0) {
        text.push_str(". No other worker is left, so the routers can run only on a schedulable control plane");
    }
    let configs = members.iter().filter_map(|machine| seen.config_of(machine));
    if configs.filter_map(|config| config.condition(CLEANING_ENABLED)).any(|cleaning| cleaning.status == "True") {
        text.push_str(". Metal3 then erases every disk of their hosts, because automatedCleaningMode is metadata");
    }
    let mut screen = Screen::stderr();
    screen.print(&paragraph(Line::default(), &text, screen.width()))?;
    Ok(screen::confirm(question)?)
}

fn templates(group: &MachineDeployment) -> [&Reference; 2] {
    [&group.spec.template.spec.bootstrap.config_ref, &group.spec.template.spec.infrastructure_ref]
}

/// An edit to the topology's list of groups.
async fn edit_topology(hub: &Hub, cluster: &str, edit: impl FnOnce(&mut Vec<Value>) -> Result<()>) -> Result<Edit> {
    let object = hub.manifest(&Reference::to::<Cluster>(cluster)).await?;
    let list = "spec.topology.workers.machineDeployments";
    let mut groups = items_at(&object.value, list).to_vec();
    edit(&mut groups)?;
    // Cluster API refuses an empty list, and `workers` with nothing in it.
    let has_pools = !items_at(&object.value, "spec.topology.workers.machinePools").is_empty();
    let change = match (groups.is_empty(), has_pools) {
        (false, _) => (list.into(), Some(groups.into())),
        (true, true) => (list.into(), None),
        (true, false) => ("spec.topology.workers".into(), None),
    };
    Ok(Edit::Set(object, vec![change]))
}

fn position(groups: &[Value], name: &str) -> Result<usize> {
    groups
        .iter()
        .position(|group| text_at(group, "name") == name)
        .with_context(|| format!("the topology has no group {name}"))
}

/// The group has exactly this many workers, all of them ready.
struct Scaled {
    group: String,
    replicas: i32,
    /// Machines that must be gone.
    removed: Vec<String>,
}

impl Goal for Scaled {
    fn outcome(&self, seen: &Snapshot, _: &Report) -> Option<Result<String>> {
        let group = seen.group(&self.group).filter(|group| group.wanted() == self.replicas)?;
        let members = seen.members(group.name());
        for machine in members
            .iter()
            .filter(|machine| !machine.is_deleting() && !self.removed.iter().any(|it| it == machine.name()))
        {
            let told = seen.config_of(machine).and_then(|config| config.condition(HOST_INSTALLED));
            if let Some(failed) = told.filter(|it| {
                [Reason::HostFailed, Reason::InvalidSpec, Reason::ArchitectureMismatch]
                    .iter()
                    .any(|reason| it.reason == *reason)
            }) {
                return Some(Err(anyhow!("Machine {} cannot join: {}", machine.name(), failed.message)));
            }
        }
        let stays = |machine: &&foreign::capi::Machine| {
            !machine.is_deleting()
                && foreign::is_true(machine.conditions(), "Ready")
                && !self.removed.iter().any(|it| it == machine.name())
        };
        let is_done = i32::try_from(members.len()) == Ok(self.replicas) && members.iter().all(stays);
        is_done
            .then(|| Ok(format!("Node group {} has {}.", group.group_name(), counted(members.len(), "ready worker"))))
    }
}
