//! The hosted service's token endpoint, and its check of a token.

use std::time::{Duration, Instant};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::json;

use crate::{
    json::random_text,
    serve::{Reply, reply},
};

/// Every login is this user's.
pub(super) const USER: &str = "operator";

/// The offline token, and the service account's secret, that a site's installer accepts. It leads to the site.
pub fn credential(namespace: &str) -> String {
    format!("{namespace}.a+b&c=d-credential")
}

#[derive(Default)]
pub struct Logins {
    /// With it, every request needs a token, which lasts this long.
    pub lifetime: Option<Duration>,
    /// The tokens that are valid, with the time of their end.
    pub tokens: Vec<(String, Instant)>,
    /// How many clusters other users of the organisation have.
    pub clusters_of_colleagues: usize,
    /// The `grant_type` of each token that was issued.
    pub grants: Vec<String>,
}

pub(super) struct Form(Vec<(String, String)>);

impl Form {
    pub fn parse(body: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(body).into_owned().collect())
    }

    fn field(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    fn credential(&self) -> &str {
        match (self.field("grant_type"), self.field("client_id")) {
            ("refresh_token", "cloud-services") => self.field("refresh_token"),
            ("client_credentials", id) if !id.is_empty() => self.field("client_secret"),
            _ => "",
        }
    }

    pub fn namespace(&self) -> &str {
        self.credential().split('.').next().unwrap_or_default()
    }
}

impl Logins {
    pub(super) fn issue(&mut self, form: &Form, secrets: &mut Vec<String>) -> Reply {
        let Some(lifetime) = self.lifetime.filter(|_| form.credential() == credential(form.namespace())) else {
            return rejection();
        };
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"preferred_username": USER}).to_string());
        let token = format!("e30.{claims}.{}", random_text(40));
        secrets.push(token.clone());
        self.tokens.push((token.clone(), Instant::now() + lifetime));
        self.grants.push(form.field("grant_type").into());
        reply(200, &json!({"access_token": token, "expires_in": lifetime.as_secs(), "token_type": "Bearer"}))
    }

    pub(super) fn admits(&self, authorization: &str) -> bool {
        let given = authorization.strip_prefix("Bearer ").unwrap_or_default();
        self.lifetime.is_none() || self.tokens.iter().any(|(token, end)| token == given && Instant::now() < *end)
    }
}

pub(super) fn rejection() -> Reply {
    reply(400, &json!({"error": "invalid_grant", "error_description": "Invalid refresh token"}))
}
