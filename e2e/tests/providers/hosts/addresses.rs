//! Reaching the installer through its Services, and trusting its CA.

use anyhow::Result;
use openshift_agent_lab::{
    Infrastructure, Json, Launch, Metal3Version, Options, Provider, Site, json::base64, sim::hosts::Medium,
};
use serde_json::json;

use crate::support::hosts::*;

async fn start_internal(site: &Site, env: &[(&str, &str)]) -> Result<()> {
    let set = |launch: Launch| {
        env.iter().fold(launch.env("USE_INTERNAL_IMAGE_URL", "true"), |launch, (name, value)| launch.env(name, *value))
    };
    let bootstrap = site.provider(Provider::Bootstrap).restart_with(set);
    tokio::try_join!(bootstrap, site.provider(Provider::ControlPlane).start()).map(drop)
}

/// For each request to that Service, whether it was HTTPS.
fn fetches(site: &Site, service: &str, namespace: &str) -> Vec<bool> {
    let authority = format!("{service}.{namespace}.svc.cluster.local:8090");
    site.lab.forward_proxy.asked().iter().filter(|it| it.authority == authority).map(|it| it.tunnel).collect()
}

/// The CRD marks a whole lab. Only the addresses of bootstrap data heed it, and the tests of plain HTTP use the other lab.
async fn on_openshift(name: &str) -> Result<Site> {
    let site = Site::unstarted(name, on_metal3(Metal3Version::V1beta2)).await?;
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    site.apply(json!({
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "apiservers.config.openshift.io"},
        "spec": {
            "group": "config.openshift.io",
            "names": {"kind": "APIServer", "plural": "apiservers"},
            "scope": "Cluster",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }))
    .await?;
    site.knobs(|knobs| knobs.has_routes = true);
    let namespace = "openshift-config-managed";
    site.apply(json!({"kind": "Namespace", "metadata": {"name": namespace}})).await?;
    let metadata = json!({"name": "default-ingress-cert", "namespace": namespace});
    let data = json!({"ca-bundle.crt": site.lab.forward_proxy.ingress_ca.pem});
    site.api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await?;
    Ok(site)
}

/// Lets a single node that is held before it registers install. Its InfraEnv is gone afterwards.
async fn iso_url_before_install(site: &Site) -> Result<String> {
    wait_bootstrap_data(site).await?;
    let url = site.list("InfraEnv").await?[0].text("status.isoDownloadURL").to_owned();
    site.cluster_knobs("c", |knobs| knobs.hold_registration = false);
    site.wait_installed("c", 1).await?;
    Ok(url)
}

async fn wait_bootstrap_data(site: &Site) -> Result<()> {
    config_where(site, "with bootstrap data", |config| config.is("DataSecretAvailable")).await.map(drop)
}

#[tokio::test]
async fn the_internal_iso_url_has_the_address_of_the_image_service_once_that_exists() -> Result<()> {
    let site = Site::unstarted("internal-iso", Options::default()).await?;
    start_internal(&site, &[("IMAGE_SERVICE_NAME", "images"), ("IMAGE_SERVICE_NAMESPACE", &site.namespace)]).await?;
    site.apply_cluster(&cluster(1, 0).on(Infrastructure::LiveIso)).await?;
    config_saying(&site, "Ready", &format!("Service {}/images does not exist", site.namespace)).await?;
    assert!(site.host("c-cp-0").boots.is_empty());

    let ports = json!([{"name": "first", "port": 8080}, {"name": "second", "port": 8081}]);
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    let service =
        site.apply(json!({"kind": "Service", "metadata": {"name": "images"}, "spec": {"ports": ports}})).await?;
    let published = url::Url::parse(&iso_url_before_install(&site).await?)?;
    let expected = format!("http://{}:8080{}", service.text("spec.clusterIP"), published.path());
    assert!(matches!(site.host("c-cp-0").boots.as_slice(), [Medium::LiveIso(url)] if *url == expected));
    site.finish().await
}

#[tokio::test]
async fn on_openshift_the_ignition_comes_through_the_route_with_nothing_set() -> Result<()> {
    let site = on_openshift("route").await?;
    site.start_providers().await?;
    install(&site, &cluster(1, 0), 1).await?;
    assert!(site.list("InfraEnv").await?[0].text("status.bootArtifacts.discoveryIgnitionURL").starts_with("https://"));
    site.finish().await
}

