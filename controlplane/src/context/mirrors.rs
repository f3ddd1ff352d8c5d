//! Which mirrors a cluster should have: its own, and those that it inherits from the management cluster.

use std::collections::BTreeMap;

use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::mirrors_name;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_release::mirrors::Mirrors;

use crate::context::Context;
use crate::observed::Observed;

const CONF_KEY: &str = "inherited.conf";
const CERTIFICATES_KEY: &str = "inherited.crt";

/// Those of `spec.config.imageRegistryRef`.
pub fn own(seen: &Observed) -> Result<Mirrors, String> {
    let Some(name) = super::spec::mirror_config_name(seen) else { return Ok(Mirrors::default()) };
    let map = seen.config_maps.get(name).ok_or_else(|| format!("ConfigMap {name} does not exist"))?;
    Mirrors::from_files(map.data.as_ref().unwrap_or(&BTreeMap::new()))
        .map_err(|cause| format!("ConfigMap {name}: {cause}"))
}

pub fn revision(mirrors: &Mirrors) -> String {
    Fingerprints::default().with("mirrors", &mirrors.to_conf()).with("trust", &mirrors.certificates).combined()
}

/// True if the cluster has other mirrors than it should.
pub fn are_edited(cx: Context) -> bool {
    let (Some(recorded), Some(own)) = (&cx.record.mirrors, &cx.spec.mirrors) else { return false };
    inherited(cx.seen, cx.record).is_ok_and(|inherited| recorded.applied != revision(&own.above(&inherited)))
}

/// The revision of the management cluster's mirrors, for a cluster that follows their edits under an upgrade policy.
pub fn followed(seen: &Observed) -> Option<String> {
    (seen.control_plane.spec.upgrade_policy().is_some() && choice(seen) == Ok(Some(true)))
        .then(|| revision(&seen.hub_mirrors))
}

/// The annotation `hub-mirrors`.
fn choice(seen: &Observed) -> Result<Option<bool>, String> {
    let choice =
        seen.control_plane.annotation(keys::HUB_MIRRORS).map(|it| it.trim().to_lowercase().parse()).transpose();
    choice.map_err(|_| format!("the annotation {} is neither true nor false", keys::HUB_MIRRORS))
}

/// The UID that the control plane had where the cluster took its mirrors from. A move or a restore changes it.
/// A cluster that was installed without the management cluster's mirrors is not given them unasked.
pub fn origin<'a>(seen: &'a Observed, record: &'a InstallRecord) -> Option<&'a str> {
    let here = seen.control_plane.uid();
    match choice(seen).unwrap_or_default() {
        Some(follows) => follows.then_some(here),
        None if record.phase == Phase::Discovering => Some(here),
        None => record.mirrors.as_ref()?.origin.as_deref(),
    }
}

/// They are fixed when the install starts. An edit that was made for the management cluster, or a move to another,
/// must not reboot the nodes of every site.
pub fn inherited(seen: &Observed, record: &InstallRecord) -> Result<Mirrors, String> {
    let Some(recorded) = record.mirrors.as_ref().filter(|_| record.phase != Phase::Discovering) else {
        choice(seen)?;
        return Ok(origin(seen, record).map(|_| seen.hub_mirrors.clone()).unwrap_or_default());
    };
    match choice(seen)? {
        Some(true) => return Ok(seen.hub_mirrors.clone()),
        None if recorded.any && recorded.origin.is_some() => {}
        _ => return Ok(Mirrors::default()),
    }
    let name = mirrors_name(seen.control_plane.name());
    if let Some(map) = seen.config_maps.get(&name) {
        let file = |key| map.data.as_ref()?.get(key).map(String::as_str);
        return Mirrors::parse(file(CONF_KEY).unwrap_or_default(), file(CERTIFICATES_KEY));
    }
    // Whatever gives the very mirrors that the cluster has can stand in for a ConfigMap that was deleted.
    let own = own(seen)?;
    let mut candidates = [seen.hub_mirrors.clone(), Mirrors::default()].into_iter();
    candidates.find(|it| revision(&own.above(it)) == recorded.applied).ok_or_else(|| {
        let advice = format!("Restore it, or set the annotation {} to true or false", keys::HUB_MIRRORS);
        format!("ConfigMap {name}, with the mirrors that the cluster was installed with, is missing. {advice}")
    })
}

/// What lets [`inherited`] find them again.
pub fn saved_copy(inherited: &Mirrors) -> impl Iterator<Item = (String, String)> + use<> {
    let conf = (!inherited.registries.is_empty()).then(|| (CONF_KEY.to_owned(), inherited.to_conf()));
    conf.into_iter().chain(inherited.certificates.clone().map(|pem| (CERTIFICATES_KEY.to_owned(), pem)))
}

/// The lookup runs on the management cluster, so it may always use that cluster's mirrors. They shut a source only
/// for a cluster that follows them.
pub fn for_lookup(seen: &Observed, record: &InstallRecord, own: &Mirrors) -> Mirrors {
    let mut local = seen.hub_mirrors.clone();
    local.registries.iter_mut().for_each(|registry| registry.blocked = false);
    own.above(&inherited(seen, record).unwrap_or_default()).above(&local)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use k8s_openapi::api::core::v1::ConfigMap;
    use openshift_agent_api::stored::record::MirrorRecord;

    use super::*;

    #[test]
    fn a_moved_cluster_keeps_its_mirrors_and_the_new_ones_shut_no_source_for_it() {
        let conf = |source: &str| {
            let conf = format!("registry = [{{location = '{source}', blocked = true, mirror = [{{location = 'm'}}]}}]");
            Mirrors::parse(&conf, None).unwrap()
        };
        let mut seen = Observed { hub_mirrors: conf("new.example"), ..Default::default() };
        let mut record = InstallRecord::new(Phase::Installed);
        record.mirrors = Some(MirrorRecord { any: true, origin: Some("elsewhere".to_owned()), ..Default::default() });
        assert!(inherited(&seen, &record).unwrap_err().contains("is missing"));

        let map = ConfigMap { data: Some(saved_copy(&conf("old.example")).collect()), ..Default::default() };
        seen.config_maps.insert(mirrors_name(""), Arc::new(map));
        assert_eq!(inherited(&seen, &record), Ok(conf("old.example")));
        let lookup = for_lookup(&seen, &record, &Mirrors::default());
        let sources = Vec::from_iter(lookup.registries.iter().map(|registry| (registry.scope(), registry.blocked)));
        assert_eq!(sources, [("old.example", true), ("new.example", false)]);
    }
}
