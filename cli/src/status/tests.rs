use std::sync::Arc;

use serde_json::{Value, json};

use super::view::{self, Room};
use super::{Report, Snapshot};
use crate::output::text::Line;

const THEN: &str = "2026-01-01T00:00:00Z";

fn object<T: serde::de::DeserializeOwned>(name: &str, spec: Value, status: Value) -> Arc<T> {
    let metadata = json!({"name": name, "namespace": "ns", "creationTimestamp": THEN});
    Arc::new(serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status})).unwrap())
}

/// Each is `Type Status Reason message`.
fn conditions(all: &[&str]) -> Value {
    let condition = |text: &&str| {
        let words: Vec<_> = text.splitn(4, ' ').chain([""]).collect();
        json!({"type": words[0], "status": words[1], "reason": words[2], "message": words[3], "lastTransitionTime": THEN})
    };
    all.iter().chain(&["Ready True Available"]).map(condition).collect()
}

fn cluster(stage: &str, told: &[&str]) -> Snapshot {
    let spec = json!({"distributionVersion": "4.20.0", "replicas": 3, "machineTemplate": {}});
    let status = json!({"install": {"stage": stage, "percent": 40, "attempt": 1}, "conditions": conditions(told)});
    Snapshot { control_plane: Some(object("c", spec, status)), ..Snapshot::of(object("c", json!({}), json!({}))) }
}

fn with_host(mut seen: Snapshot, name: &str, told: &str, stage: Option<&str>) -> Snapshot {
    let all = conditions(&[told, "DataSecretAvailable True Any", "HostApproved True Any"]);
    seen.configs.push(object(
        name,
        json!({}),
        json!({"conditions": all, "host": {"id": "1", "name": "host", "stage": stage}}),
    ));
    let reference = json!({"apiGroup": "b", "kind": "OpenshiftAssistedConfig", "name": name});
    seen.machines.push(object(name, json!({"bootstrap": {"configRef": reference}}), json!({})));
    seen
}

fn after(minutes: i64, seen: &Snapshot) -> Report {
    let then: k8s_openapi::jiff::Timestamp = THEN.parse().unwrap();
    Report::new(seen, then + k8s_openapi::jiff::SignedDuration::from_mins(minutes))
}

fn summary(minutes: i64, seen: &Snapshot) -> String {
    let report = after(minutes, seen);
    let wait = report
        .waiting_for
        .iter()
        .map(|it| format!(", {}: {}", if it.is_problem { "problem" } else { "waiting" }, it.message));
    report.state.clone() + &wait.collect::<String>()
}

