//! Installs, and what the API leaves to its client.

use openshift_agent_installer::rest::events;
use openshift_agent_lab::{Options, process::poll};

use super::support::*;

const OVERRIDE: &str = "controlplane.cluster.x-k8s.io/install-config-override";

/// Makes each provider reconcile all that it has.
async fn nudge(site: &Site) -> Result<()> {
    site.after_a_pass("c").await?;
    for config in site.list(CONFIG).await? {
        let before = site.reconciles(Provider::Bootstrap).await?;
        site.patch(CONFIG, config.name(), annotation("example.com/nudge", config.text("metadata.resourceVersion")))
            .await?;
        site.wait_reconciles(Provider::Bootstrap, before).await?;
    }
    Ok(())
}

#[tokio::test]
async fn one_pair_serves_both_kinds_and_an_installed_cluster_causes_no_request() -> Result<()> {
    let site = Site::new("both").await?;
    site.apply_cluster(&over_rest(1, 0)).await?;
    site.apply_cluster(&ClusterManifests::new("k", 1, 0).rest(false)).await?;
    site.wait_ready("c", 1).await?;
    site.wait_ready("k", 1).await?;
    let installs: Vec<_> = site.list(INSTALL).await?.iter().map(|it| it.name().to_owned()).collect();
    assert_eq!((installs, times(&site, "POST /clusters")), (vec!["k".to_owned()], 1));
    let password = site.get("Secret", "c-admin-password").await?.secret("password");
    assert_eq!(password, site.workload("c", |it| it.password.clone()));

    let kubeconfig = kube::config::Kubeconfig::from_yaml(&site.api.kubeconfig())?;
    let control_plane = serde_json::from_value(site.get(CONTROL_PLANE, "c").await?)?;
    let told = events(&kube::Client::try_from(kubeconfig)?, &control_plane, 10).await?;
    let told: Vec<_> = told.iter().map(|event| event.message.as_str()).collect();
    assert_eq!(told, ["Successfully registered cluster", "Updated status of the cluster to adding-hosts"]);

    // New processes remember nothing, so they would have to ask at once if they needed to ask at all.
    site.kill_providers().await?;
    let before = records(&site, |it| it.requests.len());
    site.start_providers().await?;
    nudge(&site).await?;
    nudge(&site).await?;
    assert_eq!(records(&site, |it| it.requests.split_off(before)), [""; 0]);

    for (name, fields) in [("c", Value::Null), ("k", json!({"url": site.installer_url()}))] {
        let refusal = site.patch(CONTROL_PLANE, name, installer(fields)).await.err().context("the choice changed")?;
        assert_mentions(&refusal.message, &["neither added nor removed"]);
    }
    site.finish().await
}

