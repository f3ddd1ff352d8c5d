//! What all HTTP calls to an installer have in common.

use std::time::Duration;

use openshift_agent_api::check::text::causes;
use openshift_agent_api::untrusted::response_budget::BoundedBody;
use openshift_agent_connect::trust;
use openshift_agent_runtime::{Error, Result};
use reqwest::{Client, Response, redirect};

pub const DEADLINE: Duration = Duration::from_secs(30);
/// What is downloaded must fit in a Secret, whose limit is 1 MiB.
pub const FILE_LIMIT: usize = 1000 << 10;

/// It trusts the system's CAs and these, in PEM.
pub fn client(authorities: &[u8]) -> Result<Client> {
    // A redirect could take a token, or a pull secret in a body, to another host.
    let builder = Client::builder()
        .redirect(redirect::Policy::none())
        .timeout(DEADLINE)
        .proxy(reqwest::Proxy::custom(openshift_agent_connect::proxy::from_environment));
    let builder = builder.user_agent(concat!("openshift-agent/", env!("CARGO_PKG_VERSION")));
    let built = trust::system_and(authorities).and_then(|tls| Ok(builder.tls_backend_preconfigured(tls).build()?));
    built.map_err(|error| Error::new(format!("cannot set up HTTPS: {}", causes(&*error))))
}

/// `limit` is in bytes. An error completes a sentence about the server.
pub async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut body = BoundedBody::new(limit, response.content_length())?;
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body.push(&chunk)?;
    }
    Ok(body.into_bytes())
}

/// Why a call failed, without its URL, which may hold a token.
pub fn broken(error: reqwest::Error) -> String {
    match error.is_timeout() {
        true => format!("it did not answer within {} s", DEADLINE.as_secs()),
        false => causes(&error.without_url()),
    }
}
