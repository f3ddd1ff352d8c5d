//! `CLUSTER-GROUP` is ambiguous: the group `b-c` of the Cluster `a` has the name of the group `c` of `a-b`.

use anyhow::{Result, bail, ensure};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::meta::Meta;

use super::{ClusterAndGroups, templates};
use crate::hub::Hub;
use crate::hub::kinds::{Cluster, MachineDeployment, Reference};
use crate::hub::manifest::Manifest;

const ADVICE: &str = "Choose another name for the group";

/// The API server refuses to create an object twice, but the output of a dry run overwrites it when it is applied.
pub async fn ensure_unused(hub: &Hub, objects: &[Manifest]) -> Result<()> {
    let scope = Some(hub.namespace.as_str());
    let (groups, control_planes) =
        tokio::try_join!(hub.list::<MachineDeployment>(scope), hub.list::<OpenshiftAssistedControlPlane>(scope))?;
    for object in objects {
        let (title, kind, name) = (object.title(), object.resource.kind.as_str(), object.name());
        // A template may be named before it exists, and ours would then stand in for it.
        if let Some(group) = groups.iter().find(|it| templates(it).iter().any(|it| it.kind == kind && it.name == name))
        {
            bail!(
                "{title} is used by node group {} of Cluster {}. {ADVICE}",
                group.group_name(),
                group.spec.cluster_name
            );
        }
        let uses_it = |it: &&OpenshiftAssistedControlPlane| {
            it.spec.infrastructure_templates().any(|it| it.kind == kind && it.name == name)
        };
        if let Some(control_plane) = control_planes.iter().find(uses_it) {
            bail!("{title} is used by the control plane {}. {ADVICE}", control_plane.name());
        }
        let reference = Reference {
            api_group: object.resource.group.clone(),
            kind: kind.into(),
            name: name.into(),
            namespace: None,
        };
        ensure!(hub.manifest_if_any(&reference).await?.is_none(), "{title} exists already. {ADVICE}");
    }
    Ok(())
}

/// Our class and our templates select hosts by the label `pool=CLUSTER-GROUP` or `pool=CLUSTER-control-plane`.
pub async fn ensure_own_hosts(hub: &Hub, ClusterAndGroups { cluster, group }: &ClusterAndGroups) -> Result<()> {
    let (scope, name) = (Some(hub.namespace.as_str()), format!("{cluster}-{group}"));
    let (clusters, groups) = tokio::try_join!(hub.list::<Cluster>(scope), hub.list::<MachineDeployment>(scope))?;
    let refuse = |other: String| bail!("{name} also names {other}, so both could select the same hosts. {ADVICE}");
    if let Some(other) = clusters
        .iter()
        .find(|it| ["control-plane", "arbiter"].iter().any(|role| format!("{}-{role}", it.name()) == name))
    {
        return refuse(format!("the control plane of Cluster {}", other.name()));
    }
    // A topology's group may have no MachineDeployment yet.
    let planned = clusters.iter().flat_map(|it| {
        let groups = it.spec.topology.iter().flat_map(|topology| &topology.workers.machine_deployments);
        groups.map(|group| (it.name(), group.name.as_str()))
    });
    let mut all = planned.chain(groups.iter().map(|it| (it.spec.cluster_name.as_str(), it.group_name())));
    match all.find(|(other, group)| other != cluster && format!("{other}-{group}") == name) {
        Some((other, group)) => refuse(format!("node group {group} of Cluster {other}")),
        None => Ok(()),
    }
}
