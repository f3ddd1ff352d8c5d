//! What is asked of the cluster, and what is said, for each state of its ClusterVersion.

use std::sync::Arc;

use openshift_agent_api::control_plane::ControlPlaneStatus;
use openshift_agent_api::control_plane::condition::{AVAILABLE, WORKERS_UPDATED};
use openshift_agent_api::foreign::openshift::MachineConfigPool;
use openshift_agent_api::keys;
use openshift_agent_api::meta::annotate;
use serde_json::{Value, json};

use super::*;
use crate::observed::workload::NodeState;
use crate::plan::tests::{installed, plan, record, settle};

/// The image that a lookup gives, whatever the version.
const NEW: &str = "release@sha256:2";
/// After the image of an earlier request.
const FORCED: &str = ", by force";

struct Outcome {
    requests: Vec<Option<Update>>,
    status: ControlPlaneStatus,
}

impl Outcome {
    fn says(&self, type_: &str) -> String {
        let condition = conditions::find(&self.status.conditions, type_).unwrap();
        format!("{} {}: {}", condition.status, condition.reason, condition.message)
    }
}

fn outcome(spec: Value, version: ClusterVersion, pools: Vec<MachineConfigPool>, requested: Option<&str>) -> Outcome {
    let mut seen = installed(spec);
    let nodes = vec![NodeState { ready_since: Some(Default::default()), ..Default::default() }];
    let pools = pools.into_iter().map(Arc::new).collect();
    seen.workload = Some(Ok(Arc::new(WorkloadSnapshot { version, nodes, pools, ..Default::default() })));
    let mut stored = record(&seen).unwrap();
    stored.requested_upgrade = requested.map(|image| image.trim_end_matches(FORCED).to_owned());
    stored.requested_force = requested.is_some_and(|image| image.ends_with(FORCED));
    annotate(&mut Arc::make_mut(&mut seen.control_plane).metadata, keys::INSTALL_RECORD, Some(&stored.to_annotation()));
    let (seen, steps) = settle(seen);
    let request =
        |step| if let Step::Workload(WorkloadChange::RequestUpgrade(update)) = step { Some(update) } else { None };
    Outcome { requests: steps.into_iter().filter_map(request).collect(), status: plan(&seen).status }
}

/// `history` is newest first. An entry that starts with `~` is partial.
fn cluster(history: &[&str], desired: Value, conditions: Value) -> ClusterVersion {
    let entry = |text: &&str| {
        let (state, version) = text.strip_prefix('~').map_or(("Completed", *text), |version| ("Partial", version));
        json!({"state": state, "version": version, "image": format!("release@sha256:{version}")})
    };
    let status = json!({"history": Value::from_iter(history.iter().map(entry)), "conditions": conditions});
    serde_json::from_value(json!({"metadata": {}, "spec": {"desiredUpdate": desired}, "status": status})).unwrap()
}

fn idle(history: &[&str]) -> ClusterVersion {
    cluster(history, Value::Null, json!([]))
}

fn to(version: &str, force: &str) -> Value {
    json!({"distributionVersion": version, "upgrade": {"forceVersion": force}})
}

fn asks_for(version: &str, force: bool) -> [Option<Update>; 1] {
    [Some(Update { version: version.to_owned(), image: NEW.to_owned(), force })]
}

#[test]
fn force_holds_for_the_one_version_that_it_names() {
    for (version, named, force) in
        [("4.21.0", "", false), ("4.21.0", "4.20.1", false), ("4.21.0", "4.21.0", true), ("4.22.0", "4.22.0", true)]
    {
        assert_eq!(outcome(to(version, named), idle(&["4.20.0"]), vec![], None).requests, asks_for(version, force));
    }
}

#[test]
fn a_restart_between_noting_a_request_and_making_it_keeps_the_note() {
    let mut seen = installed(to("4.21.0", ""));
    let nodes = vec![NodeState { ready_since: Some(Default::default()), ..Default::default() }];
    seen.workload = Some(Ok(Arc::new(WorkloadSnapshot { version: idle(&["4.20.0"]), nodes, ..Default::default() })));
    let (mut seen, _) = settle(seen);
    seen.release = None;
    assert_eq!(record(&settle(seen).0).unwrap().requested_upgrade.as_deref(), Some(NEW));
}

