//! The Leases that a manager must hold before it acts.

use k8s_openapi::api::coordination::v1::Lease;
use kube::api::Api;
use openshift_agent_api::stored::fingerprint::short_hash;

use super::flags::Flags;
use super::leader::Candidate;
use crate::Result;

pub(crate) struct Election {
    own: Candidate,
    /// The leaders of all shards hold the Lease of a manager without `--shard` together, under a name that has their
    /// count. So neither that manager nor the shards of another count act beside them, on the same clusters.
    common: Option<Candidate>,
}

/// `namespaces` is empty for all of them.
fn lease_name(manager: &str, namespaces: &str, watch_filter: &str) -> String {
    match format!("{namespaces}/{watch_filter}").as_str() {
        "/" => manager.to_owned(),
        share => format!("{manager}-{}", short_hash(share.as_bytes())),
    }
}

impl Election {
    pub fn new(leases: &Api<Lease>, manager: &str, flags: &Flags) -> Self {
        let candidate = |namespaces: &str, identity| {
            Candidate::new(leases.clone(), lease_name(manager, namespaces, &flags.watch_filter), identity)
        };
        let namespaces = flags.shard.map_or_else(|| flags.namespace.clone(), |shard| shard.to_string());
        let replica = format!("{}_{:016x}", std::env::var("HOSTNAME").unwrap_or_default(), fastrand::u64(..));
        Self {
            own: candidate(&namespaces, replica),
            common: flags.shard.map(|shard| candidate("", format!("{} shards", shard.count()))),
        }
    }

    pub async fn look(&mut self) {
        for candidate in std::iter::once(&mut self.own).chain(&mut self.common) {
            candidate.look().await;
        }
    }

    pub async fn win(&mut self) {
        loop {
            self.own.win().await;
            let Some(common) = &mut self.common else { return };
            tokio::select! {
                () = common.win() => return,
                () = self.own.hold() => {}
            }
        }
    }

    /// Renews the Leases, and returns when one may be lost.
    pub async fn hold(&mut self) {
        let Some(common) = &mut self.common else { return self.own.hold().await };
        tokio::select! {
            () = self.own.hold() => {}
            () = common.hold() => {}
        }
    }

    /// After `hold`. False if another has taken a Lease meanwhile.
    pub async fn win_back(&mut self) -> bool {
        for candidate in std::iter::once(&mut self.own).chain(&mut self.common) {
            if !candidate.win_back().await {
                return false;
            }
        }
        true
    }

    /// The common Lease is left to run out, since other shards may still act under it.
    pub async fn release(&self) -> Result<()> {
        self.own.release().await
    }
}
