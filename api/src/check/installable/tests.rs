use serde_json::{Value, json};

use super::*;
use crate::check::cluster::tests::control_plane;
use crate::check::{cluster as cluster_check, host as host_check};
use crate::foreign::capi::Cluster;

const FIDO_KEY: &str = "sk-ssh-ed25519@openssh.com AAAAGnNrLXNzaC1lZDI1NTE5QG9wZW5zc2guY29tAAAAAWE=";

/// `given` is a `spec.config`, beside which are the keys `replicas`, `pods`, `services`, `override` and `manifest`.
fn judged(given: Value) -> Verdict {
    let install_config = given.get("override").map(Value::to_string).unwrap_or_default();
    let replicas = given["replicas"].as_i64().unwrap_or(3).try_into().unwrap();
    let mut control_plane = control_plane(replicas, "4.20.0", given.clone(), &install_config);
    control_plane.spec.config.as_mut().unwrap().base_domain =
        given["baseDomain"].as_str().unwrap_or("example.com").into();
    let blocks = |key: &str| json!({"cidrBlocks": given.get(key).unwrap_or(&json!([]))});
    let spec = json!({"clusterNetwork": {"pods": blocks("pods"), "services": blocks("services")}});
    let settings =
        cluster_check::check(&control_plane, &Cluster::new("edge", serde_json::from_value(spec).unwrap()), 0);
    cluster(&settings.unwrap(), &Version::parse("4.20.0").unwrap(), &[given["manifest"].as_str().unwrap_or_default()])
}

fn machines(cidrs: &[&str]) -> Value {
    json!({"machineNetwork": Vec::from_iter(cidrs.iter().map(|cidr| json!({"cidr": cidr})))})
}

fn no_proxy(list: &str) -> Value {
    json!({"proxy": {"httpProxy": "http://proxy:3128", "noProxy": list}})
}

fn tang(servers: &str) -> Value {
    json!({"diskEncryption": {"enableOn": "all", "mode": "tang", "tangServers": servers}})
}

