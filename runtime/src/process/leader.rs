//! Leader election on a Lease. Expiry is timed on the local monotonic clock, so skew between hosts cannot matter.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Api, PostParams};
use tokio::time::{Instant, sleep, timeout_at};

use crate::Result;
use crate::error::{call, optional};

/// How long a Lease must stay unchanged before another replica takes it.
const LEASE: Duration = Duration::from_secs(30);
/// The leader stops this long after its last renewal, well before anyone else may start.
const RENEW_WITHIN: Duration = Duration::from_secs(20);
const RENEW_EVERY: Duration = Duration::from_secs(5);
const ASK_EVERY: Duration = Duration::from_secs(1);
const CALL_DEADLINE: Duration = Duration::from_secs(5);

pub(crate) struct Candidate {
    leases: Api<Lease>,
    name: String,
    identity: String,
    /// The Lease's version as last seen, and when it was first seen.
    seen: Option<(Option<String>, Instant)>,
    /// Another replica held the Lease when it was last seen.
    has_rival: bool,
    /// When the last successful renewal was sent.
    renewed: Instant,
}

impl Candidate {
    pub fn new(leases: Api<Lease>, name: String, identity: String) -> Self {
        Self { leases, name, identity, seen: None, has_rival: false, renewed: Instant::now() }
    }

    /// Starts the clock on a Lease that a crashed leader has left, so that it runs out while the caches fill.
    pub async fn look(&mut self) {
        if let Ok(Some(lease)) = self.read().await {
            self.seen = Some((lease.metadata.resource_version, Instant::now()));
        }
    }

    pub async fn win(&mut self) {
        tracing::info!("waiting for Lease {}", self.name);
        while !self.claim().await.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default() {
            sleep(ASK_EVERY).await;
        }
        tracing::info!("holding Lease {}", self.name);
    }

    /// After `hold`. False if another replica has taken the Lease meanwhile.
    pub async fn win_back(&mut self) -> bool {
        tracing::warn!("cannot renew Lease {}, and standing still until the API server answers", self.name);
        loop {
            let claim = async {
                let has_changed_hands = self.read().await?.is_some_and(|lease| holder(&lease) != Some(&self.identity));
                Result::<_>::Ok(!has_changed_hands && self.claim().await?)
            };
            match claim.await {
                Ok(is_ours) => return is_ours,
                Err(error) => tracing::warn!("{error}"),
            }
            sleep(ASK_EVERY).await;
        }
    }

    /// Renews the Lease, and returns when it may be lost.
    pub async fn hold(&mut self) {
        let mut pause = RENEW_EVERY;
        loop {
            let deadline = self.renewed + RENEW_WITHIN;
            let renew = async {
                sleep(pause).await;
                self.claim().await
            };
            pause = match timeout_at(deadline, renew).await {
                Ok(Ok(true)) => RENEW_EVERY,
                Ok(Err(error)) if Instant::now() < deadline => {
                    tracing::warn!("{error}");
                    ASK_EVERY
                }
                _ => return,
            };
        }
    }

    /// Lets the next replica start at once. If this fails, it starts when the Lease expires.
    pub async fn release(&self) -> Result<()> {
        match self.clear_holder().await {
            // A renewal that was under way has arrived in between. There is never a second.
            Err(error) if error.is_stale() => self.clear_holder().await,
            result => result,
        }
    }

    async fn clear_holder(&self) -> Result<()> {
        let Some(mut lease) = self.read().await?.filter(|lease| holder(lease) == Some(&self.identity)) else {
            return Ok(());
        };
        lease.spec.get_or_insert_default().holder_identity = None;
        self.store(&lease).await
    }

