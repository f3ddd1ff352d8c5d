//! Applies `dist/install.yaml`, the file that `LAB_INSTALL_YAML` names, or another provider's components.
//!
//! No Pod runs: the providers run as child processes under its ServiceAccounts.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{crds, repository};
use crate::{
    api::Api,
    json::{Json, parse_yaml},
    providers::{Provider, conversion::without_conversion},
};

pub struct Account {
    pub provider: Provider,
    pub namespace: String,
    pub token: String,
}

pub async fn providers(api: &Api, components: &[PathBuf]) -> Result<Vec<Account>> {
    let own = [std::env::var_os("LAB_INSTALL_YAML").map_or_else(|| repository().join("dist/install.yaml"), Into::into)];
    let mut documents = Vec::new();
    for path in if components.is_empty() { &own } else { components } {
        documents.extend(parse_yaml(
            &std::fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?,
        )?);
    }
    let needs_a_pod = |it: &Value| {
        it.text("apiVersion").starts_with("cert-manager.io/") || it.kind().ends_with("WebhookConfiguration")
    };
    let (mut definitions, mut objects): (Vec<_>, Vec<_>) = documents
        .into_iter()
        .filter(|object| !needs_a_pod(object))
        .partition(|object| object.kind() == "CustomResourceDefinition");
    definitions.iter_mut().for_each(without_conversion);
    crds::install(api, definitions).await?;
    objects.sort_by_key(|object| object.kind() != "Namespace");
    for object in &objects {
        api.apply(object).await.with_context(|| format!("applying {} {}", object.kind(), object.name()))?;
    }

    let mut accounts = Vec::new();
    for provider in Provider::BOTH {
        let deployment = objects
            .iter()
            .find(|object| object.kind() == "Deployment" && object.name().contains(provider.short_name()));
        let deployment = deployment.with_context(|| format!("no Deployment runs {}", provider.binary()))?;
        let name = deployment.text("spec.template.spec.serviceAccountName");
        let path = api.path("ServiceAccount", deployment.namespace(), name) + "/token";
        let issued = api.post(&path, &json!({"spec": {"expirationSeconds": 365 * 24 * 3600}})).await?;
        let (namespace, token) = (deployment.namespace().into(), issued.text("status.token").into());
        accounts.push(Account { provider, namespace, token });
    }
    Ok(accounts)
}
