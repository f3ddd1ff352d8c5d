//! Reads the mirror sets of the management cluster, where that is OpenShift.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use openshift_agent_api::check::text;
use openshift_agent_api::foreign::openshift::{
    ImageConfig, ImageContentSourcePolicy, ImageDigestMirrorSet, ImageTagMirrorSet,
};
use openshift_agent_release::mirrors::{Mirrors, Pulls, certificate_key};
use openshift_agent_runtime::cache::Cache;
use openshift_agent_runtime::cache::lazy::LazyCache;
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::{Result, Trigger};

const EVERY: &str = "every";
/// Where OpenShift keeps the CAs that it was installed with.
const INSTALL_TRUST: &str = "user-ca-bundle";

pub struct HubMirrors {
    by_digest: Arc<Cache<ImageDigestMirrorSet>>,
    by_tag: Arc<Cache<ImageTagMirrorSet>>,
    policies: Arc<Cache<ImageContentSourcePolicy>>,
    configs: Arc<Cache<ImageConfig>>,
}

fn every<K>(_: &K) -> Vec<String> {
    vec![EVERY.to_owned()]
}

impl HubMirrors {
    pub fn watch(hub: &Hub) -> Self {
        Self {
            by_digest: hub.optional_cache("imagedigestmirrorsets.config.openshift.io", WatchScope::Cluster, every),
            by_tag: hub.optional_cache("imagetagmirrorsets.config.openshift.io", WatchScope::Cluster, every),
            policies: hub.optional_cache(
                "imagecontentsourcepolicies.operator.openshift.io",
                WatchScope::Cluster,
                every,
            ),
            configs: hub.optional_cache("images.config.openshift.io", WatchScope::Cluster, every),
        }
    }

    pub async fn read(&self, config_maps: &LazyCache<ConfigMap>, trigger: &Trigger) -> Result<Mirrors> {
        let mut mirrors = Mirrors::default();
        for set in self.by_digest.group("", EVERY, trigger)? {
            mirrors.add_rules(&set.spec.image_digest_mirrors, Pulls::DigestOnly);
        }
        for policy in self.policies.group("", EVERY, trigger)? {
            mirrors.add_rules(&policy.spec.repository_digest_mirrors, Pulls::DigestOnly);
        }
        for set in self.by_tag.group("", EVERY, trigger)? {
            mirrors.add_rules(&set.spec.image_tag_mirrors, Pulls::TagOnly);
        }
        if mirrors.registries.is_empty() {
            return Ok(mirrors);
        }
        let locations = mirrors.registries.iter().flat_map(|registry| &registry.mirrors).map(|mirror| &mirror.location);
        let keys: Vec<_> =
            locations.filter_map(|location| certificate_key(location)).chain(["ca-bundle.crt".to_owned()]).collect();
        let config = self.configs.get("", "cluster", trigger)?;
        let named = config
            .as_ref()
            .and_then(|config| openshift_agent_api::common::referenced(&config.spec.additional_trusted_ca));
        for name in named.into_iter().chain([INSTALL_TRUST]) {
            let Some(map) = config_maps.get("openshift-config", name, trigger).await? else { continue };
            let bundles = map.data.iter().flatten().filter(|(key, _)| keys.contains(key));
            // A damaged one shows as a mirror that is not trusted, and must not stop clusters that have no use for it.
            bundles.filter_map(|(_, pem)| text::certificates(pem).ok()).for_each(|pem| mirrors.trust(&pem));
        }
        Ok(mirrors)
    }
}
