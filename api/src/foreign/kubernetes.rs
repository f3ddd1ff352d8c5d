//! Nodes and Pods. The whole types would make the providers megabytes larger.

use kube::core::{NotUsed, Object};

use super::Condition;

pub type Node = Object<NodeSpec, NodeStatus>;
pub type Pod = Object<NotUsed, PodStatus>;

partial_types! {
    pub struct NodeSpec {
        #[serde(rename = "providerID")]
        pub provider_id: String,
    }

    pub struct NodeStatus {
        pub addresses: Vec<NodeAddress>,
        pub conditions: Vec<Condition>,
    }

    pub struct NodeAddress {
        pub address: String,
    }

    pub struct PodStatus {
        pub phase: String,
        pub conditions: Vec<Condition>,
    }
}

pub fn is_ready(node: &Node) -> bool {
    node.status.as_ref().is_some_and(|status| super::is_true(&status.conditions, "Ready"))
}
