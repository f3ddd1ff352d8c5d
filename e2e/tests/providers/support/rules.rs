//! The rules of docs/architecture.md, as asserted after every run under faults.

use openshift_agent_lab::providers::ApiRequest;

use crate::resilience::quiet::{assert_quiet, restart_and_wait_for_a_snapshot};
use crate::support::members::assert_kept_quorum;
use crate::support::*;

const HOSTILE: &str = "note=$(reboot);'";

/// Gives rule 7 something to judge.
pub fn with_hostile_text(cluster: ClusterManifests) -> ClusterManifests {
    cluster.config(json!({"kernelArguments": [{"value": HOSTILE}]}))
}

/// Runs `stretch` beside `faults`, which never ends, and leaves both providers running undisturbed.
pub async fn disturbed(
    site: &Site,
    faults: impl Future<Output = Result<()>>,
    stretch: impl Future<Output = Result<()>>,
) -> Result<()> {
    tokio::select! {
        // The first fault is set before the stretch begins.
        biased;
        ended = faults => ended?,
        ended = stretch => ended?,
    }
    Provider::BOTH.iter().for_each(|provider| site.provider(*provider).api_proxy.disarm());
    site.start_providers().await
}

/// Rule 4. A ClusterImageSet has no namespace, so its name must carry the owner's.
pub fn assert_stayed_at_home(site: &Site, writes: Vec<ApiRequest>) {
    let home = format!("/namespaces/{}/", site.namespace);
    let is_own = |name: &str| name.starts_with(&site.namespace);
    let is_stray = |write: &ApiRequest| match write.path.split_once("/clusterimagesets") {
        // The path of a new one has no name.
        Some((_, rest)) => rest.strip_prefix('/').is_some_and(|name| !is_own(name)),
        None => !write.path.contains(&home),
    };
    let strays = Vec::from_iter(writes.into_iter().filter(is_stray));
    assert!(strays.is_empty(), "rule 4: {strays:?}");
    let image_sets = site.simulators(|state| state.image_sets_used.clone());
    assert!(image_sets.iter().all(|name| is_own(name)), "rule 4: {image_sets:?}");
}

/// Of cluster `c`, which has had `installs` hosts installed and has `machines` left. `Site::finish` checks rule 6,
/// and that no process has ended.
pub async fn check_rules(site: &Site, machines: usize, installs: usize) -> Result<()> {
    site.wait_ready("c", machines).await?;
    let hosts = site.hosts();
    assert_eq!((site.installs_begun("c"), hosts.values().map(|it| it.installs.len()).sum()), (1, installs), "rule 1");
    assert_kept_quorum(site);
    for kind in ["Machine", "Metal3Machine", CONFIG, "InfraEnv", "Agent"] {
        site.wait_for_count(kind, machines, |_| true).await.context("rule 3")?;
    }
    assert_stayed_at_home(site, site.writes());
    assert_eq!(site.simulators(|state| state.unexplained_waits.clone()), [""; 0], "rule 5");
    let mut installs = hosts.values().flat_map(|host| &host.installs);
    assert!(installs.all(|install| install.installer_args == ["--append-karg", HOSTILE]), "rule 7");
    let is_let_in = |it: &Value| it.is("HostInstalled") && it.condition("CertificatesApproved")["status"] != "False";
    site.wait_for_count(CONFIG, machines, is_let_in).await?;
    let is_paused = || site.workload("c", |it| it.pool("master").is_some_and(|pool| pool.flag("spec.paused")));
    site.wait_until("the pool to go on", |_| is_paused() == Some(false)).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.is("WorkerPoolsUpdated") && it.is("ControlPlaneComponentsHealthy"))
        .await?;
    restart_and_wait_for_a_snapshot(site).await?;
    assert_quiet(site).await.context("rule 8")
}
