//! Reads what a host needs in order to reach anything at its site: its static addresses, and the registry mirrors.

use std::sync::{Arc, OnceLock};

use kube::core::{Selector, SelectorExt};
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::mirrors_name;
use openshift_agent_api::stored::record::InstallRecord;
use openshift_agent_runtime::cache::Cache;
use openshift_agent_runtime::hub::{Hub, WatchScope};
use openshift_agent_runtime::{Result, Trigger};

use crate::observed::SiteSettings;

const NM_STATE_CRD: &str = "nmstateconfigs.agent-install.openshift.io";
const EVERY: &str = "every";

/// The watch does not start until a cluster needs it.
#[derive(Default)]
pub struct Sites {
    addresses: OnceLock<Arc<Cache<NmStateConfig>>>,
}

impl Sites {
    pub fn addresses(&self, hub: &Hub) -> &Cache<NmStateConfig> {
        self.addresses
            .get_or_init(|| hub.optional_cache(NM_STATE_CRD, WatchScope::Namespace, |_| vec![EVERY.to_owned()]))
    }

    pub async fn read(
        &self,
        hub: &Hub,
        config: &OpenshiftAssistedConfig,
        (control_plane, record): (&OpenshiftAssistedControlPlane, &InstallRecord),
        trigger: &Trigger,
    ) -> Result<SiteSettings> {
        let (mut site, namespace) = (SiteSettings::default(), config.namespace());
        if record.mirrors.as_ref().is_some_and(|mirrors| mirrors.any) {
            site.mirrors = Some(hub.lazy_cache().get(namespace, &mirrors_name(control_plane.name()), trigger).await?);
        }
        // An invalid selector is reported with the spec, and an empty one selects nothing.
        let selector = config.spec.nm_state_config_label_selector.clone().and_then(|it| Selector::try_from(it).ok());
        let Some(selector) = selector.filter(|selector| !selector.selects_all()) else { return Ok(site) };
        let all = self.addresses(hub).group(namespace, EVERY, trigger.for_shared())?;
        (site.address_copies, site.addresses) = all.into_iter().partition(|it| it.label(keys::ADDRESS_SET).is_some());
        site.addresses.retain(|it| selector.matches(&it.metadata.labels.clone().unwrap_or_default()));
        Ok(site)
    }
}
