//! Swapping the Go provider for ours, under clusters in each state.

use openshift_agent_lab::{Options, json::timestamp, process::poll};

use crate::{support::go_provider, support::*};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reached {
    Booted,
    Installing,
    Installed,
}

async fn left_by_the_go_provider(options: Options, reached: Reached) -> Result<Site> {
    left_on(Infrastructure::DiskImage, options, reached).await
}

async fn left_on(infrastructure: Infrastructure, options: Options, reached: Reached) -> Result<Site> {
    let site = Site::unstarted("takeover", options).await?;
    site.knobs(|knobs| knobs.image_service = true);
    site.cluster_knobs("c", |knobs| knobs.hold_at = (reached == Reached::Installing).then_some(WRITING));
    site.apply_cluster(&ClusterManifests::new("c", 3, 1).spare_workers(1).on(infrastructure)).await?;
    go_provider::boot(&site, 1).await?;
    site.wait_until("the hosts to boot", |_| site.boots() == 4).await?;
    if reached > Reached::Booted {
        go_provider::install(&site, 4).await?;
    }
    if reached == Reached::Installed {
        site.wait_for(INSTALL, "c", |install| install.is("Completed")).await?;
        site.wait_for_count("Machine", 4, |machine| machine.has("status.nodeRef")).await?;
    }
    Ok(site)
}

/// Fails if a Machine was replaced, a host provisioned again, or the install started again.
async fn carries_on(site: Site) -> Result<()> {
    let (machines, install) = (site.uids("Machine").await?, site.uids(INSTALL).await?);
    site.wait_for(CONTROL_PLANE, "c", |it| it.annotation(RECORD).is_some()).await?;
    site.proceed("c");
    let control_plane = site.wait_ready("c", 4).await?;
    assert!(control_plane.is("MachinesUpToDate") && control_plane.is("SpecApplied"), "{}", site.describe());
    assert_eq!((site.uids("Machine").await?, site.uids(INSTALL).await?), (machines, install));
    let rewritten = site.get("Secret", "c-admin-kubeconfig").await?.secret("kubeconfig");
    site.wait_for("Secret", "c-kubeconfig", |published| published.secret("value") == rewritten).await?;
    let spares_its_node =
        |agent: &Value| agent.annotation("agent.agent-install.openshift.io/skip-spoke-cleanup").is_some();
    site.wait_for_count("Agent", 4, spares_its_node).await?;
    site.wait_for("ClusterDeployment", "c", |deployment| deployment.flag("spec.preserveOnDelete")).await?;
    site.scale_workers("c", 2).await?;
    site.wait_ready("c", 5).await?;
    site.assert_installed_once(5);

    // Its finalizers are released. Its image set stays, since other namespaces may use it.
    let disks = || Vec::from_iter(site.hosts().keys().map(|host| site.contents(host)));
    let before = disks();
    site.delete("Cluster", "c").await?;
    site.wait_gone("Cluster", "c").await?;
    assert!(disks() == before && before.iter().all(|disks| disks[0].starts_with("OpenShift")), "{:?}", disks());
    site.delete("ClusterImageSet", &format!("go-{}", site.namespace)).await?;
    site.wait_nothing_left().await?;
    site.finish().await
}

#[tokio::test]
async fn a_cluster_whose_hosts_have_only_booted_carries_on() -> Result<()> {
    let site = left_by_the_go_provider(Options::default(), Reached::Booted).await?;
    site.start_providers().await?;
    carries_on(site).await
}

#[tokio::test]
async fn a_booted_cluster_whose_release_is_named_by_tag_carries_on() -> Result<()> {
    let site = left_by_the_go_provider(Options::default(), Reached::Booted).await?;
    let by_digest = site.by_digest(OCP, "4.20.0-x86_64");
    let by_tag = format!("{}:4.20.0-x86_64", by_digest.split_once('@').context("no digest")?.0);
    site.patch("ClusterImageSet", &format!("go-{}", site.namespace), spec(json!({"releaseImage": by_tag}))).await?;
    site.start_providers().await?;
    carries_on(site).await
}

#[tokio::test]
async fn a_half_installed_cluster_carries_on() -> Result<()> {
    let site = left_by_the_go_provider(Options::default(), Reached::Installing).await?;
    site.start_providers().await?;
    carries_on(site).await
}

#[tokio::test]
async fn the_iso_urls_of_an_installed_cluster_stop_working_and_no_node_is_lost() -> Result<()> {
    let site = left_on(Infrastructure::LiveIso, Options::default(), Reached::Installed).await?;
    site.start_providers().await?;
    site.wait_for_count("InfraEnv", 0, |_| true).await?;
    site.wait_ready("c", 4).await?;
    assert_eq!(site.nodes("c").await?.len(), 4);
    site.assert_installed_once(4);
    site.finish().await
}

/// Makes etcd hold the site's objects of a kind in the older version, as the Go provider's release 0.4 left them.
async fn store_in_older_version(site: &Site, kind: &str, crd: &str) -> Result<()> {
    let path = site.api.path("CustomResourceDefinition", "", crd);
    let current = site.api.read(&path).await?.at("spec.versions").clone();
    let mut swapped = current.clone();
    (swapped[0]["storage"], swapped[1]["storage"]) = (json!(true), json!(false));
    site.api.patch(&path, &spec(json!({"versions": swapped}))).await?;
    let older = format!(
        "\"apiVersion\":\"{}/{}\",\"kind\":\"{kind}\"",
        crd.split_once('.').context("no group")?.1,
        current[0].text("name")
    );
    for object in site.list(kind).await? {
        poll("the older version in etcd", || async {
            site.patch(
                kind,
                object.name(),
                annotation("example.com/touched", openshift_agent_lab::json::random_text(8)),
            )
            .await?;
            let key = format!(
                "/registry/{}/{}/{}/{}",
                crd.split_once('.').context("no group")?.1,
                openshift_agent_lab::kinds::plural(kind),
                site.namespace,
                object.name()
            );
            Ok(site.lab.stored(&key).await?.starts_with(&format!("{{{older}")).then_some(()))
        })
        .await?;
    }
    site.api.patch(&path, &spec(json!({"versions": current}))).await?;
    Ok(())
}

