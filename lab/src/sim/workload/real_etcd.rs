//! Puts real etcd processes behind a workload cluster, with a client that keeps writing to them.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{EtcdMember, Workload, etcd::Operation};
use crate::{
    Lab, Site,
    json::{Json, base64},
    lab::tool,
    process::{Process, free_address, poll},
    sim::Namespace,
    tls,
};

const OPERATOR_PERIOD: Duration = Duration::from_millis(100);
const WRITE_PERIOD: Duration = Duration::from_millis(50);

pub struct RealEtcd {
    cluster: Cluster,
    acknowledged: Arc<Mutex<Vec<String>>>,
    _tasks: JoinSet<()>,
}

#[derive(Clone)]
struct Cluster {
    lab: &'static Lab,
    namespace: Arc<Namespace>,
    id: String,
    client: reqwest::Client,
}

/// Every member that there ever was, with its process while that runs.
type MemberProcesses = Vec<(EtcdMember, Option<Process>)>;

impl RealEtcd {
    /// For a cluster that is installed.
    pub async fn start(site: &Site, name: &str) -> Result<Self> {
        let id = site.workload(name, |workload| workload.id.clone()).context("the cluster is not installed")?;
        let client = tls::client_builder(&site.lab.ca.pem)?.timeout(Duration::from_secs(3)).build()?;
        let cluster = Cluster { lab: site.lab, namespace: site.lab.world.namespace(&site.namespace), id, client };
        let mut members = cluster.with(|workload| workload.etcd.members.clone())?;
        for member in &mut members {
            member.process = Some((free_address()?, free_address()?));
        }
        let spawn = |member: &EtcdMember| Ok((member.clone(), Some(cluster.spawn(member, &members, "new")?)));
        let mut processes: MemberProcesses = members.iter().map(spawn).collect::<Result<_>>()?;
        cluster.with(|workload| (workload.etcd.members, workload.etcd.is_real) = (members.clone(), true))?;
        poll("etcd to start", || async {
            let listed = cluster.call("cluster/member/list", json!({})).await.unwrap_or_default();
            Ok((listed.items("members").iter().filter(|it| it.has("clientURLs")).count() == members.len())
                .then_some(()))
        })
        .await?;

        let (acknowledged, mut tasks) = (Arc::<Mutex<Vec<String>>>::default(), JoinSet::new());
        let (operator, writer, written) = (cluster.clone(), cluster.clone(), acknowledged.clone());
        tasks.spawn(async move {
            loop {
                // etcd refuses a change for five seconds after a member has connected, and the operator tries again.
                operator.operate(&mut processes).await.ok();
                tokio::time::sleep(OPERATOR_PERIOD).await;
            }
        });
        tasks.spawn(async move {
            for key in (0_u64..).map(|number| base64(format!("write/{number}"))) {
                if writer.call("kv/put", json!({"key": key, "value": key})).await.is_ok() {
                    written.lock().push(key);
                }
                tokio::time::sleep(WRITE_PERIOD).await;
            }
        });
        Ok(Self { cluster, acknowledged, _tasks: tasks })
    }

    /// Fails unless etcd still takes writes, and each member has every one that was ever acknowledged.
    pub async fn verify(self) -> Result<()> {
        let before = self.acknowledged.lock().len();
        ensure!(before > 0, "no write was acknowledged");
        poll("a write", || async { Ok((self.acknowledged.lock().len() > before).then_some(())) }).await?;
        let acknowledged = self.acknowledged.lock().clone();
        for address in self.cluster.endpoints()? {
            let range = json!({"key": base64("write/"), "range_end": base64("write0")});
            let stored = self.cluster.call_at(address, "kv/range", range).await?;
            let keys: std::collections::HashSet<_> = stored.items("kvs").iter().map(|pair| pair.text("key")).collect();
            let lost = acknowledged.iter().filter(|key| !keys.contains(key.as_str())).count();
            ensure!(lost == 0, "{lost} of {} acknowledged writes are lost", acknowledged.len());
        }
        Ok(())
    }
}

impl Cluster {
    fn with<T>(&self, look: impl FnOnce(&mut Workload) -> T) -> Result<T> {
        self.namespace.state.lock().workloads.get_mut(&self.id).map(look).context("the cluster is gone")
    }

