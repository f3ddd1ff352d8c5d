//! Many clusters under one pair of providers, each in a namespace of its own name. The Go provider confuses clusters
//! of the same name, even in different namespaces.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::{Settings, usage::Usage};
use crate::{
    ClusterManifests, Json, Lab, Launch, Provider, Site,
    json::{base64, random_text},
    kinds::CONTROL_PLANE,
    process::tail,
    providers::{ApiRequest, Instance},
    sim::View,
    tls,
};

/// Of the one pull secret that all clusters share.
pub const REGISTRY_USER: &str = "fleet";
/// The Go provider polls as seldom as once a minute.
const PATIENCE: Duration = Duration::from_secs(1800);
const QUIET_SPELL: Duration = Duration::from_secs(2);
const PROGRESS_STEP: usize = 250;

pub struct Fleet<'a> {
    pub lab: &'static Lab,
    pub providers: Vec<Instance>,
    settings: &'a Settings,
}

impl<'a> Fleet<'a> {
    pub async fn new(lab: &'static Lab, settings: &'a Settings) -> Result<Self> {
        let mut providers = Vec::new();
        for (provider, program) in Provider::BOTH.into_iter().zip([&settings.bootstrap, &settings.control_plane]) {
            let program = program.as_ref().map(std::path::absolute).transpose()?;
            providers.push(Instance::new(lab, provider, Launch { program, ..Default::default() }).await?);
        }
        Ok(Self { lab, providers, settings })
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
        futures::future::try_join_all(self.providers.iter().map(Instance::kill)).await?;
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
        let Settings { control_planes, workers, step_ms, .. } = *self.settings;
        site.knobs(|knobs| knobs.pace = Duration::from_millis(step_ms));
        let login = json!({"auths": {"quay.io": {"auth": base64(format!("{REGISTRY_USER}:password"))}}});
        let mut manifests = ClusterManifests::new(name, control_planes, workers)
            .config(json!({"nodeRegistration": {"kubeletExtraLabels": ["metal3.io/uuid=$METADATA_UUID"]}}))
            .patch("Secret", json!({"data": {".dockerconfigjson": base64(login.to_string())}}));
        let workers_template = format!("Metal3MachineTemplate/{name}-workers");
        let templates = [workers_template.as_str(), "OpenshiftAssistedConfigTemplate", "MachineDeployment"];
        for unused in templates.into_iter().filter(|_| workers == 0) {
            manifests = manifests.patch(unused, serde_json::Value::Null);
        }
        site.apply_cluster(&manifests).await?;
        self.wait(site, "the install", |view| site.is_installed(view, name, control_planes + workers)).await
    }

    pub async fn delete(&self, site: &Site) -> Result<()> {
        site.delete("Cluster", &site.namespace).await?;
        self.wait(site, "the deletion", |_| site.leftovers().is_empty()).await
    }

    /// The time from an edit's reply until the status answers it.
    pub async fn react(&self, site: &Site) -> Result<Duration> {
        // This field starts nothing.
        let edit = json!({"spec": {"version": format!("v1.33.5+{}", random_text(6))}});
        let name = site.view().all(CONTROL_PLANE).next().context("no control plane")?.name().to_owned();
        let generation = site.patch(CONTROL_PLANE, &name, edit).await?.number("metadata.generation");
        let edited = Instant::now();
        let is_handled = |it: &serde_json::Value| it.number("status.observedGeneration") >= generation;
        while !site.view().get(CONTROL_PLANE, &name).is_some_and(is_handled) {
            anyhow::ensure!(edited.elapsed() < PATIENCE, "an edit was never answered");
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(edited.elapsed())
    }

    /// Waits until the providers have asked nothing of the API server for a while, and have all but stopped working.
    pub async fn until_quiet(&self) -> Result<()> {
        let calls = || self.providers.iter().map(|it| it.api_proxy.calls()).sum::<usize>();
        // Reads of the workload clusters show only here.
        let cpu = || self.usage().map(|usage| usage.cpu).context("a provider has ended");
        // The Go provider never stops polling.
        for _ in 0..self.settings.clusters.last().unwrap_or(&0) / 20 + 10 {
            let (calls_before, cpu_before) = (calls(), cpu()?);
            tokio::time::sleep(QUIET_SPELL).await;
            if cpu()? - cpu_before < QUIET_SPELL / 50 && calls() == calls_before {
                return Ok(());
            }
        }
        println!("The providers are still at work, so the next figures may be cut short");
        Ok(())
    }

    async fn wait(&self, site: &Site, what: &str, holds: impl Fn(&View) -> bool) -> Result<()> {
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
