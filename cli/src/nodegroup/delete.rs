//! `nodegroup delete`.

use anyhow::{Result, ensure};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::meta::Meta;

use super::{ClusterAndGroups, templates};
use crate::Outcome;
use crate::arguments::Global;
use crate::hub::Hub;
use crate::hub::change::{ChangeOptions, Edit};
use crate::hub::kinds::{MachineDeployment, Reference};
use crate::status::{Goal, Report, Snapshot};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: ClusterAndGroups,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    options: ChangeOptions,
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let (cluster, seen) = (&arguments.target.cluster, Snapshot::read(hub, &arguments.target.cluster).await?);
    let group = super::find(&seen, &arguments.target.group)?;
    let edits = match group.topology_name() {
        Some(name) => {
            if arguments.options.dry_run.is_some() {
                crate::output::screen::warn(
                    "the result is the Cluster without this group. Apply it, and do not delete it",
                )?;
            }
            let remove =
                |groups: &mut Vec<_>| super::position(groups, name).map(|position| drop(groups.remove(position)));
            vec![super::edit_topology(hub, cluster, remove).await?]
        }
        None => deletions(hub, group).await?,
    };
    if !arguments.yes && arguments.options.dry_run.is_none() {
        let is_agreed = super::confirm_removal(&seen, group, "Deleting", "Delete it?")?;
        ensure!(is_agreed, "nothing was deleted. Answer y, or pass --yes");
    }
    let goal = Gone { deployment: group.name().to_owned(), title: group.group_name().to_owned() };
    arguments.options.carry_out(hub, global, cluster, &edits, &goal).await
}

/// The MachineDeployment, and those of its templates that are named after it and serve nothing else.
async fn deletions(hub: &Hub, group: &MachineDeployment) -> Result<Vec<Edit>> {
    let scope = Some(hub.namespace.as_str());
    let (others, control_planes) =
        tokio::try_join!(hub.list::<MachineDeployment>(scope), hub.list::<OpenshiftAssistedControlPlane>(scope))?;
    let mut edits = vec![Edit::Delete(hub.manifest(&Reference::to::<MachineDeployment>(group.name())).await?)];
    for template in templates(group).into_iter().filter(|template| template.name == group.name()) {
        let mut machines = control_planes.iter().flat_map(|it| it.spec.infrastructure_templates());
        let is_shared = others.iter().any(|other| other.name() != group.name() && templates(other).contains(&template))
            || machines.any(|it| (&it.kind, &it.name) == (&template.kind, &template.name));
        if !is_shared {
            edits.extend(hub.manifest_if_any(template).await?.map(Edit::Delete));
        }
    }
    Ok(edits)
}

struct Gone {
    deployment: String,
    title: String,
}

impl Goal for Gone {
    fn outcome(&self, seen: &Snapshot, _: &Report) -> Option<Result<String>> {
        let is_gone =
            seen.groups.iter().all(|it| it.name() != self.deployment) && seen.members(&self.deployment).is_empty();
        is_gone.then(|| Ok(format!("Node group {} is gone.", self.title)))
    }
}
