//! Prometheus metrics. No label holds an object's name, so the number of series is bounded.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

#[derive(Clone)]
pub(crate) struct Metrics {
    pub leader: Gauge,
    pub waiting_for_go_provider: Gauge,
    backlog: Gauge,
    tasks: Gauge,
    total: Counter,
    errors: Counter,
    seconds: Histogram,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let seconds = Histogram::new(exponential_buckets(0.001, 4.0, 9));
        let metrics = Self {
            leader: Gauge::default(),
            waiting_for_go_provider: Gauge::default(),
            backlog: Gauge::default(),
            tasks: Gauge::default(),
            total: Counter::default(),
            errors: Counter::default(),
            seconds,
        };
        registry.register("leader", "1 if this replica is the one that acts", metrics.leader.clone());
        registry.register(
            "waiting_for_go_provider",
            "1 while it stands still for the Go provider",
            metrics.waiting_for_go_provider.clone(),
        );
        registry.register("backlog", "Objects with work or a status still to be done", metrics.backlog.clone());
        registry.register("tasks", "Tasks that were alive at the end of the last reconcile", metrics.tasks.clone());
        registry.register("reconciles", "Reconciles run", metrics.total.clone());
        registry.register("reconcile_errors", "Reconciles that failed", metrics.errors.clone());
        registry.register("reconcile_duration_seconds", "How long a reconcile took", metrics.seconds.clone());
        metrics
    }

    pub fn set_backlog(&self, objects: usize) {
        self.backlog.set(objects.try_into().unwrap_or(i64::MAX));
    }

    pub fn count(&self, took: Duration, failed: bool) {
        let alive = tokio::runtime::Handle::current().metrics().num_alive_tasks();
        self.tasks.set(alive.try_into().unwrap_or(i64::MAX));
        self.total.inc();
        self.errors.inc_by(failed.into());
        self.seconds.observe(took.as_secs_f64());
    }
}
