//! Gets a cluster's mirrors to its hosts, into its install, and after an edit into the running cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kube::api::DynamicObject;
use openshift_agent_api::fingerprint::Fingerprints;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::names::{mirror_manifests_name, mirrors_name};
use openshift_agent_api::reason::Reason;
use openshift_agent_api::record::{InstallRecord, MirrorRecord, Phase};
use openshift_agent_release::mirrors::{CERTIFICATES_KEY, CONF_KEY, Mirrors, Registry};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::write::Write;
use serde_json::{Value, json};

use super::mirror_manifests::{self, CERTIFICATES, IMAGE_CONFIG, Sources};
use super::{Planner, Step, inheritance, inputs, seats, user_manifests};
use crate::change::Change;
use crate::observe::Observed;

pub const FIELD: &str = "spec.config.imageRegistryRef";

fn manifests_name(seen: &Observed) -> String {
    mirror_manifests_name(seen.control_plane.name())
}

/// The ConfigMaps that this module may write.
pub fn config_map_names(seen: &Observed) -> Vec<String> {
    let had_any = super::record(seen).is_ok_and(|record| record.mirrors.is_some_and(|mirrors| mirrors.any));
    let has_any = had_any || inputs::mirror_config_name(seen).is_some() || !seen.hub_mirrors.registries.is_empty();
    if has_any { vec![manifests_name(seen), mirrors_name(seen.control_plane.name())] } else { Vec::new() }
}

/// True if the cluster has other mirrors than it should.
pub fn are_edited(seen: &Observed, record: &InstallRecord) -> bool {
    let wanted = inputs::mirrors(seen).and_then(|own| Ok(own.above(&inheritance::mirrors(seen, record)?)));
    record.mirrors.as_ref().zip(wanted.ok()).is_some_and(|(known, wanted)| known.applied != revision(&wanted))
}

fn user_defines_image_config(seen: &Observed) -> bool {
    user_manifests::definitions(seen, IMAGE_CONFIG.kind).any(|it| it.name == IMAGE_CONFIG.name)
}

fn pending(cause: &str) -> Wait {
    Wait::new(Reason::MirrorsPending, format!("the cluster does not have the edited mirrors yet: {cause}"))
}

pub fn revision(mirrors: &Mirrors) -> String {
    Fingerprints::default().with("mirrors", &mirrors.to_conf()).with("trust", &mirrors.certificates).combined()
}

