//! A settled cluster costs nothing.

use openshift_agent_lab::process::poll;

use crate::support::*;

/// A change of status can be held back for a while, so the end of a reconcile is not the end of its writes.
async fn wait_idle(site: &Site) -> Result<()> {
    let is_idle = || async {
        let backlogs = Provider::BOTH.map(|provider| site.metric(provider, "backlog"));
        Ok((futures::future::try_join_all(backlogs).await? == [0, 0]).then_some(()))
    };
    poll("the providers to be idle", is_idle).await.with_context(|| site.describe())
}

/// Makes each provider reconcile all that it has, by a change that means nothing to it.
async fn nudge(site: &Site) -> Result<()> {
    for (provider, kind) in [(Provider::Bootstrap, CONFIG), (Provider::ControlPlane, CONTROL_PLANE)] {
        for object in site.list(kind).await? {
            let before = site.reconciles(provider).await?;
            let mark = annotation("kubectl.kubernetes.io/nudge", object.text("metadata.resourceVersion"));
            site.patch(kind, object.name(), mark).await?;
            site.wait_reconciles(provider, before).await?;
        }
    }
    wait_idle(site).await
}

#[tokio::test]
async fn a_settled_cluster_causes_no_write_no_registry_request_and_holds_no_connection() -> Result<()> {
    let site = installed("quiet", &ClusterManifests::new("c", 3, 1), 4).await?;
    site.wait_for("ClusterDeployment", "c", |it| it.flag("spec.installed")).await?;
    site.wait_for_count(CONFIG, 4, |it| it.is("Ready")).await?;
    site.wait_condition("c", "UpgradeCompleted", "True", &[]).await?;
    assert_quiet(&site).await?;
    site.finish().await
}

fn workload_requests(site: &Site) -> Vec<String> {
    site.workload("c", |it| it.requests.clone()).unwrap_or_default()
}

async fn wait_closed(site: &Site) -> Result<()> {
    site.wait_until("the connections to close", |_| site.workload("c", |it| it.open_connections()) == Some(0)).await
}

pub async fn restart_and_wait_for_a_snapshot(site: &Site) -> Result<()> {
    site.kill_providers().await?;
    wait_closed(site).await?;
    let before = workload_requests(site).len();
    site.start_providers().await?;
    site.wait_until("a look at the cluster", |_| workload_requests(site).len() > before).await?;
    wait_closed(site).await
}

/// Of cluster `c`, also across a restart.
pub async fn assert_quiet(site: &Site) -> Result<()> {
    // A Node can be linked before its host's last stage, and that change of status is held back.
    site.wait_for_count(CONFIG, 0, |it| it.text("status.host.stage") != "Done").await?;
    nudge(site).await?;
    wait_closed(site).await?;
    wait_idle(site).await?;
    let (lookups, looks) = (site.lab.registry.requests(&site.namespace).len(), workload_requests(site).len());
    let writes = Provider::BOTH.map(|provider| (provider, site.provider(provider).api_proxy.writes().len()));
    let assert_no_write = |when: &str| {
        let later =
            writes.map(|(provider, before)| site.provider(provider).api_proxy.writes().split_off(before)).concat();
        assert!(later.is_empty(), "{when}: {later:?}\n{}", site.describe());
    };

    nudge(site).await?;
    assert_no_write("settled");
    assert_eq!(workload_requests(site).split_off(looks), [""; 0]);

    restart_and_wait_for_a_snapshot(site).await?;
    nudge(site).await?;
    assert_no_write("after a restart");
    assert_eq!(site.lab.registry.requests(&site.namespace).len(), lookups);
    Ok(())
}