    fn endpoints(&self) -> Result<Vec<SocketAddr>> {
        self.with(|workload| {
            let running = workload.voters().into_iter().filter(|member| workload.is_running(member));
            running.filter_map(|member| Some(member.process?.1)).collect()
        })
    }

    async fn call(&self, method: &str, body: Value) -> Result<Value> {
        self.call_at(fastrand::choice(self.endpoints()?).context("no member runs")?, method, body).await
    }

    async fn call_at(&self, address: SocketAddr, method: &str, body: Value) -> Result<Value> {
        let response = self.client.post(format!("http://{address}/v3/{method}")).json(&body).send().await?;
        Ok(response.error_for_status()?.json().await?)
    }

    fn spawn(&self, member: &EtcdMember, all: &[EtcdMember], state: &str) -> Result<Process> {
        let (peers, clients) = member.process.context("the member has no ports")?;
        let all: Vec<_> = all.iter().filter_map(|it| Some(format!("{}=http://{}", it.node, it.process?.0))).collect();
        let directory = format!("etcd-{}-{}", self.id, peers.port());
        let flags = [
            format!("--name={}", member.node),
            format!("--data-dir={directory}"),
            format!("--listen-peer-urls=http://{peers}"),
            format!("--initial-advertise-peer-urls=http://{peers}"),
            format!("--listen-client-urls=http://{clients}"),
            format!("--advertise-client-urls=http://{clients}"),
            format!("--initial-cluster={}", all.join(",")),
            format!("--initial-cluster-state={state}"),
            "--unsafe-no-fsync".to_owned(),
        ];
        let env =
            Vec::from_iter(cfg!(target_arch = "aarch64").then(|| ("ETCD_UNSUPPORTED_ARCH".into(), "arm64".into())));
        self.lab.scratch.spawn(&format!("{directory}.log"), &tool("etcd")?, &flags, &env)
    }

    async fn operate(&self, processes: &mut MemberProcesses) -> Result<()> {
        for (member, process) in processes.iter_mut() {
            if !self.with(|workload| workload.is_running(member))? {
                process.take();
            }
        }
        let listed = self.call("cluster/member/list", json!({})).await?;
        let known = |listed: &Value| {
            let is_it = |member: &&EtcdMember| {
                member.process.is_some_and(|it| listed["peerURLs"][0] == format!("http://{}", it.0))
            };
            let member = processes.iter().map(|(member, _)| member).find(is_it)?.clone();
            let (id, is_learner, has_started) =
                (listed.text("ID").parse().ok()?, listed.flag("isLearner"), listed.has("name"));
            Some(EtcdMember { id, is_learner, has_started, ..member })
        };
        let members: Vec<_> = listed.items("members").iter().filter_map(known).collect();
        let operation = self.with(|workload| {
            workload.etcd.members = members.clone();
            workload.etcd.has_lost_quorum |= !workload.has_quorum();
            workload.next_operation(&Default::default())
        })?;
        match operation {
            Some(Operation::Add(learner)) => {
                // Each try has the same ports, so a lost reply adds no second member.
                let is_unused = |(member, process): &(EtcdMember, Option<Process>)| {
                    member.life == learner.life && process.is_none()
                };
                if !processes.iter().any(is_unused) {
                    processes.push((
                        EtcdMember { process: Some((free_address()?, free_address()?)), ..learner.clone() },
                        None,
                    ));
                }
                let peers = processes
                    .iter()
                    .find(|entry| is_unused(entry))
                    .and_then(|(member, _)| member.process)
                    .context("no ports")?
                    .0;
                self.call("cluster/member/add", json!({"peerURLs": [format!("http://{peers}")], "isLearner": true}))
                    .await?;
            }
            Some(Operation::Start(learner)) => {
                if let Some((_, process @ None)) =
                    processes.iter_mut().find(|(member, _)| member.process == learner.process)
                {
                    *process = Some(self.spawn(&learner, &members, "existing")?);
                }
            }
            Some(Operation::Promote(id)) => {
                drop(self.call("cluster/member/promote", json!({"ID": id.to_string()})).await?)
            }
            None => {}
        }
        Ok(())
    }
}
