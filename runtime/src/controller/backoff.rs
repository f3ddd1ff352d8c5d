//! How long to wait after a failure. Steps, reconciles, background reads and watches all use this one curve.

use std::collections::BTreeMap;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::Instant;

use crate::Error;

/// For a write or a whole reconcile, whose usual failure is a conflict that is over at once.
pub(crate) const FIRST_WRITE_RETRY: Duration = Duration::from_millis(100);
pub(crate) const FIRST_READ_RETRY: Duration = Duration::from_secs(1);
/// A conflict is routine. It is reported, and backs off, only once it has come this often in a row.
pub(crate) const QUIET_CONFLICTS: usize = 8;

/// The wait after `failures` failures in a row, doubling from `first` up to a minute.
pub(crate) fn backoff(first: Duration, failures: usize) -> Duration {
    let longest = Duration::from_secs(60);
    let delays = ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest).with_max_times(16);
    delays.build().nth(failures.saturating_sub(1)).unwrap_or(longest)
}

/// The features of one object whose last step failed.
#[derive(Default)]
pub(crate) struct FailedFeatures(BTreeMap<&'static str, FailedSteps>);

struct FailedSteps {
    error: Error,
    /// The hash of the steps. Other steps are tried at once, so that an edit does not wait.
    steps: u64,
    count: usize,
    retry_at: Instant,
}

impl FailedSteps {
    fn is_routine(&self) -> bool {
        self.error.is_stale() && self.count <= QUIET_CONFLICTS
    }
}

impl FailedFeatures {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `Some` until these steps may be tried again.
    pub fn retry_at(&self, feature: &str, steps: impl FnOnce() -> u64, now: Instant) -> Option<Instant> {
        let failure = self.0.get(feature).filter(|failure| !failure.is_routine() && now < failure.retry_at)?;
        (failure.steps == steps()).then_some(failure.retry_at)
    }

    /// Returns when to try again.
    pub fn record(&mut self, feature: &'static str, steps: u64, error: Error, now: Instant) -> Instant {
        let count = self.0.get(feature).map_or(1, |earlier| earlier.count + 1);
        let retry_at = now + backoff(FIRST_WRITE_RETRY, count);
        let failure = FailedSteps { error, steps, count, retry_at };
        match failure.is_routine() {
            true => tracing::debug!("planning again: {}", failure.error),
            false => tracing::warn!("{}", failure.error),
        }
        self.0.insert(feature, failure);
        retry_at
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|feature, _| is_kept(feature));
    }

    /// What the user must be told.
    pub fn message(&self) -> Option<String> {
        let lasting = self.0.values().filter(|failure| !failure.is_routine());
        lasting.map(|failure| failure.error.to_string()).reduce(|all, next| format!("{all}; {next}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_minute() {
        let waits = [1, 2, 3, 7, 100].map(|failures| backoff(Duration::from_secs(1), failures).as_secs());
        assert_eq!(waits, [1, 2, 4, 60, 60]);
    }

    #[test]
    fn refused_steps_wait_twice_as_long_each_time_but_other_steps_and_other_features_do_not() {
        let (mut failed, now) = (FailedFeatures::default(), Instant::now());
        let waits = [(); 3].map(|()| (failed.record("upgrade", 1, Error::new("refused"), now) - now).as_millis());
        assert_eq!(waits, [100, 200, 400]);
        let is_waiting = |feature, steps, now| failed.retry_at(feature, || steps, now).is_some();
        assert!(is_waiting("upgrade", 1, now) && !is_waiting("upgrade", 1, now + Duration::from_millis(401)));
        assert!(!is_waiting("upgrade", 2, now) && !is_waiting("etcd", 1, now));
        assert_eq!(failed.message().as_deref(), Some("refused"));
    }

    #[test]
    fn a_conflict_is_reported_and_backs_off_only_once_it_lasts() {
        let (mut failed, now) = (FailedFeatures::default(), Instant::now());
        for count in 1..=QUIET_CONFLICTS + 1 {
            failed.record("pools", 1, Error::stale("not found"), now);
            let lasts = count > QUIET_CONFLICTS;
            assert_eq!((failed.message().is_some(), failed.retry_at("pools", || 1, now).is_some()), (lasts, lasts));
        }
    }
}
