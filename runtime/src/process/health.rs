//! The probes. They have a thread of their own, so that planning a large cluster does not make them late.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::hub::Hub;
use crate::process::servers;

const BEAT_EVERY: Duration = Duration::from_secs(5);
/// No reconcile computes for nearly so long.
const STUCK_AFTER: Duration = Duration::from_secs(120);

/// Ends only if the server fails. The thread that awaits it is the one whose life `/healthz` reports.
pub(crate) async fn serve(
    listener: Option<TcpListener>,
    ready: CancellationToken,
    hub: Arc<Hub>,
) -> anyhow::Result<()> {
    let (heart, last_beat) = watch::channel(Instant::now());
    let (report_end, mut end) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let server = servers::serve(listener, None, routes(ready, hub, last_beat));
    std::thread::Builder::new().name("health".to_owned()).spawn(move || report_end.send(runtime.block_on(server)))?;
    loop {
        tokio::select! {
            ended = &mut end => return ended?,
            () = tokio::time::sleep(BEAT_EVERY) => heart.send_replace(Instant::now()),
        };
    }
}

fn stuck(silence: Duration) -> Option<String> {
    (silence >= STUCK_AFTER).then(|| format!("the controllers have not run for {} s", silence.as_secs()))
}

fn routes(ready: CancellationToken, hub: Arc<Hub>, last_beat: watch::Receiver<Instant>) -> Router {
    let answer = |fault: Option<String>| match fault {
        None => (StatusCode::OK, "ok".to_owned()),
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, fault),
    };
    let watched = hub.clone();
    let liveness = async move || answer(stuck(last_beat.borrow().elapsed()).or_else(|| watched.frozen_cache()));
    let readiness = async move || {
        let filling = || hub.failing_watch().unwrap_or_else(|| "the caches are filling".to_owned());
        answer((!ready.is_cancelled()).then(filling))
    };
    Router::new().route("/healthz", get(liveness)).route("/readyz", get(readiness))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn busy_controllers_are_alive_and_stuck_ones_are_not() {
        assert_eq!(stuck(BEAT_EVERY * 3), None);
        assert_eq!(stuck(STUCK_AFTER).unwrap(), "the controllers have not run for 120 s");
    }
}
