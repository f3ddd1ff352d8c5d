//! The work queue: no object is reconciled twice at once, and no request is lost.

use std::collections::{BTreeSet, HashMap, HashSet};

use openshift_agent_api::keys;
use openshift_agent_api::meta::Meta;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::cache::Cache;
use crate::controller::backoff::{FIRST_WRITE_RETRY, backoff};
use crate::controller::debounce::Debounce;
use crate::controller::lanes::{Lane, Lanes};
use crate::{Key, Kind, Trigger};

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
    /// Only the first pass wants it.
    is_in_first_pass: bool,
    running: bool,
    /// Counted in the backlog.
    behind: bool,
    history: History,
    timer: Option<Instant>,
    paused_until: Option<Instant>,
    /// Keeps the last reconcile's interests alive.
    trigger: Option<Trigger>,
}

/// The namespace and name of an object's cluster.
type ClusterOf<'a> = &'a (dyn Fn(&Key) -> Key + Sync);

struct Queue<'a> {
    cluster_of: ClusterOf<'a>,
    entries: HashMap<Key, Entry>,
    ready: Lanes,
    timers: BTreeSet<(Instant, Key)>,
    holding: HashSet<Key>,
    /// How many objects await a reconcile, are in one, have failed their last, or have a change of status held back.
    backlog: usize,
}

impl<'a> Queue<'a> {
    fn new(cluster_of: ClusterOf<'a>, first_pass: Vec<Key>) -> Self {
        let (mut entries, mut ready) = (HashMap::new(), Lanes::default());
        for key in first_pass {
            entries.insert(key.clone(), Entry { is_in_first_pass: true, behind: true, ..Default::default() });
            ready.push(Lane::FirstPass, key);
        }
        Self { cluster_of, backlog: entries.len(), entries, ready, timers: BTreeSet::new(), holding: HashSet::new() }
    }

    fn line_up(&mut self, key: Key) {
        self.ready.push(Lane::Cluster((self.cluster_of)(&key)), key);
    }

    fn request(&mut self, key: Key, time: Option<Instant>) {
        let entry = self.entries.entry(key.clone()).or_default();
        if time.is_none() {
            self.backlog += usize::from(!std::mem::replace(&mut entry.behind, true));
        }
        match time.or(entry.paused_until.filter(|until| *until > Instant::now())) {
            None if entry.wanted => {}
            None => {
                (entry.wanted, entry.is_in_first_pass) = (true, false);
                if !entry.running {
                    self.line_up(key);
                }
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
        // An object that a change has moved ahead has left its old place behind.
        let is_waiting = |(lane, key): &(Lane, Key)| {
            *lane != Lane::FirstPass || self.entries.get(key).is_some_and(|entry| entry.is_in_first_pass)
        };
        let (_, key) = std::iter::from_fn(|| self.ready.pop()).find(is_waiting)?;
        let entry = self.entries.entry(key.clone()).or_default();
        (entry.wanted, entry.is_in_first_pass, entry.running) = (false, false, true);
        if let Some(time) = entry.timer.take() {
            self.timers.remove(&(time, key.clone()));
        }
        Some((key, History { holding: self.holding.len(), ..entry.history }))
    }

    fn finish(&mut self, key: Key, trigger: Trigger, outcome: &ReconcileOutcome) {
        let entry = self.entries.entry(key.clone()).or_default();
        entry.paused_until = trigger.pause().map(|pause| Instant::now() + pause);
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
            _ if entry.wanted => {
                entry.wanted = false;
                self.request(key, None);
            }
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

/// Reconciles each object now and whenever it changes, until a reconcile panics.
pub(crate) async fn run<K: Kind, F>(
    objects: &Cache<K>,
    reconcile: impl Fn(Key, Trigger, History) -> F,
    report_backlog: impl Fn(usize),
) -> anyhow::Result<()>
where
    F: Future<Output = ReconcileOutcome> + Send + 'static,
{
    let (requests, mut received) = mpsc::unbounded_channel();
    let cluster_of = |key: &Key| {
        let object = objects.peek(key.namespace(), key.name()).ok().flatten();
        Key::new(key.namespace(), object.as_ref().and_then(|it| it.label(keys::CLUSTER_NAME)).unwrap_or(key.name()))
    };
    let mut queue = Queue::new(&cluster_of, objects.subscribe(requests.clone()));
    let mut running = JoinSet::new();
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
        let mut queue = new_queue(&[]);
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
        let mut queue = new_queue(&[]);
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
        let (mut queue, mut held) = (new_queue(&[]), Debounce::default());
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

    /// An object's cluster is its namespace.
    fn new_queue(first_pass: &[&str]) -> Queue<'static> {
        Queue::new(&|key| Key::new(key.namespace(), ""), first_pass.iter().map(|name| Key::new(name, name)).collect())
    }

    fn order(queue: &mut Queue) -> Vec<String> {
        std::iter::from_fn(|| queue.start()).map(|(key, _)| key.name().to_owned()).collect()
    }

    #[test]
    fn a_small_cluster_waits_for_one_host_of_a_large_one() {
        let mut queue = new_queue(&[]);
        (0..300).for_each(|number| queue.request(Key::new("large", &number.to_string()), None));
        queue.request(Key::new("small", "only"), None);
        let order = order(&mut queue);
        assert_eq!((order[..3].join(" "), order.len()), ("0 only 1".to_owned(), 301));
    }

    #[test]
    fn an_edit_goes_ahead_of_the_first_pass_and_is_reconciled_once() {
        let mut queue = new_queue(&["a", "b", "c", "d"]);
        queue.request(Key::new("d", "d"), None);
        assert_eq!(queue.backlog, 4);
        assert_eq!(order(&mut queue), ["a", "d", "b", "c"]);
    }

    #[tokio::test(start_paused = true)]
    async fn changes_during_and_after_a_reconcile_wait_for_the_pause_that_it_asks_for() {
        for is_changed_during in [true, false] {
            let (mut queue, trigger, pause) = (new_queue(&[]), for_test().0, std::time::Duration::from_secs(3));
            queue.request(key(), None);
            assert!(queue.start().is_some());
            trigger.pause_afterwards(pause);
            is_changed_during.then(|| queue.request(key(), None));
            queue.finish(key(), trigger, &ReconcileOutcome::Done(Debounce::default()));
            (!is_changed_during).then(|| queue.request(key(), None));
            assert_eq!((queue.start(), queue.timers.first()), (None, Some(&(Instant::now() + pause, key()))));
            assert_eq!(queue.backlog, 1);
            tokio::time::advance(pause).await;
            queue.fire_timer();
            assert!(queue.start().is_some());
        }
    }
}
