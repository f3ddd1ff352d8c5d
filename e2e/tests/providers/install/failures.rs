//! Installs that stall or fail, and trying again.

use crate::support::*;

fn retries(count: usize) -> Value {
    spec(json!({"installRetries": count}))
}

/// A site whose host `c-cp-0` fails its install on its first `boots` boots.
pub async fn failing(name: &str, cluster: &ClusterManifests, boots: u32) -> Result<Site> {
    let site = Site::new(name).await?;
    site.hardware("c-cp-0", |host| (host.fail_at, host.failing_boots) = (Some(WRITING), boots));
    site.apply_cluster(cluster).await?;
    Ok(site)
}

#[tokio::test]
async fn each_failing_validation_is_shown_with_its_host() -> Result<()> {
    let site = Site::new("validation").await?;
    let failures = [
        ("c-cp-0", "ntp-synced", "Host couldn't synchronize with any NTP server"),
        ("c-cp-2", "has-default-route", "Host has not yet been configured with a default route"),
    ];
    for (host, id, message) in failures {
        site.hardware(host, |host| host.failing_validation = Some((id, message)));
    }
    site.apply_cluster(&ClusterManifests::new("c", 3, 0)).await?;
    let control_plane = site.wait_condition("c", "Ready", "False", &["1 of 3", failures[0].2, failures[1].2]).await?;
    for (host, _, message) in failures {
        let part = control_plane.message("Ready").split("; ").find(|part| part.contains(message));
        assert_mentions(part.unwrap_or_default(), &[host]);
        site.hardware(host, |host| host.failing_validation = None);
    }
    site.wait_ready("c", 3).await?;
    site.assert_installed_once(3);
    site.finish().await
}

#[tokio::test]
async fn a_failed_install_names_its_cause_and_is_tried_again_only_when_asked() -> Result<()> {
    let site = failing("failed", &single(), 2).await?;
    let cause = "the lab made c-cp-0 fail";
    site.wait_condition("c", "Ready", "False", &["InstallFailed", cause, "installRetries to 1"]).await?;
    let failed = site.after_a_pass("c").await?;
    assert_eq!((failed.text("status.install.stage"), failed.is("Available")), ("Failed", false));
    site.assert_installed_once(1);

    site.edit("c", retries(1)).await?;
    site.wait_condition("c", "Ready", "False", &["attempt 2", cause, "installRetries to 2"]).await?;
    assert_eq!(site.boots(), 2);
    site.edit("c", retries(2)).await?;
    assert_eq!(site.wait_ready("c", 1).await?.number("status.install.attempt"), 3);
    assert_eq!((site.boots(), site.nodes("c").await?.len()), (3, 1));
    site.delete_and_finish("c").await
}

#[tokio::test]
async fn a_retry_runs_on_new_machines_workers_included() -> Result<()> {
    let site = failing("retry", &ClusterManifests::new("c", 3, 2).patch(CONTROL_PLANE, retries(1)), 1).await?;
    let first = site.wait_for_count("Machine", 5, |_| true).await?;
    assert_eq!(site.wait_ready("c", 5).await?.number("status.install.attempt"), 2);
    let second = site.uids("Machine").await?;
    assert!(first.iter().all(|machine| !second.contains(machine.uid())));
    assert!(site.hosts().values().all(|host| host.boots.len() == 2), "{}", site.describe());
    assert_eq!((site.installs_begun("c"), site.nodes("c").await?.len()), (2, 5));
    site.finish().await
}

#[tokio::test]
async fn a_preparation_that_keeps_failing_is_reported() -> Result<()> {
    let site = Site::new("preparation").await?;
    site.cluster_knobs("c", |knobs| knobs.fail_preparation = true);
    site.apply_cluster(&single()).await?;
    site.wait_condition("c", "Ready", "False", &["PreparationFailed", "failed generating install config"]).await?;
    site.wait_until("more tries", |_| site.simulators(|state| state.installer.clusters["c"].preparations > 2)).await?;
    site.cluster_knobs("c", |knobs| knobs.fail_preparation = false);
    site.wait_ready("c", 1).await?;
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn a_cluster_that_completed_is_imported_whatever_the_installer_says() -> Result<()> {
    let site = Site::new("completed").await?;
    site.cluster_knobs("c", |knobs| knobs.fail_after_completion = true);
    site.apply_cluster(&single().spare_workers(1).patch(CONTROL_PLANE, retries(3))).await?;
    site.wait_ready("c", 1).await?;
    assert!(site.simulators(|state| state.installer.clusters["c"].imported));
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    site.assert_installed_once(2);
    site.finish().await
}

#[tokio::test]
async fn a_failed_cluster_that_may_be_running_is_not_wiped_while_it_does_not_answer() -> Result<()> {
    let site = Site::new("in-doubt").await?;
    site.cluster_knobs("c", |knobs| (knobs.fail_after_completion, knobs.api) = (true, Reachability::Unreachable));
    site.apply_cluster(&single().patch(CONTROL_PLANE, retries(3))).await?;
    site.wait_condition("c", "Ready", "False", &["InstallFailed", "may be running"]).await?;
    site.cluster_knobs("c", |knobs| knobs.api = Reachability::Reachable);
    site.wait_ready("c", 1).await?;
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn the_pull_secret_in_the_installers_message_is_redacted() -> Result<()> {
    let site = Site::new("redacted").await?;
    site.knobs(|knobs| knobs.required_registry = Some("private.lab.example".into()));
    site.apply_cluster(&single()).await?;
    let control_plane =
        site.wait_condition("c", "Ready", "False", &["must contain auth", "private.lab.example"]).await?;
    let auth = base64(format!("{}:first-password", site.namespace));
    // Only the Kubernetes API quotes the secret.
    if !is_over_rest() {
        assert!(site.get(INSTALL, "c").await?.message("SpecSynced").contains(&auth));
    }
    assert!(!control_plane.to_string().contains(&auth));
    assert_eq!(site.boots(), 0);

    let fixed = json!({"auths": {"quay.io": {"auth": auth}, "private.lab.example": {"auth": auth}}});
    site.apply(pull_secret("c-pull-secret", &fixed.to_string())).await?;
    site.wait_ready("c", 1).await?;
    site.finish().await
}
