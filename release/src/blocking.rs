//! Which of the registries that a file blocks an OpenShift cluster can keep blocked.

use openshift_agent_api::check::text;
use serde_json::Value;

use crate::mirrors::{Mirrors, Registry};

/// Two policies for one source stop the machine-config operator, and the installer adds a mirror set that leaves
/// open each source in its own configuration, which we cannot read.
const BLOCKED_WITH_MIRROR: &str = "is blocked and has a mirror, but the cluster would fall back to it: the installer may \
    add a mirror set that allows this source, and OpenShift accepts only one policy for each. Do not block it. If the \
    installer has no mirror for it, you can instead add a mirror set with NeverContactSource to the install manifests";
const BLOCKED_AROUND_MIRROR: &str = "is blocked, but OpenShift would then also reject the mirrored images or the mirrors \
    within it. Block only names that have no mirror within them";
const BLOCKED_BESIDE_IMAGE_CONFIG: &str =
    "is blocked, but your install manifests define the Image cluster without it. Add it to blockedRegistries there";

fn is_image_config(file: &str) -> bool {
    let objects = || serde_saphyr::from_multiple::<Value>(text::clean(file)).unwrap_or_default();
    let is_it = |object: &Value| {
        object.get("kind").is_some_and(|kind| kind == "Image")
            && object.pointer("/metadata/name").is_some_and(|name| name == "cluster")
    };
    file.contains("Image") && objects().iter().any(is_it)
}

impl Mirrors {
    /// The blocked entries that a cluster would contact all the same, each with the reason. `manifests` are the
    /// user's install manifests.
    pub fn blocked_in_vain<'a>(&self, manifests: impl IntoIterator<Item = &'a String>) -> Vec<(&str, &'static str)> {
        let (mut theirs, mut image_config) = (Self::default(), None);
        for file in manifests {
            if file.contains("NeverContactSource") {
                theirs.add_manifests(file).ok();
            }
            image_config = image_config.or(is_image_config(file).then_some(file));
        }
        let cause = |entry: &Registry| match entry.mirrors.is_empty() {
            false if theirs.blocks(entry.scope()) => None,
            false => Some(BLOCKED_WITH_MIRROR),
            true if self.has_use_for(entry) => Some(BLOCKED_AROUND_MIRROR),
            true => image_config
                .filter(|file| !file.contains(entry.scope()) && !file.contains("allowedRegistries"))
                .map(|_| BLOCKED_BESIDE_IMAGE_CONFIG),
        };
        let blocked = self.registries.iter().filter(|entry| entry.blocked);
        blocked.filter_map(|entry| Some((entry.scope(), cause(entry)?))).collect()
    }

    pub fn blocks(&self, source: &str) -> bool {
        self.registries.iter().any(|entry| entry.blocked && entry.scope() == source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_in_vain_unless_some_setting_of_the_cluster_keeps_it() {
        let conf = "registry = [{location = 'q.io/a', blocked = true, mirror = [{location = 'm/a'}]}, \
                    {location = 'q.io', blocked = true}, {location = 'bad.io', blocked = true}]";
        let mirrors = Mirrors::parse(conf, None).unwrap();
        let in_vain =
            |manifest: &str| Vec::from_iter(mirrors.blocked_in_vain([&manifest.to_owned()]).iter().map(|it| it.0));
        assert_eq!(in_vain(""), ["q.io/a", "q.io"]);
        let set = "kind: ImageDigestMirrorSet\nspec:\n  imageDigestMirrors:\n  \
                   - {source: q.io/a, mirrors: [m/a], mirrorSourcePolicy: NeverContactSource}";
        assert_eq!(in_vain(set), ["q.io"]);
        let image = "kind: Image\nmetadata: {name: cluster}\n";
        assert_eq!(in_vain(image), ["q.io/a", "q.io", "bad.io"]);
        assert_eq!(in_vain(&format!("{image}spec: {{registrySources: {{blockedRegistries: [bad.io]}}}}")).len(), 2);
    }
}
