//! Which host each Node runs on. With a wrong pair, replacing one node would wipe another.

use openshift_agent_api::check::text::is_object_name;
use openshift_agent_api::foreign::kubernetes::Node;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::foreign::metal3::UUID_LABEL;
use openshift_agent_api::meta::Meta;
use serde_json::Value;

use crate::field::text_at;

/// What is known of a host that may be a Node.
#[derive(Default)]
pub struct Candidate {
    pub name: String,
    pub uid: String,
    /// What it called itself when it was inspected.
    pub hostname: String,
    pub macs: Vec<String>,
    pub addresses: Vec<String>,
}

/// The parts of a provider ID `metal3://NAMESPACE/HOST/MACHINE`.
pub struct ProviderId<'a> {
    pub namespace: &'a str,
    pub host: &'a str,
    pub machine: &'a str,
}

impl<'a> ProviderId<'a> {
    pub fn of(node: &'a Node) -> Option<Self> {
        let parts = Vec::from_iter(node.spec.provider_id.strip_prefix("metal3://")?.split('/'));
        let [namespace, host, machine] = parts.try_into().ok()?;
        [namespace, host, machine].iter().all(|name| is_object_name(name)).then_some(Self { namespace, host, machine })
    }
}

fn short(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// OVN-Kubernetes notes on each Node the MAC address of the card that it uses.
fn gateway_mac(node: &Node) -> Option<String> {
    let gateway: Value = serde_json::from_str(node.annotation("k8s.ovn.org/l3-gateway-config")?).ok()?;
    Some(text_at(&gateway, "default.mac-address").to_lowercase())
}

impl Candidate {
    pub fn of(host: &BareMetalHost) -> Self {
        let hardware = host.hardware().cloned().unwrap_or_default();
        let addresses = hardware.nics.into_iter().map(|nic| nic.ip).collect();
        Self {
            name: host.name().to_owned(),
            uid: host.uid().to_owned(),
            hostname: hardware.hostname,
            macs: host.macs(),
            addresses,
        }
    }

    fn has_card_of(&self, node: &Node) -> bool {
        gateway_mac(node).is_some_and(|mac| self.macs.contains(&mac))
    }

    /// Any sign will do, so that two hosts show up where the signs disagree.
    fn seems_to_run(&self, node: &Node) -> bool {
        let mut addresses = node.status.iter().flat_map(|status| &status.addresses);
        (!self.uid.is_empty() && node.label(UUID_LABEL) == Some(&self.uid))
            || [&self.name, &self.hostname].iter().any(|name| short(name).eq_ignore_ascii_case(short(node.name())))
            || addresses.any(|it| self.addresses.contains(&it.address))
    }
}

/// The name of the Node's host among the candidates.
pub fn host_of<'a>(node: &Node, candidates: &'a [Candidate], namespace: &str) -> Result<&'a str, String> {
    let (name, id) = (node.name(), &node.spec.provider_id);
    let named = match ProviderId::of(node) {
        Some(own) if own.namespace != namespace => {
            return Err(format!(
                "Node {name} has the provider ID {id}, which cannot change. Adopt it with -n {}",
                own.namespace
            ));
        }
        Some(own) => candidates.iter().find(|host| host.name == own.host),
        None if id.is_empty() => None,
        None => {
            return Err(format!(
                "Node {name} has the provider ID {id}, which cannot change, and Metal3 would not find the Node by it after a move. docs/adopt.md says how to register it without one"
            ));
        }
    };
    let is_meant = |host: &&Candidate| {
        host.has_card_of(node) || named.map_or_else(|| host.seems_to_run(node), |named| named.name == host.name)
    };
    match Vec::from_iter(candidates.iter().filter(is_meant)).as_slice() {
        [only] => Ok(&only.name),
        [] => Err(format!("Node {name} has no host. Give its BMC with -f, under the Node's name")),
        [one, other, ..] => {
            Err(format!("Node {name} may run on {} or on {}. Correct their names and addresses", one.name, other.name))
        }
    }
}
