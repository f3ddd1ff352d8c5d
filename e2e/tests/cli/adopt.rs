//! Adopting a cluster that something else has installed.

use openshift_agent_lab::sim::hosts::Hardware;

use crate::support::*;

/// Leaves no trace of Cluster API in the cluster, and nothing on the management cluster.
async fn foreign(name: &str, cluster: &ClusterManifests, machines: usize) -> Result<(Site, String)> {
    let site = installed(name, cluster, machines).await?;
    let adopt = save_kubeconfig(&site).await?;
    site.lose_hub().await?;
    site.workload("c", |workload| {
        workload.cluster_version["metadata"]["annotations"] = json!({});
        for node in workload.nodes.values_mut() {
            (node["spec"], node["metadata"]["annotations"]) = (json!({}), json!({}));
            node["metadata"]["labels"].as_object_mut().map(|labels| labels.remove("metal3.io/uuid"));
        }
    });
    site.start_providers().await?;
    Ok((site, adopt))
}

fn host_list(site: &Site, hosts: &[&str]) -> Result<String> {
    let row = |host: &&str| {
        format!(
            "c,{host},redfish-virtualmedia://127.0.0.1:1/redfish/v1/Systems/{}-{host},{},admin,bmc-password\n",
            site.namespace,
            Hardware::new(host).macs[0]
        )
    };
    site.keep_secret("bmc-password");
    write(
        site,
        "hosts.csv",
        &format!("site,host,bmc,mac,bmc_username,bmc_password\n{}", String::from_iter(hosts.iter().map(row))),
    )
}

async fn assert_nothing_is_written(site: &Site) -> Result<()> {
    assert_eq!((site.backup().await?.iter().map(|it| it.name()).collect::<Vec<_>>(), owner_mark(site)), (vec![], None));
    Ok(())
}

#[tokio::test]
async fn an_adopted_cluster_runs_on_and_can_be_upgraded_grown_and_repaired() -> Result<()> {
    let (site, adopt) = foreign("adopt", &ClusterManifests::new("c", 3, 2), 5).await?;
    site.workload("c", |workload| {
        workload.nodes.get_mut("c-worker-1").unwrap()["metadata"]["labels"]["node-role.kubernetes.io/radio"] = json!("");
        let selector = json!({"matchLabels": {"node-role.kubernetes.io/radio": ""}});
        let pool = json!({"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfigPool", "metadata": {"name": "radio"}, "spec": {"nodeSelector": selector}});
        workload.create(pool)
    });
    let proxy = json!({"httpProxy": "http://user:bmc-password@proxy.lab.example:3128"});
    site.workload("c", |it| {
        it.objects.insert("/apis/config.openshift.io/v1/proxies/cluster".into(), json!({"spec": proxy}))
    });
    let (before, hosts) =
        (vital_signs(&site), host_list(&site, &["c-cp-0", "c-cp-1", "c-cp-2", "c-worker-0", "c-worker-1"])?);
    let adopt = format!("{adopt} -f {hosts}");

    let printed =
        expect(&site, &format!("{adopt} --dry-run -o yaml"), 0, &["c-worker-1 c-radio c-worker-1", "needs DHCP"])
            .await?;
    assert!(parse_yaml(&printed)?.iter().all(|object| object.kind() != "Secret") && !printed.contains("bmc-password"));
    assert_mentions(&printed, &["[hidden]@proxy.lab.example"]);
    let whole = expect(&site, &format!("{adopt} --dry-run -o yaml --show-secrets"), 0, &["bmc-password"]).await?;
    expect(&site, &format!("check -f {}", write(&site, "adopted.yaml", &whole)?), 0, &["0 errors"]).await?;
    expect(&site, &adopt, 1, &["Adopt it?", "nothing was changed"]).await?;
    assert_nothing_is_written(&site).await?;

    expect(&site, &format!("{adopt} --yes {WAIT}"), 0, &["is adopted", "c is ready"]).await?;
    wait_ready(&site, 5).await?;
    site.wait_for(CONTROL_PLANE, "c", |it| it.is("SpecApplied") && it.is("NodesHaveMachines")).await?;
    expect(&site, "nodegroup list c", 0, &["c radio 1 1 radio", "c workers 1 1 worker"]).await?;
    expect(&site, "adopt c", 0, &["has all of this already"]).await?;
    assert_eq!(vital_signs(&site), before);

    expect(&site, &format!("upgrade c --to 4.20.1 {WAIT}"), 0, &["runs 4.20.1"]).await?;
    add_hosts(&site, "c-workers", 1).await?;
    expect(&site, &format!("nodegroup scale c workers --replicas 2 {WAIT}"), 0, &["2 ready workers"]).await?;
    let old = site.wait_for_count("Machine", 1, |it| it.text("status.nodeRef.name") == "c-cp-1").await?.remove(0);
    site.delete("Machine", old.name()).await?;
    site.wait_gone("Machine", old.name()).await?;
    wait_ready(&site, 6).await?;
    assert_eq!(Vec::from_iter(site.hosts().values().map(|host| host.installs.len())), [1, 2, 1, 1, 1, 1]);
    assert_eq!(site.workload("c", |it| it.etcd.has_lost_quorum), Some(false));
    site.finish().await
}

