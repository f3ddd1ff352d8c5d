//! The safety rules, checked over every combination of the facts that they depend on.

mod identity;
mod reinstall;
mod status;

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::ApiResource;
use openshift_agent_api::control_plane::Reinstall;
use openshift_agent_api::control_plane::{ControlPlaneStatus, condition};
use openshift_agent_api::foreign::capi::Machine;
use openshift_agent_api::keys;
use openshift_agent_api::meta::{Meta, annotate};
use openshift_agent_api::names::kubeconfig_secret_name;
use openshift_agent_api::stored::record::{
    Failure, FoundBy, Identity, MirrorRecord, Owner, RecordedRelease, RunningCluster,
};
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::cluster::{ClusterChange, Stage};
use openshift_agent_installer::cluster::{ClusterView, Presence};
use openshift_agent_release::Release;
use openshift_agent_runtime::Error;
use openshift_agent_runtime::conditions;
use openshift_agent_runtime::workload::identity::ClusterIdentity;
use openshift_agent_runtime::write::Write;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::step::Step;
use crate::context::{PlanInput, ownership};
use crate::observed::Observed;
use crate::observed::machines::{InfrastructureTemplate, MachineObjects};
use crate::observed::workload::WorkloadSnapshot;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Api {
    Unasked,
    Down,
    Installing,
    Completed,
}

#[derive(Clone, Copy, Debug)]
struct World {
    phase: Option<Phase>,
    installer: Option<Stage>,
    api: Api,
    joined: bool,
    retries: i32,
    replicas: i32,
    version: &'static str,
}

fn object<K: DeserializeOwned>(json: Value) -> Arc<K> {
    Arc::new(serde_json::from_value(json).unwrap())
}

pub struct Planned {
    pub steps: Vec<Step>,
    pub status: ControlPlaneStatus,
}

pub fn plan(seen: &Observed) -> Planned {
    let plan = super::plan(&PlanInput::resolve(seen.clone()));
    Planned { status: plan.status.clone(), steps: plan.into_steps() }
}

/// The record that the planner would start from.
pub fn record(seen: &Observed) -> Option<InstallRecord> {
    PlanInput::resolve(seen.clone()).context().ok().map(|cx| cx.record.clone())
}

fn worlds() -> Vec<World> {
    let phases = [Phase::Discovering, Phase::Installing, Phase::Installed, Phase::Failed, Phase::Restarting].map(Some);
    let stages =
        [Stage::Unknown, Stage::Discovering, Stage::Preparing, Stage::Finalizing, Stage::Installed, Stage::Failed]
            .map(Some);
    let mut all = Vec::new();
    for phase in phases.into_iter().chain([None]) {
        for installer in stages.into_iter().chain([None]) {
            for api in [Api::Unasked, Api::Down, Api::Installing, Api::Completed] {
                for (joined, retries) in [(false, 0), (false, 2), (true, 0), (true, 2)] {
                    let edits = [(3, "4.20.0"), (1, "4.20.0"), (5, "4.21.0")];
                    all.extend(edits.map(|(replicas, version)| World {
                        phase,
                        installer,
                        api,
                        joined,
                        retries,
                        replicas,
                        version,
                    }));
                }
            }
        }
    }
    all
}

impl World {
    fn record(self, phase: Phase) -> InstallRecord {
        let mut record = InstallRecord::new(phase);
        record.release = Some(RecordedRelease {
            reference: "quay.io/openshift-release-dev/ocp-release:4.20.0-x86_64".to_owned(),
            image: "release@sha256:1".to_owned(),
            version: "4.20.0".to_owned(),
            kubernetes_version: "v1.33.5".to_owned(),
            architecture: Default::default(),
        });
        record.identity = Some(Identity { cluster_id: "c".to_owned(), installer_id: Some("i".to_owned()) });
        let in_doubt_up_to = (self.joined || self.installer != Some(Stage::Failed)).then_some(self.retries);
        record.failure = (phase == Phase::Failed).then(|| Failure { cause: "disk".to_owned(), in_doubt_up_to });
        record
    }

