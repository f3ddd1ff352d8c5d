//! The safety rules, checked over every combination of the facts that they depend on.

use std::sync::Arc;

use kube::api::ApiResource;
use openshift_agent_api::foreign::metal3::Metal3Machine;
use openshift_agent_api::formats::pull_secret::PullSecret;
use openshift_agent_api::keys;
use openshift_agent_api::stored::fingerprint::Fingerprints;
use openshift_agent_api::stored::record::{InstallRecord, Phase};
use openshift_agent_installer::cluster::{ClusterView, Presence, Stage};
use openshift_agent_installer::host::{Discovery, Host, HostChange, HostState};
use openshift_agent_runtime::secrets;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::observed::metal3::Own;
use crate::observed::{Joining, PullSecretSource};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Environment {
    Missing,
    Current,
    Outdated,
}

#[derive(Clone, Copy, Debug)]
struct World {
    phase: Phase,
    stage: Stage,
    held: bool,
    nodes: i32,
    booted: bool,
    environment: Environment,
    host: Option<HostState>,
    is_site_checked: bool,
    has_consent: bool,
    /// A policy refuses the write that turns its cleaning off.
    is_unmarked: bool,
}

fn object<K: DeserializeOwned>(json: Value) -> Arc<K> {
    Arc::new(serde_json::from_value(json).unwrap())
}

fn worlds() -> Vec<World> {
    let mut all = Vec::new();
    for phase in [Phase::Discovering, Phase::Installing, Phase::Installed, Phase::Failed, Phase::Restarting] {
        for stage in
            [Stage::Unknown, Stage::Discovering, Stage::Preparing, Stage::Installing, Stage::Installed, Stage::Failed]
        {
            for (held, nodes) in [(true, 1), (true, 3), (false, 1), (false, 3)] {
                for environment in [Environment::Missing, Environment::Current, Environment::Outdated] {
                    let hosts = [
                        (false, None),
                        (true, None),
                        (true, Some(HostState::Ready)),
                        (true, Some(HostState::Installed)),
                    ];
                    all.extend(hosts.map(|(booted, host)| World {
                        phase,
                        stage,
                        held,
                        nodes,
                        booted,
                        environment,
                        host,
                        is_site_checked: true,
                        has_consent: true,
                        is_unmarked: false,
                    }));
                }
            }
        }
    }
    all
}

impl World {
    /// The steps for a worker of a MachineSet, on an infrastructure provider other than Metal3.
    fn steps(self) -> Vec<Step> {
        let accepts_hosts = matches!(self.stage, Stage::Discovering | Stage::Installed);
        let mut view = ClusterView { stage: self.stage, held: self.held, accepts_hosts, ..Default::default() };
        view.stored.settings.control_plane_nodes = self.nodes;
        let host =
            |state| Host { id: "h".to_owned(), state, bound: true, macs: vec!["aa".to_owned()], ..Default::default() };
        let discovery = Discovery {
            made_from: (self.environment == Environment::Outdated).then(Fingerprints::default),
            hosts: self.host.map(host).into_iter().collect(),
            ..Default::default()
        };
        let pull_secret = secrets::pull_secret_copy(Default::default(), &PullSecret::placeholder());
        let mut record = InstallRecord::new(self.phase);
        record.site_checked_by = self.is_site_checked.then(String::new);
        let deadline = if self.has_consent { "1970-01-02T00:00:00Z" } else { "1969-12-31T00:00:00Z" };
        let joining = Joining {
            cluster: object(json!({"metadata": {"annotations": {keys::ERASE_UNTIL: deadline}}, "spec": {}})),
            cluster_snapshot: Some(Ok(Default::default())),
            control_plane: Default::default(),
            record,
            installer: Presence::Present(Box::new(view)),
            template: None,
            metal3: None,
            pull_secret: PullSecretSource { name: "p".to_owned(), secret: Some(Arc::new(pull_secret)), own_copy: None },
            bootstrap_secret: self.booted.then(|| object(json!({"metadata": {"labels": {keys::MANAGED: ""}}}))),
            bootstrap_data: Some(Ok("{}".to_owned())),
            site: Default::default(),
            peers: Vec::new(),
            node_names: Vec::new(),
            node: None,
            machine_config_ca: None,
        };
        let unmarked = || (ApiResource::erase::<Metal3Machine>(&()), object(json!({"metadata": {}, "spec": {}})));
        let owner = json!({"apiVersion": "v", "kind": "MachineSet", "name": "s", "uid": "s", "controller": true});
        let seen = Observed {
            config: object(json!({"metadata": {"name": "w", "finalizers": [keys::CONFIG_FINALIZER]}, "spec": {}})),
            machine: Some(object(json!({"metadata": {"name": "w", "ownerReferences": [owner]}, "spec": {}}))),
            discovery: (self.environment != Environment::Missing).then_some(discovery),
            joining: Some(Ok(joining)),
            metal3: Own { machine: self.is_unmarked.then(unmarked), hosts: Vec::new() },
            ..Default::default()
        };
        plan(&seen).into_steps()
    }

