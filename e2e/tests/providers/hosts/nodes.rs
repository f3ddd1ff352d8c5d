//! What a host is installed with, and how its Node is named and linked.

use anyhow::Result;
use openshift_agent_lab::{Infrastructure, Json, Site, kinds::CONTROL_PLANE, sim::hosts::Ignition};
use serde_json::json;

use crate::support::{hosts::*, *};

#[tokio::test]
async fn hosts_are_installed_with_their_role_kernel_arguments_and_commands() -> Result<()> {
    let site = Site::new("settings").await?;
    let settings = json!({
        "kernelArguments": [{"operation": "append", "value": "quiet"}, {"operation": "delete", "value": "rhgb"}],
        "preBootstrapCommands": ["echo before"],
        "postBootstrapCommands": ["echo after"],
        "bootstrapCommandSentinelDir": "/var/lib/marks",
        "postBootstrapKubeconfigPath": "/etc/other/kubeconfig",
    });
    install(&site, &cluster(1, 1).config(settings), 2).await?;
    for (host, role) in [("c-cp-0", "master"), ("c-worker-0", "worker")] {
        let installed = only_install(&site, host);
        assert_eq!((installed.role.as_str(), installed.hostname.as_str()), (role, host));
        assert_eq!(installed.installer_args, ["--append-karg", "quiet", "--delete-karg", "rhgb"]);
        let Ignition { files, units, .. } = installed.ignition;
        assert!(files["/usr/local/bin/capoa-pre-bootstrap.sh"].contains("\necho before\n"));
        assert!(files["/usr/local/bin/capoa-post-bootstrap.sh"].contains("\necho after\n"));
        assert!(units["capoa-pre-bootstrap.service"].contains("/var/lib/marks/pre-bootstrap.done"));
        assert!(units["capoa-post-bootstrap.service"].contains("/etc/other/kubeconfig"));
    }
    site.finish().await
}

#[tokio::test]
async fn the_users_ignition_is_merged_over_ours() -> Result<()> {
    let site = Site::new("override").await?;
    let ours = "/usr/local/bin/capoa-pre-bootstrap.sh";
    let theirs = annotation(HOST_IGNITION, ignition(&[("/etc/site", "north"), (ours, "theirs")]));
    let manifests = cluster(1, 0).config(json!({"preBootstrapCommands": ["echo ours"]})).patch(CONTROL_PLANE, theirs);
    install(&site, &manifests, 1).await?;
    let Ignition { files, units, .. } = only_install(&site, "c-cp-0").ignition;
    assert_eq!((files["/etc/site"].as_str(), files[ours].as_str()), ("north", "theirs"));
    assert!(units["capoa-pre-bootstrap.service"].contains(ours));
    site.finish().await
}

#[tokio::test]
async fn metadata_gives_a_live_iso_host_its_name_labels_and_provider_id() -> Result<()> {
    let site = Site::new("metadata").await?;
    site.hardware("c-cp-0", |host| host.hostname = "from-dhcp".into());
    let registration = json!({"nodeRegistration": {
        "name": "$METADATA_NAME",
        "providerID": "metal3://${METADATA_PROVIDERID}",
        "kubeletExtraLabels": ["metal3.io/uuid=$METADATA_UUID", "rack=$METADATA_RACK_ID", "node-role.kubernetes.io/infra="],
    }});
    let manifests = cluster(1, 0).on(Infrastructure::LiveIso).config(registration);
    install(&site, &with_metadata(&site, manifests, &[("rack-id", "r7")]).await?, 1).await?;

    let (node, host) = (node(&site, "c-cp-0").await?, site.get("BareMetalHost", "c-cp-0").await?);
    assert_eq!(node.label("metal3.io/uuid"), Some(host.uid()));
    assert_eq!((node.label("rack"), node.label("node-role.kubernetes.io/infra")), (Some("r7"), Some("")));
    let provider_id = format!("metal3://{}/c-cp-0/{}", site.namespace, host.text("spec.consumerRef.name"));
    assert_eq!(node.text("spec.providerID"), provider_id);
    // A kubelet that is given that role label refuses to start.
    let files = only_install(&site, "c-cp-0").ignition.files;
    assert!(files.values().any(|content| content.contains("rack=")));
    assert!(!files.values().any(|content| content.contains("node-role.kubernetes.io/infra")));
    site.finish().await
}

