//! NMStateConfigs: each on its own, against the selectors and the hosts, and against the others of its cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use openshift_agent_api::check::Problem;
use openshift_agent_api::check::addresses::{self, CONFIG_MAP_KEY, HostAddresses};
use openshift_agent_api::check::network::Networks;
use openshift_agent_api::config;
use openshift_agent_api::foreign::assisted::{NmStateConfig, NmStateConfigSpec};
use openshift_agent_api::foreign::metal3::BareMetalHost;
use openshift_agent_api::keys;
use serde::Deserialize;

use super::document::Document;
use super::findings::Findings;
use super::gitops;
use super::hosts::Demand;
use super::inventory::InputObjects;
use super::provider_checks::most_exact;
use crate::field::Field;

const KIND: &str = "NMStateConfig";
const SELECTOR: &str = "nmStateConfigLabelSelector";

pub struct Site<'a> {
    pub control_plane: &'a Document,
    pub cluster: String,
    pub networks: Networks,
}

/// An NMStateConfig, or a ConfigMap that stands in for one.
struct Source<'a> {
    document: &'a Document,
    labels: BTreeMap<String, String>,
    host: HostAddresses,
}

/// Those of one namespace.
#[derive(Default)]
struct Sources<'a> {
    all: Vec<Source<'a>>,
    by_label: HashMap<(String, String), Vec<usize>>,
    selected: HashSet<usize>,
}

fn in_config_map() -> Field {
    Field::from("data").child(CONFIG_MAP_KEY)
}

impl<'a> Source<'a> {
    fn read(document: &'a Document, findings: &mut Findings) -> Option<Self> {
        let labels = document
            .value
            .pointer("/metadata/labels")
            .and_then(|it| BTreeMap::deserialize(it).ok())
            .unwrap_or_default();
        let spec = match document.kind.as_str() {
            // A backup has the provider's own copies.
            _ if labels.contains_key(keys::ADDRESS_SET) => return None,
            KIND => findings.decode::<NmStateConfig>(document)?.spec,
            _ => {
                let parsed =
                    serde_saphyr::from_str::<NmStateConfigSpec>(in_config_map().of(&document.value)?.as_str()?);
                let report = |_: &_| {
                    findings.error(
                        document,
                        in_config_map(),
                        "is no YAML with interfaces and config",
                        "Write the spec of an NMStateConfig",
                    )
                };
                parsed.inspect_err(report).ok()?
            }
        };
        let source = Self { document, labels, host: HostAddresses::read(&spec) };
        source.host.problems.0.iter().take(100).for_each(|problem| source.report(problem, findings));
        Some(source)
    }

    fn field(&self, within: &str, message: &str) -> Field {
        if self.document.kind == KIND {
            most_exact(self.document, vec![within.into()], message)
        } else {
            in_config_map()
        }
    }

    fn report(&self, problem: &Problem, findings: &mut Findings) {
        let fix = problem.fix.unwrap_or("Correct it, or the host boots without its address");
        findings.error(
            self.document,
            self.field(&problem.location.to_string(), &problem.message),
            &problem.message,
            fix,
        );
    }
}

impl Sources<'_> {
    fn select(&mut self, selector: &LabelSelector) -> Vec<usize> {
        let Ok(rules) = Selector::try_from(selector.clone()) else { return Vec::new() };
        let label = selector.match_labels.iter().flatten().next().map(|(key, value)| (key.clone(), value.clone()));
        let mut found = label
            .map_or_else(|| (0..self.all.len()).collect(), |it| self.by_label.get(&it).cloned().unwrap_or_default());
        found.retain(|index| self.all.get(*index).is_some_and(|source| rules.matches(&source.labels)));
        self.selected.extend(&found);
        found
    }

    fn get<'s>(&'s self, indexes: impl IntoIterator<Item = &'s usize>) -> Vec<&'s Source<'s>> {
        indexes.into_iter().filter_map(|index| self.all.get(*index)).collect()
    }

    fn report_unmatched(&self, document: &Document, at: &str, findings: &mut Findings) {
        let (field, harm) = (Field::from(at).child(SELECTOR), "so the hosts get no static address");
        let is_pending =
            |source: &Source| source.labels.values().any(|it| gitops::is_filled_in_later(source.document, it));
        match self.all.first().filter(|_| !self.all.iter().any(is_pending)) {
            Some(Source { document: other, labels, .. }) => {
                let problem = format!("selects no NMStateConfig of this namespace, {harm}");
                findings.error(
                    document,
                    field,
                    &problem,
                    &format!("Correct it, or the labels. {} has {labels:?}", other.name),
                );
            }
            None => {
                let fix = "Add them, unless the management cluster has them already";
                findings.warning(document, field, "selects no NMStateConfig in the input", fix);
            }
        }
    }
}

