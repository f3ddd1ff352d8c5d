//! What Flux, Argo CD and `kubectl wait` see of the sample in `config/samples/gitops`.

use std::{process::Output, sync::Arc};

use openshift_agent_lab::{
    Options,
    json::{changes, parse_yaml},
    lab::{repository, tool},
};
use parking_lot::Mutex;

use crate::support::*;

async fn run_kubectl(site: &Site, arguments: &[&str]) -> Result<Output> {
    let scratch = &site.lab.scratch;
    let kubeconfig = scratch.write(&format!("{}.kubeconfig", site.namespace), &site.api.kubeconfig())?;
    let mut kubectl = tokio::process::Command::new(tool("kubectl")?);
    kubectl.env_clear().env("HOME", &scratch.path).env("KUBECONFIG", kubeconfig).current_dir(repository());
    Ok(kubectl.args(arguments).output().await?)
}

/// The objects of a kustomization under `config/samples`.
pub async fn sample(site: &Site, name: &str) -> Result<Vec<Value>> {
    let output = run_kubectl(site, &["kustomize", &format!("config/samples/{name}")]).await?;
    anyhow::ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    parse_yaml(std::str::from_utf8(&output.stdout)?)
}

/// Flux's verdict on a kind that it does not know. What says nothing against itself is healthy.
fn is_current(object: &Value) -> bool {
    let observed = object.at("status.observedGeneration");
    !object.deleting()
        && (observed.is_null() || observed == object.at("metadata.generation"))
        && !object.is("Reconciling")
        && !object.is("Stalled")
        && (object.condition("Ready").is_null() || object.is("Ready"))
}

/// Both Flux and the real kubectl must think so.
async fn assert_healthy(site: &Site, healthy: bool) -> Result<()> {
    let wait = ["wait", "-n", &site.namespace, "oacp/edge", "--for=condition=Ready", "--timeout=0"];
    let output = run_kubectl(site, &wait).await?;
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() || said.contains("condition not met"), "{said}");
    let verdicts = (is_current(&site.get(CONTROL_PLANE, "edge").await?), output.status.success());
    assert_eq!(verdicts, (healthy, healthy), "{}", site.describe());
    Ok(())
}

/// Every state of the control plane from now on, since a tool may look at any moment.
async fn follow(site: &Site) -> Result<Arc<Mutex<Vec<u8>>>> {
    let path = site.api.path(CONTROL_PLANE, &site.namespace, "") + "?watch=true";
    let mut response = site.api.request(reqwest::Method::GET, &path).send().await?.error_for_status()?;
    let events = Arc::new(Mutex::new(Vec::new()));
    let received = events.clone();
    tokio::spawn(async move {
        while let Ok(Some(chunk)) = response.chunk().await {
            received.lock().extend_from_slice(&chunk);
        }
    });
    Ok(events)
}

async fn assert_never_healthy_too_soon(site: &Site, events: &Mutex<Vec<u8>>) -> Result<()> {
    let last = site.get(CONTROL_PLANE, "edge").await?;
    let is_last = |state: &Value| state.at("metadata.resourceVersion") == last.at("metadata.resourceVersion");
    let caught_up = |_: &_| {
        let events = events.lock();
        let events = serde_json::Deserializer::from_slice(&events).into_iter::<Value>().map_while(Result::ok);
        Some(events.map(|mut event| event["object"].take()).collect::<Vec<_>>()).filter(|all| all.iter().any(is_last))
    };
    let states = site.wait("the watch to catch up", caught_up).await?;
    assert!(states.iter().any(is_current));
    for state in states.iter().filter(|state| is_current(state)) {
        assert_eq!(state.at("status.distributionVersion"), state.at("spec.distributionVersion"), "{state}");
        assert_ne!(state.reason("SpecApplied"), "InvalidSpec", "{state}");
    }
    Ok(())
}

