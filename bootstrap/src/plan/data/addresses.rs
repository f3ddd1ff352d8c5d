//! Static addresses.
//!
//! Through its Kubernetes API the installer applies an InfraEnv's selector to every namespace. So an InfraEnv selects
//! copies of the user's NMStateConfigs, by a label that no other cluster has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use openshift_agent_api::check::addresses::{self, HostAddresses};
use openshift_agent_api::check::host::HostSettings;
use openshift_agent_api::check::network::Networks;
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, owner_reference};
use openshift_agent_api::names::address_copy_name;
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use crate::plan::context::JoinContext;
use crate::plan::step::Step;

/// Only before the install, so that no rule here holds up the replacement of a host.
pub fn check(join: &JoinContext, settings: &HostSettings, networks: &Networks) -> Result<(), Wait> {
    let invalid =
        |cause: String| Err(Wait::new(Reason::InvalidSpec, format!("spec.nmStateConfigLabelSelector: {cause}")));
    let selected = &join.joining.site.addresses;
    if settings.discovery.static_network.is_none() || !join.is_discovering() {
        return Ok(());
    }
    let hosts = Vec::from_iter(selected.iter().map(|config| HostAddresses::read(&config.spec)));
    let named = Vec::from_iter(selected.iter().map(|config| config.name()).zip(&hosts));
    let own = hosts.iter().enumerate().filter_map(|(index, host)| Some((index, host.problems.0.first()?.clone())));
    let mut problems = own.chain(addresses::compare(&named, networks));
    if let Some((config, problem)) = problems.find_map(|(index, problem)| Some((selected.get(index)?, problem))) {
        return invalid(format!("in NMStateConfig {}, {problem}", config.name()));
    }
    match addresses::vips_within_reach(&Vec::from_iter(&hosts), networks) {
        Err(cause) if join.machine.is_control_plane() => invalid(cause),
        _ => Ok(()),
    }
}

/// Returns the value of the copies' label. Over REST it is we who read the originals, in this namespace alone.
pub fn copy(join: &JoinContext, selector: Option<&LabelSelector>, steps: &mut Vec<Step>) -> Option<String> {
    let (control_plane, site) = (&*join.joining.control_plane, &join.joining.site);
    let selector = selector
        .filter(|it| join.installer().selects_addresses_in_all_namespaces && **it != LabelSelector::default())?;
    let selector = Fingerprints::default().with("selector", selector).combined();
    let set = format!("{}-{selector}", control_plane.uid());
    let name_of = |original: &NmStateConfig| address_copy_name(original.name(), control_plane.name(), &selector);
    let mut writes = Vec::new();
    for original in &site.addresses {
        let name = name_of(original);
        let fill = |copy: &mut NmStateConfig| {
            copy.spec = original.spec.clone();
            copy.metadata.labels.get_or_insert_default().insert(keys::ADDRESS_SET.to_owned(), set.clone());
            secrets::own(&mut copy.metadata, &owner_reference(control_plane, false));
        };
        writes.extend(match site.address_copies.iter().find(|copy| copy.name() == name) {
            Some(stored) => Write::edit(stored, fill),
            None => {
                let namespace = Some(control_plane.namespace().to_owned());
                let metadata = ObjectMeta { name: Some(name), namespace, ..Default::default() };
                let mut copy = NmStateConfig { metadata, spec: Default::default() };
                fill(&mut copy);
                Some(Write::Create(copy))
            }
        });
    }
    let wanted = Vec::from_iter(site.addresses.iter().map(|original| name_of(original)));
    let own = site.address_copies.iter().filter(|copy| copy.label(keys::ADDRESS_SET) == Some(&set));
    writes.extend(own.filter(|copy| !wanted.iter().any(|name| name == copy.name())).filter_map(Write::delete));
    steps.extend(writes.into_iter().map(Step::NmStateConfig));
    Some(set)
}

pub fn selector(set: &str) -> LabelSelector {
    LabelSelector { match_labels: Some([(keys::ADDRESS_SET.to_owned(), set.to_owned())].into()), ..Default::default() }
}
