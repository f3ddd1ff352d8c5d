//! Through its Kubernetes API the installer applies an InfraEnv's selector to every namespace. So an InfraEnv selects
//! copies of the user's NMStateConfigs, by a label that no other cluster has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, owner_reference};
use openshift_agent_api::names::address_copy_name;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;

use crate::plan::context::JoinContext;
use crate::plan::step::Step;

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