    /// Three booted Machines of a cluster whose install has at least been set up.
    fn observed(self) -> Observed {
        let template =
            json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "Metal3MachineTemplate", "name": "t"});
        let annotations =
            Value::from_iter(self.phase.map(|phase| (keys::INSTALL_RECORD, self.record(phase).to_annotation())));
        let member = |name: &str| MachineObjects {
            role: openshift_agent_api::role::NodeRole::Master,
            machine: object(json!({
                "metadata": {"name": name, "uid": name},
                "spec": {
                    "bootstrap": {"dataSecretName": name}, "providerID": self.joined.then_some(name),
                    "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "Metal3Machine", "name": name},
                },
            })),
            ..Default::default()
        };
        let state = if self.api == Api::Completed { "Completed" } else { "Partial" };
        let version = json!({"metadata": {}, "spec": {"clusterID": "c"}, "status": {"history": [{"state": state, "version": "4.20.0"}]}});
        let snapshot = WorkloadSnapshot { version: serde_json::from_value(version).unwrap(), ..Default::default() };
        let has_kubeconfig = self.joined || self.api != Api::Unasked;
        let view = |stage| ClusterView { stage, held: true, accepts_hosts: true, ..Default::default() };
        let mut view = self.installer.map(view);
        view.iter_mut().for_each(|view| view.stored.release_image = "release@sha256:1".to_owned());
        Observed {
            control_plane: object(json!({
                "metadata": {"name": "edge", "uid": "edge", "annotations": annotations},
                "spec": {
                    "distributionVersion": self.version, "replicas": self.replicas, "installRetries": self.retries,
                    "config": {"baseDomain": "example.com"}, "machineTemplate": {"infrastructureRef": template},
                },
            })),
            cluster_name: "edge".to_owned(),
            cluster: Some(object(json!({
                "metadata": {"name": "edge"},
                "spec": {
                    "controlPlaneEndpoint": {"host": "api", "port": 6443},
                    "controlPlaneRef": {"apiGroup": "g", "kind": "OpenshiftAssistedControlPlane", "name": "edge"},
                },
                "status": {"initialization": {"infrastructureProvisioned": true}},
            }))),
            machines: ["a", "b", "c"].map(member).into(),
            template: Some(Ok(InfrastructureTemplate {
                object: object(json!({"metadata": {"name": "t"}})),
                resource: ApiResource::erase::<Machine>(&()),
                machines: ApiResource::erase::<Machine>(&()),
            })),
            installer: view.map_or(Presence::Absent, |view| Presence::Present(Box::new(view))),
            admin_kubeconfig_name: "edge-admin-kubeconfig".to_owned(),
            secrets: has_kubeconfig.then(|| (kubeconfig_secret_name("edge"), object(json!({})))).into_iter().collect(),
            release: Some(Ok(Release {
                image: "release@sha256:2".to_owned(),
                version: self.version.to_owned(),
                kubernetes_version: "v1".to_owned(),
            })),
            workload: match self.api {
                Api::Unasked => None,
                Api::Down => Some(Err(Error::new("down"))),
                Api::Installing | Api::Completed => Some(Ok(Arc::new(snapshot))),
            },
            ..Default::default()
        }
    }

    fn outcome(self) -> (InstallRecord, Vec<Step>) {
        let (seen, steps) = settle(self.observed());
        (record(&seen).unwrap(), steps)
    }
}

/// Plans until the control plane and its Machines stop changing. Returns the last state and all other steps.
pub fn settle(mut seen: Observed) -> (Observed, Vec<Step>) {
    for _ in 0..12 {
        let (mut changed, mut others) = (false, Vec::new());
        for step in plan(&seen).steps {
            match step {
                Step::ControlPlane(Write::Update { new, .. }) => (seen.control_plane, changed) = (Arc::new(new), true),
                Step::Machine(Write::Update { new, .. }) => {
                    let member = seen.machines.iter_mut().find(|member| member.machine.name() == new.name()).unwrap();
                    (member.machine, changed) = (Arc::new(new), true);
                }
                Step::MachineConditions(machine, conditions) => {
                    let member =
                        seen.machines.iter_mut().find(|member| member.machine.name() == machine.name()).unwrap();
                    Arc::make_mut(&mut member.machine).status =
                        serde_json::from_value(json!({"conditions": conditions})).unwrap();
                    changed = true;
                }
                other => others.push(other),
            }
        }
        if !changed {
            return (seen, others);
        }
    }
    panic!("the plan never settles");
}

