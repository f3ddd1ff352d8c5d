//! Whether a watch keeps its cache current, and if not, why.

use std::time::Duration;

use openshift_agent_api::untrusted::redact::redact;
use parking_lot::Mutex;
use tokio::time::Instant;

/// Longer than a restart of the API server, after which a new process could do no better.
const FROZEN_AFTER: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct WatchStatus(Mutex<State>);

#[derive(Default)]
struct State {
    has_listed: bool,
    /// Since when it has failed, and the latest cause.
    failure: Option<(Instant, String)>,
}

impl WatchStatus {
    pub fn fail(&self, cause: &str) {
        let (mut state, cause) = (self.0.lock(), redact(cause));
        tracing::warn!("{cause}");
        let since = state.failure.take().map_or_else(Instant::now, |(since, _)| since);
        state.failure = Some((since, cause));
    }

    pub fn succeed(&self) {
        *self.0.lock() = State { has_listed: true, failure: None };
    }

    pub fn failure(&self) -> Option<String> {
        self.0.lock().failure.as_ref().map(|(_, cause)| cause.clone())
    }

    /// Set if a cache that looks filled has long stopped following. One that never filled misleads nobody.
    pub fn frozen(&self) -> Option<String> {
        let state = self.0.lock();
        let (since, cause) = state.failure.as_ref()?;
        (state.has_listed && since.elapsed() >= FROZEN_AFTER).then(|| cause.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_cache_that_had_filled_freezes_and_only_after_a_lasting_failure() {
        let (filled, empty) = (WatchStatus::default(), WatchStatus::default());
        filled.succeed();
        for expected in [None, Some("refused".to_owned())] {
            [&filled, &empty].iter().for_each(|status| status.fail("refused"));
            assert_eq!((filled.frozen(), empty.frozen()), (expected, None));
            tokio::time::advance(FROZEN_AFTER).await;
        }
        filled.succeed();
        assert_eq!((filled.frozen(), filled.failure()), (None, None));
    }
}
