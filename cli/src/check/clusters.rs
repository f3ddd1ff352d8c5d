//! Runs the providers' checks on each control plane and config, with the objects that they refer to.

use std::collections::HashMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use openshift_agent_api::check::{Problem, Problems, cluster, groups, host, installer};
use openshift_agent_api::config::{self, ConfigSpec, OpenshiftAssistedConfig, OpenshiftAssistedConfigTemplate};
use openshift_agent_api::control_plane::{self, InstallerApi, OpenshiftAssistedControlPlane};
use openshift_agent_api::foreign::capi;
use openshift_agent_api::formats::pull_secret::{self, PullSecret};
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::rest::{Access, Allowed};
use openshift_agent_release::mirrors::CONF_KEY;
use serde::Deserialize;
use serde_json::{Value, json};

use super::document::Document;
use super::findings::{Findings, Severity};
use super::hosts::Demand;
use super::inventory::InputObjects;
use super::known_kinds::KnownKinds;
use super::provider_checks::Subject;
use crate::field::{Field, items_at};
use crate::hub::kinds::{Cluster, MachineDeployment};
use crate::release;

const OWN_ANNOTATIONS: &str = "metadata.annotations";
const PULL_SECRET: &str = "spec.config.pullSecretRef";

struct Checker<'a, 'f> {
    inventory: &'a InputObjects,
    known_kinds: &'a KnownKinds,
    findings: &'f mut Findings,
    demands: Vec<Demand<'a>>,
}

/// What a cluster's MachineDeployments add up to.
#[derive(Default)]
struct Workers {
    count: i32,
    /// The number of workers and the config of each group whose template is in the input.
    groups: Vec<(i32, ConfigSpec)>,
}

/// Returns the hosts that the clusters ask for.
pub fn check<'a>(inventory: &'a InputObjects, known_kinds: &'a KnownKinds, findings: &mut Findings) -> Vec<Demand<'a>> {
    let mut checker = Checker { inventory, known_kinds, findings, demands: Vec::new() };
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
    checker.demands
}

