//! Prometheus metrics. No label holds an object's name, so the number of series is bounded.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

#[derive(Clone)]
pub(crate) struct ReconcileMetrics {
    total: Counter,
    errors: Counter,
    seconds: Histogram,
}

impl ReconcileMetrics {
    pub fn register(registry: &mut Registry) -> Self {
        let seconds = Histogram::new(exponential_buckets(0.001, 4.0, 9));
        let metrics = Self { total: Counter::default(), errors: Counter::default(), seconds };
        registry.register("reconciles", "Reconciles run", metrics.total.clone());
        registry.register("reconcile_errors", "Reconciles that failed", metrics.errors.clone());
        registry.register("reconcile_duration_seconds", "How long a reconcile took", metrics.seconds.clone());
        metrics
    }

    pub fn count(&self, took: Duration, failed: bool) {
        self.total.inc();
        self.errors.inc_by(failed.into());
        self.seconds.observe(took.as_secs_f64());
    }
}