async fn assert_no_drift(site: &Site, in_git: &[Value]) -> Result<()> {
    for wanted in in_git {
        let (title, live) = ((wanted.kind(), wanted.name()), site.get(wanted.kind(), wanted.name()).await?);
        let content = merged(wanted.clone(), &json!({"metadata": {"namespace": null}}));
        assert!(!changes(&live, &content), "{title:?} has become {live}");
        assert!(live.has("metadata.managedFields"), "{title:?}");
        let ours = live.items("metadata.managedFields").iter().filter(|it| it["manager"] == "openshift-agent");
        let mut fields =
            Vec::from_iter(ours.flat_map(|it| it.entries("fieldsV1.f:spec")).map(|(field, _)| field.as_str()));
        // CAPM3 writes these two of a BareMetalHost as well, so Git leaves them out.
        fields.retain(|field| {
            wanted.kind() != "BareMetalHost" || !["f:consumerRef", "f:automatedCleaningMode"].contains(field)
        });
        assert_eq!(fields, [""; 0], "{title:?}");
        assert_eq!(site.apply(wanted.clone()).await?.at("metadata.generation"), live.at("metadata.generation"));
    }
    let control_plane = site.get(CONTROL_PLANE, "edge").await?;
    assert!(control_plane.annotation(RECORD).is_some(), "a sync must keep the install record");
    assert!(control_plane.items("metadata.managedFields").iter().any(|it| it["manager"] == "openshift-agent"));
    Ok(())
}

#[tokio::test]
async fn a_site_applied_backwards_installs_shows_no_drift_and_is_healthy_only_when_it_is() -> Result<()> {
    let site = Site::unstarted("gitops", Options::default()).await?;
    let (in_git, events) = (sample(&site, "gitops/site").await?, follow(&site).await?);
    let sync = async |kinds: &[&str]| {
        for object in in_git.iter().filter(|object| kinds.contains(&object.kind())) {
            site.apply(object.clone()).await?;
        }
        anyhow::Ok(())
    };

    // Each object comes before those that it needs, and the first even before the providers.
    sync(&[CONTROL_PLANE, "MachineDeployment"]).await?;
    assert_healthy(&site, false).await?;
    site.start_providers().await?;
    site.wait_condition("edge", "Ready", "False", &["WaitingForCluster"]).await?;
    sync(&["Cluster"]).await?;
    site.wait_condition("edge", "Ready", "False", &["pull-secret", "Metal3MachineTemplate edge"]).await?;
    site.apply(pull_secret("pull-secret", &site.pull_secret("gitops-password"))).await?;
    sync(&["Metal3MachineTemplate"]).await?;
    site.wait_condition("edge", "Ready", "False", &["WaitingForClusterInfrastructure"]).await?;
    sync(&["Metal3Cluster"]).await?;
    site.wait_condition("edge", "Ready", "False", &["WaitingForHosts"]).await?;
    sync(&["BareMetalHost", CONFIG_TEMPLATE]).await?;
    site.wait_ready("edge", 2).await?;
    assert_healthy(&site, true).await?;
    assert_no_drift(&site, &in_git).await?;

    site.edit("edge", config(json!({"pullSecretRef": {"name": "missing"}}))).await?;
    assert_healthy(&site, false).await?;
    sync(&[CONTROL_PLANE]).await?;
    site.wait_for(CONTROL_PLANE, "edge", is_current).await?;

    let version = |version: &str| spec(json!({"distributionVersion": version}));
    site.edit("edge", version("4.22.0")).await?;
    site.wait_condition("edge", "Ready", "False", &["UpgradeFailed", "skips a minor"]).await?;
    sync(&[CONTROL_PLANE]).await?;
    site.wait_for(CONTROL_PLANE, "edge", is_current).await?;

    site.cluster_knobs("edge", |knobs| knobs.hold_upgrade = true);
    site.patch("Cluster", "edge", spec(json!({"paused": true}))).await?;
    site.wait_condition("edge", "Paused", "True", &[]).await?;
    site.edit("edge", version("4.21.0")).await?;
    assert_healthy(&site, false).await?;
    site.patch("Cluster", "edge", spec(json!({"paused": null}))).await?;
    site.wait_condition("edge", "Ready", "False", &["UpgradeInProgress", "%"]).await?;
    assert_healthy(&site, false).await?;
    site.cluster_knobs("edge", |knobs| knobs.hold_upgrade = false);
    site.wait_for(CONTROL_PLANE, "edge", is_current).await?;
    assert_healthy(&site, true).await?;

    assert_eq!((site.boots(), site.installs_begun("edge")), (2, 1));
    assert_never_healthy_too_soon(&site, &events).await?;
    site.finish().await
}