#[test]
fn what_openshift_does_not_support_is_never_sent() {
    let custom =
        json!({"distributionVersion": "4.20.1", "config": {"baseDomain": "a.b", "featureSet": "TechPreviewNoUpgrade"}});
    let failing = json!([{"type": "Failing", "status": "True", "reason": "ClusterOperatorDegraded", "message": "dns"}]);
    for (spec, cluster, cause) in [
        (to("4.19.9", ""), idle(&["4.20.0"]), "LowDesiredVersion"),
        (to("4.22.0", ""), idle(&["4.20.0"]), "MultipleMinorVersionsUpdate"),
        (to("4.20.0", "4.20.0"), idle(&["4.20.1", "4.20.0"]), "is not taken back"),
        (to("4.20.1", ""), idle(&["4.20.0", "4.20.1", "4.20.0"]), "was taken back"),
        (custom, idle(&["4.20.0"]), "TechPreviewNoUpgrade"),
        (to("4.20.1", ""), cluster(&["4.20.0"], Value::Null, failing), "ClusterOperatorDegraded: dns"),
    ] {
        let outcome = outcome(spec, cluster, vec![], None);
        let said = outcome.says(UPGRADE_COMPLETED);
        assert!(
            outcome.requests.is_empty() && said.starts_with("False UpgradeFailed") && said.contains(cause),
            "{said}"
        );
        assert!(outcome.says(AVAILABLE).starts_with("True"));
    }
}

#[test]
fn someone_elses_request_is_left_alone_and_our_own_is_withdrawn_with_the_edit() {
    let asked = || cluster(&["4.20.0"], json!({"version": "4.20.7", "image": "release@sha256:7"}), json!([]));
    for version in ["4.20.0", "4.20.1"] {
        let theirs = outcome(to(version, ""), asked(), vec![], None);
        assert!(
            theirs.requests.is_empty() && theirs.says(UPGRADE_COMPLETED).contains("someone else's upgrade to 4.20.7")
        );
        assert_eq!(outcome(to(version, ""), asked(), vec![], Some("release@sha256:7")).requests, [None]);
    }
}

#[test]
fn only_a_stuck_upgrade_is_overtaken_and_only_by_a_later_patch() {
    let failing = || json!([{"type": "Failing", "status": "True"}]);
    let requests = |version, conditions| {
        let applying = cluster(&["~4.21.0", "4.20.0"], Value::Null, conditions);
        outcome(to(version, ""), applying, vec![], Some("release@sha256:4.21.0")).requests
    };
    assert_eq!(requests("4.21.1", failing()), asks_for("4.21.1", false));
    assert_eq!(
        [requests("4.21.1", json!([])), requests("4.22.0", failing()), requests("4.20.0", failing())],
        [[], [], []]
    );
}

/// The tests' clock is at the start of a day.
fn outside_its_window(version: &str) -> Value {
    json!({"distributionVersion": version, "maintenanceWindows": [{"start": "12:00", "durationMinutes": 60}]})
}

#[test]
fn a_stuck_upgrade_is_overtaken_only_in_a_window() {
    let stuck = cluster(&["~4.21.0", "4.20.0"], Value::Null, json!([{"type": "Failing", "status": "True"}]));
    let outcome = outcome(outside_its_window("4.21.1"), stuck, vec![], Some("release@sha256:4.21.0"));
    assert_eq!(outcome.requests, []);
    assert!(outcome.says(UPGRADE_COMPLETED).contains("OutsideMaintenanceWindow"));
}

#[test]
fn a_refused_request_is_withdrawn_when_its_window_closes_or_it_is_no_longer_recommended() {
    let refused = |risks: Value| {
        let refusal =
            json!([{"type": "ReleaseAccepted", "status": "False", "reason": "PreconditionChecks", "message": NEW}]);
        let mut cluster = json!(cluster(&["4.20.0"], json!({"version": "4.20.1", "image": NEW}), refusal));
        cluster["status"]["conditionalUpdates"] = risks;
        serde_json::from_value(cluster).unwrap()
    };
    let requests = |spec, risks| outcome(spec, refused(risks), vec![], Some(NEW)).requests;
    assert_eq!(requests(to("4.20.1", ""), json!([])), []);
    assert_eq!(requests(outside_its_window("4.20.1"), json!([])), [None]);
    let risky = json!([{
        "release": {"version": "4.20.1", "image": NEW},
        "risks": [{"name": "Leak", "message": "It leaks.", "url": "https://example.com"}],
        "conditions": [{"type": "Recommended", "status": "False"}],
    }]);
    assert_eq!(requests(to("4.20.1", ""), risky), [None]);
}

#[test]
fn what_an_administrator_did_on_the_cluster_is_not_undone() {
    let stuck = cluster(&["~4.21.0", "4.20.0"], Value::Null, json!([{"type": "Failing", "status": "True"}]));
    assert_eq!(outcome(to("4.21.1", ""), stuck, vec![], None).requests, []);
    let requests = |earlier: &str| {
        let forced = cluster(&["4.20.0"], json!({"version": "4.20.1", "image": NEW, "force": true}), json!([]));
        outcome(to("4.20.1", ""), forced, vec![], Some(earlier)).requests
    };
    assert_eq!(requests(NEW), []);
    assert_eq!(requests(&format!("{NEW}{FORCED}")), asks_for("4.20.1", false));
}

