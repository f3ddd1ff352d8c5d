//! The kustomizations that users point at, and the examples in the manual.

use std::path::Path;

use anyhow::Result;
use openshift_agent_lab::{Json, json::parse_yaml, lab::tool};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{command, of_kind, read, succeeds};

async fn build(target: impl AsRef<Path>) -> Result<Vec<Value>> {
    parse_yaml(&succeeds(command(tool("kubectl")?, "kustomize")?.arg(target.as_ref())).await?)
}

/// A git repository of the kustomizations as they are now, committed or not, and its URL.
async fn publish() -> Result<(TempDir, String)> {
    let directory = tempfile::tempdir()?;
    succeeds(command("cp", "-r --parents config bootstrap/config controlplane/config")?.arg(directory.path())).await?;
    for step in ["init -b main", "add .", "-c user.name=lab -c user.email=lab@lab.example commit -m config"] {
        succeeds(command("git", step)?.current_dir(&directory)).await?;
    }
    let url = format!("file://{}", directory.path().display());
    Ok((directory, url))
}

#[tokio::test]
async fn each_provider_builds_alone_and_from_git() -> Result<()> {
    let (_repository, url) = publish().await?;
    let whole = parse_yaml(&read("dist/install.yaml")?)?;
    let mut count = 0;
    for entry in ["bootstrap/config/default", "controlplane/config/default"] {
        let objects = build(entry).await?;
        assert_eq!(of_kind(&objects, "Deployment").len(), 1);
        assert!(objects.iter().all(|object| whole.contains(object)), "{entry} differs from dist/install.yaml");
        assert_eq!(objects, build(format!("{url}//{entry}?ref=main")).await?);
        count += objects.len();
    }
    assert_eq!(count, whole.len());
    Ok(())
}

#[tokio::test]
async fn the_manuals_examples_do_what_they_say() -> Result<()> {
    let (_repository, url) = publish().await?;
    let manual = read("docs/installation.md")?.replace("<repository>", &url).replace("<tag>", "main");
    let mut built = Vec::new();
    for example in manual.split("```").filter_map(|block| block.strip_prefix("yaml\n# kustomization.yaml\n")) {
        let directory = tempfile::tempdir()?;
        std::fs::write(directory.path().join("kustomization.yaml"), example)?;
        built.push(build(directory.path()).await?);
    }
    let [patched, monitored] = &built[..] else { panic!("the manual has {} examples", built.len()) };

    let [bootstrap, control_plane] = of_kind(patched, "Deployment")[..] else { panic!("two Deployments expected") };
    let managers = [bootstrap, control_plane].map(|it| &it.items("spec.template.spec.containers")[0]);
    assert!(managers.iter().all(|manager| manager.text("image").starts_with("registry.example.com/")));
    assert!(managers[0].items("env").contains(&json!({"name": "USE_INTERNAL_IMAGE_URL", "value": "true"})));
    assert!(managers[0].items("env").iter().any(|variable| variable["name"] == "NAMESPACE"));
    assert_eq!([bootstrap, control_plane].map(|it| it.number("spec.replicas")), [2, 2]);

    assert!(of_kind(monitored, "Certificate").is_empty());
    assert_eq!(of_kind(monitored, "PrometheusRule").len(), 1);
    for deployment in of_kind(monitored, "Deployment") {
        let (pod, monitors) = (deployment.at("spec.template"), of_kind(monitored, "PodMonitor"));
        let monitor = monitors.iter().find(|monitor| monitor.namespace() == deployment.namespace()).unwrap();
        assert_eq!(monitor.at("spec.selector.matchLabels"), pod.at("metadata.labels"));
        let port = json!({"name": monitor.items("spec.podMetricsEndpoints")[0]["port"], "containerPort": 8080});
        assert!(pod.items("spec.containers")[0].items("ports").contains(&port));
    }
    Ok(())
}
