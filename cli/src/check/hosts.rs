//! The BareMetalHosts of the input: each is there once and can be applied again, and there are enough of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use openshift_agent_api::check::host::{self, HostSettings};
use openshift_agent_api::check::text::is_mac;
use openshift_agent_api::check::{Location, bare_metal_host};
use openshift_agent_api::config::ConfigSpec;
use openshift_agent_api::foreign::metal3::{BareMetalHost, Metal3MachineSpec, Metal3MachineTemplate, REBOOT};
use serde_json::Value;

use super::document::Document;
use super::findings::{Findings, Severity};
use super::inventory::InputObjects;
use super::provider_checks::most_exact;
use super::{bmc, gitops, suitability};
use crate::field::{Field, items_at};
use crate::hub::kinds::METAL3_TEMPLATE;
use crate::output::text::counted;

const MAC: &str = "spec.bootMACAddress";
const INSPECT: &str = "inspect.metal3.io";
const SELECTOR: &str = "spec.template.spec.hostSelector";
const SAVED_STATUS: &str = "baremetalhost.metal3.io/status";

/// A control plane or a MachineDeployment, which wants `count` machines from `template`.
pub struct Demand<'a> {
    pub document: &'a Document,
    /// `None` if it is not in the input.
    pub template: Option<&'a Document>,
    pub count: usize,
    pub is_arbiter: bool,
    pub cluster: String,
    pub config: Option<HostConfig<'a>>,
}

/// What the hosts of a demand boot with. It is written at the field `at`.
pub struct HostConfig<'a> {
    pub document: &'a Document,
    pub at: &'static str,
    pub settings: HostSettings,
}

impl<'a> HostConfig<'a> {
    pub fn new(document: &'a Document, at: &'static str, spec: &ConfigSpec) -> Self {
        Self { document, at, settings: host::as_far_as_valid(at, spec, &Default::default()).0 }
    }
}

/// A demand on Metal3.
pub struct Wanted<'a> {
    pub demand: &'a Demand<'a>,
    pub template: &'a Document,
    pub machine: Metal3MachineSpec,
}

pub type Host<'a> = (&'a Document, BareMetalHost);

pub fn check(inventory: &InputObjects, demands: &[Demand], findings: &mut Findings) {
    let (mut addresses, mut hosts) = (HashMap::<_, &Document>::new(), HashMap::<_, Vec<_>>::new());
    for document in inventory.distinct("BareMetalHost") {
        let mac = document.text(MAC);
        if !mac.is_empty() && !is_mac(mac) {
            let fix = "Write six pairs of hexadecimal digits, as in 52:54:00:12:ab:cd";
            findings.error(document, MAC, &format!("{mac:?} is no MAC address"), fix);
        }
        // Sites that cannot reach each other may well reuse the addresses of their BMCs.
        let system = bmc::check(inventory, document, findings).unwrap_or_default();
        for (field, scope, address) in
            [(MAC, "", mac.to_lowercase()), (bmc::ADDRESS, document.namespace.as_str(), system)]
        {
            let Some(other) =
                (!address.is_empty()).then(|| addresses.insert((field, scope, address), document)).flatten()
            else {
                continue;
            };
            let (file, line) = other.position(&field.into());
            let problem = format!("{} has the same address, at {file}:{line}", other.title());
            findings.error(document, field, &problem, "Give each host its own");
        }
        check_applying_again(document, findings);
        check_own_settings(document, findings);
        hosts
            .entry(&document.namespace)
            .or_default()
            .extend(findings.decode::<BareMetalHost>(document).map(|host| (&**document, host)));
    }
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    // An object that is in the input twice is applied once.
    let mut counted = HashSet::new();
    let distinct = demands.iter().filter(|demand| counted.insert((demand.document.title(), demand.is_arbiter)));
    for (demand, template) in distinct.filter_map(|demand| Some((demand, demand.template?))) {
        if template.kind != METAL3_TEMPLATE || template.set_aside.iter().any(|field| field.touches(&SELECTOR.into())) {
            continue;
        }
        let Some(machine) = findings.decode::<Metal3MachineTemplate>(template).map(|it| it.spec.template.spec) else {
            continue;
        };
        if let Some(fault) = machine.host_selector.fault() {
            findings.error(
                template,
                most_exact(template, vec![SELECTOR.into()], &fault),
                &format!("matches no host: {fault}"),
                "Correct it. Metal3 chooses no host until then",
            );
        } else if demand.count > 0 {
            wanted.entry(&demand.document.namespace).or_default().push(Wanted { demand, template, machine });
        }
    }
    for (namespace, wanted) in wanted {
        match (hosts.get(namespace), wanted.first()) {
            (Some(hosts), _) if let Some(host) = hosts.iter().find_map(with_pending_label) => {
                let problem = "are filled in later, so the hosts of this namespace are not counted";
                findings.add(Severity::Note, host, &"metadata.labels".into(), problem, gitops::CHECK_THE_RESULT);
            }
            (Some(hosts), _) => count_hosts(hosts, &wanted, findings),
            (None, Some(Wanted { demand, .. })) => {
                let problem = "no BareMetalHost of this namespace is in the input, so hosts are not counted";
                findings.warning(demand.document, "spec.replicas", problem, "Add the hosts with another -f");
            }
            (None, None) => {}
        }
    }
}

