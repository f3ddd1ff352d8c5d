//! Whether the Machine that would replace a control-plane Machine is known to wait for the user. The control-plane
//! provider takes no etcd member away for such a one.

use openshift_agent_api::config::ConfigStatus;
use openshift_agent_api::config::condition::REPLACEABLE;
use openshift_agent_api::erase::missing_consent;
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::reason::Reason;
use openshift_agent_installer::capabilities::InstallerCapabilities;
use openshift_agent_runtime::conditions::{self, Wait};

use super::disks::DiskRules;
use super::{choose, consent};
use crate::observed::Observed;
use crate::observed::control_plane::has_node_without_machine;
use crate::observed::metal3::Replacement;

fn known_wait(seen: &Observed, Replacement { template, supply }: &Replacement) -> Option<Wait> {
    let (machine, cluster, control_plane) =
        (seen.machine.as_ref()?, seen.cluster.as_deref()?, seen.control_plane.as_ref()?);
    let (spec, record) = (&template.spec.template.spec, seen.record.as_ref()?);
    if let Some(wait) = choose::iso_wait(spec, supply) {
        return Some(wait);
    }
    let rules = DiskRules { cluster, installer: InstallerCapabilities::of(control_plane) };
    let judge = |host: &BareMetalHost| {
        rules.before_boot(host, spec)?;
        let may_be_a_node = (has_node_without_machine(control_plane) && host.consumer().is_none())
            .then(|| "which may be the Node that has no Machine".to_owned());
        match consent::released_by_another(host, cluster, record)
            .or(may_be_a_node)
            .zip(missing_consent(cluster, seen.now))
        {
            Some((cause, missing)) => {
                Err(consent::refusal(format!("BareMetalHost {}, {cause}", host.name()), &missing).wait)
            }
            None => rules.expected_at_approval(host, spec),
        }
    };
    // Its own host is free by the time that the replacement needs one.
    let consumer = machine.spec.infrastructure_ref.as_ref().map(|it| it.name.as_str());
    let in_use = || seen.metal3.hosts.iter().filter(|host| host.consumer() == consumer);
    let own = in_use().filter(|host| host.matches(&spec.host_selector) && !host.is_excluded());
    let free = choose::eligible(supply.free_hosts.iter(), spec, (machine, control_plane.name()));
    let verdicts: Vec<_> = own.chain(free).map(|host| judge(host)).collect();
    if let Some(host) = in_use().find(|host| verdicts.is_empty() && !host.matches(&spec.host_selector)) {
        let (template, host) = (template.name(), host.name());
        let message = format!(
            "the hostSelector of Metal3MachineTemplate {template} matches neither BareMetalHost {host} nor a free host"
        );
        return Some(Wait::new(Reason::NoMatchingHost, message));
    }
    verdicts.iter().all(Result::is_err).then(|| verdicts.into_iter().find_map(Result::err)).flatten()
}

pub fn report(seen: &Observed, status: &mut ConfigStatus) {
    status.conditions.retain(|condition| condition.type_ != REPLACEABLE);
    let Some(replacement) = &seen.replacement else { return status.replacement_template = None };
    // After a restart of the manager, what was known stands until the baremetal-operator has been found again.
    if replacement.template.spec.template.spec.boots_live_iso() && replacement.supply.boots_once.is_none() {
        return status.conditions.extend(seen.config.condition(REPLACEABLE).cloned());
    }
    status.replacement_template = Some(replacement.template.name().to_owned());
    status.conditions.push(conditions::from_wait(REPLACEABLE, known_wait(seen, replacement).as_ref()));
}
