//! Copies release signatures to the cluster, so that it can verify a release without reaching their store.

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use openshift_agent_runtime::write::Write;

use crate::context::{Context, upgrade_path};
use crate::observed::workload::{SIGNATURES, WorkloadSnapshot};
use crate::plan::effects::Effects;
use crate::plan::step::{Step, WorkloadChange};

const LABEL: &str = "release.openshift.io/verification-signatures";

pub fn send(cx: Context, snapshot: &WorkloadSnapshot, out: &mut Effects) -> Result<(), String> {
    let Some(name) = upgrade_path::signatures_name(cx.seen) else { return Ok(()) };
    let fault = |what: &str| format!("spec.upgrade.signatureConfigMapRef: ConfigMap {name} {what}");
    let source = cx.seen.config_maps.get(name).ok_or_else(|| fault("does not exist"))?;
    let mut signatures = source.binary_data.clone().unwrap_or_default();
    signatures.retain(|key, _| key.starts_with("sha256-"));
    if signatures.is_empty() {
        return Err(fault("has no key under binaryData that starts with sha256-"));
    }
    let update = |map: &mut ConfigMap| {
        map.metadata.labels.get_or_insert_default().entry(LABEL.to_owned()).or_default();
        map.binary_data = Some(signatures);
    };
    let write = match &snapshot.signatures {
        Some(stored) => Write::edit(stored, update),
        None => {
            let (namespace, name) = (Some(SIGNATURES.0.to_owned()), Some(SIGNATURES.1.to_owned()));
            let mut map =
                ConfigMap { metadata: ObjectMeta { namespace, name, ..Default::default() }, ..Default::default() };
            update(&mut map);
            Some(Write::Create(map))
        }
    };
    out.steps.extend(write.map(WorkloadChange::ConfigMap).map(Step::Workload));
    Ok(())
}
