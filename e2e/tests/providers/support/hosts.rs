//! Short ways to talk about the hosts and configs of cluster `c`.

use openshift_agent_lab::{Hardware, Metal3Version, Options, sim::hosts::Install};

use super::*;

pub const DISCOVERY_IGNITION: &str = "openshiftassistedconfig.cluster.x-k8s.io/discovery-ignition-override";
pub const HOST_IGNITION: &str = "openshiftassistedconfig.cluster.x-k8s.io/ignition-override";

pub fn cluster(control_planes: usize, workers: usize) -> ClusterManifests {
    ClusterManifests::new("c", control_planes, workers)
}

pub fn on_metal3(metal3: Metal3Version) -> Options {
    Options { metal3, ..Options::default() }
}

pub async fn install(site: &Site, manifests: &ClusterManifests, machines: usize) -> Result<()> {
    site.apply_cluster(manifests).await?;
    site.wait_installed("c", machines).await
}

/// A merge patch for `spec.template` of the workers' config template.
pub async fn edit_worker_template(site: &Site, patch: Value) -> Result<()> {
    site.patch(CONFIG_TEMPLATE, "c-workers", json!({"spec": {"template": patch}})).await?;
    Ok(())
}

pub async fn edit_control_plane_config(site: &Site, patch: Value) -> Result<()> {
    site.patch(CONTROL_PLANE, "c", json!({"spec": {"openshiftAssistedConfigSpec": patch}})).await?;
    Ok(())
}

pub fn is_worker(object: &Value) -> bool {
    object.label("cluster.x-k8s.io/deployment-name").is_some()
}

/// Waits for any config that passes the test.
pub async fn config_where(site: &Site, what: &str, passes: impl Fn(&Value) -> bool) -> Result<Value> {
    site.wait(&format!("a config {what}"), |view| view.all(CONFIG).find(|config| passes(config)).cloned()).await
}

/// Waits for a config whose condition is False, with a message that holds `text`.
pub async fn config_saying(site: &Site, condition: &str, text: &str) -> Result<Value> {
    let says =
        |config: &Value| config.condition(condition)["status"] == "False" && config.message(condition).contains(text);
    config_where(site, &format!("whose {condition} says {text:?}"), says).await
}

/// A failing validation keeps the install from starting, while the host is approved as usual.
pub fn hold_host(site: &Site, host: &str, held: bool) {
    site.hardware(host, |it| it.failing_validation = held.then_some(("ntp-synced", "The clock is adrift")));
}

pub fn hold_install_at(site: &Site, stage: Option<&'static str>) {
    site.cluster_knobs("c", |knobs| knobs.hold_at = stage);
}

pub async fn wait_writing(site: &Site, host: &str) -> Result<()> {
    site.wait_for("Agent", &agent_name(host), |it| it.text("status.progress.currentStage") == WRITING).await.map(drop)
}

pub fn agent_name(host: &str) -> String {
    Hardware::new(host).id()
}

pub async fn approved_agent(site: &Site, host: &str) -> Result<Value> {
    site.wait_for("Agent", &agent_name(host), |agent| agent.flag("spec.approved")).await
}

/// Panics unless the host was installed exactly once.
pub fn only_install(site: &Site, host: &str) -> Install {
    let mut installs = site.host(host).installs;
    assert_eq!(installs.len(), 1, "installs of {host}");
    installs.remove(0)
}

pub async fn node(site: &Site, name: &str) -> Result<Value> {
    site.nodes("c").await?.into_iter().find(|node| node.name() == name).with_context(|| format!("no Node {name}"))
}

pub async fn node_names(site: &Site) -> Result<Vec<String>> {
    Ok(site.nodes("c").await?.iter().map(|node| node.name().to_owned()).collect())
}

pub async fn add_pull_secret(site: &Site, name: &str, password: &str) -> Result<String> {
    let content = site.pull_secret(password);
    site.apply(pull_secret(name, &content)).await?;
    Ok(content)
}

/// An Ignition config that writes each `(path, content)`.
pub fn ignition(files: &[(&str, &str)]) -> String {
    let file = |(path, content): &(&str, &str)| json!({"path": path, "mode": 420, "contents": {"source": format!("data:;base64,{}", base64(content))}});
    json!({"ignition": {"version": "3.1.0"}, "storage": {"files": files.iter().map(file).collect::<Value>()}})
        .to_string()
}

/// Gives the hosts of both pools these keys in their metadata Secrets.
pub async fn with_metadata(
    site: &Site,
    manifests: ClusterManifests,
    keys: &[(&str, &str)],
) -> Result<ClusterManifests> {
    let strings: Value = keys.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
    let spec = json!({"clusterName": "c", "metaData": {"strings": strings}});
    site.apply(json!({"kind": "Metal3DataTemplate", "metadata": {"name": "data"}, "spec": spec})).await?;
    let reference = json!({"dataTemplate": {"name": "data", "namespace": site.namespace}});
    Ok(manifests.patch("Metal3MachineTemplate", json!({"spec": {"template": {"spec": reference}}})))
}

/// A config that nothing owns, which the provider answers with a status and no more.
pub async fn add_lone_config(site: &Site, name: &str, labels: Value) -> Result<Value> {
    Ok(site.apply(json!({"kind": CONFIG, "metadata": {"name": name, "labels": labels}, "spec": {}})).await?)
}

pub async fn wait_answered(site: &Site, config: &str) -> Result<Value> {
    site.wait_for(CONFIG, config, |config| config.reason("Ready") == "WaitingForMachine").await
}
