//! Whose cluster it is, and what may be done where one already runs.

use super::*;

fn reason_of(seen: &Observed, type_: &str) -> String {
    conditions::find(&plan(seen).status.conditions, type_).unwrap().reason.clone()
}

#[test]
fn a_record_is_a_copy_only_if_it_is_not_bound_and_no_machine_has_a_host() {
    let other = || Some(Owner { namespace: String::new(), name: "original".to_owned(), uid: "original".to_owned() });
    let own = || Some(Owner { namespace: String::new(), name: "edge".to_owned(), uid: "edge".to_owned() });
    let renamed = || own().map(|owner| Owner { uid: "original".to_owned(), ..owner });
    for (owner, phase, origin, has_machines, is_copy) in [
        (other(), Phase::Installed, "", false, true),
        (other(), Phase::Discovering, "", false, true),
        (other(), Phase::Installed, "", true, false),
        (own(), Phase::Installed, "", false, false),
        (renamed(), Phase::Installed, "original", false, true),
        (renamed(), Phase::Installed, "original", true, false),
        (renamed(), Phase::Discovering, "original", false, false),
        (None, Phase::Installed, "elsewhere", false, true),
        (None, Phase::Installed, "elsewhere", true, false),
        (None, Phase::Failed, "edge", false, false),
        (None, Phase::Discovering, "elsewhere", false, false),
    ] {
        let (world, case) = (plain(phase, None), format!("{owner:?} {phase:?} {origin} {has_machines}"));
        let (mut seen, mut stored) = (world.observed(), world.record(phase));
        stored.owner = owner;
        stored.mirrors = Some(MirrorRecord { origin: Some(origin.to_owned()), ..Default::default() });
        stored.pending_machines.push("original-abcde".to_owned());
        store(&mut seen, &stored);
        seen.machines.retain(|_| has_machines);
        assert_eq!(reason_of(&seen, condition::INSTALLED) == "RecordCopied", is_copy, "{case}");
        let (settled, steps) = settle(seen);
        let after = InstallRecord::of(&settled.control_plane).unwrap().unwrap();
        match is_copy {
            true => assert_eq!((after, steps), (stored, Vec::new()), "{case}"),
            false => {
                assert_eq!((after.owner, after.pending_machines.is_empty()), (own(), stored.owner != own()), "{case}")
            }
        }
    }
}

#[test]
fn another_clusters_record_that_is_applied_over_this_one_is_dropped() {
    let world = World { joined: true, ..plain(Phase::Installed, Some(Stage::Installed)) };
    let mut seen = Observed { older_claim: Some(Arc::default()), ..world.observed() };
    if let Presence::Present(view) = &mut seen.installer {
        view.cluster_id = Some("own".to_owned());
    }
    let Step::ControlPlane(write) = plan(&seen).steps.remove(0) else { panic!("the record is not written") };
    assert_eq!(InstallRecord::of(write.object()).unwrap().unwrap().cluster_id(), Some("own"));
}

#[test]
fn without_a_record_or_a_host_our_kubeconfig_shows_a_copy_and_the_users_calls_for_a_look_at_the_site() {
    for (labels, reason) in [(json!({keys::MANAGED: ""}), "RecordCopied"), (json!({}), "CheckingSite")] {
        let mut seen = World { phase: None, ..plain(Phase::Discovering, None) }.observed();
        seen.machines.clear();
        seen.secrets.insert(kubeconfig_secret_name("edge"), object(json!({"metadata": {"labels": labels}})));
        assert_eq!(reason_of(&seen, condition::INSTALLED), reason);
    }
}

#[test]
fn the_younger_of_two_control_planes_of_one_cluster_does_nothing_and_removes_nothing_of_the_older() {
    for world in worlds().into_iter().filter(|world| world.phase.is_some()) {
        let mut seen = Observed { older_claim: Some(Arc::default()), ..world.observed() };
        assert_eq!(
            (plan(&seen).steps, reason_of(&seen, condition::INSTALLED)),
            (Vec::new(), "DuplicateCluster".into())
        );
        Arc::make_mut(&mut seen.control_plane).metadata.deletion_timestamp = Some(Time(Default::default()));
        seen.cluster = None;
        assert!(!settle(seen).1.contains(&Step::Installer(ClusterChange::Remove)), "{world:?}");
    }
}

#[test]
fn a_control_plane_that_is_deleted_alone_gives_up_no_machine_of_a_cluster_that_may_run() {
    let may_run = |world: &World| world.joined && world.phase != Some(Phase::Restarting) && world.retries == 0;
    for world in worlds().into_iter().filter(may_run) {
        let (mut seen, _) = settle(world.observed());
        Arc::make_mut(&mut seen.control_plane).metadata.deletion_timestamp = Some(Time(Default::default()));
        let (seen, steps) = settle(seen);
        assert!(seen.machines.iter().all(|it| it.machine.is_protected()) && !steps.iter().any(wipes), "{world:?}");
        assert_eq!(reason_of(&seen, condition::DELETING), "WaitingForClusterDeletion", "{world:?}");
    }
}

#[test]
fn a_running_cluster_stops_the_install_until_consent_names_it_even_if_it_goes_silent() {
    let found = |id: &str| {
        let found_by = FoundBy::Certificate { name: "api.edge.example.com".to_owned(), address: format!("{id}:6443") };
        RunningCluster { id: id.to_owned(), found_by }
    };
    for (answers, consent, discarded, goes_on) in [
        (vec![], None, None, true),
        (vec![found("a")], None, None, false),
        (vec![found("a")], Some("b"), None, false),
        (vec![found("a")], Some(" a\n"), None, true),
        (vec![found("a"), found("b")], Some("a"), None, false),
        (vec![found("a")], None, Some("a"), true),
        (vec![found("a")], None, Some("b"), false),
    ] {
        let (world, case) = (plain(Phase::Discovering, None), format!("{answers:?} {consent:?} {discarded:?}"));
        let mut seen = Observed { machines: Vec::new(), running_clusters: Some(answers), ..world.observed() };
        let mut stored = world.record(Phase::Discovering);
        stored.discarded_cluster_ids.extend(discarded.map(str::to_owned));
        store(&mut seen, &stored);
        Arc::make_mut(&mut seen.control_plane).spec.reinstall = consent.map(|id| Reinstall { cluster_id: id.into() });
        let (seen, steps) = settle(Observed { running_clusters: Some(Vec::new()), ..settle(seen).0 });
        let is_checked = record(&seen).unwrap().has_checked_site(&seen.control_plane);
        assert_eq!((is_checked, steps.iter().any(wipes)), (goes_on, goes_on), "{case}");
    }
}

#[test]
fn a_record_without_a_cluster_id_learns_it_only_from_a_cluster_with_our_nodes() {
    for (provider_id, learnt) in [("b", Some("found")), ("another-sites", None)] {
        let mut seen = World { phase: None, joined: true, ..plain(Phase::Installed, None) }.observed();
        let identity = ClusterIdentity { cluster_id: "found".to_owned(), provider_ids: vec![provider_id.to_owned()] };
        seen.identities.insert(kubeconfig_secret_name("edge"), Ok(identity));
        let (seen, _) = settle(seen);
        let input = PlanInput::resolve(seen);
        let cx = input.context().ok().unwrap();
        let is_read = crate::observe::next::snapshot(cx, &Default::default()).is_some();
        assert_eq!((cx.record.cluster_id(), is_read), (learnt, learnt.is_some()));
    }
}
