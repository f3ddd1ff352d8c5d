//! Reads what a host needs in order to reach anything at its site: its static addresses, and the registry mirrors.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::{Selector, SelectorExt};
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane;
use openshift_agent_api::foreign::assisted::NmStateConfig;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::names::mirrors_name;
use openshift_agent_api::record::InstallRecord;
use openshift_agent_runtime::cache::Cache;
use openshift_agent_runtime::hub::{Hub, Reach};
use openshift_agent_runtime::{Result, Waker};

const NM_STATE_CRD: &str = "nmstateconfigs.agent-install.openshift.io";
const EVERY: &str = "every";
/// A change in another namespace wakes nobody.
const RECHECK: Duration = Duration::from_secs(15);

#[derive(Clone, Default)]
pub struct Site {
    /// What the control plane has published for its hosts. `Some(None)` while it is yet to do so.
    pub mirrors: Option<Option<Arc<ConfigMap>>>,
    /// The name and generation of each NMStateConfig that is selected in the config's own namespace.
    pub addresses: Vec<(String, Option<i64>)>,
    /// How many more the installer would take from other namespaces.
    pub foreign_addresses: usize,
}

/// Neither watch starts until a cluster needs it.
#[derive(Default)]
pub struct Sites {
    addresses: OnceLock<Arc<Cache<NmStateConfig>>>,
}

impl Sites {
    pub async fn read(
        &self,
        hub: &Hub,
        config: &OpenshiftAssistedConfig,
        (control_plane, record): (&OpenshiftAssistedControlPlane, &InstallRecord),
        waker: &Waker,
    ) -> Result<Site> {
        let (mut site, namespace) = (Site::default(), config.namespace());
        if record.mirrors.as_ref().is_some_and(|mirrors| mirrors.any) {
            site.mirrors = Some(hub.references().get(namespace, &mirrors_name(control_plane.name()), waker).await?);
        }
        // An invalid selector is reported with the spec, and an empty one selects nothing.
        let selector = config.spec.nm_state_config_label_selector.clone().and_then(|it| Selector::try_from(it).ok());
        let Some(selector) = selector.filter(|selector| !selector.selects_all()) else { return Ok(site) };
        let all =
            self.addresses.get_or_init(|| hub.optional_cache(NM_STATE_CRD, Reach::Cluster, |_| vec![EVERY.to_owned()]));
        let is_selected = |it: &Arc<NmStateConfig>| selector.matches(&it.metadata.labels.clone().unwrap_or_default());
        let own = all.group(namespace, EVERY, waker)?.into_iter().filter(is_selected);
        site.addresses = own.map(|it| (it.name().to_owned(), it.metadata.generation)).collect();
        // Over REST it is we who pick them, in this namespace alone.
        if control_plane.spec.installer.is_some() {
            return Ok(site);
        }
        site.foreign_addresses =
            all.all().into_iter().filter(|it| it.namespace() != namespace).filter(is_selected).count();
        if site.foreign_addresses > 0 {
            waker.wake_after(RECHECK);
        }
        Ok(site)
    }
}
