//! Chooses and reserves a Machine's BareMetalHost. CAPM3 would take one at random and provision it in the same write,
//! so there is no later moment to look at it. It takes a host whose `consumerRef` names the machine before any other.

use std::sync::Arc;

use openshift_agent_api::foreign::baremetal_operator::{BOOT_VARIABLE, BOOTS_ONCE, OWN_VARIABLE};
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::foreign::metal3::{self, BareMetalHost, ConsumerRef, Metal3MachineSpec};
use openshift_agent_api::formats::version::Architecture;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::stored::fingerprint::short_hash;
use openshift_agent_api::stored::host_history::UsedBy;
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;

use super::consent;
use super::disks::DiskRules;
use super::marks::give_back;
use crate::observed::metal3::{Metal3, Supply};
use crate::plan::context::JoinContext;
use crate::plan::step::Step;

const MOST_HOSTS_NAMED: usize = 10;

/// The value of the label by which CAPM3's `nodeReuse` keeps a host for this Machine's group.
fn reuse_group(machine: &Machine, control_plane: &str) -> String {
    match machine.is_control_plane() {
        true => format!("cp-{control_plane}"),
        false => format!("md-{}", machine.label(keys::DEPLOYMENT_NAME).unwrap_or_default()),
    }
}

/// Those that CAPM3 could take for a Machine like this one, as in its `chooseHost`. But etcd is not left a member short
/// while a host that `nodeReuse` has kept waits for the user, so the control plane is offered the others too.
pub fn eligible<'a>(
    hosts: impl Iterator<Item = &'a Arc<BareMetalHost>>,
    spec: &Metal3MachineSpec,
    (machine, control_plane): (&Machine, &str),
) -> Vec<&'a Arc<BareMetalHost>> {
    let (group, usable) =
        (reuse_group(machine, control_plane), hosts.filter(|it| it.matches(&spec.host_selector) && !it.is_excluded()));
    let (mut kept, unlabelled): (Vec<_>, Vec<_>) = usable.partition(|it| it.label(metal3::NODE_REUSE_LABEL).is_some());
    kept.retain(|host| host.label(metal3::NODE_REUSE_LABEL) == Some(&group));
    let mut eligible = kept;
    if eligible.iter().all(|host| machine.is_control_plane() && host.is_available()) {
        eligible.extend(unlabelled);
    }
    eligible.retain(|host| host.is_available());
    eligible
}

/// `None` if the machine boots no live ISO, or boots it only once.
pub fn iso_wait(spec: &Metal3MachineSpec, supply: &Supply) -> Option<Wait> {
    let cause = match supply.boots_once.as_ref() {
        _ if !spec.boots_live_iso() => return None,
        Some(answer) => answer.as_ref().err()?,
        None => return Some(Wait::new(Reason::WaitingForHost, "looking for the baremetal-operator's boot setting")),
    };
    let message = format!(
        "the host might boot the live ISO again and never start its installed system: {cause}. Set \
         {BOOT_VARIABLE}={BOOTS_ONCE} on the baremetal-operator. If the ISO is a one-time boot by other means, set \
         {OWN_VARIABLE}=true on the bootstrap manager"
    );
    Some(Wait::new(Reason::LiveISOMayBootAgain, message))
}

fn no_host(metal3: &Metal3) -> Wait {
    let selected = metal3.supply.free_hosts.iter().filter(|host| host.matches(&metal3.machine.spec.host_selector));
    let mut faults = selected.filter_map(|host| Some((host.name(), &host.status.as_ref()?.error_message)));
    if let Some((name, fault)) = faults.find(|(_, fault)| !fault.is_empty()) {
        return host_error(name, fault);
    }
    let reserved = metal3.reserved_hosts.iter().filter(|host| host.matches(&metal3.machine.spec.host_selector));
    let reserved = reserved.take(MOST_HOSTS_NAMED).filter_map(|host| match host.has_flag(keys::ORPHAN) {
        true => Some(format!(
            ". BareMetalHost {} runs a site whose Cluster was deleted with deletionPolicy Orphan. To take that site on again, run clusterctl-openshift adopt",
            host.name()
        )),
        false => Some(format!(". BareMetalHost {} is reserved for Metal3Machine {}", host.name(), host.consumer()?)),
    });
    Wait::new(Reason::NoMatchingHost, missing_host(metal3).message + &reserved.collect::<String>())
}

pub fn host_error(name: &str, fault: &str) -> Wait {
    Wait::new(Reason::BareMetalHostError, format!("BareMetalHost {name} reports: {fault}"))
}

pub fn missing_host(metal3: &Metal3) -> Wait {
    let (machine, selector) = (metal3.machine.name(), &metal3.machine.spec.host_selector);
    let mut message = format!(
        "Metal3Machine {machine} has no host. No available BareMetalHost matches its hostSelector ({selector})"
    );
    let missed = metal3.supply.free_hosts.iter().filter(|host| !host.matches(selector));
    let missed = Vec::from_iter(missed.map(|host| host.name()).take(MOST_HOSTS_NAMED));
    if !missed.is_empty() {
        message += &format!(". Free hosts that it does not match: {}", missed.join(", "));
    }
    Wait::new(Reason::NoMatchingHost, message)
}

