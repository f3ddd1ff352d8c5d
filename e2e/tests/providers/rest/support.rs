//! What these tests share. Their cluster is called `c`.

pub use openshift_agent_lab::sim::installer::rest::{Fate, Records, credential};

pub use crate::support::*;

pub fn over_rest(control_planes: usize, workers: usize) -> ClusterManifests {
    ClusterManifests::new("c", control_planes, workers).rest(true)
}

pub fn installer(fields: Value) -> Value {
    spec(json!({"installer": fields}))
}

pub fn secret(name: &str, keys: Value) -> Value {
    json!({"kind": "Secret", "metadata": {"name": name}, "stringData": keys})
}

pub fn records<T>(site: &Site, look: impl FnOnce(&mut Records) -> T) -> T {
    site.simulators(|state| look(&mut state.installer.rest))
}

/// How often the installer has carried out this call.
pub fn times(site: &Site, call: &str) -> usize {
    records(site, |it| it.changes.iter().filter(|change| *change == call).count())
}

/// As the installer's collector does with a record that has not changed for twenty days.
pub fn collect_cluster(site: &Site) {
    site.simulators(|state| state.installer.forget_cluster("c"));
}

/// Waits until this many day-2 hosts have both of their certificates.
pub async fn wait_admitted(site: &Site, hosts: usize) -> Result<()> {
    site.wait_for_count(CONFIG, hosts, |it| it.is("CertificatesApproved") && it.is("HostInstalled")).await.map(drop)
}

pub async fn wait_config_saying(site: &Site, text: &str) -> Result<()> {
    site.wait_for_count(CONFIG, 1, |it| it.message("Ready").contains(text)).await.context(text.to_owned()).map(drop)
}
