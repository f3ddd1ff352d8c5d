//! The conversion webhooks. No Pod runs, so the CRDs cannot reach them through their Services.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Instance;
use crate::{
    Provider,
    json::{Json, base64},
    kinds::{self, CONFIG, CONFIG_TEMPLATE, CONTROL_PLANE},
    process::free_address,
};

/// Leaves a CRD with only its stored version served, and no webhook to call.
pub(crate) fn without_conversion(definition: &mut Value) {
    definition["spec"]["conversion"] = json!({"strategy": "None"});
    for version in definition["spec"]["versions"].as_array_mut().into_iter().flatten() {
        version["served"] = version["storage"].clone();
    }
}

impl Instance {
    /// Writes the files that the webhook server reads, with a certificate from the given authority.
    pub fn write_certificate(&self, authority: &crate::tls::Authority) -> Result<String> {
        let directory = self.lab.scratch.path.join(format!("{}.certs", self.log));
        let (certificate, key) = authority.issue(&["127.0.0.1"])?;
        std::fs::create_dir_all(&directory)?;
        std::fs::write(directory.join("tls.crt"), certificate)?;
        std::fs::write(directory.join("tls.key"), key)?;
        Ok(directory.display().to_string())
    }

    /// Restarts the provider with its webhook server on.
    pub async fn serve_webhook(&self) -> Result<SocketAddr> {
        let (address, directory) = (free_address()?, self.write_certificate(&self.lab.ca)?);
        let flags = [format!("--webhook-port={}", address.port()), format!("--webhook-cert-dir={directory}")];
        self.restart_with(|launch| {
            flags.into_iter().fold(launch.flag("--webhook-host=127.0.0.1"), crate::Launch::flag)
        })
        .await?;
        Ok(address)
    }

    /// Serves every version of this provider's kinds to the whole lab, converted by this instance.
    pub async fn serve_older_versions(&self) -> Result<()> {
        let client = json!({"url": format!("https://{}/convert", self.serve_webhook().await?), "caBundle": base64(&self.lab.ca.pem)});
        let conversion =
            json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}});
        let kinds =
            if self.provider == Provider::Bootstrap { &[CONFIG, CONFIG_TEMPLATE][..] } else { &[CONTROL_PLANE] };
        let api = self.lab.api.with_own_connections()?;
        for kind in kinds {
            let name = format!("{}.{}", kinds::plural(kind), kinds::group(kinds::api_version(kind, api.metal3)));
            let definition = api.get("CustomResourceDefinition", "", &name).await?.context("the CRD is missing")?;
            let mut versions = definition.items("spec.versions").to_vec();
            versions.iter_mut().for_each(|version| version["served"] = json!(true));
            let patch = json!({"spec": {"versions": versions, "conversion": conversion}});
            api.patch(&api.path("CustomResourceDefinition", "", &name), &patch).await?;
        }
        Ok(())
    }
}
