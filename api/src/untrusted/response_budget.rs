//! Bounds the memory that all replies under way take together. Each has a limit, but hundreds can be read at once.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Most replies are smaller than this. They are never refused, whatever other clusters' servers send.
const FREE: usize = 1 << 20;
const SHARED: usize = 128 << 20;

static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// One reply's share, which is given back when this is dropped.
pub struct ResponseBudget {
    in_use: &'static AtomicUsize,
    size: usize,
}

impl Default for ResponseBudget {
    fn default() -> Self {
        Self { in_use: &IN_USE, size: 0 }
    }
}

impl ResponseBudget {
    /// For `bytes` more of the reply.
    pub fn grow(&mut self, bytes: usize) -> Result<(), String> {
        let more = (self.size + bytes).saturating_sub(FREE) - self.size.saturating_sub(FREE);
        let add = |used: usize| Some(used + more).filter(|sum| *sum <= SHARED);
        self.in_use.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).map_err(|_| {
            format!("the reply is large, and the large replies under way take all of their {} MiB", SHARED >> 20)
        })?;
        self.size += bytes;
        Ok(())
    }
}

impl Drop for ResponseBudget {
    fn drop(&mut self) {
        self.in_use.fetch_sub(self.size.saturating_sub(FREE), Ordering::Relaxed);
    }
}

/// A reply that is collected up to a limit in bytes.
pub struct BoundedBody {
    bytes: Vec<u8>,
    limit: usize,
    budget: ResponseBudget,
}

impl BoundedBody {
    /// Fails at once if the server has announced more.
    pub fn new(limit: usize, announced: Option<u64>) -> Result<Self, String> {
        let body = Self { bytes: Vec::new(), limit, budget: ResponseBudget::default() };
        body.check(announced.unwrap_or_default()).map(|()| body)
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), String> {
        self.check((self.bytes.len() + chunk.len()) as u64)?;
        self.budget.grow(chunk.len())?;
        self.bytes.extend(chunk);
        Ok(())
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn check(&self, length: u64) -> Result<(), String> {
        match self.limit {
            limit if length <= limit as u64 => Ok(()),
            limit if limit % (1 << 20) == 0 => Err(format!("the reply is larger than {} MiB", limit >> 20)),
            limit => Err(format!("the reply is larger than {} KiB", limit >> 10)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_refused_as_soon_as_it_is_known_to_be_too_large() {
        assert_eq!(BoundedBody::new(1 << 20, Some(u64::MAX)).err().unwrap(), "the reply is larger than 1 MiB");
        let mut body = BoundedBody::new(1024, None).unwrap();
        assert_eq!(
            (body.push(&[0; 1024]), body.push(&[0]).unwrap_err().as_str()),
            (Ok(()), "the reply is larger than 1 KiB")
        );
    }

    #[test]
    fn large_replies_share_one_sum_and_never_crowd_out_a_small_one() {
        static OWN: AtomicUsize = AtomicUsize::new(0);
        let [mut first, mut second] = [(); 2].map(|()| ResponseBudget { in_use: &OWN, size: 0 });
        assert_eq!((first.grow(SHARED), first.grow(FREE), second.grow(FREE)), (Ok(()), Ok(()), Ok(())));
        assert!(second.grow(1).unwrap_err().contains("128 MiB"));
        drop(first);
        assert_eq!(second.grow(SHARED), Ok(()));
        drop(second);
        assert_eq!(OWN.load(Ordering::Relaxed), 0);
    }
}
