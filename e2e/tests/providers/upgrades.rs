//! Changing `distributionVersion` once the install has started.

use openshift_agent_lab::sim::workload::POOLS;

use crate::support::*;

fn version(version: &str) -> Value {
    spec(json!({"distributionVersion": version}))
}

fn desired_update(site: &Site) -> Value {
    site.workload("c", |it| it.cluster_version.at("spec.desiredUpdate").clone()).unwrap_or_default()
}

async fn wait_upgraded(site: &Site, to: &str) -> Result<Value> {
    let is_done = |it: &Value| it.text("status.distributionVersion") == to && it.is("UpgradeCompleted");
    site.wait_for(CONTROL_PLANE, "c", is_done).await
}

#[tokio::test]
async fn an_upgrade_goes_by_digest_without_force_and_replaces_no_machine() -> Result<()> {
    let site = installed("upgrade", &single().spare_workers(1), 1).await?;
    let machines = site.uids("Machine").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = true);
    site.edit("c", version("4.21.0")).await?;
    let during = site.wait_condition("c", "UpgradeCompleted", "False", &["UpgradeInProgress", "11%"]).await?;
    assert_eq!((during.text("status.distributionVersion"), during.text("status.version")), ("4.20.0", "v1.33.5"));
    assert!(during.is("Available") && !during.is("Ready"));
    let progress = during.at("status.upgrade");
    assert_eq!(
        (progress.text("version"), progress.number("percent"), progress.texts("waitingFor")),
        ("4.21.0", 11, vec!["etcd"])
    );
    let update = desired_update(&site);
    assert_eq!((update.text("version"), update.flag("force")), ("4.21.0", false));
    assert_eq!(update.text("image"), site.by_digest(OCP, "4.21.0-x86_64"));

    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = false);
    assert_eq!(wait_upgraded(&site, "4.21.0").await?.text("status.version"), "v1.34.2");
    assert_eq!(site.uids("Machine").await?, machines);
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    site.assert_installed_once(2);
    site.finish().await
}

#[tokio::test]
async fn an_upgrade_that_cannot_be_is_reported_and_withdrawn_with_the_edit() -> Result<()> {
    let site = installed("no-upgrade", &single(), 1).await?;
    for (target, cause) in [("4.19.5", "not taken back"), ("4.22.0", "skips a minor"), ("4.20.99", "Unavailable")] {
        site.edit("c", version(target)).await?;
        let control_plane = site.wait_condition("c", "UpgradeCompleted", "False", &[target, cause]).await?;
        assert!(control_plane.is("Available"));
        assert_eq!(desired_update(&site), Value::Null, "{target}");
    }

    site.cluster_knobs("c", |knobs| knobs.refuse_upgrade = Some("an administrator must acknowledge".into()));
    site.edit("c", version("4.21.0")).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["UpgradeFailed", "must acknowledge"]).await?;
    site.edit("c", version("4.20.0")).await?;
    site.wait_until("the request to be withdrawn", |_| desired_update(&site).is_null()).await?;
    wait_upgraded(&site, "4.20.0").await?;
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn a_version_raised_during_the_install_becomes_an_upgrade_afterwards() -> Result<()> {
    let site = installing("raised", &single()).await?;
    assert_mentions(site.edit("c", version("4.20.1")).await?.message("SpecApplied"), &["distributionVersion"]);
    site.proceed("c");
    assert!(wait_upgraded(&site, "4.20.1").await?.is("SpecApplied"));
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn a_release_needs_its_signature_or_force_for_that_very_version() -> Result<()> {
    let site = installed("signed", &single(), 1).await?;
    site.cluster_knobs("c", |knobs| knobs.no_signature_store = true);
    site.edit("c", version("4.20.1")).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["RetrievePayload", "cannot be verified"]).await?;
    site.edit("c", spec(json!({"upgrade": {"signatureConfigMapRef": {"name": "signatures"}}}))).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["ConfigMap signatures does not exist"]).await?;
    let digest = site.lab.registry.release("4.20.1-x86_64").context("no release")?.digest.replace(':', "-");
    let signatures = json!({format!("{digest}-1"): base64("signature")});
    site.apply(json!({"kind": "ConfigMap", "metadata": {"name": "signatures"}, "binaryData": signatures})).await?;
    wait_upgraded(&site, "4.20.1").await?;
    assert!(!desired_update(&site).flag("force"));

    // The same version from another payload, as with a hot fix. The force names an earlier version.
    let image = site.by_digest("mirror.lab.example:5000/ocp/release", "4.20.1-multi");
    site.edit("c", spec(json!({"releaseImage": image, "upgrade": {"forceVersion": "4.20.0"}}))).await?;
    assert!(site.wait_condition("c", "UpgradeCompleted", "False", &["cannot be verified"]).await?.is("Available"));
    site.edit("c", spec(json!({"upgrade": {"forceVersion": "4.20.1"}}))).await?;
    site.wait_condition("c", "Ready", "True", &[]).await?;
    let running = site.workload("c", |it| it.cluster_version["status"]["history"][0].clone()).unwrap_or_default();
    assert_eq!((running.text("image"), running.text("state")), (image.as_str(), "Completed"));
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn workers_are_held_through_two_upgrades_and_only_our_pauses_are_lifted() -> Result<()> {
    let site = installed("eus", &ClusterManifests::new("c", 1, 1), 2).await?;
    let theirs = json!({
        "apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfigPool", "metadata": {"name": "theirs"},
        "spec": {"paused": true, "nodeSelector": {"matchLabels": {"node-role.kubernetes.io/theirs": ""}}},
    });
    site.workload("c", |it| it.create(theirs));
    let pools = || {
        let state = |pool: &Value| format!("{} {}", pool.text("status.configuration.name"), pool.flag("spec.paused"));
        site.workload("c", |it| it.collection(POOLS).map(state).collect::<Vec<_>>()).unwrap_or_default()
    };
    for to in ["4.21.0", "4.22.0"] {
        site.edit("c", spec(json!({"distributionVersion": to, "upgrade": {"pauseWorkerPools": true}}))).await?;
        wait_upgraded(&site, to).await?;
    }
    site.wait_condition("c", "WorkerPoolsUpdated", "False", &["pool worker is paused, with 0 of 1"]).await?;
    assert_eq!(pools(), ["rendered-master-4.22.0 false", "rendered-theirs-4.20.0 true", "rendered-worker-4.20.0 true"]);

    site.cluster_knobs("c", |knobs| knobs.hold_worker_pools = true);
    site.edit("c", spec(json!({"upgrade": null}))).await?;
    let updating = site.wait_condition("c", "WorkerPoolsUpdated", "False", &["PoolUpdating"]).await?;
    assert_eq!(
        updating["status"]["upgrade"]["workerPools"][1],
        json!({"name": "worker", "state": "Updating", "machines": 1, "updatedMachines": 0})
    );
    site.cluster_knobs("c", |knobs| knobs.hold_worker_pools = false);
    site.wait_condition("c", "WorkerPoolsUpdated", "False", &["PoolPaused"]).await?;
    assert_eq!(
        pools(),
        ["rendered-master-4.22.0 false", "rendered-theirs-4.20.0 true", "rendered-worker-4.22.0 false"]
    );
    site.finish().await
}

