//! The install manifests that give the installed cluster the mirrors of `imageRegistryRef`.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ConfigMap;
use openshift_agent_api::control_plane::{GROUP, KIND, OpenshiftAssistedControlPlane};
use openshift_agent_api::meta::{Meta, NAME_LIMIT, bounded_name};
use openshift_agent_release::mirrors::{Mirrors, Pulls};
use openshift_agent_runtime::conditions::Wait;
use openshift_agent_runtime::secrets;
use openshift_agent_runtime::write::Write;
use serde_json::{Map, Value, json};

use super::gathering::name_taken;
use super::{Planner, Step};

const CERTIFICATES: &str = "additional-registry-certificate";

pub fn name(control_plane: &OpenshiftAssistedControlPlane) -> String {
    bounded_name(control_plane.name(), "-mirror-manifests", NAME_LIMIT)
}

impl Planner<'_> {
    /// Returns the name of their ConfigMap, if there are any.
    pub fn keep_mirror_manifests(&mut self) -> Result<Option<String>, Wait> {
        let Some(data) = self.inputs.mirrors.as_ref().map(manifests).filter(|data| !data.is_empty()) else {
            return Ok(None);
        };
        let name = name(self.control_plane());
        let write = match self.seen.config_maps.get(&name) {
            Some(stored) if !secrets::is_ours(&**stored, GROUP, KIND) => {
                return Err(name_taken(&format!("ConfigMap {name}")));
            }
            Some(stored) => Write::edit(stored, |map| map.data = Some(data)),
            None => {
                let metadata = secrets::managed(&name, self.cluster.name(), &**self.control_plane());
                Some(Write::Create(ConfigMap { metadata, data: Some(data), ..Default::default() }))
            }
        };
        self.steps.extend(write.map(Step::ConfigMap));
        Ok(Some(name))
    }
}

fn manifests(mirrors: &Mirrors) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    let openshift = |kind, name, spec| json!({"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    for (file, kind, field, by_tag) in [
        ("image-digest-mirror-set.json", "ImageDigestMirrorSet", "imageDigestMirrors", false),
        ("image-tag-mirror-set.json", "ImageTagMirrorSet", "imageTagMirrors", true),
    ] {
        let rules = mirror_rules(mirrors, by_tag);
        files
            .extend((!rules.is_empty()).then(|| (file, openshift(kind, "additional-registry", json!({field: rules})))));
    }
    let locations = || {
        mirrors.registries.iter().flat_map(|registry| {
            let origin = (!registry.location.is_empty() && (registry.insecure || registry.mirrors.is_empty()))
                .then_some((&registry.location, registry.insecure));
            registry.mirrors.iter().map(|mirror| (&mirror.location, mirror.insecure)).chain(origin)
        })
    };
    let mut image = Map::new();
    let insecure: BTreeSet<_> = locations().filter(|(_, insecure)| *insecure).map(|(location, _)| location).collect();
    if !insecure.is_empty() {
        image.insert("registrySources".to_owned(), json!({"insecureRegistries": insecure}));
    }
    if let Some(pem) = &mirrors.certificates {
        // Each key names a registry, with two dots for the colon before its port.
        let hosts = locations().filter_map(|(location, _)| location.split('/').next());
        let data: BTreeMap<_, _> =
            hosts.filter(|host| !host.starts_with('[')).map(|host| (host.replace(':', ".."), pem)).collect();
        let metadata = json!({"name": CERTIFICATES, "namespace": "openshift-config"});
        files.insert(
            "additional-registry-certificate.json",
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
        );
        image.insert("additionalTrustedCA".to_owned(), json!({"name": CERTIFICATES}));
    }
    files.extend((!image.is_empty()).then(|| ("image-config.json", openshift("Image", "cluster", image.into()))));
    files.into_iter().map(|(file, manifest)| (file.to_owned(), manifest.to_string())).collect()
}

fn mirror_rules(mirrors: &Mirrors, by_tag: bool) -> Vec<Value> {
    let rules = mirrors.registries.iter().filter_map(|registry| {
        let serving = registry.mirrors.iter().filter(|mirror| (mirror.pull_from_mirror == Pulls::TagOnly) == by_tag);
        let locations: Vec<_> = serving.map(|mirror| &mirror.location).collect();
        let policy = if registry.blocked { "NeverContactSource" } else { "AllowContactingSource" };
        (!locations.is_empty())
            .then(|| json!({"source": registry.scope(), "mirrors": locations, "mirrorSourcePolicy": policy}))
    });
    rules.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_mirror_reaches_its_manifest() {
        let conf = "[[registry]]\nlocation = 'quay.io/a'\n\
                    [[registry.mirror]]\nlocation = 'm.example:5000/a'\n\
                    [[registry.mirror]]\nlocation = 't.example/a'\npull-from-mirror = 'tag-only'\ninsecure = true";
        let mirrors = Mirrors { certificates: Some("PEM".to_owned()), ..Mirrors::parse(conf, None).unwrap() };
        let files = manifests(&mirrors);
        let file = |name: &str| serde_json::from_str::<Value>(&files[name]).unwrap();
        assert_eq!(
            file("image-digest-mirror-set.json")["spec"]["imageDigestMirrors"][0]["mirrors"],
            json!(["m.example:5000/a"])
        );
        assert_eq!(file("image-tag-mirror-set.json")["spec"]["imageTagMirrors"][0]["mirrors"], json!(["t.example/a"]));
        assert_eq!(
            file("additional-registry-certificate.json")["data"],
            json!({"m.example..5000": "PEM", "t.example": "PEM"})
        );
        assert_eq!(
            file("image-config.json")["spec"],
            json!({"additionalTrustedCA": {"name": CERTIFICATES}, "registrySources": {"insecureRegistries": ["t.example/a"]}})
        );
        assert!(manifests(&Mirrors::default()).is_empty());
    }
}
