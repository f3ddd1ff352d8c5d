//! Short ways to talk about the members of cluster `c`.

use openshift_agent_lab::{json::timestamp, process::poll, sim::workload::ETCD_SECRETS};

use crate::support::*;

pub fn three() -> ClusterManifests {
    ClusterManifests::new("c", 3, 0)
}

pub fn two_and_an_arbiter(workers: usize) -> ClusterManifests {
    ClusterManifests::new("c", 2, workers)
}

pub fn replicas(count: usize) -> Value {
    spec(json!({"replicas": count}))
}

/// Asks for rollouts, and outdates every Machine that has another `edition`.
pub fn roll(max_surge: usize, edition: &str) -> Value {
    spec(json!({
        "rollout": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": max_surge}}},
        "openshiftAssistedConfigSpec": {"kernelArguments": [{"value": format!("edition={edition}")}]},
    }))
}

pub fn machine_on(site: &Site, node: &str) -> Result<String> {
    let view = site.view();
    let machine = view.all("Machine").find(|machine| machine.text("status.nodeRef.name") == node);
    Ok(machine.with_context(|| format!("no Machine has Node {node}"))?.name().into())
}

pub fn set_down(site: &Site, node: &str, is_down: bool) {
    site.workload("c", |workload| workload.set_down(node, is_down));
}

pub fn commands(site: &Site) -> Vec<String> {
    site.workload("c", |workload| workload.etcd.commands.clone()).unwrap_or_default()
}

pub fn etcd_secrets(site: &Site, node: &str) -> usize {
    let count =
        site.workload("c", |it| it.collection(ETCD_SECRETS).filter(|secret| secret.name().ends_with(node)).count());
    count.unwrap_or_default()
}

#[track_caller]
pub fn assert_kept_quorum(site: &Site) {
    assert_eq!(site.workload("c", |workload| workload.etcd.has_lost_quorum), Some(false));
}

/// Does to a Machine what a MachineHealthCheck does when its Node fails, or recovers.
pub async fn mark(site: &Site, machine: &str, is_unhealthy: bool) -> Result<()> {
    let condition = |name: &str, status: &str, reason: &str| json!({"type": name, "status": status, "reason": reason, "message": "", "lastTransitionTime": timestamp()});
    poll("the Machine to be marked", || async {
        let stored = site.get("Machine", machine).await?;
        let mut conditions = stored.items("status.conditions").to_vec();
        conditions.retain(|condition| condition["type"] != "HealthCheckSucceeded");
        conditions.extend(match is_unhealthy {
            true => vec![
                condition("HealthCheckSucceeded", "False", "UnhealthyNode"),
                condition("OwnerRemediated", "False", "WaitingForRemediation"),
            ],
            false => vec![condition("HealthCheckSucceeded", "True", "Succeeded")],
        });
        let version = json!({"resourceVersion": stored.at("metadata.resourceVersion")});
        match site
            .patch(
                "Machine",
                &format!("{machine}/status"),
                json!({"metadata": version, "status": {"conditions": conditions}}),
            )
            .await
        {
            Err(error) if error.code == 409 => Ok(None),
            other => Ok(Some(other.map(drop)?)),
        }
    })
    .await
}

/// Waits until Machines, Nodes and voting members match, and the control plane says so. Returns the Nodes' names.
pub async fn wait_whole(site: &Site, size: usize) -> Result<Vec<String>> {
    site.wait(&format!("a whole control plane of {size}"), |view| {
        let control_plane = view.get(CONTROL_PLANE, "c")?;
        let is_well = |machine: &Value| {
            ["Available", "UpToDate", "EtcdMemberHealthy"].iter().all(|it| machine.is(it)) && !machine.deleting()
        };
        let mut nodes: Vec<_> = view
            .all("Machine")
            .map(|it| is_well(it).then(|| it.text("status.nodeRef.name").to_owned()))
            .collect::<Option<_>>()?;
        nodes.sort();
        let matches = site.workload("c", |workload| {
            let mut voters: Vec<_> = workload.voters().iter().map(|member| member.node.clone()).collect();
            voters.sort();
            voters == nodes && workload.etcd.members.len() == size && workload.nodes.keys().eq(&nodes)
        })?;
        let is_current = control_plane.at("status.observedGeneration") == control_plane.at("metadata.generation");
        let is_at_rest =
            !["RollingOut", "ScalingUp", "ScalingDown", "Remediating"].iter().any(|it| control_plane.is(it));
        (matches && is_current && is_at_rest && control_plane.is("Ready") && control_plane.is("EtcdClusterHealthy"))
            .then_some(nodes)
    })
    .await
}
