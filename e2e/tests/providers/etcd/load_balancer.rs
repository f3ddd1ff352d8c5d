//! Three nodes without VIPs, behind a load balancer that has only the ports which OpenShift lists.

use crate::support::members::*;
use crate::support::*;

async fn hosts_join(version: &str) -> Result<()> {
    let site = installed("load-balancer", &three().vips(false).version(version).spare_workers(1), 3).await?;
    let machine = machine_on(&site, "c-cp-0")?;
    site.patch("Machine", &machine, annotation("cluster.x-k8s.io/remediate-machine", "")).await?;
    site.wait_gone("Machine", &machine).await?;
    wait_whole(&site, 3).await?;
    site.scale_workers("c", 1).await?;
    site.wait_ready("c", 4).await?;
    site.finish().await
}

/// The machine config server has a CA of its own from 4.19.
#[tokio::test]
async fn a_remediated_node_and_a_new_worker_join_through_port_22623() -> Result<()> {
    tokio::try_join!(hosts_join("4.18.0"), hosts_join("4.20.0")).map(drop)
}
