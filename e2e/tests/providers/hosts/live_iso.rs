//! A live ISO is handed out only if it boots once, and its URL works only while it is needed.

use openshift_agent_lab::{Options, sim::hosts::Medium};

use crate::support::*;

const VARIABLE: &str = "LIVE_ISO_FORCE_PERSISTENT_BOOT_DEVICE";

async fn deploy_operator(site: &Site, name: &str, setting: &str) -> Result<()> {
    let env = json!([{"name": VARIABLE, "value": setting}]);
    let container = json!({"name": "manager", "image": "none", "command": ["/baremetal-operator"], "env": env});
    let template =
        json!({"metadata": {"labels": {"a": "b"}}, "spec": {"serviceAccountName": name, "containers": [container]}});
    let spec = json!({"selector": {"matchLabels": {"a": "b"}}, "template": template});
    site.apply(json!({"kind": "Deployment", "metadata": {"name": name}, "spec": spec})).await?;
    Ok(())
}

#[tokio::test]
async fn no_iso_is_handed_out_until_the_baremetal_operator_is_seen_to_boot_it_once() -> Result<()> {
    // No other test of this program deploys a baremetal-operator.
    let site = Site::unstarted("boots-once", Options::default()).await?;
    site.provider(Provider::Bootstrap).restart_with(|launch| launch.env("LIVE_ISO_BOOTS_ONCE", "false")).await?;
    site.provider(Provider::ControlPlane).start().await?;
    site.apply_cluster(&single().on(Infrastructure::LiveIso)).await?;
    let ways = ["LiveISOMayBootAgain", "BOOT_DEVICE=Never", "LIVE_ISO_BOOTS_ONCE=true"];
    site.wait_config("Ready", &[&ways[..], &["no baremetal-operator was found"]].concat()).await?;

    let rbac = |kind: &str, body: Value| {
        let metadata = json!({"name": "operator", "namespace": site.namespace});
        merged(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata}), &body)
    };
    let rule = json!({"apiGroups": ["metal3.io"], "resources": ["baremetalhosts"], "verbs": ["patch"]});
    let account = json!({"kind": "ServiceAccount", "name": "operator", "namespace": site.namespace});
    let binding = json!({"roleRef": {"kind": "Role", "name": "operator"}, "subjects": [account]});
    for (plural, object) in
        [("roles", rbac("Role", json!({"rules": [rule]}))), ("rolebindings", rbac("RoleBinding", binding))]
    {
        site.api
            .post(&format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/{plural}", site.namespace), &object)
            .await?;
    }
    deploy_operator(&site, "operator", "Always").await?;
    deploy_operator(&site, "tenant", "Never").await?;
    site.wait_config("Ready", &[&ways[..], &["/operator has", "=Always"]].concat()).await?;
    assert_eq!((site.boots(), site.list("InfraEnv").await?), (0, Vec::new()));

    deploy_operator(&site, "tenant", "Default").await?;
    deploy_operator(&site, "operator", "Never").await?;
    site.wait_ready("c", 1).await?;
    site.finish().await
}

#[tokio::test]
async fn the_url_stops_working_after_the_install_and_after_a_day_2_join_and_nothing_else_changes() -> Result<()> {
    let cluster = single().spare_workers(1).on(Infrastructure::LiveIso);
    let site = Site::new("revoked").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_at = Some("finalizing"));
    site.apply_cluster(&cluster).await?;
    site.wait_for_count("Machine", 1, |machine| machine.has("status.nodeRef")).await?;
    // clusterctl move refuses a control plane that is not initialized, and the password does not exist yet.
    assert!(!site.after_a_pass("c").await?.has("status.initialization"));
    assert_eq!(site.list("InfraEnv").await?.len(), 1);
    site.proceed("c");
    site.wait_for(CONTROL_PLANE, "c", |it| it.flag("status.initialization.controlPlaneInitialized")).await?;
    site.get("Secret", "c-admin-password-copy").await?;

    site.wait_for_count("InfraEnv", 0, |_| true).await?;
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    site.wait_for_count(CONFIG, 1, |config| config.is("CertificatesApproved")).await?;
    site.wait_for_count("InfraEnv", 0, |_| true).await?;
    for host in site.list("BareMetalHost").await? {
        site.boot(&format!("reads-{}", host.name()), Medium::LiveIso(host.text("spec.image.url").into()));
        let is_dead = || !site.host(&format!("reads-{}", host.name())).dead_boots.is_empty();
        site.wait_until("the URL to be refused", |_| is_dead()).await?;
        assert_eq!((site.host(host.name()).boots.len(), host.text("status.provisioning.state")), (1, "provisioned"));
    }
    assert_eq!(site.nodes("c").await?.len(), 2);

    let config = site.list(CONFIG).await?.into_iter().find(|it| !is_control_plane(it)).context("no worker")?;
    site.patch(CONFIG, config.name(), spec(json!({"kernelArguments": [{"value": "quiet"}]}))).await?;
    site.wait_config("SpecApplied", &["EditedTooLate", "kernelArguments"]).await?;
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn an_installed_host_is_detached_from_ironic_except_while_metal3_has_work_to_do() -> Result<()> {
    const DETACHED: &str = "baremetalhost.metal3.io/detached";
    let site = installed("detached", &ClusterManifests::new("c", 1, 2).on(Infrastructure::LiveIso), 3).await?;
    let is_detached = |host: &Value| host.text("status.operationalStatus") == "detached";
    site.wait_for_count("BareMetalHost", 3, is_detached).await?;
    site.patch("BareMetalHost", "c-cp-0", annotation("reboot.metal3.io/repair", "")).await?;
    site.wait_for("BareMetalHost", "c-cp-0", |host| !is_detached(host)).await?;
    site.patch("BareMetalHost", "c-cp-0", annotation("reboot.metal3.io/repair", Value::Null)).await?;
    site.wait_for("BareMetalHost", "c-cp-0", is_detached).await?;

    // The user's own annotation keeps Metal3 away from a host whose Machine is deleted.
    site.patch("BareMetalHost", "c-worker-0", annotation(DETACHED, "")).await?;
    site.scale_workers("c", 0).await?;
    site.wait_for("BareMetalHost", "c-worker-1", |host| host.text("status.provisioning.state") == "available").await?;
    let kept = site.wait_for("BareMetalHost", "c-worker-0", |host| !host.has("spec.image")).await?;
    assert_eq!((kept.annotation(DETACHED), kept.text("status.provisioning.state")), (Some(""), "provisioned"));
    site.patch("BareMetalHost", "c-worker-0", annotation(DETACHED, Value::Null)).await?;
    site.delete_and_finish("c").await
}
