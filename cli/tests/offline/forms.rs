//! However a file was saved, it gives the same findings.

use crate::support::*;

fn faulty() -> String {
    edited(&edited(&sample(), "apiVIPs:", "apiVips:"), "172.30.0.0", "10.130.0.0")
}

fn without_lines(findings: Vec<Value>) -> Vec<String> {
    let mut texts: Vec<_> =
        findings.iter().map(|it| format!("{} {} {}", it["object"], it["field"], it["problem"])).collect();
    texts.sort();
    texts
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let (text, expected) = (faulty(), check(faulty()));
    assert_eq!(expected.len(), 2);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let powershell = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let padded = format!("{}\n---\n# nothing\n---\n", text.replace("---", "--- # next"));
    for bytes in [windows.into_bytes(), powershell, padded.into_bytes()] {
        assert_eq!(check(bytes), expected);
    }
}

#[test]
fn lists_json_and_anchors_change_nothing() {
    let objects: Vec<Value> = faulty().split("---\n").map(|it| serde_saphyr::from_str(it).unwrap()).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let anchored = edited(
        &faulty(),
        "    matchLabels:\n      example.com/group",
        "    matchLabels: &labels\n      example.com/group",
    );
    let anchored =
        edited(&anchored, "labels:\n        example.com/group: demo-workers", "labels:\n        <<: *labels");
    let with_tabs = format!("{list:#}").replace("  ", "\t");
    for text in [list.to_string(), with_tabs, serde_saphyr::to_string(&list).unwrap(), anchored] {
        assert_eq!(without_lines(check(text)), without_lines(check(faulty())));
    }
}

#[test]
fn the_older_api_versions_get_the_same_checks_and_lack_the_newer_fields() {
    let nested = "    spec:\n      infrastructureRef:\n        apiGroup: infrastructure.cluster.x-k8s.io\n";
    let older = edited(
        &faulty(),
        nested,
        "      infrastructureRef:\n        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\n",
    );
    let older =
        older.replace("/v1alpha2", "/v1alpha1").replace("/v1alpha3", "/v1alpha2").replace("/v1beta2", "/v1beta1");
    let older = older.replace("apiGroup:", "apiVersion:");
    let older = edited(&older, "  rollout:\n    strategy:\n      type:", "  strategy:\n    type:");
    assert_eq!(without_lines(check(&older)), without_lines(check(faulty())));
    assert_mentions(
        &json!(check(edited(&older, "  replicas: 3", "  replicas: 3\n  installRetries: 1"))).to_string(),
        &["installRetries"],
    );
}

#[test]
fn base64_may_be_wrapped() {
    let sample = sample();
    let start = sample.split("stringData:\n  # Yours").next().unwrap();
    let wrapped = "data:\n  .dockerconfigjson: |\n    eyJhdXRocyI6eyJxdWF5LmlvIjp7\n    ImF1dGgiOiJZVHBpIn19fQ==\n";
    assert_eq!(check(format!("{start}{wrapped}")), [] as [Value; 0]);
}

#[test]
fn a_directory_is_read_as_kubectl_reads_it() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("inner")).unwrap();
    for (name, text) in [("inner/site.YML", faulty()), ("notes.txt", "{".into()), ("inner/.sops.yaml", "a: b".into())] {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    let path = directory.path().display();
    assert_mentions(&run(&format!("check -f {path}"), "").err, &["holds no .yaml", "-R"]);
    assert_mentions(
        &run(&format!("check -R -f {path}"), "").out,
        &["inner/site.YML:1: error: kubectl skips", ".sops.yaml:1: note", "inner/site.YML:10: error", "3 errors"],
    );
}

#[test]
fn input_that_cannot_be_checked_is_refused_with_its_cause() {
    for (input, cause) in [
        (vec![b'#'; (32 << 20) + 1], "over the limit of 32 MiB"),
        (
            (0..6).map(|_| format!("[{}0]\n---\n", "0,".repeat(900_000))).collect::<String>().into(),
            "limit of 5000000 values",
        ),
        (format!("{{apiVersion: v1, kind: Secret, a: {}}}", "a".repeat(3 << 20)).into(), "limit of 3 MiB"),
        (b"# nothing\n".to_vec(), "holds no Kubernetes object"),
        (b"a: 1\n# caf\xe9\n".to_vec(), "<stdin>:2: error: this is not UTF-8"),
        (b"kind: Cluster\nmetadata: {}\n".to_vec(), "has no apiVersion"),
        (b"metadata:\n\tname: a\n".to_vec(), "<stdin>:2: error: this is not YAML"),
    ] {
        let ran = run("check -f -", input);
        assert_eq!(ran.code, 1);
        assert_mentions(&(ran.out + &ran.err), &[cause]);
    }
}
