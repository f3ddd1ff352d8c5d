//! Where each field and annotation of a control plane lands.

use crate::support::*;

const OVERRIDE: &str = "controlplane.cluster.x-k8s.io/install-config-override";

fn install_config(install: &Value) -> Value {
    let text = install.annotation("agent-install.openshift.io/install-config-overrides");
    serde_json::from_str(text.unwrap_or("null")).expect("JSON")
}

#[tokio::test]
async fn every_setting_reaches_the_installers_objects() -> Result<()> {
    let proxy = json!({
        "httpProxy": "http://proxy.lab.example:3128",
        "httpsProxy": "http://proxy.lab.example:3129",
        "noProxy": ".lab.example",
    });
    let encryption = json!({"enableOn": "masters", "mode": "tpmv2"});
    let settings = json!({
        "clusterName": "shop",
        "proxy": proxy,
        "diskEncryption": encryption,
        "mastersSchedulable": true,
        "manifestsConfigMapRefs": [{"name": "extra"}],
        "capabilities": {"additionalEnabledCapabilities": ["Storage", "Console", "machineapi"]},
        "networking": {"networkType": "Cilium", "machineNetwork": [{"cidr": "192.168.222.0/24"}], "hostPrefixIPv4": 24},
    });
    let cluster = ClusterManifests::new("c", 3, 2)
        .patch(CONTROL_PLANE, config(settings))
        .patch(CONTROL_PLANE, annotation(OVERRIDE, r#"{"cpuPartitioningMode": "AllNodes"}"#));
    let site = Site::new("settings").await?;
    site.apply(config_map("extra", json!({"a.yaml": "kind: Namespace"}))).await?;
    site.apply_cluster(&cluster).await?;
    let control_plane = site.wait_ready("c", 5).await?;

    let deployment = site.get("ClusterDeployment", "c").await?;
    assert_eq!((deployment.text("spec.clusterName"), deployment.text("spec.baseDomain")), ("shop", "lab.example"));
    if !is_over_rest() {
        assert!(deployment.label(CLUSTER_LABEL) == Some("c"));
    }
    let parsed = |text: &str| serde_json::from_str::<Value>(text);
    let given = parsed(&site.pull_secret("first-password"))?;
    assert_eq!(parsed(&installers_pull_secret(&site).unwrap_or_default())?, given);
    assert_eq!(installers_manifest(&site, "a.yaml").as_deref(), Some("kind: Namespace"));

    let install = site.get(INSTALL, "c").await?;
    for (path, expected) in [
        ("provisionRequirements.controlPlaneAgents", json!(3)),
        ("provisionRequirements.workerAgents", json!(2)),
        ("platformType", json!("BareMetal")),
        ("apiVIPs", json!(["192.168.222.40"])),
        ("ingressVIPs", json!(["192.168.222.41"])),
        ("sshPublicKey", control_plane.at("spec.config.sshAuthorizedKey").clone()),
        ("proxy", proxy),
        ("diskEncryption", encryption),
        ("mastersSchedulable", json!(true)),
        ("networking.networkType", json!("Cilium")),
        ("networking.clusterNetwork", json!([{"cidr": "10.128.0.0/14", "hostPrefix": 24}])),
        ("networking.serviceNetwork", json!(["172.30.0.0/16"])),
        ("networking.machineNetwork", json!([{"cidr": "192.168.222.0/24"}])),
    ] {
        assert_eq!(install["spec"].at(path), &expected, "{path}");
    }
    if !is_over_rest() {
        assert!(install["spec"]["manifestsConfigMapRefs"] == json!([{"name": "extra"}]));
    }
    let enabled = "baremetal Console Insights OperatorLifecycleManager Ingress marketplace NodeTuning DeploymentConfig";
    let enabled: Vec<_> = enabled.split(' ').chain(["Storage"]).collect();
    let capabilities = json!({"baselineCapabilitySet": "None", "additionalEnabledCapabilities": enabled});
    assert_eq!(install_config(&install), json!({"cpuPartitioningMode": "AllNodes", "capabilities": capabilities}));
    assert_mentions(control_plane.message("SpecApplied"), &["MachineAPI"]);
    site.finish().await
}

#[tokio::test]
async fn capabilities_follow_the_platform_and_the_release() -> Result<()> {
    let site = Site::new("capabilities").await?;
    let asked = config(json!({"capabilities": {"additionalEnabledCapabilities": ["Console"]}}));
    for cluster in [
        ClusterManifests::new("plain", 3, 0).vips(false),
        ClusterManifests::new("asked", 1, 0).patch(CONTROL_PLANE, asked),
        ClusterManifests::new("old", 3, 0).version("4.16.0"),
    ] {
        site.apply_cluster(&cluster.patch("BareMetalHost", Value::Null)).await?;
    }
    let accepted = async |name| {
        site.wait_condition(name, "Installed", "False", &["WaitingForHosts"]).await?;
        match is_over_rest() {
            // The REST API has answered by then, and has no such condition.
            true => site.wait_for(INSTALL, name, |_| true).await,
            false => site.wait_for(INSTALL, name, |it| it.is("SpecSynced")).await,
        }
    };

    let plain = accepted("plain").await?;
    assert_eq!((plain.text("spec.platformType"), plain.items("spec.apiVIPs").len()), ("None", 0));
    assert_eq!(install_config(&plain), Value::Null);
    let expected = json!({"baselineCapabilitySet": "vCurrent", "additionalEnabledCapabilities": ["Console"]});
    assert_eq!(install_config(&accepted("asked").await?)["capabilities"], expected);
    // Before 4.17 the capability baremetal is refused without MachineAPI.
    let old = install_config(&accepted("old").await?);
    let enabled = old.texts("capabilities.additionalEnabledCapabilities");
    assert!(enabled.contains(&"baremetal") && enabled.contains(&"MachineAPI"), "{enabled:?}");
    site.finish().await
}

#[tokio::test]
async fn mirrors_serve_the_release_lookup_and_become_manifests() -> Result<()> {
    let site = Site::new("mirror").await?;
    let mirror = format!("mirror.lab.example:5000/{}/release", site.namespace);
    let conf = format!("[[registry]]\nlocation = '{OCP}'\n[[registry.mirror]]\nlocation = '{mirror}'\n");
    site.apply(config_map("mirrors", json!({"registries.conf": conf, "ca-bundle.crt": site.lab.ca.pem}))).await?;
    site.apply_cluster(&single().patch(CONTROL_PLANE, config(json!({"imageRegistryRef": {"name": "mirrors"}}))))
        .await?;
    site.wait_ready("c", 1).await?;

    let requests = site.lab.registry.requests(&site.namespace);
    assert!(!requests.is_empty() && requests.iter().all(|it| it.host == "mirror.lab.example:5000"), "{requests:?}");
    let file = |name: &str| serde_json::from_str::<Value>(&installers_manifest(&site, name).unwrap_or_default());
    let set = file("image-digest-mirror-set.json")?;
    let rule = &set.items("spec.imageDigestMirrors")[0];
    assert_eq!((set.kind(), rule.text("source"), rule.texts("mirrors")), ("ImageDigestMirrorSet", OCP, vec![&*mirror]));
    let certificates = file("additional-registry-certificate.json")?;
    assert_eq!(certificates["data"]["mirror.lab.example..5000"].as_str().map(str::trim), Some(site.lab.ca.pem.trim()));
    assert_eq!(file("image-config.json")?.text("spec.additionalTrustedCA.name"), certificates.name());
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn the_control_planes_ignition_annotation_reaches_its_hosts() -> Result<()> {
    let key = "openshiftassistedconfig.cluster.x-k8s.io/ignition-override";
    let files = json!([{"path": "/etc/greeting", "contents": {"source": "data:,hello"}}]);
    let ignition = json!({"ignition": {"version": "3.1.0"}, "storage": {"files": files}}).to_string();
    let site = installed("ignition", &single().patch(CONTROL_PLANE, annotation(key, ignition)), 1).await?;
    assert_mentions(site.list("Agent").await?[0].text("spec.ignitionConfigOverrides"), &["/etc/greeting"]);
    assert_eq!(site.list(CONFIG).await?[0].annotation(RECORD), None);
    site.finish().await
}