#[tokio::test]
async fn every_setting_reaches_the_installer_from_a_management_cluster_without_its_crds() -> Result<()> {
    let site =
        Site::unstarted("no-crds", Options { apart: "without the installer's CRDs", ..Options::default() }).await?;
    let kind = "CustomResourceDefinition";
    for crd in site.api.list(kind, "").await?.iter().filter(|it| it.name().ends_with("openshift.io")) {
        site.api.delete(crd).await?;
        poll("a CRD to go", || async { Ok(site.api.get(kind, "", crd.name()).await?.is_none().then_some(())) }).await?;
    }
    site.start_providers().await?;
    site.apply_cluster(&ClusterManifests::new("k", 1, 0).rest(false)).await?;
    site.wait_condition("k", "Ready", "False", &["agentclusterinstalls", "spec.installer"]).await?;
    site.delete("Cluster", "k").await?;

    let conf =
        format!("[[registry]]\nlocation = '{OCP}'\n[[registry.mirror]]\nlocation = 'mirror.lab.example:5000/r'\n");
    site.apply(config_map("mirrors", json!({"registries.conf": conf, "ca-bundle.crt": site.lab.ca.pem}))).await?;
    site.apply(config_map("extra", json!({"a.yaml": "kind: Old", "gone.yaml": "kind: Old"}))).await?;
    let own = json!({
        "proxy": {"httpProxy": "http://proxy.lab.example:3128"},
        "diskEncryption": {"enableOn": "masters", "mode": "tpmv2"},
        "manifestsConfigMapRefs": [{"name": "extra"}],
        "imageRegistryRef": {"name": "mirrors"},
        "networking": {"machineNetwork": [{"cidr": "192.168.222.0/24"}], "hostPrefixIPv4": 24},
    });
    let of_hosts = json!({
        "nmStateConfigLabelSelector": {"matchLabels": {"site": "north"}},
        "additionalNTPSources": ["ntp.example", "192.0.2.1"],
        "kernelArguments": [{"value": "quiet"}],
        "nodeRegistration": {"kubeletExtraLabels": ["node-role.kubernetes.io/edge="]},
    });
    let cluster = over_rest(1, 1).patch(CONTROL_PLANE, config(own)).config(of_hosts);
    site.hardware("c-cp-0", |host| host.failing_validation = Some(("ntp-synced", "The clock is adrift")));
    site.apply_cluster(&cluster.patch(CONTROL_PLANE, annotation(OVERRIDE, r#"{"cpuPartitioningMode":"AllNodes"}"#)))
        .await?;
    wait_config_saying(&site, "selects no NMStateConfig").await?;
    let addresses = "interfaces: [{name: eth0, macAddress: '52:54:00:00:00:01'}]\nconfig: {interfaces: [{name: eth0}]}";
    let labels = json!({"metadata": {"labels": {"site": "north"}}});
    site.apply(merged(config_map("addresses", json!({"nmstateconfig.yaml": addresses})), &labels)).await?;
    site.wait_condition("c", "Ready", "False", &["c-cp-0", "ntp-synced (The clock is adrift)"]).await?;

    site.apply(config_map("extra", json!({"a.yaml": "kind: New"}))).await?;
    site.edit("c", config(json!({"proxy": null, "mastersSchedulable": true}))).await?;
    site.hardware("c-cp-0", |host| host.failing_validation = None);
    site.wait_ready("c", 2).await?;
    wait_admitted(&site, 1).await?;
    site.assert_installed_once(2);

    let (stored, infra_envs) = records(&site, |it| (it.clusters["c"].clone(), it.infra_envs.clone()));
    for (path, expected) in [
        ("http_proxy", json!("")),
        ("schedulable_masters", json!(true)),
        ("disk_encryption", json!({"enable_on": "masters", "mode": "tpmv2"})),
        ("cluster_networks", json!([{"cidr": "10.128.0.0/14", "host_prefix": 24}])),
        ("machine_networks", json!([{"cidr": "192.168.222.0/24"}])),
    ] {
        assert_eq!(stored.fields[path], expected, "{path}");
    }
    assert_mentions(&stored.install_config, &[r#""cpuPartitioningMode":"AllNodes""#]);
    assert_eq!((stored.manifests["a.yaml"].as_str(), stored.manifests.get("gone.yaml")), ("kind: New", None));
    assert_mentions(&stored.manifests["image-digest-mirror-set.json"], &["mirror.lab.example:5000/r"]);
    let cards = json!([{"logical_nic_name": "eth0", "mac_address": "52:54:00:00:00:01"}]);
    let networks = json!([{"mac_interface_map": cards, "network_yaml": r#"{"interfaces":[{"name":"eth0"}]}"#}]);
    let given: Vec<_> =
        infra_envs.values().map(|it| (&it["static_network_config"], it.text("additional_ntp_sources"))).collect();
    assert_eq!(given, [(&networks, "ntp.example,192.0.2.1"); 2]);
    for node in site.nodes("c").await? {
        assert_eq!(node.label("node-role.kubernetes.io/edge"), Some(""), "{}", node.name());
        assert_eq!(site.host(node.name()).installs[0].installer_args, ["--append-karg", "quiet"]);
    }

    site.apply(pull_secret("c-pull-secret", &site.pull_secret("second-password"))).await?;
    let auth = base64(format!("{}:second-password", site.namespace));
    let has_it = |it: &mut Records| it.clusters["c"].fields.text("pull_secret").contains(&auth);
    site.wait_until("the new pull secret", |_| records(&site, has_it)).await?;
    site.delete("Cluster", "c").await?;
    site.wait_nothing_left().await?;
    site.finish().await
}

#[tokio::test]
async fn an_install_waits_for_its_worker_and_leaves_a_stranger_out() -> Result<()> {
    let site = Site::new("preflight").await?;
    site.keep_field_managers();
    site.apply_cluster(&over_rest(3, 1).patch("BareMetalHost/c-worker-0", Value::Null)).await?;
    site.wait_condition("c", "Installed", "False", &["3 of 4 hosts are ready"]).await?;
    site.wait_until("the installer to be ready", |_| site.simulators(|it| it.installer.clusters["c"].state == "ready"))
        .await?;
    let machines = site.wait_for_count("Machine", 3, is_control_plane).await?;
    site.boot_stray("stranger", machines[0].name()).await?;
    site.wait_until("the stranger's removal", |_| times(&site, "DELETE /infra-envs/{id}/hosts/{id}") == 1).await?;
    assert_eq!(times(&site, "POST /clusters/{id}/actions/install"), 0);

    site.apply_cluster(&over_rest(3, 1)).await?;
    site.wait_ready("c", 4).await?;
    assert_eq!((site.nodes("c").await?.len(), site.host("stranger").installs.len()), (4, 0));
    assert_eq!(times(&site, "POST /infra-envs/{id}/hosts/{id}/actions/install"), 0);
    site.finish().await
}

#[tokio::test]
async fn static_addresses_are_read_past_the_first_page_and_refused_past_their_limit() -> Result<()> {
    let site = Site::new("addresses").await?;
    let large = format!("interfaces: []\nconfig: {{note: {}}}", "x".repeat(950_000));
    let small = (0..25).map(|number| (format!("a{number}"), json!({})));
    for (name, data) in small.chain((0..9).map(|number| (format!("b{number}"), json!({"nmstateconfig.yaml": large})))) {
        let metadata = json!({"name": name, "namespace": site.namespace, "labels": {"site": "north"}});
        site.api.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await?;
    }
    let selector = json!({"nmStateConfigLabelSelector": {"matchLabels": {"site": "north"}}});
    site.apply_cluster(&over_rest(1, 0).config(selector)).await?;
    wait_config_saying(&site, "nmStateConfigLabelSelector: it selects more than 8 MiB").await?;
    site.finish().await
}
