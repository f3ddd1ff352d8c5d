//! What a real installer or Metal3 would stumble over, and static addresses.

use crate::mistakes::assert_each_is_found;
use crate::support::*;

const CONFIG: &str = "  config:\n";
const REGISTRATION: &str = "    nodeRegistration:\n      name: $METADATA_NAME\n";
const BMC: &str = "redfish-virtualmedia://bmc-1.example.com/redfish/v1/Systems/1";

#[test]
fn the_rules_for_an_install_point_at_their_fields() {
    let manifests = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\ndata:\n  a.yaml: 'a: b'\n---\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata: {name: mirrors}\ndata:\n  registries.conf: |\n    \
        registry = [{location = 'a.example', mirror = [{location = 'm.example'}]}]\n---\n";
    let references = "  config:\n    manifestsConfigMapRefs: [{name: extra}]\n    imageRegistryRef: {name: mirrors}\n";
    const PROXY: &str = "  config:\n    proxy: {httpProxy: 'http://p', noProxy: '*.a'}\n";
    const ID: &str = "    nodeRegistration:\n      providerID: baremetal://$METADATA_NAME\n";
    const OTHER_KEY: &str = "  tls.pem: '-----BEGIN CERTIFICATE-----'\n  registries.conf";
    assert_each_is_found(
        &format!("{manifests}{}", edited(&sample(), CONFIG, references)),
        &[
            (CONFIG, PROXY, "noProxy", &["error", "Write .a"]),
            ("10.128.0.0/14", "100.64.0.0/14", "100.64", &["Cluster demo", "join subnet"]),
            ("a.yaml: 'a: b'", "a.yaml: 'a: b: c'", "a.yaml", &["not valid YAML"]),
            ("m.example", "<m.example>", "data:", &["mirror sets refuse"]),
            ("  registries.conf", OTHER_KEY, "tls.pem", &["warning", "ca-bundle.crt"]),
            (REGISTRATION, ID, "providerID", &["never link"]),
            ("host: api.demo.", "host: api.other.", "api.other", &["warning", "api.demo.example.com"]),
        ],
    );
}

#[test]
fn names_and_references_are_judged_as_the_api_server_judges_them() {
    assert_each_is_found(
        &sample(),
        &[
            (
                "kind: Namespace\nmetadata:\n  name: demo",
                "kind: Namespace\nmetadata:\n  name: Site_1",
                "Site_1",
                &["namespace"],
            ),
            (
                "apiGroup: controlplane.cluster.x-k8s.io",
                "apiGroup: controlplane.cluster.x-k8s.io/v1alpha3",
                "apiGroup",
                &["no version"],
            ),
        ],
    );
    let long = "a".repeat(100);
    let renamed = sample().replace("ControlPlane\n    name: demo", &format!("ControlPlane\n    name: {long}"));
    let renamed =
        edited(&renamed, "ControlPlane\nmetadata:\n  name: demo", &format!("ControlPlane\nmetadata:\n  name: {long}"));
    assert_eq!(check(renamed), [] as [Value; 0]);
}

#[test]
fn hosts_are_compared_with_what_uses_them() {
    const SELECTOR: &str =
        "      hostSelector:\n        matchExpressions: [{key: a, operator: DoesNotExist, values: []}]\n";
    const LONG: &str = "  name: control-0.rack-12.row-b.dc-north.edge-clusters.corp1.example.com";
    assert_each_is_found(
        &sample(),
        &[
            (BMC, "redfish-virtual-media://bmc-1", "address", &["knows no scheme"]),
            (BMC, "ipmi://bmc-1", "address", &["live ISO needs virtual media"]),
            (BMC, "idrac-virtualmedia+https://BMC-2.example.com:443/redfish/v1/Systems/1/", "bmc-2", &["same address"]),
            ("  username:", "  user:", "stringData", &["has no username"]),
            (
                "  online: true\n",
                "  online: true\n  architecture: aarch64\n",
                "openshiftAssistedConfigSpec",
                &["control-0 is aarch64"],
            ),
            ("      hostSelector:\n", SELECTOR, "DoesNotExist", &["only as"]),
            ("  name: control-0", LONG, "rack-12", &["at most 63"]),
        ],
    );
}

