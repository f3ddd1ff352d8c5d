//! The life of a manager process.

mod diagnostics;
mod election;
pub mod flags;
mod go_provider;
mod health;
mod leader;
mod logging;
mod metrics;
mod retry_after;
mod servers;
mod standstill;
mod tls;
mod webhook;

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, ensure};
use kube::client::ClientBuilder;
use kube::config::Kubeconfig;
use kube::{Api, Client, Config};
use openshift_agent_connect::kubernetes;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tower::util::MapResponseLayer;
use tracing::Instrument;

use crate::controller::backoff::FailedFeatures;
use crate::controller::queue::{self, ReconcileOutcome};
use crate::controller::{Reconciler, reconcile};
use crate::hub::Hub;
use crate::process::election::Election;
use crate::process::flags::Flags;
use crate::process::go_provider::GoProvider;
use crate::process::metrics::Metrics;
use crate::process::standstill::Standstill;

/// Runs a provider until the process is told to stop. `name` is the program's.
pub fn run<P: Reconciler>(
    name: &str,
    flags: &Flags,
    build: impl FnOnce(Arc<Hub>, &mut Registry) -> anyhow::Result<P>,
) -> ExitCode {
    logging::start(flags);
    rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
    // A watch that has died leaves a cache that looks healthy, so any panic ends the process.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        std::process::exit(101);
    }));
    // The work is mostly waiting, and handing it from thread to thread costs more than a second one gains.
    let threads = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match threads.map_err(anyhow::Error::from).and_then(|threads| threads.block_on(manage(name, flags, build))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The client repeats no request. The queue retries by planning again, which is safer than an old write minutes later.
fn connect(flags: &Flags) -> anyhow::Result<Client> {
    let builder = match flags.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
        Ok(kubeconfig) => {
            let config = kubernetes::config(&kubeconfig, None);
            config.and_then(|config| kubernetes::client(&config)).map_err(anyhow::Error::from_boxed)?
        }
        Err(error) => {
            let mut in_pod = Config::incluster().ok().filter(|_| flags.kubeconfig.is_none()).ok_or(error)?;
            in_pod.default_retry = false;
            ClientBuilder::try_from(in_pod)?
        }
    };
    Ok(builder.with_layer(&MapResponseLayer::new(retry_after::into_status)).build())
}

async fn manage<P: Reconciler>(
    name: &str,
    flags: &Flags,
    build: impl FnOnce(Arc<Hub>, &mut Registry) -> anyhow::Result<P>,
) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = connect(flags).context("cannot find the management cluster")?;
    let own_namespace = flags.own_namespace.as_deref().unwrap_or(client.default_namespace());
    let leases = Api::namespaced(client.clone(), own_namespace);
    let mut election = flags.leader_elect.then(|| Election::new(&leases, name, flags));
    let hub = Arc::new(Hub::new(client.clone(), flags));
    let mut registry = Registry::with_prefix("openshift_agent");
    let reconciler = Arc::new(build(hub.clone(), &mut registry)?);
    let go_provider = GoProvider::watch(hub.clone());

    let metrics = Metrics::register(&mut registry);
    let ready = CancellationToken::new();
    let health = health::serve(servers::bind(&flags.health_probe_bind_address)?, ready.clone(), hub.clone());
    let secured = |directory| tls::follow(hub.clone(), directory, flags.enable_http2);
    let webhook_listener = servers::bind(&flags.webhook_address())?;
    let tls = webhook_listener.as_ref().map(|_| secured(Some(flags.webhook_cert_dir.clone()))).transpose()?;
    // Every replica converts, from the start: filling the caches may itself need conversions.
    let conversions = servers::serve(webhook_listener, tls, webhook::routes());
    let tls = flags.metrics_secure.then(|| secured(None)).transpose()?;
    let scrapes =
        servers::serve(servers::bind(&flags.metrics_bind_address)?, tls, servers::metrics(Arc::new(registry)));

    let mut private = Registry::with_prefix("openshift_agent");
    reconciler.register_private_metrics(&mut private);
    let listener = servers::bind(&flags.diagnostics_address)?;
    let tls = listener.as_ref().map(|_| secured(None)).transpose()?;
    let diagnostics =
        servers::serve(listener, tls, diagnostics::authorised(servers::metrics(Arc::new(private)), client.clone()));
    let lead = async {
        if let Some(election) = &mut election {
            election.look().await;
        }
        hub.filled().await;
        ready.cancel();
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "{name} is ready");
        let Some(election) = &mut election else { return act(reconciler, &client, &go_provider, &metrics).await };
        election.win().await;
        loop {
            tokio::select! {
                // After a freeze, the lost Lease must be noticed before any more work starts.
                biased;
                () = election.hold() => metrics.leader.set(0),
                ended = act(reconciler.clone(), &client, &go_provider, &metrics) => return ended,
            };
            // The API server of a single-node hub is away at each of its rollouts. A restart would list everything again.
            ensure!(election.win_back().await, "lost the Lease");
        }
    };
    tokio::select! {
        ended = lead => ended?,
        ended = health => ended?,
        ended = scrapes => ended?,
        ended = diagnostics => ended?,
        ended = conversions => ended?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    if let Some(election) = election
        && let Err(error) = election.release().await
    {
        tracing::warn!("{error}. The next leader starts when the Lease has run out");
    }
    Ok(())
}