    async fn claim(&mut self) -> Result<bool> {
        // While the API server is away the holder cannot renew, so that time does not count against it.
        let mut lease = self.read().await.inspect_err(|_| self.seen = None)?.unwrap_or_else(|| blank(&self.name));
        let (now, version) = (Instant::now(), lease.metadata.resource_version.clone());
        let unchanged_since = self.seen.take().filter(|(seen, _)| *seen == version).map_or(now, |(_, since)| since);
        self.seen = Some((version, unchanged_since));
        let is_ours = holder(&lease) == Some(&self.identity);
        // A leader whose Lease was deleted acts on until its next renewal.
        if lease.metadata.resource_version.is_some() {
            self.has_rival = !is_ours && holder(&lease).is_some();
        }
        if self.has_rival && now < unchanged_since + LEASE {
            return Ok(false);
        }
        let (old, time) = (lease.spec.take().unwrap_or_default(), Some(MicroTime(Timestamp::now())));
        lease.spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: LEASE.as_secs().try_into().ok(),
            acquire_time: if is_ours { old.acquire_time } else { time.clone() },
            renew_time: time,
            lease_transitions: Some(old.lease_transitions.unwrap_or_default().saturating_add((!is_ours).into())),
            ..Default::default()
        });
        self.store(&lease).await?;
        self.renewed = now;
        Ok(true)
    }

    async fn read(&self) -> Result<Option<Lease>> {
        call(&format!("read Lease {}", self.name), CALL_DEADLINE, optional(self.leases.get(&self.name))).await
    }

    /// Of two replicas that write from the same version, one fails.
    async fn store(&self, lease: &Lease) -> Result<()> {
        let (action, params) = (format!("write Lease {}", self.name), PostParams::default());
        match lease.metadata.resource_version {
            Some(_) => call(&action, CALL_DEADLINE, self.leases.replace(&self.name, &params, lease)).await.map(drop),
            None => call(&action, CALL_DEADLINE, self.leases.create(&params, lease)).await.map(drop),
        }
    }
}

fn blank(name: &str) -> Lease {
    Lease { metadata: ObjectMeta { name: Some(name.to_owned()), ..Default::default() }, spec: None }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[tokio::test(start_paused = true)]
    async fn a_holder_has_the_whole_lease_to_come_back_after_an_outage() {
        let (began, outage) = (Instant::now(), Duration::from_secs(5)..Duration::from_secs(65));
        let expected = outage.end + LEASE;
        let server = tower::service_fn(move |_| {
            let lease = r#"{"metadata": {"name": "l", "resourceVersion": "1"}, "spec": {"holderIdentity": "other"}}"#;
            std::future::ready(match outage.contains(&began.elapsed()) {
                true => Err(std::io::Error::other("away")),
                false => Ok(http::Response::new(kube::client::Body::from(lease.as_bytes().to_vec()))),
            })
        });
        let leases = Api::default_namespaced(kube::Client::new(server, "own"));
        Candidate::new(leases, "l".to_owned(), "standby".to_owned()).win().await;
        assert_eq!(began.elapsed(), expected);
    }

    #[tokio::test]
    async fn a_lease_is_released_though_the_last_renewal_arrives_late() {
        let (send, written) = std::sync::mpsc::channel();
        let mut replies = [(200, "1"), (409, "2"), (200, "2"), (200, "3")].into_iter();
        let server = tower::service_fn(move |request: http::Request<kube::client::Body>| {
            let (send, (code, version)) = (send.clone(), replies.next().unwrap());
            let reply = match code {
                200 => json!({"metadata": {"name": "l", "resourceVersion": version}, "spec": {"holderIdentity": "me"}}),
                _ => json!({"status": "Failure", "code": code, "reason": "Conflict", "message": "modified"}),
            };
            async move {
                if let Ok(lease) = serde_json::from_slice::<Lease>(&request.into_body().collect_bytes().await.unwrap())
                {
                    send.send((holder(&lease).cloned(), lease.metadata.resource_version.unwrap())).unwrap();
                }
                http::Response::builder().status(code).body(kube::client::Body::from(reply.to_string().into_bytes()))
            }
        });
        let leases = Api::default_namespaced(kube::Client::new(server, "own"));
        Candidate::new(leases, "l".to_owned(), "me".to_owned()).release().await.unwrap();
        assert_eq!(Vec::from_iter(written.try_iter()), [(None, "1".to_owned()), (None, "2".to_owned())]);
    }
}
