//! The objects that give an OpenShift cluster its mirrors.

use std::collections::{BTreeMap, BTreeSet};

use openshift_agent_api::keys;
use openshift_agent_release::mirrors::{Mirrors, Pulls, Registry, certificate_key};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::observed::mirror_objects::{ALL, BY_DIGEST, BY_TAG, CERTIFICATES, MirrorObject, TRUST};

/// Our entries in the image config's `registrySources`, by the name of each list.
#[derive(Default, Deserialize, Serialize)]
pub struct RegistrySources(pub BTreeMap<String, Vec<String>>);

/// `None` if the mirrors need no such object. `blocked` are the sources that get `NeverContactSource`.
pub fn object(object: &MirrorObject, mirrors: &Mirrors, blocked: &BTreeSet<String>) -> Option<Value> {
    let mut metadata = BTreeMap::from([("name", json!(object.name))]);
    metadata.extend((!object.namespace.is_empty()).then(|| ("namespace", json!(object.namespace))));
    let rules = |field: &str, pulls| {
        Some(rules(mirrors, blocked, pulls)).filter(|it| !it.is_empty()).map(|it| json!({field: it}))
    };
    let (key, body) = match object {
        _ if *object == BY_DIGEST => ("spec", rules("imageDigestMirrors", Pulls::DigestOnly)?),
        _ if *object == BY_TAG => ("spec", rules("imageTagMirrors", Pulls::TagOnly)?),
        _ if *object == TRUST => ("data", certificates(mirrors)?),
        _ => {
            let sources = sources(mirrors);
            let trust = mirrors.certificates.as_ref().map(|_| ("additionalTrustedCA", json!({"name": CERTIFICATES})));
            let lists = (!sources.0.is_empty()).then(|| ("registrySources", json!(sources)));
            metadata.insert("annotations", json!({keys::REGISTRY_SOURCES: json!(sources).to_string()}));
            ("spec", Some(Value::from_iter(trust.into_iter().chain(lists))).filter(|spec| *spec != json!({}))?)
        }
    };
    Some(json!({"apiVersion": object.resource().api_version, "kind": object.kind, "metadata": metadata, key: body}))
}

/// The install manifests, by file name.
pub fn all(mirrors: &Mirrors, others: &Mirrors) -> BTreeMap<String, String> {
    // The installer may add mirror sets that we cannot see, and those leave each source open.
    let blocked = blocked_sources(mirrors, others, |_| false);
    ALL.iter().filter_map(|each| Some((each.file.to_owned(), object(each, mirrors, &blocked)?.to_string()))).collect()
}

/// Each place that images come from, and whether it is insecure.
fn locations(registry: &Registry) -> impl Iterator<Item = (&str, bool)> {
    let is_used = !registry.blocked && (registry.insecure || registry.mirrors.is_empty() || registry.is_moved());
    let own = if registry.location.is_empty() { registry.scope() } else { &registry.location };
    registry
        .mirrors
        .iter()
        .map(|mirror| (mirror.location.as_str(), mirror.insecure))
        .chain(is_used.then_some((own, registry.insecure)))
}

fn certificates(mirrors: &Mirrors) -> Option<Value> {
    let (pem, hosts) = (mirrors.certificates.as_deref()?, mirrors.registries.iter().flat_map(locations));
    Some(hosts.filter_map(|(location, _)| Some((certificate_key(location)?, pem))).collect())
}

pub fn sources(mirrors: &Mirrors) -> RegistrySources {
    let insecure = mirrors.registries.iter().flat_map(locations).filter(|(_, insecure)| *insecure).map(|(it, _)| it);
    // OpenShift rejects an image by its name, wherever it would come from.
    let blocked =
        mirrors.registries.iter().filter(|it| it.blocked && it.mirrors.is_empty() && !mirrors.has_use_for(it));
    let lists = [
        ("insecureRegistries", BTreeSet::from_iter(insecure).into_iter().map(str::to_owned).collect()),
        ("blockedRegistries", blocked.map(|registry| registry.scope().to_owned()).collect()),
        ("containerRuntimeSearchRegistries", mirrors.search.clone()),
    ];
    RegistrySources(
        lists
            .into_iter()
            .filter(|(_, list): &(_, Vec<_>)| !list.is_empty())
            .map(|(key, list)| (key.to_owned(), list))
            .collect(),
    )
}

