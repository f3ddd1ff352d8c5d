//! The Nodes of a workload cluster, of which there can be hundreds behind a thin link.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, ListParams};
use openshift_agent_api::foreign::kubernetes::Node;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;

use crate::error::call;
use crate::workload::{DEADLINE, Workload};
use crate::{Error, Result};

/// A Node is some 20 KiB, most of it the list of its images.
const PAGE_SIZE: u32 = 200;
const MOST_PAGES: u32 = 25;

impl Workload {
    /// By the name of each: the Machine that Cluster API has linked it to. Reads only their metadata.
    pub async fn node_names(&self) -> Result<BTreeMap<String, Option<String>>> {
        let api = Api::<DynamicObject>::all_with(self.client.clone(), &ApiResource::erase::<core::Node>(&()));
        let nodes = call("list the Nodes of the cluster", DEADLINE, api.list_metadata(&ListParams::default())).await?;
        Ok(nodes
            .iter()
            .map(|node| (node.name().to_owned(), node.annotation(keys::NODE_MACHINE).map(str::to_owned)))
            .collect())
    }

    pub async fn nodes(&self) -> Result<Vec<Node>> {
        let api = Api::<Node>::all_with(self.client.clone(), &ApiResource::erase::<core::Node>(&()));
        let (mut nodes, mut params) = (Vec::new(), ListParams::default().limit(PAGE_SIZE));
        // A tenant's kubeconfig can lead to a server whose pages never end.
        for _ in 0..MOST_PAGES {
            let page = call("list the Nodes of the cluster", DEADLINE, api.list(&params)).await?;
            nodes.extend(page.items);
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(nodes);
            }
        }
        Err(Error::new(format!("the cluster has more than {} Nodes", MOST_PAGES * PAGE_SIZE)))
    }
}
