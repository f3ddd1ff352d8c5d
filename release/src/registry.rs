//! The few calls of the OCI distribution API that a lookup needs, each with a limit on the reply's size.
//!
//! The crate `oci-client` (0.18) reads manifests, tokens and errors whole, with no limit. Tenants choose their mirrors,
//! so one endless reply would take the memory of the whole fleet's manager.

use std::time::Duration;

use openshift_agent_api::check::text::causes;
use openshift_agent_api::formats::pull_secret::Login;
use openshift_agent_api::untrusted::response_budget::BoundedBody;
use openshift_agent_connect::{proxy, trust};
use reqwest::header::{ACCEPT, AUTHORIZATION, LOCATION, WWW_AUTHENTICATE};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use crate::image::ImageName;
use crate::mirrors::Source;

const MANIFEST_TYPES: &str = "application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json";
/// The size of manifest that the distribution specification asks clients to accept.
const DOCUMENT_LIMIT: usize = 4 << 20;
const MOST_REDIRECTS: usize = 10;
const SILENCE_LIMIT: Duration = Duration::from_secs(15);

/// An image's manifest, or a list of them.
#[derive(Deserialize)]
pub struct ImageManifest {
    #[serde(default)]
    pub layers: Vec<Descriptor>,
    #[serde(default)]
    pub manifests: Vec<Descriptor>,
}

#[derive(Deserialize)]
pub struct Descriptor {
    pub digest: String,
    #[serde(default)]
    pub size: u64,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    os: Option<String>,
}

impl Descriptor {
    /// A list may also hold attestations, whose system is "unknown".
    pub fn is_linux(&self) -> bool {
        self.platform.as_ref().and_then(|platform| platform.os.as_deref()).is_none_or(|os| os == "linux")
    }
}

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

enum Proof {
    Login,
    Token(String),
}

/// One repository of one registry.
pub struct RegistryClient {
    client: Client,
    image: ImageName,
    insecure: bool,
    scheme: &'static str,
    login: Option<Login>,
    proof: Option<Proof>,
    last_status: StatusCode,
}

/// Without the URL, which may be a signed one.
pub(crate) fn failure(error: reqwest::Error) -> String {
    causes(&error.without_url())
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

pub(crate) async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut body = BoundedBody::new(limit, response.content_length())?;
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        body.push(&chunk)?;
    }
    Ok(body.into_bytes())
}

