//! A ClusterInstance, and the agent-based installer's two files.

use super::*;

const HERE: &str = "cli/tests/offline/generate";

fn left_out(ran: &Ran) -> Vec<&str> {
    ran.err.lines().filter_map(|line| line.strip_suffix(" is not carried over")?.rsplit(' ').next()).collect()
}

#[test]
fn a_cluster_instance_is_carried_over_and_the_rest_of_it_is_named() {
    let ran = run(&format!("generate -f {HERE}/cluster-instance.yaml -o json"), "");
    let all = objects(&ran);
    let mut named = left_out(&ran);
    named.sort_unstable();
    assert_eq!(
        named,
        [
            "spec.extraLabels.BareMetalHost",
            "spec.nodes[0].automatedCleaningMode",
            "spec.proxy.socksProxy",
            "spec.templateRefs"
        ]
    );
    let control_plane = find(&all, CONTROL_PLANE, "mast");
    for (pointer, value) in [
        ("/spec/distributionVersion", json!("4.20.1")),
        ("/spec/holdInstallation", json!(true)),
        ("/spec/config/pullSecretRef/name", json!("fleet-pull-secret")),
        ("/spec/config/cpuPartitioningMode", json!("AllNodes")),
        ("/spec/config/diskEncryption/mode", json!("tang")),
        ("/spec/config/capabilities/additionalEnabledCapabilities", json!(["Ingress"])),
        ("/spec/openshiftAssistedConfigSpec/proxy/httpProxy", json!("http://proxy.example.com:3128")),
        ("/spec/openshiftAssistedConfigSpec/additionalNTPSources", json!(["2001:db8::123"])),
        ("/spec/openshiftAssistedConfigSpec/nodeRegistration/kubeletExtraLabels", json!(["example.com/radio=du"])),
        ("/metadata/annotations/controlplane.cluster.x-k8s.io~1install-config-override", json!(r#"{"fips":false}"#)),
    ] {
        assert_eq!(control_plane.pointer(pointer), Some(&value), "{pointer}");
    }
    assert_mentions(
        &find(&all, "Cluster", "mast").to_string(),
        &["canary", r#""common":"true""#, "fd11::/48", "fd12::/112"],
    );
    assert_mentions(
        &find(&all, "BareMetalHost", "mast-1.example.com").to_string(),
        &["UEFISecureBoot", "--save-partlabel", "0:1:0:0", "mast-login"],
    );
    assert_mentions(
        &run(&format!("generate -f {HERE}/cluster-instance.yaml"), "").out,
        &["# Not carried over: spec.templateRefs"],
    );
    assert_mentions(
        &run(&format!("generate -f {HERE}/cluster-instance.yaml --class"), "").err,
        &["no variable for config.cpuPartitioningMode"],
    );

    let text = read(&format!("{HERE}/cluster-instance.yaml"));
    assert_mentions(&run("generate -f -", edited(&text, "canary", "4.20")).err, &["ring is no text"]);
    assert_mentions(&run("generate -f -", text.split("---").next().unwrap()).err, &["--openshift-version"]);
    assert_mentions(
        &run("generate -f -", edited(&text, "52:54:00:AB:00:01", "52:54")).err,
        &["spec.nodes[0].bootMACAddress"],
    );
}

#[test]
fn the_agent_based_installers_files_take_their_bmcs_from_a_host_list() {
    let both = format!("generate -f {HERE}/agent-config.yaml {HERE}/install-config.yaml --openshift-version 4.20.0");
    let ran = run(&both, "");
    assert_eq!((ran.code, ran.out.as_str()), (1, ""));
    assert_mentions(&ran.err, &["host left needs a name and a BMC", "host right needs"]);

    let work = Work::new();
    let rows = (1..=3).map(|it| {
        format!("depot,h{it},redfish-virtualmedia://198.51.100.{it}/redfish/v1/Systems/1,52:54:00:ab:00:0{it}\n")
    });
    let both =
        format!("{both} -f {}", work.file("bmcs.csv", "site,host,bmc,mac\n".to_owned() + &String::from_iter(rows)));
    let ran = run(&format!("{both} -o json"), "");
    let all = objects(&ran);
    assert_eq!(left_out(&ran), ["compute[0].hyperthreading", "rendezvousIP"]);
    assert!(!ran.out.contains("dXNlcjpwYXNzd29yZA"));
    assert_mentions(&run(&format!("{both} --show-secrets"), "").out, &["dXNlcjpwYXNzd29yZA"]);
    let spec = &find(&all, CONTROL_PLANE, "depot")["spec"];
    assert_eq!((&spec["replicas"], &spec["config"]["networking"]["hostPrefixIPv4"]), (&json!(2), &json!(24)));
    assert_mentions(&spec.to_string(), &["depot-arbiter", "192.0.2.10", "ntp.example.com", "depot-mirrors"]);
    assert_mentions(
        &find(&all, "BareMetalHost", "left").to_string(),
        &["/dev/sdb", "198.51.100.1", "depot-control-plane"],
    );
    assert_eq!(find(&all, "BareMetalHost", "small")["metadata"]["labels"]["pool"], "depot-arbiter");
    assert_eq!(
        find(&all, "NMStateConfig", "left")["spec"]["interfaces"],
        json!([{"name": "eno1", "macAddress": "52:54:00:ab:00:01"}])
    );

    assert_mentions(&run(&format!("generate -f {HERE}/agent-config.yaml"), "").err, &["needs its install-config.yaml"]);
    assert_mentions(&run("generate -f config/samples/cluster.yaml", "").err, &["the input has no site"]);
}

#[test]
fn a_host_list_that_contradicts_the_installers_files_is_refused() {
    let work = Work::new();
    let rows = (1..=3).map(|it| {
        format!("depot,h{it},redfish-virtualmedia://198.51.100.{it}/redfish/v1/Systems/1,52:54:00:ab:00:0{it},sda,example.org\n")
    });
    let list = work.file("bmcs.csv", "site,host,bmc,mac,disk,base_domain\n".to_owned() + &String::from_iter(rows));
    let ran = run(&format!("generate -f {HERE}/agent-config.yaml {HERE}/install-config.yaml {list} {COMMON}"), "");
    assert_eq!((ran.code, ran.out.as_str()), (1, ""));
    assert_mentions(
        &ran.err,
        &["the install disk of host left", "disagree on the base domain", "h1 keeps the name left"],
    );
}

#[test]
fn an_install_config_alone_gives_its_hosts_their_bmcs_and_keeps_their_passwords_out_of_git() {
    let host = |it: u8| {
        let address = format!("redfish-virtualmedia://198.51.100.{it}/redfish/v1/Systems/1");
        let bmc = json!({"address": address, "username": "admin", "password": "hunter2"});
        json!({"name": format!("h{it}"), "role": "master", "bootMACAddress": format!("52:54:00:ab:00:0{it}"), "bmc": bmc})
    };
    let platform = json!({"baremetal": {"apiVIPs": ["192.0.2.10"], "ingressVIPs": ["192.0.2.11"], "hosts": ([1, 2, 3].map(host))}});
    let mut config =
        json!({"apiVersion": "v1", "metadata": {"name": "depot"}, "baseDomain": "example.com", "platform": platform});
    let generate = |config: &Value, flags: &str| run(&format!("generate -f - {COMMON} {flags}"), config.to_string());
    let ran = generate(&config, "-o json");
    assert_mentions(&find(&objects(&ran), "BareMetalHost", "h2").to_string(), &["198.51.100.2", "h2-bmc"]);
    assert!(!(ran.out + &ran.err).contains("hunter2"));
    let all = objects(&generate(&config, "-o json --show-secrets"));
    assert_eq!(find(&all, "Secret", "h2-bmc")["stringData"]["password"], "hunter2");

    let pods = json!([{"cidr": "10.128.0.0/14", "hostPrefix": 23}, {"cidr": "10.132.0.0/14", "hostPrefix": 24}]);
    config["networking"] = json!({"clusterNetwork": pods});
    assert_mentions(&generate(&config, "").err, &["needs one hostPrefix"]);
}

#[test]
fn a_cluster_instance_of_several_architectures_gets_that_release_and_its_namespaces_labels_are_named() {
    let text =
        edited(&read(&format!("{HERE}/cluster-instance.yaml")), "  clusterType: SNO\n", "  cpuArchitecture: multi\n");
    let namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: mast, labels: {team: radio}}\n";
    let ran = run("generate -f - -o json", text + namespace);
    assert_eq!(find(&objects(&ran), CONTROL_PLANE, "mast")["spec"]["releaseArchitecture"], "multi");
    assert_mentions(&ran.err, &["Namespace mast is not carried over"]);
}
