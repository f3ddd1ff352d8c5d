//! Reads from outside the management cluster. They run in the background, so that a registry or a cluster that
//! hangs delays no reconcile, and all who ask the same question share one answer.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::controller::backoff::{FIRST_READ_RETRY, backoff};
use crate::controller::trigger::Readers;
use crate::{Result, Trigger};

const FIRST_POLL: Duration = Duration::from_millis(500);
const SWEEP_PERIOD: Duration = Duration::from_secs(60);
/// After a restart every cluster of a fleet is asked at once, and each connection costs memory.
const TURNS: usize = 16;
/// A slower read goes on without its turn, so that those that hang keep nobody waiting for long.
const TURN: Duration = Duration::from_millis(250);

pub struct AsyncCache<Q, A> {
    state: Arc<Mutex<State<Q, A>>>,
    /// How long an answer is kept when nobody needs it.
    keep_for: Duration,
    turns: Arc<Semaphore>,
}

struct State<Q, A> {
    entries: HashMap<Q, Entry<A>>,
    is_swept: bool,
}

struct Entry<A> {
    answer: Option<Result<A>>,
    first_asked: Instant,
    answered: Instant,
    /// When the answer was first handed out.
    first_read: Option<Instant>,
    running: bool,
    failures: usize,
    readers: Readers,
}

impl<A> Entry<A> {
    fn is_kept(&self, now: Instant, keep_for: Duration) -> bool {
        self.running || self.readers.any() || now < self.answered + keep_for
    }
}

impl<Q: Clone + Eq + Hash + Send + 'static, A: Clone + Send + 'static> AsyncCache<Q, A> {
    pub fn new(keep_for: Duration) -> Self {
        Self {
            state: Arc::new(Mutex::new(State { entries: HashMap::new(), is_swept: false })),
            keep_for,
            turns: Arc::new(Semaphore::new(TURNS)),
        }
    }

    /// The latest answer, or `None` until the first arrives. A failure is retried with a growing pause, and a
    /// success is asked again once it is older than `max_age`.
    pub fn get<F>(
        &self,
        question: Q,
        max_age: Option<Duration>,
        trigger: &Trigger,
        ask: impl FnOnce() -> F,
    ) -> Option<Result<A>>
    where
        F: Future<Output = Result<A>> + Send + 'static,
    {
        self.paced(question, |entry| Some(entry.answered + max_age?), trigger, ask)
    }

    /// For an answer that is expected to change: asks again soon at first, and ever less often, up to `max_age`.
    pub fn poll<F>(
        &self,
        question: Q,
        max_age: Duration,
        trigger: &Trigger,
        ask: impl FnOnce() -> F,
    ) -> Option<Result<A>>
    where
        F: Future<Output = Result<A>> + Send + 'static,
    {
        // The answer may end the polling. So a reconcile that comes late does not ask again before it has seen it.
        let due = |entry: &Entry<A>| {
            let pause = ((entry.answered - entry.first_asked) / 4).max(FIRST_POLL).min(max_age);
            Some((entry.answered + pause).max(entry.first_read? + FIRST_POLL))
        };
        self.paced(question, due, trigger, ask)
    }

    /// `due` says when a success is asked again.
    fn paced<F>(
        &self,
        question: Q,
        due: impl FnOnce(&Entry<A>) -> Option<Instant>,
        trigger: &Trigger,
        ask: impl FnOnce() -> F,
    ) -> Option<Result<A>>
    where
        F: Future<Output = Result<A>> + Send + 'static,
    {
        let (mut state, now) = (self.state.lock(), Instant::now());
        if !std::mem::replace(&mut state.is_swept, true) {
            tokio::spawn(sweep(Arc::downgrade(&self.state), self.keep_for));
        }
        let blank = || Entry {
            answer: None,
            first_asked: now,
            answered: now,
            first_read: None,
            running: false,
            failures: 0,
            readers: Readers::default(),
        };
        let entry = state.entries.entry(question.clone()).or_insert_with(blank);
        if !entry.is_kept(now, self.keep_for) {
            *entry = blank();
        }
        entry.readers.add(trigger);
        entry.first_read.get_or_insert(now);
        let due = match &entry.answer {
            _ if entry.running => None,
            None => Some(now),
            Some(Ok(_)) => due(entry),
            Some(Err(_)) => Some(entry.answered + backoff(FIRST_READ_RETRY, entry.failures)),
        };
        match due {
            Some(due) if due > now => trigger.wake_at(due),
            Some(_) => {
                entry.running = true;
                tokio::spawn(answer(self.state.clone(), question, in_turn(self.turns.clone(), ask())));
            }
            None => {}
        }
        entry.answer.clone()
    }

