//! Each mistake is found once, on its line, with its field and a fix.

use crate::support::*;

/// The text to replace, its replacement, a part of the line to point at, and parts of the finding.
pub type Mistake = (&'static str, &'static str, &'static str, &'static [&'static str]);

const CONFIG: &str = "  config:\n";
const OWN_NAME: &str = "kind: OpenshiftAssistedControlPlane\nmetadata:\n";

#[track_caller]
pub fn assert_each_is_found(sample: &str, mistakes: &[Mistake]) {
    for (old, new, place, parts) in mistakes {
        let text = edited(sample, old, new);
        let findings = check(&text);
        let [finding] = findings.as_slice() else { panic!("{new:?} gives {findings:#?}") };
        assert_mentions(&finding.to_string(), parts);
        let line = text.lines().nth(finding["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(line.contains(place), "{finding} points at {line:?}");
        assert!(finding["fix"].as_str().unwrap().len() > "Correct it. ".len(), "{finding}");
    }
}

#[test]
fn mistakes_in_a_field() {
    assert_each_is_found(
        &sample(),
        &[
            (
                "baseDomain:",
                "baseDomian:",
                "baseDomian",
                &["error", "spec.config.baseDomian", "Did you mean baseDomain?"],
            ),
            ("apiVIPs:", "apiVips:", "apiVips", &["Did you mean apiVIPs?"]),
            ("  config:\n", "  baseDomain: a.b\n  config:\n", "a.b", &["there is spec.config.baseDomain"]),
            ("cidrBlocks: [10", "cidrBlock: [10", "cidrBlock:", &["error", "Did you mean cidrBlocks?"]),
            ("bootMACAddress", "bootMacAddress", "bootMac", &["Did you mean bootMACAddress?"]),
            (
                "  labels:\n    example",
                "  lables:\n    example",
                "lables",
                &["metadata.lables", "Did you mean labels?"],
            ),
            ("format: live-iso", "diskFormat: live-iso", "diskFormat", &["error", "belongs to", "v1beta2"]),
            ("  online: true", "  online: true\n  colour: red", "colour", &["warning", "spec.colour"]),
            (
                "kind: OpenshiftAssistedConfigTemplate\nm",
                "kind: OpenShiftAssistedConfigTemplate\nm",
                "OpenShift",
                &["no such kind"],
            ),
            ("x-k8s.io/v1alpha3", "x-k8s.io/v1beta1", "controlplane", &["has no version", "v1alpha3"]),
            ("Version: 4.20.0", "Version: 4.20", "4.20", &["is a number, but must be text"]),
            ("Version: 4.20.0", "Version: '4.20'", "4.20", &["no version like 4.20.0"]),
            ("Version: 4.20.0", "Version: 4.12.0", "4.12", &["older than 4.14.0"]),
            ("replicas: 2", "replicas: two", "two", &["must be a whole number"]),
            ("[192.0.2.10]", "192.0.2.10", "apiVIPs", &["must be a list"]),
            ("[192.0.2.10]", "[192.0.2.300]", "apiVIPs", &["apiVIPs[0]", "no IP address"]),
            (CONFIG, "  config:\n    diskEncryption: {mode: tpm2}\n", "tpm2", &["Did you mean tpmv2?"]),
            ("  replicas: 3\n", "  replicas: 3\n  replicas: 1\n", "replicas: 1", &["is repeated"]),
            ("kind: Namespace", "kind: Ｎamespace", "amespace", &["in ASCII letters"]),
            (
                "Metal3Cluster\n    name: demo",
                "Metal3Cluster",
                "infrastructureRef",
                &["Add the name of the Metal3Cluster"],
            ),
            ("00:00:01\"", "00:01\"", "00:00:01", &["no MAC address"]),
            ("  name: control-0", "  name: Control_0", "Control_0", &["no valid name"]),
        ],
    );
}

#[test]
fn mistakes_in_a_secret_a_key_or_an_ignition_config() {
    const IGNITION: &str = "kind: OpenshiftAssistedControlPlane\nmetadata:\n  annotations:\n    \
        openshiftassistedconfig.cluster.x-k8s.io/ignition-override: '{\"ignition\": {\"version\": \"2.2.0\"}}'\n";
    assert_each_is_found(
        &sample(),
        &[
            ("\"}}}'", "\"}}'", "dockerconfigjson", &["Secret pull-secret", "not a pull secret in JSON"]),
            ("ZGVtbzpyZXBsYWNlLW1l", "bm8tY29sb24=", "dockerconfigjson", &["not user:password"]),
            ("stringData:\n  # Yours", "data:\n  # Yours", "dockerconfigjson", &["must be base64"]),
            ("{\"quay.io\"", "{\"other.example\"", "pullSecretRef", &["warning", "no login for quay.io"]),
            (CONFIG, "  config:\n    sshAuthorizedKey: ssh-rsa AAAA me\n", "ssh-rsa", &["no SSH public key"]),
            (OWN_NAME, IGNITION, "2.2.0", &["ignition-override", "3.1.0"]),
        ],
    );
    let ran = run("check -f -", edited(&sample(), "ZGVtbzpyZXBsYWNlLW1l\"", "a-password"));
    assert!(ran.code == 1 && !ran.out.contains("a-password"), "{}", ran.out);
}

#[test]
fn mistakes_between_objects() {
    const NETWORK: &str = "  config:\n    networking: {machineNetwork: [{cidr: 192.0.2.0/28}]}\n";
    assert_each_is_found(
        &edited(&sample(), CONFIG, NETWORK),
        &[
            (
                "172.30.0.0/16",
                "10.130.0.0/16",
                "10.130",
                &["Cluster demo", "services.cidrBlocks[0]", "overlaps 10.128.0.0/14"],
            ),
            ("192.0.2.11", "192.0.2.111", "ingressVIPs", &["ingressVIPs[0]", "is outside"]),
            ("replicas: 3", "replicas: 2", "replicas: 2", &["1, 3, 4 or 5"]),
            ("replicas: 3", "replicas: 1", "apiVIPs", &["a single node has no virtual addresses"]),
            ("  replicas: 3\n", "  replicas: 3\n  releaseArchitecture: arm64\n", "arm64", &["another cpuArchitecture"]),
            ("00:00:02", "00:00:01", "00:00:01", &["BareMetalHost control-1", "control-0 has the same address"]),
            ("bmc-5", "bmc-4", "bmc-4", &["worker-0 has the same address"]),
            ("replicas: 2", "replicas: 3", "replicas: 3", &["needs 3 hosts", "matches 2"]),
            ("role: worker\n      image", "role: control\n      image", "replicas: 3", &["other Machines need 2"]),
            ("      name: pull-secret", "      name: pull-secrte", "secrte", &["warning", "Did you mean pull-secret?"]),
            ("      clusterName: demo", "      clusterName: other", "other", &["differs from spec.clusterName"]),
        ],
    );
}

const ONLINE: &str = "  online: true\n";
const UNINSPECTED: &str = "  annotations:\n    inspect.metal3.io: disabled\nspec:\n";

#[test]
fn a_host_that_a_new_management_cluster_would_disturb_is_a_warning() {
    const INSPECT: &str = "    inspect.metal3.io: disabled\n";
    const FORCED: &str = "    inspect.metal3.io: disabled\n    reboot.metal3.io/hold: '{\"force\": true}'\n";
    const EXTERNAL: &str = "  annotations: {reboot.metal3.io: ''}\nspec:\n  externallyProvisioned: true\n";
    assert_each_is_found(
        &sample(),
        &[
            (UNINSPECTED, "spec:\n", "metadata:", &["warning", "control-0", "reboot", "inspect.metal3.io: disabled"]),
            (INSPECT, "    inspect.metal3.io: ''\n", "inspect", &["warning", "to inspect it"]),
            (UNINSPECTED, "spec:\n  inspectionMode: agent\n", "agent", &["warning", "Set inspectionMode: disabled"]),
            ("  bootMACAddress: \"52:54:00:00:00:01\"\n", "", "spec:", &["warning", "bootMACAddress", "not inspected"]),
            (ONLINE, "  online: false\n", "false", &["warning", "power off", "online: true"]),
            (ONLINE, "", "spec:", &["warning", "spec.online", "requires it", "online: true"]),
            (INSPECT, FORCED, "reboot", &["warning", "power off"]),
            (UNINSPECTED, EXTERNAL, "reboot", &["warning", "power off"]),
            (ONLINE, "  online: true\n  image: {url: 'https://a.example'}\n", "image", &["warning", "provision"]),
            (ONLINE, "  online: true\n  customDeploy: {method: a}\n", "customDeploy", &["warning", "provision"]),
            (ONLINE, "  online: true\n  raid: {hardwareRAIDVolumes: []}\n", "raid", &["warning", "delete its RAID"]),
            (ONLINE, "  online: true\n  raid: {softwareRAIDVolumes: [{level: '1'}]}\n", "raid", &["warning", "RAID"]),
            (ONLINE, "  online: true\n  firmware: {sriovEnabled: true}\n", "firmware", &["warning", "reboot"]),
        ],
    );
}

#[test]
fn a_host_that_a_new_management_cluster_leaves_running_is_no_finding() {
    for start in [
        "spec:\n  inspectionMode: disabled\n",
        "spec:\n  inspectionMode: fast\n",
        "spec:\n  externallyProvisioned: true\n  image: {url: 'https://a.example'}\n",
        "spec:\n  inspectionMode: disabled\n  raid: {softwareRAIDVolumes: []}\n  firmware: {}\n",
        "  annotations: {inspect.metal3.io: disabled, reboot.metal3.io: ''}\nspec:\n",
        "  annotations: {baremetalhost.metal3.io/status: '{}'}\nspec:\n  image: {url: 'https://a.example'}\n",
    ] {
        assert_eq!(check(edited(&sample(), UNINSPECTED, start)), [] as [Value; 0], "{start}");
    }
}

#[test]
fn mistakes_in_the_choices_of_an_install() {
    const WORKER: &str = "      nodeRegistration:\n        name: $METADATA_NAME\n";
    const TAINTED: &str = "      nodeRegistration: {taints: [{key: gpu, effect: NoSchedule}]}\n";
    let extras = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: mirrors}\ndata:\n  registries.conf: |\n    \
        [[registry]]\n    location = 'a.example'\n---\n\
        apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {offlineToken: t}\n---\n";
    let settings = "  installer:\n    url: https://installer.example\n    credentialsSecretRef: {name: login}\n  \
        config:\n    imageRegistryRef: {name: mirrors}\n    mastersSchedulable: false\n";
    assert_each_is_found(
        &format!("{extras}{}", edited(&sample(), CONFIG, settings)),
        &[
            (CONFIG, "  config:\n    featureGates: [A=true]\n", "featureGates", &["CustomNoUpgrade"]),
            (WORKER, "      machineConfigPool: master\n", "machineConfigPool", &["a role of the control plane"]),
            (WORKER, TAINTED, "mastersSchedulable", &["two workers have no taint"]),
            ("'a.example'", "a.example", "data:", &["error", "registries.conf, line 2"]),
            ("'a.example'", "'a.example'\n    insecrue = true", "registries.conf", &["warning", "insecrue"]),
            ("offlineToken: t", "token: t", "credentialsSecretRef", &["needs either the key offlineToken"]),
            ("installer.example", "installer.example/a;b", "url:", &["spec.installer.url", "in its path"]),
        ],
    );
}

#[test]
fn a_mistake_under_a_class_is_found_in_the_cluster() {
    assert_each_is_found(
        &class_sample(),
        &[
            ("{name: baseDomain", "{name: baseDomian", "baseDomian", &["Cluster site-1", "Did you mean baseDomain?"]),
            ("      - {name: baseDomain, value: example.com}\n", "", "variables:", &["lacks baseDomain"]),
            ("value: 4.20.0", "value: 4.20", "4.20", &["variables[0].value", "must be text"]),
            ("value: 4.20.0", "value: 4.13.0", "4.13.0", &["variables[0].value", "older than 4.14.0"]),
            ("192.0.2.11", "192.0.2.10", "192.0.2.10", &["is both an API VIP"]),
            ("replicas: 3", "replicas: 2", "replicas: 2", &["controlPlane.replicas", "1, 3, 4 or 5"]),
            ("replicas: 2}", "replicas: 4}", "replicas: 4", &["machineDeployments[0].replicas", "needs 4 hosts"]),
            ("{class: worker", "{class: gpu", "gpu", &["Use one of worker"]),
        ],
    );
}

#[test]
fn all_are_shown_at_once_as_plain_lines() {
    let mistakes = [
        ("baseDomain:", "baseDomian:"),
        ("replicas: 3", "replicas: 2"),
        ("172.30.0.0", "10.130.0.0"),
        ("00:00:02", "00:00:01"),
        ("\"}}}'", "'"),
    ];
    let text = mistakes.iter().fold(sample(), |text, (old, new)| edited(&text, old, new));
    let ran = run("check -f -", format!("{text}---\nkind: [\n"));
    let counts = [": error: ", ": note: ", "\n  fix: "].map(|part| ran.out.matches(part).count());
    assert_eq!((ran.code, counts), (1, [6, 1, 7]), "{}", ran.out);
    assert!(ran.out.starts_with("<stdin>:10: error: Cluster demo: spec.clusterNetwork.services"), "{}", ran.out);
}

#[test]
fn text_from_the_input_cannot_act_on_the_terminal() {
    let text = edited(&sample(), CONFIG, "  config:\n    \"\\e[2J\\x9b1m\": 1\n");
    for format in ["", "-o json", "-o yaml"] {
        let ran = run(&format!("check -f - {format}"), &text);
        assert!(ran.out.contains("[2J") && !ran.out.contains(['\x1b', '\u{9b}']), "{:?}", ran.out);
    }
}

#[test]
fn names_that_lead_to_one_secret_or_config_map() {
    let about_names = |text: String| {
        let findings = check(text).into_iter().filter(|it| it["field"] == "metadata.name" && it["severity"] == "error");
        Vec::from_iter(findings.map(|finding| finding["problem"].as_str().unwrap().to_owned()))
    };
    let cluster = read("config/samples/cluster.yaml");
    let beside = |other: &str| about_names(format!("{}---\n{other}", sample()));
    let object = |version: &str, kind: &str, name: &str| {
        format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: {name}}}\n")
    };
    let config = |name| object("bootstrap.cluster.x-k8s.io/v1alpha2", "OpenshiftAssistedConfig", name) + "spec: {}\n";
    let admin = cluster.replace("name: demo\n", "name: demo-admin\n").replace("name: demo}", "name: demo-admin}");

    assert_eq!(beside(&admin), ["needs a Secret named demo-admin-kubeconfig, and so does Cluster demo-admin"]);
    assert_eq!(beside(&admin.replace("\nmetadata:\n", "\nmetadata:\n  namespace: other\n")), [""; 0]);
    assert_eq!(beside(&config("demo-kubeconfig")), ["needs a Secret named demo-kubeconfig, and so does Cluster demo"]);
    assert_mentions(&beside(&config("demo")).concat(), &["demo-installer-pull-secret", "ControlPlane demo"]);
    assert_mentions(&beside(&object("v1", "ConfigMap", "demo-host-mirrors")).concat(), &["is written for"]);
    assert_eq!(beside(&object("v1", "Secret", "demo-kubeconfig")), [""; 0]);
}