/// Three Machines that run 4.20.0, with these fields of the spec replaced.
pub fn installed(fields: Value) -> Observed {
    let mut seen =
        World { joined: true, api: Api::Completed, ..plain(Phase::Installed, Some(Stage::Installed)) }.observed();
    let mut spec = json!(seen.control_plane.spec);
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Arc::make_mut(&mut seen.control_plane).spec = serde_json::from_value(spec).unwrap();
    seen.release
        .iter_mut()
        .flatten()
        .for_each(|it| it.version.clone_from(&seen.control_plane.spec.distribution_version));
    seen
}

fn wipes(step: &Step) -> bool {
    matches!(step, Step::Machine(Write::Delete(_)) | Step::Installer(ClusterChange::Create(_) | ClusterChange::Start))
}

#[test]
fn a_cluster_that_anyone_knows_to_be_installed_is_never_installed_again() {
    let is_installed = |world: &World| {
        world.phase == Some(Phase::Installed)
            || world.installer == Some(Stage::Installed)
            || (world.api == Api::Completed && world.joined && world.phase != Some(Phase::Restarting))
    };
    for world in worlds().into_iter().filter(is_installed) {
        let (record, steps) = world.outcome();
        assert!(!steps.iter().any(wipes), "{world:?}: {steps:?}");
        assert!(record.phase == Phase::Installed || record.seen_complete, "{world:?}: {record:?}");
    }
}

#[test]
fn a_cluster_that_had_a_node_and_does_not_answer_is_not_wiped_on_a_guess() {
    // In `Restarting` the decision has been made, by the rules that the other tests cover.
    let undecided = worlds().into_iter().filter(|world| world.phase != Some(Phase::Restarting));
    for world in undecided.filter(|world| world.joined && matches!(world.api, Api::Unasked | Api::Down)) {
        let (record, steps) = world.outcome();
        assert!(!steps.iter().any(wipes) && record.attempt == 1, "{world:?}: {steps:?}");
    }
}

#[test]
fn a_failed_install_is_retried_only_within_install_retries() {
    let failed = |world: &World| world.phase == Some(Phase::Installing) && world.installer == Some(Stage::Failed);
    let is_certain = |world: &World| world.api == Api::Installing || (!world.joined && world.api != Api::Completed);
    for world in worlds().into_iter().filter(failed).filter(is_certain) {
        let (record, steps) = world.outcome();
        let expected = if world.retries > 0 { (Phase::Restarting, 2, 3) } else { (Phase::Failed, 1, 0) };
        assert_eq!(
            (record.phase, record.attempt, steps.iter().filter(|step| wipes(step)).count()),
            expected,
            "{world:?}"
        );
    }
}

#[test]
fn raising_install_retries_after_a_doubtful_failure_is_the_users_word() {
    let (phase, installer) = (Some(Phase::Installing), Some(Stage::Failed));
    let world = World { phase, installer, api: Api::Down, joined: true, retries: 2, replicas: 3, version: "4.20.0" };
    let (mut seen, _) = settle(world.observed());
    let installed = conditions::find(&plan(&seen).status.conditions, condition::INSTALLED).unwrap().message.clone();
    assert!(
        installed.contains("may be running") && installed.ends_with("raise spec.installRetries to 3"),
        "{installed}"
    );
    Arc::make_mut(&mut seen.control_plane).spec.install_retries = Some(3);
    assert_eq!(record(&settle(seen).0).unwrap().phase, Phase::Restarting);
}

