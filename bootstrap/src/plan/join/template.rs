//! Edits to a worker's template. Cluster API copies a template once, so without this a fixed one would reach no Machine.

use openshift_agent_api::check::host;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::stored::record::Phase;
use openshift_agent_installer::host::Host;

use crate::plan::context::JoinContext;

/// Copies the template again if it has changed, while the change can still take effect.
pub fn follow(join: &JoinContext, config: &mut OpenshiftAssistedConfig) {
    // A host that joins an installed cluster takes its settings only when it starts to install.
    let is_waiting_to_join = join.joining.record.phase == Phase::Installed
        && join.discovery.is_some()
        && !join.hosts().iter().any(Host::has_started);
    let can_change = join.is_discovering() || !join.is_handed_out() || is_waiting_to_join;
    let Some(template) = join.joining.template.as_ref().filter(|_| can_change) else { return };
    let spec = template.spec.template.spec.clone().unwrap_or_default();
    let mut annotations = template.spec.template.metadata.clone().unwrap_or_default().annotations;
    // This is where `kubectl annotate` puts it.
    if let Some(disk) = template.annotation(keys::INSTALL_DISK) {
        annotations.entry(keys::INSTALL_DISK.to_owned()).or_insert_with(|| disk.to_owned());
    }
    let revision = host::fingerprints(&spec, &annotations);
    let copied = config.annotation(keys::TEMPLATE_REVISION).and_then(Fingerprints::from_annotation);
    if copied.as_ref() == Some(&revision) {
        return;
    }
    // A MachineDeployment may set these annotations too, so only an edit of the template's own is followed. The first
    // time there is no telling what was edited, but the Machine has all that its MachineDeployment sets.
    let follows = |key: &&str| match &copied {
        Some(copied) => revision.edited_since(copied).contains(key),
        None => join.machine.annotation(key).is_none(),
    };
    for key in keys::CONFIG_SETTINGS.into_iter().filter(follows) {
        annotate(&mut config.metadata, key, annotations.get(key).map(String::as_str));
    }
    config.spec = spec;
    annotate(&mut config.metadata, keys::TEMPLATE_REVISION, Some(&revision.to_annotation()));
}