    /// Stores an answer that was read after our own write. A read that began before it no longer counts.
    pub fn replace(&self, question: &Q, answer: Result<A>) {
        if let Some(entry) = self.state.lock().entries.get_mut(question) {
            (entry.answer, entry.answered) = (Some(answer), Instant::now());
            entry.readers.wake();
        }
    }

    /// Brings an answer up to date with our own write, and leaves its age. If `amend` gives nothing, it is forgotten.
    pub fn amend(&self, question: &Q, amend: impl FnOnce(&A) -> Option<A>) {
        if let Some(entry) = self.state.lock().entries.get_mut(question).filter(|entry| !entry.running)
            && let Some(amended) = entry.answer.as_ref().and_then(|answer| amend(answer.as_ref().ok()?))
        {
            entry.answer = Some(Ok(amended));
            return entry.readers.wake();
        }
        self.forget(question);
    }

    /// Drops an answer that our own write has outdated, and any read that is still under way.
    pub fn forget(&self, question: &Q) {
        if let Some(entry) = self.state.lock().entries.get_mut(question) {
            let now = Instant::now();
            (entry.answer, entry.first_asked, entry.answered) = (None, now, now);
            entry.readers.wake();
        }
    }
}

/// Answers can be large and hold credentials, so they must go even if nothing more is asked.
async fn sweep<Q, A>(state: Weak<Mutex<State<Q, A>>>, keep_for: Duration) {
    loop {
        tokio::time::sleep(SWEEP_PERIOD).await;
        let (Some(state), now) = (state.upgrade(), Instant::now()) else { return };
        state.lock().entries.retain(|_, entry| entry.is_kept(now, keep_for));
    }
}

async fn in_turn<A>(turns: Arc<Semaphore>, ask: impl Future<Output = A>) -> A {
    let (turn, mut ask) = (turns.acquire().await, std::pin::pin!(ask));
    let prompt = tokio::time::timeout(TURN, &mut ask).await;
    drop(turn);
    match prompt {
        Ok(answer) => answer,
        Err(_) => ask.await,
    }
}

