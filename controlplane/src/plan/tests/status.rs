//! What an installed control plane reports, where a wrong word would mislead its operator.

use super::*;
use crate::observed::machines::Group;
use crate::observed::workload::NodeState;
use crate::{events, plan::step::WorkloadChange};

fn with_record(mut seen: Observed, edit: impl FnOnce(&mut InstallRecord)) -> Observed {
    let mut stored = record(&settle(seen.clone()).0).unwrap();
    edit(&mut stored);
    store(&mut seen, &stored);
    seen
}

/// Three healthy nodes, whose Machines are ready.
fn healthy(spec: Value) -> Observed {
    let mut seen = installed(spec);
    if let Presence::Present(view) = &mut seen.installer {
        view.stored.settings.name = "edge".to_owned();
        view.stored.settings.base_domain = "example.com".to_owned();
    }
    let version = seen.snapshot().unwrap().version.clone();
    let node =
        |name: &str| NodeState { name: name.to_owned(), ready_since: Some(Default::default()), ..Default::default() };
    seen.workload =
        Some(Ok(Arc::new(WorkloadSnapshot { version, nodes: ["a", "b", "c"].map(node).into(), ..Default::default() })));
    with_record(seen, |record| record.start.iter_mut().for_each(|start| start.unknown.clear()))
}

fn says(seen: &Observed, type_: &str) -> String {
    let mut seen = settle(seen.clone()).0;
    for objects in &mut seen.machines {
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        Arc::make_mut(&mut objects.machine).status = serde_json::from_value(status).unwrap();
    }
    let status = plan(&seen).status;
    let condition = conditions::find(&status.conditions, type_).unwrap();
    format!("{} {}: {}", condition.status, condition.reason, condition.message)
}

#[track_caller]
fn assert_says(seen: &Observed, type_: &str, start: &str, part: &str) {
    let said = says(seen, type_);
    assert!(said.starts_with(start) && said.contains(part), "{said}");
}

#[test]
fn a_version_that_is_reverted_during_its_upgrade_is_not_ready() {
    let mut seen = with_record(healthy(json!({})), |record| record.requested_upgrade = Some("new".to_owned()));
    let history = json!([
        {"state": "Partial", "version": "4.20.1", "image": "new"},
        {"state": "Completed", "version": "4.20.0", "image": "release@sha256:1"},
    ]);
    let version = json!({"metadata": {}, "spec": {"clusterID": "c"}, "status": {"history": history}});
    let nodes = seen.snapshot().unwrap().nodes.clone();
    let version = serde_json::from_value(version).unwrap();
    seen.workload = Some(Ok(Arc::new(WorkloadSnapshot { version, nodes, ..Default::default() })));
    assert_says(&seen, "Ready", "False UpgradeInProgress", "cannot be taken back. Set it to 4.20.1");
}

#[test]
fn only_an_upgrade_that_is_sent_is_announced() {
    for (version, expected) in [("4.21.0", vec!["UpgradeStarted"]), ("4.22.0", vec![]), ("4.19.0", vec![])] {
        let asked = installed(json!({"distributionVersion": version}));
        let (seen, steps) = settle(Observed { workload: healthy(json!({})).workload, ..asked });
        let announced = steps.iter().filter_map(|step| events::of_step(&seen, step)).map(|event| event.reason);
        assert_eq!(Vec::from_iter(announced), expected, "{version}");
    }
}

#[test]
fn a_new_machine_keeps_the_control_plane_unready_until_it_votes() {
    assert_says(&healthy(json!({})), "Ready", "True", "");
    let seen = with_record(healthy(json!({})), |record| record.membership.joining_machines = vec!["c".to_owned()]);
    assert_says(&seen, "Ready", "False ScalingUp", "Machine c does not vote in etcd yet");

    // It votes now, and the cluster is being read again.
    let mut next = Observed { workload: None, ..settle(healthy(json!({}))).0 };
    Arc::make_mut(&mut next.control_plane).status = Some(plan(&settle(seen).0).status);
    let input = PlanInput::resolve(next.clone());
    let (key, _) = crate::observe::next::snapshot(input.context().ok().unwrap(), &Default::default()).unwrap();
    assert_says(&next, "ScalingUp", "False", "");
    assert_says(&Observed { snapshot_key: Some(key), ..next }, "ScalingUp", "True", "does not vote");
}

#[test]
fn a_remediation_that_had_ended_before_a_backup_does_not_run_after_the_restore() {
    let ended = json!({"machine": "gone", "time": "1970-01-01T00:00:00Z", "retryCount": 0, "isOpen": false, "replacement": "c"});
    let remediation = serde_json::from_value(ended).unwrap();
    let mut seen = with_record(healthy(json!({})), |record| record.membership.remediations = vec![remediation]);
    seen.workload = Some(Err(Error::new("down")));
    // Other infrastructure than Metal3 gives a provider ID at boot.
    seen.machines.iter_mut().for_each(|it| Arc::make_mut(&mut it.machine).spec.infrastructure_ref = None);
    assert_says(&seen, "Remediating", "False", "");
    assert_says(&seen, "Ready", "Unknown ConnectionDown", "down");
}

