//! Short ways to say what most of these tests say.

pub mod bystander;
pub mod go_provider;
pub mod hosts;
pub mod hub_mirrors;
pub mod members;
pub mod rules;

use std::collections::BTreeSet;

pub use anyhow::{Context, Result};
pub use openshift_agent_lab::{
    ClusterManifests, ERASE_UNTIL, Infrastructure, Json, Provider, Reachability, Site, TOMORROW, is_over_rest,
    json::{base64, merged},
    kinds::{CONFIG, CONFIG_TEMPLATE, CONTROL_PLANE},
};
pub use serde_json::{Value, json};

pub const INSTALL: &str = "AgentClusterInstall";
pub const RECORD: &str = "openshift-agent.cluster.x-k8s.io/install";
pub const OTHER_DISKS: &str = "openshift-agent.cluster.x-k8s.io/other-disks";
pub const REPOSITORY: &str = "cluster.x-k8s.io/release-image-repository-override";
pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
pub const OCP: &str = "quay.io/openshift-release-dev/ocp-release";
pub const WRITING: &str = "Writing image to disk";

/// The single-node cluster `c`.
pub fn single() -> ClusterManifests {
    ClusterManifests::new("c", 1, 0)
}

pub fn spec(patch: Value) -> Value {
    json!({"spec": patch})
}

pub fn config(patch: Value) -> Value {
    json!({"spec": {"config": patch}})
}

pub fn annotation(key: &str, value: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {key: value.into()}}})
}

