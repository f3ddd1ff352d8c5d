//! The disk that a host is installed to.

use anyhow::Result;
use openshift_agent_lab::{
    Disk, ERASE_UNTIL,
    Infrastructure::{Generic, LiveIso},
    Json, Site, TOMORROW,
    kinds::{CONFIG_TEMPLATE, CONTROL_PLANE},
};
use serde_json::{Value, json};

use crate::support::{hosts::*, *};

fn give_disks(site: &Site, host: &str) {
    site.hardware(host, |host| {
        host.disks = vec![Disk::new("sda", 4000).holding("data"), Disk::new("sdb", 200), Disk::new("sdc", 8)]
    });
}

fn hints(hints: Value) -> Value {
    json!({"spec": {"rootDeviceHints": hints}})
}

async fn assert_waits(site: &Site, host: &str, cause: &str) -> Result<()> {
    let config = config_saying(site, "Ready", cause).await?;
    for part in [host, "spec.rootDeviceHints", "/dev/sda", "/dev/sdb"] {
        assert!(config.message("Ready").contains(part), "{part} in {}", config.message("Ready"));
    }
    assert!(!site.get("Agent", &agent_name(host)).await?.flag("spec.approved"));
    assert!(site.host(host).installs.is_empty());
    Ok(())
}

#[tokio::test]
async fn each_live_iso_host_is_installed_to_the_disk_that_its_hints_name() -> Result<()> {
    let site = Site::new("hints").await?;
    let cases = [
        ("c-cp-0", json!({"deviceName": "/dev/sdb"}), "sdb"),
        ("c-cp-1", json!({"minSizeGigabytes": 1000}), "sda"),
        ("c-cp-2", json!({"serialNumber": "serial-sdb"}), "sdb"),
    ];
    let mut manifests = cluster(3, 0).on(LiveIso);
    for (host, hint, _) in &cases {
        give_disks(&site, host);
        manifests = manifests.patch(&format!("BareMetalHost/{host}"), hints(hint.clone()));
    }
    install(&site, &manifests, 3).await?;
    for (host, _, disk) in cases {
        assert_eq!(only_install(&site, host).disk, disk, "{host}");
    }
    site.finish().await
}

#[tokio::test]
async fn no_disk_is_guessed_before_the_install_or_after_it() -> Result<()> {
    let site = Site::new("no-guess").await?;
    let hosts = ["c-cp-0", "c-worker-0"];
    hosts.iter().for_each(|host| give_disks(&site, host));
    site.apply_cluster(&cluster(1, 1).on(LiveIso)).await?;
    for host in hosts {
        assert_waits(&site, host, &format!("{host} has several disks")).await?;
        // This one exists, but is too small for the installer.
        site.patch("BareMetalHost", host, hints(json!({"deviceName": "/dev/sdc"}))).await?;
        assert_waits(&site, host, &format!("{host} has no usable disk that matches")).await?;
        site.patch("BareMetalHost", host, hints(json!({"deviceName": "/dev/sdb"}))).await?;
    }
    site.wait_installed("c", 2).await?;
    assert_eq!(hosts.map(|host| only_install(&site, host).disk), ["sdb", "sdb"]);
    site.finish().await
}

#[tokio::test]
async fn hints_that_are_spoiled_after_the_approval_stop_a_day2_worker() -> Result<()> {
    let site = Site::new("spoiled").await?;
    give_disks(&site, "c-worker-0");
    hold_host(&site, "c-worker-0", true);
    let first = hints(json!({"deviceName": "/dev/sda"}));
    site.apply_cluster(&cluster(1, 1).on(LiveIso).patch("BareMetalHost/c-worker-0", first)).await?;
    approved_agent(&site, "c-worker-0").await?;

    site.patch("BareMetalHost", "c-worker-0", hints(json!({"deviceName": "/dev/sdx"}))).await?;
    site.wait_for("Agent", &agent_name("c-worker-0"), |agent| !agent.flag("spec.approved")).await?;
    hold_host(&site, "c-worker-0", false);
    site.wait_for("Agent", &agent_name("c-worker-0"), |agent| agent.text("status.debugInfo.state") == "known").await?;
    assert_waits(&site, "c-worker-0", "no usable disk").await?;

    site.patch("BareMetalHost", "c-worker-0", hints(json!({"deviceName": "/dev/sdb"}))).await?;
    site.wait_installed("c", 2).await?;
    assert_eq!(only_install(&site, "c-worker-0").disk, "sdb");
    site.finish().await
}

