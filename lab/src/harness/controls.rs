//! Steering the simulators, and reading what they recorded.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Site;
use crate::{
    ClusterKnobs, Hardware, HostRecord, SiteKnobs,
    json::{Json, merged},
    sim::{
        State,
        hosts::{Host, Medium},
        workload::Workload,
    },
};

impl Site {
    /// The simulators' whole memory of this site, for whatever has no helper.
    pub fn simulators<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.simulated.change(change)
    }

    /// They go on once the guard is dropped.
    pub async fn stop_simulators(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.simulated.turn.lock().await
    }

    pub fn knobs(&self, change: impl FnOnce(&mut SiteKnobs)) {
        self.simulators(|state| change(&mut state.knobs));
    }

    /// Has the API server track who wrote which field of the objects of [`Site::apply_cluster`].
    pub fn keep_field_managers(&self) {
        self.simulators(|state| state.field_managers.are_kept = true);
    }

    /// The cluster need not exist yet.
    pub fn cluster_knobs(&self, cluster: &str, change: impl FnOnce(&mut ClusterKnobs)) {
        self.simulators(|state| change(state.cluster_knobs.entry(cluster.into()).or_default()));
    }

    /// Changes a host's hardware. A host that the lab does not know yet starts from the default.
    pub fn hardware(&self, host: &str, change: impl FnOnce(&mut Hardware)) {
        let new = || Host::new(Hardware::new(host));
        self.simulators(|state| change(&mut state.hosts.entry(host.into()).or_insert_with(new).hardware));
    }

    /// A BareMetalHost for that hardware, with `patch` merged in.
    pub async fn add_host(&self, name: &str, patch: Value) -> Result<()> {
        let mut mac = None;
        self.hardware(name, |hardware| mac = hardware.macs.first().cloned());
        let spec = json!({"online": false, "bootMACAddress": mac});
        let host = json!({"kind": "BareMetalHost", "metadata": {"name": name}, "spec": spec});
        self.apply(merged(host, &patch)).await?;
        Ok(())
    }

    /// Boots hardware that no infrastructure provider knows from a Machine's bootstrap data. No gate holds it.
    pub async fn boot_stray(&self, name: &str, machine: &str) -> Result<()> {
        let machine = self.get("Machine", machine).await?;
        let reference = machine.at("spec.infrastructureRef");
        let infrastructure = self.get(reference.kind(), reference.text("name")).await?;
        let image = infrastructure.at("spec.image");
        let medium = if image[self.api.metal3.format_key()] == "live-iso" {
            Medium::LiveIso(image.text("url").into())
        } else {
            let name = machine
                .at("spec.bootstrap.dataSecretName")
                .as_str()
                .context("the Machine has no bootstrap data yet")?;
            Medium::UserData(self.get("Secret", name).await?.secret("value").context("the bootstrap data is empty")?)
        };
        self.boot(name, medium);
        Ok(())
    }

    /// Boots a host by hand.
    pub fn boot(&self, name: &str, medium: Medium) {
        let new = || Host::new(Hardware::new(name));
        self.simulators(|state| state.hosts.entry(name.into()).or_insert_with(new).boot("", "by hand", medium));
    }

    pub fn hosts(&self) -> BTreeMap<String, HostRecord> {
        self.simulated.state.lock().hosts.iter().map(|(name, host)| (name.clone(), host.record.clone())).collect()
    }

    pub fn host(&self, name: &str) -> HostRecord {
        self.hosts().remove(name).unwrap_or_default()
    }

    /// What each disk of a host holds. An installed one holds `OpenShift` and its cluster's ID.
    pub fn contents(&self, host: &str) -> Vec<String> {
        let state = self.simulated.state.lock();
        state.hosts.get(host).iter().flat_map(|host| &host.hardware.disks).map(|disk| disk.contents.clone()).collect()
    }

    /// The newest workload cluster of that Cluster, if its install has begun.
    pub fn workload<T>(&self, cluster: &str, look: impl FnOnce(&mut Workload) -> T) -> Option<T> {
        self.simulators(|state| state.workloads.of_cluster(cluster).last().map(look))
    }

    /// How many installs of that Cluster got past their preparation.
    pub fn installs_begun(&self, cluster: &str) -> usize {
        self.simulated.state.lock().workloads.of_cluster(cluster).count()
    }
}
