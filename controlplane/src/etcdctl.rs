//! Reads and changes etcd's members with the `etcdctl` in its own pods, so that no key of etcd leaves the cluster.

use std::net::SocketAddr;

use openshift_agent_runtime::workload::{Output, Workload};
use openshift_agent_runtime::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::observed::etcd::EtcdMember;
use crate::observed::workload::{ETCD, NodeState};

#[derive(Deserialize)]
struct MemberList {
    members: Vec<Listed>,
}

/// Empty and false fields are left out.
#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "ID")]
    id: u64,
    #[serde(default)]
    name: String,
    #[serde(default, rename = "peerURLs")]
    peer_urls: Vec<String>,
    #[serde(default, rename = "clientURLs")]
    client_urls: Vec<String>,
    #[serde(default, rename = "isLearner")]
    is_learner: bool,
}

#[derive(Deserialize)]
struct Probe {
    endpoint: String,
    health: bool,
}

pub async fn members(cluster: &Workload, nodes: &[NodeState]) -> Result<Vec<EtcdMember>> {
    on_any(nodes, |node| async move {
        let list = json(&run(cluster, node, &["member", "list", "-w", "json"]).await?)?;
        // This ends with an error if any member is unhealthy, and prints its findings all the same.
        let probes: Vec<Probe> = json(&run(cluster, node, &["endpoint", "health", "--cluster", "-w", "json"]).await?)?;
        Ok(combine(list, &probes))
    })
    .await
}

/// `nodes` must leave out the member's own.
pub async fn remove(cluster: &Workload, nodes: &[NodeState], id: u64) -> Result<()> {
    let id = &format!("{id:x}");
    on_any(nodes, |node| async move {
        let output = run(cluster, node, &["member", "remove", id]).await?;
        if output.succeeded || output.stderr.contains("member not found") { Ok(()) } else { Err(failure(&output)) }
    })
    .await?;
    tracing::info!("removed etcd member {id}");
    Ok(())
}

/// The way to a pod is through its kubelet, so only a ready Node will do.
async fn on_any<'a, T, Attempt: Future<Output = Result<T>>>(
    nodes: &'a [NodeState],
    attempt: impl Fn(&'a str) -> Attempt,
) -> Result<T> {
    let mut first_failure = None;
    for node in nodes {
        if node.ready_since.is_some() {
            match attempt(&node.name).await {
                Ok(answer) => return Ok(answer),
                Err(error) => first_failure.get_or_insert(Error::new(format!("etcdctl on {}: {error}", node.name))),
            };
        }
    }
    Err(first_failure.unwrap_or_else(|| Error::new("no control-plane Node is ready to run etcdctl")))
}

async fn run(cluster: &Workload, node: &str, arguments: &[&str]) -> Result<Output> {
    cluster
        .exec(ETCD.namespace, &format!("{}{node}", ETCD.prefix), "etcdctl", &[&["etcdctl"], arguments].concat())
        .await
}

fn json<T: DeserializeOwned>(output: &Output) -> Result<T> {
    serde_json::from_str(&output.stdout).map_err(|_| failure(output))
}

/// The lines before the last are the client's log.
fn failure(output: &Output) -> Error {
    Error::new(output.stderr.lines().next_back().unwrap_or("it printed neither an answer nor an error"))
}

fn combine(list: MemberList, probes: &[Probe]) -> Vec<EtcdMember> {
    let member = |listed: Listed| {
        let peer = listed.peer_urls.iter().find_map(|url| url.split_once("://")?.1.parse::<SocketAddr>().ok());
        // A member that has not started has no client URL, and is not probed.
        let is_healthy = probes.iter().any(|probe| probe.health && listed.client_urls.contains(&probe.endpoint));
        let Listed { id, name, is_learner, .. } = listed;
        EtcdMember { id, name, address: peer.map(|peer| peer.ip()), is_learner, is_healthy }
    };
    let mut members: Vec<_> = list.members.into_iter().map(member).collect();
    members.sort_by_key(|member| member.id);
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_keep_all_64_bits_and_a_member_that_was_not_probed_is_unhealthy() {
        let list = r#"{"members":[
            {"ID":18446744073709551615,"name":"a","peerURLs":["https://[fd00::1]:2380"],"clientURLs":["https://a:2379"]},
            {"ID":2,"name":"b","peerURLs":["https://b.example:2380"],"clientURLs":["https://b:2379"]},
            {"ID":1,"peerURLs":["https://192.0.2.3:2380"],"isLearner":true}]}"#;
        let probes = r#"[{"endpoint":"https://b:2379","health":false},{"endpoint":"https://a:2379","health":true}]"#;
        let members = combine(serde_json::from_str(list).unwrap(), &serde_json::from_str::<Vec<_>>(probes).unwrap());
        let summary =
            members.iter().map(|it| (it.id, it.address.map(|ip| ip.to_string()), it.is_learner, it.is_healthy));
        assert_eq!(
            summary.collect::<Vec<_>>(),
            [
                (1, Some("192.0.2.3".to_owned()), true, false),
                (2, None, false, false),
                (u64::MAX, Some("fd00::1".to_owned()), false, true)
            ]
        );
    }
}
