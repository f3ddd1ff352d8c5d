//! What the real installer would refuse boots no host, what it would take reaches it, and the limits are true.

use openshift_agent_lab::sim::hosts::Ignition;

use crate::support::{hosts::*, *};

fn addresses(name: &str, ip: &str) -> Value {
    let ipv4 = json!({"enabled": true, "address": [{"ip": ip, "prefix-length": 24}]});
    let interfaces = json!([{"name": "eth0", "macAddress": "52:54:00:00:01:00"}]);
    let spec = json!({"interfaces": interfaces, "config": {"interfaces": [{"name": "eth0", "ipv4": ipv4}]}});
    json!({"kind": "NMStateConfig", "metadata": {"name": name, "labels": {"site": name}}, "spec": spec})
}

fn star_in_no_proxy() -> Value {
    config(json!({"proxy": {"httpProxy": "http://proxy.lab.example:3128", "noProxy": "*.lab.example"}}))
}

#[tokio::test]
async fn what_would_fail_after_the_hosts_are_wiped_is_named_before_one_boots() -> Result<()> {
    let site = Site::new("installable").await?;
    let conf = "registry = [{location = 'quay.io/a:v1', mirror = [{location = 'mirror.lab.example/a'}]}]";
    site.apply(config_map("tagged", json!({"registries.conf": conf}))).await?;
    site.apply(config_map("extra", json!({"50-kdump": "a: b"}))).await?;
    site.apply(addresses("invalid", "192.0.2.300")).await?;
    site.hardware("arm-cp-0", |host| host.architecture = "aarch64".into());
    let own = |patch: Value| spec(json!({"openshiftAssistedConfigSpec": patch}));
    let selecting = |site: &str| own(json!({"nmStateConfigLabelSelector": {"matchLabels": {"site": site}}}));
    let pods = spec(json!({"clusterNetwork": {"pods": {"cidrBlocks": ["100.64.0.0/14"]}}}));
    let rule = json!({"matchExpressions": [{"key": "spare", "operator": "DoesNotExist", "values": []}]});
    let cases = [
        ("proxy", CONTROL_PLANE, star_in_no_proxy(), "Write .lab.example"),
        ("ovn", "Cluster", pods, "the join subnet"),
        ("tag", CONTROL_PLANE, config(json!({"imageRegistryRef": {"name": "tagged"}})), "quay.io/a:v1"),
        (
            "manifest",
            CONTROL_PLANE,
            config(json!({"manifestsConfigMapRefs": [{"name": "extra"}]})),
            "50-kdump of ConfigMap extra",
        ),
        (
            "id",
            CONTROL_PLANE,
            own(json!({"nodeRegistration": {"providerID": "baremetal://$METADATA_NAME"}})),
            "metal3://",
        ),
        (
            "large",
            CONTROL_PLANE,
            annotation(HOST_IGNITION, ignition(&[("/a", &"a".repeat(191 << 10))])),
            "the limit is 240 KiB",
        ),
        ("address", CONTROL_PLANE, selecting("invalid"), "192.0.2.300"),
        (
            "selector",
            "Metal3MachineTemplate",
            spec(json!({"template": {"spec": {"hostSelector": rule}}})),
            "DoesNotExist only as",
        ),
        ("arm", CONTROL_PLANE, json!({}), "is aarch64, but spec.cpuArchitecture is x86_64"),
    ];
    for (name, kind, patch, _) in &cases {
        site.apply_cluster(&ClusterManifests::new(name, 1, 0).patch(kind, patch.clone())).await?;
    }
    site.apply_cluster(&single()).await?;
    for (name, _, _, cause) in &cases {
        site.wait_condition(name, "Ready", "False", &[cause]).await?;
    }
    site.wait_ready("c", 1).await?;
    site.assert_installed_once(1);
    site.finish().await
}

