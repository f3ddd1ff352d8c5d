//! The baremetal-operator's Deployment. Metal3 never ejects a live ISO, so one setting there decides whether an
//! installed host starts its system or boots into discovery again.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Container;

pub const BOOT_VARIABLE: &str = "LIVE_ISO_FORCE_PERSISTENT_BOOT_DEVICE";
/// The value that makes a live ISO a one-time boot.
pub const BOOTS_ONCE: &str = "Never";
/// The bootstrap manager's variable for the administrator's word.
pub const OWN_VARIABLE: &str = "LIVE_ISO_BOOTS_ONCE";

#[derive(Debug, PartialEq)]
pub enum ValueSource<'a> {
    Value(&'a str),
    ConfigMap { name: &'a str, key: &'a str },
}

/// `None` for any other Deployment.
pub fn container(deployment: &Deployment) -> Option<&Container> {
    let mut containers = deployment.spec.as_ref()?.template.spec.as_ref()?.containers.iter();
    containers.find(|container| container.command.iter().flatten().any(|word| word.ends_with("/baremetal-operator")))
}

/// The first of these that has a value sets [`BOOT_VARIABLE`]. For the kubelet, `env` wins over `envFrom`, and a
/// later entry over an earlier one.
pub fn boot_setting(container: &Container) -> Vec<ValueSource<'_>> {
    if let Some(own) = container.env.iter().flatten().rfind(|variable| variable.name == BOOT_VARIABLE) {
        let in_config_map = own.value_from.as_ref().and_then(|source| source.config_map_key_ref.as_ref());
        let in_config_map = in_config_map.map(|source| ValueSource::ConfigMap { name: &source.name, key: &source.key });
        return in_config_map.or(own.value.as_deref().map(ValueSource::Value)).into_iter().collect();
    }
    let sources = container.env_from.iter().flatten().rev().filter_map(|source| {
        let key = BOOT_VARIABLE.strip_prefix(source.prefix.as_deref().unwrap_or_default())?;
        Some(ValueSource::ConfigMap { name: &source.config_map_ref.as_ref()?.name, key })
    });
    sources.collect()
}