#[test]
fn the_cause_is_told_and_not_what_follows_from_it() {
    let installed = |told: &[&str]| cluster("Installed", told);
    let discovering = || cluster("Discovering", &["Installed False WaitingForHosts all of them"]);
    let ready_host = || with_host(discovering(), "a", "HostInstalled False WaitingForInstall is ready", None);
    let running = |said: &str| {
        let seen = cluster("Installing", &[&format!("Installed False Installing 40%: in progress; host: {said}")]);
        with_host(seen, "a", &format!("HostInstalled False Installing {said}"), Some("Rebooting"))
    };
    let etcd = "EtcdClusterHealthy False NotHealthy a member is down";
    for (seen, expected) in [
        (installed(&[]), "Ready"),
        (ready_host(), "Discovering, waiting: all of them"),
        (
            with_host(ready_host(), "b", "HostInstalled False HostNotReady fails ntp", None),
            "Discovering, problem: Machine b: fails ntp",
        ),
        (
            with_host(
                cluster("Failed", &["Installed False InstallFailed why"]),
                "a",
                "HostInstalled False HostFailed x",
                None,
            ),
            "Failed, problem: why",
        ),
        (running("Rebooting"), "Installing, waiting: in progress"),
        (
            with_host(
                running("Rebooting"),
                "b",
                "HostInstalled False WaitingForUserAction it booted the ISO",
                Some("Rebooting"),
            ),
            "Installing, problem: Machine b: it booted the ISO",
        ),
        (installed(&[etcd]), "Degraded, problem: a member is down"),
        (installed(&[etcd, "RollingOut True RollingOut for etcd"]), "RollingOut, waiting: for etcd"),
        (
            installed(&["Remediating True Remediating of a", "ScalingUp True ScalingUp 2 of 3"]),
            "Repairing, waiting: of a",
        ),
        (installed(&["Remediating False Deferred no quorum"]), "Degraded, problem: no quorum"),
        (
            with_host(
                installed(&["ScalingUp True ScalingUp 3 of 4"]),
                "d",
                "HostInstalled False HostFailed disk",
                None,
            ),
            "Scaling, problem: Machine d: disk",
        ),
        (installed(&["UpgradeCompleted False UpgradeInProgress 11%"]), "Upgrading, waiting: 11%"),
        (
            installed(&["UpgradeCompleted False UpgradeInProgress 11%", "Available Unknown ConnectionDown silent"]),
            "Upgrading, problem: silent",
        ),
        (installed(&["WorkerPoolsUpdated False PoolDegraded gpu"]), "Upgrading, problem: gpu"),
        (installed(&["WorkerPoolsUpdated False PoolPaused gpu", "SpecApplied False EditedTooLate x"]), "Ready"),
        (installed(&["SpecApplied False MirrorsPending not sent"]), "Installed, waiting: not sent"),
        (installed(&["Reconciled False StepFailed forbidden", etcd]), "Installed, problem: forbidden"),
    ] {
        assert_eq!(summary(0, &seen), expected);
    }
}

#[test]
fn a_short_wait_that_lasts_becomes_a_problem_and_a_long_one_does_not() {
    let silent = cluster("Pending", &["Installed False WaitingForAssistedInstaller no answer"]);
    assert_eq!([14, 15].map(|minutes| after(minutes, &silent).has_problem()), [false, true]);
    assert!(!after(300, &cluster("Installing", &["Installed False Installing on"])).has_problem());
}

#[test]
fn a_live_display_fits_its_window_and_keeps_the_problem_in_view() {
    let mut seen = cluster("Installing", &["Installed False Installing on"]);
    for index in 0..40 {
        let told = if index == 39 {
            format!("HostInstalled False HostFailed {}", "long ".repeat(400))
        } else {
            "HostInstalled False Installing on".into()
        };
        seen = with_host(
            seen,
            &format!("a-cluster-with-a-long-name-workers-7d9f8-{index:05}"),
            &told,
            Some("Waiting for control plane"),
        );
    }
    for width in [40, 80, 160] {
        let lines = view::cluster(&after(0, &seen), Room { width: Some(width), height: Some(23) });
        let text = lines.iter().map(Line::text).collect::<Vec<_>>().join("\n");
        assert!(lines.len() <= 23 && lines.iter().all(|line| line.width() <= width), "{text}");
        assert!(width < 80 || text.contains("Waiting for control plane"), "{text}");
        assert!(text.contains("Failed") && text.contains("To do:") && text.contains(" more\n"), "{text}");
    }
}

#[test]
fn nobody_is_told_to_delete_a_single_nodes_machine() {
    let advice = |replicas, mut seen: Snapshot| {
        seen.control_plane.iter_mut().for_each(|it| Arc::make_mut(it).spec.replicas = Some(replicas));
        let label = (openshift_agent_api::keys::CONTROL_PLANE.to_owned(), String::new());
        seen.configs.iter_mut().for_each(|it| Arc::make_mut(it).metadata.labels = Some([label.clone()].into()));
        after(60, &seen).waiting_for.unwrap().advice
    };
    let host = |told| with_host(cluster("Discovering", &["Installed False WaitingForHosts all"]), "a", told, None);
    let cases: [&dyn Fn() -> Snapshot; 3] = [
        &|| cluster("Installed", &["ControlPlaneComponentsHealthy False NotHealthy a pod is down"]),
        &|| host("HostInstalled False HostFailed disk"),
        &|| host("HostInstalled False BootDataOutdated proxy"),
    ];
    for seen in cases {
        assert_eq!([3, 1].map(|replicas| advice(replicas, seen()).contains("delete")), [true, false]);
    }
}

