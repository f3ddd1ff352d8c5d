//! What `check` says about consent and disks.

use crate::support::*;

const PREFIX: &str = "openshift-agent.cluster.x-k8s.io";

fn annotated(kind: &str, key: &str, value: &str) -> String {
    let start = format!("\nkind: {kind}\nmetadata:\n");
    edited(&sample(), &start, &format!("{start}  annotations:\n    {PREFIX}/{key}: {value}\n"))
}

fn in_hours(hours: i64) -> String {
    (k8s_openapi::jiff::Timestamp::now() + k8s_openapi::jiff::SignedDuration::from_hours(hours)).to_string()
}

#[test]
fn a_site_that_will_wait_is_named_and_is_no_mistake() {
    let with_deadline = |hours| annotated("Cluster", "erase-until", &in_hours(hours));
    for (input, note) in
        [(sample(), Some("is not set")), (with_deadline(-1), Some("expired at")), (with_deadline(1), None)]
    {
        let ran = run("check -f - -n edge", input);
        assert_mentions(&ran.out, &["0 errors, 0 warnings"]);
        match note {
            Some(note) => assert_mentions(&ran.out, &["note: Cluster", note, "will wait", "allow-erase demo -n edge"]),
            None => assert!(!ran.out.contains("note"), "{}", ran.out),
        }
    }
}

#[test]
fn a_time_or_a_value_that_cannot_be_read_is_an_error_and_so_is_the_wrong_kind() {
    for (kind, key, value, cause) in [
        ("Cluster", "erase-until", "tomorrow", "is no time"),
        ("Cluster", "erase-until", "2030-01-31T18:00:00", "is no time"),
        ("Cluster", "erase-until", &in_hours(31 * 24), "30 days"),
        ("Cluster", "other-disks", "wipe", "neither erase nor keep"),
        ("OpenshiftAssistedControlPlane", "erase-until", &in_hours(1), "Move it to the Cluster"),
    ] {
        let findings = check(annotated(kind, key, value));
        let [finding] = findings.as_slice() else { panic!("{value} gives {findings:#?}") };
        assert_mentions(&finding.to_string(), &["error", key, cause]);
    }
}

#[test]
fn a_misspelt_annotation_is_an_error_but_another_projects_is_not() {
    let with_key = |key: &str| {
        let text = annotated("Cluster", "other-disks", "keep");
        json!(check(edited(&text, &format!("{PREFIX}/other-disks"), key))).to_string()
    };
    for key in [&format!("{PREFIX}/other-disk"), "other-disks", "openshift-agent.cluster.k8s.io/other-disks"] {
        assert_mentions(&with_key(key), &["error", &format!("Did you mean {PREFIX}/other-disks?")]);
    }
    assert_eq!(with_key("example.com/other-disks"), "[]");
}

#[test]
fn cleaning_and_a_disk_image_without_hints_are_warned_of() {
    let cleaned =
        edited(&sample(), "      hostSelector:", "      automatedCleaningMode: metadata\n      hostSelector:");
    assert_mentions(&json!(check(cleaned)).to_string(), &["warning", "erase every disk", "Cluster is deleted"]);
    let findings = check(edited(&sample(), "format: live-iso", "format: qcow2"));
    assert_eq!(Vec::from_iter(findings.iter().map(|it| &it["field"])), ["spec.rootDeviceHints"; 3]);
}