pub fn check(inventory: &InputObjects, demands: &[Demand], sites: &[Site], findings: &mut Findings) {
    let mut namespaces = HashMap::<&str, Sources>::new();
    for document in inventory.distinct(KIND).chain(inventory.distinct("ConfigMap")) {
        let Some(source) = Source::read(document, findings) else { continue };
        let sources = namespaces.entry(&document.namespace).or_default();
        source
            .labels
            .clone()
            .into_iter()
            .for_each(|label| sources.by_label.entry(label).or_default().push(sources.all.len()));
        sources.all.push(source);
    }
    let sites: HashMap<_, _> =
        sites.iter().map(|site| ((&site.control_plane.namespace, &site.cluster), site)).collect();
    let mut clusters = HashMap::<_, BTreeSet<usize>>::new();
    for demand in demands {
        let Some(config) = &demand.config else { continue };
        let Some(selector) = &config.settings.discovery.static_network else { continue };
        let key = (&demand.document.namespace, &demand.cluster);
        let sources = namespaces.entry(key.0).or_default();
        let found = sources.select(selector);
        if found.is_empty() && demand.count > 0 {
            sources.report_unmatched(config.document, config.at, findings);
        }
        if let Some(site) = sites.get(&key).filter(|site| std::ptr::eq(site.control_plane, demand.document)) {
            for source in sources.get(&found) {
                if let Err(problem) = addresses::within_machine_network(&source.host, &site.networks) {
                    source.report(&problem, findings);
                }
            }
            let hosts = Vec::from_iter(sources.get(&found).into_iter().map(|source| &source.host));
            if let Err(cause) = addresses::vips_within_reach(&hosts, &site.networks) {
                let field = most_exact(
                    site.control_plane,
                    vec!["spec.config.apiVIPs".into(), "spec.config.ingressVIPs".into()],
                    &cause,
                );
                findings.error(
                    site.control_plane,
                    field,
                    &cause,
                    "Choose a free address in the hosts' subnet, or correct the nmStateConfigLabelSelector",
                );
            }
        }
        clusters.entry(key).or_default().extend(found);
    }
    for (key, indexes) in clusters {
        let own = namespaces.get(key.0.as_str()).map(|sources| sources.get(&indexes)).unwrap_or_default();
        let named = Vec::from_iter(own.iter().map(|source| (source.document.name.as_str(), &source.host)));
        for (index, problem) in
            addresses::compare(&named, sites.get(&key).map_or(&Networks::default(), |site| &site.networks))
        {
            own.get(index).inspect(|source| source.report(&problem, findings));
        }
    }
    check_use(inventory, namespaces, findings);
}

fn check_use<'a>(inventory: &'a InputObjects, mut namespaces: HashMap<&'a str, Sources<'a>>, findings: &mut Findings) {
    for (kind, at) in [(config::KIND, "spec"), (config::TEMPLATE_KIND, "spec.template.spec")] {
        for document in inventory.distinct(kind) {
            let selector =
                Field::from(at).child(SELECTOR).of(&document.value).and_then(|it| LabelSelector::deserialize(it).ok());
            if let Some((selector, sources)) =
                selector.filter(|it| *it != Default::default()).zip(namespaces.get_mut(document.namespace.as_str()))
            {
                sources.select(&selector);
            }
        }
    }
    let mut macs = HashMap::<&str, HashSet<String>>::new();
    for document in inventory.distinct("BareMetalHost") {
        let own = BareMetalHost::deserialize(&document.value).map(|host| host.macs()).unwrap_or_default();
        // The empty text stands for a host whose address is not known.
        let is_known = !own.is_empty() && !own.iter().any(|mac| gitops::is_filled_in_later(document, mac));
        macs.entry(&document.namespace).or_default().extend(if is_known { own } else { vec![String::new()] });
    }
    for (namespace, sources) in namespaces {
        let known = macs.get(namespace).filter(|known| !known.contains(""));
        for (index, source @ Source { document, host, .. }) in sources.all.iter().enumerate() {
            if !sources.selected.contains(&index) {
                let problem = format!("no {SELECTOR} in the input selects this, so its host gets no static address");
                findings.warning(
                    document,
                    "metadata.labels",
                    &problem,
                    "Select it in the control plane's config, or in a template",
                );
            }
            let is_stray = |_: &&String| known.is_some_and(|known| !host.macs.iter().any(|mac| known.contains(mac)));
            if let Some(mac) = host.macs.first().filter(is_stray) {
                let problem = format!("{mac} is the bootMACAddress of no BareMetalHost, nor is any other address here");
                let fix = "Correct it, unless the host boots from a card that is not listed here";
                findings.warning(document, source.field("spec.interfaces", &problem), &problem, fix);
            }
        }
    }
}