fn with_pending_label<'a>((document, host): &Host<'a>) -> Option<&'a Document> {
    host.metadata
        .labels
        .iter()
        .flatten()
        .any(|(_, value)| gitops::is_filled_in_later(document, value))
        .then_some(document)
}

fn check_own_settings(document: &Document, findings: &mut Findings) {
    let Ok(host) = <BareMetalHost as serde::Deserialize>::deserialize(&document.value) else { return };
    for problem in bare_metal_host::check(&host, true).err().unwrap_or_default().0 {
        if let Location::Annotation(key) = problem.location {
            findings.error(
                document,
                Field::from("metadata.annotations").child(key),
                &problem.message,
                "Correct it. The host does not boot until then",
            );
        }
    }
}

/// Git holds no status, so Metal3 on a new management cluster takes a running host for a new one.
fn check_applying_again(host: &Document, findings: &mut Findings) {
    let annotations = Field::from("metadata.annotations");
    let value = |field: &str| Field::from(field).of(&host.value);
    if value("spec.online").is_none() {
        findings.warning(host, "spec.online", "is missing, and Metal3 requires it", "Set online: true");
    }
    // A backup brings the host's state along, and without a BMC Metal3 cannot act.
    if annotations.child(SAVED_STATUS).of(&host.value).is_some() || value("spec.bmc").is_none() {
        return;
    }
    let mut warn = |field: Field, cause: &str, harm: &str, fix: &str| {
        let problem = format!("{cause}, so on a new management cluster Metal3 would {harm}");
        findings.warning(host, field, &problem, fix);
    };
    if value("spec.online").is_some_and(|online| *online == false) {
        warn("spec.online".into(), "is false", "power off the running host", "Set online: true");
    }
    let is_external = value("spec.externallyProvisioned").is_some_and(|it| *it == true);
    let all = annotations.of(&host.value).and_then(Value::as_object).into_iter().flatten();
    for (key, arguments) in all.filter(|(key, _)| key.split('/').next() == Some(REBOOT)) {
        // A host that is not provisioned obeys only a forced one.
        let arguments = serde_json::from_str::<Value>(arguments.as_str().unwrap_or_default()).unwrap_or_default();
        if is_external || arguments.get("force").is_some_and(|force| *force == true) {
            let fix = "Remove it, and set it with kubectl annotate when you need it";
            warn(annotations.child(key), "is set", "power off the running host", fix);
        }
    }
    // Such a host is neither inspected, prepared nor provisioned.
    if is_external {
        return;
    }
    for field in ["spec.image.url", "spec.customDeploy.method"] {
        if !host.text(field).is_empty() {
            let fix = "Remove it. The Metal3MachineTemplate says what a host boots";
            warn(field.into(), "is set", "provision the running host again", fix);
        }
    }
    let once = "Apply it once with kubectl before the install, and keep it out of this manifest";
    // An empty list of hardware volumes deletes those that exist.
    if value("spec.raid.hardwareRAIDVolumes").is_some_and(Value::is_array)
        || !items_at(&host.value, "spec.raid.softwareRAIDVolumes").is_empty()
    {
        warn("spec.raid".into(), "is set", "reboot the running host and delete its RAID volumes", once);
    }
    if value("spec.firmware").and_then(Value::as_object).is_some_and(|settings| !settings.is_empty()) {
        warn("spec.firmware".into(), "is set", "reboot the running host to apply it", once);
    }
    let (annotation, mode) = (annotations.child(INSPECT), host.text("spec.inspectionMode"));
    if mode == "disabled" || annotation.of(&host.value).is_some_and(|it| it == "disabled") {
        if host.text(MAC).is_empty() {
            findings.warning(host, MAC, "is missing, and a host that is not inspected needs it", "Add the MAC address");
        }
        return;
    }
    let (field, fix) = match mode {
        // This asks only the BMC.
        "fast" => return,
        "" => (annotation, format!("Add the annotation {INSPECT}: disabled")),
        // Metal3 refuses an annotation that contradicts the field.
        _ => ("spec.inspectionMode".into(), "Set inspectionMode: disabled".to_owned()),
    };
    let mac = if host.text(MAC).is_empty() { ", and set spec.bootMACAddress" } else { "" };
    warn(field, "is not \"disabled\"", "reboot the running host to inspect it", &format!("{fix}{mac}"));
}