#[tokio::test]
async fn an_upgrade_started_on_the_cluster_is_reported_and_not_fought() -> Result<()> {
    let site = installed("theirs", &single(), 1).await?;
    let update = json!({"version": "4.20.1", "image": site.by_digest(OCP, "4.20.1-x86_64")});
    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = true);
    site.workload("c", |it| it.cluster_version["spec"]["desiredUpdate"] = update.clone());
    site.after_a_pass("c").await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["started on the cluster itself", "4.20.1"]).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_upgrade = false);
    let ahead =
        site.wait_condition("c", "UpgradeCompleted", "False", &["Set spec.distributionVersion to 4.20.1"]).await?;
    assert_eq!((ahead.text("status.distributionVersion"), ahead.is("Available")), ("4.20.1", true));
    site.edit("c", version("4.20.1")).await?;
    wait_upgraded(&site, "4.20.1").await?;
    assert_eq!(desired_update(&site), update);
    site.finish().await
}

#[tokio::test]
async fn okd_keeps_its_kubernetes_version_and_is_not_upgraded_to_openshift() -> Result<()> {
    let site = installed("okd", &single().version("4.20.0-okd-scos.0"), 1).await?;
    let forced = json!({"distributionVersion": "4.21.0", "upgrade": {"forceVersion": "4.21.0"}});
    site.edit("c", spec(forced)).await?;
    site.wait_condition("c", "UpgradeCompleted", "False", &["UpgradeFailed", "runs OKD", "4.21.0 is OpenShift"])
        .await?;
    assert_eq!(site.workload("c", |it| it.cluster_version.has("spec.desiredUpdate")), Some(false));
    site.edit("c", spec(json!({"distributionVersion": "4.20.0-okd-scos.0"}))).await?;
    // The record is made again from what the cluster reports.
    site.patch(CONTROL_PLANE, "c", annotation(RECORD, Value::Null)).await?;
    let rebuilt = site.wait_for(CONTROL_PLANE, "c", |it| record_of(it).has("release.kubernetesVersion")).await?;
    assert_eq!(record_of(&rebuilt).text("release.kubernetesVersion"), "v1.33.4");
    site.finish().await
}