/// Two policies for one source stop the machine-config operator, so a source that `others` name has their policy.
pub fn blocked_sources(mirrors: &Mirrors, others: &Mirrors, otherwise: fn(&Registry) -> bool) -> BTreeSet<String> {
    let is_blocked = |own: &&Registry| match others.registries.iter().any(|other| other.scope() == own.scope()) {
        true => others.blocks(own.scope()),
        false => otherwise(own),
    };
    mirrors.registries.iter().filter(is_blocked).map(|own| own.scope().to_owned()).collect()
}

fn rules(mirrors: &Mirrors, blocked: &BTreeSet<String>, pulls: Pulls) -> Vec<Value> {
    let rule = |registry: &Registry| {
        let serving = registry.mirrors.iter().filter(|mirror| [Pulls::All, pulls].contains(&mirror.pull_from_mirror));
        // OpenShift cannot move a registry, but it can name the new place as the last mirror.
        let moved = (registry.is_moved() && !registry.blocked).then_some(&registry.location);
        let locations: Vec<_> = serving.map(|mirror| &mirror.location).chain(moved).collect();
        let policy = if blocked.contains(registry.scope()) { "NeverContactSource" } else { "AllowContactingSource" };
        (!locations.is_empty())
            .then(|| json!({"source": registry.scope(), "mirrors": locations, "mirrorSourcePolicy": policy}))
    };
    mirrors.registries.iter().filter_map(rule).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_registries_conf_reaches_its_manifest() {
        let conf = "unqualified-search-registries = ['s.example']\n\
                    [[registry]]\nlocation = 'quay.io/a'\n\
                    [[registry.mirror]]\nlocation = 'm.example:5000/a'\n\
                    [[registry.mirror]]\nlocation = 't.example/a'\npull-from-mirror = 'tag-only'\ninsecure = true\n\
                    [[registry]]\nlocation = 'quay.io/d'\nblocked = true\nmirror-by-digest-only = true\nmirror = [{location = 'm.example:5000/d'}]\n\
                    [[registry]]\nprefix = 'old.example'\nlocation = 'new.example'\n\
                    [[registry]]\nlocation = 'quay.io'\nblocked = true\n\
                    [[registry]]\nprefix = '*.bad.example'\nblocked = true";
        let mirrors = Mirrors { certificates: Some("PEM".to_owned()), ..Mirrors::parse(conf, None).unwrap() };
        let others = Mirrors::parse("registry = [{location = 'old.example', blocked = true}]", None).unwrap();
        let files = all(&mirrors, &others);
        let file = |name: &str| serde_json::from_str::<Value>(&files[name]).unwrap();
        let rule = |source: &str, mirrors: &[&str], policy: &str| json!({"source": source, "mirrors": mirrors, "mirrorSourcePolicy": policy});
        let (open, moved) = ("AllowContactingSource", rule("old.example", &["new.example"], "NeverContactSource"));
        assert_eq!(
            file("image-digest-mirror-set.json")["spec"]["imageDigestMirrors"],
            json!([
                rule("quay.io/a", &["m.example:5000/a"], open),
                rule("quay.io/d", &["m.example:5000/d"], open),
                moved
            ])
        );
        assert_eq!(
            file("image-tag-mirror-set.json")["spec"]["imageTagMirrors"],
            json!([rule("quay.io/a", &["m.example:5000/a", "t.example/a"], open), moved])
        );
        assert_eq!(
            file("additional-registry-certificate.json")["data"],
            json!({"m.example..5000": "PEM", "t.example": "PEM", "new.example": "PEM"})
        );
        let sources = json!({
            "insecureRegistries": ["t.example/a"], "blockedRegistries": ["*.bad.example"],
            "containerRuntimeSearchRegistries": ["s.example"],
        });
        assert_eq!(
            file("image-config.json")["spec"],
            json!({"additionalTrustedCA": {"name": CERTIFICATES}, "registrySources": sources})
        );
        assert!(all(&Mirrors::default(), &others).is_empty());
    }
}