#[test]
fn the_machines_of_an_installed_cluster_are_protected_and_no_upgrade_is_asked_of_another() {
    for world in worlds() {
        let (seen, steps) = settle(world.observed());
        let is_installed = record(&seen).unwrap().phase == Phase::Installed;
        assert!(!is_installed || seen.machines.iter().all(|member| member.machine.is_protected()), "{world:?}");
        assert!(is_installed || !steps.iter().any(|step| matches!(step, Step::Workload(_))), "{world:?}");
    }
}

#[test]
fn an_import_that_fails_holds_up_no_upgrade() {
    let seen = Observed { installer: Presence::Absent, ..installed(json!({"distributionVersion": "4.21.0"})) };
    let steps = settle(seen).1;
    assert!(steps.iter().any(|step| matches!(step, Step::Workload(_))), "{steps:?}");
    assert!(matches!(steps.last(), Some(Step::Installer(ClusterChange::Import(..)))), "{steps:?}");
}

#[test]
fn a_paused_control_plane_or_an_unreadable_record_causes_no_step() {
    for world in worlds() {
        for (key, value) in [(keys::PAUSED, ""), (keys::DELETE_FOR_MOVE, ""), (keys::INSTALL_RECORD, "{")] {
            let mut seen = world.observed();
            annotate(&mut Arc::make_mut(&mut seen.control_plane).metadata, key, Some(value));
            assert_eq!(plan(&seen).steps, [], "{key} in {world:?}");
        }
    }
}

fn plain(phase: Phase, installer: Option<Stage>) -> World {
    World {
        phase: Some(phase),
        installer,
        api: Api::Unasked,
        joined: false,
        retries: 1,
        replicas: 3,
        version: "4.20.0",
    }
}

#[test]
fn a_retry_waits_for_a_look_at_the_cluster_even_if_its_kubeconfig_is_not_published_yet() {
    let world = plain(Phase::Installing, Some(Stage::Failed));
    let mut seen = world.observed();
    seen.secrets.insert(seen.admin_kubeconfig_name.clone(), Arc::default());
    assert_eq!(record(&settle(seen).0).unwrap().phase, Phase::Failed);
}

#[test]
fn a_kubeconfig_that_we_published_beats_a_record_from_before_the_install() {
    let world = plain(Phase::Discovering, None);
    let mut seen = world.observed();
    seen.secrets.insert(kubeconfig_secret_name("edge"), object(json!({"metadata": {"labels": {keys::MANAGED: ""}}})));
    let (seen, steps) = settle(seen);
    assert_eq!((record(&seen).unwrap().phase, steps.iter().any(wipes)), (Phase::Failed, false));
}

#[test]
fn a_rebuilt_record_without_a_release_can_go_back_to_discovering() {
    for (phase, installer) in [(Phase::Installing, Some(Stage::Discovering)), (Phase::Restarting, None)] {
        let world = plain(phase, installer);
        let mut seen = Observed { machines: Vec::new(), release: None, ..world.observed() };
        let mut rebuilt = InstallRecord::new(phase);
        ownership::bind(&mut rebuilt, &seen.control_plane);
        store(&mut seen, &rebuilt);
        assert!(
            crate::observe::next::release(PlanInput::resolve(settle(seen).0).context().ok().unwrap()).is_some(),
            "{phase:?}"
        );
    }
}

#[test]
fn a_kubernetes_version_above_the_releases_is_named() {
    for (version, applied) in [("v1.33.5", true), ("1.32.0", true), ("v1.34.0", false)] {
        let mut seen = plain(Phase::Discovering, None).observed();
        Arc::make_mut(&mut seen.control_plane).spec.version = Some(version.to_owned());
        let status = plan(&seen).status;
        assert_eq!(
            conditions::find(&status.conditions, condition::SPEC_APPLIED).map(conditions::is_true),
            Some(applied),
            "{version}"
        );
    }
}