const GO_DEPLOYMENT: &str = "capoa-controlplane-controller-manager";
const GO_LEASE: &str = "08dff33b.cluster.x-k8s.io";

/// No Deployment controller runs in the lab, so this also makes the Pod, if there is to be one.
async fn deploy_under_the_go_providers_names(site: &Site, pods: usize) -> Result<()> {
    let (selector, containers) = (json!({"app": "go"}), json!([{"name": "manager", "image": "go"}]));
    let pod = json!({"metadata": {"labels": selector}, "spec": {"serviceAccountName": "go", "containers": containers}});
    site.apply(json!({"kind": "ServiceAccount", "metadata": {"name": "go"}})).await?;
    let wanted = json!({"selector": {"matchLabels": selector}, "template": pod});
    site.apply(json!({"kind": "Deployment", "metadata": {"name": GO_DEPLOYMENT}, "spec": wanted})).await?;
    site.patch("Deployment", &format!("{GO_DEPLOYMENT}/status"), json!({"status": {"replicas": pods}})).await?;
    if pods > 0 {
        site.apply(merged(pod, &json!({"kind": "Pod", "metadata": {"name": "go-1"}}))).await?;
    }
    let renewed = timestamp().replace('Z', ".000000Z");
    let held = json!({"holderIdentity": "go-1_0b1c", "leaseDurationSeconds": 3600, "renewTime": renewed});
    site.apply(json!({"kind": "Lease", "metadata": {"name": GO_LEASE}, "spec": held})).await?;
    Ok(())
}

async fn grant_control_planes(site: &Site, binding: &str) -> Result<()> {
    let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": site.namespace}));
    let rule = json!({"apiGroups": ["controlplane.cluster.x-k8s.io"], "resources": ["*"], "verbs": ["*"]});
    site.apply(json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]})).await?;
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": site.namespace});
    let subjects = json!([{"kind": "ServiceAccount", "name": "go", "namespace": site.namespace}]);
    site.apply(
        json!({"apiVersion": version, "kind": binding, "metadata": metadata, "roleRef": role, "subjects": subjects}),
    )
    .await?;
    Ok(())
}

#[tokio::test]
async fn the_go_providers_names_stop_nothing_without_a_pod_that_has_its_rights() -> Result<()> {
    let options = Options { apart: "tenants", ..Options::default() };
    let site = Site::unstarted("fleet", options).await?;
    for (pods, binding) in [(0, "ClusterRoleBinding"), (1, "RoleBinding")] {
        let tenant = Site::unstarted("tenant", options).await?;
        deploy_under_the_go_providers_names(&tenant, pods).await?;
        grant_control_planes(&tenant, binding).await?;
    }
    site.start_providers().await?;
    site.apply_cluster(&single()).await?;
    site.wait_ready("c", 1).await?;
    assert!(Provider::BOTH.iter().all(|it| !site.provider(*it).log().contains("waiting for the Go provider")));
    site.finish().await
}

#[tokio::test]
async fn ours_waits_for_the_go_provider_and_then_takes_an_installed_cluster_stored_in_the_older_versions() -> Result<()>
{
    let site = left_by_the_go_provider(Options { apart: "takeover", ..Options::default() }, Reached::Installed).await?;
    deploy_under_the_go_providers_names(&site, 1).await?;
    grant_control_planes(&site, "ClusterRoleBinding").await?;
    let name = GO_DEPLOYMENT;
    let says = async |sign: &str| {
        let said =
            |provider| site.provider(provider).log().contains(&format!("waiting for the Go provider to stop: {sign}"));
        poll(sign, || async { Ok(Provider::BOTH.into_iter().all(said).then_some(())) }).await
    };
    for provider in Provider::BOTH {
        site.provider(provider).serve_older_versions().await?;
    }
    says(&format!("Deployment {}/{name}", site.namespace)).await?;
    site.wait_condition("c", "Ready", "False", &["WaitingForGoProvider", name]).await?;
    store_in_older_version(&site, CONTROL_PLANE, "openshiftassistedcontrolplanes.controlplane.cluster.x-k8s.io")
        .await?;
    store_in_older_version(&site, CONFIG, "openshiftassistedconfigs.bootstrap.cluster.x-k8s.io").await?;
    store_in_older_version(&site, CONFIG_TEMPLATE, "openshiftassistedconfigtemplates.bootstrap.cluster.x-k8s.io")
        .await?;

    // Its pod outlives its Deployment for a moment.
    site.delete("Deployment", name).await?;
    site.start_providers().await?;
    says("Lease").await?;
    site.wait_condition("c", "Reconciled", "False", &["WaitingForGoProvider", GO_LEASE]).await?;
    assert!(site.writes().iter().all(|write| write.path.contains("controlplanes/c/status")), "{:?}", site.writes());
    site.patch("Lease", GO_LEASE, spec(json!({"leaseDurationSeconds": 1}))).await?;
    carries_on(site).await
}
