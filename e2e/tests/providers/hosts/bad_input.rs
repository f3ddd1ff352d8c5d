//! Bad input for a worker is a condition that names the cause, and that clears once it is fixed.

use anyhow::Result;
use openshift_agent_lab::{
    Json, Provider, Site,
    kinds::{CONFIG, CONFIG_TEMPLATE},
};
use serde_json::{Value, json};

use crate::support::{hosts::*, *};

#[tokio::test]
async fn each_fault_in_a_day2_workers_template_is_named_until_it_is_fixed() -> Result<()> {
    let site = Site::new("bad-template").await?;
    install(&site, &cluster(1, 0).spare_workers(1), 1).await?;
    let good = site.get(CONFIG_TEMPLATE, "c-workers").await?.at("spec.template").clone();
    let spec = |field: &str, value: Value| json!({"spec": {field: value}});
    let faults = [
        (annotation(HOST_IGNITION, "{not json"), "/ignition-override"),
        (annotation(DISCOVERY_IGNITION, r#"{"ignition":{"version":"2.2.0"}}"#), "/discovery-ignition-override"),
        (spec("sshAuthorizedKey", json!("not a key")), "spec.sshAuthorizedKey"),
        (spec("pullSecretRef", json!({"name": "absent"})), "Secret absent"),
        (spec("cpuArchitecture", json!("sparc")), "\"sparc\""),
        (spec("cpuArchitecture", json!("aarch64")), "is for x86_64 only"),
        (spec("osImageVersion", json!("3.11")), "3.11"),
    ];
    let path = site.api.path(CONFIG_TEMPLATE, &site.namespace, "c-workers");
    // One write takes the last fault out and puts the next one in, so that the template is never good in between.
    let set_template = async |template: Value| -> Result<()> {
        let patch = json!([{"op": "replace", "path": "/spec/template", "value": template}]);
        let request =
            site.api.request(http::Method::PATCH, &path).header("content-type", "application/json-patch+json");
        request.body(patch.to_string()).send().await?.error_for_status()?;
        Ok(())
    };
    for (fault, cause) in faults {
        set_template(openshift_agent_lab::json::merged(good.clone(), &fault)).await?;
        site.scale_workers("c", 1).await?;
        let config = config_saying(&site, "Ready", cause).await?;
        assert!(is_worker(&config) && !config.has("status.dataSecretName"), "{cause}");
    }
    assert!(site.host("c-worker-0").boots.is_empty());

    set_template(good).await?;
    site.wait_installed("c", 2).await?;
    assert_eq!(site.host("c-worker-0").boots.len(), 1);
    site.finish().await
}

#[tokio::test]
async fn a_workers_missing_pull_secret_holds_the_install_until_it_exists() -> Result<()> {
    let site = Site::new("no-secret").await?;
    let own = json!({"spec": {"template": {"spec": {"pullSecretRef": {"name": "late"}}}}});
    site.apply_cluster(&cluster(3, 1).patch(CONFIG_TEMPLATE, own)).await?;
    config_saying(&site, "Ready", "Secret late").await?;
    site.wait_for_count("Agent", 3, |agent| agent.flag("spec.approved")).await?;
    assert_eq!(site.installs_begun("c"), 0);
    add_pull_secret(&site, "late", "second-password").await?;
    site.wait_installed("c", 4).await?;
    site.finish().await
}

#[tokio::test]
async fn a_template_fixed_before_the_provider_first_saw_its_copy_takes_effect() -> Result<()> {
    let site = Site::new("early-fix").await?;
    site.provider(Provider::Bootstrap).stop().await?;
    let bad = json!({"spec": {"template": annotation(HOST_IGNITION, "{not json")}});
    let of_deployment = annotation(DISCOVERY_IGNITION, ignition(&[("/etc/site", "north")]));
    let manifests = cluster(1, 1).patch("MachineDeployment", json!({"spec": {"template": of_deployment}}));
    site.apply_cluster(&manifests.patch(CONFIG_TEMPLATE, bad)).await?;
    let config = config_where(&site, "of a worker", is_worker).await?;
    edit_worker_template(&site, annotation(HOST_IGNITION, ignition(&[("/etc/fixed", "yes")]))).await?;

    site.provider(Provider::Bootstrap).start().await?;
    site.wait_installed("c", 2).await?;
    assert_eq!(only_install(&site, "c-worker-0").ignition.files["/etc/fixed"], "yes");
    let kept = site.get(CONFIG, config.name()).await?;
    assert_eq!(kept.annotation(DISCOVERY_IGNITION), of_deployment.annotation(DISCOVERY_IGNITION));
    site.finish().await
}

#[tokio::test]
async fn a_fault_that_shows_only_once_a_day2_worker_has_booted_clears_with_its_template() -> Result<()> {
    let site = Site::new("late-fix").await?;
    let labels = |label: &str| json!({"spec": {"nodeRegistration": {"kubeletExtraLabels": [label]}}});
    let manifests = cluster(1, 1).patch(CONFIG_TEMPLATE, json!({"spec": {"template": labels("site=$METADATA_CITY")}}));
    site.apply_cluster(&with_metadata(&site, manifests, &[("city", "New York")]).await?).await?;
    config_saying(&site, "Ready", "site would be \"New York\"").await?;

    edit_worker_template(&site, labels("site=new-york")).await?;
    site.wait_installed("c", 2).await?;
    assert_eq!(node(&site, "c-worker-0").await?.label("site"), Some("new-york"));
    site.finish().await
}

#[tokio::test]
async fn a_machine_pool_is_told_to_use_a_machine_deployment() -> Result<()> {
    let site = Site::new("pool").await?;
    let machine = json!({
        "clusterName": "c",
        "bootstrap": {"configRef": {"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": CONFIG, "name": "pool"}},
        "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "LabMachinePool", "name": "pool"},
    });
    let spec = json!({"clusterName": "c", "template": {"spec": machine}});
    let pool = site.apply(json!({"kind": "MachinePool", "metadata": {"name": "pool"}, "spec": spec})).await?;
    let owner = json!({"apiVersion": pool["apiVersion"], "kind": "MachinePool", "name": "pool", "uid": pool.uid()});
    site.apply(json!({"kind": CONFIG, "metadata": {"name": "pool", "ownerReferences": [owner]}, "spec": {}})).await?;
    let config = config_saying(&site, "Ready", "MachinePool pool").await?;
    assert!(config.message("Ready").contains("MachineDeployment"));
    assert!(site.list("InfraEnv").await?.is_empty());
    site.delete(CONFIG, "pool").await?;
    site.wait_gone(CONFIG, "pool").await?;
    site.finish().await
}