/// A full node could get the small host, even as the replacement of a member that has left.
fn check_arbiter_pools(hosts: &[Host], wanted: &[Wanted], findings: &mut Findings) {
    for arbiter in wanted.iter().filter(|it| it.demand.is_arbiter) {
        let own = Vec::from_iter(hosts.iter().filter(|(_, host)| host.matches(&arbiter.machine.host_selector)));
        let others = || wanted.iter().filter(|it| !it.demand.is_arbiter && it.demand.cluster == arbiter.demand.cluster);
        if let Some((shared, _)) =
            own.iter().find(|(_, host)| others().any(|it| host.matches(&it.machine.host_selector)))
        {
            let problem = format!("selects {}, which other Machines of the cluster may get too", shared.title());
            let fix = "Give the arbiter a template with a hostSelector of its own";
            findings.warning(arbiter.demand.document, "spec.arbiter.machineTemplate", &problem, fix);
        }
    }
}

fn count_hosts(hosts: &[Host], wanted: &[Wanted], findings: &mut Findings) {
    check_arbiter_pools(hosts, wanted, findings);
    let mut by_label = HashMap::<_, Vec<_>>::new();
    for (index, (_, host)) in hosts.iter().enumerate() {
        host.metadata.labels.iter().flatten().for_each(|label| by_label.entry(label).or_default().push(index));
    }
    let (everyone, mut pools, mut sharing) =
        ((0..hosts.len()).collect::<Vec<_>>(), BTreeMap::new(), HostAssignment::default());
    let mut judged = HashSet::new();
    for one @ Wanted { demand, template, machine } in wanted {
        let selector = &machine.host_selector;
        let pool = *pools.entry(selector).or_insert_with(|| {
            let labelled =
                selector.match_labels.iter().map(|label| by_label.get(&label).map_or(&[][..], Vec::as_slice));
            let candidates = labelled.min_by_key(|all| all.len()).unwrap_or(&everyone).iter().copied();
            let matches = |index: &usize| hosts.get(*index).is_some_and(|(_, host)| host.matches(selector));
            sharing.add_pool(candidates.filter(matches).collect())
        });
        let selected =
            sharing.pools.get(pool).into_iter().flat_map(|pool| &pool.hosts).filter_map(|index| hosts.get(*index));
        suitability::check(one, selected.clone(), findings);
        let name = demand.config.as_ref().and_then(|config| config.settings.node.name.as_ref());
        if let Some(name) = name.filter(|name| judged.insert((pool, *name))) {
            suitability::check_names(one, name, selected, findings);
        }
        let given = (0..demand.count).take_while(|_| sharing.take(pool, &mut HashSet::new())).count();
        if given < demand.count {
            let matching = sharing.pools.get(pool).map_or(0, |pool| pool.hosts.len());
            let others = if matching > given {
                let rival = wanted
                    .iter()
                    .find(|it| it.machine.host_selector == *selector && it.demand.cluster != demand.cluster);
                let rival = rival.map(|it| format!(". Cluster {} has the same hostSelector", it.demand.cluster));
                format!(", of which other Machines need {}{}", matching - given, rival.unwrap_or_default())
            } else {
                String::new()
            };
            let (needed, template) = (counted(demand.count, "host"), template.source(&Default::default()).0);
            let problem = format!(
                "needs {needed}, but the hostSelector of {} matches {matching} in the input{others}",
                template.title()
            );
            findings.error(
                demand.document,
                if demand.is_arbiter { "spec.arbiter.machineTemplate" } else { "spec.replicas" },
                &problem,
                "Add BareMetalHosts, correct their labels, or ask for fewer",
            );
        }
    }
}

/// Hands hosts to selectors that may overlap, so that as many Machines as possible get one.
#[derive(Default)]
struct HostAssignment {
    pools: Vec<Pool>,
    /// The pool that each taken host serves.
    holders: HashMap<usize, usize>,
}

struct Pool {
    hosts: Vec<usize>,
    /// A taken host never becomes free, so none is looked at twice.
    untried: std::vec::IntoIter<usize>,
}

impl HostAssignment {
    fn add_pool(&mut self, hosts: Vec<usize>) -> usize {
        self.pools.push(Pool { untried: hosts.clone().into_iter(), hosts });
        self.pools.len() - 1
    }

    /// Takes a free host, or else one whose pool can take another in its place.
    fn take(&mut self, index: usize, asked: &mut HashSet<usize>) -> bool {
        let Some(pool) = self.pools.get_mut(index).filter(|_| asked.insert(index)) else { return false };
        let host = pool.untried.find(|host| !self.holders.contains_key(host)).or_else(|| {
            let held = self.pools.get(index)?.hosts.clone();
            held.into_iter().find(|host| self.holders.get(host).copied().is_some_and(|holder| self.take(holder, asked)))
        });
        host.map(|host| self.holders.insert(host, index)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_selector_leaves_a_narrow_one_its_hosts() {
        let mut sharing = HostAssignment::default();
        let (any, first) = (sharing.add_pool(vec![0, 1]), sharing.add_pool(vec![0]));
        assert_eq!(
            [any, first, any, first].map(|pool| sharing.take(pool, &mut HashSet::new())),
            [true, true, false, false]
        );
    }
}
