//! Many clusters under one pair of providers, each in a namespace of its own name. The Go provider confuses clusters
//! of the same name, even in different namespaces.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::{Settings, usage::Usage};
use crate::{
    ClusterManifests, Lab, Launch, Options, Provider, Site,
    json::{base64, random_text},
    lab::SharedLab,
    link::Quality,
    process::tail,
    providers::{ApiRequest, Instance},
    sim::View,
    tls,
};

/// Of the one pull secret that all clusters share.
pub const REGISTRY_USER: &str = "fleet";
/// The Go provider polls as seldom as once a minute.
pub const PATIENCE: Duration = Duration::from_secs(1800);
const QUIET_SPELL: Duration = Duration::from_secs(2);
const PROBE_EVERY: Duration = Duration::from_millis(250);
const PROGRESS_STEP: usize = 250;

pub struct Fleet<'a> {
    pub lab: &'static Lab,
    pub providers: Vec<Instance>,
    settings: &'a Settings,
    /// Last, so that the providers end before their lab.
    _shared: Arc<SharedLab>,
}

impl<'a> Fleet<'a> {
    /// In a lab of its own, which ends with it. The providers are not started.
    pub async fn new(settings: &'a Settings) -> Result<Self> {
        Self::behind(settings, Quality::default()).await
    }

    pub async fn behind(settings: &'a Settings, link: Quality) -> Result<Self> {
        let mut fleet = Self::without_providers(settings, link, &[])?;
        for (provider, program) in Provider::BOTH.into_iter().zip([&settings.bootstrap, &settings.control_plane]) {
            let program = program.as_ref().map(std::path::absolute).transpose()?;
            fleet.providers.push(Instance::new(fleet.lab, provider, Launch { program, ..Default::default() }).await?);
        }
        Ok(fleet)
    }

    pub fn without_providers(settings: &'a Settings, link: Quality, components: &'static [PathBuf]) -> Result<Self> {
        let shared =
            SharedLab::get(Options { apart: "benchmark", site_link: Some(link), components, ..Options::default() })?;
        Ok(Self { lab: shared.lab, providers: Vec::new(), settings, _shared: shared })
    }

    pub async fn kill(&self) -> Result<()> {
        futures::future::try_join_all(self.providers.iter().map(Instance::kill)).await.map(drop)
    }

    /// Starts or restarts both.
    pub async fn start(&self) -> Result<()> {
        futures::future::try_join_all(self.providers.iter().map(Instance::start)).await.map(drop)
    }

    pub fn usage(&self) -> Result<Usage> {
        self.providers.iter().try_fold(Usage::default(), |sum, it| Ok(sum.plus(Usage::of(it.process_id()?)?)))
    }

    /// Those since the last call.
    pub fn take_requests(&self) -> Vec<ApiRequest> {
        self.providers.iter().flat_map(|instance| instance.api_proxy.take_requests()).collect()
    }