pub fn config_map(name: &str, data: Value) -> Value {
    json!({"kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

pub fn pull_secret(name: &str, content: &str) -> Value {
    let data = json!({".dockerconfigjson": base64(content)});
    json!({"kind": "Secret", "metadata": {"name": name}, "type": "kubernetes.io/dockerconfigjson", "data": data})
}

pub fn kubeconfig_secret(name: &str, kubeconfig: &str) -> Value {
    json!({"kind": "Secret", "metadata": {"name": name}, "data": {"value": base64(kubeconfig)}})
}

pub fn kubeconfig_ref(secret: Option<&str>) -> Value {
    spec(json!({"kubeconfigSecretRef": secret.map(|name| json!({"name": name}))}))
}

pub fn record_of(control_plane: &Value) -> Value {
    control_plane.annotation(RECORD).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

pub fn infrastructure_template(name: &str) -> Value {
    json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "Metal3MachineTemplate", "name": name})
}

pub fn is_control_plane(machine: &Value) -> bool {
    machine.label(CONTROL_PLANE_LABEL).is_some()
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

/// A site whose cluster has installed.
pub async fn installed(name: &str, cluster: &ClusterManifests, machines: usize) -> Result<Site> {
    let site = Site::new(name).await?;
    site.apply_cluster(cluster).await?;
    site.wait_ready(&cluster.name, machines).await?;
    Ok(site)
}

/// A site whose hosts have booted, and do not register until [`Steps::proceed`].
pub async fn discovering(name: &str, cluster: &ClusterManifests, hosts: usize) -> Result<Site> {
    let site = Site::new(name).await?;
    // Tests edit such a cluster by applying other manifests.
    site.keep_field_managers();
    site.cluster_knobs(&cluster.name, |knobs| knobs.hold_registration = true);
    site.apply_cluster(cluster).await?;
    site.wait_until("the hosts to boot", |_| site.boots() == hosts).await?;
    Ok(site)
}

/// A site whose hosts are writing their disks until [`Steps::proceed`].
pub async fn installing(name: &str, cluster: &ClusterManifests) -> Result<Site> {
    let site = Site::new(name).await?;
    site.cluster_knobs(&cluster.name, |knobs| knobs.hold_at = Some(WRITING));
    site.apply_cluster(cluster).await?;
    site.wait_condition(&cluster.name, "Installed", "False", &[WRITING]).await?;
    site.wait_condition(&cluster.name, "KubeconfigAvailable", "True", &[]).await?;
    Ok(site)
}

/// The pull secret that the installer uses for cluster `c`.
pub fn installers_pull_secret(site: &Site) -> Option<String> {
    if is_over_rest() {
        return site.simulators(|it| Some(it.installer.rest.clusters.get("c")?.fields.text("pull_secret").into()));
    }
    let view = site.view();
    view.get("Secret", view.get("ClusterDeployment", "c")?.text("spec.pullSecretRef.name"))?.secret(".dockerconfigjson")
}

/// One of the install manifests that the installer has for cluster `c`.
pub fn installers_manifest(site: &Site, file: &str) -> Option<String> {
    if is_over_rest() {
        return site.simulators(|it| it.installer.rest.clusters.get("c")?.manifests.get(file).cloned());
    }
    let view = site.view();
    let names = view.get(INSTALL, "c")?.items("spec.manifestsConfigMapRefs");
    names.iter().find_map(|it| Some(view.get("ConfigMap", it.text("name"))?["data"][file].as_str()?.into()))
}

/// What a condition names while the installer does not answer.
pub fn dead_installer() -> &'static [&'static str] {
    if is_over_rest() { &["cannot list the clusters at http"] } else { &["AgentClusterInstall c", "assisted-service"] }
}

fn says(object: &Value, type_: &str, status: &str, parts: &[&str]) -> bool {
    let text = format!("{} {}", object.reason(type_), object.message(type_));
    object.condition(type_)["status"] == status && parts.iter().all(|part| text.contains(part))
}

pub trait Steps {
    /// Lifts every hold on the simulators.
    fn proceed(&self, cluster: &str);
    fn boots(&self) -> usize;
    fn by_digest(&self, repository: &str, tag: &str) -> String;
    /// Each host that was used was booted once and installed once, in one install of cluster `c`.
    fn assert_installed_once(&self, hosts: usize);
    /// Of the newest cluster that was installed under this name.
    fn cluster_id(&self, cluster: &str) -> String;
    async fn published_kubeconfig(&self, cluster: &str) -> Result<String>;
    async fn uids(&self, kind: &str) -> Result<BTreeSet<String>>;
    /// Patches a control plane, and returns it once the provider has handled that generation.
    async fn edit(&self, name: &str, patch: Value) -> Result<Value>;
    /// Returns the control plane after a whole pass that began later than this call.
    async fn after_a_pass(&self, name: &str) -> Result<Value>;
    /// Waits for a control plane's condition whose reason and message together have all the `parts`.
    async fn wait_condition(&self, name: &str, type_: &str, status: &str, parts: &[&str]) -> Result<Value>;
    /// The same for any config whose condition is False.
    async fn wait_config(&self, type_: &str, parts: &[&str]) -> Result<Value>;
    async fn allow_erase(&self, cluster: &str, is_allowed: bool) -> Result<()>;
    async fn wait_stage(&self, name: &str, stage: &str) -> Result<Value>;
    /// Waits until the cluster is installed and its control plane has nothing left to report.
    async fn wait_ready(&self, name: &str, machines: usize) -> Result<Value>;
    async fn scale_workers(&self, cluster: &str, replicas: usize) -> Result<()>;
    /// `name` follows `openshift_agent_`.
    async fn metric(&self, provider: Provider, name: &str) -> Result<usize>;
    async fn reconciles(&self, provider: Provider) -> Result<usize>;
    /// Waits until the provider has ended more reconciles than that.
    async fn wait_reconciles(&self, provider: Provider, more_than: usize) -> Result<()>;
    /// Deletes the Cluster, and checks that nothing is left and that every host is free.
    async fn delete_and_finish(self, cluster: &str) -> Result<()>;
    async fn assert_all_is_freed_and_finish(self) -> Result<()>;
}

impl Steps for Site {
    fn proceed(&self, cluster: &str) {
        self.cluster_knobs(cluster, |knobs| (knobs.hold_registration, knobs.hold_at) = (false, None));
    }

    fn boots(&self) -> usize {
        self.hosts().values().map(|host| host.boots.len()).sum()
    }

    fn by_digest(&self, repository: &str, tag: &str) -> String {
        format!("{repository}@{}", self.lab.registry.release(tag).expect("a tag of the lab's").digest)
    }

    #[track_caller]
    fn assert_installed_once(&self, hosts: usize) {
        let counts = self.hosts().into_values().map(|host| (host.boots.len(), host.installs.len()));
        let used: Vec<_> = counts.filter(|counts| *counts != (0, 0)).collect();
        assert_eq!((used, self.installs_begun("c")), (vec![(1, 1); hosts], 1), "{}", self.describe());
    }

    fn cluster_id(&self, cluster: &str) -> String {
        self.workload(cluster, |workload| workload.id.clone()).expect("an install has begun")
    }

    async fn published_kubeconfig(&self, cluster: &str) -> Result<String> {
        self.get("Secret", &format!("{cluster}-kubeconfig")).await?.secret("value").context("no kubeconfig")
    }

    async fn uids(&self, kind: &str) -> Result<BTreeSet<String>> {
        Ok(self.list(kind).await?.iter().filter(|it| !it.deleting()).map(|it| it.uid().to_owned()).collect())
    }

    async fn edit(&self, name: &str, patch: Value) -> Result<Value> {
        let generation = self.patch(CONTROL_PLANE, name, patch).await?.number("metadata.generation");
        self.wait_for(CONTROL_PLANE, name, |it| it.number("status.observedGeneration") >= generation).await
    }

    async fn after_a_pass(&self, name: &str) -> Result<Value> {
        // `spec.version` starts nothing, and a new value makes a new generation.
        let generation = self.get(CONTROL_PLANE, name).await?.number("metadata.generation");
        self.edit(name, spec(json!({"version": format!("v1.33.5+{generation}")}))).await
    }

    async fn wait_condition(&self, name: &str, type_: &str, status: &str, parts: &[&str]) -> Result<Value> {
        let passes = |object: &Value| says(object, type_, status, parts);
        self.wait_for(CONTROL_PLANE, name, passes).await.with_context(|| format!("{type_}={status} with {parts:?}"))
    }

    async fn wait_config(&self, type_: &str, parts: &[&str]) -> Result<Value> {
        let passes = |config: &&Value| says(config, type_, "False", parts);
        self.wait(&format!("a config with {type_}=False and {parts:?}"), |view| view.all(CONFIG).find(passes).cloned())
            .await
    }

    async fn allow_erase(&self, cluster: &str, is_allowed: bool) -> Result<()> {
        self.patch("Cluster", cluster, annotation(ERASE_UNTIL, json!(is_allowed.then_some(&*TOMORROW)))).await?;
        Ok(())
    }

    async fn wait_stage(&self, name: &str, stage: &str) -> Result<Value> {
        let waited = self.wait_for(CONTROL_PLANE, name, |it| it.text("status.install.stage") == stage).await;
        waited.with_context(|| format!("stage {stage}"))
    }

    async fn wait_ready(&self, name: &str, machines: usize) -> Result<Value> {
        self.wait_installed(name, machines).await?;
        let is_ready = |it: &Value| {
            it.is("Ready") && it.is("AcceptingHosts") && it.at("status.availableReplicas") == it.at("status.replicas")
        };
        self.wait_for(CONTROL_PLANE, name, is_ready).await
    }

    async fn scale_workers(&self, cluster: &str, replicas: usize) -> Result<()> {
        self.patch("MachineDeployment", &format!("{cluster}-workers"), spec(json!({"replicas": replicas}))).await?;
        Ok(())
    }

    async fn metric(&self, provider: Provider, name: &str) -> Result<usize> {
        let url = format!("http://{}/metrics", self.provider(provider).metrics);
        let text = openshift_agent_lab::tls::client(&self.lab.ca.pem)?.get(url).send().await?.text().await?;
        let start = format!("openshift_agent_{name} ");
        Ok(text.lines().find_map(|line| line.strip_prefix(&start)).with_context(|| format!("no {name}"))?.parse()?)
    }

    async fn reconciles(&self, provider: Provider) -> Result<usize> {
        self.metric(provider, "reconciles_total").await
    }

    async fn wait_reconciles(&self, provider: Provider, more_than: usize) -> Result<()> {
        let ended = || async { Ok((self.reconciles(provider).await? > more_than).then_some(())) };
        openshift_agent_lab::process::poll("a reconcile", ended).await
    }

    async fn delete_and_finish(self, cluster: &str) -> Result<()> {
        self.delete("Cluster", cluster).await?;
        self.assert_all_is_freed_and_finish().await
    }

    async fn assert_all_is_freed_and_finish(self) -> Result<()> {
        self.wait_nothing_left().await?;
        self.wait_for_count("BareMetalHost", 0, |host| host.has("spec.consumerRef")).await?;
        // The installer may never have seen this one.
        let is_ours = |set: &Value| set.name().starts_with(&self.namespace);
        assert_eq!(self.list("ClusterImageSet").await?.into_iter().find(is_ours), None);
        self.finish().await
    }
}