#[tokio::test]
async fn on_openshift_the_iso_keeps_its_route_even_if_internal_urls_are_asked_for() -> Result<()> {
    let site = on_openshift("route-iso").await?;
    let service = json!({"kind": "Service", "metadata": {"name": "images"}, "spec": {"ports": [{"port": 8080}]}});
    site.apply(service).await?;
    start_internal(&site, &[("IMAGE_SERVICE_NAME", "images"), ("IMAGE_SERVICE_NAMESPACE", &site.namespace)]).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster(1, 0).on(Infrastructure::LiveIso)).await?;
    let published = iso_url_before_install(&site).await?;
    assert!(matches!(site.host("c-cp-0").boots.as_slice(), [Medium::LiveIso(url)] if *url == published));
    site.finish().await
}

#[tokio::test]
async fn the_internal_ignition_fetch_is_plain_http_off_openshift() -> Result<()> {
    let site = Site::unstarted("internal-http", Options::default()).await?;
    let namespace = format!("{}-installer", site.namespace);
    start_internal(&site, &[("ASSISTED_SERVICE_NAME", "assisted"), ("ASSISTED_INSTALLER_NAMESPACE", &namespace)])
        .await?;
    install(&site, &cluster(1, 0), 1).await?;
    assert_eq!(fetches(&site, "assisted", &namespace), [false]);
    site.finish().await
}

#[tokio::test]
async fn the_internal_ignition_fetch_on_openshift_is_https_with_the_service_ca() -> Result<()> {
    let site = on_openshift("internal-https").await?;
    start_internal(&site, &[]).await?;
    site.apply_cluster(&cluster(1, 0)).await?;
    let config = config_saying(&site, "Ready", "certificate").await?;
    let origin = format!("https://assisted-service.{}.svc.cluster.local:8090", site.namespace);
    assert!(config.message("Ready").contains(&origin), "{}", config.message("Ready"));

    let data = json!({"service-ca.crt": site.lab.service_ca});
    site.apply(json!({"kind": "ConfigMap", "metadata": {"name": "openshift-service-ca.crt"}, "data": data})).await?;
    wait_bootstrap_data(&site).await?;
    assert!(fetches(&site, "assisted-service", &site.namespace).iter().all(|https| *https));
    site.finish().await
}

#[tokio::test]
async fn the_installers_ca_comes_from_the_secret_that_the_variables_name() -> Result<()> {
    let site = on_openshift("ca-secret").await?;
    start_internal(&site, &[("ASSISTED_CA_BUNDLE_NAME", "ca"), ("ASSISTED_CA_BUNDLE_NAMESPACE", &site.namespace)])
        .await?;
    site.apply_cluster(&cluster(1, 0)).await?;
    config_saying(&site, "Ready", &format!("Secret {}/ca, key ca.crt", site.namespace)).await?;

    let data = json!({"ca.crt": base64(&site.lab.service_ca)});
    site.apply(json!({"kind": "Secret", "metadata": {"name": "ca"}, "data": data})).await?;
    wait_bootstrap_data(&site).await?;
    site.finish().await
}

#[tokio::test]
async fn the_installers_ca_can_be_any_key_of_a_config_map() -> Result<()> {
    let site = on_openshift("ca-map").await?;
    let data = json!({"bundle.pem": site.lab.service_ca});
    site.apply(json!({"kind": "ConfigMap", "metadata": {"name": "ca"}, "data": data})).await?;
    let env = [
        ("ASSISTED_CA_BUNDLE_NAME", "ca"),
        ("ASSISTED_CA_BUNDLE_NAMESPACE", &site.namespace),
        ("ASSISTED_CA_BUNDLE_RESOURCE", "configmap"),
        ("ASSISTED_CA_BUNDLE_KEY", "bundle.pem"),
    ];
    start_internal(&site, &env).await?;
    site.apply_cluster(&cluster(1, 0)).await?;
    wait_bootstrap_data(&site).await?;
    assert_eq!(fetches(&site, "assisted-service", &site.namespace), [true]);
    site.finish().await
}

#[tokio::test]
async fn half_a_ca_reference_is_refused_at_start_and_none_is_accepted() -> Result<()> {
    let site = Site::unstarted("ca-half", Options::default()).await?;
    let provider = site.provider(Provider::Bootstrap);
    assert!(provider.restart_with(|launch| launch.env("ASSISTED_CA_BUNDLE_NAME", "")).await.is_err());
    assert!(provider.log().contains("ASSISTED_CA_BUNDLE_NAMESPACE"), "{}", provider.log());
    provider.restart_with(|launch| launch.env("ASSISTED_CA_BUNDLE_NAMESPACE", "")).await?;
    site.finish().await
}
