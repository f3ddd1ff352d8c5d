//! The certificate signing requests of a workload cluster.

use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use kube::api::{Api, ListParams, Patch, PatchParams};
use openshift_agent_api::meta::Meta;
use serde_json::json;

use crate::Result;
use crate::error::call;
use crate::workload::{DEADLINE, Workload};

impl Workload {
    pub async fn signing_requests(&self) -> Result<Vec<CertificateSigningRequest>> {
        let api = Api::all(self.client.clone());
        Ok(call("list the cluster's CSRs", DEADLINE, api.list(&ListParams::default())).await?.items)
    }

    /// Fails if the request has changed since it was read, so that no other of its name is approved.
    pub async fn approve(&self, request: &CertificateSigningRequest, reason: &str, message: &str) -> Result<()> {
        let approved = json!({"type": "Approved", "status": "True", "reason": reason, "message": message});
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": request.metadata.resource_version},
            "status": {"conditions": [approved]},
        }));
        let (api, name) = (Api::<CertificateSigningRequest>::all(self.client.clone()), request.name());
        let action = format!("approve CSR {name} in the cluster");
        call(&action, DEADLINE, api.patch_approval(name, &PatchParams::default(), &patch)).await?;
        tracing::info!("approved CSR {name} in the cluster");
        Ok(())
    }
}
