//! A small administrator's client for the lab's API server.

use std::{fmt, time::Duration};

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    json::Json,
    kinds::{self, Metal3Version},
    tls,
};

/// A refusal by the API server. The code is 0 when there was no answer.
#[derive(Debug)]
pub struct ApiError {
    pub code: u16,
    pub message: String,
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (status {})", self.message, self.code)
    }
}

impl std::error::Error for ApiError {}

impl From<reqwest::Error> for ApiError {
    fn from(error: reqwest::Error) -> Self {
        Self { code: 0, message: format!("{:#}", anyhow::Error::from(error)) }
    }
}

pub type ApiResult<T = Value> = Result<T, ApiError>;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub metal3: Metal3Version,
    pub(crate) http: reqwest::Client,
    ca: String,
    token: String,
}

impl Api {
    pub fn new(url: &str, ca: &str, token: &str, metal3: Metal3Version) -> anyhow::Result<Self> {
        Ok(Self { url: url.into(), metal3, http: tls::client(ca)?, ca: ca.into(), token: token.into() })
    }

    /// Pooled connections die with the runtime that opened them, so each runtime needs a client of its own.
    pub fn with_own_connections(&self) -> anyhow::Result<Self> {
        self.through(&self.url)
    }

    /// The same credentials, through a proxy at `url`.
    pub fn through(&self, url: &str) -> anyhow::Result<Self> {
        Self::new(url, &self.ca, &self.token, self.metal3)
    }

    pub fn kubeconfig(&self) -> String {
        tls::kubeconfig("lab", &self.url, &self.ca, &self.token)
    }

    pub(crate) fn kubeconfig_with_suffix(&self, suffix: &str) -> String {
        tls::kubeconfig("lab", &self.url, &self.ca, &format!("{}{suffix}", self.token))
    }

    /// An empty namespace means all of them, and an empty name the collection.
    pub fn path(&self, kind: &str, namespace: &str, name: &str) -> String {
        path(kinds::api_version(kind, self.metal3), kind, namespace, name)
    }

    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    async fn send(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> ApiResult {
        let mut request = self.request(method, path).timeout(Duration::from_secs(60));
        if let Some((content_type, body)) = body {
            request = request.header("content-type", content_type).body(body.to_string());
        }
        let response = request.send().await?;
        let status = response.status();
        let body: Value = serde_json::from_slice(&response.bytes().await?).unwrap_or_default();
        if status.is_success() {
            Ok(body)
        } else {
            Err(ApiError { code: status.as_u16(), message: body.text("message").into() })
        }
    }

    /// With etcd 3.5 or later, the API server refuses the first lists of a new kind while its cache fills.
    pub async fn read(&self, path: &str) -> ApiResult {
        let answer = || async {
            let reply = self.send(Method::GET, path, None).await;
            let is_early = reply.as_ref().is_err_and(|it| it.code == 429 && it.message.contains("(re)initializing"));
            Ok((!is_early).then_some(reply))
        };
        let reply = crate::process::poll(&format!("the API server's cache of {path}"), answer).await;
        reply.map_err(|error| ApiError { code: 429, message: error.to_string() })?
    }

    pub async fn post(&self, path: &str, body: &Value) -> ApiResult {
        self.send(Method::POST, path, Some(("application/json", body))).await
    }

    pub async fn put(&self, path: &str, object: &Value) -> ApiResult {
        self.send(Method::PUT, path, Some(("application/json", object))).await
    }

    pub async fn patch(&self, path: &str, patch: &Value) -> ApiResult {
        self.send(Method::PATCH, path, Some(("application/merge-patch+json", patch))).await
    }

    pub async fn get(&self, kind: &str, namespace: &str, name: &str) -> ApiResult<Option<Value>> {
        unless_missing(self.read(&self.path(kind, namespace, name)).await)
    }

    pub async fn list(&self, kind: &str, namespace: &str) -> ApiResult<Vec<Value>> {
        Ok(self.list_with_version(kind, namespace).await?.0)
    }

    pub(crate) async fn list_with_version(&self, kind: &str, namespace: &str) -> ApiResult<(Vec<Value>, String)> {
        let mut list = self.read(&self.path(kind, namespace, "")).await?;
        let mut items = list["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
        // Lists of built-in kinds leave these out.
        for item in &mut items {
            item["kind"] = json!(kind);
            item["apiVersion"] = list["apiVersion"].clone();
        }
        Ok((items, list.text("metadata.resourceVersion").into()))
    }

    pub async fn create(&self, object: &Value) -> ApiResult {
        self.post(&path(object.text("apiVersion"), object.kind(), object.namespace(), ""), object).await
    }

    /// Server-side apply, which like kubectl refuses unknown fields.
    pub async fn apply(&self, object: &Value) -> ApiResult {
        let path = format!("{}?fieldManager=lab-user&force=true&fieldValidation=Strict", path_of(object));
        self.send(Method::PATCH, &path, Some(("application/apply-patch+yaml", object))).await
    }

    /// Deletes this very object, never a successor of the same name.
    pub async fn delete(&self, object: &Value) -> ApiResult {
        self.delete_in(object, "Background").await
    }

    pub async fn delete_in(&self, object: &Value, propagation: &str) -> ApiResult {
        let options = json!({"preconditions": {"uid": object.uid()}, "propagationPolicy": propagation});
        self.send(Method::DELETE, &path_of(object), Some(("application/json", &options))).await
    }
}

pub fn unless_missing<T>(result: ApiResult<T>) -> ApiResult<Option<T>> {
    match result {
        Err(error) if error.code == 404 => Ok(None),
        other => other.map(Some),
    }
}

pub fn path_of(object: &Value) -> String {
    path(object.text("apiVersion"), object.kind(), object.namespace(), object.name())
}

fn path(api_version: &str, kind: &str, namespace: &str, name: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let scoped = kinds::is_namespaced(kind) && !namespace.is_empty();
    let scope = if scoped { format!("/namespaces/{namespace}") } else { String::new() };
    format!("/{root}/{api_version}{scope}/{}/{name}", kinds::plural(kind)).trim_end_matches('/').into()
}
