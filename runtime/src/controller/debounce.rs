//! When a change of status is written. Most states of a healthy install pass within a second, and are not worth a write.

use std::time::Duration;

use tokio::time::Instant;

const HOLD: Duration = Duration::from_secs(1);
/// Each time so many objects have a change held back, the hold is that much longer again. A busy hub needs it most.
const CROWD: usize = 8;
const LONGEST_HOLD: Duration = Duration::from_secs(15);
/// So many reports of progress may come at once. A real install hardly has more.
const BURST: u32 = 10;
const PROGRESS_PERIOD: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Urgency {
    /// Someone acts on it.
    Now,
    Soon,
    /// Only the stage or percentage of an install has changed.
    Progress,
}

impl Urgency {
    pub fn of(is_awaited: bool, is_progress: bool) -> Self {
        match (is_awaited, is_progress) {
            (true, _) => Self::Now,
            (_, true) => Self::Progress,
            _ => Self::Soon,
        }
    }
}

/// By `status.observedGeneration`, which the CRDs give a default below 1. An object's creation is no edit.
pub fn answers_an_edit(before: Option<i64>, after: Option<i64>) -> bool {
    before.is_some_and(|generation| generation > 0) && before != after
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Debounce {
    held_since: Option<Instant>,
    /// When the reports of progress so far would have ended, at one for each period.
    progress_until: Option<Instant>,
}

impl Debounce {
    /// The time until which to hold the change back, with `holding` objects doing so. `None` counts it as written.
    pub fn hold(&mut self, urgency: Urgency, now: Instant, holding: usize) -> Option<Instant> {
        let hold = HOLD.saturating_mul(u32::try_from(1 + holding / CROWD).unwrap_or(u32::MAX)).min(LONGEST_HOLD);
        let soon = *self.held_since.get_or_insert(now) + hold;
        let progress_until = self.progress_until.map_or(now, |until| until.max(now)) + PROGRESS_PERIOD;
        let due = match urgency {
            Urgency::Now => now,
            Urgency::Soon => soon,
            Urgency::Progress => soon.max(now + (progress_until - now).saturating_sub(PROGRESS_PERIOD * BURST)),
        };
        if due > now {
            return Some(due);
        }
        self.progress_until = (urgency == Urgency::Progress).then_some(progress_until).or(self.progress_until);
        self.rest();
        None
    }

    pub fn is_holding(&self) -> bool {
        self.held_since.is_some()
    }

    /// Nothing is waiting to be written.
    pub fn rest(&mut self) {
        self.held_since = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn further_changes_do_not_put_a_write_off() {
        let (mut debounce, start) = (Debounce::default(), Instant::now());
        let held = [0, 900, 1000].map(|millis| debounce.hold(Urgency::Soon, start + Duration::from_millis(millis), 0));
        assert_eq!(held, [Some(start + HOLD), Some(start + HOLD), None]);
        assert_eq!(debounce.hold(Urgency::Now, start + HOLD, 0), None);
    }

    #[test]
    fn a_crowd_holds_changes_longer_up_to_a_limit_and_never_an_awaited_one() {
        let start = Instant::now();
        let held =
            |urgency, holding| Debounce::default().hold(urgency, start, holding).map(|due| (due - start).as_secs());
        assert_eq!([7, 8, 40, 3500].map(|holding| held(Urgency::Soon, holding)), [1, 2, 6, 15].map(Some));
        assert_eq!(held(Urgency::Now, 3500), None);
    }

    #[test]
    fn ceaseless_progress_is_written_less_than_once_a_minute_and_holds_up_nothing_else() {
        let (mut debounce, start) = (Debounce::default(), Instant::now());
        let at = |second| start + Duration::from_secs(second);
        let written = (0..3600).filter(|second| debounce.hold(Urgency::Progress, at(*second), 0).is_none());
        assert_eq!(written.count(), 49);
        assert_eq!(debounce.hold(Urgency::Soon, at(3600), 0), None);
    }

    #[test]
    fn the_first_status_answers_no_edit() {
        let answers = [None, Some(-1), Some(0), Some(1), Some(2)].map(|before| answers_an_edit(before, Some(2)));
        assert_eq!(answers, [false, false, false, true, false]);
    }
}