/// Reconciles, except while the Go provider runs.
async fn act<P: Reconciler>(
    reconciler: Arc<P>,
    client: &Client,
    go_provider: &GoProvider,
    metrics: &Metrics,
) -> anyhow::Result<()> {
    metrics.leader.set(1);
    loop {
        let sign = go_provider.sign().await;
        metrics.waiting_for_go_provider.set(sign.is_some().into());
        let work = async {
            match &sign {
                Some(sign) => stand_still(&reconciler, sign).await,
                None => tokio::try_join!(control(&reconciler, client, metrics), reconciler.companion()).map(drop),
            }
        };
        tokio::select! {
            ended = work => return ended,
            () = go_provider.until_sign_is_not(sign.as_ref()) => metrics.set_backlog(0),
        }
        sign.inspect(|sign| tracing::info!("{sign} no longer shows that the Go provider is running"));
    }
}

async fn stand_still<P: Reconciler>(reconciler: &Arc<P>, sign: &str) -> anyhow::Result<()> {
    tracing::warn!("waiting for the Go provider to stop: {sign} shows that it is running");
    if !P::REPORTS_STANDSTILL {
        return std::future::pending().await;
    }
    let standstill = Arc::new(Standstill::new(sign));
    let run = |key: crate::Key, trigger, _| {
        let (reconciler, standstill) = (reconciler.clone(), standstill.clone());
        async move {
            let reported = standstill.report(&*reconciler, &key, &trigger).await;
            let reported = reported.inspect_err(|error| tracing::debug!("{error}"));
            reported.map_or(ReconcileOutcome::Failed, |()| ReconcileOutcome::Done(Default::default()))
        }
    };
    queue::run(reconciler.objects(), run, |_| ()).await
}

/// For a [`Reconciler::companion`]. The metrics of reconciles leave its own out.
pub async fn control_beside<P: Reconciler>(reconciler: &Arc<P>, client: &Client) -> anyhow::Result<()> {
    control(reconciler, client, &Metrics::register(&mut Registry::default())).await
}

async fn control<P: Reconciler>(reconciler: &Arc<P>, client: &Client, metrics: &Metrics) -> anyhow::Result<()> {
    let failed = Arc::new(Mutex::new(HashMap::<_, FailedFeatures>::new()));
    let run = |key: crate::Key, trigger, history| {
        let failed = failed.clone();
        let (reconciler, client, metrics) = (reconciler.clone(), client.clone(), metrics.clone());
        let span = tracing::warn_span!("reconcile", namespace = %key.namespace(), name = %key.name());
        let timed = async move {
            let began = Instant::now();
            let mut features = failed.lock().remove(&key).unwrap_or_default();
            let outcome = reconcile(&*reconciler, &client, (&key, &trigger), history, &mut features).await;
            failed.lock().extend((!features.is_empty()).then_some((key, features)));
            metrics.count(began.elapsed(), matches!(outcome, ReconcileOutcome::Failed));
            outcome
        };
        timed.instrument(span)
    };
    queue::run(reconciler.objects(), run, |count| metrics.set_backlog(count)).await
}
