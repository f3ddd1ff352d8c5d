//! Mistakes that the schema cannot see: each is named, boots nothing, and clears once fixed.

use crate::support::*;

async fn assert_held_up(site: &Site, cluster: &str, cause: &[&str]) -> Result<()> {
    site.wait_condition(cluster, "Ready", "False", cause).await?;
    site.after_a_pass(cluster).await?;
    assert_eq!(site.host(&format!("{cluster}-cp-0")).boots.len(), 0, "{cluster}");
    Ok(())
}

#[tokio::test]
async fn mistakes_are_named_hold_up_no_other_cluster_and_clear_once_fixed() -> Result<()> {
    let site = Site::new("mistakes").await?;
    site.keep_field_managers();
    let secret = |content: &str| json!({"data": {".dockerconfigjson": base64(content)}});
    let pods = |cidr: &str| spec(json!({"clusterNetwork": {"pods": {"cidrBlocks": [cidr]}}}));
    let ignition = "openshiftassistedconfig.cluster.x-k8s.io/discovery-ignition-override";
    let install_config = "controlplane.cluster.x-k8s.io/install-config-override";
    let cases: [(&str, &str, Value, &[&str]); 9] = [
        ("no-secret", "Secret", Value::Null, &["pullSecretRef", "no-secret-pull-secret"]),
        ("bad-secret", "Secret", secret(r#"{"auths": {"quay.io": {"auth": "%%"}}}"#), &["bad-secret-pull-secret"]),
        ("version", CONTROL_PLANE, spec(json!({"distributionVersion": "4.20.99"})), &[OCP, "4.20.99"]),
        ("cidr", "Cluster", pods("10.128.0.0/44"), &["clusterNetwork", "10.128.0.0/44"]),
        ("overlap", "Cluster", pods("172.30.0.0/15"), &["172.30.0.0/15", "172.30.0.0/16"]),
        ("ignition", CONTROL_PLANE, annotation(ignition, "{"), &["discovery-ignition-override"]),
        ("override", CONTROL_PLANE, annotation(install_config, "fips: true"), &["install-config-override"]),
        ("template", "Metal3MachineTemplate", Value::Null, &["Metal3MachineTemplate template-control-plane"]),
        ("replicas", CONTROL_PLANE, spec(json!({"replicas": null})), &["spec.replicas"]),
    ];
    for (name, kind, patch, _) in &cases {
        site.apply_cluster(&ClusterManifests::new(name, 1, 0).patch(kind, patch.clone())).await?;
    }
    site.apply_cluster(&single()).await?;
    site.wait_ready("c", 1).await?;
    for (name, _, _, cause) in &cases {
        assert_held_up(&site, name, cause).await?;
        site.apply_cluster(&ClusterManifests::new(name, 1, 0)).await?;
    }
    for (name, ..) in &cases {
        assert!(site.wait_ready(name, 1).await?.is("SpecApplied"), "{name}");
    }
    assert_eq!(site.boots(), cases.len() + 1);
    site.finish().await
}

#[tokio::test]
async fn a_mistake_made_while_hosts_gather_costs_no_host_and_starts_no_install() -> Result<()> {
    let site = discovering("slip", &single(), 1).await?;
    site.edit("c", spec(json!({"distributionVersion": "4.20.99"}))).await?;
    site.wait_condition("c", "Ready", "False", &["ReleaseUnavailable", "4.20.99"]).await?;
    site.proceed("c");
    site.wait_for(INSTALL, "c", |it| it.text("status.debugInfo.state") == "ready").await?;
    site.after_a_pass("c").await?;
    // The REST API has no hold, and starts nothing by itself.
    if !is_over_rest() {
        assert!(site.get(INSTALL, "c").await?.flag("spec.holdInstallation"));
    }
    assert_eq!(site.installs_begun("c"), 0);
    site.edit("c", spec(json!({"distributionVersion": "4.20.0"}))).await?;
    site.wait_ready("c", 1).await?;
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn a_dead_registry_is_named_and_holds_up_no_other_cluster() -> Result<()> {
    let site = Site::new("dead-registry").await?;
    let path = format!("{}/release", site.namespace);
    site.lab.registry.set_dead(&path, true);
    let cluster = single().patch(CONTROL_PLANE, annotation(REPOSITORY, format!("quay.io/{path}")));
    site.apply_cluster(&cluster).await?;
    site.apply_cluster(&ClusterManifests::new("other", 1, 0)).await?;
    site.wait_ready("other", 1).await?;
    assert_held_up(&site, "c", &["ReleaseUnavailable", &path]).await?;
    site.wait_condition("c", "KubernetesVersionAvailable", "False", &["KubernetesVersionUnavailable"]).await?;
    site.lab.registry.set_dead(&path, false);
    site.wait_ready("c", 1).await?;
    site.finish().await
}

#[tokio::test]
async fn a_credential_that_the_registry_refuses_is_named_and_a_new_one_is_tried() -> Result<()> {
    let site = Site::new("credential").await?;
    let path = format!("{}/release", site.namespace);
    site.lab.registry.require_credential(&path, &site.namespace, "second-password");
    site.apply_cluster(&single().patch(CONTROL_PLANE, annotation(REPOSITORY, format!("quay.io/{path}")))).await?;
    assert_held_up(&site, "c", &[&path, "pull secret"]).await?;
    site.apply(pull_secret("c-pull-secret", &site.pull_secret("second-password"))).await?;
    site.wait_ready("c", 1).await?;
    site.finish().await
}

#[tokio::test]
async fn a_dead_installer_is_named_and_the_install_goes_on_when_it_is_back() -> Result<()> {
    let site = Site::new("dead-installer").await?;
    site.knobs(|knobs| knobs.installer_down = true);
    site.apply_cluster(&single()).await?;
    // Over REST it is a step that fails, so the generation is not observed, and the step is tried again unasked.
    if is_over_rest() {
        site.wait_condition("c", "Ready", "False", dead_installer()).await?;
        site.wait_reconciles(Provider::ControlPlane, site.reconciles(Provider::ControlPlane).await?).await?;
        assert_eq!(site.boots(), 0);
    } else {
        assert_held_up(&site, "c", dead_installer()).await?;
    }
    site.knobs(|knobs| knobs.installer_down = false);
    site.wait_ready("c", 1).await?;
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn config_maps_that_are_too_large_together_are_refused_until_fewer_are_named() -> Result<()> {
    let (site, names) = (Site::new("total").await?, Vec::from_iter((10..44).map(|number| format!("m{number}"))));
    for name in &names {
        let metadata = json!({"name": name, "namespace": site.namespace});
        let data = json!({"a.yaml": "#".repeat(1_000_000)});
        site.api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await?;
    }
    let references = Vec::from_iter(names.iter().map(|name| json!({"name": name})));
    site.apply_cluster(&single().patch(CONTROL_PLANE, config(json!({"manifestsConfigMapRefs": references})))).await?;
    site.wait_condition("c", "Ready", "False", &["m43", "more than 32 MiB", "manifestsConfigMapRefs"]).await?;
    assert_eq!(site.boots(), 0);
    site.edit("c", config(json!({"manifestsConfigMapRefs": null}))).await?;
    site.wait_ready("c", 1).await?;
    site.finish().await
}
