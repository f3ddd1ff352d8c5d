//! Access tokens, from an offline token or a service account.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::Client;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::form_urlencoded;

use super::access::{Grant, InstallerLogin};
use super::exchange::Gate;

const REPLY_LIMIT: usize = 64 << 10;
/// For a reply that does not say. Red Hat's tokens last 900 s.
const DEFAULT_SECONDS: u64 = 300;
const LONGEST_SECONDS: u64 = 24 * 3600;

pub struct Tokens {
    login: InstallerLogin,
    gate: Gate,
    /// Held during a renewal, so that all who wait share it.
    current: Mutex<Option<Token>>,
}

struct Token {
    text: String,
    renew_at: Instant,
    expires_at: Instant,
}

#[derive(Deserialize)]
struct Answer {
    access_token: Option<String>,
    expires_in: Option<u64>,
    error: Option<String>,
    error_description: Option<String>,
}

#[derive(Deserialize)]
struct Claims {
    username: Option<String>,
    preferred_username: Option<String>,
}

/// As the installer reads it from a JSON web token.
pub fn user(token: &str) -> Option<String> {
    let claims: Claims = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    [claims.username, claims.preferred_username].into_iter().flatten().find(|name| !name.is_empty())
}

impl Tokens {
    pub fn new(login: InstallerLogin) -> Self {
        Self { login, gate: Gate::default(), current: Mutex::default() }
    }

    /// A token that is not `rejected`. One that is due for renewal still serves while that fails.
    pub async fn get(&self, client: &Client, rejected: Option<&str>) -> Result<String, String> {
        let mut current = self.current.lock().await;
        current.take_if(|token| Some(token.text.as_str()) == rejected);
        if let Some(token) = current.as_ref().filter(|token| Instant::now() < token.renew_at) {
            return Ok(token.text.clone());
        }
        match (self.fetch(client).await, current.as_ref()) {
            (Ok(token), _) => Ok(current.insert(token).text.clone()),
            (Err(_), Some(token)) if Instant::now() < token.expires_at => Ok(token.text.clone()),
            (Err(cause), _) => {
                let InstallerLogin { secret, token_url, .. } = &self.login;
                Err(format!("no token for Secret {secret} from {}: {cause}", token_url.origin().ascii_serialization()))
            }
        }
    }

    async fn fetch(&self, client: &Client) -> Result<Token, String> {
        let (fields, secret): (&[_], _) = match &self.login.grant {
            Grant::OfflineToken(token) => {
                (&[("grant_type", "refresh_token"), ("client_id", "cloud-services"), ("refresh_token", token)], token)
            }
            Grant::ServiceAccount { id, secret } => (
                &[
                    ("grant_type", "client_credentials"),
                    ("scope", "openid"),
                    ("client_id", id),
                    ("client_secret", secret),
                ],
                secret,
            ),
        };
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request =
            client.post(self.login.token_url.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let asked = Instant::now();
        let reply = self.gate.exchange(request.body(form), REPLY_LIMIT).await?;
        match serde_json::from_slice(&reply.body) {
            Ok(Answer { access_token: Some(text), expires_in, .. }) if reply.status.is_success() => {
                let life = Duration::from_secs(expires_in.unwrap_or(DEFAULT_SECONDS).min(LONGEST_SECONDS));
                Ok(Token { text, renew_at: asked + life * 2 / 3, expires_at: asked + life })
            }
            Ok(Answer { error: Some(error), error_description, .. }) => {
                let said = format!("{error} {}", error_description.unwrap_or_default()).replace(secret, "[hidden]");
                Err(format!("it rejects the credentials with {}: {said}", reply.status))
            }
            _ => Err(reply.describe_foreign()),
        }
    }
}