#[tokio::test]
async fn a_name_from_the_metadata_secret_is_given_to_one_host_only() -> Result<()> {
    let site = Site::new("same-name").await?;
    let manifests = cluster(1, 1).config(json!({"nodeRegistration": {"name": "METADATA_NODE_NAME"}}));
    site.apply_cluster(&with_metadata(&site, manifests, &[("node-name", "alpha")]).await?).await?;
    let config = config_saying(&site, "HostApproved", "alpha, which another host").await?;
    assert!(is_worker(&config) && !config.is("Ready"));

    let secret = site.get("BareMetalHost", "c-worker-0").await?.text("spec.metaData.name").to_owned();
    site.patch("Secret", &secret, json!({"stringData": {"metaData": "node-name: beta"}})).await?;
    site.wait_installed("c", 2).await?;
    assert_eq!(node_names(&site).await?, ["alpha", "beta"]);
    site.finish().await
}

#[tokio::test]
async fn a_host_keeps_its_own_name_unless_that_is_localhost_or_taken() -> Result<()> {
    let site = Site::new("names").await?;
    site.keep_field_managers();
    for (host, name) in [("c-cp-0", "localhost"), ("c-cp-1", "twin"), ("c-cp-2", "twin"), ("c-worker-0", "own")] {
        site.hardware(host, |host| host.hostname = name.into());
    }
    install(&site, &cluster(3, 1), 4).await?;
    let names = node_names(&site).await?;
    assert!(names == ["c-cp-0", "c-cp-1", "own", "twin"] || names == ["c-cp-0", "c-cp-2", "own", "twin"], "{names:?}");

    site.hardware("c-worker-1", |host| host.hostname = "own".into());
    install(&site, &cluster(3, 2), 5).await?;
    assert_eq!(only_install(&site, "c-worker-1").hostname, "c-worker-1");
    site.finish().await
}

#[tokio::test]
async fn nodes_are_linked_and_labelled_when_the_installer_ignores_node_labels() -> Result<()> {
    let site = Site::new("no-labels").await?;
    site.cluster_knobs("c", |knobs| knobs.ignore_node_labels = true);
    let labels = json!({"nodeRegistration": {"kubeletExtraLabels": ["node-role.kubernetes.io/infra="]}});
    install(&site, &cluster(1, 1).config(labels), 2).await?;
    for name in ["c-cp-0", "c-worker-0"] {
        let (node, host) = (node(&site, name).await?, site.get("BareMetalHost", name).await?);
        assert_eq!(node.label("metal3.io/uuid"), Some(host.uid()));
        assert_eq!(node.label("node-role.kubernetes.io/infra"), Some(""));
    }
    site.finish().await
}

#[tokio::test]
async fn nodes_are_linked_on_another_infrastructure_provider() -> Result<()> {
    let site = Site::new("generic").await?;
    let registration = json!({"nodeRegistration": {"name": "$METADATA_NAME", "kubeletExtraLabels": ["site=north"]}});
    install(&site, &cluster(1, 1).on(Infrastructure::Generic).config(registration), 2).await?;
    // Here Cluster API needs nothing from us to link a Node, so a day-2 host's can be linked before it is labelled.
    let are_labelled = || site.workload("c", |it| it.nodes.values().all(|node| node.label("site").is_some()));
    site.wait_until("the labels", |_| are_labelled() == Some(true)).await?;
    for machine in site.list("Machine").await? {
        let node = node(&site, machine.text("status.nodeRef.name")).await?;
        let host = machine.text("spec.infrastructureRef.name");
        assert_eq!(node.text("spec.providerID"), format!("lab://{}/{host}", site.namespace));
        assert_eq!((node.label("site"), node.label("metal3.io/uuid")), (Some("north"), None));
        // Only the host can read its config drive, so it names itself during discovery.
        let bootstrap_data = site.get("Secret", machine.text("spec.bootstrap.dataSecretName")).await?.secret("value");
        let units = Ignition::parse(&bootstrap_data.unwrap_or_default())?.units;
        assert!(units.contains_key("set-hostname.service") && units.contains_key("configdrive-metadata.service"));
    }
    site.finish().await
}
