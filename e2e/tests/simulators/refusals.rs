//! Bad input shows at admission, in `SpecSynced`, in a validation, or nowhere.

use anyhow::Result;
use openshift_agent_lab::Json;
use serde_json::json;

use crate::by_hand::*;

#[tokio::test]
async fn admission_defaults_and_refuses() -> Result<()> {
    let site = site("admission").await?;
    for (masters, patch) in [
        (0, json!({})),
        (1, json!({"platformType": "BareMetal"})),
        (3, json!({"networking": {"userManagedNetworking": false}})),
        (3, json!({"platformType": "External"})),
    ] {
        assert_eq!(cluster_install(&site, masters, 0, patch.clone()).await.unwrap_err().code, 409, "{patch}");
    }
    assert!(cluster(&site, 3, 0, json!({})).await?.flag("spec.networking.userManagedNetworking"));
    for (code, spec) in [(409, json!({"platformType": "BareMetal"})), (400, json!({"imageSetRef": {"name": "x"}}))] {
        assert_eq!(site.patch(INSTALL, "c", json!({"spec": spec})).await.unwrap_err().code, code);
    }
    assert_eq!(infra_env(&site, "e", json!({"osImageVersion": "4.20"})).await.unwrap_err().code, 400);
    infra_env(&site, "e", json!({})).await?;
    assert_eq!(infra_env(&site, "e", json!({"cpuArchitecture": "arm64"})).await.unwrap_err().code, 400);
    site.finish().await
}

#[tokio::test]
async fn the_backend_reports_what_admission_lets_through() -> Result<()> {
    let site = site("backend").await?;
    cluster(&site, 3, 0, json!({})).await?;
    state(&site, INSTALL, "c", "insufficient").await?;
    let pods = |cidr: &str| json!({"cidr": cidr, "hostPrefix": 23});
    for (patch, condition, message) in [
        (json!({"apiVIPs": ["10.0.0.1"], "ingressVIPs": ["10.0.0.2"]}), "SpecSynced", "User Managed Networking"),
        (json!({"provisionRequirements": {"controlPlaneAgents": 1}}), "SpecSynced", "2-5 dedicated"),
        (
            json!({"networking": {"clusterNetwork": [pods("10.128.0.0/14"), pods("fd01::/48")]}}),
            "SpecSynced",
            "Dual-stack",
        ),
        (json!({"manifestsConfigMapRefs": [{"name": "absent"}]}), "SpecSynced", "backend error: ConfigMap"),
        (json!({"networking": {"clusterNetwork": [pods("172.30.0.0/16")]}}), "Validated", "overlap"),
    ] {
        cluster_install(&site, 3, 0, patch).await?;
        site.wait_for(INSTALL, "c", |it| !it.is(condition) && it.message(condition).contains(message)).await?;
    }

    site.knobs(|knobs| knobs.required_registry = Some("private.example".into()));
    let unreadable = site.wait_for(INSTALL, "c", |it| it.reason("Completed") == "NotAvailable").await?;
    assert!(unreadable.message("SpecSynced").contains(&site.pull_secret("first-password")));
    site.finish().await
}

#[tokio::test]
async fn a_bad_infra_env_is_silent_without_the_image_service() -> Result<()> {
    let site = site("silent").await?;
    site.knobs(|knobs| knobs.image_service = false);
    cluster(&site, 1, 0, json!({})).await?;
    state(&site, INSTALL, "c", "insufficient").await?;
    infra_env(&site, "bad", json!({"sshAuthorizedKey": "nope"})).await?;
    infra_env(&site, "good", json!({})).await?;
    let good = site.wait_for("InfraEnv", "good", |it| it.is("ImageCreated")).await?;
    assert!(good.has("status.debugInfo.eventsURL") && !good.has("status.bootArtifacts"));
    assert!(!site.get("InfraEnv", "bad").await?.has("status"));

    site.knobs(|knobs| knobs.image_service = true);
    site.wait_for("InfraEnv", "bad", |it| it.message("ImageCreated").contains("SSH key is not valid")).await?;
    site.finish().await
}