impl Planner<'_> {
    /// The bootstrap provider puts these into the boot data. Returns them, with the record of a cluster that has them.
    fn publish_mirrors(&mut self, own: &Mirrors) -> Result<(Mirrors, MirrorRecord), Wait> {
        let inherited =
            inheritance::mirrors(self.seen, &self.record).map_err(|cause| Wait::new(Reason::InvalidSpec, cause))?;
        let mirrors = own.above(&inherited);
        if !mirrors.is_empty() {
            let trust = mirrors.certificates.clone().map(|pem| (CERTIFICATES_KEY.to_owned(), pem));
            let files = [(CONF_KEY.to_owned(), mirrors.to_conf())].into_iter().chain(trust);
            let name = mirrors_name(self.control_plane().name());
            self.keep_config_map(&name, files.chain(inheritance::keepsake(&inherited)).collect())?;
        }
        let origin = inheritance::origin(self.seen, &self.record).map(str::to_owned);
        let record =
            MirrorRecord { any: !mirrors.is_empty(), origin, applied: revision(&mirrors), ..Default::default() };
        Ok((mirrors, record))
    }

    /// An install whose hosts have booted with these very mirrors goes on.
    fn refuse_blocks_in_vain(&self, own: &Mirrors) -> Result<(), Wait> {
        let has_booted = self.seen.members.iter().any(|member| member.machine.has_bootstrap_data());
        let is_under_way = has_booted && self.record.mirrors.is_some() && !are_edited(self.seen, &self.record);
        match own.blocked_in_vain(user_manifests::files(self.seen, "")).first().filter(|_| !is_under_way) {
            Some((source, cause)) => Err(Wait::new(Reason::InvalidSpec, format!("{FIELD}: {source} {cause}"))),
            None => Ok(()),
        }
    }

    /// Returns the name of the manifests' ConfigMap, if there are any.
    pub fn keep_mirror_manifests(&mut self) -> Result<Option<String>, Wait> {
        let Some(own) = &self.inputs.mirrors else { return Ok(None) };
        self.refuse_blocks_in_vain(own)?;
        let (mirrors, record) = self.publish_mirrors(own)?;
        self.record.mirrors = Some(record);
        let mut others = Mirrors::default();
        user_manifests::files(self.seen, "NeverContactSource").for_each(|file| drop(others.add_manifests(file)));
        let mut files = mirror_manifests::manifests(&mirrors, &others);
        files.retain(|file, _| file != IMAGE_CONFIG.file || !user_defines_image_config(self.seen));
        self.keep_manifests(manifests_name(self.seen), files)
    }

    /// Writes only after an edit, so what an administrator has changed on the cluster since stays until the next.
    pub fn keep_cluster_mirrors(&mut self) -> Result<(), Wait> {
        let Some(own) = &self.inputs.mirrors else { return Ok(()) };
        let (mirrors, wanted) = self.publish_mirrors(own)?;
        let known = self.record.mirrors.clone().unwrap_or_else(|| MirrorRecord {
            is_behind: self.late_edits().iter().any(|field| field == FIELD),
            ..wanted.clone()
        });
        let is_edited = known.applied != wanted.applied;
        self.record.mirrors = Some(MirrorRecord { any: wanted.any, origin: wanted.origin.clone(), ..known });
        if is_edited {
            let blocked_sources = self.send_mirrors(&mirrors)?;
            self.record.mirrors = Some(MirrorRecord { blocked_sources, ..wanted });
            self.record.start.iter_mut().for_each(|start| start.unknown.retain(|name| name != FIELD));
        }
        Ok(())
    }

    /// The parts of the user's file that do not reach the cluster.
    pub fn idle_mirrors(&self) -> Vec<Wait> {
        let Some(own) = &self.inputs.mirrors else { return Vec::new() };
        let unknown = own.unknown_keys.iter().map(|key| format!("registries.conf has no such key as {key}"));
        let is_blocked =
            |source: &str| self.record.mirrors.as_ref().is_some_and(|it| it.blocked_sources.contains(source));
        let open = own.blocked_in_vain(user_manifests::files(self.seen, "")).into_iter();
        let open = open.filter(|(source, _)| !is_blocked(source)).map(|(source, cause)| format!("{source} {cause}"));
        let is_displaced = self.record.phase != Phase::Installed
            && IMAGE_CONFIG.object(own, &BTreeSet::new()).is_some()
            && user_defines_image_config(self.seen);
        let displaced = "your manifests define the Image cluster, so put its CA and its lists of registries there";
        let is_behind = self.record.mirrors.as_ref().is_some_and(|mirrors| mirrors.is_behind);
        let behind = "an earlier edit never reached the cluster. The next one brings it along";
        let notes = [(is_displaced, displaced), (is_behind, behind)].into_iter().filter(|(applies, _)| *applies);
        let causes = unknown.chain(open).chain(notes.map(|(_, note)| note.to_owned()));
        causes.map(|cause| Wait::new(Reason::NoEffect, format!("{FIELD}: {cause}"))).collect()
    }

    /// Returns the sources that the cluster never contacts, although they have mirrors.
    fn send_mirrors(&mut self, mirrors: &Mirrors) -> Result<BTreeSet<String>, Wait> {
        let steady = self.live_members().filter(|member| member.machine.has_joined()).count();
        // The machine-config operator may reboot the nodes for them.
        if !seats::is_single_node(&self.record) && (steady < 3 || self.live_members().count() < self.seen.members.len())
        {
            return Err(pending("waiting until the control plane has three nodes, and none is leaving"));
        }
        // The list above may be out of date by the time those writes are done.
        if self.writes_a_machine() {
            return Err(pending("updating the Machines first"));
        }
        let facts = self.seen.facts().filter(|facts| !facts.mirror_objects.is_empty());
        let facts = facts.ok_or_else(|| pending("waiting for its API to answer"))?;
        let is_blocked = |it: &Registry| it.blocked && !it.mirrors.is_empty();
        let blocked = mirror_manifests::blocked_sources(mirrors, &facts.other_mirrors, is_blocked);
        let (before, mut obstacle) = (self.steps.len(), None);
        for (place, stored) in &facts.mirror_objects {
            let write = match stored {
                Some(stored) if **place == IMAGE_CONFIG => {
                    obstacle = other_trust(stored).filter(|_| mirrors.certificates.is_some()).map(str::to_owned);
                    Write::edit(stored, |config| fit_image_config(config, mirrors))
                }
                stored => replace(stored.as_ref(), place.object(mirrors, &blocked)),
            };
            self.steps.extend(write.map(|write| Step::Cluster(Change::Object(place.resource(), write))));
        }
        match obstacle {
            _ if self.steps.len() > before => Err(pending("writing them")),
            Some(name) => Err(Wait::new(
                Reason::InvalidSpec,
                format!(
                    "the cluster's Image cluster trusts ConfigMap {name}, not {CERTIFICATES}. Put the CA there and take it out of {FIELD}"
                ),
            )),
            None => Ok(blocked),
        }
    }
}