#[test]
fn the_users_kubeconfig_is_not_taken_for_a_sign_of_an_earlier_install() {
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": "https://api.example.com:6443"}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "users": [{"name": "u", "user": {"token": "t"}}],
    });
    let kubeconfig = kubeconfig.to_string();
    let data = [("value", kubeconfig.as_bytes())];
    let mut own = Arc::new(openshift_agent_runtime::secrets::secret(Default::default(), "Opaque", data));
    Arc::make_mut(&mut own).metadata.name = Some("own".to_owned());
    for (stage, opens, published) in [
        (Stage::Discovering, "c", false),
        (Stage::Preparing, "c", false),
        (Stage::Installing, "c", true),
        (Stage::Installing, "another", false),
    ] {
        let mut seen = plain(Phase::Installing, Some(stage)).observed();
        let identity = ClusterIdentity { cluster_id: opens.to_owned(), ..Default::default() };
        seen.identities.insert("own".to_owned(), Ok(identity));
        seen.secrets.insert("own".to_owned(), own.clone());
        Arc::make_mut(&mut seen.control_plane).spec.kubeconfig_secret_ref =
            serde_json::from_value(json!({"name": "own"})).unwrap();
        let publishes = |step: &Step| matches!(step, Step::Secret(Write::Create(it)) if it.name() == kubeconfig_secret_name("edge"));
        assert_eq!(settle(seen).1.iter().any(publishes), published, "{stage:?}");
    }
}

fn store(seen: &mut Observed, record: &InstallRecord) {
    annotate(&mut Arc::make_mut(&mut seen.control_plane).metadata, keys::INSTALL_RECORD, Some(&record.to_annotation()));
}

#[test]
fn a_kubeconfig_that_the_user_published_fails_only_the_first_attempt() {
    let world = World { retries: 0, ..plain(Phase::Installing, Some(Stage::Discovering)) };
    for (attempt, installer_made_one, fails) in [(1, false, true), (2, false, false), (2, true, true)] {
        let (mut seen, mut stored) = (world.observed(), world.record(Phase::Installing));
        stored.attempt = attempt;
        store(&mut seen, &stored);
        seen.secrets.insert(kubeconfig_secret_name("edge"), Arc::default());
        let admin = object(json!({"metadata": {"labels": {keys::MANAGED: ""}}}));
        seen.secrets.extend(installer_made_one.then(|| (seen.admin_kubeconfig_name.clone(), admin)));
        assert_eq!(record(&settle(seen).0).unwrap().phase == Phase::Failed, fails, "attempt {attempt}");
    }
}

#[test]
fn a_restart_that_a_restore_has_put_back_wipes_no_later_attempt() {
    let (restarting, _) = plain(Phase::Installing, Some(Stage::Failed)).outcome();
    assert_eq!(restarting.phase, Phase::Restarting);
    for (suffix, wiped) in [("", true), ("-next", false)] {
        let mut seen = World { api: Api::Down, ..plain(Phase::Restarting, None) }.observed();
        store(&mut seen, &restarting);
        for member in &mut seen.machines {
            Arc::make_mut(&mut member.machine).metadata.name.as_mut().unwrap().push_str(suffix);
        }
        assert_eq!(record(&seen).unwrap().start.is_some(), wiped, "{suffix}");
        assert_eq!(settle(seen).1.iter().any(wipes), wiped, "{suffix}");
    }
}

#[test]
fn a_cluster_that_was_seen_complete_is_installed_with_no_other_evidence() {
    for phase in [Phase::Discovering, Phase::Installing] {
        let world = plain(phase, Some(Stage::Discovering));
        let (mut seen, mut stored) = (world.observed(), world.record(phase));
        stored.seen_complete = true;
        store(&mut seen, &stored);
        let (seen, steps) = settle(seen);
        assert_eq!((record(&seen).unwrap().phase, steps.iter().any(wipes)), (Phase::Installed, false), "{phase:?}");
    }
}

#[test]
fn a_member_keeps_its_hooks_when_its_label_is_edited_away() {
    let (mut seen, _) = settle(installed(json!({})));
    Arc::make_mut(&mut seen.machines[0].machine).metadata.labels = None;
    let steps = plan(&seen).steps;
    let Some(Step::Machine(Write::Update { new, .. })) = steps.iter().find(|it| matches!(it, Step::Machine(_))) else {
        panic!("{steps:?}")
    };
    assert!(new.is_control_plane() && new.is_protected());
}
