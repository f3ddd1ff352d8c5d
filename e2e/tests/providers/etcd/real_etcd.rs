//! Changes of membership against real etcd processes and the real etcdctl, while a client writes.

use std::collections::BTreeSet;

use openshift_agent_lab::sim::workload::RealEtcd;

use crate::support::members::*;
use crate::support::*;

async fn start(name: &str, spare_hosts: usize) -> Result<(Site, RealEtcd)> {
    let site = installed(name, &three(), 3).await?;
    for index in 3..3 + spare_hosts {
        site.add_host(&format!("c-cp-{index}"), json!({"metadata": {"labels": {"pool": "c-control-plane"}}})).await?;
    }
    let etcd = RealEtcd::start(&site, "c").await?;
    Ok((site, etcd))
}

async fn finish(site: Site, etcd: RealEtcd) -> Result<()> {
    etcd.verify().await?;
    assert_kept_quorum(&site);
    let departures = site.workload("c", |workload| workload.etcd.departures.clone()).unwrap_or_default();
    assert!(!departures.is_empty() && departures.iter().all(|(_, was_drained, _)| *was_drained), "{departures:?}");
    site.finish().await
}

/// Returns the fewest and the most Machines that there were meanwhile.
async fn wait_replaced(site: &Site, old: &BTreeSet<String>) -> Result<(usize, usize)> {
    let mut counts = BTreeSet::new();
    for left in (0..old.len()).rev() {
        site.wait_until("a Machine to be replaced", |view| {
            counts.insert(view.all("Machine").count());
            view.all("Machine").filter(|machine| old.contains(machine.uid())).count() <= left
        })
        .await?;
    }
    wait_whole(site, 3).await?;
    Ok((*counts.first().context("no count")?, *counts.last().context("no count")?))
}

#[tokio::test]
async fn a_dead_member_is_replaced() -> Result<()> {
    let (site, etcd) = start("etcd-dead", 0).await?;
    let machine = machine_on(&site, "c-cp-1")?;
    set_down(&site, "c-cp-1", true);
    mark(&site, &machine, true).await?;
    site.wait_gone("Machine", &machine).await?;
    wait_whole(&site, 3).await?;
    assert_eq!(site.get(CONTROL_PLANE, "c").await?.text("status.lastRemediation.machine"), machine);
    assert_eq!(Vec::from_iter(site.hosts().values().map(|host| host.installs.len())), [1, 2, 1]);
    finish(site, etcd).await
}

#[tokio::test]
async fn all_three_are_rolled_with_a_spare_host() -> Result<()> {
    let (site, etcd) = start("etcd-surge", 1).await?;
    let old = site.uids("Machine").await?;
    site.edit("c", roll(1, "new")).await?;
    assert_eq!(wait_replaced(&site, &old).await?, (3, 4));
    finish(site, etcd).await
}

#[tokio::test]
async fn all_three_are_rolled_without_one() -> Result<()> {
    let (site, etcd) = start("etcd-tight", 0).await?;
    let old = site.uids("Machine").await?;
    let rollout =
        json!({"after": openshift_agent_lab::json::timestamp(), "strategy": {"rollingUpdate": {"maxSurge": 0}}});
    site.edit("c", spec(json!({"rollout": rollout}))).await?;
    assert_eq!(wait_replaced(&site, &old).await?.1, 3);
    assert!(site.hosts().values().map(|host| host.installs.len()).sum::<usize>() == 6);
    finish(site, etcd).await
}

#[tokio::test]
async fn three_become_five_and_three_again() -> Result<()> {
    let (site, etcd) = start("etcd-five", 2).await?;
    for size in [5, 3] {
        site.edit("c", replicas(size)).await?;
        wait_whole(&site, size).await?;
    }
    site.assert_installed_once(5);
    finish(site, etcd).await
}

#[tokio::test]
async fn two_nodes_and_their_arbiter_are_rolled() -> Result<()> {
    let site = installed("etcd-arbiter", &two_and_an_arbiter(0), 3).await?;
    for (host, pool) in [("c-cp-2", "c-control-plane"), ("c-arbiter-1", "c-arbiter")] {
        site.add_host(host, json!({"metadata": {"labels": {"pool": pool}}})).await?;
    }
    let (etcd, old) = (RealEtcd::start(&site, "c").await?, site.uids("Machine").await?);
    site.edit("c", roll(1, "new")).await?;
    assert_eq!(wait_replaced(&site, &old).await?, (3, 4));
    for (name, host) in site.hosts() {
        assert!(host.installs.iter().all(|install| (install.role == "arbiter") == name.contains("arbiter")), "{name}");
    }
    finish(site, etcd).await
}
