//! The failure of a call to another program.

use std::time::Duration;

use openshift_agent_api::check::text::causes;
use openshift_agent_api::untrusted::redact::redact;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    Stale,
    Listing,
    WrongCluster,
    Other,
}

impl Error {
    pub fn new(message: impl AsRef<str>) -> Self {
        Self { message: redact(message.as_ref()), cause: Cause::Other }
    }

    /// The step was planned from an outdated view. Planning again fixes that, so the user need not hear of it.
    pub fn stale(message: impl AsRef<str>) -> Self {
        Self { cause: Cause::Stale, ..Self::new(message) }
    }

    pub fn is_stale(&self) -> bool {
        matches!(self.cause, Cause::Stale | Cause::Listing)
    }

    /// A cache is still filling. That takes minutes in a large fleet, and is no fault of any cluster.
    pub(crate) fn listing(plural: &str) -> Self {
        Self { cause: Cause::Listing, ..Self::new(format!("waiting for the list of {plural}")) }
    }

    pub(crate) fn is_listing(&self) -> bool {
        self.cause == Cause::Listing
    }

    /// The kubeconfig in a Secret has led to another cluster than the one that it was used for.
    pub fn wrong_cluster(secret: &str, found: &str, expected: &str) -> Self {
        let message = format!(
            "the kubeconfig in Secret {secret} opens cluster {found}, but this control plane's cluster is {expected}"
        );
        Self { cause: Cause::WrongCluster, ..Self::new(message) }
    }

    pub fn is_wrong_cluster(&self) -> bool {
        self.cause == Cause::WrongCluster
    }

    fn of_api(action: &str, error: &kube::Error) -> Self {
        let kube::Error::Api(status) = error else { return Self::new(format!("cannot {action}: {}", causes(error))) };
        let message = format!("cannot {action}: {}", status.message);
        // The installer's webhook also refuses with 409, and means it for good.
        let stale = matches!(status.code, 404 | 409) && !status.message.starts_with("admission webhook");
        if stale { Self::stale(message) } else { Self::new(message) }
    }
}

/// Runs a call to an API server under a deadline. `action` completes "cannot ...".
pub async fn call<T>(action: &str, deadline: Duration, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    match tokio::time::timeout(deadline, request).await {
        Ok(reply) => reply.map_err(|error| Error::of_api(action, &error)),
        Err(_) => Err(Error::new(format!("cannot {action}: no answer within {} s", deadline.as_secs()))),
    }
}

/// Turns "not found" into `None`.
pub async fn optional<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<Option<T>> {
    match request.await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhooks_conflict_is_a_refusal_and_not_a_stale_write() {
        let conflict = |message| {
            let status = kube::core::Status::failure(message, "Conflict").with_code(409);
            Error::of_api("update X", &kube::Error::Api(status.boxed()))
        };
        assert!(conflict("the object has been modified").is_stale());
        assert!(!conflict("admission webhook \"a\" denied the request").is_stale());
    }
}