fn replace(stored: Option<&Arc<DynamicObject>>, wanted: Option<Value>) -> Option<Write<DynamicObject>> {
    match (stored, wanted.and_then(|object| serde_json::from_value::<DynamicObject>(object).ok())) {
        (None, wanted) => wanted.map(Write::Create),
        (Some(stored), None) => Write::delete(stored),
        (Some(stored), Some(wanted)) => Write::edit(stored, |object| {
            let fields = wanted.data.as_object().cloned().unwrap_or_default();
            object.data.as_object_mut().into_iter().for_each(|own| own.extend(fields.clone()));
        }),
    }
}

fn other_trust(config: &DynamicObject) -> Option<&str> {
    config.data.pointer("/spec/additionalTrustedCA/name")?.as_str().filter(|name| !["", CERTIFICATES].contains(name))
}

/// Swaps the entries that we made for the new ones, and leaves all others.
fn fit_image_config(config: &mut DynamicObject, mirrors: &Mirrors) {
    let earlier = config.annotation(keys::REGISTRY_SOURCES).and_then(|json| serde_json::from_str(json).ok());
    let (Sources(earlier), mut wanted) = (earlier.unwrap_or_default(), mirror_manifests::sources(mirrors));
    let mut spec: BTreeMap<String, Value> = object_at(&config.data, "/spec");
    let mut lists: BTreeMap<String, Value> = object_at(&config.data, "/spec/registrySources");
    // OpenShift refuses to have both, and what is not allowed is blocked already.
    wanted.0.retain(|key, _| key != "blockedRegistries" || !lists.contains_key("allowedRegistries"));
    for key in earlier.keys().chain(wanted.0.keys()) {
        let (was_ours, ours) =
            (earlier.get(key).cloned().unwrap_or_default(), wanted.0.get(key).cloned().unwrap_or_default());
        let mut list: Vec<String> =
            lists.remove(key).and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default();
        list.retain(|entry| !was_ours.contains(entry) && !ours.contains(entry));
        list.extend(ours);
        lists.extend((!list.is_empty()).then(|| (key.clone(), json!(list))));
    }
    if spec.contains_key("registrySources") || !lists.is_empty() {
        spec.insert("registrySources".to_owned(), json!(lists));
    }
    if other_trust(config).is_none() {
        spec.remove("additionalTrustedCA");
        spec.extend(
            mirrors.certificates.as_ref().map(|_| ("additionalTrustedCA".to_owned(), json!({"name": CERTIFICATES}))),
        );
    }
    config.data.as_object_mut().and_then(|fields| fields.insert("spec".to_owned(), json!(spec)));
    annotate(&mut config.metadata, keys::REGISTRY_SOURCES, Some(&json!(wanted).to_string()));
}

fn object_at(object: &Value, pointer: &str) -> BTreeMap<String, Value> {
    object.pointer(pointer).and_then(Value::as_object).cloned().into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_swaps_our_entries_in_the_image_config_and_keeps_the_administrators() {
        let ours = json!({"insecureRegistries": ["old.example"], "blockedRegistries": ["bad.example"]}).to_string();
        let lists =
            json!({"insecureRegistries": ["theirs.example", "old.example"], "blockedRegistries": ["bad.example"]});
        let spec = json!({"registrySources": lists, "additionalTrustedCA": {"name": "theirs"}});
        let mut config =
            serde_json::from_value(json!({"metadata": {"annotations": {keys::REGISTRY_SOURCES: ours}}, "spec": spec}))
                .unwrap();
        let mirrors = Mirrors::parse("[[registry]]\nlocation = 'new.example'\ninsecure = true", None).unwrap();
        fit_image_config(&mut config, &mirrors);
        let lists = json!({"insecureRegistries": ["theirs.example", "new.example"]});
        assert_eq!(config.data["spec"], json!({"registrySources": lists, "additionalTrustedCA": {"name": "theirs"}}));
        assert_eq!(Write::edit(&Arc::new(config), |config| fit_image_config(config, &mirrors)), None);
    }
}
