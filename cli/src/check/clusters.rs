//! Runs the providers' checks on each control plane and config, with the objects that they refer to.

use std::collections::HashMap;

use openshift_agent_api::check::cluster::ClusterSettings;
use openshift_agent_api::check::text::is_dns_name;
use openshift_agent_api::check::{cluster, groups, host, installable};
use openshift_agent_api::config::{self, ConfigSpec, OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::{self, OpenshiftAssistedControlPlane};
use openshift_agent_api::foreign::capi;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::role::NodeRole;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use serde::Deserialize;
use serde_json::json;

use super::addresses::Site;
use super::document::Document;
use super::findings::{Findings, Severity};
use super::hosts::{Demand, HostConfig};
use super::inventory::InputObjects;
use super::known_kinds::KnownKinds;
use super::provider_checks::Subject;
use super::references::{Manifests, References};
use crate::field::Field;
use crate::hub::kinds::{Cluster, METAL3_TEMPLATE, MachineDeployment};
use crate::release;

const OWN_ANNOTATIONS: &str = "metadata.annotations";
const TEMPLATE_CONFIG: &str = "spec.template.spec";

struct Checker<'a, 'f> {
    inventory: &'a InputObjects,
    known_kinds: &'a KnownKinds,
    findings: &'f mut Findings,
    demands: Vec<Demand<'a>>,
    sites: Vec<Site<'a>>,
    api_names: HashMap<String, &'a Document>,
}

/// What a cluster's MachineDeployments add up to.
#[derive(Default)]
struct Workers {
    count: i32,
    /// The number of workers and the config of each group whose template is in the input.
    groups: Vec<(i32, ConfigSpec)>,
}

/// Returns the hosts that the clusters ask for, and their networks.
pub fn check<'a>(
    inventory: &'a InputObjects,
    known_kinds: &'a KnownKinds,
    findings: &mut Findings,
) -> (Vec<Demand<'a>>, Vec<Site<'a>>) {
    let mut checker =
        Checker { inventory, known_kinds, findings, demands: Vec::new(), sites: Vec::new(), api_names: HashMap::new() };
    inventory.of_kind(config::KIND).for_each(|document| _ = checker.config(document));
    inventory.of_kind(config::TEMPLATE_KIND).for_each(|document| _ = checker.config_template(document));
    let mut workers = HashMap::<_, Workers>::new();
    for document in inventory.distinct("MachineDeployment") {
        checker.group(document, workers.entry((&document.namespace, document.text("spec.clusterName"))).or_default());
    }
    let mut clusters = HashMap::new();
    for document in inventory.of_kind("Cluster") {
        let Some(cluster) = checker.findings.decode::<Cluster>(document) else { continue };
        inventory.follow(document, "spec.infrastructureRef", "", checker.findings);
        inventory.follow(document, "spec.controlPlaneRef", "", checker.findings);
        let derived = cluster.spec.topology.as_ref().map(|_| document.name.as_str());
        let name = cluster.control_plane().or(derived).unwrap_or_default().to_owned();
        clusters.insert((&document.namespace, name), (&**document, cluster));
    }
    for document in inventory.of_kind(control_plane::KIND) {
        let cluster = clusters.get(&(&document.namespace, document.name.clone()));
        let name = cluster.map_or(&document.name, |(cluster, _)| &cluster.name);
        checker.control_plane(document, cluster, workers.get(&(&document.namespace, name.as_str())));
    }
    (checker.demands, checker.sites)
}

