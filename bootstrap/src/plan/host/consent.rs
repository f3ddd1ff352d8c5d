//! When a host's install disk may be erased only until the Cluster's deadline `erase-until`.

use openshift_agent_api::disks;
use openshift_agent_api::erase::missing_consent;
use openshift_agent_api::foreign::capi::Cluster;
use openshift_agent_api::foreign::kubernetes::Node;
use openshift_agent_api::foreign::metal3::{BareMetalHost, UUID_LABEL};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::host_history::UsedBy;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::host::Host;
use openshift_agent_runtime::conditions::Wait;

use crate::plan::context::JoinContext;

/// A wait, and what would be erased if it is for consent.
pub struct Refusal {
    pub wait: Wait,
    pub would_erase: Option<String>,
}

impl From<Wait> for Refusal {
    fn from(wait: Wait) -> Self {
        Self { wait, would_erase: None }
    }
}

/// `missing` says why there is no consent.
pub fn refusal(would_erase: String, missing: &str) -> Refusal {
    let wait = Wait::new(Reason::WaitingForEraseConsent, format!("this would erase {would_erase}, and {missing}"));
    Refusal { wait, would_erase: Some(would_erase) }
}

/// Says so if the host's disk may hold another cluster's node.
pub fn released_by_another(host: &BareMetalHost, cluster: &Cluster, record: &InstallRecord) -> Option<String> {
    let other = UsedBy::of(host).filter(|it| !it.is_cluster(cluster, record.cluster_id()))?;
    Some(match other.cluster.as_str() {
        "" => "which another Cluster has released".to_owned(),
        name if name == cluster.name() => format!("which an earlier Cluster {name} has released"),
        name => format!("which Cluster {name} has released"),
    })
}

/// A Node may have the fully qualified form of a host's name.
fn is_called(node: &Node, name: &str) -> bool {
    let short = |name: &str| name.split('.').next().unwrap_or_default().to_lowercase();
    short(node.name()) == short(name)
}

fn has_address(node: &Node, address: &str) -> bool {
    !address.is_empty() && node.status.iter().flat_map(|status| &status.addresses).any(|it| it.address == address)
}

fn runs_on(node: &Node, host: &BareMetalHost) -> bool {
    let earlier_name = UsedBy::of(host).and_then(|it| it.node);
    let names = [Some(host.name()), host.hardware().map(|it| it.hostname.as_str()), earlier_name.as_deref()];
    node.label(UUID_LABEL) == Some(host.uid())
        || node.spec.provider_id.starts_with(&format!("metal3://{}/{}/", host.namespace(), host.name()))
        || names.into_iter().flatten().any(|name| is_called(node, name))
        || host.hardware().into_iter().flat_map(|it| &it.nics).any(|nic| has_address(node, &nic.ip))
}

/// True if nothing tells the host's name and addresses before it boots, and the Node is not known to be on another.
fn may_run_on(node: &Node, host: &BareMetalHost) -> bool {
    let is_unknown = host.hardware().is_none_or(|hardware| hardware.nics.iter().all(|nic| nic.ip.is_empty()));
    is_unknown
        && UsedBy::of(host).is_none()
        && !node.spec.provider_id.starts_with(&format!("metal3://{}/", host.namespace()))
}

/// The name of such a Node of the cluster that no Machine has.
fn node_without_machine(join: &JoinContext, is_it: impl Fn(&Node) -> bool) -> Result<Option<String>, Wait> {
    let need = "the host must not be a Node of the cluster already";
    match &join.joining.cluster_snapshot {
        _ if join.joining.record.phase != Phase::Installed => Ok(None),
        Some(Ok(snapshot)) => {
            let node = snapshot.nodes_without_machine.iter().find(|node| is_it(node));
            Ok(node.map(|node| node.name().to_owned()))
        }
        Some(Err(error)) => {
            Err(Wait::new(Reason::ConnectionDown, format!("{need}, and that cannot be checked: {error}")))
        }
        None => Err(Wait::new(Reason::WaitingForHost, format!("{need}, which is being checked"))),
    }
}

/// `host` is `None` on any other infrastructure than Metal3.
pub fn before_boot(join: &JoinContext, host: Option<&BareMetalHost>) -> Result<(), Refusal> {
    let (joining, cluster) = (join.joining, &*join.joining.cluster);
    let Some(missing) = missing_consent(cluster, join.seen.now) else { return Ok(()) };
    let is_first_install = joining.record.is_first_install(&joining.control_plane);
    let Some((host, metal3)) = host.zip(joining.metal3.as_ref()) else {
        let would_erase = format!("the install disk of the host that Machine {} is given", join.machine.name());
        return if is_first_install { Err(refusal(would_erase, &missing)) } else { Ok(()) };
    };
    let cause = if let Some(cause) = released_by_another(host, cluster, &joining.record) {
        Some(cause)
    } else if let Some(node) = node_without_machine(join, |node| runs_on(node, host))? {
        Some(format!("which is still Node {node}"))
    } else {
        let node = node_without_machine(join, |node| may_run_on(node, host))?;
        node.map(|node| format!("which was not inspected and may be Node {node}"))
    };
    if cause.is_none() && !is_first_install {
        return Ok(());
    }
    let (disk, cause) = (disks::would_erase(host, &metal3.machine.spec), cause.map(|cause| format!(", {cause}")));
    Err(refusal(format!("{disk} of BareMetalHost {}{}", host.name(), cause.unwrap_or_default()), &missing))
}

/// Only its Agent tells the name and the addresses of a host that was never inspected.
pub fn before_approval(join: &JoinContext, host: &Host, disk: &str) -> Result<(), Refusal> {
    let Some(missing) = missing_consent(&*join.joining.cluster, join.seen.now) else { return Ok(()) };
    let is_it = |node: &Node| {
        is_called(node, &host.own_name) || host.addresses.iter().any(|address| has_address(node, &address.to_string()))
    };
    match node_without_machine(join, is_it)? {
        Some(node) => Err(refusal(format!("{disk} of {}, which is still Node {node}", host.title()), &missing)),
        None => Ok(()),
    }
}
