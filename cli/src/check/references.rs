//! The Secrets and ConfigMaps that a control plane or a config names.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use openshift_agent_api::check::{Problem, cluster, installable, installer};
use openshift_agent_api::control_plane::{InstallerApi, OpenshiftAssistedControlPlane};
use openshift_agent_api::formats::pull_secret::{self, PullSecret};
use openshift_agent_installer::rest::{Access, Allowed};
use openshift_agent_release::mirrors::{CERTIFICATES_KEY, CONF_KEY};
use serde::Deserialize;
use serde_json::Value;

use super::document::Document;
use super::findings::Findings;
use super::inventory::InputObjects;
use crate::field::{Field, items_at};
use crate::release;

const PULL_SECRET: &str = "spec.config.pullSecretRef";
const MANIFESTS: &str = "spec.config.manifestsConfigMapRefs";

pub struct References<'a, 'f> {
    pub inventory: &'a InputObjects,
    pub findings: &'f mut Findings,
}

/// A ConfigMap of install manifests, with its data.
pub type Manifests<'a> = (&'a Document, BTreeMap<String, String>);

/// As the API server would store it.
pub fn stored_secret(document: &Document, findings: &mut Findings) -> Option<Secret> {
    let mut secret: Secret = findings.decode(document)?;
    let written = secret.string_data.take().into_iter().flatten().map(|(key, text)| (key, ByteString(text.into())));
    secret.data.get_or_insert_default().extend(written);
    Some(secret)
}

impl<'a> References<'a, '_> {
    pub fn manifests(&mut self, from: &Document) -> Vec<Manifests<'a>> {
        let fields = (0..items_at(&from.value, MANIFESTS).len()).map(|index| Field::from(MANIFESTS).child(index));
        let maps = fields.filter_map(|field| self.inventory.follow(from, field, "ConfigMap", self.findings));
        maps.filter_map(|map| Some((&**map, ConfigMap::deserialize(&map.value).ok()?.data?))).collect()
    }

    pub fn check_manifests(&mut self, manifests: &[Manifests]) {
        let faults = Vec::from_iter(manifests.iter().map(|(map, files)| (map, installable::manifests::faults(files))));
        for fault in installable::manifests::check(faults.iter().map(|(map, faults)| (map.name.as_str(), faults))) {
            let Some((map, _)) = manifests.iter().find(|(map, _)| map.name == fault.config_map) else { continue };
            let fix = "Correct it. The installer refuses the whole cluster for one such manifest";
            self.findings.error(map, Field::from("data").child(fault.key), &fault.cause, fix);
        }
    }

    pub fn others(&mut self, document: &Document) {
        self.inventory.follow(document, "spec.upgrade.signatureConfigMapRef", "ConfigMap", self.findings);
        self.inventory.follow(document, "spec.kubeconfigSecretRef", "Secret", self.findings);
    }

    pub fn installer(&mut self, document: &Document, spec: &InstallerApi) -> Option<Problem> {
        let mut secrets = Vec::new();
        for field in ["spec.installer.credentialsSecretRef", "spec.installer.caBundleSecretRef"] {
            let found = self.inventory.follow(document, field, "Secret", self.findings);
            secrets.extend(found.and_then(|found| stored_secret(found, self.findings)));
        }
        if secrets.len() < spec.secret_names().count() {
            return Some(Problem::new("spec.installer.url", installer::address(&spec.url).err()?));
        }
        Access::new(spec, &secrets, &Allowed::Any).err()
    }

    pub fn registry_access(
        &mut self,
        document: &Document,
        control_plane: &OpenshiftAssistedControlPlane,
        image: Option<release::ImageName>,
        mirrors: Option<release::Mirrors>,
    ) {
        let pull_secret = self.pull_secret(document, PULL_SECRET.into());
        let is_open = cluster::version(&control_plane.spec.distribution_version).is_ok_and(|version| version.is_okd());
        let Some(image) = image.filter(|_| !is_open) else { return };
        let has_login = |secret: &PullSecret, mirrors: &release::Mirrors| {
            mirrors.sources(&image).iter().any(|source| secret.covers(&source.image.repository))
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

    pub fn pull_secret(&mut self, from: &Document, reference: Field) -> Option<PullSecret> {
        let document = self.inventory.follow(from, reference, "Secret", self.findings)?;
        let (secret, written) =
            (stored_secret(document, self.findings)?, Field::from("stringData").child(pull_secret::KEY));
        let is_written = written.of(&document.value).is_some();
        let field = if is_written { written } else { Field::from("data").child(pull_secret::KEY) };
        let is_undecodable =
            field.of(&document.value).is_some() && !secret.data.as_ref()?.contains_key(pull_secret::KEY);
        let fix = r#"A pull secret is {"auths": {"REGISTRY": {"auth": "USER:PASSWORD in base64"}}}. Keep it out of Git, unless it is encrypted"#;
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
    pub fn mirrors(
        &mut self,
        from: &Document,
        manifests: &[Manifests],
        is_to_install: bool,
    ) -> Option<release::Mirrors> {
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
        for key in &mirrors.unread_certificates {
            let fix = format!("Put them under the key {CERTIFICATES_KEY}");
            self.findings.warning(
                document,
                Field::from("data").child(key),
                "holds certificates that are not read",
                &fix,
            );
        }
        if let Some(cause) = mirrors.check_installable().err().filter(|_| is_to_install) {
            self.findings.error(document, "data", &cause, "Correct the mirrors, or the install does not start");
        }
        for (source, cause) in mirrors.blocked_in_vain(manifests.iter().flat_map(|(_, files)| files.values())) {
            self.findings.error(
                document,
                "data",
                &format!("{source} {cause}"),
                "Correct the mirrors, or the install does not start",
            );
        }
        Some(mirrors)
    }
}