impl<'a> Checker<'a, '_> {
    fn config(&mut self, document: &Document) -> Option<()> {
        let config: OpenshiftAssistedConfig = self.findings.decode(document)?;
        self.host(document, "spec", &config.spec, OWN_ANNOTATIONS, config.all_annotations());
        Some(())
    }

    fn config_template(&mut self, document: &Document) -> Option<()> {
        let template = self.findings.decode::<OpenshiftAssistedConfigTemplate>(document)?.spec.template;
        let (spec, annotations) =
            (template.spec.unwrap_or_default(), template.metadata.unwrap_or_default().annotations);
        self.host(document, "spec.template.spec", &spec, "spec.template.metadata.annotations", &annotations);
        Some(())
    }

    fn host(&mut self, document: &Document, at: &str, spec: &ConfigSpec, annotations: &str, given: &host::Annotations) {
        let problems = host::check(at, spec, given).err().unwrap_or_default();
        Subject { document, annotations, cluster: None }.report(
            Severity::Error,
            problems,
            self.known_kinds,
            self.findings,
        );
        self.pull_secret(document, Field::from(at).child("pullSecretRef"));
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
        self.demand(document, "spec.template.spec.infrastructureRef", group.wanted());
        workers.count = workers.count.saturating_add(group.wanted().max(0));
        let template = self.inventory.follow(document, "spec.template.spec.bootstrap.configRef", "", self.findings)?;
        let spec = ConfigSpec::deserialize(template.value.pointer("/spec/template/spec").unwrap_or(&json!({}))).ok()?;
        workers.groups.push((group.wanted(), spec));
        Some(())
    }

    fn demand(&mut self, document: &'a Document, reference: &str, count: i32) {
        if let Some(template) = self.inventory.follow(document, reference, "", self.findings) {
            self.demands.push(Demand { document, template, count: count.try_into().unwrap_or_default() });
        }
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
        let mut problems = Problems::default();
        match cluster::check(&control_plane, &as_seen, workers.map_or(0, |it| it.count)) {
            Ok(settings) => {
                let idle = cluster::without_effect(&control_plane, &settings);
                subject.report(Severity::Warning, idle, self.known_kinds, self.findings);
                if InstallRecord::of(&control_plane).ok().flatten().is_none_or(|it| it.phase == Phase::Discovering) {
                    problems.keep("spec.config.mastersSchedulable", groups::room(&settings, groups()));
                }
            }
            Err(found) => problems = found,
        }
        problems.0.extend(control_plane.spec.installer.as_ref().and_then(|spec| self.installer(document, spec)));
        subject.report(Severity::Error, problems, self.known_kinds, self.findings);

        let config = control_plane.spec.openshift_assisted_config_spec.clone().unwrap_or_default();
        self.host(
            document,
            "spec.openshiftAssistedConfigSpec",
            &config,
            OWN_ANNOTATIONS,
            control_plane.all_annotations(),
        );
        let inherited = control_plane.spec.machine_template.metadata.clone().unwrap_or_default().annotations;
        let place = "spec.machineTemplate.metadata.annotations";
        self.host(document, "spec.machineTemplate", &ConfigSpec::default(), place, &inherited);
        self.machine_template(document, control_plane.spec.replicas.unwrap_or_default());
        self.other_references(document);

        let hosts = std::iter::once(&config).chain(groups().map(|(_, spec)| spec));
        let hosts = hosts.filter_map(|spec| host::architecture(spec).ok());
        match release::image(&control_plane, &hosts.collect::<Vec<_>>()) {
            Ok(image) => self.registry_access(document, &control_plane, image),
            Err(problems) => subject.report(Severity::Error, problems, self.known_kinds, self.findings),
        }
        Some(())
    }

    fn machine_template(&mut self, document: &'a Document, replicas: i32) {
        let places = ["spec.machineTemplate.spec.infrastructureRef", "spec.machineTemplate.infrastructureRef"];
        match places.map(|place| Field::from(place).of(&document.value).is_some()) {
            [true, false] => self.demand(document, places[0], replicas),
            [false, true] => self.demand(document, places[1], replicas),
            [true, true] => self.findings.error(document, places[1], "is also set under spec", "Remove this one"),
            [false, false] => {
                self.findings.error(document, places[0], "is missing", "Add it, naming a machine template")
            }
        }
    }

    fn other_references(&mut self, document: &Document) {
        let manifests = "spec.config.manifestsConfigMapRefs";
        let manifests =
            (0..items_at(&document.value, manifests).len()).map(|index| Field::from(manifests).child(index));
        for field in manifests.chain(["spec.upgrade.signatureConfigMapRef".into()]) {
            self.inventory.follow(document, field, "ConfigMap", self.findings);
        }
        self.inventory.follow(document, "spec.kubeconfigSecretRef", "Secret", self.findings);
    }

    fn installer(&mut self, document: &Document, spec: &InstallerApi) -> Option<Problem> {
        let mut secrets = Vec::new();
        for field in ["spec.installer.credentialsSecretRef", "spec.installer.caBundleSecretRef"] {
            let found = self.inventory.follow(document, field, "Secret", self.findings);
            secrets.extend(found.and_then(|found| self.secret(found)));
        }
        if secrets.len() < spec.secret_names().count() {
            return Some(Problem::new("spec.installer.url", installer::address(&spec.url).err()?));
        }
        Access::new(spec, &secrets, &Allowed::Any).err()
    }

    /// As the API server would store it.
    fn secret(&mut self, document: &Document) -> Option<Secret> {
        let mut secret: Secret = self.findings.decode(document)?;
        let written = secret.string_data.take().into_iter().flatten().map(|(key, text)| (key, ByteString(text.into())));
        secret.data.get_or_insert_default().extend(written);
        Some(secret)
    }

    fn registry_access(
        &mut self,
        document: &Document,
        control_plane: &OpenshiftAssistedControlPlane,
        image: Option<release::ImageName>,
    ) {
        let (pull_secret, mirrors) = (self.pull_secret(document, PULL_SECRET.into()), self.mirrors(document));
        let is_open = cluster::version(&control_plane.spec.distribution_version).is_ok_and(|version| version.is_okd());
        let Some(image) = image.filter(|_| !is_open) else { return };
        let has_login = |secret: &PullSecret, mirrors: &release::Mirrors| {
            mirrors.sources(&image).iter().any(|source| secret.login(&source.image.repository).is_some())
        };
        let problem = match pull_secret.zip(mirrors) {
            _ if control_plane.spec.pull_secret().is_none() => {
                "is missing, and only OKD needs no pull secret".to_owned()
            }
            Some((secret, mirrors)) if !has_login(&secret, &mirrors) => {
                format!("has no login for {}", image.repository)
            }
            _ => return,
        };
        self.findings.warning(document, PULL_SECRET, &problem, "Use a pull secret that covers the release's registry");
    }

    fn pull_secret(&mut self, from: &Document, reference: Field) -> Option<PullSecret> {
        let document = self.inventory.follow(from, reference, "Secret", self.findings)?;
        let (secret, written) = (self.secret(document)?, Field::from("stringData").child(pull_secret::KEY));
        let is_written = written.of(&document.value).is_some();
        let field = if is_written { written } else { Field::from("data").child(pull_secret::KEY) };
        let is_undecodable =
            field.of(&document.value).is_some() && !secret.data.as_ref()?.contains_key(pull_secret::KEY);
        let fix = r#"Put the whole pull secret there: {"auths": {"REGISTRY": {"auth": "USER:PASSWORD in base64"}}}"#;
        let parsed = PullSecret::from_secret(&document.name, Some(&secret));
        parsed
            .inspect_err(|cause| {
                if !is_undecodable {
                    self.findings.error(document, field, cause, fix)
                }
            })
            .ok()
    }

    /// `None` if they are not known.
    fn mirrors(&mut self, from: &Document) -> Option<release::Mirrors> {
        let reference = Field::from("spec.config.imageRegistryRef");
        if reference.child("name").of(&from.value).and_then(Value::as_str).is_none_or(str::is_empty) {
            return Some(Default::default());
        }
        let document = self.inventory.follow(from, reference, "ConfigMap", self.findings)?;
        let parsed = release::mirrors(&self.findings.decode::<ConfigMap>(document)?);
        let fix = "Give it registries.conf or oc-mirror's YAML files, and optionally ca-bundle.crt";
        let mirrors = parsed.inspect_err(|cause| self.findings.error(document, "data", cause, fix)).ok()?;
        for key in &mirrors.unknown_keys {
            let (field, problem) = (Field::from("data").child(CONF_KEY), format!("has no such key as {key}"));
            self.findings.warning(document, field, &problem, "Correct its spelling, or remove it");
        }
        let names = items_at(&from.value, "spec.config.manifestsConfigMapRefs")
            .iter()
            .filter_map(|it| it.get("name")?.as_str());
        let maps = names.filter_map(|name| self.inventory.find(from, &from.namespace, "ConfigMap", name));
        let manifests = Vec::from_iter(maps.filter_map(|map| ConfigMap::deserialize(&map.value).ok()?.data));
        for (source, cause) in mirrors.blocked_in_vain(manifests.iter().flat_map(|files| files.values())) {
            self.findings.error(
                document,
                "data",
                &format!("{source} {cause}"),
                "An install does not start with this file",
            );
        }
        Some(mirrors)
    }
}
