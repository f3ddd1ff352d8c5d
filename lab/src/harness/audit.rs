//! What must hold at the end of every test, whatever it was about.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Site;
use crate::{api::unless_missing, json::Json, kinds, providers::Instance, tls};

impl Site {
    /// Adds text that [`Site::finish`] must not find. Applied pull secrets are added by themselves.
    pub fn keep_secret(&self, secret: &str) {
        // Anything shorter could turn up by chance.
        if secret.len() >= 8 {
            self.secrets.lock().push(secret.into());
        }
    }

    /// Fails on an RBAC refusal, a provider's exit or panic, a host turned away, an invalid request, or a leaked secret.
    /// Then it ends the providers, and deletes the site's ClusterImageSets.
    pub async fn finish(self) -> Result<()> {
        self.audit().await?;
        self.kill_providers().await?;
        self.delete_image_sets().await
    }

    async fn audit(&self) -> Result<()> {
        let mut problems = Vec::new();
        let mut published = Vec::new();
        for instance in &self.providers {
            let (binary, log) = (instance.provider.binary(), instance.log());
            problems.extend(instance.unexpected_exit());
            problems.extend(log.lines().filter(|line| line.contains("panicked at")).map(str::to_owned));
            let forbidden = instance.api_proxy.requests().into_iter().filter(|request| request.is_forbidden());
            problems.extend(forbidden.map(|request| format!("{binary} was refused: {}", request.message)));
            published.push((format!("the log of {binary}"), log));
            if instance.serves_plain_metrics() {
                match self.scrape(instance).await {
                    Ok(metrics) => published.push((format!("the metrics of {binary}"), metrics)),
                    Err(error) => problems.push(format!("the metrics of {binary} cannot be read: {error:#}")),
                }
            }
        }
        for (name, record) in self.hosts() {
            problems.extend(record.turned_away.iter().map(|why| format!("host {name} was turned away: {why}")));
        }
        for event in self.list("Event").await? {
            published.push((format!("Event {}", event.name()), event.to_string()));
        }

        let state = self.simulated.state.lock();
        published.extend(state.provider_conditions.iter().map(|message| ("a condition".into(), message.clone())));
        problems.extend(state.refused_writes.iter().map(|write| format!("a simulator could not write {write}")));
        problems.extend(state.installer.rest.invalid.iter().map(|request| format!("the installer was sent {request}")));
        let secrets = [state.secrets.clone(), self.secrets.lock().clone()].concat();
        drop(state);
        for (place, text) in published {
            let leaks = text.lines().filter(|line| secrets.iter().any(|secret| line.contains(secret)));
            problems.extend(leaks.map(|line| format!("a secret shows in {place}: {line}")));
        }
        problems.sort();
        problems.dedup();
        ensure!(problems.is_empty(), "{}\n\n{}", problems.join("\n"), self.describe());
        Ok(())
    }

    /// They have no namespace, so each provider that started later would have to list them.
    async fn delete_image_sets(&self) -> Result<()> {
        let image_sets = unless_missing(self.api.list("ClusterImageSet", "").await)?.unwrap_or_default();
        for image_set in image_sets.iter().filter(|it| it.name().starts_with(&self.namespace)) {
            unless_missing(self.api.delete(image_set).await)?;
        }
        Ok(())
    }

    async fn scrape(&self, instance: &Instance) -> Result<String> {
        let request = tls::client(&self.lab.ca.pem)?.get(format!("http://{}/metrics", instance.metrics));
        Ok(request.timeout(Duration::from_secs(10)).send().await?.error_for_status()?.text().await?)
    }

    /// `Kind name` of all that belongs to a cluster and still exists, leaving out what only a user creates.
    pub fn leftovers(&self) -> Vec<String> {
        let view = self.view();
        let made = [
            kinds::CLUSTER_API,
            kinds::INSTALLER,
            &[kinds::CONTROL_PLANE, kinds::CONFIG, "Metal3Machine", "LabMachine"],
        ];
        let applied = self.applied.lock();
        let data = ["Secret", "ConfigMap"].into_iter().flat_map(|kind| view.all(kind));
        let data = data.filter(|object| !applied.contains(object.name()));
        // Image sets are shared by all sites, so they are known by who used them.
        let used = self.simulated.state.lock().image_sets_used.clone();
        let image_sets = used.iter().filter_map(|name| view.get("ClusterImageSet", name));
        let objects = made.concat().into_iter().flat_map(|kind| view.all(kind)).chain(data).chain(image_sets);
        let records = &self.simulated.state.lock().installer.rest;
        let records = records.clusters.keys().chain(records.infra_envs.keys());
        let records = records.map(|key| format!("the installer's record {key}"));
        objects.map(|object| format!("{} {}", object.kind(), object.name())).chain(records).collect()
    }

    /// Waits until there are no [`Site::leftovers`].
    pub async fn wait_nothing_left(&self) -> Result<()> {
        let waited = self.wait_until("all to be deleted", |_| self.leftovers().is_empty()).await;
        waited.map_err(|error| error.context(format!("left over: {:?}", self.leftovers())))
    }
}