#[test]
fn another_image_of_the_same_version_is_an_upgrade() {
    let spec = json!({"distributionVersion": "4.20.0", "releaseImage": "r.example/custom:1"});
    assert_eq!(outcome(spec, idle(&["4.20.0"]), vec![], None).requests, asks_for("4.20.0", false));
}

/// `OPENSHIFT_SAMPLES` names a directory with the fixtures of `oc adm upgrade`, which were taken from real clusters.
#[test]
#[ignore = "needs OPENSHIFT_SAMPLES"]
fn the_samples_of_real_clusters_are_judged_correctly() {
    let directory = std::env::var_os("OPENSHIFT_SAMPLES").unwrap();
    let read = |name: &str| -> Value {
        serde_saphyr::from_str(&std::fs::read_to_string(std::path::Path::new(&directory).join(name)).unwrap()).unwrap()
    };
    let samples = [
        ("not-upgrading", "4.14.1", None),
        ("4.19.0-okd-scos.16", "4.19.0-okd-scos.16", None),
        ("4.16.27-degraded-monitoring", "4.16.27", None),
        (
            "4.16.0-compact",
            "4.16.0-0.nightly-2024-08-01-082745",
            Some(("4.17.0-ec.0", Some(79), "openshift-apiserver")),
        ),
        ("4.15.0-ec2-unavailable-mco-20m", "4.14.0-rc.3", Some(("4.15.0-ec.2", Some(12), "etcd"))),
        ("4.14.1-degraded", "4.14.0-rc.3", Some(("4.14.1", None, "etcd kube-apiserver"))),
        ("4.14.1-paused-worker-pool", "4.14.0", Some(("4.14.1", Some(16), "kube-scheduler"))),
        ("to-multi-arch", "4.18.0-ec.3", Some(("4.18.0-ec.3", Some(85), "machine-config"))),
    ];
    let files = std::fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(files.filter(|name| name.to_string_lossy().ends_with("-cv.yaml")).count(), samples.len());
    let pools: Vec<MachineConfigPool> =
        serde_json::from_value(read("4.14.1-paused-worker-pool-mcp.yaml")["items"].take()).unwrap();
    for (name, running, applying) in samples {
        let sample = read(&format!("{name}-cv.yaml"));
        let version = serde_json::from_value(sample.pointer("/items/0").unwrap_or(&sample).clone()).unwrap();
        let outcome = outcome(to(applying.map_or(running, |it| it.0), ""), version, pools.clone(), None);
        assert_eq!(
            (outcome.status.distribution_version.as_deref(), outcome.requests.len()),
            (Some(running), 0),
            "{name}"
        );
        assert!(outcome.says(AVAILABLE).starts_with("True"), "{name}");
        let (said, workers) = (outcome.says(UPGRADE_COMPLETED), outcome.says(WORKERS_UPDATED));
        let Some((version, percent, operators)) = applying else {
            assert!(
                said.starts_with("True") && workers.starts_with("True") && outcome.status.upgrade.is_none(),
                "{name}"
            );
            continue;
        };
        assert!(said.starts_with("False UpgradeInProgress") && workers.starts_with("False"), "{name}: {said}");
        assert_eq!(said.contains("ClusterOperatorsDegraded"), name == "4.14.1-degraded", "{said}");
        let status = outcome.status.upgrade.unwrap();
        assert_eq!(
            (status.version.as_deref(), status.percent, status.waiting_for.join(" ").as_str()),
            (Some(version), percent, operators)
        );
        let pools: Vec<_> =
            status.worker_pools.iter().map(|it| (it.name.as_str(), it.state.as_str(), it.machines)).collect();
        assert_eq!(pools, [("worker", "Paused", 3)]);
    }
}

#[test]
fn the_workers_pause_is_a_step_of_the_upgrade_and_comes_before_its_request() {
    let mut seen = installed(json!({"distributionVersion": "4.21.0", "upgrade": {"pauseWorkerPools": true}}));
    let nodes = vec![NodeState { ready_since: Some(Default::default()), ..Default::default() }];
    let pools = vec![Arc::new(serde_json::from_value(json!({"metadata": {"name": "worker"}, "spec": {}})).unwrap())];
    let snapshot = WorkloadSnapshot { version: idle(&["4.20.0"]), nodes, pools, ..Default::default() };
    seen.workload = Some(Ok(Arc::new(snapshot)));
    let features = crate::plan::plan(&crate::context::PlanInput::resolve(settle(seen).0)).features;
    match features.iter().find(|feature| feature.name == "upgrade").unwrap().steps.as_slice() {
        [Step::Workload(WorkloadChange::Pool(pool)), Step::Workload(WorkloadChange::RequestUpgrade(Some(_)))] => {
            assert!(pool.object().spec.paused);
        }
        steps => panic!("{steps:?}"),
    }
}
