//! Nothing in the API is unique or idempotent, and the installer may forget a cluster that runs.

use std::collections::BTreeSet;

use super::support::*;

/// An edit, an install, an import for a day-2 worker, and a deletion.
async fn live_through(site: &Site) -> Result<()> {
    site.apply(config_map("extra", json!({"a.yaml": "a: 1", "b.yaml": "b: 1"}))).await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    let proxy = "http://proxy.lab.example:3128";
    let manifests = config(json!({"manifestsConfigMapRefs": [{"name": "extra"}], "proxy": {"httpProxy": proxy}}));
    site.apply_cluster(&over_rest(1, 0).spare_workers(1).patch(CONTROL_PLANE, manifests)).await?;
    site.wait_until("the host to boot", |_| site.boots() == 1).await?;
    site.apply(config_map("extra", json!({"a.yaml": "a: 1"}))).await?;
    site.wait_until("a manifest to go", |_| times(site, "DELETE /clusters/{id}/manifests") == 1).await?;
    site.proceed("c");
    site.wait_ready("c", 1).await?;

    collect_cluster(site);
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 2).await?;
    // An import takes no proxy, and the installer hands the cluster's to each day-2 host.
    assert_eq!(records(site, |it| it.clusters["c"].fields["http_proxy"].clone()), proxy);
    wait_admitted(site, 1).await?;
    site.assert_installed_once(2);
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;

    for (call, expected) in [
        ("POST /clusters", 1),
        ("POST /clusters/{id}/actions/install", 1),
        ("POST /clusters/{id}/actions/allow-add-hosts", 1),
        ("POST /clusters/import", 1),
        ("POST /infra-envs", 2),
        ("POST /infra-envs/{id}/hosts/{id}/actions/install", 1),
        ("DELETE /infra-envs/{id}/hosts/{id}", 1),
        ("DELETE /infra-envs/{id}", 2),
        ("DELETE /clusters/{id}", 1),
    ] {
        assert_eq!(times(site, call), expected, "{call}");
    }
    // Those nine, and the seven that may be repeated: two of the cluster, two of manifests and three of a host.
    assert_eq!(records(site, |it| BTreeSet::from_iter(&it.changes).len()), 16);
    Ok(())
}

#[tokio::test]
async fn the_reply_to_each_change_may_be_lost() -> Result<()> {
    let site = Site::new("lost").await?;
    records(&site, |it| it.first_replies = Fate::Lost);
    live_through(&site).await?;
    assert!(records(&site, |it| it.withheld.len()) >= 16);
    site.finish().await
}

#[tokio::test]
async fn each_change_may_be_the_last_before_a_crash() -> Result<()> {
    let site = Site::new("crash").await?;
    records(&site, |it| it.first_replies = Fate::Held);
    let mut crashes = 0;
    let crash = async {
        loop {
            site.wait_until("a change", |_| records(&site, |it| it.withheld.len()) > crashes).await?;
            site.kill_providers().await?;
            crashes = records(&site, |it| it.withheld.len());
            site.start_providers().await?;
        }
    };
    tokio::select! {
        ended = live_through(&site) => ended?,
        ended = crash => return ended,
    }
    assert!(crashes >= 16, "{crashes}");
    site.finish().await
}

#[tokio::test]
async fn a_cluster_that_the_installer_forgets_during_its_install_is_not_installed_again() -> Result<()> {
    let retries = spec(json!({"installRetries": 3}));
    let site = installing("forgotten", &over_rest(1, 0).patch(CONTROL_PLANE, retries)).await?;
    collect_cluster(&site);
    site.wait_condition("c", "Installed", "False", &["no longer knows", "raise spec.installRetries to 4"]).await?;
    site.after_a_pass("c").await?;
    assert_eq!((times(&site, "POST /clusters"), site.boots()), (1, 1));

    site.edit("c", spec(json!({"installRetries": 4}))).await?;
    site.wait_until("the second install", |_| site.host("c-cp-0").installs.len() == 2).await?;
    records(&site, |it| it.first_replies = Fate::Lost);
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    assert_eq!(times(&site, "POST /clusters/{id}/actions/cancel"), 1);
    site.finish().await
}
