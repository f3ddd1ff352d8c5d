//! A release registry with token authentication. Every repository holds every release.

mod releases;
mod update_graph;

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
    sync::Arc,
};

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::Mutex;
use serde_json::json;
use tokio_rustls::TlsAcceptor;

pub use releases::{Release, VERSIONS};

use crate::{
    HttpFault,
    json::random_text,
    serve::{Listener, Reply, Request, header, query, reply},
};

pub const HOSTS: &[&str] = &["quay.io", "api.openshift.com", "mirror.lab.example", "127.0.0.1"];

#[derive(Clone, Debug)]
pub struct RegistryRequest {
    pub host: String,
    pub repository: String,
    /// Empty for an anonymous request.
    pub user: String,
    pub path: String,
}

pub struct Registry {
    pub address: SocketAddr,
    catalogue: releases::Catalogue,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    requests: Vec<RegistryRequest>,
    dead: HashSet<String>,
    /// By user.
    http_fault: HashMap<String, HttpFault>,
    /// The `user:password` that each private repository wants.
    private: HashMap<String, String>,
    /// The repository and user of each token.
    tokens: HashMap<String, (String, String)>,
}

impl Registry {
    pub async fn start(tls: TlsAcceptor) -> Result<Arc<Self>> {
        let listener = Listener::bind().await?;
        let catalogue = releases::Catalogue::build()?;
        let registry = Arc::new(Self { address: listener.address, catalogue, state: Mutex::default() });
        let served = registry.clone();
        listener.serve(Some(tls), move |request| served.clone().serve(request));
        Ok(registry)
    }

    /// The release that a pull spec names, by digest or by tag.
    pub fn release(&self, image: &str) -> Option<&Release> {
        match image.split_once('@') {
            Some((_, digest)) => self.catalogue.tags.values().find(|release| release.digest == digest),
            None => self.catalogue.tags.get(image.rsplit(':').next()?),
        }
    }

    /// What was asked of a repository (its path, without the host) or by a user.
    pub fn requests(&self, repository_or_user: &str) -> Vec<RegistryRequest> {
        let matches =
            |seen: &&RegistryRequest| seen.repository == repository_or_user || seen.user == repository_or_user;
        self.state.lock().requests.iter().filter(matches).cloned().collect()
    }

    pub fn requests_by(&self, user: &str) -> usize {
        self.state.lock().requests.iter().filter(|request| request.user == user).count()
    }

    /// While dead, requests for that repository or by that user lose their connection.
    pub fn set_dead(&self, repository_or_user: &str, dead: bool) {
        let mut state = self.state.lock();
        state.dead.remove(repository_or_user);
        state.dead.extend(dead.then(|| repository_or_user.to_owned()));
    }

    pub fn require_credential(&self, repository: &str, user: &str, password: &str) {
        self.state.lock().private.insert(repository.into(), format!("{user}:{password}"));
    }

    pub fn set_fault(&self, user: &str, http_fault: Option<HttpFault>) {
        let mut state = self.state.lock();
        state.http_fault.remove(user);
        state.http_fault.extend(http_fault.map(|it| (user.to_owned(), it)));
    }

    async fn serve(self: Arc<Self>, request: Request) -> Reply {
        let http_fault = {
            let (state, token) = (self.state.lock(), header(&request, "authorization").trim_start_matches("Bearer "));
            state.tokens.get(token).and_then(|(_, user)| state.http_fault.get(user).copied())
        };
        match http_fault {
            Some(http_fault) => http_fault.reply().await,
            None => self.answer(&request),
        }
    }

    fn answer(&self, request: &Request) -> Reply {
        let path = request.uri().path();
        if path == "/api/upgrades_info/v1/graph" {
            self.state.lock().admit(request, &query(request, "channel").unwrap_or_default(), "")?;
            return update_graph::answer(self, request);
        }
        if path == "/v2/auth" {
            return self.issue_token(request);
        }
        let rest = path.strip_prefix("/v2/").unwrap_or_default();
        let (repository, reference) =
            rest.rsplit_once("/manifests/").or_else(|| rest.rsplit_once("/blobs/")).unwrap_or_default();
        let mut state = self.state.lock();
        let token = header(request, "authorization").strip_prefix("Bearer ").unwrap_or_default();
        let grant = state.tokens.get(token).filter(|(granted, _)| granted == repository || rest.is_empty());
        let user = grant.map(|(_, user)| user.clone());
        state.admit(request, repository, user.as_deref().unwrap_or_default())?;
        if user.is_none() {
            let host = header(request, "host");
            let challenge = format!(
                r#"Bearer realm="https://{host}/v2/auth",service="{host}",scope="repository:{repository}:pull""#
            );
            let mut response = refusal(401, "UNAUTHORIZED")?;
            response.headers_mut().insert("www-authenticate", challenge.parse().ok()?);
            return Some(response);
        }
        if rest.is_empty() {
            return reply(200, &json!({}));
        }
        let digest = self.catalogue.tags.get(reference).map_or(reference, |release| &release.digest);
        let Some((media_type, content)) = self.catalogue.contents.get(digest) else {
            return refusal(404, if path.contains("/blobs/") { "BLOB_UNKNOWN" } else { "MANIFEST_UNKNOWN" });
        };
        let response = http::Response::builder().header("content-type", *media_type);
        response.header("docker-content-digest", digest).body(content.clone().into()).ok()
    }

    fn issue_token(&self, request: &Request) -> Reply {
        let scope = query(request, "scope").unwrap_or_default();
        let repository = scope.split(':').nth(1).unwrap_or_default();
        let basic = header(request, "authorization").strip_prefix("Basic ").unwrap_or_default();
        let credential = String::from_utf8(STANDARD.decode(basic).unwrap_or_default()).unwrap_or_default();
        let user = credential.split(':').next().unwrap_or_default();
        let mut state = self.state.lock();
        state.admit(request, repository, user)?;
        if state.private.get(repository).is_some_and(|wanted| *wanted != credential) {
            return refusal(401, "UNAUTHORIZED");
        }
        let token = random_text(32);
        state.tokens.insert(token.clone(), (repository.into(), user.into()));
        reply(200, &json!({"token": token}))
    }
}

impl State {
    fn admit(&mut self, request: &Request, repository: &str, user: &str) -> Option<()> {
        self.requests.push(RegistryRequest {
            host: header(request, "host").into(),
            repository: repository.into(),
            user: user.into(),
            path: request.uri().path().into(),
        });
        (!self.dead.contains(repository) && !self.dead.contains(user)).then_some(())
    }
}

fn refusal(status: u16, code: &str) -> Reply {
    reply(status, &json!({"errors": [{"code": code, "message": code.to_lowercase().replace('_', " ")}]}))
}
