//! `exec` into the container `etcdctl` of an etcd pod, over a WebSocket.

use std::sync::Arc;

use anyhow::Result;
use futures::SinkExt;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, handshake::derive_accept_key, protocol::Role},
};

use super::{EtcdMember, server::failure};
use crate::{
    json::Json,
    lab::tool,
    serve::{Reply, Request, header, query},
    sim::Namespace,
};

struct Output {
    stdout: String,
    stderr: String,
    succeeded: bool,
}

/// The Node of the etcd pod that the path asks to run something in.
pub fn node_in(path: &str) -> Option<&str> {
    path.strip_prefix("/api/v1/namespaces/openshift-etcd/pods/etcd-")?.strip_suffix("/exec")
}

pub async fn answer(namespace: Arc<Namespace>, id: &str, node: &str, request: Request) -> Reply {
    let pairs = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
    let words: Vec<_> = pairs.filter(|(key, _)| key == "command").map(|(_, word)| word.into_owned()).collect();
    let (program, arguments) = words.split_first()?;
    if program != "etcdctl" || query(&request, "container").as_deref() != Some("etcdctl") {
        return failure(400, "BadRequest", "the lab runs only etcdctl, in the container of that name");
    }
    let imitated = namespace.change(|state| {
        let workload = state.workloads.get_mut(id)?;
        workload.nodes.get(node).filter(|node| node.is("Ready"))?;
        workload.etcd.commands.push(arguments.join(" "));
        Some(if workload.etcd.is_real {
            Err(workload.etcd.members.clone())
        } else {
            Ok(workload.imitate_etcdctl(&arguments.join(" ")))
        })
    });
    let output = match imitated {
        None => return failure(500, "InternalError", "error dialing backend: the kubelet does not answer"),
        Some(Ok((stdout, error))) => {
            Output { stdout, stderr: error.unwrap_or_default().into(), succeeded: error.is_none() }
        }
        Some(Err(members)) => run(&members, arguments).await.ok()?,
    };
    let accept = derive_accept_key(header(&request, "sec-websocket-key").as_bytes());
    tokio::spawn(send(request, output));
    let response = http::Response::builder().status(101).header("connection", "Upgrade").header("upgrade", "websocket");
    let response =
        response.header("sec-websocket-accept", accept).header("sec-websocket-protocol", "v4.channel.k8s.io");
    response.body(Default::default()).ok()
}

async fn run(members: &[EtcdMember], arguments: &[String]) -> Result<Output> {
    let voters = members.iter().filter(|member| !member.is_learner).filter_map(|member| member.process);
    let endpoints: Vec<_> = voters.map(|(_, clients)| format!("http://{clients}")).collect();
    let mut etcdctl = tokio::process::Command::new(tool("etcdctl")?);
    etcdctl.env_clear().env("ETCDCTL_ENDPOINTS", endpoints.join(",")).env("ETCDCTL_COMMAND_TIMEOUT", "2s");
    let output = etcdctl.args(arguments).kill_on_drop(true).output().await?;
    let mut stdout = String::from_utf8(output.stdout)?;
    // The members listen on loopback, and stand for ones at their Nodes' addresses.
    for (member, (peers, _)) in members.iter().filter_map(|member| Some((member, member.process?))) {
        stdout = stdout.replace(&peers.to_string(), &format!("{}:2380", member.ip));
    }
    Ok(Output { stdout, stderr: String::from_utf8(output.stderr)?, succeeded: output.status.success() })
}

/// Each message starts with the number of its channel.
async fn send(request: Request, output: Output) -> Result<()> {
    let stream = TokioIo::new(hyper::upgrade::on(request).await?);
    let mut socket = WebSocketStream::from_raw_socket(stream, Role::Server, None).await;
    let status = json!({"status": if output.succeeded { "Success" } else { "Failure" }}).to_string();
    for (channel, text) in [(1, output.stdout), (2, output.stderr), (3, status)] {
        socket.send(Message::binary([&[channel], text.as_bytes()].concat())).await?;
    }
    Ok(socket.close(None).await?)
}
