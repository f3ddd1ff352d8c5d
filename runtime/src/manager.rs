//! The life of a manager process.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use openshift_agent_api::fingerprint::short_hash;
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::flags::Flags;
use crate::hub::Hub;
use crate::leader::Candidate;
use crate::metrics::ReconcileMetrics;
use crate::queue::{self, Outcome};
use crate::reconcile::{Provider, reconcile};
use crate::{logging, servers};

/// Runs a provider until the process is told to stop. `name` is the program's.
pub fn run<P: Provider>(name: &str, flags: &Flags, build: impl FnOnce(Arc<Hub>) -> anyhow::Result<P>) -> ExitCode {
    logging::start(flags);
    rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
    // A watch that has died leaves a cache that looks healthy, so any panic ends the process.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        std::process::exit(101);
    }));
    // The work is mostly waiting. A thread for each core of a large node would only cost memory.
    let threads = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    match threads.map_err(anyhow::Error::from).and_then(|threads| threads.block_on(manage(name, flags, build))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn connect(flags: &Flags) -> anyhow::Result<Client> {
    let mut config = match &flags.kubeconfig {
        Some(path) => {
            Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &KubeConfigOptions::default()).await?
        }
        None => Config::infer().await?,
    };
    // The queue retries by planning again, which is safer than repeating an old write minutes later.
    config.default_retry = false;
    Ok(Client::try_from(config)?)
}

/// Shards that split a fleet by namespace or label each elect their own leader.
fn lease_name(name: &str, flags: &Flags) -> String {
    match format!("{}/{}", flags.namespace, flags.watch_filter).as_str() {
        "/" => name.to_owned(),
        shard => format!("{name}-{}", short_hash(shard.as_bytes())),
    }
}

async fn manage<P: Provider>(
    name: &str,
    flags: &Flags,
    build: impl FnOnce(Arc<Hub>) -> anyhow::Result<P>,
) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = connect(flags).await.context("cannot find the management cluster")?;
    let own_namespace = flags.own_namespace.as_deref().unwrap_or(client.default_namespace());
    let leases = Api::namespaced(client.clone(), own_namespace);
    let mut candidate = flags.leader_elect.then(|| Candidate::new(leases, lease_name(name, flags)));
    let hub = Arc::new(Hub::new(client.clone(), flags.namespace.clone(), flags.watch_filter.clone()));
    let provider = Arc::new(build(hub.clone())?);

    let mut registry = Registry::with_prefix("openshift_agent");
    let metrics = ReconcileMetrics::register(&mut registry);
    let ready = CancellationToken::new();
    let health = servers::serve(servers::bind(&flags.health_probe_bind_address)?, None, servers::health(ready.clone()));
    let tls = flags.metrics_secure.then(|| servers::self_signed(flags.enable_http2)).transpose()?;
    let scrapes =
        servers::serve(servers::bind(&flags.metrics_bind_address)?, tls, servers::metrics(Arc::new(registry)));

    let lead = async {
        hub.filled().await;
        ready.cancel();
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "{name} is ready");
        let Some(candidate) = &mut candidate else { return control(provider, metrics).await };
        candidate.win().await;
        tokio::select! {
            // After a freeze, the lost Lease must be noticed before any more work starts.
            biased;
            () = candidate.hold() => bail!("lost the Lease"),
            ended = control(provider, metrics) => ended,
        }
    };
    tokio::select! {
        ended = lead => ended?,
        ended = health => ended?,
        ended = scrapes => ended?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    if let Some(candidate) = candidate {
        candidate.release().await?;
    }
    Ok(())
}

async fn control<P: Provider>(provider: Arc<P>, metrics: ReconcileMetrics) -> anyhow::Result<()> {
    let run = |key: crate::Key, waker, failures| {
        let (provider, metrics) = (provider.clone(), metrics.clone());
        let span = tracing::warn_span!("reconcile", namespace = %key.namespace, name = %key.name);
        let timed = async move {
            let began = Instant::now();
            let outcome = reconcile(&*provider, &key, &waker, failures).await;
            metrics.count(began.elapsed(), matches!(outcome, Outcome::Failed));
            outcome
        };
        timed.instrument(span)
    };
    queue::run(|requests| provider.objects().subscribe(requests), run).await
}