#[tokio::test]
async fn those_rules_do_not_stop_the_care_of_an_installed_cluster() -> Result<()> {
    let site = installed("cared-for", &single().spare_workers(1), 1).await?;
    let control_plane = site.edit("c", star_in_no_proxy()).await?;
    assert_eq!(control_plane.reason("SpecApplied"), "EditedTooLate");
    site.scale_workers("c", 1).await?;
    site.edit("c", spec(json!({"distributionVersion": "4.20.1"}))).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.text("status.distributionVersion") == "4.20.1").await?;
    site.wait_installed("c", 2).await?;
    site.finish().await
}

#[tokio::test]
async fn settings_as_people_write_them_reach_the_installer_in_its_own_form() -> Result<()> {
    let site = Site::new("as-written").await?;
    let proxy = json!({"httpProxy": "http://proxy.lab.example:3128", "noProxy": ".a.example\n.b.example\n"});
    let bundle = format!("{}---\nServer certificate\n", site.lab.ca.pem);
    let settings =
        json!({"additionalNTPSources": ["ntp.lab.example."], "additionalTrustBundle": bundle, "proxy": proxy});
    install(&site, &single().config(settings), 1).await?;
    let infra_env = site.list("InfraEnv").await?.pop().context("no InfraEnv")?;
    assert_eq!(infra_env.text("spec.proxy.noProxy"), ".a.example,.b.example");
    assert_eq!(infra_env.text("spec.additionalTrustBundle").trim(), site.lab.ca.pem.trim());
    site.finish().await
}

#[tokio::test]
async fn mirrors_and_an_ignition_override_just_within_their_limits_install() -> Result<()> {
    let site = Site::new("at-the-limit").await?;
    let entry =
        |n| format!("[[registry]]\nlocation = 'a.example/{n:04}'\nmirror = [{{location = 'm.example/{n:04}'}}]\n");
    site.apply(config_map("mirrors", json!({"registries.conf": (0..1460).map(entry).collect::<String>()}))).await?;
    let large = annotation(DISCOVERY_IGNITION, ignition(&[("/a", &"a".repeat(179 << 10))]));
    let cluster = single().patch(CONTROL_PLANE, config(json!({"imageRegistryRef": {"name": "mirrors"}})));
    install(&site, &cluster.patch(CONTROL_PLANE, large), 1).await?;
    let files = Ignition::parse(site.list("InfraEnv").await?[0].text("spec.ignitionConfigOverride"))?.files;
    assert!(files["/etc/containers/registries.conf.d/90-openshift-agent.conf"].len() > 250 << 10);
    site.finish().await
}

#[tokio::test]
async fn rapid_edits_leave_no_part_without_its_machine() -> Result<()> {
    let site = Site::new("rapid").await?;
    site.cluster_knobs("c", |knobs| knobs.hold_registration = true);
    site.apply_cluster(&cluster(3, 0).vips(false)).await?;
    site.wait_for_count("Machine", 3, |_| true).await?;
    for replicas in [5, 3, 5, 3, 5, 3] {
        site.patch(CONTROL_PLANE, "c", spec(json!({"replicas": replicas}))).await?;
        let machines = site.wait_for_count("Machine", replicas, |machine| !machine.deleting()).await?;
        assert!(
            machines.iter().all(|machine| machine.texts("metadata.finalizers").contains(&"machine.cluster.x-k8s.io"))
        );
    }
    site.proceed("c");
    site.wait_ready("c", 3).await?;
    for kind in ["Metal3Machine", CONFIG] {
        site.wait_for_count(kind, 3, |_| true).await?;
    }
    site.finish().await
}

#[tokio::test]
async fn a_host_that_may_never_report_is_booted_and_the_doubt_is_named() -> Result<()> {
    let bmc = spec(json!({"bmc": {"address": "ipmi://bmc.lab.example", "credentialsName": "bmc"}}));
    let selector = json!({"nmStateConfigLabelSelector": {"matchLabels": {"site": "none"}}});
    let cluster = single().rest(false).on(Infrastructure::LiveIso).config(selector).patch("BareMetalHost", bmc);
    let site = discovering("doubts", &cluster, 1).await?;
    site.wait_config("HostApproved", &["needs virtual media", "selects no NMStateConfig"]).await?;
    site.finish().await
}
