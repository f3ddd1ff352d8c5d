//! Reading and writing the site's objects, as its user would.

use anyhow::{Context, Result};
use std::sync::LazyLock;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Site;
use crate::{
    api::{ApiError, ApiResult},
    json::{Json, parse_yaml},
    kinds, tls,
};

pub const ERASE_UNTIL: &str = "openshift-agent.cluster.x-k8s.io/erase-until";
/// One value, so that applying a Cluster again is no edit.
pub static TOMORROW: LazyLock<String> =
    LazyLock::new(|| (Timestamp::now() + SignedDuration::from_hours(24)).to_string());

impl Site {
    /// Server-side applies each document, in this site's namespace whatever it says.
    pub async fn apply_yaml(&self, yaml: &str) -> ApiResult<()> {
        let documents = parse_yaml(yaml).map_err(|error| ApiError { code: 0, message: error.to_string() })?;
        for document in documents {
            self.apply(document).await?;
        }
        Ok(())
    }

    /// `apiVersion` may be left out. A Cluster is given consent to erase its hosts, unless it has that annotation.
    pub async fn apply(&self, mut object: Value) -> ApiResult {
        if !object.has("apiVersion") {
            object["apiVersion"] = json!(kinds::api_version(object.kind(), self.api.metal3));
        }
        if kinds::is_namespaced(object.kind()) {
            object["metadata"]["namespace"] = json!(self.namespace);
        }
        if super::is_over_rest() && object.kind() == kinds::CONTROL_PLANE && !object.has("spec.installer") {
            object["spec"]["installer"] = json!({"url": self.installer_url()});
        }
        if object.kind() == "Cluster" && object.annotation(ERASE_UNTIL).is_none() {
            object["metadata"]["annotations"][ERASE_UNTIL] = json!(*TOMORROW);
        }
        let (kind, name) = (object.kind(), object.name());
        let is_untracked = self.simulated.state.lock().field_managers.are_given_up(&object);
        if is_untracked && self.find(kind, name).await?.is_some() {
            let message = format!(
                "{kind} {name} has lost the managedFields that a second apply needs: \
                 call keep_field_managers before any apply_cluster"
            );
            return Err(ApiError { code: 0, message });
        }
        let stored = self.api.apply(&object).await?;
        if ["Secret", "ConfigMap"].contains(&stored.kind()) {
            self.applied.lock().insert(stored.name().into());
        }
        let pull_secret: Value =
            stored.secret(".dockerconfigjson").and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        pull_secret.entries("auths").for_each(|(_, entry)| self.keep_secret(entry.text("auth")));
        Ok(stored)
    }

    fn rest_object(&self, kind: &str, name: &str) -> Option<Value> {
        self.rest_objects().into_iter().find(|it| (it.kind(), it.name()) == (kind, name))
    }

    pub async fn find(&self, kind: &str, name: &str) -> ApiResult<Option<Value>> {
        Ok(self.api.get(kind, &self.namespace, name).await?.or_else(|| self.rest_object(kind, name)))
    }

    pub async fn get(&self, kind: &str, name: &str) -> ApiResult {
        self.api
            .read(&self.api.path(kind, &self.namespace, name))
            .await
            .or_else(|error| self.rest_object(kind, name).ok_or(error))
    }

    pub async fn list(&self, kind: &str) -> ApiResult<Vec<Value>> {
        let stored = self.api.list(kind, &self.namespace).await?;
        Ok(stored.into_iter().chain(self.rest_objects().into_iter().filter(|it| it.kind() == kind)).collect())
    }

    /// A JSON merge patch. `name` may end in `/status` or `/scale`.
    pub async fn patch(&self, kind: &str, name: &str, patch: Value) -> ApiResult {
        let stored = self.api.patch(&self.api.path(kind, &self.namespace, name), &patch).await?;
        // Otherwise a wait that follows could be satisfied by the object as it was before.
        if stored.kind() == kind && !stored.deleting() {
            self.lab.world.record(stored.clone(), false);
        }
        Ok(stored)
    }

    pub async fn delete(&self, kind: &str, name: &str) -> ApiResult<()> {
        self.api.delete(&self.get(kind, name).await?).await.map(drop)
    }

    /// Reads a path of the workload cluster's API through the published `<cluster>-kubeconfig`.
    pub async fn workload_get(&self, cluster: &str, path: &str) -> Result<Value> {
        let secret = self.get("Secret", &format!("{cluster}-kubeconfig")).await?;
        let kubeconfig = parse_yaml(&secret.secret("value").context("the kubeconfig has no key `value`")?)?;
        let kubeconfig = kubeconfig.first().context("the kubeconfig is empty")?;
        let (server, user) = (&kubeconfig["clusters"][0]["cluster"], &kubeconfig["users"][0]["user"]);
        let ca = json!({"data": server}).secret("certificate-authority-data").context("the kubeconfig has no CA")?;
        let request = tls::client(&ca)?.get(format!("{}{path}", server.text("server"))).bearer_auth(user.text("token"));
        Ok(request.timeout(std::time::Duration::from_secs(10)).send().await?.error_for_status()?.json().await?)
    }

    pub async fn nodes(&self, cluster: &str) -> Result<Vec<Value>> {
        Ok(self.workload_get(cluster, "/api/v1/nodes").await?.items("items").to_vec())
    }
}