    /// Every line of both providers' metrics that is a series.
    pub async fn series(&self) -> Result<Vec<String>> {
        let (client, mut series) = (tls::client(&self.lab.ca.pem)?, Vec::new());
        for instance in &self.providers {
            let text = client.get(format!("http://{}/metrics", instance.metrics)).send().await?.text().await?;
            series.extend(text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned));
        }
        Ok(series)
    }

    /// The API server's live heap at its last collection, and the size of etcd's database, in MiB.
    pub async fn hub_sizes(&self) -> Result<[f64; 2]> {
        let text = self.lab.api.request(reqwest::Method::GET, "/metrics").send().await?.text().await?;
        let mib = |name: &str| {
            let line = text.lines().find(|line| line.starts_with(name)).with_context(|| format!("no {name}"))?;
            anyhow::Ok(line.rsplit(' ').next().unwrap_or_default().parse::<f64>()? / 1024.0 / 1024.0)
        };
        Ok([mib("go_gc_heap_live_bytes")?, mib("apiserver_storage_size_bytes")?])
    }

    pub async fn add_unrelated_secrets(&self, count: usize) -> Result<()> {
        let site = &Site::in_fleet(self.lab, "unrelated").await?;
        let data = &json!({"value": base64(random_text(20_000))});
        let create = |number: usize| async move {
            let metadata = json!({"name": format!("secret-{number}"), "namespace": site.namespace});
            site.api.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})).await
        };
        Ok(stream::iter(0..count).map(create).buffer_unordered(8).try_for_each(async |_| Ok(())).await?)
    }

    pub async fn install(&self, count: usize) -> Result<Vec<Site>> {
        let install = |_| async {
            let site = Site::in_fleet(self.lab, "site").await?;
            self.install_on(&site, &site.namespace).await.map(|()| site)
        };
        let (began, mut sites) = (Instant::now(), Vec::new());
        let mut installs = stream::iter(0..count).map(install).buffer_unordered(self.settings.at_once);
        while let Some(site) = installs.try_next().await? {
            sites.push(site);
            if sites.len() % PROGRESS_STEP == 0 {
                let (Usage { cpu, resident_mib, .. }, seconds) = (self.usage()?, began.elapsed().as_secs());
                println!("{} after {seconds} s: {cpu:.1?} of CPU, {resident_mib:.1} MiB", sites.len());
            }
        }
        Ok(sites)
    }

    /// Installs one cluster and stores copies of it until there are `count`. Leaves the providers stopped.
    pub async fn copy(&self, count: usize) -> Result<Vec<Site>> {
        let installed = Site::in_fleet(self.lab, "site").await?;
        let original = &installed;
        self.install_on(original, &format!("copy-{}", random_text(10))).await?;
        self.until_quiet().await?;
        self.kill().await?;
        let objects = &original.backup().await?;
        let copy = |number: usize| async move {
            let site = Site::in_fleet(self.lab, "site").await?;
            site.copy(original, objects).await?;
            if number.is_multiple_of(PROGRESS_STEP) {
                println!("{number} copies");
            }
            anyhow::Ok(site)
        };
        let mut sites: Vec<_> = stream::iter(1..count).map(copy).buffer_unordered(8).try_collect().await?;
        sites.push(installed);
        Ok(sites)
    }

    async fn install_on(&self, site: &Site, name: &str) -> Result<()> {
        let Settings { control_planes, workers, .. } = *self.settings;
        self.apply(site, ClusterManifests::new(name, control_planes, workers), workers).await?;
        self.wait(site, "the install", |view| site.is_installed(view, name, control_planes + workers)).await
    }

    pub async fn apply(&self, site: &Site, cluster: ClusterManifests, workers: usize) -> Result<()> {
        site.knobs(|knobs| {
            (knobs.pace, knobs.shows_every_stage) = (Duration::from_millis(self.settings.step_ms), true)
        });
        let login = json!({"auths": {"quay.io": {"auth": base64(format!("{REGISTRY_USER}:password"))}}});
        let cluster = cluster
            .config(json!({"nodeRegistration": {"kubeletExtraLabels": ["metal3.io/uuid=$METADATA_UUID"]}}))
            .patch("Secret", json!({"data": {".dockerconfigjson": base64(login.to_string())}}));
        site.apply_cluster(&if workers == 0 { cluster.without_group() } else { cluster }).await
    }

    pub async fn delete(&self, site: &Site) -> Result<()> {
        site.delete("Cluster", &site.namespace).await?;
        self.wait(site, "the deletion", |_| site.leftovers().is_empty()).await
    }

    /// Also returns the longest time that a provider took to answer `/healthz` meanwhile.
    pub async fn while_probing<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(T, Duration)> {
        let (client, mut slowest) = (tls::client(&self.lab.ca.pem)?, Duration::ZERO);
        let probes = async {
            for instance in self.providers.iter().cycle() {
                let began = Instant::now();
                client.get(format!("http://{}/healthz", instance.health)).send().await?;
                slowest = slowest.max(began.elapsed());
                tokio::time::sleep(PROBE_EVERY).await;
            }
            bail!("there is no provider to probe")
        };
        let done = tokio::select! {
            done = work => done?,
            failed = probes => return failed,
        };
        Ok((done, slowest))
    }

    /// Waits until the providers have asked nothing of the API server for a while, and have no work left.
    pub async fn until_quiet(&self) -> Result<()> {
        let calls = || self.providers.iter().map(|it| it.api_proxy.calls()).sum::<usize>();
        for _ in 0..self.settings.clusters.last().unwrap_or(&0) / 20 + 30 {
            let calls_before = calls();
            tokio::time::sleep(QUIET_SPELL).await;
            let is_backlog = |line: &String| line.strip_prefix("openshift_agent_backlog ").is_some_and(|it| it != "0");
            if calls() == calls_before && !self.series().await?.iter().any(is_backlog) {
                return Ok(());
            }
        }
        println!("The providers are still at work, so the next figures may be cut short");
        Ok(())
    }

    pub async fn wait(&self, site: &Site, what: &str, holds: impl Fn(&View) -> bool) -> Result<()> {
        let began = Instant::now();
        while !holds(&site.view()) {
            if began.elapsed() > PATIENCE || self.providers.iter().any(|it| it.unexpected_exit().is_some()) {
                let logs: Vec<_> = self.providers.iter().map(|instance| tail(&instance.log(), 20)).collect();
                bail!("{what} in {} did not end\n{}\n{}", site.namespace, site.describe(), logs.join("\n"));
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }
}
