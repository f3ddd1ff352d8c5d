//! What all HTTP calls to an installer have in common.

use std::time::Duration;

use openshift_agent_api::check::text::causes;
use openshift_agent_api::response_budget::ResponseBudget;
use openshift_agent_runtime::{Error, Result};
use reqwest::{Certificate, Client, Response, redirect};

pub const DEADLINE: Duration = Duration::from_secs(30);
/// What is downloaded must fit in a Secret, whose limit is 1 MiB.
pub const FILE_LIMIT: usize = 1000 << 10;

/// It trusts the system's CAs and these, in PEM.
pub fn client(authorities: &[u8]) -> Result<Client> {
    // A redirect could take a token, or a pull secret in a body, to another host.
    let builder = Client::builder().redirect(redirect::Policy::none()).timeout(DEADLINE);
    let builder = builder.user_agent(concat!("openshift-agent/", env!("CARGO_PKG_VERSION")));
    let built = Certificate::from_pem_bundle(authorities).and_then(|roots| builder.tls_certs_merge(roots).build());
    built.map_err(|error| Error::new(format!("cannot set up HTTPS: {}", causes(&error))))
}

/// `limit` is in bytes. An error completes a sentence about the server.
pub async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let too_large = || format!("its reply is larger than {} KiB", limit >> 10);
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Err(too_large());
    }
    let (mut body, mut response_budget) = (Vec::new(), ResponseBudget::default());
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        if body.len() + chunk.len() > limit {
            return Err(too_large());
        }
        response_budget.grow(chunk.len())?;
        body.extend(chunk);
    }
    Ok(body)
}

/// Why a call failed, without its URL, which may hold a token.
pub fn broken(error: reqwest::Error) -> String {
    match error.is_timeout() {
        true => format!("it did not answer within {} s", DEADLINE.as_secs()),
        false => causes(&error.without_url()),
    }
}
