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
    let unmatched = json!(check(edited(&site, "matchLabels: {site: demo}", "matchLabels: {site: other}"))).to_string();
    assert_mentions(&unmatched, &["selects no NMStateConfig of this namespace"]);
}