#[test]
fn a_size_that_the_topology_cannot_have_is_refused_with_the_size_to_set() {
    let mut seen = with_record(healthy(json!({"replicas": 3})), |record| {
        record.start.iter_mut().for_each(|start| start.single_node = true)
    });
    seen.machines.truncate(1);
    assert_says(&seen, "ScalingUp", "True ScalingRefused", "Set spec.replicas to 1 again");

    // One of five Machines is gone, and the size to keep is still five.
    let seen = with_record(healthy(json!({"replicas": 1})), |record| record.membership.replicas = Some(5));
    assert_says(&seen, "ScalingDown", "True ScalingRefused", "Set spec.replicas to 5 again");
    assert_says(&seen, "Ready", "False ScalingRefused", "Set spec.replicas to 5 again");
}

#[test]
fn a_missing_config_template_is_named() {
    let mut seen = healthy(json!({}));
    let reference =
        json!({"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": "OpenshiftAssistedConfigTemplate", "name": "t"});
    let spec = json!({"template": {"spec": {"bootstrap": {"configRef": reference}}}});
    seen.groups.push(Group { deployment: object(json!({"metadata": {"name": "w"}, "spec": spec})), template: None });
    assert_says(
        &seen,
        "SpecApplied",
        "False ConfigTemplateMissing",
        "OpenshiftAssistedConfigTemplate t does not exist",
    );
}

#[test]
fn edited_mirrors_wait_while_a_control_plane_node_is_down_and_an_upgrade_waits_for_them() {
    let edited = |is_down: bool| {
        let mut seen = healthy(json!({"distributionVersion": "4.21.0"}));
        let version = seen.snapshot().unwrap().version.clone();
        let mut nodes = seen.snapshot().unwrap().nodes.clone();
        nodes[1].ready_since.take_if(|_| is_down);
        let mirror_objects = crate::observed::mirror_objects::SETS
            .map(|set| (set, Some(object(json!({"metadata": {"name": set.name}})))))
            .into();
        seen.workload = Some(Ok(Arc::new(WorkloadSnapshot { version, nodes, mirror_objects, ..Default::default() })));
        let earlier = MirrorRecord { any: true, applied: "earlier".to_owned(), ..Default::default() };
        with_record(seen, |record| record.mirrors = Some(earlier))
    };
    let is_sent = |seen| settle(seen).1.iter().any(|step| matches!(step, Step::Workload(WorkloadChange::Object(..))));
    assert_eq!([false, true].map(|is_down| is_sent(edited(is_down))), [true, false]);
    assert_says(&edited(true), "SpecApplied", "False MirrorsPending", "Node b is ready");
    assert_says(&edited(false), "UpgradeCompleted", "False UpgradeInProgress", "has the edited mirrors");
}

#[test]
fn no_host_is_accepted_while_the_installers_pull_secret_is_missing() {
    assert_says(&healthy(json!({})), "AcceptingHosts", "False", "Secret edge-installer-pull-secret is not written yet");
}

#[test]
fn a_moved_cluster_is_imported_only_once_its_password_is_restored() {
    let mut seen =
        Observed { installer: Presence::Absent, admin_password_name: "password".to_owned(), ..healthy(json!({})) };
    let ours: Arc<k8s_openapi::api::core::v1::Secret> = object(json!({"metadata": {"labels": {keys::MANAGED: ""}}}));
    let imports = |seen: &Observed| {
        settle(seen.clone()).1.iter().any(|it| matches!(it, Step::Installer(ClusterChange::Import(..))))
    };
    seen.secrets.insert("edge-admin-password-copy".to_owned(), ours.clone());
    assert!(!imports(&seen));
    seen.secrets.insert("password".to_owned(), ours);
    assert!(imports(&seen));
}

/// The API server refuses the whole status otherwise.
#[test]
fn there_is_room_in_the_schema_for_every_condition() {
    let definition =
        json!(<openshift_agent_api::control_plane::OpenshiftAssistedControlPlane as kube::CustomResourceExt>::crd());
    let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    let limit = schema["properties"]["status"]["properties"]["conditions"]["maxItems"].as_u64().unwrap();
    let source = include_str!("../../../../api/src/control_plane.rs");
    let own = source.split_once("pub mod condition {").unwrap().1.lines().take_while(|line| *line != "}");
    // The runtime adds Paused and Reconciled.
    let types = own.filter(|line| line.contains("pub const")).count() as u64 + 2;
    assert!(types > 20 && types <= limit, "{types} types, and room for {limit}");
}
