//! Compares the BareMetalHosts that a selector finds with what is to run on them.

use openshift_agent_api::check::template::{Part, Template};
use openshift_agent_api::check::text::{HOSTNAME_RULE, is_hostname, is_object_name};
use openshift_agent_api::meta::Meta;

use super::bmc;
use super::findings::Findings;
use super::hosts::{Host, Wanted};
use crate::field::Field;

/// The provider takes a host that suits before one that does not, so such a one matters only if it would be needed.
fn needed_misfit<'a, T>(
    wanted: &Wanted,
    hosts: impl Iterator<Item = &'a Host<'a>> + Clone,
    fault: impl Fn(&Host) -> Option<T>,
) -> Option<(&'a Host<'a>, T)> {
    let suitable = hosts.clone().filter(|host| fault(host).is_none()).take(wanted.demand.count).count();
    (suitable < wanted.demand.count).then_some(hosts)?.find_map(|host| Some((host, fault(host)?)))
}

pub fn check<'a>(wanted: &Wanted, hosts: impl Iterator<Item = &'a Host<'a>> + Clone, findings: &mut Findings) {
    let iso_fault = |(_, host): &Host| host.live_iso_fault().filter(|_| wanted.machine.boots_live_iso());
    if let Some(((host, _), fault)) = needed_misfit(wanted, hosts.clone(), iso_fault) {
        let problem = format!("{} boots a live ISO, and {fault}", wanted.template.source(&Field::default()).0.title());
        findings.error(host, bmc::ADDRESS, &problem, "Use redfish-virtualmedia:// or its like, or a disk image");
    }
    let Some(config) = &wanted.demand.config else { return };
    let asked = config.settings.discovery.architecture;
    if let Some(((host, _), own)) =
        needed_misfit(wanted, hosts, |(_, host)| host.architecture().filter(|own| *own != asked))
    {
        let (field, problem) =
            (Field::from(config.at).child("cpuArchitecture"), format!("is {asked}, but {} is {own}", host.title()));
        findings.error(config.document, field, &problem, &format!("Set it to {own}, or select other hosts"));
    }
}

/// A data template, or a host's own metadata, can give any variable another value.
pub fn check_names<'a>(
    wanted: &Wanted,
    name: &Template,
    hosts: impl Iterator<Item = &'a Host<'a>>,
    findings: &mut Findings,
) {
    let has_metadata = |key: &&str| Field::from("spec.template.spec").child(key).of(&wanted.template.value).is_some();
    if ["dataTemplate", "metaData"].iter().any(has_metadata) {
        return;
    }
    for (document, host) in hosts.filter(|(_, host)| host.spec.meta_data.is_none() && is_object_name(host.name())) {
        let variables = host.default_metadata();
        let is_known =
            |part: &Part| !matches!(part, Part::Variable(key) if variables.get(key).is_none_or(String::is_empty));
        let resolved = name.resolve(&variables).to_lowercase();
        if name.has_variables() && name.0.iter().all(is_known) && !is_hostname(&resolved) {
            let problem = format!("names the Node {resolved}, and a host name has {HOSTNAME_RULE}");
            findings.error(document, "metadata.name", &problem, "Rename the host, or change nodeRegistration.name");
        }
    }
}
