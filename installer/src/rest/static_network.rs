//! Static addresses. The installer cannot read the management cluster, so they are read for it.

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::core::Selector;
use openshift_agent_api::check::addresses::CONFIG_MAP_KEY as KEY;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_runtime::error::call;
use openshift_agent_runtime::hub::Hub;
use openshift_agent_runtime::{Error, Kind, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::http::DEADLINE;

const CRD: &str = "nmstateconfigs.agent-install.openshift.io";
/// Of all that one selector finds. A host's addresses take a kilobyte or two.
const LIMIT: usize = 8 << 20;
/// Each object may be a megabyte.
const PAGE_SIZE: u32 = 20;

/// The spec of an NMStateConfig.
#[derive(Deserialize)]
struct Spec {
    interfaces: Vec<Interface>,
    config: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
struct Interface {
    #[serde(rename(deserialize = "name"))]
    logical_nic_name: String,
    #[serde(rename(deserialize = "macAddress"))]
    mac_address: String,
}

#[derive(Serialize)]
pub struct HostNetwork {
    /// JSON, which is YAML too.
    network_yaml: String,
    mac_interface_map: Vec<Interface>,
}

fn wrong(cause: String) -> Error {
    Error::new(format!("spec.nmStateConfigLabelSelector: {cause}"))
}

pub async fn read(hub: &Hub, namespace: &str, selector: &LabelSelector) -> Result<Vec<HostNetwork>> {
    let selector = Selector::try_from(selector.clone()).map_err(|error| wrong(error.to_string()))?;
    let params = ListParams::default().labels_from(&selector).limit(PAGE_SIZE);
    let (mut networks, mut size) = (Vec::new(), 0);
    let mut add = |spec: Spec| {
        let network_yaml = Value::from(spec.config).to_string();
        let interfaces = spec.interfaces.iter().map(|it| it.logical_nic_name.len() + it.mac_address.len());
        size += network_yaml.len() + interfaces.sum::<usize>();
        networks.push(HostNetwork { network_yaml, mac_interface_map: spec.interfaces });
        (size <= LIMIT).then_some(()).ok_or_else(|| wrong(format!("it selects more than {} MiB", LIMIT >> 20)))
    };
    if hub.crds.has(CRD) {
        let kind = GroupVersionKind::gvk("agent-install.openshift.io", "v1beta1", "NMStateConfig");
        let api = Api::<DynamicObject>::namespaced_with(hub.client.clone(), namespace, &ApiResource::from_gvk(&kind));
        let visit = |object: DynamicObject| {
            // A selector of the kind NotIn also finds the copies of a cluster that uses the Kubernetes API.
            if object.label(keys::ADDRESS_SET).is_some() {
                return Ok(());
            }
            let spec = Spec::deserialize(object.data.get("spec").unwrap_or(&Value::Null));
            add(spec.map_err(|error| wrong(format!("NMStateConfig {}: {error}", object.name())))?)
        };
        for_each(&api, "list NMStateConfigs", params.clone(), visit).await?;
    }
    let visit = |map: ConfigMap| {
        // The parser's own message quotes the input, which may hold the keys of a network.
        let unreadable =
            || wrong(format!("key {KEY} of ConfigMap {} is no YAML with interfaces and config", map.name()));
        let Some(yaml) = map.data.as_ref().and_then(|data| data.get(KEY)) else { return Ok(()) };
        add(serde_saphyr::from_str(yaml).map_err(|_| unreadable())?)
    };
    for_each(&Api::namespaced(hub.client.clone(), namespace), "list ConfigMaps", params, visit).await?;
    if networks.is_empty() {
        return Err(wrong(format!("it selects no NMStateConfig, and no ConfigMap with the key {KEY}")));
    }
    Ok(networks)
}

async fn for_each<K: Kind>(
    api: &Api<K>,
    action: &str,
    mut params: ListParams,
    mut visit: impl FnMut(K) -> Result<()>,
) -> Result<()> {
    loop {
        let page = call(action, DEADLINE, api.list(&params)).await?;
        page.items.into_iter().try_for_each(&mut visit)?;
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
}
