//! Keeps a change that fails from being sent again at once, and one tenant's installer from taking up every worker.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use openshift_agent_runtime::controller::limiter::Limiter;
use openshift_agent_runtime::{Error, Result, backoff};
use parking_lot::Mutex;
use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// How long after its pause a failure still counts.
const MEMORY: Duration = Duration::from_secs(120);

pub struct Pacing {
    first_pause: Duration,
    failures: Mutex<HashMap<u64, Failed>>,
    limiter: Limiter,
}

struct Failed {
    error: Error,
    times: usize,
    until: Instant,
}

impl Pacing {
    pub fn new(poll_interval: Duration) -> Self {
        Self { first_pause: FIRST_PAUSE.min(poll_interval), failures: Mutex::default(), limiter: Limiter::default() }
    }

    /// Each failure wakes its reconcile, which plans the same step. `identity` is all that the step would send, so
    /// that an edit is tried at once.
    pub async fn run(
        &self,
        namespace: &str,
        identity: impl Hash,
        change: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        let key = hasher.finish();
        if let Some(failed) = self.failures.lock().get(&key).filter(|failed| Instant::now() < failed.until) {
            return Err(failed.error.clone());
        }
        let _permit = self.limiter.take(format!("an installer of the namespace {namespace}"))?;
        let outcome = change.await;
        let (mut failures, now) = (self.failures.lock(), Instant::now());
        let times = failures.remove(&key).map_or(1, |failed| failed.times + 1);
        failures.retain(|_, failed| now < failed.until + MEMORY);
        if let Err(error) = &outcome {
            failures.insert(key, Failed { error: error.clone(), times, until: now + backoff(self.first_pause, times) });
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_failed_change_waits_twice_as_long_each_time_and_another_does_not_wait() {
        let pacing = Pacing::new(Duration::from_secs(10));
        let run = async |identity: &str, says: &str| {
            pacing.run("site", identity, async { Err(Error::new(says)) }).await.unwrap_err().to_string()
        };
        assert_eq!(
            [run("a", "first").await, run("a", "early").await, run("b", "other").await],
            ["first", "first", "other"]
        );
        for expected in ["second", "second", "third"] {
            tokio::time::advance(FIRST_PAUSE).await;
            let says = if expected == "third" { "third" } else { "second" };
            assert_eq!(run("a", says).await, expected);
            assert_eq!(run("a", "early").await, expected);
        }
    }
}
