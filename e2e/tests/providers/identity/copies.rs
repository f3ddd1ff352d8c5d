//! A site that is copied with `kubectl get -o yaml`, or restored beside its original.

use openshift_agent_lab::{Launch, Options, providers::Instance};

use crate::support::*;

fn edge() -> ClusterManifests {
    ClusterManifests::new("edge", 1, 0)
}

/// The objects that pass, with `edge` renamed to `twin` in all but their Secrets' contents.
async fn renamed(site: &Site, passes: impl Fn(&Value) -> bool) -> Result<Vec<Value>> {
    let objects = Vec::from_iter(site.backup().await?.into_iter().filter(passes));
    let mut copies: Vec<Value> = serde_json::from_str(&json!(objects).to_string().replace("edge", "twin"))?;
    for (copy, original) in copies.iter_mut().zip(&objects).filter(|(copy, _)| copy.kind() == "Secret") {
        copy["data"] = original["data"].clone();
    }
    Ok(copies)
}

fn is_a_manifest(object: &Value) -> bool {
    ["Cluster", CONTROL_PLANE, "Metal3Cluster", "Metal3MachineTemplate"].contains(&object.kind())
        || object.name() == "edge-pull-secret"
}

/// Only names in `metadata` and `spec` are changed, so the record stays as it was.
async fn copy(site: &Site) -> Result<()> {
    let record = site.get(CONTROL_PLANE, "edge").await?.annotation(RECORD).map(str::to_owned);
    let mut copies = renamed(site, is_a_manifest).await?;
    for control_plane in copies.iter_mut().filter(|it| it.kind() == CONTROL_PLANE) {
        *control_plane = merged(control_plane.take(), &annotation(RECORD, record.clone()));
    }
    site.recreate(copies).await?;
    let whose = format!("{}/edge", site.namespace);
    let twin = site.wait_condition("twin", "Installed", "False", &["RecordCopied", &whose, "annotate"]).await?;
    assert!(!twin.has("status.initialization") && !twin.has("status.clusterID"), "{twin}");
    Ok(())
}

fn installer_changes(site: &Site) -> usize {
    site.simulators(|state| state.installer.rest.changes.len())
}

#[tokio::test]
async fn deleting_a_copy_leaves_the_originals_install_running() -> Result<()> {
    let site = installing("copy-deleted", &edge()).await?;
    site.wait_for(CONTROL_PLANE, "edge", |it| record_of(it).has("identity")).await?;
    let changes = installer_changes(&site);
    copy(&site).await?;
    site.delete("Cluster", "twin").await?;
    site.wait_gone("Cluster", "twin").await?;
    assert_eq!(installer_changes(&site), changes);
    site.proceed("edge");
    site.wait_ready("edge", 1).await?;
    assert_eq!((site.boots(), site.installs_begun("edge")), (1, 1));
    site.finish().await
}

#[tokio::test]
async fn a_copy_whose_record_was_renamed_too_or_removed_waits_while_it_has_the_originals_secrets() -> Result<()> {
    let site = installed("copy-sed", &edge(), 1).await?;
    let copies = renamed(&site, |it| is_a_manifest(it) || it.name() == "edge-kubeconfig").await?;
    site.recreate(copies).await?;
    site.wait_condition("twin", "Installed", "False", &["RecordCopied", "record tells of an install"]).await?;
    site.patch(CONTROL_PLANE, "twin", annotation(RECORD, Value::Null)).await?;
    site.wait_condition("twin", "Installed", "False", &["RecordCopied", "its Secrets", "twin-kubeconfig"]).await?;
    site.delete("Secret", "twin-kubeconfig").await?;
    site.wait_stage("twin", "Discovering").await?;
    site.finish().await
}

#[tokio::test]
async fn a_copy_installs_as_a_new_site_once_its_record_is_removed() -> Result<()> {
    let site = installed("copy-new", &edge(), 1).await?;
    copy(&site).await?;
    site.add_host("twin-0", json!({"metadata": {"labels": {"pool": "twin-control-plane"}}})).await?;
    site.patch(CONTROL_PLANE, "twin", annotation(RECORD, Value::Null)).await?;
    let (twin, original) = (site.wait_ready("twin", 1).await?, site.wait_ready("edge", 1).await?);
    assert_ne!(twin.text("status.clusterID"), original.text("status.clusterID"));
    assert_eq!((site.boots(), site.installs_begun("edge")), (2, 1));
    site.finish().await
}

fn is_backed_up(object: &Value) -> bool {
    !["BareMetalHost", "ClusterDeployment", INSTALL, "InfraEnv", "Agent", "ClusterImageSet"].contains(&object.kind())
}

#[tokio::test]
async fn a_copy_with_machines_and_secrets_stops_and_its_deletion_takes_nothing_of_the_original() -> Result<()> {
    let site = installed("copy-whole", &edge(), 1).await?;
    let (changes, id) = (installer_changes(&site), site.cluster_id("edge"));
    site.kill_providers().await?;
    site.recreate(renamed(&site, is_backed_up).await?).await?;
    site.patch(CONTROL_PLANE, "twin", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.start_providers().await?;
    site.wait_condition("twin", "Installed", "False", &["DuplicateCluster", &id, "/edge"]).await?;
    site.delete("Cluster", "twin").await?;
    site.wait_gone("Cluster", "twin").await?;
    site.after_a_pass("edge").await?;
    site.wait_ready("edge", 1).await?;
    assert_eq!(site.workload("edge", |it| it.cluster_version.has("spec.desiredUpdate")), Some(false));
    assert_eq!((installer_changes(&site), site.boots()), (changes, 1));
    site.finish().await
}

#[tokio::test]
async fn a_restore_into_another_namespace_waits_for_its_machines_and_then_for_the_original_to_go() -> Result<()> {
    let options = Options { apart: "all namespaces", ..Default::default() };
    let (site, target) = (Site::unstarted("first", options).await?, Site::unstarted("restored", options).await?);
    let mut pair = Vec::new();
    for provider in Provider::BOTH {
        let instance = Instance::new(site.lab, provider, Launch::default()).await?;
        instance.start().await?;
        pair.push(instance);
    }
    site.apply_cluster(&edge()).await?;
    site.wait_ready("edge", 1).await?;
    let mut objects = Vec::from_iter(site.backup().await?.into_iter().filter(is_backed_up));
    objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = json!(target.namespace));
    // With no pause, Cluster API would make this one before the restore does.
    objects.retain(|object| object.kind() != "MachineSet");
    let machines = objects.extract_if(.., |it| ["Machine", "Metal3Machine", CONFIG].contains(&it.kind())).collect();

    target.recreate(objects).await?;
    target.wait_condition("edge", "Installed", "False", &["RecordCopied", &site.namespace]).await?;
    target.recreate(machines).await?;
    target.wait_condition("edge", "Installed", "False", &["DuplicateCluster", &site.namespace]).await?;
    assert!(site.after_a_pass("edge").await?.is("Installed"));

    site.patch("Cluster", "edge", spec(json!({"paused": true}))).await?;
    site.wait_condition("edge", "Paused", "True", &[]).await?;
    site.patch(CONTROL_PLANE, "edge", json!({"metadata": {"finalizers": null}})).await?;
    site.delete(CONTROL_PLANE, "edge").await?;
    let restored = target.wait_condition("edge", "Available", "True", &[]).await?;
    assert_eq!(restored.text("status.clusterID"), site.cluster_id("edge"));
    assert_eq!(record_of(&restored).text("owner.namespace"), target.namespace);
    assert_eq!((site.boots(), target.boots()), (1, 0));
    Ok(())
}
