//! Requests to one installer, under one login.

use openshift_agent_api::check::installer::API_PATH;
use openshift_agent_api::check::text::without_quotes;
use openshift_agent_runtime::{Error, Result};
use reqwest::{Client, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::access::Access;
use super::exchange::{Gate, Reply};
use super::token::{self, Tokens};
use crate::http;

/// A cluster comes with all of its hosts, at some 30 KiB each.
const REPLY_LIMIT: usize = 32 << 20;

pub struct Session {
    url: Url,
    client: Client,
    tokens: Option<Tokens>,
    gate: Gate,
}

pub struct CallFailure {
    /// Set only if the installer's own handler or authorizer refused. A gateway's 404 says nothing about a cluster.
    status: Option<StatusCode>,
    error: Error,
}

pub type CallOutcome<T> = Result<T, CallFailure>;

impl From<CallFailure> for Error {
    fn from(failure: CallFailure) -> Self {
        failure.error
    }
}

/// Turns the installer's refusal with this status into `None`.
pub fn unless<T>(status: StatusCode, outcome: CallOutcome<T>) -> CallOutcome<Option<T>> {
    match outcome {
        Err(failure) if failure.status == Some(status) => Ok(None),
        other => other.map(Some),
    }
}

/// A handler gives a `reason`. Authentication and the parser of requests give a `message`.
#[derive(Deserialize)]
struct ApiRefusal {
    kind: Option<String>,
    reason: Option<String>,
    message: Option<String>,
}

pub struct Call<'a> {
    session: &'a Session,
    /// Completes "cannot ...".
    action: &'a str,
    method: Method,
    url: Url,
    body: Option<Value>,
    limit: usize,
}

impl Session {
    pub fn new(access: &Access) -> Result<Self> {
        Ok(Self {
            url: access.url.clone(),
            client: http::client(access.authorities.as_bytes())?,
            tokens: access.login.clone().map(Tokens::new),
            gate: Gate::default(),
        })
    }

    /// The name under which the installer files what this login makes. A login that fails is reported by the call.
    pub(super) async fn user(&self) -> Option<String> {
        token::user(&self.tokens.as_ref()?.get(&self.client, None).await.ok()?)
    }

    /// Each part of the path stays one part, whatever it holds.
    pub(super) fn call<'a>(&'a self, action: &'a str, method: Method, path: &[&str]) -> Call<'a> {
        let mut url = self.url.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(API_PATH).extend(path);
        }
        Call { session: self, action, method, url, body: None, limit: REPLY_LIMIT }
    }
}

impl Call<'_> {
    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    pub fn body(self, body: &impl Serialize) -> Self {
        Self { body: Some(serde_json::json!(body)), ..self }
    }

    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub async fn send(self) -> CallOutcome<()> {
        self.bytes().await.map(drop)
    }

    pub async fn bytes(self) -> CallOutcome<Vec<u8>> {
        Ok(self.reply().await?.body)
    }

    pub async fn json<T: DeserializeOwned>(self) -> CallOutcome<T> {
        let reply = self.reply().await?;
        serde_json::from_slice(&reply.body).map_err(|error| match error.is_data() {
            true => self.failure(None, &format!("its reply is not the API's: {}", without_quotes(&error.to_string()))),
            false => self.failure(None, &reply.describe_foreign()),
        })
    }

    fn failure(&self, status: Option<StatusCode>, cause: &str) -> CallFailure {
        let installer = self.session.url.as_str().trim_end_matches('/');
        CallFailure { status, error: Error::new(format!("cannot {} at {installer}: {cause}", self.action)) }
    }

    async fn reply(&self) -> CallOutcome<Reply> {
        let (reply, token) = self.attempt(None).await.map_err(|cause| self.failure(None, &cause))?;
        // A request that was turned away for its token has done nothing, so it is safe to repeat.
        let (reply, token) = match token.as_deref().filter(|_| reply.status == StatusCode::UNAUTHORIZED) {
            Some(rejected) => self.attempt(Some(rejected)).await.map_err(|cause| self.failure(None, &cause))?,
            None => (reply, token),
        };
        if reply.status.is_success() {
            // A login page in front of the installer answers 200 to anything.
            if reply.body.trim_ascii_start().starts_with(b"<") {
                return Err(self.failure(None, &reply.describe_foreign()));
            }
            if self.method != Method::GET {
                tracing::info!("asked the installer to {}", self.action);
            }
            return Ok(reply);
        }
        let refusal = serde_json::from_slice::<ApiRefusal>(&reply.body).ok();
        // The hosted service's authorizer answers for a missing object before any handler can.
        let is_handlers = refusal.as_ref().is_some_and(|refusal| {
            refusal.kind.as_deref() == Some("Error") || refusal.message.as_deref() == Some("Object Not Found")
        });
        let Some(mut said) = refusal.and_then(|refusal| refusal.reason.or(refusal.message)) else {
            return Err(self.failure(None, &reply.describe_foreign()));
        };
        if let Some(token) = token.as_deref().filter(|token| !token.is_empty()) {
            said = said.replace(token, "[token]");
        }
        let advice = match (reply.status, token) {
            (StatusCode::UNAUTHORIZED, Some(_)) => ". It rejects a fresh token too",
            (StatusCode::UNAUTHORIZED, None) => {
                ". Set spec.installer.credentialsSecretRef. An installer that its operator runs has no REST API for users"
            }
            (StatusCode::NOT_FOUND, _) if !is_handlers => ". Check spec.installer.url",
            _ => "",
        };
        let cause = format!("it answered {}: {}{advice}", reply.status, said.trim());
        Err(self.failure(is_handlers.then_some(reply.status), &cause))
    }

    /// The reply, and the token that was sent.
    async fn attempt(&self, rejected: Option<&str>) -> Result<(Reply, Option<String>), String> {
        let Session { client, tokens, gate, .. } = self.session;
        let (mut request, mut sent) = (client.request(self.method.clone(), self.url.clone()), None);
        if let Some(tokens) = tokens {
            request = request.bearer_auth(sent.insert(tokens.get(client, rejected).await?));
        }
        if let Some(body) = &self.body {
            request = request.json(body);
        }
        Ok((gate.exchange(request, self.limit).await?, sent))
    }
}