#[tokio::test]
async fn what_cannot_be_adopted_is_refused_before_the_first_write() -> Result<()> {
    let (site, adopt) = foreign("refused", &ClusterManifests::new("c", 1, 1), 2).await?;
    let refused = async |hosts: &[&str], parts: &[&str]| {
        expect(&site, &format!("{adopt} --yes -f {}", host_list(&site, hosts)?), 1, parts).await?;
        assert_nothing_is_written(&site).await
    };
    let both = ["c-cp-0", "c-worker-0"];
    refused(&["c-cp-0", "c-wroker-0"], &["Node c-worker-0 has no host", "--spare c-wroker-0"]).await?;

    let set_id =
        |id: &str| site.workload("c", |it| it.nodes.get_mut("c-cp-0").unwrap()["spec"]["providerID"] = json!(id));
    set_id("baremetalhost:///openshift-machine-api/master-0/1");
    refused(&both, &["cannot change", "docs/adopt.md"]).await?;
    set_id("metal3://elsewhere/c-cp-0/old");
    refused(&both, &["-n elsewhere"]).await?;
    set_id("");

    let neighbour = Site::unstarted("neighbour", Options::default()).await?;
    let address = format!("redfish-virtualmedia://127.0.0.1:1/redfish/v1/Systems/{}-c-cp-0", site.namespace);
    neighbour.add_host("theirs", json!({"spec": {"bmc": {"address": address, "credentialsName": "none"}}})).await?;
    refused(&both, &["has the BMC address of BareMetalHost", "/theirs"]).await?;
    neighbour.patch("BareMetalHost", "theirs", json!({"spec": {"bmc": null}})).await?;

    // The list has swapped the two hosts' cards.
    let gateway = json!({"default": {"mac-address": Hardware::new("c-worker-0").macs[0]}}).to_string();
    let annotate =
        |all: Value| site.workload("c", |it| it.nodes.get_mut("c-cp-0").unwrap()["metadata"]["annotations"] = all);
    annotate(json!({"k8s.ovn.org/l3-gateway-config": gateway}));
    refused(&both, &["may run on c-cp-0 or on c-worker-0"]).await?;
    annotate(json!({}));

    {
        let _stopped = site.stop_simulators().await;
        for (spec, cause) in [
            (json!({}), "as it registers"),
            (json!({"customDeploy": {"method": "start_assisted_install"}}), "delete it"),
        ] {
            site.add_host("c-cp-0", json!({"spec": spec})).await?;
            expect(&site, &format!("{adopt} --yes -f {}", host_list(&site, &both)?), 1, &[cause]).await?;
        }
        site.delete("BareMetalHost", "c-cp-0").await?;
        // Or Metal3 would see it, and power the host off.
        site.wait_gone("BareMetalHost", "c-cp-0").await?;
    }

    site.cluster_knobs("c", |knobs| knobs.machine_api = true);
    let metadata = json!({"name": "master-0", "namespace": "openshift-machine-api"});
    site.workload("c", |it| it.create(json!({"apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": metadata, "spec": {"bmc": {"address": "ipmi://127.0.0.1"}}})));
    refused(&both, &["own Machine API", "annotate bmh --all"]).await?;

    let by_login = write(&site, "login", &site.api.kubeconfig().replace("token: ", "token: sha256~"))?;
    expect(&site, &format!("adopt c --workload-kubeconfig {by_login}"), 1, &["login expires"]).await?;
    expect(
        &site,
        &format!("adopt c --workload-kubeconfig {}", write(&site, "hub", &site.api.kubeconfig())?),
        1,
        &["not OpenShift"],
    )
    .await?;
    site.finish().await
}

#[tokio::test]
async fn adopt_may_be_killed_after_every_write() -> Result<()> {
    let (site, adopt) = foreign("killed", &ClusterManifests::new("c", 1, 1), 2).await?;
    let (before, adopt) =
        (vital_signs(&site), format!("{adopt} --yes -f {}", host_list(&site, &["c-cp-0", "c-worker-0"])?));
    let runs = cut_off_after_each_write(&site, &adopt).await?;
    assert!(runs > 20, "only {runs} runs");
    wait_ready(&site, 2).await?;
    assert_eq!(vital_signs(&site), before);
    site.finish().await
}

#[tokio::test]
async fn two_nodes_and_an_arbiter_are_adopted_and_shown_and_the_arbiter_can_be_replaced() -> Result<()> {
    let (site, adopt) = foreign("adopt-arbiter", &ClusterManifests::new("c", 2, 0), 3).await?;
    let (before, hosts) = (vital_signs(&site), host_list(&site, &["c-arbiter-0", "c-cp-0", "c-cp-1"])?);
    expect(&site, &format!("{adopt} -f {hosts} --yes {WAIT}"), 0, &["c-arbiter-0 arbiter", "c is ready"]).await?;
    assert!(wait_ready(&site, 3).await?.has("spec.arbiter"));
    assert_eq!(vital_signs(&site), before);
    expect(&site, "status c", 0, &["c-arbiter-0 arbiter Ready"]).await?;
    expect(&site, "status", 0, &["3/3"]).await?;

    let old = site.wait_for_count("Machine", 1, |it| it.text("status.nodeRef.name") == "c-arbiter-0").await?.remove(0);
    site.delete("Machine", old.name()).await?;
    site.wait_gone("Machine", old.name()).await?;
    wait_ready(&site, 3).await?;
    assert_eq!(site.host("c-arbiter-0").installs[1].role, "arbiter");
    site.finish().await
}