#[test]
fn what_keeps_the_providers_from_a_cluster_is_a_problem() {
    for (stage, told) in [
        ("Installed", "KubeconfigAvailable False WrongCluster why"),
        ("Installed", "Reconciled False WaitingForGoProvider why"),
        ("Installed", "Deleting True WaitingForClusterDeletion why"),
        ("Pending", "Installed False ClusterAlreadyRunning why"),
        ("Pending", "Installed False RecordCopied why"),
        ("Pending", "Installed False DuplicateCluster why"),
    ] {
        assert!(summary(0, &cluster(stage, &[told])).ends_with("problem: why"), "{told}");
    }
}

fn with_short_group(mut seen: Snapshot) -> Snapshot {
    seen.groups.push(object("c-gpu", json!({"clusterName": "c", "replicas": 2}), json!({})));
    seen
}

#[test]
fn a_cluster_whose_control_plane_is_not_ready_is_never_ready() {
    for reason in openshift_agent_api::reason::Reason::ALL.iter().map(|reason| reason.as_str()).chain(["Newer"]) {
        let said = summary(0, &cluster("Installed", &[&format!("Ready False {reason} why")]));
        assert!(!said.starts_with("Ready") && said.ends_with(": why"), "{reason}: {said}");
    }
}

#[test]
fn what_only_the_user_can_end_is_a_problem_and_a_new_group_is_no_upgrade() {
    let installed = |told: &[&str]| cluster("Installed", told);
    let (template, pool) = ("SpecApplied False ConfigTemplateMissing t", "WorkerPoolsUpdated False PoolUpdating gpu");
    let (done, refused) = ("Installed True Available", "Reconciled False StepFailed a label");
    // The spec asks for the version that the cluster is leaving.
    let upgrading = |told: &[&str]| {
        let mut seen = installed(told);
        let status = Arc::make_mut(seen.control_plane.as_mut().unwrap()).status.as_mut().unwrap();
        status.distribution_version = Some("4.20.0".to_owned());
        status.upgrade = serde_json::from_value(json!({"version": "4.20.1"})).unwrap();
        seen
    };
    let stale = "UpgradeCompleted False UpgradeInProgress 11%";
    for (seen, expected) in [
        (upgrading(&["Ready False RecordUnreadable cut", stale]), "Degraded, problem: cut"),
        (upgrading(&["Ready False UpgradeInProgress 11%", stale]), "Upgrading, problem: 11%"),
        (upgrading(&[stale]), "Upgrading, waiting: 11%"),
        (installed(&["ScalingUp True ScalingRefused set it to 1"]), "Scaling, problem: set it to 1"),
        (cluster("Discovering", &["Installed False WaitingForHosts 0 of 2", template]), "Discovering, problem: t"),
        (with_short_group(installed(&[template])), "Degraded, problem: t"),
        (with_short_group(installed(&[pool])), "Scaling, waiting: node group gpu has 0 of 2 workers ready"),
        (installed(&[done, refused]), "Installed, problem: a label"),
        (installed(&[done, refused, "EtcdClusterHealthy False NotHealthy down"]), "Degraded, problem: down"),
        (installed(&[pool]), "Upgrading, waiting: gpu"),
        (
            installed(&["ScalingUp True ScalingUp no vote yet", "EtcdClusterHealthy False NotHealthy a learner"]),
            "Scaling, waiting: no vote yet",
        ),
    ] {
        assert_eq!(summary(0, &seen), expected);
    }
}