async fn answer<Q: Eq + Hash, A>(state: Arc<Mutex<State<Q, A>>>, question: Q, ask: impl Future<Output = Result<A>>) {
    let (asked, answer) = (Instant::now(), ask.await);
    if let Some(entry) = state.lock().entries.get_mut(&question) {
        entry.failures = if answer.is_err() { entry.failures + 1 } else { 0 };
        entry.running = false;
        if entry.answered <= asked {
            (entry.answer, entry.answered, entry.first_read) = (Some(answer), Instant::now(), None);
        }
        entry.readers.wake();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::controller::trigger::for_test;

    #[tokio::test(start_paused = true)]
    async fn a_slow_answer_does_not_undo_one_that_replaced_it() {
        let (cache, (trigger, mut woken)) = (AsyncCache::new(Duration::ZERO), for_test());
        cache.get("q", None, &trigger, || async {
            tokio::time::sleep(FIRST_READ_RETRY * 2).await;
            Ok("before")
        });
        tokio::time::sleep(FIRST_READ_RETRY).await;
        cache.replace(&"q", Ok("after"));
        for _ in 0..2 {
            woken.recv().await;
            assert_eq!(cache.get("q", None, &trigger, || async { Ok("again") }), Some(Ok("after")));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_that_began_before_a_write_is_not_believed() {
        let (cache, (trigger, mut woken)) = (AsyncCache::new(Duration::ZERO), for_test());
        cache.get("q", None, &trigger, || async {
            tokio::time::sleep(FIRST_READ_RETRY * 2).await;
            Ok("before")
        });
        tokio::time::sleep(FIRST_READ_RETRY).await;
        cache.forget(&"q");
        for expected in [None, None, Some(Ok("after"))] {
            woken.recv().await;
            assert_eq!(cache.get("q", None, &trigger, || async { Ok("after") }), expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_that_nobody_needs_is_dropped_without_a_further_question() {
        let (cache, (trigger, mut woken), held) = (AsyncCache::new(Duration::ZERO), for_test(), Arc::new(()));
        cache.get("q", None, &trigger, || std::future::ready(Ok(held.clone())));
        woken.recv().await;
        tokio::time::sleep(SWEEP_PERIOD * 2).await;
        assert_eq!(Arc::strong_count(&held), 2);
        drop(trigger);
        tokio::time::sleep(SWEEP_PERIOD * 2).await;
        assert_eq!(Arc::strong_count(&held), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn reads_that_hang_delay_the_next_by_one_turn() {
        let (cache, (trigger, mut woken), began) = (AsyncCache::new(Duration::ZERO), for_test(), Instant::now());
        for question in 0..TURNS {
            cache.get(question, None, &trigger, std::future::pending);
        }
        cache.get(TURNS, None, &trigger, || async { Ok(()) });
        woken.recv().await;
        assert_eq!(began.elapsed(), TURN);
    }

    #[tokio::test]
    async fn a_question_is_asked_once_however_many_ask() {
        let (cache, (trigger, mut woken)) = (AsyncCache::new(Duration::ZERO), for_test());
        assert_eq!(cache.get("q", None, &trigger, || async { Ok(1) }), None);
        assert_eq!(cache.get("q", None, &trigger, || async { Ok(2) }), None);
        woken.recv().await;
        assert_eq!(cache.get("q", None, &trigger, || async { Ok(3) }), Some(Ok(1)));
        assert!(woken.try_recv().is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn a_poll_slows_down_to_its_limit() {
        let (cache, (trigger, mut woken)) = (AsyncCache::new(Duration::ZERO), for_test());
        let (limit, mut pauses) = (Duration::from_secs(3), Vec::new());
        for _ in 0..20 {
            cache.poll("q", limit, &trigger, || async { Ok(()) });
            woken.recv().await;
            cache.poll("q", limit, &trigger, || async { Ok(()) });
            let pause = woken.try_recv().unwrap().1.unwrap() - Instant::now();
            tokio::time::advance(pause).await;
            pauses.push(pause);
        }
        assert!(pauses.is_sorted());
        assert_eq!((pauses.first(), pauses.last()), (Some(&FIRST_POLL), Some(&limit)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_poll_is_not_repeated_by_the_reconcile_that_first_sees_its_answer() {
        let (cache, (trigger, mut woken)) = (AsyncCache::new(Duration::ZERO), for_test());
        let poll = |answer| cache.poll("q", FIRST_POLL * 9, &trigger, || std::future::ready(Ok(answer)));
        poll(1);
        woken.recv().await;
        tokio::time::advance(FIRST_POLL * 4).await;
        for _ in 0..2 {
            assert_eq!(poll(2), Some(Ok(1)));
            assert_eq!(woken.try_recv().unwrap().1, Some(Instant::now() + FIRST_POLL));
        }
        tokio::time::advance(FIRST_POLL).await;
        poll(3);
        woken.recv().await;
        assert_eq!(poll(4), Some(Ok(3)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_is_reported_and_tried_again_after_a_pause() {
        let (cache, (trigger, mut woken)) = (AsyncCache::new(Duration::ZERO), for_test());
        cache.get("q", None, &trigger, || async { Err(Error::new("down")) });
        woken.recv().await;
        assert_eq!(cache.get("q", None, &trigger, || async { Ok(1) }), Some(Err(Error::new("down"))));
        assert_eq!(woken.try_recv().unwrap().1, Some(Instant::now() + FIRST_READ_RETRY));
        tokio::time::advance(FIRST_READ_RETRY).await;
        cache.get("q", None, &trigger, || async { Ok(2) });
        woken.recv().await;
        assert_eq!(cache.get("q", None, &trigger, || async { Ok(3) }), Some(Ok(2)));
    }

    #[tokio::test]
    async fn an_answer_is_amended_but_not_brought_back_once_it_is_forgotten() {
        let (cache, (trigger, mut woken)) = (AsyncCache::new(Duration::ZERO), for_test());
        let get = || cache.get("q", None, &trigger, || async { Ok(1) });
        get();
        woken.recv().await;
        cache.amend(&"q", |old| Some(old + 1));
        assert_eq!(get(), Some(Ok(2)));
        cache.forget(&"q");
        cache.amend(&"q", |_| Some(3));
        assert_eq!(get(), None);
    }
}
