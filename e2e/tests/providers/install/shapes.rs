//! Sizes of cluster, and IP families.

use crate::support::*;

async fn install_with_workers(name: &str, control_planes: usize, workers: usize) -> Result<()> {
    let site = installed(name, &ClusterManifests::new("c", control_planes, workers), control_planes + workers).await?;
    let masters = site.hosts().into_values().filter(|host| host.installs.iter().any(|it| it.role == "master"));
    assert_eq!(masters.count(), control_planes);
    site.assert_installed_once(control_planes + workers);
    site.finish().await
}

#[tokio::test]
async fn four_control_planes_install_with_a_worker() -> Result<()> {
    install_with_workers("four", 4, 1).await
}

#[tokio::test]
async fn five_control_planes_install_with_workers() -> Result<()> {
    install_with_workers("seven", 5, 2).await
}

/// Returns the AgentClusterInstall's spec. `families` picks from IPv4 and IPv6.
async fn install_on(name: &str, families: std::ops::Range<usize>) -> Result<Value> {
    let pick = |both: [&str; 2]| both[families.clone()].iter().map(|&it| it.to_owned()).collect::<Vec<_>>();
    let site = Site::new(name).await?;
    for index in 0..3 {
        let addresses = pick([&format!("192.168.222.1{index}/24"), &format!("fd00::1{index}/64")]);
        site.hardware(&format!("c-cp-{index}"), |host| host.addresses = addresses);
    }
    let machines: Value = pick(["192.168.222.0/24", "fd00::/64"]).iter().map(|cidr| json!({"cidr": cidr})).collect();
    let own = json!({
        "apiVIPs": pick(["192.168.222.40", "fd00::40"]),
        "ingressVIPs": pick(["192.168.222.41", "fd00::41"]),
        "networking": {"machineNetwork": machines},
    });
    let networks = json!({
        "pods": {"cidrBlocks": pick(["10.128.0.0/14", "fd01::/48"])},
        "services": {"cidrBlocks": pick(["172.30.0.0/16", "fd02::/112"])},
    });
    let cluster = ClusterManifests::new("c", 3, 0)
        .patch(CONTROL_PLANE, config(own))
        .patch("Cluster", spec(json!({"clusterNetwork": networks})));
    site.apply_cluster(&cluster).await?;
    site.wait_ready("c", 3).await?;
    let install = site.get(INSTALL, "c").await?;
    site.finish().await?;
    Ok(install["spec"].clone())
}

#[tokio::test]
async fn an_ipv6_cluster_installs_with_host_prefix_64() -> Result<()> {
    let install = install_on("ipv6", 1..2).await?;
    assert_eq!(install.at("networking.clusterNetwork"), &json!([{"cidr": "fd01::/48", "hostPrefix": 64}]));
    assert_eq!(install.texts("apiVIPs"), ["fd00::40"]);
    Ok(())
}

#[tokio::test]
async fn a_dual_stack_cluster_installs_with_both_families_in_order() -> Result<()> {
    let install = install_on("dual", 0..2).await?;
    let pods = json!([{"cidr": "10.128.0.0/14", "hostPrefix": 23}, {"cidr": "fd01::/48", "hostPrefix": 64}]);
    assert_eq!(install.at("networking.clusterNetwork"), &pods);
    assert_eq!(install.texts("networking.serviceNetwork"), ["172.30.0.0/16", "fd02::/112"]);
    assert_eq!(install.texts("ingressVIPs"), ["192.168.222.41", "fd00::41"]);
    Ok(())
}
