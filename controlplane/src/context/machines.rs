//! Whether a control-plane Machine is up to date.

use openshift_agent_api::check::host::{self};
use openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as ControlPlane;
use openshift_agent_api::control_plane_machines::config_contents;
use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use serde_json::Value;

use crate::observed::Observed;
use crate::observed::machines::{InfrastructureTemplate, MachineObjects};

impl InfrastructureTemplate {
    pub fn body(&self) -> Value {
        self.object.data.pointer("/spec/template").cloned().unwrap_or_default()
    }

    pub fn revision(&self) -> String {
        Fingerprints::default().with("template", &self.body()).combined()
    }

    pub fn group_kind(&self) -> String {
        format!("{}Template.{}", self.machines.kind, self.machines.group)
    }
}

impl MachineObjects {
    /// An infrastructure machine that does not say where it came from counts as current.
    pub fn has_other_template(&self, control_plane: &ControlPlane) -> bool {
        let (Some((_, own)), Some(wanted)) =
            (&self.infrastructure, control_plane.spec.machine_template_of(self.role).infrastructure())
        else {
            return false;
        };
        let origin = own.annotation(keys::CLONED_FROM_NAME).zip(own.annotation(keys::CLONED_FROM_GROUP_KIND));
        origin.is_some_and(|origin| origin != (&wanted.name, &format!("{}.{}", wanted.kind, wanted.api_group)))
    }

    /// Metal3's templates can be edited in place.
    pub fn has_older_template(&self, template: &InfrastructureTemplate) -> bool {
        let copied = self.infrastructure.as_ref().and_then(|(_, own)| own.annotation(keys::TEMPLATE_REVISION));
        copied.is_some_and(|copied| copied != template.revision())
    }

    /// True if the Machine is older than `rollout.after`, and that time has passed.
    pub fn has_expired(&self, seen: &Observed) -> bool {
        let after = seen.control_plane.spec.rollout.as_ref().and_then(|rollout| rollout.after.as_ref());
        let times = self.machine.metadata.creation_timestamp.as_ref().zip(after);
        times.is_some_and(|(created, after)| created.0.as_second() < after.0.as_second() && after.0 < seen.now)
    }

    /// Without a strategy, only `rollout.after` replaces a Machine.
    pub fn needs_rollout(&self, seen: &Observed) -> bool {
        let has_strategy = seen.control_plane.spec.rollout.as_ref().is_some_and(|rollout| rollout.strategy.is_some());
        self.has_expired(seen) || (has_strategy && !self.outdated_by(&seen.control_plane).is_empty())
    }

    /// Why the Machine is not up to date.
    pub fn why_outdated(&self, seen: &Observed) -> Option<String> {
        match self.outdated_by(&seen.control_plane).join(", ").as_str() {
            "" => self.has_expired(seen).then(|| "this Machine was made before spec.rollout.after".to_owned()),
            edits => Some(format!("{edits} changed since this Machine was made")),
        }
    }

    /// What only a new Machine would have. Settings that matter only during discovery outdate nothing.
    pub fn outdated_by(&self, control_plane: &ControlPlane) -> Vec<String> {
        let (spec, overrides) = config_contents(control_plane, self.role);
        let wanted = host::node_fingerprints(&spec, &overrides);
        let own = self.config.as_ref().map(|config| host::node_fingerprints(&config.spec, config.all_annotations()));
        let edited = own.iter().flat_map(|own| wanted.edited_since(own));
        edited.chain(self.has_other_template(control_plane).then_some("infrastructureRef")).map(str::to_owned).collect()
    }
}
