//! Keeps the calls to one server that hangs from taking up every reconcile.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::controller::queue;
use crate::{Error, Result};

const AT_ONCE: usize = queue::CONCURRENCY / 4;

/// By server. Each call under way holds a copy.
#[derive(Default)]
pub struct Limiter(Mutex<HashMap<String, Arc<()>>>);

impl Limiter {
    /// The place is held until the result is dropped. `server` completes "waiting for ...".
    pub fn take(&self, server: String) -> Result<Arc<()>> {
        let mut running = self.0.lock();
        running.retain(|_, limiter| Arc::strong_count(limiter) > 1);
        match running.get(&server).is_none_or(|limiter| Arc::strong_count(limiter) <= AT_ONCE) {
            true => Ok(running.entry(server).or_default().clone()),
            false => Err(Error::stale(format!("{AT_ONCE} other calls are waiting for {server}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_hangs_leaves_room_for_the_others() {
        let limiter = Limiter::default();
        let take = |server: &str| limiter.take(server.to_owned());
        let mut taken: Vec<_> = (0..AT_ONCE).map(|_| take("slow").unwrap()).collect();
        assert!(take("slow").is_err() && take("other").is_ok());
        taken.pop();
        assert!(take("slow").is_ok());
    }
}