#[test]
fn what_the_installer_or_openshift_would_refuse_of_a_cluster_is_named() {
    let with_vips = |networking, api| json!({"apiVIPs": [api], "ingressVIPs": ["192.0.2.2"], "networking": networking});
    let mut moved_hosts = with_vips(json!({}), "192.0.2.1");
    moved_hosts["override"] = json!({"Networking": machines(&["10.0.0.0/16"])});
    let mirror = json!([{"source": "a", "mirrors": ["b"]}]);
    for (given, cause) in [
        (json!({"networking": {"networkType": "ovnkubernetes"}}), "Write OVNKubernetes"),
        (json!({"baseDomain": "c"}), "baseDomain: the installer refuses c"),
        (json!({"baseDomain": "example.c"}), "last part needs 2"),
        (json!({"baseDomain": "192.0.2.1.nip.io"}), "looks like an IP address"),
        (json!({"baseDomain": vec!["a".repeat(60); 3].join(".")}), "over the 191 characters"),
        (json!({"clusterName": "a".repeat(55)}), "has 55 characters"),
        (with_vips(machines(&["192.0.2.0/26"]), "192.0.2.63"), "192.0.2.63 is the broadcast address"),
        (json!({"networking": machines(&["192.0.2.0/24", "192.0.3.0/24"])}), "one for each IP family"),
        (json!({"services": ["172.30.0.0/16", "172.31.0.0/16"]}), "one for each IP family"),
        (json!({"services": ["172.0.0.0/11"]}), "at most a /12"),
        (json!({"services": ["0.0.0.0/16"]}), "unspecified address"),
        (json!({"pods": ["fd01::/48"], "services": ["fd02::/64"]}), "at most a /108"),
        (json!({"pods": ["fd01::/48"], "services": ["fd02::/112"], "networking": {"hostPrefixIPv6": 80}}), "only 64"),
        (json!({"pods": ["100.64.0.0/14"]}), "100.64.0.0/16, the join subnet"),
        (json!({"services": ["100.88.0.0/16"], "manifest": "internalJoinSubnet"}), "the transit subnet"),
        (json!({"networking": machines(&["169.254.1.0/24"])}), "the masquerade subnet"),
        (json!({"networking": {"networkType": "Kuryr"}}), "Kuryr"),
        (no_proxy("*.example.com"), "Write .example.com"),
        (no_proxy("*,a.example"), "only on its own"),
        (no_proxy("Registry.example"), "lower-case"),
        (no_proxy("registry.example:5000"), "without a port"),
        (json!({"proxy": {"httpProxy": "http://172.30.0.9:3128"}}), "lies in 172.30.0.0/16"),
        (tang(""), "needs JSON"),
        (tang(r#"[{"url": "tang:7500", "thumbprint": "t"}]"#), "server 1 needs a url"),
        (tang(r#"[{"url": "http://tang"}]"#), "a thumbprint"),
        (json!({"override": {"fips": "true"}}), "its fips must be true or false"),
        (json!({"override": {"compute": {"name": "worker"}}}), "its compute must be a list"),
        (json!({"override": {"cpuPartitioningMode": "allNodes"}}), "one of None AllNodes"),
        (json!({"override": {"imageContentSources": mirror, "imageDigestSources": mirror}}), "has both"),
        (json!({"override": {"additionalTrustBundle": "x"}}), "holds no PEM"),
        (json!({"override": no_proxy("*.a")}), "in its proxy.noProxy"),
        (json!({"override": {"platform": {"baremetal": {}}}}), "the spec selects none"),
        (json!({"override": {"networking": {"serviceNetwork": ["10.128.0.0/16"]}}}), "overlaps"),
        (json!({"override": {"networking": {"clusterNetwork": [{"cidr": "100.64.0.0/14"}]}}}), "join subnet"),
        (moved_hosts, "192.0.2.1 is outside networking.machineNetwork"),
    ] {
        let refusals = judged(given).refusals.to_string();
        assert!(refusals.contains(cause), "{cause:?} is not in {refusals:?}");
    }
}

#[test]
fn what_they_accept_passes() {
    for given in [
        json!({"baseDomain": "lab", "clusterName": "a".repeat(54)}),
        json!({"baseDomain": "1.2.3.example"}),
        json!({"replicas": 1, "networking": machines(&["192.0.2.0/31"])}),
        json!({"pods": ["10.128.0.0/14", "10.132.0.0/14"]}),
        json!({"pods": ["100.64.0.0/14"], "manifest": "ipv4: {internalJoinSubnet: 100.99.0.0/16}"}),
        json!({"pods": ["100.64.0.0/14"], "networking": {"networkType": "Cilium"}}),
        no_proxy("*"),
        no_proxy(".a.example, b.example.\n192.0.2.0/24 2001:db8::1"),
        tang(r#"[{"URL": "http://tang:7500", "Thumbprint": "t"}]"#),
        json!({"override": {"networking": {"machineNetwork": [{"cidr": "192.0.2.0/24"}, {"cidr": "192.0.3.0/29"}]}}}),
        json!({"override": {"FIPS": false, "controlPlane": {"hyperthreading": "Disabled"}, "proxy": null}}),
        json!({"override": {"platform": {"none": null, "external": {"platformName": "a"}}}}),
    ] {
        let verdict = judged(given.clone());
        assert!(verdict.refusals.is_empty() && verdict.warnings.is_empty(), "{given}: {verdict:?}");
    }
}

#[test]
fn a_rule_that_a_newer_installer_may_lift_or_that_holds_only_for_an_edit_is_a_warning() {
    for (given, cause) in [
        (json!({"sshAuthorizedKey": FIDO_KEY}), "sk-ssh-ed25519@openssh.com"),
        (json!({"networking": machines(&["192.0.2.0/29"])}), "needs a /28 or larger"),
        (json!({"services": ["172.30.0.0/26"]}), "needs a /25 or larger"),
        (json!({"networking": {"networkType": "Antrea"}}), "knows only"),
        (json!({"override": {"publish": "Internal"}}), "the field publish"),
        (json!({"override": {"compute": [{"architecture": "amd64"}]}}), "the field compute.architecture"),
    ] {
        let verdict = judged(given);
        assert!(verdict.refusals.is_empty() && verdict.warnings.to_string().contains(cause), "{verdict:?}");
    }
}

#[test]
fn what_the_installer_would_refuse_of_a_host_is_named() {
    let refusals = |spec: Value, is_on_metal3| {
        let settings = host_check::check("spec", &serde_json::from_value(spec).unwrap(), &Annotations::new());
        host("spec", &settings.unwrap(), is_on_metal3).refusals.to_string()
    };
    let id = |id: &str| json!({"nodeRegistration": {"providerID": id}});
    for (spec, cause) in [
        (id("baremetal://$METADATA_NAME"), "never link the Node"),
        (json!({"additionalNTPSources": [format!("{}.example.com", "a".repeat(52))]}), "2 to 63 characters"),
        (no_proxy("a.example:5000"), "without a port"),
    ] {
        assert!(refusals(spec, true).contains(cause), "{cause}");
    }
    for spec in [id("metal3://$METADATA_UUID"), id("$METADATA_ID"), no_proxy("*.a.example"), no_proxy("A_b.example")] {
        assert_eq!(refusals(spec, true), "");
    }
    assert_eq!(refusals(id("baremetal://$METADATA_NAME"), false), "");
}

#[test]
fn a_manifest_needs_a_name_and_a_syntax_that_the_installer_takes() {
    let cause = |name: &str, content: &str| {
        let files = [(name.to_owned(), content.to_owned())].into();
        manifests::check([("extra", &manifests::faults(&files))]).pop().map(|fault| fault.cause).unwrap_or_default()
    };
    for (name, content, expected) in [
        ("a", "a: 1", "must end in"),
        ("a.YAML", "a: 1", "must end in"),
        (".a.yaml", "a: 1", "starts with a dot"),
        ("a.yaml", "a: 1\n---\na: 1\n b: 2", "line 4"),
        ("a.yaml", " \n", "is empty"),
        ("a.json", "a: 1", "not valid JSON"),
        ("a.yaml.patch", "op: add", "no list"),
    ] {
        assert!(cause(name, content).contains(expected), "{name}: {}", cause(name, content));
    }
    for (name, content) in
        [("a.yml", "a: 'b'# c\n---\n"), ("a.json", "{}"), ("a.yaml.patch_1", "- {op: add, path: /a}")]
    {
        assert_eq!(cause(name, content), "", "{name}");
    }
    let files = [("a.yaml".to_owned(), "a: 1".to_owned())].into();
    let files = manifests::faults(&files);
    assert!(manifests::check([("one", &files), ("two", &files)])[0].cause.contains("ConfigMap one too"));
}

#[test]
fn annotations_leave_room_for_the_records() {
    let of = |key: &str, size: usize| annotations(&[(key.to_owned(), "x".repeat(size - key.len()))].into());
    assert_eq!(of(keys::HOST_IGNITION, ANNOTATIONS_LIMIT), Ok(()));
    assert!(of(keys::HOST_IGNITION, ANNOTATIONS_LIMIT + 1).unwrap_err().contains("take 241 KiB"));
    assert_eq!(of(keys::INSTALL_RECORD, ANNOTATIONS_LIMIT + 1), Ok(()));
}
