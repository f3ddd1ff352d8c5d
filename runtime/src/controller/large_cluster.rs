//! Keeps a cluster's cost in step with its size. A control plane's reconcile reads every host, and each change of the
//! cluster concerns every host's config. Without a pause, both kinds of work would grow with the square of the size.

use std::time::Duration;

const FEW_MACHINES: usize = 10;
const FOR_EACH_FURTHER: Duration = Duration::from_millis(15);
const LONGEST: Duration = Duration::from_secs(5);

/// For how long changes gather before one reconcile answers them all. `None` for a small cluster.
pub fn pause(machines: usize) -> Option<Duration> {
    let further = u32::try_from(machines.saturating_sub(FEW_MACHINES)).unwrap_or(u32::MAX);
    (further > 0).then(|| FOR_EACH_FURTHER.saturating_mul(further).min(LONGEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_begins_after_ten_machines_and_has_a_limit() {
        let millis = [0, 10, 11, 300, usize::MAX].map(|machines| pause(machines).map(|it| it.as_millis()));
        assert_eq!(millis, [None, None, Some(15), Some(4350), Some(5000)]);
    }
}
