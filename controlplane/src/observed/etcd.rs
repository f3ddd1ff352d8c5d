//! etcd's members, and the Nodes that they run on.

use std::net::IpAddr;

use crate::observed::workload::NodeState;

/// All that decides whether a change of membership is safe.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EtcdSnapshot {
    pub cluster_id: String,
    /// By id.
    pub members: Vec<EtcdMember>,
    pub nodes: Vec<NodeState>,
    /// No member is waiting to be restarted by the etcd operator.
    pub has_converged: bool,
    pub is_upgrading: bool,
    /// A MachineConfig is on its way to the control plane.
    pub is_reconfiguring: bool,
    /// The etcd operator admits only nodes that OpenShift's own Machine API knows.
    pub has_machine_api: bool,
    pub pool: PoolPause,
}

/// The state of the control plane's MachineConfigPools.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PoolPause {
    #[default]
    Running,
    Ours,
    /// We have paused one, and the other runs.
    Partly,
    /// Someone else has paused them, or there is none.
    NotOurs,
}

impl PoolPause {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::Partly)
    }

    pub fn is_ours(self) -> bool {
        matches!(self, Self::Ours | Self::Partly)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EtcdMember {
    pub id: u64,
    /// That of its Node. It is empty until the member has started.
    pub name: String,
    pub address: Option<IpAddr>,
    pub is_learner: bool,
    pub is_healthy: bool,
}

impl EtcdMember {
    pub fn is_healthy_voter(&self) -> bool {
        self.is_healthy && !self.is_learner
    }

    pub fn fault(&self) -> Option<String> {
        let state = if self.is_learner { "does not vote yet" } else { "is unhealthy" };
        (!self.is_healthy_voter()).then(|| format!("{} {state}", self.title()))
    }

    pub fn title(&self) -> String {
        match self.name.as_str() {
            "" => format!("etcd member {:x}", self.id),
            name => format!("etcd member {name}"),
        }
    }
}

impl EtcdSnapshot {
    pub fn node(&self, name: &str) -> Option<&NodeState> {
        self.nodes.iter().find(|node| node.name == name)
    }

    /// The name that the member's Node has, or had.
    pub fn node_name<'a>(&'a self, member: &'a EtcdMember) -> Option<&'a str> {
        let by_address =
            || self.nodes.iter().find(|node| member.address.is_some_and(|it| node.addresses.contains(&it)));
        let node = self.node(&member.name).or_else(by_address).map(|node| node.name.as_str());
        node.or(Some(member.name.as_str()).filter(|name| !name.is_empty()))
    }

    pub fn member_on(&self, node: &str) -> Option<&EtcdMember> {
        self.members.iter().find(|member| self.node_name(member) == Some(node))
    }

    pub fn voters(&self) -> usize {
        self.members.iter().filter(|member| !member.is_learner).count()
    }

    pub fn healthy_voters(&self) -> usize {
        self.members.iter().filter(|member| member.is_healthy_voter()).count()
    }

    pub fn has_quorum(&self) -> bool {
        self.healthy_voters() > self.voters() / 2
    }
}