impl<'a> Checker<'a, '_> {
    fn references(&mut self) -> References<'a, '_> {
        References { inventory: self.inventory, findings: self.findings }
    }

    fn config(&mut self, document: &Document) -> Option<()> {
        let config: OpenshiftAssistedConfig = self.findings.decode(document)?;
        self.host(document, "spec", &config.spec, OWN_ANNOTATIONS, config.all_annotations());
        Some(())
    }

    fn config_template(&mut self, document: &Document) -> Option<()> {
        let template = self.findings.decode::<OpenshiftAssistedConfigTemplate>(document)?.spec.template;
        let (spec, annotations) =
            (template.spec.unwrap_or_default(), template.metadata.unwrap_or_default().annotations);
        self.host(document, TEMPLATE_CONFIG, &spec, "spec.template.metadata.annotations", &annotations);
        Some(())
    }

    fn host(&mut self, document: &Document, at: &str, spec: &ConfigSpec, annotations: &str, given: &host::Annotations) {
        let (subject, (settings, problems)) =
            (Subject { document, annotations, cluster: None }, host::as_far_as_valid(at, spec, given));
        subject.report(Severity::Error, problems, self.known_kinds, self.findings);
        self.references().pull_secret(document, Field::from(at).child("pullSecretRef"));
        if is_installed(document) {
            return;
        }
        subject.report_verdict(installable::host(at, &settings, false), self.known_kinds, self.findings);
        let fix = "Make them smaller";
        if let Err(cause) = installable::annotations(given) {
            self.findings.error(document, annotations, &cause, fix);
        } else if 2 * installable::size_of(given) > installable::ANNOTATIONS_LIMIT {
            let problem = "are too large for a plain kubectl apply, which keeps a copy of the object among them";
            self.findings.warning(document, annotations, problem, "Use kubectl apply --server-side");
        }
    }

    fn group(&mut self, document: &'a Document, workers: &mut Workers) -> Option<()> {
        let group: MachineDeployment = self.findings.decode(document)?;
        let (outer, inner) = (&group.spec.cluster_name, &group.spec.template.spec.cluster_name);
        if outer.is_empty() {
            self.findings.error(document, "spec.clusterName", "is missing", "Add the name of the Cluster");
        } else if outer != inner {
            let problem = format!("{inner:?} differs from spec.clusterName");
            self.findings.error(document, "spec.template.spec.clusterName", &problem, &format!("Set it to {outer}"));
        }
        if group.wanted() < 0 {
            self.findings.error(document, "spec.replicas", "is negative", "Write the number of workers");
        }
        self.inventory.follow(document, "spec.clusterName", "Cluster", self.findings);
        workers.count = workers.count.saturating_add(group.wanted().max(0));
        let template = self.inventory.follow(document, "spec.template.spec.bootstrap.configRef", "", self.findings);
        let spec_of = |template: &Document| {
            ConfigSpec::deserialize(template.value.pointer("/spec/template/spec").unwrap_or(&json!({}))).ok()
        };
        let config = template.and_then(|template| Some((&**template, spec_of(template)?)));
        let host = config.as_ref().map(|(template, spec)| HostConfig::new(template, TEMPLATE_CONFIG, spec));
        self.demand(document, "spec.template.spec.infrastructureRef", group.wanted(), outer, host);
        workers.groups.push((group.wanted(), config?.1));
        Some(())
    }

    fn demand(
        &mut self,
        document: &'a Document,
        reference: &str,
        count: i32,
        cluster: &str,
        config: Option<HostConfig<'a>>,
    ) {
        let template = self.inventory.follow(document, reference, "", self.findings).map(|template| &**template);
        let kind = Field::from(reference).child("kind");
        let is_on_metal3 = kind.of(&document.value).is_some_and(|kind| kind == METAL3_TEMPLATE);
        if let Some(HostConfig { document, at, settings }) =
            config.as_ref().filter(|it| is_on_metal3 && !is_installed(it.document))
        {
            let subject = Subject { document, annotations: OWN_ANNOTATIONS, cluster: None };
            subject.report_verdict(installable::host(at, settings, true), self.known_kinds, self.findings);
        }
        let (count, cluster) = (count.try_into().unwrap_or_default(), cluster.to_owned());
        self.demands.push(Demand {
            document,
            template,
            count,
            cluster,
            config,
            is_arbiter: reference.starts_with(NodeRole::Arbiter.field()),
        });
    }

    fn control_plane(
        &mut self,
        document: &'a Document,
        cluster: Option<&(&Document, Cluster)>,
        workers: Option<&Workers>,
    ) -> Option<()> {
        let control_plane: OpenshiftAssistedControlPlane = self.findings.decode(document)?;
        if let Some(owner) = control_plane.owners().first() {
            let problem =
                format!("names {} {} by its UID, so Kubernetes deletes a copy of this object", owner.kind, owner.name);
            self.findings.warning(
                document,
                "metadata.ownerReferences",
                &problem,
                "Remove them from every object of a copy",
            );
        }
        if cluster.is_none() {
            let problem = "no Cluster in the input has this control plane, so its networks are not checked";
            self.findings.warning(document, "metadata.name", problem, "Add the Cluster, with a controlPlaneRef to it");
        }
        let cluster_network = cluster.and_then(|(_, cluster)| cluster.spec.cluster_network.clone());
        let name = cluster.map_or(&document.name, |(cluster, _)| &cluster.name);
        let as_seen = capi::Cluster::new(name, capi::ClusterSpec { cluster_network, ..Default::default() });
        let subject = Subject { document, annotations: OWN_ANNOTATIONS, cluster: cluster.map(|(cluster, _)| *cluster) };
        let groups = || workers.iter().flat_map(|it| &it.groups).map(|(count, spec)| (*count, spec));
        let (settings, mut problems) =
            cluster::as_far_as_valid(&control_plane, &as_seen, workers.map_or(0, |it| it.count));
        if problems.is_empty() {
            let idle = cluster::without_effect(&control_plane, &settings);
            subject.report(Severity::Warning, idle, self.known_kinds, self.findings);
        }
        let (manifests, is_to_install) = (self.references().manifests(document), !is_installed(document));
        if is_to_install {
            problems.keep("spec.config.mastersSchedulable", groups::room(&settings, groups()));
            self.installable(&subject, &control_plane, &settings, &manifests);
        }
        problems
            .0
            .extend(control_plane.spec.installer.as_ref().and_then(|spec| self.references().installer(document, spec)));
        subject.report(Severity::Error, problems, self.known_kinds, self.findings);
        cluster.inspect(|(cluster, _)| self.endpoint(cluster, &settings));
        let api = format!("api.{}.{}", settings.name, settings.base_domain);
        if let Some(other) =
            self.api_names.insert(api.clone(), document).filter(|other| other.title() != document.title())
        {
            let problem =
                format!("{} has the API {api} too, and the providers install only one of them", other.title());
            self.findings.warning(
                document,
                "spec.config.baseDomain",
                &problem,
                "Give each cluster its own name or domain",
            );
        }
        self.sites.push(Site { control_plane: document, cluster: name.clone(), networks: settings.networks });

        let configs =
            Vec::from_iter(control_plane.spec.roles().map(|role| self.machines(document, &control_plane, role, name)));
        self.references().others(document);
        let mirrors = self.references().mirrors(document, &manifests, is_to_install);

        let hosts = configs.iter().chain(groups().map(|(_, spec)| spec));
        let hosts = hosts.filter_map(|spec| host::architecture(spec).ok());
        match release::image(&control_plane, &hosts.collect::<Vec<_>>()) {
            Ok(image) => self.references().registry_access(document, &control_plane, image, mirrors),
            Err(problems) => subject.report(Severity::Error, problems, self.known_kinds, self.findings),
        }
        Some(())
    }

    fn installable(
        &mut self,
        subject: &Subject,
        control_plane: &OpenshiftAssistedControlPlane,
        settings: &ClusterSettings,
        manifests: &[Manifests],
    ) {
        self.references().check_manifests(manifests);
        let Ok(version) = cluster::version(&control_plane.spec.distribution_version) else { return };
        let files = Vec::from_iter(manifests.iter().flat_map(|(_, files)| files.values()).map(String::as_str));
        subject.report_verdict(installable::cluster(settings, &version, &files), self.known_kinds, self.findings);
    }

    /// The API's certificate is for `api.NAME.DOMAIN`, whatever the endpoint says.
    fn endpoint(&mut self, cluster: &Document, settings: &ClusterSettings) {
        const HOST: &str = "spec.controlPlaneEndpoint.host";
        let own = format!("api.{}.{}", settings.name, settings.base_domain);
        let reference = ["kind", "name"].map(|key| cluster.text(&format!("spec.infrastructureRef.{key}")));
        // One that is named after another Cluster is that one's.
        let is_anothers = reference[1] != cluster.name
            && self.inventory.find(cluster, &cluster.namespace, "Cluster", reference[1]).is_some();
        let infrastructure =
            self.inventory.find(cluster, &cluster.namespace, reference[0], reference[1]).filter(|_| !is_anothers);
        for document in std::iter::once(cluster).chain(infrastructure.map(|it| &**it)) {
            let host = document.text(HOST).trim_end_matches('.').to_lowercase();
            let is_own = match host.parse() {
                Ok(address) => !settings.networks.has_vips() || settings.networks.api_vips.contains(&address),
                Err(_) => host.is_empty() || host.replacen("api-int.", "api.", 1) == own,
            };
            if !is_own && is_dns_name(&settings.base_domain) {
                let problem =
                    format!("is {host}, but the cluster's API is {own}, and a running site is looked for at both");
                self.findings.warning(document, HOST, &problem, &format!("Set it to {own}"));
            }
        }
    }

    /// Checks what the Machines of a role are made from, and returns their config.
    fn machines(
        &mut self,
        document: &'a Document,
        control_plane: &OpenshiftAssistedControlPlane,
        role: NodeRole,
        cluster: &str,
    ) -> ConfigSpec {
        let spec = &control_plane.spec;
        let config = spec.config_of(role).cloned().unwrap_or_default();
        let has_own_config = role == NodeRole::Arbiter && spec.configs().any(|(own, ..)| own == role);
        let at = if has_own_config {
            "spec.arbiter.openshiftAssistedConfigSpec"
        } else {
            "spec.openshiftAssistedConfigSpec"
        };
        if role == NodeRole::Master || has_own_config {
            self.host(document, at, &config, OWN_ANNOTATIONS, control_plane.all_annotations());
        }
        let template = format!("{}.machineTemplate", role.field());
        let inherited = spec.machine_template_of(role).metadata.clone().unwrap_or_default().annotations;
        self.host(document, &template, &ConfigSpec::default(), &format!("{template}.metadata.annotations"), &inherited);
        if let Some(reference) = self.machine_template(document, &template) {
            let count = if role == NodeRole::Arbiter { 1 } else { spec.replicas.unwrap_or_default() };
            self.demand(document, &reference, count, cluster, Some(HostConfig::new(document, at, &config)));
        }
        config
    }

    /// The field that names it.
    fn machine_template(&mut self, document: &Document, at: &str) -> Option<String> {
        let fields = [format!("{at}.spec.infrastructureRef"), format!("{at}.infrastructureRef")];
        let places = fields.each_ref().map(String::as_str);
        match places.map(|place| Field::from(place).of(&document.value).is_some()) {
            [true, false] => return Some(places[0].to_owned()),
            [false, true] => return Some(places[1].to_owned()),
            [true, true] => self.findings.error(document, places[1], "is also set under spec", "Remove this one"),
            [false, false] => {
                self.findings.error(document, places[0], "is missing", "Add it, naming a machine template")
            }
        }
        None
    }
}

/// As in a backup. The rules for an install no longer hold for it.
fn is_installed(document: &Document) -> bool {
    let control_plane = || OpenshiftAssistedControlPlane::deserialize(&document.value).ok();
    let record = (document.kind == control_plane::KIND)
        .then(control_plane)
        .flatten()
        .and_then(|it| InstallRecord::of(&it).ok()?);
    record.is_some_and(|record| record.phase != Phase::Discovering)
}
