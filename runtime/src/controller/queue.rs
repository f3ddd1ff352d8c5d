//! The work queue: no object is reconciled twice at once, and no request is lost.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::controller::backoff::{FIRST_WRITE_RETRY, backoff};
use crate::controller::debounce::Debounce;
use crate::controller::trigger::Requests;
use crate::{Key, Trigger};

/// Slow reads run in the background. A write to an installer or a workload cluster holds its worker until it ends.
pub(crate) const CONCURRENCY: usize = 32;

pub(crate) enum ReconcileOutcome {
    Done(Debounce),
    Failed,
    /// The object no longer exists.
    Gone,
}

/// What a reconcile knows of the earlier ones for its object.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct History {
    /// In a row.
    pub failures: usize,
    pub debounce: Debounce,
    /// How many objects have a change of status held back.
    pub holding: usize,
}

#[derive(Default)]
struct Entry {
    wanted: bool,
    running: bool,
    /// Counted in the backlog.
    behind: bool,
    history: History,
    timer: Option<Instant>,
    /// Keeps the last reconcile's interests alive.
    trigger: Option<Trigger>,
}

#[derive(Default)]
struct Queue {
    entries: HashMap<Key, Entry>,
    ready: VecDeque<Key>,
    timers: BTreeSet<(Instant, Key)>,
    holding: HashSet<Key>,
    /// How many objects await a reconcile, are in one, have failed their last, or have a change of status held back.
    backlog: usize,
}

impl Queue {
    fn request(&mut self, key: Key, time: Option<Instant>) {
        let entry = self.entries.entry(key.clone()).or_default();
        match time {
            None if entry.wanted => {}
            None => {
                entry.wanted = true;
                self.backlog += usize::from(!std::mem::replace(&mut entry.behind, true));
                self.ready.extend((!entry.running).then_some(key));
            }
            Some(time) if entry.timer.is_some_and(|earlier| earlier <= time) => {}
            Some(time) => {
                if let Some(later) = entry.timer.replace(time) {
                    self.timers.remove(&(later, key.clone()));
                }
                self.timers.insert((time, key));
            }
        }
    }

    fn start(&mut self) -> Option<(Key, History)> {
        let key = self.ready.pop_front()?;
        let entry = self.entries.entry(key.clone()).or_default();
        (entry.wanted, entry.running) = (false, true);
        if let Some(time) = entry.timer.take() {
            self.timers.remove(&(time, key.clone()));
        }
        Some((key, History { holding: self.holding.len(), ..entry.history }))
    }

    fn finish(&mut self, key: Key, trigger: Trigger, outcome: &ReconcileOutcome) {
        let entry = self.entries.entry(key.clone()).or_default();
        (entry.running, entry.trigger) = (false, Some(trigger));
        let History { failures, debounce, .. } = &mut entry.history;
        *failures = if matches!(outcome, ReconcileOutcome::Failed) { *failures + 1 } else { 0 };
        if let ReconcileOutcome::Done(latest) = outcome {
            *debounce = *latest;
        }
        match outcome {
            ReconcileOutcome::Done(debounce) if debounce.is_holding() => self.holding.insert(key.clone()),
            _ => self.holding.remove(&key),
        };
        let retry = Instant::now() + backoff(FIRST_WRITE_RETRY, *failures);
        entry.behind = entry.wanted || *failures > 0 || self.holding.contains(&key);
        self.backlog -= usize::from(!entry.behind);
        match outcome {
            _ if entry.wanted => self.ready.push_back(key),
            ReconcileOutcome::Gone => drop(self.entries.remove(&key)),
            ReconcileOutcome::Failed => self.request(key, Some(retry)),
            ReconcileOutcome::Done(_) => {}
        }
    }

    fn fire_timer(&mut self) {
        if let Some((_, key)) = self.timers.pop_first() {
            self.entries.entry(key.clone()).or_default().timer = None;
            self.request(key, None);
        }
    }
}

/// Serves requests until a reconcile panics.
pub(crate) async fn run<F>(
    subscribe: impl FnOnce(Requests),
    reconcile: impl Fn(Key, Trigger, History) -> F,
    report_backlog: impl Fn(usize),
) -> anyhow::Result<()>
where
    F: Future<Output = ReconcileOutcome> + Send + 'static,
{
    let (requests, mut received) = mpsc::unbounded_channel();
    subscribe(requests.clone());
    let (mut queue, mut running) = (Queue::default(), JoinSet::new());
    loop {
        // Taking all requests first folds a burst of changes into one reconcile.
        while let Ok((key, time)) = received.try_recv() {
            queue.request(key, time);
        }
        while running.len() < CONCURRENCY
            && let Some((key, history)) = queue.start()
        {
            let trigger = Trigger::new(key.clone(), requests.clone());
            let work = reconcile(key.clone(), trigger.clone(), history);
            running.spawn(async move { (work.await, key, trigger) });
        }
        report_backlog(queue.backlog);
        let timer = queue.timers.first().map(|(time, _)| *time);
        tokio::select! {
            Some((key, time)) = received.recv() => queue.request(key, time),
            Some(finished) = running.join_next() => {
                let (outcome, key, trigger) = finished?;
                queue.finish(key, trigger, &outcome);
            }
            () = tokio::time::sleep_until(timer.unwrap_or_else(Instant::now)), if timer.is_some() => queue.fire_timer(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controller::trigger::for_test;

    fn key() -> Key {
        Key::new("site", "a")
    }

    #[test]
    fn a_change_during_a_reconcile_causes_exactly_one_more() {
        let mut queue = Queue::default();
        queue.request(key(), None);
        assert!(queue.start().is_some());
        queue.request(key(), None);
        queue.request(key(), None);
        assert_eq!(queue.start(), None);
        queue.finish(key(), for_test().0, &ReconcileOutcome::Gone);
        assert_eq!((queue.start(), queue.start()), (Some((key(), History::default())), None));
        queue.finish(key(), for_test().0, &ReconcileOutcome::Gone);
        assert!(queue.entries.is_empty());
    }

    #[test]
    fn a_failure_is_retried_and_counted() {
        let mut queue = Queue::default();
        queue.request(key(), None);
        for failures in 0..3 {
            assert_eq!(queue.start(), Some((key(), History { failures, ..Default::default() })));
            queue.finish(key(), for_test().0, &ReconcileOutcome::Failed);
            assert_eq!(queue.start(), None);
            queue.fire_timer();
        }
    }

    #[test]
    fn an_object_is_in_the_backlog_until_nothing_is_left_to_write() {
        let (mut queue, mut held) = (Queue::default(), Debounce::default());
        held.hold(crate::controller::debounce::Urgency::Soon, Instant::now(), 0);
        let outcomes = [
            ReconcileOutcome::Failed,
            ReconcileOutcome::Done(held),
            ReconcileOutcome::Done(Debounce::default()),
            ReconcileOutcome::Gone,
        ];
        let backlogs = outcomes.map(|outcome| {
            queue.request(key(), None);
            queue.start();
            let during = queue.backlog;
            queue.finish(key(), for_test().0, &outcome);
            (during, queue.backlog)
        });
        assert_eq!(backlogs, [(1, 1), (1, 1), (1, 0), (1, 0)]);
        queue.request(key(), Some(Instant::now()));
        assert_eq!(queue.backlog, 0, "a reconcile that is not yet due");
    }
}
