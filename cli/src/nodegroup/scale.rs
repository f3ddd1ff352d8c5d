//! `nodegroup scale`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use openshift_agent_api::foreign::capi::{self, Machine};
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use serde_json::json;

use super::{ClusterAndGroups, Scaled};
use crate::arguments::Global;
use crate::field::Field;
use crate::hub::Hub;
use crate::hub::change::{ChangeOptions, Edit};
use crate::hub::kinds::{MachineDeployment, Reference};
use crate::status::Snapshot;
use crate::{Outcome, output::screen};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: ClusterAndGroups,
    /// The number of workers [default: as many fewer as --remove names]
    #[arg(long, required_unless_present = "remove", value_parser = clap::value_parser!(i32).range(0..))]
    replicas: Option<i32>,
    /// The workers to remove, by the name of the Node, the host or the Machine
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    remove: Vec<String>,
    /// Do not ask before the last worker is removed
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    git: crate::hub::gitops::GitOptions,
    #[command(flatten)]
    options: ChangeOptions,
}

pub async fn run(hub: &Hub, arguments: &Arguments, global: &Global) -> Result<Outcome> {
    let (cluster, seen) = (&arguments.target.cluster, Snapshot::read(hub, &arguments.target.cluster).await?);
    let group = super::find(&seen, &arguments.target.group)?;
    let (replicas, removed) = plan(&seen, group, arguments.replicas, &arguments.remove)?;
    let has_workers = seen.members(group.name()).iter().any(|machine| !machine.is_deleting());
    if replicas == 0 && has_workers && !arguments.yes && arguments.options.dry_run.is_none() {
        let is_agreed = super::confirm_removal(&seen, group, "Emptying", "Scale it to 0?")?;
        ensure!(is_agreed, "nothing was changed. Answer y, or pass --yes");
    }
    // The marks go first, or Cluster API would choose for itself.
    let mut edits = Vec::new();
    for name in &removed {
        let mark = (Field::from("metadata.annotations").child(keys::DELETE_MACHINE), Some(json!("yes")));
        edits.push(Edit::Set(hub.manifest(&Reference::to::<Machine>(name)).await?, vec![mark]));
    }
    edits.push(match group.topology_name() {
        None => Edit::Set(
            hub.manifest(&Reference::to::<MachineDeployment>(group.name())).await?,
            vec![("spec.replicas".into(), Some(json!(replicas)))],
        ),
        Some(name) => {
            let scale = |groups: &mut Vec<_>| {
                let position = super::position(groups, name)?;
                groups.get_mut(position).into_iter().for_each(|it| Field::from("replicas").set(it, json!(replicas)));
                Ok(())
            };
            super::edit_topology(hub, cluster, scale).await?
        }
    });
    if arguments.options.dry_run.is_some() && !removed.is_empty() {
        let command =
            format!("kubectl -n {} annotate machine {} {}=yes", hub.namespace, removed.join(" "), keys::DELETE_MACHINE);
        screen::warn(format!("a manifest cannot say which workers go. Before you apply it, run: {command}"))?;
    }
    arguments.git.leave_to_git(&edits, &arguments.options, global)?;
    let goal = Scaled { group: group.name().to_owned(), replicas, removed };
    arguments.options.carry_out(hub, global, cluster, &edits, &goal).await
}

/// The new number of workers, and the Machines to mark. Refuses where Cluster API might remove others in their place.
fn plan(
    seen: &Snapshot,
    group: &MachineDeployment,
    replicas: Option<i32>,
    names: &[String],
) -> Result<(i32, Vec<String>)> {
    let (title, now) = (group.group_name(), group.wanted());
    let live: Vec<_> = seen.members(group.name()).into_iter().filter(|machine| !machine.is_deleting()).collect();
    let mut chosen = BTreeSet::new();
    for name in names {
        let is_meant = |it: &&&Machine| [Some(it.name()), it.node_name(), seen.host_of(it)].contains(&Some(name));
        let mut meant = live.iter().filter(is_meant);
        let all = || live.iter().map(|it| it.node_name().unwrap_or(it.name())).collect::<Vec<_>>().join(", ");
        chosen.insert(
            meant
                .next()
                .with_context(|| format!("node group {title} has no worker {name}. Its workers: {}", all()))?
                .name(),
        );
        ensure!(meant.next().is_none(), "{name} is one worker's Node and another's host. Name the Machine");
    }
    let left = now.saturating_sub(chosen.len().try_into()?);
    if chosen.is_empty() {
        return Ok((replicas.unwrap_or(now), Vec::new()));
    }
    let sets: BTreeSet<_> =
        live.iter().map(|machine| machine.owner(capi::GROUP, "MachineSet").map(|set| &set.name)).collect();
    ensure!(
        i32::try_from(live.len()) == Ok(now),
        "node group {title} is changing: {} of {now} Machines exist. Try again afterwards",
        live.len()
    );
    ensure!(
        sets.len() == 1,
        "the workers of {title} are of several revisions, and Cluster API removes outdated ones first. Delete the Machine itself, which replaces it"
    );
    ensure!(
        replicas.is_none_or(|replicas| replicas <= left),
        "removing those leaves {left} workers, so --replicas cannot be higher"
    );
    if let Some(other) =
        live.iter().find(|it| it.annotation(keys::DELETE_MACHINE).is_some() && !chosen.contains(it.name()))
    {
        bail!(
            "Machine {} has the annotation {}, and could go in their place. Name it too, or remove that",
            other.name(),
            keys::DELETE_MACHINE
        );
    }
    Ok((replicas.unwrap_or(left), chosen.into_iter().map(str::to_owned).collect()))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::Value;

    use super::*;
    use crate::hub::kinds::Cluster;

    /// Three workers, of which the last has `patch` in its metadata.
    fn planned(patch: Value, replicas: Option<i32>, names: &[&str]) -> Result<(i32, Vec<String>)> {
        let mut seen = Snapshot::of(Arc::new(Cluster::new("c", Default::default())));
        for name in ["a", "b", "c"] {
            let mut metadata = json!({"name": name, "labels": {keys::DEPLOYMENT_NAME: "g"}});
            json_patch::merge(&mut metadata, &if name == "c" { patch.clone() } else { json!({}) });
            let machine =
                json!({"metadata": metadata, "spec": {}, "status": {"nodeRef": {"name": format!("node-{name}")}}});
            seen.machines.push(Arc::new(serde_json::from_value(machine).unwrap()));
        }
        let group = serde_json::from_value(json!({"metadata": {"name": "g"}, "spec": {"replicas": 3}})).unwrap();
        plan(&seen, &group, replicas, &names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>())
    }

    #[test]
    fn a_worker_named_twice_is_removed_once() {
        assert_eq!(planned(json!({}), None, &["a", "node-a"]).unwrap(), (2, vec!["a".to_owned()]));
    }

    #[test]
    fn nothing_is_removed_where_another_worker_could_go() {
        let set = json!([{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineSet", "name": "old", "uid": "1"}]);
        for (result, cause) in [
            (planned(json!({}), None, &["d"]), "no worker d. Its workers: node-a, node-b, node-c"),
            (planned(json!({}), Some(3), &["a"]), "leaves 2 workers"),
            (planned(json!({"deletionTimestamp": "2026-01-01T00:00:00Z"}), None, &["a"]), "2 of 3 Machines exist"),
            (planned(json!({"ownerReferences": set}), None, &["a"]), "several revisions"),
            (planned(json!({"annotations": {keys::DELETE_MACHINE: ""}}), None, &["a"]), "Machine c has the annotation"),
        ] {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
