//! Which of the management cluster's mirrors a cluster has.

use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::mirrors_name;
use openshift_agent_api::record::{InstallRecord, Phase};
use openshift_agent_release::mirrors::Mirrors;

use crate::observe::Observed;

const CONF_KEY: &str = "inherited.conf";
const CERTIFICATES_KEY: &str = "inherited.crt";

/// The UID that the control plane had where the cluster took its mirrors from. A move or a restore changes it.
/// A cluster that was installed without the management cluster's mirrors is not given them unasked.
pub fn origin<'a>(seen: &'a Observed, record: &'a InstallRecord) -> Option<&'a str> {
    let here = seen.control_plane.uid();
    match seen.control_plane.annotation(keys::HUB_MIRRORS) {
        Some(choice) => (!choice.trim().eq_ignore_ascii_case("false")).then_some(here),
        None if record.phase == Phase::Gathering => Some(here),
        None => record.mirrors.as_ref()?.origin.as_deref(),
    }
}

/// Another management cluster may have other mirrors, or none, and must not reboot the nodes for that.
pub fn mirrors(seen: &Observed, record: &InstallRecord) -> Result<Mirrors, String> {
    match origin(seen, record) {
        Some(origin) if origin == seen.control_plane.uid() => Ok(seen.hub_mirrors.clone()),
        Some(_) if record.mirrors.as_ref().is_some_and(|mirrors| mirrors.any) => {
            let name = mirrors_name(seen.control_plane.name());
            let advice = format!("Restore it, or set the annotation {} to true or false", keys::HUB_MIRRORS);
            let map = seen.config_maps.get(&name).ok_or(format!("ConfigMap {name} has not come along. {advice}"))?;
            let file = |key| map.data.as_ref()?.get(key).map(String::as_str);
            Mirrors::parse(file(CONF_KEY).unwrap_or_default(), file(CERTIFICATES_KEY))
        }
        _ => Ok(Mirrors::default()),
    }
}

/// What lets [`mirrors`] find them again after a move.
pub fn keepsake(inherited: &Mirrors) -> impl Iterator<Item = (String, String)> + use<> {
    let conf = (!inherited.registries.is_empty()).then(|| (CONF_KEY.to_owned(), inherited.to_conf()));
    conf.into_iter().chain(inherited.certificates.clone().map(|pem| (CERTIFICATES_KEY.to_owned(), pem)))
}

/// The lookup runs on the management cluster, so it may always use that cluster's mirrors. They shut a source only
/// for a cluster that follows them.
pub fn for_lookup(seen: &Observed, record: &InstallRecord, own: &Mirrors) -> Mirrors {
    let mut local = seen.hub_mirrors.clone();
    local.registries.iter_mut().for_each(|registry| registry.blocked = false);
    own.above(&mirrors(seen, record).unwrap_or_default()).above(&local)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use k8s_openapi::api::core::v1::ConfigMap;
    use openshift_agent_api::record::MirrorRecord;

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
        assert!(mirrors(&seen, &record).unwrap_err().contains("has not come along"));

        let map = ConfigMap { data: Some(keepsake(&conf("old.example")).collect()), ..Default::default() };
        seen.config_maps.insert(mirrors_name(""), Arc::new(map));
        assert_eq!(mirrors(&seen, &record), Ok(conf("old.example")));
        let lookup = for_lookup(&seen, &record, &Mirrors::default());
        let sources = Vec::from_iter(lookup.registries.iter().map(|registry| (registry.scope(), registry.blocked)));
        assert_eq!(sources, [("old.example", true), ("new.example", false)]);
    }
}
