//! A custom payload, and the choices that only an install can make.

use crate::install::disconnected::lab_sample;
use crate::support::*;

const OVERRIDE: &str = "controlplane.cluster.x-k8s.io/install-config-override";

#[tokio::test]
async fn every_choice_reaches_the_installer_once_nothing_conflicts() -> Result<()> {
    let site = Site::new("choices").await?;
    let mut given = Value::Null;
    for mut object in lab_sample(&site, "install-choices").await? {
        if object.kind() == CONTROL_PLANE {
            given = std::mem::replace(&mut object["metadata"]["annotations"][OVERRIDE], json!(r#"{"fips": false}"#));
            object["spec"]["config"]["capabilities"] = json!({"baselineCapability": "v4.14"});
        }
        if object.kind() != "MachineDeployment" {
            site.apply(object).await?;
        }
    }
    site.wait_condition(
        "edge",
        "Installed",
        "False",
        &["spec.config.fips: conflicts with fips: false", "needs Ingress"],
    )
    .await?;
    assert_eq!((site.boots(), site.list("Machine").await?.len()), (0, 0));
    let gate = site.patch(CONTROL_PLANE, "edge", config(json!({"featureGates": ["NodeSwap"]}))).await;
    assert_mentions(&gate.err().context("a gate without a value was accepted")?.message, &["featureGates"]);

    site.edit("edge", merged(config(json!({"capabilities": null})), &annotation(OVERRIDE, given))).await?;
    assert!(site.wait_ready("edge", 1).await?.is("SpecApplied"));
    let install = site.get(INSTALL, "edge").await?;
    let overrides = install.annotation("agent-install.openshift.io/install-config-overrides").unwrap_or_default();
    let expected = json!({"cpuPartitioningMode": "AllNodes", "fips": true, "featureSet": "CustomNoUpgrade", "featureGates": ["NodeSwap=true"]});
    assert_eq!(serde_json::from_str::<Value>(overrides)?, expected);
    assert_eq!(install.text("spec.platformType"), "External");
    assert_eq!(install["spec"]["external"], json!({"platformName": "example", "cloudControllerManager": "External"}));
    assert_eq!(install.text("spec.networking.networkType"), "OVNKubernetes");
    assert_eq!(install["spec"]["networking"]["machineNetwork"], json!([{"cidr": "192.168.222.0/24"}]));
    let set = site.get("ClusterImageSet", install.text("spec.imageSetRef.name")).await?;
    assert_eq!(
        set.text("spec.releaseImage"),
        site.by_digest("mirror.lab.example:5000/builds/release", "4.20.0-x86_64")
    );
    assert_eq!(
        site.workload("edge", |it| it.objects.values().any(|object| object.name() == "cloud-controller-manager")),
        Some(true)
    );

    site.edit("edge", spec(json!({"distributionVersion": "4.20.1", "releaseImage": null}))).await?;
    assert!(
        site.wait_condition("edge", "UpgradeCompleted", "False", &["UpgradeFailed", "CustomNoUpgrade"])
            .await?
            .is("Available")
    );
    assert_eq!(site.workload("edge", |it| it.cluster_version.has("spec.desiredUpdate")), Some(false));
    assert_mentions(
        site.edit("edge", config(json!({"fips": false}))).await?.message("SpecApplied"),
        &["spec.config.fips changed"],
    );
    site.finish().await
}