impl RegistryClient {
    pub fn new(source: &Source, login: Option<Login>, certificates: Option<&str>) -> Result<Self, String> {
        let (builder, insecure) = (Client::builder(), source.insecure);
        let tls = || trust::system_and(certificates.unwrap_or_default().as_bytes()).map_err(|error| causes(&*error));
        let client = if insecure {
            builder.tls_danger_accept_invalid_certs(true)
        } else {
            builder.tls_backend_preconfigured(tls()?)
        }
        .user_agent(concat!("openshift-agent/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .proxy(reqwest::Proxy::custom(proxy::from_environment))
        .connect_timeout(SILENCE_LIMIT)
        .read_timeout(SILENCE_LIMIT)
        .build()
        .map_err(failure)?;
        Ok(Self {
            client,
            image: source.image.clone(),
            insecure: source.insecure,
            scheme: "https",
            login,
            proof: None,
            last_status: StatusCode::OK,
        })
    }

    /// The manifest with its digest.
    pub async fn manifest(&mut self, reference: &str) -> Result<(String, ImageManifest), String> {
        let bytes = self.get("manifests", reference, DOCUMENT_LIMIT).await?;
        let manifest = serde_json::from_slice(&bytes).map_err(|_| "the reply is no image manifest".to_owned())?;
        Ok((digest(&bytes), manifest))
    }

    pub async fn blob(&mut self, digest: &str, limit: usize) -> Result<Vec<u8>, String> {
        self.get("blobs", digest, limit).await
    }

    async fn get(&mut self, collection: &str, reference: &str, limit: usize) -> Result<Vec<u8>, String> {
        let wanted = ImageName::new(&self.image.repository, reference)?;
        let mut response = self.request(collection, reference).send().await;
        // In registries.conf, "insecure" also allows plain HTTP.
        if self.insecure && self.scheme == "https" && response.as_ref().is_err_and(reqwest::Error::is_connect) {
            self.scheme = "http";
            response = self.request(collection, reference).send().await;
        }
        let mut response = self.follow(response.map_err(failure)?, self.request(collection, reference)).await?;
        if response.status() == StatusCode::UNAUTHORIZED && self.proof.is_none() {
            self.proof = Some(self.answer(&response).await?);
            let first = self.request(collection, reference).send().await.map_err(failure)?;
            response = self.follow(first, self.request(collection, reference)).await?;
        }
        self.last_status = response.status();
        let bytes = body(self.accepted(response)?, limit).await?;
        if wanted.is_digest() && digest(&bytes) != reference {
            return Err(format!("what the registry sent does not have the digest {reference}"));
        }
        Ok(bytes)
    }

    /// Follows the redirects that `request` got. reqwest would send the login again on a second hop within one host.
    async fn follow(&self, mut response: Response, request: RequestBuilder) -> Result<Response, String> {
        let first = request.build().map_err(failure)?;
        // A registry's own storage may lack TLS. That is safe for a blob alone, because its digest is checked.
        let may_lack_tls = self.insecure || first.url().path().contains("/blobs/sha256:");
        for _ in 0..=MOST_REDIRECTS {
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(url) = location.and_then(|it| response.url().join(it.to_str().ok()?).ok()) else {
                return Ok(response);
            };
            if url.scheme() != "https" && !may_lack_tls {
                return Err("it redirects to an address without TLS, which is followed only for a blob".to_owned());
            }
            let mut headers = first.headers().clone();
            if url.origin() != first.url().origin() {
                headers.remove(AUTHORIZATION);
            }
            response = self.client.get(url).headers(headers).send().await.map_err(failure)?;
        }
        Err("it redirects too often".to_owned())
    }

    fn request(&self, collection: &str, reference: &str) -> RequestBuilder {
        let (host, path) = self.image.host_and_path();
        let request = self.client.get(format!("{}://{host}/v2/{path}/{collection}/{reference}", self.scheme));
        let request = request.header(ACCEPT, MANIFEST_TYPES);
        match &self.proof {
            Some(Proof::Token(token)) => request.bearer_auth(token),
            Some(Proof::Login) => self.with_login(request),
            None => request,
        }
    }

    fn with_login(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.login {
            Some(login) => request.basic_auth(&login.user, Some(&login.password)),
            None => request,
        }
    }

    /// True only if the registry has said so.
    pub async fn lacks(&mut self, reference: &str) -> bool {
        self.manifest(reference).await.is_err() && self.last_status == StatusCode::NOT_FOUND
    }

    fn accepted(&self, response: Response) -> Result<Response, String> {
        let (status, host) = (response.status(), self.image.host_and_path().0);
        match status.as_u16() {
            200 => Ok(response),
            401 | 403 if self.login.is_none() => Err(format!("{status}, and the pull secret has no login for {host}")),
            401 | 403 => Err(format!("{status}. Check the repository, and the pull secret's login for {host}")),
            404 => Err(format!("{status}. Check the version and the architecture")),
            _ => Err(format!("the registry answered {status}")),
        }
    }

    async fn answer(&self, refusal: &Response) -> Result<Proof, String> {
        let headers = refusal.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        let challenges: Vec<_> = headers.flat_map(http_auth::ChallengeParser::new).map_while(Result::ok).collect();
        let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(Proof::Login);
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let mut url =
            parameter("realm").and_then(|realm| Url::parse(&realm).ok()).ok_or("its challenge has no realm")?;
        if url.scheme() != "https" && !self.insecure {
            return Err("its token service has no TLS, so the login is not sent there".to_owned());
        }
        url.query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.image.host_and_path().1));
        let request = || self.with_login(self.client.get(url.clone()));
        let response = self.follow(request().send().await.map_err(failure)?, request()).await?;
        let reply = serde_json::from_slice::<Token>(&body(self.accepted(response)?, DOCUMENT_LIMIT).await?).ok();
        let token = reply.and_then(|reply| reply.token.or(reply.access_token));
        token.map(Proof::Token).ok_or_else(|| "its token service gave no token".to_owned())
    }
}
