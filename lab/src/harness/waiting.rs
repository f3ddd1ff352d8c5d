//! Waiting for something to become true, and explaining it when it does not.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use serde_json::Value;

use super::Site;
use crate::{
    json::Json,
    kinds,
    process::{tail, timeout},
    sim::View,
};

impl Site {
    /// The site's objects as the simulators' watches last saw them, which costs no request.
    pub fn view(&self) -> View {
        self.lab.world.view(&self.namespace).with(self.rest_objects())
    }

    /// Waits until `check` finds something.
    pub async fn wait<T>(&self, what: &str, mut check: impl FnMut(&View) -> Option<T>) -> Result<T> {
        let deadline = Instant::now() + timeout();
        loop {
            if let Some(found) = check(&self.view()) {
                return Ok(found);
            }
            if let Some(exit) = self.providers.iter().find_map(|instance| instance.unexpected_exit()) {
                bail!("{exit} during the wait for {what}\n{}", self.describe());
            }
            if Instant::now() > deadline {
                bail!("timed out waiting for {what}\n{}", self.describe());
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    }

    pub async fn wait_until(&self, what: &str, mut holds: impl FnMut(&View) -> bool) -> Result<()> {
        self.wait(what, |view| holds(view).then_some(())).await
    }

    /// Waits until the object exists and passes the test.
    pub async fn wait_for(&self, kind: &str, name: &str, passes: impl Fn(&Value) -> bool) -> Result<Value> {
        self.wait(&format!("{kind} {name}"), |view| view.get(kind, name).filter(|it| passes(it)).cloned()).await
    }

    /// Waits until exactly `count` objects of the kind pass the test, and returns those.
    pub async fn wait_for_count(
        &self,
        kind: &str,
        count: usize,
        passes: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>> {
        self.wait(&format!("{count} of kind {kind}"), |view| {
            let passing: Vec<_> = view.all(kind).filter(|object| passes(object)).collect();
            (passing.len() == count).then(|| passing.into_iter().cloned().collect())
        })
        .await
    }

    pub async fn wait_gone(&self, kind: &str, name: &str) -> Result<()> {
        self.wait_until(&format!("{kind} {name} to go"), |view| view.get(kind, name).is_none()).await
    }

    pub async fn wait_installed(&self, cluster: &str, machines: usize) -> Result<()> {
        let what = format!("cluster {cluster} to be installed with {machines} Machines");
        self.wait_until(&what, |view| self.is_installed(view, cluster, machines)).await
    }

    /// The installer is done, the Cluster is available, and it has this many Machines, all available.
    pub fn is_installed(&self, view: &View, cluster: &str, machines: usize) -> bool {
        let own: Vec<_> = view.all("Machine").filter(|it| it.text("spec.clusterName") == cluster).collect();
        let state = self.simulated.state.lock();
        state.installer.clusters.values().any(|row| row.capi_name == cluster && row.state == "adding-hosts")
            && view.get("Cluster", cluster).is_some_and(|cluster| cluster.is("Available"))
            && own.len() == machines
            && own.iter().all(|machine| machine.is("Available"))
    }

    /// Every object with its conditions, the hosts, and the end of each provider's log.
    pub fn describe(&self) -> String {
        let mut text = String::new();
        self.write_description(&mut text).ok();
        text
    }

    fn write_description(&self, text: &mut String) -> std::fmt::Result {
        let view = self.view();
        for object in kinds::all().into_iter().filter(|kind| kinds::is_namespaced(kind)).flat_map(|kind| view.all(kind))
        {
            let paths =
                ["status.phase", "status.debugInfo.state", "status.progress.currentStage", "status.provisioning.state"];
            let summary: Vec<_> = paths.iter().filter_map(|path| object.at(path).as_str()).collect();
            write!(text, "{} {} {}", object.kind(), object.name(), summary.join(", "))?;
            if object.deleting() {
                write!(text, " (deleting, held by {:?})", object.texts("metadata.finalizers"))?;
            }
            writeln!(text)?;
            // A healthy foreign condition explains nothing.
            let ours = kinds::PROVIDERS.contains(&object.kind());
            for condition in object.items("status.conditions") {
                let [name, status, reason, message] =
                    ["type", "status", "reason", "message"].map(|it| condition.text(it));
                let negative = ["Paused", "Deleting", "Failed", "Stopped"].contains(&name) || name.ends_with("Failed");
                if ours || status != if negative { "False" } else { "True" } {
                    writeln!(text, "    {name}={status} {reason} {message}")?;
                }
            }
        }
        for (name, record) in self.hosts() {
            let (boots, installs) = (record.boots.len(), record.installs.len());
            let trouble = [record.turned_away, record.dead_boots].concat().join("; ");
            writeln!(text, "host {name}: {boots} boots, {installs} installs {trouble}")?;
        }
        for refused in &self.simulated.state.lock().refused_writes {
            writeln!(text, "a simulator could not write {refused}")?;
        }
        for instance in &self.providers {
            writeln!(text, "--- {}\n{}", instance.provider.binary(), tail(&instance.log(), 25))?;
            let requests = instance.api_proxy.requests();
            for request in requests.iter().rev().filter(|it| it.status >= 400 && it.status != 404).take(5) {
                writeln!(text, "refused: {} {}: {} {}", request.verb, request.path, request.status, request.message)?;
            }
        }
        Ok(())
    }
}
