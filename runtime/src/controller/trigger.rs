//! How a change finds the reconciles that read the changed thing.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::Key;

/// Asks for a reconcile of the key, now or at the given time.
pub(crate) type Requests = mpsc::UnboundedSender<(Key, Option<Instant>)>;

/// Stands for one reconcile of one object. When the next has finished, this one's interests lapse.
#[derive(Clone)]
pub struct Trigger(Arc<Target>);

struct Target {
    key: Key,
    requests: Requests,
    pause: OnceLock<Duration>,
    /// How long after a change the reconcile is due.
    delay: Option<Duration>,
    /// Held here, so that its interests last as long as this one's.
    delayed: OnceLock<Trigger>,
}

impl Trigger {
    pub(crate) fn new(key: Key, requests: Requests) -> Self {
        Self::with_delay(key, requests, None)
    }

    fn with_delay(key: Key, requests: Requests, delay: Option<Duration>) -> Self {
        Self(Arc::new(Target { key, requests, pause: OnceLock::new(), delay, delayed: OnceLock::new() }))
    }

    /// From now on in this reconcile, [`Self::for_shared`] lets changes gather for so long.
    pub fn delay_shared(&self, delay: Duration) {
        self.0.delayed.get_or_init(|| Self::with_delay(self.0.key.clone(), self.0.requests.clone(), Some(delay)));
    }

    /// For reading what all hosts of a cluster read. The read is as fresh as any other, and only the waking is late.
    pub fn for_shared(&self) -> &Self {
        self.0.delayed.get().unwrap_or(self)
    }

    /// For a read that no reconcile depends on.
    pub fn detached() -> Self {
        Self::new(Key::new("", ""), mpsc::unbounded_channel().0)
    }

    pub fn wake_at(&self, time: Instant) {
        self.0.request(Some(time));
    }

    /// The next reconcile of this object, whatever asks for it, starts no sooner than so long after this one.
    pub fn pause_afterwards(&self, pause: Duration) {
        self.0.pause.set(pause).ok();
    }

    pub(crate) fn pause(&self) -> Option<Duration> {
        self.0.pause.get().copied()
    }

    /// A longer pause than a day ends early, and the reconcile then asks for the rest.
    pub fn wake_after(&self, pause: Duration) {
        self.wake_at(Instant::now() + pause.min(Duration::from_secs(24 * 60 * 60)));
    }
}

impl Target {
    fn request(&self, time: Option<Instant>) {
        // The queue is gone only while the process ends.
        self.requests.send((self.key.clone(), time)).ok();
    }
}

/// The reconciles that have read one thing.
#[derive(Default)]
pub(crate) struct Readers(Vec<Weak<Target>>);

impl Readers {
    pub fn add(&mut self, trigger: &Trigger) {
        let reader = Arc::downgrade(&trigger.0);
        if self.0.last().is_some_and(|last| last.ptr_eq(&reader)) {
            return;
        }
        // Tidying only before the list would grow keeps this cheap for a thing that hundreds of hosts read.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&reader));
        }
        self.0.push(reader);
    }

    pub fn wake(&self) {
        self.0.iter().filter_map(Weak::upgrade).for_each(|it| it.request(it.delay.map(|delay| Instant::now() + delay)));
    }

    pub fn any(&self) -> bool {
        self.0.iter().any(|reader| reader.strong_count() > 0)
    }
}

#[cfg(test)]
pub(crate) fn for_test() -> (Trigger, mpsc::UnboundedReceiver<(Key, Option<Instant>)>) {
    let (requests, received) = mpsc::unbounded_channel();
    (Trigger::new(Key::new("site", "reader"), requests), received)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_shared_read_wakes_late_and_it_lapses_with_its_reconcile() {
        let ((trigger, mut woken), delay) = (for_test(), Duration::from_secs(3));
        let [mut own, mut without_delay, mut shared] = std::array::from_fn(|_| Readers::default());
        without_delay.add(trigger.for_shared());
        trigger.delay_shared(delay);
        own.add(&trigger);
        shared.add(trigger.for_shared());
        let times = [&own, &without_delay, &shared].map(|readers| {
            readers.wake();
            woken.try_recv().unwrap().1
        });
        assert_eq!(times, [None, None, Some(Instant::now() + delay)]);
        drop(trigger);
        assert!(!shared.any());
    }
}
