//! Copies release signatures to the cluster, so that it can verify a release without reaching their store.

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use openshift_agent_api::common::referenced;
use openshift_agent_runtime::write::Write;

use super::{Planner, Step};
use crate::change::Change;
use crate::facts::{SIGNATURES, WorkloadSnapshot};
use crate::observe::Observed;

const LABEL: &str = "release.openshift.io/verification-signatures";

pub fn source_name(seen: &Observed) -> Option<&str> {
    referenced(&seen.control_plane.spec.upgrade.as_ref()?.signature_config_map_ref)
}

impl Planner<'_> {
    pub fn send_signatures(&mut self, facts: &WorkloadSnapshot) -> Result<(), String> {
        let Some(name) = source_name(self.seen) else { return Ok(()) };
        let fault = |what: &str| format!("spec.upgrade.signatureConfigMapRef: ConfigMap {name} {what}");
        let source = self.seen.config_maps.get(name).ok_or_else(|| fault("does not exist"))?;
        let mut signatures = source.binary_data.clone().unwrap_or_default();
        signatures.retain(|key, _| key.starts_with("sha256-"));
        if signatures.is_empty() {
            return Err(fault("has no key under binaryData that starts with sha256-"));
        }
        let fit = |map: &mut ConfigMap| {
            map.metadata.labels.get_or_insert_default().entry(LABEL.to_owned()).or_default();
            map.binary_data = Some(signatures);
        };
        let write = match &facts.signatures {
            Some(stored) => Write::edit(stored, fit),
            None => {
                let (namespace, name) = (Some(SIGNATURES.0.to_owned()), Some(SIGNATURES.1.to_owned()));
                let mut map =
                    ConfigMap { metadata: ObjectMeta { namespace, name, ..Default::default() }, ..Default::default() };
                fit(&mut map);
                Some(Write::Create(map))
            }
        };
        self.steps.extend(write.map(Change::ConfigMap).map(Step::Cluster));
        Ok(())
    }
}
