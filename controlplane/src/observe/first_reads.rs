//! Spreads a new leader's first calls to settled sites over one interval. Each later call follows one interval after
//! the last, so they stay spread.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::next::WHEN_SETTLED;

/// A small fleet is read at once.
const LONGEST_GAP: Duration = Duration::from_millis(200);

pub struct FirstReads<Question> {
    /// When the first site was given its time, and the time for the next.
    clock: Option<(Instant, Instant)>,
    /// By the control plane's UID. `None` once that site no longer waits.
    times: HashMap<String, Option<(Question, Instant)>>,
}

impl<Question> Default for FirstReads<Question> {
    fn default() -> Self {
        Self { clock: None, times: HashMap::new() }
    }
}

impl<Question: PartialEq> FirstReads<Question> {
    /// Until when the read must wait. `question` is `None` if it cannot, and any change of it ends the wait.
    pub fn wait(&mut self, uid: &str, question: Option<Question>, fleet: usize, now: Instant) -> Option<Instant> {
        let (began, next) = self.clock.get_or_insert((now, now));
        if now > *began + WHEN_SETTLED {
            self.times = HashMap::new();
            return None;
        }
        let Some(own) = self.times.get_mut(uid) else {
            let time = now.max(*next);
            let waiting = question.map(|question| (question, time));
            if waiting.is_some() {
                *next = time + WHEN_SETTLED.div_f64(fleet.max(1) as f64).min(LONGEST_GAP);
            }
            let waiting = waiting.filter(|_| time > now);
            return self.times.entry(uid.to_owned()).or_insert(waiting).as_ref().map(|_| time);
        };
        own.take_if(|(first, time)| question.as_ref() != Some(first) || *time <= now);
        own.as_ref().map(|(_, time)| *time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_fleet_is_read_evenly_within_one_interval() {
        let (mut reads, now, fleet) = (FirstReads::default(), Instant::now(), 6000);
        let waits = (0..fleet).map(|site| reads.wait(&site.to_string(), Some(()), fleet, now).unwrap_or(now) - now);
        let mut tens_of_seconds = [0; 60];
        waits.for_each(|wait| tens_of_seconds[wait.as_secs() as usize / 10] += 1);
        assert!(tens_of_seconds.iter().all(|calls| (99..=101).contains(calls)), "{tens_of_seconds:?}");
    }

    #[test]
    fn a_site_waits_only_while_nothing_has_changed() {
        let (mut reads, now) = (FirstReads::default(), Instant::now());
        assert_eq!(reads.wait("first", Some(1), 9, now), None);
        assert_eq!(reads.wait("unsettled", None, 9, now), None);
        assert_eq!(reads.wait("unsettled", Some(1), 9, now), None);
        for _ in 0..2 {
            assert_eq!(reads.wait("edited", Some(1), 9, now), Some(now + LONGEST_GAP));
        }
        assert_eq!([2, 1].map(|question| reads.wait("edited", Some(question), 9, now)), [None, None]);
        let time = reads.wait("quiet", Some(1), 9, now).unwrap();
        assert_eq!(reads.wait("quiet", Some(1), 9, time), None);
    }
}
