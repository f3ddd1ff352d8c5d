//! The bootable disks that the installer would zero besides the one that it installs to.

use openshift_agent_lab::Disk;

use crate::support::members::*;
use crate::support::*;

const AT_RISK: &str = "OtherDisksAtRisk";
const LISTED: &str = "/dev/sda (900 GB, serial serial-sda)";

/// The data disk comes first, where the installer would put the system by itself.
fn give_data_disk(site: &Site, host: &str) {
    let disks = vec![
        Disk::new("sda", 900).holding("data").partitioned(),
        Disk::new("sdb", 200),
        Disk::new("sdc", 900).holding("ceph"),
    ];
    site.hardware(host, |host| host.disks = disks);
}

fn with_hints(cluster: ClusterManifests) -> ClusterManifests {
    cluster.patch("BareMetalHost", spec(json!({"rootDeviceHints": {"serialNumber": "serial-sdb"}})))
}

fn data(site: &Site, host: &str) -> [String; 2] {
    let contents = site.contents(host);
    [contents[0].clone(), contents[2].clone()]
}

#[tokio::test]
async fn a_first_host_and_a_day_2_host_wait_until_the_user_has_chosen() -> Result<()> {
    let wait_for_choice = async |infrastructure| {
        let (site, hosts) = (Site::new("other-disks").await?, ["c-cp-0", "c-worker-0"]);
        hosts.iter().for_each(|host| give_data_disk(&site, host));
        site.apply_cluster(&with_hints(ClusterManifests::new("c", 1, 1).on(infrastructure))).await?;
        let waiting = site.wait_condition("c", "Installed", "False", &["c-cp-0", LISTED, "other-disks=erase"]).await?;
        assert!(!waiting.message("Installed").contains("sdc"), "{}", waiting.message("Installed"));
        site.patch("BareMetalHost", hosts[0], annotation(OTHER_DISKS, "wipe")).await?;
        site.wait_config("Ready", &[AT_RISK, "neither erase nor keep"]).await?;
        site.patch("BareMetalHost", hosts[0], annotation(OTHER_DISKS, "erase")).await?;

        // That was for one host alone.
        site.wait_config("Ready", &[AT_RISK, "c-worker-0", LISTED]).await?;
        assert_eq!(hosts.map(|host| data(&site, host)), [["", "ceph"], ["data", "ceph"]]);
        site.patch("Cluster", "c", annotation(OTHER_DISKS, "keep")).await?;
        if is_over_rest() {
            site.wait_ready("c", 2).await?;
            assert_eq!(site.host(hosts[1]).installs[0].disk, "sdb");
        } else {
            site.wait_config("Ready", &[AT_RISK, "only the installer's REST API can spare a disk"]).await?;
        }
        assert_eq!(data(&site, hosts[1]), ["data", "ceph"]);
        site.finish().await
    };
    tokio::try_join!(wait_for_choice(Infrastructure::DiskImage), wait_for_choice(Infrastructure::LiveIso)).map(drop)
}

#[tokio::test]
async fn no_etcd_member_is_taken_away_for_a_replacement_that_is_known_to_wait() -> Result<()> {
    let site = Site::new("irreplaceable").await?;
    ["c-cp-0", "c-cp-1", "c-cp-2"].iter().for_each(|host| give_data_disk(&site, host));
    let cluster = with_hints(three().on(Infrastructure::LiveIso)).patch("Cluster", annotation(OTHER_DISKS, "erase"));
    site.apply_cluster(&cluster).await?;
    site.wait_ready("c", 3).await?;
    site.wait_condition("c", "MachinesReplaceable", "True", &[]).await?;
    // The Agents are gone by then, and the BareMetalHosts remember their disks.
    site.wait_for_count("InfraEnv", 0, |_| true).await?;

    give_data_disk(&site, "c-cp-0");
    site.patch("Cluster", "c", annotation(OTHER_DISKS, Value::Null)).await?;
    site.allow_erase("c", false).await?;
    site.wait_for_count(CONFIG, 3, |config| config.reason("Replaceable") == AT_RISK).await?;
    site.wait_condition("c", "MachinesReplaceable", "False", &[AT_RISK, LISTED]).await?;
    let (marked, deleted) = (machine_on(&site, "c-cp-1")?, machine_on(&site, "c-cp-0")?);
    let remediate = |value: Value| annotation("cluster.x-k8s.io/remediate-machine", value);
    site.patch("Machine", &marked, remediate(json!(""))).await?;
    site.wait_condition("c", "Remediating", "False", &["its replacement would wait", LISTED]).await?;
    site.patch("Machine", &marked, remediate(Value::Null)).await?;
    site.delete("Machine", &deleted).await?;
    site.wait_condition("c", "ScalingDown", "True", &["its replacement would wait", LISTED]).await?;
    assert_eq!((site.workload("c", |it| it.etcd.members.len()), site.boots()), (Some(3), 3));

    site.patch("BareMetalHost", "c-cp-0", annotation(OTHER_DISKS, if is_over_rest() { "keep" } else { "erase" }))
        .await?;
    site.wait_gone("Machine", &deleted).await?;
    wait_whole(&site, 3).await?;
    assert_eq!(data(&site, "c-cp-0"), [if is_over_rest() { "data" } else { "" }, "ceph"]);
    site.finish().await
}

#[tokio::test]
async fn the_disks_of_a_joined_host_are_noted_once_and_a_host_that_capm3_excludes_is_no_way_out() -> Result<()> {
    const DISKS: &str = "openshift-agent.cluster.x-k8s.io/disks";
    let site = Site::new("noted-once").await?;
    give_data_disk(&site, "c-cp-0");
    site.hardware("spare", |host| host.disks.push(Disk::new("sdb", 900)));
    let hints = spec(json!({"rootDeviceHints": {"serialNumber": "serial-sdb"}}));
    site.apply_cluster(&three().patch("Cluster", annotation(OTHER_DISKS, "erase"))).await?;
    site.patch("BareMetalHost", "c-cp-0", hints).await?;
    site.wait_ready("c", 3).await?;

    // As the Go provider leaves a host.
    let mut unmarked = annotation("openshift-agent.cluster.x-k8s.io/used-by", Value::Null);
    unmarked["metadata"]["annotations"][DISKS] = Value::Null;
    site.patch("BareMetalHost", "c-cp-0", unmarked).await?;
    site.patch("Cluster", "c", annotation(OTHER_DISKS, Value::Null)).await?;
    site.wait_condition("c", "MachinesReplaceable", "False", &[AT_RISK, LISTED, "remove its annotation"]).await?;
    site.patch("BareMetalHost", "c-cp-0", annotation(DISKS, Value::Null)).await?;
    site.wait_condition("c", "MachinesReplaceable", "True", &[]).await?;

    site.add_host("spare", json!({"metadata": {"labels": {"pool": "c-control-plane"}}})).await?;
    site.patch("BareMetalHost", "c-cp-1", annotation("capi.metal3.io/unhealthy", "")).await?;
    site.wait_condition("c", "MachinesReplaceable", "False", &["AmbiguousInstallationDisk", "spare"]).await?;
    assert_eq!(site.get("BareMetalHost", "c-cp-0").await?.annotation(DISKS), None);
    site.finish().await
}