/// The host that is reserved for the Machine. The reservation moves only to a host that is certain to wait for less.
pub fn reserve<'a>(
    join: &JoinContext<'a>,
    metal3: &'a Metal3,
    architecture: Architecture,
    steps: &mut Vec<Step>,
) -> Result<&'a BareMetalHost, Wait> {
    let (name, spec) = (metal3.machine.name(), &metal3.machine.spec);
    // The user has given the Metal3Machine its host.
    if let Some(host) = &metal3.host {
        return Ok(host);
    }
    if let Some(fault) = spec.host_selector.fault() {
        return Err(Wait::new(
            Reason::InvalidSpec,
            format!("the hostSelector of Metal3Machine {name} matches no host: {fault}"),
        ));
    }
    let reserved = Vec::from_iter(join.seen.metal3.hosts.iter().filter(|host| host.consumer() == Some(name)));
    let is_usable =
        |host: &&Arc<BareMetalHost>| host.matches(&spec.host_selector) && host.is_available() && !host.is_excluded();
    let free = eligible(metal3.supply.free_hosts.iter(), spec, (join.machine, join.joining.control_plane.name()));
    let rules = DiskRules::of(join);
    let rank = |host: &&Arc<BareMetalHost>| {
        let waits = (
            host.architecture().is_some_and(|own| own != architecture),
            spec.boots_live_iso() && host.live_iso_fault().is_some(),
            rules.before_boot(host, spec).is_err(),
            consent::before_boot(join, Some(host)).is_err(),
            rules.expected_at_approval(host, spec).is_err(),
        );
        // It may have left because it is broken.
        let has_just_left = UsedBy::of(host).is_some_and(|it| it.cluster_uid == join.joining.cluster.uid());
        let domain = join.machine.spec.failure_domain.as_deref();
        let is_elsewhere = domain.is_some() && host.label(metal3::FAILURE_DOMAIN_LABEL) != domain;
        // Machines that are made together then seldom reach for the same host.
        let shuffled = short_hash(format!("{name}/{}", host.name()).as_bytes());
        (
            waits,
            host.consumer().is_none(),
            host.label(metal3::NODE_REUSE_LABEL).is_none(),
            has_just_left,
            is_elsewhere,
            shuffled,
        )
    };
    let best = reserved.iter().copied().filter(is_usable).chain(free).min_by_key(rank);
    let others = reserved.into_iter().filter(|host| best.is_none_or(|best| best.name() != host.name()));
    let others = others.filter(|host| host.annotation(keys::RESERVED_FOR).is_some());
    let mut writes = Vec::from_iter(others.filter_map(|host| Write::edit(host, give_back)));
    let claim = |host: &mut BareMetalHost| {
        host.spec.consumer_ref.get_or_insert_with(|| ConsumerRef {
            api_version: metal3.resource.api_version.clone(),
            kind: metal3::MACHINE_KIND.to_owned(),
            name: name.to_owned(),
            namespace: metal3.machine.namespace().to_owned(),
        });
        annotate(&mut host.metadata, keys::RESERVED_FOR, Some(join.config.name()));
    };
    writes.extend(best.and_then(|host| Write::edit(host, claim)));
    let is_reserved = writes.is_empty();
    steps.extend(writes.into_iter().map(Step::BareMetalHost));
    match best {
        Some(host) if is_reserved => Ok(host),
        Some(host) => Err(Wait::new(Reason::WaitingForHost, format!("reserving BareMetalHost {}", host.name()))),
        None => Err(no_host(metal3)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn node_reuse_narrows_the_choice_for_a_worker_but_for_the_control_plane_only_until_its_host_is_available() {
        let offered = |role: &str, group: &str, state: &str| {
            let host = |name: &str, labels, state: &str| {
                let (metadata, status) =
                    (json!({"name": name, "labels": labels}), json!({"provisioning": {"state": state}}));
                Arc::new(from_value(json!({"metadata": metadata, "spec": {}, "status": status})).unwrap())
            };
            let hosts =
                [host("kept", json!({metal3::NODE_REUSE_LABEL: group}), state), host("spare", json!({}), "available")];
            let machine = from_value(json!({"metadata": {"labels": {role: "c"}}, "spec": {}})).unwrap();
            let hosts = eligible(hosts.iter(), &Metal3MachineSpec::default(), (&machine, "c"));
            Vec::from_iter(hosts.iter().map(|host| host.name())).join(" ")
        };
        assert_eq!(offered(keys::DEPLOYMENT_NAME, "md-c", "available"), "kept");
        assert_eq!(offered(keys::DEPLOYMENT_NAME, "md-other", "available"), "spare");
        assert_eq!(offered(keys::CONTROL_PLANE, "cp-c", "available"), "kept spare");
        assert_eq!(offered(keys::CONTROL_PLANE, "cp-c", "deprovisioning"), "");
    }
}