#[test]
fn static_addresses_are_checked() {
    let config = |number: u8| {
        format!(
            "---\napiVersion: agent-install.openshift.io/v1beta1\nkind: NMStateConfig\nmetadata:\n  name: host-{number}\n  \
             labels: {{site: demo, host: h{number}}}\nspec:\n  interfaces:\n    - {{name: eth0, macAddress: '52:54:00:00:00:0{number}'}}\n  \
             config:\n    interfaces:\n      - name: eth0\n        ipv4: {{enabled: true, address: [{{ip: 192.0.2.2{number}, prefix-length: 24}}]}}\n"
        )
    };
    let selecting = format!("    nmStateConfigLabelSelector: {{matchLabels: {{site: demo}}}}\n{REGISTRATION}");
    let site = edited(&sample(), REGISTRATION, &selecting) + &config(1) + &config(2);
    assert_eq!(check(&site), [] as [Value; 0]);
    assert_each_is_found(
        &site,
        &[
            ("{site: demo, host: h2}", "{site: dmeo}", "dmeo", &["warning", "no nmStateConfigLabelSelector"]),
            ("192.0.2.22", "192.0.2.322", "192.0.2.322", &["no ipv4 address"]),
            ("192.0.2.22", "192.0.2.21", "192.0.2.21", &["host-2", "NMStateConfig host-1 too"]),
            ("192.0.2.22", "192.0.2.10", "ip: 192.0.2.10", &["is a VIP"]),
            ("[192.0.2.11]", "[192.0.3.11]", "ingressVIPs", &["outside the subnets"]),
            ("'52:54:00:00:00:02'", "'52:54:00:00:00:20'", "00:20", &["warning", "no BareMetalHost"]),
        ],
    );
    let elsewhere = edited(&site, CONFIG, "  config:\n    networking: {machineNetwork: [{cidr: 192.0.2.0/24}]}\n");
    assert_each_is_found(
        &elsewhere,
        &[("192.0.2.22", "192.0.9.22", "config", &["host-2", "no address in the machine network"])],
    );
    let unmatched = json!(check(edited(&site, "matchLabels: {site: demo}", "matchLabels: {site: other}"))).to_string();
    assert_mentions(&unmatched, &["selects no NMStateConfig of this namespace"]);
}

#[test]
fn a_credential_in_the_wrong_field_is_not_printed() {
    const PROXY: &str = "  config:\n    proxy: {httpProxy: 'http://p', noProxy: 'http://u:SECRET@p:3128'}\n";
    for (old, new, cause) in [
        ("credentialsName: ", "credentialsName: root:SECRET #", "no valid name"),
        (CONFIG, PROXY, "OpenShift refuses"),
        ("://bmc-1", "://root:SECRET@bmc-1", "has a login in it"),
        ("---\n", "---\n{\"auths\": {\"r\": {\"auth\": \"SECRET\"}}}\n---\n", "this is a pull secret"),
    ] {
        let findings = json!(check(edited(&sample(), old, new))).to_string();
        assert!(findings.contains(cause) && !findings.contains("SECRET"), "{findings}");
    }
}

#[test]
fn a_setting_that_nothing_reads_is_named() {
    let annotated = |kind: &str, key: &str, value: &str| {
        let start = format!("kind: {kind}\nmetadata:\n");
        json!(check(edited(&sample(), &start, &format!("{start}  annotations: {{{key}: '{value}'}}\n")))).to_string()
    };
    let (kind, key) = ("OpenshiftAssistedControlPlane", "openshiftassistedconfig.cluster.x-k8s.io/ignition-override");
    assert_mentions(&annotated(kind, &format!("{key}s"), "{}"), &["has no effect", "Did you mean"]);
    assert_mentions(&annotated("Cluster", key, "{}"), &["has no effect", "Move it"]);
    assert_mentions(
        &annotated(kind, key, r#"{"ignition": {"version": "3.1.0"}, "storag": {}}"#),
        &["ignores", "storag"],
    );
}

#[test]
fn a_copy_that_kept_a_name_is_blamed_and_not_its_original() {
    let cluster = read("config/samples/cluster.yaml");
    let cluster = cluster.split("\n---\n").find(|it| it.contains("\nkind: Cluster\n")).unwrap();
    let findings =
        check(format!("{}\n---\n{}", edited(cluster, "metadata:\n  name: demo", "metadata:\n  name: copy"), sample()));
    let errors = Vec::from_iter(findings.iter().filter(|it| it["severity"] == "error"));
    assert!(errors.len() == 2 && errors.iter().all(|it| it["object"] == "Cluster copy"), "{findings:#?}");
    let twice = check(format!("{}\n---\n{}", read("config/samples/cluster.yaml"), sample()));
    assert!(!twice.is_empty() && twice.iter().all(|it| it["severity"] == "warning"), "{twice:#?}");
}

#[test]
fn a_config_map_over_the_api_servers_limit_is_refused() {
    let with_size = |size: usize| {
        let config_map =
            format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: big}}\ndata: {{a: {}}}", "x".repeat(size));
        json!(check(config_map))
    };
    assert_eq!(with_size(1 << 20), json!([]));
    assert_mentions(&with_size((1 << 20) + 1).to_string(), &["error", "limit of 1 MiB"]);
}

#[test]
fn a_kustomization_gives_its_files_their_namespace() {
    let directory = tempfile::tempdir().unwrap();
    for (site, start_of_macs) in [("a", "52:54:0a"), ("b", "52:54:0b")] {
        let folder = directory.path().join(site);
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("site.yaml"), sample().replace("52:54:00", start_of_macs)).unwrap();
        std::fs::write(folder.join("kustomization.yaml"), format!("namespace: {site}\nresources: [site.yaml]"))
            .unwrap();
    }
    let ran = run(&format!("check -R -f {}", directory.path().display()), "");
    assert_mentions(&ran.out, &["0 errors, 1 warning", "a/demo has the API api.demo.example.com too"]);
}