#[tokio::test]
async fn no_disk_image_is_written_until_one_disk_is_certain() -> Result<()> {
    let site = Site::new("image-disk").await?;
    let hosts = ["c-cp-0", "c-worker-0"];
    hosts.iter().for_each(|host| give_disks(&site, host));
    let uninspected = annotation("inspect.metal3.io", "disabled");
    site.apply_cluster(&cluster(1, 1).patch("BareMetalHost/c-worker-0", uninspected)).await?;
    config_saying(&site, "Ready", r#"/dev/sdb (200 GB, serial serial-sdb) by serialNumber: "serial-sdb""#).await?;
    site.patch("BareMetalHost", hosts[0], hints(json!({"minSizeGigabytes": 100}))).await?;
    config_saying(&site, "Ready", "c-cp-0 has several disks that match").await?;
    assert!(site.host(hosts[0]).boots.is_empty());
    site.patch("BareMetalHost", hosts[0], hints(json!({"serialNumber": "serial-sdb"}))).await?;

    config_saying(&site, "Ready", "c-worker-0 was not inspected").await?;
    assert!(site.host(hosts[1]).boots.is_empty());
    site.patch("BareMetalHost", hosts[1], hints(json!({"deviceName": "/dev/sdb"}))).await?;
    site.wait_installed("c", 2).await?;
    assert_eq!(
        hosts.map(|host| (only_install(&site, host).disk, site.contents(host)[0].clone())),
        [("sdb".into(), "data".into()), ("sdb".into(), "data".into())]
    );
    site.finish().await
}

#[tokio::test]
async fn a_machine_takes_a_host_that_need_not_wait_and_gives_the_other_back() -> Result<()> {
    let site = Site::new("better-host").await?;
    give_disks(&site, "c-cp-0");
    site.apply_cluster(&cluster(1, 0)).await?;
    config_saying(&site, "Ready", "c-cp-0 has several disks").await?;
    site.add_host("plain", json!({"metadata": {"labels": {"pool": "c-control-plane"}}})).await?;
    site.wait_installed("c", 1).await?;
    assert!(
        !site.get("BareMetalHost", "c-cp-0").await?.has("spec.consumerRef") && site.host("c-cp-0").boots.is_empty()
    );
    site.finish().await
}

#[tokio::test]
async fn without_metal3_a_host_with_several_disks_waits_for_the_annotation() -> Result<()> {
    const INSTALL_DISK: &str = "openshift-agent.cluster.x-k8s.io/install-disk";
    let site = Site::new("install-disk").await?;
    site.apply_cluster(&cluster(1, 1).on(Generic).patch("Cluster", annotation(ERASE_UNTIL, ""))).await?;
    let machines = site.wait_for_count("LabMachine", 2, |_| true).await?;
    machines.iter().for_each(|machine| give_disks(&site, machine.name()));
    site.patch("Cluster", "c", annotation(ERASE_UNTIL, TOMORROW.as_str())).await?;
    for (kind, name, disk) in [(CONTROL_PLANE, "c", "sdb"), (CONFIG_TEMPLATE, "c-workers", "serial-sdb")] {
        let is_meant = |config: &Value| is_worker(config) == (kind == CONFIG_TEMPLATE);
        let says = |config: &Value, text: &str| is_meant(config) && config.message("Ready").contains(text);
        config_where(&site, "that lists its disks", |it| says(it, INSTALL_DISK) && says(it, r#"by "serial-sdb""#))
            .await?;
        site.patch(kind, name, annotation(INSTALL_DISK, "sdx")).await?;
        config_where(&site, "that finds no such disk", |it| says(it, r#"no usable disk "sdx""#)).await?;
        site.patch(kind, name, annotation(INSTALL_DISK, disk)).await?;
    }
    site.wait_installed("c", 2).await?;
    assert!(machines.iter().all(|machine| only_install(&site, machine.name()).disk == "sdb"));
    site.finish().await
}
