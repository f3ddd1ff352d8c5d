//! The webhook server: conversion through the real API server, its certificate, and OpenShift's TLS profile.

use std::net::SocketAddr;

use openshift_agent_lab::{Options, process::poll, tls};

use crate::support::*;

/// True if a client that trusts only `ca`, and speaks at most this version, gets an answer.
async fn answers(server: SocketAddr, ca: &str, newest: reqwest::tls::Version) -> Result<bool> {
    let client = tls::client_builder(ca)?.tls_version_max(newest).build()?;
    Ok(client.get(format!("https://{server}/convert")).send().await.is_ok())
}

async fn until_answer_is(expected: bool, server: SocketAddr, ca: &str, newest: reqwest::tls::Version) -> Result<()> {
    poll("the handshake to change", || async { Ok((answers(server, ca, newest).await? == expected).then_some(())) })
        .await
}

#[tokio::test]
async fn the_server_follows_its_certificate_and_openshifts_profile_without_a_restart() -> Result<()> {
    use reqwest::tls::Version;
    let site = Site::with_options("tls", Options { apart: "webhook", ..Options::default() }).await?;
    let provider = site.provider(Provider::Bootstrap);
    let server = provider.serve_webhook().await?;
    until_answer_is(true, server, &site.lab.ca.pem, Version::TLS_1_2).await?;

    let renewed = tls::Authority::new("renewed")?;
    assert!(!answers(server, &renewed.pem, Version::TLS_1_3).await?);
    let directory = provider.write_certificate(&renewed)?;
    until_answer_is(true, server, &renewed.pem, Version::TLS_1_2).await?;
    std::fs::write(format!("{directory}/tls.key"), "half written")?;
    poll("a complaint", || async { Ok(provider.log().contains("tls.key holds no private key").then_some(())) }).await?;
    assert!(answers(server, &renewed.pem, Version::TLS_1_2).await?);

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "group": "config.openshift.io", "scope": "Cluster", "names": {"kind": "APIServer", "plural": "apiservers"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    site.apply(json!({"kind": "CustomResourceDefinition", "metadata": {"name": "apiservers.config.openshift.io"}, "spec": definition})).await?;
    let (path, profile) = ("/apis/config.openshift.io/v1/apiservers", json!({"type": "Modern"}));
    let cluster = json!({
        "apiVersion": "config.openshift.io/v1", "kind": "APIServer", "metadata": {"name": "cluster"},
        "spec": {"tlsAdherence": "StrictAllComponents", "tlsSecurityProfile": profile},
    });
    poll("the kind to be served", || async { Ok(site.api.post(path, &cluster).await.ok()) }).await?;
    until_answer_is(false, server, &renewed.pem, Version::TLS_1_2).await?;
    assert!(answers(server, &renewed.pem, Version::TLS_1_3).await?);
    site.api.patch(&format!("{path}/cluster"), &spec(json!({"tlsAdherence": null}))).await?;
    until_answer_is(true, server, &renewed.pem, Version::TLS_1_2).await?;
    site.finish().await
}

#[tokio::test]
async fn manifests_of_the_older_versions_install_and_an_edit_through_them_loses_nothing() -> Result<()> {
    let site = Site::with_options("older", Options { apart: "webhook", ..Options::default() }).await?;
    for provider in Provider::BOTH {
        site.provider(provider).serve_older_versions().await?;
    }
    let older = format!(
        "/apis/controlplane.cluster.x-k8s.io/v1alpha2/namespaces/{}/openshiftassistedcontrolplanes",
        site.namespace
    );
    let templates = "/apis/bootstrap.cluster.x-k8s.io/v1alpha1/openshiftassistedconfigtemplates";
    poll("the older versions", || async { Ok(site.api.read(&older).await.and(site.api.read(templates).await).ok()) })
        .await?;
    let reference = json!({"apiGroup": null, "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1"});
    let cluster = ClusterManifests::new("c", 3, 1)
        .patch(CONFIG_TEMPLATE, json!({"apiVersion": "bootstrap.cluster.x-k8s.io/v1alpha1"}))
        .patch(CONTROL_PLANE, json!({"apiVersion": "controlplane.cluster.x-k8s.io/v1alpha2"}))
        .patch(
            CONTROL_PLANE,
            spec(json!({"machineTemplate": {"infrastructureRef": reference, "nodeDrainTimeout": "1m30s"}})),
        );
    site.apply_cluster(&cluster).await?;
    site.wait_ready("c", 4).await?;

    site.edit("c", spec(json!({"installRetries": 2}))).await?;
    let read = site.api.read(&format!("{older}/c")).await?;
    assert_eq!(
        (read.flag("status.ready"), read.flag("status.initialized"), read.number("status.updatedReplicas")),
        (true, true, 3)
    );
    assert_eq!((read.text("spec.machineTemplate.nodeDrainTimeout"), read.has("spec.installRetries")), ("1m30s", false));
    let refusal = site.api.patch(&format!("{older}/c"), &spec(json!({"replicas": 2}))).await.unwrap_err();
    assert_mentions(&refusal.message, &["only v1alpha3"]);
    site.api.patch(&format!("{older}/c"), &spec(json!({"machineTemplate": {"nodeDrainTimeout": "2m"}}))).await?;
    site.wait_for_count("Machine", 3, |machine| machine.number("spec.deletion.nodeDrainTimeoutSeconds") == 120).await?;
    assert_eq!(site.get(CONTROL_PLANE, "c").await?.number("spec.installRetries"), 2);
    site.assert_installed_once(4);
    site.delete_and_finish("c").await
}
