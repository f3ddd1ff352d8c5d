//! The order in which waiting objects are reconciled: clusters take turns, so a large one cannot starve the rest.

use std::collections::{HashMap, VecDeque};

use crate::Key;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    /// All that a new leader has yet to read. Together they get the turns of one cluster.
    FirstPass,
    Cluster(Key),
}

#[derive(Default)]
pub(crate) struct Lanes {
    /// None is empty.
    waiting: HashMap<Lane, VecDeque<Key>>,
    turns: VecDeque<Lane>,
}

impl Lanes {
    pub fn push(&mut self, lane: Lane, key: Key) {
        let waiting = self.waiting.entry(lane.clone()).or_default();
        if waiting.is_empty() {
            self.turns.push_back(lane);
        }
        waiting.push_back(key);
    }

    pub fn pop(&mut self) -> Option<(Lane, Key)> {
        let lane = self.turns.pop_front()?;
        let waiting = self.waiting.get_mut(&lane)?;
        let key = waiting.pop_front()?;
        if waiting.is_empty() {
            self.waiting.remove(&lane);
        } else {
            self.turns.push_back(lane.clone());
        }
        Some((lane, key))
    }
}