    fn is_discovering(self) -> bool {
        (self.phase, self.stage, self.held, self.nodes) == (Phase::Discovering, Stage::Discovering, true, 3)
    }

    fn takes_workers(self) -> bool {
        self.is_discovering() || (self.phase, self.stage) == (Phase::Installed, Stage::Installed)
    }
}

#[test]
fn nothing_is_done_for_a_first_install_until_the_site_has_been_checked_for_a_running_cluster() {
    for world in worlds().into_iter().filter(|world| world.phase == Phase::Discovering && world.host.is_none()) {
        assert_eq!(World { is_site_checked: false, ..world }.steps(), [], "{world:?}");
    }
}

#[test]
fn an_expired_deadline_stops_only_the_bootstrap_data_of_a_first_install() {
    for world in worlds() {
        let expected = if world.is_discovering() && !world.booted { Vec::new() } else { world.steps() };
        assert_eq!(World { has_consent: false, ..world }.steps(), expected, "{world:?}");
    }
}

#[test]
fn bootstrap_data_goes_out_exactly_when_the_installer_would_take_the_host() {
    for world in worlds() {
        let steps = world.steps();
        let expected = world.takes_workers() && !world.booted && world.environment == Environment::Current;
        assert_eq!(steps.iter().any(|step| matches!(step, Step::Secret(_))), expected, "{world:?}");
        if expected {
            assert_eq!(matches!(steps[0], Step::ConfirmDiscovering { .. }), world.is_discovering(), "{world:?}");
        }
    }
}

#[test]
fn a_machine_is_replaced_only_for_outdated_bootstrap_data_and_only_before_the_install() {
    for world in worlds() {
        let has_started = world.host == Some(HostState::Installed) && world.environment != Environment::Missing;
        let expected =
            world.is_discovering() && world.booted && world.environment != Environment::Current && !has_started;
        let steps = world.steps();
        assert_eq!(steps.iter().any(|step| matches!(step, Step::Machine(_))), expected, "{world:?}");
        assert!(!expected || matches!(steps[0], Step::ConfirmDiscovering { .. }), "{world:?}");
    }
}

#[test]
fn a_host_whose_installation_has_started_is_left_alone() {
    let started = |world: &World| world.host == Some(HostState::Installed) && world.environment != Environment::Missing;
    for world in worlds().into_iter().filter(started) {
        assert_eq!(world.steps(), [], "{world:?}");
    }
}

#[test]
fn an_unlinked_node_is_removed_only_with_its_machine() {
    let deleted = "2026-01-01T00:00:00Z";
    for (machine_deleted, expected) in [(None, None), (Some(deleted), Some("w-1"))] {
        let metadata = json!({"name": "w", "finalizers": [keys::CONFIG_FINALIZER], "deletionTimestamp": deleted});
        let status = json!({"host": {"id": "h", "name": "W-1", "stage": "Done"}});
        let seen = Observed {
            config: object(json!({"metadata": metadata, "spec": {}, "status": status})),
            machine: Some(object(json!({"metadata": {"name": "w", "deletionTimestamp": machine_deleted}, "spec": {}}))),
            access: Some(Default::default()),
            ..Default::default()
        };
        let removal = plan(&seen).into_steps().into_iter().find(|step| matches!(step, Step::RemoveUnlinkedNode(_)));
        assert_eq!(removal, expected.map(|name| Step::RemoveUnlinkedNode(name.to_owned())));
    }
}

#[test]
fn no_machine_is_deleted_and_no_host_approved_until_its_marks_are_stored() {
    let is_final = |step: &Step| matches!(step, Step::Machine(_) | Step::Installer(HostChange::Approve { .. }));
    assert!(worlds().into_iter().any(|world| world.steps().iter().any(is_final)));
    for world in worlds() {
        assert!(!World { is_unmarked: true, ..world }.steps().iter().any(is_final), "{world:?}");
    }
}
