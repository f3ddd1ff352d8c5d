//! The names that a host could get. Only hosts and Nodes with one of them are read, whatever the cluster's size.

use std::collections::BTreeSet;

use openshift_agent_api::check::host::NodeSettings;
use openshift_agent_api::check::template::Template;
use openshift_agent_api::check::text::is_hostname;
use openshift_agent_api::common::filled;
use openshift_agent_api::meta::Meta;

use crate::observed::{Joining, Observed, metadata};

/// It must have each valid name that `plan::join::identity::name` asks about.
pub fn candidates(seen: &Observed, joining: &Joining) -> BTreeSet<String> {
    if seen.hosts().is_empty() {
        return BTreeSet::new();
    }
    let asked = seen.config.spec.node_registration.as_ref().and_then(|it| Template::parse_name(filled(&it.name)?).ok());
    let node = NodeSettings { name: asked, ..Default::default() };
    let variables = metadata::variables(joining, &node).ok().flatten();
    let asked = node.name.zip(variables).map(|(name, variables)| name.resolve(&variables));
    let bare_metal_host = joining.metal3.iter().flat_map(|metal3| &metal3.host).map(|host| host.name().to_owned());
    let own = seen.hosts().iter().map(|host| host.own_name.clone());
    valid(own.chain(bare_metal_host).chain(asked))
}

/// Every host without an inventory has the empty name. Each would read all the others, and be woken by them.
fn valid(names: impl Iterator<Item = String>) -> BTreeSet<String> {
    names.map(|name| name.to_lowercase()).filter(|name| is_hostname(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_no_host_can_get_is_not_looked_up() {
        let names = ["", "localhost", "localhost.localdomain", "Node-1"].map(str::to_owned);
        assert_eq!(valid(names.into_iter()), BTreeSet::from(["node-1".to_owned()]));
    }
}
