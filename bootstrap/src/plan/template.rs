//! Edits to a worker's template. Core copies a template once, so without this a mended one would reach no Machine.

use openshift_agent_api::check::host;
use openshift_agent_api::config::OpenshiftAssistedConfig;
use openshift_agent_api::fingerprint::Fingerprints;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};

use super::Case;

/// Copies the template again if it has changed, while the change can still take effect.
pub fn follow(case: &Case, config: &mut OpenshiftAssistedConfig) {
    let can_change = case.is_gathering() || !case.is_handed_out();
    let Some(template) = case.joining.template.as_ref().filter(|_| can_change) else { return };
    let spec = template.spec.template.spec.clone().unwrap_or_default();
    let annotations = template.spec.template.metadata.clone().unwrap_or_default().annotations;
    let revision = host::fingerprints(&spec, &annotations);
    let copied = config.annotation(keys::TEMPLATE_REVISION).and_then(Fingerprints::from_annotation);
    if copied.as_ref() == Some(&revision) {
        return;
    }
    // A MachineDeployment may set these annotations too, so only an edit of the template's own is followed.
    let edited = copied.as_ref().map(|copied| revision.edited_since(copied)).unwrap_or_default();
    for key in keys::IGNITION_OVERRIDES.into_iter().filter(|key| edited.contains(key)) {
        annotate(&mut config.metadata, key, annotations.get(key).map(String::as_str));
    }
    config.spec = spec;
    annotate(&mut config.metadata, keys::TEMPLATE_REVISION, Some(&revision.to_annotation()));
}
