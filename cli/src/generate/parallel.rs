//! Shares the sites of a long list among the cores.

use anyhow::{Result, anyhow};

/// Fewer are not worth a thread.
const SMALLEST_SHARE: usize = 100;

fn share_size(all: usize) -> usize {
    all.div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(SMALLEST_SHARE)
}

fn on_threads<S: Send, R: Send>(
    shares: impl Iterator<Item = S>,
    work: impl Fn(S) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(shares.map(|share| scope.spawn(|| work(share))));
        threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a thread has failed"))?).collect()
    })
}

/// The result of each share, in their order.
pub fn shares<T: Sync, R: Send>(all: &[T], work: impl Fn(&[T]) -> Result<R> + Sync) -> Result<Vec<R>> {
    on_threads(all.chunks(share_size(all.len())), work)
}

/// The result of each item, in their order.
pub fn each_mut<T: Send, R: Send>(all: &mut [T], work: impl Fn(&mut T) -> R + Sync) -> Result<Vec<R>> {
    let size = share_size(all.len());
    let results = on_threads(all.chunks_mut(size), |share| Ok(Vec::from_iter(share.iter_mut().map(&work))))?;
    Ok(results.into_iter().flatten().collect())
}
